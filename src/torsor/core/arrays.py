"""Checks on array arguments. An argument's shape is its batch axes followed by the shape of one item."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torsor.core.errors import TorsorError

Array = np.ndarray[Any, np.dtype[np.float64]]
Shape = tuple[int, ...]


def is_on_device(value: object) -> bool:
    """Whether it is some library's array on a GPU."""
    try:
        return hasattr(value, "__cuda_array_interface__")
    except (RuntimeError, TypeError, KeyError):  # it is one, which its library will not share
        return True


def as_real(name: str, value: object, item: Shape = ()) -> np.ndarray[Any, Any]:
    """`value` as an array of real numbers whose last axes are `item`. An array is neither copied nor cast."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = np.array([float(entry) for entry in array.flat]).reshape(array.shape)
    except (TypeError, ValueError, OverflowError) as error:
        if is_on_device(value):
            raise TorsorError(f"{name} is on a GPU, and is needed on the host here; copy it to NumPy") from None
        raise TorsorError(f"{name} must be an array of real numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        found = {"c": "complex numbers", "U": "text", "S": "text"}.get(array.dtype.kind, str(array.dtype))
        raise TorsorError(f"{name} must be an array of real numbers, but it holds {found}")
    if item and array.shape[-len(item) :] != item:
        raise TorsorError(f"{name} must have shape (..., {', '.join(map(str, item))}), but has shape {array.shape}")
    return array


def all_true(flags: np.ndarray[Any, Any]) -> bool:
    """As `flags.all()`, in a third of the time for a few of them."""
    return bool(np.count_nonzero(flags) == flags.size)


def as_finite(name: str, value: object, item: Shape = ()) -> Array:
    """`value` as a float64 array of finite numbers whose last axes are `item`."""
    array = as_real(name, value, item).astype(np.float64, copy=False)
    finite = np.isfinite(array)
    if not all_true(finite):
        index = tuple(int(i) for i in np.unravel_index(np.argmin(finite), array.shape))
        split = array.ndim - len(item)
        raise TorsorError(not_finite_message(name, index[split:], array[index]) + in_row(index[:split]))
    return array


def as_item(name: str, value: object, item: Shape) -> Array:
    """`value` as one finite item, without batch axes."""
    array = as_real(name, value)
    if array.shape != item:
        wanted = f"have shape {item}" if item else "be one number"
        raise TorsorError(f"{name} must {wanted}, but has shape {array.shape}")
    return as_finite(name, array, item)


def not_finite_message(name: str, entry: Shape, value: float) -> str:
    place = f"{name}[{', '.join(map(str, entry))}]" if entry else "it"
    return f"{name} must be finite, but {place} is {value}"


def in_row(row: Shape) -> str:
    """The end of a message that names a batch row; empty without batch axes."""
    if not row:
        return ""
    return f" (batch row {row[0] if len(row) == 1 else row})"


def broadcast_batches(batches: Mapping[str, Shape]) -> Shape:
    """The common shape of the named arguments' batch axes."""
    distinct = set(batches.values()) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        found = ", ".join(f"{name} has {shape}" for name, shape in batches.items() if shape)
        raise TorsorError(f"the batch axes do not broadcast: {found}") from None
