"""One constraint on the velocities at the end of a step.

A row has a Jacobian J, which gives its relative velocity u = J v + bias, and an impulse λ, which changes the velocities
by M⁻¹ Jᵀ λ. The solver works in *whitened* coordinates z = C v, where M = Cᵀ C. There the mass matrix is the identity:

    u = Y z + bias,    Δz = Yᵀ λ,    Δu = K λ,    with Y = J C⁻¹ and K = Y Yᵀ.

C comes from eliminating a robot from its leaves to its root, so Y is as sparse as J: a foot's row has the coordinates
of its own leg and of the base, and M⁻¹ is never formed. Coordinates are grouped in threes, and Y in 3x3 blocks.

u and λ are in the row's own frame: x is the normal, and y and z are tangents. A joint's row uses only x.
"""

import math

from torsor.compiler.notation import NONE, Buffer, Masked, Record, Shared, Unmasked, inline
from torsor.compiler.scalar import Scalar, Truth, clip, sqrt, where
from torsor.compiler.width import by_width
from torsor.spatial.vectors import ZERO, Mat3, Vec3

CONTACT, LIMIT, DRY_FRICTION, TURNING = range(4)

_STUCK = by_width(1e-12, 1e-7)  # of K's trace: a direction that responds less is one that a mechanism cannot move in
_SINGULAR = by_width(1e-9, 1e-6)  # det K against the cube of its trace


class Block(Record):
    """The three columns of a row's Y that belong to one triple of coordinates."""

    triple: Shared[int]
    Y: Unmasked[Mat3]


class SweepHistory(Record):
    """What the last sweeps left of an impulse or a velocity, for extrapolating it."""

    result: Vec3
    change: Vec3  # that, less the result before
    earlier_change: Vec3


class Row(Masked):
    """It pushes the mover `a` along its normal, and `b` the other way. `b` is NONE for the fixed world."""

    kind: Shared[int]
    first_block: Shared[int]
    end_block: Shared[int]
    a: Shared[int]
    b: Shared[int]
    pair: Shared[int]  # equal for the contacts between the same two rigid parts
    first_sibling: Shared[int]  # the contacts of two rigid parts lie side by side; this one is among them
    end_sibling: Shared[int]
    slot: Shared[int]  # of a joint's row: where the caller keeps its impulse
    collider_a: Shared[int]  # of a contact: the caller's numbers for a shape of each part
    collider_b: Shared[int]
    partner: Shared[int]  # of a turning row: its contact's
    is_articulated: Shared[bool]  # whether a robot takes part

    # What the sweeps use, side by side
    impulse: Vec3  # λ
    bias: Vec3
    is_idle: bool  # in this run of sweeps: whether a contact has had no impulse, or a joint's row no change
    lowest: float  # the bounds of λₓ
    highest: float
    friction: float  # μ
    grip: float  # the tangents' bound is μ λₓ and this
    normal_step: float  # 1 / Kₓₓ
    tangent_step: Unmasked[float]  # 1 / `tangent_response`
    tangent_response: Unmasked[float]  # the larger eigenvalue of Kₜₜ: one step for both, or friction depends on heading
    K: Unmasked[Mat3]
    K_inverse: Unmasked[Mat3]  # of an articulated contact; zero if K has none

    history: Unmasked[SweepHistory]  # of λ
    last_move: Unmasked[Vec3]  # what the last sweep added to λ
    move_change: Unmasked[Vec3]  # and that, less what the one before added
    before_sweep: Unmasked[Vec3]

    # What describes it
    gap: Unmasked[float]  # at the start of the step
    slop: Unmasked[float]  # a smaller gap counts as touching
    prescribed: Unmasked[Vec3]  # what the motion of a kinematic body or a conveyor adds to u; part of the bias
    restitution: Unmasked[float]
    warm_start: Unmasked[Vec3]  # λ of the step before
    weight: Unmasked[float]  # its stiffness in Newton's method, against a contact's
    shape: Unmasked[int]  # of a contact: the caller's number for a's
    source: Unmasked[int]  # of a contact: its index among the caller's
    frame: Unmasked[Mat3]  # of a contact: from the world's axes to its own
    lever_a: Unmasked[Vec3]  # of a contact: from a free body's centre of mass to the point
    lever_b: Unmasked[Vec3]
    offset: Unmasked[Vec3]  # from the end of b's lever to the end of a's, at the start of the step
    is_closing: Unmasked[bool]  # open or approaching at the start of the step
    start: Unmasked[Vec3]  # u at the start of the step
    torsional: Unmasked[float]  # of a turning row: its bounds against its partner's λₓ
    rolling: Unmasked[float]
    length: Unmasked[float]  # half the thinner shape: the lever that makes a velocity of such a row's ω

    # Sticking and push-out
    hold: Unmasked[int]  # of a contact: as the last step left it
    drift: Vec3  # of its anchors, at the start of the step
    next_hold: int
    allowed_drift: Unmasked[float]
    holds_normal: bool  # whether push-out keeps it in place along x
    holds_tangents: bool  # and along y and z
    correction: Unmasked[Vec3]  # its bias in push-out if either
    allowance: Unmasked[float]  # and otherwise
    solved: Unmasked[Vec3]  # λ, while push-out uses `impulse`

    # Impacts
    impacts: Unmasked[int]  # how many it has had in this step
    impact_impulse: Unmasked[Vec3]  # their sum
    impact_time: float  # of the next
    incoming: Vec3  # u just before the present one
    rebound: float  # e times the speed of approach, negated

    # Newton's method
    best_impulse: Vec3
    u: Vec3
    u_direction: Vec3  # along the search direction
    multiplier: Vec3
    on_disc: bool
    slip_term: float  # μ ‖uₜ‖, held fixed; zero on the disc
    disc_radius: float  # μ λₓ, held fixed
    stiffness: Mat3  # -∂λ/∂u


