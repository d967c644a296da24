"""Records in memory that compiled procedures work on, as Python sees them: NumPy's structured arrays."""

from __future__ import annotations

import copy
import ctypes
import functools
import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from torsor.compiler import addresses
from torsor.compiler.ir.layout import Format, Storage, Stored, dtype_of
from torsor.compiler.ir.records import POINTER, Buffer, fields_of, is_record, item_of
from torsor.compiler.llvm.text import CACHE_LINE

Records = np.ndarray[Any, Any]

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

_allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(("PyMem_RawCalloc", ctypes.pythonapi))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Records:
    memory = np.zeros(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def narrowed(items: Records, dtype: np.dtype[Any]) -> Records:
    """A copy of numbers or records, with narrower reals. What is finite stays so."""
    if not dtype.names:
        if dtype == np.float32 and (np.abs(items) > _LARGEST_FLOAT32).any():
            items = np.where(np.isinf(items), items, items.clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32))
        return items.astype(dtype, order="C")
    result = np.zeros(items.shape, dtype)
    for name in dtype.names:
        result[name] = narrowed(items[name], dtype[name].base)
    return result


class Memory:
    """`count` records of one type, at first all zeros with empty spans. It keeps alive all that they point to.

    A field is named by its path, such as "space.colliders". In lanes each number has a last axis for them; a record
    that is `single` has none.
    """

    def __init__(self, record: type, form: Format = Format(), count: int = 1, *, single: bool = False) -> None:  # noqa: B008
        self.form, self.stored = form, Stored(record, Storage.SINGLE if single else Storage.LANES)
        self.records = aligned_zeros((count,), dtype_of(self.stored, form))
        self.address: int = self.records.ctypes.data
        self._targets: dict[str, object] = {}
        self._fields: dict[str, Records] = {}
        self.own_spans: dict[str, Records] = {}  # from `new_spans`, unless they are shared
        self._watcher: Callable[[], Callable[[], None] | None] = lambda: None
        addresses.memories[self.address] = self
        if buffers := [self[path] for path in _buffer_paths(record)]:
            weakref.finalize(self, _free_buffers, buffers).atexit = False

    def __getitem__(self, path: str) -> Records:
        """A field of every record."""
        if path not in self._fields:
            self._fields[path] = functools.reduce(np.ndarray.__getitem__, path.split("."), self.records)
        return self._fields[path]

    def __setitem__(self, path: str, values: Any) -> None:
        self[path][...] = values

    def part(self, records: slice) -> Memory:
        """Some of the records, whose spans and pointers can then be set apart from the others'."""
        part = copy.copy(self)
        part.records, part._targets, part._fields, part.own_spans = self.records[records], {"": self}, {}, {}
        part.address = part.records.ctypes.data
        return part

    def _item_dtype(self, path: str) -> np.dtype[Any]:
        return _item_dtype(self.stored, path, self.form)

    def new_spans(self, path: str, length: int, *, shared: bool = False) -> Records:
        """Give each record's span `length` items, and return them with the axes (record, item).

        With `shared`, the same items serve all records, and the first axis has one entry.
        """
        items = aligned_zeros((1 if shared else len(self.records), length), self._item_dtype(path))
        self._point(path, items, length, 0 if shared else items.strides[0])
        addresses.spans[items.ctypes.data] = items
        if not shared:
            self.own_spans[path] = items
        return items

    def attach(self, path: str, items: Records) -> None:
        """Let every record's span be these items, which lie one after another.

        They are not copied, unless they are a table in float64 and these records are in float32.
        """
        wanted = self._item_dtype(path)
        if items.dtype != wanted.base and items.dtype == _item_dtype(self.stored, path, Format(self.form.lanes)).base:
            items = narrowed(items, wanted.base)
        if (items.dtype, items.shape[1:]) != (wanted.base, wanted.shape) or not items.flags.c_contiguous:
            raise TypeError(f"{path} takes a contiguous array of {wanted}, not one of {items.dtype} {items.shape}")
        self._point(path, items, len(items), 0)

    def call_before_repointing(self, method: Callable[[], None]) -> None:
        """Whenever a span is about to get other items. The method's object is not kept alive."""
        self._watcher = weakref.WeakMethod(method)

    def _point(self, path: str, items: Records, length: int, stride: int) -> None:
        if method := self._watcher():
            method()
        header, self._targets[path] = self[path], items
        offsets = stride * np.arange(len(header), dtype=np.uint64) if stride else 0
        header["data"], header["size"] = items.ctypes.data + offsets, length

    def link(self, path: str, target: Memory) -> None:
        """Let every record's `Pointer` lead to the first record of another memory, or of its copy in this width."""
        target = target.in_width(self.form.real_bytes)
        self[path], self._targets[path] = target.address, target

    def in_width(self, real_bytes: int) -> Memory:
        """Itself; or of one record in float64, a copy in float32 with all that it points to."""
        if real_bytes == self.form.real_bytes:
            return self
        kind, storage = self.stored
        other = Memory(kind, Format(self.form.lanes, real_bytes), single=storage is Storage.SINGLE)
        other.records[...] = narrowed(self.records, other.records.dtype)
        for path in _buffer_paths(kind):
            other[path], items = 0, self.items(path)
            other.resize(path, len(items))[...] = narrowed(items, other._item_dtype(path).base)
        for path, target in self._targets.items():
            if isinstance(target, Memory):
                other.link(path, target)
            else:
                other.attach(path, self.items(path))
        return other

    def items(self, path: str, record: int = 0, lane: int = 0) -> Records:
        """A view of a span's or a buffer's items, which is valid until a buffer next grows. Of one lane's own."""
        header, dtype = self._header(path, record, lane), self._item_dtype(path)
        if not header["size"]:
            return np.zeros(0, dtype)
        memory: Any = (ctypes.c_char * (int(header["size"]) * dtype.itemsize)).from_address(int(header["data"]))
        memory.owner = self
        return np.ndarray(int(header["size"]), dtype, memory)

    def resize(self, path: str, length: int, record: int = 0, lane: int = 0) -> Records:
        """Give a buffer `length` items of zeros in place of its own, and return them."""
        header, size = self._header(path, record, lane), length * self._item_dtype(path).itemsize
        if not (allocation := _allocate(1, size + CACHE_LINE)):
            raise MemoryError
        old = int(header["allocation"])
        header[()] = (allocation + -allocation % CACHE_LINE, length, length, allocation)
        _free(old)
        return self.items(path, record, lane)

    def release(self, path: str) -> None:
        """Free the memory of this buffer in every record, and leave it empty."""
        old = self[path].copy()
        self[path] = 0
        _free_buffers([old[old["allocation"] != 0]])

    def _header(self, path: str, record: int, lane: int) -> Records:
        header: Records = self[path][record : record + 1].reshape(-1)[lane : lane + 1].reshape(())
        return header


@functools.cache
def _item_dtype(record: Stored, path: str, form: Format) -> np.dtype[Any]:
    return dtype_of(functools.reduce(Stored.field, path.split("."), record).item, form)


@functools.cache
def _buffer_paths(record: type) -> list[str]:
    paths = []
    for name, (kind, marks) in fields_of(record).items():
        if item_of(kind) and issubclass(kind.__origin__, Buffer):
            paths.append(name)
        elif is_record(kind) and POINTER not in marks:
            paths += [f"{name}.{path}" for path in _buffer_paths(kind)]
    return paths


def _free_buffers(headers: list[Records]) -> None:
    for header in headers:
        for allocation in header["allocation"].ravel().tolist():
            _free(allocation)
