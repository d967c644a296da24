"""Height fields and triangle meshes in the form that collision detection reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.collision.space import HEIGHT_FIELD, TRIANGLES, BoundsTree, Terrain, TerrainNode, Triangle
from torsor.collision.tree import build_tree, fit_tree
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import Shared, procedure
from torsor.compiler.unit import Unit
from torsor.core.arrays import Array
from torsor.formats.heights import read_heights
from torsor.formats.meshes import triangles_of
from torsor.model.shapes import HeightField, Mesh

FIELD_DEPTH = 1000.0  # m. A height field is solid to so far beneath its lowest point
_LEAF = 4  # triangles at most

_TABLES = {"items": single_dtype(Terrain), "heights": np.dtype(float)}
_TABLES |= {"nodes": single_dtype(TerrainNode), "triangles": single_dtype(Triangle)}


class PreparedTerrain(NamedTuple):
    tables: dict[str, Records]  # some of the spans of `Terrains`, with indices from their own starts
    centre: Array  # the origin of its axes, in its shape's frame
    half: Array  # of a box about that origin which holds it


@procedure
def _arrange(tree: Shared[BoundsTree]) -> None:
    build_tree(tree)
    fit_tree(tree)


_TREE = Unit(_arrange)


def _item(kind: int, **fields: object) -> Records:
    item: Records = np.zeros(1, _TABLES["items"])
    for name, value in (fields | {"kind": kind}).items():
        item[name] = value
    return item


def _prepared_field(field: HeightField) -> PreparedTerrain:
    heights, (x, y) = read_heights(field), field.size
    (rows, columns), lowest, highest = heights.shape, heights.min(), heights.max()
    item = _item(HEIGHT_FIELD, rows=rows, columns=columns, cells_per_x=(rows - 1) / x, cells_per_y=(columns - 1) / y)
    item["low"], item["high"] = (-x / 2, -y / 2, lowest), (x / 2, y / 2, highest)
    half = np.array([x / 2, y / 2, max(-lowest, highest) + FIELD_DEPTH])
    return PreparedTerrain({"items": item, "heights": heights.reshape(-1)}, np.zeros(3), half)


def _tree_over(corners: Array) -> tuple[Records, Records]:
    """The nodes of a tree of boxes that is cut off at leaves of a few triangles, and the triangles' order in it."""
    tree = Memory(BoundsTree, single=True)
    boxes, (p, q, r) = tree.resize("boxes", len(corners)), corners.swapaxes(0, 1)
    boxes["low"], boxes["high"] = np.minimum(np.minimum(p, q), r), np.maximum(np.maximum(p, q), r)
    _TREE.build(Format()).run(_arrange, tree)
    whole = tree.items("nodes")
    counts, is_kept = whole["count"].copy(), np.zeros(len(whole), bool)
    parents = np.flatnonzero(counts > _LEAF)
    is_kept[0] = is_kept[parents + 1] = is_kept[parents + 2 * counts[parents + 1]] = True
    kept, before = np.flatnonzero(is_kept), np.append(0, np.cumsum(is_kept))
    nodes: Records = np.zeros(len(kept), _TABLES["nodes"])
    nodes["bounds"], nodes["first"] = whole["bounds"][kept], whole["first"][kept]
    nodes["end"] = nodes["first"] + np.where(counts[kept] > _LEAF, 0, counts[kept])
    nodes["after"] = before[kept + 2 * counts[kept] - 1]
    return nodes, tree.items("leaves").copy()


def _prepared_mesh(mesh: Mesh) -> PreparedTerrain:
    vertices, faces = triangles_of(mesh)
    centre, half = (vertices.max(axis=0) + vertices.min(axis=0)) / 2, np.ptp(vertices, axis=0) / 2
    corners = (vertices - centre)[faces]
    nodes, order = _tree_over(corners)
    triangles = corners[order].reshape(-1).view(_TABLES["triangles"])
    item = _item(TRIANGLES, end=len(nodes), low=-half, high=half)
    return PreparedTerrain({"items": item, "nodes": nodes, "triangles": triangles}, centre, half)


def prepare_terrain(shape: HeightField | Mesh) -> PreparedTerrain:
    return _prepared_field(shape) if isinstance(shape, HeightField) else _prepared_mesh(shape)


def joined_terrains(terrains: Sequence[PreparedTerrain]) -> dict[str, Records]:
    """The spans of `Terrains`, with these one after another. It changes their indices in place."""
    tables: dict[str, list[Records]] = {name: [] for name in _TABLES}
    before = dict.fromkeys(tables, 0)
    for own, _, _ in terrains:
        for field in ("first", "end"):
            own["items"][field] += before["nodes" if "nodes" in own else "heights"]
            if "nodes" in own:
                own["nodes"][field] += before["triangles"]
        if "nodes" in own:
            own["nodes"]["after"] += before["nodes"]
        for name, table in own.items():
            tables[name].append(table)
            before[name] += len(table)
    return {name: np.concatenate(parts) if len(parts) > 1 else parts[0] for name, parts in tables.items() if parts}
