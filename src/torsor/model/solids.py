"""The volume, centre and inertia of uniform primitives, and of several solids joined."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.laws.formulas import box_moments, sphere_moment
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, Shape, Sphere
from torsor.spatial.inertias import point_mass_tensor
from torsor.spatial.vectors import Vec3

_CENTRE = np.zeros(3)
_CENTRE.flags.writeable = False


class UniformSolid(NamedTuple):
    volume: float
    com: Array
    gyration: Array  # the inertia about the centre of mass, for each kilogram


def joined(solids: Sequence[UniformSolid], masses: Sequence[float]) -> tuple[Array, Array]:
    """The centre of mass, and the inertia about it. Where solids overlap, each counts in full."""
    if len(solids) == 1 and solids[0].com is _CENTRE:
        return _CENTRE, solids[0].gyration * masses[0]
    com = np.average([solid.com for solid in solids], axis=0, weights=masses)
    inertia = np.zeros((3, 3))
    for solid, mass in zip(solids, masses, strict=True):
        inertia += mass * solid.gyration + point_mass_tensor(mass, Vec3(*(solid.com - com).tolist())).rows
    return com, (inertia + inertia.T) / 2


def primitive_solid(shape: Shape) -> UniformSolid:
    """In its own frame."""
    if isinstance(shape, Box):
        return _centred(math.prod(shape.size), *box_moments(1.0, Vec3(*shape.size)))
    if isinstance(shape, Sphere):
        return _centred(4 / 3 * math.pi * shape.radius**3, *[sphere_moment(1.0, shape.radius)] * 3)
    if isinstance(shape, Ellipsoid):
        a, b, c = shape.radii
        return _centred(4 / 3 * math.pi * a * b * c, (b * b + c * c) / 5, (a * a + c * c) / 5, (a * a + b * b) / 5)
    assert isinstance(shape, Capsule | Cylinder)
    r, h = shape.radius, shape.length
    caps = 4 / 3 * r if isinstance(shape, Capsule) else 0.0  # the length of a cylinder of the half spheres' volume
    share = caps / (h + caps)
    ball = sphere_moment(1.0, r)
    # Each half sphere's flat side is h/2 from the middle, and its centre of mass 3r/8 beyond that.
    across = (1 - share) * (r * r / 4 + h * h / 12) + share * (ball + h * h / 4 + 3 * h * r / 8)
    return _centred(math.pi * r * r * (h + caps), across, across, (1 - share) * r * r / 2 + share * ball)


def _centred(volume: float, xx: float, yy: float, zz: float) -> UniformSolid:
    return UniformSolid(volume, _CENTRE, np.array((xx, 0.0, 0.0, 0.0, yy, 0.0, 0.0, 0.0, zz)).reshape(3, 3))
