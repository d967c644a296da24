"""A program's arithmetic, as one function of a pointer per port. Each entry of a port holds a real per lane.

It returns the program's status in each lane, or NaN where every check holds but an input or output is not finite.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from torsor.compiler.graph import Node
from torsor.compiler.llvm.arithmetic import Writer
from torsor.compiler.llvm.device import DeviceWriter
from torsor.compiler.llvm.text import CACHE_LINE, DOUBLE, Module, Real
from torsor.compiler.program import TRIGONOMETRIC, Program

_KEEP_NOT_FINITE = ("add", "mul", "fma", "abs", "sqrt", *TRIGONOMETRIC)
_MOST_PREFETCHES_A_NODE = 1


def body_function(
    module: Module,
    program: Program,
    lanes: int,
    ahead: Sequence[int] = (),
    *,
    watchful: bool = True,
    real: Real = DOUBLE,
) -> None:
    """Define `body`. It takes one more pointer for each of `ahead`, and prefetches that many bytes from it.

    Unless it is `watchful`, it leaves numbers that are not finite for its caller to find.
    """
    writer = (_CheckingDeviceWriter if module.target.is_gpu else _CheckingWriter)(
        module, program, lanes, watchful, real
    )
    stores = defaultdict(list)
    for port, output in enumerate(program.outputs, start=len(program.inputs)):
        for entry, ref in enumerate(output):
            stores[ref >> 1].append((port, entry, ref))
    # Spread evenly through the arithmetic, the wait for memory costs nothing.
    lines = [(port, offset) for port, size in enumerate(ahead) for offset in range(0, size, CACHE_LINE)]
    lines = lines[: len(program.nodes) * _MOST_PREFETCHES_A_NODE]
    for index in writer.each_node([program.status]):
        first, last = (place * len(lines) // len(program.nodes) for place in (index, index + 1))
        for port, offset in lines[first:last]:
            writer.prefetch(writer.write(f"getelementptr i8, ptr %ahead{port}, i64 {offset}"))
        if watchful and index in stores and program.nodes[index][0] != "const":
            writer.watch(writer.value(2 * index))
        for port, entry, ref in stores.get(index, ()):
            writer.store(f"%p{port}", entry, writer.output(ref))
    writer.finish()
    parameters = [f"ptr noalias %p{port}" for port in range(len(program.shapes))]
    parameters += [f"ptr %ahead{port}" for port in range(len(ahead))]
    module.define(writer.type, "body", parameters, writer.stack + writer.lines)


def _inputs_seen_in_outputs(program: Program) -> set[Node]:
    """The inputs that need no test of their own, because some output is finite only if they are."""
    seen = {ref >> 1 for output in program.outputs for ref in output}
    for index in reversed(range(len(program.nodes))):
        if index in seen and program.nodes[index][0] in _KEEP_NOT_FINITE:
            seen.update(ref >> 1 for ref in program.nodes[index][1:])
    return {program.nodes[index][1:] for index in seen if program.nodes[index][0] == "input"}


class _CheckingWriter(Writer):
    def __init__(self, module: Module, program: Program, lanes: int, watchful: bool, real: Real) -> None:
        super().__init__(module, program, lanes, real)
        shapes = program.inputs if watchful else ()
        self.untested = {(port, entry) for port, shape in enumerate(shapes) for entry in range(math.prod(shape))}
        self.untested -= _inputs_seen_in_outputs(program)
        self.nan_if_not_finite = self.zero

    def watch(self, value: str) -> None:
        self.nan_if_not_finite = self.intrinsic("fma", [value, self.zero, self.nan_if_not_finite])

    def read_input(self, port: int, entry: int) -> str:
        value = super().read_input(port, entry)
        if (port, entry) in self.untested:
            self.untested.remove((port, entry))
            self.watch(value)
        return value

    def finish(self) -> None:
        status = self.value(self.program.status)
        for port, entry in sorted(self.untested):
            self.read_input(port, entry)
        failed = self.operation("lt", [self.zero, status])
        self.lines.append(f"ret {self.type} {self.operation('select', [failed, status, self.nan_if_not_finite])}")


class _CheckingDeviceWriter(_CheckingWriter, DeviceWriter):
    pass
