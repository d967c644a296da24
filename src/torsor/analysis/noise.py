"""How far samples of a smooth signal stray from it, judged from the samples alone.

Two things are measured: the step to which the values were rounded, and the scatter that is left in differences of high
order, which cancel a smooth signal. Medians keep the corners of a trapezoidal move from counting as noise.
"""

import math
from statistics import NormalDist

import numpy as np

from torsor.compiler.threads import get_threads, map_tasks
from torsor.core.arrays import Array

DIFFERENCE_ORDERS = (4, 8)  # the low one is less disturbed by corners, the high one by coarse sampling
LOW_QUANTILE = 0.3  # of the differences, still clean when one sample in five is wrong
BLOCK = 128  # samples in which the noise counts as steady
PIECE = 8192  # samples differenced at once, to stay in the cache
EXCERPTS, EXCERPT = 32, 1024  # pieces, and samples in each, that show how a long signal was rounded
CLEARLY_MORE = 1.5  # a rough estimate replaces a surer one only when they differ by this factor
COARSEST_DECIMAL = 1e-3  # values with fewer decimals are more likely round numbers than rounded ones
COARSEST_DECIMAL_DEGREES = 0.1
COARSEST_COUNT = 0.02  # rad or m; a larger step is a jump in the motion
FEWEST_COUNTED = 0.25  # share of the differences, zeros aside, that must be an encoder's counts
FEWEST_STEPS = 5  # fewer may end in zeros by chance
NEXT_TO_ZERO = 1e-100
FINEST = 1e-11  # of the largest value: below it, the rounding of the fits themselves would count as misfit


def noise_levels(time: Array | None, signals: Array) -> Array:
    """The standard deviation of each sample's error, for `signals` (signals, samples). Even times may be None."""
    samples = signals.shape[1]
    scatters = [scatter(time, signals, order) for order in DIFFERENCE_ORDERS if samples > 2 * order]
    levels = np.empty_like(signals)

    def estimate(row: int) -> None:
        signal = signals[row]
        level = rounding_noise(signal)
        levels[row] = level
        if scatters:
            overall = min(_typical(sizes[row]) * CLEARLY_MORE**rank for rank, sizes in enumerate(scatters))
            level = overall if overall > CLEARLY_MORE * level else level
            local = np.min([_blockwise(sizes[row], samples) for sizes in scatters], axis=0)
            levels[row] = np.where(local > CLEARLY_MORE * level, local, level)

    map_tasks(estimate, range(len(signals)), get_threads() if samples > PIECE else 1)
    return levels


def robust_noise(signal: Array, sizes: Array) -> Array:
    """The noise near each sample of a signal that may hold wrong values, from its `scatter` of low order.

    A wrong value spoils several differences, so a low quantile stands in for the median. In a signal at rest it spoils
    all that are not zero, so those count only as far as they could be an encoder's steps.
    """
    level = max(rounding_noise(signal), min(_typical(sizes, LOW_QUANTILE), COARSEST_COUNT / math.sqrt(12)))
    part = _excerpt(signal)
    if np.array_equal(part, part.astype(np.float32)):  # on a ramp, its rounding errors come seldom and look like jumps
        level = max(level, float(np.spacing(np.float32(np.abs(part).max()))) / math.sqrt(12))
    return np.maximum(_blockwise(sizes, len(signal), LOW_QUANTILE), level)


def rounding_noise(signal: Array) -> float:
    """The standard deviation of the error that writing or counting the values has left."""
    part = _excerpt(signal)
    return max(_resolution(part) / math.sqrt(12), FINEST * max(float(np.abs(part).max()), FINEST))


def even_times(time: Array) -> Array | None:
    """Even times from zero, if the rising `time` is such but for rounding (0.003, 0.007, 0.01)."""
    elapsed = time - time[0]
    grid = np.linspace(0.0, elapsed[-1], len(time))
    decimal = last_decimal(time, 1e-3)
    rounding = max(decimal if decimal < grid[1] / 2 else 0.0, 4 * np.spacing(np.abs(time).max()))
    return grid if np.abs(elapsed - grid).max() <= rounding else None


