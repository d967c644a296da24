"""A procedure as an LLVM function for a world in each SIMD lane.

A *mask* says which lanes are running. Where the lanes part, each side runs under its own mask, and what it assigns is
blended with what was there. Code is skipped when no lane would run it, so whatever runs has at least one lane, and
its shared indices are valid. Each lane therefore computes exactly what its world would compute alone.

Masks, and truth values that vary, are as wide as the reals. LLVM would keep its own vectors of bits at another width
between blocks, and convert them at each use. So those only go from a test to the choice that it decides.
"""

from __future__ import annotations

from torsor.compiler.graph import Ref
from torsor.compiler.ir import operations as ir
from torsor.compiler.ir.defaults import Defaults
from torsor.compiler.ir.divergence import Divergence
from torsor.compiler.ir.layout import Storage
from torsor.compiler.ir.lowering import walk
from torsor.compiler.ir.operations import Kind, Procedure, Slot, Statements, Variable, kind_of
from torsor.compiler.llvm.instructions import Instructions
from torsor.compiler.llvm.procedure import Linker, OneWorld
from torsor.compiler.llvm.text import lanes_of, splat

# A side of a branch that is no longer than this just runs: testing its mask costs as much, and may be mispredicted.
_SHORT_SIDE = 24
_LARGEST_INTEGER = 2**63 - 1


