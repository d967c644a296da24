"""Spatial motions and forces, angular part first, and the transforms between frames, over any scalar."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

from torsor.compiler.ir.records import value_type
from torsor.compiler.scalar import Scalar
from torsor.spatial.vectors import IDENTITY, ZERO, Mat3, Vec3


class SpatialVector:
    __slots__ = ("angular", "linear")
    __array_ufunc__ = None

    def __init__(self, angular: Vec3, linear: Vec3) -> None:
        self.angular, self.linear = angular, linear

    @classmethod
    def of(cls, entries: Sequence[Scalar]) -> Self:
        return cls(Vec3(*entries[:3]), Vec3(*entries[3:]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.angular!r}, {self.linear!r})"

    def __iter__(self) -> Iterator[Scalar]:
        return iter((*self.angular, *self.linear))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.angular + other.angular, self.linear + other.linear)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.angular - other.angular, self.linear - other.linear)

    def __neg__(self) -> Self:
        return type(self)(-self.angular, -self.linear)

    def __mul__(self, factor: Scalar) -> Self:
        return type(self)(self.angular * factor, self.linear * factor)

    def rotated(self, R: Mat3) -> Self:
        """The same vector in other axes, about the same point."""
        return type(self)(R @ self.angular, R @ self.linear)


class Force(SpatialVector):
    """(n, f): the moment about the frame's origin, and the force."""

    __slots__ = ()

    @staticmethod
    def at_point(force: Vec3, point: Vec3) -> Force:
        return Force(point.cross(force), force)


class Motion(SpatialVector):
    """(ω, v): the angular velocity, and the velocity of the body's point that is at the frame's origin."""

    __slots__ = ()

    def dot(self, f: SpatialVector) -> Scalar:
        """The power of a force on this motion."""
        return self.angular.dot(f.angular) + self.linear.dot(f.linear)

    def cross(self, m: Motion) -> Motion:
        """v × m: the rate of a motion that is fixed in a body moving with v."""
        return Motion(self.angular.cross(m.angular), self.angular.cross(m.linear) + self.linear.cross(m.angular))

    def cross_force(self, f: Force) -> Force:
        """v ×* f: the rate of a force that is fixed in a body moving with v."""
        return Force(self.angular.cross(f.angular) + self.linear.cross(f.linear), self.angular.cross(f.linear))

    def at_point(self, point: Vec3) -> Vec3:
        return self.linear + self.angular.cross(point)


def point_acceleration(a: Motion, v: Motion, point: Vec3) -> Vec3:
    """The classical acceleration of a body's point, from the body's spatial acceleration and velocity."""
    return a.at_point(point) + v.angular.cross(v.at_point(point))


class Transform:
    """The change of coordinates from a frame A to a frame B: X = [[E, 0], [-E[r], E]].

    E takes A's axes to B's, and r is B's origin in A. Methods ending in `_back` go from B to A.
    """

    __slots__ = ("E", "r")

    def __init__(self, E: Mat3, r: Vec3) -> None:
        self.E, self.r = E, r

    @staticmethod
    def from_pose(orientation: Mat3, position: Vec3) -> Transform:
        """From the orientation and position of B in A."""
        return Transform(orientation.T, position)

    def __repr__(self) -> str:
        return f"Transform({self.E!r}, {self.r!r})"

    def __matmul__(self, first: Transform) -> Transform:
        """X_CB @ X_BA = X_CA."""
        return Transform(self.E @ first.E, first.point_back(self.r))

    def inverse(self) -> Transform:
        return Transform(self.E.T, -(self.E @ self.r))

    def pose(self) -> list[list[Scalar]]:
        """The 4x4 matrix that takes points from B to A."""
        return [*([*row, offset] for row, offset in zip(self.E.T, self.r, strict=True)), [0, 0, 0, 1]]

    def point(self, p: Vec3) -> Vec3:
        return self.E @ (p - self.r)

    def point_back(self, p: Vec3) -> Vec3:
        return self.r + self.E.T @ p

    def motion(self, m: Motion) -> Motion:
        """X m."""
        return Motion(m.angular, m.at_point(self.r)).rotated(self.E)

    def motion_back(self, m: Motion) -> Motion:
        """X⁻¹ m."""
        m = m.rotated(self.E.T)
        return Motion(m.angular, m.linear + self.r.cross(m.angular))

    def force(self, f: Force) -> Force:
        """X⁻ᵀ f."""
        return Force(f.angular - self.r.cross(f.linear), f.linear).rotated(self.E)

    def force_back(self, f: Force) -> Force:
        """Xᵀ f."""
        f = f.rotated(self.E.T)
        return Force(f.angular + self.r.cross(f.linear), f.linear)


value_type(Motion, (6,), Motion.of)

NO_MOTION = Motion(ZERO, ZERO)
NO_FORCE = Force(ZERO, ZERO)
NO_TRANSFORM = Transform(IDENTITY, ZERO)
