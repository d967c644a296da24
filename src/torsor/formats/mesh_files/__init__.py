"""The readers of mesh files. Each gives a file's pieces, in metres, and raises `FileError` or `ValueError` on a fault.

OBJ, STL and PLY are read here, because trimesh misreads or refuses ordinary files of each. It reads the others.
"""

from collections.abc import Callable

from torsor.formats.mesh_files.by_trimesh import read_collada, read_gltf
from torsor.formats.mesh_files.msh import read_msh
from torsor.formats.mesh_files.obj import read_obj
from torsor.formats.mesh_files.pieces import Piece
from torsor.formats.mesh_files.ply import read_ply
from torsor.formats.mesh_files.stl import read_stl

# By the name's ending. The arguments are the file's contents, its path, and whether its colours are wanted.
READERS: dict[str, Callable[[bytes, str, bool], list[Piece]]] = {
    ".stl": read_stl,
    ".obj": read_obj,
    ".dae": read_collada,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".ply": read_ply,
    ".msh": read_msh,
}