class InLanes(OneWorld):
    def __init__(self, linker: Linker, divergence: Divergence) -> None:
        super().__init__(linker, divergence.procedure)
        self.symbol += ".lanes"
        self._divergence, self._defaults = divergence, Defaults(divergence)
        self._vectors = Instructions(linker.module, self.lines, self.form.lanes, self.scalars.real)
        self._mask = self.on_stack(self._vectors.bits)  # each lane all ones or zero, as the CPU's blends want it
        self.lines.append(f"store {self._vectors.bits} %mask, ptr {self._mask}")
        self._masks: dict[int, str] = {}  # of the nodes that are varying truth values
        self._resume: list[str] = []  # where to go on once no lane is running: the ends of what the lanes parted in
        self._arrived: dict[ir.Scope, str] = {}  # the lanes that wait at each scope's end

    def varies(self, ref: Ref) -> bool:
        return ref >> 1 in self._divergence.varying

    def variable_varies(self, variable: Variable) -> bool:
        return variable in self._divergence.varying_variables

    def parameter_varies(self, parameter: ir.Parameter) -> bool:
        return not parameter.shared

    def instructions(self, varying: bool) -> Instructions:
        return self._vectors if varying else self.scalars

    def hidden_parameters(self) -> list[str]:
        return [f"{self._vectors.bits} %mask"]

    def broadcast(self, kind: Kind, value: str) -> str:
        if kind is bool:
            return self._as_truths(self._mask_of_all(value))
        return self._splat(self.type_of(kind), value)

    def statement(self, index: int, operation: object, operands: list[Ref]) -> str | None:
        if not self.varies(2 * index) or kind_of(self._nodes[index]) is not bool:
            return super().statement(index, operation, operands)
        if (mask := self._given_mask(operation, operands)) is not None:
            self._masks[index] = mask
            return self._as_truths(mask)
        truths = super().statement(index, operation, operands)
        self._masks[index] = self._opaque(self.write(f"sext {self._vectors.mask} {truths} to {self._vectors.bits}"))
        return truths

    def _given_mask(self, operation: object, operands: list[Ref]) -> str | None:
        """Of a truth value that is not the result of a test."""
        match operation:
            case "and":
                return self._combine("and", *map(self._as_mask, operands))
            case ir.Read(variable):
                return self.read(variable)
            case ir.IsPresent(slot):
                return self.write("load {}, {}".format(*self.access(slot, self.value(operands[0]), True)))
            case ir.Parameter() | ir.Returned():
                return super().statement(-1, operation, operands)
        return None

    def passed_type(self, kind: Kind, varying: bool) -> str:
        return self._vectors.bits if kind is bool and varying else self.type_of(kind, varying)

    def passed_value(self, ref: Ref, varying: bool) -> str:
        is_mask = varying and kind_of(self._nodes[ref >> 1]) is bool
        return self._as_mask(ref) if is_mask else self.value(ref, varying)

    def _splat(self, element: str, value: str) -> str:
        vector = lanes_of(element, self.form.lanes)
        first = self.write(f"insertelement {vector} poison, {element} {value}, i32 0")
        return self.write(
            f"shufflevector {vector} {first}, {vector} poison, {lanes_of('i32', self.form.lanes)} zeroinitializer"
        )

    # Masks

    def _get(self, cell: str) -> str:
        return self.write(f"load {self._vectors.bits}, ptr {cell}")

    def _set(self, cell: str, mask: str) -> None:
        self.lines.append(f"store {self._vectors.bits} {mask}, ptr {cell}")

    def _opaque(self, mask: str) -> str:
        """The same mask, which LLVM must keep as it is. It would narrow it to bits, and widen it again at each use."""
        each = self._vectors
        fenced = each.intrinsic("arithmetic.fence", [self.write(f"bitcast {each.bits} {mask} to {each.type}")])
        return self.write(f"bitcast {each.type} {fenced} to {each.bits}")

    def _combine(self, instruction: str, a: str, b: str) -> str:
        return self.write(f"{instruction} {self._vectors.bits} {a}, {b}")

    def _as_mask(self, condition: Ref) -> str:
        if not self.varies(condition):
            return self._mask_of_all(self.value(condition))
        mask = self._masks[condition >> 1]
        return self._combine("xor", mask, self._every_lane()) if condition & 1 else mask

    def _mask_of_all(self, truth: str) -> str:
        element = f"i{self.scalars.real.bits}"
        mask = self._splat(element, self.write(f"sext i1 {truth} to {element}"))
        return mask if truth in ("true", "false") else self._opaque(mask)

    def _every_lane(self) -> str:
        return splat(f"i{self.scalars.real.bits}", "-1", self.form.lanes)

    def _as_truths(self, mask: str) -> str:
        return self.write(f"icmp slt {self._vectors.bits} {mask}, zeroinitializer")

    def _as_bits(self, mask: str) -> str:
        return self.write(f"bitcast {self._vectors.mask} {self._as_truths(mask)} to i{self.form.lanes}")

    def _any(self, mask: str) -> str:
        return self.write(f"icmp ne i{self.form.lanes} {self._as_bits(mask)}, 0")

    def _add_running(self, cell: str) -> None:
        self._set(cell, self._combine("or", self._get(cell), self._get(self._mask)))

    def _skip_unless_any(self, target: str) -> None:
        go_on = self.label()
        self.lines += [f"br i1 {self._any(self._get(self._mask))}, label %{go_on}, label %{target}", f"{go_on}:"]

    def _blend(self, kind: str, new: str, place: str, load: str = "load") -> str:
        old = self.write(f"{load} {kind}, {place}")
        return self._vectors.select(self._as_truths(self._get(self._mask)), kind, new, old)

    # Memory

    def load(self, slot: Slot, address: str, varying: bool = False) -> str:
        return super().load(slot, address, slot.stored.storage is not Storage.SINGLE)

    def store(self, slot: Slot, address: str, ref: Ref) -> None:
        if slot.stored.storage is Storage.SINGLE:
            super().store(slot, address, ref)
            return
        kind, place = self.access(slot, address, True)
        value = self.passed_value(ref, True)
        if slot.stored.storage is Storage.LANES:
            # Unless the load is volatile LLVM makes this a masked store, which takes AMD's CPUs ten times as long.
            value = self._blend(kind, value, place, "load volatile")
        self.lines.append(f"store {kind} {value}, {place}")

    def mark_present(self, slot: Slot, address: str) -> None:
        kind, place = self.access(slot, address, True)
        self.lines.append(f"store {kind} {self._get(self._mask)}, {place}")

    def assign(self, variable: Variable, ref: Ref) -> None:
        if self._defaults.values.get(variable) == ref:
            return
        kind, cell = self.cell(variable)
        value = self.passed_value(ref, self.variable_varies(variable))
        if variable in self._divergence.merged and not self._defaults.is_kept_by(variable, ref):
            value = self._blend(kind, value, f"ptr {cell}")
        self.lines.append(f"store {kind} {value}, ptr {cell}")

    def _start_variables(self, construct: ir.If | ir.Scope) -> None:
        """Those without a default are undefined, or LLVM would carry their values round a loop to blend them away."""
        for variable in construct.variables:
            (kind, cell), default = self.cell(variable), self._defaults.values.get(variable)
            value = "undef" if default is None else self.passed_value(default, True)
            self.lines.append(f"store {kind} {value}, ptr {cell}")

    # Control

    def lowest(self, ref: Ref) -> str:
        if not self.varies(ref):
            return self.value(ref)
        each, function = self._vectors, f"llvm.vector.reduce.smin.v{self.form.lanes}i64"
        running = self._as_truths(self._get(self._mask))
        candidates = each.select(running, each.integers, self.value(ref, True), each.whole(_LARGEST_INTEGER))
        self.linker.module.declare("i64", function, [each.integers])
        return self.write(f"call i64 @{function}({each.integers} {candidates})")

    def anywhere(self, condition: Ref) -> str:
        return self._any(self._combine("and", self._get(self._mask), self._as_mask(condition)))

    def _is_left(self, construct: ir.If | ir.Scope) -> bool:
        """Whether lanes can jump out of it to a scope further out."""
        inside = [self._nodes[index][0] for body in ir.bodies_of(construct) for index in walk(self._nodes, body)]
        own = {construct, *(each for each in inside if type(each) is ir.Scope)}
        return any(type(each) is ir.Exit and each.scope not in own for each in inside)

    def _can_just_run(self, side: Statements) -> bool:
        """Whether it is short, and harmless under an empty mask: it follows no index, and assigns nothing shared."""
        operations = [self._nodes[index][0] for index in side]
        return len(side) <= _SHORT_SIDE and all(
            type(each) in (str, ir.Member, ir.Load, ir.Assign, ir.Exit)
            or (type(each) is ir.Store and each.slot.stored.storage is Storage.LANES)
            for each in operations
        )

    def branch(self, construct: ir.If, condition: Ref) -> None:
        if construct not in self._divergence.divergent:
            super().branch(construct, condition)
            return
        self._start_variables(construct)
        entered, is_left = self._get(self._mask), self._is_left(construct)
        taken = self._combine("and", entered, self._as_mask(condition))
        if is_left:
            self._set(stayed := self.on_stack(self._vectors.bits), "zeroinitializer")
        for side, mask in ((construct.then, taken), (construct.otherwise, self._combine("xor", entered, taken))):
            self._set(self._mask, mask)
            self._resume.append(done := self.label())
            if not self._can_just_run(side):
                self._skip_unless_any(done)
            self.statements(side)
            if is_left:
                self._add_running(stayed)
            self.jump(self._resume.pop(), done)
        self._set(self._mask, self._get(stayed) if is_left else entered)
        if is_left:
            self._skip_unless_any(self._resume[-1])

    def scope(self, construct: ir.Scope) -> None:
        if construct not in self._divergence.divergent:
            super().scope(construct)
            return
        self._start_variables(construct)
        entered = self._get(self._mask)
        self._arrived[construct] = self.on_stack(self._vectors.bits)
        self._set(self._arrived[construct], "zeroinitializer")
        self._resume.append(end := self.label())
        self.statements(construct.body)
        self.jump(self._resume.pop(), end)
        if self._is_left(construct):
            self._set(self._mask, self._get(self._arrived[construct]))
            self._skip_unless_any(self._resume[-1])
        else:
            self._set(self._mask, entered)

    def exit(self, construct: ir.Scope) -> None:
        if construct in self._divergence.divergent:
            self._add_running(self._arrived[construct])
            self.jump(self._resume[-1])
        else:
            super().exit(construct)

    def call(self, procedure: Procedure, operands: list[Ref]) -> list[str]:
        callee = self.linker.function(procedure, in_lanes=not procedure.lane_by_lane)
        if procedure.lane_by_lane:
            return self._call_lane_by_lane(callee, operands)
        arguments = [
            self.argument(ref, not each.shared) for ref, each in zip(operands, procedure.parameters, strict=True)
        ]
        return self.call_function(callee, [*arguments, f"{self._vectors.bits} {self._get(self._mask)}"])

    def _call_lane_by_lane(self, callee: OneWorld, operands: list[Ref]) -> list[str]:
        """Once for each bit of the mask, lowest first."""
        lanes, bits = self.form.lanes, f"i{self.form.lanes}"
        kinds = [kind_of(callee.procedure.nodes[ref >> 1]) for ref in callee.procedure.results]
        vectors = [self.passed_type(kind, True) for kind in kinds]
        left, results = self.on_stack(bits), list(map(self.on_stack, vectors))
        self.lines += [
            f"store {vector} zeroinitializer, ptr {cell}" for vector, cell in zip(vectors, results, strict=True)
        ]
        self.lines.append(f"store {bits} {self._as_bits(self._get(self._mask))}, ptr {left}")
        self.jump(again := self.label(), again)
        self.linker.module.declare(bits, f"llvm.cttz.{bits}", [bits, "i1"])
        waiting = self.write(f"load {bits}, ptr {left}")
        lane = self.write(
            f"zext {bits} {self.write(f'call {bits} @llvm.cttz.{bits}({bits} {waiting}, i1 true)')} to i64"
        )
        returned = self.call_function(callee, [*(self._of_lane(ref, lane) for ref in operands), f"i64 {lane}"])
        numbers = f"<{', '.join(f'i64 {k}' for k in range(lanes))}>"
        is_own = self._vectors.operation("ieq", [self.broadcast(int, lane), numbers]) if returned else ""
        for value, kind, vector, cell in zip(returned, kinds, vectors, results, strict=True):
            old = self.write(f"load {vector}, ptr {cell}")
            new = self._mask_of_all(value) if kind is bool else self.broadcast(kind, value)
            self.lines.append(f"store {vector} {self._vectors.select(is_own, vector, new, old)}, ptr {cell}")
        rest = self.write(f"and {bits} {waiting}, {self.write(f'sub {bits} {waiting}, 1')}")
        done = self.label()
        self.lines.append(f"store {bits} {rest}, ptr {left}")
        self.lines += [f"br i1 {self.write(f'icmp ne {bits} {rest}, 0')}, label %{again}, label %{done}", f"{done}:"]
        return [self.write(f"load {vector}, ptr {cell}") for vector, cell in zip(vectors, results, strict=True)]

    def _of_lane(self, ref: Ref, lane: str) -> str:
        if not self.varies(ref):
            return self.argument(ref)
        kind = kind_of(self._nodes[ref >> 1])
        value = self.write(f"extractelement {self.type_of(kind, True)} {self.value(ref, True)}, i64 {lane}")
        return f"{self.type_of(kind)} {value}"

    def all_lanes(self) -> str:
        return f"{self._vectors.bits} {self._every_lane()}"