@inline
def begin_row(rows: Buffer[Row], blocks: Buffer[Block], kind: int, a: int, b: int) -> Row:
    """A frictionless row that only pushes. The caller describes it, adds its blocks, and calls `finish_row`."""
    row = rows.push()
    row.kind, row.a, row.b, row.first_block, row.pair, row.is_articulated = kind, a, b, len(blocks), NONE, False
    row.lowest, row.highest, row.friction, row.restitution, row.weight = 0, math.inf, 0, 0, 1
    row.first_sibling, row.end_sibling, row.impacts, row.impact_impulse = len(rows) - 1, len(rows), 0, ZERO
    row.prescribed, row.grip = ZERO, 0
    return row


def has_gap(row: Row) -> Truth:
    return (row.kind == CONTACT) | (row.kind == LIMIT)


def is_closed(row: Row) -> Truth:
    """Whether it has no gap left to close in this step."""
    return row.bias.x == row.prescribed.x


def has_tangents(row: Row) -> Truth:
    return (row.kind == CONTACT) | (row.kind == TURNING)


def step_sizes(K: Mat3) -> tuple[Scalar, Scalar, Scalar]:
    """A row's `normal_step`, `tangent_step` and `tangent_response`."""
    (xx, _, _), (_, yy, yz), (_, _, zz) = K
    largest = (yy + zz + sqrt((yy - zz) * (yy - zz) + 4 * yz * yz)) / 2
    least = _STUCK * K.trace()
    return where(xx > least, 1 / xx, 0), where(largest > least, 1 / largest, 0), largest


def is_regular(K: Mat3) -> Truth:
    return K.determinant() > _SINGULAR * K.trace() * K.trace() * K.trace()


def _inverse_or_zero(K: Mat3) -> Mat3:
    return Mat3([where(is_regular(K), entry, 0) for entry in line] for line in K.inverse().mirrored())


@inline
def finish_row(row: Row, blocks: Buffer[Block]) -> None:
    K = Mat3.diagonal(0, 0, 0)
    for block in blocks[row.first_block : row.end_block]:
        K += block.Y @ block.Y.T
    row.K = K = K.mirrored()
    row.normal_step, row.tangent_step, row.tangent_response = step_sizes(K)
    if row.is_articulated and row.kind == CONTACT:
        row.K_inverse = _inverse_or_zero(K)


def updated_normal(row: Row, u: Scalar) -> Scalar:
    """The λₓ within its bounds that comes nearest to making uₓ zero, if the row were alone and without friction."""
    return clip(row.impulse.x - u * row.normal_step, row.lowest, row.highest)


def joint_update(row: Row, u: Vec3) -> tuple[Vec3, Scalar]:
    """One step of projected Gauss-Seidel for a row without tangents, and the square of the velocity that it changes."""
    normal = updated_normal(row, u.x)
    felt = (normal - row.impulse.x) * row.K.rows[0][0]
    return Vec3(normal, 0, 0), felt * felt
