"""COLLADA and glTF, which trimesh reads. It is given only bytes, and so opens no other file."""

import io
import json
import os
import re
from typing import Any
from urllib.parse import unquote

from torsor.core.errors import FileError, listing
from torsor.core.files import read_bytes
from torsor.formats.mesh_files.pieces import Piece, placed, plain_text
from torsor.formats.source import Source
from torsor.formats.xml import xml_text
from torsor.model.shapes import Triple

_GLB_TEXT_START = 20  # bytes; the four before it give the text's length
_TRIANGLE_FAN = 6
_ABOUT_LOOKS = re.compile("material|texture|light")  # in the name of a glTF extension that leaves the geometry alone


def read_collada(data: bytes, path: str, _colored: bool) -> list[Piece]:
    return _pieces(_scene(xml_text(Source(path), data).encode(), "dae", skip_materials=True), has_unit=True)


def read_gltf(data: bytes, path: str, colored: bool) -> list[Piece]:
    """Either form, whatever the name's ending. A buffer in a file of its own is found from the folder of this one."""
    is_binary = data.startswith(b"glTF")
    if is_binary:
        length = int.from_bytes(data[_GLB_TEXT_START - 8 : _GLB_TEXT_START - 4], "little")
        header = json.loads(data[_GLB_TEXT_START : _GLB_TEXT_START + length])
    else:
        header = json.loads(data := plain_text(data, path).encode())
    if not str(header["asset"]["version"]).startswith("2"):
        raise FileError(f"the mesh {path} is glTF {header['asset']['version']}; export it as glTF 2.0")
    unread = [name for name in header.get("extensionsRequired", []) if not _ABOUT_LOOKS.search(name)]
    unread += ["sparse accessors" for each in header.get("accessors", []) if "sparse" in each][:1]
    modes = {primitive.get("mode") for mesh in header.get("meshes", []) for primitive in mesh["primitives"]}
    unread += ["triangle fans"] if _TRIANGLE_FAN in modes else []
    if unread:  # trimesh would pass over them
        raise FileError(f"the mesh {path} needs {listing(unread)}; export it as plain, uncompressed triangles")
    names = [buffer["uri"] for buffer in header.get("buffers", []) if ":" not in buffer.get("uri", ":")]
    buffers = {name: _buffer(path, name) for name in names}
    return _pieces(_scene(data, "glb" if is_binary else "gltf", resolver=buffers, skip_materials=not colored))


def _buffer(path: str, uri: str) -> bytes:
    file = os.path.join(os.path.dirname(path), unquote(uri).lstrip("/\\"))
    if not os.path.isfile(file):
        raise FileError(f"the mesh {path} keeps its triangles in {file}, which is missing; copy it there")
    return read_bytes(file)


def _scene(data: bytes, kind: str, **options: Any) -> Any:
    import trimesh

    return trimesh.load_scene(io.BytesIO(data), file_type=kind, process=False, **options)


def _pieces(scene: Any, *, has_unit: bool = False) -> list[Piece]:
    """Each placed copy of each of a file's geometries."""
    from trimesh.units import unit_conversion

    pieces = []
    for node in scene.graph.nodes_geometry:
        pose, name = scene.graph[node]
        geometry = scene.geometry[name]
        if len(getattr(geometry, "faces", ())):
            metres = unit_conversion(geometry.units, "meters") if has_unit else 1.0
            pieces.append((placed(geometry.vertices, geometry.faces, pose * metres), _color(geometry.visual)))
    return pieces


def _color(visual: Any) -> Triple | None:
    """The material's, or the commonest of the vertices' or the faces'."""
    if getattr(visual, "material", None) is not None:
        color = visual.material.main_color
    elif getattr(visual, "kind", None) in ("vertex", "face"):
        color = visual.main_color
    else:
        return None
    red, green, blue = (color[:3] / 255).tolist()
    return red, green, blue
