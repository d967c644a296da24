"""The rows of torsional and rolling friction: one for each contact that has either, after all the contacts' own."""

from torsor.compiler.notation import NONE, inline, lane_by_lane, procedure
from torsor.constraints.row import CONTACT, TURNING, Row, begin_row, finish_row
from torsor.constraints.turning import describe_turning, mixed_turning_friction
from torsor.simulation.step.jacobians import add_turning_jacobian, add_whitened_blocks, clear_jacobian
from torsor.simulation.step.pair_rules import rule_of
from torsor.simulation.step.rows import renumbering
from torsor.simulation.step.world import World
from torsor.spatial.vectors import Mat3


@lane_by_lane
def _copy_turning(world: World, index: int) -> tuple[float, float]:
    """Leave a contact's last angular impulse and its drift in `world.gathered`. Gives its two coefficients."""
    contact, into = world.found[index], world.gathered
    a, b = world.attachments[contact.a], world.attachments[contact.b]
    into.impulse, into.drift = contact.turning_impulse, contact.last_turning_drift
    if len(world.pair_rules):
        rule = rule_of(world, contact.a, contact.b)
        return rule.torsional_friction, rule.rolling_friction
    return (
        mixed_turning_friction(a.torsional_friction, b.torsional_friction),
        mixed_turning_friction(a.rolling_friction, b.rolling_friction),
    )


@inline
def _add_side(world: World, actor: int, carrier: int, frame: Mat3) -> None:
    if actor < len(world.bodies):
        mover, block = world.island.movers[world.actors[actor].mover], world.island.blocks.push()
        block.triple, block.Y = mover.first_triple, frame @ mover.angular
    else:
        triple = world.mountings[carrier].last_triple
        clear_jacobian(world, triple, NONE)
        add_turning_jacobian(world, carrier, frame)
        add_whitened_blocks(world, triple, NONE, renumbering(world, actor))


@inline
def _add_blocks(world: World, row: Row, a: int, b: int) -> None:
    """Of the colliders a and b."""
    first, second, frame = world.attachments[a], world.attachments[b], row.frame * row.length
    if first.actor == second.actor:
        one, other = world.mountings[first.carrier].last_triple, world.mountings[second.carrier].last_triple
        clear_jacobian(world, one, other)
        add_turning_jacobian(world, first.carrier, frame)
        add_turning_jacobian(world, second.carrier, -frame)
        add_whitened_blocks(world, one, other, renumbering(world, first.actor))
    else:
        _add_side(world, first.actor, first.carrier, frame)
        if second.actor != NONE:
            _add_side(world, second.actor, second.carrier, -frame)
        elif second.carrier < len(world.bodies):
            row.prescribed = -(frame @ world.carriers[second.carrier].motion.angular)
    row.end_block = len(world.island.blocks)


@procedure
def add_turning_rows(world: World) -> None:
    island = world.island
    for index in range(len(island.rows)):
        torsional, rolling = 0.0, 0.0
        for row in island.rows[index : index + 1]:  # in the lanes that have it
            if row.kind == CONTACT:
                torsional, rolling = _copy_turning(world, row.source)
        if torsional + rolling > 0:
            row = begin_row(island.rows, island.blocks, TURNING, island.rows[index].a, island.rows[index].b)
            partner = island.rows[index]
            row.partner, row.source = index, partner.source
            describe_turning(row, partner, torsional, rolling, world.gathered.impulse, world.gathered.drift)
            _add_blocks(world, row, partner.collider_a, partner.collider_b)
            finish_row(row, island.blocks)
