"""Which rows push-out holds in place, and how far from it they are. constraints/sticking.py says why they move.

A loaded point that goes on touching is held along its normal. One that sticks, and did in the step before, is held
along the surface too. Its torsional and rolling friction hold its turning, where they are within their bounds.
A lone point that slides, or one that rolls, is not held at all: pushes at every step would tilt a top.
"""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, Truth, where
from torsor.constraints.row import Row, is_closed
from torsor.constraints.sticking import ANCHORED, APART, TOUCHING, drifted_gap, expected_drift
from torsor.solver import tolerances
from torsor.solver.island import Island
from torsor.spatial.vectors import Vec3

_INSIDE = 0.999  # of a limit of friction: an impulse nearer to it is at it
_DOUBT = 4  # residuals: a slower slide may be the solver's error, and does not loosen an anchor
_LEAST_DRIFT = 0.01  # slops: a point at rest that has drifted less needs no anchors


def _square_across(vector: Vec3) -> Scalar:
    return vector.y * vector.y + vector.z * vector.z


def _is_within(impulse: Vec3, limit: Scalar) -> Truth:
    return _square_across(impulse) < (_INSIDE * limit) * (_INSIDE * limit)


def is_inside_cone(row: Row) -> Truth:
    return _is_within(row.impulse, row.friction * row.impulse.x)


def is_shallow(row: Row, gap: Scalar, dt: Scalar) -> Truth:
    """Whether drift explains its overlap, if it has any."""
    return -gap <= drifted_gap(row, dt) + 2 * abs(row.start.x) * dt


def _is_adrift(row: Row, drift: Vec3) -> Truth:
    return drift.dot(drift) > row.allowed_drift * row.allowed_drift


@inline
def is_in_face(island: Island, row: Row) -> bool:
    closed = 0
    for sibling in island.rows[row.first_sibling : row.end_sibling]:
        closed += is_closed(sibling)
    return closed > 1


@inline
def hold_contact(island: Island, row: Row, gap: float, u: Vec3) -> bool:
    """Of a closed contact, from its last gap and u: set its next hold and correction. Gives whether it needs one."""
    still, creeping = tolerances.STILL * island.scale, tolerances.CREEPING * island.scale
    is_loaded, least_drift = row.impulse.x > 0, _LEAST_DRIFT * row.slop
    slowest = max(where(is_loaded, still, creeping), where(row.hold == ANCHORED, _DOUBT * island.residual, 0))
    is_still = _square_across(u) <= slowest * slowest
    sliding = island.scale  # a point with next to no load can be left inside its cone while it slides faster than this
    sticks = ((is_inside_cone(row) & (_square_across(u) <= sliding * sliding)) | is_still) & (row.friction > 0)
    touches = is_loaded | (u.x <= creeping)
    if touches & (not sticks):
        touches = is_in_face(island, row)
    can_drift = (
        island.is_moving
        | (row.prescribed.dot(row.prescribed) > 0)
        | (_square_across(row.drift) > least_drift * least_drift)
    )
    is_anchored = touches & sticks & can_drift & island.can_hold
    row.next_hold = ANCHORED if is_anchored else TOUCHING if touches else APART
    row.holds_normal = touches & is_loaded & (row.hold != APART) & island.can_hold
    row.holds_tangents = row.holds_normal & is_anchored & (row.hold == ANCHORED)
    if not row.holds_normal:
        return False
    drift = expected_drift(row, island.end_share, island.dt) * where(row.holds_tangents, 1, 0)
    row.correction = Vec3(where(is_shallow(row, gap, island.dt), gap, row.allowance), drift.y, drift.z)
    return bool(_is_adrift(row, Vec3(0, drift.y, drift.z)) | (gap > tolerances.ALLOWED_DEPTH * row.slop))


@inline
def hold_turning(island: Island, row: Row) -> bool:
    """Set its correction, and give whether it needs one. It has no anchors: its drift is the sum of those expected."""
    partner = island.rows[row.partner]
    load, last_load = partner.impulse.x, partner.warm_start.x
    twists = (abs(row.impulse.x) >= _INSIDE * row.torsional * load) | (
        abs(row.warm_start.x) >= _INSIDE * row.torsional * last_load
    )
    stands = _is_within(row.impulse, row.rolling * load) & _is_within(row.warm_start, row.rolling * last_load)
    row.holds_normal, row.holds_tangents = partner.holds_normal & (not twists), partner.holds_normal & stands
    drift, along = expected_drift(row, island.end_share, island.dt), where(row.holds_tangents, 1, 0)
    row.correction = Vec3(where(row.holds_normal, drift.x, 0), drift.y * along, drift.z * along)
    return bool(_is_adrift(row, row.correction))
