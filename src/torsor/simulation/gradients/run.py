"""Runs of steps that leave a trail, and the units that they are compiled into."""

import functools
from typing import Any

from torsor.collision import clipping, epa, gjk, narrow
from torsor.compiler.adjoint.marks import ambient, forget_cells, undifferentiated, value_of
from torsor.compiler.adjoint.trail import begin_inputs, clear, give_cells
from torsor.compiler.adjoint.units import Differentiated, RecordingUnit, SweepUnit
from torsor.compiler.notation import NONE, Shared, call_entry, inline, procedure
from torsor.compiler.unit import Entry
from torsor.constraints.row import finish_row
from torsor.simulation.gradients import impulses, loops, nearest, responses
from torsor.simulation.gradients.tangents import find_move, vary_masses, vary_state
from torsor.simulation.gradients.work import Work
from torsor.simulation.step import pair_rules, rows
from torsor.simulation.step.mechanisms import closing
from torsor.simulation.step.run import Plan, Run, _read_controls, _write_row
from torsor.simulation.step.step import step
from torsor.simulation.step.world import World
from torsor.solver import impacts, push_out, sharing, solve

_NOTICE = "torsor: compiling the step's derivatives. This takes a minute, and the result is kept."


@inline
def _friction_of(world: World, collider: int) -> float:
    return rows._friction_of(world, collider) + ambient(Work, world).friction_change


@inline
def _friction_by_rule(world: World, a: int, b: int) -> float:
    """A pair that the rules leave without friction stays so."""
    friction = pair_rules.friction_by_rule(world, a, b)
    return friction + ambient(Work, world).friction_change if friction > 0 else 0.0


@inline
def _begin(work: Work, plan: Plan, world: World) -> None:
    """A world's inputs are its `changes`, and then its controls."""
    own, controls, nv = len(work.changes), plan.controls.world_stride, (len(work.changes) - 2) // 2
    for k in range(own):
        work.changes[k] = 0
    cell = begin_inputs(work.trail, own + controls)
    give_cells(work.trail, work.changes, 0, own, cell)
    give_cells(work.trail, plan.controls.data, world.index * controls, controls, cell + own)
    vary_state(world, work, nv)
    work.friction_change, work.indeterminate[world.index] = 0, 0
    if not work.is_for_jacobians:
        work.friction_change = work.changes[own - 2]
        vary_masses(world, work, work.changes[own - 1])


@inline
def _end(world: World) -> None:
    """A reset leaves or reads some of these, so they must be plain values again."""
    for records in (world.bodies, world.dofs, world.actuators):
        for record in records:
            forget_cells(record)
    for k in range(len(world.parameters)):
        world.parameters[k] = value_of(world.parameters[k])


@inline
def _write_next_state(work: Work, plan: Plan, world: World) -> None:
    nv = len(work.next_state) // 2
    find_move(work, plan.q.data, world.index * plan.q.world_stride)
    for k in range(nv):
        work.next_state[nv + k] = plan.v.data[world.index * plan.v.world_stride + k]
    for k, dof in enumerate(world.dofs):
        work.stepped_v[k] = dof.v


@undifferentiated
def _sweep(work: Work) -> None:
    call_entry(work.sweep_entry, work.sweep)


@procedure
def run_with_trail(work: Shared[Work], batch: Run) -> None:
    """Take the plan's steps, and write a row of handles after each."""
    plan = batch.plan
    for world in batch.worlds[: work.worlds]:
        if work.is_for_jacobians or world.index == 0:
            clear(work.trail)
        _begin(work, plan, world)
        for count in range(plan.steps):
            if world.culprit == NONE:
                _read_controls(plan, world, count)
                work.is_indeterminate = False
                step(world)
                work.indeterminate[world.index] += work.is_indeterminate
            _write_row(plan, world, count)
        if work.is_for_jacobians:
            _write_next_state(work, plan, world)
            _sweep(work)
        _end(world)


def _called_entries() -> tuple[Entry, ...]:
    """Those of other units that the scene needs, such as its loops and terrains. A stand-in gives them."""
    return ()


@inline
def _call_entry(address: int, world: World) -> None:
    work = ambient(Work, world)
    for index, entry in enumerate(_called_entries()):
        if address == work.entry_addresses[index]:
            entry(world)
            return
    work.trail.met_unknown_code = True


@functools.cache
def units_for(called: tuple[Entry, ...]) -> tuple[RecordingUnit, SweepUnit, SweepUnit]:
    """For a step that calls these entries of other units. They become part of it. The last is for Jacobians."""
    stand_ins: dict[Any, Any] = {
        solve._find_impulses: impulses.find_impulses,
        sharing.share_loads: impulses.share_loads,
        finish_row: responses.finish_row,
        push_out._set_solution_aside: responses.before_push_out,
        impacts._strike: impulses.strike,
        gjk.cores_overlap: nearest.cores_overlap,
        epa.find_depth: nearest.find_depth,
        narrow._offer_manifold: nearest.offer_manifold,
        clipping.no_deeper: nearest.no_deeper,
        closing._mend: loops.mend,
        rows._friction_of: _friction_of,
        pair_rules.friction_by_rule: _friction_by_rule,
        call_entry: _call_entry,
        _called_entries: functools.partial(tuple, called),
    }
    subject = Differentiated(run_with_trail, Work, stand_ins, [entry.__name__ for entry in called])
    recording = RecordingUnit(subject, _NOTICE)
    return recording, SweepUnit(recording, for_jacobians=False), SweepUnit(recording, for_jacobians=True)
