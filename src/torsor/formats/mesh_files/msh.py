"""MuJoCo's binary MSH: four counts, and then vertices, normals, texture coordinates and faces."""

import numpy as np

from torsor.formats.hulls import hull_of
from torsor.formats.mesh_files.pieces import Piece

_HEADER = 16  # bytes


def read_msh(data: bytes, _path: str, _colored: bool) -> list[Piece]:
    """Vertices without faces stand for their convex hull."""
    points, normals, texels, faces = (int.from_bytes(data[at : at + 4], "little") for at in range(0, _HEADER, 4))
    first_face = _HEADER + 12 * (points + normals) + 8 * texels
    if len(data) != first_face + 12 * faces:
        raise ValueError("its length is not that of MuJoCo's binary format with the counts in its header")
    vertices = np.frombuffer(data, "<f4", 3 * points, _HEADER).astype(np.float64).reshape(-1, 3)
    triangles = np.frombuffer(data, "<i4", 3 * faces, first_face).astype(np.int64).reshape(-1, 3)
    return [((vertices, triangles) if faces else hull_of(vertices), None)]
