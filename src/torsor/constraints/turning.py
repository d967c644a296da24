"""Torsional and rolling friction at a point of contact.

A real contact is a patch, so it also resists turning: about the normal with a moment of at most cₜ N, and about the
tangents with at most cᵣ N, where N is the normal force and the coefficients are lengths. With the contact's frame R,
and a length L that gives this row the units of the contact's own,

    u = L R (ω_a - ω_b),    and the angular impulse is L Rᵀ λ;

    |λₓ| ≤ cₜ λₙ / L,    ‖λₜ‖ ≤ cᵣ λₙ / L,

where λₙ is the normal impulse of the contact, its *partner*. Each of the two parts holds still within its bound, and
otherwise opposes the turning in full. There is no gap, and it takes no part in impacts.
"""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, maximum
from torsor.constraints.row import Row
from torsor.spatial.vectors import ZERO, Vec3


def mixed_turning_friction(of_a: Scalar, of_b: Scalar) -> Scalar:
    return maximum(of_a, of_b)


@inline
def describe_turning(row: Row, partner: Row, torsional: float, rolling: float, last_impulse: Vec3, drift: Vec3) -> None:
    """The last step's angular impulse, and the angle that it has drifted by, are in the world's axes."""
    row.length = length = partner.length
    row.frame, row.gap, row.slop, row.allowed_drift = partner.frame, 0, partner.slop, partner.allowed_drift
    row.torsional, row.rolling, row.drift = torsional / length, rolling / length, partner.frame @ drift * length
    row.warm_start = Vec3.where(partner.warm_start.x > 0, partner.frame @ last_impulse / length, ZERO)


def turning_bounds(row: Row, normal_impulse: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Its `lowest`, `highest` and `grip`, from its partner's λₙ."""
    load = maximum(normal_impulse, 0)
    return -row.torsional * load, row.torsional * load, row.rolling * load
