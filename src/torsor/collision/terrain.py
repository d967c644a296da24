"""Where a convex shape touches a terrain: a height field, or a fixed mesh of triangles.

A triangle by itself has edges that the surface lacks, and their normals would catch a shape that slides or rolls. So
each contact leaves a *holding plane*, which the shape stays above. An edge or corner that lies on or under such a plane
is hidden, and its triangle is met along that plane's normal, or along its own if it rises from there. The nearest
triangle goes first. No triangle needs to know its neighbours, so a mesh may be any heap of them.

Mostly the shape lies on one flat patch. Then it has the points that it would have on a plane, and nothing is searched.
"""

import math

from torsor.collision.bounds import bounds_of
from torsor.collision.candidates import offer, offer_witness
from torsor.collision.clipping import is_flat, offer_overlap
from torsor.collision.narrow import Pose, copy_solid
from torsor.collision.one_triangle import (
    OPEN,
    add_if_near,
    heights_of,
    make_b,
    measure,
    measure_to_plane,
    refine,
)
from torsor.collision.patches import feature_of_face, hold, rest_on, rest_on_patches, stays_above_all
from torsor.collision.primitives import Z, axis, on_side, skin
from torsor.collision.space import CYLINDER, ELLIPSOID, HEIGHT_FIELD, NearTriangle, Query, Solid, Terrains
from torsor.collision.support import has_outline, joined, support_point
from torsor.collision.terrain_triangles import is_over, surface_at, triangles_near
from torsor.collision.thinning import thin_out
from torsor.collision.tolerances import FLUSH, LOOSE
from torsor.compiler.notation import NONE, Buffer, inline, procedure
from torsor.compiler.scalar import Truth
from torsor.spatial.vectors import ZERO, Vec3

# With more near triangles, a fast shape looks less far to the sides of its way. The work is quadratic in them.
_MOST_TRIANGLES = 1024
_SHEER = 8  # an edge that rises this many times more than it recedes from the shape is a real one
_BURIED = 0.25  # of the size. From deeper in a height field, the shortest way out of one triangle may be sideways


@inline
def _sort_by_gap(order: Buffer[int], triangles: Buffer[NearTriangle]) -> None:
    """Shell's sort."""
    stride = len(order)
    while stride > 1:
        stride = stride // 3 + 1 if stride > 2 else 1
        for end in range(stride, len(order)):
            moved, place = order[end], end
            while place >= stride and triangles[order[place - stride]].gap > triangles[moved].gap:
                order[place], place = order[place - stride], place - stride
            order[place] = moved


@procedure
def _normal_to_meet(query: Query, triangle: NearTriangle) -> tuple[Vec3, bool]:
    """Its own, unless a holding plane hides its nearest point; and then also whether that plane may not be enough."""
    tolerance, own, nearest, rises = FLUSH * query.size, triangle.normal, triangle.nearest, False
    for plane in query.search.planes:
        height = plane.normal.dot(nearest) - plane.offset
        if height <= tolerance and (plane.is_whole or height >= -tolerance):
            if heights_of(triangle, plane.normal, plane.offset)[1] <= tolerance:
                return plane.normal, plane.is_foreign
            is_real, is_sideways = triangle.face.dot(plane.normal) <= own.dot(plane.normal), own.dot(plane.normal) < 0.5
            for corner in (triangle.p, triangle.q, triangle.r):
                rise = plane.normal.dot(corner) - plane.offset
                is_real |= is_sideways and rise > max(tolerance, _SHEER * abs(own.dot(corner - nearest)))
            rises |= not is_real
    return triangle.face if rises else own, rises


@inline
def _offer_ahead(query: Query, triangle: NearTriangle, face: Vec3, nearest: Vec3) -> None:
    """The point of the shape that will meet a plane through the nearest point first, although it is not there yet."""
    a, point = query.a, triangle.witness
    if a.kind == ELLIPSOID:
        point = support_point(query.hulls, a, -face)
    elif a.kind == CYLINDER and 2 * axis(a).dot(face) ** 2 < 1:
        point = on_side(a, point, face, 0)
    over_plane = face.dot(point - nearest) - skin(a)
    gap = min(triangle.gap, max(over_plane, 0.0) + LOOSE * query.size)
    if query.least > gap + FLUSH * query.size:
        offer(query, point - face * (skin(a) + over_plane / 2), face, gap, 0)


@procedure
def _offer_triangle(query: Query, triangle: NearTriangle) -> None:
    normal, looks_ahead = _normal_to_meet(query, triangle)
    if triangle.is_guessed and is_flat(normal, triangle.normal) and not looks_ahead:
        refine(query, triangle)
        normal, looks_ahead = _normal_to_meet(query, triangle)
    nearest, is_own = triangle.nearest, is_flat(normal, triangle.normal)
    if triangle.is_guessed and looks_ahead:  # its tip meets the slope
        triangle.witness, is_own = support_point(query.hulls, query.a, -normal), False
    query.points.clear()
    query.least, query.normal, query.gap, query.witness = math.inf, normal, triangle.gap, triangle.witness
    if is_own or not looks_ahead or normal.dot(triangle.normal) > 0:
        if has_outline(query.a) and not (triangle.is_far or triangle.is_guessed):
            make_b(query, triangle)
            offer_overlap(query)
        if is_own:
            offer_witness(query)
        elif looks_ahead:
            _offer_ahead(query, triangle, normal, nearest)
    if is_own:
        hold(query, normal, normal.dot(nearest), True)
    elif is_flat(normal, triangle.face):
        hold(query, triangle.face, triangle.face.dot(triangle.p), False)
    p, q, r = triangle.features
    own = feature_of_face(triangle.face) if is_flat(normal, triangle.face) else joined(int(p + q), int(q + r))
    for point in query.points:
        point.feature = joined(point.feature, own)
        query.search.offered.append(point)


