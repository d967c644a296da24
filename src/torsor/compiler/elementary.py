"""Elementary functions as branch-free polynomials: the same in every lane, on every CPU and on a GPU."""

import math
from collections.abc import Callable, Sequence

from torsor.compiler.graph import Expr, Graph
from torsor.compiler.scalar import Scalar, floor, fma, logb, maximum, minimum, pow2, rint, where
from torsor.compiler.width import by_width

LARGEST_REDUCED_ANGLE = 1e14  # rad; past it the quadrant is uncertain, and the C library takes over

# π/2 to twice a real's digits, as a sum
_HALF_PI = (by_width(1.5707963267948966, 1.5707963705062866), by_width(6.123233995736766e-17, -4.371139000186243e-08))
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 8)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(9)]
_LN2 = (by_width(0.6931471805599453, 0.6931471824645996), by_width(2.3190468138462996e-17, -1.904654323148236e-09))
_LARGEST_EXPONENT = by_width(746, 104)  # past it eˣ is infinite, and e⁻ˣ zero
_TINY = by_width(2.0**-1000, 2.0**-100)  # a smaller number is scaled up before its exponent is read


def polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """Σ cₖ xᵏ by Horner's rule, rounding once a term."""
    total: Scalar = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = fma(x, total, coefficient)
    return total


def sine_and_cosine(x: Expr) -> tuple[Scalar, Scalar]:
    """sin x and cos x within 3e-16, for |x| up to `LARGEST_REDUCED_ANGLE`.

    x = k π/2 + r with |r| ≤ π/4. The first multiply-add below is exact, because its result is a multiple of 2⁻⁵³ under
    1, and the part of π/2 left out adds under 1e-19. Taylor's series in r are cut where the next term is under 5e-17.
    In float32 they are cut at 2e-9, and the results are within 2e-7 up to a million radians.
    """
    sine, cosine = (_SINE, _COSINE) if x.graph.real_bytes == 8 else (_SINE[:4], _COSINE[:6])
    k = rint(x * (2 / math.pi))
    r = fma(k, -_HALF_PI[1], fma(k, -_HALF_PI[0], x))
    square = r * r
    sin_r = fma(r * square, polynomial(square, sine), r)
    cos_r = polynomial(square, cosine)
    quadrant = fma(rint(k * 0.25), -4, k)  # -2 to 2
    cos_k = 1 - abs(quadrant)
    sin_k = fma(quadrant, cos_k, quadrant)
    return fma(sin_r, cos_k, cos_r * sin_k), fma(cos_r, cos_k, -(sin_r * sin_k))


def _terms(x: Expr, float64: int, float32: int) -> range:
    return range(float64 if x.graph.real_bytes == 8 else float32)


def exponential(x: Expr) -> Scalar:
    """x = k ln 2 + r with |r| ≤ ln 2 / 2. The factor 2ᵏ comes in two halves, as it may be out of range by itself."""
    bounded = minimum(_LARGEST_EXPONENT, maximum(-_LARGEST_EXPONENT, x))  # in this order, NaN stays
    k = rint(bounded * (1 / math.log(2)))
    r, half = fma(k, -_LN2[1], fma(k, -_LN2[0], bounded)), floor(k / 2)
    return polynomial(r, [1 / math.factorial(j) for j in _terms(x, 14, 8)]) * pow2(half) * pow2(k - half)


def logarithm(x: Expr) -> Scalar:
    """x = 2ᵏ (1 + f) with 1 + f from √½ to √2, and ln(1 + f) = 2 atanh s, where s = f / (2 + f), so 2 s = f - s f."""
    scaled = where(x < _TINY, x * 2.0**54, x)
    exponent = logb(scaled)
    doubled = scaled * pow2(1 - exponent)  # from 2 to 4
    is_high = doubled > 2 * math.sqrt(2)
    k, f = exponent + where(is_high, 1, 0) - where(x < _TINY, 54, 0), doubled * where(is_high, 0.25, 0.5) - 1
    s = f / (2 + f)
    rest = s * s * polynomial(s * s, [2 / (2 * j + 3) for j in _terms(x, 10, 4)])
    result = fma(k, _LN2[0], fma(k, _LN2[1], fma(s, rest - f, f)))
    return where(x > 0, where(x < math.inf, result, x), where(x == 0, -math.inf, math.nan))


def angle_of(y: Expr, x: Expr) -> Scalar:
    """atan2, by symmetry from an angle within π/8 of zero or of π/4. The sign of a zero is not looked at."""
    is_steep = abs(y) > abs(x)
    rise, run = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    slope = rise / where(run == 0, 1, run)
    is_diagonal = slope > math.tan(math.pi / 8)
    t = where(is_diagonal, (slope - 1) / (slope + 1), slope)
    series = polynomial(t * t, [(-1) ** (j + 1) / (2 * j + 3) for j in _terms(x, 20, 8)])
    angle = fma(t * t * t, series, t) + where(is_diagonal, math.pi / 4, 0)
    angle = where(is_steep, math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)


_FORMULAS: dict[str, Callable[..., Expr]] = {"exp": exponential, "log": logarithm, "atan2": angle_of}


class WithoutLibrary(Graph):
    """A graph that calls no C library, which a GPU does not have. Each formula is within three roundings."""

    def apply(self, op: str, *operands: Scalar) -> Expr:
        if op in _FORMULAS:
            return _FORMULAS[op](*(Expr(self, self.ref(each)) for each in operands))
        return super().apply(op, *operands)
