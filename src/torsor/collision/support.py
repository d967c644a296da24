"""What a shape turns to a direction: its furthest point, and the face or line that it would rest on."""

import math

from torsor.collision.primitives import axis, box_face, cylinder_cap, furthest_on_ellipsoid, furthest_point, skin
from torsor.collision.space import BOX, CYLINDER, ELLIPSOID, HULL, SPHERE, TRIANGLE, Hulls, Outline, Solid
from torsor.collision.tolerances import STEEP
from torsor.compiler.notation import NONE, inline, procedure
from torsor.compiler.scalar import Scalar, Truth, clip, floor, maximum, where
from torsor.spatial.vectors import ZERO, Vec3

CAP_CORNERS = 12  # a multiple of four, so that a square is among them; the polygon is within 3.5% of the rim
_COSINE, _SINE = math.cos(math.tau / CAP_CORNERS), math.sin(math.tau / CAP_CORNERS)


def cube_map_cell(direction: Vec3, side: Scalar) -> Scalar:
    """Which of 6 side² cells a direction points at: on the faces +x, -x, +y, -y, +z and -z of a cube, row by row."""
    x, y, z = direction
    is_x, is_y = abs(x) >= maximum(abs(y), abs(z)), abs(y) >= abs(z)
    main, u, v = Vec3.where(is_x, direction, Vec3.where(is_y, Vec3(y, z, x), Vec3(z, x, y)))
    face, scale = where(is_x, 0, where(is_y, 2, 4)) + where(main < 0, 1, 0), side / 2 / abs(main)
    row, column = (clip(floor(entry * scale + side / 2), 0, side - 1) for entry in (u, v))  # NaN becomes 0
    return (face * side + row) * side + column


@inline
def _highest_neighbour(hulls: Hulls, vertex: int, height: float, direction: Vec3) -> tuple[int, float]:
    """Or the vertex itself, if none is above its height."""
    best = vertex
    for edge in hulls.edges[hulls.vertices[vertex].first : hulls.vertices[vertex].end]:
        rise = edge.position.dot(direction)
        best, height = edge.vertex if rise > height else best, max(height, rise)
    return best, height


@procedure
def _furthest_vertex(hulls: Hulls, hull: Solid, direction: Vec3) -> int:
    """Climb from neighbour to neighbour: on a convex shape the only summit is the highest.

    The last one that was found is mostly still the summit. If not, the cube map may know a better place to go on from.
    """
    local, best, height = hull.rotation.T @ direction, hull.vertex, -math.inf
    if best != NONE:
        best, height = _highest_neighbour(hulls, best, hulls.vertices[best].position.dot(local), local)
        if best == hull.vertex:
            return best
    start, previous = hulls.starts[hull.hull + 1 + int(cube_map_cell(local, float(hulls.starts[hull.hull])))], NONE
    if not hulls.vertices[start].position.dot(local) <= height:
        best, height = start, hulls.vertices[start].position.dot(local)
    best = start if best == NONE else best
    while best != previous:
        previous = best
        best, height = _highest_neighbour(hulls, best, height, local)
    hull.vertex = best
    return best


def has_outline(solid: Solid) -> Truth:
    """Whether it can touch along a line or a face."""
    return (solid.kind > SPHERE) & (solid.kind != ELLIPSOID)


def placed(solid: Solid, local: Vec3) -> Vec3:
    return solid.position + solid.rotation @ local


@procedure
def _furthest_on_others(solid: Solid, direction: Vec3) -> Vec3:
    """Of an ellipsoid or a triangle."""
    if solid.kind == ELLIPSOID:
        return furthest_on_ellipsoid(solid, direction)
    (p, q, r), (x, y, z) = (*map(_vector, solid.rotation.T),), solid.rotation.T @ direction
    return p if x >= max(y, z) else q if y >= z else r


def _vector(entries: tuple[Scalar, ...]) -> Vec3:
    return Vec3(*entries)


@inline
def support_point(hulls: Hulls, solid: Solid, direction: Vec3) -> Vec3:
    """The point of the core that lies furthest along a direction."""
    if solid.kind == HULL:
        return placed(solid, hulls.vertices[_furthest_vertex(hulls, solid, direction)].position)
    if solid.kind > HULL:
        return _furthest_on_others(solid, direction)
    return furthest_point(solid, direction)


