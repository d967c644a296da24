"""Keeping a fast mechanism's energy from drifting.

A robot's velocity terms are taken at v + Δv / 2, with the Δv of the step before. That is the one thing in the step
which is not symmetric in time, so its error adds up. A linkage's joints are thrown about twice a turn, which makes the
error large. Where it would show, the step is taken again with the Δv that it has just found.
"""

from torsor.compiler.notation import inline
from torsor.simulation.step.mechanisms.records import IslandPart, Mechanism
from torsor.simulation.step.world import World

_DRIFT = 5e-4  # of the kinetic energy, a second. The guess below is several times the true error
_UNNOTICED = 0.1  # of the work of motors and damping


@inline
def _is_loaded(world: World, part: IslandPart) -> bool:
    """Contacts, limits and dry friction change the velocities in ways that no step foresees."""
    is_loaded = False
    for old in world.mechanisms.projected[part.first_projected : part.end_projected]:
        is_loaded |= world.island.rows[old.row].impulse.x != 0
    return is_loaded


@inline
def revise_change(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """After its robots' `next_v` and `next_change` are known. The error is about T θ times the relative error of v."""
    work, energy, power, fastest, error = world.mechanisms, 0.0, 0.0, 0.0, 0.0
    for z in work.velocity[mechanism.first_triple : mechanism.first_slack]:
        energy += z.dot(z) / 2
    for is_revising in range(2):
        for member in work.members[mechanism.first_member : mechanism.end_member]:
            if member.actor >= len(world.bodies):
                robot = world.robots[member.actor - len(world.bodies)]
                for k in range(robot.first_dof, robot.end_dof):
                    dof = world.dofs[k]
                    if is_revising:
                        dof.change, world.is_stale = world.next_change[k], True
                    elif work.turns[k] and work.is_in_equality[k]:
                        fastest, error = max(fastest, abs(dof.v)), max(error, abs(world.next_change[k] - dof.change))
                    power += abs(dof.tau * dof.v) + dof.damping * dof.v * dof.v
        allowed = (_DRIFT * energy + _UNNOTICED * power) * world.settings.dt
        if not energy * part.turn * error > allowed * fastest or _is_loaded(world, part):
            break
