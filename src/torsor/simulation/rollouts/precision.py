"""The argument `dtype`, and how far from the origin float32 still serves."""

from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, warn
from torsor.simulation.setup import RobotSetup
from torsor.simulation.states import shares
from torsor.simulation.step.robot_tree import free_roots
from torsor.simulation.worlds.stage import Stage

# Metres. Further out float32 has steps of 8 µm, and what moves at under 4 mm/s in steps of 1 ms does not move at all.
FURTHEST = 64.0


def real_bytes_of(dtype: Any) -> int:
    try:
        if dtype is not None and np.dtype(dtype) in (np.float64, np.float32):
            return int(np.dtype(dtype).itemsize)
    except (TypeError, ValueError):
        pass
    raise TorsorError(f'dtype must be "float64" or "float32", got {dtype!r}')


class DistanceWatch:
    """Warns once if worlds in float32 are far from the origin."""

    def __init__(self, stage: Stage, real_bytes: int) -> None:
        self.is_wanted, self._columns, self._mounts = real_bytes == 4, list[int](), 0.0
        for share in shares(stage.setup) if self.is_wanted else ():
            if isinstance(share.setup, RobotSetup) and not share.setup.model.floating:
                self._mounts = max(self._mounts, np.abs(share.setup.position).max())
                self._columns += [
                    share.q.start + root.q_index + k for root in free_roots(share.setup.model) for k in range(3)
                ]
            else:
                self._columns += range(share.q.start, share.q.start + 3)

    def look_at(self, q: Array) -> None:
        if self.is_wanted and (distance := np.abs(q[..., self._columns]).max(initial=self._mounts)) > FURTHEST:
            self.is_wanted = False
            warn(
                f"something is {distance:.3g} m from the origin, where float32 rounds its position to "
                f"{np.spacing(np.float32(min(distance, 1e38))):.1g} m, so contact and slow motion lose accuracy; keep "
                f'worlds within {FURTHEST:g} m of it, or use dtype="float64"'
            )
