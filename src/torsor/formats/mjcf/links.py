"""Bodies, joints and sites as the links and joints of a model.

A joint of MJCF sits at any point p of its body, and moves it by its position less `ref`. A body with several is at

    B · T(p₁) J₁(q₁ - ref₁) T(-p₁) · T(p₂) J₂(q₂ - ref₂) T(-p₂) ⋯

in its parent. Since J(q - ref) = J(-ref) J(q), all that is constant between one J(q) and the next becomes that joint's
origin, and q is MuJoCo's qpos. Massless links stand between the joints, and after the last unless its p is zero.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from torsor.formats.mjcf.bodies import Bodies, Body, joint_type
from torsor.formats.mjcf.contacts import Contacts
from torsor.formats.mjcf.geoms import site_pose
from torsor.formats.mjcf.inventory import Inventory, located, unused_name
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.options import range_of
from torsor.formats.mjcf.passive import limits_within_margin, passive_fields
from torsor.formats.mjcf.poses import ORIGIN, Pose, shift, turn, unit_vector
from torsor.formats.mjcf.values import Numbers
from torsor.formats.mjcf.vocabulary import refusal
from torsor.model import Box, ModelBuilder
from torsor.model.inertias import inertia_fault, nearest_possible
from torsor.model.values import plain
from torsor.spatial.vectors import Mat3, Vec3

_KINDS = {"hinge": "continuous", "slide": "prismatic", "ball": "spherical", "free": "floating"}


def unit_of(joint: Item) -> float:
    """Of its range and its reference positions."""
    return 1.0 if joint_type(joint) == "slide" else joint.document.angles.unit


def joint_range(joint: Item) -> tuple[float, float] | None:
    found = None if joint_type(joint) == "free" else range_of(joint, "limited", "range", joint.document)
    return None if found is None else (found[0] * unit_of(joint), found[1] * unit_of(joint))


def start_of(joint: Item, bodies: Bodies) -> Numbers:
    """Its part of qpos0, in torsor's layout."""
    if joint_type(joint) == "free":
        pose = bodies.by_name[joint.body].pose
        return (*pose.xyz, *pose.quaternion)
    return (0.0, 0.0, 0.0, 1.0) if joint_type(joint) == "ball" else (joint.number("ref") * unit_of(joint),)


