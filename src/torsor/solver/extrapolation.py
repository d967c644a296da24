"""Going on from a sweep's result towards where the sweeps are leading.

A sweep maps impulses x to g, and its *move* f = g - x vanishes at the solution. While no row changes between sticking,
sliding and parting, that map is nearly affine, so the last changes Δf and Δg predict how f depends on g. A small island
uses Anderson's method (1965) on the last two: it goes to g - γ₁ Δ₁g - γ₂ Δ₂g, with the γ that make f - γ₁ Δ₁f - γ₂ Δ₂f
least. Velocities are linear in impulses, so they follow with the same γ.

In a heap some row changes in every sweep. There γ₁ = -‖f‖² / ‖last f‖², as in the nonsmooth conjugate gradients of
Silcowitz, Niebe and Erleben (2010). All norms weigh an impulse by its row's Kₓₓ.
"""

import math

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, minimum, where
from torsor.constraints.row import CONTACT, History, Row
from torsor.contact.impact_laws import tangential_size
from torsor.solver.island import Island
from torsor.spatial.vectors import ZERO, Vec3

_GROWTH = 2  # of ‖f‖² in one sweep: more, and the history no longer describes the map
_INDEPENDENT = 1e-10  # the squared sine between two changes, under which only the later is used
_FAR = 4  # moves. A longer step stops where the first row reaches a bound, which the map cannot foresee
_FURTHEST = 1000  # moves. Where friction locks a joint, impulses can cancel each other at any size, and would run away
_INSIDE = 1e-9  # of λₓ: friction nearer to the cone is on it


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


@inline
def _remember(history: History, result: Vec3) -> None:
    history.result, history.change, history.earlier_change = result, result - history.result, history.change


def _step(history: History, first: float, second: float) -> Vec3:
    return history.change * -first - history.earlier_change * second


def _share_within_bounds(row: Row, step: Vec3) -> Scalar:
    """How much of a step a row can take before it reaches a bound that it is not at yet."""
    old, new = row.impulse, row.impulse + step
    bound = where(step.x < 0, row.lowest, row.highest)
    crosses = (old.x > row.lowest) & (old.x < row.highest) & ((new.x < row.lowest) | (new.x > row.highest))
    slack, new_slack = (row.friction * each.x - tangential_size(each) for each in (old, new))
    leaves_cone = (row.kind == CONTACT) & (slack > _INSIDE * old.x) & (new_slack < 0)
    return minimum(where(crosses, (bound - old.x) / step.x, 1), where(leaves_cone, slack / (slack - new_slack), 1))


@inline
def extrapolate(island: Island, afresh: bool) -> None:
    """After each later sweep. `afresh` says that the history is of no use."""
    size, latest, mixed, first_fit, second_fit, first_reach, second_reach = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in island.rows:
        if not row.is_idle:
            move, weight = row.impulse - row.before_sweep, row.K.rows[0][0]
            change, earlier, weighted = move - row.last_move, row.move_change, move * weight
            row.last_move, row.move_change = move, change
            _remember(row.history, row.impulse)
            size, latest = size + move.dot(weighted), latest + change.dot(change) * weight
            mixed, first_fit = mixed + change.dot(earlier) * weight, first_fit + change.dot(weighted)
            second_fit, first_reach = second_fit + earlier.dot(weighted), first_reach + row.history.change.dot(weighted)
            second_reach += row.history.earlier_change.dot(weighted)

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
        for row in island.rows:
            if not row.is_idle:
                step = _step(row.history, first * sign, second * sign)
                share, length = min(share, _share_within_bounds(row, step)), length + step.dot(step) * row.K.rows[0][0]
        share = min(share, _FURTHEST * math.sqrt(size / length))
        first, second = first * (share * sign), second * (share * sign)
        depth = where((share < 1) | (reach < 0), -1, depth)
    island.depth, island.move_size, island.change_size = depth, size, latest

    for row in island.rows:
        if not row.is_idle:
            row.impulse = row.before_sweep = row.impulse + _step(row.history, first, second)
    for triple in island.triples:
        _remember(triple.history, triple.velocity)
        triple.velocity += _step(triple.history, first, second)
