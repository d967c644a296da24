"""A run as it is drawn: a scenery, where its frames are in each row, and the points of contact."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array, as_finite
from torsor.drawing.framing import Framing, framed
from torsor.drawing.poses import FARTHEST, composed, link_poses, turns_from_z
from torsor.drawing.scenery import PLANE, Scenery
from torsor.formats.hulls import Indices
from torsor.model import Model

FORCE_COLOR = (0.86, 0.1, 0.25)
POINT_COLOR = (1.0, 0.8, 0.1)
MOST_MARKS = 300  # in one row, the strongest; more would hide the bodies

_MOST_FOLLOWED = 200
_SAMPLED_POSES = 200_000
_LONGEST_ARROW = 2.0  # times that of the usual force
_ARROW_WIDTH = 0.075  # of its length


class Rig(NamedTuple):
    """A robot, and the pose in the world of its model's own."""

    name: str
    model: Model
    mount: Array


class Appearance(NamedTuple):
    """What takes part. The scenery's frames are the bodies, and then every link of each robot."""

    bodies: tuple[str, ...]
    rigs: tuple[Rig, ...]
    scenery: Scenery
    faults: tuple[str, ...]  # why meshes are missing from the scenery

    def frame_names(self) -> list[str]:
        return [*self.bodies, *(f"{rig.name}/{link}" for rig in self.rigs for link in rig.model.frame_names)]


class Touches(NamedTuple):
    """The contacts that carried force in the step that ended at each row."""

    counts: Indices  # in each row
    table: Array  # of one row after another: the point, and the force on a side that can move


class Film:
    """`series` holds a recording's arrays."""

    def __init__(self, series: Mapping[str, Array], appearance: Appearance, touches: Touches) -> None:
        self.series, self.appearance, self.touches = series, appearance, touches
        self.time, self.scenery = series["time"], appearance.scenery
        self._starts = np.concatenate([[0], np.cumsum(touches.counts)])

    def poses(self, rows: Indices) -> Array:
        """(rows, frames, 7)."""
        poses: Array = np.empty((len(rows), len(self.appearance.bodies), 7))
        for index, name in enumerate(self.appearance.bodies):
            poses[:, index, :3] = self.series[f"{name}/position"][rows]
            poses[:, index, 3:] = self.series[f"{name}/orientation"][rows]
        links = [
            composed(rig.mount, link_poses(rig.model, self.series[f"{rig.name}/q"][rows]))
            for rig in self.appearance.rigs
        ]
        poses = np.concatenate([as_finite("the poses of the recording's bodies", poses), *links], axis=1)
        return poses.clip(-FARTHEST, FARTHEST)

    def spread(self, count: int) -> Indices:
        """At most `count` rows, evenly from the first to the last."""
        return np.unique(np.linspace(0, len(self.time) - 1, min(count, len(self.time))).round().astype(np.int64))

    @cached_property
    def framing(self) -> Framing:
        count = np.clip(_SAMPLED_POSES // (len(self.scenery.frames) + 1), 2, 200)
        return framed(self.scenery, self.poses(self.spread(count)))

    @cached_property
    def followable(self) -> dict[str, int]:
        """The frames that the camera can follow, by name: links before bodies, and no planes."""
        names, drawn = (
            self.appearance.frame_names(),
            np.unique(self.scenery.frames[self.scenery.meshes != PLANE]).tolist(),
        )
        offered = sorted(drawn, key=lambda frame: frame < len(self.appearance.bodies))[:_MOST_FOLLOWED]
        return {names[frame]: frame for frame in (*offered, self.framing.follows) if frame is not None}

    def loads(self) -> Array:
        """The sum of the sizes of the forces in each row."""
        sums: Array = np.concatenate([[0], np.cumsum(self._sizes, dtype=np.float64)])
        return np.ediff1d(sums[self._starts])

    @cached_property
    def _sizes(self) -> Array:
        x, y, z = self.touches.table[:, 3:].T
        sizes: Array = np.hypot(np.hypot(x, y), z)
        return sizes

    @cached_property
    def usual_force(self) -> float:
        """The median of each row's largest, in N. Impacts are far beyond it, and their arrows are cut short."""
        starts = self._starts[:-1][self.touches.counts > 0]
        return float(np.median(np.maximum.reduceat(self._sizes, starts).astype(np.float64))) if len(starts) else 0.0

    @cached_property
    def usual_length(self) -> float:
        """Of the arrow for the usual force."""
        reaches = np.linalg.norm(self.scenery.boxes()[1][self.scenery.meshes != PLANE], axis=1)
        return float(min(0.35 * self.framing.radius, 1.4 * np.quantile(reaches, 0.9) if len(reaches) else np.inf))

    @property
    def dot_radius(self) -> float:
        return 0.045 * self.usual_length

    def marked(self, row: int) -> Indices:
        """The contacts of a row that are drawn."""
        start, stop = self._starts[row], self._starts[row + 1]
        strongest: Indices = start + np.argsort(-self._sizes[start:stop], kind="stable")[:MOST_MARKS]
        return strongest[self._sizes[strongest] > 0]

    def marks(self, chosen: Indices) -> Array:
        """An arrow from the point of each of these contacts: its pose, its width and its length."""
        table, sizes = self.touches.table[chosen].astype(np.float64), self._sizes[chosen, None].astype(np.float64)
        shares = np.minimum(sizes / (self.usual_force or 1.0), _LONGEST_ARROW)
        scales = self.usual_length * np.concatenate([_ARROW_WIDTH * np.sqrt(shares), shares], axis=1)
        return np.concatenate([table[:, :3], turns_from_z(table[:, 3:] / sizes), scales], axis=1)

    @property
    def legend(self) -> str:
        """What the arrows mean; empty if there are none."""
        if not self.usual_force:
            return ""
        force, longest = self.usual_force, _LONGEST_ARROW * self.usual_force
        return f"Arrows: {self.usual_length / force:.2g} m per N, cut short at {longest:.3g} N"
