"""Checks on the tables that describe a surface: a mesh's vertices and faces, and a height field's heights."""

import hashlib
import reprlib
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import ModelError

MOST_HEIGHTS = 8192 * 8192
_LARGEST = 1e50  # m. Beyond it, volumes and inertias overflow.


def _table(what: str, given: Any, form: str, kinds: str) -> Any:
    try:
        table = np.asarray(given)
    except ValueError:  # rows of different lengths
        table = np.array(None)
    if table.size == 0:
        raise ModelError(f"{what} is empty; it must be {form}")
    if table.ndim != 2 or table.dtype.kind not in kinds:
        shown = f"an array of {given.dtype}, {given.shape}" if isinstance(given, np.ndarray) else reprlib.repr(given)
        raise ModelError(f"{what} must be {form}, got {shown}")
    return table


def _frozen(table: Any, dtype: type) -> Any:
    """One that is already so is shared, not copied."""
    if table.flags.writeable or table.dtype != dtype or table.base is not None or not table.flags.c_contiguous:
        table = np.array(table, dtype, order="C")
        table.flags.writeable = False
    return table


def _finite(what: str, table: Any) -> Array:
    numbers: Array = _frozen(table, np.float64)
    if not max(-numbers.min(), numbers.max()) < _LARGEST:
        i, j = np.unravel_index(np.argmin(np.abs(numbers) < _LARGEST), numbers.shape)
        raise ModelError(f"{what} must be finite numbers, but entry [{i}][{j}] is {numbers[i, j]}")
    return numbers


def checked_heights(what: str, given: Any) -> Array:
    table = _table(what, given, "rows of numbers, all of one length", "fiu")
    rows, columns = table.shape
    if min(rows, columns) < 2:
        raise ModelError(f"{what} must have at least 2 x 2 numbers, for the corners, got {rows} x {columns}")
    refuse_too_many_heights(what, rows, columns)
    return _finite(what, table)


def refuse_too_many_heights(what: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_HEIGHTS:
        raise ModelError(
            f"{what} has {rows:,} x {columns:,} numbers, and the limit is {MOST_HEIGHTS:,} in all; use a coarser grid"
        )


def checked_vertices(what: str, given: Any) -> Array:
    table = _table(what, given, form := "rows of 3 numbers, [x, y, z]", "fiu")
    if table.shape[1] != 3:
        raise ModelError(f"{what} must be {form}, got rows of {table.shape[1]}")
    return _finite(what, table)


def checked_faces(what: str, given: Any) -> Any:
    table = _table(what, given, form := "rows of 3 whole numbers, which count the vertices from 0", "iu")
    if table.shape[1] != 3:
        raise ModelError(f"{what} must be {form}, got rows of {table.shape[1]}")
    return _frozen(table, np.int64)


def digest_of(*tables: Any) -> str:
    """Stands for arrays, or None, where shapes are compared."""
    digest = hashlib.sha256()
    for table in tables:
        if table is not None:
            digest.update(repr(table.shape).encode())
            digest.update(table.data)
    return digest.hexdigest()
