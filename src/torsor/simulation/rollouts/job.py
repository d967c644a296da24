"""A checked rollout, and running it on this machine's threads."""

from __future__ import annotations

import queue
import re
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.compiled import Compiled
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.unit import is_checked
from torsor.core.arrays import Array, Shape
from torsor.core.errors import TorsorError
from torsor.simulation.rollouts.readings import Reading
from torsor.simulation.sensors.plan import SensorPlan
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Indices, Start, Track

_GROUPS_PER_THREAD = 4  # worlds differ in cost, and threads should end together
_MOST_WORLDS = 256  # in a group
_MOST_ENTRIES = 1 << 18  # of the states that a cost is taken of at a time, which then stay in the CPU's cache
_BURST_SECONDS = 0.1  # in compiled code, between chances for Ctrl-C
_FIRST_BURST = 20_000  # steps, times worlds and entries of the state


class Outcome(NamedTuple):
    track: Track
    cost: Array
    diverged: Flags
    residual: Array
    unconverged: Indices
    cost_errors: np.ndarray[Any, Any]  # None, or why a step's cost had no value; the cost is then NaN

    def arrays(self) -> list[Any]:
        return [*self.track, *self[1:]]

    def of(self, worlds: slice) -> Outcome:
        return Outcome._make([self.track.part(worlds), *(array[worlds] for array in self[1:])])


