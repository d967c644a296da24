"""`ts.Worlds` against MuJoCo Warp on one GPU: 8,192 worlds of the A1 with all its shapes, in float32. Each target holds
for 5 steps, and all are on the GPU beforehand. Warp replays a captured graph for each step, and has `implicitfast` and
kd inside the force limit. Figures are millions of steps a second, of the best of three runs."""

import importlib.util
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np

import torsor as ts
from benchmarks import outcomes
from benchmarks.races import peer_of
from benchmarks.report import at_least
from tests.support.tasks import task
from torsor.compiler.cuda import arrays, driver

COLUMNS = ("load", "torsor", "MuJoCo Warp", "ratio", "target", "fallen in each")
WORLDS, HOLD, DISTINCT = 8192, 5, 256

Run = Callable[[], tuple[float, np.ndarray]]  # gives its seconds, and every world's last q


def loads(worlds: int) -> Iterator[tuple[str, ts.Scene, np.ndarray, float, float]]:
    """Each with its targets as (time, world, control), and the floor and the aim of the ratio."""
    a1, distinct = task("a1"), min(worlds, DISTINCT)
    sines = a1.controls(distinct)[:, ::HOLD]
    jumps = sines[0, 0] + np.random.default_rng(0).normal(0, 0.5, (distinct, 50, sines.shape[-1]))
    swaying, thrashing = (np.resize(each, (worlds, *each.shape[1:])).swapaxes(0, 1) for each in (sines, jumps))
    yield "standing: sines of 0.1 rad, 1 ms", a1.scene, swaying, 5, 10
    yield "falling: σ = 0.5 rad at 50 Hz, 4 ms", a1.scene.with_settings(dt=0.004), thrashing, 1.5, 3


def in_torsor(scene: ts.Scene, targets: np.ndarray) -> Run:
    worlds = ts.Worlds(scene, targets.shape[1], contact_forces=False, dtype="float32", device="cuda")
    on_gpu = arrays.uploaded(driver.device_number(0), targets.astype(np.float32))
    rows = [on_gpu[k] for k in range(len(targets))]

    def run() -> tuple[float, np.ndarray]:
        worlds.reset()
        start = time.perf_counter()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*did not converge", ts.TorsorWarning)
            for row in rows:
                worlds.step(row, HOLD)
        return time.perf_counter() - start, np.asarray(worlds.q)

    return run


def in_warp(scene: ts.Scene, targets: np.ndarray) -> Run:
    import mujoco_warp
    import warp

    warp.config.quiet, peer, count = True, peer_of(scene), targets.shape[1]
    model = mujoco_warp.put_model(peer.model)
    data = mujoco_warp.put_data(peer.model, peer.data, nworld=count, nconmax=24, njmax=160)
    model.opt.warn_overflow = 0  # its printing would be most of the time
    with warp.ScopedCapture() as capture:
        mujoco_warp.step(model, data)
    order = [scene.control_names.index(peer.model.actuator(k).name) for k in range(peer.model.nu)]
    on_gpu = warp.array(np.ascontiguousarray(targets[..., order], np.float32))
    rows, first = [on_gpu[k] for k in range(len(targets))], np.tile(peer.data.qpos.astype(np.float32), (count, 1))

    def run() -> tuple[float, np.ndarray]:
        data.qpos.assign(first)
        data.qvel.zero_()
        data.qacc_warmstart.zero_()
        warp.synchronize()
        start = time.perf_counter()
        for row in rows:
            warp.copy(data.ctrl, row)
            for _ in range(HOLD):
                warp.capture_launch(capture.graph)
        warp.synchronize()
        return time.perf_counter() - start, peer.q_of(data.qpos.numpy())

    return run


def rows() -> Iterator[list[str]]:
    try:
        driver.device_number(0)
    except ts.TorsorError as error:
        yield [f"not run, for want of a GPU: {error}", *[""] * (len(COLUMNS) - 1)]
        return
    has_warp = importlib.util.find_spec("mujoco_warp") is not None
    for title, scene, targets, floor, aim in loads(WORLDS):
        speeds, fallen, start = [], [], np.tile(ts.Simulation(scene).q, (WORLDS, 1))
        for engine in (in_torsor, in_warp)[: 1 + has_warp]:
            run = engine(scene, targets)
            seconds, q = min((run() for _ in range(3)), key=lambda result: result[0])
            speeds.append(HOLD * len(targets) * WORLDS / seconds / 1e6)
            fallen.append(outcomes.percent(outcomes.fallen(np.stack([start, q], axis=1)).mean()))
        peer = [f"{speeds[-1]:.3g}", *at_least(speeds[0] / speeds[-1], floor, aim)]
        yield [
            title,
            f"{speeds[0]:.3g}",
            *(peer if has_warp else ["pip install mujoco-warp", "", ""]),
            " and ".join(fallen),
        ]
