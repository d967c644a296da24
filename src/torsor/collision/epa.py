"""The depth of cores that overlap, by the expanding polytope algorithm.

A polytope inside the Minkowski difference grows at its facet nearest to the origin, until that is on the surface.
"""

import math

from torsor.collision.gjk import core_gap, nearest_on_triangle, precision, probe, triangle_normal
from torsor.collision.primitives import Z, unit
from torsor.collision.space import Facet, Indices, Query
from torsor.collision.tolerances import MOST_STEPS
from torsor.compiler.notation import Buffer, inline, procedure

_MOST_FACETS = 4 * MOST_STEPS  # each step adds two, unless rounding has torn the polytope


@procedure
def _add_facet(query: Query, i: int, j: int, k: int) -> None:
    points, facet = query.differences, query.facets.push()
    facet.i, facet.j, facet.k = i, j, k
    facet.normal = unit(triangle_normal(points[i].position, points[j].position, points[k].position), Z)
    facet.offset = facet.normal.dot(points[i].position)


@procedure
def _toggle_edge(horizon: Buffer[Indices], start: int, end: int) -> None:
    """An edge between two removed facets comes once each way, and is not on the horizon."""
    for index in range(len(horizon)):
        if horizon[index].a == end and horizon[index].b == start:
            horizon[index] = horizon[len(horizon) - 1]
            horizon.resize(len(horizon) - 1)
            return
    edge = horizon.push()
    edge.a, edge.b = start, end


@inline
def _borders(horizon: Buffer[Indices], facet: Facet) -> bool:
    for edge in horizon:
        a, b = edge.a, edge.b
        if (b == facet.i and a == facet.j) or (b == facet.j and a == facet.k) or (b == facet.k and a == facet.i):
            return True
    return False


@procedure
def _remove_facet(query: Query, index: int) -> None:
    facets, facet = query.facets, query.facets[index]
    _toggle_edge(query.horizon, facet.i, facet.j)
    _toggle_edge(query.horizon, facet.j, facet.k)
    _toggle_edge(query.horizon, facet.k, facet.i)
    facets[index] = facets[len(facets) - 1]
    facets.resize(len(facets) - 1)


@procedure
def _expand(query: Query, seen: int) -> None:
    """Replace a facet that the newest difference sees, and the others around it, by a cone from that difference.

    Only neighbours are taken: a sliver's plane is uncertain enough to be seen from afar, and would tear a second hole.
    """
    facets, horizon, apex = query.facets, query.horizon, len(query.differences) - 1
    point, level, before = query.differences[apex].position, precision(query) / 2, len(facets)
    horizon.clear()
    _remove_facet(query, seen)
    while len(facets) < before:
        before = len(facets)
        for index in range(before - 1, -1, -1):
            if facets[index].normal.dot(point) - facets[index].offset > level and _borders(horizon, facets[index]):
                _remove_facet(query, index)
    for edge in horizon:
        _add_facet(query, edge.a, edge.b, apex)


@procedure
def _find_witness(query: Query) -> None:
    """From the triangle nearest to where the normal leaves the Minkowski difference."""
    least, target = math.inf, query.normal * core_gap(query)
    for facet in query.facets:
        if facet.offset - facet.normal.dot(target) < least:
            _, way, witness = nearest_on_triangle(query.differences, facet.i, facet.j, facet.k, target)
            if way.norm() < least:
                least, query.witness = way.norm(), witness


@procedure
def find_depth(query: Query) -> None:
    """Go on from the differences that `cores_overlap` left."""
    facets, points = query.facets, query.differences
    facets.clear()
    _add_facet(query, 0, 1, 2)
    _add_facet(query, 0, 2, 1)
    if len(points) == 4:
        _expand(query, int(facets[0].normal.dot(points[3].position) < facets[0].offset))
    for _ in range(MOST_STEPS):
        nearest, offset = 0, math.inf
        for index in range(len(facets)):
            if facets[index].offset < offset:
                nearest, offset = index, facets[index].offset
        probe(query, -facets[nearest].normal)
        if -offset - core_gap(query) <= precision(query) or not 0 < len(facets) < _MOST_FACETS:
            break
        _expand(query, nearest)
    _find_witness(query)
