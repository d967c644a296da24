"""What the readers of mesh files share."""

from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.hulls import Triangles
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


def placed(vertices: Any, faces: Any, pose: Array) -> Triangles:
    """The vertices that faces use, moved by an affine map. Faces stay outward if it mirrors."""
    used, indices = np.unique(np.asarray(faces), return_inverse=True)
    if used[0] < 0 or used[-1] >= len(vertices):
        raise ValueError("a face names a vertex that the file lacks")
    triangles = indices.reshape(-1, 3).astype(np.int64)
    mirrored = np.linalg.slogdet(pose[:3, :3]).sign < 0
    return np.asarray(vertices)[used] @ pose[:3, :3].T + pose[:3, 3], triangles[:, ::-1] if mirrored else triangles
