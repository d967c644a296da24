"""Sweeping a trail of one run for its Jacobian. Each lane of each pass has another row.

All passes take an entry together, so it is decoded once, and one that no output reaches is skipped at a glance. The
recorded procedure calls this after each run, while the trail is still in the CPU's cache.

It may name *cuts*: values through which many outputs depend on most of the run, as a step's q′ and v′ both do through
its new velocities. Their Jacobian is found first. The outputs' sweep then ends at them, by the chain rule.
"""

from torsor.compiler.adjoint.sweep import JacobianPart, Sweep, make_room, pull_back_entry, slot_of
from torsor.compiler.adjoint.trail import entry_sizes
from torsor.compiler.notation import Shared, Span, inline, lane_by_lane, prefetch, procedure

_PER_CACHE_LINE = 8  # reals


@inline
def _seed(sweep: Sweep, handles: Span[int]) -> None:
    make_room(sweep, (len(handles) + sweep.lanes - 1) // sweep.lanes)
    for slot in range(sweep.slots):
        sweep.reached[slot] = 0
    sweep.reached[0] = 1
    for count in range(sweep.passes):
        for lane in range(min(sweep.lanes, len(handles) - count * sweep.lanes)):
            slot = slot_of(sweep, handles[count * sweep.lanes + lane])[0]
            sweep.adjoints[count * sweep.slots + slot] += 1.0 if sweep.lane == lane else 0.0
            sweep.reached[slot] = 1


@inline
def _sort_cuts(sweep: Sweep) -> None:
    """By their slots, in which order they nearly always are."""
    cuts = sweep.cuts
    for index in range(1, len(cuts)):
        k = index
        while k > 0 and slot_of(sweep, cuts[k - 1])[0] > slot_of(sweep, cuts[k])[0]:
            cuts[k - 1], cuts[k] = cuts[k], cuts[k - 1]
            k -= 1


@inline
def _cut_before(sweep: Sweep, cut: int) -> tuple[int, int]:
    """With its slot, which is 0 if there is none."""
    return cut - 1, slot_of(sweep, sweep.cuts[cut - 1])[0] if cut > 0 else 0


@procedure
def _pull_back_cut(sweep: Sweep, cut: Shared[int], slot: Shared[int]) -> None:
    """Straight to the inputs."""
    adjoints, inputs = sweep.adjoints, sweep.input_count
    for count in range(sweep.passes):
        start = count * sweep.slots
        adjoint, adjoints[start + slot] = adjoints[start + slot], 0
        if adjoint != 0:
            for k in range(inputs):
                adjoints[start + 1 + k] += adjoint * sweep.cut_slopes.entries[cut * inputs + k]
    sweep.reached[slot] = 0


@inline
def _last_reached(sweep: Sweep, end: int) -> int:
    """Before this slot. Slot 0 always is."""
    reached, slot = sweep.reached, end - 1
    while slot >= 4 and reached[slot] | reached[slot - 1] | reached[slot - 2] | reached[slot - 3] == 0:
        slot -= 4
    while reached[slot] == 0:
        slot -= 1
    return slot


@procedure
def _sweep_back(sweep: Sweep, cuts: Shared[int]) -> None:
    """To the inputs, whose slots are those from 1 on. It ends at so many of the cuts."""
    trail, at, slot = sweep.trail, len(sweep.trail.operands), sweep.slots
    (cut, cut_slot), wanted = _cut_before(sweep, cuts), _last_reached(sweep, slot)
    for entry in reversed(range(1, len(trail.entries))):
        kind, operands, results = entry_sizes(trail.entries[entry])
        at, slot = at - operands, slot - results
        if wanted >= slot:
            while cut_slot >= slot:
                _pull_back_cut(sweep, cut, cut_slot)
                cut, cut_slot = _cut_before(sweep, cut)
            if cuts == 0 or _last_reached(sweep, wanted + 1) >= slot:
                pull_back_entry(sweep, kind, at, operands, slot, results)
            wanted = _last_reached(sweep, slot)


@lane_by_lane
def _write_rows(sweep: Sweep, part: JacobianPart, first_row: Shared[int], rows: Shared[int]) -> None:
    for count in range((rows - sweep.lane + sweep.lanes - 1) // sweep.lanes):
        row = (first_row + count * sweep.lanes + sweep.lane) * part.inputs
        start = count * sweep.slots + 1 + part.first_input
        for k in range(part.inputs):
            part.entries[row + k] = sweep.adjoints[start + k]


@inline
def _clear_inputs(sweep: Sweep) -> float:
    """Gives the sum of their adjoints."""
    total = 0.0
    for count in range(sweep.passes):
        start = count * sweep.slots
        sweep.adjoints[start] = 0
        for slot in range(start + 1, start + 1 + sweep.input_count):
            total, sweep.adjoints[slot] = total + sweep.adjoints[slot], 0
    return total


@procedure
def find_jacobians(sweep: Sweep) -> None:
    """Add that of the trail's run to the parts."""
    sweep.slots, outputs = len(sweep.trail.values), len(sweep.outputs)
    sweep.reached.resize(sweep.slots)
    if len(sweep.cuts):
        _sort_cuts(sweep)
        _seed(sweep, sweep.cuts)
        _sweep_back(sweep, 0)
        _write_rows(sweep, sweep.cut_slopes, 0, len(sweep.cuts))
        _clear_inputs(sweep)
    for part in sweep.parts:
        size = outputs * part.inputs
        for line in range(size // _PER_CACHE_LINE):
            prefetch(part.entries, sweep.finished * size + line * _PER_CACHE_LINE)
    _seed(sweep, sweep.outputs)
    _sweep_back(sweep, len(sweep.cuts))
    for part in sweep.parts:
        _write_rows(sweep, part, sweep.finished * outputs, outputs)
    sweep.total += _clear_inputs(sweep)
    sweep.finished += 1
