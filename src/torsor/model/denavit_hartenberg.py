"""A serial arm from a Denavit-Hartenberg table. Row i places frame i in frame i - 1:

    standard:   Rz(θ) Tz(d) Tx(a) Rx(α)
    modified:   Rx(α) Tx(a) Rz(θ) Tz(d)

The joint's coordinate adds to θ, or for a prismatic joint to d.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

from torsor.core.errors import ModelError, unknown_name
from torsor.model import values
from torsor.model.parts import ONE_AXIS_KINDS

if TYPE_CHECKING:
    from torsor.model.builder import ModelBuilder

_GEOMETRY = ("a", "alpha", "d", "theta")
_COLUMNS = (*_GEOMETRY, "kind")
_KINDS = (*ONE_AXIS_KINDS, "fixed")
_OF_LINK = ("mass", "com", "inertia", "shapes", "visuals")
_OF_JOINT = ("lower", "upper", "effort", "velocity", "damping", "friction", "armature")
_FIELDS = (*_COLUMNS, *_OF_LINK, *_OF_JOINT)


def rows_of(table: Any) -> list[dict[str, Any]]:
    """Each row's fields by name, with checked geometry and kind."""
    rows = table.tolist() if hasattr(table, "tolist") else table  # a SymPy matrix would iterate over its entries
    rows = list(rows) if _is_list(rows) else []
    if not rows:
        raise ModelError(f"the table must be a list of rows (a, alpha, d, theta), one for each joint; got {table!r}")
    return [_fields(f"row {number} of the table", row) for number, row in enumerate(rows, start=1)]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)


def _fields(what: str, row: Any) -> dict[str, Any]:
    if not isinstance(row, Mapping):
        entries = list(row) if _is_list(row) else []
        if len(entries) not in (len(_GEOMETRY), len(_COLUMNS)):
            raise ModelError(f"{what} must be (a, alpha, d, theta), perhaps with a kind, or a dictionary; got {row!r}")
        row = dict(zip(_COLUMNS, entries, strict=False))
    for field in row:
        if field not in _FIELDS:
            raise ModelError(f"{what} has an {unknown_name('field', field, _FIELDS)}")
    kind = row.get("kind", "revolute")
    if not (isinstance(kind, str) and kind in _KINDS):
        raise ModelError(f"{what} has an {unknown_name('kind', kind, _KINDS)}")
    return {**row, "kind": kind} | {name: values.number(f"{name} in {what}", row.get(name, 0)) for name in _GEOMETRY}


def add_arm(builder: ModelBuilder, rows: list[dict[str, Any]], modified: bool) -> None:
    """`link{i}` is frame i, and `joint{i}` moves it."""
    builder.add_link("link0")
    for i, row in enumerate(rows, start=1):
        joint, parent, child = f"joint{i}", f"link{i - 1}", f"link{i}"
        builder.add_link(child, **{field: row[field] for field in _OF_LINK if field in row})
        moving = {field: row[field] for field in _OF_JOINT if field in row}
        moving |= {"axis": (0, 0, 1), "xyz": (0, 0, row["d"]), "rpy": (0, 0, row["theta"])}
        normal: dict[str, Any] = {"xyz": (row["a"], 0, 0), "rpy": (row["alpha"], 0, 0)}
        on_axis = f"axis{i}"  # the frame between the two screws
        builder.add_link(on_axis)
        if modified:
            builder.add_joint(f"normal{i}", "fixed", parent, on_axis, **normal)
            builder.add_joint(joint, row["kind"], on_axis, child, **moving)
        else:
            builder.add_joint(joint, row["kind"], parent, on_axis, **moving)
            builder.add_joint(f"normal{i}", "fixed", on_axis, child, **normal)
