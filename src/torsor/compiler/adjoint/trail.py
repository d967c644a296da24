"""The trail, and the entries that are written by hand: inputs, kernels and linear systems.

An entry is one word that holds its kind and its sizes. It takes the next operands, which are the bits of handles or of
plain values, and the next cells for its results. So a sweep from the end finds each entry's place from those after it.
"""

from typing import Any

from torsor.compiler.adjoint.marks import bits_of, real_of, undifferentiated
from torsor.compiler.graph import Condition
from torsor.compiler.notation import NONE, Buffer, Record, Span, inline, prefetch

FIRST_HANDLE = 0x7FF4 << 48  # the bits of cell 0's handle. That cell takes the adjoints of constants
INPUTS, KERNEL, LINEAR_SYSTEM, FIRST_REGION = range(4)  # kinds of entry
KINDS, MOST_RESULTS = 1 << 14, 1 << 22
AHEAD = 256  # words. A rollout's trail is far larger than the CPU's caches


class Port(Record):
    entries: Span[float]


class KernelCall(Record):
    """A kernel that the procedures may call."""

    address: int
    input_ports: int
    ports: int
    first_port: int  # in `Trail.port_sizes`
    first_input: int  # in `Trail.had_cells`
    inputs: int  # how many entries its input ports have in all
    outputs: int


class Trail(Record):
    entries: Buffer[int]
    operands: Buffer[int]
    values: Buffer[int]  # the bits of each cell's value
    first_cells: Buffer[int]  # of each run

    kernels: Span[KernelCall]
    port_sizes: Span[int]
    had_cells: Span[int]  # for each entry of each kernel's inputs: not 0 if it has ever had one
    ports: Span[Port]  # of the call that is being made
    met_unknown_code: bool  # a kernel or a unit that has no derivative


def entry_word(kind: Any, operands: Any, results: Any) -> Any:
    return kind + KINDS * (results + MOST_RESULTS * operands)


def entry_sizes(word: Any) -> tuple[Any, Any, Any]:
    """The arguments of `entry_word`."""
    sizes = word >> KINDS.bit_length() - 1
    return word & KINDS - 1, sizes >> MOST_RESULTS.bit_length() - 1, sizes & MOST_RESULTS - 1


def decoded(trail: Any, bits: Any, first: Any = 0, count: Any = None) -> tuple[Any, Any]:
    """The cell and the value of a handle; for the bits of a plain value, 0 and that value.

    If it can only be among `count` cells from `first` on, the cell is counted from there.
    """
    graph, index = bits.graph, bits - (FIRST_HANDLE + first)
    count = trail.values.length() if count is None else count
    is_handle = Condition(graph, graph.intern(("ibelow", index.ref, count.ref)))
    cell = graph.choose(is_handle, index, 0)
    return cell, real_of(graph.choose(is_handle, trail.values[first + cell], bits))


def handle_of(cell: Any) -> float:
    return real_of(cell + FIRST_HANDLE)


@undifferentiated
def add_entry(trail: Trail, word: int) -> tuple[int, int]:
    """Gives the place of its first operand, and its first cell. The caller fills both."""
    (_, operands, results), at, cell = entry_sizes(word), len(trail.operands), len(trail.values)
    trail.entries.append(word)
    trail.operands.resize(at + operands)
    trail.values.resize(cell + results)
    for span, place in ((trail.operands, at), (trail.operands, at + 8), (trail.values, cell)):
        prefetch(span, place + AHEAD)
    return at, cell


@undifferentiated
def give_cells(trail: Trail, reals: Span[float], first: int, count: int, cell: int) -> None:
    """Put these plain values into the cells from this one on, and leave their handles in their place."""
    for k in range(count):
        trail.values[cell + k], reals[first + k] = bits_of(reals[first + k]), handle_of(cell + k)


