"""A scene with what must hold of it, in a form that judges any simulator's run."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from torsor.compiler.notation import NONE
from torsor.simulation.recorder import Recorder
from torsor.simulation.worlds.single import SingleWorld
from torsor.simulation.worlds.stage import Stage

G = 9.81
MU = 0.5  # the default coefficient of friction
USUAL_SIZE = 0.2

Run = Mapping[str, np.ndarray]  # arrays under a recording's keys


class Conditions(NamedTuple):
    """Lengths and their limits grow with `scale`. Under gravity, times and speeds grow with `pace`, its root."""

    size: float = USUAL_SIZE  # a cube's edge or a sphere's diameter
    heading: float = 0.0  # degrees about z
    dt: float = 1e-3
    mass: float = 1.0

    def __str__(self) -> str:
        return f"{self.size:g} m, {self.heading:g} deg, {self.dt * 1e3:g} ms, {self.mass:g} kg"

    @property
    def scale(self) -> float:
        return self.size / USUAL_SIZE

    @property
    def pace(self) -> float:
        return math.sqrt(self.scale)

    @property
    def turn(self) -> Rotation:
        return Rotation.from_euler("z", self.heading, degrees=True)

    @property
    def forward(self) -> np.ndarray:
        return self.turn.apply([1, 0, 0])

    def steps_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.dt))


class Measure(NamedTuple):
    """An error, which would ideally be zero. Without a unit it is a fraction of the expected value."""

    name: str
    error: float
    limit: float
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.error:.3g}{self.unit}, limit {self.limit:.3g}{self.unit}"

    @property
    def holds(self) -> bool:
        return bool(abs(self.error) <= self.limit)


class Trial(NamedTuple):
    scene: ts.Scene
    duration: float
    measures: Callable[[Run], list[Measure]]
    record_every: int = 1
    targets: np.ndarray | Callable[[float], np.ndarray] | None = None  # the controls, if not those that it starts with
    may_jam: bool = False  # limp limbs against their limits leave a rare step unconverged, and a run warns of that
    placed: np.ndarray | None = None  # a q that its one robot is put in, once the scene has been made

    def controls_at(self, time: float) -> np.ndarray | None:
        return self.targets(time) if callable(self.targets) else self.targets

    def simulate(self) -> Run:
        if self.placed is not None:
            return self._record_world(real_bytes=8)
        controller = None if self.targets is None else lambda t, q, v: self.controls_at(t)
        return ts.simulate(self.scene, self.duration, controller, self.record_every)

    def simulate_in_float32(self) -> Run:
        """The measures need a recording, which `rollout` does not give. It has the bits of this one world."""
        return self._record_world(real_bytes=4)

    def _record_world(self, real_bytes: int) -> Run:
        world, steps = SingleWorld(Stage(self.scene._setup), real_bytes), round(self.duration / self.scene.dt)
        if self.placed is not None:
            world.move(self.placed, world.stage.v, world.stage.q, world.stage.v)
        recorder, held = Recorder(world, steps, self.record_every), 1 if callable(self.targets) else steps
        for step in range(0, steps, held):
            if self.targets is not None:
                world.set_controls(self.controls_at(step * self.scene.dt))
            assert world.run(held) == NONE, "it diverged"
        return recorder.finish(interrupted=False)


def longest(vectors: np.ndarray) -> float:
    return float(np.linalg.norm(vectors, axis=-1).max())


def farthest_move(run: Run, body: str) -> float:
    return longest(run[f"{body}/position"] - run[f"{body}/position"][0])


def last_rows(run: Run, seconds: float) -> np.ndarray:
    """A mask of the rows in the run's last so many seconds."""
    return run["time"] >= run["time"][-1] - seconds
