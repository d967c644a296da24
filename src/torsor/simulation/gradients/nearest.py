"""Stand-ins for GJK and EPA, which give their normal, gap and witness a derivative by the implicit function theorem.

The search runs as it is, on plain values. Its result is a normal n, and points of the two cores with

    p_a - p_b = d n,

each the furthest of its shape along ∓n. When the shapes move, each point is carried along with its shape. It also rolls
by C δn where that is curved, with the radii of curvature C, and slides along any *flat*: an edge, or a line on a face,
that lies across n. A flat e in turn keeps n · e = 0. So two flats fix the normal, and in the directions that they leave
free, the equation above gives (C_a + C_b + d) δn = δp_a - δp_b.
"""

from collections.abc import Iterator

from torsor.collision import epa, gjk, narrow
from torsor.collision.primitives import axis, skin, unit
from torsor.collision.space import BOX, CAPSULE, CYLINDER, ELLIPSOID, HULL, TRIANGLE, Query, Solid
from torsor.collision.support import support_point
from torsor.collision.tolerances import FLAT, NO_LENGTH, SAME_GAP
from torsor.compiler.adjoint.marks import forget_cells, recall_cells, undifferentiated, value_of, with_value
from torsor.compiler.notation import Shared, inline, procedure
from torsor.compiler.scalar import Scalar, maximum, sqrt, where
from torsor.spatial.vectors import AXES, IDENTITY, ZERO, Mat3, Vec3

_SEARCH, _DEPTH, _KNOWN = range(3)  # what is left to do before the derivative
_CORNER = 1e-9  # of the thinner shape: where C + d is less, a corner meets an edge or a corner, and n has no derivative


def _column(matrix: Mat3, k: int) -> Vec3:
    return matrix @ AXES[k]


@inline
def _edges(query: Query, solid: Solid, direction: Vec3) -> Iterator[Vec3]:
    """The straight lines on a shape through its furthest point, and others that are not across the direction."""
    if solid.kind == HULL:
        support_point(query.hulls, solid, direction)
    vertex = query.hulls.vertices[solid.vertex].first if solid.kind == HULL else 0
    for k in range(query.hulls.vertices[solid.vertex].end - vertex if solid.kind == HULL else 3):
        own = Vec3(float(k == 0), float(k == 1), float(k == 2))
        if solid.kind == HULL:
            own = query.hulls.edges[vertex + k].position - query.hulls.vertices[solid.vertex].position
        edge = solid.rotation @ own
        if solid.kind == TRIANGLE:
            edge -= support_point(query.hulls, solid, direction)
        is_on_cap = solid.kind == CYLINDER and axis(solid).cross(direction).norm() < FLAT
        is_along_rod = k == 2 and (solid.kind == CAPSULE or solid.kind == CYLINDER)
        if solid.kind == BOX or solid.kind == HULL or solid.kind == TRIANGLE or is_on_cap or is_along_rod:
            yield unit(edge, ZERO)


@procedure
def _flats_of(query: Query, solid: Solid, direction: Vec3) -> tuple[Vec3, Vec3]:
    """Two that are not parallel, as unit vectors. One that is missing is zero."""
    first, second = ZERO, ZERO
    for edge in _edges(query, solid, direction):
        if abs(edge.dot(direction)) < FLAT:
            if first.dot(first) == 0:
                first = edge
            elif first.cross(edge).norm() > max(first.cross(second).norm(), FLAT):
                second = edge
    return first, second


def _radii(solid: Solid, normal: Vec3) -> Mat3:
    """C. A cylinder's rim is an ellipsoid without height; on its cap it does not count."""
    is_rim = (solid.kind == CYLINDER) & (axis(solid).cross(normal).norm() >= FLAT)
    half = Vec3.where(solid.kind == ELLIPSOID, solid.half, Vec3.where(is_rim, Vec3(1, 1, 0) * solid.radius, ZERO))
    stretch = solid.rotation @ Mat3.diagonal(*(length * length for length in half)) @ solid.rotation.T
    inverse_reach = 1 / maximum(sqrt(normal.dot(stretch @ normal)), NO_LENGTH)
    furthest = stretch @ normal * inverse_reach
    C: Mat3 = (stretch - furthest.outer(furthest)) * inverse_reach
    return C


@undifferentiated
def _search(query: Query, task: Shared[int]) -> bool:
    """Gives whether the cores overlap, and their depth has yet to be found."""
    if task == _DEPTH:
        epa.find_depth(query)
    return task == _SEARCH and gjk.cores_overlap(query)


