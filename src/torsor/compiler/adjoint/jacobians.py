"""Sweeping a trail for the Jacobians of its runs. Each lane of each pass has another row.

All passes take an entry together, so it is decoded once, and one that no output reaches is skipped at a glance.

The caller may name *cuts*: values through which many outputs depend on most of the run, as a step's q′ and v′ both do
through its new velocities. Their Jacobian is found first. The outputs' sweep then ends at them, by the chain rule.
"""

from torsor.compiler.adjoint.sweep import Sweep, enter_run, pull_back_entry, slot_of
from torsor.compiler.adjoint.trail import AHEAD, INPUTS, entry_sizes
from torsor.compiler.notation import Shared, Span, inline, lane_by_lane, prefetch, procedure


@inline
def _seed(sweep: Sweep, handles: Span[int], first: int, count: int) -> None:
    sweep.passes = (count + sweep.lanes - 1) // sweep.lanes
    for slot in range(sweep.slots):
        sweep.reached[slot] = 0
    sweep.reached[0] = 1
    for each_pass in range(sweep.passes):
        for lane in range(min(sweep.lanes, count - each_pass * sweep.lanes)):
            slot = slot_of(sweep, handles[first + each_pass * sweep.lanes + lane])[0]
            sweep.adjoints[each_pass * sweep.slots + slot] += 1.0 if sweep.lane == lane else 0.0
            sweep.reached[slot] = 1


@procedure
def _pull_back_cut(sweep: Sweep, cut: Shared[int], slot: Shared[int]) -> None:
    """Straight to the inputs."""
    adjoints, inputs = sweep.adjoints, sweep.input_count
    for count in range(sweep.passes):
        start = count * sweep.slots
        adjoint, adjoints[start + slot] = adjoints[start + slot], 0
        if adjoint != 0:
            for k in range(inputs):
                adjoints[start + 1 + k] += adjoint * sweep.cut_slopes[cut * inputs + k]
    sweep.reached[slot] = 0


@inline
def _cut_before(sweep: Sweep, run: int, cut: int) -> tuple[int, int]:
    """With its slot, which is 0 if there is none."""
    return cut - 1, slot_of(sweep, sweep.cuts[run * sweep.cut_count + cut - 1])[0] if cut > 0 else 0


@inline
def _last_reached(sweep: Sweep, end: int) -> int:
    """Before this slot. Slot 0 always is."""
    slot = end - 1
    while sweep.reached[slot] == 0:
        slot -= 1
    return slot


@procedure
def _sweep_run(sweep: Sweep, run: Shared[int], end: Shared[int], cuts: Shared[int]) -> int:
    """From the operand at its end, with so many of its cuts. Gives its first operand."""
    trail, at, slot = sweep.trail, end, enter_run(sweep, run)
    (cut, cut_slot), wanted = _cut_before(sweep, run, cuts), _last_reached(sweep, slot)
    while True:
        kind, operands, results = entry_sizes(trail.operands[at - 1])
        at, slot = at - 1 - operands, slot - results
        if kind == INPUTS:
            return int(at)
        for span, place in ((trail.operands, at), (trail.values, slot + sweep.before_run)):
            prefetch(span, place - AHEAD)
        if wanted >= slot:
            while cut_slot >= slot:
                _pull_back_cut(sweep, cut, cut_slot)
                cut, cut_slot = _cut_before(sweep, run, cut)
            if cuts == 0 or _last_reached(sweep, wanted + 1) >= slot:
                pull_back_entry(sweep, kind, at, operands, slot, results)
            wanted = _last_reached(sweep, slot)


@lane_by_lane
def _copy_rows(sweep: Sweep, matrix: Span[float], first_row: Shared[int], rows: Shared[int]) -> None:
    adjoints, inputs = sweep.adjoints, sweep.input_count
    for count in range((rows - sweep.lane + sweep.lanes - 1) // sweep.lanes):
        row, start = (first_row + count * sweep.lanes + sweep.lane) * inputs, count * sweep.slots + 1
        for k in range(inputs):
            matrix[row + k] = adjoints[start + k]


@inline
def _take_rows(sweep: Sweep, matrix: Span[float], first_row: int, rows: int) -> None:
    """And leave nothing behind."""
    _copy_rows(sweep, matrix, first_row, rows)
    for count in range(sweep.passes):
        for slot in range(count * sweep.slots, count * sweep.slots + 1 + sweep.input_count):
            sweep.adjoints[slot] = 0


@procedure
def find_jacobians(sweep: Sweep) -> None:
    end, cuts, outputs = len(sweep.trail.operands), sweep.cut_count, sweep.output_count
    for run in reversed(range(len(sweep.trail.first_cells))):
        enter_run(sweep, run)
        if cuts:
            _seed(sweep, sweep.cuts, run * cuts, cuts)
            _sweep_run(sweep, run, end, 0)
            _take_rows(sweep, sweep.cut_slopes, 0, cuts)
        _seed(sweep, sweep.outputs, run * outputs, outputs)
        end = _sweep_run(sweep, run, end, cuts)
        _take_rows(sweep, sweep.results, run * outputs, outputs)
