"""What Python's own functions and operators do to traced values."""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from torsor.compiler import scalar
from torsor.compiler.front import marks
from torsor.compiler.front.references import Counted, SequenceReference
from torsor.compiler.graph import Condition, Expr
from torsor.compiler.ir.builder import Integer
from torsor.compiler.ir.operations import LOWEST, CallEntry, CallKernel, NotationError

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.MatMult: operator.matmul,
    ast.RShift: operator.rshift,
    ast.Pow: lambda x, n: x * x if type(x) is Expr and n == 2 else x**n,
}
_LOGIC = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}


def is_traced(value: Any) -> bool:
    return type(value) in (Expr, Integer, Condition)


def binary(symbol: ast.operator, a: Any, b: Any) -> Any:
    if type(symbol) in _LOGIC:
        return _LOGIC[type(symbol)](a, b)
    return _ARITHMETIC[type(symbol)](as_number(a), as_number(b))


def as_number(value: Any) -> Any:
    """In arithmetic a truth value is 0 or 1."""
    return value.graph.choose(value, 1, 0) if type(value) is Condition else value  # type: ignore[attr-defined]


def as_truth(value: Any) -> Any:
    if type(value) is Condition:
        return value
    return value != 0 if is_traced(value) else bool(value)


def negation(value: Any) -> Any:
    truth = as_truth(value)
    return ~truth if type(truth) is Condition else not truth


def _as_integer(value: Any) -> Any:
    if type(value) is Expr:
        return Integer(value.graph, value.graph.intern(("to_integer", value.ref)))  # type: ignore[arg-type]
    return as_number(value) if is_traced(value) else int(value)


def _as_real(value: Any) -> Any:
    value = as_number(value)
    return value.real() if type(value) is Integer else value if type(value) is Expr else float(value)


def _extreme(name: str, known: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """As in Python, the first stays unless a later one beats it, so a NaN counts only in first place."""

    def of_two(a: Any, b: Any) -> Any:
        if not (is_traced(a) or is_traced(b)):
            return known(a, b)
        if {type(a), type(b)} <= {Integer, int}:
            return getattr(a, name)(b) if type(a) is Integer else getattr(b, name)(a)
        return getattr(scalar, name)(_as_real(b), _as_real(a))

    return lambda *values: functools.reduce(of_two, values)


def _range(*bounds: Any) -> Counted:
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if type(step) is not int or step == 0:
        raise NotationError("the step of a range must be a constant")
    return Counted(start, stop, step, lambda index: (index, True))


def as_counted(values: Any) -> Any:
    return values.counted() if isinstance(values, SequenceReference) else values


def _enumerate(values: Any) -> Any:
    if not isinstance(values := as_counted(values), Counted):
        return tuple(enumerate(values))

    def visit(index: Any) -> tuple[Any, Any]:
        item, present = values.visit(index)
        return ((index - values.start) * values.step if values.step != 1 else index - values.start, item), present

    if abs(values.step) != 1:
        raise NotationError("enumerate takes steps of one")
    return values._replace(visit=visit)


def _reversed(values: Any) -> Any:
    if not isinstance(values := as_counted(values), Counted):
        return tuple(reversed(values))
    if values.step != 1:
        raise NotationError("reversed takes steps of one")
    return Counted(values.stop - 1, values.start - 1, -1, values.visit)


def _lowest(index: Any) -> Any:
    return Integer(index.graph, index.graph.append((LOWEST, index.ref))) if type(index) is Integer else index


def _call_kernel(address: Integer, *ports: Any) -> Expr:
    firsts = [as_counted(port).first_address() for port in ports]
    return Expr(address.graph, address.graph.effect(CallKernel(), address.ref, *firsts))


def _call_entry(address: Integer, *records: Any) -> None:
    refs = [each.ref if type(each) is Integer else each._address for each in records]
    address.graph.effect(CallEntry(), address.ref, *refs)


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    bool: as_truth,
    int: _as_integer,
    float: _as_real,
    min: _extreme("minimum", min),
    max: _extreme("maximum", max),
    len: lambda values: values.length() if isinstance(values, SequenceReference) else len(values),
    range: _range,
    enumerate: _enumerate,
    reversed: _reversed,
    math.sqrt: lambda x: scalar.sqrt(_as_real(x)),
    marks.lowest: _lowest,
    marks.prefetch: SequenceReference.prefetch,
    marks.call_kernel: _call_kernel,
    marks.call_entry: _call_entry,
}
