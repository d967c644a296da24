"""Kernels with a thread for each item of some strided arrays, and the small ones that copy and convert."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from torsor.compiler.cuda import code, ptx
from torsor.compiler.cuda.driver import Device
from torsor.compiler.llvm.device import USED, define_launch
from torsor.compiler.llvm.text import Module, loop
from torsor.core.arrays import Shape
from torsor.core.errors import TorsorError

AXES = 4
WARP = 32  # threads that run in step
_BLOCK = 64


class Port(NamedTuple):
    """Where an array's first item is, and the bytes between items along each axis. Without strides, any one number."""

    address: int
    strides: tuple[int, ...] = ()


def module_for(ports: int, lines: Sequence[str]) -> Module:
    """The lines run once for each item, with its address in each port as `%p0`, `%p1` and so on."""
    head, rest = list[str](), "%thread"
    for axis in reversed(range(1, AXES)):
        head += [f"%i{axis} = urem i64 {rest}, %n{axis}", f"%rest{axis} = udiv i64 {rest}, %n{axis}"]
        rest = f"%rest{axis}"
    head.append(f"%i0 = add i64 {rest}, 0")
    parameters = [f"i64 %n{axis}" for axis in range(1, AXES)]
    for port in range(ports):
        parameters += [f"i64 %a{port}.0", *(f"i64 %s{port}.{axis}" for axis in range(AXES))]
        for axis in range(AXES):
            head.append(f"%o{port}.{axis} = mul i64 %i{axis}, %s{port}.{axis}")
            head.append(f"%a{port}.{axis + 1} = add i64 %a{port}.{axis}, %o{port}.{axis}")
        head.append(f"%p{port} = inttoptr i64 %a{port}.{AXES} to ptr")
    define_launch(module := Module(ptx.target()), parameters, [*head, *lines])
    return module


@functools.lru_cache(maxsize=256)  # a training loop repeats its launches
def words_for(shape: Shape, ports: tuple[Port, ...]) -> tuple[int, ...]:
    """The arguments of such a kernel. Neighbouring axes become one where every port allows it."""
    axes: list[tuple[int, list[int]]] = []
    for axis, length in enumerate(shape):
        strides = [port.strides[axis] if port.strides else 0 for port in ports]
        if axes and axes[-1][1] == [length * stride for stride in strides]:
            axes[-1] = axes[-1][0] * length, strides
        elif length != 1:
            axes.append((length, strides))
    if len(axes) > AXES:
        raise TorsorError(f"on the GPU, at most {AXES} axes can be broadcast or strided; make the arrays contiguous")
    axes += [(1, [0] * len(ports))] * (AXES - len(axes))
    words = [math.prod(shape), *(length for length, _ in axes[1:])]
    for index, port in enumerate(ports):
        words += [port.address, *(strides[index] for _, strides in axes)]
    return tuple(words)


def run(device: Device, lines: tuple[str, ...], shape: Shape, *ports: Port) -> None:
    if math.prod(shape):
        function = code.loaded(device, lines, lambda: code.joined([], module_for(len(ports), lines)))
        words = words_for(shape, ports)
        device.launch(function, words[0], _BLOCK, words)


def _number(port: int) -> str:
    """Of a port that is a number and not an address."""
    return f"%a{port}.{AXES}"


def _mapped(source: str, target: str, *steps: str) -> tuple[str, ...]:
    """From port 1 to port 0. The steps make `%y` of `%x`."""
    return f"%x = load {source}, ptr %p1", *steps, f"store {target} {'%y' if steps else '%x'}, ptr %p0"


def _if_chosen(port: int) -> tuple[str, ...]:
    """The lines after these run only where this port's bool is true."""
    test = f"%wanted = load i8, ptr %p{port}", "%is.chosen = icmp ne i8 %wanted, 0"
    return *test, "br i1 %is.chosen, label %chosen, label %end", "chosen:"


_REALS = {4: "float", 8: "double"}

