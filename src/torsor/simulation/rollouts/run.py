"""`rollout`: its arguments, and its result."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from torsor.compiler.compiled import Compiled
from torsor.core.arrays import Array, Shape, as_finite, as_real, in_row
from torsor.core.errors import TorsorError, listing
from torsor.core.limits import checked_count, require_memory
from torsor.dynamics.functions import forward_dynamics
from torsor.model import Model
from torsor.simulation.rollouts.devices import gpu_number
from torsor.simulation.rollouts.job import Job, Outcome, run_job, unbroadcast
from torsor.simulation.rollouts.precision import DistanceWatch, real_bytes_of
from torsor.simulation.rollouts.readings import readings_for
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.scene import Scene
from torsor.simulation.sensors.plan import sensor_names
from torsor.simulation.setup import RobotSetup
from torsor.simulation.simulation import as_scene
from torsor.simulation.states import shares
from torsor.simulation.worlds.convergence import warn_of_batch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Indices, Start

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_MOST_PARTS = 64  # for an executor, unless it is told how many worlds a task has
_LEAST_PART = 16  # worlds


@dataclass(frozen=True, eq=False, repr=False)
class Rollout:
    """Each array but `time` starts with the worlds' axes."""

    time: Array  # (rows,): of each state that was kept
    q: Array  # (..., rows, nq)
    v: Array  # (..., rows, nv)
    contact_forces: dict[str, Array]  # by name, (..., rows, 3): over the step that ended there, in world axes
    sensors: dict[str, Array]  # by name, (..., rows, entries)
    cost: Array | None  # the sum over all steps; infinite for a world that diverged
    diverged: Flags  # what diverged stays as it was before that step
    residual: Array  # the contact solver's largest, in m/s
    path: str  # "lanes", "general" or "cuda"
    unconverged: Indices  # how many steps the contact solver did not converge in

    def __repr__(self) -> str:
        worlds = f"{self.diverged.size} worlds, {np.count_nonzero(self.diverged)} diverged"
        return f"<Rollout on the path {self.path!r}: {worlds}, {len(self.time)} rows>"


