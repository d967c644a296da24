"""A Hill muscle with a rigid tendon, with MuJoCo's curves.

Its length L is in optimal lengths, and its velocity V in units of its fastest shortening. With the activation a it
pulls, so its force is negative:

    f = -force (a F_L(L) F_V(V) + F_P(L)).

Each curve is made of parabolas that join smoothly, and each function here gives a curve's value and slope.
"""

from torsor.compiler.scalar import Scalar, clip, maximum, where
from torsor.dynamics.forces.springs import Response
from torsor.model.actuators import Muscle

_LEAST_WIDTH = 1e-15  # of a parabola, so that a curve without one is still defined


def active_force(muscle: Muscle, length: Scalar, rate: Scalar) -> Response:
    """At full activation."""
    L, optimal = _normalized(muscle, length)
    fastest = optimal * muscle.fastest
    (F_L, slope_L), (F_V, slope_V) = _by_length(muscle, L), _by_velocity(muscle, rate / fastest)
    peak = muscle.force
    return Response(-peak * F_L * F_V, peak * slope_L * F_V / optimal, peak * F_L * slope_V / fastest)


def passive_force(muscle: Muscle, length: Scalar) -> Response:
    """F_P rises as a parabola from the optimal length to half way to the longest, and then straight on."""
    L, optimal = _normalized(muscle, length)
    width, scale = (muscle.longest - 1) / 2, muscle.force * muscle.passive
    x = maximum(L - 1, 0) / width
    slope = clip(x, 0, 1)
    return Response(-scale * slope * (x - slope / 2), scale * slope / (width * optimal), 0)


def _normalized(muscle: Muscle, length: Scalar) -> tuple[Scalar, Scalar]:
    """L, and the optimal length in the actuator's own unit."""
    (least, most), (L_least, L_most) = muscle.length_range, muscle.operating_range
    optimal = (most - least) / (L_most - L_least)
    return L_least + (length - least) / optimal, optimal


def _by_length(muscle: Muscle, L: Scalar) -> tuple[Scalar, Scalar]:
    """F_L: a bump that is 1 at the optimal length. x runs from 0 there to 1 at either end."""
    width = where(L < 1, muscle.shortest, muscle.longest) - 1
    x = clip((L - 1) / width, 0, 1)
    is_near = x < 1 / 2
    return where(is_near, 1 - 2 * x * x, 2 * (1 - x) * (1 - x)), -4 * where(is_near, x, 1 - x) / width


def _by_velocity(muscle: Muscle, V: Scalar) -> tuple[Scalar, Scalar]:
    """F_V: from 0 at V = -1, through 1 at rest, up to `lengthening`."""
    width = maximum(muscle.lengthening - 1, _LEAST_WIDTH)
    risen, left = maximum(V + 1, 0), maximum(1 - V / width, 0)
    return where(V <= 0, risen * risen, muscle.lengthening - width * left * left), 2 * where(V <= 0, risen, left)
