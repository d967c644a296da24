"""Units and kernels as parts of a GPU's code, each compiled and cached by itself, and linked for a launch."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections.abc import Callable, Sequence
from ctypes import c_void_p
from typing import NamedTuple

from torsor.compiler import cache
from torsor.compiler.cuda import ptx
from torsor.compiler.cuda.driver import Device
from torsor.compiler.ir.layout import Format
from torsor.compiler.kernel import Kernel
from torsor.compiler.llvm.body import body_function
from torsor.compiler.llvm.device import define_launch
from torsor.compiler.llvm.text import REALS, Module
from torsor.compiler.program import Program
from torsor.compiler.unit import UnitEntry, is_checked
from torsor.core.errors import TorsorError

Callee = Kernel | UnitEntry

_OWN_SYMBOL = re.compile(r"^(?:define [^@]*@([\w.]+)|declare [^@]*@(dispatch[\w.]+))", re.MULTILINE)
_SYMBOL = re.compile(r"@([\w.]+)")
_NOTICE = "torsor: compiling for the GPU. This can take a minute or two, and the result is kept."


class Part(NamedTuple):
    """The names of its functions begin with its tag, so that they clash with no other part's."""

    tag: str
    dispatchers: list[tuple[str, int]]  # that it calls: "kernel" or "entry", and the number of pointers
    faults: list[str | None]  # as in a `ModuleLinker`
    text: str

    def symbol(self, name: str) -> str:
        return _symbol(self.tag, name)


def _symbol(tag: str, name: str) -> str:
    return f"{tag}_{name.replace('.', '_')}"  # PTX allows no dots


def _stored(ir: str, faults: Sequence[str | None], *, optimise: bool) -> bytes:
    tag, own = "t" + hashlib.sha256(ir.encode()).hexdigest()[:10], {a or b for a, b in _OWN_SYMBOL.findall(ir)}
    renamed = _SYMBOL.sub(lambda match: f"@{_symbol(tag, match[1])}" if match[1] in own else match[0], ir)
    dispatchers = sorted((name.split(".")[1], int(name.split(".")[2])) for name in own if name.startswith("dispatch."))
    return json.dumps([tag, dispatchers, faults, ptx.translate(renamed, optimise=optimise)]).encode()


def _unit_part(callee: UnitEntry, form: Format) -> Part:
    name = cache.key(callee.unit.identity(), form, is_checked(), ptx.target())
    if (stored := cache.read(name)) is None:
        if callee.unit.notice and sys.stderr is not None:
            print(_NOTICE, file=sys.stderr, flush=True)
        stored = _stored(*callee.unit.module_text(form, ptx.target(), is_checked()), optimise=True)
        cache.write(name, stored)
    return Part(*json.loads(stored))


def kernel_part(kernel: Kernel, real_bytes: int, *, watchful: bool) -> Part:
    """It defines `body`, as `body_function` does."""

    def compiled(program: Program) -> bytes:
        body_function(module := Module(ptx.target()), program, 1, watchful=watchful, real=REALS[real_bytes])
        return _stored(module.text(), [], optimise=False)

    if not (stored := kernel.stored((ptx.target(), watchful), compiled, real_bytes, library=False)):
        raise TorsorError('a robot or a function is too large to compile, so it runs only with device="cpu"')
    return Part(*json.loads(stored))


class _Target(NamedTuple):
    """What a dispatcher can call."""

    kind: str
    pointers: int
    part: Part
    function: str


def _target_of(callee: Callee, form: Format) -> _Target:
    if isinstance(callee, Kernel):
        ports = len(callee.function.inputs) + len(callee.function.outputs)
        return _Target("kernel", ports, kernel_part(callee, form.real_bytes, watchful=False), "body")
    entry = callee.entry
    return _Target("entry", entry.__code__.co_argcount, _unit_part(callee, form), f"entry.{entry.__name__}")


def _define_dispatcher(module: Module, name: str, result: str, pointers: int, functions: dict[int, str]) -> None:
    """It calls one of the functions by its number. Any other number gives the status 1."""
    parameters = [f"ptr %p{k}" for k in range(pointers)]
    cases = " ".join(f"i64 {number}, label %case{number}" for number in functions)
    lines = [
        f"switch i64 %number, label %unknown [{cases}]",
        "unknown:",
        f"ret {result} {1 if result == 'i32' else 1.0}",
    ]
    for number, function in functions.items():
        module.declare(result, function, ["ptr"] * pointers)
        call = f"%result{number} = call {result} @{function}({', '.join(parameters)})"
        lines += [f"case{number}:", call, f"ret {result} %result{number}"]
    module.define(result, name, ["i64 %number", *parameters], lines)


class Linked(NamedTuple):
    """A module whose kernel is called `launch`."""

    image: bytes
    faults: list[str | None]


def link(root: UnitEntry, callees: Sequence[Callee], form: Format) -> Linked:
    """`launch(threads, first record, bytes between records, address of a status)` runs an entry on each record.

    The callees are numbered from 1. An entry that is called may call others only if those call none, so no call recurs.
    """
    main, module = _target_of(root, form), Module(ptx.target())
    targets = dict(enumerate((_target_of(each, form) for each in callees), start=1))
    parts = {each.part.tag: each.part for each in (main, *targets.values())}

    def may_call(part: Part, target: _Target) -> bool:
        is_leaf = all(kind != "entry" for kind, _ in target.part.dispatchers)
        return is_leaf or (part.tag == main.part.tag != target.part.tag)

    for part in parts.values():
        for kind, pointers in part.dispatchers:
            functions = {
                number: target.part.symbol(target.function)
                for number, target in targets.items()
                if (target.kind, target.pointers) == (kind, pointers) and may_call(part, target)
            }
            result = "i32" if kind == "entry" else REALS[form.real_bytes].name
            _define_dispatcher(module, part.symbol(f"dispatch.{kind}.{pointers}"), result, pointers, functions)
    module.declare("i32", entry := main.part.symbol(main.function), ["ptr"])
    lines = [
        "%offset = mul i64 %thread, %stride",
        "%record = getelementptr i8, ptr %first, i64 %offset",
        f"%code = call i32 @{entry}(ptr %record)",
        "%failed = icmp ne i32 %code, 0",
        "br i1 %failed, label %report, label %end",
        "report:",
        "store i32 %code, ptr %status",
    ]
    define_launch(module, ["ptr %first", "i64 %stride", "ptr %status"], lines)
    return Linked(joined(list(parts.values()), module), main.part.faults)


def joined(parts: Sequence[Part], module: Module) -> bytes:
    """With a small module that calls them."""
    return ptx.join([*(part.text for part in parts), ptx.translate(module.text(), optimise=False)])


def digest(image: bytes) -> bytes:
    return hashlib.sha256(image).digest()


def loaded(device: Device, key: object, image: Callable[[], bytes]) -> c_void_p:
    """The kernel `launch` of the image that this key stands for."""
    if key not in device.functions:
        device.functions[key] = device.load(image(), "launch")
    return device.functions[key]