@undifferentiated
def _surroundings(query: Query) -> tuple[Vec3, Vec3, bool, bool, Mat3, Mat3]:
    """The two flats, whether each is a's, and both shapes' radii. A face gives both flats, and b's goes first."""
    a_first, a_second = _flats_of(query, query.a, -query.normal)
    first, second = _flats_of(query, query.b, query.normal)
    is_first_own, is_second_own = False, False
    if second.dot(second) == 0:
        is_second_own = True
        if a_second.dot(a_second) > 0 or first.dot(first) == 0:
            first, second, is_first_own = a_first, a_second, True
        elif first.cross(a_first).norm() > FLAT:
            second = a_first
    return first, second, is_first_own, is_second_own, _radii(query.a, query.normal), _radii(query.b, query.normal)


def _move_of(solid: Solid) -> tuple[Vec3, Vec3]:
    """Its δθ, and how far that and its shift carry the origin. A triangle keeps its corners as a rotation's columns."""
    is_triangle = solid.kind == TRIANGLE
    turn = Vec3.where(is_triangle, ZERO, _change(solid.rotation @ value_of(solid.rotation).T).unskew())
    shift = _change(Vec3.where(is_triangle, _column(solid.rotation, 0), solid.position))
    return turn, shift - turn.cross(value_of(solid.position))


def _change(x: Scalar) -> Scalar:
    return x - value_of(x)


def _duals(first: Vec3, second: Vec3) -> tuple[Vec3, Vec3]:
    """The vectors in their span that measure how much of each a vector has."""
    cosine = first.dot(second)
    return (first - second * cosine) / (1 - cosine * cosine), (second - first * cosine) / (1 - cosine * cosine)


def _differentiate(query: Query, surroundings: tuple[Vec3, Vec3, bool, bool, Mat3, Mat3]) -> None:
    """All that is computed here is a change to first order, whose value is zero."""
    (*flats, is_first_own, is_second_own, C_a, C_b), (turn_a, shift_a) = surroundings, _move_of(query.a)
    (turn_b, shift_b), is_own, duals = _move_of(query.b), (is_first_own, is_second_own), _duals(*flats)
    n, point, d = value_of(query.normal), value_of(query.witness), value_of(query.gap) + skin(query.a) + skin(query.b)

    tilt, free = ZERO, IDENTITY - n.outer(n)
    for flat, dual, own in zip(flats, duals, is_own, strict=True):
        tilt, free = tilt - dual * n.dot(Vec3.where(own, turn_a, turn_b).cross(flat)), free - dual.outer(flat)
    on_a = shift_a + turn_a.cross(point) + C_a @ turn_a.cross(n)
    apart = on_a - shift_b - turn_b.cross(point - n * d) + C_b @ turn_b.cross(n)
    radii = C_a + C_b + IDENTITY * d
    across = (free @ radii @ free) * (1 / query.size) + IDENTITY - free
    is_smooth = abs(across.determinant()) > _CORNER * where(free.trace() > 1.5, _CORNER, 1)
    inverse = Mat3([where(is_smooth, entry / query.size, 0) for entry in line] for line in across.inverse() @ free)
    tilt += inverse @ (apart - radii @ tilt)

    on_a -= C_a @ tilt
    for flat, dual, own in zip(flats, duals, is_own, strict=True):
        on_a -= flat * where(own, dual.dot(apart - radii @ tilt), 0)
    query.normal, query.witness, query.gap = n + tilt, point + on_a, value_of(query.gap) + n.dot(apart)


@procedure
def _find(query: Query, task: Shared[int]) -> bool:
    own, a, b = forget_cells(query), forget_cells(query.a), forget_cells(query.b)
    for difference in query.differences:
        forget_cells(difference)
    overlap, surroundings = _search(query, task), _surroundings(query)
    for record, copy in ((query, own), (query.a, a), (query.b, b)):
        recall_cells(record, copy)
    if not overlap and query.gap <= query.margin:
        _differentiate(query, surroundings)
    return overlap


@inline
def cores_overlap(query: Query) -> bool:
    """A search with slack stops short of the nearest points, so only its own few steps say what it found."""
    return gjk.cores_overlap(query) if query.slack > 0 else _find(query, _SEARCH)


@inline
def find_depth(query: Query) -> None:
    _find(query, _DEPTH)


@procedure
def offer_manifold(query: Query) -> None:
    """A guess of the normal that proved right need not stay so when the shapes move."""
    if query.gap <= query.margin:
        _find(query, _KNOWN)
        narrow._offer_manifold(query)


def no_deeper(query: Query, gap: Scalar) -> Scalar:
    """All corners of a level face are as deep as the shapes are, and yet each moves in its own way."""
    return with_value(where(gap > query.gap - SAME_GAP * query.size, gap, query.gap), maximum(query.gap, gap))
