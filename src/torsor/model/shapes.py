"""The shapes of a link, for collision and for display. Each sits at `xyz` in its link, turned by `rpy`."""

import copy
import os
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

from torsor.core.errors import ModelError, unknown_name
from torsor.core.files import PathLike
from torsor.model import grids
from torsor.model.values import entries, is_several, real

Triple = tuple[float, float, float]
Surfaced = TypeVar("Surfaced", bound="Mesh | HeightField")

COLLIDE = ("hull", "triangles", "decompose")

_ZEROS = (0.0, 0.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Shape:
    xyz: Triple = _ZEROS
    rpy: Triple = _ZEROS
    color: tuple[float, float, float, float] | None = None  # red, green, blue and opacity, from 0 to 1

    def __post_init__(self) -> None:
        for name in ("xyz", "rpy"):
            if getattr(self, name) is not _ZEROS:  # checking the defaults would slow a scene of many bodies
                self._store(name, 3)
        if self.color is not None:
            self._store("color", 4)

    def _store(self, field: str, count: int | None = None, *, positive: bool = False) -> Any:
        """Replace a field by its checked value: a float, or a tuple of `count` of them."""
        what, given = f"{field} of a {type(self).__name__.lower()}", getattr(self, field)
        numbers = tuple(real(what, entry) for entry in entries(what, given if count else [given], count or 1))
        if positive and min(numbers) <= 0:
            raise ModelError(f"{what} must be positive, got {given!r}")
        object.__setattr__(self, field, numbers if count else numbers[0])
        return numbers


@dataclass(frozen=True)
class Sphere(Shape):
    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("radius", positive=True)


@dataclass(frozen=True)
class Box(Shape):
    """`size` holds the full edges."""

    size: Triple

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("size", 3, positive=True)


@dataclass(frozen=True)
class _Rod(Shape):
    radius: float
    length: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("radius", positive=True)
        self._store("length", positive=True)


class Cylinder(_Rod):
    """Along z, centred on its origin."""


class Capsule(_Rod):
    """Along z, centred on its origin. `length` is that of the cylinder between the two half spheres."""


class Plane(Shape):
    """Everything below z = 0."""


@dataclass(frozen=True)
class Ellipsoid(Shape):
    """`radii` holds the half axes, along x, y and z."""

    radii: Triple

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store("radii", 3, positive=True)


def _store_source(shape: "Mesh | HeightField", kind: str, table: str) -> None:
    """It has a file, or a table in place of one."""
    if (shape.file is None) == (getattr(shape, table) is None):
        raise ModelError(f"a {kind} needs either file or {table}{'' if shape.file is None else ', not both'}")
    if shape.file is not None:
        if not isinstance(shape.file, str | os.PathLike):
            raise ModelError(f"file of a {kind} must be a path, got {shape.file!r}")
        object.__setattr__(shape, "file", os.fspath(shape.file))


@dataclass(frozen=True)
class Mesh(Shape):
    """The triangles in `file`, which is read only when they are needed, or the `faces` between `vertices`.

    Vertices without faces stand for their convex hull. A negative scale mirrors. `collide` is one of `COLLIDE`, or
    None to choose by the mesh, and by whether it moves.
    """

    file: PathLike | None = None
    scale: Triple = (1.0, 1.0, 1.0)
    _: KW_ONLY
    vertices: Any = field(default=None, compare=False, repr=False)
    faces: Any = field(default=None, compare=False, repr=False)
    collide: str | None = None
    _digest: str = field(default="", init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        _store_source(self, "mesh", "vertices")
        if not is_several(self.scale):
            object.__setattr__(self, "scale", (self.scale,) * 3)
        if 0 in self._store("scale", 3):
            raise ModelError(f"scale of a mesh must not be zero, got {self.scale!r}")
        if self.collide is not None and not (isinstance(self.collide, str) and self.collide in COLLIDE):
            raise unknown_name("collide of a mesh", self.collide, COLLIDE)
        if self.vertices is not None:
            self._store_tables()
        elif self.faces is not None:
            raise ModelError("a mesh from a file has its own faces; remove faces, or give vertices in place of file")

    def _store_tables(self) -> None:
        vertices = grids.checked_vertices("vertices of a mesh", self.vertices)
        faces = None if self.faces is None else grids.checked_faces("faces of a mesh", self.faces)
        if faces is not None and not 0 <= faces.min() <= faces.max() < len(vertices):
            wrong = faces.min() if faces.min() < 0 else faces.max()
            raise ModelError(f"faces of a mesh must count its {len(vertices):,} vertices from 0, but one has {wrong}")
        vars(self).update(vertices=vertices, faces=faces, _digest=grids.digest_of(vertices, faces))


@dataclass(frozen=True)
class HeightField(Shape):
    """Everything below a surface over a rectangle of `size`, which is centred on the origin. It never moves.

    `heights[i][j]` runs from corner to corner, with i along x and j along y. `file` holds them instead: a .npy file, or
    an image, which is seen from above with black at 0 and white at 1. `scale` multiplies them.
    """

    size: tuple[float, float]
    heights: Any = field(default=None, compare=False, repr=False)
    _: KW_ONLY
    file: PathLike | None = None
    scale: float = 1.0
    _digest: str = field(default="", init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        _store_source(self, "heightfield", "heights")
        self._store("size", 2, positive=True)
        self._store("scale", positive=True)
        if self.heights is not None:
            heights = grids.checked_heights("heights of a heightfield", self.heights)
            vars(self).update(heights=heights, _digest=grids.digest_of(heights))


def unplaced(shape: Surfaced, **changes: Any) -> Surfaced:
    """The same at the origin and without a colour, so that equal surfaces compare equal. `changes` are not checked."""
    bare = copy.copy(shape)
    vars(bare).update(xyz=_ZEROS, rpy=_ZEROS, color=None, **changes)
    return bare
