"""The triangles of a terrain that are near a shape. A height field has them by their cells, and a mesh in a tree.

Everything here is in the terrain's own axes. A height field's cell is cut from (i, j) to (i + 1, j + 1).
"""

from collections.abc import Iterator

from torsor.collision.bounds import ONES, bounds_of
from torsor.collision.chords import crosses, slopes_of
from torsor.collision.primitives import absolute
from torsor.collision.space import HEIGHT_FIELD, Placement, Query, Solid, Terrain, Terrains
from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, Truth, clip, floor, maximum, minimum, where
from torsor.spatial.vectors import Vec3

Corners = tuple[Vec3, Vec3, Vec3]  # anticlockwise from outside


def is_over(field: Terrain, x: Scalar, y: Scalar) -> Truth:
    return (abs(x) <= field.high.x) & (abs(y) <= field.high.y)


def in_cells(field: Terrain, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """From the first corner."""
    return (x + field.high.x) * field.cells_per_x, (y + field.high.y) * field.cells_per_y


@inline
def _cell_at(field: Terrain, x: float, y: float) -> tuple[int, int]:
    """Or the nearest one, beyond the border."""
    u, v = in_cells(field, x, y)
    return int(clip(u, 0, float(field.rows - 2))), int(clip(v, 0, float(field.columns - 2)))  # NaN becomes 0


@inline
def _corner_heights(terrains: Terrains, field: Terrain, i: int, j: int) -> tuple[float, float, float, float]:
    """At (i, j), (i + 1, j), (i, j + 1) and (i + 1, j + 1)."""
    heights, first, across = terrains.heights, field.first + i * field.columns + j, field.columns
    return heights[first], heights[first + across], heights[first + 1], heights[first + across + 1]


@inline
def surface_at(terrains: Terrains, field: Terrain, x: float, y: float) -> tuple[float, Vec3]:
    """The height of a field, and the normal there, whose z is 1."""
    i, j = _cell_at(field, x, y)
    (u, v), (h00, h10, h01, h11) = in_cells(field, x, y), _corner_heights(terrains, field, i, j)
    u, v = u - float(i), v - float(j)
    along_u, along_v = where(u > v, h10 - h00, h11 - h01), where(u > v, h11 - h10, h01 - h00)
    return h00 + along_u * u + along_v * v, Vec3(-along_u * field.cells_per_x, -along_v * field.cells_per_y, 1.0)


@inline
def clears_field(terrains: Terrains, fixed: Solid, moving: Solid, at: Placement) -> bool:
    """Whether the box around a shape, with its margin, is higher than all of a height field beneath it."""
    field, R = terrains.items[fixed.hull], fixed.rotation.T
    low, high = at.bounds.low - fixed.position, at.bounds.high - fixed.position
    if fixed.rotation.rows[0][0] + fixed.rotation.rows[1][1] < 2:
        low, high = bounds_of(moving, R @ (at.position - fixed.position), R @ at.rotation, at.margin)
    if low.z <= field.high.z:
        (first_i, first_j), (last_i, last_j) = _cell_at(field, low.x, low.y), _cell_at(field, high.x, high.y)
        for i in range(first_i, last_i + 2):
            row = field.first + i * field.columns
            for height in terrains.heights[row + first_j : row + last_j + 2]:
                if height >= low.z:
                    return False
    return True


def _outside(offset: Vec3, half: Vec3) -> Scalar:
    """The square of a point's distance from a box."""
    excess = Vec3(*(maximum(entry, 0) for entry in absolute(offset) - half))
    return excess.dot(excess)


@procedure
def _is_near(query: Query, low: Vec3, high: Vec3) -> bool:
    """Whether a box is within the search's width of the shape, or of its way if that is less than the margin."""
    search, offset, half = query.search, (low + high) / 2 - query.search.centre, (high - low) / 2
    width, reach = search.width, query.a.reach + search.width
    if _outside(offset, half + search.extent) <= width * width and _outside(offset, half) <= reach * reach:
        return True
    room = search.extent + ONES * width
    return width < query.margin and crosses(low - room, high + room, slopes_of(search.centre, search.travel), 1)


@inline
def _walls(field: Terrain, i: int, j: int, top: tuple[Vec3, ...], bottom: float) -> Iterator[Corners]:
    """Under those edges of a cell that are on the border. `top` has its corners, anticlockwise from (i, j)."""
    for side in range(4):
        if (
            j == 0
            if side == 0
            else i == field.rows - 2
            if side == 1
            else j == field.columns - 2
            if side == 2
            else i == 0
        ):
            p = top[0] if side == 0 else top[1] if side == 1 else top[2] if side == 2 else top[3]
            q = top[1] if side == 0 else top[2] if side == 1 else top[3] if side == 2 else top[0]
            yield p, Vec3(p.x, p.y, bottom), q
            yield q, Vec3(p.x, p.y, bottom), Vec3(q.x, q.y, bottom)


@inline
def _of_field(terrains: Terrains, field: Terrain, query: Query) -> Iterator[Corners]:
    search = query.search
    start, room = search.centre, search.extent + ONES * search.width
    end = start + search.travel if search.width < query.margin else start
    low, high = Vec3(*map(minimum, start, end)) - room, Vec3(*map(maximum, start, end)) + room
    (first_i, first_j), (last_i, last_j) = _cell_at(field, low.x, low.y), _cell_at(field, high.x, high.y)
    meets_walls = not (is_over(field, low.x, low.y) and is_over(field, high.x, high.y))
    bottom = floor(min(low.z, field.low.z)) - 1  # in whole metres, so that the walls' corners mostly stay
    dx, dy = 1 / field.cells_per_x, 1 / field.cells_per_y
    for i in range(first_i, last_i + 1):
        x0, x1 = float(i) * dx - field.high.x, float(i + 1) * dx - field.high.x
        for j in range(first_j, last_j + 1):
            h00, h10, h01, h11 = _corner_heights(terrains, field, i, j)
            if (highest := max(h00, h10, h01, h11)) >= low.z:
                y0, y1 = float(j) * dy - field.high.y, float(j + 1) * dy - field.high.y
                if _is_near(query, Vec3(x0, y0, bottom), Vec3(x1, y1, highest)):
                    top = Vec3(x0, y0, h00), Vec3(x1, y0, h10), Vec3(x1, y1, h11), Vec3(x0, y1, h01)
                    yield top[0], top[1], top[2]
                    yield top[0], top[2], top[3]
                    if meets_walls:
                        for corners in _walls(field, i, j, top, bottom):  # noqa: UP028 (procedures have no `yield from`)
                            yield corners


@inline
def _of_mesh(terrains: Terrains, mesh: Terrain, query: Query) -> Iterator[Corners]:
    index = mesh.first
    while index < mesh.end:
        node = terrains.nodes[index]
        if _is_near(query, node.bounds.low, node.bounds.high):
            for triangle in terrains.triangles[node.first : node.end]:
                yield triangle.p, triangle.q, triangle.r
            index += 1
        else:
            index = node.after


@inline
def triangles_near(terrains: Terrains, query: Query) -> Iterator[Corners]:
    """Those of `query.search`, and some more. Its width may shrink meanwhile."""
    terrain = terrains.items[query.search.terrain]
    if terrain.kind == HEIGHT_FIELD:
        for corners in _of_field(terrains, terrain, query):
            yield corners
    else:
        for corners in _of_mesh(terrains, terrain, query):
            yield corners
