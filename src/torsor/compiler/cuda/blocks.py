"""An `Image` in a device's memory: its blocks, with every address in them resolved for each world."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any

import numpy as np

from torsor.compiler import addresses
from torsor.compiler.cuda import arrays, elementwise
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.cuda.driver import Allocation, Device
from torsor.compiler.cuda.elementwise import WARP, Port
from torsor.compiler.cuda.image import DATA, SIZE, Block, Image, address_fields, words_of
from torsor.compiler.llvm.device import ARENA_HEAD, FULL_FLAG, ROOM, USED
from torsor.compiler.memory import Memory, Records

Indices = np.ndarray[Any, Any]

FAULT, FULL_FLAGS = 0, {Block.OWN: 1, Block.WORK: 2}  # the words of a launch's status
RECORD = ARENA_HEAD // 8  # the word of an own row at which the world's record begins
_MOST_VIEWS = 256  # that are remembered, since each step asks for the same ones
_LINE = 128  # bytes of a GPU's cache line


def _watched_words(memory: Memory) -> tuple[Records, Indices, Indices]:
    """A view of the first record's words, and which of them are integers, and which pointers or spans."""
    numbers, pointers = [], []
    for field in address_fields(memory.stored, memory.form):
        if field.stored.kind is int:
            numbers.append(field.word)
        elif not field.is_buffer:
            pointers += [field.word] if field.is_pointer else [field.word + DATA, field.word + SIZE]
    return words_of(memory.records[:1])[0], np.array(numbers, int), np.array(pointers, int)


