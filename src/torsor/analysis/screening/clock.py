"""When the rows of a log were sampled, as against when they were stamped.

A controller samples on an even clock, but the stamps often come from another computer: late, in bursts, or rounded.
Other logs really are uneven. The values tell which it is, since they are smooth only against the true times.
"""

import bisect

import numpy as np

from torsor.analysis.noise import robust_noise, scatter
from torsor.analysis.screening.outliers import ORDER, ROUGH
from torsor.analysis.screening.repeats import FEWEST_ALIKE
from torsor.analysis.smoothing import Mask
from torsor.core.arrays import Array

NEIGHBOURS = 15  # rows of a running median, which passes over seven wrong ones
PIECE = 512  # rows, at least, over which the rate of the clock may drift against the stamps'
SMOOTHER = 3.0  # a difference that is this many times smaller on one clock speaks for it
GAP = 0.6  # periods of lasting delay, from which a sample is missing
CROWDED = 0.05  # periods; stamps that are nearer came in a burst, or were rounded to the same value
REFITS = 5  # each leaves the stray stamps a small share of their pull
STRAY = 6.0  # times the stamps' median error: beyond it, a stamp is named and has no say in the clock


def in_order(time: Array) -> Mask:
    """The most rows whose stamps strictly rise, less a few at either end that are further off than the log is long."""
    kept = np.ones(len(time), dtype=bool) if (np.diff(time) > 0).all() else _longest_rise(time)
    rows, few = np.flatnonzero(kept), NEIGHBOURS // 2
    if len(rows) > NEIGHBOURS:
        far = np.flatnonzero(np.diff(time[rows]) > NEIGHBOURS * (time[rows[-few - 1]] - time[rows[few]]))
        for gap in far.tolist():
            kept[rows[: gap + 1] if gap < few else rows[gap + 1 :]] = False
    return kept


def _longest_rise(time: Array) -> Mask:
    """The longest increasing subsequence, by patience sorting."""
    lowest: list[float] = []
    places = []
    for stamp in time.tolist():
        place = bisect.bisect_left(lowest, stamp)
        lowest[place : place + 1] = [stamp]
        places.append(place)
    kept, wanted = np.zeros(len(time), dtype=bool), len(lowest) - 1
    for row in reversed(range(len(time))):
        if places[row] == wanted:
            kept[row], wanted = True, wanted - 1
    return kept


def better_times(stamps: Array, signals: Array, rising: Mask) -> Array | None:
    """Times that suit the signals better than the stamps do, of which those that are `rising` could be used instead.

    Stamps that several rows share, or nearly so, are kept only if the signals speak for them.
    """
    period, delay = _period_and_delay(stamps)
    if period <= 0:
        return None
    clock = _fitted_clock(_ticks(stamps, signals, period, delay), stamps)
    averaged = averaged_stamps(stamps)
    off_clock, off_average = (np.quantile(np.abs(stamps - times), 0.9) for times in (clock, averaged))
    follows = off_clock <= 3 * off_average + period  # no stiff clock does, where the rate of the rows changes
    times = clock if follows and (np.diff(clock) > 0).all() else averaged
    if not (np.diff(times) > 0).all():
        return None
    if np.mean(rising) < 0.75 or np.count_nonzero(rising) < NEIGHBOURS:
        return times
    rows = signals[:, rising]
    if np.count_nonzero(np.abs(np.diff(stamps)) < CROWDED * period) >= FEWEST_ALIKE:
        return None if _is_smoother(rows, stamps[rising], times[rising]) else times
    return clock if times is clock and _is_smoother(rows, clock[rising], stamps[rising]) else None


def _ticks(stamps: Array, signals: Array, period: float, delay: Array) -> Array:
    """The number of each row's sample. A late stamp is made up for, but a missing sample delays all that follow.

    Heavy jitter can pass for missing samples, so small gaps count only if the signals speak for them.
    """
    from scipy.ndimage import grey_opening

    missing = np.diff(delay) / period
    lasting = np.diff(grey_opening(delay, 4 * _reach(stamps) + 1)) / period
    jitter = float(np.quantile(np.abs(np.diff(stamps) / period - 1), 0.9))
    every_gap, clear_gaps = (
        np.append(0.0, np.cumsum(1 + np.round(missing) * counted))
        for counted in (missing > GAP, lasting > GAP + 2 * jitter)
    )
    doubtful = _rows_per_stamp(stamps) < 1.1 and every_gap[-1] != clear_gaps[-1]
    return every_gap if doubtful and _is_smoother(signals, every_gap, clear_gaps) else clear_gaps


