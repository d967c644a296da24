"""Small helpers for writing LLVM IR as text, which is several times quicker than through `llvmlite.ir`."""

import ctypes
import math
import struct
from collections.abc import Iterable
from typing import NamedTuple

from torsor.compiler.jit import Target, function_attributes

CACHE_LINE = 64  # bytes; also the widest vector
_LEAST_FLOAT32, _LARGEST_FLOAT32 = 2.0**-126, (2 - 2.0**-23) * 2.0**127


class Real(NamedTuple):
    """A floating-point type."""

    name: str
    bits: int
    fraction_bits: int
    exponent_bias: int
    library_suffix: str  # of the C library's functions


DOUBLE = Real("double", 64, 52, 1023, "")
REALS = {8: DOUBLE, 4: Real("float", 32, 23, 127, "f")}  # by their bytes


class Module:
    """The declarations and definitions of one module, by name."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._symbols: dict[str, str] = {}
        self._alias_tags: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._symbols

    def declare(self, result: str, name: str, parameters: Iterable[str]) -> None:
        if name not in self._symbols:
            self._symbols[name] = f"declare {result} @{name}({', '.join(parameters)})"

    def define(self, result: str, name: str, parameters: Iterable[str], lines: Iterable[str], hint: str = "") -> None:
        header = (
            f"define {result} @{name}({', '.join(parameters)}) {hint} {function_attributes(self.target)} {{\nentry:"
        )
        self._symbols[name] = "\n".join([header, *lines, "}"])

    def define_variable(self, name: str) -> None:
        """A pointer that whoever loads the code fills in."""
        self._symbols[name] = f"@{name} = dso_local global ptr null"

    def define_table(self, name: str, entries: list[int]) -> None:
        self._symbols[name] = (
            f"@{name} = internal constant [{len(entries)} x i32] [i32 {', i32 '.join(map(str, entries))}]"
        )

    def alias_tag(self, name: str) -> str:
        """What tells LLVM that a load or a store overlaps none with another tag."""
        if name not in self._alias_tags:
            kind, self._alias_tags[name] = 2 * len(self._alias_tags) + 1, f"!tbaa !{2 * len(self._alias_tags) + 2}"
            self._symbols["!0"] = '!0 = !{!"torsor"}'
            self._symbols[f"!{kind}"] = f'!{kind} = !{{!"{name}", !0}}\n!{kind + 1} = !{{!{kind}, !{kind}, i64 0}}'
        return self._alias_tags[name]

    def text(self) -> str:
        return "\n".join(self._symbols.values())


def lanes_of(element: str, lanes: int) -> str:
    """The type that holds one `element` in each lane."""
    return element if lanes == 1 else f"<{lanes} x {element}>"


def suffix(element: str, lanes: int) -> str:
    """How an intrinsic's name spells `lanes` of an element such as f64."""
    return element if lanes == 1 else f"v{lanes}{element}"


def splat(element: str, literal: str, lanes: int) -> str:
    return literal if lanes == 1 else f"splat ({element} {literal})"


def constant(value: float, lanes: int = 1, real: Real = DOUBLE) -> str:
    """A real in every lane, written by its bits, so that no locale touches it. LLVM spells a float as a double.

    A number that float32 would round to zero or to infinity becomes its least or its largest normal one.
    """
    if real.bits == 32 and value != 0 and math.isfinite(value):
        value = ctypes.c_float(math.copysign(min(max(abs(value), _LEAST_FLOAT32), _LARGEST_FLOAT32), value)).value
    return splat(real.name, "0x" + struct.pack(">d", value).hex(), lanes)


def shuffle_mask(indices: Iterable[int]) -> str:
    entries = [f"i32 {index}" for index in indices]
    return f"<{len(entries)} x i32> <{', '.join(entries)}>"


def loop(name: str, start: str, stop: str, step: int, body: Iterable[str]) -> list[str]:
    """`for %name in range(start, stop, step): body`. The body may hold blocks of its own."""
    return [
        f"br label %{name}.before",
        f"{name}.before:",
        f"br label %{name}.test",
        f"{name}.test:",
        f"%{name} = phi i64 [{start}, %{name}.before], [%{name}.next, %{name}.again]",
        f"%{name}.more = icmp slt i64 %{name}, {stop}",
        f"br i1 %{name}.more, label %{name}.body, label %{name}.done",
        f"{name}.body:",
        *body,
        f"br label %{name}.again",
        f"{name}.again:",
        f"%{name}.next = add i64 %{name}, {step}",
        f"br label %{name}.test",
        f"{name}.done:",
    ]
