"""A joint's speed limit, over any scalar: its motors give no torque that takes it past the top speed.

Towards that speed, the most that they give falls along a steep line, τ = K (top - v′). For a plain motor the line ends
at zero, so a load can still drive the joint faster. For a position servo it goes on to the other end of the range: the
servo brakes. Without that, an arm's joints would go limp on the way to a far target, and be flung by each other.

This adds two saturations on each side to those of motors.py: ±2 on the line, and ±3 past its end. A revision goes to or
from ±3 only by way of ±2, or the attempts would jump over the line for ever.
"""

from typing import NamedTuple

from torsor.compiler.scalar import Scalar, Truth, clip, maximum, where
from torsor.model.values import Range

ON_LINE, PAST = 2, 3
_WIDTH = 1e-3  # of the top speed: the line falls from the motor's torque to zero within it
_LEAST_STEEPNESS = 100.0  # times the joint's inertia over dt


def _side_of(value: Scalar) -> Scalar:
    return where(value < 0, -1, 1)


def steepness_for(torque: Scalar, top: Scalar, inertia_per_step: Scalar) -> Scalar:
    return maximum(abs(torque) / (_WIDTH * top), _LEAST_STEEPNESS * inertia_per_step)


class SpeedLimit(NamedTuple):
    """Its methods count torques towards a `side`, which is ±1. A `plain` value is that without a speed limit."""

    top: Scalar
    steepness: Scalar  # K
    brakes: Scalar  # positive for a servo
    bounds: Range  # of the joint's torque

    def _line(self, side: Scalar, v: Scalar) -> Scalar:
        return self.steepness * (self.top - side * v)

    def _end(self, side: Scalar) -> Scalar:
        return where(self.brakes > 0, where(side > 0, self.bounds[0], -self.bounds[1]), 0)

    def _cuts(self, side: Scalar, wanted: Scalar, v: Scalar) -> Truth:
        return side * clip(wanted, *self.bounds) > maximum(self._line(side, v), self._end(side))

    def guessed(self, plain: Scalar, wanted: Scalar, v: Scalar, expected: Scalar) -> Scalar:
        """The saturation, from the velocity at the start of the step and the one expected at its end."""
        side = _side_of(expected)
        is_past = self._line(side, v) + self.steepness * self.top * _WIDTH < self._end(side)
        return where(self._cuts(side, wanted, expected), side * where(is_past, PAST, ON_LINE), plain)

    def torque(self, saturation: Scalar, plain: Scalar, v: Scalar) -> Scalar:
        side = _side_of(saturation)
        limited = side * where(abs(saturation) == ON_LINE, self._line(side, v), self._end(side))
        return where(abs(saturation) >= ON_LINE, limited, plain)

    def revised(self, assumed: Scalar, plain: Scalar, wanted: Scalar, v: Scalar, may_release: Truth) -> Scalar:
        """The saturation, from the end of the solved step."""
        was_limited, was_past = abs(assumed) >= ON_LINE, abs(assumed) == PAST
        side = _side_of(where(was_limited, assumed, v))
        cuts, end = self._cuts(side, wanted, v), self._end(side)
        kept = side * where((self._line(side, v) < end) | (was_past & ~may_release), PAST, ON_LINE)
        is_released = may_release & ~cuts & (~was_past | (side * clip(wanted, *self.bounds) <= end))
        return where(was_limited, where(is_released, plain, kept), where(cuts, side * ON_LINE, plain))
