"""Shapes in poses, the calls that collide them, and their geometry in plain NumPy."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from torsor.collision.geometry import geometry_of, new_query
from torsor.collision.narrow import touch
from torsor.collision.space import Pair, Query, Solid
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory
from torsor.compiler.notation import NONE, Record, Shared, procedure
from torsor.compiler.unit import Unit
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, Mesh, Plane, Sphere

KINDS = ("sphere", "capsule", "box", "cylinder", "hull", "ellipsoid")
UP = np.array([0.0, 0.0, 1.0])
CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) / 2


class Pose(NamedTuple):
    position: np.ndarray = np.zeros(3)
    rotation: np.ndarray = np.eye(3)

    def __matmul__(self, other):
        return Pose(self.position + self.rotation @ other.position, self.rotation @ other.rotation)


def pose(x=0, y=0, z=0, turn=(0, 0, 0)):
    return Pose(np.array([x, y, z], float), Rotation.from_rotvec(turn).as_matrix())


def random_turn(rng):
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def random_direction(rng):
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def hull_mesh(folder, points):
    """A mesh file of the hull of some points, with all their digits."""
    hull, path = ConvexHull(points), folder / f"{len(list(folder.iterdir()))}.obj"
    p, q, r = points[hull.simplices.T]
    outward = np.sum(np.cross(q - p, r - p) * hull.equations[:, :3], axis=1, keepdims=True) > 0
    triangles = np.where(outward, hull.simplices, hull.simplices[:, ::-1]) + 1
    lines = [f"v {x!r} {y!r} {z!r}" for x, y, z in points.tolist()] + [f"f {i} {j} {k}" for i, j, k in triangles]
    path.write_text("\n".join(lines))
    return Mesh(path)


@functools.cache
def vertices_of(mesh):
    with open(mesh.file) as lines:
        return np.array([line.split()[1:] for line in lines if line.startswith("v")], float) * mesh.scale


def random_shape(kind, size, rng, folder):
    x, y, z = size * rng.uniform(0.4, 1.6, 3)
    if kind == "hull":
        return hull_mesh(folder, rng.normal(size=(rng.choice([6, 30, 300]), 3)) * (x, y, z) / 4 + size / 3)
    shapes = {"sphere": Sphere(x / 2), "capsule": Capsule(x / 3, z), "cylinder": Cylinder(x / 2, z), "plane": Plane()}
    shapes["ellipsoid"] = Ellipsoid((x / 2, y / 2, z / 2))
    return shapes.get(kind, Box((x, y, z)))


def extent(shape, at, directions):
    """The support function: the greatest direction · x over a shape, for one unit direction or rows of them."""
    local = directions @ at.rotation
    match shape:
        case Sphere():
            own = shape.radius
        case Capsule():
            own = shape.radius + abs(local[..., 2]) * shape.length / 2
        case Cylinder():
            own = shape.radius * np.hypot(local[..., 0], local[..., 1]) + abs(local[..., 2]) * shape.length / 2
        case Box():
            own = abs(local) @ shape.size / 2
        case Ellipsoid():
            own = np.linalg.norm(local * shape.radii, axis=-1)
        case Mesh():
            own = np.max(local @ vertices_of(shape).T, axis=-1)
        case Plane():
            own = np.where(np.linalg.norm(local - UP, axis=-1) < 1e-14, 0, np.inf)
    return own + directions @ at.position


@functools.cache
def _face_planes(mesh):
    return ConvexHull(vertices_of(mesh)).equations


def level(shape, at, point):
    """Zero on a shape's surface; inside, minus the distance to it; outside, positive and at most that distance."""
    x, y, z = local = (point - at.position) @ at.rotation
    match shape:
        case Sphere():
            return np.linalg.norm(local) - shape.radius
        case Capsule():
            return np.linalg.norm([x, y, max(abs(z) - shape.length / 2, 0)]) - shape.radius
        case Cylinder():
            return max(np.hypot(x, y) - shape.radius, abs(z) - shape.length / 2)
        case Box():
            return max(abs(local) - np.array(shape.size) / 2)
        case Ellipsoid():  # right near the surface
            return (np.linalg.norm(local / shape.radii) - 1) * min(shape.radii)
        case Mesh():
            return max(_face_planes(shape) @ [x, y, z, 1])
    return z


class Posed(Record):
    a: Solid
    b: Solid
    pair: Pair
    margin: float


@procedure
def touch_posed(query: Shared[Query], posed: Shared[Posed]) -> None:
    a, b = posed.a, posed.b
    touch(query, posed.pair, a, (a.position, a.rotation), b, (b.position, b.rotation), posed.margin)


NARROW_PHASE = Unit(touch_posed)


class Couple:
    """Two shapes, ready to be collided in any poses of their own frames.

    Each search begins where the last one ended, however unlike their poses are.
    """

    def __init__(self, a, b):
        geometry = geometry_of([a, b], ["a", "b"])
        self.a, self.b, self.origins = a, b, geometry.origins
        self.query, self.posed = new_query(geometry), Memory(Posed, single=True)
        self.posed["a"], self.posed["b"] = geometry.colliders["solid"]
        for field in ("vertex_a", "vertex_b", "simplex_a", "simplex_b"):
            self.posed[f"pair.{field}"] = NONE

    def touch(self, at_a, at_b, margin):
        for side, origin, at in zip("ab", self.origins, (at_a, at_b), strict=True):
            self.posed[f"{side}.position"], self.posed[f"{side}.rotation"] = (
                at.position + at.rotation @ origin,
                at.rotation,
            )
        self.posed["margin"] = margin
        NARROW_PHASE.build(Format()).run(touch_posed, self.query, self.posed)
        points = self.query.items("points")
        assert len(points) <= 4
        return points.copy()

    def gap_along(self, at_a, at_b, normals):
        return -extent(self.a, at_a, -normals) - extent(self.b, at_b, normals)
