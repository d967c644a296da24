"""Taking a step as several substeps: because the scene asks for them, or because a longer one would gain energy.

Lengths are counted in ticks, of which each of the scene's substeps has `TICKS`. During a substep `settings.dt` is its
length, and what one substep keeps for the next, such as impulses, is scaled to it. Afterwards both are those of the
whole step again, and its contact forces and motor torques are the means over its substeps.
"""

from torsor.compiler.notation import NONE, inline, lane_by_lane, procedure
from torsor.constraints.sticking import APART
from torsor.simulation.step.free_bodies import copy_motion
from torsor.simulation.step.world import ContactPoint, World
from torsor.spatial.vectors import ZERO

_TICK_BITS = 6
TICKS = 1 << _TICK_BITS  # it bounds the time that a step can take


@inline
def ticks_in_step(world: World) -> int:
    return world.settings.substeps * TICKS


@inline
def _seconds_in(world: World, ticks: int) -> float:
    return world.settings.whole_dt * (float(ticks) / float(ticks_in_step(world)))


@lane_by_lane
def _scale_contacts(world: World, ratio: float) -> None:
    for contact in world.contacts:
        contact.impulse, contact.turning_impulse = contact.impulse * ratio, contact.turning_impulse * ratio


@procedure
def _change_length(world: World, old: int, new: int) -> None:
    """Make what was kept from a substep of `old` ticks fit one of `new` ticks."""
    ratio = float(new) / float(old)
    for robot in world.robots:
        world.parameters[robot.first_parameter] = _seconds_in(world, new)
    for dof in world.dofs:
        dof.change, dof.earlier_change = dof.change * ratio, dof.earlier_change * ratio
    for k in range(len(world.joint_impulses)):
        world.joint_impulses[k] *= ratio
    _scale_contacts(world, ratio)


@procedure
def _save(world: World) -> None:
    for k, q in enumerate(world.q):
        world.saved_q[k] = q
    for k, dof in enumerate(world.dofs):
        world.saved_dofs[k], world.mean_tau[k] = dof, 0
    for k, actuator in enumerate(world.actuators):
        world.saved_actuators[k], world.mean_forces[k] = actuator, 0
    for k, body in enumerate(world.bodies):
        copy_motion(body, world.saved_bodies[k])


@procedure
def _restore(world: World) -> None:
    for k, q in enumerate(world.saved_q):
        world.q[k] = q
    for k, dof in enumerate(world.saved_dofs):
        world.dofs[k] = dof
    for k, actuator in enumerate(world.saved_actuators):
        world.actuators[k] = actuator
    for k, body in enumerate(world.bodies):
        copy_motion(world.saved_bodies[k], body)


@inline
def begin(world: World, done: int, last_length: int, length: int) -> None:
    """Lanes share dt, so only those whose substeps are equally long may run together."""
    if length != last_length:
        if last_length == ticks_in_step(world):
            _save(world)
        _change_length(world, last_length, length)
    world.settings.dt = world.island.dt = _seconds_in(world, length)
    world.settings.is_shortest = length == 1
    world.island.steps = world.steps * world.settings.substeps + (done >> _TICK_BITS)
    if len(world.bodies):
        world.time = world.steps * world.settings.whole_dt + _seconds_in(world, done)


@lane_by_lane
def _note_impulses(world: World, is_first: bool) -> None:
    if is_first:
        world.delivered.clear()
    for contact in world.contacts:
        if (total := contact.impulse + contact.impact_impulse).dot(total) > 0:
            world.delivered.append(contact)
            world.delivered[len(world.delivered) - 1].impact_impulse = total


@procedure
def add_up(world: World, done: int, length: int) -> None:
    """The torques and contact impulses of a substep that has been taken."""
    for k, dof in enumerate(world.dofs):
        world.mean_tau[k] += dof.tau * (float(length) / float(ticks_in_step(world)))
    for k, actuator in enumerate(world.actuators):
        world.mean_forces[k] += actuator.force * (float(length) / float(ticks_in_step(world)))
    _note_impulses(world, done == 0)


@inline
def _place_of(world: World, wanted: ContactPoint) -> int:
    """Of its pair's first contact, or where that would be."""
    low, high = 0, len(world.contacts)
    while low < high:
        middle = (low + high) >> 1
        contact = world.contacts[middle]
        is_before = contact.a < wanted.a or (contact.a == wanted.a and contact.b < wanted.b)
        low, high = middle + 1 if is_before else low, high if is_before else middle
    return low


@lane_by_lane
def _sum_impulses(world: World) -> None:
    """Let each contact's `impulse + impact_impulse` be all that it gave in the step. `impulse` stays a warm start.

    What a lost point gave goes to another of its pair. A pair that has parted keeps one point for it.
    """
    contacts = world.contacts
    for contact in contacts:
        contact.impact_impulse = -contact.impulse
    for given in world.delivered:
        heir = end = _place_of(world, given)
        while end < len(contacts) and contacts[end].a == given.a and contacts[end].b == given.b:
            heir, end = end if contacts[end].feature == given.feature else heir, end + 1
        if heir < end:
            contacts[heir].impact_impulse += given.impact_impulse
        else:
            contacts.append(given)
            for index in reversed(range(heir + 1, len(contacts))):
                contacts[index] = contacts[index - 1]
            contacts[heir] = given
            contacts[heir].impulse, contacts[heir].next_hold = ZERO, APART


@inline
def finish(world: World, last_length: int) -> None:
    world.settings.dt = world.island.dt = world.settings.whole_dt
    if last_length != ticks_in_step(world):
        _change_length(world, last_length, ticks_in_step(world))
        if world.culprit == NONE:
            for k, dof in enumerate(world.dofs):
                dof.tau = world.mean_tau[k]
            for k, actuator in enumerate(world.actuators):
                actuator.force = world.mean_forces[k]
            _sum_impulses(world)
        else:
            _restore(world)
