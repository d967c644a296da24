"""A whole run, recorded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from torsor.core.arrays import Array, as_item
from torsor.core.errors import DivergenceError, TorsorError, listing
from torsor.core.limits import checked_count
from torsor.model import Model
from torsor.simulation.recorder import Recorder
from torsor.simulation.recording import Recording
from torsor.simulation.scene import Scene
from torsor.simulation.simulation import Simulation, as_scene

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Controller = Callable[[float, Array, Array], ArrayLike]

_CONTROLLED_STEPS_BETWEEN_REPORTS = 100


def simulate(
    scene: Scene | Model,
    duration: float | None = None,
    controller: Controller | None = None,
    record_every: int = 1,
    *,
    dt: float | None = None,
    integrator: str | None = None,
    q: ArrayLike | None = None,
    v: ArrayLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Recording:
    """Run a scene, or a model by itself. `duration`, `dt`, `integrator`, `q` and `v` replace the scene's own.

    `controller(t, q, v)` gives the controls for each step, in the order of `scene.control_names`.
    `progress(done, steps)` is called now and then. Ctrl-C ends the run early, and returns what was recorded.
    """
    for name, function, arguments in (("controller", controller, "t, q, v"), ("progress", progress, "done, steps")):
        if not (function is None or callable(function)):
            raise TorsorError(f"{name} must be a function of ({arguments}), got {type(function).__name__}")
    scene = as_scene(scene).with_settings(duration=duration, dt=dt, integrator=integrator)
    steps = scene._steps
    every, simulation = checked_count("record_every", record_every), Simulation(scene)
    if q is not None:
        simulation.q = q
    if v is not None:
        simulation.v = v
    recorder = Recorder(simulation._world, steps, every)
    try:
        for _ in simulation._bursts(steps) if controller is None else _controlled(simulation, controller, steps):
            recorder.drain()
            if progress is not None:
                progress(simulation._world.steps, steps)
    except KeyboardInterrupt:
        return recorder.finish(interrupted=True)
    except DivergenceError as error:
        error.recording = recorder.finish(interrupted=True)
        raise
    return recorder.finish(interrupted=False)


def _controlled(simulation: Simulation, controller: Controller, steps: int) -> Iterator[None]:
    controls, dt = simulation.controls, simulation.scene.dt
    for step in range(1, steps + 1):
        wanted = controller((step - 1) * dt, *simulation._observe())
        plain = type(wanted) is np.ndarray and wanted.shape == controls.shape and wanted.dtype == controls.dtype
        controls[...] = wanted if plain else _checked_controls(simulation, wanted)
        simulation._send_controls()
        simulation._run(1)
        if step % _CONTROLLED_STEPS_BETWEEN_REPORTS == 0 or step == steps:
            yield


def _checked_controls(simulation: Simulation, wanted: object) -> Array:
    try:
        if wanted is None:
            raise TorsorError("the controller returned None")
        return as_item("the controller's result", wanted, simulation.controls.shape)
    except TorsorError as error:
        names = simulation.scene.control_names
        advice = f"a number for each of {listing(names)}" if names else "[], as the scene has no controls"
        raise TorsorError(f"at t = {simulation.time:g} s, {error}; it must return {advice}") from None
