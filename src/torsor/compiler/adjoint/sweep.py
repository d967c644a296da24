"""Walking a trail backwards, one run at a time, for the gradient of a weighted sum of its outputs.

A run's cells have their adjoints in *slots*, which count from its first cell. So short runs share the same few, and
those stay in the CPU's cache. Slot 0 takes the adjoints of constants. For a Jacobian (`jacobians.py`) each lane has
adjoints of its own, and there are as many sets of slots, or *passes*, as its rows need.
"""

from collections.abc import Iterator
from typing import Any

from torsor.compiler.adjoint.marks import real_of
from torsor.compiler.adjoint.trail import AHEAD, INPUTS, KERNEL, LINEAR_SYSTEM, Trail, decoded, entry_sizes
from torsor.compiler.notation import (
    Buffer,
    Pointer,
    Record,
    Shared,
    Span,
    Unmasked,
    call_kernel,
    inline,
    lowest,
    prefetch,
    procedure,
)


class KernelAdjoint(Record):
    """Of the trail's kernel of the same index. `kernels.py` says what its two parts are."""

    prepare: int  # their addresses; 0 until they are compiled
    pull_back: int
    is_needed: bool  # whether a sweep has met it with adjoints that are not zero
    first_wanted: int  # the inputs whose adjoints it gives, in `Sweep.wanted`
    end_wanted: int


class JacobianPart(Record):
    """The columns of some inputs, for one run after another, by rows."""

    entries: Span[float]
    first_input: int
    inputs: int


class Sweep(Record):
    """The trail holds runs that each begin with their `input_count` inputs, and each have `output_count` outputs."""

    trail: Shared[Pointer[Trail]]
    kernels: Shared[Span[KernelAdjoint]]
    wanted: Shared[Span[int]]
    input_count: Shared[int]
    output_count: Shared[int]
    outputs: Shared[Span[int]]  # the bits of their handles, run by run

    before_run: Shared[int]  # the cell that slot 0 stands in place of
    slots: Shared[int]  # of each pass
    passes: Shared[int]
    adjoints: Unmasked[Buffer[float]]  # by pass and slot; zeros between runs
    kernel_inputs: Unmasked[Span[float]]
    kernel_values: Unmasked[Span[float]]
    kernel_outputs: Unmasked[Span[float]]
    kernel_slots: Shared[Span[int]]  # of the wanted inputs

    # For gradients
    weights: Shared[Span[float]]  # one for each of `outputs`
    gradients: Shared[Span[float]]

    # For Jacobians
    lanes: Shared[int]
    lane: int  # each one's own number
    reached: Shared[Buffer[int]]  # for each slot, 1 if any pass may have an adjoint there
    cuts: Shared[Span[int]]  # the bits of their handles
    cut_slopes: Shared[JacobianPart]
    parts: Shared[Span[JacobianPart]]
    finished: Shared[int]  # runs whose Jacobians have been written
    total: float  # of their entries, which is finite if those are


def slot_of(sweep: Any, bits: Any) -> tuple[Any, Any]:
    """With the value. Like `decoded`."""
    return decoded(sweep.trail, bits, sweep.before_run, sweep.slots)


@inline
def make_room(sweep: Sweep, passes: int) -> None:
    sweep.passes, before = passes, len(sweep.adjoints)
    sweep.adjoints.resize(max(before, passes * sweep.slots))
    for slot in range(before, len(sweep.adjoints)):
        sweep.adjoints[slot] = 0


@procedure
def pull_back_region(sweep: Sweep, kind: Shared[int], at: Shared[int], first: Shared[int]) -> None:
    """The unit puts `Regions.adjoints` in its place."""


@inline
def _passes_that_use(sweep: Sweep, first: int, end: int) -> Iterator[int]:
    """Where their slots begin. An attempt that was thrown away is not used, and may hold values that are not finite."""
    for count in range(sweep.passes):
        start, slot = count * sweep.slots, first
        while slot < end and lowest(int(sweep.adjoints[start + slot] == 0)) == 1:
            slot += 1
        if slot < end:
            yield start


