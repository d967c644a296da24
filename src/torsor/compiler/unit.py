"""Procedures as machine code: compiled on first use for a format, or found in the cache, and called from Python."""

from __future__ import annotations

import ctypes
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from torsor.compiler import addresses, cache, jit
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory

if TYPE_CHECKING:
    from torsor.compiler.front.reader import Reader
    from torsor.compiler.ir.operations import Procedure

Entry = Callable[..., None]


class CheckFailed(RuntimeError):
    """An index, a size or an assertion that a checked build found to be wrong. It is a fault of torsor's."""


def is_checked() -> bool:
    """Whether `TORSOR_CHECKED` asks for builds that test every index and size. They give the same bits, more slowly."""
    return os.environ.get("TORSOR_CHECKED", "").strip() not in ("", "0")


@dataclass(frozen=True)
class UnitEntry:
    unit: Unit
    entry: Entry


class Unit:
    """Each entry is a `@procedure` of annotated records that returns nothing. `notice` is printed before compiling."""

    def __init__(self, *entries: Entry, notice: str = "", fuse: bool = True) -> None:
        self._entries, self.notice, self._fuse = entries, notice, fuse
        self.entries = {entry: UnitEntry(self, entry) for entry in entries}
        self._builds: dict[tuple[Format, bool], Build] = {}

    def build(self, form: Format) -> Build:
        key = (form, is_checked())
        if key not in self._builds:
            with jit.lock:
                if key not in self._builds:
                    self._builds[key] = Build(self, self._cached_or_compiled(*key), form)
        return self._builds[key]

    def module_text(self, form: Format, target: jit.Target, checked: bool) -> tuple[str, list[str | None]]:
        """LLVM IR that defines `entry.NAME` for each entry, and the message of each status that one can give."""
        from torsor.compiler.front.reader import Reader
        from torsor.compiler.llvm.linker import ModuleLinker
        from torsor.compiler.llvm.text import Module

        reader = Reader(checked=checked, fuse=self._fuse and target.fuses, real_bytes=form.real_bytes)
        linker = ModuleLinker(Module(target), form)
        for entry, procedure in self._procedures(reader).items():
            linker.export(f"entry.{entry.__name__}", procedure)
        return linker.module.text(), linker.faults

    def _procedures(self, reader: Reader) -> dict[Entry, Procedure]:
        return {entry: reader.entry(entry) for entry in self._entries}

    def identity(self) -> object:
        """With this package's source, it determines the code."""
        return [_identity(entry) for entry in self._entries], self._fuse

    def _cached_or_compiled(self, form: Format, checked: bool) -> bytes:
        """A line of JSON with the messages, then the object code."""
        name = cache.key(self.identity(), form, checked, jit.host())
        if (stored := cache.read(name)) is None:
            if self.notice and sys.stderr is not None:
                print(self.notice, file=sys.stderr, flush=True)
            text, faults = self.module_text(form, jit.host(), checked)
            stored = json.dumps(faults).encode() + b"\n" + jit.object_code(text, jit.host(), optimise=True)
            cache.write(name, stored)
        return stored


def _identity(entry: Entry) -> tuple[object, ...]:
    """The cache's keys account for this package's source. Of an entry from elsewhere, its module's counts too."""
    if entry.__module__.partition(".")[0] == "torsor":
        return entry.__module__, entry.__name__
    import inspect

    return entry.__name__, inspect.getsource(sys.modules[entry.__module__])


class Build:
    """A unit's code for one format."""

    def __init__(self, unit: Unit, stored: bytes, form: Format) -> None:
        self._unit = unit
        faults, _, code = stored.partition(b"\n")
        self._faults, self._library, self._form = json.loads(faults), jit.Library(code), form
        self._functions: dict[Entry, Any] = {}

    def address(self, entry: Entry) -> int:
        """For `call_entry`. It is valid as long as this build is kept."""
        address = self._library.address(f"entry.{entry.__name__}")
        addresses.code[address] = self._unit.entries[entry]
        return address

    def run(self, entry: Entry, *arguments: Memory) -> None:
        """Call an entry on the first record of each memory, with the GIL released."""
        if entry not in self._functions:
            signature = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * len(arguments))
            self._functions[entry] = signature(self.address(entry))
        if status := self._functions[entry](*[each.address for each in arguments]):
            message = self._faults[status - 1]
            raise MemoryError if message is None else CheckFailed(message)
