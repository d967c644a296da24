"""Near pairs among many moving colliders.

Each has a roomy box around its bounds, and the pairs whose roomy boxes overlap are kept. A step renews only the pairs
of the colliders that have left their roomy boxes.
"""

from torsor.collision.bounds import ONES, can_touch
from torsor.collision.space import Bounds, Heap, Neighbours, Placement, Space
from torsor.collision.tree import boxes_meeting, build_tree, fit_tree, in_order
from torsor.compiler.notation import inline, lane_by_lane, procedure
from torsor.compiler.scalar import Scalar, Truth, minimum, where
from torsor.spatial.vectors import Vec3

# A roomy box is larger by this much of the size and this many margins, which grow with speed, but by a size at most.
# Less room means more searches of the tree; more means more pairs to test in every step.
_ROOM_IN_SIZES, _ROOM_IN_MARGINS = 0.1, 4
_ESCAPES_PER_BUILD = 2  # for each leaf, before the tree no longer suits where things are


def _with_room(placement: Placement, size: Scalar) -> tuple[Vec3, Vec3]:
    room = minimum(_ROOM_IN_SIZES * size + _ROOM_IN_MARGINS * placement.margin, size)
    room = where(room > 0, room, 0)
    return placement.bounds.low - ONES * room, placement.bounds.high + ONES * room


def _suits(roomy: Bounds, bounds: Bounds, size: Scalar) -> Truth:
    """Whether a roomy box holds a box, and is not left far too large by a margin that has shrunk."""
    holds = in_order(roomy.low, bounds.low) & in_order(bounds.high, roomy.high)
    return holds & in_order(roomy.high - roomy.low, bounds.high - bounds.low + ONES * (4 * size))


@inline
def _update_roomy_boxes(space: Space, neighbours: Neighbours) -> int:
    """Gives the number of colliders that needed a new one."""
    heap, count, escapes = neighbours.heap, len(neighbours.placements), 0
    is_first = len(heap.escaped) != count
    if is_first:
        heap.tree.boxes.resize(count)
        heap.escaped.resize(count)
        heap.escapes = _ESCAPES_PER_BUILD * count
    for index, placement in enumerate(neighbours.placements):
        roomy, size = heap.tree.boxes[index], space.colliders[space.first_moving + index].solid.size
        heap.escaped[index] = is_first or not _suits(roomy, placement.bounds, size)
        if heap.escaped[index]:
            roomy.low, roomy.high = _with_room(placement, size)
            escapes += 1
    return escapes


@procedure
def _sort_near(heap: Heap, by_a: bool) -> None:
    """A stable counting sort by one side of the pairs."""
    places = heap.places
    places.resize(len(heap.escaped) + 1)
    for index in range(len(places)):
        places[index] = 0
    for pair in heap.near:
        places[(pair.a if by_a else pair.b) + 1] += 1
    for index in range(1, len(places)):
        places[index] += places[index - 1]
    heap.sorted.resize(len(heap.near))
    for pair in heap.near:
        key = pair.a if by_a else pair.b
        heap.sorted[places[key]] = pair
        places[key] += 1
    heap.near.swap(heap.sorted)


@inline
def _search_around(space: Space, heap: Heap, one: int) -> None:
    for other in boxes_meeting(heap.tree, heap.tree.boxes[one]):
        is_new = other > one or not heap.escaped[other]  # two that both escaped find each other
        a, b = space.colliders[space.first_moving + one], space.colliders[space.first_moving + other]
        if is_new and can_touch(space, a, b):
            pair = heap.near.push()
            pair.a, pair.b = max(one, other), min(one, other)


@lane_by_lane
def renew_near(space: Space, neighbours: Neighbours) -> None:
    heap, kept, escapes = neighbours.heap, 0, _update_roomy_boxes(space, neighbours)
    heap.next_near = 0
    if escapes == 0:
        return
    heap.escapes += escapes
    if heap.escapes >= _ESCAPES_PER_BUILD * len(heap.escaped):
        build_tree(heap.tree)
        heap.escapes = 0
    fit_tree(heap.tree)
    for pair in heap.near:
        if not (heap.escaped[pair.a] or heap.escaped[pair.b]):
            heap.near[kept] = pair
            kept += 1
    heap.near.resize(kept)
    for leaf in heap.tree.leaves:  # in the tree's order, so that one search warms the cache for the next
        if heap.escaped[leaf]:
            _search_around(space, heap, leaf)
    _sort_near(heap, False)
    _sort_near(heap, True)
