"""A spring between two points, by the midpoint rule, which keeps its energy at any stiffness.

With d from b's point to a's, n its direction at mid-step and x = ‖d‖ - rest at the start, the spring stretches by
(u + u′) dt / 2 along n. Its mean force, and that of its damping c, give

    λ = -dt k (x + (u + u′) dt / 4) - dt c (u + θ (u′ - u)).

Without damping, the work λ (u + u′) / 2 is exactly what k x² / 2 loses. θ is ½, unless the damping could reverse u
within a step; then it is just enough not to.

Across n, a tension T pulls a point back with the stiffness T / ‖d‖. That adds λ = -(dt² T / 4 ‖d‖)(u′ - u), which keeps
a light bead on a taut string stable. T is the mean of the last step, in which a ringing too fast for the step cancels.
A spring of no rest length is linear in d, and has the first law across n too.

Both have the form λ = -G (u′ - target) of `softness.py`, and are eliminated in the same way.
"""

from typing import Any

from torsor.compiler.scalar import Scalar, maximum, sqrt, where
from torsor.spatial.vectors import IDENTITY, ZERO, Mat3, Vec3


def _direction(d: Vec3) -> Vec3:
    return Vec3.where(d.norm() > 0, d * (1 / d.norm()), ZERO)


def spring_rows(
    spring: Any, start_gap: Vec3, gap: Vec3, start: Vec3, K: Mat3, last_impulse: Vec3, dt: Scalar
) -> tuple[Mat3, Vec3]:
    """√G and the target, from d at the start and at mid-step, u at the start, and the response K of the two points."""
    n, is_linear, elastic = _direction(gap), spring.rest == 0, spring.stiffness * dt * dt / 4
    stretch, u = where(is_linear, start_gap.dot(n), start_gap.norm() - spring.rest), start.dot(n)
    viscous, response = spring.damping * dt, n.dot(K @ n)
    at_start = where(viscous * response > 2, 1 / response, viscous / 2)  # dt c (1 - θ)
    along = elastic + viscous - at_start
    target = where(along > 0, -(spring.stiffness * dt * stretch + (elastic + at_start) * u) / along, 0)
    pull = where(last_impulse.dot(n) == 0, spring.stiffness * stretch * dt, -last_impulse.dot(n))
    taut = where(gap.norm() > 0, maximum(pull, 0) * dt / (4 * gap.norm()), 0)
    across, sideways = where(is_linear, elastic, taut), Vec3.where(is_linear, -start - start_gap * (4 / dt), start)
    root: Mat3 = IDENTITY * sqrt(across) + n.outer(n) * (sqrt(along) - sqrt(across))
    return root, sideways + n * (target - sideways.dot(n))


def stretch_error(spring: Any, start_gap: Vec3, gap: Vec3, end_gap: Vec3, moved: Vec3) -> Vec3:
    """How much more it has stretched than the step reckoned with. `moved` is J times the displacement.

    The points move on arcs. In a stiff spring, even the little that this adds to its length would be much energy.
    """
    n = _direction(gap)
    along = n * (end_gap.norm() - start_gap.norm() - n.dot(moved))
    return Vec3.where(spring.rest == 0, end_gap - start_gap - moved, along)
