"""Active rotations over any scalar: matrices, roll-pitch-yaw, quaternions, and the exponential and its inverse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from torsor.compiler.ir.records import value_type
from torsor.compiler.scalar import Scalar, Truth, atan2, cos, is_zero, require, sin, sqrt, where
from torsor.spatial.vectors import AXES, IDENTITY, ZERO, Mat3, Vec3

# rad²: below it three terms of a series are exact to rounding, and unlike the closed forms differentiable at zero
SMALL_ANGLE_SQUARED = 1e-4
# The squared lengths of a quaternion that is normalised. Outside them it is taken for a mistake.
QUATERNION_LENGTH_SQUARED = (1e-24, 1e24)


def axis_angle_matrix(axis: Vec3, angle: Scalar) -> Mat3:
    """The rotation by `angle` about a unit axis (Rodrigues), grouped so that a coordinate axis leaves only c, s, 1."""
    along = axis.outer(axis)
    R: Mat3 = along + (IDENTITY - along) * cos(angle) + axis.skew() * sin(angle)
    return R


def rpy_matrix(roll: Scalar, pitch: Scalar, yaw: Scalar) -> Mat3:
    """Roll about x, then pitch about the fixed y, then yaw about the fixed z, as in URDF."""
    R = IDENTITY
    for axis, angle in zip(AXES, (roll, pitch, yaw), strict=True):
        if not is_zero(angle):
            R = axis_angle_matrix(axis, angle) @ R
    return R


class Quaternion:
    """(x, y, z, w), with w the real part."""

    __slots__ = ("vector", "w")

    def __init__(self, vector: Vec3, w: Scalar) -> None:
        self.vector, self.w = vector, w

    @staticmethod
    def checked(entries: Sequence[Scalar], name: str) -> Quaternion:
        """A quaternion from the user, which may have any length but zero. `name` says which it is."""
        quaternion = Quaternion(Vec3(*entries[:3]), entries[3])
        least, most = QUATERNION_LENGTH_SQUARED
        squared = quaternion.length_squared()
        require(
            squared > least, f"{name} is a zero quaternion; give (x, y, z, w), which is (0, 0, 0, 1) for no rotation"
        )
        require(squared < most, f"{name} is a quaternion far too long; give one of length 1")
        return quaternion

    @staticmethod
    def where(condition: Truth, a: Quaternion, b: Quaternion) -> Quaternion:
        return Quaternion(Vec3.where(condition, a.vector, b.vector), where(condition, a.w, b.w))

    def __iter__(self) -> Iterator[Scalar]:
        return iter((*self.vector, self.w))

    def __matmul__(self, other: Quaternion) -> Quaternion:
        return Quaternion(
            other.vector * self.w + self.vector * other.w + self.vector.cross(other.vector),
            self.w * other.w - self.vector.dot(other.vector),
        )

    def conjugate(self) -> Quaternion:
        return Quaternion(-self.vector, self.w)

    def length_squared(self) -> Scalar:
        return self.vector.dot(self.vector) + self.w * self.w

    def normalized(self) -> Quaternion:
        scale = 1 / sqrt(self.length_squared())
        return Quaternion(self.vector * scale, self.w * scale)

    def matrix(self) -> Mat3:
        """The rotation, whatever the quaternion's length."""
        x, y, z = self.vector
        X, Y, Z = self.vector * (2 / self.length_squared())
        w = self.w
        return Mat3(
            (
                (1 - y * Y - z * Z, x * Y - w * Z, x * Z + w * Y),
                (x * Y + w * Z, 1 - x * X - z * Z, y * Z - w * X),
                (x * Z - w * Y, y * Z + w * X, 1 - x * X - y * Y),
            )
        )

    @staticmethod
    def exp(rotation: Vec3) -> Quaternion:
        """The rotation by ‖rotation‖ about its direction."""
        sine_over_angle, cosine = half_angle_terms(rotation.dot(rotation))
        return Quaternion(rotation * sine_over_angle, cosine)

    def log(self) -> Vec3:
        """The rotation vector of length at most π, whatever the quaternion's length."""
        w, sine_squared = abs(self.w), self.vector.dot(self.vector)
        small = 16 * sine_squared < SMALL_ANGLE_SQUARED * w * w
        safe_w, safe_sine = where(small, w, 1), sqrt(where(small, 1, sine_squared))
        t2 = sine_squared / (safe_w * safe_w)
        scale = 2 * where(small, (1 - t2 * (5 - 3 * t2) / 15) / safe_w, atan2(safe_sine, w) / safe_sine)
        return Vec3(*self.vector * where(self.w < 0, -scale, scale))


value_type(Quaternion, (4,), lambda x: Quaternion(Vec3(*x[:3]), x[3]))

NO_ROTATION = Quaternion(ZERO, 1)


def half_angle_terms(angle_squared: Scalar) -> tuple[Scalar, Scalar]:
    """sin(θ/2) / θ and cos(θ/2), from θ²."""
    t2 = angle_squared
    small = t2 < SMALL_ANGLE_SQUARED
    angle = sqrt(where(small, 1, t2))
    return (
        where(small, (1 - t2 * (80 - t2) / 1920) / 2, sin(angle / 2) / angle),
        where(small, 1 - t2 * (48 - t2) / 384, cos(angle / 2)),
    )
