"""PLY, binary or ASCII: the vertices' x, y and z, the faces' polygons, and the commonest colour."""

import re
from typing import Any, NamedTuple

import numpy as np

from torsor.formats.mesh_files.pieces import Piece, fans, plain_text
from torsor.formats.source import quote
from torsor.model.shapes import Triple

_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_OLD_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_CHANNELS = ("red", "green", "blue")

Columns = dict[str, Any]  # by property. A list has all its entries end to end, and their counts under "NAME count"


class _Property(NamedTuple):
    name: str
    type: np.dtype[Any]
    count_type: np.dtype[Any] | None  # of a list's length


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def read_ply(data: bytes, path: str, colored: bool) -> list[Piece]:
    is_binary = b"format binary" in data.partition(b"end_header")[0]
    data = data if is_binary else plain_text(data, path).encode()
    if (end := re.search(rb"(?m)^[ \t]*end_header[ \t]*\r?\n", data)) is None:
        raise ValueError("it has no end_header")
    elements, body = _header(data[: end.start()].decode(errors="replace"), is_binary), data[end.end() :]
    if not is_binary:  # as doubles, which the rest reads like a binary file
        body = np.array(body.split(), dtype=np.float64).tobytes()
    tables, at = {}, 0
    for element in elements:
        tables[element.name], at = _table(element, body, at)
    if at < len(body) and not is_binary:
        raise ValueError("it holds more numbers than its header announces")
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    key = next((name for name in ("vertex_indices", "vertex_index") if f"{name} count" in face), None)
    if key is None or not vertex.keys() >= set("xyz"):
        return []
    vertices = np.column_stack([vertex[axis] for axis in "xyz"]).astype(np.float64)
    color = (_color(face) or _color(vertex)) if colored else None
    return [((vertices, fans(face[key], face[f"{key} count"])), color)]


def _header(text: str, is_binary: bool) -> list[_Element]:
    elements: list[_Element] = []
    order = _BYTE_ORDERS["ascii"]

    def stored(name: str) -> np.dtype[Any]:
        return np.dtype(_OLD_TYPES.get(name, name)).newbyteorder(order) if is_binary else np.dtype(np.float64)

    for number, line in enumerate(text.split("\n"), start=1):
        match line.split():
            case ["format", layout, _] if layout in _BYTE_ORDERS:
                order = _BYTE_ORDERS[layout]
            case ["element", name, rows] if rows.isdecimal():
                elements.append(_Element(name, int(rows), []))
            case ["property", "list", count_type, kind, name] if elements:
                elements[-1].properties.append(_Property(name, stored(kind), stored(count_type)))
            case ["property", kind, name] if elements:
                elements[-1].properties.append(_Property(name, stored(kind), None))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"line {number}: {quote(line)} is malformed")
    return elements


def _table(element: _Element, body: bytes, at: int) -> tuple[Columns, int]:
    """The element's columns, and where the next starts. Rows are read in runs whose lists have equal lengths."""
    runs, left, most = [], element.rows if element.properties else 0, element.rows
    while left:
        row = _row_type(element, body, at)
        run = np.frombuffer(body, row, min(left, most, (len(body) - at) // row.itemsize), at)
        for name in (f"{each.name} count" for each in element.properties if each.count_type is not None):
            run = run[: np.argmax(run[name] != run[name][0]) or len(run)]
        runs.append(run)
        left, at, most = left - len(run), at + run.nbytes, 2 * len(run)
    names = runs[0].dtype.names if runs else ()
    return {name: np.concatenate([run[name].ravel() for run in runs]) for name in names or ()}, at


def _row_type(element: _Element, body: bytes, start: int) -> np.dtype[Any]:
    fields: list[Any] = []
    at = start
    for name, kind, count_type in element.properties:
        length = 1
        if count_type is not None and at + count_type.itemsize <= len(body):
            length = int(np.frombuffer(body, count_type, 1, at)[0])
        if count_type is not None:
            fields.append((f"{name} count", count_type))
            at += count_type.itemsize
        fields.append((name, kind, (length,)))
        at += length * kind.itemsize
    if at > len(body):
        raise ValueError(f"it is cut short, within its {element.rows:,} rows of {quote(element.name)}")
    return np.dtype(fields)


def _color(columns: Columns) -> Triple | None:
    """Channels run to 255, or to 1 if none is larger."""
    if not columns.keys() >= set(_CHANNELS):
        return None
    colors, counts = np.unique(np.column_stack([columns[name] for name in _CHANNELS]), axis=0, return_counts=True)
    red, green, blue = np.nan_to_num(colors[counts.argmax()] / (255 if colors.max() > 1 else 1)).clip(0, 1).tolist()
    return red, green, blue
