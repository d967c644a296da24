"""Terrains for tests: one surface as a height field and as a mesh, and its height in plain NumPy."""

import numpy as np


def grid_triangles(heights, size):
    """The vertices and faces of a height field's surface, with each cell cut from (i, j) to (i + 1, j + 1)."""
    rows, columns = np.shape(heights)
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, rows) * size[0], np.linspace(-0.5, 0.5, columns) * size[1], indexing="ij")
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = corner + np.array([[0, columns, columns + 1], [0, columns + 1, 1]])
    return np.stack([x, y, heights], axis=-1).reshape(-1, 3), faces.reshape(-1, 3)


def terrain(kind, heights, size, **fields):
    """A body named ground. The kind is "heightfield" or "mesh"."""
    if kind == "heightfield":
        return {"name": "ground", "shape": kind, "heights": heights, "size": size} | fields
    vertices, faces = grid_triangles(heights, size)
    return {"name": "ground", "shape": kind, "vertices": vertices, "faces": faces, "fixed": True} | fields


def hills(count, size, height, wavelength, seed=0):
    """count x count heights within ±height: a sum of waves that are about so long."""
    rng, x = np.random.default_rng(seed), np.linspace(-size / 2, size / 2, count)
    heights = np.zeros((count, count))
    for angle, length, phase in rng.uniform([0, 0.6, 0], [np.pi, 1.6, 2 * np.pi], (8, 3)):
        heights += np.sin(2 * np.pi * (np.cos(angle) * x[:, None] + np.sin(angle) * x) / (length * wavelength) + phase)
    return heights * height / np.abs(heights).max()


def height_at(heights, size, points):
    """Of the surface over or under these points, by barycentric weights."""
    last = np.array(np.shape(heights)) - 1
    cells = (points[..., :2] / size + 0.5) * last
    corner = np.clip(np.floor(cells), 0, last - 1).astype(int)
    (i, j), (u, v) = np.moveaxis(corner, -1, 0), np.moveaxis(cells - corner, -1, 0)
    beside = np.where(u > v, heights[i + 1, j], heights[i, j + 1])
    return (1 - np.maximum(u, v)) * heights[i, j] + abs(u - v) * beside + np.minimum(u, v) * heights[i + 1, j + 1]
