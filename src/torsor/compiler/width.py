"""Constants that depend on the width of a real, as tolerances do."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any


def _on_both(operation: Callable[[float, float], float], *, reflected: bool = False) -> Any:
    def operate(self: ByWidth, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        a, b = (other, self) if reflected else (self, other)
        return ByWidth(*(operation(at_width(a, size), at_width(b, size)) for size in (8, 4)))

    return operate


class ByWidth(float):
    """To Python it is its float64 value. Arithmetic with plain numbers keeps both values; functions of it do not."""

    single: float

    def __new__(cls, double: float, single: float) -> ByWidth:
        self = super().__new__(cls, double)
        self.single = float(single)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return ByWidth, (float(self), self.single)

    __add__ = __radd__ = _on_both(operator.add)
    __mul__ = __rmul__ = _on_both(operator.mul)
    __sub__, __rsub__ = (_on_both(operator.sub, reflected=each) for each in (False, True))
    __truediv__, __rtruediv__ = (_on_both(operator.truediv, reflected=each) for each in (False, True))
    __pow__ = _on_both(operator.pow)

    def __neg__(self) -> ByWidth:
        return ByWidth(-float(self), -self.single)


def by_width(float64: float, float32: float) -> float:
    """A constant that is the first number in code for float64, and the second in code for float32."""
    return ByWidth(float64, float32)


def at_width(number: Any, real_bytes: int) -> float:
    """The plain value of any number."""
    return number.single if real_bytes == 4 and type(number) is ByWidth else float(number)
