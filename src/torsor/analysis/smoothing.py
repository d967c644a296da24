"""Derivatives of sampled signals that are rounded, noisy, unevenly timed or only piecewise smooth.

Polynomials are fitted by least squares to windows of samples, from long windows to short ones. A window takes the
lowest degree that leaves only noise behind, and is dropped if there is none. Each sample's derivative is the mean over
the windows that hold it, weighted by the inverse of their expected squared error there.

So the smoothing is as strong as the data allow at each moment: long windows on a slow or noisy stretch, short ones of
high degree on clean data, and windows that end at a jump in acceleration instead of ringing across it. Shorter windows
are tried only until two lengths have fitted. There is a fixed number of lengths, so the work is linear in the samples.

This is local polynomial regression (Savitzky-Golay filtering) with an adaptive window. `benchmarks/smoothing.py`
measures it against smoothing splines, which ring at a step of acceleration.

Signals share their weights, each window counting as little as it does for the signal that trusts it least. Joints that
turn a corner together then turn it together in the result, and their torques cancel where they should.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from torsor.analysis.blas import one_blas_thread
from torsor.analysis.noise import even_times, noise_levels
from torsor.analysis.polynomials import Basis
from torsor.compiler.threads import get_threads, map_tasks
from torsor.core.arrays import Array

LENGTHS = (8192, 4096, 2048, 1024, 512, 256, 128, 64, 32, 16, 10, 7, 5)  # samples in a window
LAST_RESORT = 10  # windows this short are never dropped, only trusted less, so that every sample gets a value
HIGHEST_DEGREE = 7
SPARE_DEGREES = 2  # fitted beyond the degree in use, to see that nothing is left for them
SHIFTS = 8  # window positions per length, where one has to end close to a corner
MISFIT = 2.25  # largest residual variance over the noise's; lower, and underrated noise is taken for motion
NEGLIGIBLE = 0.1  # share of the residual that higher degrees may remove without being worth their variance
CHANCE = 12.0  # in noise variances, what higher degrees may remove by luck
CONFIRMATIONS = 2  # lengths that must fit before shorter ones are skipped; the first may be one that rings
RINGING = 1.7  # distrust per degree; at 1 a trapezoid's acceleration overshoots by 4%, at 10 smooth peaks are blunted
SPARE_NOISE = 0.2  # share of the noise that a spare coefficient may hide; at 0 the ends of windows are overrated
ALONE = 1e-4  # least share of its weight that a signal keeps in a window which another signal distrusts
REST = 10  # a value held this many times longer than its neighbours is a standstill; a turning point gives up to 5
WIDEST_RANGE = 1e30  # of values, and of time steps either way, within which the weights cannot overflow
BATCH = 1 << 17  # values fitted at once, to stay in the cache

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@one_blas_thread()
def smoothed_derivatives(
    time: Array, signals: Array, order: int, noise: Array | None, least_noise: Array | None
) -> list[Array]:
    """The first `order` derivatives of `signals`, which have shape (signals, samples), at strictly rising times.

    `noise` has the standard deviation of each signal's errors, in place of the estimate. `least_noise` is a
    floor under either, for each sample.
    """
    grid = even_times(time)
    t = time - time[0] if grid is None else grid
    if noise is None:
        levels = noise_levels(t if grid is None else None, signals)
    else:
        levels = np.broadcast_to(noise[:, None], signals.shape)
    if least_noise is not None:
        levels = np.maximum(levels, least_noise)
    blend = _Blend(t, signals, levels, order, even=grid is not None)
    for length in sorted({min(length, len(t)) for length in LENGTHS}, reverse=True):
        blend.add_windows(length)
    derivatives = [np.divide(total, blend.weight, out=total) for total in blend.totals]
    for signal, rate in zip(signals, derivatives[0], strict=True):
        rate[_resting(signal)] = 0.0  # exactly, or dry friction would act with the sign of the smoothing's ripple
    return derivatives


def _resting(signal: Array) -> Mask:
    """The samples in runs of one value that are far longer than the steps of the staircase beside them."""
    runs = np.diff(np.flatnonzero(np.diff(signal)), prepend=-1, append=len(signal) - 1)
    beside = np.pad(runs, 1)
    return np.repeat(runs > REST * np.maximum(beside[:-2], beside[2:]), runs)


class _Blend:
    """The weighted sums of the windows' derivatives. Arrays over all samples have shape (signals, samples)."""

    def __init__(self, time: Array, signals: Array, noise: Array, order: int, even: bool) -> None:
        self.time, self.signals, self.variance, self.order, self.even = time, signals, noise**2, order, even
        self.totals = [np.zeros_like(signals) for _ in range(order)]
        self.weight = np.zeros_like(signals)
        self.fitted = np.zeros(signals.shape, dtype=bool)  # in the middle half of a window of this length that fits
        self.steady = self.fitted.copy()  # likewise, at any length, where the derivative is constant
        self.confirmations = np.zeros(signals.shape, dtype=np.int8)  # lengths at which a sample was fitted

    def add_windows(self, length: int) -> None:
        """Fit half-overlapping windows wherever samples are unsettled, and more closely where fits begin or end."""
        unsettled = self.confirmations < CONFIRMATIONS
        if not unsettled.any():
            return
        degree = min(HIGHEST_DEGREE + SPARE_DEGREES, length - 1)
        shared = Basis(self.time[None, :length], degree) if self.even else None
        self.fitted[:] = False
        coarse = {0, length // 2, len(self.time) % length}
        pending = np.flatnonzero(unsettled.any(axis=0))
        for offset in sorted(coarse):
            self._add(_starts_around(pending, offset, length, len(self.time)), length, degree, shared, unsettled)
        changes = np.diff(unsettled) | np.diff(unsettled & ~self.fitted) | np.diff(self.steady)
        borders = np.flatnonzero(changes.any(axis=0)) + 1
        for offset in sorted({length * shift // SHIFTS for shift in range(SHIFTS)} - coarse):
            self._add(_starts_around(borders, offset, length, len(self.time)), length, degree, shared, unsettled)
        self.confirmations += self.fitted

    def _add(self, starts: Indices, length: int, degree: int, shared: Basis | None, unsettled: Mask) -> None:
        """Of the windows at `starts`, fit those in which some signal is unsettled."""
        if not len(starts):
            return
        wanted = np.asarray(_Windows(starts, length).of(unsettled).any(axis=2))
        chosen = np.flatnonzero(wanted.any(axis=1))
        step = max(1, BATCH // (length * len(self.signals)))

        def fit(first: int) -> None:
            batch = chosen[first : first + step]
            windows = _Windows(starts[batch], length)
            self._fit(windows, shared or Basis(windows.of(self.time[None])[:, 0], degree), wanted[batch])

        map_tasks(fit, range(0, len(chosen), step), get_threads())  # no two of these windows overlap

    def _fit(self, windows: "_Windows", basis: Basis, wanted: Mask) -> None:
        length = windows.length
        coefficients, residuals = _least_squares(windows.of(self.signals), basis)
        variance = windows.of(self.variance).mean(axis=2, keepdims=True)
        degree, fits = _lowest_degree(residuals / variance, length, self.order)
        usable = fits | (length <= LAST_RESORT)
        used = wanted[..., None] & usable
        if not used.any():
            return
        misfit = np.take_along_axis(residuals, degree, axis=2) / np.maximum(length - degree - 1, 1)
        noise = length * np.where(fits, variance, np.maximum(variance, misfit))
        trust = _product(_squared_errors(coefficients, degree, noise), basis.squared_derivative(self.order))
        np.divide(usable * variance, trust, out=trust)
        least = trust.min(axis=1, keepdims=True)
        trust *= ALONE
        weight = np.maximum(trust, least, out=trust)
        weight *= used / variance
        coefficients *= np.arange(coefficients.shape[2]) <= degree
        windows.add(self.weight, weight)
        for total, derivative in zip(self.totals, basis.derivatives(self.order), strict=True):
            weighted = _product(coefficients, derivative)
            weighted *= weight
            windows.add(total, weighted)
        for mask, marked in ((self.fitted, used & fits), (self.steady, used & fits & (degree == self.order))):
            if marked.any():
                windows.add(mask, np.repeat(marked, length - 2 * (length // 4), axis=2), margin=length // 4)


class _Windows:
    """Windows whose starts are whole lengths apart, in arrays of shape (signals, samples)."""

    def __init__(self, starts: Indices, length: int) -> None:
        self.length = length
        self._span = slice(starts[0], starts[-1] + length)
        adjacent = starts[-1] - starts[0] == (len(starts) - 1) * length
        self._chosen = slice(None) if adjacent else (starts - starts[0]) // length  # a slice needs no copy

    def of(self, array: NDArray[Any]) -> NDArray[Any]:
        """The values as (windows, signals, length), for reading only."""
        return self._tiles(array)[self._chosen]

    def add(self, array: NDArray[Any], values: NDArray[Any], margin: int = 0) -> None:
        self._tiles(array)[self._chosen, :, margin : self.length - margin] += values

    def _tiles(self, array: NDArray[Any]) -> NDArray[Any]:
        return array[:, self._span].reshape(len(array), -1, self.length).swapaxes(0, 1)


def _squared_errors(coefficients: Array, degree: Indices, noise: Array) -> Array:
    """What each coefficient may be wrong by, squared: noise for those in use, and their size for the spare ones.

    `noise` is the variance times the window's length, since rounding errors do not average out on a slow ramp.
    """
    degrees = np.arange(coefficients.shape[2])
    errors = np.where(degrees <= degree, noise, coefficients**2 + SPARE_NOISE * noise)
    return np.where(degrees <= degree + SPARE_DEGREES, errors * RINGING**degree, 0.0)


def _least_squares(windows: Array, basis: Basis) -> tuple[Array, Array]:
    """The coefficient of each degree, and the squared residual of the fit that ends with that degree."""
    centred = np.subtract(windows, windows[..., :1], order="C")
    coefficients = _product(centred, basis.values.swapaxes(1, 2))
    centred -= _product(coefficients, basis.values)
    drops = np.concatenate([coefficients[..., 1:] ** 2, np.einsum("wjs,wjs->wj", centred, centred)[..., None]], axis=2)
    return coefficients, np.cumsum(drops[..., ::-1], axis=2)[..., ::-1]


def _lowest_degree(residuals: Array, length: int, least: int) -> tuple[Indices, Mask]:
    """The lowest degree that leaves only noise, else the highest, and whether it does. Residuals are in variances."""
    degrees = np.arange(residuals.shape[2])
    highest = max(degrees[-1] - SPARE_DEGREES, least)
    freedom = length - 1 - degrees
    no_gain = residuals <= np.maximum(freedom, (1 + NEGLIGIBLE) * residuals[..., -1:]) + CHANCE
    adequate = no_gain & (residuals <= MISFIT * freedom + CHANCE) & (least <= degrees) & (degrees <= highest)
    fits = adequate.any(axis=2, keepdims=True)
    return np.where(fits, adequate.argmax(axis=2, keepdims=True), highest), np.asarray(fits)


def _starts_around(marked: Indices, offset: int, length: int, samples: int) -> Indices:
    """Of the windows that lie end to end from `offset`, the starts of those that hold one of the rising `marked`."""
    edges = np.arange(offset, samples + 1, length)
    return edges[:-1][np.diff(np.searchsorted(marked, edges)) > 0]


def _product(rows: Array, matrices: Array) -> Array:
    """`rows @ matrices` for each window, as one product where the windows share their matrix."""
    if len(matrices) > 1:
        return rows @ matrices
    product: Array = rows.reshape(-1, rows.shape[2]) @ matrices[0]
    return product.reshape(*rows.shape[:2], -1)
