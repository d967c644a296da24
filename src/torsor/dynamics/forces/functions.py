"""Springs, tendons and actuators on arrays. Every array argument takes leading batch axes, which broadcast."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from torsor.core.arrays import Array
from torsor.dynamics.binding import Algorithm, checked_model
from torsor.dynamics.forces import springs, totals
from torsor.dynamics.forces.parts import Forces, forces_of
from torsor.model import Model
from torsor.model.tree import Tree

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _count(_: Tree, forces: Forces, of: str = "actuators") -> int:
    return len(getattr(forces, of))


_INPUTS, _PER_ACTUATOR = "q v controls activations dt", dict.fromkeys(("controls", "activations"), _count)
_LENGTHS = Algorithm(totals.lengths, "q", lengths=(_count,))
_JACOBIAN = Algorithm(totals.jacobian, "q", J=(_count, "nv"))
_PASSIVE_FORCES = Algorithm(totals.passive_forces, "q v", tau=("nv",))
_SPRING_ENERGY = Algorithm(springs.energy, "q", energy=())
_ACTUATOR_FORCES = Algorithm(totals.actuator_forces, _INPUTS, forces=(_count,)).with_sizes(**_PER_ACTUATOR)
_ACTUATOR_TORQUES = Algorithm(totals.actuator_torques, _INPUTS, tau=("nv",)).with_sizes(**_PER_ACTUATOR)


def _call(algorithm: Algorithm, model: Model, options: tuple[str, ...], *arguments: Any) -> Array:
    result: Array = algorithm.given(model, forces_of(checked_model(model)), *options)(*arguments)
    return result


def _or_zeros(model: Model, activations: ArrayLike | None) -> ArrayLike:
    return np.zeros(len(checked_model(model).actuator_names)) if activations is None else activations


def tendon_lengths(model: Model, q: ArrayLike, *, out: Array | None = None) -> Array:
    """In the order of `model.tendon_names`."""
    return _call(_LENGTHS, model, ("tendons",), q, out)


def tendon_jacobian(model: Model, q: ArrayLike, *, out: Array | None = None) -> Array:
    """The (..., tendons, nv) matrix J. J v is the rate of `tendon_lengths`, and tensions f give τ = -Jᵀ f."""
    return _call(_JACOBIAN, model, ("tendons",), q, out)


def actuator_lengths(model: Model, q: ArrayLike, *, out: Array | None = None) -> Array:
    """In the order of `model.actuator_names`. A servo's control is a target for this."""
    return _call(_LENGTHS, model, ("actuators",), q, out)


def actuator_jacobian(model: Model, q: ArrayLike, *, out: Array | None = None) -> Array:
    """The (..., actuators, nv) matrix J. J v are the actuators' velocities, and their forces f give τ = Jᵀ f."""
    return _call(_JACOBIAN, model, ("actuators",), q, out)


def actuator_forces(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    controls: ArrayLike,
    activations: ArrayLike | None = None,
    *,
    dt: float = 0.0,
    out: Array | None = None,
) -> Array:
    """Each actuator's force, within its ranges. One that is `early` uses its activation after `dt`."""
    return _call(_ACTUATOR_FORCES, model, (), q, v, controls, _or_zeros(model, activations), dt, out)


def actuator_torques(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    controls: ArrayLike,
    activations: ArrayLike | None = None,
    *,
    dt: float = 0.0,
    out: Array | None = None,
) -> Array:
    """The τ of `actuator_forces`, within the joints' ranges. Adhesion is left out, since it needs contacts."""
    return _call(_ACTUATOR_TORQUES, model, (), q, v, controls, _or_zeros(model, activations), dt, out)


def spring_energy(model: Model, q: ArrayLike) -> Array | float:
    forces = forces_of(model)
    has_any = forces.springs or any(tendon.stiffness for tendon in forces.tendons)
    return _call(_SPRING_ENERGY, model, (), q, None) if has_any else 0.0


def passive_forces(model: Model, q: ArrayLike, v: ArrayLike, *, out: Array | None = None) -> Array:
    """The τ of springs, dampers, gravcomp and the fluid. Dry friction is left out."""
    return _call(_PASSIVE_FORCES, model, (), q, v, out)
