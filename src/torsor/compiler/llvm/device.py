"""Procedures and programs for one thread of a GPU, which branches by itself, has no allocator and no C library."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from torsor.compiler.graph import LEAVES, Node, Ref
from torsor.compiler.ir.layout import HEADER, Format, offset_of
from torsor.compiler.llvm.arithmetic import Writer, sine_program
from torsor.compiler.llvm.procedure import OneWorld
from torsor.compiler.llvm.text import Module
from torsor.compiler.program import TRIGONOMETRIC

# An *arena* is memory that one thread's buffers take from in turn, and never give back. It begins with these words: the
# bytes that are taken, counted from there; the bytes that it has; and the address of a flag to set when it is full.
USED, ROOM, FULL_FLAG = range(3)
ARENA_HEAD = 32  # bytes
ALIGNMENT = 16
_LEAST_CAPACITY = 4

THREAD = [
    *(f"%{name} = call i32 @llvm.nvvm.read.ptx.sreg.{name}.x()" for name in ("tid", "ntid", "ctaid")),
    *(f"%{name}.wide = zext i32 %{name} to i64" for name in ("tid", "ntid", "ctaid")),
    "%block.start = mul i64 %ntid.wide, %ctaid.wide",
    "%thread = add i64 %block.start, %tid.wide",
]


def define_launch(module: Module, parameters: Iterable[str], lines: Iterable[str]) -> None:
    """Define `launch(threads, ...)`, whose lines run for each `%thread` below that count, and may go to `%end`."""
    for name in ("tid", "ntid", "ctaid"):
        module.declare("i32", f"llvm.nvvm.read.ptx.sreg.{name}.x", [])
    guard = ["%is.wanted = icmp slt i64 %thread, %threads", "br i1 %is.wanted, label %begin, label %end", "begin:"]
    body = [*THREAD, *guard, *lines, "br label %end", "end:", "ret void"]
    module.define("ptx_kernel void", "launch", ["i64 %threads", *parameters], body)


class OnDevice(OneWorld):
    """What the host calls by address is called by number here, through a function that the linker defines.

    So the driver knows every call, and with that the size of the stack.
    """

    def call_by_address(self, kind: str, result: str, address: Ref, pointers: list[str]) -> str:
        name = f"dispatch.{kind}.{len(pointers)}"
        self.linker.module.declare(result, name, ["i64", *["ptr"] * len(pointers)])
        arguments = ", ".join([self.argument(address), *(f"ptr {each}" for each in pointers)])
        return self.write(f"call {result} @{name}({arguments})")

    def prefetch(self, address: str) -> None:
        """Other threads run while this one waits."""


def define_grow(module: Module, form: Format) -> None:
    """In place of the one in buffers.py. A buffer's `allocation` is its arena here, and its capacity doubles."""
    module.declare("void", "llvm.memcpy.p0.p0.i64", ["ptr", "ptr", "i64", "i1"])
    module.declare("i64", "llvm.smax.i64", ["i64", "i64"])
    fields = {name: offset_of(HEADER, name, form) for name in ("data", "size", "capacity", "allocation")}
    words = {"used": USED, "room": ROOM, "flag": FULL_FLAG}
    lines = [
        *(f"%{name} = getelementptr i8, ptr %header, i64 {offset}" for name, offset in fields.items()),
        "%arena = load ptr, ptr %allocation",
        *(f"%{name} = getelementptr i64, ptr %arena, i64 {word}" for name, word in words.items()),
        "%had = load i64, ptr %capacity",
        "%doubled = shl i64 %had, 1",
        "%enough = call i64 @llvm.smax.i64(i64 %doubled, i64 %wanted)",
        f"%items = call i64 @llvm.smax.i64(i64 %enough, i64 {_LEAST_CAPACITY})",
        "%bytes = mul i64 %items, %item",
        f"%padded = add i64 %bytes, {ALIGNMENT - 1}",
        f"%aligned = and i64 %padded, {-ALIGNMENT}",
        "%first = load i64, ptr %used",
        "%last = add i64 %first, %aligned",
        "%limit = load i64, ptr %room",
        "%is.full = icmp sgt i64 %last, %limit",
        "br i1 %is.full, label %refuse, label %move",
        "refuse:",
        "%flagged = load ptr, ptr %flag",
        "store i64 1, ptr %flagged",
        "ret i1 false",
        "move:",
        "%new = getelementptr i8, ptr %arena, i64 %first",
        "%old = load ptr, ptr %data",
        "%count = load i64, ptr %size",
        "%kept = mul i64 %count, %item",
        "call void @llvm.memcpy.p0.p0.i64(ptr align 8 %new, ptr align 8 %old, i64 %kept, i1 false)",
        "store ptr %new, ptr %data",
        "store i64 %items, ptr %capacity",
        "store i64 %last, ptr %used",
        "ret i1 true",
    ]
    module.define("internal i1", "grow", ["ptr %header", "i64 %wanted", "i64 %item"], lines, "noinline")


class DeviceWriter(Writer):
    """The driver decides which values stay in registers."""

    def load(self, pointer: str, entry: int) -> str:
        return self.write(f"load {self.type}, ptr {self._place(pointer, entry)}")

    def store(self, pointer: str, entry: int, value: str) -> None:
        self.lines.append(f"store {self.type} {value}, ptr {self._place(pointer, entry)}")

    def _place(self, pointer: str, entry: int) -> str:
        return self.write(f"getelementptr {self.type}, ptr {pointer}, i64 {entry}")

    def each_node(self, wanted_at_end: Iterable[Ref]) -> Iterator[int]:
        self._waves: dict[Ref, list[str]] = {}  # the sine and the cosine of each angle
        for index, node in enumerate(self.program.nodes):
            self.cut_block(index)
            if node[0] not in LEAVES:
                self.compute(index, node)
            yield index

    def compute(self, index: int, node: Node) -> None:
        if node[0] not in TRIGONOMETRIC:
            super().compute(index, node)
            return
        if node[1] not in self._waves:
            writer = DeviceWriter(self.module, sine_program(self.real), 1, self.real)
            angle, writer.lines = self.value(node[1]), self.lines
            self._waves[node[1]] = writer.outputs_of(angle)
        self.values[2 * index] = self._waves[node[1]][TRIGONOMETRIC.index(node[0])]
