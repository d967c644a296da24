"""Running a rollout on a GPU. Only the rows that are kept, and each step's cost, come back to the host."""

from __future__ import annotations

import queue
from typing import Any, cast

import numpy as np

from torsor.compiler.cuda import arrays
from torsor.compiler.cuda.driver import device_number
from torsor.core.errors import TorsorError
from torsor.simulation.rollouts.job import Job, Outcome, add_costs, bursts, idle_batches, sum_costs
from torsor.simulation.worlds.device_batch import DeviceBatch
from torsor.simulation.worlds.start import Track

_MOST_WORLDS = 1 << 15  # at a time: they fill the largest GPU's threads, and fit a small one's memory
_MOST_ENTRIES = 1 << 25  # of the states that one launch writes


def run_on_device(job: Job) -> tuple[str, Outcome]:
    assert job.gpu is not None
    device, outcome, total = device_number(job.gpu), job.outcome(), len(job.controls)
    groups = [slice(start, min(start + _MOST_WORLDS, total)) for start in range(0, total, _MOST_WORLDS)]
    idle = idle_batches(job, {group.stop - group.start for group in groups})
    for group in groups:
        part, count = job.of(group), group.stop - group.start
        try:
            worlds = cast(DeviceBatch, idle[count].get_nowait())
        except queue.Empty:
            worlds = DeviceBatch(job.stage, count, job.real_bytes, job.reporters, device)
            if job.sensors is not None:
                worlds.use_sensors(job.sensors)
        worlds.reset(np.arange(count), part.start)
        for now in bursts(part, lanes=1, most_entries=_MOST_ENTRIES):
            _advance(part, worlds, now, outcome.of(group))
        outcome.diverged[group] = np.asarray(worlds.diverged_on_device())
        outcome.residual[group] = np.asarray(worlds.field("worst_residual"))
        outcome.unconverged[group] = np.asarray(worlds.field("unconverged"))
        worlds.detach_streams()
        idle[count].put(worlds)
    outcome.cost[outcome.diverged] = np.inf
    return "cuda", outcome


def _advance(job: Job, worlds: DeviceBatch, now: slice, outcome: Outcome) -> None:
    first = job.every - now.start % job.every
    rows = outcome.track.part(slice(None), slice(now.start // job.every, now.stop // job.every))
    length = now.stop - now.start if job.cost else rows.q.shape[1]
    track = Track._make(arrays.empty(worlds.device, (len(a), length, a.shape[2]), a.dtype) for a in rows)
    if job.cost is None:
        worlds.advance(job.controls[:, now], first, job.every, track)
    else:
        worlds.advance(job.controls[:, now], 1, 1, track)
        _add_costs(job, worlds, now, track, outcome)
        track = track.part(slice(None), slice(first - 1, None, job.every))
    for target, source in zip(rows, track, strict=True):
        target[...] = np.asarray(source)


def _add_costs(job: Job, worlds: DeviceBatch, now: slice, track: Any, outcome: Outcome) -> None:
    """In float64, as on the CPU. Where a cost has no value, the host finds out in which worlds."""
    assert job.cost is not None
    inputs: dict[str, Any] = {name: array[:, now] for name, array in job.cost_inputs.items()}
    for name, (field, entries, item) in job.cost_readings.items():
        inputs[name] = arrays.with_item(arrays.widened(getattr(track, field)[..., entries]), item)
    try:
        costs = job.cost(arrays.widened(track.q), arrays.widened(track.v), job.controls[:, now], **inputs)
    except TorsorError:
        wanted = ~(np.asarray(worlds.diverged_on_device()) | np.isnan(outcome.cost))
        add_costs(job, now, Track._make(map(np.asarray, track)), wanted, outcome)
    else:
        outcome.cost[...] = sum_costs(outcome.cost, np.asarray(costs))
