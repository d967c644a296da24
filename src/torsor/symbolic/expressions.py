"""From SymPy's expressions to series, and back."""

import math
from fractions import Fraction

import sympy

from torsor.compiler.scalar import Scalar, is_symbolic
from torsor.symbolic.coefficients import Coefficient, Number, accumulate, coefficient, product, rounded
from torsor.symbolic.series import Algebra, Series
from torsor.symbolic.waves import Wave

_HIGHEST_POWER = 8  # a higher one is not multiplied out


def as_series(algebra: Algebra, value: Scalar) -> Series:
    """Whatever is no sum, product, sine or cosine, such as a root or a quotient, is carried along as a variable."""
    if not is_symbolic(value) or value.is_Number:
        return algebra.series(_number(value))
    if value.is_Add or value.is_Mul:
        first, *others = (as_series(algebra, part) for part in value.args)
        return sum(others, first) if value.is_Add else math.prod(others, start=first)
    if value.is_Pow and value.exp.is_Integer and 0 < value.exp <= _HIGHEST_POWER:
        return math.prod([as_series(algebra, value.base)] * int(value.exp), start=algebra.series(1))
    if isinstance(value, sympy.sin | sympy.cos):
        angle = as_series(algebra, value.args[0])
        return angle.sin() if isinstance(value, sympy.sin) else angle.cos()
    return algebra.variable(value)


def _number(value: Scalar) -> Number:
    return Fraction(value.p, value.q) if isinstance(value, sympy.Rational) and value.q != 1 else float(value)


def _term(factor: Number, rest: sympy.Expr) -> sympy.Expr:
    """`factor * rest`. A product is in SymPy's order already, and evaluating it again would double the time."""
    if rest.is_Mul and factor not in (0, 1):
        return sympy.Mul(sympy.sympify(factor), *rest.args, evaluate=False)
    return sympy.sympify(factor) * rest


class SeriesWriter:
    """Writes the series of one algebra as SymPy expressions."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._waves: dict[Wave, sympy.Expr] = {}

    def expression(self, series: Series) -> sympy.Expr:
        """SymPy may find terms alike that the series kept apart, by √2² = 2 or a mimic joint's q - q = 0."""
        terms: dict[sympy.Expr, Coefficient] = {}
        for (monomial, number), a in series.terms.items():
            variables = [self._algebra.variables[variable] for variable in monomial]
            factor, rest = sympy.Mul(*variables, *map(self._wave, self._algebra.waves[number])).as_coeff_Mul()
            if factor != 0:
                accumulate(terms, rest, product(a, coefficient(_number(factor))))
        if not all(math.isfinite(scale) for _, scale in terms.values()):
            raise OverflowError
        return sympy.Add(*(_term(rounded(a), rest) for rest, a in terms.items()))

    def _wave(self, wave: Wave) -> sympy.Expr:
        if wave not in self._waves:
            total = sum((self._algebra.angles[angle] * k for angle, k in wave.multiples), self._algebra.series(0))
            self._waves[wave] = (sympy.sin if wave.is_sine else sympy.cos)(self.expression(total))
        return self._waves[wave]
