"""Quick tests that rule a pair of colliders out: by their groups, and by the boxes around them."""

import math

from torsor.collision.primitives import absolute, axis, core_half, skin
from torsor.collision.space import ALWAYS, AS_USUAL, Collider, Placement, Solid, Space
from torsor.compiler.notation import inline
from torsor.compiler.scalar import Scalar, Truth, any_of, minimum, where
from torsor.spatial.vectors import AXES, Mat3, Vec3

ONES = Vec3(1, 1, 1)


def may_collide(a: Collider, b: Collider) -> Truth:
    """Each one's group must share a bit with the other's mask. Two shapes of one owner must also be `self_collides`,
    and on carriers that are neither the same nor parent and child. Two immovable shapes pass through each other. It
    also takes NumPy's record arrays.
    """
    admitted = ((a.group & b.mask) != 0) & ((b.group & a.mask) != 0) & ~(a.is_immovable & b.is_immovable)
    unrelated = (a.carrier != b.carrier) & (a.carrier != b.parent) & (b.carrier != a.parent)
    return admitted & ((a.owner != b.owner) | (a.self_collides & b.self_collides & unrelated))


@inline
def can_touch(space: Space, a: Collider, b: Collider) -> bool:
    """As their kinds say; and as usual if they `may_collide`, and their links are no pair that was left out by name."""
    rule = space.filters[a.kind * space.kinds + b.kind]
    if not (rule == AS_USUAL and may_collide(a, b)):
        return rule == ALWAYS
    is_excluded = False
    for link in space.excluded[a.first_excluded : a.end_excluded]:
        is_excluded = is_excluded or link == b.link
    return not is_excluded


def _extent(solid: Solid, rotation: Mat3, direction: Vec3) -> Scalar:
    """How far the box around the core reaches along a unit vector, with the skin."""
    return absolute(rotation.T @ direction).dot(core_half(solid)) + skin(solid)


def bounds_of(solid: Solid, position: Vec3, rotation: Mat3, margin: Scalar) -> tuple[Vec3, Vec3]:
    """Where the pose or the margin is not finite, a box that overlaps nothing, which cannot spoil a tree."""
    extent = Vec3(*(_extent(solid, rotation, direction) + margin for direction in AXES))
    finite = (absolute(position) + extent).dot(ONES) < math.inf
    return Vec3.where(finite, position - extent, ONES * math.inf), Vec3.where(
        finite, position + extent, ONES * -math.inf
    )


def reaches_plane(solid: Solid, placement: Placement, plane: Solid) -> Truth:
    height = axis(plane).dot(placement.position - plane.position)
    return height <= _extent(solid, placement.rotation, axis(plane)) + placement.margin


def pair_margin(a: Collider, at_a: Placement, b: Collider, at_b: Placement) -> Scalar:
    """Of two moving colliders."""
    margin = at_a.margin + at_b.margin
    return where(a.owner == b.owner, minimum(margin, at_a.self_margin + at_b.self_margin), margin)


def are_apart(a: Solid, at_a: Placement, b: Solid, at_b: Placement, margin: Scalar) -> Truth:
    """Whether a face of the box around either core separates two moving shapes by more than the margin."""
    R_BA = at_b.rotation.T @ at_a.rotation
    spread, offset = Mat3(map(absolute, (Vec3(*row) for row in R_BA))), at_a.position - at_b.position
    half_a, half_b = core_half(a), core_half(b)
    gaps_a = absolute(at_a.rotation.T @ offset) - half_a - spread.T @ half_b
    gaps_b = absolute(at_b.rotation.T @ offset) - half_b - spread @ half_a
    clearance = skin(a) + skin(b) + margin
    return any_of(gap > clearance for gap in (*gaps_a, *gaps_b))
