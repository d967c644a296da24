"""One step of one world. Nothing that is state changes until the step is known to be good."""

from torsor.compiler.notation import NONE, inline, lowest, procedure
from torsor.simulation.step import energy, free_bodies, robots, substeps
from torsor.simulation.step.contacts import find_contacts, keep_contacts
from torsor.simulation.step.islands import find_islands, solve_islands
from torsor.simulation.step.overshoot import overshoots
from torsor.simulation.step.sleep import fall_asleep
from torsor.simulation.step.state_rows import remember_state
from torsor.simulation.step.substeps import TICKS
from torsor.simulation.step.world import World

_CALM = 0.25  # of the allowed error. Below it a substep of twice the length is likely to pass
MOST_ATTEMPTS = 6  # after these only motors that exceed their limits cause another, which each can do once


@procedure
def step(world: World) -> None:
    """In substeps, if the scene asks for them. One that errs too much is taken again as two, down to a single tick.

    If the step diverges, the world stays as it was, and `culprit` says which actor is at fault.
    """
    remember_state(world)
    whole = substeps.ticks_in_step(world)
    done, length, last_length, excess, residual, falls_short = 0, TICKS, whole, 0.0, 0.0, False
    while done < whole and world.culprit == NONE:
        if length == (longest := -lowest(-length)):
            substeps.begin(world, done, last_length, longest)
            last_length, allowed = length, energy.ALLOWED_ERROR * longest / TICKS
            _try_substep(world, allowed)
            if length > 1 and not world.settings.runge_kutta and (world.overruns or not world.error <= allowed):
                length >>= 1
            elif not (excess := excess + max(world.error - allowed, 0.0)) <= energy.DIVERGING:
                world.culprit = world.most_in_error
            elif world.culprit == NONE:
                _commit(world)
                if length < whole:
                    substeps.add_up(world, done, length)
                done, residual = done + length, max(residual, world.next_residual)
                falls_short |= world.falls_short
                if length < TICKS and done & length == 0 and world.error < _CALM * allowed:
                    length *= 2
    substeps.finish(world, last_length)
    if world.culprit == NONE:
        world.steps, world.unconverged = world.steps + 1, world.unconverged + falls_short
        world.residual, world.worst_residual = residual, max(world.worst_residual, residual)


@inline
def _try_substep(world: World, allowed_error: float) -> None:
    world.error, world.overruns, world.next_residual, world.falls_short = 0, False, 0, False
    if world.settings.runge_kutta:
        robots.integrate_smoothly(world)
        free_bodies.check_smoothly(world)
    else:
        _solve(world)
        if world.culprit == NONE:
            if len(world.bodies):
                free_bodies.audit(world)
            energy.audit_robots(world, allowed_error)


@inline
def _solve(world: World) -> None:
    """A step assumes which motors are at their effort limits, which joint limits are out of reach, and how far each
    shape can travel. Where its solution contradicts that, the assumption is corrected and it is taken again.
    """
    for actor in world.actors:
        actor.extra_travel, actor.passes_by = 0, False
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
        world.error, world.overruns = 0, False
        solve_islands(world)
        free_bodies.check(world)
        robots.check(world)
        if world.culprit != NONE:
            energy.blame_source(world)
            return
        attempts_left -= 1
        must_look = overshoots(world)
        if attempts_left <= 0:
            world.overruns, must_look = world.overruns | must_look, False
        if not robots.revise_assumptions(world, attempts_left) | must_look:
            break


@inline
def _commit(world: World) -> None:
    robots.advance(world)
    if world.settings.runge_kutta:
        free_bodies.advance_smoothly(world)
        return
    free_bodies.advance(world)
    keep_contacts(world)
    for actor in world.actors:
        actor.polish, actor.pause, actor.load_change = actor.next_polish, actor.next_pause, actor.next_load_change
    if world.settings.sleep:
        fall_asleep(world)
