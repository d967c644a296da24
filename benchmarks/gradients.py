"""Derivatives of the simulator's step on one thread, for a Go2 with its meshes. Times are for one world's step."""

import warnings
from collections.abc import Iterator

import mujoco
import numpy as np

import torsor as ts
from benchmarks.races import peer_of
from benchmarks.report import at_least, at_most, duration
from benchmarks.timing import best_of
from tests.support import tasks
from torsor.simulation.gradients.batch import RecordedBatch
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.worlds.stage import Stage

COLUMNS = ("what", "torsor", "against", "that", "ratio", "target")
SETTLING, STATES, SECONDS = 500, 256, 2


def rows() -> Iterator[list[str]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is concave", ts.TorsorWarning)
        task = tasks.go2()
        yield from linearized(task.scene)
        cost = ts.compile(lambda q, v, u: (q[2] - 0.3) ** 2 + 0.01 * np.sum(v * v), 19, 18, 12)
        for worlds in (1, 16):
            ours, rollout = rolled_out(task, cost, worlds, 250)
            what = f"the gradient of {worlds} x 250 steps under random targets"
            yield [what, duration(ours), "`ts.rollout`", duration(rollout), *at_most(ours / rollout, 5)]
        short, long = (trail_bytes(task, steps) / steps for steps in (250, 1000))
        sizes = [f"{size / 1000:.0f} kB" for size in (long, short)]
        yield ["its memory a step, in 1,000 steps", sizes[0], "in 250", sizes[1], *at_most(long / short, 1.5)]


def linearized(scene: ts.Scene) -> Iterator[list[str]]:
    """Each side stands still first. MuJoCo takes its forward differences, which are the quicker."""
    ours, theirs = ts.Simulation(scene), peer_of(scene)
    for world in (ours, theirs):
        world.step(SETTLING)
    q, (A, B) = np.tile(ours.q, (STATES, 1)), map(np.empty_like, ts.linearize_step(scene))

    def differences() -> None:
        for _ in range(STATES // 16):
            mujoco.mjd_transitionFD(theirs.model, theirs.data, 1e-6, False, A, B, None, None)

    ts.linearize_step(scene, q, ours.v, ours.controls)
    batch, peer = best_of(lambda: ts.linearize_step(scene, q, ours.v, ours.controls), differences, seconds=SECONDS)
    batch, peer = batch / STATES, peer / (STATES // 16)
    what = f"A and B while it stands, {STATES} states"
    yield [what, duration(batch), "`mjd_transitionFD`", duration(peer), *at_least(peer / batch, 8, 30)]


def rolled_out(task: tasks.Task, cost: ts.Compiled, worlds: int, steps: int) -> list[float]:
    controls = task.controls(worlds, steps)
    rivals = (
        lambda: ts.rollout_gradient(task.scene, controls, cost),
        lambda: ts.rollout(task.scene, controls, cost=cost),
    )
    np.testing.assert_array_equal(*(rival().cost for rival in rivals))
    return [seconds / worlds / steps for seconds in best_of(*rivals, seconds=SECONDS)]


def trail_bytes(task: tasks.Task, steps: int) -> int:
    """Of the record that one world leaves, with its adjoints."""
    stage = Stage.of(task.scene)
    batch = RecordedBatch(stage, 1, for_jacobians=False)
    handles = batch.run(Variations(stage, {}).start(()), task.controls(1, steps))
    batch.trail.gradients(handles[:, -1], np.ones(handles[:, -1].shape), inputs=1)
    return batch.trail.bytes
