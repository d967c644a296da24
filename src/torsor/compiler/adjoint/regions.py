"""A run of arithmetic as a function by itself, and its adjoint as a procedure."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from torsor.compiler.adjoint.marks import real_of
from torsor.compiler.adjoint.sweep import slot_of
from torsor.compiler.adjoint.trail import FIRST_REGION, KINDS
from torsor.compiler.front.flow import Flow, Join
from torsor.compiler.front.references import reference
from torsor.compiler.graph import Node, Ref
from torsor.compiler.ir.builder import Builder, Integer
from torsor.compiler.ir.layout import Address, Stored
from torsor.compiler.ir.lowering import lower
from torsor.compiler.ir.operations import Call, Parameter, Procedure, kind_of
from torsor.compiler.scalar import Scalar, any_of
from torsor.compiler.tape import OPERATIONS, Tape

_FAN = 24  # kinds that one chain of tests tells apart; LLVM makes a table of each chain


class Region(NamedTuple):
    """`pullback` takes an entry's operands and its results' adjoints, and gives those of the operands with cells."""

    pullback: Tape
    places: dict[int, int]  # in the entry, of each operand that is kept. Those with cells come first


def region_of(
    nodes: list[Node], members: Sequence[int], active: Sequence[int], results: Sequence[Ref]
) -> tuple[Region, list[int]]:
    """With the nodes of the constant operands that it needs. `active` are those with cells. Truths are 0 or 1."""
    used = dict.fromkeys(ref >> 1 for index in members for ref in nodes[index][1:])
    known = {*members, *active}
    operands = [*active, *(index for index in used if index not in known and nodes[index][0] != "const")]

    def function(entries: Sequence[Scalar]) -> list[list[Scalar]]:
        values = {i: x > 0 if kind_of(nodes[i]) is bool else x for i, x in zip(operands, entries, strict=True)}

        def signed(ref: Ref) -> Scalar:
            node = nodes[ref >> 1]
            value = node[1] if node[0] == "const" else values[ref >> 1]
            return value if not ref & 1 else ~value if kind_of(node) is bool else -value

        for index in members:
            values[index] = OPERATIONS[nodes[index][0]](*map(signed, nodes[index][1:]))
        return [[*map(signed, results)]]

    tape = Tape.of(function, [len(operands)])
    pullback = Tape.of(lambda x, seeds: [tape.pullback([x], [seeds])[0][: len(active)]], [len(operands), len(results)])
    needed = {node[2] for node in pullback.nodes.values() if node[:2] == ("input", 0)}
    kept = [k for k in range(len(operands)) if k < len(active) or k in needed]
    return Region(pullback, {k: place for place, k in enumerate(kept)}), [operands[k] for k in kept[len(active) :]]


class Regions:
    """All of a unit, each once."""

    def __init__(self) -> None:
        self._kinds: dict[str, tuple[int, Region]] = {}

    def kind_of(self, region: Region) -> int:
        kind, _ = self._kinds.setdefault(repr(region), (FIRST_REGION + len(self._kinds), region))
        assert kind < KINDS
        return kind

    def adjoints(self, sweep: Stored, *, fuse: bool, in_passes: bool) -> Procedure:
        """It takes the sweep, an entry's kind, the place of its first operand, and its first slot."""
        build = functools.partial(_procedure, sweep, fuse)
        write = _pull_back_in_passes if in_passes else _pull_back_once
        callees = [
            (kind, build(f"adjoint.{kind}", functools.partial(write, region))) for kind, region in self._kinds.values()
        ]
        return build("adjoints", functools.partial(_dispatch, callees))


def _procedure(sweep: Stored, fuse: bool, name: str, write: Callable[..., None]) -> Procedure:
    graph = Builder(False, 8)
    parameters = [Parameter(position, kind, True) for position, kind in enumerate((Address, int, int, int))]
    address, *numbers = (graph.append((parameter,)) for parameter in parameters)
    write(Flow(graph), reference(graph, address, sweep), *(Integer(graph, ref) for ref in numbers))
    procedure = Procedure(name, False, parameters, graph.nodes, graph.statements, [], {})
    lower(procedure, fuse)
    return procedure


def _operands(region: Region, sweep: Any, at: Any) -> tuple[list[Any], list[Any]]:
    """The slots of those that have cells, and the values of all."""
    operands, slots, values = sweep.trail.operands, [], [0.0] * region.pullback.sizes[0]
    for k, place in region.places.items():
        if place < len(region.pullback.outputs[0]):
            slot, values[k] = slot_of(sweep, operands[at + place])
            slots.append(slot)
        else:
            values[k] = real_of(operands[at + place])
    return slots, values


def _pull_back(region: Region, flow: Flow, sweep: Any, start: Any, first: Any, operands: Callable[[], Any]) -> None:
    """In the pass whose slots begin at `start`. Nothing is done for results that nothing used."""
    adjoints, results = sweep.adjoints, range(region.pullback.sizes[1])
    seeds = [adjoints[start + first + k] for k in results]

    def pull() -> None:
        slots, values = operands()
        for slot, change in zip(slots, region.pullback.replay([values, seeds])[0], strict=True):
            adjoints[start + slot] += change
        for k in results:
            adjoints[start + first + k] = 0

    flow.branch(any_of(seed != 0 for seed in seeds), pull, lambda: None)


def _pull_back_once(region: Region, flow: Flow, sweep: Any, _: Any, at: Any, first: Any) -> None:
    _pull_back(region, flow, sweep, 0, first, lambda: _operands(region, sweep, at))


def _pull_back_in_passes(region: Region, flow: Flow, sweep: Any, _: Any, at: Any, first: Any) -> None:
    slots, values = _operands(region, sweep, at)
    reached, size, end = sweep.reached, sweep.slots, sweep.passes * sweep.slots
    for slot in slots:
        reached[slot] = 1

    def next_pass(done: Join) -> None:
        start = flow.names["start"]
        _pull_back(region, flow, sweep, start, first, lambda: (slots, values))
        flow.names["start"] = start + size
        flow.branch(start + size >= end, lambda: flow.jump(done), lambda: None)

    flow.names["start"] = 0
    flow.scope(lambda done: flow.loop(["start"], lambda: next_pass(done)))


def _dispatch(callees: list[tuple[int, Procedure]], flow: Flow, sweep: Any, kind: Any, at: Any, first: Any) -> None:
    def call(callee: Procedure) -> None:
        flow.graph.effect(Call(callee), sweep._address, kind.ref, at.ref, first.ref)

    def among(group: list[tuple[int, Procedure]]) -> None:
        if len(group) > _FAN:
            half = len(group) // 2
            flow.branch(kind < group[half][0], lambda: among(group[:half]), lambda: among(group[half:]))
        elif group:
            flow.branch(kind == group[0][0], lambda: call(group[0][1]), lambda: among(group[1:]))

    among(callees)
