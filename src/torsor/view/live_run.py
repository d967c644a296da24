"""A simulation with the controls of a player: a clock that runs, pauses and jumps, and the history behind it."""

import math
import time

import numpy as np

from torsor.core.errors import TorsorError
from torsor.drawing.film import Appearance, Film
from torsor.simulation import Scene, Simulation
from torsor.view.commands import Drag
from torsor.view.history import History
from torsor.view.mechanics import Mechanics
from torsor.view.pull import Pull

_ROUNDING = 1e-6  # of a step
_MOST_STEPS_AT_ONCE = 100
_PREVIEW_WORK = 50_000  # steps times frames
_PREVIEW_ROWS = 200


class LiveRun:
    """`clock` is the time to show. Before the simulation's own time that is history, and after it steps are owed."""

    def __init__(self, scene: Scene, appearance: Appearance, duration: float | None) -> None:
        """It pauses once at `duration`, if there is one."""
        self.simulation, self.mechanics = Simulation(scene), Mechanics(scene)
        self._appearance, self._names, self._dt = appearance, appearance.frame_names(), scene.dt
        self._start, self._duration = self.simulation.snapshot(), duration
        self.playing, self.speed, self.failure = True, 1.0, ""
        self.reset()

    def reset(self) -> None:
        """Back to the start, with the first controls. After a failure it plays again."""
        self.simulation.restore(self._start)
        self.playing, self.clock, self.failure = self.playing or bool(self.failure), 0.0, ""
        self.pull: Pull | None = None
        self.history = History(self.mechanics, self._appearance)
        self.history.add(self.simulation)

    def preview(self) -> Film:
        """The start of the scene left to itself, from which the camera and the arrows take their scale."""
        scene, history = self.simulation.scene, History(self.mechanics, self._appearance)
        steps = math.ceil(min(scene.duration / self._dt, _PREVIEW_WORK / (1 + len(self._names))))
        history.stride = math.ceil(steps / _PREVIEW_ROWS) or 1
        history.add(self.simulation)
        try:
            for _ in range(steps // history.stride):
                self.simulation.step(history.stride)
                history.add(self.simulation)
        except TorsorError:  # the visitor is told when the run gets there. What came just before is out of all scale
            return self.history.film()
        finally:
            self.simulation.restore(self._start)
        return history.film()

    @property
    def row(self) -> int:
        """Of the history, the last that is not after the clock."""
        return int(np.searchsorted(self.history.table[:, 0], self.clock + _ROUNDING * self._dt)) - 1

    @property
    def running(self) -> bool:
        return self.playing or self._owed() > 0

    def _owed(self) -> int:
        return math.floor((self.clock - self.simulation.time) / self._dt + _ROUNDING)

    def play(self, playing: bool) -> None:
        self.playing, self.clock = playing, min(self.clock, self.simulation.time)

    def seek(self, wanted: float) -> None:
        self.playing, self.clock = False, max(0, round(wanted / self._dt)) * self._dt

    def step(self, forward: bool) -> None:
        times, row = self.history.table[:, 0], self.row
        if forward and row == len(times) - 1:
            self.seek((self.simulation.time if self.playing else self.clock) + self._dt)
        else:
            self.seek(float(times[max(0, row + (1 if forward else -1))]))

    def set_control(self, index: int, value: float) -> None:
        """The past cannot change, so the clock comes back to the present."""
        self.simulation.controls[index] = value
        self.clock = max(self.clock, self.simulation.time)

    def drag(self, drag: Drag | None) -> None:
        if self.pull and drag and self.pull.drag.frame == drag.frame:
            self.pull.drag = drag
            return
        pull = Pull(self.simulation, self.mechanics, self._names, drag) if drag else None
        if self.pull:
            self.pull.release()
        if pull:
            self.clock = max(self.clock, self.simulation.time)
        self.pull = pull

    def advance(self, seconds: float, deadline: float = math.inf) -> None:
        """Let real time pass, and take the steps that are owed until `time.monotonic` reaches the deadline."""
        end = math.inf if self._duration is None else math.ceil(self._duration / self._dt - _ROUNDING) * self._dt
        ends = self.playing and self.clock < end <= self.clock + seconds * self.speed
        if self.playing:
            self.clock = end if ends else self.clock + seconds * self.speed
        while self._owed() > 0 and not self.failure:
            self._take_steps()
            if time.monotonic() > deadline:
                break
        if self.failure and self.clock >= self.simulation.time:
            self.play(False)
        elif self.playing and self._owed() > 0:  # slower than real time
            self.clock = self.simulation.time
        elif ends:
            self.playing = False

    def _take_steps(self) -> None:
        """Up to the history's next row."""
        simulation, stride, before = self.simulation, self.history.stride, self.simulation.time
        steps = min(self._owed(), stride - round(before / self._dt) % stride, _MOST_STEPS_AT_ONCE)
        try:
            while steps:
                taken = self.pull.prepare(steps) if self.pull else steps
                simulation.step(taken)
                steps -= taken
        except TorsorError as error:
            self.failure = str(error)
        if simulation.time > before:
            self.history.add(simulation)
