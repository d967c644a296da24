"""An expression graph that also records control flow, and the traced integers that only procedures have."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from torsor.compiler.elementary import WithoutLibrary, sine_and_cosine
from torsor.compiler.graph import Condition, Expr, Node, Ref, branching_error
from torsor.compiler.ir.operations import TRUE, Guard, Member, Statements, Whole, is_constant
from torsor.compiler.program import TRIGONOMETRIC


class Builder(WithoutLibrary):
    """Each new node is added to the present list of statements. It is reused only within the region that made it."""

    def __init__(self, checked: bool, real_bytes: int) -> None:
        super().__init__(real_bytes=real_bytes)
        self.checked = checked
        self.statements: Statements = []
        self.epoch = 0
        self.place = ""  # the file and line that is being read
        self.places: dict[int, str] = {}
        self._interned: list[Node] = []

    def intern(self, node: Node) -> Ref:
        ref = self._refs.get(node)
        if ref is None:
            ref = self._refs[node] = self.append(node)
            if not is_constant(node):
                self._interned.append(node)
        return ref

    def append(self, node: Node, statements: Statements | None = None) -> Ref:
        """A node that is never merged with another."""
        if not is_constant(node):
            (self.statements if statements is None else statements).append(len(self.nodes))
        if type(node[0]) is not str and type(node[0]) is not Member:
            self.places[len(self.nodes)] = self.place
        self.nodes.append(node)
        return 2 * len(self.nodes) - 2

    def effect(self, *node: Any) -> Ref:
        """A node that may change memory."""
        self.epoch += 1
        return self.append(node)

    @contextlib.contextmanager
    def region(self, statements: Statements) -> Iterator[None]:
        outer, count, self.statements = self.statements, len(self._interned), statements
        yield
        while len(self._interned) > count:
            del self._refs[self._interned.pop()]
        self.statements = outer

    def ref(self, value: Any) -> Ref:
        return value.real().ref if type(value) is Integer else super().ref(value)

    def apply(self, op: str, *operands: Any) -> Expr:
        if op in TRIGONOMETRIC:
            result: Expr = sine_and_cosine(*operands)[TRIGONOMETRIC.index(op)]
            return result
        return super().apply(op, *operands)

    def integer(self, value: Any) -> Ref:
        if type(value) is Integer:
            return value.ref
        if type(value) is Condition:
            return self.choose(value, 1, 0).ref
        return self.intern((Whole(value.__index__()),))

    def truth(self, value: Any) -> Ref:
        return value.ref if type(value) is Condition else self.intern((TRUE,)) ^ (not value)

    def choose(self, condition: Condition, a: Any, b: Any) -> Integer:
        return Integer(self, self.intern(("iselect", condition.ref, self.integer(a), self.integer(b))))

    def check(self, condition: Callable[[], Any], fault: str) -> None:
        """In a checked build, test a condition whenever the program gets here."""
        if self.checked and (holds := condition()) is not True:
            self.intern((Guard(f"{fault} at {self.place}"), self.truth(holds)))


def _whole(name: str, real: Callable[[Any, Any], Any] | None = None, *, reflected: bool = False) -> Any:
    """An operator on integers. With a real on the other side, the integer becomes one too."""

    def operate(self: Integer, other: Any) -> Any:
        if type(other) in (Integer, Condition) or hasattr(other, "__index__"):
            a, b = (other, self) if reflected else (self, other)
            if (name == "iadd" or (name == "isub" and not reflected)) and type(other) is int and other == 0:
                return self
            ref = self.graph.intern((name, self.graph.integer(a), self.graph.integer(b)))
            return (Condition if name in ("ilt", "ile", "ieq") else Integer)(self.graph, ref)
        if real is None:
            return NotImplemented
        return real(other, self.real()) if reflected else real(self.real(), other)

    return operate


class Integer:
    """A traced integer of 64 bits. Division rounds down, as Python's does."""

    __slots__ = ("graph", "ref")

    def __init__(self, graph: Builder, ref: Ref) -> None:
        self.graph = graph
        self.ref = ref

    def real(self) -> Expr:
        return Expr(self.graph, self.graph.intern(("to_real", self.ref)))

    __add__ = __radd__ = _whole("iadd", lambda a, b: a + b)
    __mul__ = __rmul__ = _whole("imul", lambda a, b: a * b)
    __sub__, __rsub__ = (_whole("isub", lambda a, b: a - b, reflected=each) for each in (False, True))
    __floordiv__, __rfloordiv__ = (_whole("idiv", reflected=each) for each in (False, True))
    __mod__, __rmod__ = (_whole("imod", reflected=each) for each in (False, True))
    __and__ = __rand__ = _whole("iand")
    __or__ = __ror__ = _whole("ior")
    __xor__ = __rxor__ = _whole("ixor")
    __rshift__ = _whole("ishr")
    __lt__, __gt__ = (_whole("ilt", lambda a, b: a < b, reflected=each) for each in (False, True))
    __le__, __ge__ = (_whole("ile", lambda a, b: a <= b, reflected=each) for each in (False, True))
    __eq__ = _whole("ieq", lambda a, b: a == b)
    minimum, maximum = _whole("imin"), _whole("imax")

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __truediv__(self, other: Any) -> Any:
        return self.real() / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / self.real()

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return self.maximum(-self)

    def __bool__(self) -> bool:
        raise branching_error()
