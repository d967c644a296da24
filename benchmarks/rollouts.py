"""More rollouts beside `mujoco.rollout`, raced and checked as in the section `tasks`: 500 steps of 1 ms. Each PD target
of each world is a sine of 0.5 to 2 Hz, with an amplitude of up to the one given. With the larger amplitude A1's feet
lift and slide. The environment has a reward, and draws q, friction, masses and a payload at each reset; its physics is
the part of the same calls that is spent in the compiled step."""

import tempfile
import time
from collections.abc import Iterator
from unittest import mock

import numpy as np

import torsor as ts
from benchmarks import outcomes, races
from benchmarks.report import at_least, at_most, duration
from benchmarks.timing import in_two_processes, output_of, side_by_side
from tests.support.tasks import a1, ur5
from torsor.integrations.gym import VectorEnv
from torsor.simulation.worlds.batch import WorldBatch

COLUMNS = ("scene", *races.COLUMNS)


def rows() -> Iterator[list[str]]:
    ts.set_threads(1)
    for title, task, worlds, outcome, floor, aim in (
        ("A1 on a plane, 0.1 rad, 256 worlds", a1(0.1), 256, outcomes.swaying, 4, 10),
        ("A1 on a plane, 0.5 rad, 64 worlds", a1(0.5), 64, outcomes.stumbling, 4, 10),
        ("UR5 without contact, 0.5 rad, 256 worlds", ur5(), 256, outcomes.reaching, 10, 30),
    ):
        yield [title, *races.in_rollouts(task, outcome, worlds).cells(floor, aim)]
    environments = environment_step(4), environment_step(20), environment_step(4, draws=False)
    for cells in (*two_cores(), *environments, first_rollout()):
        yield cells + [""] * (len(COLUMNS) - len(cells))


def two_cores() -> Iterator[list[str]]:
    task, worlds = a1(0.1), 256
    controls, steps = task.controls(worlds), worlds * task.steps

    def on(threads: int, part: slice = slice(None)) -> None:
        ts.set_threads(threads)
        ts.rollout(task.scene, controls[part])

    on(1)
    with in_two_processes(lambda which: on(1, slice(which, None, 2))) as apart:
        one, two, processes = side_by_side(lambda: on(1), lambda: on(2), apart)
    ts.set_threads(1)
    yield ["A1, 256 worlds: two threads against one", duration(two / steps), "", *at_least(one / two, 1.7)]
    yield ["the same in two processes", duration(processes / steps), "", f"{one / processes:.3g}x"]


def environment_step(steps_per_action: int, worlds: int = 256, actions: int = 500, *, draws: bool = True) -> list[str]:
    task, rng, hold, physics = a1(0.1), np.random.default_rng(0), WorldBatch.hold, []
    start, trunk = ts.Simulation(task.scene).q, task.scene._setup.link_names[0]
    controls = task.controls(worlds)

    def randomize(rng: np.random.Generator) -> dict:
        q = np.concatenate([start[:7], start[7:] + rng.uniform(-0.01, 0.01, 12)])
        masses = {"mass_scale": rng.uniform(0.8, 1.2), "payload": {trunk: rng.uniform(0, 2)}}
        return {"q": q, "friction": rng.uniform(0.5, 1), **masses}

    def timed_hold(*arguments: object, **keywords: object) -> None:
        began = time.process_time()
        hold(*arguments, **keywords)
        physics.append(time.process_time() - began)

    env = VectorEnv(
        task.scene,
        worlds,
        reward=lambda q, v, action: v[:, 3],
        terminated=lambda q, v: rng.random(worlds) < 0.02,
        randomize=randomize if draws else None,
        steps_per_action=steps_per_action,
        max_episode_steps=actions,
    )
    env.reset(seed=0)
    with mock.patch.object(WorldBatch, "hold", timed_hold):
        began = time.process_time()
        for k in range(actions):
            env.step(controls[:, k * steps_per_action % task.steps])
        whole = time.process_time() - began
    title = f"VectorEnv of {worlds} A1s against its physics: {steps_per_action} steps an action, 2% reset"
    title += "" if draws else ", without draws"
    per_step = actions * worlds * steps_per_action
    return [title, duration(whole / per_step), "", *at_most(whole / sum(physics), 1.25)]


def first_rollout() -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        seconds = float(output_of("from benchmarks.rollouts import compile_time; print(compile_time())", cache))
    return ["A1's first rollout, empty cache", duration(seconds), "", "", at_most(seconds, 10)[1] + " s"]


def compile_time() -> float:
    scene, start = a1(0).scene, time.perf_counter()
    ts.rollout(scene, steps=1)
    return time.perf_counter() - start
