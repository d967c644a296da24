"""Least squares over positive definite matrices, drawn towards given ones.

It minimises ½ |A x - b|² + Σ P(J), where x lists the entries of the matrices J. Each penalty P is least at the given
J₀, and is infinite where J stops being definite. Round by round it is stood in for by tr(S⁻¹ J) - μ log det J, which is
convex, and Newton's method runs in the coordinates X of J = L (1 + X) Lᵀ, where J = L Lᵀ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array

TIGHTENING = 3.0  # the data come in by this factor at a time, so that no step starts far from its goal
EASY = 3  # steps; after a stage that took more, the factor is smaller
CENTRED = 0.1  # a step with no larger eigenvalue is as good as exact
HOPELESS = 1e3  # a misfit that no definite matrices remove; more weight would only make them singular to rounding
SETTLED = 1e-7  # the size of a round's first step, below which the fit ends
MOST_STEPS = 100
MOST_ROUNDS = 100


class Penalty(NamedTuple):
    """The penalty tr(S⁻¹ J) - μ log det J of each matrix, which is least at J = μ S. μ has shape (count, 1, 1)."""

    S: Array
    mu: Array


@dataclass(frozen=True)
class Group:
    """Matrices of one size n. `reading` (entries, n, n) gives a matrix's entries of x, as sums of products."""

    prior: Array  # J₀, of shape (count, n, n)
    start: Array  # the first S: J₀, widened by as much as it may be too small
    reading: Array

    def entries(self, J: Array) -> Array:
        return np.asarray(np.einsum("eij,cij->ce", self.reading, J).ravel())

    def next_pull(self, pull: Penalty, J: Array) -> Penalty:
        raise NotImplementedError


class Trusted(Group):
    """P is Stein's divergence 2 log det (J + J₀) - log det J, whose concave part is replaced by its tangent.

    It is the same in any frame and units, and grows only as a logarithm, so data that contradict J₀ overrule it.
    """

    def next_pull(self, pull: Penalty, J: Array) -> Penalty:
        return Penalty((J + self.prior) / 2, pull.mu)


class Guessed(Group):
    """Numbers, as 1x1 matrices, that may be anything up to S at little cost. μ falls until P is least at J₀."""

    def next_pull(self, pull: Penalty, J: Array) -> Penalty:
        return Penalty(self.start, np.maximum(pull.mu / 2, self.prior / self.start))


def fit_definite(A: Array, b: Array, groups: Sequence[Group]) -> list[Array]:
    """The matrices J of each group."""
    state = _State(groups)
    weight = _bring_in(state, A, b)
    for _ in range(MOST_ROUNDS):
        state.pulls = [g.next_pull(pull, J) for g, pull, J in zip(groups, state.pulls, state.matrices(), strict=True)]
        sizes = state.centre(weight * A, weight * b)
        if sizes[0] < SETTLED or len(sizes) == MOST_STEPS:
            break
    return state.matrices()


def _bring_in(state: "_State", A: Array, b: Array) -> float:
    """Follow the minimum while the data's weight rises from next to nothing. Returns the weight reached, 1 at most."""
    weight = 1 / max(1.0, float(np.linalg.norm(A @ state.x() - b)))
    while True:
        steps = len(state.centre(weight * A, weight * b))
        if weight == 1 or steps == MOST_STEPS or weight * np.linalg.norm(A @ state.x() - b) > HOPELESS:
            return weight
        weight = min(1.0, weight * TIGHTENING ** min(1, (EASY / steps) ** 2))
        for k, (group, J) in enumerate(zip(state.groups, state.matrices(), strict=True)):
            state.pulls[k] = state.pulls[k]._replace(S=(J + group.start) / 2)


class _State:
    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = groups
        self.factors: list[Array] = [np.asarray(np.linalg.cholesky(group.start)) for group in groups]
        self.pulls = [Penalty(group.start, np.ones((len(group.start), 1, 1))) for group in groups]

    def matrices(self) -> list[Array]:
        return [L @ L.mT for L in self.factors]

    def x(self) -> Array:
        return np.concatenate([group.entries(J) for group, J in zip(self.groups, self.matrices(), strict=True)])

    def centre(self, A: Array, b: Array) -> list[float]:
        """Minimise ½ |A x - b|² plus the pulls. The steps are found as √μ X, and their sizes are returned."""
        sizes = []
        root = np.sqrt(_flat([np.broadcast_to(mu, S.shape) for S, mu in self.pulls]))
        for _ in range(MOST_STEPS):
            slope = self._slope(A) / root
            step = _newton_step(slope, b - A @ self.x(), self._descent() / root)
            sizes.append(float(np.abs(step).max()))
            if self._move(step / root, float(step @ step + np.sum((slope @ step) ** 2))) < CENTRED:
                break
        return sizes

    def _descent(self) -> Array:
        """Minus the gradient of the pulls by X."""
        pairs = zip(self.factors, self.pulls, strict=True)
        return _flat([mu * np.eye(L.shape[-1]) - L.mT @ np.linalg.solve(S, L) for L, (S, mu) in pairs])

    def _slope(self, A: Array) -> Array:
        """∂(A x)/∂X, with a column for every entry of every X."""
        blocks, first = [], 0
        for group, L in zip(self.groups, self.factors, strict=True):
            count, entries = len(L), len(group.reading)
            reading = (L.mT[:, None] @ group.reading @ L[:, None]).reshape(count, entries, L.shape[-1] ** 2)
            columns = A[:, first : first + count * entries].reshape(len(A), count, entries)
            blocks.append((columns.swapaxes(0, 1) @ reading).swapaxes(0, 1).reshape(len(A), L.size))
            first += count * entries
        return np.hstack(blocks)

    def _move(self, step: Array, curvature: float) -> float:
        """Go along the step as far as the cost falls, up to its full length. Returns its largest eigenvalue's size."""
        parts = np.split(step, np.cumsum([L.size for L in self.factors])[:-1])
        X = [part.reshape(L.shape) for part, L in zip(parts, self.factors, strict=True)]
        X = [(each + each.mT) / 2 for each in X]
        eigenvalues = _flat([np.asarray(np.linalg.eigvalsh(each)) for each in X])
        mu = _flat([np.repeat(mu, S.shape[-1]) for S, mu in self.pulls])
        largest = float(np.abs(eigenvalues).max())
        length = 1.0 if largest < CENTRED else _step_length(eigenvalues, mu, curvature)
        for k, each in enumerate(X):
            self.factors[k] = self.factors[k] @ np.asarray(np.linalg.cholesky(np.eye(each.shape[-1]) + length * each))
        return largest


def _flat(arrays: Sequence[Array]) -> Array:
    return np.concatenate([array.ravel() for array in arrays])


def _newton_step(slope: Array, shortfall: Array, descent: Array) -> Array:
    """The z that minimises |slope z - shortfall|² + |z - descent|², without squaring the slope's condition."""
    U, s, Vt = np.linalg.svd(slope, full_matrices=False)
    return np.asarray(descent + Vt.T @ ((s * (U.T @ shortfall) - s**2 * (Vt @ descent)) / (1 + s**2)))


def _step_length(e: Array, mu: Array, curvature: float) -> float:
    """With the step's eigenvalues e, the cost's slope at the length t is curvature (t - 1) - t² Σ μ e³ / (1 + t e).

    No eigenvalue of J falls by more than half in a step: one that comes too near zero takes many steps to recover.
    """
    length = 1 / max(1.0, -2 * float(e.min()))
    while curvature * (length - 1) > length**2 * np.sum(mu * e**3 / (1 + length * e)):
        length *= 0.8
    return length
