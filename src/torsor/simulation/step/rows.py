"""The rows of a world's contacts and joints, added to the island that is being solved, and their impulses kept."""

import math

from torsor.compiler.notation import END, NONE, Shared, inline, lane_by_lane, lowest, procedure
from torsor.constraints.contact import describe_contact, mixed_surfaces
from torsor.constraints.dry_friction import describe_dry_friction
from torsor.constraints.limit import describe_limit, limit_margin
from torsor.constraints.row import CONTACT, DRY_FRICTION, LIMIT, TURNING, Row, begin_row, finish_row
from torsor.constraints.sticking import ANCHORED, allowed_drift, anchor_offset
from torsor.simulation.step.anchors import set_anchors
from torsor.simulation.step.contact_order import colliders_in
from torsor.simulation.step.jacobians import add_point_jacobian, add_whitened_blocks, clear_jacobian, coordinate_of
from torsor.simulation.step.kinematic import surface_velocity
from torsor.simulation.step.pair_rules import friction_by_rule
from torsor.simulation.step.robots import joint_dofs
from torsor.simulation.step.world import FRICTION, LOWER_LIMIT, UPPER_LIMIT, Robot, World
from torsor.solver.island import set_rigid_blocks
from torsor.spatial.vectors import ZERO, Mat3, Vec3


@inline
def renumbering(world: World, actor: int) -> int:
    """What takes a robot's triples to their places in the island."""
    robot = world.robots[actor - len(world.bodies)]
    return world.island.movers[world.actors[actor].mover].first_triple - robot.first_triple


@procedure
def _add_joint_row(world: World, actor: Shared[int], kind: Shared[int], dof: Shared[int], which: Shared[int]) -> Row:
    """J is a row of the identity, or minus that for an upper limit."""
    island, triple = world.island, world.dof_places[dof].triple
    row = begin_row(island.rows, island.blocks, kind, world.actors[actor].mover, NONE)
    clear_jacobian(world, triple, NONE)
    world.by_coordinate[coordinate_of(world, dof)] = Vec3(-1.0 if which == UPPER_LIMIT else 1.0, 0, 0)
    add_whitened_blocks(world, triple, NONE, renumbering(world, actor))
    row.end_block, row.slot, row.is_articulated = len(island.blocks), 3 * dof + which, True
    finish_row(row, island.blocks)
    row.weight = row.normal_step / world.actors[actor].mass
    return row


@inline
def add_joint_rows(world: World, actor: int, robot: Robot) -> None:
    """One for each limit that is near, and for each joint with dry friction. Each starts from its last impulse."""
    dt, impulses = world.settings.dt, world.next_joint_impulses
    for k, dof in joint_dofs(world, robot.first_dof, robot.end_dof):
        place = world.dof_places[k]
        q, margin = world.q[place.q_index], limit_margin(dof.v, world.free_v[k], dt)
        margin = math.inf if world.needs_limit_rows[k] else margin
        for which, gap in ((LOWER_LIMIT, q - place.lower), (UPPER_LIMIT, place.upper - q)):
            if gap < margin:
                describe_limit(_add_joint_row(world, actor, LIMIT, k, which), gap, impulses[3 * k + which])
            impulses[3 * k + which] = 0
        if place.has_friction:
            row = _add_joint_row(world, actor, DRY_FRICTION, k, FRICTION)
            describe_dry_friction(row, dof.friction, dt, impulses[3 * k + FRICTION])


@inline
def _friction_of(world: World, collider: int) -> float:
    own = world.frictions[world.friction_slots[collider]]
    return own if own == own else world.attachments[collider].friction


@inline
def _structure_of(world: World, index: int) -> int:
    return END if index == END else world.found[index].structure


@lane_by_lane
def _first_structure(world: World, index: int) -> int:
    return _structure_of(world, index)


@lane_by_lane
def _copy_contact(world: World, index: int) -> tuple[int, int]:
    """Into this lane of `world.gathered`. Gives the island's next contact, and its structure."""
    contact, colliders, into = world.found[index], world.space.colliders, world.gathered
    into.point_a, into.point_b, into.normal, into.gap = contact.point_a, contact.point_b, contact.normal, contact.gap
    into.impulse, into.thinner = contact.impulse, min(colliders[contact.a].solid.size, colliders[contact.b].solid.size)
    into.hold, into.drift, into.shape = contact.hold, contact.drift, contact.a
    into.smaller = min(colliders[contact.a].solid.reach, colliders[contact.b].solid.reach)
    into.friction, into.restitution = mixed_surfaces(
        _friction_of(world, contact.a),
        _friction_of(world, contact.b),
        world.attachments[contact.a].restitution,
        world.attachments[contact.b].restitution,
    )
    if len(world.pair_rules):
        into.friction = friction_by_rule(world, contact.a, contact.b)
    if world.settings.has_moving_surfaces:
        into.velocity_b = surface_velocity(world, contact.b, contact.point_b, contact.normal)
    return contact.next, _structure_of(world, contact.next)


