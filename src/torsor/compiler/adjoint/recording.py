"""Rewriting a procedure so that it leaves a trail. Its own operations stay as they are, and so do its bits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

from torsor.compiler.adjoint import trail as trails
from torsor.compiler.adjoint.activity import Activity, is_arithmetic, source_of
from torsor.compiler.adjoint.marks import AMBIENT, RELINKED, VALUE_OF, bits_of
from torsor.compiler.adjoint.regions import Regions, region_of
from torsor.compiler.front.references import reference
from torsor.compiler.graph import Condition, Expr, Ref
from torsor.compiler.ir import operations as ir
from torsor.compiler.ir.builder import Builder, Integer
from torsor.compiler.ir.layout import Address, Storage, Stored
from torsor.compiler.ir.lowering import lower
from torsor.compiler.ir.operations import Procedure, Statements, is_constant, kind_of
from torsor.compiler.scalar import where

_ENDS_REGION = (ir.If, ir.Scope, ir.Loop, ir.Exit, ir.Call, ir.CallKernel)
_WORDS = Stored(int, Storage.SINGLE)
_WORD = ir.Slot(_WORDS, 0, "item of int")


class Recordings:
    """The rewritten procedures of a unit. Each takes the address of the `ambient` record after its own parameters.

    That record has the trail as its field `trail`. `read` gives the procedure of a function of the trail and integers.
    """

    def __init__(
        self, ambient: type, activity: Activity, plain: Collection[Procedure], read: Callable[..., Procedure]
    ) -> None:
        self.ambient, self.activity, self.plain, self.read = Stored(ambient, Storage.SINGLE), activity, plain, read
        self.regions = Regions()
        self._rewritten: dict[Procedure, Procedure] = {}

    def of(self, procedure: Procedure, *, is_entry: bool = False) -> Procedure:
        """The procedure itself if it has nothing to do with cells. An entry's first argument is the ambient record."""
        if procedure not in self._rewritten:
            is_plain = procedure in self.plain
            self._rewritten[procedure] = procedure if is_plain else _Rewriter(self, procedure, is_entry).run()
        return self._rewritten[procedure]


@dataclass
class _Run:
    """A region while it is written. Its results are known only at the end, since later code may ask for more."""

    word: Ref  # the node of `add_entry`'s argument
    first_cell: Integer
    operands: Ref  # the address of its first
    values: Ref
    members: list[int] = field(default_factory=list)
    active: list[int] = field(default_factory=list)  # the operands that have cells
    results: list[Ref] = field(default_factory=list)
    written: int = 0  # of those, how many have their values in their cells
    stored: set[Hashable] = field(default_factory=set)  # the nodes and tags that a store of this region has touched
    ending: Statements = field(default_factory=list)


