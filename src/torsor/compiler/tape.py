"""A trace that is kept: it can be run again on any scalar, and differentiated."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler import scalar
from torsor.compiler.graph import CONDITIONS, LEAVES, Check, Condition, Graph, Node, Ref
from torsor.compiler.program import count_uses
from torsor.compiler.scalar import Scalar, where
from torsor.core.errors import TorsorError

OPERATIONS: dict[str, Callable[..., Scalar]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": lambda a, b: a / (np.float64(0) if scalar.is_zero(b) else b),  # Python's own division by zero would raise
    "fma": lambda a, b, c: a * b + c,
    "abs": abs,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "and": operator.and_,
    "select": where,
    "min": scalar.minimum,
    "max": scalar.maximum,
    **{name: getattr(scalar, name) for name in ("sin", "cos", "atan2", "sqrt", "exp", "log", "floor")},
}

FLAT = ("floor", "rint", "pow2", "logb")  # their slope is zero wherever they have one
_CHOICES = ("select", "min", "max")
_SINGULAR = ("div", "sqrt", "log", "atan2")  # they can have no value, or no slope, at finite operands

# Each rule takes the result, the operands and then their tangents. A choice stays a choice, so that an infinite slope
# on the side not taken does no harm.
_TANGENTS: dict[str, Callable[..., Scalar]] = {
    "add": lambda y, a, b, da, db: da + db,
    "mul": lambda y, a, b, da, db: da * b + a * db,
    "div": lambda y, a, b, da, db: (da - y * db) * (1 / b),
    "abs": lambda y, a, da: da * scalar.sign(a),
    "select": lambda y, c, a, b, dc, da, db: where(c, da, db),
    "min": lambda y, a, b, da, db: where(a < b, da, db),
    "max": lambda y, a, b, da, db: where(a > b, da, db),
    "sin": lambda y, a, da: scalar.cos(a) * da,
    "cos": lambda y, a, da: -scalar.sin(a) * da,
    "atan2": lambda y, a, b, da, db: (b * da - a * db) * (1 / (a * a + b * b)),
    "sqrt": lambda y, a, da: da * (0.5 / y),
    "exp": lambda y, a, da: y * da,
    "log": lambda y, a, da: da * (1 / a),
    **dict.fromkeys((*FLAT, *CONDITIONS), lambda *_: 0),
}


class Tape(NamedTuple):
    """The live nodes of a graph by index, its checks, and the references of each output's entries. It pickles."""

    sizes: tuple[int, ...]
    nodes: dict[int, Node]
    checks: list[Check]
    outputs: list[list[Ref]]

    @staticmethod
    def of(function: Callable[..., Sequence[Sequence[Scalar]]], sizes: Sequence[int], budget: float = np.inf) -> Tape:
        """`function` takes a flat list for each input, and returns one for each output."""
        graph = Graph(budget=budget)
        results = function(*([graph.input(port, entry) for entry in range(size)] for port, size in enumerate(sizes)))
        outputs = [[graph.ref(value) for value in result] for result in results]
        uses = count_uses(graph.nodes, [*(check.condition for check in graph.checks), *(r for o in outputs for r in o)])
        return Tape(tuple(sizes), {i: node for i, node in enumerate(graph.nodes) if uses[i]}, graph.checks, outputs)

    def _signed(self, values: dict[int, Scalar], ref: Ref) -> Scalar:
        value = values[ref >> 1]
        if not ref & 1:
            return value
        if self.nodes[ref >> 1][0] not in CONDITIONS:
            return -value
        return ~value if isinstance(value, Condition | np.ndarray) else not value

    def _values(self, inputs: Sequence[Sequence[Scalar]]) -> dict[int, Scalar]:
        values: dict[int, Scalar] = {}
        with np.errstate(all="ignore"):
            for index, (op, *operands) in self.nodes.items():
                if op in LEAVES:
                    values[index] = operands[0] if op == "const" else inputs[operands[0]][operands[1]]
                elif op in OPERATIONS:
                    values[index] = OPERATIONS[op](*(self._signed(values, ref) for ref in operands))
                else:
                    raise TorsorError(f"the operation {op!r} cannot be part of a function of your own")
        for condition, message, error in self.checks:
            scalar.require(self._signed(values, condition), message, error)
        return values

    def replay(self, inputs: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
        values = self._values(inputs)
        return [[self._signed(values, ref) for ref in output] for output in self.outputs]

    def derivative(self, port: int, budget: float = np.inf) -> Tape:
        """The tape of each output's Jacobian by one input, row by row. Forward mode, keeping only what is not zero."""

        def jacobians(*inputs: Sequence[Scalar]) -> list[list[Scalar]]:
            values, tangents = self._values(inputs), dict[int, dict[int, Scalar]]()

            def tangent(ref: Ref, entry: int) -> Scalar:
                slope = tangents[ref >> 1].get(entry, 0)
                return -slope if ref & 1 else slope

            for index, (op, *operands) in self.nodes.items():
                if op in LEAVES:
                    tangents[index] = {operands[1]: 1} if op == "input" and operands[0] == port else {}
                    continue
                known: list[Any] = [values[index], *(self._signed(values, ref) for ref in operands)]
                entries = sorted({entry for ref in operands for entry in tangents[ref >> 1]})
                slopes = (
                    (entry, _TANGENTS[op](*known, *(tangent(ref, entry) for ref in operands))) for entry in entries
                )
                tangents[index] = {entry: slope for entry, slope in slopes if not scalar.is_zero(slope)}
            return [
                [tangent(ref, entry) for ref in output for entry in range(self.sizes[port])] for output in self.outputs
            ]

        return Tape.of(jacobians, self.sizes, budget)

    def pullback(self, inputs: Sequence[Sequence[Scalar]], seeds: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
        """Reverse mode: each input's adjoints, from those of the outputs. The checks are left out.

        A rule is linear in its tangents, so with one of them alone it gives that operand's share. A slope that is not
        finite counts as zero wherever a choice or an unused output may leave its adjoint zero, as 0 ∞ would spoil all.
        """
        values, adjoints = self._replace(checks=[])._values(inputs), dict[int, Scalar]()
        found: list[list[Scalar]] = [[0] * size for size in self.sizes]

        def add(ref: Ref, share: Scalar) -> None:
            adjoints[ref >> 1] = adjoints.get(ref >> 1, 0) + (-share if ref & 1 else share)

        for output, own_seeds in zip(self.outputs, seeds, strict=True):
            for ref, seed in zip(output, own_seeds, strict=True):
                add(ref, seed)
        always_used = set(adjoints)
        for index, (op, *operands) in reversed(self.nodes.items()):
            adjoint = adjoints.pop(index, 0)
            if op == "input":
                found[operands[0]][operands[1]] = adjoint
            if op in LEAVES or scalar.is_zero(adjoint):
                continue
            known = [values[index], *(self._signed(values, ref) for ref in operands)]
            if index in always_used and op not in _CHOICES:
                always_used.update(ref >> 1 for ref in operands)
            is_doubtful = index not in always_used or any(
                self.nodes[each][0] in _SINGULAR for each in (index, *(ref >> 1 for ref in operands))
            )
            for k, ref in enumerate(operands):
                unit = [(adjoint if op in _CHOICES else 1) if j == k else 0 for j in range(len(operands))]
                slope = _TANGENTS[op](*known, *unit)
                if op not in _CHOICES:
                    slope = adjoint * (where(abs(slope) < math.inf, slope, 0) if is_doubtful else slope)
                add(ref, slope)
        return found
