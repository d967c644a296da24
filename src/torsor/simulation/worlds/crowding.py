"""Bodies that start in one place, as when a loop forgot their positions. A step takes time and memory for every
pair."""

from __future__ import annotations

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, listing, warn
from torsor.simulation.setup import BodySetup, bits_meet
from torsor.simulation.worlds.colliders import Colliders
from torsor.spatial import quaternion_rotate

_SUSPICIOUS = 8  # bodies in one place
_MOST = 64  # their first step takes about 0.2 s, and that of 1,000 a minute and 4 GB
_CELL = 0.25  # of the thinnest shape. Shapes whose centres are in one cell overlap deeply
_MOST_WORLDS = 8  # of a batch are looked at: the mistake is not one of single worlds


class Crowding:
    """Each free body is judged by the centre of its first shape. Those that pass through their like are left out."""

    def __init__(self, bodies: list[BodySetup], colliders: Colliders) -> None:
        first_shapes: dict[int, int] = {}
        for index, held in enumerate(colliders.held):
            if 0 <= held.actor < len(bodies) and bits_meet(held.surface.bits, held.surface.bits):
                first_shapes.setdefault(held.actor, index)
        solids = colliders.geometry.colliders["solid"][list(first_shapes.values())]
        self._count, self._bodies = len(bodies), list(first_shapes)
        self._names = [bodies[index].name for index in first_shapes]
        self._bits = [colliders.held[index].surface.bits for index in first_shapes.values()]
        self._centres = solids["position"] + np.reshape([bodies[index].com for index in first_shapes], (-1, 3))
        self._cell = _CELL * solids["size"].min(initial=np.inf)

    def check(self, q: Array) -> None:
        """Of worlds that are about to take their first step, with a row for each."""
        for row in q[: _MOST_WORLDS if len(self._bodies) >= _SUSPICIOUS else 0]:
            poses = row[-7 * self._count :].reshape(-1, 7)[self._bodies]
            centres = poses[:, :3] + quaternion_rotate(poses[:, 3:], self._centres)
            _, cells, counts = np.unique(np.rint(centres / self._cell), axis=0, return_inverse=True, return_counts=True)
            crowd = np.flatnonzero(cells == counts.argmax()).tolist()
            crowd = [index for index in crowd if bits_meet(self._bits[index], self._bits[crowd[0]])]
            if len(crowd) >= _SUSPICIOUS:
                place = ", ".join(f"{x:g}" for x in centres[crowd[0]])
                message = (
                    f"{len(crowd):,} bodies coincide at ({place}): {listing(self._names[index] for index in crowd)}; "
                    "give each a position of its own, or put them in a group that they ignore"
                )
                if len(crowd) > _MOST:
                    raise TorsorError(message)
                warn(message)
                return
