"""How a mesh collides: as one hull, as the hulls of its convex pieces, or as its triangles."""

import dataclasses
import functools
from typing import Any, Literal

import numpy as np

from torsor.core.errors import FileError, TorsorError
from torsor.formats.hulls import Indices, Triangles, deepest_hollow, hull_of
from torsor.formats.meshes import (
    DEEPEST_QUIET_HOLLOW,
    cached_arrays,
    convex_hull,
    hollowness,
    identified,
    name_of,
    triangles_of,
)
from torsor.model.shapes import Mesh, unplaced

Role = Literal["moving", "robot's base", "fixed"]

MOST_PIECES = 1024
_MOST_HULL_TRIANGLES = 50_000  # a fixed mesh of more is not even tried for being convex, which would take long
# Of its size and of its area: a fixed mesh that is this near its hull is the hull, and so is solid.
_FIXED_HOLLOW, _FIXED_AREA = 1e-5, 1e-3
_PIECE_AREA = 0.7  # of its hull's. A piece may lack a face, but a flat one, which has half, is a scrap of a surface
_MESHES_KEPT = 1024


def colliding_meshes(mesh: Mesh, role: Role, label: str) -> list[Mesh]:
    """Meshes in the same place whose `collide` is "hull" or "triangles". It reads the file, and raises its faults.

    A robot's base is fixed, but is taken for convex as readily as the robot's other links.
    """
    if mesh.collide == "triangles" and role == "moving":
        raise TorsorError('only a fixed mesh can collide as "triangles"; use "decompose" or "hull", or fix its body')
    key = identified(mesh)
    if mesh.collide == "triangles" or (mesh.collide is None and role != "moving" and _is_concave(*key, role)):
        pieces = () if mesh.collide else _own_pieces(*key)
        if not pieces:
            _triangle_count(*key)
            return [dataclasses.replace(mesh, collide="triangles")]
    elif mesh.collide == "decompose":
        pieces = _decomposed(*key)
    else:
        pieces = _own_pieces(*key) if mesh.collide is None and hollowness(mesh) > DEEPEST_QUIET_HOLLOW else ()
    if not pieces:
        convex_hull(mesh, label)
        return [dataclasses.replace(mesh, collide="hull")]
    return [dataclasses.replace(piece, xyz=mesh.xyz, rpy=mesh.rpy, color=mesh.color) for piece in pieces]


def _area(surface: Triangles) -> float:
    p, q, r = surface[0][surface[1].T]
    return float(np.linalg.norm(np.cross(q - p, r - p), axis=1).sum() / 2)


def _hull_area(mesh: Mesh) -> float:
    return _area(convex_hull(unplaced(mesh, collide="hull")))


@functools.lru_cache(maxsize=_MESHES_KEPT)
def _triangle_count(mesh: Mesh, _identity: object) -> int:
    vertices, faces = triangles_of(mesh)
    if not (_area((vertices, faces[:1])) > 0 or _area((vertices, faces)) > 0):
        raise FileError(f"{name_of(mesh)} has no area: its triangles are all lines or points; export it again")
    return len(faces)


@functools.lru_cache(maxsize=_MESHES_KEPT)
def _is_concave(mesh: Mesh, identity: object, role: Role) -> bool:
    """Or open, as a sheet or a bin without a lid is."""
    if role != "fixed":
        return hollowness(mesh) > DEEPEST_QUIET_HOLLOW
    if _triangle_count(mesh, identity) > _MOST_HULL_TRIANGLES or hollowness(mesh) > _FIXED_HOLLOW:
        return True
    return abs(_area(triangles_of(mesh)) / _hull_area(mesh) - 1) > _FIXED_AREA


def _as_meshes(tables: list[Any]) -> tuple[Mesh, ...]:
    return tuple(Mesh(vertices=points, collide="hull") for points in tables)


@functools.lru_cache(maxsize=_MESHES_KEPT)
def _own_pieces(mesh: Mesh, _identity: object) -> tuple[Mesh, ...]:
    """None, unless it is several pieces, all of them convex."""
    return _as_meshes(cached_arrays("pieces", mesh, lambda: _convex_pieces(*triangles_of(mesh))))


def _convex_pieces(vertices: Any, faces: Indices) -> list[Any]:
    """The vertices of each. Triangles are joined by the vertices that the file shares, or else by their places."""
    if len(faces) > _MOST_HULL_TRIANGLES * 4:
        return []
    if pieces := _components_if_convex(vertices, faces):
        return pieces
    order = np.lexsort(vertices.T[::-1])  # several times quicker than np.unique of rows
    is_new = np.append(True, np.diff(vertices[order], axis=0).any(axis=1))
    numbers = (np.cumsum(is_new) - 1)[np.argsort(order)]
    return _components_if_convex(vertices[order][is_new], numbers[faces])


def _components_if_convex(vertices: Any, faces: Indices) -> list[Any]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = (np.ones(faces.size, bool), (faces.ravel(), np.roll(faces, 1, axis=1).ravel()))
    count, labels = connected_components(coo_array(edges, shape=(len(vertices),) * 2), directed=False)
    if not 1 < count <= MOST_PIECES:
        return []
    pieces = []
    for label in range(count):
        points, surface = vertices[labels == label], (vertices, faces[labels[faces[:, 0]] == label])
        if _area(surface) == 0:  # a stray triangle without area
            continue
        hull, size = hull_of(points), np.ptp(points, axis=0).max()
        if _area(surface) < _PIECE_AREA * _area(hull) or deepest_hollow(surface, hull) > DEEPEST_QUIET_HOLLOW * size:
            return []
        pieces.append(hull[0])
    return pieces


@functools.lru_cache(maxsize=_MESHES_KEPT)
def _decomposed(mesh: Mesh, identity: object) -> tuple[Mesh, ...]:
    if hollowness(mesh) <= DEEPEST_QUIET_HOLLOW and not _is_open(mesh):
        return ()
    return _own_pieces(mesh, identity) or _as_meshes(cached_arrays("decomposed", mesh, lambda: _by_coacd(mesh)))


def _is_open(mesh: Mesh) -> bool:
    return _area(triangles_of(mesh)) < (1 - 2 * DEEPEST_QUIET_HOLLOW) * _hull_area(mesh)


def _by_coacd(mesh: Mesh) -> list[Any]:
    try:
        import coacd
    except ImportError:
        raise TorsorError(f'to decompose {name_of(mesh)}, install CoACD: pip install "torsor[decompose]"') from None
    vertices, faces = triangles_of(mesh)
    places, numbers = np.unique(vertices, axis=0, return_inverse=True)  # so that a closed STL file is seen to be so
    coacd.set_log_level("off")
    pieces = coacd.run_coacd(coacd.Mesh(places, numbers.reshape(-1)[faces]), seed=0)
    if not pieces:
        raise TorsorError(
            f'CoACD found no pieces in {name_of(mesh)}; use collide = "hull", or give its pieces as parts'
        )
    return [points for points, _ in pieces]
