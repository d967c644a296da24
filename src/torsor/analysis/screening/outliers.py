"""Wrong values in a sampled signal: outliers, which leave its curve and come back, and jumps, which do not.

Fourth differences point to the rough places, and only there is a cubic fitted to a window of samples. For outliers the
fit is least trimmed squares (Rousseeuw): it follows the samples that agree best, wherever the others lie. A value is
wrong only if its error is far larger than both the noise and what the fit leaves of the other samples. No cubic follows
a step of acceleration or of velocity, so the second test keeps those.
"""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from torsor.analysis.noise import robust_noise, scatter
from torsor.analysis.smoothing import Indices, Mask
from torsor.core.arrays import Array
from torsor.formats.trajectory import FEWEST_SCREENED

ORDER = 4  # of the differences, and so the number of a cubic's coefficients
ROUGH = 4.0  # standard deviations of a difference from which its samples are looked at
WRONG = 6.0  # standard deviations of the noise; the smoother copes with smaller errors
BEYOND_MISFIT = 15.0  # times the RMS error of the samples that agree
BEYOND_CORNER = 3.0  # times what a corner like the signal's others could explain
WINDOWS = ((FEWEST_SCREENED, 7), (9, 1))  # samples, and how many may be wrong. The short one suits coarse sampling
SLIP = (0.15, 5.0)  # in time steps: less may be the top of a speed profile, and more is a jump
OFTEN = 0.01  # share of the steps
TRIALS = 60  # cubics through four samples, of which the best starts the fit
AT_ONCE = 512  # windows, to stay in the cache


