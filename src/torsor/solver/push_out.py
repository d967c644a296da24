"""Correcting positions without giving any velocity: out of overlap, and back to where sticking points are anchored.

The rows are solved again, for displacements in place of velocities. Reported forces never see this. A row that is
*held* pulls as well as pushes, and has no limit of friction; holding.py says which are. The others only push, and have
no friction. If the held points cannot all stay, as when a resting box is pushed out of a wall, they are let go.
"""

import math

from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, maximum, minimum, where
from torsor.constraints.row import CONTACT, LIMIT, TURNING, Row, has_gap, is_closed
from torsor.constraints.sticking import ANCHORED, APART, TOUCHING, expected_drift, expected_opening
from torsor.solver import tolerances
from torsor.solver.holding import hold_contact, hold_turning, is_shallow
from torsor.solver.island import Island, normal_velocity_of, velocity_of
from torsor.solver.newton import newton
from torsor.solver.skyline import arrange
from torsor.solver.sweeps import relax
from torsor.solver.tolerances import ALLOWED_DEPTH, PARTING_STEPS, PUSH_OUT_RATE, PUSH_OUT_SWEEPS, PUSH_OUT_TOLERANCE
from torsor.spatial.vectors import ZERO, Vec3


def _allowance(row: Row, gap: Scalar, u: Scalar, dt: Scalar) -> Scalar:
    """How far the row may close, or must open if negative, from its gap and velocity at the end of the step.

    Bodies that are parting by themselves are left to it, since a push changes their energy and angular momentum.
    """
    wanted = (gap + ALLOWED_DEPTH / 2 * row.slop) * minimum(PUSH_OUT_RATE * dt, 1 / 2)
    return where(gap > 0, gap, minimum(wanted + maximum(u, 0) * (PARTING_STEPS * dt), 0))


@inline
def _gap_at_end(island: Island, row: Row, u: float) -> float:
    """From its normal velocity there."""
    gap: float = row.gap + (row.start.x + (u - row.start.x) * island.end_share) * island.dt
    if island.has_impacts:
        for block in island.blocks[row.first_block : row.end_block]:
            gap += (block.Y @ island.triples[block.triple].impact_shift).x
    elif row.kind == CONTACT:
        gap += expected_opening(row, island.dt)
    return gap


@inline
def _find_errors(island: Island) -> tuple[bool, bool, bool]:
    """Gives whether a push is needed, whether that is for more than drift, and whether any row is held."""
    needs_push, is_buried, holds, energy, mass = False, False, False, 0.0, 0.0
    island.can_hold = (not island.has_impacts) & (island.residual <= tolerances.SLIDING_TOLERANCE * island.scale)
    for triple in island.triples:
        triple.displacement = (
            triple.impact_shift + (triple.start + (triple.velocity - triple.start) * island.end_share) * island.dt
        )
        energy += triple.velocity.dot(triple.velocity)
    for mover in island.movers:
        mass += mover.mass
    island.is_moving = energy > mass * (tolerances.STILL * island.scale) ** 2
    for row in island.rows:
        row.holds_normal, row.holds_tangents, row.allowance = False, False, 0
        if has_gap(row):
            can_touch = row.kind == CONTACT and is_closed(row)
            u = velocity_of(island, row) if can_touch else Vec3(normal_velocity_of(island, row), 0, 0)
            u -= Vec3(row.bias.x - row.prescribed.x, 0, 0)
            gap = _gap_at_end(island, row, u.x)
            row.allowance = allowance = _allowance(row, gap, u.x, island.dt)
            is_deep = (gap < -ALLOWED_DEPTH * row.slop) & (allowance < 0) & (row.normal_step > 0)
            row.next_hold = APART
            if can_touch:
                needs_push |= hold_contact(island, row, gap, u)
                holds |= row.holds_normal
            needs_push |= is_deep
            is_buried |= is_deep & (not (row.kind == CONTACT and row.hold != APART and is_shallow(row, gap, island.dt)))
        elif row.kind == TURNING:
            needs_push |= hold_turning(island, row)
    return needs_push, is_buried, holds


@inline
def _pose_problem(island: Island) -> float:
    """Give the rows the laws and the biases of push-out. Gives the largest push that one needs."""
    most = 0.0
    for triple in island.triples:
        triple.velocity = ZERO
    for row in island.rows:
        is_held = row.holds_normal | row.holds_tangents
        row.impulse, row.friction, row.grip = ZERO, 0, where(row.holds_tangents, math.inf, 0)
        row.bias = Vec3.where(is_held, row.correction, Vec3(row.allowance, 0, 0))
        row.lowest = where(row.holds_normal, -math.inf, 0)
        row.highest = where(row.holds_normal | has_gap(row), math.inf, 0)
        most = max(most, where(is_held, row.bias.norm(), -row.allowance))
    return most


@inline
def _give_way_to_limits(island: Island, tolerance: float) -> None:
    """An overlap that cannot be parted within the joints' limits stays. Its pushes are frozen while theirs go on."""
    has_limits = False
    for row in island.rows:
        has_limits |= row.kind == LIMIT
        if row.kind == CONTACT:
            row.lowest = row.highest = row.impulse.x
    if has_limits:
        relax(island, tolerance, PUSH_OUT_SWEEPS, PUSH_OUT_SWEEPS, exactly=False)


@procedure
def _find_pushes(island: Island, holds: bool) -> float:
    """Gives their residual, against the largest. Sweeps alone would move light fingers, and not their heavy load."""
    most = _pose_problem(island)
    enough = tolerances.DISAGREEMENT * most
    island.residual = relax(island, PUSH_OUT_TOLERANCE * most, PUSH_OUT_SWEEPS, PUSH_OUT_SWEEPS, exactly=False)
    if holds & island.is_small & (island.residual > enough):
        arrange(island)
        newton(island, enough, tolerances.PUSH_OUT_NEWTON_STEPS, afresh=True)
    if (not holds) & (island.residual > enough):
        _give_way_to_limits(island, PUSH_OUT_TOLERANCE * most)
    return island.residual / most if most > 0 else 0.0


@inline
def _set_solution_aside(island: Island) -> None:
    for triple in island.triples:
        triple.solved = triple.velocity
    for row in island.rows:
        row.solved = row.impulse


@inline
def _take_solution_back(island: Island) -> None:
    for triple in island.triples:
        triple.push, triple.velocity = triple.velocity, triple.solved
    for row in island.rows:
        row.impulse = row.solved


@inline
def _let_go(island: Island) -> None:
    for row in island.rows:
        row.holds_normal = row.holds_tangents = False
        if row.kind == CONTACT:
            row.next_hold = min(row.next_hold, TOUCHING)


@inline
def _move_anchors(island: Island) -> None:
    """To where the pushes leave their points, since they cannot all be brought back."""
    for row in island.rows:
        if row.kind == CONTACT and row.hold == ANCHORED:
            row.drift -= expected_drift(row, island.end_share, island.dt) + velocity_of(island, row) - row.bias


@procedure
def push_out(island: Island) -> None:
    """Leaves `is_pushed_out`, the triples' `push` and the contacts' `next_hold`. It spoils the rows' laws."""
    needs_push, is_buried, holds = _find_errors(island)
    if needs_push:
        island.is_pushed_out, residual = True, island.residual
        _set_solution_aside(island)
        if (disagreement := _find_pushes(island, holds)) > tolerances.DISAGREEMENT and holds:
            if is_buried | (disagreement > 1):
                _let_go(island)
                _find_pushes(island, holds=False)
            else:
                _move_anchors(island)
        _take_solution_back(island)
        island.residual = residual