@undifferentiated
def begin_inputs(trail: Trail, count: int) -> int:
    """Begin a run whose derivatives are found by themselves. Gives the first of its inputs' cells, for `give_cells`."""
    trail.first_cells.append(len(trail.values))
    return add_entry(trail, entry_word(INPUTS, 0, count))[1]


@undifferentiated
def clear(trail: Trail) -> None:
    trail.entries.clear()
    trail.operands.clear()
    trail.values.resize(1)
    trail.first_cells.clear()


@inline
def _index_of_kernel(trail: Trail, address: int) -> int:
    for index, kernel in enumerate(trail.kernels):
        if kernel.address == address:
            return index
    trail.met_unknown_code = True
    return NONE


@undifferentiated
def before_kernel(trail: Trail, address: int) -> int:
    """Move its inputs to the trail, and leave their plain values. Gives its index, which is the last operand."""
    if (index := _index_of_kernel(trail, address)) != NONE:
        kernel = trail.kernels[index]
        at, _ = add_entry(trail, entry_word(KERNEL, kernel.inputs + 1, kernel.outputs))
        to_input = kernel.first_input - at
        for port in range(kernel.input_ports):
            entries, size = trail.ports[port].entries, trail.port_sizes[kernel.first_port + port]
            for k in range(size):
                trail.operands[at + k] = bits = bits_of(entries[k])
                cell, entries[k] = decoded(trail, bits)
                trail.had_cells[to_input + at + k] |= cell
            at += size
        trail.operands[at] = index
    return index


@undifferentiated
def after_kernel(trail: Trail, index: int) -> None:
    """Put its inputs back, and give its outputs their cells."""
    if index != NONE:
        kernel = trail.kernels[index]
        at, cell = len(trail.operands) - kernel.inputs - 1, len(trail.values) - kernel.outputs
        for port in range(kernel.ports):
            entries, size = trail.ports[port].entries, trail.port_sizes[kernel.first_port + port]
            if port < kernel.input_ports:
                for k in range(size):
                    entries[k] = real_of(trail.operands[at + k])
                at += size
            else:
                give_cells(trail, entries, 0, size, cell)
                cell += size


@undifferentiated
def factorise(matrix: Buffer[float], size: int) -> None:
    """Into L U, in place and without pivoting. The diagonal is left inverted, or zero where it was."""
    for k in range(size):
        pivot = matrix[k * size + k]
        matrix[k * size + k] = inverse = 1 / pivot if pivot != 0 else 0.0
        for i in range(k + 1, size):
            if (factor := matrix[i * size + k] * inverse) != 0:
                for j in range(k + 1, size):
                    matrix[i * size + j] -= factor * matrix[k * size + j]
            matrix[i * size + k] = factor


@undifferentiated
def substitute(factors: Buffer[float], x: Buffer[float]) -> None:
    """Solve L U y = x in place."""
    size = len(x)
    for i in range(size):
        for j in range(i):
            x[i] -= factors[i * size + j] * x[j]
    for i in reversed(range(size)):
        for j in range(i + 1, size):
            x[i] -= factors[i * size + j] * x[j]
        x[i] *= factors[i * size + i]


@undifferentiated
def differentiate_root(trail: Trail, unknowns: Buffer[float], residuals: Buffer[float], factors: Buffer[float]) -> None:
    """Give a root x of r(x, p) = 0 its derivative, δx = -(∂r/∂x)⁻¹ δr, however it was found.

    `unknowns` holds x as plain values, and is left with their handles. `residuals` is r, computed from those plain
    values, so that δr is its change with p alone. `factors` is ∂r/∂x by rows, after `factorise`.
    """
    size = len(unknowns)
    at, cell = add_entry(trail, entry_word(LINEAR_SYSTEM, size * (size + 1), size))
    for k in range(size):
        trail.operands[at + k] = bits_of(residuals[k])
    for k in range(size * size):
        trail.operands[at + size + k] = bits_of(factors[k])
    give_cells(trail, unknowns, 0, size, cell)
