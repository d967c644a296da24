"""What the readers of mesh files share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from torsor.core.arrays import Array
from torsor.formats.hulls import Indices, Triangles
from torsor.formats.source import Source, quote
from torsor.formats.text import decode
from torsor.model.shapes import Triple

Piece = tuple[Triangles, Triple | None]  # with the red, green and blue that its file gives it, from 0 to 1


def plain_text(data: bytes, path: str) -> str:
    """With line feeds between its lines. Only names and comments are outside ASCII, so no encoding is doubted."""
    return decode(data, Source(path)).rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")


def point(words: list[str], line: int) -> Triple:
    """The first three of a line's numbers."""
    try:
        x, y, z = words[:3]
        return float(x), float(y), float(z)
    except ValueError:
        problem = f"{quote(' '.join(words))} must be three numbers with decimal points and spaces between them"
        raise ValueError(f"line {line}: {problem}") from None


def fans(corners: ArrayLike, sizes: ArrayLike) -> Indices:
    """The triangles from each polygon's first corner, given all corners end to end and how many each polygon has.

    Their signed areas add up to that of a concave polygon too.
    """
    indices, counts = np.asarray(corners, dtype=np.int64), np.asarray(sizes, dtype=np.int64)
    first = np.repeat(np.cumsum(counts) - counts, counts)  # for each corner, the place of its polygon's first
    last = np.flatnonzero(np.arange(len(first)) >= first + 2)
    return indices.take(np.column_stack([first[last], last - 1, last]))


def placed(vertices: Any, faces: Any, pose: Array) -> Triangles:
    """The vertices that faces use, moved by an affine map. Faces stay outward if it mirrors."""
    used, indices = np.unique(np.asarray(faces), return_inverse=True)
    if used[0] < 0 or used[-1] >= len(vertices):
        raise ValueError(f"a face names a vertex that is not among its {len(vertices):,}")
    triangles = indices.reshape(-1, 3).astype(np.int64)
    mirrored = np.linalg.slogdet(pose[:3, :3]).sign < 0
    return np.asarray(vertices)[used] @ pose[:3, :3].T + pose[:3, 3], triangles[:, ::-1] if mirrored else triangles
