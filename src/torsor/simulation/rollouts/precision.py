"""The argument `dtype`, and how far from the origin float32 still serves."""

from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, warn
from torsor.simulation.setup import RobotSetup
from torsor.simulation.states import shares
from torsor.simulation.worlds.stage import Stage
from torsor.spatial.joints import Floating, Prismatic, Revolute

# Metres. Further out float32 has steps of 8 µm, and what moves at under 4 mm/s in steps of 1 ms does not move at all.
FURTHEST = 64.0
MOST_TURNED = 1024.0  # radians, and likewise 0.06 rad/s
_USUAL_DT = 0.001


def real_bytes_of(dtype: Any) -> int:
    try:
        if dtype is not None and np.dtype(dtype) in (np.float64, np.float32):
            return int(np.dtype(dtype).itemsize)
    except (TypeError, ValueError):
        pass
    raise TorsorError(f'dtype must be "float64" or "float32", got {dtype!r}')


class DistanceWatch:
    """Warns once if worlds in float32 are far from the origin, or their joints have turned far.

    A step adds v dt to each such coordinate, which is lost in rounding if that is large, and the sooner the shorter dt.
    """

    def __init__(self, stage: Stage, real_bytes: int) -> None:
        self.is_wanted, self._mounts, self._dt = real_bytes == 4, 0.0, stage.setup.dt / stage.setup.substeps
        self._lengths, self._angles = list[int](), list[int]()
        for share in shares(stage.setup) if self.is_wanted else ():
            if not isinstance(share.setup, RobotSetup):
                self._lengths += range(share.q.start, share.q.start + 3)
                continue
            if not share.setup.model.floating:
                self._mounts = max(self._mounts, np.abs(share.setup.position).max())
            for body in share.setup.model._tree.bodies:
                first = share.q.start + body.q_index
                if isinstance(body.mobility, Floating):
                    self._lengths += range(first, first + 3)
                elif not body.follows and isinstance(body.mobility, Prismatic | Revolute):
                    (self._lengths if isinstance(body.mobility, Prismatic) else self._angles).append(first)

    def look_at(self, q: Array) -> None:
        if not self.is_wanted:
            return
        distance, angle = (np.abs(q[..., each]).max(initial=0) for each in (self._lengths, self._angles))
        furthest, most_turned = FURTHEST * min(1, self._dt / _USUAL_DT), MOST_TURNED * self._dt / _USUAL_DT
        if distance > furthest or self._mounts > FURTHEST:
            distance = max(distance, self._mounts)
            self._warn(f"something is {distance:.3g} m from the origin", distance, furthest, "m")
        elif angle > most_turned:
            self._warn(f"a joint has turned to {angle:.3g} rad", angle, most_turned, "rad")

    def _warn(self, finding: str, value: float, limit: float, unit: str) -> None:
        self.is_wanted, spacing = False, np.spacing(np.float32(min(value, 1e38)))
        warn(
            f"{finding}, where float32 rounds its position to {spacing:.1g} {unit}. So it loses accuracy, and in steps "
            f"of {self._dt:g} s stands still at under {spacing / 2 / self._dt:.1g} {unit}/s; keep it within "
            f'{limit:g} {unit} of zero, or use dtype="float64"'
        )
