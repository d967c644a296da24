"""Finding this step's contacts, and carrying over the impulses of the last one."""

import math
from collections.abc import Callable

from torsor.collision.broad import find_pairs
from torsor.collision.narrow import Pose, touch
from torsor.collision.planes import ball_on_plane
from torsor.collision.primitives import Z, axis
from torsor.collision.space import CAPSULE, PLANE, SPHERE, Manifold, ManifoldPoint, Pair, Solid, is_terrain
from torsor.compiler.notation import NONE, call_entry, inline, lane_by_lane, procedure
from torsor.compiler.scalar import Scalar, Truth, where
from torsor.constraints.contact import SLOP
from torsor.constraints.sticking import ANCHORED, APART
from torsor.simulation.step.anchors import inherit_hold
from torsor.simulation.step.kinematic import wake_neighbours
from torsor.simulation.step.pair_rules import rule_of
from torsor.simulation.step.placements import carrier_of, margin_between, margin_of, place_colliders, shape_at
from torsor.simulation.step.world import Carrier, ContactPoint, World
from torsor.spatial.vectors import ZERO, Vec3

# A pair that closes by more than this share of the thinner shape in a step is followed to where it meets. The plane
# between its nearest points would otherwise stop bodies that only pass each other.
_FAST = 0.05
_MOST_TURN = 0.1  # rad: so is a pair that turns further in a step, and by no more than this at a time
_MOST_ADVANCES = 16
_NEAR_TERRAIN = 0.2  # of the thickness. Each look at a terrain is costly, and from so near its planes are right enough
# Contact points stand for a shape only while it turns little, and a hard hit on a corner spins it by radians a step.
# So a shape that may travel past its inner radius also collides as its inner ball, which has no corners.
INNER_BALL_FEATURE = -1


def _separation_speed(point: ManifoldPoint, a: Carrier, b: Carrier, time: Scalar) -> Scalar:
    first, second = (
        each.motion.at_point(point.position - each.position - each.motion.linear * time) for each in (a, b)
    )
    return point.normal.dot(first - second)


@inline
def _time_to_meet(world: World, pair: Pair, a: Solid, b: Solid, time: float) -> float:
    """For a fast or bouncing pair, how much later to look again: a step of Newton's method on its gap. Otherwise 0."""
    if b.kind == PLANE or pair.is_resting:
        return 0.0
    dt, size, held_a, held_b = (
        world.settings.dt,
        min(a.size, b.size),
        world.attachments[pair.a],
        world.attachments[pair.b],
    )
    first, second = world.carriers[held_a.carrier], world.carriers[held_b.carrier]
    turn = where(a.kind == SPHERE, 0, first.turn) + where(b.kind == SPHERE, 0, second.turn)
    is_fast = (first.motion.linear - second.motion.linear).norm() * dt > _FAST * size or turn > _MOST_TURN
    if not (is_fast or held_a.restitution + held_b.restitution > 0):
        return 0.0
    wait = math.inf
    for point in world.query.points:
        speed = _separation_speed(point, first, second, time)
        wait = 0.0 if point.gap <= SLOP * size else min(wait, -point.gap / speed) if speed < 0 else wait
    is_plain_landing = is_terrain(b) and held_a.restitution + held_b.restitution == 0 and turn <= _MOST_TURN
    if is_plain_landing and wait * first.motion.linear.norm() < _NEAR_TERRAIN * size:
        return 0.0
    if _MOST_TURN * dt < wait * turn < math.inf:
        wait = _MOST_TURN * dt / turn
    return wait if time + wait <= dt else 0.0


@inline
def _passes_by(world: World, pair: Pair, time: float) -> bool:
    """Whether the query, at this time, has no plane that also parts the pair at the start. If so, mark its actors."""
    first, second, found = carrier_of(world, pair.a), carrier_of(world, pair.b), len(world.query.points) == 0
    for point in world.query.points:
        found = found or point.gap < _separation_speed(point, first, second, time) * time
    for collider in (pair.a, pair.b):
        if found and world.attachments[collider].actor != NONE:
            world.actors[world.attachments[collider].actor].passes_by = True
    return found


