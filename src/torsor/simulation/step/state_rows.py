"""A world's q and v side by side, as sensors read them: for the present, and for the start of the last step."""

from torsor.compiler.notation import Shared, Span, inline, procedure
from torsor.simulation.step.free_bodies import observed
from torsor.simulation.step.world import World

BODY_ENTRIES = 13


def state_size(nq: int, nv: int, bodies: int) -> int:
    """Of robots with these sizes in all, and so many free bodies."""
    return nq + nv + BODY_ENTRIES * bodies


@procedure
def write_state(world: World, numbers: Span[float], first: Shared[int]) -> None:
    """Each robot's q and then its v. Then each free body likewise, as a floating base at its centre of mass."""
    for robot in world.robots:
        for k in range(robot.first_q, robot.end_q):
            numbers[first + robot.first_dof + k] = world.q[k]
        for k in range(robot.first_dof, robot.end_dof):
            numbers[first + robot.end_q + k] = world.dofs[k].v
    at = first + len(world.q) + len(world.dofs)
    for body in world.bodies:
        R, _, motion, _ = observed(body, world.settings.gravity)
        for value in (*body.position, *body.orientation, *R.T @ motion.angular, *body.velocity):
            numbers[at], at = value, at + 1


@inline
def remember_state(world: World) -> None:
    """Before a step. `previous` is empty unless a sensor measures what happens during one."""
    if len(world.previous):
        world.previous[0] = world.settings.dt
        write_state(world, world.previous, 1)
