"""Which rows of a mechanism's equalities repeat others.

They do in most mechanisms: a planar four-bar's point loop has rank 2, and 1 when it lies flat. So J Jᵀ is factorised
three rows at a time, and of each three only the directions are kept that are independent of those before. The masses
play no part, since a light link must not make a heavy one's row look redundant.
"""

from torsor.compiler.scalar import Scalar, Truth, sqrt, where
from torsor.compiler.width import by_width
from torsor.spatial.vectors import ZERO, Mat3, Vec3

# The sine of a row's angle with earlier ones, under which it may only seem to be independent. Hinges whose axes were
# written with 1.57 for π/2 are this far from parallel, and their linkage must move all the same.
MISALIGNED = 1e-3
_NO_LEVER = by_width(1e-9, 1e-5)  # of the mechanism's size: all three rows are rounding


def least_independent(squares: Scalar, sine: Scalar, size: Scalar) -> Scalar:
    """How much must be left of one of three rows for it to count, from the sum of the squares of all three."""
    return sqrt(squares) * sine + _NO_LEVER * size


def _pivot_column(S: Mat3) -> tuple[Vec3, Scalar]:
    """The column with the largest diagonal entry, and that entry."""
    column, pivot = Vec3(*S.rows[0]), S.rows[0][0]
    for k in (1, 2):
        is_larger = S.rows[k][k] > pivot
        column, pivot = Vec3.where(is_larger, Vec3(*S.rows[k]), column), where(is_larger, S.rows[k][k], pivot)
    return column, pivot


def _divided_if(is_kept: Truth, vector: Vec3, divisor: Scalar) -> Vec3:
    return Vec3.where(is_kept, vector * (1 / where(is_kept, divisor, 1)), ZERO)


def with_unit_pivots(K: Mat3) -> Mat3:
    """With 1 on the diagonal for each row that was left out, so that it can be factorised."""
    return K + Mat3.diagonal(*(where(K.rows[k][k] > 0, 0, 1) for k in range(3)))


def independent_root(S: Mat3) -> Mat3:
    """R, with a row for each direction in which S is over 1, and zeros for the others. R S Rᵀ has 1 for each such row.

    S is what earlier rows have left of three rows' J Jᵀ, in units of `least_independent`. Cholesky's method with
    pivoting finds the directions, and Gram-Schmidt in the metric of S scales them.
    """
    S = S.mirrored()
    first, first_pivot = _pivot_column(S)
    has_one = first_pivot > 1
    rest = (S - first.outer(_divided_if(has_one, first, first_pivot))).mirrored()
    second, second_pivot = _pivot_column(rest)
    has_two = has_one & (second_pivot > 1)
    has_three = has_two & (rest.trace() - second.dot(_divided_if(has_two, second, second_pivot)) > 1)
    x = _divided_if(has_one, first, first.norm())
    y = _divided_if(has_two, second, second.norm())
    y = y - x * x.dot(y)
    rows: list[Vec3] = []
    for is_kept, direction in ((has_one, x), (has_two, y), (has_three, x.cross(y))):
        for earlier in rows:
            direction = direction - earlier * direction.dot(S @ earlier)
        rows.append(_divided_if(is_kept, direction, sqrt(abs(direction.dot(S @ direction)))))
    return Mat3(rows)
