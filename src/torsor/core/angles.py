"""Sampled angles that wrap around."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from torsor.core.arrays import Array

ONE_TURN = math.tau + 0.01  # rad, with some room for rounding
NEARBY = 7  # samples on either side, whose median step is the usual one


def unwrapped(angles: Array) -> Array:
    """The angles plus whole turns, so that each step goes the shorter way round.

    Angles that span more than a turn may really move that fast, so their step is a wrap only if those nearby are small.
    A few wrong values between two wild steps have no say in the count of turns.
    """
    steps = np.diff(angles)
    if not (np.abs(steps) > math.pi).any():
        return angles
    shorter = steps - math.tau * np.round(steps / math.tau)
    far = np.flatnonzero(np.maximum(np.abs(steps) - math.pi, np.abs(shorter) - math.pi / 4) > 0)
    wraps = np.abs(steps) > math.pi
    if np.ptp(angles) > ONE_TURN:
        wraps[far] &= _usual(steps, far) < math.pi / 2
    turns = np.where(wraps, np.round(steps / math.tau), 0)
    wild = far[np.abs(shorter[far]) > np.maximum(4 * _usual(shorter, far), math.pi / 4)]
    for burst in np.split(wild, np.flatnonzero(np.diff(wild) > NEARBY) + 1):
        if len(burst) > 1:
            across = slice(burst[0], burst[-1] + 1)
            turns[burst[-1]] += np.round(steps[across].sum() / math.tau) - turns[across].sum()
    return np.asarray(angles - math.tau * np.append(0, np.cumsum(turns)))


def _usual(steps: Array, at: np.ndarray) -> Array:
    windows = sliding_window_view(np.pad(np.abs(steps), NEARBY, mode="reflect"), 2 * NEARBY + 1)
    return np.asarray(np.median(windows[at], axis=1))
