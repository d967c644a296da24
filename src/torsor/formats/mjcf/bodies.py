"""Every body's geoms, mass and pose, as MuJoCo's compiler leaves them."""

from typing import NamedTuple

import numpy as np

from torsor.formats.mjcf.geoms import Geom, GeomReader
from torsor.formats.mjcf.inventory import Inventory, located
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.masses import LEAST_MASS, Mass, bounded, given_mass, total
from torsor.formats.mjcf.poses import ORIGIN, Pose


class Body(NamedTuple):
    item: Item
    pose: Pose  # in its parent, where the file has it
    in_world: Pose
    mass: Mass
    joints: list[Item]
    root: str  # the child of the world that it hangs from, or is

    @property
    def is_free(self) -> bool:
        return any(joint_type(joint) == "free" for joint in self.joints)


def joint_type(joint: Item) -> str:
    return (
        "free"
        if joint.element.tag == "freejoint"
        else joint.choice("type", ("hinge", "slide", "ball", "free"), "hinge")
    )


class Bodies:
    """`by_name` has them in file order, without the world. `geoms` is by name too."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._compiler, self.reader = inventory, inventory.document.compiler, GeomReader()
        self._parents = {item.body for item in inventory.all("body")}
        self.geoms = {item.name: self._read_geom(item) for item in inventory.all("geom")}
        self.by_name: dict[str, Body] = {}
        for item in inventory.inside(WORLD.name, "joint") + inventory.inside(WORLD.name, "inertial"):
            raise item.error(f"the world cannot have a <{item.element.tag}>; put it inside a <body>")
        for item in inventory.all("body"):
            self.by_name[item.name] = self._read_body(item)
        mass = sum(body.mass.mass for body in self.by_name.values())
        if (wanted := self._compiler.number("settotalmass", -1)) > 0 and mass > 0:
            self.by_name = {
                name: each._replace(mass=each.mass.times(wanted / mass)) for name, each in self.by_name.items()
            }

    def geoms_of(self, body: str) -> list[Geom]:
        return [self.geoms[item.name] for item in self._inventory.inside(body, "geom")]

    def in_world(self, body: str) -> Pose:
        return ORIGIN if body == WORLD.name else self.by_name[body].in_world

    def root_of(self, body: str) -> str:
        return body if body == WORLD.name else self.by_name[body].root

    def _read_geom(self, item: Item) -> Geom:
        with located(item):
            return self.reader.read(item)

    def _read_body(self, item: Item) -> Body:
        joints, pose = self._inventory.inside(item.name, "joint"), item.pose()
        mass = bounded(self._mass_of(item), item.document.compiler)
        is_on_world = item.body == WORLD.name
        for joint in joints:
            if joint_type(joint) == "free" and not (is_on_world and len(joints) == 1):
                raise joint.error("a free joint must be the only joint of a body, and that body a child of the world")
            if joint_type(joint) == "free" and self._is_aligned(item, joint):
                self._move_origin(item.name, mass.frame)
                pose, mass = pose @ mass.frame, mass._replace(frame=ORIGIN)
        if item.flag("mocap") and (joints or not is_on_world):
            raise item.fault("mocap", "is for a child of the world that has no joints")
        root = item.name if is_on_world else self.root_of(item.body)
        return Body(item, pose, self.in_world(item.body) @ pose, mass, joints, root)

    def _mass_of(self, body: Item) -> Mass:
        compiler, inertials = body.document.compiler, self._inventory.inside(body.name, "inertial")
        if len(inertials) > 1:
            raise inertials[1].error("a body can have only one <inertial>; remove the other")
        from_geoms = compiler.choice("inertiafromgeom", ("auto", "true", "false"), "auto")
        if from_geoms == "true" or (from_geoms == "auto" and not inertials):
            first, last = compiler.numbers("inertiagrouprange", (0, 5))
            counted = (geom for geom in self.geoms_of(body.name) if first <= geom.item.integer("group") <= last)
            if parts := [part for part in map(self.reader.mass, counted) if part and part.mass > LEAST_MASS]:
                return total(parts)
        # MuJoCo puts the inertial frame of a body without mass at the body's pose in its parent. It shows in boundmass.
        return given_mass(inertials[0]) if inertials else Mass(0.0, body.pose(), np.zeros(3))

    def _is_aligned(self, body: Item, joint: Item) -> bool:
        """Whether a free body's frame is to be moved onto its inertial frame."""
        align = joint.choice("align", ("auto", "true", "false"), "auto")
        return body.name not in self._parents and (
            self._compiler.flag("alignfree") if align == "auto" else align == "true"
        )

    def _move_origin(self, body: str, origin: Pose) -> None:
        for item in self._inventory.inside(body, "site") + self._inventory.inside(body, "camera"):
            item.frame = origin.inverse() @ item.frame
        for geom in self.geoms_of(body):
            self.geoms[geom.item.name] = geom._replace(pose=origin.inverse() @ geom.pose)
