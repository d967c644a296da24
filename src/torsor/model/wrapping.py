"""The shortest path between two points round a sphere or a cylinder, over any scalar.

It lies in a plane through the sphere's centre, or over one across the cylinder. There the obstacle is a circle of
radius r. Seen from its centre the path turns by θ. The tangent from an end a has the length t = √(|a|² - r²), and takes
up the angle atan(t / r). What the two tangents leave of |θ| is the arc. Without any, the path is straight.

A cylinder unrolls into a plane, so over a rise h along it the length is √(planar length² + h²).
"""

import math
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, atan2, cos, maximum, sin, sqrt, where
from torsor.spatial.vectors import AXES, Vec3

SHORTEST = 1e-15  # m, or m² of a cross product: below it a vector has no direction
_RING_ITERATIONS = 8  # of Newton's method, which converges from one side


class Stretch(NamedTuple):
    """Of a path from a to b. Its length grows at `at_a` · ȧ + `at_b` · ḃ, with both rates relative to the obstacle."""

    length: Scalar
    at_a: Vec3
    at_b: Vec3


def straight(a: Vec3, b: Vec3) -> Stretch:
    length = (b - a).norm()
    along = (b - a) * (1 / maximum(length, SHORTEST))
    return Stretch(length, -along, along)


def round_cylinder(a: Vec3, b: Vec3, side: Vec3 | None, radius: Scalar) -> Stretch:
    """All points are in the cylinder's frame."""
    flat, rise = _round_circle(Vec3(a.x, a.y, 0), Vec3(b.x, b.y, 0), side, radius), b.z - a.z
    length = sqrt(flat.length * flat.length + rise * rise)
    level, steep = flat.length / maximum(length, SHORTEST), AXES[2] * (rise / maximum(length, SHORTEST))
    return Stretch(length, flat.at_a * level - steep, flat.at_b * level + steep)


def round_sphere(a: Vec3, b: Vec3, side: Vec3 | None, radius: Scalar) -> Stretch:
    """All points are from the sphere's centre. If both ends are in line with that, any plane through them will do."""
    x, normal = _unit(a), a.cross(b)
    spare = Vec3.where(abs(x.x) > 1 / 2, AXES[1], AXES[0])
    z = _unit(Vec3.where(normal.norm() > SHORTEST, normal, x.cross(spare)))
    y = z.cross(x)
    side = None if side is None else Vec3(side.dot(x), side.dot(y), side.dot(z))
    length, at_a, at_b = _round_circle(Vec3(a.norm(), 0, 0), Vec3(b.dot(x), b.dot(y), 0), side, radius)
    return Stretch(length, x * at_a.x + y * at_a.y, x * at_b.x + y * at_b.y)


def _unit(vector: Vec3) -> Vec3:
    unit: Vec3 = vector / maximum(vector.norm(), SHORTEST)
    return unit


def _angle(a: Vec3, b: Vec3) -> Scalar:
    """About z, from a to b, within ±π."""
    return atan2(a.x * b.y - a.y * b.x, a.x * b.x + a.y * b.y)


def _either(condition: Scalar, one: Stretch, other: Stretch) -> Stretch:
    at_a, at_b = Vec3.where(condition, one.at_a, other.at_a), Vec3.where(condition, one.at_b, other.at_b)
    return Stretch(where(condition, one.length, other.length), at_a, at_b)


def _round_circle(a: Vec3, b: Vec3, side: Vec3 | None, radius: Scalar) -> Stretch:
    """In the plane z = 0. An end that is inside the circle sees no obstacle."""
    if side is None:
        bent = _outside(a, b, _angle(a, b), radius)
    else:
        is_ring = side.norm() < radius  # a constant, if the side's site is on the obstacle's own link
        bent = _outside(a, b, _angle(a, side) + _angle(side, b), radius)
        if is_ring is not False:
            bent = _either(is_ring, _through_ring(a, b, radius), bent)
    return _either((a.norm() > radius) & (b.norm() > radius), bent, straight(a, b))


def _tangent_length(end: Vec3, radius: Scalar) -> Scalar:
    return sqrt(maximum(end.dot(end) - radius * radius, 0))


def _outside(a: Vec3, b: Vec3, turn: Scalar, radius: Scalar) -> Stretch:
    t_a, t_b, sense = _tangent_length(a, radius), _tangent_length(b, radius), where(turn > 0, radius, -radius)
    arc = abs(turn) - atan2(t_a, radius) - atan2(t_b, radius)
    at_a = (a * t_a - AXES[2].cross(a) * sense) * (1 / maximum(a.dot(a), SHORTEST))
    at_b = (b * t_b + AXES[2].cross(b) * sense) * (1 / maximum(b.dot(b), SHORTEST))
    return _either(arc > 0, Stretch(t_a + t_b + radius * arc, at_a, at_b), straight(a, b))


def _through_ring(a: Vec3, b: Vec3, radius: Scalar) -> Stretch:
    """Unless the straight path crosses the circle, the path touches it where a ray from a would be reflected to b.

    At the angle of incidence φ, the leg to an end at the distance d takes up φ - asin(r sin φ / d) of the turn.
    """
    turn, ratios = _angle(a, b), [radius / maximum(end.norm(), radius) for end in (a, b)]

    def taken(ratio: Scalar, incidence: Scalar) -> tuple[Scalar, Scalar]:
        sine = ratio * sin(incidence)
        cosine = sqrt(maximum(1 - sine * sine, SHORTEST))
        return incidence - atan2(sine, cosine), 1 - ratio * cos(incidence) / cosine

    incidence: Scalar = math.pi / 2
    misses = sum(taken(ratio, incidence)[0] for ratio in ratios) > abs(turn)
    for _ in range(_RING_ITERATIONS):
        (of_a, slope_a), (of_b, slope_b) = (taken(ratio, incidence) for ratio in ratios)
        incidence = incidence - where(misses, (of_a + of_b - abs(turn)) / maximum(slope_a + slope_b, SHORTEST), 0)
    angle = taken(ratios[0], incidence)[0] * where(turn > 0, 1, -1)
    touch = (a * cos(angle) + AXES[2].cross(a) * sin(angle)) * ratios[0]
    first, second = straight(a, touch), straight(touch, b)
    return _either(misses, Stretch(first.length + second.length, first.at_a, second.at_b), straight(a, b))
