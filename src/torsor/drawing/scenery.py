"""What is drawn, as arrays: parts, each of them a mesh that is scaled, coloured and placed in a frame that moves."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError, TorsorError, warn
from torsor.drawing.fields import field_triangles
from torsor.drawing.poses import composed
from torsor.drawing.solids import creased, unit_solid
from torsor.formats.heights import read_heights
from torsor.formats.hulls import Indices, Triangles
from torsor.formats.meshes import Piece, read_colored_mesh
from torsor.model import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Shape, Sphere
from torsor.model.shapes import Triple, unplaced
from torsor.spatial import quaternion_to_matrix, rpy_to_quaternion

Color = tuple[float, float, float, float]

PLANE = -1  # in place of a mesh
BACKGROUND = (0.94, 0.95, 0.965)

_GROUND: Color = (0.6, 0.62, 0.65, 1.0)
_DARKER = 0.82
_FIELD_SHADES = (1.0, 0.93, 0.8)  # of its light squares, its dark ones and its walls
_WHITE = (1.0, 1.0, 1.0)
_UPRIGHT, _UPSIDE_DOWN = (0, 0, 0, 1), (1, 0, 0, 0)


class Scenery(NamedTuple):
    """The first five arrays have a row for each part."""

    frames: Indices
    meshes: Indices
    poses: Array  # in its frame
    scales: Array  # positive
    colors: Array  # red, green, blue and opacity
    vertices: Array  # of one mesh after another
    faces: Indices  # likewise; each mesh counts its vertices from 0
    sizes: Indices  # how many vertices and faces each mesh has

    def triangles(self) -> list[Triangles]:
        vertex_ends, face_ends = np.cumsum(self.sizes, axis=0).T
        pairs = zip(np.split(self.vertices, vertex_ends), np.split(self.faces, face_ends), strict=True)
        return list(pairs)[:-1]

    def placed(self, frame_poses: Array) -> Array:
        """Each part's pose in the world, from (..., frames, 7)."""
        return composed(frame_poses[..., self.frames, :], self.poses)

    def boxes(self) -> tuple[Array, Array]:
        """The middle and the half edges of the box around each part, in its own axes. A plane's is a point."""
        limits = [(vertices.min(axis=0), vertices.max(axis=0)) for vertices, _ in self.triangles()]
        low, high = np.array([*limits, np.zeros((2, 3))])[self.meshes].transpose(1, 0, 2) * self.scales
        return (low + high) / 2, (high - low) / 2

    def middles(self, frames: int) -> Array:
        """The middle of the box around each frame's parts, in its own axes; its origin if it has none."""
        centres, reach = self.aligned_boxes(self.poses)
        low, high = np.full((frames, 3), np.inf), np.full((frames, 3), -np.inf)
        np.minimum.at(low, self.frames, centres - reach)
        np.maximum.at(high, self.frames, centres + reach)
        middles: Array = (np.where(low <= high, low, 0) + np.where(low <= high, high, 0)) / 2
        return middles

    def aligned_boxes(self, poses: Array) -> tuple[Array, Array]:
        """Like `boxes`, but in the axes in which the parts have these poses, (..., parts, 7)."""
        R, (middles, halves) = quaternion_to_matrix(poses[..., 3:]), self.boxes()
        return poses[..., :3] + (R @ middles[..., None])[..., 0], (np.abs(R) @ halves[..., None])[..., 0]


class Ball(Sphere):
    """A sphere that is chequered, so that its spin shows."""


class _Part(NamedTuple):
    triangles: Triangles | None  # none for a plane
    scale: Triple
    color: Color
    offset: tuple[float, ...] = (0, 0, 0, *_UPRIGHT)  # its pose in its shape


