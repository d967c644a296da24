"""Worlds that leave a trail, and the sharing of many among threads."""

from __future__ import annotations

import math
import queue
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from torsor.compiler import addresses
from torsor.compiler.adjoint.trail_memory import TrailMemory
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.unit import is_checked
from torsor.core.arrays import Array
from torsor.simulation.gradients.run import run_with_trail, units_for
from torsor.simulation.gradients.work import BALL, FLOATING, FLOATING_IN_PARENT, PLAIN, Joint, Work
from torsor.simulation.step.mechanisms.unit import MECHANISMS, run_task
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Start
from torsor.spatial.joints import Floating, Prismatic, Spherical

_MOST_WORLDS = 256  # of a group
_ENTRIES_PER_GROUP = 4096  # steps, times worlds and entries of the state. A gradient's trail then takes some megabytes
_MOST_KEPT = 1 << 27  # bytes of an idle batch's trail


def _joints(stage: Stage) -> Iterator[tuple[int, int, int]]:
    for robot in stage.robots:
        first_q, first_v = robot.parts["q"].start, robot.parts["dof"].start
        slides = {body.v_index for body in robot.tree.bodies if isinstance(body.mobility, Prismatic)}
        for body in (body for body in robot.setup.model._numeric_tree.bodies if not body.follows):
            kind = BALL if isinstance(body.mobility, Spherical) else PLAIN
            if isinstance(body.mobility, Floating):
                kind = FLOATING_IN_PARENT if body.v_index + 3 in slides else FLOATING
            yield kind, first_q + body.q_index, first_v + body.v_index
    for index in range(len(stage.bodies)):
        yield FLOATING, stage.sizes["q"] + 7 * index, stage.sizes["dof"] + 6 * index


class RecordedBatch:
    """At most `count` worlds at a time. Their inputs are δq, δv, friction, the relative mass, and all their controls.

    It is for Jacobians of one step, which are swept in lanes, or else for gradients, which include the two properties.
    """

    def __init__(self, stage: Stage, count: int, *, for_jacobians: bool) -> None:
        self.worlds, self._work = WorldBatch(stage, count, Format()), Memory(Work, single=True)
        called = stage.contact_entries(Format()).tolist()
        if stage.mechanisms:
            called.append(MECHANISMS.build(Format()).address(run_task))
        self._work.attach("entry_addresses", np.array(called, np.int64))
        recording, *sweeps = units_for(tuple(addresses.code[address].entry for address in called))
        self._build = recording.build(Format())
        movable = [index for index, robot in enumerate(stage.robots) if robot.tree.nv]
        kernels = [kernel for index in movable for kernel in stage.kernels(index) if kernel is not None]
        kernels += stage.mechanisms.kernels() if stage.mechanisms else []
        self.trail = TrailMemory(self._work, kernels, ("dofs", "parameters", "mount"), sweeps[for_jacobians])
        self._work.attach("joints", np.array(list(_joints(stage)), single_dtype(Joint)))
        links = [np.zeros(0, np.int64), *(np.r_[robot.parameters.links] for robot in stage.robots)]
        self._work.attach("link_parameters", np.concatenate(links).astype(np.int64))
        self._work["is_for_jacobians"] = for_jacobians
        self._work.new_spans("changes", 2 * len(stage.v) + 2)
        self.indeterminate = self._work.new_spans("indeterminate", count)[0]
        if for_jacobians:
            self._work["sweep_entry"], self._work["sweep"] = self.trail.call
            outputs = self._work.new_spans("next_state", 2 * len(stage.v))[0]
            cuts = self._work.new_spans("stepped_v", stage.sizes["dof"])[0]
            self.trail.watch(outputs, cuts, 2 * len(stage.v) + 2 + len(stage.controls))
        self._streams: tuple[Array, Array, Sequence[str]] | None = None

    def run(self, start: Start, controls: Array, reporters: Sequence[str] = ()) -> Array:
        """Gives the handles of q, v and the reporters' contact forces after each step, by (world, step, entry).

        The next run overwrites them.
        """
        count, worlds = len(controls), np.arange(len(controls))
        own_controls, states = self._streams_for(controls.shape[1:], reporters)
        own_controls[:count], self._work["worlds"] = controls, count
        self.worlds.reset(worlds, start)
        if "payload" in start.properties:
            parts = [masses.inertias(worlds, only_payloads=True) for masses in self.worlds.properties.masses]
            self._work.attach("payloads", np.hstack(parts).reshape(-1))
        self._build.run(run_with_trail, self._work, *self.worlds.plans)
        return states[:count]

    def _streams_for(self, shape: tuple[int, ...], reporters: Sequence[str]) -> tuple[Array, Array]:
        """Its own arrays of controls and of states. They are kept, since attaching them takes longer than a step."""
        if self._streams is None or (self._streams[0].shape[1:], self._streams[2]) != (shape, reporters):
            worlds, (steps, nu), nq, nv = self.worlds, shape, len(self.worlds.stage.q), len(self.worlds.stage.v)
            controls, states = (np.empty((worlds.count, steps, size)) for size in (nu, nq + nv + 3 * len(reporters)))
            q, v, forces = np.split(states, [nq, nq + nv], axis=2)
            worlds.report(reporters)
            for name, array in {"controls": controls, "q": q, "v": v, "forces": forces}.items():
                worlds.attach_stream(name, array)
            (plan,) = worlds.plans
            plan["plan.steps"], plan["plan.controls.world_stride"] = steps, steps * nu
            self._streams = controls, states, reporters
        return self._streams[:2]


def share_out(
    stage: Stage, start: Start, steps: int, task: Callable[[RecordedBatch, slice], None], *, for_jacobians: bool
) -> None:
    """Call the task on groups of the worlds, each with a batch that it has to itself. The stage keeps the batches."""
    count, threads = len(start.q), get_threads()
    fitting = _MOST_WORLDS if for_jacobians else _ENTRIES_PER_GROUP // (steps * (len(stage.q) + len(stage.v)) + 1)
    size = max(1, min(fitting, _MOST_WORLDS, math.ceil(count / threads)))
    kind = size, {(field, name) for field, by_name in start.properties.items() for name in by_name}, is_checked()
    last_kind, idle = stage.idle_recorded.get(for_jacobians, (None, None))
    if kind != last_kind:
        stage.idle_recorded[for_jacobians] = kind, (idle := queue.SimpleQueue())

    def run(first: int) -> None:
        try:
            batch = idle.get_nowait()
        except queue.Empty:
            batch = RecordedBatch(stage, size, for_jacobians=for_jacobians)
        task(batch, slice(first, min(first + size, count)))
        idle.put(batch)
        if batch.trail.bytes > _MOST_KEPT:
            stage.idle_recorded.pop(for_jacobians, None)

    map_tasks(run, range(0, count, size), threads)