@inline
def add_contact(
    world: World, pair: Pair | Manifold, middle: Vec3, normal: Vec3, gap: float, feature: int, origin: Vec3
) -> ContactPoint:
    """Two movers share the middle of the gap, which conserves angular momentum. Against the fixed world the point is on
    the mover's own surface. `origin` is a's position.
    """
    position, contact = middle + normal * where(world.attachments[pair.b].actor == NONE, gap / 2, 0), world.found.push()
    contact.a, contact.b, contact.feature, contact.normal, contact.gap = pair.a, pair.b, feature, normal, gap
    if len(world.pair_rules):
        contact.gap -= rule_of(world, pair.a, pair.b).margin
    contact.point_a = contact.point_b = position
    contact.lever, contact.impulse, contact.impact_impulse = position - origin, ZERO, ZERO
    contact.turning_impulse, contact.hold, contact.next_hold, contact.drift = ZERO, APART, APART, ZERO
    contact.anchor_a = contact.anchor_b = contact.turning_drift = contact.last_turning_drift = ZERO
    return contact


@inline
def add_points_where_they_meet(world: World, pair: Pair, inner_ball: int, find_points: Callable[..., None]) -> None:
    """`inner_ball` is the collider that is taken as its inner ball, or NONE. `find_points` is like `_touch`.

    What is found of a pair that passes by holds only on the free path. If a hit takes one of the two off that, the
    substep is split; one that cannot be split has the plane between the nearest points at its start instead.
    """
    time, advances, margin = 0.0, 0, margin_between(world, pair.a, pair.b)
    while True:
        a, at_a = shape_at(world, pair.a, pair.a == inner_ball, time)
        b, at_b = shape_at(world, pair.b, pair.b == inner_ball, time)
        find_points(world, pair, a, at_a, b, at_b, margin)
        wait = _time_to_meet(world, pair, a, b, time) if len(world.query.points) and advances < _MOST_ADVANCES else 0.0
        if wait > 0:
            time, advances = time + wait, advances + 1
        elif time > 0 and _passes_by(world, pair, time) and world.settings.is_shortest:
            time, advances = 0.0, _MOST_ADVANCES
        else:
            break
    for point in world.query.points:
        feature = point.feature if inner_ball == NONE else INNER_BALL_FEATURE
        contact = add_contact(world, pair, point.position, point.normal, point.gap, feature, at_a[0])
        if time > 0:  # taken back to the start of the step
            first, second = carrier_of(world, pair.a), carrier_of(world, pair.b)
            contact.point_a -= first.motion.linear * time
            contact.point_b -= second.motion.linear * time
            contact.gap -= _separation_speed(point, first, second, time) * time


@inline
def _touch(world: World, pair: Pair, a: Solid, at_a: Pose, b: Solid, at_b: Pose, margin: float) -> None:
    touch(world.query, pair, a, at_a, b, at_b, margin)


@procedure
def _add_points(world: World, pair: Pair, inner_ball: int) -> None:
    add_points_where_they_meet(world, pair, inner_ball, _touch)


def _is_ball_on_plane(world: World, pair: Pair) -> Truth:
    """A foot on the floor, which is too common to go the long way round, and needs no search."""
    return (world.space.colliders[pair.a].solid.kind == SPHERE) & (world.space.colliders[pair.b].solid.kind == PLANE)


@inline
def _add_capsule_on_plane(world: World, pair: Pair, capsule: Solid, plane: Solid) -> None:
    """Likewise."""
    at, normal = world.neighbours.placements[pair.a - world.space.first_moving], axis(plane)
    along, offset = at.rotation @ (Z * (capsule.half.z - capsule.radius)), normal.dot(plane.position - at.position)
    for feature, end in enumerate((-along, along)):
        position, gap, _ = ball_on_plane(end, capsule.radius, normal, offset, 0)
        if gap <= at.margin:
            add_contact(world, pair, at.position + position, normal, gap, feature, at.position)


