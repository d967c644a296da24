"""A program's nodes as instructions. Each value holds a real per lane."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

from torsor.compiler.elementary import LARGEST_REDUCED_ANGLE, sine_and_cosine
from torsor.compiler.graph import CONDITIONS, LEAVES, Node, Ref
from torsor.compiler.llvm.instructions import Instructions
from torsor.compiler.llvm.registers import Registers
from torsor.compiler.llvm.text import CACHE_LINE, DOUBLE, Module, Real, constant, lanes_of, loop, splat
from torsor.compiler.program import TRIGONOMETRIC, Function, Program, trace

# LLVM's instruction selection and scheduling are worse than linear in a block's length, so long blocks are cut.
_BLOCK_NODES = 100
_SPARE_REGISTERS = 3  # left to LLVM, for constants and for results on their way
# Scalar code takes its sines four at a time at most: wider vectors would lower the clock of some CPUs.
_MOST_SCALAR_SINES = 4


class Writer(Instructions):
    """Writes instructions in order. It decides itself which values are in registers.

    Loads and stores are volatile, so that LLVM keeps to that, and is spared a quadratic search for ones to merge.
    """

    def __init__(self, module: Module, program: Program, lanes: int, real: Real = DOUBLE) -> None:
        super().__init__(module, [], lanes, real)
        self.program = program
        self.stack: list[str] = []
        self.values: dict[Ref, str] = {}
        self.in_memory: dict[int, tuple[str, int]] = {}  # sines and spilled values, by node
        widest = module.target.lanes * 64 // real.bits
        self._registers = module.target.registers * widest // max(lanes, widest) - _SPARE_REGISTERS
        self._alignment = f"align {real.bits // 8}"

    def load(self, pointer: str, entry: int) -> str:
        address = self.write(f"getelementptr {self.type}, ptr {pointer}, i64 {entry}")
        return self.write(f"load volatile {self.type}, ptr {address}, {self._alignment}")

    def store(self, pointer: str, entry: int, value: str) -> None:
        address = self.write(f"getelementptr {self.type}, ptr {pointer}, i64 {entry}")
        self.lines.append(f"store volatile {self.type} {value}, ptr {address}, {self._alignment}")

    def read_input(self, port: int, entry: int) -> str:
        return self.load(f"%p{port}", entry)

    def each_node(self, wanted_at_end: Iterable[Ref]) -> Iterator[int]:
        """Write the nodes in turn, and give each one's index while its value is at hand."""
        registers = Registers(self.program, wanted_at_end, self._registers)
        spills = "%spills"
        for index, node in enumerate(self.program.nodes):
            self.cut_block(index)
            if node[0] not in LEAVES:
                self.compute(index, node)
            yield index
            for leaving, slot in registers.after(index):
                value = self.values.pop(2 * leaving, None)
                if slot is not None and value is not None:
                    self.in_memory[leaving] = (spills, slot)
                    self.store(spills, slot, value)
        self.stack.append(f"{spills} = alloca {self.type}, i64 {registers.slots}")

    def cut_block(self, index: int) -> None:
        """Every so many nodes. An empty `callbr` ends a block in a way that LLVM does not undo."""
        if index and index % _BLOCK_NODES == 0:
            self.lines += [f'callbr void asm sideeffect "", ""() to label %b{index} []', f"b{index}:"]

    def outputs_of(self, x: str) -> list[str]:
        """Write all of a short program of one number, whose outputs are numbers."""
        for index, node in enumerate(self.program.nodes):
            if node[0] == "input":
                self.values[2 * index] = x
            elif node[0] != "const":
                self.compute(index, node)
        return [self.value(ref) for (ref,) in self.program.outputs]

    def value(self, ref: Ref) -> str:
        if ref in self.values:
            return self.values[ref]
        node = self.program.nodes[ref >> 1]
        if node[0] == "const":
            return self.constant(-node[1] if ref & 1 else node[1])
        if ref & 1:  # written again at each use, where it folds into the instruction that reads it
            if node[0] in CONDITIONS:
                return self.write(f"xor {self.mask} {self.value(ref ^ 1)}, {splat('i1', 'true', self.lanes)}")
            return self.write(f"fneg {self.type} {self.value(ref ^ 1)}")
        value = self.read_input(*node[1:]) if node[0] == "input" else self.load(*self.in_memory[ref >> 1])
        self.values[ref] = value
        return value

    def output(self, ref: Ref) -> str:
        """A value for the caller to see: a negated zero is 0, not -0."""
        return self.write(f"fsub {self.type} {self.zero}, {self.value(ref ^ 1)}") if ref & 1 else self.value(ref)

    def compute(self, index: int, node: Node) -> None:
        if node[0] in TRIGONOMETRIC:
            if index not in self.in_memory:
                self.compute_sines(index)
            return
        self.values[2 * index] = self.operation(node[0], [self.value(ref) for ref in node[1:]])

    def compute_sines(self, first: int) -> None:
        """Evaluate the run of independent sines and cosines that starts at node `first`, in one call."""
        nodes, slots = self.program.nodes, dict[Ref, int]()
        for index in range(first, len(nodes)):
            if nodes[index][0] not in TRIGONOMETRIC or nodes[index][1] >> 1 >= first:
                break
            op, angle = nodes[index]
            self.in_memory[index] = (f"%{op}{first}", slots.setdefault(angle, len(slots)))
        width = self.lanes if self.lanes > 1 else min(self.module.target.lanes, _MOST_SCALAR_SINES)
        angles = [self.value(angle) for angle in slots]
        angles += [self.zero] * (-len(angles) % (width // self.lanes))
        arrays = [f"%{name}{first}" for name in ("angle", *TRIGONOMETRIC)]
        count = len(angles) * self.lanes
        self.stack += [f"{array} = alloca {self.real.name}, i64 {count}, align {CACHE_LINE}" for array in arrays]
        if self.lanes == 1:
            self.store_packed(arrays[0], angles, width)
        else:
            for slot, value in enumerate(angles):
                self.store(arrays[0], slot, value)
        function = _sines_function(self.module, width, self.real)
        self.lines.append(f"call void @{function}(ptr {', ptr '.join(arrays)}, i64 {count})")

    def store_packed(self, array: str, values: list[str], width: int) -> None:
        """Store scalars as whole vectors: a vector load of several small stores would wait for them all."""
        real, vector = self.real.name, lanes_of(self.real.name, width)
        for start in range(0, len(values), width):
            packed = "zeroinitializer"
            for lane, value in enumerate(values[start : start + width]):
                packed = self.write(f"insertelement {vector} {packed}, {real} {value}, i32 {lane}")
            address = self.write(f"getelementptr {real}, ptr {array}, i64 {start}")
            self.lines.append(f"store {vector} {packed}, ptr {address}, align 8")


@functools.cache
def sine_program(real: Real) -> Program:
    function = Function(sine_and_cosine, {"x": ()}, {"sin": (), "cos": ()}, exact=True)
    return trace(function, real_bytes=real.bits // 8)


def _sines_function(module: Module, lanes: int, real: Real) -> str:
    """Define `(angles, sines, cosines, count)`: the polynomial on whole vectors, the C library on huge doubles."""
    name = f"sines{lanes}"
    if name in module:
        return name
    program = sine_program(real)
    writer = Writer(module, program, lanes, real)
    writer.lines += [f"%{array}.at = getelementptr {real.name}, ptr %{array}, i64 %i" for array in ("x", "sin", "cos")]
    x = writer.load("%x.at", 0)
    for array, value in zip(TRIGONOMETRIC, writer.outputs_of(x), strict=True):
        writer.store(f"%{array}.at", 0, value)
    step = _with_huge_angles_mended(writer, x) if real is DOUBLE else writer.lines
    parameters = ["ptr noalias %x", "ptr noalias %sin", "ptr noalias %cos", "i64 %count"]
    module.define("internal void", name, parameters, [*loop("i", "0", "%count", lanes, step), "ret void"])
    return name


def _with_huge_angles_mended(writer: Writer, x: str) -> list[str]:
    module, lanes, mask = writer.module, writer.lanes, writer.mask
    for function in TRIGONOMETRIC:
        module.declare("double", function, ["double"])
    huge = writer.operation("lt", [constant(LARGEST_REDUCED_ANGLE, lanes), writer.intrinsic("fabs", [x])])
    module.declare("double", "llvm.fabs.f64", ["double"])
    mend_lane = [
        "%x.lane = getelementptr double, ptr %x.at, i64 %lane",
        "%angle = load double, ptr %x.lane",
        "%size = call double @llvm.fabs.f64(double %angle)",
        f"%is.huge = fcmp ogt double %size, {constant(LARGEST_REDUCED_ANGLE)}",
        "br i1 %is.huge, label %library, label %mended",
        "library:",
        *(f"%{f}.value = call double @{f}(double %angle)" for f in TRIGONOMETRIC),
        *(f"%{f}.lane = getelementptr double, ptr %{f}.at, i64 %lane" for f in TRIGONOMETRIC),
        *(f"store double %{f}.value, ptr %{f}.lane" for f in TRIGONOMETRIC),
        "br label %mended",
        "mended:",
    ]
    return [
        *writer.lines,
        f"%huge = bitcast {mask} {huge} to i{lanes}",
        f"%any = icmp ne i{lanes} %huge, 0",
        'br i1 %any, label %mend, label %next, !prof !{!"branch_weights", i32 1, i32 100000}',
        "mend:",
        *loop("lane", "0", str(lanes), 1, mend_lane),
        "br label %next",
        "next:",
    ]
