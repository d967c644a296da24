"""Walking a trail backwards. Each lane has adjoints of its own, so one sweep gives a row of a Jacobian in each."""

from torsor.compiler.adjoint.marks import real_of
from torsor.compiler.adjoint.trail import AHEAD, INPUTS, KERNEL, LINEAR_SYSTEM, Trail, decoded, entry_sizes
from torsor.compiler.notation import (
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
    """Of the trail's kernel of the same index. It takes that one's inputs, and the adjoints of its outputs."""

    address: int  # 0 until it is compiled
    is_needed: bool  # whether a sweep has met it with adjoints that are not zero
    first_wanted: int  # the inputs whose adjoints it gives, in `Sweep.wanted`
    end_wanted: int


class Sweep(Record):
    """The trail holds runs that each begin with their inputs, and each have `output_count` outputs."""

    trail: Shared[Pointer[Trail]]
    kernels: Shared[Span[KernelAdjoint]]
    wanted: Shared[Span[int]]
    runs: Shared[int]
    output_count: Shared[int]
    per_pass: Shared[int]  # outputs that are weighted and summed in one pass
    passes: Shared[int]
    outputs: Shared[Span[int]]  # the bits of their handles, run by run
    weights: Span[float]  # likewise; if there are fewer, they repeat
    gradients: Unmasked[Span[float]]  # of each run, for each pass, by each input

    adjoints: Unmasked[Span[float]]  # one for each cell; zeros between passes
    kernel_inputs: Unmasked[Span[float]]
    kernel_outputs: Unmasked[Span[float]]


@procedure
def pull_back_region(sweep: Sweep, kind: Shared[int], at: Shared[int], first: Shared[int]) -> None:
    """The unit puts `Regions.adjoints` in its place."""


@procedure
def _pull_back_kernel(sweep: Sweep, at: Shared[int], inputs: Shared[int], first: Shared[int], end: Shared[int]) -> None:
    trail, adjoints = sweep.trail, sweep.adjoints
    kernel = sweep.kernels[trail.operands[at + inputs]]
    kernel.is_needed = True
    if kernel.address != 0:
        for k in range(inputs):
            sweep.kernel_inputs[k] = decoded(trail, trail.operands[at + k])[1]
        call_kernel(kernel.address, sweep.kernel_inputs[:inputs], adjoints[first:end], sweep.kernel_outputs[:inputs])
        for k, wanted in enumerate(sweep.wanted[kernel.first_wanted : kernel.end_wanted]):
            adjoints[decoded(trail, trail.operands[at + wanted])[0]] += sweep.kernel_outputs[k]
    for cell in range(first, end):
        adjoints[cell] = 0


@procedure
def _pull_back_root(sweep: Sweep, at: Shared[int], size: Shared[int], first: Shared[int]) -> None:
    """Solve Uᵀ Lᵀ y = x̄ in place; the residuals' adjoints gain -y."""
    trail, adjoints, factors = sweep.trail, sweep.adjoints, at + size
    for i in range(size):
        adjoints[first + i] = y = adjoints[first + i] * real_of(trail.operands[factors + i * size + i])
        for j in range(i + 1, size):
            adjoints[first + j] -= y * real_of(trail.operands[factors + i * size + j])
    for i in reversed(range(size)):
        y, adjoints[first + i] = adjoints[first + i], 0
        for j in range(i):
            adjoints[first + j] -= y * real_of(trail.operands[factors + i * size + j])
        adjoints[decoded(trail, trail.operands[at + i])[0]] -= y


@inline
def _is_used(sweep: Sweep, first: int, end: int) -> bool:
    """An attempt that was thrown away is not, and may hold values that are not finite."""
    cell = first
    while cell < end and lowest(int(sweep.adjoints[cell] == 0)) == 1:
        cell += 1
    return cell < end


@inline
def _sweep_run(sweep: Sweep, at: int, cell: int) -> tuple[int, int, int]:
    """From the end of a run. Gives its first operand and first cell, and how many inputs it has."""
    trail = sweep.trail
    while True:
        kind, operands, results = entry_sizes(trail.operands[at - 1])
        at, cell = at - 1 - operands, cell - results
        for span, place in (
            (trail.operands, at),
            (trail.operands, at + 8),
            (trail.values, cell),
            (sweep.adjoints, cell),
        ):
            prefetch(span, place - AHEAD)
        if kind > LINEAR_SYSTEM:
            pull_back_region(sweep, kind, at, cell)
        elif kind == INPUTS:
            return at, cell, results
        elif _is_used(sweep, cell, cell + results):
            if kind == KERNEL:
                _pull_back_kernel(sweep, at, operands - 1, cell, cell + results)
            else:
                _pull_back_root(sweep, at, results, cell)


@procedure
def find_gradients(sweep: Sweep) -> None:
    trail, adjoints = sweep.trail, sweep.adjoints
    start, first = len(trail.operands), len(trail.values)
    for run in reversed(range(sweep.runs)):
        end, end_cell = start, first
        for count in range(sweep.passes):
            output = run * sweep.output_count + count * sweep.per_pass
            weight = output % len(sweep.weights)
            for k in range(min(sweep.per_pass, sweep.output_count - count * sweep.per_pass)):
                adjoints[decoded(trail, sweep.outputs[output + k])[0]] += sweep.weights[weight + k]
            start, first, inputs = _sweep_run(sweep, end, end_cell)
            for k in range(inputs):
                sweep.gradients[(run * sweep.passes + count) * inputs + k] = adjoints[first + k]
                adjoints[first + k] = 0
