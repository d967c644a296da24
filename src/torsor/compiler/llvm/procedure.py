"""A procedure as an LLVM function for one world: the only one, or one lane of many."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from torsor.compiler.graph import Ref
from torsor.compiler.ir import operations as ir
from torsor.compiler.ir.layout import Address, Format, Storage, dtype_of, offset_of
from torsor.compiler.ir.operations import Kind, Procedure, Slot, Statements, Variable, kind_of
from torsor.compiler.llvm.buffers import resize
from torsor.compiler.llvm.instructions import Instructions
from torsor.compiler.llvm.text import REALS, Module, splat

UNLIKELY = '!prof !{!"branch_weights", i32 1, i32 100000}'
_SHORT_PROCEDURE = 150  # nodes: calling one that is no longer would cost much of what it does


class Linker(Protocol):
    """What the functions of one module have in common."""

    module: Module
    form: Format

    def function(self, procedure: Procedure, *, in_lanes: bool) -> OneWorld:
        """It is written at its first use."""

    def fault(self, message: str | None) -> int:
        """The status that stops a run with this message, or for want of memory."""


class OneWorld:
    """The function gives a status, which is 0 unless it or a callee stopped the run, and then its results."""

    def __init__(self, linker: Linker, procedure: Procedure) -> None:
        self.linker, self.procedure, self.form = linker, procedure, linker.form
        self.symbol = procedure.name
        self.can_fail = False
        self.lines: list[str] = []
        self.stack: list[str] = []
        self.scalars = Instructions(linker.module, self.lines, 1, REALS[self.form.real_bytes])
        self.write = self.scalars.write
        self._nodes = procedure.nodes
        self._values: dict[int, str] = {}
        self._results: dict[int, list[str]] = {}  # of each call
        self._variables: dict[Variable, str] = {}
        self._scope_ends: dict[ir.Scope, str] = {}

    # Types and values. For one world nothing varies.

    def varies(self, ref: Ref) -> bool:
        return False

    def variable_varies(self, variable: Variable) -> bool:
        return False

    def instructions(self, varying: bool) -> Instructions:
        return self.scalars

    def type_of(self, kind: Kind, varying: bool = False) -> str:
        each = self.instructions(varying)
        return {float: each.type, int: each.integers, bool: each.mask, Address: "ptr"}[kind]

    def passed_type(self, kind: Kind, varying: bool) -> str:
        """In a variable, an argument or a result."""
        return self.type_of(kind, varying)

    def passed_value(self, ref: Ref, varying: bool) -> str:
        return self.value(ref, varying)

    def result_types(self) -> list[str]:
        return [self.passed_type(kind_of(self._nodes[ref >> 1]), self.varies(ref)) for ref in self.procedure.results]

    def return_type(self) -> str:
        return f"{{{', '.join(['i32', *self.result_types()])}}}"

    def value(self, ref: Ref, varying: bool = False) -> str:
        each, node = self.instructions(varying), self._nodes[ref >> 1]
        if node[0] == "const":
            return each.constant(-node[1] if ref & 1 else node[1])
        if node[0] == ir.TRUE:
            return splat("i1", "false" if ref & 1 else "true", each.lanes)
        if type(node[0]) is ir.Whole:
            return each.whole(node[0].value)
        value = self._values[ref >> 1]
        if varying and not self.varies(ref):
            value = self.broadcast(kind_of(node), value)
        if ref & 1 and kind_of(node) is bool:
            return self.write(f"xor {each.mask} {value}, {splat('i1', 'true', each.lanes)}")
        return self.write(f"fneg {each.type} {value}") if ref & 1 else value

    def broadcast(self, kind: Kind, value: str) -> str:
        return value

    # The function

    def hidden_parameters(self) -> list[str]:
        return ["i64 %lane"] if self.form.lanes > 1 else []

    def parameter_varies(self, parameter: ir.Parameter) -> bool:
        return False

    def define(self) -> None:
        declared = self.procedure.parameters
        parameters = [f"{self.passed_type(each.kind, self.parameter_varies(each))} %p{each.index}" for each in declared]
        self.statements(self.procedure.body)
        returned, kind = "zeroinitializer", self.return_type()
        for place, (ref, result) in enumerate(zip(self.procedure.results, self.result_types(), strict=True), start=1):
            returned = self.write(
                f"insertvalue {kind} {returned}, {result} {self.passed_value(ref, self.varies(ref))}, {place}"
            )
        self.lines.append(f"ret {kind} {returned}")
        # The time to compile a function is worse than linear in its length, so long ones stay apart.
        is_short = len(self._nodes) <= _SHORT_PROCEDURE
        hint = "alwaysinline" if is_short and self.procedure.may_be_inlined else "noinline"
        all_parameters = [*parameters, *self.hidden_parameters()]
        self.linker.module.define(f"internal fastcc {kind}", self.symbol, all_parameters, self.stack + self.lines, hint)

    def label(self) -> str:
        self.lines.append("")
        return f"b{len(self.lines)}"

    def jump(self, target: str, then: str | None = None) -> None:
        """End a block, and begin the next. If that has no name, nothing leads to it."""
        self.lines += [f"br label %{target}", f"{then or self.label()}:"]

    def on_stack(self, kind: str) -> str:
        self.stack.append(f"%s{len(self.stack)} = alloca {kind}")
        return f"%s{len(self.stack) - 1}"

    def stop_if(self, condition: str, status: str | int) -> None:
        stop, go_on, kind = self.label(), self.label(), self.return_type()
        self.lines += [f"br i1 {condition}, label %{stop}, label %{go_on}, {UNLIKELY}", f"{stop}:"]
        self.lines.append(f"ret {kind} {self.write(f'insertvalue {kind} poison, i32 {status}, 0')}")
        self.lines.append(f"{go_on}:")
        self.can_fail = True

    def statements(self, statements: Statements) -> None:
        for index in statements:
            operation, *operands = self._nodes[index]
            if (value := self.statement(index, operation, operands)) is not None:
                self._values[index] = value

    def statement(self, index: int, operation: object, operands: list[Ref]) -> str | None:
        varying = self.varies(2 * index)
        match operation:
            case ir.LOWEST:
                return self.lowest(operands[0])
            case str(name):
                return self.instructions(varying).operation(name, [self.value(ref, varying) for ref in operands])
            case ir.Member(record, name):
                address = self.offset(self.value(operands[0]), offset_of(record, name, self.form))
                if record.is_separate(name):
                    address = self.own_lane(address, dtype_of(record.field(name), self.form).itemsize)
                return address
            case ir.Load(slot):
                return self.load(slot, self.value(operands[0]))
            case ir.IsPresent(slot):
                return self.is_present(slot, self.value(operands[0]))
            case ir.Store(slot):
                self.store(slot, self.value(operands[0]), operands[1])
            case ir.ItemAddress(item):
                size, (first, position) = dtype_of(item, self.form).itemsize, map(self.value, operands)
                return self.write(f"getelementptr [{size} x i8], ptr {first}, i64 {position}")
            case ir.Assign(variable):
                self.assign(variable, operands[0])
            case ir.Read(variable):
                return self.read(variable)
            case ir.If():
                self.branch(operation, operands[0])
            case ir.Scope():
                self.scope(operation)
            case ir.Exit(scope):
                self.exit(scope)
            case ir.Loop(body):
                self.jump(again := self.label(), again)
                self.statements(body)
                self.jump(again)
            case ir.Parameter(position):
                return f"%p{position}"
            case ir.Call(procedure):
                self._results[index] = self.call(procedure, operands)
            case ir.Returned(position):
                return self._results[operands[0] >> 1][position]
            case ir.CallKernel():
                return self.call_kernel(operands)
            case ir.CallEntry():
                self.call_entry(operands)
            case ir.Prefetch():
                self.prefetch(self.value(operands[0]))
            case ir.MarkPresent(slot):
                self.mark_present(slot, self.value(operands[0]))
            case ir.Resize(item, poison):
                header, length = map(self.value, operands)
                failed = resize(self.scalars, header, length, item, self.form, poison)
                self.stop_if(failed, self.linker.fault(None))
            case ir.Guard(message):
                self.stop_if(self.anywhere(operands[0] ^ 1), self.linker.fault(message))
            case _:
                raise NotImplementedError(f"no LLVM rule for the operation {operation!r}")
        return None

    # Memory

    def prefetch(self, address: str) -> None:
        self.scalars.prefetch(address)

    def offset(self, address: str, count: int) -> str:
        return self.write(f"getelementptr i8, ptr {address}, i64 {count}") if count else address

    def own_lane(self, address: str, size: int) -> str:
        """Of one of the values of this size that lie side by side, one for each lane."""
        return self.write(f"getelementptr [{size} x i8], ptr {address}, i64 %lane") if self.form.lanes > 1 else address

    def slot_address(self, slot: Slot, address: str) -> str:
        return self.offset(address, slot.entry * dtype_of(slot.stored, self.form).itemsize)

    def access(self, slot: Slot, address: str, varying: bool) -> tuple[str, str]:
        """The type in memory, and the end of an instruction that loads or stores it."""
        dtype, each = dtype_of(slot.stored, self.form), self.instructions(varying)
        address = self.slot_address(slot, address)
        if slot.stored.storage is not Storage.SINGLE and not varying:
            address = self.own_lane(address, dtype.base.itemsize)
        kind = each.bits if slot.stored.kind is bool else self.type_of(slot.stored.kind, varying)
        alignment = dtype.itemsize if varying else dtype.base.itemsize
        return kind, f"ptr {address}, align {alignment}, {self.linker.module.alias_tag(slot.tag)}"

    def load(self, slot: Slot, address: str, varying: bool = False) -> str:
        kind, place = self.access(slot, address, varying)
        value = self.write(f"load {kind}, {place}")
        return self.write(f"icmp ne {kind} {value}, zeroinitializer") if slot.stored.kind is bool else value

    def store(self, slot: Slot, address: str, ref: Ref) -> None:
        kind, place = self.access(slot, address, False)
        value = self.write(f"zext i1 {self.value(ref)} to {kind}") if slot.stored.kind is bool else self.value(ref)
        self.lines.append(f"store {kind} {value}, {place}")

    def mark_present(self, slot: Slot, address: str) -> None:
        if self.form.lanes > 1:
            kind, place = self.access(slot, address, False)
            everyone = f"ptr {address}, align {self.form.real_bytes}, {self.linker.module.alias_tag(slot.tag)}"
            self.lines += [
                f"store <{self.form.lanes} x {kind}> zeroinitializer, {everyone}",
                f"store {kind} -1, {place}",
            ]

    def is_present(self, slot: Slot, address: str) -> str:
        return self.load(slot, address) if self.form.lanes > 1 else "true"

    def cell(self, variable: Variable) -> tuple[str, str]:
        """Its type, and its place on the stack, which LLVM turns into registers."""
        kind = self.passed_type(variable.kind, self.variable_varies(variable))
        if variable not in self._variables:
            self._variables[variable] = self.on_stack(kind)
        return kind, self._variables[variable]

    def assign(self, variable: Variable, ref: Ref) -> None:
        kind, cell = self.cell(variable)
        self.lines.append(f"store {kind} {self.value(ref)}, ptr {cell}")

    def read(self, variable: Variable) -> str:
        kind, cell = self.cell(variable)
        return self.write(f"load {kind}, ptr {cell}")

    # Control

    def lowest(self, ref: Ref) -> str:
        return self.value(ref)

    def anywhere(self, condition: Ref) -> str:
        return self.value(condition)

    def branch(self, construct: ir.If, condition: Ref) -> None:
        then, otherwise, done = self.label(), self.label(), self.label()
        self.lines += [f"br i1 {self.value(condition)}, label %{then}, label %{otherwise}", f"{then}:"]
        self.statements(construct.then)
        self.jump(done, otherwise)
        self.statements(construct.otherwise)
        self.jump(done, done)

    def scope(self, construct: ir.Scope) -> None:
        self._scope_ends[construct] = end = self.label()
        self.statements(construct.body)
        self.jump(end, end)

    def exit(self, construct: ir.Scope) -> None:
        self.jump(self._scope_ends[construct])

    def call(self, procedure: Procedure, operands: list[Ref]) -> list[str]:
        callee = self.linker.function(procedure, in_lanes=False)
        return self.call_function(callee, [*map(self.argument, operands), *self.hidden_parameters()])

    def argument(self, ref: Ref, varying: bool = False) -> str:
        return f"{self.passed_type(kind_of(self._nodes[ref >> 1]), varying)} {self.passed_value(ref, varying)}"

    def call_function(self, callee: OneWorld, arguments: Sequence[str]) -> list[str]:
        kind = callee.return_type()
        returned = self.write(f"call fastcc {kind} @{callee.symbol}({', '.join(arguments)})")
        if callee.can_fail:
            status = self.write(f"extractvalue {kind} {returned}, 0")
            self.stop_if(self.write(f"icmp ne i32 {status}, 0"), status)
        return [self.write(f"extractvalue {kind} {returned}, {k + 1}") for k in range(len(callee.procedure.results))]

    def call_entry(self, operands: list[Ref]) -> None:
        if self.instructions(True).lanes != self.form.lanes:
            raise ir.NotationError(f"{self.procedure.name} calls an entry, so it cannot run lane by lane")
        records = [
            self.write(f"inttoptr {self.argument(ref)} to ptr")
            if kind_of(self._nodes[ref >> 1]) is int
            else self.value(ref)
            for ref in operands[1:]
        ]
        status = self.call_by_address("entry", "i32", operands[0], records)
        fault = self.linker.fault(f"an entry that {self.procedure.name} called failed a check, or ran out of memory")
        self.stop_if(self.write(f"icmp ne i32 {status}, 0"), fault)

    def call_kernel(self, operands: list[Ref]) -> str:
        if self.instructions(True).lanes != self.form.lanes:
            raise ir.NotationError(f"{self.procedure.name} calls a kernel, so it cannot run lane by lane")
        return self.call_by_address(
            "kernel", self.instructions(True).type, operands[0], [*map(self.value, operands[1:])]
        )

    def call_by_address(self, kind: str, result: str, address: Ref, pointers: list[str]) -> str:
        function = self.write(f"inttoptr i64 {self.value(address)} to ptr")
        return self.write(f"call {result} {function}({', '.join(f'ptr {each}' for each in pointers)})")
