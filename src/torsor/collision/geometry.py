"""Colliders from the shapes of a model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.collision.bounds import may_collide
from torsor.collision.hulls import Hull, joined_hulls, prepare_hull
from torsor.collision.space import (
    ALWAYS,
    AS_USUAL,
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    HULL,
    PLANE,
    SPHERE,
    Collider,
    Query,
    Space,
)
from torsor.collision.terrain_tables import PreparedTerrain, joined_terrains, prepare_terrain
from torsor.compiler import cache
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.core.arrays import Array
from torsor.core.errors import ModelError, TorsorError
from torsor.formats.meshes import convex_hull
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Plane, Shape, Sphere, unplaced

Sizes = tuple[float, ...]  # kind, radius, the three of half, size and reach

_NO_PAIRS = np.zeros((0, 2), np.int64)
_ONE_KIND = np.full((1, 1), AS_USUAL)
_INNER_BALL = 0.8  # of the largest that fits, so that it never touches while the shape rests


def _primitive(shape: Shape, label: str) -> Sizes:
    if isinstance(shape, Box):
        x, y, z = shape.size
        return BOX, 0, x / 2, y / 2, z / 2, min(x, y, z), math.hypot(x, y, z) / 2
    if isinstance(shape, Sphere):
        r = shape.radius
        return SPHERE, r, r, r, r, 2 * r, r
    if isinstance(shape, Capsule):
        r, z = shape.radius, shape.length / 2 + shape.radius
        return CAPSULE, r, r, r, z, 2 * r, z
    if isinstance(shape, Cylinder):
        r, z = shape.radius, shape.length / 2
        return CYLINDER, r, r, r, z, 2 * min(r, z), math.hypot(r, z)
    if isinstance(shape, Ellipsoid):
        return ELLIPSOID, 0, *shape.radii, 2 * min(shape.radii), max(shape.radii)
    if isinstance(shape, Plane):
        return PLANE, 0, 0, 0, 0, math.inf, math.inf
    raise ModelError(f"{label} must be a plane, sphere, box, mesh or another of torsor's shapes, got {shape!r}")


def _hull(mesh: Mesh, label: str) -> Hull:
    try:
        return _prepared(*convex_hull(mesh, label))
    except TorsorError as error:
        raise type(error)(f"{label}: {error}") from None


def _prepared(points: Array, triangles: Records) -> Hull:
    arrays = cache.arrays(("prepared hull", points, triangles), lambda: prepare_hull(points, triangles))
    return Hull._make(array if array.ndim else float(array) for array in arrays)


class Geometry(NamedTuple):
    """A `Collider` for each shape, with only its geometry set. The shapes' `xyz` and `rpy` are left to the caller."""

    colliders: Records
    origins: Array  # of each collider in its shape's own frame: zero, but for a mesh the centre of its bounding box
    hulls: dict[str, Records]  # the spans of `Hulls`
    vertex_ranges: Records  # for each collider, its first vertex among those and the end of them
    face_ranges: Records  # likewise
    terrains: dict[str, Records]  # the spans of `Terrains`