def rollout(
    scene: Scene | Model,
    controls: ArrayLike | None = None,
    *,
    steps: int | None = None,
    q: ArrayLike | None = None,
    v: ArrayLike | None = None,
    kp: ArrayLike | Mapping[str, ArrayLike] | None = None,
    kd: ArrayLike | Mapping[str, ArrayLike] | None = None,
    armature: ArrayLike | Mapping[str, ArrayLike] | None = None,
    damping: ArrayLike | Mapping[str, ArrayLike] | None = None,
    friction: ArrayLike | Mapping[str, ArrayLike] | None = None,
    mass_scale: ArrayLike | Mapping[str, ArrayLike] | None = None,
    payload: Mapping[str, Any] | None = None,
    com: Mapping[str, ArrayLike] | None = None,
    keep: int | Literal["last"] = 1,
    contact_forces: bool | str | Iterable[str] = False,
    sensors: bool | str | Iterable[str] = False,
    cost: Compiled | None = None,
    cost_inputs: Mapping[str, ArrayLike | str] | None = None,
    executor: Executor | None = None,
    worlds_per_task: int | None = None,
    dtype: DTypeLike = "float64",
    device: str = "cpu",
) -> Rollout:
    """Run many worlds of one scene. The worlds' axes of all arguments broadcast.

    Args:
        controls: (..., steps, controls), in the order of `scene.control_names`. Without them the scene's own hold.
        steps: how many to take without `controls`; by default, the scene's duration.
        q, v: each world's initial state, as in `Simulation`.
        kp, kd, armature, damping: (..., controls), or a dictionary of one number a world by robot or control.
        friction: one coefficient a world for every surface, or a dictionary of them by body, robot or `ROBOT/LINK`.
        mass_scale: a factor on every mass and inertia, or a dictionary of them by body, robot or `ROBOT/LINK`.
        payload: by `ROBOT/LINK`, a point mass at the link's origin, or `{"mass": ..., "com": ...}`.
        com: by `ROBOT/LINK`, its centre of mass in its own frame.
        keep: keep every n-th state, or only the "last".
        contact_forces: the bodies and `ROBOT/LINK`s to report; True for all that can touch anything.
        sensors: those to read at each state that is kept; True for all.
        cost: from `compile`: one number from q and v after a step and that step's controls.
        cost_inputs: its further arguments by name, which broadcast against (..., steps). In place of an array, a
            recording's key such as "sensor/NAME" or "ROBOT/LINK/contact_force" gives it that of each step.
        executor: shares the worlds out among its workers, `worlds_per_task` at a time.
        dtype: of the step's arithmetic, and of q, v and the forces: "float64" or "float32".
        device: "cpu", or an NVIDIA GPU: "cuda" or "cuda:N". Arguments and results are NumPy's on either.
    """
    stage = Stage.of(scene := as_scene(scene))
    real_bytes, gpu = real_bytes_of(dtype), gpu_number(device)
    planned = _checked_controls(scene, stage, controls, steps)
    given = {"q": q, "v": v, "kp": kp, "kd": kd, "armature": armature, "damping": damping, "friction": friction}
    given_masses = {"mass_scale": mass_scale, "payload": payload, "com": com}
    steps, variations = planned.shape[-2], Variations(stage, given | given_masses)
    inputs, keys = _checked_cost(stage, cost, {} if cost_inputs is None else cost_inputs, steps)
    batches = {f"cost_inputs[{name!r}]": array.shape[: -1 - len(item)] for name, (array, item) in inputs.items()}
    shape = variations.shape(controls=planned.shape[:-2], **batches)
    every = max(steps, 1) if isinstance(keep, str) and keep == "last" else checked_count('keep, if not "last",', keep)
    asked_forces, asked_sensors, count = stage.reporters(contact_forces), sensor_names(stage, sensors), math.prod(shape)
    reporters, plan, readings = readings_for(stage, asked_forces, asked_sensors, keys)
    size = (
        real_bytes
        * count
        * (steps // every + 1)
        * (len(stage.q) + len(stage.v) + 3 * len(reporters) + (plan.width if plan else 0))
    )
    require_memory("the rollout", size, 'raise keep or set it to "last", or run fewer worlds at a time')

    inputs_by_step = {name: by_step(array, shape, steps, item) for name, (array, item) in inputs.items()}
    planned, start = by_step(planned, shape, steps, planned.shape[-1:]), variations.start(shape)
    if controls is None and kp is not None:
        planned = np.broadcast_to(_own_controls(stage, start)[:, None], planned.shape)
    job = Job(stage, start, planned, every, reporters, cost, inputs_by_step, real_bytes, plan, readings, gpu)
    stage.crowding.check(start.q)
    path, outcome = _run(job, executor, worlds_per_task)
    _refuse_faults(job, outcome, shape, variations.changes_inertia)
    if outcome.unconverged.any():
        warn_of_batch(real_bytes)
    if (watch := DistanceWatch(stage, real_bytes)).is_wanted:
        watch.look_at(np.concatenate([start.q[:, None], outcome.track.q[:, -1:]], axis=1)[~outcome.diverged])
    q_rows, v_rows, forces, read, total, diverged, residual, unconverged, _ = (
        a.reshape(shape + a.shape[1:]) for a in outcome.arrays()
    )
    time = np.arange(every, steps + 1, every) * scene.dt
    by_name = {name: forces[..., 3 * k : 3 * k + 3].copy() for k, name in enumerate(asked_forces)}
    by_sensor = {name: read[..., plan.places[name]].copy() for name in asked_sensors} if plan else {}
    return Rollout(
        time, q_rows, v_rows, by_name, by_sensor, None if cost is None else total, diverged, residual, path, unconverged
    )


def by_step(array: Array, worlds: Shape, steps: int, item: Shape) -> Array:
    """Broadcast, with the axes (world, step) and then the item's."""
    return np.broadcast_to(array, (*worlds, steps, *item)).reshape(math.prod(worlds), steps, *item)


def _checked_controls(scene: Scene, stage: Stage, controls: ArrayLike | None, steps: int | None) -> Array:
    """With each row's entries side by side."""
    if controls is None:
        steps = scene._steps if steps is None else checked_count("steps", steps, least=0)
        return np.broadcast_to(stage.controls, (steps, len(stage.controls)))
    array = as_real("controls", controls)
    if array.ndim < 2 or array.shape[-1] != len(stage.controls):
        meaning = f"one for each of {listing(scene.control_names)}" if len(stage.controls) else "as the scene has none"
        wanted = f"(worlds, steps, {len(stage.controls)}), {meaning}"
        raise TorsorError(f"controls must have the shape {wanted}; they have the shape {array.shape}")
    if steps is not None and checked_count("steps", steps, least=0) != array.shape[-2]:
        raise TorsorError(f"steps is {steps!r}, but the controls are for {array.shape[-2]}; give only one of the two")
    checked = as_finite("controls", unbroadcast(array, array.ndim - 1), array.shape[-1:])
    usable = checked.strides[-1] == checked.itemsize and checked.flags.aligned
    return np.broadcast_to(checked if usable else checked.copy(order="C"), array.shape)


def _own_controls(stage: Stage, start: Start) -> Array:
    """A row for each world, whose own kp decides whether a control is a target."""
    controls, drives = np.tile(stage.controls, (len(start.q), 1)), stage.drives
    for name, kp in start.properties["kp"].items():
        own = drives.controls_of[name]
        controls[:, own] = np.where((kp > 0) & drives.has_target[own], drives.targets[own], drives.resting[own])
    return controls


def _checked_cost(
    stage: Stage, cost: Any, given: Mapping[str, Any], steps: int
) -> tuple[dict[str, tuple[Array, Shape]], dict[str, tuple[str, Shape]]]:
    """Its further inputs with their items' shapes: the arrays, with at least the steps' axis, and the keys."""
    if cost is None:
        if not isinstance(given, Mapping) or given:
            raise TorsorError("cost_inputs are given, but no cost")
        return {}, {}
    sizes = [len(each) for each in (stage.q, stage.v, stage.controls)]
    shapes = list(cost._inputs.values())[:3] if isinstance(cost, Compiled) else None
    if shapes != [(size,) for size in sizes] or cost._as_tuple or cost._shapes != [()]:
        advice = f"torsor.compile(f, {', '.join(map(str, sizes))})"
        raise TorsorError(f"cost must come from {advice}, where f(q, v, controls) returns one number")
    items = dict(list(cost._inputs.items())[3:])
    if not isinstance(given, Mapping) or given.keys() != items.keys():
        raise TorsorError(
            f"cost_inputs must be a dictionary of the cost's further arguments: {listing(items) or 'none'}"
        )
    inputs, keys = {}, {name: (given[name], item) for name, item in items.items() if isinstance(given[name], str)}
    for name, item in (each for each in items.items() if each[0] not in keys):
        array = as_finite(label := f"cost_inputs[{name!r}]", given[name], item)
        array = array[None] if array.ndim == len(item) else array
        if array.shape[-1 - len(item)] not in (1, steps):
            raise TorsorError(
                f"{label} has the shape {array.shape}, which does not broadcast to (worlds, {steps}) + {item}"
            )
        inputs[name] = array, item
    return inputs, keys


def _run(job: Job, executor: Executor | None, worlds_per_task: int | None) -> tuple[str, Outcome]:
    if executor is None and worlds_per_task is not None:
        raise TorsorError("worlds_per_task is given, but no executor")
    if not isinstance(executor, Executor | None):
        raise TorsorError("executor must be a concurrent.futures.Executor; of a Dask client, take get_executor()")
    return _run_here(job) if executor is None or not len(job.controls) else _shared_out(job, executor, worlds_per_task)


def _run_here(job: Job) -> tuple[str, Outcome]:
    if job.gpu is None:
        return run_job(job)
    from torsor.simulation.rollouts.device_job import run_on_device

    return run_on_device(job)


def _shared_out(job: Job, executor: Executor, size: int | None) -> tuple[str, Outcome]:
    count = len(job.controls)
    if size is None:
        size = _LEAST_PART * math.ceil(count / _MOST_PARTS / _LEAST_PART)
    parts = [slice(start, start + size) for start in range(0, count, checked_count("worlds_per_task", size))]
    outcome, futures = job.outcome(), []
    options = {"pure": False} if type(executor).__module__.startswith("distributed.") else {}  # or Dask hashes each job
    try:
        for part in parts:
            futures.append(executor.submit(_run_here, job.of(part), **options))
        for part, future in zip(parts, futures, strict=True):
            path, found = future.result()
            for target, source in zip(outcome.arrays(), found.arrays(), strict=True):
                target[part] = source
    finally:
        for future in futures:
            future.cancel()
    return path, outcome


def _refuse_faults(job: Job, outcome: Outcome, shape: Shape, has_other_inertias: bool) -> None:
    """A cost without a value; and a robot that cannot move at all, which is a fault of its model."""
    for world in np.flatnonzero(np.isnan(outcome.cost)):
        error, row = outcome.cost_errors[world], tuple(map(int, np.unravel_index(world, shape))) if shape else ()
        raise type(error)(f"in the cost{in_row(row)}: {error}")
    if outcome.diverged.size and outcome.diverged.all() and not has_other_inertias:
        for share in shares(job.stage.setup):
            if isinstance(share.setup, RobotSetup):
                rest = np.zeros(share.setup.model.nv)
                forward_dynamics(share.setup.model.without_loops(), job.start.q[0, share.q], rest, rest)