class Blocks:
    """A row's *head* is all of it but the buffers' items. `room` is the bytes for those, by block.

    `state` has the worlds' own rows. `backup` and `starts` are copies of them, whose addresses point into `state`.
    """

    def __init__(self, device: Device, image: Image, root: Memory, worlds: Memory, room: Mapping[Block, int]) -> None:
        self.device, self.image, self._root, self._worlds = device, image, root, worlds
        self._count = count = len(worlds.records)
        self._watched = [_watched_words(memory) for memory in (root, worlds)]
        self._signature = self._present_signature()
        self.strides = {block: -(-(len(image.contents[block]) + size) // _LINE) * _LINE for block, size in room.items()}
        self.state, self.backup = (Allocation(device, count * self.strides[Block.OWN]) for _ in range(2))
        self._work = Allocation(device, count * self.strides[Block.WORK])
        self._shared = Allocation(device, len(image.contents[Block.SHARED]))
        self._status, self._is_status_clear = arrays.empty(device, (1 + len(FULL_FLAGS),), np.int64), False
        self._everyone = arrays.uploaded(device, np.broadcast_to(True, count))
        self._extents = [(rows.ctypes.data, rows.shape[1], offset) for rows, offset in image.mirrored]
        self._views: dict[int, tuple[Records, DeviceArray]] = {}
        self.has_start = np.zeros(count, bool)

        device.upload(self._shared.address, self._resolved(Block.SHARED)[0])
        first, step, _ = self._work_words = self._resolved(Block.WORK)
        self._spread(0, first, step)
        self._sent_root: object = None
        first, step, self._is_address = self._resolved(Block.OWN)
        self._heads = first + step * np.arange(count)[:, None]  # as they were last seen
        for field in address_fields(worlds.stored, worlds.form):
            if field.is_buffer:
                self._is_address[RECORD + field.word + SIZE] = False  # the host may empty it

    @functools.cached_property
    def starts(self) -> Allocation:
        return Allocation(self.device, self.state.size)

    def _resolved(self, block: Block) -> tuple[Records, Records, Records]:
        """The first world's words, what each further world adds to them, and which of them are the device's own."""
        first = np.frombuffer(self.image.contents[block], np.int64).copy()
        step, is_address = np.zeros_like(first), np.zeros(len(first), bool)
        bases = {Block.OWN: self.state, Block.WORK: self._work, Block.SHARED: self._shared}
        for at, target in self.image.addresses.items():
            if at.block is block:
                word = at.offset // 8
                first[word], is_address[word] = target.offset, True
                if target.block:
                    first[word] += bases[target.block].address
                    step[word] = self.strides.get(target.block, 0)
        if block in FULL_FLAGS:
            flag = self._status[FULL_FLAGS[block]]._port.address
            first[[USED, ROOM, FULL_FLAG]] = first.nbytes, self.strides[block], flag
        return first, step, is_address

    def _spread(self, offset: int, first: Records, step: Records) -> None:
        """Write these words into every world's work space."""
        words = arrays.uploaded(self.device, np.stack([first, step]))
        ports = [Port(self._work.address + offset, (self.strides[Block.WORK], 8))]
        ports += [Port(words[k]._port.address, (0, 8)) for k in range(2)]
        elementwise.run(self.device, elementwise.SPREAD, (self._count, len(first)), *ports, Port(0, (1, 0)))

    def _present_signature(self) -> list[object]:
        signature: list[object] = [memory.records.tobytes() for memory in self.image.memories]
        for words, numbers, pointers in self._watched:
            signature += [words[pointers].tobytes(), *filter(addresses.is_known, words[numbers].tolist())]
        return signature

    def is_current(self) -> bool:
        """Whether the host's records still lead where they did, and those that they lead to are unchanged."""
        return self._signature == self._present_signature()

    def _move(self, lines: tuple[str, ...], packed: DeviceArray, worlds: Indices) -> None:
        offsets = arrays.uploaded(self.device, worlds.astype(np.int64) * self.strides[Block.OWN])
        ports = packed._port, Port(self.state.address, (0, 8)), Port(offsets._port.address, (8, 0))
        elementwise.run(self.device, lines, packed.shape, *ports)

    def fetch(self, worlds: Indices) -> None:
        """Bring these worlds' heads into the host's arrays, which keep their own addresses."""
        packed = arrays.empty(self.device, (len(worlds), self._heads.shape[1]), np.int64)
        self._move(elementwise.GATHER, packed, worlds)
        self._heads[worlds] = heads = np.asarray(packed)
        found = np.where(self._is_address, self._host_heads(worlds), heads).view(np.uint8)
        for rows, offset in self.image.mirrored:
            rows[worlds] = found[:, offset : offset + rows.shape[1]]

    def _host_heads(self, worlds: Indices) -> Records:
        heads: Records = self._heads[worlds]
        for rows, offset in self.image.mirrored:
            heads.view(np.uint8)[:, offset : offset + rows.shape[1]] = rows[worlds]
        return heads

    def heads_of(self, worlds: Indices) -> Records:
        """From the host's arrays, with the device's addresses."""
        return np.where(self._is_address, self._heads[worlds], self._host_heads(worlds))

    def send(self, worlds: Indices, heads: Records) -> None:
        self._move(elementwise.SCATTER, arrays.uploaded(self.device, heads), worlds)

    def view(self, host: Records) -> DeviceArray:
        """The device's own copy of a view of the host's arrays, whose first axis is the world."""
        if id(host) not in self._views:
            if len(self._views) == _MOST_VIEWS:
                self._views.clear()
            self._views[id(host)] = host, self._new_view(host)
        return self._views[id(host)][1]

    def _new_view(self, host: Records) -> DeviceArray:
        if not host.size:
            return arrays.empty(self.device, host.shape, host.dtype)
        address = host.ctypes.data
        for first, size, offset in self._extents:
            if 0 <= (within := address - first) < size:
                port = Port(self.state.address + offset + within, (self.strides[Block.OWN], *host.strides[1:]))
                return DeviceArray(self.device, port, host.shape, host.dtype, self.state)
        raise LookupError("that array is no part of the worlds' state")

    def cells(self, host: Records) -> Indices:
        """Where such a view lies in a world's row: the offset of each of its pieces that is as wide as a real."""
        view, real_bytes = self.view(host), self._worlds.form.real_bytes
        offsets = np.array(view._port.address - self.state.address)
        for length, stride in zip(view.shape[1:], view._port.strides[1:], strict=True):
            offsets = np.add.outer(offsets, stride * np.arange(length))
        cells: Indices = np.add.outer(offsets, np.arange(0, host.itemsize, real_bytes)).ravel()
        return cells

    def distribute(self, values: DeviceArray, places: DeviceArray, mask: DeviceArray) -> None:
        """Round doubles into the rows of a mask. `places` has some `cells`, and the offset in `values` for each."""
        ports = [Port(self.state.address, (self.strides[Block.OWN], 0))]
        ports += [Port(values._port.address, (values._port.strides[0], 0))]
        ports += [Port(places._port.address + k * places._port.strides[0], (0, 8)) for k in range(2)]
        ports += [Port(mask._port.address, (*mask._port.strides, 0))]
        lines = elementwise.DISTRIBUTE[self._worlds.form.real_bytes]
        elementwise.run(self.device, lines, (self._count, places.shape[1]), *ports)

    def copy(self, target: Allocation, source: Allocation, mask: DeviceArray | None = None) -> None:
        """Of own rows, as far as they are used: all, or those of a mask."""
        chosen = (self._everyone if mask is None else mask)._port
        ports = [Port(each.address, (self.strides[Block.OWN], 0)) for each in (target, source)]
        ports += [Port(chosen.address, (*chosen.strides, 0)), Port(0, (0, 8))]
        elementwise.run(self.device, elementwise.COPY_ARENAS, (self._count, WARP), *ports)

    def set_root(self, fields: Mapping[str, int]) -> None:
        """Give every thread the host's root record as it is now, but for these fields."""
        if (wanted := (self._root.records.tobytes(), fields)) == self._sent_root:
            return
        record, start = self._root.records.copy(), self.image.root.offset // 8
        (words,) = words_of(record)
        first, step, is_address = (each[start : start + len(words)] for each in self._work_words)
        words[is_address] = first[is_address]
        for path, value in fields.items():
            functools.reduce(np.ndarray.__getitem__, path.split("."), record)[...] = value
        self._sent_root = None
        self._spread(self.image.root.offset, words, step)
        self._sent_root = wanted

    def run(self, function: c_void_p) -> Records:
        """Launch what `link` gave, wait for it, and give its status."""
        status, root = self._status._port.address, self._work.address + self.image.root.offset
        if not self._is_status_clear:
            self.device.upload(status, np.zeros(self._status.shape, np.int64))
        self._is_status_clear = False
        self.device.launch(function, self._count, WARP, (self._count, root, self.strides[Block.WORK], status))
        found = self.device.download(status, self._status.shape, np.int64)
        self._is_status_clear = not np.count_nonzero(found)
        return found