class Signal:
    """One signal at strictly rising times, with its noise. `even` says that the times are evenly spaced."""

    def __init__(self, time: Array, values: Array, even: bool, least_noise: Array | float = 0.0) -> None:
        self.time, self.values = time, values
        (sizes,) = scatter(None if even else time, values[None], ORDER)
        self.noise = np.maximum(robust_noise(values, sizes), least_noise)
        rough = np.flatnonzero(sizes > ROUGH * self.noise[ORDER // 2 : -ORDER // 2])
        self._suspects: Indices = np.unique(rough[:, None] + np.arange(ORDER + 1))

    def outliers(self) -> Indices:
        """The samples that lie off the curve of their neighbours."""
        pieces = np.split(self._suspects, range(AT_ONCE, len(self._suspects), AT_ONCE))
        if not len(self._suspects):
            return self._suspects
        fast_step = float(np.quantile(np.abs(np.diff(self.values)), 0.9))
        sharpest_bend = float(
            np.max(np.abs(np.diff(self._usual_slopes()[ORDER:-ORDER]))) * np.median(np.diff(self.time))
        )
        found = [
            rows[self._is_outlier(rows, *window, fast_step, sharpest_bend)] for rows in pieces for window in WINDOWS
        ]
        return np.unique(np.concatenate(found))

    def jumps(self) -> tuple[Indices, Array]:
        """The samples from which the whole curve is shifted, and by how much."""
        rows = self._suspects[self._suspects > 0]
        sizes = np.concatenate([self._jump(part) for part in np.split(rows, range(AT_ONCE, len(rows), AT_ONCE))])
        return rows[sizes != 0], sizes[sizes != 0]

    def speeds(self) -> Array:
        """The size of the steepest usual slope near each sample."""
        slopes = np.pad(np.abs(self._usual_slopes()), (FEWEST_SCREENED // 2, FEWEST_SCREENED // 2 + 1), mode="edge")
        return np.asarray(sliding_window_view(slopes, FEWEST_SCREENED).max(axis=1))

    def slips(self) -> Array:
        """The lengths of time by which the signal runs ahead or falls behind within one step, where it clearly does."""
        if not len(self._suspects):
            return np.zeros(0)
        steps, usual = np.diff(self.time), self._usual_slopes()
        excess = np.abs(np.diff(self.values) - usual * steps)
        travel = np.abs(usual) * np.median(steps)
        around = sliding_window_view(np.pad(usual, 2, mode="edge"), 5)
        bend = np.ptp(around, axis=1) * steps  # what the motion itself changes of a step
        found = (excess > np.maximum(bend, SLIP[0] * travel)) & (excess < SLIP[1] * travel)
        likely = found & (excess > WRONG * self.noise[1:])  # noise does that too, but seldom
        found = likely if np.mean(likely) > OFTEN else found & (excess > 2 * WRONG * self.noise[1:])
        return np.asarray(excess[found] / np.abs(usual[found]))

    def _usual_slopes(self) -> Array:
        """A running median, which leaves a slope that rises or falls as it is, at a corner too."""
        slopes = np.pad(np.diff(self.values) / np.diff(self.time), 2, mode="edge")
        return np.sort(sliding_window_view(slopes, 5))[:, 2]

    def _windows(self, rows: Indices, length: int) -> tuple[Array, Array, Indices]:
        """Around each row: the powers of time from it, the values less their median, and the samples' offsets."""
        starts = np.clip(rows - length // 2, 0, len(self.time) - length)
        samples = starts[:, None] + np.arange(length)
        x = self.time[samples] - self.time[rows, None]
        x /= x[:, -1:] - x[:, :1]
        y = self.values[samples]
        powers = np.stack([np.ones_like(x), x, x * x, x * x * x], axis=2)
        return powers, y - np.median(y, axis=1, keepdims=True), samples - rows[:, None]

    def _is_outlier(self, rows: Indices, length: int, most_wrong: int, fast_step: float, sharpest_bend: float) -> Mask:
        powers, y, offsets = self._windows(rows, length)
        agree = offsets != 0
        if most_wrong > 1:
            agree = _agreeing(powers[..., 1], y, length - most_wrong, agree)
        coefficients, misfit, variances = _fit(powers, y, agree)
        error = np.abs(y[offsets == 0] - coefficients[:, 0])
        limit = np.maximum(WRONG * self.noise[rows], BEYOND_MISFIT * misfit) * np.sqrt(1 + variances[:, 0])
        # With the agreeing samples all on one side, as at the ends, the error must exceed any corner's.
        between = np.ones(len(rows), dtype=bool)
        for side in (offsets < 0, offsets > 0):
            between &= (agree & side).sum(axis=1) >= np.clip(side.sum(axis=1) // 2, 1, ORDER - 1)
        steps = np.abs(np.diff(y)) * (agree[:, 1:] & agree[:, :-1])
        apart = np.where(agree, np.abs(offsets), length).min(axis=1)
        by_corner = np.minimum(np.maximum(steps.max(axis=1), fast_step) * apart, sharpest_bend * apart**2)
        return np.asarray((error > limit) & (between | (error > BEYOND_CORNER * by_corner)))

    def _jump(self, rows: Indices) -> Array:
        powers, y, offsets = self._windows(rows, FEWEST_SCREENED)
        coefficients, misfit, variances = _fit(np.dstack([powers, offsets >= 0]), y, np.ones(y.shape, dtype=bool))
        size = coefficients[:, -1]
        limit = np.maximum(WRONG * self.noise[rows], BEYOND_MISFIT * misfit) * np.sqrt(variances[:, -1])
        between = (offsets[:, 0] <= -ORDER) & (offsets[:, -1] >= ORDER)
        return np.where(between & (np.abs(size) > limit), size, 0.0)


def _agreeing(x: Array, y: Array, count: int, allowed: Mask) -> Mask:
    """In each window, the `count` allowed samples that lie nearest to the best of some cubics through four samples."""
    trials = _trials(x.shape[1])
    nodes, newton = x[:, trials, None], y[:, trials, None]
    for k in range(1, ORDER):
        newton[:, :, k:] = (newton[:, :, k:] - newton[:, :, k - 1 : -1]) / (nodes[:, :, k:] - nodes[:, :, :-k])
    fitted = newton[:, :, -1]
    for k in reversed(range(ORDER - 1)):
        fitted = fitted * (x[:, None] - nodes[:, :, k]) + newton[:, :, k]
    errors = np.where(allowed[:, None], np.abs(y[:, None] - fitted), np.inf)
    best = errors[np.arange(len(x)), np.sort(errors)[..., count - 1].argmin(axis=1)]
    return np.asarray(best.argsort(axis=1).argsort(axis=1) < count)


@functools.cache
def _trials(length: int) -> Indices:
    """Sets of four samples, always the same: some with one from each quarter of a window, and some from anywhere."""
    spread = np.array(list(itertools.product(*np.array_split(np.arange(length), ORDER))))
    anywhere = np.array(list(itertools.combinations(range(0, length, 2), ORDER)))
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(spread)[: TRIALS // 3], rng.permutation(anywhere)[: TRIALS - TRIALS // 3]])


def _fit(columns: Array, y: Array, used: Mask) -> tuple[Array, Array, Array]:
    """Least squares in each window: the coefficients, the RMS error, and their variances for unit noise."""
    A, b = columns * used[..., None], y * used
    inverse = np.linalg.pinv(A)
    coefficients = inverse @ b[..., None]
    squares = np.sum((b - (A @ coefficients)[..., 0]) ** 2, axis=1)
    return coefficients[..., 0], np.sqrt(squares / (used.sum(axis=1) - A.shape[2])), np.sum(inverse**2, axis=2)
