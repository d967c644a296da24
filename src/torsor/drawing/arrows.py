"""Contact forces as arrows. A contact is six numbers: its point, and the force on a side that can move."""

from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.poses import turns_from_z

MOST_ARROWS = 300  # at one time, the strongest; more would hide the bodies

_LONGEST = 2.0  # times the arrow of the usual force
_WIDTH = 0.075  # of its length


def force_sizes(forces: Array) -> Array:
    """The length of each row of three."""
    x, y, z = forces.T
    sizes: Array = np.hypot(np.hypot(x, y), z)
    return sizes


class ArrowScale(NamedTuple):
    """A usual force in N, and the length of its arrow in m. The arrows of impacts are cut short."""

    force: float
    length: float

    def arrows(self, contacts: Array) -> Array:
        """For each of the strongest contacts, its arrow's pose, width and length."""
        sizes = force_sizes(contacts[:, 3:].astype(np.float64))
        strongest = np.argsort(-sizes, kind="stable")[: min(MOST_ARROWS, np.count_nonzero(sizes > 0))]
        contacts, sizes = contacts[strongest], sizes[strongest, None]
        shares = np.minimum(sizes / (self.force or 1.0), _LONGEST)
        scales = self.length * np.concatenate([_WIDTH * np.sqrt(shares), shares], axis=1)
        return np.concatenate([contacts[:, :3], turns_from_z(contacts[:, 3:] / sizes), scales], axis=1)

    @property
    def legend(self) -> str:
        """What the arrows mean; empty if there are none."""
        if not self.force:
            return ""
        return f"Arrows: {self.length / self.force:.2g} m per N, cut short at {_LONGEST * self.force:.3g} N"
