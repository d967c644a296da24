"""`solref` and `solimp`, which say how a constraint yields in MuJoCo."""

from typing import Any, NamedTuple

import numpy as np

from torsor.formats.mjcf.options import Options
from torsor.formats.mjcf.values import Attributes

SOLREF = (0.02, 1.0)
SOLIMP = (0.9, 0.95, 0.001, 0.5, 2.0)
_FRACTIONS = (1e-4, 0.9999)  # the range of an impedance, and of its curve's midpoint
_LEAST = 1e-15  # of a divisor


class Softness(NamedTuple):
    """Of one row, or of several as arrays."""

    stiffness: Any  # 1/s²
    damping: Any  # 1/s
    near: Any  # the impedance at no gap
    far: Any  # and from a gap of `width` on
    width: Any
    midpoint: Any
    power: Any

    def impedance(self, gap: Any) -> Any:
        """Two powers of the gap lead from `near` to `far`, and meet at the midpoint."""
        x, middle = np.minimum(np.abs(gap) / self.width, 1), self.midpoint
        rise = middle * (np.minimum(x, middle) / middle) ** self.power
        rest = (1 - middle) * ((1 - np.maximum(x, middle)) / (1 - middle)) ** self.power
        return self.near + (self.far - self.near) * np.where(x <= middle, rise, 1 - rest)


def solref_of(tag: Attributes, options: Options, dt: float, suffix: str = "") -> tuple[float, float]:
    """A time constant of at least two steps, and a damping ratio; or minus a stiffness and minus a damping."""
    first, second = tag.numbers(f"solref{suffix}", SOLREF)
    return max(first, 2 * dt) if first > 0 and options.enables("refsafe") else first, second


def softness_of(tag: Attributes, options: Options, dt: float, suffix: str = "") -> Softness:
    """The suffix is "limit" for a joint's or a tendon's."""
    first, second = solref_of(tag, options, dt, suffix)
    near, far, width, midpoint, power = tag.numbers(f"solimp{suffix}", SOLIMP)
    near, far, midpoint = np.clip([near, far, midpoint], *_FRACTIONS).tolist()
    stiffness, damping = (max(first * second, _LEAST) ** -2, 2 / first) if first > 0 else (-first, -second)
    return Softness(stiffness / far**2, damping / far, near, far, max(width, _LEAST), midpoint, max(power, 1))
