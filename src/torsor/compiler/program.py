"""From a Python function to a program: a straight list of instructions that every back end rounds alike.

Multiply-adds are fused here and not by LLVM, so a row gives the same bits alone, in any lane and on any thread.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from torsor.compiler.elementary import WithoutLibrary
from torsor.compiler.graph import LEAVES, Check, Condition, Graph, Node, Ref
from torsor.compiler.scalar import Scalar, maximum, where
from torsor.core.arrays import Shape

Ports = Mapping[str, Shape]

TRIGONOMETRIC = ("sin", "cos")

# Nodes. A product is held back for the sum that uses it, and until then both its factors need registers.
LONGEST_WAIT = 64


@dataclass(frozen=True)
class Function:
    """A function over scalars, with the names and shapes of its inputs and outputs.

    `body` takes one argument per input: a scalar for the shape (), otherwise a flat list. It returns its output, or a
    tuple if there are several; each is a scalar or any nesting of iterables of scalars.
    """

    body: Callable[..., Any]
    inputs: Ports
    outputs: Ports
    exact: bool = False  # keep every rounding as written: no fusing, no regrouping

    @property
    def entries(self) -> int:
        """The numbers in one row of all inputs and outputs."""
        return sum(map(math.prod, [*self.inputs.values(), *self.outputs.values()]))

    def evaluate(self, entries: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
        """The flat entries of each output, from the flat entries of each input."""
        result = self.body(
            *(list(e) if shape else e[0] for e, shape in zip(entries, self.inputs.values(), strict=True))
        )
        outputs = [_flatten(output, []) for output in (result if len(self.outputs) > 1 else (result,))]
        for (name, shape), output in zip(self.outputs.items(), outputs, strict=True):
            if len(output) != math.prod(shape):
                raise TypeError(f"output {name} has {len(output)} entries, but its shape is {shape}")
        return outputs


def _flatten(value: Any, entries: list[Scalar]) -> list[Scalar]:
    if isinstance(value, Iterable) and not isinstance(value, np.ndarray):
        for part in value:
            _flatten(part, entries)
    else:
        entries.append(value)
    return entries


@dataclass(frozen=True)
class Program:
    """Instructions in the graph's notation, each after its operands.

    `status` is 0 if every check holds, and otherwise counts back from the end of `checks` to the first that failed.
    """

    nodes: list[Node]
    inputs: tuple[Shape, ...]
    output_shapes: tuple[Shape, ...]
    outputs: list[list[Ref]]
    status: Ref
    checks: list[Check]

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of every port: inputs, then outputs."""
        return self.inputs + self.output_shapes

    @property
    def operations(self) -> int:
        return sum(node[0] not in LEAVES for node in self.nodes)


def trace(
    function: Function, *, fuse: bool = True, budget: float = math.inf, real_bytes: int = 8, library: bool = True
) -> Program:
    """Run `function` on traced values. Raises `OverBudget` once it has made more than `budget` nodes.

    Without the C `library`, exp, log and atan2 are torsor's own formulas.
    """
    graph = (Graph if library else WithoutLibrary)(exact=function.exact, budget=budget, real_bytes=real_bytes)
    shapes = tuple(function.inputs.values())
    entries = [[graph.input(port, entry) for entry in range(math.prod(shape))] for port, shape in enumerate(shapes)]
    outputs = [[graph.ref(value) for value in output] for output in function.evaluate(entries)]
    return lower(graph, outputs, shapes, tuple(function.outputs.values()), fuse and not function.exact)


def lower(
    graph: Graph, outputs: list[list[Ref]], shapes: tuple[Shape, ...], output_shapes: tuple[Shape, ...], fuse: bool
) -> Program:
    position: list[float] = list(range(len(graph.nodes)))
    status = _status(graph, position)
    uses = count_uses(graph.nodes, [status, *(ref for output in outputs for ref in output)])
    order = _schedule(graph.nodes, uses, position)
    last_use = {ref >> 1: place for place, index in enumerate(order) for ref in operands_of(graph.nodes[index])}
    fusion = Fusion(graph.nodes, fuse)
    for place, index in enumerate(order):
        fusion.emit(index, may_wait=uses[index] == 1 and last_use.get(index, math.inf) - place < LONGEST_WAIT)
    lowered = [[fusion.ref(ref) for ref in output] for output in outputs]
    return Program(fusion.nodes, shapes, output_shapes, lowered, fusion.ref(status), graph.checks)


