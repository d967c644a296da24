"""A manifold from a normal: where the outlines of the two shapes overlap, seen along it.

Each point pairs a point of one surface with a point of the other, so its gap is never less than that of the shapes.
One that `ON_BORDER` left just beyond a sloping face could seem deeper, and is given the shapes' gap.
"""

from torsor.collision.candidates import offer
from torsor.collision.primitives import axis, skin, unit
from torsor.collision.space import TRIANGLE, Corner, Outline, Query
from torsor.collision.support import find_outline, joined
from torsor.collision.tolerances import FLAT, ON_BORDER, PARALLEL, SAME_GAP, STEEP
from torsor.compiler.notation import Buffer, procedure
from torsor.compiler.scalar import Scalar, Truth, maximum
from torsor.spatial.vectors import ZERO, Vec3


def no_deeper(query: Query, gap: Scalar) -> Scalar:
    """A point's gap, but no less than the shapes'."""
    return maximum(query.gap, gap)


@procedure
def _cut(query: Query, corners: Buffer[Corner], outward: Vec3, through: Vec3, border: int) -> None:
    """Remove what lies beyond a plane, whose feature is `border` (Sutherland and Hodgman)."""
    kept, count, near = query.clipped, len(corners), ON_BORDER * query.size
    furthest = 0.0
    for corner in corners:
        furthest = max(furthest, outward.dot(corner.position - through))
    if furthest <= near:
        return
    kept.clear()
    for index in range(count):
        start, end = corners[index], corners[index + 1 if index + 1 < count else 0]
        here, there = outward.dot(start.position - through), outward.dot(end.position - through)
        if here <= near:
            kept.append(start)
            if here >= -near and there > near and count > 2:
                kept[len(kept) - 1].edge = border
        crosses = min(here, there) < -near and max(here, there) > near
        if crosses and (count > 2 or index == 0):  # a segment has one edge, not two
            crossing = kept.push()
            crossing.position = start.position + (end.position - start.position) * (here / (here - there))
            crossing.feature = joined(start.edge, border)
            crossing.edge = border if there > 0 else start.edge
    corners.swap(kept)


@procedure
def _offer_over_face(query: Query, face: Outline, corners: Buffer[Corner], normal: Vec3, side: float) -> None:
    """Offer the part of an outline that is over a face. `side` is 1 if the face is b's, and -1 if it is a's."""
    up = normal * side
    cosine, radius = up.dot(face.normal), skin(query.a) + skin(query.b)
    if cosine < STEEP:
        return
    start = face.corners[len(face.corners) - 1]
    for end in face.corners:
        _cut(query, corners, unit((end.position - start.position).cross(up), ZERO), start.position, start.edge)
        start = end
    for corner in corners:
        gap = no_deeper(query, (face.normal.dot(corner.position) - face.offset) / cosine - radius)
        offer(query, corner.position - up * (radius + gap / 2), normal, gap, corner.feature)


@procedure
def _offer_beside_rod(query: Query) -> None:
    """Offer the ends of the part of a's segment that is beside b's, each with the normal of b's side there."""
    b, corners, ends = query.b, query.outline_a.corners, query.outline_b.corners
    for index in range(2):
        _cut(query, corners, axis(b) * (2 * index - 1), ends[index].position, ends[index].feature)
    lean, last = axis(b).dot(query.normal), b.half.z - skin(b) - ON_BORDER * query.size
    for corner in corners:
        point = corner.position
        along = axis(b).dot(point - b.position)
        radial = point - b.position - axis(b) * along
        normal = unit(radial, ZERO) if radial.norm() > PARALLEL * query.size else query.normal
        gap = radial.norm() - b.radius - skin(query.a)
        # Where the normal leans along b, it is b's end that touches. The witness has the right normal for that.
        on_end = abs(lean) > FLAT and (along * lean > last * abs(lean) or gap <= query.gap + SAME_GAP * query.size)
        if normal.dot(query.normal) > STEEP and not on_end:
            gap = no_deeper(query, gap)
            offer(query, point - normal * (skin(query.a) + gap / 2), normal, gap, corner.feature)


def is_flat(face: Vec3, direction: Vec3) -> Truth:
    return (face - direction).dot(face - direction) < FLAT**2


@procedure
def offer_overlap(query: Query) -> None:
    a, b, normal = query.outline_a, query.outline_b, query.normal
    find_outline(query.hulls, query.b, normal, b, 1)
    on_b = is_flat(b.normal, normal)
    if on_b:
        normal = b.normal
    find_outline(query.hulls, query.a, -normal, a, 0)
    if not on_b and is_flat(a.normal, -normal):
        normal = -a.normal
    if len(b.corners) > 2:
        _offer_over_face(query, b, a.corners, normal, 1.0)
    elif len(a.corners) > 2:
        _offer_over_face(query, a, b.corners, normal, -1.0)
    elif query.b.kind != TRIANGLE:
        _offer_beside_rod(query)
