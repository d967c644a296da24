"""The few points that stand for the many that a terrain's triangles offer."""

import math

from torsor.collision.candidates import exchange, keep_four
from torsor.collision.clipping import is_flat
from torsor.collision.one_triangle import is_out_of_reach
from torsor.collision.primitives import unit
from torsor.collision.space import ManifoldPoint, Query
from torsor.collision.tolerances import FLUSH, TIE
from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Truth, clip, where
from torsor.spatial.vectors import ZERO

_SAME_HOLD = 1e-5  # of the size: a point whose gap could close by no more, while another point holds, is left out
_OF_ITS_GAP = 0.1  # and one that is still open may close by this share of its gap too much
_OF_A_FAR_GAP = 0.5  # or by this, if it is not expected to close at all


@inline
def _begin_at_corner(query: Query) -> None:
    """Put first that one of the deepest points which is furthest from the middle of all."""
    points, middle, least = query.points, ZERO * 1.0, math.inf
    for point in points:
        middle, least = middle + point.position, min(least, point.gap)
    middle, best, most = middle / float(len(points)), 0, -1.0
    for index, point in enumerate(points):
        spread = (point.position - middle).dot(point.position - middle)
        if point.gap <= least + FLUSH * query.size and spread > most * (1 + TIE):
            best, most = index, spread
    exchange(points, 0, best)
    query.least = points[0].gap


def _is_implied(query: Query, point: ManifoldPoint, kept: ManifoldPoint) -> Truth:
    """Whether a point's gap stays open in any motion within the margin in which that of a kept one does."""
    turning = (point.position.cross(point.normal) - kept.position.cross(kept.normal)).norm() / query.a.reach
    most = query.margin * ((point.normal - kept.normal).norm() + turning)
    share = where(is_out_of_reach(query, point.normal, point.gap), _OF_A_FAR_GAP, _OF_ITS_GAP)
    return most <= point.gap - kept.gap + _SAME_HOLD * query.size + share * clip(point.gap, 0, query.size / 2)


@procedure
def _keep_corners(query: Query) -> None:
    """Of `query.points`, which have one normal."""
    points, kept = query.points, query.search.kept
    if len(points) > 2:
        _begin_at_corner(query)
        keep_four(query)
    for index, point in enumerate(points):
        is_needed = True
        if index >= 2:
            start = points[0].position
            is_needed = (point.position - start).cross(
                unit(points[1].position - start, ZERO)
            ).norm() > FLUSH * query.size
        for other in kept:
            if _is_implied(query, point, other):
                is_needed = False
                break
        if is_needed:
            kept.append(point)


@procedure
def thin_out(query: Query) -> None:
    """Move to `search.kept` what is needed of `search.offered`.

    For each normal, that is the corners of the points that touch, and then the corners of those that are still open.
    """
    offered = query.search.offered
    for first in range(len(offered)):
        normal = offered[first].normal
        while offered[first].gap < math.inf:
            least = math.inf
            for point in offered[first:]:
                least = min(least, point.gap) if is_flat(point.normal, normal) else least
            touching = FLUSH * query.size
            query.points.clear()
            for point in offered[first:]:
                if (
                    point.gap < math.inf
                    and is_flat(point.normal, normal)
                    and (point.gap <= touching or least > touching)
                ):
                    query.points.append(point)
                    point.gap = math.inf
            if len(query.points) == 0:  # only for a point that is not finite
                break
            _keep_corners(query)
