"""Cholesky's method on a skyline of 3x3 blocks, and the order of the triples that keeps its rows short."""

from collections.abc import Callable

from torsor.compiler.notation import NONE, Shared, inline, procedure
from torsor.compiler.scalar import Scalar, maximum, sqrt
from torsor.compiler.width import by_width
from torsor.solver.island import Island, Skyline, list_adjacent_rows
from torsor.spatial.vectors import Mat3

_LEAST_PIVOT = by_width(1e-14, 1e-7)  # of the diagonal entry: rounding cannot make a pivot negative


def inverse_root(A: Mat3) -> Mat3:
    """L⁻¹, where L Lᵀ = A."""
    a = A.rows
    L: list[list[Scalar]] = [[0] * 3 for _ in range(3)]
    inverse: list[list[Scalar]] = [[0] * 3 for _ in range(3)]
    for i in range(3):
        for j in range(i):
            L[i][j] = (a[i][j] - sum(L[i][k] * L[j][k] for k in range(j))) * inverse[j][j]
        inverse[i][i] = 1 / sqrt(maximum(a[i][i] - sum(x * x for x in L[i][:i]), _LEAST_PIVOT * a[i][i]))
        for j in range(i):
            inverse[i][j] = -sum(L[i][k] * inverse[k][j] for k in range(j, i)) * inverse[i][i]
    return Mat3(inverse)


@procedure
def _breadth_first(island: Island, root: Shared[int]) -> None:
    """Leave the movers in `queue`."""
    for index in range(len(island.movers)):
        island.movers[index].is_visited = index == root
    island.queue.clear()
    island.queue.append(root)
    unreached = 0
    for place in range(len(island.movers)):
        while place == len(island.queue):  # a mechanism's first mover has the rows of its others
            if not island.movers[unreached].is_visited:
                island.movers[unreached].is_visited = True
                island.queue.append(unreached)
            unreached += 1
        mover = island.movers[island.queue[place]]
        for index in island.adjacent[mover.first_row : mover.end_row]:
            for other in (island.rows[index].a, island.rows[index].b):
                if other != NONE and not island.movers[other].is_visited:
                    island.movers[other].is_visited = True
                    island.queue.append(other)


@inline
def _place_triples(island: Island) -> None:
    """A robot's leaves come before its root, so they fill nothing in. A heap's movers are in reverse Cuthill-McKee
    order. Elsewhere they keep their own, reversed, which is the same whatever the other lanes hold.
    """
    if island.is_in_heap:
        list_adjacent_rows(island)
        _breadth_first(island, 0)
        _breadth_first(island, island.queue[len(island.queue) - 1])
    place = len(island.triples)
    for index in range(len(island.movers)):
        mover = island.movers[island.queue[index] if island.is_in_heap else index]
        for triple in range(mover.first_triple, mover.end_triple):
            place -= 1
            island.triples[triple].place = place


@procedure
def arrange(island: Island) -> float:
    """Lay out Newton's matrix, with room for every lane's rows. Gives the block products that factoring will take."""
    matrix, count = island.newton, len(island.triples)
    _place_triples(island)
    matrix.first_column.resize(count)
    matrix.row_start.resize(count)
    for place in range(count):
        matrix.first_column[place] = place
    for row in island.rows:
        first = count
        for block in island.blocks[row.first_block : row.end_block]:
            first = min(first, island.triples[block.triple].place)
        for block in island.blocks[row.first_block : row.end_block]:
            place = island.triples[block.triple].place
            matrix.first_column[place] = min(matrix.first_column[place], first)
    stored, work = 0, 0.0
    for place in range(count):
        height = place - matrix.first_column[place]
        matrix.row_start[place] = stored - matrix.first_column[place]
        stored, work = stored + height + 1, work + height * (height + 1) / 2
    return work


@inline
def factorise_rows(matrix: Skyline, start: int, end: int, root: Callable[[Mat3], Mat3]) -> None:
    """In place, of rows that have no entries before `start`. The diagonal is left holding what `root` gives."""
    blocks = matrix.blocks
    for i in range(start, end):
        first, at_i = matrix.first_column[i], matrix.row_start[i]
        for j in range(first, i + 1):
            at_j, rest = matrix.row_start[j], blocks[at_i + j]
            for k in range(max(first, matrix.first_column[j]), j):
                rest -= blocks[at_i + k] @ blocks[at_j + k].T
            blocks[at_i + j] = rest @ blocks[at_j + j].T if j < i else root(rest)


@procedure
def factorise(matrix: Skyline) -> None:
    """The diagonal is left holding the inverses of L's diagonal blocks."""
    factorise_rows(matrix, 0, len(matrix.row_start), inverse_root)


@procedure
def substitute(matrix: Skyline) -> None:
    substitute_rows(matrix, 0, len(matrix.row_start))


@inline
def substitute_rows(matrix: Skyline, start: int, end: int) -> None:
    """Solve L Lᵀ x = b, in place in `solution`."""
    blocks, x = matrix.blocks, matrix.solution
    for i in range(start, end):
        rest, at_i = x[i], matrix.row_start[i]
        for j in range(matrix.first_column[i], i):
            rest -= blocks[at_i + j] @ x[j]
        x[i] = blocks[at_i + i] @ rest
    for i in reversed(range(start, end)):
        at_i = matrix.row_start[i]
        x[i] = solved = blocks[at_i + i].T @ x[i]
        for j in range(matrix.first_column[i], i):
            x[j] -= blocks[at_i + j].T @ solved
