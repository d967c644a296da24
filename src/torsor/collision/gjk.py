"""The distance between two convex cores, by the method of Gilbert, Johnson and Keerthi.

The gap along any direction is a lower bound on the distance, and the nearest point of a simplex of differences an upper
bound. The result is always the best lower bound, so stopping early never overstates a gap.
"""

import math

from torsor.collision.primitives import Z, perpendicular, skin, unit
from torsor.collision.space import Difference, Query
from torsor.collision.support import placed, support_point
from torsor.collision.tolerances import CONVERGED, MOST_STEPS, NO_LENGTH, ROUNDING
from torsor.compiler.notation import NONE, Buffer, inline, procedure
from torsor.compiler.scalar import Scalar, Truth, clip, maximum, where
from torsor.spatial.vectors import ZERO, Vec3


@inline
def precision(query: Query) -> float:
    return CONVERGED * query.size + ROUNDING * query.b.reach


@inline
def core_gap(query: Query) -> float:
    return float(query.gap + skin(query.a) + skin(query.b))


@procedure
def probe(query: Query, normal: Vec3) -> None:
    """Add the difference that is furthest against a unit normal, and keep the normal if its gap is the widest yet."""
    difference = query.differences.push()
    difference.on_a = support_point(query.hulls, query.a, -normal)
    difference.position = difference.on_a - support_point(query.hulls, query.b, normal)
    difference.vertex_a, difference.vertex_b = query.a.vertex, query.b.vertex
    gap = normal.dot(difference.position) - skin(query.a) - skin(query.b)
    if gap > query.gap:
        query.normal, query.gap = normal, gap


@inline
def recall_simplex(query: Query) -> None:
    """Of two hulls: go on from the differences that their last search ended with, which are mostly the right ones.

    One at the origin is left out: it need not be on the surface as a probe's is, and would give no direction to go in.
    """
    if query.a.simplex.x != NONE:
        query.differences.clear()
        for vertex_a, vertex_b in zip(query.a.simplex, query.b.simplex, strict=True):
            if vertex_a != NONE:
                on_a = placed(query.a, query.hulls.vertices[int(vertex_a)].position)
                position = on_a - placed(query.b, query.hulls.vertices[int(vertex_b)].position)
                if position.norm() > precision(query):
                    difference = query.differences.push()
                    difference.vertex_a, difference.vertex_b = int(vertex_a), int(vertex_b)
                    difference.on_a, difference.position = on_a, position
        if len(query.differences) == 0:
            probe(query, query.normal)


@inline
def _corner_of_simplex(points: Buffer[Difference], index: int) -> tuple[int, int]:
    """The last difference only proved the others right, and is left out."""
    return (points[index].vertex_a, points[index].vertex_b) if index < len(points) - 1 else (NONE, NONE)


@inline
def remember_simplex(query: Query) -> None:
    points = query.differences
    (a, p), (b, q), (c, r) = _corner_of_simplex(points, 0), _corner_of_simplex(points, 1), _corner_of_simplex(points, 2)
    query.a.simplex, query.b.simplex = Vec3(a, b, c), Vec3(p, q, r)


def triangle_normal(p: Vec3, q: Vec3, r: Vec3) -> Vec3:
    """Twice the area along the normal, from the two shorter edges, which keeps that of a needle accurate."""
    u, v, w = q - p, r - q, p - r
    first = Vec3.where(u.dot(u) > v.dot(v), v.cross(w), w.cross(u))
    return Vec3.where(w.dot(w) > maximum(u.dot(u), v.dot(v)), u.cross(v), first)


def _nearest_on_edge(p: Vec3, q: Vec3) -> tuple[Scalar, Vec3]:
    """How far from p to q the point nearest to the origin is, and that point."""
    edge = q - p
    inverse = 1 / maximum(edge.dot(edge), NO_LENGTH)
    t = clip(-p.dot(edge) * inverse, 0, 1)
    between = edge.cross(p.cross(edge)) * inverse  # square to the edge however short it is, which p + t edge is not
    return t, Vec3.where(t <= 0, p, Vec3.where(t >= 1, q, between))


