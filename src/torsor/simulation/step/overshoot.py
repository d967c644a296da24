"""Whether the solver threw a shape further than collision detection had looked, or a joint past its limit."""

import math

from torsor.compiler.notation import NONE, inline, procedure
from torsor.constraints.contact import SLOP
from torsor.constraints.row import CONTACT
from torsor.simulation.step.free_bodies import displacement
from torsor.simulation.step.world import Robot, World
from torsor.solver.island import Island
from torsor.spatial.plucker import NO_MOTION
from torsor.spatial.vectors import ZERO, Vec3

_OVERSHOOT = 0.25  # of a shape's thickness, beyond its margin. Past it the step is taken again with a longer look
_OVERRUN = 2e-3  # rad or m. A substep that takes a joint further past its limit is split
_DEFLECTION = 0.5  # of a shape's thickness. So is one that knocks a body further off a path that it was followed on
_SINKING = 0.1  # of the thinner shape. So is one whose bounces leave a contact deeper
_LEAST_CHANGE = 1e-4  # rad or m in a step. Following every link of a robot whose v changed less would slow it down


@inline
def _changed_much(world: World, robot: Robot) -> bool:
    largest = 0.0
    for k in range(robot.first_dof, robot.end_dof):
        largest = max(largest, abs(world.next_v[k] - world.dofs[k].v))
    return largest * world.settings.dt > _LEAST_CHANGE


@inline
def _follow_links(world: World, robot: Robot) -> None:
    for index in range(robot.first_carrier, robot.end_carrier):
        mounting, moved, velocity = world.mountings[index], NO_MOTION, NO_MOTION
        if mounting.parent != NONE:
            moved, velocity = world.solved[mounting.parent].displacement, world.solved[mounting.parent].velocity
        for k, S in enumerate(world.columns[mounting.first_column : mounting.end_column]):
            moved += S * world.displacement[mounting.first_dof + k]
            velocity += S * world.next_v[mounting.first_dof + k]
        world.solved[index].displacement, world.solved[index].velocity = moved, velocity


@inline
def _exceeds_margin(world: World, collider: int, shift: Vec3, turn: Vec3, velocity: Vec3, common: Vec3) -> bool:
    """Its travel is at the greater of its mean and its end velocity. If too far, its actor looks so far next time.

    `common` is the shift that its `self_margin` is measured against.
    """
    held, dt = world.attachments[collider], world.settings.dt
    travel = math.sqrt(max(shift.dot(shift), velocity.dot(velocity) * (dt * dt))) + turn.norm() * held.lever
    placement = world.neighbours.placements[collider - world.space.first_moving]
    is_too_far: bool = travel > placement.margin + _OVERSHOOT * world.space.colliders[collider].solid.size
    if placement.self_margin < math.inf:
        is_too_far |= bool((shift - common).norm() + turn.norm() * held.lever > placement.self_margin)
    is_too_far |= bool(turn.norm() > placement.allowed_turn)
    if is_too_far:
        world.actors[held.actor].extra_travel = max(world.actors[held.actor].extra_travel, travel)
    return is_too_far


@procedure
def overshoots(world: World) -> bool:
    """The colliders of kinematic bodies come first, then those of free bodies, and then those of each robot."""
    found, first = False, world.space.first_moving
    while first < len(world.attachments) and world.attachments[first].actor == NONE:
        first += 1
    while first < len(world.attachments) and world.attachments[first].actor < len(world.bodies):
        index = world.attachments[first].actor
        body = world.bodies[index]
        moved = displacement(body, world.actors[index].end_share, world.settings.dt)
        velocity = (body.free + body.from_impacts + body.from_rows).linear
        if world.actors[index].passes_by:
            deflection = moved.linear - world.carriers[index].motion.linear * world.settings.dt
            world.overruns |= deflection.norm() > _DEFLECTION * world.space.colliders[first].solid.size
        found, first = found | _exceeds_margin(world, first, moved.linear, moved.angular, velocity, ZERO), first + 1
    for robot in world.robots:
        if robot.collider_count and _changed_much(world, robot):
            _follow_links(world, robot)
            common = ZERO
            for collider in range(first, first + robot.collider_count):
                carrier = world.attachments[collider].carrier
                solved, origin = world.solved[carrier], world.carriers[carrier].position
                shift, velocity = solved.displacement.at_point(origin), solved.velocity.at_point(origin)
                common = shift if collider == first else common
                found |= _exceeds_margin(world, collider, shift, solved.displacement.angular, velocity, common)
        first += robot.collider_count
    return found


@procedure
def sinks_in(island: Island) -> bool:
    """Whether bounces leave a contact deep in overlap. What stops the body after a bounce is only felt at the end."""
    found = False
    for row in island.rows:
        if row.kind == CONTACT:
            gap = row.gap + row.prescribed.x * island.dt
            for block in island.blocks[row.first_block : row.end_block]:
                gap += (block.Y @ island.triples[block.triple].displacement).x
            found |= gap < min(row.gap, 0.0) - _SINKING / SLOP * row.slop
    return found


@inline
def overruns(world: World, robot: Robot) -> bool:
    """A limit's row holds the velocity at the end of a substep, so a joint that is thrown about within one can pass it.

    A joint that was past its limit already must only not go much further.
    """
    found = False
    for k in range(robot.first_dof, robot.end_dof):
        place = world.dof_places[k]
        if place.lower > -math.inf or place.upper < math.inf:
            q, moved = world.q[place.q_index], world.displacement[k]
            below, above = place.lower - q, q - place.upper
            found |= max(below - moved, above + moved) > max(_OVERRUN, max(below, above) + _OVERRUN / 4)
    return found
