"""A joint's limit.

For a lower limit the gap is g = q - lower, and for an upper one g = upper - q. Its rate is ±v of that joint, so J is
plus or minus a row of the identity, and K is the joint's diagonal entry of M⁻¹. As for a contact without friction,

    0 ≤ λ  ⊥  u + g / dt ≥ 0.

A limit has no restitution. It gets a row only while the joint could reach it within the step.
"""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, Truth, maximum
from torsor.compiler.width import by_width
from torsor.constraints.row import Row
from torsor.spatial.vectors import Vec3

JOINT_SLOP = by_width(1e-7, 1e-5)  # rad or m: a smaller gap counts as touching
_NEAR = 1e-3  # rad or m, beyond twice the free travel. A joint that is flung further has its step taken again


def limit_margin(start: Scalar, free: Scalar, dt: Scalar) -> Scalar:
    """The gap within which a limit gets a row, from the joint's velocities at the start and after a free step."""
    return 2 * dt * maximum(abs(start), abs(free)) + _NEAR


def was_overrun(gap: Scalar, approach: Scalar, margin: Scalar) -> Truth:
    """Whether a joint has passed a limit that had no row."""
    return (approach > gap) & (gap >= margin)


@inline
def describe_limit(row: Row, gap: float, last_impulse: float) -> None:
    row.gap, row.slop, row.warm_start = gap, JOINT_SLOP, Vec3(last_impulse, 0, 0)
