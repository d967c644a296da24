"""Newton's method on an augmented Lagrangian, for what sweeps solve slowly: tall stacks and great ratios of mass.

It solves z - z_free = Yᵀ λ with λ = Π(multiplier - ρ u), which is the minimum of a convex function of z, and then moves
the multipliers to λ. Π projects on the friction cone, with a fixed μ ‖uₜ‖ added to uₓ so that sliding does not lift.
For a contact that is sliding, it bounds the normal and projects the rest on a disc of fixed radius μ λₓ instead: the
cone alone is slow to stop lifting, and the disc alone slow to find what sticks. Both end at Coulomb's law.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

from torsor.compiler.notation import Shared, inline, procedure
from torsor.compiler.scalar import Scalar, clip, where
from torsor.constraints.contact import projected_update
from torsor.constraints.row import TURNING, Row, has_tangents, joint_update
from torsor.contact.impact_laws import tangential_size
from torsor.solver.island import Island, update_bounds, velocity_of
from torsor.solver.skyline import factorise, substitute
from torsor.solver.sweeps import restore_iterate, save_iterate
from torsor.solver.tolerances import PATIENCE, SLIPPING, STIFFNESS
from torsor.spatial.vectors import IDENTITY, ZERO, ZERO_MATRIX, Mat3, Vec3

_LINE_TOLERANCE = 0.01  # of the first slope
_MOST_LINE_STEPS = 30
_SETTLED = (
    1e-9  # of ρ tolerance²: a gradient this small lets the fixed terms move on, even if the multipliers are still
)


def _projection(row: Row, u: Vec3, rho: Scalar) -> tuple[Vec3, Mat3]:
    """λ, and ρ Π′. Both kinds of Π scale the tangential part, so they share one form."""
    mu, on_cone = row.friction, ~row.on_disc
    z = row.multiplier - Vec3(u.x + row.slip_term, u.y, u.z) * rho
    size = tangential_size(z)
    inverse_size = where(size > 0, 1 / size, 0)
    along = Vec3(0, z.y * inverse_size, z.z * inverse_size)
    inside = size < where(on_cone, mu * z.x, row.disc_radius)
    on_edge = on_cone & ~inside
    share = where(on_edge, 1 / (1 + mu * mu), 1)  # of the edge's squared length
    normal = clip(where(on_edge, (z.x + mu * size) * share, z.x), row.lowest, row.highest)
    kept = where(inside, 1, where(on_cone, mu * normal, row.disc_radius) * inverse_size)
    is_free = (normal > row.lowest) & (normal < row.highest)
    edge = Vec3(1, 0, 0) + along * where(on_edge, mu, 0)
    across = Mat3.diagonal(0, 1, 1) - along.outer(along) * where(inside, 0, 1)
    stiffness = edge.outer(edge) * where(is_free, rho * share, 0) + across * (kept * rho)
    return Vec3(normal, z.y * kept, z.z * kept), stiffness.mirrored()


def _joint_projection(row: Row, u: Vec3, rho: Scalar) -> tuple[Vec3, Mat3]:
    """The same for a row without tangents."""
    normal = clip(row.multiplier.x - u.x * rho, row.lowest, row.highest)
    return Vec3(normal, 0, 0), Mat3.diagonal(where((normal > row.lowest) & (normal < row.highest), rho, 0), 0, 0)


@inline
def _rows_with_laws(island: Island) -> Iterator[tuple[Row, Callable[..., Any], Callable[..., Any]]]:
    """Each with its projection and its update. A loop over them is compiled for either kind."""
    for row in island.rows:
        if has_tangents(row):
            yield row, _projection, projected_update
        else:
            yield row, _joint_projection, joint_update


@inline
def _prepare(island: Island, afresh: bool) -> float:
    """Start from the last step's velocities, or afresh from the solution's, and give ρ."""
    matrix, count, mass = island.newton, len(island.triples), 0.0
    for mover in island.movers:
        mass += mover.mass
    for triple in island.triples:
        triple.velocity = triple.velocity if afresh else triple.start
    for row in island.rows:
        row.u = velocity_of(island, row)
    matrix.blocks.resize(matrix.row_start[count - 1] + count)
    matrix.solution.resize(count)
    return STIFFNESS * mass


@procedure
def _move_multipliers(island: Island, tolerance: float) -> None:
    for row in island.rows:
        update_bounds(island, row)
        slip = tangential_size(row.u)
        row.on_disc = on_disc = (row.friction == 0) | ((row.impulse.x > 0) & (slip > SLIPPING * tolerance))
        row.multiplier, row.disc_radius = row.impulse, row.friction * row.impulse.x + row.grip
        row.slip_term = where(on_disc, 0, row.friction * slip)


@inline
def _squared_residual(island: Island, row: Row, update: Callable[..., Any]) -> float:
    """Against the law itself, and not the bounds that are being held fixed."""
    bounds = row.lowest, row.highest, row.grip
    update_bounds(island, row)
    squared: float = update(row, row.u)[1]
    if row.kind == TURNING:
        row.lowest, row.highest, row.grip = bounds
    return squared


@procedure
def _evaluate(island: Island, rho: float) -> tuple[float, float, float]:
    """Set impulses and gradients. Gives the squares of the residual, of ‖gradient‖, and of ‖λ - multiplier‖ / √ρ."""
    residual, primal, dual = 0.0, 0.0, 0.0
    for triple in island.triples:
        triple.gradient = triple.velocity - Vec3.where(
            island.is_pushed_out, ZERO, triple.free
        )  # a push starts from none
    for row, project, update in _rows_with_laws(island):
        impulse, row.stiffness = project(row, row.u, rho * row.weight)
        row.impulse = impulse
        dual += (impulse - row.multiplier).dot(impulse - row.multiplier) / (rho * row.weight)
        residual = max(residual, _squared_residual(island, row, update))
        for block in island.blocks[row.first_block : row.end_block]:
            island.triples[block.triple].gradient -= block.Y.T @ impulse
    for mover in island.movers:
        energy = 0.0
        for index in range(mover.first_triple, mover.end_triple):
            energy += island.triples[index].gradient.dot(island.triples[index].gradient)
        residual, primal = max(residual, energy / mover.mass), primal + energy
    return residual, primal, dual


@procedure
def _assemble(island: Island) -> None:
    """The lower triangle of 1 + Yᵀ ρ Π′ Y, and minus the gradient. Where a lane has no triple, they are 1 and 0."""
    matrix, triples = island.newton, island.triples
    for index in range(len(matrix.blocks)):
        matrix.blocks[index] = ZERO_MATRIX
    for place, start in enumerate(matrix.row_start):
        matrix.blocks[start + place], matrix.solution[place] = IDENTITY, ZERO
    for triple in triples:
        matrix.solution[triple.place] = -triple.gradient
    for row in island.rows:
        if row.stiffness.trace() > 0:
            for first in island.blocks[row.first_block : row.end_block]:
                i, weighted = triples[first.triple].place, first.Y.T @ row.stiffness
                for second in island.blocks[row.first_block : row.end_block]:
                    if (j := triples[second.triple].place) <= i:
                        matrix.blocks[matrix.row_start[i] + j] += weighted @ second.Y


@inline
def _take_direction(island: Island) -> tuple[float, float]:
    """Hand the solution to triples and rows. Gives the slope along it, and the curvature that the mass alone gives."""
    slope, curvature = 0.0, 0.0
    for triple in island.triples:
        triple.direction = direction = island.newton.solution[triple.place]
        slope, curvature = slope + direction.dot(triple.gradient), curvature + direction.dot(direction)
    for row in island.rows:
        change = ZERO
        for block in island.blocks[row.first_block : row.end_block]:
            change += block.Y @ island.triples[block.triple].direction
        row.u_direction = change
    return slope, curvature


@inline
def _line_search(island: Island, rho: float, first_slope: float, inertia: float) -> float:
    """The step where the slope has all but vanished, by Newton's method within a bracket."""
    step, low, high = 1.0, 0.0, math.inf
    for _ in range(_MOST_LINE_STEPS):
        slope, curvature = first_slope + step * inertia, inertia
        for row, project, _ in _rows_with_laws(island):
            impulse, stiffness = project(row, row.u + row.u_direction * step, rho * row.weight)
            slope -= (impulse - row.impulse).dot(row.u_direction)
            curvature += row.u_direction.dot(stiffness @ row.u_direction)
        if not abs(slope) > -_LINE_TOLERANCE * first_slope:
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        step -= slope / curvature
        if not low < step < high:
            step = (low + high) / 2
    return low


