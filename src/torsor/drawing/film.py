"""A run as it is drawn: a scenery, where its frames are in each row, and the points of contact."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array, as_finite
from torsor.drawing.arrows import ArrowScale, force_sizes
from torsor.drawing.framing import Framing, framed
from torsor.drawing.poses import FARTHEST, composed, link_poses
from torsor.drawing.scenery import PLANE, Scenery
from torsor.formats.hulls import Indices
from torsor.model import Model

_SAMPLED_POSES = 200_000
_NAMES_IN_A_SUMMARY = 3


class Rig(NamedTuple):
    """A robot, and the pose in the world of its model's own. One that is shown by itself has an empty name."""

    name: str
    model: Model
    mount: Array

    @property
    def prefix(self) -> str:
        """Of its links' names, and of its keys in a recording."""
        return self.name and f"{self.name}/"

    def poses(self, q: Array) -> Array:
        """(..., links, 7), in the world."""
        return composed(self.mount, link_poses(self.model, q))


class Appearance(NamedTuple):
    """What a viewer shows of a scene. The frames are the bodies, and then every link of each robot."""

    bodies: tuple[str, ...]
    rigs: tuple[Rig, ...]
    scenery: Scenery
    faults: tuple[str, ...]  # why meshes are missing from the scenery
    masses: Array | None  # a `mass_row` for each frame, of zeros for a fixed body. Files of version 0.1 have none

    def frame_names(self) -> list[str]:
        return [*self.bodies, *(rig.prefix + link for rig in self.rigs for link in rig.model.frame_names)]

    def summary(self) -> str:
        """Its robots and the bodies that move, by name. `robot` is the name of any model that is simulated alone."""
        names = [rig.model.name if rig.name == "robot" else rig.name for rig in self.rigs]
        names += [name for frame, name in enumerate(self.bodies) if self.masses is None or self.masses[frame, 0]]
        others = len(names) - _NAMES_IN_A_SUMMARY
        return ", ".join(names[:_NAMES_IN_A_SUMMARY]) + (f" and {others} more" if others > 0 else "")


class Touches(NamedTuple):
    """The contacts that carried force in the step that ended at each row."""

    counts: Indices  # in each row
    table: Array  # of one row after another: the point, and the force on a side that can move


class Film:
    """`series` holds a recording's arrays. The `movable` frames are kept in the picture even if they stand still."""

    def __init__(
        self, series: Mapping[str, Array], appearance: Appearance, touches: Touches, movable: Sequence[int] = ()
    ) -> None:
        self.series, self.appearance, self.touches = series, appearance, touches
        self.time, self.scenery = series["time"], appearance.scenery
        self._movable = movable
        self._starts = np.concatenate([[0], np.cumsum(touches.counts)])

    def poses(self, rows: Indices) -> Array:
        """(rows, frames, 7)."""
        poses: Array = np.empty((len(rows), len(self.appearance.bodies), 7))
        for index, name in enumerate(self.appearance.bodies):
            poses[:, index, :3] = self.series[f"{name}/position"][rows]
            poses[:, index, 3:] = self.series[f"{name}/orientation"][rows]
        links = [rig.poses(self.series[f"{rig.name}/q"][rows]) for rig in self.appearance.rigs]
        poses = np.concatenate([as_finite("the poses of the recording's bodies", poses), *links], axis=1)
        return poses.clip(-FARTHEST, FARTHEST)

    def contacts(self, row: int) -> Array:
        return self.touches.table[self._starts[row] : self._starts[row + 1]]

    def spread(self, count: int) -> Indices:
        """At most `count` rows, evenly from the first to the last."""
        return np.unique(np.linspace(0, len(self.time) - 1, min(count, len(self.time))).round().astype(np.int64))

    @cached_property
    def framing(self) -> Framing:
        count = np.clip(_SAMPLED_POSES // (len(self.scenery.frames) + 1), 2, 200)
        return framed(self.scenery, self.poses(self.spread(count)), self._movable)

    @cached_property
    def loads(self) -> Array:
        """The sum of the sizes of the forces in each row."""
        sums: Array = np.concatenate([[0], np.cumsum(force_sizes(self.touches.table[:, 3:]), dtype=np.float64)])
        return np.ediff1d(sums[self._starts])

    @cached_property
    def arrow_scale(self) -> ArrowScale:
        """The usual force is the median of each row's largest."""
        starts, sizes = self._starts[:-1][self.touches.counts > 0], force_sizes(self.touches.table[:, 3:])
        force = np.median(np.maximum.reduceat(sizes, starts).astype(np.float64)) if len(starts) else 0.0
        reaches = np.linalg.norm(self.scenery.boxes()[1][self.scenery.meshes != PLANE], axis=1)
        length = min(0.35 * self.framing.radius, 1.4 * np.quantile(reaches, 0.9) if len(reaches) else np.inf)
        return ArrowScale(float(force), float(length))
