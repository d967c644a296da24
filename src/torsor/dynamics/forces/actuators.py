"""An actuator's force: f = gain(l, l̇) u + bias(l, l̇), where u is its control or its activation.

The ranges apply in turn: the control's, the activation's, that of all forces on one tendon, the force's own, and that
of all torques on one joint. A servo whose length is an angle goes the short way round to its target.
"""

from collections.abc import Sequence
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, clip, floor, is_zero, where
from torsor.dynamics.forces import muscles
from torsor.dynamics.forces.activation import next_activation
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.springs import Response
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.dynamics.kinematics import Vector
from torsor.model.actuators import Actuator, Muscle
from torsor.model.tendons import Triple
from torsor.model.values import Range


class Actuation(NamedTuple):
    length: Length
    response: Response  # before the ranges of forces
    activation: Scalar  # after a step


def within(value: Scalar, bounds: Range | None) -> Scalar:
    return value if bounds is None else clip(value, *bounds)


def actuations(
    pose: Pose, v: Vector, controls: Vector, activations: Vector, dt: Scalar, forces: Forces
) -> list[Actuation]:
    each = zip(forces.actuators, forces.periods, controls, activations, strict=True)
    return [
        _actuation(actuator, actuator_length(pose, forces, actuator), v, period, control, activation, dt)
        for actuator, period, control, activation in each
    ]


def _actuation(
    actuator: Actuator, length: Length, v: Vector, period: Scalar, control: Scalar, activation: Scalar, dt: Scalar
) -> Actuation:
    u, following = within(control, actuator.control_range), 0
    if actuator.activation is not None:
        u = u if actuator.activation == "integrator" else _nearest(u, activation, period)
        following = within(next_activation(actuator, activation, u, dt), actuator.activation_range)
        following = _nearest(following, length.value, period)
        u = following if actuator.early else activation
    u, value, rate = _nearest(u, length.value, period), length.value, length.rate(v)
    gain, bias = actuator.gain, actuator.bias
    active = muscles.active_force(gain, value, rate) if isinstance(gain, Muscle) else _affine(gain, value, rate)
    passive = muscles.passive_force(bias, value) if isinstance(bias, Muscle) else _affine(bias, value, rate)
    return Actuation(length, Response(*(a * u + p for a, p in zip(active, passive, strict=True))), following)


def _affine(terms: Triple, length: Scalar, rate: Scalar) -> Response:
    return Response(terms[0] + terms[1] * length + terms[2] * rate, -terms[1], -terms[2])


def _nearest(angle: Scalar, to: Scalar, period: Scalar) -> Scalar:
    return angle if is_zero(period) else angle - period * floor((angle - to) / period + 1 / 2)


def tendon_shares(forces: Forces, wanted: Sequence[Scalar]) -> list[Scalar]:
    """For each actuator, the factor that brings the sum of the forces on its tendon within that tendon's range."""
    shares: list[Scalar] = [1] * len(wanted)
    for tendon in forces.tendons:
        if tendon.actuator_force_range is not None:
            pulling = [k for k, actuator in enumerate(forces.actuators) if actuator.tendon == tendon.name]
            total = sum(wanted[k] for k in pulling)
            for k in pulling:
                shares[k] = where(total == 0, 1, within(total, tendon.actuator_force_range) / total)
    return shares
