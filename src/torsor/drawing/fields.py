"""A height field as triangles to draw: a chequered surface, so that motion over it shows, on a low base."""

import math

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.solids import creased
from torsor.formats.hulls import Indices, Triangles

MOST_DRAWN = 513  # heights a side. Of a finer field, so many evenly spread rows or columns are drawn
_BASE = 0.005  # of the longer side: how far the walls go below the lowest point
_LEAST_SQUARES = 6  # of the chequer along the longer side. Their edge is a power of ten, in metres, or five times one


def _drawn_lines(count: int) -> Indices:
    return np.linspace(0, count - 1, min(count, MOST_DRAWN)).round().astype(np.int64)


def _walls(points: Array, depth: float) -> Triangles:
    rim = np.concatenate([points[:-1, 0], points[-1, :-1], points[:0:-1, -1], points[0, :0:-1]])  # anticlockwise
    feet = np.column_stack([rim[:, :2], np.full(len(rim), depth)])
    here, ahead = np.arange(len(rim)), np.roll(np.arange(len(rim)), -1)
    faces = np.column_stack([here, here + len(rim), ahead, ahead, here + len(rim), ahead + len(rim)])
    return np.concatenate([rim, feet]), faces.reshape(-1, 3)


def _part(triangles: Triangles, chosen: Indices) -> Triangles:
    used, faces = np.unique(triangles[1][chosen], return_inverse=True)
    return triangles[0][used], faces.reshape(-1, 3)


def field_triangles(heights: Array, size: tuple[float, float]) -> tuple[Triangles, Triangles, Triangles]:
    """The light squares, the dark ones, and the walls. Either kind of square may have no triangles."""
    rows, columns = (_drawn_lines(count) for count in heights.shape)
    x, y = (rows / rows[-1] - 0.5) * size[0], (columns / columns[-1] - 0.5) * size[1]
    points = np.stack(np.broadcast_arrays(x[:, None], y, heights[np.ix_(rows, columns)]), axis=-1)
    first = np.arange(len(x) * len(y)).reshape(len(x), len(y))[:-1, :-1].reshape(-1, 1)
    faces = (first + np.array([0, len(y), len(y) + 1, 0, len(y) + 1, 1])).reshape(-1, 3)
    surface = creased((points.reshape(-1, 3), faces))
    edge = 10.0 ** math.floor(math.log10(max(size) / _LEAST_SQUARES))
    edge *= 5 if 5 * edge * _LEAST_SQUARES <= max(size) else 1
    corners = surface[0][surface[1], :2]
    is_dark = np.floor((corners.min(axis=1) + corners.max(axis=1)) / (2 * edge)).sum(axis=1) % 2 == 1
    walls = creased(_walls(points, float(points[..., 2].min()) - _BASE * max(size)))
    return _part(surface, np.flatnonzero(~is_dark)), _part(surface, np.flatnonzero(is_dark)), walls
