"""Steps a second on one thread with sleep off, each simulator at its defaults and stepping in its own compiled loop.
The pile is timed from 0.5 s, when the last body has landed, to 0.6 s; it is also run with MuJoCo's conjugate gradients,
which suit one large island better than its default. Residuals and penetrations are the worst seen while timing."""

import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple

import mujoco

import torsor as ts
from benchmarks.peers.in_mujoco import MujocoWorld
from benchmarks.report import at_least, length

COLUMNS = ("scene", "torsor", "MuJoCo", "ratio", "target", "torsor's residual", "torsor's penetration", "MuJoCo's")


class Schedule(NamedTuple):
    untimed_steps: int
    turns: int
    steps_a_turn: int


class Ours:
    def __init__(self, scene: ts.Scene) -> None:
        self.simulation = ts.Simulation(scene)
        self.step = self.simulation.step

    def deepest_penetration(self) -> float:
        return max([0.0, *(-contact.gap for contact in self.simulation.contacts())])


class Result(NamedTuple):
    steps_a_second: float
    penetration: float


def rows() -> Iterator[list[str]]:
    yield from poured(ts.examples.scene("pile", count=1000, dt=1 / 240), Schedule(120, 6, 4))


def poured(scene: ts.Scene, schedule: Schedule) -> Iterator[list[str]]:
    """The work changes from turn to turn, so they all count."""
    default, tuned = MujocoWorld(scene._setup, fuse=True), MujocoWorld(scene._setup, fuse=True)
    tuned.model.opt.solver = mujoco.mjtSolver.mjSOL_CG
    ours, theirs, with_cg = race([Ours(scene), default, tuned], schedule)
    residual = worst_residual(scene, schedule)
    yield cells("1,000 mixed shapes poured into a bin, 1/240 s", ours, theirs, residual, floor=1)
    yield cells("the same, MuJoCo with conjugate gradients", ours, with_cg, residual)


def race(worlds: list[Ours | MujocoWorld], schedule: Schedule) -> list[Result]:
    """The worlds take turns over the same steps."""
    for world in worlds:
        world.step(schedule.untimed_steps)
    turns = [[turn(world, schedule.steps_a_turn) for world in worlds] for _ in range(schedule.turns)]
    columns = [zip(*column, strict=True) for column in zip(*turns, strict=True)]
    return [Result(schedule.steps_a_turn / statistics.mean(seconds), max(depths)) for seconds, depths in columns]


def turn(world: Ours | MujocoWorld, steps: int) -> tuple[float, float]:
    start = time.perf_counter()
    world.step(steps)
    return time.perf_counter() - start, world.deepest_penetration()


def worst_residual(scene: ts.Scene, schedule: Schedule) -> float:
    """Over every timed step, from a recording of the same run."""
    steps = schedule.untimed_steps + schedule.turns * schedule.steps_a_turn
    return float(ts.simulate(scene, steps * scene.dt)["residual"][schedule.untimed_steps + 1 :].max())


def cells(title: str, ours: Result, theirs: Result, residual: float, **target: float) -> list[str]:
    ratio = ours.steps_a_second / theirs.steps_a_second
    rates = [f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}" for rate in (ours.steps_a_second, theirs.steps_a_second)]
    verdict = at_least(ratio, **target) if target else [f"{ratio:.3g}x", ""]
    return [title, *rates, *verdict, f"{residual:.1e}", length(ours.penetration), length(theirs.penetration)]
