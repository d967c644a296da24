"""STL, binary or ASCII. Normals and names are passed over."""

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.mesh_files.pieces import Piece, plain_text, point
from torsor.formats.source import quote
from torsor.formats.text import wide_encoding
from torsor.model.shapes import Triple

_HEADER = 84  # bytes: free text, then the number of facets
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_OTHER_KEYWORDS = {"solid", "endsolid", "facet", "outer", "endloop", "endfacet", "end", "color"}


def read_stl(data: bytes, path: str, _colored: bool) -> list[Piece]:
    """A binary file may also start with "solid", so its length decides."""
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    spare = len(data) - _HEADER - count * _FACET.itemsize
    if 0 <= spare < _FACET.itemsize or (spare > 0 and not data[-spare:].strip(b"\0")):
        corners = np.frombuffer(data, _FACET, count, _HEADER)["corners"].astype(np.float64).reshape(-1, 3)
    elif b"\0" in data.rstrip(b"\0") and not wide_encoding(data):
        raise ValueError(f"its length is not that of the {count:,} triangles that its header announces")
    else:
        corners = _ascii_corners(plain_text(data, path))
    return [((corners, np.arange(len(corners)).reshape(-1, 3)), None)]


def _ascii_corners(text: str) -> Array:
    """Only a line's first word is a keyword: a solid's name may be anything."""
    corners: list[Triple] = []
    facet: list[Triple] = []
    is_closed = True
    for number, line in enumerate(text.lower().split("\n"), start=1):
        keyword, *words = line.split() or ["#"]
        if keyword == "vertex":
            facet.append(point(words, number))
            is_closed = False
        elif keyword == "endloop":
            if len(facet) != 3:
                raise ValueError(f"line {number}: a facet has {len(facet)} vertices, and must have three")
            corners += facet
            facet = []
        elif keyword.startswith("endsolid") or [keyword, *words[:1]] == ["end", "solid"]:
            is_closed = not facet
        elif "vertex" in words and keyword in ("facet", "outer"):
            raise ValueError(f"line {number}: each vertex must have a line of its own")
        elif keyword not in _OTHER_KEYWORDS and not keyword.startswith(("#", "solid")):
            raise ValueError(f"line {number}: {quote(keyword)} is no word of STL")
    if not is_closed:
        raise ValueError("it is cut short, before its endsolid")
    return np.array(corners, dtype=np.float64).reshape(-1, 3)
