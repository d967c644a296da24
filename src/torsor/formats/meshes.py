"""The triangles of mesh files, and their convex hulls. Both are scaled, and not yet placed in a link."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from torsor.compiler import cache
from torsor.core.arrays import Array
from torsor.core.errors import FileError, warn
from torsor.core.files import path_text, read_bytes
from torsor.formats.hulls import Triangles, deepest_hollow, hull_of
from torsor.formats.mesh_files import READERS
from torsor.formats.mesh_files.pieces import Piece as Piece
from torsor.formats.mesh_files.pieces import placed
from torsor.model.shapes import Mesh, Triple, unplaced

MOST_TRIANGLES = 5_000_000  # of a mesh that collides as its triangles or its pieces
# Of the mesh's size. A shallower hollow is taken for the facets of a curved surface, and gives no warning.
DEEPEST_QUIET_HOLLOW = 0.01
_HULLS_KEPT = 1024
_WITH_OTHER_FILES = (".gltf", ".glb")  # their vertices can lie in those, so their own bytes do not settle the hull
_LARGEST = 1e50  # m. Beyond it, volumes and inertias overflow.


def read_mesh(mesh: Mesh) -> Triangles:
    """The vertices (n, 3) and the faces (m, 3). Mirroring, by the file or the scale, keeps the faces outward."""
    return _given(mesh) if mesh.file is None else _read(_checked_path(mesh), mesh.scale)


def read_colored_mesh(mesh: Mesh) -> list[Piece]:
    """The same triangles by colour, which an OBJ file has in its MTL file and STL lacks. No texture is read."""
    if mesh.file is None:
        return [(_given(mesh), None)]
    by_color: dict[Triple | None, list[Triangles]] = {}
    for triangles, color in _checked_pieces(_checked_path(mesh), mesh.scale, colored=True):
        by_color.setdefault(color, []).append(triangles)
    return [(joined(pieces), color) for color, pieces in by_color.items()]


def joined(pieces: list[Triangles]) -> Triangles:
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces)])
    vertices = np.concatenate([vertices for vertices, _ in pieces])
    return vertices, np.concatenate([faces + start for (_, faces), start in zip(pieces, starts, strict=False)])


def convex_hull(mesh: Mesh, label: str | None = None) -> Triangles:
    """The hull's vertices (n, 3) and outward triangles (m, 3), as read-only arrays that callers share.

    A concave mesh warns the first time, naming `label` as its owner. A flat one gets a hair of thickness.
    """
    hull = _hull(*identified(mesh))
    if hull.warning and mesh.collide != "hull":
        message, hull.warning = hull.warning, None
        warn(f"{label}: {message}" if label else message)
    return hull.triangles


def hollowness(mesh: Mesh) -> float:
    """The depth of the deepest hollow that its hull fills, as a share of its size."""
    return _hull(*identified(mesh)).hollowness


def triangles_of(mesh: Mesh) -> Triangles:
    """As `read_mesh`, within the limits of collision. Callers share the arrays of the last few meshes."""
    return _checked_triangles(*identified(mesh))


@functools.lru_cache(maxsize=2)
def _checked_triangles(mesh: Mesh, _identity: tuple[int, ...]) -> Triangles:
    if mesh.faces is None or len(mesh.faces) <= MOST_TRIANGLES:
        vertices, faces = read_mesh(mesh)
        if len(faces) <= MOST_TRIANGLES:
            checked_size(mesh, vertices)
            return vertices, faces
    raise FileError(f"{name_of(mesh)} has more than the limit of {MOST_TRIANGLES:,} triangles; simplify it")


def identified(mesh: Mesh) -> tuple[Mesh, tuple[int, ...]]:
    """A key for what is made of a mesh in this process, which changes when its file does."""
    if mesh.file is None:
        return unplaced(mesh, collide=None), ()
    path = _checked_path(mesh)
    try:
        status = os.stat(path)
    except OSError as error:
        raise FileError(f"cannot read {path}: {os.strerror(error.errno or 0)}") from None  # Windows has other words
    return unplaced(mesh, collide=None, file=os.path.abspath(path)), (status.st_ino, status.st_size, status.st_mtime_ns)


def cached_arrays(what: str, mesh: Mesh, compute: Callable[[], Iterable[Any]]) -> list[Any]:
    """What `compute` makes of a mesh, kept on disk under its contents."""
    if mesh.file is None:
        return cache.arrays((what, mesh._digest, mesh.scale), compute)
    path = path_text(mesh.file)
    if _ending(path) in _WITH_OTHER_FILES:
        return list(compute())
    return cache.arrays((what, _ending(path), read_bytes(path), mesh.scale), compute)


def name_of(mesh: Mesh) -> str:
    return f"the mesh of {len(mesh.vertices):,} vertices" if mesh.file is None else f"the mesh {mesh.file}"


@dataclass
class _Hull:
    triangles: Triangles
    hollowness: float
    warning: str | None  # until it has been given


@functools.lru_cache(maxsize=_HULLS_KEPT)
def _hull(mesh: Mesh, _identity: tuple[int, ...]) -> _Hull:
    vertices, faces, depth, size = cached_arrays("hull", mesh, functools.partial(_measured_hull, mesh))
    for array in (hull := (vertices, faces)):
        array.flags.writeable = False
    warning = (
        f"{name_of(mesh)} is concave and collides as its convex hull, which fills hollows {depth:.2g} m deep; "
        'to keep them, split it into convex parts or set collide = "decompose"'
    )
    return _Hull(hull, float(depth / size), warning if depth > DEEPEST_QUIET_HOLLOW * size else None)


def _measured_hull(mesh: Mesh) -> tuple[Any, ...]:
    """Its vertices and faces, the depth of the deepest hollow that it fills, and its longest extent."""
    surface = read_mesh(mesh)
    size = checked_size(mesh, surface[0])
    hull = hull_of(surface[0])
    return *hull, deepest_hollow(surface, hull), size


def checked_size(mesh: Mesh, vertices: Array) -> float:
    """The longest extent."""
    if (size := float(np.ptp(vertices, axis=0).max())) < 1 / _LARGEST:
        raise FileError(f"{name_of(mesh)} has no size: its vertices are all in one place; export it again")
    return size


def _given(mesh: Mesh) -> Triangles:
    if mesh.faces is not None:
        return placed(mesh.vertices, mesh.faces, np.diag([*mesh.scale, 1.0]))
    checked_size(mesh, points := mesh.vertices * mesh.scale)
    return hull_of(points)


def _checked_path(mesh: Mesh) -> str:
    path = path_text(mesh.file or "")
    if "://" in path or path.startswith("$("):
        raise FileError(
            f"the mesh {path} was not found, and nothing is fetched; give its path, or name the folder that holds "
            "its package in package_dirs (--package-dir on the command line)"
        )
    if _ending(path) not in READERS:
        raise FileError(f"cannot read the mesh {path}: its name must end in {', '.join(READERS)}; convert it")
    return path


def _read(path: str, scale: Triple) -> Triangles:
    return joined([triangles for triangles, _ in _checked_pieces(path, scale, colored=False)])


def _checked_pieces(path: str, scale: Triple, *, colored: bool) -> list[Piece]:
    data, ending = read_bytes(path), _ending(path)
    kind, scaling = ending[1:].upper(), np.diag([*scale, 1.0])
    try:
        with np.errstate(all="ignore"):
            found = READERS[ending](data, path, colored)
            pieces = [(placed(vertices, faces, scaling), color) for (vertices, faces), color in found if len(faces)]
    except FileError:
        raise
    except Exception as error:  # each of trimesh's parsers has its own errors for damaged data
        reason = "" if isinstance(error, ImportError) else f" ({error})"  # an optional guesser of text encodings
        raise FileError(f"the mesh {path} is not a valid {kind} file{reason}; export it again") from None
    if not pieces:
        raise FileError(f"the mesh {path} holds no triangles: it is empty, cut short or not {kind}")
    if not all((np.abs(vertices) < _LARGEST).all() for (vertices, _), _ in pieces):
        raise FileError(f"the mesh {path} has a vertex that is not a finite number; export it again")
    return pieces


def _ending(path: str) -> str:
    return "." + path.rpartition(".")[2].lower()
