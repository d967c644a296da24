"""A tree of bounding boxes."""

from collections.abc import Iterator

from torsor.collision.space import Bounds, BoundsTree
from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, Truth, maximum, minimum
from torsor.spatial.vectors import AXES, Vec3


def in_order(low: Vec3, high: Vec3) -> Truth:
    return (low.x <= high.x) & (low.y <= high.y) & (low.z <= high.z)


def overlap(a: Bounds, b: Bounds) -> Truth:
    return in_order(a.low, b.high) & in_order(b.low, a.high)


def _around(low: Vec3, high: Vec3, other_low: Vec3, other_high: Vec3) -> tuple[Vec3, Vec3]:
    return Vec3(*map(minimum, low, other_low)), Vec3(*map(maximum, high, other_high))


def _centre(bounds: Bounds) -> Vec3:
    return (bounds.low + bounds.high) / 2


def _middle_plane(low: Vec3, high: Vec3) -> tuple[Vec3, Scalar]:
    """The normal and offset of the plane that halves a box's longest edges."""
    x, y, z = high - low
    normal = Vec3.where(x >= maximum(y, z), AXES[0], Vec3.where(y >= z, AXES[1], AXES[2]))
    return normal, normal.dot(low + high) / 2


@inline
def _split(tree: BoundsTree, first: int, count: int) -> int:
    """Order some leaves into two groups by where their centres are, and give the size of the first."""
    leaves = tree.leaves
    low = high = _centre(tree.boxes[leaves[first]])
    for leaf in leaves[first + 1 : first + count]:
        centre = _centre(tree.boxes[leaf])
        low, high = _around(low, high, centre, centre)
    normal, offset = _middle_plane(low, high)
    below = 0
    for index in range(first, first + count):
        if _centre(tree.boxes[leaves[index]]).dot(normal) < offset:
            leaves[index], leaves[first + below] = leaves[first + below], leaves[index]
            below += 1
    return below if 0 < below < count else count // 2


@procedure
def build_tree(tree: BoundsTree) -> None:
    """Arrange the nodes over one box or more. `fit_tree` gives them their bounds."""
    nodes = tree.nodes
    for index in range(len(tree.leaves), len(tree.boxes)):
        tree.leaves.append(index)
    nodes.resize(2 * len(tree.leaves) - 1)
    nodes[0].first, nodes[0].count = 0, len(tree.leaves)
    for index, node in enumerate(nodes):
        if node.count > 1:
            below = _split(tree, node.first, node.count)
            left, right = nodes[index + 1], nodes[index + 2 * below]
            left.first, left.count, right.first, right.count = node.first, below, node.first + below, node.count - below


@procedure
def fit_tree(tree: BoundsTree) -> None:
    nodes = tree.nodes
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        if node.count == 1:
            node.bounds = tree.boxes[tree.leaves[node.first]]
        else:
            left, right = nodes[index + 1].bounds, nodes[index + 2 * nodes[index + 1].count].bounds
            node.bounds.low, node.bounds.high = _around(left.low, left.high, right.low, right.high)


@inline
def boxes_meeting(tree: BoundsTree, bounds: Bounds) -> Iterator[int]:
    """The indices of the tree's boxes that overlap this one."""
    index = 0
    while index < len(tree.nodes):
        node = tree.nodes[index]
        if overlap(node.bounds, bounds):
            index += 1
            if node.count == 1:
                yield tree.leaves[node.first]
        else:
            index += 2 * node.count - 1
