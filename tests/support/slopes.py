"""Derivatives by central differences."""

import numpy as np

STEP = 3e-4


def slopes(function, size):
    """The Jacobian at zero of a function of a vector with a leading axis, by a five-point stencil."""
    steps = STEP * np.eye(size)
    return ((8 * (function(steps) - function(-steps)) - (function(2 * steps) - function(-2 * steps))) / (12 * STEP)).T
