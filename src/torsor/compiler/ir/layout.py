"""Where each field of a record lies, for a number of lanes and a width of the reals. NumPy's dtypes describe it."""

from __future__ import annotations

import enum
import functools
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.ir import records
from torsor.compiler.ir.records import VALUE_TYPES, Field, Record, fields_of, is_record, item_of


class Format(NamedTuple):
    """How many worlds run side by side, and the bytes of a real. Integers have 8, and truth values those of a real."""

    lanes: int = 1
    real_bytes: int = 8

    @property
    def real(self) -> np.dtype[Any]:
        return np.dtype(f"f{self.real_bytes}")


class Storage(enum.Enum):
    LANES = enum.auto()  # each number is a vector, with an entry for each lane
    UNMASKED = enum.auto()  # the same, but assignments need not spare the lanes that are not running
    SINGLE = enum.auto()  # each number stands once


class Stored(NamedTuple):
    """A type, and how it is stored."""

    kind: Any
    storage: Storage

    def holding(self, field: Field) -> Stored:
        if self.storage is Storage.SINGLE or field.marks & {records.SHARED, records.SEPARATE}:
            return Stored(field.kind, Storage.SINGLE)
        return Stored(field.kind, Storage.UNMASKED if records.UNMASKED in field.marks else self.storage)

    def field(self, name: str) -> Stored:
        return self.holding(fields_of(self.kind)[name])

    def is_separate(self, name: str) -> bool:
        """Whether the field stands once for each lane."""
        return self.storage is not Storage.SINGLE and records.SEPARATE in fields_of(self.kind)[name].marks

    @property
    def item(self) -> Stored:
        return Stored(item_of(self.kind), self.storage)


class Address:
    """The kind of a value that points to memory."""


class Header(Record):
    """What a span or a buffer is in the record that holds it."""

    data: Address
    size: int
    capacity: int
    allocation: Address  # what the allocator gave; `data` is aligned within it


HEADER = Stored(Header, Storage.SINGLE)


def header_tag(field: str, item: Stored) -> str:
    """The headers of sequences with different items never overlap, so changing one leaves another's address valid."""
    return f"{field} for {item.kind.__name__}"


@functools.cache
def dtype_of(stored: Stored, form: Format) -> np.dtype[Any]:
    """In lanes, a number gains a last axis for them, even if there is only one."""
    kind, lanes = stored.kind, () if stored.storage is Storage.SINGLE else (form.lanes,)
    if item_of(kind):
        return dtype_of(HEADER, form)
    if is_record(kind):
        return _record_dtype(stored, form)
    if kind in VALUE_TYPES:
        return np.dtype((f"f{form.real_bytes}", VALUE_TYPES[kind].shape + lanes))
    codes = {float: f"f{form.real_bytes}", bool: f"i{form.real_bytes}", int: "i8", Address: "u8"}
    return np.dtype((codes[kind], lanes))


def single_dtype(kind: Any, real_bytes: int = 8) -> np.dtype[Any]:
    """Of a type that is stored once."""
    return dtype_of(Stored(kind, Storage.SINGLE), Format(1, real_bytes))


@functools.cache
def alignment_of(stored: Stored, form: Format) -> int:
    if item_of(stored.kind):
        return 8
    if is_record(stored.kind):
        return max(_member(stored, name, form)[1] for name in fields_of(stored.kind))
    return int(dtype_of(stored, form).base.itemsize) * (1 if stored.storage is Storage.SINGLE else form.lanes)


def _member(record: Stored, name: str, form: Format) -> tuple[np.dtype[Any], int]:
    """A field's dtype and alignment."""
    if records.POINTER in fields_of(record.kind)[name].marks:
        return np.dtype("u8"), 8
    dtype = dtype_of(record.field(name), form)
    return np.dtype((dtype, (form.lanes,))) if record.is_separate(name) else dtype, alignment_of(
        record.field(name), form
    )


def _record_dtype(record: Stored, form: Format) -> np.dtype[Any]:
    """Fields of a wider alignment come first, so that there are no gaps. Otherwise they keep their order."""
    members = {name: _member(record, name, form) for name in fields_of(record.kind)}
    offsets, size = {}, 0
    for name in sorted(members, key=lambda name: -members[name][1]):
        offsets[name], size = size, size + members[name][0].itemsize
    return np.dtype(
        {
            "names": list(members),
            "formats": [dtype for dtype, _ in members.values()],
            "offsets": [offsets[name] for name in members],
            "itemsize": size + -size % alignment_of(record, form),
        }
    )


def offset_of(record: Stored, name: str, form: Format) -> int:
    fields: Any = dtype_of(record, form).fields
    return int(fields[name][1])