# By the bytes of an item: the target, and the source
COPY = {size: _mapped(f"i{8 * size}", f"i{8 * size}") for size in (1, 4, 8)}
WIDEN = _mapped("float", "double", "%y = fpext float %x to double")
# The same and a mask
COPY_IF = {size: (*_if_chosen(2), *COPY[size]) for size in _REALS}
WIDEN_OR_ONE = {4: ("store double 1.0, ptr %p0", *_if_chosen(2), *WIDEN), 8: ("store double 1.0, ptr %p0", *COPY_IF[8])}
# The target, the source and a whole number
DIVIDE = {
    size: _mapped(real, real, f"%n = sitofp i64 {_number(2)} to {real}", f"%y = fdiv {real} %x, %n")
    for size, real in _REALS.items()
}
DIFFERS = _mapped("i64", "i8", f"%is = icmp ne i64 %x, {_number(2)}", "%y = zext i1 %is to i8")
# The same and the bits of a double
SCALE = _mapped(
    "i64",
    "double",
    f"%k = bitcast i64 {_number(2)} to double",
    "%n = sitofp i64 %x to double",
    "%y = fmul double %n, %k",
)
# The target alone
CLEAR = {size: (f"store i{8 * size} 0, ptr %p0",) for size in _REALS}
# By the bytes of the target's items and of a real: the target, and two reals to compare
CLEAR_IF_UNEQUAL = {
    (size, real_bytes): (
        *(f"%x{port} = load {real}, ptr %p{port}" for port in (1, 2)),
        f"%is.unequal = fcmp une {real} %x1, %x2",
        "br i1 %is.unequal, label %clear, label %end",
        "clear:",
        *CLEAR[size],
    )
    for size in _REALS
    for real_bytes, real in _REALS.items()
}
# The reals, and the address of a flag to set if one is not finite
FIND_NOT_FINITE = {
    size: (
        f"%x = load {real}, ptr %p0",
        f"%zero = fsub {real} %x, %x",
        f"%is.bad = fcmp uno {real} %zero, 0.0",
        "br i1 %is.bad, label %report, label %end",
        "report:",
        "store i64 1, ptr %p1",
    )
    for size, real in _REALS.items()
}
# The target, the first entries of a row and of a column, the bytes between the entries of each, and their count
DOT = {
    size: (
        f"store {real} 0.0, ptr %p0",
        *loop(
            "k",
            "0",
            _number(5),
            1,
            [
                *(f"%by{port} = mul i64 %k, {_number(port + 2)}" for port in (1, 2)),
                *(f"%at{port} = getelementptr i8, ptr %p{port}, i64 %by{port}" for port in (1, 2)),
                *(f"%x{port} = load {real}, ptr %at{port}" for port in (1, 2)),
                f"%before = load {real}, ptr %p0",
                f"%product = fmul {real} %x1, %x2",
                f"%after = fadd {real} %before, %product",
                f"store {real} %after, ptr %p0",
            ],
        ),
    )
    for size, real in _REALS.items()
}

# Words of 64 bits. The target, a first value, what each row adds to that, and the row's number
SPREAD = _mapped("i64", "i64", "%step = load i64, ptr %p2", f"%d = mul i64 %step, {_number(3)}", "%y = add i64 %x, %d")
# The packed rows, the first of the others, and for each packed row how far its own is from that
_OFFSET = ("%offset = load i64, ptr %p2", "%far = getelementptr i8, ptr %p1, i64 %offset")
GATHER = (*_OFFSET, "%x = load i64, ptr %far", "store i64 %x, ptr %p0")
SCATTER = (*_OFFSET, "%x = load i64, ptr %p0", "store i64 %x, ptr %far")
# By the bytes of a real: the starts of its row and of a row of doubles, how far into each to go, and a mask
DISTRIBUTE = {
    size: (
        *_if_chosen(4),
        *(f"%by{port} = load i64, ptr %p{port + 2}" for port in (0, 1)),
        *(f"%at{port} = getelementptr i8, ptr %p{port}, i64 %by{port}" for port in (0, 1)),
        "%x = load double, ptr %at1",
        f"%y = {'fptrunc' if size == 4 else 'bitcast'} double %x to {real}",
        f"store {real} %y, ptr %at0",
    )
    for size, real in _REALS.items()
}
# A warp for each arena. The target, the source, whether it is wanted, and the byte that this thread starts at
COPY_ARENAS = (
    *_if_chosen(2),
    f"%used.at = getelementptr i64, ptr %p1, i64 {USED}",
    "%used = load i64, ptr %used.at",
    *loop(
        "byte",
        _number(3),
        "%used",
        8 * WARP,
        [
            "%from = getelementptr i8, ptr %p1, i64 %byte",
            "%to = getelementptr i8, ptr %p0, i64 %byte",
            "%x = load i64, ptr %from",
            "store i64 %x, ptr %to",
        ],
    ),
)
