"""Groups of actors that touch. Each is copied into one small problem, which stays in the CPU's cache, and solved."""

import math
import operator
from collections.abc import Callable, Iterator

from torsor.compiler.notation import END, NONE, inline, lane_by_lane, lowest, procedure
from torsor.constraints.row import CONTACT
from torsor.simulation.step import robots
from torsor.simulation.step.adhesion import pull_contacts
from torsor.simulation.step.contact_order import chain_contact, leave_out_shielded
from torsor.simulation.step.energy import audit_rows
from torsor.simulation.step.jacobians import coordinate_of, unwhiten
from torsor.simulation.step.mechanisms.calls import ADD, CLOSE, ELIMINATE, call_mechanism, is_in_mechanism
from torsor.simulation.step.overshoot import overruns, sinks_in
from torsor.simulation.step.rows import add_contact_rows, add_joint_rows, keep_impulses
from torsor.simulation.step.turning_rows import add_turning_rows
from torsor.simulation.step.world import FreeBody, Robot, World
from torsor.solver.island import Island, Mover, Triple, add_triple
from torsor.solver.solve import acceptable_residual, solve
from torsor.spatial.plucker import NO_MOTION, Motion
from torsor.spatial.vectors import ZERO, Mat3, Vec3

_FASTEST_PUSH = 5.0  # rad/s or m/s of a joint in push-out: near a singularity it would otherwise be bent without limit
_IMPACT_GAIN, _IMPACT_SHIFT, _PUSH = map(operator.attrgetter, ("impact_gain", "impact_shift", "push"))


@inline
def _root(world: World, index: int) -> int:
    while world.actors[index].root != index:
        actor = world.actors[index]
        actor.root = index = world.actors[actor.root].root
    return index


@lane_by_lane
def _join_actors(world: World) -> None:
    """By union and find. Then each island's actors, in rising order, and its contacts are chained from the first."""
    actors, attachments = world.actors, world.attachments
    last_a, last_b, first = NONE, NONE, NONE
    for contact in world.found[: len(world.found) if len(actors) > 1 else 0]:
        if contact.a != last_a or contact.b != last_b:  # once for each pair
            last_a, last_b, a, b = contact.a, contact.b, attachments[contact.a].actor, attachments[contact.b].actor
            if b != NONE and a != b:
                a, b = _root(world, a), _root(world, b)
                actors[max(a, b)].root = min(a, b)
    last_a = NONE
    for index in reversed(range(len(world.found))):
        if world.found[index].a != last_a:
            last_a = world.found[index].a
            first = _root(world, attachments[last_a].actor)
        chain_contact(world, actors[first], index)
    for index in reversed(range(len(actors))):
        if _root(world, index) != index:
            root = actors[actors[index].root]
            actors[index].next, root.next, root.asleep = root.next, index, root.asleep and actors[index].asleep
        elif len(world.robots) and not len(world.adhesions):  # which pulls through the rows of open contacts
            leave_out_shielded(world, actors[index])


@procedure
def find_islands(world: World) -> None:
    """An island sleeps only as a whole."""
    for index, actor in enumerate(world.actors):
        actor.root, actor.next, actor.first_contact = index, END, END
    for index, leader in enumerate(world.leaders):
        world.actors[index].root = index if leader == NONE else leader
    if len(world.neighbours.placements) or len(world.leaders):
        _join_actors(world)


@inline
def members_of(world: World, root: int) -> Iterator[int]:
    """The actors of an island. Lanes whose islands have the same actor take it together."""
    member = root
    while member != END:
        if member == (index := lowest(member)):
            yield index
            member = world.actors[index].next


@inline
def _add_free_body(island: Island, mover: Mover, body: FreeBody, rotation: Mat3) -> None:
    """With C⁻¹ C⁻ᵀ = I⁻¹, the whitened spin C ω is C⁻ᵀ times the angular momentum."""
    mover.angular = angular = rotation @ body.inverse_root
    mover.linear = linear = math.sqrt(body.inverse_mass)
    mover.is_isotropic = body.is_isotropic
    add_triple(island, angular.T @ body.momentum, angular.T @ (body.momentum + body.angular_impulse))
    add_triple(island, body.start.linear * (1 / linear), body.free.linear * (1 / linear))


