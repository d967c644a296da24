"""Where two shapes touch: the route for each pair of kinds."""

import math

from torsor.collision.candidates import MOST_POINTS, keep_four, lacks_deepest, offer, offer_witness
from torsor.collision.clipping import offer_overlap
from torsor.collision.epa import find_depth
from torsor.collision.gjk import cores_overlap, precision, probe, recall_simplex, remember_simplex
from torsor.collision.planes import ball_on_plane, box_on_plane, capsule_on_plane, cylinder_on_plane, sphere_on_plane
from torsor.collision.primitives import (
    Z,
    axis,
    between_boxes,
    between_capsules,
    from_box,
    from_cylinder,
    from_sphere,
    on_side,
    skin,
    unit,
)
from torsor.collision.space import BOX, CAPSULE, CYLINDER, ELLIPSOID, HULL, PLANE, SPHERE, Pair, Query, Solid
from torsor.collision.support import find_outline, has_outline, support_point
from torsor.collision.tolerances import LOOSE, SAME_GAP
from torsor.compiler.notation import NONE, inline, procedure
from torsor.compiler.scalar import Scalar, Truth, where
from torsor.spatial.vectors import ZERO, Mat3, Vec3

Pose = tuple[Vec3, Mat3]  # a position, and the rotation from its own axes to the world's


@inline
def _offer_on_plane(query: Query, point: tuple[Vec3, float, float]) -> None:
    offer(query, point[0], query.normal, point[1], int(point[2]))


@inline
def _touch_plane_with_hull(query: Query, offset: float) -> None:
    """Or with an ellipsoid."""
    normal, corners = query.normal, query.outline_a.corners
    query.witness = support_point(query.hulls, query.a, -normal)
    query.gap = normal.dot(query.witness) - offset
    if query.gap <= query.margin:
        if query.a.kind == HULL:
            find_outline(query.hulls, query.a, -normal, query.outline_a, 0)
            for corner in corners:
                _offer_on_plane(query, ball_on_plane(corner.position, 0.0, normal, offset, corner.feature))
        offer_witness(query)


@inline
def offer_on_plane(query: Query, normal: Vec3, offset: float) -> None:
    """The points of `query.a` on the plane normal · x = offset."""
    a, query.normal = query.a, normal
    if a.kind == SPHERE:
        _offer_on_plane(query, sphere_on_plane(a, normal, offset)[0])
    elif a.kind == CAPSULE:
        for point in capsule_on_plane(a, normal, offset):
            _offer_on_plane(query, point)
    elif a.kind >= HULL:
        _touch_plane_with_hull(query, offset)
    elif a.kind != PLANE:
        points = cylinder_on_plane(a, normal, offset) if a.kind == CYLINDER else box_on_plane(a, normal, offset)
        for point in points:
            _offer_on_plane(query, point)


@procedure
def _from_surface(primitive: Solid, point: Vec3) -> tuple[Vec3, float]:
    if primitive.kind == SPHERE:
        return from_sphere(primitive, point)
    if primitive.kind == CYLINDER:
        return from_cylinder(primitive, point)
    return from_box(primitive, point)


@procedure
def _offer_manifold(query: Query) -> None:
    """From the normal, gap and witness."""
    if query.gap <= query.margin:
        if has_outline(query.a) and query.b.kind != ELLIPSOID and not query.only_sign:
            offer_overlap(query)
        offer_witness(query)


@procedure
def _is_proved(query: Query, point: Vec3, tolerance: float) -> bool:
    """No point of a is deeper in b than a is. So if this one of its core is as deep as the gap found, that is right."""
    query.witness = point
    return query.b.kind < HULL and _from_surface(query.b, point)[1] - skin(query.a) <= query.gap + tolerance


@inline
def _are_side_by_side(query: Query) -> bool:
    """Try the line between two rods' axes, which is exact where GJK would only approach it."""
    normal, _, centre = between_capsules(query.a, query.b)
    probe(query, normal)
    return _is_proved(query, on_side(query.a, centre, normal, query.gap), SAME_GAP / 2 * query.size)


@procedure
def _touch_convex(query: Query, guess: Vec3) -> None:
    """Any two shapes of which one has no skin, starting from a guess of the normal."""
    query.normal, query.gap = guess, -math.inf
    query.differences.clear()
    if not (query.a.radius > 0 and query.b.radius > 0 and _are_side_by_side(query)):
        query.differences.clear()
        probe(query, guess)
        is_known = query.gap > query.margin or _is_proved(query, query.differences[0].on_a, precision(query))
        if not is_known:
            are_hulls = query.a.kind == HULL and query.b.kind == HULL
            if are_hulls:
                recall_simplex(query)
            if cores_overlap(query) and not query.only_sign:
                find_depth(query)
            if are_hulls:
                remember_simplex(query)
    _offer_manifold(query)


