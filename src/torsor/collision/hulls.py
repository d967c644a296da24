"""Convex hulls in the form that the narrow phase walks: vertices, the edges between them, and flat polygons."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.collision.space import HullEdge, HullFace, HullVertex
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.core.arrays import Array

# Triangles within this fraction of the reach from one plane are one face. Mesh files round to single precision, and a
# face that is left in pieces supports its body on one of them.
_COPLANAR = 5e-7
_FINEST_CUBE_MAP = 16  # cells a side. A finer one would take longer to fill, and miss the cache more
_VERTICES_AT_ONCE = 2048
_FACES_MEASURED = 256  # the thickness is the least across this many of the largest faces


class Hull(NamedTuple):
    """The tables of `Hulls` for one hull, centred on its bounding box."""

    vertices: Records
    edges: Records
    faces: Records
    corners: Records
    starts: Records
    centre: Array
    half: Array
    size: float
    reach: float
    centroid: Array
    inner_radius: float  # of the largest ball about the centroid


def _neighbours(triangles: Records) -> Records:
    """For each triangle, those across its three edges. Where the surface is open, itself."""
    starts, ends, count = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel(), triangles.max() + 1
    edges, opposites = starts * count + ends, ends * count + starts
    order = np.argsort(edges)
    found = order[np.minimum(np.searchsorted(edges, opposites, sorter=order), len(edges) - 1)]
    return np.where(edges[found] == opposites, found, np.arange(len(edges))).reshape(-1, 3) // 3


def _group_triangles(points: Array, triangles: Records, areas: Array, tolerance: float) -> tuple[Records, Records]:
    """Grow a face from each triangle that is in none yet, largest first. Gives those, and each triangle's face."""
    across, corners, lengths = _neighbours(triangles), points[triangles], np.linalg.norm(areas, axis=1)
    heights = np.einsum("tnck,tk->tnc", corners[across] - corners[:, None, :1], areas)
    can_grow = (np.abs(heights).max(axis=2) <= tolerance * lengths[:, None]).any(axis=1).tolist()
    neighbours, seeds, face_of = across.tolist(), list[int](), [-1] * len(triangles)
    for seed in np.argsort(-lengths, kind="stable").tolist():
        if face_of[seed] >= 0:
            continue
        face_of[seed], pending = len(seeds), [seed] * can_grow[seed]
        if pending:
            (a, b, c), offset = areas[seed].tolist(), float(areas[seed] @ corners[seed, 0])
            limit = tolerance * float(lengths[seed])
        while pending:
            for other in neighbours[pending.pop()]:
                rows = corners[other].tolist() if face_of[other] < 0 else ()
                if rows and all(abs(a * x + b * y + c * z - offset) <= limit for x, y, z in rows):
                    face_of[other] = len(seeds)
                    pending.append(other)
        seeds.append(seed)
    return np.array(seeds), np.array(face_of)


def _border(points: Array, vertices: list[int], normal: Array) -> list[int]:
    """The corners of the convex polygon around a face's vertices, anticlockwise (Andrew's monotone chain)."""
    up = int(np.argmax(np.abs(normal)))
    flat = points[vertices][:, [up - 2, up - 1] if normal[up] > 0 else [up - 1, up - 2]]
    ordered = sorted(zip(*flat.T.tolist(), vertices, strict=True))
    border = []
    for sweep in (ordered, ordered[::-1]):
        chain: list[tuple[float, float, int]] = []
        for x, y, vertex in sweep:
            while len(chain) > 1:
                (x0, y0, _), (x1, y1, _) = chain[-2:]
                if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                    break
                chain.pop()
            chain.append((x, y, vertex))
        border += [vertex for _, _, vertex in chain[:-1]]
    return border


def _ranges(kind: type, counts: Any) -> Records:
    """A table whose rows own these numbers of another's, in order."""
    table: Records = np.zeros(len(counts), single_dtype(kind))
    table["end"] = np.cumsum(counts)
    table["first"] = table["end"] - counts
    return table