def _fitted_clock(ticks: Array, stamps: Array) -> Array:
    """The stamps as a straight line over the ticks, or as a stiff spline where that is clearly nearer to them."""
    origin = float(np.median(stamps))
    y, pieces = stamps - origin, len(stamps) // max(PIECE, 2 * _reach(stamps))
    clock = _trimmed_spline(ticks, y, 1, 1)
    if pieces > 1:
        drifting = _trimmed_spline(ticks, y, 3, pieces)
        off_line, off_spline = (np.quantile(np.abs(y - times), 0.9) for times in (clock, drifting))
        if off_line > 2 * off_spline + np.spacing(np.abs(stamps).max()):
            clock = drifting
    return origin + clock


def restarts(time: Array) -> Mask:
    """The rows at which a clock was set back. After a mere stray stamp, time would soon be as far on again."""
    falls, reach, few = np.flatnonzero(np.diff(time) < 0) + 1, np.arange(NEIGHBOURS), NEIGHBOURS // 2
    falls = falls[(few < falls) & (falls < len(time) - few)]
    before = np.median(time[np.maximum(falls[:, None] - 1 - reach, 0)], axis=1)
    after = np.median(time[np.minimum(falls[:, None] + reach, len(time) - 1)], axis=1)
    return np.isin(np.arange(len(time)), falls[after < before])


def averaged_stamps(stamps: Array) -> Array:
    """The stamps with their jitter averaged over a few rows. Unlike a clock, this cannot wander off between slips."""
    from scipy.ndimage import uniform_filter1d

    period, delay = _period_and_delay(stamps)
    gaps = np.append(0, np.cumsum(np.where(np.diff(delay) > _reach(stamps) * period / 2, np.diff(delay), 0)))
    smooth = uniform_filter1d(delay - gaps, _reach(stamps), mode="mirror") + gaps
    return np.asarray(np.median(stamps) + period * np.arange(len(stamps)) + smooth)


def _is_smoother(signals: Array, one: Array, other: Array) -> bool:
    """Whether the signals are rough in far fewer places against `one` set of rising times than against the `other`."""
    better = worse = 0
    sizes = scatter(one, signals, ORDER), scatter(other, signals, ORDER)
    for signal, by_one, by_other in zip(signals, *sizes, strict=True):
        noise = np.minimum(robust_noise(signal, by_one), robust_noise(signal, by_other))
        rough = ROUGH * noise[ORDER // 2 : -ORDER // 2]
        better += int(np.count_nonzero(by_other > np.maximum(SMOOTHER * by_one, rough)))
        worse += int(np.count_nonzero(by_one > np.maximum(SMOOTHER * by_other, rough)))
    return better > 2 * worse + 1


def stray_stamps(stamps: Array, clock: Array) -> Mask:
    """The stamps that are much further from the clock than most."""
    errors = np.abs(stamps - clock)
    usual = max(float(np.median(errors)), 1e-3 * float(np.median(np.diff(clock))), np.spacing(np.abs(clock).max()))
    return errors > STRAY * usual


def _rows_per_stamp(stamps: Array) -> float:
    return len(stamps) / (1 + int(np.count_nonzero(np.diff(stamps))))


def _reach(stamps: Array) -> int:
    """An odd number of rows that holds several different stamps."""
    return min(int(NEIGHBOURS * _rows_per_stamp(stamps)), len(stamps) // 2) | 1


def _period_and_delay(stamps: Array) -> tuple[float, Array]:
    """The usual time from row to row, and a running median of the stamps less that many periods and their median."""
    from scipy.ndimage import median_filter

    lag = _reach(stamps)
    spans = np.sort(stamps[lag:] - stamps[:-lag])
    period = float(np.mean(spans[len(spans) // 8 : len(spans) - len(spans) // 8])) / lag
    delay = stamps - np.median(stamps) - period * np.arange(len(stamps))
    return period, median_filter(delay, NEIGHBOURS, mode="mirror")


def _trimmed_spline(x: Array, y: Array, degree: int, pieces: int) -> Array:
    """Least squares, repeated with the stray values replaced by the fit."""
    from scipy.interpolate import BSpline
    from scipy.ndimage import median_filter
    from scipy.sparse.linalg import factorized

    knots = np.pad(x[np.linspace(0, len(x) - 1, pieces + 1).astype(int)], degree, mode="edge")
    basis = BSpline.design_matrix(x, knots, degree, extrapolate=True)
    solve = factorized((basis.T @ basis).tocsc())  # once for all the fits
    fitted = median_filter(y, NEIGHBOURS, mode="mirror")
    steps = np.diff(np.unique(fitted))
    limit = NEIGHBOURS * np.median(steps) if len(steps) else np.inf
    for _ in range(REFITS):
        fitted = basis @ solve(basis.T @ np.where(np.abs(y - fitted) > limit, fitted, y))
        limit = STRAY * np.median(np.abs(y - fitted))
    return np.asarray(fitted)
