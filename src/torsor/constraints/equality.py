"""Rigid equalities g(q) = 0, and which of their rows are redundant.

    point loop    g = p_a - p_b                          J = J_a - J_b, of the two points
    weld          that, and the turn from b's axes       J = J_a - J_b, of the two angular velocities
                  to a's
    coupling      g = a - p(b), for a polynomial p       J = ∂a/∂q - p′(b) ∂b/∂q

Rows repeat each other in most mechanisms: a planar four-bar's point loop has rank 2, and 1 when it lies flat. So J Jᵀ
is factorised three rows at a time, and of each three only the directions are kept that are independent of those before.
J is used and not Y, since a light link must not make a heavy one's row look redundant.
"""

from collections.abc import Callable

from torsor.compiler.scalar import Scalar, Truth, minimum, where
from torsor.compiler.width import by_width
from torsor.spatial.vectors import ZERO, Mat3, Vec3

# The sine of a row's angle with earlier ones, under which it repeats them. Hinges whose axes were written with 1.57 for
# π/2 are this far from parallel, and their linkage must move all the same.
_REPEATS = by_width(1e-3, 5e-3)
_MOST_REPEATS = 0.1
_NO_LEVER = by_width(1e-9, 1e-5)  # of the mechanism's size: all three rows are rounding


def least_independent(norm: Scalar, size: Scalar, turn: Scalar) -> Scalar:
    """How much must be left of one of three rows, whose norm together is given, for it to count.

    Rows that are redundant on the mechanism's path are not quite so beside it. A step that turns by θ is linearised up
    to θ² / 2 from the path.
    """
    return norm * minimum(_REPEATS + turn * turn / 2, _MOST_REPEATS) + _NO_LEVER * size


def _pivot_column(S: Mat3) -> tuple[Vec3, Scalar]:
    """The column with the largest diagonal entry, and that entry."""
    column, pivot = Vec3(*S.rows[0]), S.rows[0][0]
    for k in (1, 2):
        is_larger = S.rows[k][k] > pivot
        column, pivot = Vec3.where(is_larger, Vec3(*S.rows[k]), column), where(is_larger, S.rows[k][k], pivot)
    return column, pivot


def _unit_if(is_kept: Truth, vector: Vec3) -> Vec3:
    return Vec3.where(is_kept, vector * (1 / vector.norm()), ZERO)


def with_unit_pivots(K: Mat3) -> Mat3:
    """With 1 on the diagonal for each row that was left out, so that it can be factorised."""
    return K + Mat3.diagonal(*(where(K.rows[k][k] > 0, 0, 1) for k in range(3)))


def independent_root(S: Mat3, inverse_root: Callable[[Mat3], Mat3]) -> Mat3:
    """R, with a row for each direction in which S is over 1, and zeros for the others. R S Rᵀ has 1 for each such row.

    S is what earlier rows have left of three rows' J Jᵀ, in units of `least_independent`. Cholesky's method with
    pivoting finds the directions.
    """
    S = S.mirrored()
    first, first_pivot = _pivot_column(S)
    rest = (S - first.outer(first) * (1 / first_pivot)).mirrored()
    second, second_pivot = _pivot_column(rest)
    has_two = (first_pivot > 1) & (second_pivot > 1)
    has_three = has_two & (rest.trace() - second.dot(second) / second_pivot > 1)
    x = _unit_if(first_pivot > 1, first)
    y = _unit_if(has_two, second - x * x.dot(second))
    kept = Mat3((x, y, Vec3.where(has_three, x.cross(y), ZERO)))
    R: Mat3 = inverse_root(with_unit_pivots(kept @ S @ kept.T)) @ kept
    return R
