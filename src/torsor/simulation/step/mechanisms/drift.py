"""Keeping the energy of a fast linkage that nothing drives or brakes.

A step that turns by θ errs in energy by O(θ³), of which O(θ⁴) does not cancel over a turn. A linkage's joints are
thrown about at every turn, which makes that part large: a crank at 30 rad/s would drift by several percent in ten
seconds of 4 ms steps. The error is known, though. It is the robots' gain of kinetic and potential energy beyond the
work of all impulses but gravity's, plus the work of the rigid equalities, which should be none. The velocity is scaled
to take it out.
"""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar
from torsor.dynamics.centroidal import potential_energy
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Vector
from torsor.dynamics.rnea import gravity_forces
from torsor.model.tree import Tree
from torsor.simulation.step.energy import energy_balance, find_balance
from torsor.simulation.step.mechanisms.bending import held_energy, scale_energy
from torsor.simulation.step.mechanisms.projection import rate_of
from torsor.simulation.step.mechanisms.records import IslandPart, Mechanism
from torsor.simulation.step.robots import find_next_q
from torsor.simulation.step.world import Dof, World

_SLOW = 0.005  # rad in a step: the drift is too small to see


def total_balance(tree: Tree, q: Vector, dofs: list[Dof], next_q: Vector, next_v: Vector, dt: Scalar) -> list[Scalar]:
    """`energy_balance`, with the change of the potential energy in place of gravity's work."""
    error, energy = energy_balance(tree, q, dofs, next_q, next_v, dt)
    weights = gravity_forces(tree, integrate(tree, q, [dof.v * (dt / 2) for dof in dofs]))
    lifted = sum(weight * (dof.v + new) for weight, dof, new in zip(weights, dofs, next_v, strict=True)) * (dt / 2)
    return [error + potential_energy(tree, next_q) - potential_energy(tree, q) - lifted, energy]


@inline
def _is_lossless(world: World, mechanism: Mechanism, part: IslandPart, error: float) -> bool:
    """Whether no row acts on it, and its motors and damping do less work than this."""
    work, power, is_loaded = world.mechanisms, 0.0, False
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        robot = world.robots[member.actor - len(world.bodies)]
        for dof in world.dofs[robot.first_dof : robot.end_dof]:
            power += abs(dof.tau * dof.v) + dof.damping * dof.v * dof.v
    for old in work.projected[part.first_projected : part.end_projected]:
        row = world.island.rows[old.row]
        is_loaded |= (row.impulse.x != 0) | (row.impacts > 0)
    return power * world.settings.dt < error and not is_loaded


@inline
def _energy_error(world: World, mechanism: Mechanism) -> float:
    work, error = world.mechanisms, 0.0
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        robot = world.robots[member.actor - len(world.bodies)]
        find_next_q(world, robot)
        find_balance(world, robot, member.audit_kernel)
        error += world.balance[0]
        for k, whitened in enumerate(world.whitened[robot.first_triple : robot.end_triple]):
            work.scratch[member.first_triple + k] = (whitened.start + work.velocity[member.first_triple + k]) / 2
    for index in range(mechanism.first_equality, mechanism.first_soft):
        error += work.middle.K.solution[index].dot(rate_of(world, index, work.middle.Y, work.scratch))
    return error


@inline
def take_out_drift(world: World, mechanism: Mechanism, part: IslandPart) -> bool:
    """From `velocity`, once the robots have their next v and `middle.K` has the equalities' impulses.

    Gives whether it did. Free bodies come first among the members: they do not drift, and keep their momentum exactly.
    A greater error than θ² is a true loss, as when the first velocity does not fit the loops.
    """
    work, turn = world.mechanisms, max(part.turn, 2 * part.bend)
    if turn < _SLOW or part.lost != 0 or mechanism.is_driven:
        return False
    if work.members[mechanism.first_member].actor < len(world.bodies):
        return False
    energy = held_energy(world, mechanism)
    if not _is_lossless(world, mechanism, part, energy * turn * turn * turn):
        return False
    share = _energy_error(world, mechanism) / energy
    if not abs(share) < min(turn * turn, 0.5):
        return False
    scale_energy(world, mechanism, 1 - share)
    return True
