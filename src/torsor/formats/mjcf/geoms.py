"""Geoms and sites: their shapes, where they are, and what they weigh."""

import copy
import functools
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.meshes import read_mesh
from torsor.formats.mjcf.assets import color_of, heightfield_of, mesh_of
from torsor.formats.mjcf.document import Document
from torsor.formats.mjcf.inventory import located, refuse_unless_zero
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.masses import Mass, mesh_mass, primitive_mass
from torsor.formats.mjcf.poses import Pose, rotation_from_z, shift, unit_vector
from torsor.formats.mjcf.values import Attributes, Numbers
from torsor.formats.mjcf.vocabulary import refusal
from torsor.formats.xml import Element
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Plane, Shape, Sphere

_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "ellipsoid": 3, "box": 3}  # how many numbers each needs
_TYPES = (*_SIZES, "plane", "hfield", "mesh", "sdf")
_SITE_SIZE = 0.005  # m
_LAST_SHOWN_GROUP = 2  # MuJoCo's viewer starts with the others hidden


class Geom(NamedTuple):
    item: Item
    shape: Shape  # at the origin, and without a colour
    pose: Pose  # of the shape, in the body
    mesh: Attributes | None  # the asset that it comes from

    def placed(self) -> Shape:
        """In its body, with its colour."""
        shape = copy.copy(self.shape)
        vars(shape).update(xyz=self.pose.xyz, rpy=self.pose.rpy, color=color_of(self.item, self.mesh))
        return shape

    @property
    def is_shown(self) -> bool:
        color = color_of(self.item, self.mesh)
        return self.item.integer("group") <= _LAST_SHOWN_GROUP and (color is None or color[3] > 0)


class GeomReader:
    """It reads each asset once, however many geoms share it."""

    def __init__(self) -> None:
        self._mesh = functools.cache(_mesh)
        self._heightfield = functools.cache(_heightfield)
        self._mesh_mass = functools.cache(mesh_mass)

    def read(self, item: Item) -> Geom:
        """Of a geom or a site."""
        kind = item.choice("type", _TYPES, "sphere")
        _refuse_features(item, kind)
        size, pose = _size_and_pose(item, kind)
        if kind == "plane":
            return Geom(item, Plane(), pose, None)
        if kind == "hfield":
            return Geom(item, self._heightfield(item.document.asset("hfield", item).element, item.document), pose, None)
        if kind != "mesh" and not item.text("mesh"):
            return Geom(item, _primitive(item, kind, size), pose, None)
        asset = item.document.asset("mesh", item)
        mesh, in_geom = self._mesh(asset.element, item.document)
        geom = Geom(item, mesh, pose @ in_geom, asset)
        return geom if kind == "mesh" else self._fitted(geom, kind)

    def _unit_mass(self, geom: Geom) -> Mass:
        """In the shape's own frame."""
        if not isinstance(geom.shape, Mesh):
            return primitive_mass(geom.shape, shell=geom.item.flag("shellinertia"))
        assert geom.mesh is not None
        with located(geom.mesh):
            method = geom.mesh.choice("inertia", ("legacy", "convex", "exact", "shell"), "legacy")
            return self._mesh_mass(geom.shape, method)

    def mass(self, geom: Geom) -> Mass | None:
        """In its body."""
        item = geom.item
        amount = item.not_negative("mass") if item.has("mass") else item.not_negative("density", 1000.0)
        if not amount or isinstance(geom.shape, Plane | HeightField):
            return None
        unit = self._unit_mass(geom)
        return unit.times(amount / unit.mass if item.has("mass") else amount).placed(geom.pose)

    def frame(self, geom: Geom) -> Pose:
        """The one that MuJoCo gives it: a mesh's is at its centre of mass, along its principal axes."""
        return geom.pose @ self._unit_mass(geom).frame if isinstance(geom.shape, Mesh) else geom.pose

    def _fitted(self, geom: Geom, kind: str) -> Geom:
        """A primitive in place of a mesh: like the box of the same inertia, or around the mesh's bounding box."""
        assert isinstance(geom.shape, Mesh)
        unit, around = self._unit_mass(geom), geom.item.document.compiler.flag("fitaabb")
        half, frame = unit.box() / 2, unit.frame
        if around:
            vertices = (read_mesh(geom.shape)[0] - frame.position) @ frame.rotation
            half, frame = np.ptp(vertices, axis=0) / 2, frame @ shift((vertices.min(axis=0) + vertices.max(axis=0)) / 2)
        size = _fitted_size(kind, half, around) * geom.item.number("fitscale", 1.0)
        return geom._replace(shape=_primitive(geom.item, kind, tuple(size.tolist())), pose=geom.pose @ frame)


def _mesh(asset: Element, document: Document) -> tuple[Mesh, Pose]:
    return mesh_of(Attributes(document.layers(asset, "mesh")), document)


def _heightfield(asset: Element, document: Document) -> HeightField:
    return heightfield_of(Attributes([asset]), document)


def _refuse_features(item: Item, kind: str) -> None:
    if kind == "sdf":
        raise refusal(item.element, 'type="sdf" in <geom>', "shapes given by signed distance fields (SDF)")
    refuse_unless_zero(item, "adhesion", 1, "sticky surfaces")
    refuse_unless_zero(item, "surfacevel", 6, "a geom's surface velocity; give a scene's body a surface_velocity")


def site_pose(site: Item) -> Pose:
    """In its body."""
    return _size_and_pose(site, site.choice("type", _TYPES, "sphere"))[1]


def _size_and_pose(item: Item, kind: str) -> tuple[Numbers, Pose]:
    size = item.numbers("size", (_SITE_SIZE if item.key.kind == "site" else 0.0,) * 3)
    if not item.text("fromto").strip():
        return size, item.pose()
    if _SIZES.get(kind, 1) == 1:
        raise item.fault("fromto", f"is for a capsule, cylinder, ellipsoid or box, and this is a {kind}")
    start, end = np.reshape(item.vector("fromto", (0,) * 6), (2, 3))
    pose = Pose(rotation_from_z(unit_vector(item, "fromto", start - end)), (start + end) / 2)
    return (*(size[0],) * (_SIZES[kind] - 1), float(np.linalg.norm(end - start)) / 2, 0.0)[:3], item.frame @ pose


def _primitive(item: Item, kind: str, size: Numbers) -> Shape:
    """MJCF's sizes are halves."""
    if min(size[: _SIZES[kind]]) <= 0:
        raise item.fault("size", f"must give a {kind} {_SIZES[kind]} positive number{'s' * (_SIZES[kind] > 1)}")
    x, y, z = size
    if kind in ("capsule", "cylinder"):
        return (Capsule if kind == "capsule" else Cylinder)(x, 2 * y)
    return Sphere(x) if kind == "sphere" else Box((2 * x, 2 * y, 2 * z)) if kind == "box" else Ellipsoid((x, y, z))


def _fitted_size(kind: str, half: Array, around: bool) -> Array:
    measure = np.max if around else np.mean
    if kind in ("capsule", "cylinder"):
        radius = measure(half[:2])
        caps = 0.0 if kind == "cylinder" else radius if around else radius / 2
        return np.array([radius, max(half[2] - caps, 0.0), 0.0])
    return np.full(3, measure(half)) if kind == "sphere" else half
