"""A scene that is simulated while it is watched. It advances when a page asks for the state, and only then."""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from torsor.drawing import page
from torsor.drawing.plots import plots_of, thinned
from torsor.simulation import Scene
from torsor.simulation.appearance import appearance_of
from torsor.simulation.recording import ENDINGS
from torsor.view.commands import Command, Play, Request, Reset, Seek, Set, Speed, Step, checked_index
from torsor.view.live_run import LiveRun
from torsor.view.server import InteractiveSite
from torsor.view.sliders import actuator_slider, coordinates, effort_slider, position_slider

# In seconds of real time:
_LONGEST_GAP = 0.5  # between two requests. The rest of a longer one counts as time when nobody watched
_LEAST_WORK = 0.03  # that one request may spend on steps; or half the gap, if that is more
_ABANDONED_PULL = 3.0  # after which another visitor's request ends the pull of one who has gone silent
_PLOT_INTERVAL = 0.1  # at least, while it runs

_PLOTTED_SECONDS = 10.0
_USUAL_GRAVITY = 9.81  # for the scale of things in a scene without any


class Live(InteractiveSite):
    def __init__(self, scene: Scene, title: str, duration: float | None) -> None:
        self._appearance = appearance_of(scene._setup)
        self._title = title or self._appearance.summary() or "Scene"
        self._run = run = LiveRun(scene, self._appearance, duration)
        self._lock, self._version, self._puller = threading.Lock(), 0, ("", 0.0)  # who, and when last heard of
        self._asked_at: float | None = None
        self._plots_due = 0.0
        self._plotted_span = min(_PLOTTED_SECONDS, max(scene.duration, 1000 * scene.dt))

        preview, gravity = run.preview(), float(np.linalg.norm(scene.gravity))
        self._arrow_scale, masses = preview.arrow_scale, np.asarray(self._appearance.masses)[:, 0]
        if not self._arrow_scale.force and masses.any():
            self._arrow_scale = self._arrow_scale._replace(force=float(masses.max()) * (gravity or _USUAL_GRAVITY))
        contents = page.common_contents(self._title, self._appearance, preview.framing) | {
            "kind": "live",
            "dt": scene.dt,
            "gravity": gravity,
            "contacts": page.contact_contents(self._arrow_scale),
            "layout": run.history.layout,
            "movable": run.mechanics.movable.astype(np.uint32),
            "sliders": self._sliders(scene, gravity or _USUAL_GRAVITY, preview.framing.radius),
        }
        super().__init__(contents)

    def _sliders(self, scene: Scene, gravity: float, size: float) -> list[dict[str, Any]]:
        """A joint's control is a target for the position where kp is positive, and otherwise an effort."""
        simulation, sliders = self._run.simulation, list[dict[str, Any]]()
        starts, drives = simulation.controls.tolist(), simulation._world.stage.drives
        for robot in scene._setup.robots:
            for name in robot.model.actuator_names:
                k = len(sliders)
                slider = actuator_slider(robot.model, name, drives.bounds[k], drives.is_target[k], starts[k])
                sliders.append(slider)
            for each in coordinates(robot.model) if robot.driven.stop > robot.driven.start else ():
                if robot.kp[each.entry] > 0:
                    sliders.append(position_slider(each, starts[len(sliders)], size))
                else:
                    sliders.append(effort_slider(each, robot.model.mass * gravity, size))
        return [slider | {"label": name} for slider, name in zip(sliders, scene.control_names, strict=True)]

    def answer(self, request: Request) -> bytes:
        run = self._run
        with self._lock:
            now = time.monotonic()
            gap, self._asked_at = min(now - (self._asked_at or now), _LONGEST_GAP), now
            self._version += bool(request.commands or run.running or run.pull or request.drag)
            was_playing = run.playing
            for command in request.commands:
                self._obey(command)
            if request.drag or request.visitor == self._puller[0] or now - self._puller[1] > _ABANDONED_PULL:
                run.drag(request.drag)
                self._puller = request.visitor, now
            restarted = not was_playing or any(isinstance(command, Reset) for command in request.commands)
            run.advance(0 if restarted else gap, now + max(gap / 2, _LEAST_WORK))
            return b"" if request.seen == self._version else page.packed(self._state())

    def _obey(self, command: Command) -> None:
        run = self._run
        match command:
            case Set():
                run.set_control(checked_index("slider", command.slider, len(run.simulation.controls)), command.value)
            case Reset():
                run.reset()
                self._plots_due = 0.0
            case Play():
                run.play(command.playing)
            case Seek():
                run.seek(command.time)
            case Step():
                run.step(command.forward)
            case Speed():
                run.speed = command.factor

    def _state(self) -> dict[str, Any]:
        run, history, row = self._run, self._run.history, self._run.row
        shown, present = history.table[row], row == len(history.table) - 1
        return {
            "version": self._version,
            "running": run.running,
            "speed": run.speed,
            "failure": run.failure,
            "end": run.simulation.time,
            "row": shown,
            "poses": page.pose_contents(history.poses(row)),
            "arrows": page.arrow_contents(self._arrow_scale.arrows(history.contacts(row))),
            "sliders": run.simulation.controls if present else shown[slice(*history.layout.get("controls", (0, 0)))],
            "pull": run.pull and {"frame": run.pull.drag.frame, "force": run.pull.force},
            "plots": self._plots(float(shown[0])) if not run.running or time.monotonic() > self._plots_due else None,
        }

    def _plots(self, shown: float) -> dict[str, Any]:
        """Of the latest seconds, or of the earlier ones that hold the time shown. They take a tenth of the time."""
        history, span, began = self._run.history, self._plotted_span, time.monotonic()
        start = max(0.0, self._run.simulation.time - span)
        start = start if shown >= start else span * (shown // span)
        first, stop = np.searchsorted(history.table[:, 0], (start, start + span), side="right")
        series = history.series(history.table[max(0, first - 1) : stop])
        plots = thinned(plots_of(series, history.columns, self._appearance), series)
        self._plots_due = began + max(_PLOT_INTERVAL, 10 * (time.monotonic() - began))
        return {"start": start, "end": start + span, "plots": plots}

    def download(self, name: str) -> bytes | None:
        """The run so far, as `Recording.save` writes it."""
        if name not in [f"run{ending}" for ending in ENDINGS]:
            return None
        with self._lock:
            recording = self._run.history.recording(interrupted=bool(self._run.failure))
        with tempfile.TemporaryDirectory() as folder:
            recording.save(path := Path(folder) / name, title=self._title)
            return path.read_bytes()