def geometry_of(shapes: Sequence[Shape], labels: Sequence[str]) -> Geometry:
    """`labels` name the shapes in errors."""
    colliders, origins = np.zeros(len(shapes), single_dtype(Collider)), np.zeros((len(shapes), 3))
    solids, balls = colliders["solid"], colliders["inner_ball"]
    vertex_ranges, face_ranges = np.zeros((2, len(shapes), 2), np.int64)
    hulls: dict[object, tuple[int, int, int, Hull]] = {}
    starts = vertices = faces = 0  # of the hulls so far
    terrains: dict[object, tuple[int, PreparedTerrain]] = {}
    sizes: list[Sizes] = []
    for index, (shape, label) in enumerate(zip(shapes, labels, strict=True)):
        if isinstance(shape, HeightField) or (isinstance(shape, Mesh) and shape.collide == "triangles"):
            if (bare := unplaced(shape)) not in terrains:
                terrains[bare] = len(terrains), prepare_terrain(shape)
            solids["hull"][index], (tables, origins[index], half) = terrains[bare]
            sizes.append((tables["items"]["kind"][0], 0, *half, math.inf, math.hypot(*half)))
        elif isinstance(shape, Mesh):
            if (key := unplaced(shape)) not in hulls:
                hulls[key] = starts, vertices, faces, (hull := _hull(shape, label))
                starts, vertices = starts + len(hull.starts), vertices + len(hull.vertices)
                faces += len(hull.faces)
            solids["hull"][index], first_vertex, first_face, hull = hulls[key]
            origins[index], vertex_ranges[index] = hull.centre, (first_vertex, first_vertex + len(hull.vertices))
            face_ranges[index] = first_face, first_face + len(hull.faces)
            balls["position"][index], colliders["inner_radius"][index] = hull.centroid, hull.inner_radius
            sizes.append((HULL, 0, *hull.half, hull.size, hull.reach))
        else:
            sizes.append(_primitive(shape, label))
    table = np.array(sizes, float).reshape(-1, 7)
    solids["kind"], solids["radius"], solids["half"] = table[:, 0], table[:, 1], table[:, 2:5]
    solids["size"], solids["reach"] = table[:, 5], table[:, 6]
    colliders["inner_radius"] = np.where(solids["kind"] == HULL, colliders["inner_radius"], solids["size"] / 2)
    radius = _INNER_BALL * colliders["inner_radius"]
    balls["kind"], balls["size"] = SPHERE, solids["size"]
    balls["radius"], balls["half"], balls["reach"] = radius, radius[:, None], radius
    hull_tables = joined_hulls([hull for *_, hull in hulls.values()])
    terrain_tables = joined_terrains([terrain for _, terrain in terrains.values()])
    return Geometry(colliders, origins, hull_tables, vertex_ranges, face_ranges, terrain_tables)


def new_query(geometry: Geometry) -> Memory:
    """Work space for one thread."""
    query = Memory(Query, single=True)
    for name, items in geometry.hulls.items():
        query.attach(f"hulls.{name}", items)
    return query


def new_space(
    colliders: Records,
    first_moving: int,
    partners: Records | None,
    excluded: Records = _NO_PAIRS,
    filters: Records = _ONE_KIND,
) -> Memory:
    """Of colliders in the order that a `Space` has them. It is ready once `prepare_space` has run on it.

    `partners` are from `moving_partners`, or None for a heap. `excluded` has a row for each pair of links that do not
    collide.
    """
    space, colliders = Memory(Space, single=True), colliders.copy()
    if partners is not None:
        later, earlier = partners.T + first_moving
        colliders["first_partner"] = np.searchsorted(later, np.arange(len(colliders)))
        colliders["end_partner"] = np.searchsorted(later, np.arange(len(colliders)), side="right")
        space.attach("partners", np.ascontiguousarray(earlier, np.int64))
    links, others = np.unique(np.concatenate([excluded, excluded[:, ::-1]]), axis=0).T
    colliders["first_excluded"] = np.searchsorted(links, colliders["link"])
    colliders["end_excluded"] = np.searchsorted(links, colliders["link"], side="right")
    space.attach("excluded", np.ascontiguousarray(others, np.int64))
    space.attach("colliders", colliders)
    space.attach("filters", np.ascontiguousarray(filters, np.int64).reshape(-1))
    space["kinds"] = len(filters)
    space["planes"] = planes = np.count_nonzero(colliders["solid"]["kind"] == PLANE)
    space["first_moving"], space["is_heap"] = first_moving, partners is None
    space["needs_bounds"] = partners is None or len(partners) > 0 or planes < first_moving
    return space


def moving_partners(moving: Records, excluded: Records = _NO_PAIRS, filters: Records = _ONE_KIND) -> Records:
    """A row (a, b) with b < a for each pair of these colliders that may collide, in order."""
    a: Any = moving.view(np.recarray)
    allowed = may_collide(a[:, None], a[None])
    for one, other in excluded:
        of_one, of_other = np.flatnonzero(a.link == one), np.flatnonzero(a.link == other)
        allowed[np.ix_(of_one, of_other)] = allowed[np.ix_(of_other, of_one)] = False
    rules = filters[np.ix_(a.kind, a.kind)]
    return np.argwhere(np.tril(np.where(rules == AS_USUAL, allowed, rules == ALWAYS), -1))
