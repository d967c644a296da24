"""The rows of tendons' limits and dry friction, and of ball joints' limits.

Each is a joint's row (`constraints/limit.py`, `constraints/dry_friction.py`) with a length ℓ(q) in place of the joint's
position, so that J = ±∂ℓ/∂q. A ball joint's length is its angle from neutral, and J is the axis of that turn. A length
is not linear in q, so how near it may come to a limit is hard to foresee, and the rows are always there.
"""

from torsor.compiler.notation import NONE, inline
from torsor.constraints.dry_friction import describe_dry_friction
from torsor.constraints.limit import describe_limit
from torsor.constraints.row import DRY_FRICTION, LIMIT, begin_row, finish_row
from torsor.simulation.step.jacobians import whiten
from torsor.simulation.step.mechanisms.placing import add_slopes
from torsor.simulation.step.mechanisms.records import Stop
from torsor.simulation.step.world import FRICTION, UPPER_LIMIT, World


@inline
def _depends_on_q(world: World, stop: Stop) -> bool:
    work, steepest = world.mechanisms, 0.0
    for term in work.terms[stop.pattern.first_term : stop.pattern.end_term]:
        steepest = max(steepest, abs(work.slopes[term.source]))
    return steepest > 0


@inline
def add_stop(world: World, stop: Stop, offset: int) -> None:
    """After the members have been placed at the start. `offset` takes the mechanism's triples to the island's."""
    island, work, last_impulse = world.island, world.mechanisms, world.next_joint_impulses[stop.slot]
    world.next_joint_impulses[stop.slot] = 0
    if _depends_on_q(world, stop):
        actor, sign = world.actors[stop.actor], -1.0 if stop.which == UPPER_LIMIT else 1.0
        kind = DRY_FRICTION if stop.which == FRICTION else LIMIT
        row = begin_row(island.rows, island.blocks, kind, actor.mover, NONE)
        add_slopes(world, stop.pattern, sign, sign)
        for place in work.block_places[stop.pattern.first_block : stop.pattern.end_block]:
            block = island.blocks.push()
            block.triple, block.Y = place.triple + offset, whiten(world, place.source)
        row.end_block, row.slot, row.is_articulated = len(island.blocks), stop.slot, True
        finish_row(row, island.blocks)
        row.weight = row.normal_step / actor.mass if row.normal_step > 0 else 1.0
        if stop.which == FRICTION:
            describe_dry_friction(row, stop.value, world.settings.dt, last_impulse)
        else:
            describe_limit(row, sign * (work.lengths[stop.length] - stop.value), last_impulse)
