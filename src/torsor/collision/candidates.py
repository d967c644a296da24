"""The points offered for a manifold, and the choice of four."""

from torsor.collision.primitives import skin
from torsor.collision.space import ManifoldPoint, Query
from torsor.collision.tolerances import SAME_GAP, TIE
from torsor.compiler.notation import Buffer, inline, procedure
from torsor.compiler.scalar import Scalar, maximum, where
from torsor.spatial.vectors import Vec3

MOST_POINTS = 4
_WITNESS = 2**31  # a feature that no corner has


@inline
def offer(query: Query, position: Vec3, normal: Vec3, gap: float, feature: int) -> None:
    query.least = min(query.least, gap)
    if gap <= query.margin:
        point = query.points.push()
        point.position, point.normal, point.gap, point.feature = position, normal, gap, feature


@inline
def lacks_deepest(query: Query) -> bool:
    return query.least > query.gap + SAME_GAP * query.size


@procedure
def offer_witness(query: Query) -> None:
    """Add the point of the least gap, unless one that is as deep has been offered."""
    if lacks_deepest(query):
        offer(query, query.witness - query.normal * (skin(query.a) + query.gap / 2), query.normal, query.gap, _WITNESS)


def _added_spread(stage: Scalar, point: Vec3, p: Vec3, q: Vec3, r: Vec3) -> Scalar:
    """What a point adds to those chosen: its distance from p, its area with pq, or its area outside pqr."""
    up, beside = (q - p).cross(r - p), (point - p).cross(q - p)
    outside = maximum(beside.dot(up), maximum((point - q).cross(r - q).dot(up), (point - r).cross(p - r).dot(up)))
    return where(stage == 1, (point - p).dot(point - p), where(stage == 2, beside.dot(beside), outside))


@procedure
def keep_four(query: Query) -> None:
    """Leave the deepest candidate, and the three that span the most with it. There are at least three."""
    points, count = query.points, min(len(query.points), MOST_POINTS)
    for index in range(len(points)):
        if points[index].gap <= query.least + SAME_GAP * query.size:
            exchange(points, 0, index)
            break
    for stage in range(1, count):
        best, most = stage, 0.0
        for index in range(stage, len(points)):
            spread = _added_spread(
                stage, points[index].position, points[0].position, points[1].position, points[2].position
            )
            if spread > most * (1 + TIE):
                best, most = index, spread
        exchange(points, stage, best)
    points.resize(count)


@procedure
def exchange(points: Buffer[ManifoldPoint], i: int, j: int) -> None:
    one, other = points[i], points[j]
    one.position, other.position = other.position, one.position
    one.normal, other.normal = other.normal, one.normal
    one.gap, other.gap, one.feature, other.feature = other.gap, one.gap, other.feature, one.feature
