"""Wavefront OBJ: its vertices and polygons, and the diffuse colours of its MTL files."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.mesh_files.pieces import Piece, fans, plain_text, point
from torsor.formats.source import quote
from torsor.model.shapes import Triple

_NAMING = ("usemtl", "newmtl", "mtllib")


def read_obj(data: bytes, path: str, colored: bool) -> list[Piece]:
    """A piece for each material."""
    points: list[Triple] = []
    polygons: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))  # as `fans` takes them
    colors: dict[str, Triple] = {}
    material = ""
    for line, keyword, words in _statements(plain_text(data, path)):
        if keyword == "v":
            points.append(point(words, line))
        elif keyword in ("f", "fo"):
            corners, sizes = polygons[material]
            corners += _polygon(words, len(points), line)
            sizes.append(len(words))
        elif keyword == "usemtl":
            material = " ".join(words)
        elif keyword == "mtllib" and colored:
            for name in dict.fromkeys([" ".join(words), *words]):  # one name with spaces, or several names
                colors |= _colors(path, name)
        elif keyword == "surf":
            raise ValueError(f"line {line}: it holds a curved surface, and only polygons are read")
    vertices: Array = np.array(points, dtype=np.float64)
    return [((vertices, fans(*each) - 1), colors.get(name)) for name, each in polygons.items()]


def _statements(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each statement's last line, keyword and words. A backslash continues a line, and # starts a comment."""
    begun: list[str] = []
    for number, line in enumerate(f"{text}\n".split("\n"), start=1):
        if "#" in line:  # which may also be part of a name, as in "usemtl Material #25"
            line = re.split(r"#\s" if line.lstrip().startswith(_NAMING) else "#", line)[0]
        words = line.split()
        if "\\" in line and words[-1].endswith("\\") and (begun or words[0] in ("v", "f")):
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
        if min(numbers) > 0:
            return numbers
        if 0 not in numbers and min(numbers) >= -count:
            return [number if number > 0 else count + 1 + number for number in numbers]
    except ValueError:
        pass
    raise ValueError(f"line {line}: the face {quote(' '.join(words))} must list vertices of the file, from 1")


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
