"""Worlds that stay on a GPU. The host has a copy, into which it fetches only the worlds that it is going to change."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from ctypes import c_void_p

import numpy as np

from torsor.compiler.cuda import arrays, code
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.cuda.blocks import FAULT, FULL_FLAGS, RECORD, Blocks, Indices
from torsor.compiler.cuda.driver import Device
from torsor.compiler.cuda.image import ALLOCATION, CAPACITY, DATA, SIZE, Block, Image, address_fields, words_of
from torsor.compiler.ir.layout import dtype_of
from torsor.compiler.llvm.device import ALIGNMENT, USED
from torsor.compiler.memory import Memory, Records
from torsor.compiler.unit import CheckFailed, UnitEntry

# For each world's buffers, in reals. It doubles whenever one world needs more
FIRST_ROOM = {Block.OWN: 2 << 10, Block.WORK: 8 << 10}


class Resident:
    """`root` and `worlds` are as for an `Image`. Host code may use a world's memory from `fetch` until `blocks`.

    The items of a fetched world's buffers stay on the device: the host may empty such a buffer or `resize` it, but must
    not read it. Whatever else the root leads to is sent again when one of its records has changed.
    """

    def __init__(self, device: Device, root: Memory, worlds: Memory) -> None:
        self.device, self._root, self._worlds, self._count = device, root, worlds, len(worlds.records)
        buffers = (each for each in address_fields(worlds.stored, worlds.form) if each.is_buffer)
        self._item_sizes = {each: dtype_of(each.stored.item, worlds.form).itemsize for each in buffers}
        self._room = {block: reals * worlds.form.real_bytes for block, reals in FIRST_ROOM.items()}
        self._rows: dict[str, Records] = {}
        self._blocks: Blocks | None = None
        self._is_fetched = np.ones(self._count, bool)
        self._functions: dict[UnitEntry, tuple[c_void_p, list[str | None]]] = {}
        worlds.call_before_repointing(self._dissolve)

    @property
    def is_on_device(self) -> bool:
        return self._blocks is not None

    def add_rows(self, name: str, array: Records) -> None:
        """A contiguous array with a row for each world, which is then part of that world's state."""
        self._dissolve()
        self._rows[name] = array

    def fetch(self, worlds: Indices) -> None:
        if self._blocks and len(missing := worlds[~self._is_fetched[worlds]]):
            self._blocks.fetch(missing)
            self._is_fetched[missing] = True

    def _dissolve(self) -> None:
        """Bring all back to the host, with the items of the buffers, before the layout changes."""
        if (blocks := self._blocks) is None:
            return
        self.fetch(np.arange(self._count))
        rows = self.device.download(blocks.state.address, (self._count, blocks.strides[Block.OWN]), np.uint8)
        for field, item_size in self._item_sizes.items():
            header = words_of(self._worlds.records)[:, field.word :]
            firsts = (rows.view(np.int64)[:, RECORD + field.word + DATA] - blocks.state.address).tolist()
            for world in np.flatnonzero((header[:, SIZE] > 0) & (header[:, ALLOCATION] == 0)).tolist():
                items = self._worlds.resize(field.path, int(header[world, SIZE]), world)
                items.reshape(-1).view(np.uint8)[...] = rows.reshape(-1)[firsts[world] :][: len(items) * item_size]
        self._blocks, self._functions = None, {}

    def blocks(self) -> Blocks:
        """With every world on the device. They serve until the host next changes anything."""
        while self._blocks is None or np.count_nonzero(self._is_fetched):
            blocks = self._blocks or self._new_blocks()
            if not self._send(blocks, self._is_fetched.nonzero()[0]):
                self._room[Block.OWN] *= 2
                self._dissolve()
        return self._blocks

    def _new_blocks(self) -> Blocks:
        image = Image(self._root, self._worlds, list(self._rows.values()))
        return Blocks(self.device, image, self._root, self._worlds, self._room)

    def _send(self, blocks: Blocks, worlds: Indices) -> bool:
        """Nothing is sent, and the answer is no, if the items that the host gave some buffer do not fit."""
        heads, records, filled = blocks.heads_of(worlds), words_of(self._worlds.records)[worlds], []
        starts = blocks.state.address + worlds * blocks.strides[Block.OWN]
        for field, item_size in self._item_sizes.items():
            header, is_filled = heads[:, RECORD + field.word :], records[:, field.word + ALLOCATION] != 0
            grows = is_filled & (header[:, SIZE] > header[:, CAPACITY])
            header[grows, DATA], header[grows, CAPACITY] = (starts + heads[:, USED])[grows], header[grows, SIZE]
            heads[grows, USED] += -(-header[grows, SIZE] * item_size // ALIGNMENT) * ALIGNMENT
            filled += [(field.path, int(worlds[k]), int(header[k, DATA])) for k in np.flatnonzero(is_filled)]
        if heads[:, USED].max() > blocks.strides[Block.OWN]:
            return False
        blocks.send(worlds, heads)
        for path, world, address in filled:
            self.device.upload(address, self._worlds.items(path, world))
        self._blocks, self._is_fetched[:] = blocks, False
        for path in {path for path, _, _ in filled}:
            self._worlds.release(path)
        return True

    def launch(self, entry: UnitEntry, fields: Callable[[Blocks], Mapping[str, int]]) -> None:
        """Run it on the root record, in a thread for each world. `fields` gives values in place of the root's own.

        Nothing can be allocated on the device. If a buffer is short of room, every world goes back to where it was,
        gets more, and runs again. So apart from the worlds' state, the entry may only overwrite what it writes to.
        """
        if self._blocks and not self._blocks.is_current():
            self._dissolve()
        while True:
            blocks = self.blocks()
            function, faults = self._function(entry, blocks)
            blocks.set_root(fields(blocks))
            blocks.copy(blocks.backup, blocks.state)
            try:
                status = blocks.run(function)
            except KeyboardInterrupt:  # before it was known whether all had room
                blocks.copy(blocks.state, blocks.backup)
                raise
            if not status[FAULT]:
                return
            blocks.copy(blocks.state, blocks.backup)
            if not (full := [block for block, word in FULL_FLAGS.items() if status[word]]):
                raise CheckFailed(faults[status[FAULT] - 1])
            self._room |= {block: 2 * self._room[block] for block in full}
            self._dissolve()
            del blocks  # so that the new ones can have their memory

    def keep_starts(self, mask: Records) -> None:
        """Keep a copy of these worlds as they are now, for `restore_starts`."""
        blocks = self.blocks()
        blocks.copy(blocks.starts, blocks.state, arrays.uploaded(self.device, mask))
        blocks.has_start |= mask

    def forget_starts(self, worlds: Indices) -> None:
        if self._blocks:
            self._blocks.has_start[worlds] = False

    def restore_starts(self, mask: DeviceArray) -> bool:
        """Gives whether each of these worlds had one. Otherwise none is restored."""
        if self._blocks is None or not (kept := self._blocks.has_start).any():
            return False
        if not (kept.all() or kept[np.asarray(mask)].all()):
            return False
        if (blocks := self._blocks) is not self.blocks():
            return False
        blocks.copy(blocks.state, blocks.starts, mask)
        self.device.synchronize()
        return True

    def _function(self, entry: UnitEntry, blocks: Blocks) -> tuple[c_void_p, list[str | None]]:
        if entry not in self._functions:
            image, faults = code.link(entry, blocks.image.callees, self._worlds.form)
            self._functions[entry] = code.loaded(self.device, code.digest(image), lambda: image), faults
        return self._functions[entry]
