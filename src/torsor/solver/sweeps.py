"""Projected Gauss-Seidel: each row in turn gets the impulse that suits what the others have."""

import math

from torsor.compiler.notation import Shared, inline, procedure
from torsor.compiler.scalar import Scalar, Truth, logb, maximum, sqrt, where
from torsor.constraints.contact import exact_update, projected_update
from torsor.constraints.row import CONTACT, Row, has_tangents, joint_update, step_sizes
from torsor.solver.extrapolation import begin_history, extrapolate
from torsor.solver.island import Island, apply_impulse, free_path, normal_velocity_of, update_bounds, velocity_of
from torsor.solver.tolerances import CAUTION
from torsor.spatial.vectors import Vec3

# Idle rows are looked at only in every so many sweeps. So often, too, a small island moves load between points that
# both carry some; but no more after the first time, if none were alike.
_THOROUGH_EVERY = 3
_FIRST_SWEEPS = 6  # in which a small island with a robot looks at every row. One without always does
_ALIKE = 0.1  # of Kₓₓ: two points whose difference responds less share their load too slowly by themselves


@inline
def _update_contact(island: Island, row: Row, exactly: bool) -> float:
    u = velocity_of(island, row)
    is_exact = exactly and row.is_articulated and row.kind == CONTACT
    impulse, change = exact_update(row, u) if is_exact else projected_update(row, u)
    move, row.impulse = impulse - row.impulse, impulse
    apply_impulse(island, row, move)
    return change


@inline
def _update_joint_row(island: Island, row: Row) -> float:
    """It has one direction, and skips the arithmetic of the other two. Mostly it stays at a bound."""
    impulse, change = joint_update(row, Vec3(normal_velocity_of(island, row), 0, 0))
    if (move := impulse.x - row.impulse.x) != 0:
        row.impulse, row.is_idle = impulse, False
        apply_impulse(island, row, Vec3(move, 0, 0))
    return float(change)


@inline
def update_row(island: Island, row: Row) -> float:
    """Give the row the impulse that suits the present velocities. Gives the square of its residual before that."""
    return _update_contact(island, row, False) if row.kind == CONTACT else _update_joint_row(island, row)


@procedure
def _take_load(island: Island, row: Row, sibling: Row) -> bool:
    """If a sibling is parting faster than this row, move its impulse here until they agree. Gives whether all moved.

    Points of one manifold can be so near each other that their rows are nearly the same, as on a finely rounded foot.
    Sweeps would pass the load from one to the other in hundreds of small steps; this does it in one.
    """
    lag, response, load = sibling.bias.x - row.bias.x, 0.0, sibling.impulse
    for k, block in enumerate(island.blocks[row.first_block : row.end_block]):
        difference = block.Y - island.blocks[sibling.first_block + k].Y
        lag -= (difference @ island.triples[block.triple].velocity).x
        response += (difference @ (difference.T @ load)).x
    is_alike = abs(response) < _ALIKE * load.x * sibling.K.rows[0][0]
    island.has_alike_points |= is_alike
    if not (lag > 0) & (is_alike | ((response > 0) & (response <= lag))):
        return False
    moved = load * where(response <= lag, 1, lag / response)
    row.impulse, sibling.impulse = row.impulse + moved, load - moved
    for k, block in enumerate(island.blocks[row.first_block : row.end_block]):
        island.triples[block.triple].velocity += (block.Y - island.blocks[sibling.first_block + k].Y).T @ moved
    return bool(response <= lag)


def _is_engaged(row: Row) -> Truth:
    """Of a row with tangents: whether it has a load, or may have an impulse without one."""
    return (row.impulse.x != 0) | (row.grip > 0) | (row.lowest < 0)


@inline
def _sweep(island: Island, moves_load: bool, visits_idle: bool, exactly: bool) -> tuple[float, bool]:
    """Update the rows in turn. Gives the largest square of a residual, and whether a point gave up all its load."""
    largest, is_rearranged = 0.0, False
    for index, row in enumerate(island.rows):
        if row.is_idle & (not visits_idle):
            continue
        if not has_tangents(row):
            largest = max(largest, _update_joint_row(island, row))
            continue
        update_bounds(island, row)
        is_due = is_engaged = _is_engaged(row)
        if not is_engaged:
            is_due = (normal_velocity_of(island, row) < 0) | ((row.impulse.y != 0) | (row.impulse.z != 0))
        if is_due:
            if row.end_sibling - row.first_sibling > 1 and island.is_small & (moves_load | (not is_engaged)):
                for other, sibling in enumerate(island.rows[row.first_sibling : row.end_sibling]):
                    if row.first_sibling + other != index and (sibling.impulse.x > 0) & (sibling.shape == row.shape):
                        is_rearranged |= _take_load(island, row, sibling)
            row.is_idle, largest = False, max(largest, _update_contact(island, row, exactly))
    return largest, is_rearranged


