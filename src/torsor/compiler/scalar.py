"""Functions of any scalar: a float, a NumPy array of them, a SymPy expression, an mpmath number or a traced value.

Code that uses only these and arithmetic runs unchanged on all five. Write its exact constants as integers (`0`, `1`,
`x / 2`), so that SymPy keeps them exact.
"""

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from torsor.compiler.graph import Check, Condition, ErrorType, Expr
from torsor.core.arrays import in_row
from torsor.core.errors import TorsorError

Scalar = Any
Truth = Any


_PLAIN = (float, int)


def _is_from(library: str, base: str, value: object) -> bool:
    """Whether `value` is of a library's class. The library is never imported to find that out."""
    return type(value) not in _PLAIN and isinstance(value, getattr(sys.modules.get(library), base, ()))


def is_symbolic(value: object) -> bool:
    """Whether `value` is a SymPy expression or matrix."""
    return type(value) not in _PLAIN and (_is_from("sympy", "Basic", value) or _is_from("sympy", "MatrixBase", value))


def is_zero(value: Scalar) -> bool:
    """Whether `value` is zero by the structure of the problem, whatever the inputs are."""
    return (type(value) in _PLAIN or is_symbolic(value)) and bool(value == 0)


class Compound:
    """A number made of several scalars. It has a method for each function below that it supports, and `select`."""

    __slots__ = ()

    @classmethod
    def select(cls, condition: Truth, a: Scalar, b: Scalar) -> Scalar:
        raise NotImplementedError


def _function(op: str, numpy: Callable[..., Any], sympy: str, builtin: Any = None) -> Callable[..., Any]:
    """One operation: its name in the graph and in mpmath, and its form in NumPy and SymPy."""

    def evaluate(*operands: Scalar) -> Scalar:
        for operand in operands:
            if type(operand) is Expr:
                return operand.graph.apply(op, *operands)
            if isinstance(operand, Compound):
                return getattr(type(operand), op)(*operands)
        if any(map(is_symbolic, operands)):
            return getattr(sys.modules["sympy"], sympy)(*operands)
        for operand in operands:
            if hasattr(operand, "_mpf_"):  # an mpmath number, whose context holds its precision
                return (builtin or getattr(operand.context, op))(*operands)
        result = numpy(*operands)
        return float(result) if all(type(operand) in _PLAIN for operand in operands) else result

    return evaluate


sin = _function("sin", np.sin, "sin")
cos = _function("cos", np.cos, "cos")
atan2 = _function("atan2", np.arctan2, "atan2")
sqrt = _function("sqrt", np.sqrt, "sqrt")
exp = _function("exp", np.exp, "exp")
log = _function("log", np.log, "log")
floor = _function("floor", np.floor, "floor")
minimum = _function("min", np.minimum, "Min", min)
maximum = _function("max", np.maximum, "Max", max)


def clip(x: Scalar, lowest: Scalar, highest: Scalar) -> Scalar:
    return minimum(maximum(x, lowest), highest)


def sign(x: Scalar) -> Scalar:
    return where(x > 0, 1, where(x < 0, -1, 0))


def where(condition: Truth, a: Scalar, b: Scalar) -> Scalar:
    """`a` where the condition holds, else `b`. Both are evaluated; a NaN on the side not taken does no harm."""
    if isinstance(a, Compound) or isinstance(b, Compound):
        return (a if isinstance(a, Compound) else b).select(condition, a, b)
    if type(condition) is Condition:
        graph = condition.graph
        taken, other = graph.ref(a), graph.ref(b)
        if taken == other:
            return a
        if condition.ref & 1:
            taken, other = other, taken
        return Expr(graph, graph.intern(("select", condition.ref & -2, taken, other)))
    if isinstance(condition, np.ndarray):
        return np.where(condition, a, b)
    if is_symbolic(condition):
        return sys.modules["sympy"].Piecewise((a, condition), (b, True))
    return a if condition else b


def any_of(conditions: Iterable[Truth]) -> Truth:
    return functools.reduce(operator.or_, conditions, False)


def require(condition: Truth, message: str, error: ErrorType = TorsorError) -> None:
    """Raise `error(message)` where the condition fails. Compiled code tests it on every row; symbols pass it."""
    if type(condition) is Condition:
        condition.graph.checks.append(Check(condition.ref, message, error))
    elif isinstance(condition, np.ndarray):
        if not condition.all():
            row = np.unravel_index(np.argmin(condition), condition.shape)
            raise error(message + in_row(tuple(map(int, row))))
    elif not (is_symbolic(condition) and condition.free_symbols) and not condition:
        raise error(message)


def fma(a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    """a b + c, rounded once. Only for traced values and constants: arrays have no such operation."""
    if is_zero(a) or is_zero(b):
        return c
    for operand in (a, b, c):
        if type(operand) is Expr:
            return operand.graph.apply("fma", a, b, c)
    from fractions import Fraction

    return float(Fraction(a) * Fraction(b) + Fraction(c))


def rint(x: Expr) -> Expr:
    """The nearest whole number, ties to even. Only for traced values."""
    return x.graph.apply("rint", x)


def pow2(k: Scalar) -> Scalar:
    """2ᵏ for a whole k from -1022 to 1023. Only for traced values and constants."""
    return k.graph.apply("pow2", k) if type(k) is Expr else 2.0**k


def logb(x: Scalar) -> Scalar:
    """The whole k with 2ᵏ ≤ |x| < 2ᵏ⁺¹, but at least -1023. Only for traced values and constants."""
    if type(x) is Expr:
        return x.graph.apply("logb", abs(x))
    return max(math.frexp(x)[1] - 1, -1023) if x else -1023
