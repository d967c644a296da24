"""Which pairs of colliders are near enough to touch.

A moving collider is tested against each plane, searches one tree that all worlds share for the other fixed shapes, and
meets moving ones from a fixed list, or in a heap from a tree of its own world. The tests of planes and of the list have
the same indices in every world, so they run in lanes.
"""

from torsor.collision.bounds import are_apart, bounds_of, can_touch, pair_margin, reaches_plane
from torsor.collision.heap import renew_near
from torsor.collision.primitives import axis
from torsor.collision.space import HEIGHT_FIELD, Neighbours, Solid, Space
from torsor.collision.terrain_triangles import clears_field
from torsor.collision.tree import boxes_meeting, build_tree, fit_tree, overlap
from torsor.compiler.notation import NONE, Shared, inline, lane_by_lane, procedure
from torsor.spatial.vectors import ZERO, Vec3


@lane_by_lane
def _build_fixed_tree(space: Space) -> None:
    tree = space.fixed
    if len(tree.boxes) < space.first_moving - space.planes:
        for collider in space.colliders[space.planes : space.first_moving]:
            solid, box = collider.solid, tree.boxes.push()
            box.low, box.high = bounds_of(solid, solid.position, solid.rotation, 0)
        build_tree(tree)
        fit_tree(tree)


@procedure
def prepare_space(space: Shared[Space]) -> None:
    """Once for a scene, before any world looks for pairs."""
    _build_fixed_tree(space)


@lane_by_lane
def _forget_pairs(neighbours: Neighbours) -> None:
    neighbours.pairs.clear()


@lane_by_lane
def _add_pair(neighbours: Neighbours, a: int, b: int) -> None:
    pair = neighbours.pairs.push()
    pair.a, pair.b, pair.normal, pair.vertex_a, pair.vertex_b = a, b, ZERO, NONE, NONE
    pair.simplex_a = pair.simplex_b = Vec3(NONE, NONE, NONE)


@lane_by_lane
def _add_fixed_pairs(space: Space, neighbours: Neighbours, a: int) -> None:
    pairs, first, at = neighbours.pairs, len(neighbours.pairs), neighbours.placements[a - space.first_moving]
    for box in boxes_meeting(space.fixed, at.bounds):
        b = space.planes + box
        one, other = space.colliders[a], space.colliders[b]
        if other.solid.kind == HEIGHT_FIELD and clears_field(space.terrains, other.solid, one.solid, at):
            continue
        if can_touch(space, one, other):
            place = len(pairs)
            _add_pair(neighbours, a, b)
            while place > first and pairs[place - 1].b > b:  # an insertion sort
                pairs[place].b = pairs[place - 1].b
                place -= 1
            pairs[place].b = b


@lane_by_lane
def _add_heap_pairs(space: Space, neighbours: Neighbours, a: int) -> None:
    heap, placements = neighbours.heap, neighbours.placements
    while heap.next_near < len(heap.near) and heap.near[heap.next_near].a == a - space.first_moving:
        near = heap.near[heap.next_near]
        if overlap(placements[near.a].bounds, placements[near.b].bounds):
            _add_pair(neighbours, a, space.first_moving + near.b)
        heap.next_near += 1


@inline
def _add_pairs_of(space: Space, neighbours: Neighbours, a: int) -> None:
    collider, placement = space.colliders[a], neighbours.placements[a - space.first_moving]
    for b, plane in enumerate(space.colliders[: space.planes]):
        if can_touch(space, collider, plane) and reaches_plane(collider.solid, placement, plane.solid):
            _add_pair(neighbours, a, b)
    if len(space.fixed.nodes) and overlap(placement.bounds, space.fixed.nodes[0].bounds):
        _add_fixed_pairs(space, neighbours, a)
    if space.is_heap:
        _add_heap_pairs(space, neighbours, a)
    for b in space.partners[collider.first_partner : collider.end_partner]:
        other = neighbours.placements[b - space.first_moving]
        if overlap(placement.bounds, other.bounds):
            margin = pair_margin(collider, placement, space.colliders[b], other)
            if not are_apart(collider.solid, placement, space.colliders[b].solid, other, margin):
                _add_pair(neighbours, a, b)


@inline
def clears_everything(space: Space, solid: Solid, position: Vec3, margin: float) -> bool:
    """Whether only planes can be met, and the ball around this shape is clear of them, as most of a robot's are."""
    is_clear = not space.needs_bounds
    for plane in space.colliders[: space.planes if is_clear else 0]:
        is_clear &= axis(plane.solid).dot(position - plane.solid.position) > solid.reach + margin
    return is_clear


@procedure
def find_pairs(space: Space, neighbours: Neighbours) -> None:
    """Fill `neighbours.pairs` from the poses and margins of its placements."""
    _forget_pairs(neighbours)
    if space.needs_bounds:
        for index, at in enumerate(neighbours.placements):
            solid = space.colliders[space.first_moving + index].solid
            at.bounds.low, at.bounds.high = bounds_of(solid, at.position, at.rotation, at.margin)
    if space.is_heap:
        renew_near(space, neighbours)
    for a in range(space.first_moving, len(space.colliders)):
        if not neighbours.placements[a - space.first_moving].is_clear:
            _add_pairs_of(space, neighbours, a)
