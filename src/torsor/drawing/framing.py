"""Where the camera starts, and where the ground is drawn."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from torsor.core.arrays import Array
from torsor.drawing.scenery import BACKGROUND, PLANE, Scenery

FIELD_OF_VIEW = math.radians(35)  # from the bottom to the top
TO_SUN = (-0.246, -0.492, 0.835)

_TO_CAMERA = (0.58, -0.77, 0.43)  # a little more than 1 long, which leaves a margin
_SMALLEST = 1e-4  # m
_BACKDROP = 2.5  # what stands still is left out of the picture if it is this many times larger than what moves
_ROAMING = 8  # the camera follows if the run covers this many times the size of what moves
_FLOOR = (0.82, 0.835, 0.86)
_PALENESS = 0.62  # the background's share of a plane's colour


class Framing(NamedTuple):
    centre: Array
    radius: float  # of what is in the picture
    range: float  # the radius of the whole run
    follows: int | None  # the frame that the camera moves with at first
    grounds: Array  # a row for each plane: its pose, then its red, green and blue
    solid_ground: bool  # false for the floor of a scene without a plane, which hides nothing

    @property
    def camera(self) -> Array:
        return self.centre + np.multiply(_TO_CAMERA, self.radius / math.sin(FIELD_OF_VIEW / 2))

    @property
    def cell(self) -> float:
        """The spacing of the grid: a power of ten, in metres."""
        return float(10 ** math.floor(math.log10(max(0.8 * self.radius, 0.2 * self.range))))


def framed(scenery: Scenery, frame_poses: Array, movable: Sequence[int] = ()) -> Framing:
    """`frame_poses` samples the motion, as (rows, frames, 7). Without a plane, a floor is drawn below everything.

    The picture holds what moves, and the `movable` frames, which may yet.
    """
    poses = scenery.placed(frame_poses)
    centres, reach = scenery.aligned_boxes(poses)
    low, high = centres - reach, centres + reach
    solid, moves = scenery.meshes != PLANE, np.ptp(poses, axis=0).any(axis=1)

    def around(rows: slice, parts: NDArray[np.bool_]) -> tuple[Array, float]:
        if not parts.any():
            return np.zeros(3), 1.0
        least, most = low[rows, parts].min(axis=(0, 1)), high[rows, parts].max(axis=(0, 1))
        return (least + most) / 2, max(math.dist(least, most) / 2, _SMALLEST)

    actors = solid & (moves | np.isin(scenery.frames, movable))
    actors = actors if actors.any() else solid
    whole, start, everything = around(slice(None), actors), around(slice(1), actors), around(slice(None), solid)
    follows = int(scenery.frames[solid & moves][0]) if whole[1] > _ROAMING * start[1] else None
    travelled = whole[1]
    if follows is not None:
        whole = start[0], 2 * start[1]
    elif everything[1] < _BACKDROP * whole[1]:
        whole = everything

    colors = (1 - _PALENESS) * scenery.colors[~solid, :3] + _PALENESS * np.array(BACKGROUND)
    grounds = np.concatenate([poses[0, ~solid], colors], axis=1)
    if not len(grounds):
        lowest = low[..., 2].min(initial=0.0)
        grounds = np.array([[0, 0, lowest - (0.1 * whole[1] if lowest < -0.02 * whole[1] else 0), 0, 0, 0, 1, *_FLOOR]])
    return Framing(*whole, max(whole[1], travelled), follows, grounds, not solid.all())
