"""The nearest configuration at which a model's loops are closed and its couplings hold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function
from torsor.core.arrays import Array, in_row
from torsor.core.errors import TorsorError, warn
from torsor.dynamics.binding import checked_model
from torsor.dynamics.equalities import FramePair, equalities_of, rows_of, size_of
from torsor.dynamics.functions import difference, integrate
from torsor.dynamics.kinematics import Matrix, Vector
from torsor.dynamics.redundancy import MISALIGNED
from torsor.model import Model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_CLOSED = 1e-12  # rad, or of the mechanism's size
_NEARLY_CLOSED = 1e-9  # a singular pose is reached slowly, and this much is not worth a warning
_NEAREST = 1e-9  # rad or m: what is left of the way back to the given q, along the closed configurations
_MOST_STEPS = 100
# A step of Newton's method may lead away from the nearest branch, and from a singular pose it leads nowhere. So a q
# that is this far from closed is also tried from so many places around it, each this share of the distance away.
_FAR, _TRIES, _SCATTER = 0.05, 8, 0.5


def close_loops(model: Model, q: ArrayLike, *, hold: Iterable[str] = ()) -> Array:
    """The nearest q at which all loops are closed and all couplings hold, by the length of `difference`.

    The joints that `hold` names stay where they are. The joints' limits are not looked at.
    """
    start = integrate(checked_model(model), q, np.zeros(model.nv))
    is_free = np.ones(model.nv, bool)
    for joint in [hold] if isinstance(hold, str) or not isinstance(hold, Iterable) else hold:
        is_free[model.v_index(joint)] = False
    if not model._description.closures.has_equalities or not start.size:
        return start
    problem, wanted = _Problem(model, is_free), start.reshape(-1, model.nq)
    best = problem.nearest(wanted, wanted)
    gaps, distances = problem.judged(wanted, best)
    if len(rows := np.flatnonzero((gaps > _CLOSED) | (distances > _FAR))):
        scales = np.where(gaps > _CLOSED, 2.0, distances)[rows, None] * _SCATTER
        for offset in np.random.default_rng(0).normal(size=(_TRIES, model.nv)) * is_free:
            other = problem.nearest(wanted[rows], integrate(model, wanted[rows], offset * scales))
            gap, distance = problem.judged(wanted[rows], other)
            is_nearer = (gap <= np.maximum(2 * gaps[rows], _CLOSED)) & (distance < distances[rows] - _NEAREST)
            is_better = is_nearer | ((gaps[rows] > MISALIGNED) & (gap < gaps[rows]))
            chosen = rows[is_better]
            best[chosen], gaps[chosen], distances[chosen] = other[is_better], gap[is_better], distance[is_better]
    if gaps.max() > _NEARLY_CLOSED:
        row = tuple(map(int, np.unravel_index(gaps.argmax(), start.shape[:-1])))
        fault = f"{problem.widest(best[gaps.argmax()])}{in_row(row)}"
        if gaps.max() > MISALIGNED:
            raise TorsorError(f"the loops cannot be closed: {fault}; check the links' lengths, or hold fewer joints")
        warn(f"{fault}; check that the joints' axes are parallel, and that the links' lengths agree")
    return best.reshape(start.shape)


class _Problem:
    """Its arrays have a row for each configuration. A loop's gaps are measured in the mechanism's size."""

    def __init__(self, model: Model, is_free: Array) -> None:
        self._model, self._is_free, tree = model, is_free, model._numeric_tree
        equalities = equalities_of(model, tree)
        self._pairs = [pair for pair in equalities for _ in range(3 if isinstance(pair, FramePair) else 1)]
        size = size_of(tree, equalities)
        self._units = np.array([size if isinstance(x, FramePair) and not x.holds_axes else 1.0 for x in self._pairs])

        def gaps_and_jacobian(q: Vector) -> tuple[Vector, Matrix]:
            groups = rows_of(tree, equalities, q, [0] * tree.nv)
            return [gap for rows in groups for gap in rows.gap], [row for rows in groups for row in rows.J]

        if close_loops not in model._kernels:
            outputs = {"gaps": (len(self._pairs),), "J": (len(self._pairs), tree.nv)}
            function = Function(gaps_and_jacobian, {"q": (tree.nq,)}, outputs)
            model._kernels[close_loops] = Kernel(function, ("close_loops", model._fingerprint, repr(equalities)))

    def _at(self, q: Array) -> tuple[Array, Array]:
        gaps, J = self._model._kernels[close_loops].call(q, None)
        return gaps / self._units, J * self._is_free / self._units[:, None]

    def judged(self, wanted: Array, q: Array) -> tuple[Array, Array]:
        """How far each is from closed, and from the one that is wanted."""
        return np.linalg.norm(self._at(q)[0], axis=1), np.linalg.norm(difference(self._model, wanted, q), axis=1)

    def widest(self, q: Array) -> str:
        gaps = np.abs(self._at(q)[0])
        pair = self._pairs[k := int(gaps.argmax())]
        if not isinstance(pair, FramePair):
            return f"coupling {pair.name!r} stays {gaps[k]:.2g} from holding"
        return f"loop {pair.name!r} stays open by {gaps[k] * self._units[k]:.2g} {'rad' if pair.holds_axes else 'm'}"

    def _closed(self, q: Array) -> Array:
        """By Levenberg and Marquardt's method. Damped by the gap itself, it converges however the rows repeat."""
        q, rows = q.copy(), np.arange(len(q))
        for _ in range(_MOST_STEPS):
            gaps, J = self._at(q[rows])
            size = np.linalg.norm(gaps, axis=1)
            rows, gaps, J, size = (each[size > _CLOSED / 10] for each in (rows, gaps, J, size))
            if not len(rows):
                break
            damped = J @ J.transpose(0, 2, 1) + size[:, None, None] * np.eye(gaps.shape[1])
            step = -np.einsum("nij,ni->nj", J, np.linalg.solve(damped, gaps[..., None])[..., 0])
            q[rows] = integrate(self._model, q[rows], step)
            rows = rows[np.linalg.norm(step, axis=1) > MISALIGNED / 100 * np.sqrt(size) * (size > _NEARLY_CLOSED)]
        return q

    def _way_back(self, wanted: Array, q: Array) -> Array:
        """The part of the way to the wanted q that leaves the loops closed."""
        way, J = difference(self._model, q, wanted) * self._is_free, self._at(q)[1]
        along: Array = way - (np.linalg.pinv(J, MISALIGNED) @ (J @ way[..., None]))[..., 0]
        return along

    def nearest(self, wanted: Array, q: Array) -> Array:
        """Close the loops from q, and then slide towards the wanted one, with steps by the secant rule."""
        q = self._closed(q)
        way, lengths = self._way_back(wanted, q), np.ones(len(q))
        gaps, distances = self.judged(wanted, q)
        for _ in range(_MOST_STEPS):
            rows = np.flatnonzero((np.linalg.norm(way, axis=1) * lengths > _NEAREST) & (gaps < MISALIGNED))
            if not len(rows):
                break
            moved = self._closed(integrate(self._model, q[rows], way[rows] * lengths[rows, None]))
            (gap, distance), new_way = self.judged(wanted[rows], moved), self._way_back(wanted[rows], moved)
            is_good = (gap < MISALIGNED) & (distance <= distances[rows] + _CLOSED)
            left = np.einsum("ni,ni->n", new_way, way[rows]) / np.einsum("ni,ni->n", way[rows], way[rows])
            lengths[rows] *= np.where(is_good, 1 / np.clip(1 - left, 0.25, 4), 0.25)
            taken = rows[is_good]
            q[taken], way[taken], distances[taken] = moved[is_good], new_way[is_good], distance[is_good]
        return q