def _is_too_slow(first: Scalar, latest: Scalar, goal: Scalar, count: Scalar, most: Scalar) -> Truth:
    """Whether a residual that fell from `first` to `latest` in `count` sweeps would miss the goal after `most`."""
    return logb(latest / first) * most > logb(goal / first) * count


@procedure
def relax(
    island: Island, tolerance: float, least: float, most: float, exactly: Shared[bool], enough: float = math.inf
) -> float:
    """Sweep until the residual is within the tolerance, and give it.

    After `least` sweeps, and once the residual is small `enough`, it goes on only while the rate so far would get there
    within `most`. A last sweep that falls short is not preceded by an extrapolation. `exactly` gives a robot's
    contacts the `exact_update`.
    """
    has_robot = False
    for row in island.rows:
        has_robot |= row.is_articulated
        row.before_sweep, row.is_idle = row.impulse, not (has_tangents(row) and _is_engaged(row))
    island.has_alike_points = False
    first, count, is_last, goal = 0.0, 0, False, tolerance * tolerance
    while True:
        turn = count % _THOROUGH_EVERY
        moves_load = (turn == _THOROUGH_EVERY - 1) & ((count < _THOROUGH_EVERY) | island.has_alike_points)
        visits_idle = is_last | (turn == 0) | (island.is_small & ((count < _FIRST_SWEEPS) | (not has_robot)))
        largest, is_rearranged = _sweep(island, moves_load, visits_idle, exactly)
        if is_last | ((not largest > goal) & visits_idle):
            return math.sqrt(largest)
        count, first = count + 1, where(count == 0, largest, first)
        is_last = (not largest > goal) | (count + 1 >= most)
        if (count + 1 >= least) & (count > 1) & (largest <= enough * enough):
            is_last |= _is_too_slow(first, largest, goal, count, most)
        if count == 1:
            begin_history(island)
        else:
            extrapolate(island, is_rearranged | is_last)


@procedure
def save_iterate(island: Island) -> None:
    for triple in island.triples:
        triple.saved = triple.velocity
    for row in island.rows:
        row.best_impulse = row.impulse


@procedure
def restore_iterate(island: Island) -> None:
    for triple in island.triples:
        triple.velocity = triple.saved
    for row in island.rows:
        row.impulse = row.best_impulse


@procedure
def trim(island: Island) -> bool:
    """If the impulses add energy, which no solution does, scale them to leave the least. Gives whether they did.

    The energy that they add is the mean of Σ λ · u without them and with them, and u is linear in their scale.
    """
    before, after = 0.0, 0.0
    for row in island.rows:
        before += row.impulse.dot(free_path(island, row)[2] - row.prescribed + row.bias)
        after += row.impulse.dot(velocity_of(island, row))
    if not (before + after > 0 and after > before):
        return False
    share = maximum(before / (before - after), 0)
    for row in island.rows:
        row.impulse *= share
    for triple in island.triples:
        triple.velocity = triple.free + (triple.velocity - triple.free) * share
    return True


def _cautious_step(row: Row) -> Scalar:
    (_, xy, xz), _, _ = row.K
    return row.normal_step / (CAUTION + row.friction * sqrt(xy * xy + xz * xz) * row.normal_step)


@procedure
def relax_cautiously(island: Island, tolerance: float, sweeps: float) -> None:
    """Sweep with short normal steps, and keep the result if its residual is less than the island's."""
    save_iterate(island)
    for row in island.rows:
        row.normal_step = _cautious_step(row)
    relax(island, tolerance / CAUTION, sweeps, sweeps, exactly=False)
    largest = 0.0
    for row in island.rows:
        row.normal_step = step_sizes(row.K)[0]
        largest = max(largest, projected_update(row, velocity_of(island, row))[1])
    if math.sqrt(largest) < island.residual:
        island.residual = math.sqrt(largest)
    else:
        restore_iterate(island)
