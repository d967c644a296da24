"""Error of the peak acceleration from positions with four decimals, over 12 random moves of each kind: 0.1 to 2 rad in
0.5 to 5 s, at 100 to 500 Hz. The quintic spline is told the true noise; the cubic one finds it by cross-validation."""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy.interpolate import UnivariateSpline, make_smoothing_spline

import torsor as ts
from benchmarks.report import duration
from tests.analysis.moves import minimum_jerk, swing, trapezoid

COLUMNS = ("move", "smoother", "median", "worst", "RMS error over all rows", "a row")
MOVES, DECIMALS = 12, 4
VARIANCE = 10.0 ** (-2 * DECIMALS) / 12

SMOOTHERS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "`ts.differentiate`": lambda t, q: ts.differentiate(t, q)[1],
    "`UnivariateSpline`, quintic": lambda t, q: UnivariateSpline(t, q, k=5, s=1.1 * len(t) * VARIANCE)(t, 2),
    "`make_smoothing_spline`": lambda t, q: make_smoothing_spline(t, q)(t, 2),
}


def rows() -> Iterator[list[str]]:
    for name, move in (("sine", swing), ("minimum jerk", minimum_jerk), ("trapezoidal", trapezoid)):
        for label, smoother in SMOOTHERS.items():
            rng = np.random.default_rng(0)
            peak, rms, seconds = np.transpose([measure(smoother, move, rng) for _ in range(MOVES)])
            errors = [f"{error:.1%}" for error in (np.median(peak), peak.max(), np.median(rms))]
            yield [name, label, *errors, duration(float(np.median(seconds)))]


def measure(smoother: Callable, move: Callable, rng: np.random.Generator) -> tuple[float, float, float]:
    """The errors as shares of the true peak, and the processor's time for a row."""
    size, length, rate = rng.uniform(0.1, 2), rng.uniform(0.5, 5), rng.choice([100, 250, 500])
    times = np.arange(int(1.4 * length * rate)) / rate
    q, _, a = (size * x for x in move(times - 0.187 * length, length))
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # FITPACK tells when it misses the noise that it was given
        found = smoother(times, (q + rng.uniform(-1, 1)).round(DECIMALS))
    seconds, peak = time.process_time() - start, np.abs(a).max()
    return abs(np.abs(found).max() / peak - 1), np.sqrt(np.mean((found - a) ** 2)) / peak, seconds / len(times)