@inline
def add_mover(world: World, index: int) -> None:
    island, bodies = world.island, len(world.bodies)
    actor, mover = world.actors[index], island.movers.push()
    actor.mover, actor.asleep = len(island.movers) - 1, False
    island.polish, island.pause = island.polish | actor.polish, max(island.pause, actor.pause)
    island.load_change = max(island.load_change, actor.load_change)
    mover.first_triple, mover.is_rigid, mover.mass = len(island.triples), index < bodies, actor.mass
    if index < bodies:
        _add_free_body(island, mover, world.bodies[index], world.carriers[index].rotation)
    else:
        robot = world.robots[index - bodies]
        for whitened in world.whitened[robot.first_triple : robot.end_triple]:
            add_triple(island, whitened.start, whitened.free)
        add_joint_rows(world, index, robot)
    mover.end_triple = len(island.triples)


@inline
def _add_movers(world: World, root: int) -> None:
    for index in members_of(world, root):
        if is_in_mechanism(world, index):
            call_mechanism(world, ADD, index)
        else:
            add_mover(world, index)


@inline
def _push_of(island: Island, triple: Triple) -> Vec3:
    return Vec3.where(island.is_pushed_out, triple.push, ZERO)


@inline
def _take_free_body(island: Island, mover: Mover, body: FreeBody) -> None:
    turning, sliding = island.triples[mover.first_triple], island.triples[mover.first_triple + 1]
    body.from_rows = Motion(
        mover.angular @ (turning.velocity - turning.free), (sliding.velocity - sliding.free) * mover.linear
    )
    if island.has_impacts | island.is_pushed_out:
        body.from_impacts = Motion(mover.angular @ turning.impact_gain, sliding.impact_gain * mover.linear)
        turned, slid = (
            turning.impact_shift + _push_of(island, turning),
            sliding.impact_shift + _push_of(island, sliding),
        )
        body.shift = Motion(mover.angular @ turned, slid * mover.linear)


def _from_rows(triple: Triple) -> Vec3:
    return triple.velocity - triple.free


@inline
def _by_dof(world: World, mover: Mover, robot: Robot, vector: Callable[[Triple], Vec3]) -> Iterator[tuple[int, float]]:
    """One of the vectors of a robot's triples, in its own coordinates."""
    end = mover.first_triple + robot.end_triple - robot.first_triple  # in a mechanism its mover has others, or none
    for k, triple in enumerate(world.island.triples[mover.first_triple : end]):
        unwhiten(world, robot.first_triple + k, vector(triple))
    for k in range(robot.first_dof, robot.end_dof):
        yield k, world.unwhitened[coordinate_of(world, k)]


@inline
def _limit_push(world: World, root: int) -> None:
    """Shorten all of it alike, which keeps the island's momentum."""
    island, most = world.island, _FASTEST_PUSH * world.settings.dt
    largest = most
    for index in members_of(world, root):
        if index >= len(world.bodies):
            mover, robot = island.movers[world.actors[index].mover], world.robots[index - len(world.bodies)]
            for _, push in _by_dof(world, mover, robot, _PUSH):
                largest = max(largest, abs(push))
    if largest > most:
        for triple in island.triples:
            triple.push *= most / largest


@inline
def _is_pushed_from_outside(island: Island) -> bool:
    """Or may be: it has several movers, or a contact with something fixed."""
    movers, is_touched = 0, False
    for _ in island.movers:
        movers += 1
    for row in island.rows:
        is_touched |= (row.kind == CONTACT) & (row.b == NONE)
    return is_touched | (movers > 1)


@inline
def _push_robot(world: World, mover: Mover, robot: Robot) -> None:
    """Pushes from within keep the centre of mass only to first order. In flight, the base makes up the rest."""
    is_in_flight = robot.centre_kernel != 0 and len(world.leaders) == 0 and not _is_pushed_from_outside(world.island)
    centre = robots.displaced_centre(world, robot) if is_in_flight else ZERO
    for k, push in _by_dof(world, mover, robot, _PUSH):
        world.displacement[k] += push
    if is_in_flight:
        for axis, error in enumerate(robots.displaced_centre(world, robot) - centre):
            world.displacement[robot.first_dof + 3 + axis] -= error


