"""Wavefront OBJ: its vertices and polygons, and the diffuse colours of its MTL files."""

import contextlib
import os
import re
from collections.abc import Iterator

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.hulls import Indices
from torsor.formats.mesh_files.pieces import Piece, plain_text, point
from torsor.formats.source import quote
from torsor.model.shapes import Triple

_NAMING = ("usemtl", "newmtl", "mtllib")


def read_obj(data: bytes, path: str, colored: bool) -> list[Piece]:
    """A piece for each material."""
    points: list[Triple] = []
    polygons: dict[str, list[list[int]]] = {}
    colors: dict[str, Triple] = {}
    material, highest = "", (0, 0)  # the highest vertex number in a face, and its line
    for line, keyword, words in _statements(plain_text(data, path)):
        if keyword == "v":
            points.append(point(words, line))
        elif keyword in ("f", "fo"):
            polygons.setdefault(material, []).append(polygon := _polygon(words, len(points), line))
            highest = max(highest, (max(polygon) + 1, line))
        elif keyword == "usemtl":
            material = " ".join(words)
        elif keyword == "mtllib" and colored:
            for name in dict.fromkeys([" ".join(words), *words]):  # one name with spaces, or several names
                colors |= _colors(path, name)
        elif keyword == "surf":
            raise ValueError(f"line {line}: it holds a curved surface, and only polygons are read")
    if highest[0] > len(points):
        raise ValueError(f"line {highest[1]}: a face names vertex {highest[0]}, but there are {len(points)}")
    vertices: Array = np.array(points, dtype=np.float64)
    return [((vertices, _fans(each)), colors.get(name)) for name, each in polygons.items()]


def _statements(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each statement's last line, keyword and words. A backslash continues a line, and # starts a comment."""
    begun: list[str] = []
    for number, line in enumerate(f"{text}\n".split("\n"), start=1):
        if "#" in line:  # which may also be part of a name, as in "usemtl Material #25"
            line = re.split(r"#\s" if line.lstrip().startswith(_NAMING) else "#", line)[0]
        words = line.split()
        if words and words[-1].endswith("\\") and (begun or words[0] in ("v", "f")):
            begun += [*words[:-1], *words[-1][:-1].split()]
            continue
        if begun:
            words, begun = begun + words, []
        if words:
            yield number, words[0].lower(), words[1:]


def _polygon(words: list[str], count: int, line: int) -> list[int]:
    """A corner is vertex/texture/normal. Vertices count from 1, or back from the `count` that came before the face."""
    try:
        numbers = [int(word.partition("/")[0]) for word in words]
    except ValueError:
        numbers = []
    if not numbers or 0 in numbers or min(numbers) < -count:
        raise ValueError(f"line {line}: the face {quote(' '.join(words))} must list vertices of the file, from 1")
    return [number - 1 if number > 0 else count + number for number in numbers]


def _fans(polygons: list[list[int]]) -> Indices:
    """The triangles from each polygon's first corner. Signed, they add up to a concave polygon too."""
    triangles = [(each[0], each[k - 1], each[k]) for each in polygons for k in range(2, len(each))]
    return np.array(triangles, dtype=np.int64).reshape(-1, 3)


def _colors(path: str, name: str) -> dict[str, Triple]:
    """By material, from an MTL file beside the OBJ file. One that is missing or damaged only costs its colours."""
    colors, material = {}, ""
    library = os.path.join(os.path.dirname(path), os.path.basename(name.replace("\\", "/")))
    with contextlib.suppress(FileError, ValueError):
        for line, keyword, words in _statements(plain_text(read_bytes(library), library)):
            if keyword == "newmtl":
                material = " ".join(words)
            elif keyword == "kd":  # one number is a grey
                red, green, blue = np.nan_to_num(point(words * 3 if len(words) == 1 else words, line)).clip(0, 1)
                colors[material] = (float(red), float(green), float(blue))
    return colors