@inline
def _add_blocks(world: World, row: Row, a: int, b: int, point_a: Vec3, point_b: Vec3) -> None:
    """Of a contact between two carriers. A robot that touches itself has one Jacobian, the difference of two."""
    first, second = world.attachments[a], world.attachments[b]
    if first.actor == second.actor:
        one, other = world.mountings[first.carrier].last_triple, world.mountings[second.carrier].last_triple
        clear_jacobian(world, one, other)
        add_point_jacobian(world, first.carrier, row.frame, point_a)
        add_point_jacobian(world, second.carrier, -row.frame, point_b)
        add_whitened_blocks(world, one, other, renumbering(world, first.actor))
    else:
        row.lever_a = _add_side(world, a, row.frame, point_a)
        if second.actor != NONE:
            row.lever_b = _add_side(world, b, -row.frame, point_b)


@inline
def _add_side(world: World, collider: int, frame: Mat3, point: Vec3) -> Vec3:
    """The blocks of one actor. Gives the lever from its carrier's origin."""
    island, held = world.island, world.attachments[collider]
    lever = point - world.carriers[held.carrier].position
    if held.actor < len(world.bodies):
        island.blocks.resize((first := len(island.blocks)) + 2)
        set_rigid_blocks(island, first, island.movers[world.actors[held.actor].mover], frame, lever)
    else:
        triple = world.mountings[held.carrier].last_triple
        clear_jacobian(world, triple, NONE)
        add_point_jacobian(world, held.carrier, frame, point)
        add_whitened_blocks(world, triple, NONE, renumbering(world, held.actor))
    return lever


@procedure
def add_contact_rows(world: World, index: int) -> None:
    """Of an island's contacts from this one on. Lanes share a row where their next contacts join the same carriers."""
    island, contact = world.island, world.gathered
    structure, last = _first_structure(world, index), NONE
    first_sibling = 0
    while structure != END:
        shared = lowest(structure)
        first_sibling, last = first_sibling if shared == last else len(island.rows), shared
        if structure == shared:
            a, b = colliders_in(shared)
            first, second = world.attachments[a], world.attachments[b]
            mover_b = NONE if second.actor == NONE else world.actors[second.actor].mover
            row = begin_row(island.rows, island.blocks, CONTACT, world.actors[first.actor].mover, mover_b)
            row.source, row.first_sibling, row.collider_a, row.collider_b = index, first_sibling, a, b
            for sibling in range(first_sibling, len(island.rows)):
                island.rows[sibling].end_sibling = len(island.rows)
            index, structure = _copy_contact(world, index)
            describe_contact(row, contact.normal, contact.gap, contact.thinner, contact.impulse)
            row.hold, row.drift = contact.hold, row.frame @ contact.drift
            row.allowed_drift = allowed_drift(contact.smaller, b < world.space.first_moving)
            if world.settings.has_moving_surfaces and second.actor == NONE:
                row.prescribed = -(row.frame @ contact.velocity_b)
            row.friction, row.restitution, row.shape = contact.friction, contact.restitution, contact.shape
            row.pair, row.offset = (
                first.carrier * len(world.carriers) + second.carrier,
                contact.point_a - contact.point_b,
            )
            row.is_articulated = max(first.actor, second.actor) >= len(world.bodies)
            _add_blocks(world, row, a, b, contact.point_a, contact.point_b)
            row.end_block = len(island.blocks)
            finish_row(row, island.blocks)


@lane_by_lane
def _keep_contact_impulses(world: World) -> None:
    island = world.island
    for row in island.rows:
        if row.kind == TURNING:
            contact, is_uncorrected = (
                world.found[row.source],
                (row.holds_normal | row.holds_tangents) & (not island.is_pushed_out),
            )
            contact.turning_impulse = row.frame.T @ row.impulse * row.length
            contact.turning_drift = row.frame.T @ row.correction / row.length if is_uncorrected else ZERO
        elif row.kind == CONTACT:
            contact = world.found[row.source]
            contact.impulse = row.frame.T @ row.impulse
            contact.impact_impulse = row.frame.T @ row.impact_impulse if island.has_impacts else ZERO
            contact.next_hold = row.next_hold
            if row.next_hold == ANCHORED:
                set_anchors(world, contact, row.frame.T @ anchor_offset(row, island.end_share, island.dt))


@procedure
def keep_impulses(world: World) -> bool:
    """Of the solved island. Gives whether any contact is loaded."""
    is_loaded = False
    for row in world.island.rows:
        if row.kind == CONTACT:
            is_loaded |= row.impulse.x > 0
        elif row.kind != TURNING:
            world.next_joint_impulses[row.slot] = row.impulse.x
    _keep_contact_impulses(world)
    return is_loaded
