"""A convex shape and one triangle of a terrain. The axes are the terrain's, and the origin is at the shape."""

import math

from torsor.collision.epa import find_depth
from torsor.collision.gjk import cores_overlap, nearest_on_triangle, probe, triangle_normal
from torsor.collision.primitives import core_half, skin, unit
from torsor.collision.space import HEIGHT_FIELD, HULL, SPHERE, TRIANGLE, NearTriangle, Query
from torsor.collision.support import support_point
from torsor.collision.tolerances import FLUSH, NO_LENGTH, SAME_GAP
from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, Truth, any_of, floor, maximum, minimum
from torsor.spatial.vectors import ZERO, Mat3, Vec3

OPEN, RESTED_ON, SETTLED = range(3)  # a `NearTriangle`'s states

_SLACK = 0.1  # a finely rounded hull takes many steps for the last digits of a gap that is still open
_FINE_CUBE_MAP = 5  # cells a side, which a hull of 64 vertices has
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
    """Add a triangle to the search's, unless it is beyond the margin of the shape's box.

    A mesh's triangle is turned to face the shape. One of a height field that faces away is hidden by others.
    """
    search = query.search
    p, q, r = corners[0] - search.centre, corners[1] - search.centre, corners[2] - search.centre
    if _is_beside_box(query, (p, q, r)):
        return
    area = triangle_normal(p, q, r)
    faces_away = area.dot(search.inside - p) < 0
    if area.norm() > NO_LENGTH and not (faces_away and search.kind == HEIGHT_FIELD):
        near = search.triangles.push()
        near.p, near.q, near.r = p, r if faces_away else q, q if faces_away else r
        first, second, third = _feature_of(corners[0]), _feature_of(corners[1]), _feature_of(corners[2])
        near.features = Vec3(first, third, second) if faces_away else Vec3(first, second, third)
        near.face = area * ((-1.0 if faces_away else 1.0) / area.norm())


def is_out_of_reach(query: Query, normal: Vec3, gap: Scalar) -> Truth:
    """Whether the shape is not expected to close such a gap in this step."""
    return gap > maximum(-normal.dot(query.search.travel), 0) + query.search.doubt


@procedure
def measure_to_plane(query: Query, triangle: NearTriangle) -> None:
    face = triangle.face
    tip = support_point(query.hulls, query.a, -face)
    triangle.normal, triangle.gap, triangle.witness = face, face.dot(tip - triangle.p) - skin(query.a), tip
    triangle.state, triangle.is_far = OPEN if triangle.gap <= query.margin else SETTLED, False
    triangle.is_under_tip, triangle.is_guessed = is_above(triangle, tip, FLUSH * query.size), False


@inline
def make_b(query: Query, triangle: NearTriangle) -> None:
    b, p, q, r = query.b, triangle.p, triangle.q, triangle.r
    b.kind, b.radius, b.position, b.rotation, b.simplex = TRIANGLE, 0, ZERO, Mat3((p, q, r)).T, triangle.features
    b.half, b.reach = triangle.face, math.sqrt(max(p.dot(p), q.dot(q), r.dot(r)))


@inline
def _way_from(query: Query, triangle: NearTriangle, point: Vec3) -> Vec3:
    """From its nearest point to this one."""
    query.differences.clear()
    for corner in (triangle.p, triangle.q, triangle.r):
        difference = query.differences.push()
        difference.position, difference.on_a = point - corner, ZERO
    return nearest_on_triangle(query.differences, 0, 1, 2, ZERO)[1]


@inline
def _take_if_wider(query: Query, triangle: NearTriangle) -> None:
    if query.gap > triangle.gap + SAME_GAP * query.size:
        triangle.normal, triangle.gap, triangle.witness = query.normal, query.gap, query.witness


@inline
def _try_normal(query: Query, triangle: NearTriangle, normal: Vec3) -> None:
    make_b(query, triangle)
    query.normal, query.gap = normal, -math.inf
    query.differences.clear()
    probe(query, normal)
    query.witness = query.differences[0].on_a


@inline
def _set_nearest(query: Query, triangle: NearTriangle) -> None:
    triangle.nearest = triangle.witness - triangle.normal * (skin(query.a) + triangle.gap)


@procedure
def refine(query: Query, triangle: NearTriangle) -> None:
    """By GJK, from the normal that it has."""
    _try_normal(query, triangle, triangle.normal)
    query.slack = _SLACK if _is_finely_rounded(query) else 0.0
    if cores_overlap(query):
        find_depth(query)
    _take_if_wider(query, triangle)
    triangle.witness, triangle.is_guessed, query.slack = query.witness, False, 0
    _set_nearest(query, triangle)


@inline
def _is_finely_rounded(query: Query) -> bool:
    """And slow enough for an estimate to do. GJK is costly on such a hull, and most of its triangles are hidden."""
    is_slow = query.search.travel.norm() + query.search.doubt < query.size
    return query.a.kind == HULL and is_slow and query.hulls.starts[query.a.hull] >= _FINE_CUBE_MAP


@procedure
def measure(query: Query, triangle: NearTriangle) -> None:
    """Replace its normal, gap and witness, which are those of its plane, by its own."""
    is_face = triangle.is_under_tip and (triangle.gap >= -FLUSH * query.size or query.a.kind == SPHERE)
    if not is_face and query.a.kind == SPHERE:
        way = _way_from(query, triangle, ZERO)
        triangle.normal, triangle.gap = unit(way, triangle.face), way.norm() - query.a.radius
    elif not is_face and is_out_of_reach(query, triangle.face, triangle.gap):
        triangle.is_far = True
    elif not is_face:  # the guess is the normal that a ball would have which lay in the shape's tip
        ball = triangle.witness + triangle.face * (query.size / 2 - skin(query.a))
        way = _way_from(query, triangle, ball)
        _try_normal(query, triangle, unit(way, triangle.face))
        _take_if_wider(query, triangle)
        triangle.is_far = is_out_of_reach(query, triangle.normal, triangle.gap)
        if not triangle.is_far and triangle.gap > 0 and _is_finely_rounded(query):
            triangle.is_guessed, triangle.nearest = True, ball - way
            return
        if not triangle.is_far:
            refine(query, triangle)
    _set_nearest(query, triangle)