@inline
def _prepare_kernel(sweep: Sweep, kernel: KernelAdjoint, at: int, inputs: int) -> None:
    for k in range(inputs):
        sweep.kernel_inputs[k] = decoded(sweep.trail, sweep.trail.operands[at + k])[1]
    for k, wanted in enumerate(sweep.wanted[kernel.first_wanted : kernel.end_wanted]):
        sweep.kernel_slots[k] = slot = slot_of(sweep, sweep.trail.operands[at + wanted])[0]
        if len(sweep.reached):
            sweep.reached[slot] = 1
    call_kernel(kernel.prepare, sweep.kernel_inputs, sweep.kernel_values)


@procedure
def _pull_back_kernel(sweep: Sweep, at: Shared[int], inputs: Shared[int], first: Shared[int], end: Shared[int]) -> None:
    kernel, adjoints, is_prepared = sweep.kernels[sweep.trail.operands[at + inputs]], sweep.adjoints, False
    for start in _passes_that_use(sweep, first, end):
        kernel.is_needed = True
        if kernel.pull_back != 0:
            if not is_prepared:
                _prepare_kernel(sweep, kernel, at, inputs)
            is_prepared = True
            call_kernel(kernel.pull_back, sweep.kernel_values, adjoints[start + first :], sweep.kernel_outputs)
            for k in range(kernel.end_wanted - kernel.first_wanted):
                adjoints[start + sweep.kernel_slots[k]] += sweep.kernel_outputs[k]
        for slot in range(start + first, start + end):
            adjoints[slot] = 0


@procedure
def _pull_back_root(sweep: Sweep, at: Shared[int], size: Shared[int], first: Shared[int]) -> None:
    """Solve Uᵀ Lᵀ y = x̄ in place; the residuals' adjoints gain -y."""
    trail, adjoints, factors = sweep.trail, sweep.adjoints, at + size
    for start in _passes_that_use(sweep, first, first + size):
        own = start + first
        for i in range(size):
            adjoints[own + i] = y = adjoints[own + i] * real_of(trail.operands[factors + i * size + i])
            for j in range(i + 1, size):
                adjoints[own + j] -= y * real_of(trail.operands[factors + i * size + j])
        for i in reversed(range(size)):
            y, adjoints[own + i] = adjoints[own + i], 0
            for j in range(i):
                adjoints[own + j] -= y * real_of(trail.operands[factors + i * size + j])
            slot = slot_of(sweep, trail.operands[at + i])[0]
            adjoints[start + slot] -= y
            if len(sweep.reached):
                sweep.reached[slot] = 1


@inline
def pull_back_entry(sweep: Sweep, kind: int, at: int, operands: int, first: int, results: int) -> None:
    """Hand the adjoints of its results on to its operands, and leave zeros. `first` is its first slot."""
    if kind > LINEAR_SYSTEM:
        pull_back_region(sweep, kind, at, first)
    elif kind == KERNEL:
        _pull_back_kernel(sweep, at, operands - 1, first, first + results)
    else:
        _pull_back_root(sweep, at, results, first)


@procedure
def find_gradients(sweep: Sweep) -> None:
    trail, adjoints = sweep.trail, sweep.adjoints
    entry, at, end = len(trail.entries), len(trail.operands), len(trail.values)
    for run in reversed(range(len(trail.first_cells))):
        sweep.before_run = trail.first_cells[run] - 1
        sweep.slots = slot = end - sweep.before_run
        end = trail.first_cells[run]
        make_room(sweep, 1)
        for output in range(run * sweep.output_count, (run + 1) * sweep.output_count):
            adjoints[slot_of(sweep, sweep.outputs[output])[0]] += sweep.weights[output]
        while True:
            kind, operands, results = entry_sizes(trail.entries[entry - 1])
            entry, at, slot = entry - 1, at - operands, slot - results
            if kind == INPUTS:
                break
            for span, place in (
                (trail.operands, at),
                (trail.operands, at + 8),
                (trail.values, slot + sweep.before_run),
                (adjoints, slot),
            ):
                prefetch(span, place - AHEAD)
            pull_back_entry(sweep, kind, at, operands, slot, results)
        for k in range(sweep.input_count):
            sweep.gradients[run * sweep.input_count + k], adjoints[1 + k] = adjoints[1 + k], 0
