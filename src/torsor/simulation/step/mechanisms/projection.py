"""A mechanism's equalities as Y z + bias = 0, and the projection of its triples onto that."""

from torsor.compiler.notation import Shared, Span, by_width, inline, procedure
from torsor.constraints.softness import soft_rows
from torsor.constraints.spring import spring_rows
from torsor.dynamics.redundancy import independent_root, least_independent, with_unit_pivots
from torsor.simulation.step.mechanisms.placing import describe
from torsor.simulation.step.mechanisms.records import COUPLING, SPRING, IslandPart, Linearisation, Mechanism
from torsor.simulation.step.world import World
from torsor.solver.island import Skyline
from torsor.solver.skyline import factorise_rows, inverse_root, substitute_rows
from torsor.spatial.vectors import IDENTITY, ZERO, ZERO_MATRIX, Mat3, Vec3

_ROUNDING = by_width(0.0, 3e-3)  # the sine that J Jᵀ can resolve
_MOST_SINE = 0.1


@procedure
def _assemble(
    world: World, mechanism: Mechanism, end: Shared[int], end_product: Shared[int], blocks: Span[Mat3], matrix: Skyline
) -> None:
    """The blocks times their transpose, for the equalities before `end`."""
    for i in range(mechanism.first_equality, end):
        for j in range(matrix.first_column[i], i + 1):
            matrix.blocks[matrix.row_start[i] + j] = ZERO_MATRIX
    for product in world.mechanisms.products[mechanism.first_product : end_product]:
        matrix.blocks[product.entry] += blocks[product.left] @ blocks[product.right].T


@inline
def _scale_rigid_rows(world: World, mechanism: Mechanism, turn: float, into: Linearisation) -> None:
    """Leave out the directions that repeat earlier rows.

    Rows that are redundant on the mechanism's path are not quite so beside it, and a step that turns by θ is linearised
    at about θ² / 8 from the path.
    """
    work, sine = world.mechanisms, min(max(mechanism.misalignment, _ROUNDING) + turn * turn / 4, _MOST_SINE)
    for index in range(mechanism.first_equality, mechanism.first_soft):
        pattern, squares = work.equalities[index].pattern, 0.0
        for J in into.J[pattern.first_block : pattern.end_block]:
            squares += (J @ J.T).trace()
        into.rows[index].scale = scale = 1 / least_independent(squares, sine, mechanism.size)
        for k in range(pattern.first_block, pattern.end_block):
            into.J[k] *= scale
    _assemble(world, mechanism, mechanism.first_soft, mechanism.first_soft_product, into.J, into.G)
    factorise_rows(into.G, mechanism.first_equality, mechanism.first_soft, independent_root)
    for index in range(mechanism.first_equality, mechanism.first_soft):
        rows = into.rows[index]
        rows.scaling = into.G.blocks[into.G.row_start[index] + index] * rows.scale
        rows.bias = rows.scaling @ rows.prescribed


@inline
def _scale_soft_rows(world: World, index: int, part: IslandPart) -> None:
    """At mid-step, from the velocities at the start."""
    work, dt = world.mechanisms, world.settings.dt
    equality, rows = work.equalities[index], work.middle.rows[index]
    start, K = rows.prescribed, ZERO_MATRIX
    for k in range(equality.pattern.first_block, equality.pattern.end_block):
        Y = work.middle.unscaled[k]
        start, K = start + Y @ world.island.triples[work.block_places[k].triple + part.offset].start, K + Y @ Y.T
    if equality.kind == SPRING:
        kept, at = world.joint_impulses, equality.slot
        last_impulse = Vec3(kept[at], kept[at + 1], kept[at + 2])
        scaling, target = spring_rows(equality, work.start_gaps[index], rows.gap, start, K, last_impulse, dt)
    else:
        response = K.trace() if equality.kind == COUPLING else K.trace() / 3
        scaling, target = soft_rows(equality, rows.gap, start, response, dt)
    rows.scaling, rows.bias = scaling, scaling @ (rows.prescribed - target)


@procedure
def linearise(world: World, mechanism: Mechanism, part: IslandPart, share: Shared[float], into: Linearisation) -> None:
    """Where the members have been placed for this share of the step. Soft rows keep the scaling of its middle."""
    work = world.mechanisms
    for index in range(mechanism.first_equality, mechanism.end_equality):
        describe(world, index, share * world.settings.dt, into)
    _scale_rigid_rows(world, mechanism, part.turn, into)
    for index in range(mechanism.first_soft, mechanism.end_equality):
        if 0 < share < 1:
            _scale_soft_rows(world, index, part)
        into.rows[index].scaling, into.rows[index].bias = work.middle.rows[index].scaling, work.middle.rows[index].bias


@procedure
def factorise(world: World, mechanism: Mechanism, at: Linearisation) -> None:
    """Find Y and K, which a projection needs."""
    work, first, end = world.mechanisms, mechanism.first_equality, mechanism.end_equality
    for index in range(first, end):
        pattern = work.equalities[index].pattern
        for k in range(pattern.first_block, pattern.end_block):
            at.Y[k] = at.rows[index].scaling @ at.unscaled[k]
        if index >= mechanism.first_soft:
            at.Y[pattern.end_block - 1] = IDENTITY
    _assemble(world, mechanism, end, mechanism.end_product, at.Y, at.K)
    for index in range(first, end):
        diagonal = at.K.row_start[index] + index
        at.K.blocks[diagonal] = with_unit_pivots(at.K.blocks[diagonal])
    factorise_rows(at.K, first, end, inverse_root)


@procedure
def rate_of(world: World, index: Shared[int], blocks: Span[Mat3], z: Span[Vec3]) -> Vec3:
    """One equality's blocks times z."""
    work, rate = world.mechanisms, ZERO
    pattern = work.equalities[index].pattern
    for k in range(pattern.first_block, pattern.end_block):
        rate += blocks[k] @ z[work.block_places[k].triple]
    return rate


@procedure
def cancel(
    world: World, mechanism: Mechanism, end: Shared[int], blocks: Span[Mat3], matrix: Skyline, z: Span[Vec3]
) -> None:
    """Take Yᵀ K⁻¹ e from z, which is the least change that undoes the errors e of the equalities before `end`.

    e is taken from the matrix's `solution`, and K⁻¹ e is left there. J and G serve as well as Y and K.
    """
    work = world.mechanisms
    substitute_rows(matrix, mechanism.first_equality, end)
    for index in range(mechanism.first_equality, end):
        pattern, multiplier = work.equalities[index].pattern, matrix.solution[index]
        for k in range(pattern.first_block, pattern.end_block):
            z[work.block_places[k].triple] -= blocks[k].T @ multiplier


@procedure
def project(world: World, mechanism: Mechanism, at: Linearisation, z: Span[Vec3], is_velocity: Shared[bool]) -> float:
    """A velocity onto Y z + bias = 0, and a row y onto Y y = 0. For a row, it gives what the biases add to its u."""
    for index in range(mechanism.first_equality, mechanism.end_equality):
        at.K.solution[index] = rate_of(world, index, at.Y, z) + (at.rows[index].bias if is_velocity else ZERO)
    cancel(world, mechanism, mechanism.end_equality, at.Y, at.K, z)
    added = 0.0
    for index in range(mechanism.first_equality, mechanism.end_equality):
        added -= at.K.solution[index].dot(at.rows[index].bias)
    return added
