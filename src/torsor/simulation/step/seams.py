"""Contacts at the seams of shapes that move as one, such as tiles or the parts of a body. It is a unit of its own.

Each pair is judged alone, so a box that slides towards the next tile meets that tile's side. But the tile that it lies
on keeps it above a plane, and the next one is no higher. So where one pair's normal parts another pair too, the other
is *hidden*, and is met along that normal. If only its nearest edge is hidden, and it rises from there as a ramp does,
it is met along the normal of its slope. A step that is higher than `FLUSH` is neither, and catches.
"""

import math

from torsor.collision.clipping import is_flat
from torsor.collision.narrow import touch_along
from torsor.collision.primitives import axis, skin
from torsor.collision.space import BOX, HULL, PLANE, SPHERE, Manifold, Query, Solid, is_terrain
from torsor.collision.support import find_outline, support_point
from torsor.collision.tolerances import FLUSH
from torsor.compiler.notation import NONE, inline, lane_by_lane, procedure
from torsor.compiler.scalar import Truth
from torsor.compiler.unit import Unit
from torsor.simulation.step.contacts import (
    INNER_BALL_FEATURE,
    add_contact,
    comes_before,
    hand_over,
    is_dormant,
)
from torsor.simulation.step.placements import carrier_of, margin_between, shape_at
from torsor.simulation.step.world import ContactPoint, World
from torsor.spatial.vectors import ZERO, Vec3

# Of the thinner shape. What lies lower than a holding plane is hidden only if the shapes close by less in a step,
# since a hard hit can swing a shape round its contact and through the plane.
_SLOW = 0.1

SHOWN, UNDER, SLOPE_OF_A, SLOPE_OF_B = range(4)  # how a manifold is hidden


@inline
def _placed(world: World, index: int) -> Query:
    """Leaves a collider in `query.a`, in the world."""
    query, (solid, (position, rotation)) = world.query, shape_at(world, index, False, 0.0)
    query.a = solid
    query.a.position, query.a.rotation, query.a.vertex = position, rotation, NONE
    return query


@procedure
def _top(world: World, index: int, up: Vec3) -> float:
    """How far a convex collider reaches along a direction."""
    query = _placed(world, index)
    if query.a.kind == PLANE:
        return float(axis(query.a).dot(query.a.position))
    return float(up.dot(support_point(query.hulls, query.a, up)) + skin(query.a))


@inline
def _surfaces_at(world: World, contact: ContactPoint) -> tuple[Vec3, Vec3]:
    """The points of a and of b, at the start of the step."""
    gap = contact.gap - contact.normal.dot(contact.point_a - contact.point_b)  # where the pair was followed to
    share = 0.0 if world.attachments[contact.b].actor == NONE else 0.5
    return contact.point_a + contact.normal * (gap * share), contact.point_b - contact.normal * (gap * (1 - share))


@procedure
def _slope(world: World, manifold: Manifold, on_a: bool, up: Vec3, level: float, least_gap: float) -> Vec3:
    """The normal of the face of a ramp that rises from a level, or zero. The ramp is the manifold's a or its b."""
    ramp, other = (manifold.a, manifold.b) if on_a else (manifold.b, manifold.a)
    for contact in world.found[manifold.first : manifold.end]:
        point_a, point_b = _surfaces_at(world, contact)
        if up.dot(point_a if on_a else point_b) > level:
            return ZERO
    query = _placed(world, ramp)
    if query.a.kind != BOX and query.a.kind != HULL:
        return ZERO
    find_outline(query.hulls, query.a, up, query.outline_a, 0)
    face, own = query.outline_a.normal, manifold.normal * (-1.0 if on_a else 1.0)
    if is_flat(face, own) or face.dot(up) <= own.dot(up):
        return ZERO
    return face if -_top(world, other, -face) - query.outline_a.offset >= least_gap else ZERO


