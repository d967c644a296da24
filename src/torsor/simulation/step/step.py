"""One step of one world. Nothing that is state changes until the step is known to be good."""

from torsor.compiler.notation import NONE, inline, procedure
from torsor.simulation.step import free_bodies, robots
from torsor.simulation.step.contacts import find_contacts, keep_contacts
from torsor.simulation.step.islands import find_islands, solve_islands
from torsor.simulation.step.overshoot import overshoots
from torsor.simulation.step.sleep import fall_asleep
from torsor.simulation.step.world import World

MOST_ATTEMPTS = 6  # after these only motors that exceed their limits cause another, which each can do once


@procedure
def step(world: World) -> None:
    """If the step diverges, the world stays as it was, and `culprit` says which actor is at fault."""
    if world.settings.runge_kutta:
        _runge_kutta_step(world)
    else:
        _impulse_step(world)
    if world.culprit == NONE:
        world.steps += 1


@inline
def _impulse_step(world: World) -> None:
    """A step assumes which motors are at their effort limits, which joint limits are out of reach, and how far each
    shape can travel. Where its solution contradicts that, the assumption is corrected and it is taken again.
    """
    for actor in world.actors:
        actor.extra_travel = 0
    robots.make_assumptions(world)
    free_bodies.predict(world)
    attempts_left, must_look = MOST_ATTEMPTS, True
    while True:
        robots.predict(world)
        if world.culprit != NONE:
            return
        if must_look:
            find_contacts(world)
            find_islands(world)
        solve_islands(world)
        free_bodies.check(world)
        robots.check(world)
        if world.culprit != NONE:
            return
        attempts_left -= 1
        must_look = attempts_left > 0 and overshoots(world)
        if not robots.revise_assumptions(world, attempts_left) | must_look:
            break
    _commit(world)


@inline
def _commit(world: World) -> None:
    free_bodies.advance(world)
    robots.advance(world)
    keep_contacts(world)
    for actor in world.actors:
        actor.polish, actor.pause = actor.next_polish, actor.next_pause
    if world.settings.sleep:
        fall_asleep(world)
    world.residual, world.worst_residual = world.next_residual, max(world.worst_residual, world.next_residual)
    world.unconverged += world.falls_short


@inline
def _runge_kutta_step(world: World) -> None:
    """For smooth motion: it has no rows."""
    robots.integrate_smoothly(world)
    free_bodies.integrate_smoothly(world)
    if world.culprit == NONE:
        robots.advance(world)
