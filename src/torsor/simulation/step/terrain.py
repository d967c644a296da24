"""Contacts with height fields and triangle meshes. It is a unit of its own, compiled only for scenes that have them."""

import math

from torsor.collision.narrow import Pose
from torsor.collision.space import SPHERE, Pair, Solid, is_terrain
from torsor.collision.terrain import begin_search, end_search, hold_by_another, touch_terrain
from torsor.compiler.notation import NONE, Buffer, inline, lane_by_lane, procedure
from torsor.compiler.unit import Unit
from torsor.simulation.step.contacts import (
    INNER_BALL_FEATURE,
    add_points_where_they_meet,
    comes_before,
    hand_over,
    is_dormant,
)
from torsor.simulation.step.world import ContactPoint, World
from torsor.spatial.vectors import ZERO, Vec3

_DOUBT = 0.1  # of the margin: by how much other contacts are expected to change the way of a shape, at most


def point_on_b(contact: ContactPoint) -> Vec3:
    """Of a contact with a fixed shape."""
    return contact.point_a - contact.normal * contact.gap


@inline
def _hold_by_nearest(world: World, pair: Pair, position: Vec3, contacts: Buffer[ContactPoint], start: int) -> None:
    """The shape's nearest contact with another fixed shape hides the seam between that and this terrain."""
    best, least = NONE, math.inf
    for index in range(start, len(contacts)):
        contact = contacts[index]
        if contact.a > pair.a:
            break
        is_other = contact.b != pair.b and contact.b < world.space.first_moving
        closing = contact.normal.dot(
            contact.point_a - contact.point_b
        )  # until the pair meets; negative if it passes by
        is_holding = closing >= 0 and contact.feature != INNER_BALL_FEATURE
        if contact.a == pair.a and is_other and is_holding and contact.gap - closing < least:
            best, least = index, contact.gap - closing
    if best != NONE:
        terrain = world.space.colliders[pair.b].solid
        hold_by_another(world.query, terrain, position, contacts[best].normal, point_on_b(contacts[best]))


@inline
def _touch(world: World, pair: Pair, a: Solid, at_a: Pose, b: Solid, _at_b: Pose, margin: float) -> None:
    query, inside = world.query, ZERO if a.kind == SPHERE else world.space.colliders[pair.a].inner_ball.position
    begin_search(query, a, at_a, inside, b, margin)
    held = world.attachments[pair.a]
    carrier, swing = world.carriers[held.carrier], 0.0 if a.kind == SPHERE else a.reach
    lever = world.neighbours.placements[pair.a - world.space.first_moving].position - carrier.position
    query.search.travel = b.rotation.T @ carrier.motion.at_point(lever) * world.settings.dt
    query.search.doubt = carrier.turn * swing + max(_DOUBT * margin, world.actors[held.actor].extra_travel)
    _hold_by_nearest(world, pair, at_a[0], world.found_before, query.search.first_contact)
    touch_terrain(world.space.terrains, query)
    end_search(query, b, at_a[0])


@procedure
def _add_points(world: World, pair: Pair, inner_ball: int) -> None:
    add_points_where_they_meet(world, pair, inner_ball, _touch)


@inline
def _add_contacts(world: World, pair: Pair, first_old: int) -> None:
    collider, first, old = world.space.colliders[pair.a], len(world.found), world.contacts
    _add_points(world, pair, NONE)
    travel = world.query.search.travel.norm() + world.query.search.doubt
    if len(world.found) > first and travel > collider.inner_radius and collider.solid.kind != SPHERE:
        _add_points(world, pair, pair.a)
    for contact in old[first_old:]:
        if contact.a != pair.a or contact.b != pair.b:
            break
        hand_over(world, contact, first)


@inline
def _meets_two_terrains(world: World, index: int) -> bool:
    """Whether the shape of this pair has contacts with this terrain and another."""
    pair, has_own, has_other = world.neighbours.pairs[index], False, False
    for contact in world.found_before[world.query.search.first_contact :]:
        if contact.a > pair.a:
            break
        if contact.a == pair.a and is_terrain(world.space.colliders[contact.b].solid):
            has_own, has_other = has_own or contact.b == pair.b, has_other or contact.b != pair.b
    return has_own and has_other


@procedure
def _merge_terrain_contacts(world: World, is_second_look: bool) -> None:
    """Into the contacts that were found before, in the order of their pairs."""
    before, old, copied, at, search = world.found_before, world.contacts, 0, 0, world.query.search
    before.swap(world.found)
    world.found.clear()
    search.first_contact = 0
    for index, pair in enumerate(world.neighbours.pairs):
        if is_terrain(world.space.colliders[pair.b].solid) and not is_dormant(world, pair):
            while search.first_contact < len(before) and before[search.first_contact].a < pair.a:
                search.first_contact += 1
            if not is_second_look or _meets_two_terrains(world, index):
                while copied < len(before) and comes_before(before[copied], pair):
                    world.found.append(before[copied])
                    copied += 1
                while copied < len(before) and not comes_before(pair, before[copied]):
                    copied += 1
                while at < len(old) and comes_before(old[at], pair):
                    at += 1
                _add_contacts(world, pair, at)
    for contact in before[copied:]:
        world.found.append(contact)


@lane_by_lane
def _touch_terrains(world: World) -> None:
    """A shape that is near two terrains looks again, when it knows how the other one holds it."""
    _merge_terrain_contacts(world, False)
    colliders, is_near_two, a, b = world.space.colliders, False, NONE, NONE
    for contact in world.found:
        if is_terrain(colliders[contact.b].solid):
            is_near_two, a, b = is_near_two or (contact.a == a and contact.b != b), contact.a, contact.b
    if is_near_two:
        _merge_terrain_contacts(world, True)


@procedure
def add_terrain_contacts(world: World) -> None:
    if world.is_finding_contacts:
        _touch_terrains(world)


TERRAIN = Unit(add_terrain_contacts)
