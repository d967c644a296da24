"""The mass and inertia of a body: as given, or from its geoms, as MuJoCo's compiler finds them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError
from torsor.formats.meshes import convex_hull, read_mesh
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.poses import ORIGIN, Pose, turn
from torsor.formats.mjcf.values import Attributes
from torsor.formats.mjcf.vocabulary import ORIENTATIONS
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, Mesh, Shape, Sphere
from torsor.model.solids import UniformSolid, joined, primitive_solid

LEAST_MASS = 1e-14  # kg: a lighter geom does not count

_MOST_ROTATIONS = 50  # of Jacobi's method, which needs about ten
_SAME_MOMENT = 1e-12  # of the largest
_SHELL_STEP = 1e-5  # of a shape's size, in a central difference
_ELLIPSOID_LAYER = 1e-6  # m: the thickness that MuJoCo takes for that shell
_THOMSEN_POWER = 1.6075  # of his approximation to an ellipsoid's area, which MuJoCo uses


class Mass(NamedTuple):
    mass: float
    frame: Pose  # at the centre of mass, along the principal axes
    moments: Array

    @property
    def tensor(self) -> Array:
        """About the centre of mass."""
        return (self.frame.rotation * self.moments) @ self.frame.rotation.T

    def times(self, factor: float) -> "Mass":
        return Mass(self.mass * factor, self.frame, self.moments * factor)

    def placed(self, pose: Pose) -> "Mass":
        return self._replace(frame=pose @ self.frame)

    def box(self) -> Array:
        """The edges of the uniform box that has this mass and these moments."""
        edges: Array = np.sqrt(6 * np.maximum(self.moments.sum() - 2 * self.moments, 1e-15) / self.mass)
        return edges


def principal(mass: float, com: Array, tensor: Array) -> Mass:
    """With the largest moment first.

    Sensors and the fluid use these axes, so their signs matter, and so does the choice among equal moments. Jacobi's
    method, which turns the given axes as little as it can, chooses as MuJoCo does. LAPACK would not.
    """
    R, small = ORIGIN.rotation, _SAME_MOMENT * np.abs(tensor).max()
    for _ in range(_MOST_ROTATIONS):
        D = R.T @ tensor @ R
        i, j, axis = max([(1, 2, 0), (2, 0, 1), (0, 1, 2)], key=lambda plane: abs(D[plane[:2]]))
        if abs(D[i, j]) <= small:
            break
        spread = D[i, i] - D[j, j]
        angle = math.atan(2 * D[i, j] / spread) / 2 if spread else math.copysign(math.pi / 4, D[i, j] * (i - j))
        R = R @ turn(ORIGIN.rotation[axis], angle)
    for k in (0, 1, 0):
        if (moments := np.diag(R.T @ tensor @ R))[k] + small < moments[k + 1]:
            R = R @ turn(ORIGIN.rotation[(k + 2) % 3], math.pi / 2).round()
    return Mass(mass, Pose(R, com), np.diag(R.T @ tensor @ R))


def total(parts: Sequence[Mass]) -> Mass:
    if len(parts) == 1:
        return parts[0]
    solids = [UniformSolid(0.0, part.frame.position, part.tensor / part.mass) for part in parts]
    return principal(sum(part.mass for part in parts), *joined(solids, [part.mass for part in parts]))


def given_mass(inertial: Item) -> Mass:
    inertial.require("pos", "mass")
    mass, pose = inertial.not_negative("mass"), inertial.pose()
    if not inertial.has("fullinertia"):
        return Mass(mass, pose, np.array(inertial.vector("diaginertia")))
    if inertial.giver("diaginertia", *ORIENTATIONS):
        raise inertial.fault("fullinertia", "gives the moments and their axes; remove diaginertia and the orientation")
    xx, yy, zz, xy, xz, yz = inertial.vector("fullinertia", (0,) * 6)
    return principal(mass, ORIGIN.position, np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])).placed(pose)


def bounded(mass: Mass, compiler: Attributes) -> Mass:
    moments = np.maximum(mass.moments, compiler.not_negative("boundinertia"))
    if compiler.flag("balanceinertia") and 2 * moments.max() > moments.sum():
        moments = np.full(3, moments.mean())
    return Mass(max(mass.mass, compiler.not_negative("boundmass")), mass.frame, moments)


def primitive_mass(shape: Shape, *, shell: bool) -> Mass:
    """At unit density. A shell is the derivative of the solid as its surface moves outward."""
    if not shell:
        volume, _, gyration = primitive_solid(shape)
        return Mass(volume, ORIGIN, volume * np.diag(gyration))
    if isinstance(shape, Ellipsoid):
        products, layer = np.multiply(shape.radii, np.roll(shape.radii, 1)), _layer(shape, 0, _ELLIPSOID_LAYER)
        return layer.times(4 * math.pi * float(np.mean(products**_THOMSEN_POWER)) ** (1 / _THOMSEN_POWER) / layer.mass)
    step = _SHELL_STEP * primitive_solid(shape).volume ** (1 / 3)
    return _layer(shape, -step, step).times(1 / (2 * step))


def _layer(shape: Shape, inside: float, outside: float) -> Mass:
    inner, outer = (primitive_mass(_grown(shape, by), shell=False) for by in (inside, outside))
    return Mass(outer.mass - inner.mass, ORIGIN, outer.moments - inner.moments)


def _grown(shape: Shape, by: float) -> Shape:
    if isinstance(shape, Box):
        return replace(shape, size=np.add(shape.size, 2 * by).tolist())
    if isinstance(shape, Ellipsoid):
        return replace(shape, radii=np.add(shape.radii, by).tolist())
    if isinstance(shape, Cylinder):
        return replace(shape, radius=shape.radius + by, length=shape.length + 2 * by)
    assert isinstance(shape, Sphere | Capsule)
    return replace(shape, radius=shape.radius + by)


def mesh_mass(mesh: Mesh, method: str) -> Mass:
    """At unit density, as a sum over the faces: of triangles for a "shell", and otherwise of tetrahedra to an apex.

    The "legacy" method, which is the default, counts each tetrahedron as positive. It thus overrates a concave mesh, by
    an amount that depends on the apex: the surface's centroid for finding the centre of mass, and then that centre.
    """
    vertices, faces = convex_hull(mesh) if method == "convex" else read_mesh(mesh)
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas, centres = np.linalg.norm(normals, axis=1), corners.mean(axis=1)

    def sizes(apex: Array) -> Array:
        volumes = np.einsum("ij,ij->i", centres - apex, normals) / 3
        found: Array = areas if method == "shell" else np.abs(volumes) if method == "legacy" else volumes
        if not found.sum() > 0:
            raise FileError(f'the mesh encloses no volume, so it has no {method} inertia; try inertia="shell"')
        return found

    com = areas @ centres / (areas.sum() or 1)
    if method != "shell":
        com = (com + 3 * np.average(centres, axis=0, weights=sizes(com))) / 4
    # A simplex of n corners has the second moments of 1 / (n (n + 1)) of its mass at each corner and at their sum.
    weights, points = sizes(com), np.concatenate([corners - com, 3 * (centres - com)[:, None]], axis=1)
    second = (
        (points * weights[:, None, None]).reshape(-1, 3).T @ points.reshape(-1, 3) / (12 if method == "shell" else 20)
    )
    return principal(float(weights.sum()), com, np.trace(second) * np.eye(3) - second)
