"""The drag of air or water, by MuJoCo's simple model. There is no buoyancy, lift or added mass.

A link stands for a box with the edges (a, b, c), at its centre of mass. With its velocity against the wind in the box's
axes, it meets Stokes's drag on a sphere of the mean edge d, and the pressure drag on each face:

    fₓ = -(3π μ d + ½ ρ b c |vₓ|) vₓ,    nₓ = -(π μ d³ + ρ a (b⁴ + c⁴) |ωₓ| / 64) ωₓ,    and so on round the axes.
"""

from collections import defaultdict
from collections.abc import Iterator

from torsor.compiler.scalar import Scalar, maximum
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.kinematics import Vector, body_velocities
from torsor.model.tree import WORLD, Frame
from torsor.spatial.inertias import NO_INERTIA, Inertia
from torsor.spatial.plucker import NO_FORCE, Force, Motion
from torsor.spatial.vectors import ZERO, Mat3, Vec3


def _resistances(pose: Pose, v: Vector, forces: Forces) -> Iterator[tuple[Frame, Motion, list[Scalar]]]:
    """Each box's frame, its velocity against the wind, and the six factors in brackets above."""
    V = body_velocities(pose.tree, pose.X_up, v) if forces.drags else {}
    for site, viscous, quadratic in forces.drags:
        body, X = frame = pose.frame(site)
        flow = X.motion(V[body] - Motion(ZERO, pose.down(WORLD, body).E @ Vec3(*forces.wind)))
        yield frame, flow, [b + c * abs(rate) for b, c, rate in zip(viscous, quadratic, flow, strict=True)]


def drag_torques(pose: Pose, v: Vector, forces: Forces) -> list[Scalar]:
    drags: dict[int, Force] = defaultdict(lambda: NO_FORCE)
    for (body, X), flow, factors in _resistances(pose, v, forces):
        drags[body] += X.force_back(Force.of([-factor * rate for factor, rate in zip(factors, flow, strict=True)]))
    return pose.torques_on_bodies(drags)


def drag_inertias(pose: Pose, v: Vector, forces: Forces, dt: Scalar) -> dict[int, Inertia]:
    """What each body's inertia gains if its drag acts at the end of a step. A mass is the same in all directions."""
    gained: dict[int, Inertia] = defaultdict(lambda: NO_INERTIA)
    for (body, X), _, (*turning, x, y, z) in _resistances(pose, v, forces):
        gained[body] += Inertia(dt * maximum(x, maximum(y, z)), ZERO, Mat3.diagonal(*turning) * dt).back(X)
    return gained
