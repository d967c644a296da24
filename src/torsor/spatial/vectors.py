"""Three-vectors and 3x3 matrices over any scalar."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import overload

from torsor.compiler.ir.records import value_type
from torsor.compiler.scalar import Scalar, Truth, sqrt, where


class Vec3:
    __slots__ = ("x", "y", "z")
    __array_ufunc__ = None  # `array * vector` scales the vector, whose entries may be arrays

    def __init__(self, x: Scalar, y: Scalar, z: Scalar) -> None:
        self.x, self.y, self.z = x, y, z

    def __repr__(self) -> str:
        return f"Vec3({self.x!r}, {self.y!r}, {self.z!r})"

    def __iter__(self) -> Iterator[Scalar]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Vec3) -> Vec3:
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec3) -> Vec3:
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)

    def __mul__(self, factor: Scalar) -> Vec3:
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Scalar) -> Vec3:
        return Vec3(self.x / divisor, self.y / divisor, self.z / divisor)

    def dot(self, other: Vec3) -> Scalar:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vec3) -> Vec3:
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def norm(self) -> Scalar:
        return sqrt(self.dot(self))

    def outer(self, other: Vec3) -> Mat3:
        return Mat3(other * entry for entry in self)

    def skew(self) -> Mat3:
        """[a], the matrix with [a] b = a × b."""
        return Mat3(((0, -self.z, self.y), (self.z, 0, -self.x), (-self.y, self.x, 0)))

    @staticmethod
    def where(condition: Truth, a: Vec3, b: Vec3) -> Vec3:
        return Vec3(where(condition, a.x, b.x), where(condition, a.y, b.y), where(condition, a.z, b.z))


class Mat3:
    __slots__ = ("rows",)
    __array_ufunc__ = None

    def __init__(self, rows: Iterable[Iterable[Scalar]]) -> None:
        self.rows: tuple[tuple[Scalar, ...], ...] = tuple(map(tuple, rows))

    @staticmethod
    def diagonal(x: Scalar, y: Scalar, z: Scalar) -> Mat3:
        return Mat3(((x, 0, 0), (0, y, 0), (0, 0, z)))

    def __repr__(self) -> str:
        return f"Mat3({self.rows!r})"

    def __iter__(self) -> Iterator[tuple[Scalar, ...]]:
        return iter(self.rows)

    @property
    def T(self) -> Mat3:
        return Mat3(zip(*self.rows, strict=True))

    def __add__(self, other: Mat3) -> Mat3:
        return Mat3((a + x, b + y, c + z) for (a, b, c), (x, y, z) in zip(self.rows, other.rows, strict=True))

    def __sub__(self, other: Mat3) -> Mat3:
        return Mat3((a - x, b - y, c - z) for (a, b, c), (x, y, z) in zip(self.rows, other.rows, strict=True))

    def __neg__(self) -> Mat3:
        return Mat3((-a, -b, -c) for a, b, c in self.rows)

    def __mul__(self, factor: Scalar) -> Mat3:
        return Mat3((a * factor, b * factor, c * factor) for a, b, c in self.rows)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Scalar) -> Mat3:
        return Mat3((a / divisor, b / divisor, c / divisor) for a, b, c in self.rows)

    @overload
    def __matmul__(self, other: Vec3) -> Vec3: ...
    @overload
    def __matmul__(self, other: Mat3) -> Mat3: ...
    def __matmul__(self, other: Vec3 | Mat3) -> Vec3 | Mat3:
        if isinstance(other, Vec3):
            x, y, z = other.x, other.y, other.z
            return Vec3(*[a * x + b * y + c * z for a, b, c in self.rows])
        columns = list(zip(*other.rows, strict=True))
        return Mat3([a * x + b * y + c * z for x, y, z in columns] for a, b, c in self.rows)

    def trace(self) -> Scalar:
        return self.rows[0][0] + self.rows[1][1] + self.rows[2][2]

    def unskew(self) -> Vec3:
        """The vector whose skew matrix is this one's antisymmetric part."""
        (_, xy, xz), (yx, _, yz), (zx, zy, _) = self.rows
        return Vec3(zy - yz, xz - zx, yx - xy) / 2

    def mirrored(self) -> Mat3:
        """A matrix known to be symmetric, made exactly so. Compiled code then never computes its lower triangle."""
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = self.rows
        return Mat3(((xx, xy, xz), (xy, yy, yz), (xz, yz, zz)))

    def determinant(self) -> Scalar:
        a, b, c = (Vec3(*row) for row in self.rows)
        return a.dot(b.cross(c))

    def inverse(self) -> Mat3:
        """By the adjugate. The caller makes sure that the determinant is not zero."""
        a, b, c = (Vec3(*row) for row in self.rows)
        return Mat3(Mat3((b.cross(c), c.cross(a), a.cross(b))) * (1 / self.determinant())).T


value_type(Vec3, (3,), lambda x: Vec3(*x))
value_type(Mat3, (3, 3), lambda x: Mat3((x[:3], x[3:6], x[6:])), lambda M: [x for row in M for x in row])

ZERO = Vec3(0, 0, 0)
AXES = (Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1))
ZERO_MATRIX = Mat3.diagonal(0, 0, 0)
IDENTITY = Mat3.diagonal(1, 1, 1)