@inline
def _add_contacts(world: World, pair: Pair) -> None:
    a, b, before = world.space.colliders[pair.a].solid, world.space.colliders[pair.b].solid, len(world.found)
    if _is_ball_on_plane(world, pair):
        centre, normal = world.neighbours.placements[pair.a - world.space.first_moving].position, axis(b)
        position, gap, _ = ball_on_plane(ZERO, a.radius, normal, normal.dot(b.position - centre), 0)
        add_contact(world, pair, centre + position, normal, gap, 0, centre)
        return
    if is_terrain(b):  # terrain.py adds these
        return
    if a.kind == CAPSULE and b.kind == PLANE:
        _add_capsule_on_plane(world, pair, a, b)
    else:
        _add_points(world, pair, NONE)
    if len(world.found) > before:
        for index in (pair.a, pair.b):
            collider, margin = world.space.colliders[index], margin_between(world, pair.a, pair.b)
            if min(margin_of(world, index), margin) > collider.inner_radius and collider.solid.kind != SPHERE:
                _add_points(world, pair, index)


@inline
def hand_over(world: World, old: ContactPoint, first: int) -> None:
    """Its impulse goes to the new point of the same feature, or else to the nearest, so the pair's force is kept.

    So do its anchors. Points that get none begin from the same drift, or push-out could not bring all of them back.
    """
    heir, nearest = NONE, math.inf
    has_any = old.next_hold != APART or old.impulse.dot(old.impulse) > 0
    for index in range(first, len(world.found) if has_any else first):
        new = world.found[index]
        if new.feature == old.feature:
            heir = index
            break
        if (distance := (old.lever - new.lever).dot(old.lever - new.lever)) < nearest:
            heir, nearest = index, distance
    if heir != NONE:
        new = world.found[heir]
        new.impulse, new.turning_impulse = new.impulse + old.impulse, new.turning_impulse + old.turning_impulse
        if old.next_hold > new.hold:
            inherit_hold(world, old, new)
            if new.hold == ANCHORED:
                for other in world.found[first:]:
                    other.drift = other.drift if other.hold == ANCHORED else new.drift


@inline
def _is_dormant(world: World, collider: int) -> bool:
    actor = world.attachments[collider].actor
    return actor == NONE or world.actors[actor].asleep


@inline
def is_dormant(world: World, pair: Pair | Manifold) -> bool:
    return world.settings.sleep and _is_dormant(world, pair.a) and _is_dormant(world, pair.b)


@inline
def comes_before(one: Pair | ContactPoint | Manifold, pair: Pair | ContactPoint | Manifold) -> bool:
    return one.a < pair.a or (one.a == pair.a and one.b < pair.b)


@lane_by_lane
def _touch_pairs(world: World) -> None:
    """This step's lists and the last one's are sorted by pair, so one pass matches them.

    Each pair's search begins where its last one ended. A sleeping pair keeps its contacts as they are.
    """
    last_pairs, old, last_pair, at = world.last_pairs, world.contacts, 0, 0
    world.found.clear()
    for index, pair in enumerate(world.neighbours.pairs):
        if not _is_ball_on_plane(world, pair):
            while last_pair < len(last_pairs) and comes_before(last_pairs[last_pair], pair):
                last_pair += 1
            if last_pair < len(last_pairs) and not comes_before(pair, last_pairs[last_pair]):
                world.neighbours.pairs[index] = last_pairs[last_pair]
        first = len(world.found)
        sleeps = is_dormant(world, pair)
        while at < len(old) and comes_before(old[at], pair):
            at += 1
        first_old, pair.is_resting = at, False
        while at < len(old) and old[at].a == pair.a and old[at].b == pair.b:
            pair.is_resting, at = pair.is_resting | (old[at].next_hold != APART), at + 1
        if not sleeps:
            _add_contacts(world, pair)
        for contact in old[first_old:at]:
            if sleeps:
                world.found.append(contact)
            else:
                hand_over(world, contact, first)


@procedure
def find_contacts(world: World) -> None:
    """Fill `world.found`."""
    if len(world.neighbours.placements):
        place_colliders(world)
        find_pairs(world.space, world.neighbours)
        if world.settings.sleep and world.settings.has_moving_surfaces:
            wake_neighbours(world)
        _touch_pairs(world)
        world.is_finding_contacts = True
        for entry in world.contact_entries:
            call_entry(entry, world)
        world.is_finding_contacts = False


@lane_by_lane
def _swap_lists(world: World) -> None:
    world.contacts.swap(world.found)
    world.last_pairs.swap(world.neighbours.pairs)


@inline
def keep_contacts(world: World) -> None:
    """For the next step to start from."""
    if len(world.neighbours.placements):
        _swap_lists(world)
