"""The order of an island's contacts, and which of them need no row.

Contacts between the same two carriers have Jacobians of the same structure, so lanes share rows by that. A robot's are
sorted, those with a load first and the others by their gaps, so that all lanes have their work in the same few rows.

A point p is *shielded* by a point q of the same two carriers if q would always be stopped first. Over a step in which
the carriers turn against each other by at most θ and travel at most s, q's row keeps n_q · δ_q ≥ -max(g_q, 0), and

    n_p · δ_p = n_q · δ_q + (n_p - n_q) · δ_q + n_p · (θ × (p - q)) ≥ -max(g_q, 0) - ‖n_p - n_q‖ s - ‖θ‖ ‖p - q‖.

If p's gap is wider than that, it gets no row. That is so for most of a leg that stands on its foot. overshoot.py checks
θ and s, and has the step taken again with every row if they were wrong.
"""

import math

from torsor.compiler.notation import END, NONE, inline
from torsor.compiler.scalar import where
from torsor.constraints.sticking import APART
from torsor.simulation.step.placements import carrier_of, margin_between
from torsor.simulation.step.world import Actor, ContactPoint, World

_B_BITS = 30  # of a contact's structure
_B_VALUES = 1 << _B_BITS
_LEAST_TURN = 0.015  # rad in a step, which any carrier is allowed beyond twice its free turn


def colliders_in(structure: int) -> tuple[int, int]:
    """One of each carrier."""
    return structure >> _B_BITS, structure & _B_VALUES - 1


@inline
def _has_robot(world: World, contact: ContactPoint) -> bool:
    return max(world.attachments[contact.a].actor, world.attachments[contact.b].actor) >= len(world.bodies)


@inline
def _comes_after(contact: ContactPoint, other: ContactPoint) -> bool:
    is_alike = contact.structure == other.structure
    return (contact.structure > other.structure) | (is_alike & (contact.urgency < other.urgency))


@inline
def chain_contact(world: World, root: Actor, index: int) -> None:
    """Put it in its place among the island's. Given from the last to the first, each belongs at or near the head."""
    contact, before, after = world.found[index], NONE, root.first_contact
    a, b = world.attachments[contact.a], world.attachments[contact.b]
    contact.structure = a.first_on_carrier * _B_VALUES + b.first_on_carrier
    load = contact.impulse.dot(contact.normal)
    of_loaded = where(b.actor == NONE, load, 1)  # in a grasp, sorting by load would pile it up on one corner
    contact.urgency = where(_has_robot(world, contact), where(load > 0, of_loaded, -max(contact.gap, 0.0)), 0)
    while after != END and _comes_after(contact, world.found[after]):
        before, after = after, world.found[after].next
    contact.next = after
    if before == NONE:
        root.first_contact = index
    else:
        world.found[before].next = index


@inline
def _assumed_turn(world: World, collider: int) -> float:
    """That of a fixed or kinematic one is known. An actor that has moved further than was assumed may turn at will."""
    actor, turn = world.attachments[collider].actor, carrier_of(world, collider).turn
    if actor == NONE:
        return turn
    return 2 * turn + _LEAST_TURN if world.actors[actor].extra_travel == 0 else math.inf


@inline
def _is_shielded(world: World, contact: ContactPoint, by: ContactPoint, turn: float) -> bool:
    spare = contact.gap - max(by.gap, 0.0)
    if contact.hold != APART or not spare > 0 or contact.impulse.dot(contact.impulse) > 0:
        return False
    travel = margin_between(world, by.a, by.b)
    return bool(spare > turn * (contact.point_a - by.point_a).norm() + travel * (contact.normal - by.normal).norm())


@inline
def _leave_out_after(world: World, first: int) -> int:
    """The points of the same two carriers that this one shields. Gives the first point of the next two."""
    by, last, is_any = world.found[first], first, False
    turn_a, turn_b = _assumed_turn(world, by.a), _assumed_turn(world, by.b)
    index = by.next
    while index != END and world.found[index].structure == by.structure:
        if _is_shielded(world, world.found[index], by, turn_a + turn_b):
            world.found[last].next, is_any = world.found[index].next, True
        else:
            last = index
        index = world.found[index].next
    for collider, turn in ((by.a, turn_a), (by.b, turn_b)):
        if is_any and collider >= world.space.first_moving:
            world.neighbours.placements[collider - world.space.first_moving].allowed_turn = turn
    return index


@inline
def leave_out_shielded(world: World, root: Actor) -> None:
    """Each of a robot's points is tried against the first of its two carriers'."""
    index = root.first_contact
    while index != END:
        contact, after = world.found[index], world.found[index].next
        is_first_of_several = after != END and world.found[after].structure == contact.structure
        index = _leave_out_after(world, index) if is_first_of_several and _has_robot(world, contact) else after
