"""Where the moving shapes are in this step, and how far around them contacts are looked for."""

import math

from torsor.collision.bounds import pair_margin
from torsor.collision.broad import clears_everything
from torsor.collision.narrow import Pose
from torsor.collision.space import Solid
from torsor.compiler.notation import NONE, inline
from torsor.simulation.step.free_bodies import cayley
from torsor.simulation.step.world import Carrier, World
from torsor.spatial.vectors import ZERO

# A moving shape looks this share of its thickness beyond its travel. A fixed distance would fuse separate islands.
_MARGIN = 0.005
# A robot whose first shape travels further than this share of its thickness is fast as a whole. Towards each other, its
# shapes then look only this share beyond their travel against that one. overshoot.py checks that it was enough.
_SELF_MARGIN = 0.05


@inline
def place_colliders(world: World) -> None:
    space, last_actor, common, is_fast = world.space, NONE, ZERO, False
    for index, placement in enumerate(world.neighbours.placements):
        held, solid = world.attachments[space.first_moving + index], space.colliders[space.first_moving + index].solid
        carrier = world.carriers[held.carrier]
        travel = carrier.travel + carrier.turn * held.lever
        if held.actor != NONE:
            travel = max(travel, world.actors[held.actor].extra_travel)
        placement.position = position = carrier.position + carrier.rotation @ solid.position
        placement.margin = margin = _MARGIN * solid.size + travel + held.margin
        placement.self_margin = placement.allowed_turn = math.inf
        if space.colliders[space.first_moving + index].self_collides:
            if held.actor != last_actor:
                last_actor, common = held.actor, carrier.motion.linear
                is_fast = carrier.travel > _SELF_MARGIN * solid.size
            if is_fast & (world.actors[held.actor].extra_travel == 0):
                own_travel = (carrier.motion.linear - common).norm() * world.settings.dt + carrier.turn * held.lever
                placement.self_margin = _SELF_MARGIN * solid.size + own_travel + held.margin
        placement.is_clear = is_clear = clears_everything(space, solid, position, margin)
        if not is_clear:
            placement.rotation = carrier.rotation @ solid.rotation


@inline
def margin_between(world: World, a: int, b: int) -> float:
    """Of two colliders, one of which may be fixed."""
    colliders, placements, first = world.space.colliders, world.neighbours.placements, world.space.first_moving
    if min(a, b) < first:
        return placements[max(a, b) - first].margin
    return float(pair_margin(colliders[a], placements[a - first], colliders[b], placements[b - first]))


@inline
def margin_of(world: World, collider: int) -> float:
    moving = collider - world.space.first_moving
    return world.neighbours.placements[moving].margin if moving >= 0 else 0.0


def carrier_of(world: World, collider: int) -> Carrier:
    return world.carriers[world.attachments[collider].carrier]


@inline
def shape_at(world: World, index: int, as_inner_ball: bool, time: float) -> tuple[Solid, Pose]:
    """A collider or its inner ball, at a time within the step if nothing touches it."""
    collider, moving = world.space.colliders[index], index - world.space.first_moving
    if moving < 0:
        return collider.solid, (collider.solid.position, collider.solid.rotation)
    position, rotation = world.neighbours.placements[moving].position, world.neighbours.placements[moving].rotation
    if time > 0:
        carrier = carrier_of(world, index)
        turn, centre = cayley(carrier.motion.angular * time).matrix(), carrier.position + carrier.motion.linear * time
        position, rotation = centre + turn @ (position - carrier.position), turn @ rotation
    if as_inner_ball:
        return collider.inner_ball, (position + rotation @ collider.inner_ball.position, rotation)
    return collider.solid, (position, rotation)
