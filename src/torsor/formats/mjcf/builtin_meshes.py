"""The convex meshes that MuJoCo generates from a few parameters."""

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.hulls import hull_of
from torsor.formats.mjcf.values import Attributes
from torsor.formats.mjcf.vocabulary import refusal

_GOLDEN_RATIO = (1 + 5**0.5) / 2
_MOST_SUBDIVISIONS = 4
_MOST_SIDES = 10_000


def builtin_vertices(asset: Attributes) -> Array:
    if (kind := asset.text("builtin")) not in ("sphere", "cone"):
        raise refusal(asset.element, f"builtin={kind!r} in <mesh>", "generated meshes other than sphere and cone")
    count, radius = asset.numbers("params", (-1, 0))
    if kind == "sphere":
        if count not in range(_MOST_SUBDIVISIONS + 1):
            raise asset.fault("params", f"must be the number of subdivisions, from 0 to {_MOST_SUBDIVISIONS}")
        return _icosphere(int(count))
    if count not in range(3, _MOST_SIDES) or not 0 <= radius <= 1:
        raise asset.fault("params", "must be the number of sides, and the top's radius from 0 to 1")
    angles = 2 * np.pi * np.arange(count) / count
    bottom = np.column_stack([np.cos(angles), np.sin(angles), -np.ones_like(angles)])
    return np.concatenate([bottom, bottom * (radius, radius, -1) if radius else [(0, 0, 1)]])


def _icosphere(subdivisions: int) -> Array:
    """An icosahedron. Each subdivision adds the middle of every edge, moved out to the sphere."""
    points = np.array([np.roll((a, b * _GOLDEN_RATIO, 0), k) for k in range(3) for a in (-1, 1) for b in (-1, 1)])
    for _ in range(subdivisions):
        vertices, faces = hull_of(points / np.linalg.norm(points, axis=1, keepdims=True))
        edges = np.unique(np.sort(np.stack([faces, np.roll(faces, 1, axis=1)], -1).reshape(-1, 2)), axis=0)
        points = np.concatenate([vertices, vertices[edges].sum(axis=1)])
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))
