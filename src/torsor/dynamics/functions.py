"""The dynamics on arrays: τ = M(q) a + V(q, v) + G(q) - Σ Jᵀ f.

Every array argument takes leading batch axes, which broadcast. The result is a new array, or `out`. `parameters`, of
the shape of `model.inertial_parameters`, stands in for the model's own, row by row, without compiling anything anew.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from torsor.core.arrays import Array
from torsor.dynamics import aba, centroidal, coriolis, crba, frames, joint_space, rnea
from torsor.dynamics.binding import Algorithm
from torsor.model import Model
from torsor.model.tree import Tree

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _closed_forward_dynamics(model: Model, tree: Tree) -> Callable[..., Any]:
    from torsor.dynamics.equalities import closed_forward_dynamics, equalities_of  # which few models need

    return functools.partial(closed_forward_dynamics, equalities_of(model, tree))


INVERSE_DYNAMICS = Algorithm(rnea.inverse_dynamics, "q v a", regroup=True, tau=("nv",))
FORWARD_DYNAMICS = Algorithm(
    aba.forward_dynamics, "q v tau", regroup=True, with_loops=_closed_forward_dynamics, a=("nv",)
)
MASS_MATRIX = Algorithm(crba.mass_matrix, "q", regroup=True, M=("nv", "nv"))
CORIOLIS_FORCES = Algorithm(rnea.coriolis_forces, "q v", regroup=True, V=("nv",))
GRAVITY_FORCES = Algorithm(rnea.gravity_forces, "q", regroup=True, G=("nv",))
CORIOLIS_MATRIX = Algorithm(coriolis.coriolis_matrix, "q v", regroup=True, C=("nv", "nv"))
JOINT_LOADS = Algorithm(rnea.joint_loads, "q v a", unweld=True, loads=(lambda tree: len(tree.frames) - 1, 6))
JOINT_FRICTION = Algorithm(joint_space.joint_friction, "v", friction=("nv",))
FRAME_POSE = Algorithm(frames.frame_pose, "q", pose=(4, 4))
FRAME_VELOCITY = Algorithm(frames.frame_velocity, "q v", velocity=(6,))
FRAME_ACCELERATION = Algorithm(frames.frame_acceleration, "q v a", acceleration=(6,))
JACOBIAN = Algorithm(frames.jacobian, "q", J=(6, "nv"))
CENTER_OF_MASS = Algorithm(centroidal.center_of_mass, "q", com=(3,))
MOMENTUM = Algorithm(centroidal.momentum, "q v", momentum=(6,))
KINETIC_ENERGY = Algorithm(centroidal.kinetic_energy, "q v", energy=())
POTENTIAL_ENERGY = Algorithm(centroidal.potential_energy, "q", energy=())
INTEGRATE = Algorithm(joint_space.integrate, "q dq", result=("nq",))
DIFFERENCE = Algorithm(joint_space.difference, "q0 q1", dq=("nv",))


def inverse_dynamics(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    *,
    external: Mapping[str, ArrayLike] | None = None,
    parameters: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """τ = M(q) a + V(q, v) + G(q) - Σ Jᵀ f, by recursive Newton-Euler. Joint friction is not included.

    `external` gives forces by frame: (moment, force) in world axes, at the frame's origin.
    """
    if external is None and parameters is None and type(model) is Model and INVERSE_DYNAMICS in model._kernels:
        return model._kernels[INVERSE_DYNAMICS].call(q, v, a, out)  # `on`, without the time of calling it
    return INVERSE_DYNAMICS.on(model, external, parameters)(q, v, a, out)


def forward_dynamics(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    *,
    external: Mapping[str, ArrayLike] | None = None,
    parameters: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """The a for which `inverse_dynamics` gives `tau`, by the articulated body algorithm.

    Loops and couplings add the forces that keep them closed. Raises `SingularError`, naming the joint, where M has no
    inverse.
    """
    if external is None and parameters is None and type(model) is Model and FORWARD_DYNAMICS in model._kernels:
        return model._kernels[FORWARD_DYNAMICS].call(q, v, tau, out)  # `on`, without the time of calling it
    return FORWARD_DYNAMICS.on(model, external, parameters)(q, v, tau, out)


def mass_matrix(model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None) -> Array:
    """M(q), of shape (..., nv, nv), by the composite rigid body algorithm."""
    return MASS_MATRIX.on(model, None, parameters)(q, out)


def coriolis_forces(
    model: Model, q: ArrayLike, v: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """V(q, v): the Coriolis, centrifugal and gyroscopic forces."""
    return CORIOLIS_FORCES.on(model, None, parameters)(q, v, out)


def gravity_forces(
    model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """G(q): the τ that holds the robot still."""
    return GRAVITY_FORCES.on(model, None, parameters)(q, out)


def coriolis_matrix(
    model: Model, q: ArrayLike, v: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """The C(q, v) of the Christoffel symbols: C v = V, and dM/dt - 2 C is skew."""
    return CORIOLIS_MATRIX.on(model, None, parameters)(q, v, out)


def joint_friction(model: Model, v: ArrayLike, *, out: Array | None = None) -> Array:
    """Damping and dry friction, with the sign of v. A motor supplies it on top of `inverse_dynamics`."""
    return JOINT_FRICTION.on(model)(v, out)


def joint_loads(
    model: Model, q: ArrayLike, v: ArrayLike, a: ArrayLike, *, external: Mapping[str, ArrayLike] | None = None
) -> dict[str, Array]:
    """By joint, fixed and mimic ones too: the (n, f) that it exerts on its child link, in that link's frame."""
    loads = JOINT_LOADS.on(model, external)(q, v, a, None)
    return {joint: loads[..., index, :] for index, joint in enumerate(model._description.joints)}


