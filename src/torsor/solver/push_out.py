"""Taking bodies out of overlap by moving them, without giving them any velocity.

The rows are solved again, without friction, for displacements in place of velocities. Reported forces never see this.
"""

from torsor.compiler.notation import procedure
from torsor.compiler.scalar import Scalar, maximum, minimum, where
from torsor.constraints.row import DRY_FRICTION, Row
from torsor.solver.island import Island
from torsor.solver.sweeps import relax, restore_iterate, save_iterate
from torsor.solver.tolerances import ALLOWED_DEPTH, PARTING_STEPS, PUSH_OUT_RATE, PUSH_OUT_SWEEPS, PUSH_OUT_TOLERANCE
from torsor.spatial.vectors import ZERO, Vec3


def _allowance(row: Row, gap: Scalar, u: Scalar, dt: Scalar) -> Scalar:
    """How far the row may close, or must open if negative, from its gap and velocity at the end of the step.

    Bodies that are parting by themselves are left to it, since a push changes their energy and angular momentum.
    """
    wanted = (gap + ALLOWED_DEPTH / 2 * row.slop) * minimum(PUSH_OUT_RATE * dt, 1 / 2)
    return where(gap > 0, gap, minimum(wanted + maximum(u, 0) * (PARTING_STEPS * dt), 0))


@procedure
def push_out(island: Island) -> None:
    """Leaves `is_pushed_out`, and then the triples' `push`. It spoils the rows' biases, bounds and friction."""
    is_deep, most = False, 0.0
    for triple in island.triples:
        triple.displacement = (
            triple.impact_shift + (triple.start + (triple.velocity - triple.start) * island.end_share) * island.dt
        )
    for row in island.rows:
        gap, u = row.gap + row.prescribed.x * island.dt, row.prescribed.x
        for block in island.blocks[row.first_block : row.end_block]:
            triple = island.triples[block.triple]
            gap, u = gap + (block.Y @ triple.displacement).x, u + (block.Y @ triple.velocity).x
        allowance = _allowance(row, gap, u, island.dt)
        row.bias = Vec3(allowance, 0, 0)
        if row.kind != DRY_FRICTION:
            most = max(most, -allowance)
            is_deep |= (gap < -ALLOWED_DEPTH * row.slop) & (allowance < 0) & (row.normal_step > 0)
    island.is_pushed_out = is_deep
    if is_deep:
        save_iterate(island)
        for triple in island.triples:
            triple.velocity = ZERO
        for row in island.rows:
            row.impulse, row.friction = ZERO, 0
            if row.kind == DRY_FRICTION:
                row.lowest = row.highest = 0
        relax(island, PUSH_OUT_TOLERANCE * most, PUSH_OUT_SWEEPS, PUSH_OUT_SWEEPS, exactly=False)
        for triple in island.triples:
            triple.push = triple.velocity
        restore_iterate(island)