@inline
def _touch_boxes(query: Query) -> None:
    query.normal, query.gap = between_boxes(query.a, query.b, SAME_GAP / 2 * query.size)
    if query.gap <= query.margin:
        offer_overlap(query)
        if lacks_deepest(query):  # a corner is nearest to an edge or a corner, along none of the separating axes
            query.points.clear()
            query.least = math.inf
            _touch_convex(query, query.normal)


@inline
def _offer_points(query: Query) -> None:
    """A hull has no quick guess at the normal, so against one the search begins from the last normal."""
    a, b = query.a, query.b
    if b.kind == PLANE:
        offer_on_plane(query, axis(b), axis(b).dot(b.position))
    elif b.kind >= HULL:
        _touch_convex(query, unit(query.normal, unit(-b.position, Z)))
    elif a.kind == SPHERE:
        normal, distance = _from_surface(b, ZERO)
        offer(query, normal * (-(distance + a.radius) / 2), normal, distance - a.radius, 0)
    elif a.kind == BOX and b.kind == BOX:
        _touch_boxes(query)
    elif a.kind == CAPSULE and b.kind == CAPSULE:
        query.normal, query.gap, query.witness = between_capsules(a, b)
        _offer_manifold(query)
    else:
        _touch_convex(query, _from_surface(b, ZERO)[0])


def _rank(solid: Solid) -> Scalar:
    """The higher is b: a plane, or else the larger shape, whose faces are the better reference. Never a lone sphere.

    Nor is it an ellipsoid, if the other shape has faces.
    """
    return where(has_outline(solid) | (solid.kind == PLANE), solid.reach, where(solid.kind == SPHERE, -1, 0))


def _are_finite(a: Solid, b: Solid) -> Truth:
    return abs((b.position + (a.rotation + b.rotation) @ Vec3(1, 1, 1)).dot(Vec3(1, 1, 1))) < math.inf


@inline
def copy_solid(copy: Solid, solid: Solid, pose: Pose, vertex: int, simplex: Vec3) -> None:
    copy.kind, copy.radius, copy.half, copy.hull = solid.kind, solid.radius, solid.half, solid.hull
    copy.size, copy.reach, copy.vertex, copy.simplex = solid.size, solid.reach, vertex, simplex
    copy.position, copy.rotation = pose


@procedure
def _find_points(query: Query, swapped: bool) -> None:
    origin = query.a.position
    query.a.position, query.b.position = ZERO, query.b.position - origin
    query.size, query.least = min(query.a.size, query.b.size), math.inf
    query.points.clear()
    if _are_finite(query.a, query.b):
        _offer_points(query)
    if len(query.points) > MOST_POINTS:
        keep_four(query)
    for point in query.points:
        point.position, point.normal = point.position + origin, point.normal * where(swapped, -1, 1)


@inline
def touch(query: Query, pair: Pair, a: Solid, at_a: Pose, b: Solid, at_b: Pose, margin: float) -> None:
    """Fill `query.points` for two shapes in these poses: at most four, and none further apart than the margin.

    The search begins where the pair says that the last one ended, and leaves there where this one did. A pose that is
    not finite has no points.
    """
    swapped = _rank(a) > _rank(b)
    first, second = (query.b, query.a) if swapped else (query.a, query.b)
    copy_solid(first, a, at_a, pair.vertex_a, pair.simplex_a)
    copy_solid(second, b, at_b, pair.vertex_b, pair.simplex_b)
    sign = where(swapped, -1, 1)
    query.margin, query.normal = margin, pair.normal * sign
    _find_points(query, swapped)
    pair.normal, pair.vertex_a, pair.vertex_b = query.normal * sign, first.vertex, second.vertex
    pair.simplex_a, pair.simplex_b = first.simplex, second.simplex


@inline
def touch_along(
    query: Query, a: Solid, at_a: Pose, b: Solid, at_b: Pose, margin: float, normal: Vec3, own_gap: float
) -> None:
    """Like `touch`, but only where a is over b along a given normal.

    If `own_gap`, that of the shapes, is finite, a's furthest point counts even before it is over b.
    """
    origin, no_simplex = at_a[0], Vec3(NONE, NONE, NONE)
    copy_solid(query.a, a, (ZERO, at_a[1]), NONE, no_simplex)
    copy_solid(query.b, b, (at_b[0] - origin, at_b[1]), NONE, no_simplex)
    query.margin, query.size, query.least, query.normal = margin, min(a.size, b.size), math.inf, normal
    query.witness = support_point(query.hulls, query.a, -normal)
    query.gap = normal.dot(query.witness - support_point(query.hulls, query.b, normal)) - skin(a) - skin(b)
    query.points.clear()
    if has_outline(a) and has_outline(b):
        offer_overlap(query)
    if own_gap < math.inf:
        query.gap = min(own_gap, query.gap + LOOSE * query.size)
        offer_witness(query)
    if len(query.points) > MOST_POINTS:
        keep_four(query)
    for point in query.points:
        point.position += origin