@inline
def _take_robot(world: World, mover: Mover, robot: Robot) -> None:
    """Impacts count as having happened at the start of the step, and their shift makes up for that."""
    island, dt = world.island, world.settings.dt
    for k, from_rows in _by_dof(world, mover, robot, _from_rows):
        world.next_v[k] = world.free_v[k] + from_rows
    for k in range(robot.first_dof, robot.end_dof):  # from the stored v′, so that q′ can take its derivative from that
        start, end = world.dofs[k].v, world.next_v[k]
        world.next_change[k] = end - start
        world.displacement[k] = (start + (end - start) * island.end_share) * dt
    if island.has_impacts:
        for k, gain in _by_dof(world, mover, robot, _IMPACT_GAIN):
            world.next_v[k] += gain
            world.displacement[k] += gain * dt
        for k, shift in _by_dof(world, mover, robot, _IMPACT_SHIFT):
            world.displacement[k] += shift
    if island.is_pushed_out:
        _push_robot(world, mover, robot)
    world.overruns |= overruns(world, robot)


@inline
def _rows_work(island: Island, mover: Mover) -> float:
    """The impulse of its rows and impacts, times its mean velocity. `start` and `free` include the impacts' part."""
    work = 0.0
    for triple in island.triples[mover.first_triple : mover.end_triple]:
        work += (_from_rows(triple) + triple.impact_gain).dot(triple.start - triple.impact_gain + triple.velocity)
    return work / 2


@inline
def _move_freely(world: World, robot: Robot) -> None:
    for k in range(robot.first_dof, robot.end_dof):
        start, end = world.dofs[k].v, world.free_v[k]
        world.next_v[k], world.next_change[k], world.displacement[k] = (
            end,
            end - start,
            (start + end) * (world.settings.dt / 2),
        )


@inline
def _take_results(world: World, root: int) -> None:
    island, is_loaded = world.island, keep_impulses(world)
    if island.is_pushed_out:
        _limit_push(world, root)
    world.next_residual = max(world.next_residual, island.residual)
    if island.has_impacts:
        world.overruns |= sinks_in(island)
    world.falls_short |= (falls_short := island.residual > acceptable_residual(island))
    if falls_short | island.has_impacts:
        audit_rows(world, root)
    for index in members_of(world, root):
        actor = world.actors[index]
        actor.end_share, actor.is_supported = island.end_share, is_loaded
        actor.next_polish, actor.next_pause = island.is_settled_by_newton, island.pause
        actor.next_load_change = island.load_change
        if index < len(world.bodies):
            _take_free_body(island, island.movers[actor.mover], world.bodies[index])
        else:
            actor.rows_work = _rows_work(island, island.movers[actor.mover])
            _take_robot(world, island.movers[actor.mover], world.robots[index - len(world.bodies)])


@inline
def _call_mechanisms(world: World, root: int, task: int) -> bool:
    """Of an island. Gives whether it has any."""
    found = False
    for index in members_of(world, root):
        call_mechanism(world, task, index)
        found |= world.leaders[index] != NONE
    return found


@inline
def _solve_island(world: World, root: int) -> None:
    island, has_rows = world.island, False
    island.movers.clear()
    island.triples.clear()
    island.rows.clear()
    island.blocks.clear()
    island.polish, island.pause, island.load_change = False, 0, 0
    _add_movers(world, root)
    if world.actors[root].first_contact != END:
        add_contact_rows(world, world.actors[root].first_contact)
        if world.settings.has_turning_friction:
            add_turning_rows(world)
    for _ in island.rows:
        has_rows = True
    if len(world.leaders):
        has_rows |= _call_mechanisms(world, root, ELIMINATE)
    if has_rows:
        if len(world.adhesions):
            pull_contacts(world, 1.0)
        solve(island)
        if len(world.adhesions):
            pull_contacts(world, -1.0)
        _take_results(world, root)
        if len(world.leaders):
            _call_mechanisms(world, root, CLOSE)
    elif root >= len(world.bodies):
        _move_freely(world, world.robots[root - len(world.bodies)])


@procedure
def solve_islands(world: World) -> None:
    """Leaves each free body's changes of velocity, and each robot's next v and its displacement."""
    world.next_residual, world.falls_short = 0, False
    for actor in world.actors:
        actor.end_share, actor.is_supported, actor.next_polish, actor.next_pause = 0.5, False, False, 0
        actor.rows_work = actor.next_load_change = 0
    for body in world.bodies:
        body.from_impacts = body.from_rows = body.shift = NO_MOTION
    for index, actor in enumerate(world.actors):
        is_alone = actor.first_contact == END and index < len(world.bodies) and not is_in_mechanism(world, index)
        if actor.root == index and not actor.asleep and not is_alone:
            _solve_island(world, index)
