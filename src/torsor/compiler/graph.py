"""The expression graph, and the traced values that build it.

A node is a tuple `(op, *operands)`, interned so that a repeated subexpression is one node. An operand is a reference:
twice the node's index, plus one if it is negated (for a condition, inverted). So negation is never a node, and
`a - b`, `b - a` and `-a + b` share one. The leaves are `("const", value)` and `("input", port, entry)`.
"""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

from torsor.compiler.width import ByWidth, at_width
from torsor.core.errors import TorsorError

Node = tuple[Any, ...]
Ref = int
ErrorType = Callable[[str], TorsorError]

LEAVES = ("const", "input")
CONDITIONS = ("lt", "le", "eq", "and")


class OverBudget(Exception):
    """The graph grew past the number of nodes that is worth compiling."""


class Check(NamedTuple):
    """A condition that every row must meet, and the error if one does not."""

    condition: Ref
    message: str
    error: ErrorType


class Graph:
    """The nodes of one trace. An `exact` graph keeps every rounding as it was written."""

    def __init__(self, *, exact: bool = False, budget: float = float("inf"), real_bytes: int = 8) -> None:
        self.real_bytes = real_bytes  # which value a constant from `by_width` has
        self.exact = exact
        self.budget = budget
        self.nodes: list[Node] = []
        self.checks: list[Check] = []
        self._refs: dict[Node, Ref] = {}

    def intern(self, node: Node) -> Ref:
        ref = self._refs.get(node)
        if ref is None:
            if len(self.nodes) >= self.budget:
                raise OverBudget
            ref = self._refs[node] = 2 * len(self.nodes)
            self.nodes.append(node)
        return ref

    def ref(self, value: Any) -> Ref:
        """The reference to a traced value or a number."""
        if type(value) is Expr:
            if value.graph is not self:
                raise TorsorError("a traced value was kept from another trace; pass it as an argument instead")
            return value.ref
        number = at_width(value, self.real_bytes)
        return self.intern(("const", abs(number))) | (number < 0)

    def input(self, port: int, entry: int) -> Expr:
        return Expr(self, self.intern(("input", port, entry)))

    def apply(self, op: str, *operands: Any) -> Expr:
        """An operation that has no simplification rules."""
        return Expr(self, self.intern((op, *map(self.ref, operands))))

    def add(self, a: Ref, b: Ref) -> Expr | int:
        if a ^ b == 1:
            return 0
        if a > b:
            a, b = b, a
        sign = a & 1
        return Expr(self, self.intern(("add", a ^ sign, b ^ sign)) | sign)

    def multiply(self, a: Ref, b: Ref) -> Expr | int:
        sign = (a ^ b) & 1
        a, b = (a & -2, b & -2) if a < b else (b & -2, a & -2)
        later = self.nodes[b >> 1]
        if later[0] == "div" and later[2] == a and not self.exact and self.nodes[later[1] >> 1] == ("const", 1.0):
            return -1 if sign else 1  # x * (1 / x)
        return Expr(self, self.intern(("mul", a, b)) | sign)

    def scale(self, a: Ref, factor: float) -> Expr | int:
        node = self.nodes[a >> 1]
        if node[0] == "mul" and not self.exact:
            for constant, other in ((node[1], node[2]), (node[2], node[1])):
                if self.nodes[constant >> 1][0] == "const":  # c * (d * x) = (c d) * x
                    a, factor = other | (a & 1), factor * self.nodes[constant >> 1][1]
                    break
        if factor in (1, -1):
            return Expr(self, a ^ (factor < 0))
        return self.multiply(a, self.ref(factor))

    def divide(self, a: Ref, b: Ref) -> Expr:
        return Expr(self, self.intern(("div", a & -2, b & -2)) | ((a ^ b) & 1))


def _is_number(value: object) -> bool:
    return type(value) is float or type(value) is int or isinstance(value, Real)


class Expr:
    """A traced number. Arithmetic on it adds to its graph, and gives a plain number where the result is one."""

    __slots__ = ("graph", "ref")

    def __init__(self, graph: Graph, ref: Ref) -> None:
        self.graph = graph
        self.ref = ref

    def __add__(self, other: Any) -> Any:
        if type(other) is not Expr:
            if not _is_number(other):
                return NotImplemented
            if at_width(other, self.graph.real_bytes) == 0:
                return self
        return self.graph.add(self.ref, self.graph.ref(other))

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Any:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Expr:
            return self.graph.multiply(self.ref, self.graph.ref(other))
        if not _is_number(other):
            return NotImplemented
        if (factor := at_width(other, self.graph.real_bytes)) == 0:
            return 0
        return self if factor == 1 else self.graph.scale(self.ref, factor)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if type(other) is not Expr:
            if not _is_number(other):
                return NotImplemented
            other = at_width(other, self.graph.real_bytes) if type(other) is ByWidth else other
            if other != 0 and (not self.graph.exact or abs(float(other).as_integer_ratio()[0]) == 1 or other == 2):
                return self * (1 / other)
        return self.graph.divide(self.ref, self.graph.ref(other))

    def __rtruediv__(self, other: Any) -> Any:
        if not _is_number(other):
            return NotImplemented
        return 0 if other == 0 else self.graph.divide(self.graph.ref(other), self.ref)

    def __neg__(self) -> Expr:
        return Expr(self.graph, self.ref ^ 1)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return Expr(self.graph, self.graph.intern(("abs", self.ref & -2)))

    def _compare(self, op: str, a: Any, b: Any) -> Condition:
        return Condition(self.graph, self.graph.apply(op, a, b).ref)

    def __lt__(self, other: Any) -> Condition:
        return self._compare("lt", self, other)

    def __le__(self, other: Any) -> Condition:
        return self._compare("le", self, other)

    def __gt__(self, other: Any) -> Condition:
        return self._compare("lt", other, self)

    def __ge__(self, other: Any) -> Condition:
        return self._compare("le", other, self)

    def __eq__(self, other: Any) -> Condition:  # type: ignore[override]
        return self._compare("eq", self, other)

    def __ne__(self, other: Any) -> Condition:  # type: ignore[override]
        return ~self._compare("eq", self, other)

    def __bool__(self) -> bool:
        raise branching_error()


class Condition:
    """A traced truth value: the first argument of `where` and `require`. Combine them with `&`, `|` and `~`."""

    __slots__ = ("graph", "ref")

    def __init__(self, graph: Graph, ref: Ref) -> None:
        self.graph = graph
        self.ref = ref

    def __invert__(self) -> Condition:
        return Condition(self.graph, self.ref ^ 1)

    def __and__(self, other: Any) -> Any:
        if type(other) is not Condition:
            return self if other else False
        return Condition(self.graph, self.graph.intern(("and", *sorted((self.ref, other.ref)))))

    __rand__ = __and__

    def __or__(self, other: Any) -> Any:
        if type(other) is not Condition:
            return True if other else self
        return ~(~self & ~other)

    __ror__ = __or__

    def __bool__(self) -> bool:
        raise branching_error()


def branching_error() -> TorsorError:
    return TorsorError("cannot branch on a traced value; use torsor.where(condition, a, b), which evaluates both sides")
