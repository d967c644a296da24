"""The velocities and accelerations of a sampled motion: those that were given, and the rest by smoothing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from torsor.analysis.noise import noise_levels
from torsor.analysis.screening import Column, Findings, RowNames, Screened, slowly_updated
from torsor.analysis.smoothing import WIDEST_RANGE, Indices, Mask
from torsor.core.angles import unwrapped
from torsor.core.arrays import Array, as_finite, as_item
from torsor.core.errors import TorsorError, listing, warn
from torsor.dynamics.binding import checked_model
from torsor.model import Model

ROUGH = 0.01  # rad or m of scatter, beyond any sensor's: the rows are waypoints, or too far apart
SAMPLES_JUDGED = 2000

Rates = ArrayLike | Mapping[str, ArrayLike] | None


class LoggedMotion(NamedTuple):
    """A state for each row of a log. Those of the `believed` rows are measured, and the others interpolated."""

    time: Array
    q: Array
    v: Array
    a: Array
    believed: Indices
    findings: Findings


def differentiate(
    time: ArrayLike, values: ArrayLike, *, order: int = 2, noise: ArrayLike | None = None, keep_rows: bool = False
) -> tuple[Array, ...]:
    """The first `order` (1 or 2) smoothed derivatives of `values`, which has a row for each time.

    `noise` is the standard deviation of the values' errors, one number or one per column. Unless given, it is
    estimated from the values. Rows with a wrong time or value are set aside with a warning, unless `keep_rows`.
    """
    t, y = _times(time), as_finite("values", values)
    if not hasattr(order, "__index__") or order not in (1, 2):
        raise TorsorError(f"order must be 1 or 2, not {order!r}")
    if y.shape[:1] != t.shape:
        raise TorsorError(f"values must have a row for each of the {len(t)} times, but has shape {y.shape}")
    if len(t) <= order:
        raise TorsorError(f"{('a first', 'a second')[order - 1]} derivative needs {order + 1} samples, not {len(t)}")
    if y.size == 0:
        return (np.zeros(y.shape),) * order
    signals, levels = y.reshape(len(t), -1).T, _given_noise(noise, y.shape[1:])
    columns = [
        Column(f"column {k}", signal, is_position=order == 2, noise=0.0 if levels is None else levels[k])
        for k, signal in enumerate(signals)
    ]
    findings = Findings(RowNames())
    log = Screened(t, columns, findings, keep_rows)
    findings.report()
    times, derivatives = log.all_times(), log.derivatives(np.ones(len(columns), dtype=bool), order)
    return tuple(log.spread(derivative, times).T.reshape(y.shape) for derivative in derivatives)


def sampled_motion(
    model: Model,
    time: ArrayLike,
    q: ArrayLike,
    v: Rates,
    a: Rates,
    noise: float | None,
    keep_rows: bool,
    names: RowNames,
) -> LoggedMotion:
    """The motion in a log, with each rate from the nearest derivative that was given. Findings are not yet told."""
    stamps = _times(time)
    positions = as_item("q", q, (len(stamps), checked_model(model).nq))
    velocities, has_v = _given(model, "v", v, len(stamps))
    accelerations, has_a = _given(model, "a", a, len(stamps))
    if len(stamps) < 3 and not (has_v & has_a).all():
        raise TorsorError(f"finding accelerations takes at least 3 rows, not {len(stamps)}; add rows, or give v and a")
    if model.nq != model.nv and not has_v.all():
        raise TorsorError("a model with a floating base or a spherical joint needs all of v to be given")
    level = _given_noise(noise, ())
    log = _Coordinates(model, stamps, positions, Findings(names), keep_rows, 0.0 if level is None else float(level[0]))
    slow = log.slowly_updated()
    together = log.fill(np.flatnonzero(~slow), velocities, has_v, accelerations, has_a)
    for k in np.flatnonzero(slow):
        log.fill(np.array([k]), velocities, has_v, accelerations, has_a)
    return LoggedMotion(log.time, log.q, velocities, accelerations, together, log.findings)


class _Coordinates:
    """The coordinates of a log, screened and smoothed together unless one is updated less often than the rest."""

    def __init__(self, model: Model, time: Array, q: Array, findings: Findings, keep_rows: bool, noise: float) -> None:
        self.time, self.q, self.findings = time, q, findings
        self._keep_rows, self._noise = keep_rows, noise
        self._labels = model._labels("v")
        # Quaternions are neither screened nor interpolated, so such a model is judged by its velocities.
        self._positions = np.array(q.T if model.nq == model.nv else q.T[:0], order="C")
        for k in _angles(model) if len(self._positions) else ():
            self._positions[k] = unwrapped(self._positions[k])
        self._fresh: dict[int, Indices] = {}

    def slowly_updated(self) -> Mask:
        if not self._keep_rows:
            self._fresh = slowly_updated(self.time, self._positions)
        for k, rows in self._fresh.items():
            found = f"{self._labels[k]!r} has a new position in only {len(rows)} of the {len(self.time)} rows"
            self.findings.names.warn(None, f"{found}; its other rows are interpolated")
        return np.isin(np.arange(len(self._labels)), list(self._fresh))

    def fill(self, chosen: Indices, v: Array, has_v: Mask, a: Array, has_a: Mask) -> Indices:
        """Complete the chosen columns of v and a, and give the rows that were believed."""
        of_q, of_v = chosen[: len(self._positions)], chosen[has_v[chosen]]
        columns = [Column(repr(self._labels[k]), self._positions[k], True, self._noise) for k in of_q]
        columns += [Column(f"the velocity of {self._labels[k]!r}", v[:, k], False) for k in of_v]
        rows = self._fresh.get(int(chosen[0])) if len(chosen) else None
        log = Screened(self.time, columns, self.findings, self._keep_rows, rows)
        if rows is None:
            self.time = log.all_times()
            for k in () if self._keep_rows else chosen[(has_v & has_a)[chosen]]:
                log.drop_false_accelerations(f"the acceleration of {self._labels[k]!r}", v[:, k], a[:, k])
        if len(log.rows) < len(self.time):
            self._interpolate(log, of_q, v, of_v, a, chosen[has_a[chosen]])
        if len(smoothed := of_q[~has_v[of_q]]):
            wanted = np.append(~has_v[of_q], np.zeros(len(of_v), dtype=bool))
            first, second = (log.spread(rate, self.time) for rate in log.derivatives(wanted, 2))
            v[:, smoothed] = first.T
            a[:, smoothed[~has_a[smoothed]]] = second[~has_a[smoothed]].T
            if not self._noise:
                self._warn_if_rough(smoothed, log.time[:SAMPLES_JUDGED], log.signals[wanted, :SAMPLES_JUDGED])
        if (lacking := ~has_a[of_v]).any():
            (rate,) = log.derivatives(np.append(np.zeros(len(of_q), dtype=bool), lacking), 1)
            a[:, of_v[lacking]] = log.spread(rate, self.time).T
        return log.rows

    def _interpolate(self, log: Screened, of_q: Indices, v: Array, of_v: Indices, a: Array, of_a: Indices) -> None:
        """Replace what was given in the rows that were set aside."""
        aside = np.setdiff1d(np.arange(len(self.time)), log.rows, assume_unique=True)
        self.q = self.q.copy()
        if not len(self._positions):
            self.q[aside] = self.q[log.rows[np.maximum(np.searchsorted(log.rows, aside) - 1, 0)]]
        for target, source, columns in ((self.q, self._positions, of_q), (v, v.T, of_v), (a, a.T, of_a)):
            for k in columns:
                target[aside, k] = np.interp(self.time[aside], log.time, source[k, log.rows])

    def _warn_if_rough(self, coordinates: Indices, time: Array, positions: Array) -> None:
        if rough := [self._labels[k] for k in coordinates[noise_levels(time, positions).max(axis=1) > ROUGH]]:
            warn(
                f"the positions of {listing(rough)} scatter by more than {ROUGH} from row to row, which is smoothed "
                "away as noise; if it is motion, sample it more often, or give velocities and accelerations"
            )


def _angles(model: Model) -> list[int]:
    """The entries of q that may wrap. That of a planar joint is its last."""
    turning = ("revolute", "continuous", "planar")
    return [model.q_index(joint).stop - 1 for joint in model.joint_names if model.joint(joint).kind in turning]


def _times(time: ArrayLike) -> Array:
    t = as_finite("time", time)
    if t.ndim != 1 or len(t) == 0:
        raise TorsorError(f"time must have shape (samples,) with at least one sample, but has shape {t.shape}")
    return t


def _given_noise(noise: ArrayLike | None, columns: tuple[int, ...]) -> Array | None:
    """One level for each column."""
    if noise is None:
        return None
    level = as_finite("noise", noise)
    if level.shape not in ((), columns) or (level <= 0).any():
        raise TorsorError(f"noise must be one positive number, or one for each column, but is {level}")
    if (level < 1 / WIDEST_RANGE).any() or (level > WIDEST_RANGE).any():
        raise TorsorError(f"noise must be from {1 / WIDEST_RANGE:g} to {WIDEST_RANGE:g}, but is {level}")
    return np.broadcast_to(level, columns).ravel()


def _given(model: Model, name: str, rates: Rates, samples: int) -> tuple[Array, Mask]:
    """An array of shape (samples, nv) with the columns that were given, and which those are."""
    if rates is not None and not isinstance(rates, Mapping):
        return as_item(name, rates, (samples, model.nv)).copy(), np.ones(model.nv, dtype=bool)
    values, known = np.zeros((samples, model.nv)), np.zeros(model.nv, dtype=bool)
    for joint, column in (rates or {}).items():
        index = model.v_index(joint)
        width = index.stop - index.start
        shape = (samples,) if width == 1 else (samples, width)
        values[:, index] = as_item(f"{name}[{joint!r}]", column, shape).reshape(samples, width)
        known[index] = True
    return values, known