def _faces(points: Array, triangles: Records, tolerance: float) -> tuple[Records, Records, Records]:
    """The faces, those of large triangles first; their corners; and each triangle's face."""
    p, q, r = points[triangles.T]
    areas = np.cross(q - p, r - p)
    seeds, face_of = _group_triangles(points, triangles, areas, tolerance)
    normals = areas[seeds] / np.linalg.norm(areas[seeds], axis=1, keepdims=True)
    members: list[list[int]] = [[] for _ in seeds]
    for face, row in zip(face_of.tolist(), triangles.tolist(), strict=True):
        members[face] += row
    borders = [
        each if len(each) == 3 else _border(points, sorted(set(each)), normal)
        for each, normal in zip(members, normals, strict=True)
    ]
    faces, corners = _ranges(HullFace, [len(border) for border in borders]), np.concatenate(borders)
    heights = np.sum(points[corners] * np.repeat(normals, faces["end"] - faces["first"], axis=0), axis=1)
    faces["normal"], faces["offset"] = normals, np.maximum.reduceat(heights, faces["first"])
    return faces, corners, face_of


def _centroid(points: Array, triangles: Records) -> Array:
    """It is at least a quarter of the thickness from every face, while the bounding box's centre can be outside."""
    inside = points.mean(axis=0)
    corners = points[triangles] - inside
    centroid: Array = inside + np.average(corners.sum(axis=1) / 4, axis=0, weights=np.linalg.det(corners))
    return centroid


def _cube_map(points: Array) -> Records:
    """Its side, and then the furthest vertex in the middle of each cell, in the order of `support.cube_map_cell`."""
    side = min(math.isqrt(len(points)) // 2 + 1, _FINEST_CUBE_MAP)
    middles = (2 * np.arange(side) + 1) / side - 1
    on_x = np.stack(np.meshgrid([1.0, -1.0], middles, middles, indexing="ij"), axis=-1).reshape(-1, 3)
    directions = np.concatenate([np.roll(on_x, axis, axis=1) for axis in range(3)])
    best = np.zeros(len(directions), np.int64)
    for first in range(0, len(points), _VERTICES_AT_ONCE):
        found = first + np.argmax(directions @ points[first : first + _VERTICES_AT_ONCE].T, axis=1)
        best = np.where(np.sum((points[found] - points[best]) * directions, axis=1) > 0, found, best)
    return np.append(side, best)


def prepare_hull(points: Array, triangles: Records) -> Hull:
    """From the vertices of a convex hull and its triangles, anticlockwise from outside."""
    used, triangles = np.unique(triangles, return_inverse=True)
    points, triangles = points[used], triangles.reshape(-1, 3)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    points = points - centre
    reach = float(np.linalg.norm(points, axis=1).max())
    faces, corners, face_of = _faces(points, triangles, _COPLANAR * reach)

    vertices = _ranges(HullVertex, np.bincount(triangles.ravel()))
    vertices["position"] = points
    edges, order = np.zeros(triangles.size, single_dtype(HullEdge)), np.argsort(triangles.ravel(), kind="stable")
    edges["vertex"], edges["face"] = np.roll(triangles, -1, axis=1).ravel()[order], face_of[order // 3]

    edges["position"], starts = points[edges["vertex"]], _cube_map(points)
    size = float(np.ptp(faces["normal"][:_FACES_MEASURED] @ points.T, axis=1).min())
    half, centroid = np.abs(points).max(axis=0), _centroid(points, triangles)
    inner_radius = float((faces["offset"] - faces["normal"] @ centroid).min())
    return Hull(vertices, edges, faces, corners, starts, centre, half, size, reach, centroid, inner_radius)


def joined_hulls(hulls: Sequence[Hull]) -> dict[str, Records]:
    """The spans of `Hulls`, with these one after another. Each one's `Solid.hull` is where its starts begin."""
    tables: dict[str, list[Records]] = {name: [] for name in ("vertices", "edges", "faces", "corners", "starts")}
    before = dict.fromkeys(tables, 0)
    for hull in hulls:
        vertices, edges, faces = hull.vertices.copy(), hull.edges.copy(), hull.faces.copy()
        for field in ("first", "end"):
            vertices[field] += before["edges"]
            faces[field] += before["corners"]
        edges["vertex"] += before["vertices"]
        edges["face"] += before["faces"]
        starts = np.append(hull.starts[0], hull.starts[1:] + before["vertices"])
        shifted = (vertices, edges, faces, hull.corners + before["vertices"], starts)
        for name, table in zip(tables, shifted, strict=True):
            tables[name].append(table)
            before[name] += len(table)
    return {name: np.concatenate(parts) for name, parts in tables.items() if parts}
