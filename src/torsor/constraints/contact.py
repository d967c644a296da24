"""A point of contact: it does not sink in, and its friction obeys Coulomb's law.

The gap g between the surfaces must not be negative at the end of the step. Its rate is the normal part of the relative
velocity of the two points, so with the normal and two tangents as the rows of a frame R,

    u = R (v_a - v_b),    J = R (J_a - J_b),

where J_a is the Jacobian of a's point. To first order, g + uₓ dt ≥ 0. With the bias g / dt added to uₓ, that is

    0 ≤ λₓ  ⊥  uₓ ≥ 0                                   it only pushes, and only while it touches;
    ‖λₜ‖ ≤ μ λₓ, and λₜ = -μ λₓ uₜ / ‖uₜ‖ if uₜ ≠ 0     it sticks, or friction opposes the slip in full.

The cone is round, and nothing is softened. Overlap has no bias: it is pushed out later, by positions alone.
"""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, Truth, maximum, minimum, sqrt, where
from torsor.compiler.width import by_width
from torsor.constraints.row import CONTACT, Row, updated_normal
from torsor.constraints.sticking import APART, still_touches
from torsor.contact.impact_laws import contact_frame
from torsor.spatial.vectors import ZERO, Vec3

# A gap under this share of the thinner shape counts as touching. Without it rounding opens and closes resting
# contacts, and a cradle's balls leave together.
SLOP = by_width(1e-5, 3e-5)

_LEAST_BOUNCE = by_width(1e-6, 1e-3)  # slops a step: without gravity, rounding would otherwise bounce
_SINKING = 0.1  # slops a step: a slower approach is rounding, or the curve of a rolling body's path
_LONGEST_STEP = 2  # of a sliding contact's λₓ, against the step that it would take without friction


def mixed_surfaces(
    friction_a: Scalar, friction_b: Scalar, restitution_a: Scalar, restitution_b: Scalar
) -> tuple[Scalar, Scalar]:
    """A pair's μ and e."""
    return sqrt(friction_a * friction_b), maximum(restitution_a, restitution_b)


@inline
def describe_contact(row: Row, normal: Vec3, gap: float, thinner: float, last_impulse: Vec3) -> None:
    """`last_impulse` is in the world's axes. It is dropped if the normal has since turned away from it."""
    row.frame = frame = contact_frame(normal)
    row.length = thinner / 2
    warm_start = frame @ last_impulse
    row.gap, row.slop, row.warm_start = gap, SLOP * thinner, Vec3.where(warm_start.x > 0, warm_start, ZERO)


def bounces(row: Row, u: Scalar, gain: Scalar, gravity: Scalar, dt: Scalar) -> Truth:
    """Whether a bounce from the normal velocity u would outlast a step, in which the row gains `gain` when free."""
    return -u * row.restitution > maximum(maximum(gravity * dt, abs(gain)), _LEAST_BOUNCE * row.slop / dt)


@inline
def gap_bias(row: Row, gap: float, start: float, free: float, gravity: float, dt: float) -> tuple[float, bool]:
    """The bias that lets an open row close within the step, and whether the row is open or closing.

    `start` and `free` are its normal velocities at the start of the step, and at the end without any rows. A row that
    bounces may go as far as its mean velocity takes it, or this would steal part of its next bounce.
    """
    is_open = gap > row.slop
    if row.kind == CONTACT:
        is_open &= not still_touches(row, gap, dt)
        row.hold = APART if is_open else row.hold
    bias = where(is_open, gap * (1 / dt), 0)
    is_bouncing = (row.impacts > 0) | bounces(row, minimum(start, free), free - start, gravity, dt)
    bias = where(is_bouncing, maximum(bias, 2 * gap * (1 / dt) + start), bias)
    return bias, is_open | (start * dt < -_SINKING * row.slop)


def projected_update(row: Row, u: Vec3) -> tuple[Vec3, Scalar]:
    """One step of projected Gauss-Seidel, normal and then tangents, and the square of the velocity that it changes.

    Its fixed points are the solutions of the law, so that change is the row's residual. It serves a joint's row too.
    """
    old, normal = row.impulse, updated_normal(row, u.x)
    moved = u + row.K @ Vec3(normal - old.x, 0, 0)
    y, z = old.y - moved.y * row.tangent_step, old.z - moved.z * row.tangent_step
    limit, size_squared = row.friction * maximum(normal, 0) + row.grip, y * y + z * z
    scale = where(size_squared > limit * limit, limit / sqrt(size_squared), 1)
    new = Vec3(normal, y * scale, z * scale)
    felt = Vec3(moved.x - u.x, (new.y - old.y) * row.tangent_response, (new.z - old.z) * row.tangent_response)
    return new, felt.dot(felt)


def _sliding_update(row: Row, u: Vec3) -> tuple[Vec3, Scalar]:
    """The projected update, with λₓ solved along the edge of the cone if friction would be on it."""
    old, (xx, xy, xz) = row.impulse, row.K.rows[0]
    y, z = old.y - u.y * row.tangent_step, old.z - u.z * row.tangent_step
    size, coupling = sqrt(y * y + z * z), row.friction * (xy * y + xz * z)
    # On the edge: uₓ and its slope, both times `size`. Where friction nearly jams the point, the step is cut short.
    error = (u.x - xy * old.y - xz * old.z) * size + coupling * old.x
    slope = maximum(xx * size + coupling, xx * size / _LONGEST_STEP)
    is_on_edge = size > row.friction * old.x
    normal = maximum(old.x - where(is_on_edge, error / slope, u.x * row.normal_step), 0)
    scale = where(size > row.friction * normal, row.friction * normal * (1 / size), 1)
    new = Vec3(normal, y * scale, z * scale)
    felt = Vec3((normal - old.x) * xx, (new.y - old.y) * row.tangent_response, (new.z - old.z) * row.tangent_response)
    return new, felt.dot(felt)


@inline
def exact_update(row: Row, u: Vec3) -> tuple[Vec3, float]:
    """The same, but it goes straight to the impulse that this contact would end with if the others kept theirs.

    A foot's K is far from diagonal, so projected updates would take many sweeps to get there. The contact parts if
    uₓ would not be negative without its impulse. It sticks with λ - K⁻¹ u, if that is inside the cone. Otherwise it
    slides. Where K has no inverse, as between two links with one joint, only the projected update is safe.
    """
    own_part, stuck = (row.K @ row.impulse).x, row.impulse - row.K_inverse @ u
    inside = stuck.y * stuck.y + stuck.z * stuck.z <= (row.friction * stuck.x) ** 2
    parts = u.x >= own_part
    impulse, change = Vec3.where(parts, ZERO, stuck), where(parts, own_part * own_part, u.dot(u))
    if not parts | (inside & (stuck.x > 0) & (row.K_inverse.rows[0][0] > 0)):
        impulse, change = _sliding_update(row, u) if row.K_inverse.rows[0][0] > 0 else projected_update(row, u)
    return impulse, change