@inline
def _closes_slowly(world: World, manifold: Manifold, normal: Vec3, size: float) -> bool:
    a, b = carrier_of(world, manifold.a), carrier_of(world, manifold.b)
    swing = a.turn * world.attachments[manifold.a].lever + b.turn * world.attachments[manifold.b].lever
    is_round = world.space.colliders[manifold.a].solid.kind == SPHERE
    return is_round or swing + normal.dot(b.motion.linear - a.motion.linear) * world.settings.dt < _SLOW * size


@inline
def _is_far_side(world: World, manifold: Manifold) -> bool:
    """Whether it is of a fast pair that was followed past each other. The body is behind that plane, not held by it."""
    size = min(world.space.colliders[manifold.a].solid.size, world.space.colliders[manifold.b].solid.size)
    return world.actors[world.attachments[manifold.a].actor].passes_by and manifold.gap < -_SLOW * size


def _is_seamless(solid: Solid) -> Truth:
    """A plane has no edge to hide, and a terrain hides its own."""
    return (solid.kind == PLANE) | is_terrain(solid)


@inline
def _could_hide(world: World, holder: Manifold, other: Manifold) -> bool:
    """Whether they join the same two bodies by different normals, and the other's shapes could have a seam."""
    one, two = world.attachments[holder.b], world.attachments[other.b]
    a, b = world.space.colliders[other.a].solid, world.space.colliders[other.b].solid
    if one.carrier != two.carrier and (one.actor != NONE or two.actor != NONE):
        return False
    if _is_seamless(b) or is_flat(holder.normal, other.normal):
        return False
    if _is_far_side(world, holder):
        return False
    if holder.is_inner_ball or other.is_inner_ball:
        return holder.is_inner_ball and other.is_inner_ball and holder.a == other.a and two.actor == NONE
    same_a, same_b = holder.a == other.a, holder.b == other.b
    return not (same_a and same_b) and (same_a or a.kind != SPHERE) and (same_b or b.kind != SPHERE)


@procedure
def _hiding(world: World, holder: Manifold, other: Manifold) -> tuple[int, Vec3]:
    """How one manifold hides another, and the normal that this one gets then."""
    colliders, up = world.space.colliders, holder.normal
    size = min(colliders[other.a].solid.size, colliders[other.b].solid.size)
    tolerance, top_a = FLUSH * size, _top(world, holder.a, -up)
    if is_terrain(colliders[holder.b].solid):
        top_b = up.dot(_surfaces_at(world, world.found[holder.first])[1])
    else:
        top_b = _top(world, holder.b, up)
    rise_a = 0.0 if holder.a == other.a else _top(world, other.a, -up) - top_a
    rise_b = 0.0 if holder.b == other.b else _top(world, other.b, up) - top_b
    if max(rise_a, rise_b) <= tolerance:
        return UNDER if min(rise_a, rise_b) >= -tolerance or _closes_slowly(world, other, up, size) else SHOWN, up
    if min(rise_a, rise_b) > tolerance or other.is_inner_ball:
        return SHOWN, up
    on_a = rise_a > tolerance
    side, level = (-1.0, top_a) if on_a else (1.0, top_b)
    face = _slope(world, other, on_a, up * side, level + tolerance, min(holder.gap, 0.0) - tolerance)
    return SHOWN if face.dot(face) == 0 else SLOPE_OF_A if on_a else SLOPE_OF_B, face * side