@procedure
def newton(island: Island, tolerance: float, most_steps: Shared[int], afresh: Shared[bool]) -> None:
    """Start from the sweeps' solution and residual, after `arrange`, and leave the best that is seen.

    `afresh` starts without multipliers.
    """
    save_iterate(island)
    rho, goal, deadline = _prepare(island, afresh), math.inf, min(PATIENCE, most_steps)
    _move_multipliers(island, tolerance)
    if afresh:
        for row in island.rows:
            row.multiplier = ZERO
    for count in range(most_steps + 1):
        squared, primal, dual = _evaluate(island, rho)
        if not primal < math.inf:  # the matrix was too ill-conditioned for the width of the reals
            break
        if math.sqrt(squared) < island.residual:
            island.residual = math.sqrt(squared)
            save_iterate(island)
        if squared < goal:
            goal, deadline = squared / 4, min(count + PATIENCE, most_steps)
        if math.sqrt(squared) <= tolerance or count == deadline:
            break
        if primal <= max(dual, _SETTLED * tolerance * tolerance * rho):
            _move_multipliers(island, tolerance)
            _evaluate(island, rho)
        _assemble(island)
        factorise(island.newton)
        substitute(island.newton)
        slope, inertia = _take_direction(island)
        step = _line_search(island, rho, slope, inertia) if slope < 0 else 0.0
        for triple in island.triples:
            triple.velocity += triple.direction * step
        for row in island.rows:
            row.u += row.u_direction * step
    restore_iterate(island)
