"""Whether the solver threw a shape further than collision detection had looked, so that it could have tunnelled."""

import math

from torsor.compiler.notation import NONE, inline, procedure
from torsor.simulation.step.free_bodies import displacement
from torsor.simulation.step.world import Robot, World
from torsor.spatial.plucker import NO_MOTION

_OVERSHOOT = 0.25  # of a shape's thickness, beyond its margin. Past it the step is taken again with a longer look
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


@procedure
def overshoots(world: World) -> bool:
    """A shape's travel is at the greater of its mean and its end velocity. Its actor looks that far next time."""
    space, dt, bodies, found = world.space, world.settings.dt, len(world.bodies), False
    last_actor, changed_much = NONE, False
    for index, placement in enumerate(world.neighbours.placements):
        held = world.attachments[space.first_moving + index]
        actor = world.actors[held.actor]
        if held.actor < bodies:
            body = world.bodies[held.actor]
            moved = displacement(body, actor.end_share, dt)
            shift, velocity = moved.linear, (body.free + body.from_impacts + body.from_rows).linear
        else:
            if held.actor != last_actor:
                changed_much = _changed_much(world, world.robots[held.actor - bodies])
                if changed_much:
                    _follow_links(world, world.robots[held.actor - bodies])
            solved, origin = world.solved[held.carrier], world.carriers[held.carrier].position
            moved = solved.displacement
            shift, velocity = moved.at_point(origin), solved.velocity.at_point(origin)
        last_actor = held.actor
        if held.actor < bodies or changed_much:
            travel = (
                math.sqrt(max(shift.dot(shift), velocity.dot(velocity) * (dt * dt))) + moved.angular.norm() * held.lever
            )
            if travel > placement.margin + _OVERSHOOT * space.colliders[space.first_moving + index].solid.size:
                actor.extra_travel, found = max(actor.extra_travel, travel), True
    return found
