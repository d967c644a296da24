"""How an actuator's activation a follows its control u over a step.

| kind           | ȧ           | step                                                                    |
|----------------|-------------|-------------------------------------------------------------------------|
| `integrator`   | u           | exact                                                                   |
| `filter`       | (u - a) / T | Euler's, but never past u                                               |
| `exact_filter` | the same    | exact                                                                   |
| `muscle`       | the same    | as `filter`, with u within [0, 1] and a T that depends on a and its way |
"""

from torsor.compiler.scalar import Scalar, clip, exp, is_zero, minimum, where
from torsor.model.actuators import Actuator


def next_activation(actuator: Actuator, activation: Scalar, control: Scalar, dt: Scalar) -> Scalar:
    """Before its range is applied."""
    if actuator.activation == "integrator":
        return activation + control * dt
    if actuator.activation == "muscle":
        control = clip(control, 0, 1)
        time = _muscle_time_constant(activation, control - activation, *actuator.time_constant)
    else:
        (time,) = actuator.time_constant
    share = 1 - exp(-dt / time) if actuator.activation == "exact_filter" else minimum(dt / time, 1)
    return activation + (control - activation) * share


def _muscle_time_constant(activation: Scalar, excess: Scalar, rise: Scalar, fall: Scalar, blend: Scalar) -> Scalar:
    """An active muscle rises more slowly and falls more quickly (Millard et al., 2013)."""
    factor = (1 + 3 * clip(activation, 0, 1)) / 2
    rising, falling = rise * factor, fall / factor
    if is_zero(blend):
        return where(excess > 0, rising, falling)
    x = clip(excess / blend + 1 / 2, 0, 1)
    return falling + (rising - falling) * x * x * x * (10 + x * (6 * x - 15))
