"""Where a ray first meets a terrain. The ray is in the terrain's own axes, with a direction of unit length."""

import math

from torsor.collision.chords import GRAZE, crosses, slopes_of, through_box
from torsor.collision.primitives import Z
from torsor.collision.space import HEIGHT_FIELD, Solid, Terrain, Terrains, Triangle
from torsor.collision.terrain_triangles import in_cells, is_over, surface_at
from torsor.compiler.notation import by_width, inline, lane_by_lane
from torsor.compiler.scalar import Scalar, Truth, floor, where
from torsor.spatial.vectors import Vec3

Hit = tuple[float, Vec3]  # the distance, which is infinite for a miss, and a normal of any length

_BEYOND_EDGE = by_width(1e-9, 1e-4)  # of a triangle's height over it, so that no ray slips between two


def _line_crossings(start: Scalar, rate: Scalar) -> tuple[Scalar, Scalar]:
    """When start + rate t is next a whole number, and how long it takes from one to the next."""
    between = 1 / abs(rate)
    return where(
        between < math.inf, where(rate > 0, floor(start) + 1 - start, start - floor(start)) * between, between
    ), between


@inline
def _meet_field(terrains: Terrains, solid: Solid, origin: Vec3, direction: Vec3, limit: float) -> Hit:
    """From one triangle to the next, which are parted by the lines on which u, v or u - v is whole."""
    field = terrains.items[solid.hull]
    if direction.x == 0 and direction.y == 0 and direction.z < 0 and is_over(field, origin.x, origin.y):  # a scan's
        height, normal = surface_at(terrains, field, origin.x, origin.y)
        if origin.z >= height:
            return origin.z - height, normal
    enters, leaves, side = through_box(origin + Z * (solid.half.z - field.high.z - 1), direction, solid.half)
    first, last = max(enters, 0.0), min(leaves, limit)
    start = origin + direction * first
    u, v = in_cells(field, start.x, start.y)
    du, dv = direction.x * field.cells_per_x, direction.y * field.cells_per_y
    (next_u, per_u), (next_v, per_v) = _line_crossings(u, du), _line_crossings(v, dv)
    (next_cut, per_cut), t = _line_crossings(u - v, du - dv), 0.0
    while t <= last - first:
        end = min(next_u, next_v, next_cut)
        middle = start + direction * ((t + min(end, last - first)) / 2)
        height, normal = surface_at(terrains, field, middle.x, middle.y)
        above, rate = normal.dot(start + direction * t - Vec3(middle.x, middle.y, height)), normal.dot(direction)
        if above < 0:
            return first + t, normal if t > 0 else side if enters > 0 else -direction
        if rate < 0 and t - above / rate <= min(end, last - first):
            return first + t - above / rate, normal
        if not end >= t:
            break
        next_u, next_v = next_u + per_u if next_u == end else next_u, next_v + per_v if next_v == end else next_v
        next_cut, t = next_cut + per_cut if next_cut == end else next_cut, end
    return math.inf, side


def _through_triangle(triangle: Triangle, origin: Vec3, direction: Vec3) -> tuple[Truth, Scalar, Vec3]:
    """Whether the ray's line meets it, where, and its normal against the ray (Möller and Trumbore)."""
    one, other, offset = triangle.q - triangle.p, triangle.r - triangle.p, origin - triangle.p
    normal, turning = one.cross(other), offset.cross(direction)
    inverse = 1 / normal.dot(direction)
    u, v = -other.dot(turning) * inverse, one.dot(turning) * inverse
    meets = (u >= -_BEYOND_EDGE) & (v >= -_BEYOND_EDGE) & (u + v <= 1 + _BEYOND_EDGE)
    return meets, -offset.dot(normal) * inverse, Vec3.where(inverse < 0, normal, -normal)


@inline
def _meet_mesh(terrains: Terrains, mesh: Terrain, origin: Vec3, direction: Vec3, limit: float) -> Hit:
    """A ray that begins on a triangle does not meet that one."""
    slopes, index, nearest, normal = slopes_of(origin, direction), mesh.first, math.inf, direction
    while index < mesh.end:
        node = terrains.nodes[index]
        if crosses(node.bounds.low, node.bounds.high, slopes, min(limit, nearest)):
            for triangle in terrains.triangles[node.first : node.end]:
                meets, t, against = _through_triangle(triangle, origin, direction)
                if meets and GRAZE < t < nearest:
                    nearest, normal = t, against
            index += 1
        else:
            index = node.after
    return nearest, normal


@lane_by_lane
def meet_terrain(terrains: Terrains, solid: Solid, origin: Vec3, direction: Vec3, limit: float) -> Hit:
    """It may miss what is beyond the limit."""
    if solid.kind == HEIGHT_FIELD:
        return _meet_field(terrains, solid, origin, direction, limit)
    return _meet_mesh(terrains, terrains.items[solid.hull], origin, direction, limit)
