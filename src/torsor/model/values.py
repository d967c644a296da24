"""Checks on the numbers that describe a model. SymPy expressions pass through, so masses and lengths can be symbols."""

import math
import sys
from collections.abc import Mapping, Set
from typing import Any

from torsor.compiler.scalar import Scalar, is_symbolic, sqrt
from torsor.core.errors import ModelError
from torsor.spatial.plucker import Transform
from torsor.spatial.rotations import rpy_matrix
from torsor.spatial.vectors import Mat3, Vec3

# An entry of a rotation this close to 0 or ±1 (cos 90°) is taken as exact, so that it folds away in compiled code.
_ROTATION_ROUNDING = 1e-14
# Far beyond any mass or length in SI units, and small enough that no product of them in a model overflows.
_LARGEST = 1e50

Range = tuple[float, float]


def real(what: str, value: Any) -> float:
    """A number that may be infinite."""
    try:
        result = math.nan if isinstance(value, str | bytes | complex) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if math.isnan(result):
        raise ModelError(f"{what} must be a number, got {value!r}")
    return result


def number(what: str, value: Any) -> Scalar:
    """A finite number or a symbolic one."""
    if is_symbolic(value) and getattr(value, "is_scalar", False) and not value.is_Float:
        if value.free_symbols:
            return value
        number(what, real(what, value))  # an exact constant stays exact, if it is one that a float could be
        return value
    result = value if type(value) is float and value == value else real(what, value)
    if math.isinf(result):
        raise ModelError(f"{what} must be finite, got {value!r}")
    if abs(result) > _LARGEST:
        raise ModelError(f"{what} must be within ±{_LARGEST:g}, got {value!r}; check its unit")
    return plain(result)


def plain(value: float) -> float:
    """0 and ±1 become integers, which vanish from symbolic equations."""
    return int(value) if value in (0, 1, -1) else value


def is_several(value: Any) -> bool:
    """Whether `value` is a sequence or an array with axes, and not one number."""
    return hasattr(value, "__len__") and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def not_negative(what: str, value: Any) -> Scalar:
    result = number(what, value)
    if result.is_negative if is_symbolic(result) else result < 0:
        raise ModelError(f"{what} must not be negative, got {value!r}")
    return result


def entries(what: str, value: Any, count: int) -> list[Scalar]:
    try:
        items = [] if isinstance(value, str | bytes | Set | Mapping) else list(value)
    except TypeError:
        items = []
    if len(items) != count:
        raise ModelError(f"{what} must be {f'{count} numbers' if count > 1 else 'one number'}, got {value!r}")
    return [number(what, item) for item in items]


def vector(what: str, value: Any) -> Vec3:
    return Vec3(*entries(what, value, 3))


def snapped(entry: Scalar) -> Scalar:
    """An entry of a rotation matrix or of a unit vector; never one of an inertia."""
    if type(entry) is int or is_symbolic(entry) or abs(entry - round(entry)) > _ROTATION_ROUNDING:
        return entry
    return round(entry)


def snapped_rotation(R: Mat3) -> Mat3:
    return Mat3(map(snapped, row) for row in R)


def direction(what: str, value: Any) -> Vec3:
    """A unit vector along any vector but zero."""
    axis = vector(what, value)
    if all(entry == 0 for entry in axis):
        raise ModelError(f"{what} is zero; give the direction that the joint moves in")
    if not any(map(is_symbolic, axis)) and (largest := max(map(abs, axis))) < sys.float_info.min:
        axis = axis / largest  # a subnormal length would have few digits
    length = sqrt(axis.dot(axis)) if any(map(is_symbolic, axis)) else math.hypot(*axis)
    return Vec3(*map(snapped, axis / length))


def placement(what: str, xyz: Any, rpy: Any) -> Transform:
    """From the parent to a frame at `xyz`, turned by `rpy`."""
    angles, position = entries(f"rpy of {what}", rpy, 3), vector(f"xyz of {what}", xyz)
    return Transform.from_pose(snapped_rotation(rpy_matrix(*angles)), position)


def finite(what: str, value: Any) -> float:
    """A float: no symbol, and no infinity."""
    return float(number(what, real(what, value)))


def floats(what: str, value: Any, count: int) -> Any:
    """A tuple of `count` of them."""
    return tuple(finite(what, entry) for entry in entries(what, value, count))


def magnitude(what: str, value: Any) -> float:
    return float(not_negative(what, real(what, value)))


def positive(what: str, value: Any) -> float:
    if (result := finite(what, value)) <= 0:
        raise ModelError(f"{what} must be positive, got {value!r}")
    return result


def interval(what: str, value: Any) -> Range | None:
    """The least and the greatest value, either of which may be infinite. None if there is no bound."""
    if value is None:
        return None
    ends = [real(what, end) for end in value] if is_several(value) and not isinstance(value, Set | Mapping) else []
    if len(ends) != 2 or ends[0] > ends[1] or ends[0] == math.inf or ends[1] == -math.inf:
        raise ModelError(f"{what} must be two numbers in rising order, got {value!r}")
    return None if ends == [-math.inf, math.inf] else (ends[0], ends[1])
