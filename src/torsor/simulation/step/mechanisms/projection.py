"""A mechanism's equalities as Y z + bias = 0, and the projection of its triples onto that."""

import math

from torsor.compiler.notation import Shared, Span, inline, procedure
from torsor.constraints.equality import independent_root, least_independent, with_unit_pivots
from torsor.constraints.softness import soft_rows
from torsor.constraints.spring import spring_rows
from torsor.simulation.step.mechanisms.placing import describe
from torsor.simulation.step.mechanisms.records import COUPLING, SPRING, IslandPart, Linearisation, Mechanism
from torsor.simulation.step.world import World
from torsor.solver.island import Skyline
from torsor.solver.skyline import factorise_rows, inverse_root, substitute_rows
from torsor.spatial.vectors import IDENTITY, ZERO, ZERO_MATRIX, Mat3, Vec3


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


def _independent_root(rest: Mat3) -> Mat3:
    return independent_root(rest, inverse_root)


@inline
def _scale_rigid_rows(world: World, mechanism: Mechanism, turn: float, into: Linearisation) -> None:
    """Leave out the directions that repeat earlier rows."""
    work, matrix = world.mechanisms, world.mechanisms.geometric
    for index in range(mechanism.first_equality, mechanism.first_soft):
        pattern, squares = work.equalities[index].pattern, 0.0
        for J in work.geometric_blocks[pattern.first_block : pattern.end_block]:
            squares += (J @ J.T).trace()
        scale = 1 / least_independent(math.sqrt(squares), mechanism.size, turn)
        for k in range(pattern.first_block, pattern.end_block):
            work.geometric_blocks[k] *= scale
    _assemble(world, mechanism, mechanism.first_soft, mechanism.first_soft_product, work.geometric_blocks, matrix)
    factorise_rows(matrix, mechanism.first_equality, mechanism.first_soft, _independent_root)
    for index in range(mechanism.first_equality, mechanism.first_soft):
        rows = into.rows[index]
        rows.scaling = matrix.blocks[matrix.row_start[index] + index]
        rows.bias = rows.scaling @ rows.prescribed


@inline
def _scale_soft_rows(world: World, index: int, part: IslandPart) -> None:
    """At mid-step, from the velocities at the start."""
    work, dt = world.mechanisms, world.settings.dt
    equality, rows = work.equalities[index], work.middle.rows[index]
    start, K = rows.prescribed, ZERO_MATRIX
    for k in range(equality.pattern.first_block, equality.pattern.end_block):
        Y = work.middle.blocks[k]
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
    work, first, end = world.mechanisms, mechanism.first_equality, mechanism.end_equality
    for index in range(first, end):
        describe(world, index, share * world.settings.dt, into.rows[index], into.blocks)
    _scale_rigid_rows(world, mechanism, part.turn, into)
    for index in range(mechanism.first_soft, end):
        if 0 < share < 1:
            _scale_soft_rows(world, index, part)
        into.rows[index].scaling, into.rows[index].bias = work.middle.rows[index].scaling, work.middle.rows[index].bias
    for index in range(first, end):
        pattern = work.equalities[index].pattern
        for k in range(pattern.first_block, pattern.end_block):
            into.blocks[k] = into.rows[index].scaling @ into.blocks[k]
        if index >= mechanism.first_soft:
            into.blocks[pattern.end_block - 1] = IDENTITY
    _assemble(world, mechanism, end, mechanism.end_product, into.blocks, into.K)
    for index in range(first, end):
        diagonal = into.K.row_start[index] + index
        into.K.blocks[diagonal] = with_unit_pivots(into.K.blocks[diagonal])
    factorise_rows(into.K, first, end, inverse_root)


@procedure
def rate_of(world: World, at: Linearisation, index: Shared[int], z: Span[Vec3]) -> Vec3:
    """Y z, for one equality."""
    work, rate = world.mechanisms, ZERO
    pattern = work.equalities[index].pattern
    for k in range(pattern.first_block, pattern.end_block):
        rate += at.blocks[k] @ z[work.block_places[k].triple]
    return rate


@procedure
def cancel(world: World, mechanism: Mechanism, at: Linearisation, z: Span[Vec3]) -> None:
    """Take errors e from `K.solution`, leave K⁻¹ e there, and take Yᵀ K⁻¹ e from z: the least change that undoes e."""
    work = world.mechanisms
    substitute_rows(at.K, mechanism.first_equality, mechanism.end_equality)
    for index in range(mechanism.first_equality, mechanism.end_equality):
        pattern, multiplier = work.equalities[index].pattern, at.K.solution[index]
        for k in range(pattern.first_block, pattern.end_block):
            z[work.block_places[k].triple] -= at.blocks[k].T @ multiplier


@procedure
def project(world: World, mechanism: Mechanism, at: Linearisation, z: Span[Vec3], is_velocity: Shared[bool]) -> float:
    """A velocity onto Y z + bias = 0, and a row y onto Y y = 0. For a row, it gives what the biases add to its u."""
    for index in range(mechanism.first_equality, mechanism.end_equality):
        at.K.solution[index] = rate_of(world, at, index, z) + (at.rows[index].bias if is_velocity else ZERO)
    cancel(world, mechanism, at, z)
    added = 0.0
    for index in range(mechanism.first_equality, mechanism.end_equality):
        added -= at.K.solution[index].dot(at.rows[index].bias)
    return added