def last_decimal(values: Array, coarsest: float) -> float:
    """The largest power of ten up to `coarsest` of which nearly all the values' steps are multiples, or zero."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    steps = steps[:: max(1, len(steps) // 2000)]
    blur = 4 * np.spacing(np.abs(values).max())
    unit = coarsest
    while len(steps) and unit > 100 * blur:
        if np.mean(np.abs(steps - unit * np.round(steps / unit)) <= blur) > 0.95:  # an unwrapped angle has odd steps
            return unit
        unit /= 10
    return 0.0


def _excerpt(signal: Array) -> Array:
    """Of a long signal: pieces in which it changes, from all over, and that with its largest value."""
    if len(signal) <= 2 * EXCERPTS * EXCERPT:
        return signal
    pieces = signal[: len(signal) // EXCERPT * EXCERPT].reshape(-1, EXCERPT)
    highest, lowest = pieces.max(axis=1), pieces.min(axis=1)
    changing = np.flatnonzero(highest > lowest)
    chosen = np.union1d(changing[:: len(changing) // EXCERPTS + 1], [np.maximum(highest, -lowest).argmax()])
    return np.append(pieces[chosen], signal[pieces.size :])


def _resolution(signal: Array) -> float:
    """The step to which the signal was rounded, as radians or as degrees, or zero."""
    in_degrees = _written_decimal(np.degrees(signal), COARSEST_DECIMAL_DEGREES)
    decimal = max(_written_decimal(signal, COARSEST_DECIMAL), math.radians(in_degrees))
    return max(decimal, _encoder_count(signal, decimal))


def _written_decimal(values: Array, coarsest: float) -> float:
    """With a fixed number of significant digits, the largest values have the fewest decimals."""
    sizes = np.abs(values)
    largest = values[sizes >= 10 ** np.floor(np.log10(sizes.max() or 1.0))]
    enough = len(largest) and np.count_nonzero(np.diff(largest)) >= FEWEST_STEPS
    return max(last_decimal(values, coarsest), last_decimal(largest, coarsest) if enough else 0.0)


def _encoder_count(signal: Array, decimal: float) -> float:
    """The unit of which the third differences are small multiples of alternating sign, or zero."""
    third = np.diff(signal, 3)
    blur = 4 * decimal + FINEST * np.abs(signal).max()
    signs = np.sign(third) * (np.abs(third) > blur)
    if signs[1:] @ signs[:-1] > -2:  # smooth motion and corners keep their sign from one sample to the next
        return 0.0
    sizes = np.abs(third[signs != 0])
    unit = float(np.median(sizes[sizes < 1.5 * np.quantile(sizes, 0.1)]))
    counts = third[np.abs(third) > FINEST * unit] / unit
    if unit > COARSEST_COUNT or np.mean(np.abs(counts - np.round(counts)) < 0.2) <= 0.9:
        return 0.0
    # A few outliers of one size look alike, but leave the other differences as small as the last decimal.
    return unit if np.count_nonzero(signs) > FEWEST_COUNTED * np.count_nonzero(np.abs(third) > decimal / 2) else 0.0


def scatter(time: Array | None, signals: Array, order: int) -> Array:
    """Sizes of the divided differences, scaled to keep the variance of white noise; zero only at a standstill.

    `time` is None for even times. The result has `order` fewer samples than `signals`.
    """
    sizes = np.empty((len(signals), signals.shape[1] - order))

    def fill(first: int) -> None:
        piece = slice(first, first + PIECE + order)
        if time is None:
            found = np.diff(signals[:, piece], order) / math.sqrt(math.comb(2 * order, order))
        else:
            found = _divided_differences(time[piece], signals[:, piece], order)
        changes = signals[:, piece][:, 1:] != signals[:, piece][:, :-1]
        moving = np.any([changes[:, k : k + found.shape[1]] for k in range(order)], axis=0)
        np.add(np.abs(found, out=found), NEXT_TO_ZERO * moving, out=sizes[:, first : first + PIECE])

    map_tasks(fill, range(0, sizes.shape[1], PIECE), get_threads())
    return sizes


def _divided_differences(time: Array, signals: Array, order: int) -> Array:
    count = len(time) - order
    nodes = [time[k : k + count] for k in range(order + 1)]
    span = nodes[-1] - nodes[0]
    total, norm = np.zeros((len(signals), count)), np.zeros(count)
    for k, node in enumerate(nodes):
        weight = 1 / math.prod((node - other) / span for other in nodes[:k] + nodes[k + 1 :])
        total += weight * (signals[:, k : k + count] - signals[:, :count])
        norm += weight**2
    return total / np.sqrt(norm)


def _typical(sizes: Array, quantile: float = 0.5) -> float:
    """The noise while the signal changes: an encoder at rest repeats one count, which says nothing of its error."""
    moving = sizes[sizes > 0]
    moving = moving[:: len(moving) // (2 * EXCERPTS * EXCERPT) + 1]
    return float(_deviation(moving, quantile)) if len(moving) else 0.0


def _blockwise(sizes: Array, samples: int, quantile: float = 0.5) -> Array:
    """The noise near each sample: the largest among its block and the two beside it."""
    blocks = max(1, len(sizes) // BLOCK)
    size = len(sizes) // blocks
    levels = np.pad(_deviation(sizes[: blocks * size].reshape(blocks, size), quantile), 1, mode="edge")
    counts = np.append(np.full(blocks - 1, size), samples - (blocks - 1) * size)
    return np.repeat(np.max([levels[:-2], levels[1:-1], levels[2:]], axis=0), counts)


def _deviation(sizes: Array, quantile: float) -> Array:
    """The standard deviation of normal errors whose sizes, along the last axis, have the same quantile."""
    rank = int(quantile * sizes.shape[-1])
    return np.partition(sizes, rank)[..., rank] / NormalDist().inv_cdf((1 + quantile) / 2)
