"""Rows that say nothing new: those written twice, and those whose values are stale.

A joint at rest repeats its value too, and so does a slow one whose encoder has not reached its next count. So a repeat
is stale only if the steps beside it show that the joint went on moving.
"""

import numpy as np

from torsor.analysis.noise import robust_noise, rounding_noise, scatter
from torsor.analysis.smoothing import Indices, Mask
from torsor.core.arrays import Array

CLEAR_STEP = 10.0  # standard deviations of the noise, or three counts of an encoder: a step that is surely motion
CATCHING_UP = 1.4  # a step this many times the next one makes up for stale rows; from rest it would be smaller
ALIKE = 2.5  # the largest ratio of steps in steady motion, where one may span two samples
SHORT_RUN = 7  # repeats; a longer run from which the motion simply goes on is a pause
FEWEST_ALIKE = 3  # cases from which a fault counts as a habit of the logger
SLOW = 0.05  # share of the rows; a joint that is stale in more is smoothed by itself, so that the others keep them


def written_twice(time: Array, signals: Array) -> Mask:
    """The rows that have the stamp and the values of an earlier one. `signals` has shape (signals, samples)."""
    steps, changes = np.diff(time), np.abs(np.diff(signals))
    changed = changes.any(axis=0)
    twice = (steps == 0) & ~changed
    if twice.any() and np.count_nonzero((steps == 0) & changed) >= FEWEST_ALIKE:
        # Coarse stamps are shared by several samples, which are alike whenever the motion is slow.
        count = np.where(changes > 0, changes, np.inf).min(axis=1, keepdims=True)
        fast = np.pad(np.sign(np.diff(signals)) * (changes > ALIKE * count), ((0, 0), (1, 1)))
        twice &= (fast[:, :-2] * fast[:, 2:] > 0).any(axis=0)
    found = np.append(False, twice)
    if (behind := time < np.maximum.accumulate(time)).any():  # a whole block may have been written again
        _, first, copy_of = np.unique(np.vstack([time, signals]), axis=1, return_index=True, return_inverse=True)
        original, rows = first[copy_of.ravel()], np.arange(len(time))
        found |= (original < rows) & (np.cumsum(behind) > np.cumsum(behind)[original])
    return found


def stale_rows(time: Array, signals: Array) -> Mask:
    """The rows that repeat all the positions of the row before, although some joint was moving."""
    changed = (signals[:, 1:] != signals[:, :-1]).any(axis=0)
    if not any(_steps_beside_repeats(signal, changed) for signal in signals):
        return np.zeros(len(time), dtype=bool)
    fresh = np.flatnonzero(np.append(True, changed))
    repeats = np.diff(fresh, append=len(time)) - 1
    stale = np.zeros(len(fresh), dtype=bool)
    if len(fresh) > 2 * SHORT_RUN:
        for signal in signals:
            stale |= _stale_runs(time, fresh, repeats, signal)
    if np.count_nonzero(stale) >= FEWEST_ALIKE:
        # Near a turning point the steps prove nothing, but a logger that does it elsewhere does it there too.
        alike = (repeats > 0) & (repeats <= np.quantile(repeats[stale], 0.9) + 1)
        often = np.count_nonzero(stale) > SLOW * len(fresh)
        if often or np.mean(stale[alike]) > 0.5:
            stale |= alike
    found = np.repeat(stale, repeats + 1)
    # The value that is repeated is itself good, unless the signal jumped to it: a sensor that drops out reads zero.
    steps = np.pad(np.abs(np.diff(signals[:, fresh])).max(axis=0), (2, 0))
    found[fresh] = stale & (repeats >= SHORT_RUN) & (steps[1:] >= ALIKE * steps[:-1])
    return found


def slowly_updated(time: Array, signals: Array) -> dict[int, Indices]:
    """The fresh rows of each signal that is often stale while others change, such as a gripper's on a slower bus.

    The log's first row is not among them, since its value is of unknown age.
    """
    repeated = np.pad(signals[:, 1:] == signals[:, :-1], ((0, 0), (1, 0)))
    alone = repeated & ~repeated.all(axis=0)
    stale = {int(k): stale_rows(time, signals[k, None]) for k in np.flatnonzero(alone.mean(axis=1) > SLOW)}
    return {k: np.flatnonzero(~rows)[1:] for k, rows in stale.items() if np.mean(rows & alone[k]) > SLOW}


def _steps_beside_repeats(signal: Array, changed: Mask) -> bool:
    """Whether a run of repeats begins or ends with a clear step, without which none is stale."""
    edges = np.flatnonzero(changed[1:] != changed[:-1])
    return bool(len(edges) and np.abs(signal[edges + 2] - signal[edges]).max() > CLEAR_STEP * rounding_noise(signal))


def _stale_runs(time: Array, fresh: Indices, repeats: Indices, signal: Array) -> Mask:
    """Whether each fresh value, by the steps of this one signal around it, is followed by stale repeats.

    They are stale if the step that leaves them makes up for them, if a steady motion goes on after a short run as it
    did before, or if the signal jumps to a value that it then holds until the log ends.
    """
    runs, values = np.flatnonzero(repeats), signal[fresh]
    earlier, entry, leaving, later = np.pad(np.diff(values), 2, constant_values=np.nan)[runs + np.arange(4)[:, None]]
    following = np.minimum(runs + np.arange(1, 3)[:, None], len(fresh) - 1)
    start, end = fresh[following]
    rows_later, time_later, time_leaving = end - start, time[end] - time[start], time[start] - time[start - 1]

    faster = np.abs(leaving) * rows_later > CATCHING_UP * np.abs(later)
    faster &= np.abs(leaving) * time_later >= CATCHING_UP * np.abs(later) * time_leaving
    catches_up = faster & (later * leaving > -0.5 * leaving**2)  # an outlier after a rest would come straight back
    steps = np.array([earlier, entry, leaving, later]) * np.sign(leaving)
    goes_on = (repeats[runs] <= SHORT_RUN) & (steps.max(axis=0) < ALIKE * steps.min(axis=0))
    ends_the_log = np.isnan(leaving) & (np.abs(entry) > ALIKE * np.abs(earlier))

    stale = np.zeros(len(values), dtype=bool)
    if (suspect := catches_up | goes_on | ends_the_log).any():
        noise = robust_noise(values, scatter(None, values[None], 4)[0])[runs]
        if (np.diff(time[fresh]) > 0).all():
            noise = np.minimum(noise, robust_noise(values, scatter(time[fresh], values[None], 4)[0])[runs])
        noise = np.maximum(noise, 1.5 * rounding_noise(signal))  # an encoder also flickers by a count
        held = time[start - 1] - time[fresh[runs]]  # where rows are uneven, it may be too short to move a count
        share = np.divide(2 * held, time_leaving, out=np.ones(len(runs)), where=(held > 0) & (time_leaving > 2 * held))
        stale[runs] = suspect & (np.abs(np.where(ends_the_log, entry, share * leaving)) > CLEAR_STEP * noise)
    return stale
