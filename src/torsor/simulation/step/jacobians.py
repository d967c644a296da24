"""A robot's Jacobians in whitened coordinates, and the way back to its own.

With M = Cᵀ C and C lower triangular in blocks, Y C = J gives Y from the last triple to the first, and C Δv = Δz gives
Δv from the first to the last:

    Y_j = (J_j - Σ_k Y_k C_kj) C_jj⁻¹,       over the descendants k of j;
    Δv_j = C_jj⁻¹ (Δz_j - Σ_i C_ji Δv_i),    over its ancestors i.

For each coordinate, `world.by_coordinate` holds a column of J, and `world.unwhitened` an entry of Δv.
"""

from collections.abc import Iterator

from torsor.compiler.notation import NONE, Shared, inline, procedure
from torsor.simulation.step.world import World
from torsor.spatial.plucker import Motion
from torsor.spatial.vectors import ZERO_MATRIX, Mat3, Vec3


@inline
def block_at(world: World, triple: int) -> Mat3:
    """The triple's three entries of `by_coordinate`, as columns."""
    entries = world.by_coordinate
    return Mat3((entries[3 * triple], entries[3 * triple + 1], entries[3 * triple + 2])).T


@inline
def set_block(world: World, triple: int, block: Mat3) -> None:
    for axis, column in enumerate(block.T.rows):
        world.by_coordinate[3 * triple + axis] = Vec3(*column)


@inline
def coordinate_of(world: World, dof: int) -> int:
    return 3 * world.dof_places[dof].triple + world.dof_places[dof].axis


@inline
def _triples_above(world: World, one: int, other: int) -> Iterator[int]:
    """Two triples and all their ancestors, each once, from the last to the first. Either may be NONE."""
    while (triple := max(one, other)) != NONE:
        yield triple
        parent = world.ancestries[triple].parent
        one, other = parent if one == triple else one, parent if other == triple else other


@inline
def _couplings_of(world: World, triple: int) -> Iterator[tuple[int, Mat3]]:
    """Each ancestor, with its block in the triple's row of C."""
    ancestor, at = world.ancestries[triple].parent, world.ancestries[triple].first_coupling
    while ancestor != NONE:
        yield ancestor, world.couplings[at]
        ancestor, at = world.ancestries[ancestor].parent, at + 1


@procedure
def clear_jacobian(world: World, one: Shared[int], other: Shared[int]) -> None:
    """For a row that has these two triples and their ancestors."""
    for triple in _triples_above(world, one, other):
        set_block(world, triple, ZERO_MATRIX)


@inline
def _columns_above(world: World, carrier: int) -> Iterator[tuple[int, Motion]]:
    """The coordinate and the subspace's column, for each entry of v that moves this carrier."""
    while carrier != NONE:
        mounting = world.mountings[carrier]
        for k, S in enumerate(world.columns[mounting.first_column : mounting.end_column]):
            yield coordinate_of(world, mounting.first_dof + k), S
        carrier = mounting.parent


def _lower_triangle(matrix: Mat3) -> Mat3:
    """The compiler then leaves out the products with its zeros."""
    (xx, _, _), (yx, yy, _), (zx, zy, zz) = matrix
    return Mat3(((xx, 0, 0), (yx, yy, 0), (zx, zy, zz)))


@inline
def whiten(world: World, triple: int) -> Mat3:
    """A triple's block of Y. Its descendants must have been done."""
    Y: Mat3 = block_at(world, triple) @ _lower_triangle(world.whitened[triple].inverse)
    for ancestor, C in _couplings_of(world, triple):
        set_block(world, ancestor, block_at(world, ancestor) - Y @ C)
    return Y


@procedure
def add_point_jacobian(world: World, carrier: Shared[int], frame: Mat3, point: Vec3) -> None:
    """Add the velocity of a point of this carrier, in the row's frame, for each joint that it hangs from."""
    for coordinate, S in _columns_above(world, carrier):
        world.by_coordinate[coordinate] += frame @ S.at_point(point)


@procedure
def add_turning_jacobian(world: World, carrier: Shared[int], frame: Mat3) -> None:
    """Likewise, its angular velocity."""
    for coordinate, S in _columns_above(world, carrier):
        world.by_coordinate[coordinate] += frame @ S.angular


@procedure
def add_whitened_blocks(world: World, one: Shared[int], other: Shared[int], renumbering: Shared[int]) -> None:
    """Push the blocks of Y. `renumbering` takes the robot's triples to their places in the island."""
    for triple in _triples_above(world, one, other):
        block = world.island.blocks.push()
        block.triple, block.Y = triple + renumbering, whiten(world, triple)


@inline
def unwhiten(world: World, triple: int, change: Vec3) -> None:
    """From Δz in one triple, leave its Δv. Its ancestors must have been done."""
    entries = world.unwhitened
    for ancestor, C in _couplings_of(world, triple):
        change -= C @ Vec3(entries[3 * ancestor], entries[3 * ancestor + 1], entries[3 * ancestor + 2])
    own = _lower_triangle(world.whitened[triple].inverse) @ change
    entries[3 * triple], entries[3 * triple + 1], entries[3 * triple + 2] = own
