"""A robot's step by Runge-Kutta, over any scalar. It has no rows, and all its forces are explicit."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from torsor.compiler.scalar import Scalar, maximum, where
from torsor.compiler.width import by_width
from torsor.dynamics.aba import forward_dynamics
from torsor.dynamics.centroidal import kinetic_energy
from torsor.dynamics.forces.actuators import within
from torsor.dynamics.forces.gravcomp import gravcomp_torques
from torsor.dynamics.forces.pose import Pose, with_forces_along
from torsor.dynamics.forces.totals import passive_forces
from torsor.dynamics.frames import Loads
from torsor.dynamics.joint_space import configuration_rate, integrate, joint_friction
from torsor.dynamics.kinematics import Vector
from torsor.dynamics.rnea import inverse_dynamics
from torsor.model.tree import Tree
from torsor.simulation.step.motors import Drivetrain, responses
from torsor.simulation.step.runge_kutta import STABLE, fastest_mode, runge_kutta

_ROUNDING = by_width(1e-12, 1e-6)  # rad or m in a step: a robot that moves less is at rest


class _Stage(NamedTuple):
    q: Vector
    v: Vector
    net: Vector  # all torques but those of gravity and of the loads
    a: Vector


def _driven(pose: Pose, v: Vector, drivetrain: Drivetrain) -> tuple[list[Scalar], list[Scalar]]:
    """The motors' torque on each joint, and the force of each."""
    each = zip(responses(pose, v, drivetrain, 0), drivetrain.force_ranges, strict=True)
    pulls = [(length, within(response.force, bounds)) for (length, response, _), bounds in each]
    tau = with_forces_along(gravcomp_torques(pose, drivetrain.forces)[1], pulls)
    tau = list(map(within, tau, drivetrain.torque_ranges))
    for k, top in drivetrain.top_speeds.items():
        tau[k] = where((abs(v[k]) >= top) & (tau[k] * v[k] > 0), 0, tau[k])
    return tau, [force for _, force in pulls]


def _instability(tree: Tree, stages: list[_Stage], q: Vector, v: Vector, dt: Scalar, loads: Loads) -> Scalar:
    """If a mode is too fast for the method, the share of the kinetic energy that the work done does not account for.

    Dry friction that chatters at rest also looks like such a mode, so all the work that it could do is allowed for.
    """
    first, middle, zeros = stages[0], stages[1], [0] * tree.nv
    static = inverse_dynamics(tree, middle.q, zeros, zeros, loads)
    work, fastest, chatter = (
        0,
        0,
        sum(abs(rate) * friction for rate, friction in zip(v, tree.friction, strict=True)) * dt,
    )
    for weight, stage in zip((dt / 6, dt / 3, dt / 3, dt / 6), stages, strict=True):
        for rate, net, held, friction in zip(stage.v, stage.net, static, tree.friction, strict=True):
            work, chatter = work + rate * (net - held) * weight, chatter + abs(rate) * friction * dt
            fastest = maximum(fastest, abs(rate))
    before, after = kinetic_energy(tree, first.q, first.v), kinetic_energy(tree, q, v)
    is_unstable = (fastest_mode([stage.a for stage in stages]) > STABLE**4) & (fastest * dt > _ROUNDING)
    unexplained, energy = abs(after - before - work) - chatter, maximum(before, after)
    return where(is_unstable & (unexplained > 0), unexplained / maximum(energy, unexplained), 0)


def smooth_step(tree: Tree, q: Vector, drivetrain: Drivetrain, dt: Scalar, loads: Loads) -> tuple[Any, ...]:
    """q, v and the motors' torques at its end, each `ActuatorResult`, and its `_instability`.

    Activations change evenly over the step.
    """
    dofs, states, v = drivetrain.dofs, drivetrain.actuators, [dof.v for dof in drivetrain.dofs]
    rough = tree._replace(damping=tuple(dof.damping for dof in dofs), friction=tuple(dof.friction for dof in dofs))
    activations = [activation for _, _, activation in responses(Pose(tree, q), v, drivetrain, dt)]

    stages: list[_Stage] = []

    def after(elapsed: Scalar) -> Drivetrain:
        changed: list[Any] = [SimpleNamespace(**vars(state)) for state in states]
        for state, end in zip(changed, activations, strict=False):
            state.activation += (end - state.activation) * (elapsed / dt)
        return drivetrain._replace(actuators=changed)

    def rate(elapsed: Scalar, state: list[Scalar]) -> list[Scalar]:
        q, v = state[: tree.nq], state[tree.nq :]
        driven, passive = _driven(Pose(tree, q), v, after(elapsed))[0], passive_forces(tree, q, v, drivetrain.forces)
        net = [a + b - friction for a, b, friction in zip(driven, passive, joint_friction(rough, v), strict=True)]
        stages.append(_Stage(q, v, net, forward_dynamics(tree, q, v, net, loads)))
        return [*configuration_rate(tree, q, v), *stages[-1].a]

    state = runge_kutta(rate, [*q, *v], dt)
    q, v = state[: tree.nq], state[tree.nq :]
    tau, forces = _driven(Pose(tree, q), v, after(dt))
    q, results = integrate(tree, q, [0] * tree.nv), list(zip(activations, forces, strict=True))[: len(states)]
    return q, v, tau, results, [_instability(rough, stages, q, v, dt, loads)]
