"""The impulse of one impact, from K and the relative velocity u before it, which approaches (uₓ < 0)."""

from torsor.compiler.notation import procedure
from torsor.compiler.scalar import Scalar, Truth, maximum, sqrt, where
from torsor.compiler.width import by_width
from torsor.spatial.vectors import Mat3, Vec3

_BISECTIONS = 52
_SCAN = 16  # values of e tried from the top, since the energy need not rise steadily with e
_ENERGY_ROUNDING = by_width(1e-14, 2e-6)  # of J · u
_LEAST_DRAG = by_width(
    1e-14, 1e-6
)  # keeps the sticking solution finite where a mechanism cannot move the point along the surface


def contact_frame(normal: Vec3) -> Mat3:
    """Rows: the unit normal, and two tangents. They mirror x and y in the plane that takes z to ±normal."""
    sign = where(normal.z < 0, -1, 1)
    mirror = Vec3(normal.x, normal.y, normal.z + sign)
    first = Vec3(1, 0, 0) - mirror * (normal.x / (1 + abs(normal.z)))
    return Mat3((normal, first, normal.cross(first)))


def rigid_response(inverse_mass: Scalar, inverse_inertia: Mat3, lever: Vec3) -> Mat3:
    """One body's part of K, in the axes of its arguments: 1/m - [r] I⁻¹ [r]."""
    return Mat3.diagonal(inverse_mass, inverse_mass, inverse_mass) - lever.skew() @ inverse_inertia @ lever.skew()


def tangential_size(vector: Vec3) -> Scalar:
    return sqrt(vector.y * vector.y + vector.z * vector.z)


def closed_form_impulse(K: Mat3, u: Vec3, e: Scalar, mu: Scalar) -> Vec3:
    """The law of graphics courses. It is right only where K is a multiple of the identity."""
    slip = tangential_size(u)
    s = where(slip > 0, maximum(1 + mu * (1 + e) * u.x / where(slip > 0, slip, 1), 0), 0)
    return K.inverse() @ (Vec3(-e * u.x, s * u.y, s * u.z) - u)


def _dragged(K: Mat3, b: Vec3, mu: Scalar, share: Scalar) -> tuple[Vec3, Truth]:
    """The impulse with K J = b - σ Jₜ, which leaves the slip -σ Jₜ, and whether it is inside the cone.

    `share`, from 0 to 1, stands for σ from 0 to infinity. The normal row is eliminated first.
    """
    (nn, ny, nz), (_, yy, yz), (_, _, zz) = K
    sigma = K.trace() * (share / (1 - share) + _LEAST_DRAG)
    p, q = ny / nn, nz / nn
    yy, yz, zz = yy - p * ny + sigma, yz - p * nz, zz - q * nz + sigma
    cy, cz = b.y - p * b.x, b.z - q * b.x
    scale = 1 / (yy * zz - yz * yz)
    y, z = (zz * cy - yz * cz) * scale, (yy * cz - yz * cy) * scale
    x = b.x / nn - p * y - q * z
    return Vec3(x, y, z), (x > 0) & (y * y + z * z <= mu * mu * x * x)


def _on_cone(K: Mat3, b: Vec3, mu: Scalar, near: Vec3) -> Vec3:
    """The impulse on the cone with the tangential direction of `near`, that changes uₓ by exactly bₓ."""
    slip = tangential_size(near)
    scale = mu / where(slip > 0, slip, 1)
    edge = Vec3(1, near.y * scale, near.z * scale)
    return Vec3(*edge * (b.x / (K @ edge).x))


@procedure
def _with_restitution(K: Mat3, u: Vec3, e: float, mu: float) -> Vec3:
    """It sticks if it can. If not, the impulse is outside the cone at σ = 0 and inside at σ = ∞: bisect."""
    b = Vec3(-(1 + e) * u.x, -u.y, -u.z)
    impulse, inside = _dragged(K, b, mu, 0.0)
    if inside:
        return impulse
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS if mu > 0 else 0):
        middle = (low + high) / 2
        impulse, inside = _dragged(K, b, mu, middle)
        low, high = (low, middle) if inside else (middle, high)
    return _on_cone(K, b, mu, impulse)


def _adds_energy(K: Mat3, u: Vec3, impulse: Vec3) -> Truth:
    return impulse.dot(u + K @ impulse / 2) > _ENERGY_ROUNDING * abs(impulse.dot(u))


@procedure
def coulomb_impulse(K: Mat3, u: Vec3, e: float, mu: float) -> Vec3:
    """Newton's restitution and Coulomb's cone. Where they would add energy, e is the largest that does not."""
    impulse = _with_restitution(K, u, e, mu)
    if mu == 0 or not _adds_energy(K, u, impulse):
        return impulse
    low = e
    while low > 0 and _adds_energy(K, u, impulse):
        low = max(low - e / _SCAN, 0.0)
        impulse = _with_restitution(K, u, low, mu)
    high = min(low + e / _SCAN, e)
    for _ in range(_BISECTIONS - 8):
        trial = _with_restitution(K, u, (low + high) / 2, mu)
        if _adds_energy(K, u, trial):
            high = (low + high) / 2
        else:
            low, impulse = (low + high) / 2, trial
    return impulse
