"""Bounces within a step, earliest first, before the solver sees it.

An impact at time t that changes a velocity by Δv is recorded as if it had happened at the start: v += Δv, and the body
is shifted by -Δv t. Its path after t is then the right one, so a bounce loses no energy to the step. The points of a
pair of rigid parts that touch at t are struck together, with those that hold either one against the fixed world.

Each world has impacts of its own, in an order of its own, so they are resolved lane by lane.
"""

import math

from torsor.compiler.notation import NONE, inline, lane_by_lane, procedure
from torsor.compiler.scalar import Scalar, Truth, maximum, sqrt, where
from torsor.compiler.width import by_width
from torsor.constraints.contact import bounces
from torsor.constraints.row import Row, finish_row, has_gap, is_regular
from torsor.contact.impact_laws import closed_form_impulse, coulomb_impulse
from torsor.solver.island import Island, apply_impulse, free_path, list_adjacent_rows, set_rigid_blocks, velocity_of
from torsor.solver.sweeps import update_row
from torsor.solver.tolerances import IMPACT_SWEEPS, IMPACT_TOLERANCE, MOST_IMPACTS
from torsor.spatial.vectors import ZERO, Vec3

_NEVER = math.inf
_ENERGY_ROUNDING = by_width(1e-13, 1e-5)
_BISECTIONS = 24
_RESTING = 1e-2  # of a step's gain in free fall: a loaded body that rises or sinks more slowly is at rest


def _path_at(gap: Scalar, start: Scalar, free: Scalar, time: Scalar, dt: Scalar) -> tuple[Scalar, Scalar]:
    """The gap and the normal velocity at a time within the step."""
    u = start + (free - start) * (time / dt)
    return gap + (start + u) * time / 2, u


def _impact_time(island: Island, row: Row, gap: Scalar, start: Scalar, free: Scalar, now: Scalar) -> Scalar:
    """The first root of gap + u t + a t²/2 from now on, if it is a bounce within the step."""
    dt = island.dt
    gap, u = _path_at(gap, start, free, now, dt)
    gap = where(gap > row.slop, gap, 0)
    speed = sqrt(maximum(u * u - 2 * gap * (free - start) / dt, 0))
    time = now + 2 * gap / (speed - u)
    return where((speed > u) & (time <= dt) & bounces(row, -speed, free - start, island.gravity, dt), time, _NEVER)


def _rests(velocity: Vec3, gain: Vec3) -> Truth:
    return abs(velocity.dot(gain)) < _RESTING * gain.dot(gain)


@inline
def _set_flight_gains(island: Island) -> None:
    """A free body's turning is left out, and one that rests on a loaded contact gains nothing."""
    for triple in island.triples:
        triple.flight_gain = triple.free - triple.start
    for mover in island.movers:
        if mover.is_rigid:
            island.triples[mover.first_triple].flight_gain = ZERO
    for row in island.rows:
        for side in (row.a, row.b):
            if side != NONE and island.movers[side].is_rigid and row.warm_start.x > 0:
                sliding = island.triples[island.movers[side].first_triple + 1]
                if _rests(sliding.start, sliding.flight_gain):
                    sliding.flight_gain = ZERO


@procedure
def _flight(island: Island, row: Row) -> tuple[float, Vec3, Vec3]:
    """As `free_path`, but the velocity changes by the flight gains."""
    gap, start, _ = free_path(island, row)
    end = start
    for block in island.blocks[row.first_block : row.end_block]:
        end += block.Y @ island.triples[block.triple].flight_gain
    return gap, start, end


@procedure
def _next_impact(island: Island, row: Row, now: float) -> float:
    if row.restitution > 0 and row.impacts < MOST_IMPACTS and row.normal_step > 0:
        gap, start, free = _flight(island, row)
        return float(_impact_time(island, row, gap, start.x, free.x, now))
    return _NEVER


@inline
def _earliest(island: Island) -> int:
    """Also drops from the queue the rows that no longer bounce."""
    best, kept = NONE, 0
    for index in island.queue:
        if island.rows[index].impact_time < _NEVER:
            island.queue[kept], kept = index, kept + 1
            if best == NONE or island.rows[index].impact_time < island.rows[best].impact_time:
                best = index
    island.queue.resize(kept)
    return best


@inline
def _join_levers(island: Island, row: Row, time: float) -> None:
    """Let the levers of two free bodies end in one point at this time, so that angular momentum is conserved."""
    a, b = island.movers[row.a], island.movers[row.b]
    first, second = island.triples[a.first_triple + 1], island.triples[b.first_triple + 1]
    apart = row.offset + (first.impact_shift + first.start * time) * a.linear
    apart -= (second.impact_shift + second.start * time) * b.linear
    row.lever_a, row.lever_b, row.offset = row.lever_a - apart / 2, row.lever_b + apart / 2, row.offset - apart
    set_rigid_blocks(island, row.first_block, a, row.frame, row.lever_a)
    set_rigid_blocks(island, row.first_block + 2, b, -row.frame, row.lever_b)
    finish_row(row, island.blocks)