def _nearest_on_triangle(p: Vec3, q: Vec3, r: Vec3) -> tuple[Vec3, Vec3]:
    (s, on_pq), (t, on_pr), (u, on_qr) = _nearest_on_edge(p, q), _nearest_on_edge(p, r), _nearest_on_edge(q, r)
    weights, nearest = Vec3(1 - s, s, 0), on_pq
    for other_weights, other in ((Vec3(1 - t, 0, t), on_pr), (Vec3(0, 1 - u, u), on_qr)):
        nearer = other.dot(other) < nearest.dot(nearest)
        weights, nearest = Vec3.where(nearer, other_weights, weights), Vec3.where(nearer, other, nearest)
    normal = triangle_normal(p, q, r)
    areas = Vec3(q.cross(r - q).dot(normal), r.cross(p - r).dot(normal), p.cross(q - p).dot(normal))
    inside = (areas.x > 0) & (areas.y > 0) & (areas.z > 0)
    weights = Vec3.where(inside, areas * (1 / where(inside, areas.x + areas.y + areas.z, 1)), weights)
    return weights, Vec3.where(inside, normal * (normal.dot(p) / where(inside, normal.dot(normal), 1)), nearest)


@procedure
def nearest_on_triangle(points: Buffer[Difference], i: int, j: int, k: int, target: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    """The weights of the point nearest to a target, the way there, and its point of a. Corners may repeat."""
    p, q, r = points[i], points[j], points[k]
    weights, nearest = _nearest_on_triangle(p.position - target, q.position - target, r.position - target)
    return weights, nearest, p.on_a * weights.x + q.on_a * weights.y + r.on_a * weights.z


def _sides_seen(p: Vec3, q: Vec3, r: Vec3, apex: Vec3) -> tuple[Truth, ...]:
    """Whether the origin is outside each side of a tetrahedron: those over pq, pr and qr. A flat one has no inside."""
    volume = triangle_normal(p, q, r).dot(apex - p)
    return tuple(triangle_normal(start, end, apex).dot(apex) * volume <= 0 for start, end in ((p, q), (r, p), (q, r)))


@procedure
def _shrink(query: Query, seen: tuple[bool, ...]) -> Vec3:
    """Keep only the differences that span the point nearest to the origin, and give it. The newest is among them."""
    points = query.differences
    last, least = len(points) - 1, math.inf
    kept, weights, nearest = (0, 0, 0), Z, ZERO
    for side in range(3):
        if seen[0] if side == 0 else seen[1] if side == 1 else seen[2]:
            i, j = side // 2, min(side + 1, 2, last)
            side_weights, way, witness = nearest_on_triangle(points, i, j, last, ZERO)
            if way.dot(way) < least:
                least, kept, weights, nearest, query.witness = way.dot(way), (i, j, last), side_weights, way, witness
    count = 0
    for index, weight in ((kept[0], weights.x), (kept[1], weights.y), (kept[2], weights.z)):
        if weight > 0:
            points[count] = points[index]
            count += 1
    points.resize(count)
    return nearest


def _away(nearest: Vec3, p: Vec3, q: Vec3, tolerance: Scalar) -> Vec3:
    """The direction of the nearest point, or any that leaves the line pq if the origin is on it."""
    return Vec3.where(nearest.norm() > tolerance, unit(nearest, Z), perpendicular(q - p))


def _across(p: Vec3, q: Vec3, r: Vec3) -> Vec3:
    normal = unit(triangle_normal(p, q, r), Z)
    return Vec3.where(normal.dot(p) < 0, -normal, normal)


@procedure
def cores_overlap(query: Query) -> bool:
    """Go on from one `probe` until the gap is known, or exceeds the margin.

    If the cores overlap instead, the three or four differences that are left hold the origin.
    """
    points, tolerance, previous = query.differences, precision(query), math.inf
    for _ in range(MOST_STEPS):
        seen: tuple[bool, ...] = (True, False, False)
        if len(points) == 4:
            seen = _sides_seen(points[0].position, points[1].position, points[2].position, points[3].position)
            if not (seen[0] or seen[1] or seen[2]):
                return core_gap(query) < 0
        nearest = _shrink(query, seen)
        distance = nearest.norm()
        if len(points) == 3:
            probe(query, _across(points[0].position, points[1].position, points[2].position))
        else:
            probe(query, _away(nearest, points[0].position, points[len(points) - 1].position, tolerance / 2))
        if query.gap > query.margin or distance - core_gap(query) <= tolerance + query.slack * max(query.gap, 0.0):
            return False
        if distance <= tolerance / 2 or distance >= previous:  # the second when rounding stops all progress
            return len(points) >= 3 and core_gap(query) < 0
        previous = distance
    return False
