"""The kinds of argument that the public functions take, and how each becomes an any-scalar value."""

from collections.abc import Sequence

from torsor.compiler.scalar import Scalar, require
from torsor.core.errors import unknown_name
from torsor.spatial.guards import require_close, require_rotation, unit_vector
from torsor.spatial.inertias import Inertia, Matrix6
from torsor.spatial.plucker import Force, Motion, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import AXES, ZERO_MATRIX, Mat3, Vec3
from torsor.spatial.views.adapter import Argument, Values

Entries = Sequence[Scalar]

_NAMED_AXES = {name: tuple(axis) for name, axis in zip("xyz", AXES, strict=True)}


def _rows(entries: Entries, width: int) -> list[Entries]:
    return [entries[start : start + width] for start in range(0, len(entries), width)]


def _mass(name: str, mass: Scalar) -> Scalar:
    require(mass >= 0, f"{name} must not be negative")
    return mass


def _rotation(name: str, entries: Entries) -> Mat3:
    R = Mat3(_rows(entries, 3))
    require_rotation(R, name)
    return R


def _symmetric(name: str, entries: Entries, width: int) -> list[Entries]:
    rows = _rows(entries, width)
    require_close(rows, zip(*rows, strict=True), f"{name} must be symmetric")
    return rows


def _transform(name: str, entries: Entries) -> Transform:
    X = Matrix6.from_rows(_rows(entries, 6))
    message = f"{name} must have the form [[E, 0], [-E[r], E]] of a transform for motions, angular part first"
    require_close([*X.B, *X.D], [*ZERO_MATRIX, *X.A], message)
    return Transform(X.A, -(X.A.T @ X.C).unskew())


def _homogeneous(name: str, entries: Entries) -> tuple[Mat3, Vec3]:
    *rows, last = _rows(entries, 4)
    require_close([last], [(0, 0, 0, 1)], f"the last row of {name} must be (0, 0, 0, 1); is it transposed?")
    return Mat3(row[:3] for row in rows), Vec3(*(row[3] for row in rows))


def _inertia(name: str, entries: Entries) -> Inertia:
    rows = _rows(entries, 6)
    blocks = Matrix6.from_rows(rows)
    I = Inertia(rows[5][5], blocks.B.unskew(), blocks.A.mirrored())
    message = f"{name} must have the form [[tensor, m[c]], [m[c]ᵀ, m 1]] of a rigid body's inertia, angular part first"
    require_close(rows, I.matrix().rows(), message)
    return I


NUMBER = Argument(())
MASS = Argument((), _mass)
VECTOR = Argument((3,), lambda name, entries: Vec3(*entries))
MATRIX = Argument((3, 3), lambda name, entries: Mat3(_rows(entries, 3)))
TENSOR = Argument((3, 3), lambda name, entries: Mat3(_symmetric(name, entries, 3)).mirrored())
ROTATION = Argument((3, 3), _rotation)
QUATERNION = Argument((4,), lambda name, entries: Quaternion.checked(entries, name))
MOTION = Argument((6,), lambda name, entries: Motion.of(entries))
FORCE = Argument((6,), lambda name, entries: Force.of(entries))
TRANSFORM = Argument((6, 6), _transform)
HOMOGENEOUS = Argument((4, 4), _homogeneous)
INERTIA = Argument((6, 6), _inertia)
PARAMETERS = Argument((10,), lambda name, entries: Inertia.from_parameters(entries))
PSEUDO_INERTIA = Argument((4, 4), lambda name, entries: _symmetric(name, entries, 4))
_DIRECTION = Argument((3,), lambda name, entries: unit_vector(Vec3(*entries), name))


def direction(axis: Values) -> tuple[Values, Argument]:
    """An argument that is "x", "y", "z" or any vector but zero."""
    if not isinstance(axis, str):
        return axis, _DIRECTION
    if axis not in _NAMED_AXES:
        raise unknown_name("axis", axis, _NAMED_AXES)
    return _NAMED_AXES[axis], VECTOR


def point_or_origin(x: Values) -> tuple[Values, Argument]:
    """An argument that is a point, or a plain 0 for the origin."""
    return (0, 0, 0) if isinstance(x, int | float) and x == 0 else x, VECTOR
