"""A robot's step by Runge-Kutta, over any scalar. It has no rows, and all its forces are explicit."""

from types import SimpleNamespace
from typing import Any

from torsor.compiler.scalar import Scalar, where
from torsor.dynamics.aba import forward_dynamics
from torsor.dynamics.forces.actuators import within
from torsor.dynamics.forces.gravcomp import gravcomp_torques
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.forces.totals import passive_forces, with_forces_along
from torsor.dynamics.frames import Loads
from torsor.dynamics.joint_space import configuration_rate, integrate, joint_friction
from torsor.dynamics.kinematics import Vector
from torsor.model.tree import Tree
from torsor.simulation.step.motors import Drivetrain, responses
from torsor.simulation.step.runge_kutta import runge_kutta


def _driven(pose: Pose, v: Vector, drivetrain: Drivetrain) -> tuple[list[Scalar], list[Scalar]]:
    """The motors' torque on each joint, and the force of each."""
    each = zip(responses(pose, v, drivetrain, 0), drivetrain.force_ranges, strict=True)
    pulls = [(length, within(response.force, bounds)) for (length, response, _), bounds in each]
    tau = with_forces_along(gravcomp_torques(pose, drivetrain.forces)[1], pulls)
    tau = list(map(within, tau, drivetrain.torque_ranges))
    for k, top in drivetrain.top_speeds.items():
        tau[k] = where((abs(v[k]) >= top) & (tau[k] * v[k] > 0), 0, tau[k])
    return tau, [force for _, force in pulls]


def smooth_step(tree: Tree, q: Vector, drivetrain: Drivetrain, dt: Scalar, loads: Loads) -> tuple[Any, ...]:
    """q, v and the motors' torques at its end, and each `ActuatorResult`. Activations change evenly over the step."""
    dofs, states, v = drivetrain.dofs, drivetrain.actuators, [dof.v for dof in drivetrain.dofs]
    rough = tree._replace(damping=tuple(dof.damping for dof in dofs), friction=tuple(dof.friction for dof in dofs))
    activations = [activation for _, _, activation in responses(Pose(tree, q), v, drivetrain, dt)]

    def after(elapsed: Scalar) -> Drivetrain:
        changed: list[Any] = [SimpleNamespace(**vars(state)) for state in states]
        for state, end in zip(changed, activations, strict=False):
            state.activation += (end - state.activation) * (elapsed / dt)
        return drivetrain._replace(actuators=changed)

    def rate(elapsed: Scalar, state: list[Scalar]) -> list[Scalar]:
        q, v = state[: tree.nq], state[tree.nq :]
        driven, passive = _driven(Pose(tree, q), v, after(elapsed))[0], passive_forces(tree, q, v, drivetrain.forces)
        net = [a + b - friction for a, b, friction in zip(driven, passive, joint_friction(rough, v), strict=True)]
        return configuration_rate(tree, q, v) + forward_dynamics(tree, q, v, net, loads)

    state = runge_kutta(rate, [*q, *v], dt)
    q, v = state[: tree.nq], state[tree.nq :]
    tau, forces = _driven(Pose(tree, q), v, after(dt))
    return integrate(tree, q, [0] * tree.nv), v, tau, list(zip(activations, forces, strict=True))[: len(states)]
