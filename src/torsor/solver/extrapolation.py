"""Going on from a sweep's result towards where the sweeps are leading.

A sweep maps impulses x to g, and its *move* f = g - x vanishes at the solution. While no row changes between sticking,
sliding and parting, that map is nearly affine, so the last changes Δf and Δg predict how f depends on g. A small island
uses Anderson's method (1965) on the last two: it goes to g - γ₁ Δ₁g - γ₂ Δ₂g, with the γ that make f - γ₁ Δ₁f - γ₂ Δ₂f
least. Velocities are linear in impulses, so they follow with the same γ.

In a heap some row changes in every sweep. There γ₁ = -‖f‖² / ‖last f‖², as in the nonsmooth conjugate gradients of
Silcowitz, Niebe and Erleben (2010). All norms weigh an impulse by its row's Kₓₓ.
"""

import math
from collections.abc import Callable, Iterator

from torsor.compiler.notation import inline
from torsor.compiler.scalar import where
from torsor.compiler.width import by_width
from torsor.constraints.row import CONTACT, Row, SweepHistory, has_tangents
from torsor.contact.impact_laws import tangential_size
from torsor.solver.island import Island, apply_impulse
from torsor.spatial.vectors import ZERO, Vec3

_GROWTH = 2  # of ‖f‖² in one sweep: more, and the history no longer describes the map
_INDEPENDENT = by_width(1e-10, 1e-5)  # the squared sine between two changes, under which only the later is used
_FAR = 4  # moves. A longer step stops where the first row reaches a bound, which the map cannot foresee
_FURTHEST = 1000  # moves. Where friction locks a joint, impulses can cancel each other at any size, and would run away
_INSIDE = by_width(1e-9, 1e-5)  # of λₓ: friction nearer to the cone is on it


@inline
def begin_history(island: Island) -> None:
    """After the first sweep."""
    size = 0.0
    for row in island.rows:
        row.last_move = move = row.impulse - row.before_sweep
        row.before_sweep = row.history.result = row.impulse
        row.move_change = row.history.change = ZERO
        size += move.dot(move) * row.K.rows[0][0]
    for triple in island.triples:
        triple.history.result, triple.history.change = triple.velocity, ZERO
    island.depth, island.move_size, island.change_size = 0, size, 0


def _step(history: SweepHistory, first: float, second: float) -> Vec3:
    return history.change * -first - history.earlier_change * second


def _whole(vector: Vec3) -> Vec3:
    return vector


def _normal(vector: Vec3) -> Vec3:
    """All that a joint's row has. The compiler then leaves out the arithmetic of the tangents."""
    return Vec3(vector.x, 0, 0)


@inline
def _moving_rows(island: Island) -> Iterator[tuple[Row, Callable[[Vec3], Vec3]]]:
    """Each with the part of its vectors that it uses."""
    for row in island.rows:
        if not row.is_idle:
            if has_tangents(row):
                yield row, _whole
            else:
                yield row, _normal


@inline
def _share_within_bounds(row: Row, step: Vec3) -> float:
    """How much of a step a row can take before it reaches a bound that it is not at yet."""
    old, new, share = row.impulse, row.impulse + step, 1.0
    if (old.x > row.lowest) & (old.x < row.highest) & ((new.x < row.lowest) | (new.x > row.highest)):
        share = (where(step.x < 0, row.lowest, row.highest) - old.x) / step.x
    if row.kind == CONTACT:
        slack, new_slack = row.friction * old.x - tangential_size(old), row.friction * new.x - tangential_size(new)
        share = min(share, where((slack > _INSIDE * old.x) & (new_slack < 0), slack / (slack - new_slack), 1))
    return share


@inline
def extrapolate(island: Island, afresh: bool) -> None:
    """After each later sweep. `afresh` says that the history is of no use."""
    size, latest, mixed, first_fit, second_fit, first_reach, second_reach = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row, used in _moving_rows(island):
        history, result, weight = row.history, used(row.impulse), row.K.rows[0][0]
        move = result - used(row.before_sweep)
        change, earlier, weighted = move - used(row.last_move), used(row.move_change), move * weight
        gain, earlier_gain = result - used(history.result), used(history.change)
        row.last_move, row.move_change = move, change
        history.result, history.change, history.earlier_change = result, gain, earlier_gain
        size, latest = size + move.dot(weighted), latest + change.dot(change) * weight
        mixed, first_fit = mixed + change.dot(earlier) * weight, first_fit + change.dot(weighted)
        second_fit, first_reach = second_fit + earlier.dot(weighted), first_reach + gain.dot(weighted)
        second_reach += earlier_gain.dot(weighted)

    depth = where(afresh | (size > _GROWTH * island.move_size) | (not latest > 0), 0, island.depth + 1)
    determinant = latest * island.change_size - mixed * mixed
    has_two = island.is_small & (depth > 1) & (determinant > _INDEPENDENT * latest * island.change_size)
    second = where(has_two, (latest * second_fit - mixed * first_fit) / determinant, 0)
    first = where(
        island.is_small,
        (first_fit - mixed * second) / latest,
        where(size < island.move_size, -size / island.move_size, 0),
    )
    first = where(depth > 0, first, 0)

    reach = -(first * first_reach + second * second_reach)  # the step along the move, times the move's length
    if island.is_small & (abs(reach) > _FAR * size):
        # Far back against the move lies a fixed point that the sweeps are leaving. They are bound for the other side.
        share, length, sign = 1.0, 0.0, where(reach < 0, -1, 1)
        for row, used in _moving_rows(island):
            step = used(_step(row.history, first * sign, second * sign))
            share, length = min(share, _share_within_bounds(row, step)), length + step.dot(step) * row.K.rows[0][0]
        share = min(share, _FURTHEST * math.sqrt(size / length))
        first, second = first * (share * sign), second * (share * sign)
        depth = where((share < 1) | (reach < 0), -1, depth)
    island.depth, island.move_size, island.change_size = depth, size, latest

    # With larger γ the velocities' own history would magnify its rounding at every sweep, so they follow the impulses.
    is_long = abs(first) + abs(second) > 1
    for row, used in _moving_rows(island):
        row.impulse = row.before_sweep = used(row.impulse + _step(row.history, first, second))
    for triple in island.triples:
        history, result = triple.history, triple.velocity
        gain, earlier_gain = result - history.result, history.change
        history.result, history.change = result, gain
        triple.velocity = Vec3.where(is_long, result, result - gain * first - earlier_gain * second)
    if is_long:
        for row, used in _moving_rows(island):
            apply_impulse(island, row, used(_step(row.history, first, second)))