def _status(graph: Graph, position: list[float]) -> Ref:
    """Fold the checks into one number. Each is placed right after its condition, which then need not be kept."""
    status: Scalar = 0
    latest = 0
    for number, check in enumerate(graph.checks):
        status = where(Condition(graph, check.condition), status, maximum(status, len(graph.checks) - number))
        latest = max(latest, check.condition >> 1)
        position += [latest + 0.5] * (len(graph.nodes) - len(position))
    ref = graph.ref(status)
    position += [0] * (len(graph.nodes) - len(position))
    return ref


def operands_of(node: Node) -> Node:
    return () if node[0] in LEAVES else node[1:]


def count_uses(nodes: list[Node], roots: list[Ref]) -> list[int]:
    """How often each node is needed; 0 for dead ones."""
    uses = [0] * len(nodes)
    for ref in roots:
        uses[ref >> 1] += 1
    for index in reversed(range(len(nodes))):
        if uses[index]:
            for ref in operands_of(nodes[index]):
                uses[ref >> 1] += 1
    return uses


def _schedule(nodes: list[Node], uses: list[int], position: list[float]) -> list[int]:
    """The live nodes in the order they were traced, except that independent sines and cosines come together.

    Back ends evaluate such a run in one vector loop, while few registers are in use.
    """
    live = [index for index, count in enumerate(uses) if count]
    depth = [0] * len(nodes)  # the most sines and cosines on a path from an input
    for index in live:
        node = nodes[index]
        depth[index] = max([depth[ref >> 1] for ref in operands_of(node)], default=0) + (node[0] in TRIGONOMETRIC)
    stage = [math.inf] * len(nodes)
    for index in reversed(live):
        node, due = nodes[index], stage[index]
        if node[0] == "const":
            stage[index] = 0
        elif node[0] in TRIGONOMETRIC:
            stage[index], due = depth[index] + 0.5, depth[index]
        if due != math.inf:
            for ref in operands_of(node):
                stage[ref >> 1] = min(stage[ref >> 1], due)
    return sorted(live, key=lambda index: (stage[index], position[index]))


class Fusion:
    """Copies nodes to a new list, turning each sum of products that are used nowhere else into multiply-adds."""

    _LONGEST_CHAIN = 12  # products in one chain; longer ones only add latency

    def __init__(self, source: list[Node], fuse: bool) -> None:
        self.nodes: list[Node] = []
        self._source = source
        self._fuse = fuse
        self._refs: dict[int, Ref] = {}
        self._pending: dict[int, list[tuple[Ref, Ref]]] = {}  # sums of products, held back for the sum that uses them

    def ref(self, old: Ref) -> Ref:
        index = old >> 1
        if index in self._pending:
            (a, b), *products = self._pending.pop(index)
            self._refs[index] = self._chain(self._append(("mul", a, b)), products)
        return self._refs[index] ^ (old & 1)

    def emit(self, index: int, may_wait: bool) -> None:
        node = self._source[index]
        if node[0] in LEAVES:
            self._refs[index] = self._append(node)
        elif node[0] == "mul" and self._fuse:
            self._pending[index] = [(self.ref(node[1]), self.ref(node[2]))]
        elif node[0] == "add" and (node[1] >> 1 in self._pending or node[2] >> 1 in self._pending):
            self._emit_sum(index, node[1], node[2])
        else:
            self._refs[index] = self._append((node[0], *map(self.ref, node[1:])))
        if index in self._pending and (not may_wait or len(self._pending[index]) >= self._LONGEST_CHAIN):
            self.ref(2 * index)

    def _emit_sum(self, index: int, *terms: Ref) -> None:
        plain = [self.ref(term) for term in terms if term >> 1 not in self._pending]
        products = [(a ^ (term & 1), b) for term in terms for a, b in self._pending.pop(term >> 1, ())]
        if plain:
            self._refs[index] = self._chain(plain[0], products)
        else:
            self._pending[index] = products

    def _chain(self, total: Ref, products: list[tuple[Ref, Ref]]) -> Ref:
        for a, b in products:
            total = self._append(("fma", a, b, total))
        return total

    def _append(self, node: Node) -> Ref:
        self.nodes.append(node)
        return 2 * len(self.nodes) - 2