@inline
def _list_manifolds(world: World) -> None:
    """A terrain has one for each normal. Those of one carrier's shapes are a group."""
    manifolds, group = world.query.manifolds, 0
    manifolds.clear()
    for index, contact in enumerate(world.found):
        is_inner_ball = contact.feature == INNER_BALL_FEATURE
        if len(manifolds):
            last = manifolds[len(manifolds) - 1]
            is_same = last.a == contact.a and last.b == contact.b and not (is_inner_ball or last.is_inner_ball)
            is_convex = not is_terrain(world.space.colliders[contact.b].solid)
            if is_same and (is_convex or is_flat(last.normal, contact.normal)):
                last.end = index + 1
                if contact.gap < last.gap:
                    last.gap, last.normal = contact.gap, contact.normal
                continue
            if world.attachments[last.a].carrier != world.attachments[contact.a].carrier:
                group = len(manifolds)
        new = manifolds.push()
        new.a, new.b, new.first, new.end, new.normal, new.gap = (
            contact.a,
            contact.b,
            index,
            index + 1,
            contact.normal,
            contact.gap,
        )
        new.group, new.is_inner_ball, new.is_hidden, new.how = group, is_inner_ball, False, SHOWN


@inline
def _mark_hidden(world: World) -> bool:
    """Of two that hide each other, the nearer stays. Gives whether any is hidden."""
    manifolds, found = world.query.manifolds, False
    for index, other in enumerate(manifolds):
        at = len(manifolds) if _is_seamless(world.space.colliders[other.b].solid) else other.group
        while at < len(manifolds) and manifolds[at].group == other.group and not other.is_hidden:
            holder = manifolds[at]
            if at != index and _could_hide(world, holder, other) and _hiding(world, holder, other)[0] != SHOWN:
                is_further = other.gap > holder.gap or (other.gap == holder.gap and index > at)
                is_mutual = _could_hide(world, other, holder) and _hiding(world, other, holder)[0] != SHOWN
                other.is_hidden = (is_further or not is_mutual) and not is_dormant(world, other)
                found = found or other.is_hidden
            at += 1
    return found


@inline
def _choose_normals(world: World) -> None:
    """From holders that are not hidden themselves, so that something always holds."""
    manifolds = world.query.manifolds
    for other in manifolds:
        at = other.group
        while other.is_hidden and other.how == SHOWN and at < len(manifolds) and manifolds[at].group == other.group:
            if not manifolds[at].is_hidden and _could_hide(world, manifolds[at], other):
                other.how, other.new_normal = _hiding(world, manifolds[at], other)
            at += 1


@inline
def _meet_again(world: World, manifold: Manifold, first_old: int) -> None:
    query, first, side = world.query, len(world.found), -1.0 if manifold.how == SLOPE_OF_A else 1.0
    upper, lower = (manifold.b, manifold.a) if manifold.how == SLOPE_OF_A else (manifold.a, manifold.b)
    (a, at_a), (b, at_b) = shape_at(world, upper, False, 0.0), shape_at(world, lower, False, 0.0)
    margin, own_gap = (
        margin_between(world, upper, lower),
        math.inf if manifold.how == UNDER else manifold.gap,
    )
    touch_along(query, a, at_a, b, at_b, margin, manifold.new_normal * side, own_gap)
    origin = at_b[0] if manifold.how == SLOPE_OF_A else at_a[0]
    for point in query.points:
        add_contact(world, manifold, point.position, point.normal * side, point.gap, point.feature, origin)
    for old in world.contacts[first_old:]:
        if comes_before(manifold, old):
            break
        if old.feature != INNER_BALL_FEATURE:
            hand_over(world, old, first)


@lane_by_lane
def _mend(world: World) -> None:
    _list_manifolds(world)
    if not _mark_hidden(world):
        return
    _choose_normals(world)
    before, old, at = world.found_before, world.contacts, 0
    before.swap(world.found)
    world.found.clear()
    for manifold in world.query.manifolds:
        if manifold.how == SHOWN:
            for contact in before[manifold.first : manifold.end]:
                world.found.append(contact)
        elif not manifold.is_inner_ball:
            while at < len(old) and comes_before(old[at], manifold):
                at += 1
            _meet_again(world, manifold, at)


@procedure
def mend_seams(world: World) -> None:
    if world.is_finding_contacts:
        _mend(world)


SEAMS = Unit(mend_seams)