class Job(NamedTuple):
    """Its arrays have the axes (world, ...), and those of controls and of the cost's inputs then the step."""

    stage: Stage
    start: Start
    controls: Array
    every: int
    reporters: tuple[str, ...]
    cost: Compiled | None
    cost_inputs: dict[str, Array]
    real_bytes: int = 8
    sensors: SensorPlan | None = None
    cost_readings: Mapping[str, Reading] = {}  # its further arguments that the worlds themselves give
    gpu: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle would write out every copy of what is broadcast."""
        inputs = {name: unbroadcast(array, 2) for name, array in self.cost_inputs.items()}
        compact = self._replace(controls=unbroadcast(self.controls, 2), cost_inputs=inputs)
        return _broadcast_job, (self.controls.shape[:2], *compact)

    def of(self, worlds: slice) -> Job:
        inputs = {name: array[worlds] for name, array in self.cost_inputs.items()}
        return self._replace(start=self.start.of(worlds), controls=self.controls[worlds], cost_inputs=inputs)

    def track(self, rows: int) -> Track:
        shape, real = (len(self.controls), rows), f"f{self.real_bytes}"
        q, v = (np.empty((*shape, each.shape[1]), real) for each in (self.start.q, self.start.v))
        readings = np.empty((*shape, self.sensors.width if self.sensors else 0), real)
        return Track(q, v, np.empty((*shape, 3 * len(self.reporters)), real), readings)

    def outcome(self) -> Outcome:
        """To be filled."""
        count, steps, _ = self.controls.shape
        track, errors = self.track(steps // self.every), np.full(count, None)
        return Outcome(
            track, np.zeros(count), np.zeros(count, bool), np.zeros(count), np.zeros(count, np.int64), errors
        )


def unbroadcast(array: Array, axes: int) -> Array:
    """A view with one entry along each of its first axes that only repeats that entry."""
    return array[(*(slice(1 if stride == 0 else None) for stride in array.strides[:axes]), ...)]


def _broadcast_job(batch: Shape, *fields: Any) -> Job:
    job = Job(*fields)
    controls, *inputs = (np.broadcast_to(a, batch + a.shape[2:]) for a in (job.controls, *job.cost_inputs.values()))
    return job._replace(controls=controls, cost_inputs=dict(zip(job.cost_inputs, inputs, strict=True)))


def run_job(job: Job) -> tuple[str, Outcome]:
    """With the path that it took."""
    stage, outcome, stop = job.stage, job.outcome(), threading.Event()
    form = stage.form(job.real_bytes)
    groups = stage.groups(len(job.controls), form.lanes, 1 if form.lanes == 1 else _MOST_WORLDS, _GROUPS_PER_THREAD)
    idle = idle_batches(job, {group.stop - group.start for group in groups})

    def run(group: slice) -> None:
        part, count = job.of(group), group.stop - group.start
        try:
            worlds = idle[count].get_nowait()
        except queue.Empty:
            worlds = WorldBatch(stage, count, form, job.reporters)
            if job.sensors is not None:
                worlds.use_sensors(job.sensors)
        try:
            worlds.reset(np.arange(count), part.start)
            for now in bursts(part, form.lanes, _MOST_ENTRIES if job.cost else None):
                _advance(part, worlds, now, outcome.of(group))
                if stop.is_set():
                    return
        except BaseException:
            stop.set()
            raise
        outcome.diverged[group], outcome.residual[group] = worlds.diverged(), worlds.residual()
        outcome.unconverged[group] = worlds.unconverged()
        worlds.detach_streams()
        idle[count].put(worlds)

    map_tasks(run, groups, get_threads())
    outcome.cost[outcome.diverged] = np.inf
    return "lanes" if form.lanes > 1 else "general", outcome


def idle_batches(job: Job, counts: set[int]) -> dict[int, queue.SimpleQueue[WorldBatch]]:
    """By their count of worlds. A batch is quicker to reset than to build, and a planner repeats one kind of rollout.

    So the stage keeps the last job's for one that sets the same properties. A heap's are too large to keep.
    """
    varied = {(field, name) for field, by_name in job.start.properties.items() for name in by_name}
    kind, (last_kind, idle) = (
        (counts, job.reporters, job.sensors, varied, job.real_bytes, job.gpu, is_checked()),
        job.stage.idle_batches,
    )
    if kind != last_kind:
        idle = {count: queue.SimpleQueue() for count in counts}
        if not job.stage.is_heap:
            job.stage.idle_batches = kind, idle
    return idle


def bursts(job: Job, lanes: int, most_entries: int | None) -> Iterator[slice]:
    """All steps, in runs that are sized by how long the caller takes over each. No result depends on where they end."""
    count, steps, _ = job.controls.shape
    entries = count * max(1, job.start.q.shape[1] + job.start.v.shape[1])
    longest = max(1, most_entries // entries) if most_entries else steps
    done, span = 0, max(1, _FIRST_BURST * lanes // entries)
    while done < steps:
        began, now = time.perf_counter(), slice(done, min(done + min(span, longest), steps))
        yield now
        span = max(1, int((now.stop - done) * min(32, _BURST_SECONDS / (time.perf_counter() - began + 1e-9))))
        done = now.stop


def _advance(job: Job, worlds: WorldBatch, now: slice, outcome: Outcome) -> None:
    first = job.every - now.start % job.every
    rows = outcome.track.part(slice(None), slice(now.start // job.every, now.stop // job.every))
    if job.cost is None:
        worlds.advance(job.controls[:, now], first, job.every, rows)
        return
    every_step = rows if job.every == 1 else job.track(now.stop - now.start)
    worlds.advance(job.controls[:, now], 1, 1, every_step)
    add_costs(job, now, every_step, ~(worlds.diverged() | np.isnan(outcome.cost)), outcome)
    if job.every > 1:
        kept = every_step.part(slice(None), slice(first - 1, None, job.every))
        for target, source in zip(rows, kept, strict=True):
            target[...] = source


def sum_costs(so_far: Array, costs: Array) -> Array:
    """Step by step in order, so that the sum is rounded alike in any batch. It spoils `costs`."""
    with np.errstate(over="ignore"):
        costs[..., 0] += so_far
        return np.cumsum(costs, axis=-1)[..., -1]


def add_costs(job: Job, now: slice, track: Track, wanted: Flags, outcome: Outcome) -> None:
    """An error is kept for the end, since it is none if its world goes on to diverge."""

    def add(worlds: Any) -> None:
        assert job.cost is not None
        inputs = {name: array[worlds, now] for name, array in job.cost_inputs.items()}
        inputs |= {name: reading.of(track, worlds) for name, reading in job.cost_readings.items()}
        costs = job.cost(track.q[worlds], track.v[worlds], job.controls[worlds, now], **inputs)
        outcome.cost[worlds] = sum_costs(outcome.cost[worlds], costs)

    try:
        add(slice(None) if wanted.all() else wanted)
    except TorsorError:
        for world in np.flatnonzero(wanted):
            try:
                add(world)
            except TorsorError as error:
                outcome.cost[world] = np.nan
                outcome.cost_errors[world] = type(error)(re.sub(r" \(batch row \d+\)", "", str(error)))