@inline
def _offer_open_triangles(query: Query) -> None:
    search = query.search
    search.order.clear()
    search.offered.clear()
    for index, triangle in enumerate(search.triangles):
        if triangle.state == OPEN:
            measure(query, triangle)
            if triangle.gap <= query.margin:
                search.order.append(index)
    _sort_by_gap(search.order, search.triangles)
    for index in search.order:
        _offer_triangle(query, search.triangles[index])
    thin_out(query)


@procedure
def _gather(terrains: Terrains, query: Query) -> bool:
    """Gives whether it has all within the search's width."""
    search = query.search
    search.triangles.clear()
    for corners in triangles_near(terrains, query):
        add_if_near(query, corners)
        if len(search.triangles) > _MOST_TRIANGLES and search.width > LOOSE * query.size:
            return False
    return True


@procedure
def lifts_out(terrains: Terrains, query: Query, point: Vec3, least_depth: float) -> bool:
    """If a point of the shape is so far under a height field, it gets the points of a level plane at the surface."""
    search = query.search
    field, at = terrains.items[search.terrain], search.centre + point
    if search.kind != HEIGHT_FIELD or not is_over(field, at.x, at.y):
        return False
    height, slope = surface_at(terrains, field, at.x, at.y)
    if not height - at.z > least_depth or (least_depth > 0 and slope.dot(slope) > 2):  # a tip in a wall goes sideways
        return False
    rest_on(query, Z * 1.0, height - search.centre.z)
    return True


@inline
def lifts_tip_out(terrains: Terrains, query: Query) -> bool:
    tip = support_point(query.hulls, query.a, Z * -1.0) - Z * skin(query.a)
    return lifts_out(terrains, query, tip, _BURIED * query.size)


@inline
def begin_search(query: Query, a: Solid, at_a: Pose, inside: Vec3, terrain: Solid, margin: float) -> None:
    """`inside` is a point well inside the shape, in its own axes. Until its travel is set, it may go anywhere."""
    search, R = query.search, terrain.rotation.T
    copy_solid(query.a, a, (ZERO, R @ at_a[1]), NONE, Vec3(NONE, NONE, NONE))
    query.margin, query.size, search.kind, search.terrain = margin, a.size, terrain.kind, terrain.hull
    search.centre, search.inside, search.travel = R @ (at_a[0] - terrain.position), query.a.rotation @ inside, ZERO
    search.extent, search.width = bounds_of(a, ZERO, query.a.rotation, 0)[1], margin
    search.doubt = math.inf
    search.planes.clear()
    search.kept.clear()


def is_finite_search(query: Query) -> Truth:
    return abs((query.search.centre + query.search.extent).dot(Vec3(1, 1, 1))) + query.margin < math.inf


@inline
def end_search(query: Query, terrain: Solid, position: Vec3) -> None:
    """Leave the kept points in `query.points`, in the world. `position` is the shape's."""
    query.points.swap(query.search.kept)
    for point in query.points:
        point.position, point.normal = position + terrain.rotation @ point.position, terrain.rotation @ point.normal


@inline
def hold_by_another(query: Query, terrain: Solid, position: Vec3, normal: Vec3, through: Vec3) -> None:
    """Add the plane of a contact with another fixed shape, given in the world, which hides edges too."""
    hold(query, terrain.rotation.T @ normal, normal.dot(through - position), True)
    query.search.planes[len(query.search.planes) - 1].is_foreign = True


@procedure
def touch_terrain(terrains: Terrains, query: Query) -> None:
    """Between `begin_search` and `end_search`."""
    search = query.search
    if not is_finite_search(query) or lifts_out(terrains, query, search.inside, 0.0):
        return
    while not _gather(terrains, query):
        search.width = min(search.width, terrains.items[search.terrain].high.norm()) / 4
    if len(search.triangles) and stays_above_all(query):
        return
    for triangle in search.triangles:
        measure_to_plane(query, triangle)
    rest_on_patches(query)
    if len(search.kept) or not lifts_tip_out(terrains, query):
        _offer_open_triangles(query)


@procedure
def find_nearest_triangle(terrains: Terrains, query: Query) -> None:
    """In place of `touch_terrain`: the least gap within the margin, or the greatest depth in any one triangle."""
    search = query.search
    if not is_finite_search(query) or lifts_out(terrains, query, search.inside, 0.0) or lifts_tip_out(terrains, query):
        return
    for corners in triangles_near(terrains, query):
        _keep_if_nearer(query, corners)
        if query.only_sign and len(search.kept) and search.kept[0].gap < 0:
            return


@procedure
def _keep_if_nearer(query: Query, corners: tuple[Vec3, Vec3, Vec3]) -> None:
    search = query.search
    search.triangles.clear()
    add_if_near(query, corners)
    for triangle in search.triangles:
        measure_to_plane(query, triangle)
        if triangle.state == OPEN:
            measure(query, triangle)
        if triangle.gap <= query.margin and (len(search.kept) == 0 or triangle.gap < search.kept[0].gap):
            search.kept.resize(1)
            point = search.kept[0]
            point.position = triangle.witness - triangle.normal * (skin(query.a) + triangle.gap / 2)
            point.normal, point.gap, point.feature = triangle.normal, triangle.gap, 0
            query.margin = search.width = max(triangle.gap, 0.0)
