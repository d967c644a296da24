"""The convex hull of a mesh's vertices, and how much of the mesh it hides."""

from typing import Any

import numpy as np

from torsor.core.arrays import Array

Indices = np.ndarray[Any, np.dtype[np.int64]]
Triangles = tuple[Array, Indices]  # vertices (n, 3), and faces (m, 3) that index them

# Of the longest extent. Points flatter than this are thickened to it, or their hull would have no inside.
_LEAST_THICKNESS = 1e-5
_FACES_SAMPLED = 500


def hull_of(points: Array) -> Triangles:
    """A closed surface with its triangles outward, around points that are not all in one place."""
    from scipy.spatial import ConvexHull

    points = points[np.lexsort(points.T[::-1])]
    points = _thickened(points[np.append(True, np.diff(points, axis=0).any(axis=1))])
    hull = ConvexHull((points - points.mean(axis=0)) / np.ptp(points, axis=0).max())
    a, b, c = hull.points[hull.simplices.T]
    is_outward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1, keepdims=True) > 0
    faces = np.where(is_outward, hull.simplices, hull.simplices[:, ::-1]).astype(np.int64)
    if len(np.unique(faces * len(points) + np.roll(faces, 1, axis=1))) < faces.size:  # an edge is walked twice one way
        faces = _turned_alike(faces.tolist(), hull.neighbors.tolist())
    if np.linalg.det(hull.points[faces]).sum() < 0:
        faces = faces[:, ::-1]
    used, indices = np.unique(faces, return_inverse=True)
    return points[used], indices.reshape(-1, 3).astype(np.int64)


def _thickened(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    extents = np.ptp(centred @ axes, axis=0)
    hair = _LEAST_THICKNESS * extents.max()
    for axis in axes.T[extents < hair]:
        points = np.concatenate([points - axis * hair / 2, points + axis * hair / 2])
    return points


def _turned_alike(faces: list[list[int]], neighbours: list[list[int]]) -> Indices:
    """The faces, each walking a shared edge against its neighbour. Normals cannot tell this for a sliver."""
    reached, waiting = {0}, [0]
    while waiting:
        index = waiting.pop()
        edges = _edges(faces[index])
        for other in neighbours[index]:
            if other not in reached:
                if edges & _edges(faces[other]):
                    faces[other].reverse()
                reached.add(other)
                waiting.append(other)
    return np.array(faces, dtype=np.int64)


def _edges(face: list[int]) -> set[tuple[int, int]]:
    a, b, c = face
    return {(a, b), (b, c), (c, a)}


def deepest_hollow(surface: Triangles, hull: Triangles) -> float:
    """How far below the hull the middle of a face lies at most, among faces taken evenly from the whole surface."""
    vertices, faces = surface
    middles = vertices[faces[:: len(faces) // _FACES_SAMPLED + 1]].mean(axis=1)
    a, b, c = np.moveaxis(hull[0][hull[1]], 1, 0)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1)
    sound = areas > _LEAST_THICKNESS**2 * areas.max()
    normals = normals[sound] / areas[sound, None]
    heights = (normals * a[sound]).sum(axis=1)
    return max(
        float((heights - some @ normals.T).min(axis=1).max()) for some in np.array_split(middles, min(len(middles), 16))
    )