class _Rewriter:
    """For each old node, `_values` has the new one of its value. A copy of a handle has that in `_handles` as well."""

    def __init__(self, recordings: Recordings, old: Procedure, is_entry: bool) -> None:
        self._all, self._old, self._nodes, self._active = recordings, old, old.nodes, recordings.activity
        self._graph = graph = Builder(False, 8)
        extra = ir.Parameter(0 if is_entry else len(old.parameters), Address, True)
        self._parameters = old.parameters if is_entry else [*old.parameters, extra]
        self._ambient = graph.append((extra,))
        self._trail: Any = reference(graph, self._ambient, recordings.ambient).trail  # type: ignore[attr-defined]
        self._values: dict[int, Ref] = {}
        self._handles: dict[int, Ref] = {}
        self._scopes: dict[ir.Scope, ir.Scope] = {}
        self._runs: list[_Run] = []
        self._run_of: dict[int, _Run] = {}
        self._open: _Run | None = None
        self._is_changed = False

    def run(self) -> Procedure:
        old, graph = self._old, self._graph
        for index in old.body:
            self._statement(index)
        results = [self._returned(ref, (old, "result", k)) for k, ref in enumerate(old.results)]
        self._close()
        if not self._is_changed:
            return old
        for each in self._runs:
            self._finish(each)
        new = Procedure(f"{old.name}.recorded", False, self._parameters, graph.nodes, graph.statements, results, {})
        lower(new, fuse=False)
        return new

    def _value(self, ref: Ref) -> Ref:
        node = self._nodes[ref >> 1]
        return (self._graph.intern(node) if is_constant(node) else self._values[ref >> 1]) ^ (ref & 1)

    def _has_cell(self, ref: Ref) -> bool:
        return (self._old, ref >> 1) in self._active

    def _passed(self, ref: Ref, place: Hashable) -> Ref:
        """What to put in a place: a handle if it takes them, and otherwise the value."""
        return self._handle(ref) if place in self._active and self._has_cell(ref) else self._value(ref)

    def _returned(self, ref: Ref, place: Hashable) -> Ref:
        """A handle goes back as an integer. x86 returns some reals on its x87 stack, which changes a signalling NaN."""
        real = self._passed(ref, place)
        return self._graph.append(("to_bits", real)) if place in self._active else real

    def _handle(self, ref: Ref) -> Ref:
        """A negated value needs a cell of its own."""
        if ref >> 1 in self._handles and not ref & 1:
            return self._handles[ref >> 1]
        if (run := self._run_of.get(ref >> 1)) is None:
            run = self._present_run()
            self._take_operand(run, ref >> 1)
        if ref not in run.results:
            run.results.append(ref)
            if run is self._open:
                self._write_results(run)
        return self._graph.ref(trails.handle_of(run.first_cell + run.results.index(ref)))

    # Regions

    def _call_plain(self, function: Callable[..., Any], argument: Ref) -> Ref:
        self._is_changed = True
        return self._graph.effect(ir.Call(self._all.read(function)), self._trail._address, argument)

    def _present_run(self) -> _Run:
        if self._open is None:
            graph, trail = self._graph, self._trail
            call = self._call_plain(trails.add_entry, word := graph.append((ir.Whole(0),)))
            at, cell = (Integer(graph, graph.append((ir.Returned(k, int), call))) for k in range(2))
            self._open = _Run(word, cell, trail.operands._element(at), trail.values._element(cell))
            self._runs.append(self._open)
        return self._open

    def _store_word(self, first: Ref, place: int, real: Ref) -> None:
        graph = self._graph
        address = graph.append((ir.ItemAddress(_WORDS), first, graph.integer(place)))
        graph.append((ir.Store(_WORD), address, graph.append(("to_bits", real))))

    def _take_operand(self, run: _Run, index: int) -> None:
        if self._run_of.get(index) is not run and index not in run.active:
            self._store_word(run.operands, len(run.active), self._handle(2 * index))
            run.active.append(index)

    def _write_results(self, run: _Run) -> None:
        for place in range(run.written, len(run.results)):
            self._store_word(run.values, place, self._value(run.results[place]))
        run.written = len(run.results)

    def _close(self) -> None:
        if self._open is not None:
            self._graph.append((ir.Scope(self._open.ending),))
            self._open = None

    def _finish(self, run: _Run) -> None:
        """Write the rest of its results and the constants that its adjoint needs, and say which region it is."""
        graph = self._graph
        region, constants = region_of(self._nodes, run.members, run.active, run.results)
        with graph.region(run.ending):
            self._write_results(run)
            for place, index in enumerate(constants, len(run.active)):
                real = self._value(2 * index)
                if kind_of(self._nodes[index]) is bool:
                    real = graph.append(("select", real, graph.ref(1), graph.ref(0)))
                self._store_word(run.operands, place, real)
        word = trails.entry_word(self._all.regions.kind_of(region), len(region.places), len(run.results))
        graph.nodes[run.word >> 1] = (ir.Whole(word),)

    def _add_member(self, index: int) -> None:
        operation, *operands = self._nodes[index]
        run = self._present_run()
        for ref in filter(self._has_cell, operands):
            self._take_operand(run, ref >> 1)
        self._values[index] = self._graph.append((operation, *map(self._value, operands)))
        self._run_of[index] = run
        run.members.append(index)

    # Statements

    def _statement(self, index: int) -> None:
        graph, node = self._graph, self._nodes[index]
        operation, *operands = node
        source = source_of(self._old, index)
        if (isinstance(operation, _ENDS_REGION) and type(operation) is not ir.Call) or (
            self._open is not None and source in self._open.stored
        ):
            self._close()
        if operation in (VALUE_OF, AMBIENT):
            self._values[index] = self._value(operands[0]) if operands else self._ambient
            self._is_changed = True
        elif operation == RELINKED:
            self._relink(index, *operands)
        elif is_arithmetic(node) and self._has_cell(2 * index):
            self._add_member(index)
        else:
            if type(operation) is ir.Returned and source in self._active:
                new = graph.append(("from_bits", self._copied(ir.Returned(operation.index, int), operands)))
            else:
                self._values[index] = new = self._copied(operation, operands)
            if source in self._active:
                _, value = trails.decoded(self._trail, bits_of(Expr(graph, new)))
                self._handles[index], self._values[index], self._is_changed = new, value.ref, True

    def _relink(self, index: int, now: Ref, before: Ref) -> None:
        graph = self._graph
        self._values[index], self._is_changed = self._value(now), True
        if self._has_cell(2 * index):
            value, old = (Expr(graph, self._value(ref)) for ref in (now, before))
            is_same: Condition = bits_of(value) == bits_of(old)  # type: ignore[assignment]
            self._handles[index] = graph.ref(where(is_same, Expr(graph, self._handle(before)), value))

    def _copied(self, operation: Any, operands: list[Ref]) -> Ref:
        graph = self._graph
        match operation:
            case ir.Store(slot):
                new = graph.append((operation, self._value(operands[0]), self._passed(operands[1], slot.tag)))
                if self._open is not None and slot.tag in self._active:
                    self._open.stored.add(slot.tag)
                return new
            case ir.Assign(variable):
                return graph.append((operation, self._passed(operands[0], variable)))
            case ir.Call(callee):
                arguments = [self._passed(ref, (callee, "parameter", k)) for k, ref in enumerate(operands)]
                self._close()
                if (new_callee := self._all.of(callee)) is not callee:
                    arguments, self._is_changed = [*arguments, self._ambient], True
                return graph.effect(ir.Call(new_callee), *arguments)
            case ir.CallKernel():
                return self._call_kernel(*map(self._value, operands))
            case ir.CallEntry():
                raise ir.NotationError(f"{self._old.name} calls another unit; give it a stand-in")
            case ir.If() | ir.Scope() | ir.Loop():
                return self._construct(operation, operands)
            case ir.Exit(scope):
                operation = ir.Exit(self._scopes[scope])
        return graph.append((operation, *map(self._value, operands)))

    def _construct(self, old: ir.If | ir.Scope | ir.Loop, operands: list[Ref]) -> Ref:
        graph, new = self._graph, type(old)()
        if isinstance(old, ir.Scope) and isinstance(new, ir.Scope):
            self._scopes[old] = new
        ref = graph.effect(new, *map(self._value, operands))
        for statements, body in zip(ir.bodies_of(old), ir.bodies_of(new), strict=True):
            with graph.region(body):
                for index in statements:
                    self._statement(index)
                self._close()
        graph.epoch += 1
        return ref

    def _call_kernel(self, address: Ref, *ports: Ref) -> Ref:
        graph = self._graph
        for position, port in enumerate(ports):
            slot, header = self._trail.ports[position].entries._header("data")
            graph.effect(ir.Store(slot), header, port)
        index = graph.append((ir.Returned(0, int), self._call_plain(trails.before_kernel, address)))
        status = graph.effect(ir.CallKernel(), address, *ports)
        self._call_plain(trails.after_kernel, index)
        return status
