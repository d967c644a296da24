"""Where a plane stands in for the triangles of a terrain: a flat patch that a shape lies on, or one over them all."""

import math

from torsor.collision.candidates import MOST_POINTS, keep_four
from torsor.collision.clipping import is_flat
from torsor.collision.narrow import offer_on_plane
from torsor.collision.one_triangle import (
    OPEN,
    RESTED_ON,
    SETTLED,
    heights_of,
    is_above,
    is_out_of_reach,
)
from torsor.collision.primitives import Z, skin, unit
from torsor.collision.space import NearTriangle, Query
from torsor.collision.support import joined, support_point
from torsor.collision.tolerances import FLUSH
from torsor.compiler.notation import inline, procedure
from torsor.spatial.vectors import ZERO, Vec3

_STEPS_OF_NORMAL = 1024  # a feature tells faces apart whose normals differ by the inverse of this


@procedure
def hold(query: Query, normal: Vec3, offset: float, is_whole: bool) -> None:
    """Add a `HoldingPlane`, unless the search has it."""
    for plane in query.search.planes:
        if is_flat(plane.normal, normal) and abs(plane.offset - offset) <= FLUSH * query.size:
            plane.is_whole |= is_whole
            return
    plane = query.search.planes.push()
    plane.normal, plane.offset, plane.is_whole, plane.is_foreign = normal, offset, is_whole, False


@inline
def feature_of_face(normal: Vec3) -> int:
    """The same for all triangles of a flat patch."""
    x, y, z = normal * _STEPS_OF_NORMAL + Vec3(1, 1, 1) * (_STEPS_OF_NORMAL + 0.5)
    return joined(joined(int(x), 4 * _STEPS_OF_NORMAL + int(y)), int(z))


@procedure
def _plane_points(query: Query, normal: Vec3, offset: float) -> None:
    query.points.clear()
    query.least = math.inf
    offer_on_plane(query, normal, offset)
    if len(query.points) > MOST_POINTS:
        keep_four(query)


@procedure
def rest_on(query: Query, normal: Vec3, offset: float) -> None:
    """Keep the points that the shape has on this plane, which then holds it."""
    _plane_points(query, normal, offset)
    hold(query, normal, offset, True)
    for point in query.points:
        point.feature = joined(point.feature, feature_of_face(normal))
        query.search.kept.append(point)


@procedure
def _is_on_patch(query: Query, point: Vec3, normal: Vec3, offset: float) -> bool:
    """Whether a point is over some triangle that lies in this plane."""
    tolerance = FLUSH * query.size
    for triangle in query.search.triangles:
        lowest, highest = heights_of(triangle, normal, offset)
        is_in_plane = max(-lowest, highest) <= tolerance and triangle.face.dot(normal) > 0.5
        if is_in_plane and is_above(triangle, point, tolerance):
            return True
    return False


@inline
def _lies_on_patch(query: Query, triangle: NearTriangle, offset: float) -> bool:
    """Whether all its points on the triangle's plane are on the surface. A tip behind it must have gone through."""
    normal, inside = triangle.face, query.search.inside
    if triangle.gap < -FLUSH * query.size:
        height, tip = normal.dot(inside) - offset, triangle.witness - normal * skin(query.a)
        if not _is_on_patch(query, inside + (tip - inside) * (height / (height - triangle.gap)), normal, offset):
            return False
    _plane_points(query, normal, offset)
    for point in query.points:
        if len(query.points) > 1 and not _is_on_patch(query, point.position, normal, offset):
            return False
    return True


@inline
def stays_above_all(query: Query) -> bool:
    """Whether the shape is not expected to reach a plane over all the triangles. If so, that stands in for them."""
    triangles, normal, offset = query.search.triangles, ZERO * 1.0, -math.inf
    for triangle in triangles:
        normal += triangle.face
    normal = unit(normal, Z)
    for triangle in triangles:
        offset = max(offset, heights_of(triangle, normal, 0)[1])
    gap = normal.dot(support_point(query.hulls, query.a, -normal)) - skin(query.a) - offset
    if not is_out_of_reach(query, normal, gap):
        return False
    rest_on(query, normal, offset)
    return True


@inline
def _is_under_another(query: Query, triangle: NearTriangle) -> bool:
    """Whether the holding plane of another shape hides all of it."""
    for plane in query.search.planes:
        is_under = heights_of(triangle, plane.normal, plane.offset)[1] <= FLUSH * query.size
        if is_under and not is_flat(plane.normal, triangle.face):
            return True
    return False


@inline
def rest_on_patches(query: Query) -> None:
    """Where the shape lies on a patch as on a plane, that settles every triangle on or under the plane."""
    triangles = query.search.triangles
    for triangle in triangles:
        offset = triangle.face.dot(triangle.p)
        is_candidate = triangle.state == OPEN and triangle.is_under_tip and not _is_under_another(query, triangle)
        if is_candidate and _lies_on_patch(query, triangle, offset):
            for other in triangles:
                if heights_of(other, triangle.face, offset)[1] <= FLUSH * query.size:
                    other.state = SETTLED
            triangle.state = RESTED_ON
    for triangle in triangles:
        if triangle.state == RESTED_ON:
            rest_on(query, triangle.face, triangle.face.dot(triangle.p))
