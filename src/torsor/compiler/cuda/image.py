"""A graph of `Memory`s, laid out for a GPU on which each world has a thread.

The host runs many worlds on one thread's work space. Here all that a thread can reach is sorted into three blocks:

- `OWN`, a row for each world: its record, its spans, and its rows of other arrays. This is all of its state.
- `WORK`, a row for each world: the root record, the other spans from `new_spans`, and the memories that are linked.
- `SHARED`, once: what is attached, and `Constant` records with all that they lead to.

Each row is an arena for its buffers. Nothing here knows the step's records, so what is added to them comes along.
"""

from __future__ import annotations

import ctypes
import enum
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.compiler import addresses
from torsor.compiler.cuda.code import Callee
from torsor.compiler.ir.layout import Format, Stored, dtype_of, offset_of
from torsor.compiler.ir.records import POINTER, Buffer, Constant, fields_of, is_record, item_of
from torsor.compiler.llvm.device import ALIGNMENT, ARENA_HEAD
from torsor.compiler.memory import Memory, Records

DATA, SIZE, CAPACITY, ALLOCATION = range(4)  # the words of a `Header`


class Block(enum.Enum):
    OWN = enum.auto()
    WORK = enum.auto()
    SHARED = enum.auto()


class Place(NamedTuple):
    """Bytes from the start of a block, or of a world's row in it. Without a block it is a plain number."""

    block: Block | None
    offset: int


class Field(NamedTuple):
    """One that may hold an address."""

    path: str
    word: int  # of 8 bytes, from the start of the outermost record
    stored: Stored
    is_pointer: bool = False
    is_buffer: bool = False


@functools.cache
def address_fields(stored: Stored, form: Format) -> list[Field]:
    """The pointers, spans, buffers and integers of a type, in a format of one lane."""
    if not is_record(stored.kind):
        if item_of(stored.kind):
            return [Field("", 0, stored, is_buffer=issubclass(stored.kind.__origin__, Buffer))]
        return [Field("", 0, stored)] if stored.kind is int else []
    found = []
    for name, (_, marks) in fields_of(stored.kind).items():
        word, member = offset_of(stored, name, form) // 8, stored.field(name)
        for each in [Field("", 0, member, is_pointer=True)] if POINTER in marks else address_fields(member, form):
            found.append(each._replace(path=f"{name}.{each.path}".rstrip("."), word=word + each.word))
    return found


def words_of(records: Records) -> Records:
    """A view of contiguous records, with a row of words for each."""
    return records.reshape(len(records), -1).view(np.uint8).view(np.int64)


class Mirrored(NamedTuple):
    """The bytes of one of the host's arrays, with a row for each world, and where that is in the world's `OWN`."""

    rows: Records
    offset: int


class Image:
    """`root` is one record, which leads to `worlds`. `rows` are further arrays with a row for each world.

    `contents` has each block's bytes, with the first world's for `OWN`. `addresses` says what belongs in the words that
    hold one. `callees` are numbered from 1.
    """

    def __init__(self, root: Memory, worlds: Memory, rows: Sequence[Records]) -> None:
        self._form, self._worlds = root.form, worlds.address
        self.contents = {block: bytearray(0 if block is Block.SHARED else ARENA_HEAD) for block in Block}
        self.addresses: dict[Place, Place] = {}
        self.callees: list[Callee] = []
        self.memories: list[Memory] = []  # that were found on the way
        self._placed: dict[tuple[int, int], Place] = {}  # by the host's address and size
        self._own: dict[int, Place] = {}
        self.mirrored: list[Mirrored] = []
        for array in (worlds.records, *worlds.own_spans.values(), *rows):
            if array.size:
                self._own[array.ctypes.data] = place = self._append(Block.OWN, array[:1].tobytes())
                self.mirrored.append(Mirrored(array.reshape(len(array), -1).view(np.uint8), place.offset))
        self._follow(self._own[worlds.address], worlds.stored, worlds.records[:1].tobytes(), 1)
        self.root = self._copy(Block.WORK, root.stored, root.address, 1)

    def _append(self, block: Block, contents: bytes) -> Place:
        place = Place(block, len(self.contents[block]))
        self.contents[block] += contents + bytes(-len(contents) % ALIGNMENT)
        return place

    def _copy(self, block: Block, stored: Stored, address: int, count: int) -> Place:
        """Of some records of the host, and of all that they lead to."""
        key = address, count * dtype_of(stored, self._form).itemsize
        if key not in self._placed:
            contents = ctypes.string_at(*key)
            self._placed[key] = place = self._append(block, contents)
            self._follow(place, stored, contents, count)
        return self._placed[key]

    def _follow(self, place: Place, stored: Stored, contents: bytes, count: int) -> None:
        if not (fields := address_fields(stored, self._form)):
            return
        records = np.frombuffer(contents, np.int64).reshape(count, -1)
        for field in fields:
            is_number = field.stored.kind is int
            column = records[:, field.word]
            for index in np.flatnonzero(addresses.are_known(column)) if is_number else range(count):
                at = Place(place.block, place.offset + 8 * (int(index) * records.shape[1] + field.word))
                words = records[index, field.word : field.word + 4].tolist()
                if is_number or field.is_pointer:
                    self.addresses[at] = self._target(place.block, words[0])
                elif field.is_buffer and place.block is not Block.SHARED:
                    self._buffer(at, field, words[DATA], words[SIZE])
                else:
                    count_here = 1 if words[DATA] == self._worlds else words[SIZE]  # a thread sees only its own world
                    self.addresses[at] = self._items(place.block, field, words[DATA], count_here)
                    self.addresses[at._replace(offset=at.offset + 8 * SIZE)] = Place(None, count_here)
                    self.addresses[at._replace(offset=at.offset + 8 * ALLOCATION)] = Place(None, 0)

    def _target(self, source: Block | None, address: int) -> Place:
        if callee := addresses.code.get(address):
            if callee not in self.callees:
                self.callees.append(callee)
            return Place(None, self.callees.index(callee) + 1)
        if not address:
            return Place(None, 0)
        memory = addresses.memories[address]
        self.memories.append(memory)
        is_constant = source is Block.SHARED or issubclass(memory.stored.kind, Constant)
        return self._copy(Block.SHARED if is_constant else Block.WORK, memory.stored, address, len(memory.records))

    def _items(self, source: Block | None, field: Field, address: int, count: int) -> Place:
        if not count:
            return Place(None, 0)
        if address in self._own:
            if address != self._worlds:
                size = count * dtype_of(field.stored.item, self._form).itemsize
                self._follow(self._own[address], field.stored.item, ctypes.string_at(address, size), count)
            return self._own[address]
        is_work = source is not Block.SHARED and (address in addresses.spans or address in addresses.memories)
        return self._copy(Block.WORK if is_work else Block.SHARED, field.stored.item, address, count)

    def _buffer(self, at: Place, field: Field, address: int, count: int) -> None:
        """Those of the worlds' own records start empty, and get their items later, world by world."""
        count = count if at.block is Block.WORK else 0
        items = self._copy(Block.WORK, field.stored.item, address, count) if count else Place(None, 0)
        header = {DATA: items, SIZE: Place(None, count), CAPACITY: Place(None, count), ALLOCATION: Place(at.block, 0)}
        self.addresses |= {at._replace(offset=at.offset + 8 * word): value for word, value in header.items()}