def frame_pose(model: Model, q: ArrayLike, frame: str, *, out: Array | None = None) -> Array:
    """The (..., 4, 4) matrix that takes points from the frame to the world."""
    return FRAME_POSE.at(model, frame)(q, out)


def frame_velocity(
    model: Model, q: ArrayLike, v: ArrayLike, frame: str, *, axes: str = "world", out: Array | None = None
) -> Array:
    """(ω, velocity of the frame's origin), in "world" axes or the frame's "local" ones."""
    return FRAME_VELOCITY.at(model, frame, axes)(q, v, out)


def frame_acceleration(
    model: Model, q: ArrayLike, v: ArrayLike, a: ArrayLike, frame: str, *, axes: str = "world", out: Array | None = None
) -> Array:
    """(angular acceleration, classical acceleration of the frame's origin), without gravity."""
    return FRAME_ACCELERATION.at(model, frame, axes)(q, v, a, out)


def jacobian(model: Model, q: ArrayLike, frame: str, *, axes: str = "world", out: Array | None = None) -> Array:
    """The (..., 6, nv) matrix J with J v = `frame_velocity`."""
    return JACOBIAN.at(model, frame, axes)(q, out)


def center_of_mass(
    model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """Of every link, those welded to the world too, in world coordinates."""
    return CENTER_OF_MASS.on(model, None, parameters)(q, out)


def momentum(
    model: Model, q: ArrayLike, v: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """(angular momentum about the centre of mass, linear momentum), in world axes."""
    return MOMENTUM.on(model, None, parameters)(q, v, out)


def kinetic_energy(
    model: Model, q: ArrayLike, v: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """½ vᵀ M v."""
    return KINETIC_ENERGY.on(model, None, parameters)(q, v, out)


def potential_energy(
    model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """-m g · c, for the whole mass m with its centre at c."""
    return POTENTIAL_ENERGY.on(model, None, parameters)(q, out)


def integrate(model: Model, q: ArrayLike, dq: ArrayLike, *, out: Array | None = None) -> Array:
    """The configuration reached from q at the constant velocity dq in unit time. Quaternions come out normalised."""
    return INTEGRATE.on(model)(q, dq, out)


def difference(model: Model, q0: ArrayLike, q1: ArrayLike, *, out: Array | None = None) -> Array:
    """The dq with `integrate(model, q0, dq)` = q1. Quaternions turn the shorter way; angles are not wrapped."""
    return DIFFERENCE.on(model)(q0, q1, out)
