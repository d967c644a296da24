"""Where a ray enters and leaves a convex shape, over any scalar and without branches.

The ray is origin + t direction, in the shape's own axes, with a direction of unit length. A shape is the common part of
half spaces, slabs and round pieces, so its chord is the common part of theirs.
"""

import math

from torsor.collision.bounds import ONES
from torsor.collision.primitives import Z, scaled
from torsor.collision.tolerances import NO_LENGTH
from torsor.compiler.scalar import Scalar, Truth, maximum, minimum, sqrt, where
from torsor.compiler.width import by_width
from torsor.spatial.vectors import AXES, ZERO, Vec3

Chord = tuple[Scalar, Scalar, Vec3]  # t where it enters and leaves, and the normal where it enters, of any length

WHOLE_LINE: Chord = (-math.inf, math.inf, ZERO)
GRAZE = by_width(
    1e-10, 1e-6
)  # m. A ray that runs along a face this near is on it, so none slips through the seam of two boxes
_PARALLEL = by_width(1e-14, 1e-6)  # the cosine between a ray and a normal that is only rounding


def common(one: Chord, other: Chord) -> Chord:
    return maximum(one[0], other[0]), minimum(one[1], other[1]), Vec3.where(other[0] > one[0], other[2], one[2])


def _unless_parallel(chord: Chord, rate: Scalar, height: Scalar) -> Chord:
    """A ray that keeps its height above a surface is outside everywhere, or nowhere."""
    is_parallel, enters = abs(rate) < _PARALLEL, where(height > GRAZE, math.inf, -math.inf)
    return where(is_parallel, enters, chord[0]), where(is_parallel, -enters, chord[1]), chord[2]


def through_half_space(origin: Vec3, direction: Vec3, normal: Vec3, offset: Scalar) -> Chord:
    """Of the points with normal · x ≤ offset."""
    height, rate = normal.dot(origin) - offset, normal.dot(direction)
    t = -height / rate
    return _unless_parallel((where(rate < 0, t, -math.inf), where(rate < 0, math.inf, t), normal), rate, height)


def _through_slab(origin: Vec3, direction: Vec3, axis: Vec3, half: Scalar) -> Chord:
    start, rate = axis.dot(origin), axis.dot(direction)
    side, inverse = where(rate < 0, 1.0, -1.0), 1 / rate
    chord = (side * half - start) * inverse, (-side * half - start) * inverse, axis * side
    return _unless_parallel(chord, rate, abs(start) - half)


def through_box(origin: Vec3, direction: Vec3, half: Vec3) -> Chord:
    x, y, z = (_through_slab(origin, direction, axis, each) for axis, each in zip(AXES, half, strict=True))
    return common(common(x, y), z)


def through_sphere(origin: Vec3, direction: Vec3, radius: Scalar) -> Chord:
    """The direction may have any length. Measuring from the nearest point keeps the digits of a far origin."""
    rate_squared = direction.dot(direction)
    middle = -origin.dot(direction) / rate_squared
    nearest = origin + direction * middle
    room = radius * radius - nearest.dot(nearest)
    half = sqrt(maximum(room, 0) / rate_squared)
    return where(room < 0, math.inf, middle - half), middle + half, nearest - direction * half


def through_cylinder(origin: Vec3, direction: Vec3, radius: Scalar, half_length: Scalar) -> Chord:
    start, across = Vec3(origin.x, origin.y, 0), Vec3(direction.x, direction.y, 0)
    tube = _unless_parallel(through_sphere(start, across, radius), across.norm(), start.norm() - radius)
    return common(_through_slab(origin, direction, Z, half_length), tube)


def _either(one: Chord, other: Chord) -> Chord:
    """Of two pieces of one convex shape."""
    (a, end_a), (b, end_b) = (
        (where(enters <= leaves, enters, math.inf), where(enters <= leaves, leaves, -math.inf))
        for enters, leaves, _ in (one, other)
    )
    return minimum(a, b), maximum(end_a, end_b), Vec3.where(b < a, other[2], one[2])


def through_capsule(origin: Vec3, direction: Vec3, radius: Scalar, half_length: Scalar) -> Chord:
    top, bottom = (through_sphere(origin + Z * end, direction, radius) for end in (-half_length, half_length))
    return _either(_either(top, bottom), through_cylinder(origin, direction, radius, half_length))


def through_ellipsoid(origin: Vec3, direction: Vec3, radii: Vec3) -> Chord:
    """It is a unit ball, in coordinates that are divided by its radii."""
    shrink = Vec3(*(1 / radius for radius in radii))
    enters, leaves, normal = through_sphere(scaled(origin, shrink), scaled(direction, shrink), 1)
    return enters, leaves, scaled(normal, shrink)


def slopes_of(origin: Vec3, direction: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    """Along each axis, the ray is at x when t = scale x - offset. Two offsets widen a box by `GRAZE` at each end."""
    scale = Vec3(*(1 / where(abs(entry) < NO_LENGTH, NO_LENGTH, entry) for entry in direction))
    return scale, scaled(origin + ONES * GRAZE, scale), scaled(origin - ONES * GRAZE, scale)


def crosses(low: Vec3, high: Vec3, slopes: tuple[Vec3, Vec3, Vec3], distance: Scalar) -> Truth:
    """Whether a ray is in a box somewhere before this distance."""
    scale, low_offset, high_offset = slopes
    at_low, at_high = scaled(low, scale) - low_offset, scaled(high, scale) - high_offset
    enters, leaves = Vec3(*map(minimum, at_low, at_high)), Vec3(*map(maximum, at_low, at_high))
    first = maximum(maximum(enters.x, enters.y), maximum(enters.z, 0))
    return first <= minimum(minimum(leaves.x, leaves.y), minimum(leaves.z, distance))
