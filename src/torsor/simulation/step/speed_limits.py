"""A joint's speed limit, over any scalar: its motors give no torque that takes it past the top speed.

Towards that speed, the most that they give falls to zero along a steep line, τ = K (top - v′), and past it they give
nothing. They never brake for the limit's sake, so a load can still drive the joint faster. That adds two saturations on
each side to those of motors.py: ±2 on the line, and ±3 past it. A revision goes to or from ±3 only by way of ±2, or the
attempts would jump over the line for ever.
"""

from typing import NamedTuple

from torsor.compiler.scalar import Scalar, Truth, maximum, where

ON_LINE, PAST = 2, 3
_WIDTH = 1e-3  # of the top speed: the line takes up at most so much of it
_LEAST_STEEPNESS = 100.0  # times the joint's inertia over dt


class Line(NamedTuple):
    steepness: Scalar  # K
    top: Scalar
    v: Scalar

    def allowed(self, side: Scalar) -> Scalar:
        """The magnitude of the torque towards the side ±1. It is negative past the top speed."""
        return self.steepness * (self.top - side * self.v)


def _side_of(value: Scalar) -> Scalar:
    return where(value < 0, -1, 1)


def steepness(torque: Scalar, top: Scalar, inertia_per_step: Scalar) -> Scalar:
    return maximum(abs(torque) / (_WIDTH * top), _LEAST_STEEPNESS * inertia_per_step)


def guessed(plain: Scalar, wanted: Scalar, steepness: Scalar, top: Scalar, v: Scalar, expected: Scalar) -> Scalar:
    """`plain` is the saturation without a speed limit, and `expected` the velocity at the end of the step."""
    side = _side_of(wanted)
    is_limited = abs(wanted) > maximum(Line(steepness, top, expected).allowed(side), 0)
    return where(is_limited, side * where(side * v > top * (1 + _WIDTH), PAST, ON_LINE), plain)


def torque(saturation: Scalar, plain: Scalar, line: Line) -> Scalar:
    """`plain` is the torque without a speed limit."""
    side = _side_of(saturation)
    return where(abs(saturation) == ON_LINE, side * line.allowed(side), where(abs(saturation) == PAST, 0, plain))


def revised(
    assumed: Scalar, unlimited: Scalar, plain: Scalar, wanted: Scalar, line: Line, may_release: Truth
) -> Scalar:
    """`unlimited` is the revision, and `plain` the saturation at the `wanted` torque, without a speed limit."""
    was_limited = abs(assumed) >= ON_LINE
    side = _side_of(where(was_limited, assumed, wanted))
    allowed = line.allowed(side)
    is_limited = side * wanted > maximum(allowed, 0)
    kept = side * where((allowed < 0) | ((abs(assumed) == PAST) & ~may_release), PAST, ON_LINE)
    from_limited = where(may_release & ~is_limited & ((abs(assumed) == ON_LINE) | (side * wanted <= 0)), plain, kept)
    return where(was_limited, from_limited, where(is_limited, side * ON_LINE, unlimited))
