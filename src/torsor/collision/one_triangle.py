"""A convex shape and one triangle of a terrain. The axes are the terrain's, and the origin is at the shape."""

import math

from torsor.collision.epa import find_depth
from torsor.collision.gjk import cores_overlap, nearest_on_triangle, probe, triangle_normal
from torsor.collision.primitives import core_half, skin, unit
from torsor.collision.space import HEIGHT_FIELD, SPHERE, TRIANGLE, NearTriangle, Query
from torsor.collision.support import support_point
from torsor.collision.tolerances import FLUSH, NO_LENGTH, SAME_GAP
from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, Truth, any_of, floor, maximum, minimum
from torsor.spatial.vectors import ZERO, Mat3, Vec3

OPEN, RESTED_ON, SETTLED = range(3)  # a `NearTriangle`'s states

_SCRAMBLE = Vec3(97.31, 61.07, 43.69)  # 1/m
_FEATURES = 1 << 22  # a float32 holds these exactly


def is_above(triangle: NearTriangle, point: Vec3, tolerance: Scalar) -> Truth:
    """Whether a point is over a triangle, seen along its normal."""
    p, q, r, is_inside = triangle.p, triangle.q, triangle.r, True
    for start, end in ((p, q), (q, r), (r, p)):
        edge = end - start
        inward = edge.cross(point - start).dot(triangle.face)
        is_inside = is_inside & ((inward >= 0) | (inward * inward <= tolerance * tolerance * edge.dot(edge)))
    return is_inside


def heights_of(triangle: NearTriangle, normal: Vec3, offset: Scalar) -> tuple[Scalar, Scalar]:
    """Of its lowest and its highest corner, over the plane normal · x = offset."""
    p, q, r = (normal.dot(corner) - offset for corner in (triangle.p, triangle.q, triangle.r))
    return minimum(minimum(p, q), r), maximum(maximum(p, q), r)


def _feature_of(corner: Vec3) -> Scalar:
    """A number from its place, so that all triangles at a corner agree, also in a mesh that does not share them."""
    scrambled = corner.dot(_SCRAMBLE)
    return floor((scrambled - floor(scrambled)) * _FEATURES)


def _is_beside_box(query: Query, corners: tuple[Vec3, ...]) -> Truth:
    """Whether a face of the box around the shape parts it from a triangle by more than the margin."""
    a = query.a
    by_axis = zip(*(a.rotation.T @ corner for corner in corners), core_half(a), strict=True)
    return any_of(
        maximum(minimum(minimum(p, q), r), -maximum(maximum(p, q), r)) > half + skin(a) + query.margin
        for p, q, r, half in by_axis
    )


@procedure
def add_if_near(query: Query, corners: tuple[Vec3, Vec3, Vec3]) -> None:
    """Add a triangle to the search's, unless one of four axes shows it to be beyond the margin.

    A mesh's triangle is turned to face the shape. One of a height field that faces away is hidden by others.
    """
    search = query.search
    p, q, r = corners[0] - search.centre, corners[1] - search.centre, corners[2] - search.centre
    area = triangle_normal(p, q, r)
    faces_away = area.dot(search.inside - p) < 0
    if not area.norm() > NO_LENGTH or (faces_away and search.kind == HEIGHT_FIELD):
        return
    face = area * ((-1.0 if faces_away else 1.0) / area.norm())
    tip = support_point(query.hulls, query.a, -face)
    gap = face.dot(tip - p) - skin(query.a)
    if gap <= query.margin and not _is_beside_box(query, (p, q, r)):
        near = search.triangles.push()
        near.p, near.q, near.r = p, r if faces_away else q, q if faces_away else r
        first, second, third = _feature_of(corners[0]), _feature_of(corners[1]), _feature_of(corners[2])
        near.features = Vec3(first, third, second) if faces_away else Vec3(first, second, third)
        near.face, near.normal, near.gap, near.witness, near.state = face, face, gap, tip, OPEN
        near.is_under_tip = is_above(near, tip, FLUSH * query.size)


@inline
def make_b(query: Query, triangle: NearTriangle) -> None:
    b, p, q, r = query.b, triangle.p, triangle.q, triangle.r
    b.kind, b.radius, b.position, b.rotation, b.simplex = TRIANGLE, 0, ZERO, Mat3((p, q, r)).T, triangle.features
    b.half, b.reach = triangle.face, math.sqrt(max(p.dot(p), q.dot(q), r.dot(r)))


@inline
def _measure_from_sphere(query: Query, triangle: NearTriangle) -> None:
    query.differences.clear()
    for corner in (triangle.p, triangle.q, triangle.r):
        difference = query.differences.push()
        difference.position, difference.on_a = -corner, ZERO
    _, way, _ = nearest_on_triangle(query.differences, 0, 1, 2, ZERO)
    triangle.normal, triangle.gap = unit(way, triangle.face), way.norm() - query.a.radius


@procedure
def measure(query: Query, triangle: NearTriangle) -> None:
    """Replace its normal, gap and witness, which are those of its plane, by its own."""
    if triangle.is_under_tip and (triangle.gap >= -FLUSH * query.size or query.a.kind == SPHERE):
        return
    if query.a.kind == SPHERE:
        _measure_from_sphere(query, triangle)
        return
    make_b(query, triangle)
    query.normal, query.gap = triangle.face, -math.inf
    query.differences.clear()
    probe(query, triangle.face)
    if cores_overlap(query):
        find_depth(query)
    triangle.witness = query.witness
    if query.gap > triangle.gap + SAME_GAP * query.size:
        triangle.normal, triangle.gap = query.normal, query.gap