@inline
def joined(one: int, other: int) -> int:
    """A feature for where two others meet, in either order: a hash of 31 bits."""
    mixed = (min(one, other) + 1) * 1_540_483_477 + max(one, other) * 668_265_261
    return (mixed ^ (mixed >> 23)) & 0x7FFF_FFFF


@inline
def _add_corner(outline: Outline, position: Vec3, feature: int) -> None:
    corner = outline.corners.push()
    corner.position, corner.feature = position, feature


@inline
def _outline_hull(hulls: Hulls, hull: Solid, direction: Vec3, outline: Outline) -> None:
    """Of the faces at the furthest vertex, the one most turned to the direction."""
    vertex, local = hulls.vertices[_furthest_vertex(hulls, hull, direction)], hull.rotation.T @ direction
    face = hulls.faces[hulls.edges[vertex.first].face]
    for edge in hulls.edges[vertex.first + 1 : vertex.end]:
        other = hulls.faces[edge.face]
        if other.normal.dot(local) > face.normal.dot(local):
            face = other
    outline.normal = hull.rotation @ face.normal
    outline.offset = face.offset + outline.normal.dot(hull.position)
    for corner in hulls.corners[face.first : face.end]:
        _add_corner(outline, placed(hull, hulls.vertices[corner].position), corner)


@inline
def _outline_box(box: Solid, direction: Vec3, outline: Outline) -> None:
    normal, corners = box_face(box, direction)
    outline.normal, outline.offset = normal, normal.dot(corners[0][0])
    for position, number in corners:
        _add_corner(outline, position, int(number))


@inline
def _outline_rod(rod: Solid, direction: Vec3, outline: Outline) -> None:
    """A capsule's core, a line on a cylinder's side, or a polygon on its rim with a corner at the furthest point."""
    side, normal, spoke = cylinder_cap(rod, direction)
    if rod.kind == CYLINDER and 2 * normal.dot(direction) ** 2 > 1:
        centre = rod.position + normal * rod.half.z
        outline.normal, outline.offset = normal, normal.dot(centre)
        for number in range(CAP_CORNERS):
            _add_corner(outline, centre + spoke, 2 * number + int(side > 0))
            spoke = spoke * _COSINE + normal.cross(spoke) * _SINE
    else:
        middle = rod.position + spoke if rod.kind == CYLINDER else rod.position
        along = axis(rod) * (rod.half.z - skin(rod))
        outline.normal = ZERO
        _add_corner(outline, middle - along, 0)
        _add_corner(outline, middle + along, 1)


@inline
def _outline_triangle(triangle: Solid, direction: Vec3, outline: Outline) -> None:
    """Its face; or if that is seen from the side, the edge without its lowest corner."""
    cosine, (x, y, z) = triangle.half.dot(direction), triangle.rotation.T @ direction
    lowest = NONE if abs(cosine) > 2 * STEEP else 0 if x <= min(y, z) else 1 if y <= z else 2
    (p, q, r), features = (*map(_vector, triangle.rotation.T),), triangle.simplex
    outline.normal = triangle.half * (0.0 if lowest != NONE else 1.0 if cosine > 0 else -1.0)
    outline.offset = outline.normal.dot(p)
    for count in range(3):
        if (k := count if cosine > 0 else 2 - count) != lowest:
            feature = features.x if k == 0 else features.y if k == 1 else features.z
            _add_corner(outline, p if k == 0 else q if k == 1 else r, int(feature))


@procedure
def find_outline(hulls: Hulls, solid: Solid, direction: Vec3, outline: Outline, which: int) -> None:
    """Of what `has_outline`. `which` is 0 or 1, and keeps apart the features of a pair's two shapes."""
    corners = outline.corners
    corners.clear()
    if solid.kind == BOX:
        _outline_box(solid, direction, outline)
    elif solid.kind == HULL:
        _outline_hull(hulls, solid, direction, outline)
    elif solid.kind == TRIANGLE:
        _outline_triangle(solid, direction, outline)
    else:
        _outline_rod(solid, direction, outline)
    previous = corners[len(corners) - 1]
    before = 2 * previous.feature + which
    for corner in corners:
        corner.feature = 2 * corner.feature + which
        previous.edge = joined(before, corner.feature)
        previous, before = corner, corner.feature