class Painter:
    """Collects shapes into a scenery. Equal meshes are read and kept once. `faults` tells of those left out."""

    def __init__(self) -> None:
        self.faults: dict[str, None] = {}
        self._parts: list[tuple[int, Shape, _Part]] = []
        self._pieces, self._field = functools.cache(self._read), functools.cache(self._read_field)

    def add(self, frame: int, shapes: Iterable[Shape], color: Color, *, plain: bool = False) -> bool:
        """`color` serves where a shape has none, or everywhere if `plain`. Tells whether anything could be drawn."""
        before = len(self._parts)
        for shape in shapes:
            for part in self._parts_of(shape, color):
                self._parts.append((frame, shape, part._replace(color=color) if plain else part))
        return len(self._parts) > before

    def _parts_of(self, shape: Shape, default: Color) -> Iterator[_Part]:
        color = shape.color or default
        match shape:
            case Box():
                yield _Part(unit_solid("box"), shape.size, color)
            case Ball(radius=r):
                red, green, blue = (_DARKER * channel for channel in color[:3])
                yield _Part(unit_solid("light_octants"), (r, r, r), color)
                yield _Part(unit_solid("dark_octants"), (r, r, r), (red, green, blue, color[3]))
            case Sphere(radius=r):
                yield _Part(unit_solid("sphere"), (r, r, r), color)
            case Ellipsoid():
                yield _Part(unit_solid("sphere"), shape.radii, color)
            case Cylinder(radius=r):
                yield _Part(unit_solid("cylinder"), (r, r, shape.length), color)
            case Capsule(radius=r):
                yield _Part(unit_solid("tube"), (r, r, shape.length), color)
                yield _Part(unit_solid("dome"), (r, r, r), color, (0, 0, shape.length / 2, *_UPRIGHT))
                yield _Part(unit_solid("dome"), (r, r, r), color, (0, 0, -shape.length / 2, *_UPSIDE_DOWN))
            case Mesh():
                x, y, z = np.abs(shape.scale).tolist()
                pieces = self._pieces(unplaced(shape, scale=tuple(np.sign(shape.scale).tolist()), collide=None))
                # Exporters write white for a shape whose colours are in its mesh.
                keeps_own = len(pieces) > 1 or shape.color is None or shape.color[:3] == _WHITE
                for triangles, own in pieces:
                    yield _Part(triangles, (x, y, z), (*own, color[3]) if own and keeps_own else color)
            case HeightField():
                for triangles, shade in self._field(unplaced(shape)):
                    yield _Part(triangles, (1, 1, 1), (shade * color[0], shade * color[1], shade * color[2], color[3]))
            case _:
                yield _Part(None, (1, 1, 1), shape.color or _GROUND)

    def _read(self, mesh: Mesh) -> list[Piece]:
        try:
            pieces = [(creased(triangles), color) for triangles, color in read_colored_mesh(mesh)]
        except FileError as error:
            self.faults[str(error).replace(str(mesh.file), os.path.basename(mesh.file or ""))] = None
            return []
        return [(triangles, color) for triangles, color in pieces if len(triangles[1])]

    def _read_field(self, field: HeightField) -> list[tuple[Triangles, float]]:
        try:
            parts = field_triangles(read_heights(field), field.size)
        except TorsorError as error:
            self.faults[str(error).replace(str(field.file), os.path.basename(field.file or ""))] = None
            return []
        return [(triangles, shade) for triangles, shade in zip(parts, _FIELD_SHADES, strict=True) if len(triangles[1])]

    def scenery(self) -> Scenery:
        frames, shapes, parts = zip(*self._parts, strict=True) if self._parts else ((), (), ())
        meshes = {id(part.triangles): part.triangles for part in parts if part.triangles}
        numbers = dict(zip(meshes, itertools.count()))
        turns = rpy_to_quaternion(_rows([shape.rpy for shape in shapes], 3))
        poses = np.concatenate([_rows([shape.xyz for shape in shapes], 3), turns], axis=1)
        return Scenery(
            frames=np.array(frames, dtype=np.int64),
            meshes=np.array([numbers.get(id(part.triangles), PLANE) for part in parts], dtype=np.int64),
            poses=composed(poses, _rows([part.offset for part in parts], 7)),
            scales=_rows([part.scale for part in parts], 3),
            colors=_rows([part.color for part in parts], 4),
            vertices=np.concatenate([np.zeros((0, 3)), *(vertices for vertices, _ in meshes.values())]),
            faces=np.concatenate([np.zeros((0, 3), np.int64), *(faces for _, faces in meshes.values())]),
            sizes=_rows([(len(vertices), len(faces)) for vertices, faces in meshes.values()], 2).astype(np.int64),
        )


def _rows(rows: list[Any], width: int) -> Array:
    return np.array(rows, dtype=np.float64).reshape(-1, width)


def warn_of_faults(faults: Iterable[str]) -> None:
    if listed := list(faults):
        others = f" ({len(listed) - 1} more meshes cannot be read either)" if len(listed) > 1 else ""
        warn(f"{listed[0]}{others}. Simpler shapes are drawn instead")