class LinkWriter(ModelBuilder):
    """A builder that takes bodies, and turns its warnings into doubts on their lines."""

    def __init__(self, name: str, inventory: Inventory, bodies: Bodies, contacts: Contacts, repair: bool) -> None:
        super().__init__(name)
        self._inventory, self._bodies, self._contacts, self._repair = inventory, bodies, contacts, repair
        self._taken_links = {WORLD.name, *bodies.by_name}
        self._taken_joints = {joint.name for joint in inventory.all("joint")}
        self._items: dict[str, Item] = {}  # by link
        self._gravity = Vec3(*map(plain, inventory.options.gravity))
        if fluid := inventory.options.fluid:
            self.set_fluid(**fluid)

    def add_bodies(self, names: Collection[str]) -> None:
        """The first is the root, whose own joint is left out. Each other's parent is among them."""
        for index, name in enumerate(names):
            self._add_link(name)
            if index:
                self._add_joints(self._bodies.by_name[name])
        self._contact_rules = self._contacts.rules(names)

    def add_sites(self) -> None:
        """The named ones, of the bodies that have been added."""
        for site in self._inventory.all("site"):
            if site.body in self._links and site.key not in self._inventory.unnamed:
                wanted = f"site:{site.name}" if site.name in self._taken_links else site.name
                self._weld(site.body, self._massless_link(wanted, site), site_pose(site), site)

    def _add_link(self, name: str) -> None:
        geoms = self._bodies.geoms_of(name)
        shapes = [geom.placed() for geom in geoms if self._contacts.collides(geom.item)]
        visuals = [geom.placed() for geom in geoms if geom.is_shown]
        if name == WORLD.name:
            self.add_link(name, shapes=shapes, visuals=visuals)
            return
        body = self._bodies.by_name[name]
        self._items[name], mass, tensor = body.item, body.mass.mass, body.mass.tensor
        if self._repair and inertia_fault(mass, Mat3(tensor.tolist())):
            tensor = nearest_possible(mass, tensor)
        with located(body.item):
            fields = {"mass": mass, "com": body.mass.frame.xyz, "inertia": tensor, **self._buoyancy(body)}
            self.add_link(name, shapes=shapes, visuals=visuals, **fields)

    def _buoyancy(self, body: Body) -> dict[str, Any]:
        """Its gravity compensation, and the box that the fluid drags."""
        options, mass = self._inventory.options, body.mass
        fields: dict[str, Any] = {"gravcomp": body.item.number("gravcomp") * options.has_passive_forces}
        for geom in self._inventory.inside(body.item.name, "geom") if options.fluid else ():
            if geom.choice("fluidshape", ("none", "ellipsoid"), "none") != "none":
                raise refusal(
                    geom.giver("fluidshape") or geom.element, "fluidshape in <geom>", "the ellipsoid model of a fluid"
                )
        if options.fluid and mass.mass > 0:
            fields["fluid_box"] = Box(mass.box().tolist(), xyz=mass.frame.xyz, rpy=mass.frame.rpy)
        return fields

    def _massless_link(self, wanted: str, item: Item) -> str:
        self._taken_links.add(name := unused_name(wanted, self._taken_links))
        self._items[name] = item
        with located(item):
            self.add_link(name)
        return name

    def _weld(self, parent: str, child: str, pose: Pose, item: Item) -> None:
        self._taken_joints.add(name := unused_name(f"{child}:fixed", self._taken_joints))
        with located(item):
            self.add_joint(name, "fixed", parent, child, xyz=pose.xyz, rpy=pose.rpy)

    def _add_joints(self, body: Body) -> None:
        link, pose = body.item.body, ORIGIN if body.is_free else body.pose  # of the body's frame, in that link
        for joint in body.joints:
            kind, start = joint_type(joint), start_of(joint, self._bodies)
            axis = (
                joint.frame.rotation @ unit_vector(joint, "axis", joint.vector("axis", (0, 0, 1)))
                if len(start) == 1
                else np.zeros(3)
            )
            anchor = joint.frame.point(joint.vector("pos")) if kind in ("hinge", "ball") else np.zeros(3)
            back = Pose(turn(axis, -start[0]), ORIGIN.position) if kind == "hinge" else shift(-start[0] * axis)
            is_last = joint is body.joints[-1] and not anchor.any()
            child = body.item.name if is_last else self._massless_link(f"{body.item.name}:{joint.name}", body.item)
            origin, fields = pose @ shift(anchor) @ back, self._joint_fields(joint)
            with located(joint):
                kind = "revolute" if kind == "hinge" and "lower" in fields else _KINDS[kind]
                self.add_joint(joint.name, kind, link, child, axis=axis, xyz=origin.xyz, rpy=origin.rpy, **fields)
                if kind == "spherical" and (limits := joint_range(joint)):
                    self._limit_ball(joint, limits[1])
            self._start[joint.name], link, pose = start, child, shift(-anchor)
        if link != body.item.name:
            self._weld(link, body.item.name, pose, body.item)

    def _limit_ball(self, joint: Item, angle: float) -> None:
        """No rotation is by more than a half turn."""
        if (limits := limits_within_margin(joint, (-angle, angle), self._inventory)) and limits[1] < math.pi:
            self.add_ball_limit(joint.name, limits[1])

    def _joint_fields(self, joint: Item) -> dict[str, Any]:
        options, kind = self._inventory.options, joint_type(joint)
        fields = passive_fields(joint, options) | {"armature": joint.number("armature")}
        fields["actuator_gravcomp"] = joint.flag("actuatorgravcomp")
        if kind in ("ball", "free"):
            return fields | {"rest": start_of(joint, self._bodies)}
        if limits := limits_within_margin(joint, joint_range(joint), self._inventory):
            fields["lower"], fields["upper"] = limits
        if forces := range_of(joint, "actuatorfrclimited", "actuatorfrcrange", joint.document):
            fields["actuator_force_range"], fields["effort"] = forces, max(map(abs, forces))
        return fields | {"rest": joint.number("springref") * unit_of(joint)}

    def _doubt_link(self, name: str, message: str) -> None:
        self._items.get(name, self._inventory.document.compiler).element.doubt(message)

    def _doubt_inertia(self, link: str, message: str) -> None:
        self._doubt_link(link, f"{message}; correct it, or load the file with repair=True")