@procedure
def _take_part(island: Island, index: int, time: float, is_first: bool) -> None:
    """Add the row to those that are struck, if it touches now."""
    row = island.rows[index]
    gap, start, free = _flight(island, row)
    if is_first or (has_gap(row) and _path_at(gap, start.x, free.x, time, island.dt)[0] <= row.slop):
        if row.b != NONE and not row.is_articulated:
            _join_levers(island, row, time)
            gap, start, free = _flight(island, row)
        u = start + (free - start) * (time / island.dt)
        is_bouncing = is_first or bounces(row, u.x, free.x - start.x, island.gravity, island.dt)
        row.incoming, row.rebound = (u, row.restitution * min(u.x, 0.0)) if is_bouncing else (start, 0.0)
        row.impulse, row.impacts = ZERO, row.impacts + is_bouncing
        island.struck.append(index)


@procedure
def _gather(island: Island, first: int, side: int, time: float) -> None:
    """Of one side of the first row to be struck: clear its velocities, and take the other rows that hold it."""
    mover, pair = island.movers[side], island.rows[first].pair
    for triple in island.triples[mover.first_triple : mover.end_triple]:
        triple.velocity = ZERO
    if not island.closed_form:
        for index in island.adjacent[mover.first_row : mover.end_row]:
            row = island.rows[index]
            if index != first and (row.b == NONE or (side == island.rows[first].a and row.pair == pair)):
                _take_part(island, index, time, False)


@procedure
def _strike_together(island: Island, share: float) -> bool:
    """Solve the struck rows with this share of their restitution. Gives whether that adds energy."""
    speed, gained, spent = 0.0, 0.0, 0.0
    for index in island.struck:
        row = island.rows[index]
        row.bias, speed = row.incoming + Vec3(share * row.rebound, 0, 0), max(speed, -row.incoming.x)
    for _ in range(IMPACT_SWEEPS):
        largest = 0.0
        for index in island.struck:
            largest = max(largest, update_row(island, island.rows[index]))
        if not math.sqrt(largest) > IMPACT_TOLERANCE * speed:
            break
    for index in island.struck:
        row = island.rows[index]
        gained += row.impulse.dot(row.incoming + (velocity_of(island, row) - row.bias) / 2)
        spent += abs(row.impulse.dot(row.incoming))
    return gained > _ENERGY_ROUNDING * spent


@inline
def _strike(island: Island) -> None:
    """Leave the impulses in the struck rows, and the changes of velocity in the triples.

    Where full restitution would add energy, it is the largest share that does not.
    """
    row = island.rows[island.struck[0]]
    if len(island.struck) == 1:
        if row.incoming.x < 0 and island.closed_form and is_regular(row.K):
            row.impulse = closed_form_impulse(row.K, row.incoming, row.restitution, row.friction)
        elif row.incoming.x < 0:
            row.impulse = coulomb_impulse(row.K, row.incoming, row.restitution, row.friction)
        apply_impulse(island, row, row.impulse)
    elif _strike_together(island, 1.0):
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (low, middle) if _strike_together(island, middle) else (middle, high)
        _strike_together(island, low)


@procedure
def _take_at_start(island: Island, side: int, time: float) -> None:
    """Turning a free body back would change its energy or its angular momentum, unless all its moments are equal."""
    mover = island.movers[side]
    for index, triple in enumerate(island.triples[mover.first_triple : mover.end_triple]):
        change = triple.velocity
        triple.start, triple.free, triple.impact_gain = (
            triple.start + change,
            triple.free + change,
            triple.impact_gain + change,
        )
        if index > 0 or not mover.is_rigid or mover.is_isotropic:
            triple.impact_shift -= change * time


@procedure
def _reschedule(island: Island, side: int, now: float) -> None:
    for index in island.adjacent[island.movers[side].first_row : island.movers[side].end_row]:
        row = island.rows[index]
        was_queued, row.impact_time = row.impact_time < _NEVER, _next_impact(island, row, now)
        if row.impact_time < _NEVER and not was_queued:
            island.queue.append(index)


@lane_by_lane
def _resolve_in_order(island: Island) -> None:
    list_adjacent_rows(island)
    island.queue.clear()
    for index, row in enumerate(island.rows):
        if row.impact_time < _NEVER:
            island.queue.append(index)
    while (first := _earliest(island)) != NONE:
        row = island.rows[first]
        sides, time = (row.a, row.b if row.b != row.a else NONE), row.impact_time
        island.struck.clear()
        _take_part(island, first, time, True)
        for side in sides:
            if side != NONE:
                _gather(island, first, side, time)
        _strike(island)
        for index in island.struck:
            island.rows[index].impact_impulse += island.rows[index].impulse
        for each_side in (_take_at_start, _reschedule):
            for side in sides:
                if side != NONE:
                    each_side(island, side, time)


@procedure
def resolve_impacts(island: Island) -> None:
    """Leaves the triples' `impact_gain` and `impact_shift`, the rows' `impact_impulse`, and `has_impacts`."""
    _set_flight_gains(island)
    for row in island.rows:
        row.impact_time = _next_impact(island, row, 0.0)
        island.has_impacts |= row.impact_time < _NEVER
    if island.has_impacts:
        _resolve_in_order(island)
