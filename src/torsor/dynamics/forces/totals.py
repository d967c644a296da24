"""All of a robot's tendons, actuators or passive forces together."""

from torsor.compiler.scalar import Scalar
from torsor.dynamics.forces.actuators import actuations, tendon_shares, within
from torsor.dynamics.forces.fluid import drag_torques
from torsor.dynamics.forces.gravcomp import gravcomp_torques
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Length, Pose, with_forces_along
from torsor.dynamics.forces.springs import spring_forces
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.dynamics.kinematics import Matrix, Vector
from torsor.model.tree import Tree


def _lengths(tree: Tree, q: Vector, forces: Forces, of: str) -> list[Length]:
    pose = Pose(tree, q)
    if of == "tendons":
        return [tendon_length(pose, tendon) for tendon in forces.tendons]
    return [actuator_length(pose, forces, actuator) for actuator in forces.actuators]


def lengths(tree: Tree, q: Vector, forces: Forces, of: str) -> list[Scalar]:
    """Of the "tendons" or the "actuators"."""
    return [length.value for length in _lengths(tree, q, forces, of)]


def jacobian(tree: Tree, q: Vector, forces: Forces, of: str) -> Matrix:
    return [[length.jacobian.get(k, 0) for k in range(tree.nv)] for length in _lengths(tree, q, forces, of)]


def passive_forces(tree: Tree, q: Vector, v: Vector, forces: Forces) -> list[Scalar]:
    pose = Pose(tree, q)
    each = zip(gravcomp_torques(pose, forces)[0], drag_torques(pose, v, forces), tree.damping, v, strict=True)
    tau = [lift + drag - damping * rate for lift, drag, damping, rate in each]
    return with_forces_along(tau, ((length, response.force) for length, response in spring_forces(pose, v, forces)))


def actuator_pulls(
    pose: Pose, v: Vector, controls: Vector, activations: Vector, dt: Scalar, forces: Forces
) -> list[tuple[Length, Scalar]]:
    """Each actuator's length, and its force within its ranges."""
    found = actuations(pose, v, controls, activations, dt, forces)
    shares = tendon_shares(forces, [each.response.force for each in found])
    return [
        (each.length, within(each.response.force * share, actuator.force_range))
        for each, share, actuator in zip(found, shares, forces.actuators, strict=True)
    ]


def actuator_forces(
    tree: Tree, q: Vector, v: Vector, controls: Vector, activations: Vector, dt: Scalar, forces: Forces
) -> list[Scalar]:
    return [force for _, force in actuator_pulls(Pose(tree, q), v, controls, activations, dt, forces)]


def actuator_torques(
    tree: Tree, q: Vector, v: Vector, controls: Vector, activations: Vector, dt: Scalar, forces: Forces
) -> list[Scalar]:
    pose = Pose(tree, q)
    pulls = actuator_pulls(pose, v, controls, activations, dt, forces)
    tau = with_forces_along(gravcomp_torques(pose, forces)[1], pulls)
    return list(map(within, tau, forces.torque_ranges or [None] * tree.nv))
