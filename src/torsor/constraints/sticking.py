"""A contact that sticks stays in place, and not only at rest.

The law of contact holds u = J v at zero, with the J of the start of the step. While the bodies turn, J changes, so the
next step starts at u = J̇ v dt, and the two material points have drifted apart by about J̇ v dt² in between. That is
3 µm a step for a cube that rides at 0.8 m/s on a turntable, and it adds up without limit.

So a point that sticks is *anchored* in both bodies, and the next step measures how far the anchors have parted along
the surface: its `drift`. To that the present step will add

    (1 - s) u₀ dt    as positions advance by the share s of the end velocity, which is zero, and the rest of u₀;
    u₀ dt / 2        of second order, if the next step starts at the same u₀ as this one.

Push-out takes the sum away, by positions alone. The anchors are let go when the point slides or rolls. The same drift
along the normal opens gaps of micrometres. A point that has not moved off still counts as touching across such a gap;
otherwise the last digits of a pose would decide which corners of a face bear the load.
"""

from torsor.compiler.scalar import Scalar, Truth, maximum, where
from torsor.compiler.width import by_width
from torsor.constraints.row import Row
from torsor.spatial.vectors import Vec3

APART, TOUCHING, ANCHORED = range(3)  # a point's `hold`, as the last step left it

DRIFTED_GAP = 20  # slops, beyond what the last step's turning explains. Push-out closes a gap of half as much

# Anchors that are further apart than this share of the smaller shape's radius are brought together. On the ground
# nothing is being carried, and feet would otherwise be corrected at every step.
_ALLOWED_DRIFT = by_width(2e-4, 1e-3)
_ALLOWED_DRIFT_ON_GROUND = 5e-3


def allowed_drift(radius: Scalar, is_on_ground: Truth) -> Scalar:
    return radius * where(is_on_ground, _ALLOWED_DRIFT_ON_GROUND, _ALLOWED_DRIFT)


def drifted_gap(row: Row, dt: Scalar) -> Scalar:
    """The gap that drift can have opened in a step. A point that is not anchored may be sliding or landing."""
    start = row.start
    speed = where(row.hold == ANCHORED, abs(start.x) + abs(start.y) + abs(start.z), maximum(start.x, 0))
    return DRIFTED_GAP * row.slop + speed * dt


def still_touches(row: Row, gap: Scalar, dt: Scalar) -> Truth:
    """Across this gap. An anchored point that bore a load cannot have moved off."""
    return (row.hold != APART) & ((gap <= drifted_gap(row, dt)) | ((row.hold == ANCHORED) & (row.warm_start.x > 0)))


def expected_opening(row: Row, dt: Scalar) -> Scalar:
    """What this step will add to an anchored point's gap, beyond its first order."""
    return where(row.hold == ANCHORED, row.start.x * (dt / 2), 0)


def expected_drift(row: Row, end_share: Scalar, dt: Scalar) -> Vec3:
    """Of a row that sticks, at the end of this step, before push-out."""
    drift: Vec3 = row.drift + row.start * ((1.5 - end_share) * dt)
    return drift


def anchor_offset(row: Row, end_share: Scalar, dt: Scalar) -> Vec3:
    """From b's new anchor to a's, at the start of the step. The slide of a point that is stopping is no drift."""
    offset = row.drift - row.start * where(row.hold == ANCHORED, 0, (1 - end_share) * dt)
    return Vec3(0, offset.y, offset.z)
