"""Linkages that swing or spin freely for 10 s, each simulator at its defaults. The gap is the widest of any loop. The
error in energy is the largest, as a share of the largest kinetic energy. The error in angle is the first joint's
largest in the first second, against Lagrange's equation of the linkage's closed form. The speed is that of one thread's
rollouts, against MuJoCo's steps of one world."""

import time
from collections.abc import Iterator

import mujoco
import numpy as np

import torsor as ts
from benchmarks.report import length
from tests.support.linkages import RUNS, Linkage, energies, gaps
from tests.support.linkages_in_mujoco import in_mujoco, motion_in_mujoco

COLUMNS = ("linkage", "step", "gap", "MuJoCo's", "energy", "MuJoCo's", "angle", "MuJoCo's", "speed")
DURATION, WORLDS, REPEATS = 10.0, 32, 3


def rows() -> Iterator[list[str]]:
    for name, (make, angle, rate) in RUNS.items():
        linkage = make()
        for dt in (0.001, 0.004):
            scene, peer = linkage.scene(angle, rate, dt=dt), in_mujoco(linkage.model, dt)
            run, start = ts.simulate(scene, DURATION), linkage.state(angle, rate)
            expected = linkage.angles(angle, rate, run["time"][: round(1 / dt)])
            ours = errors(linkage, expected, run["robot/q"], run["robot/v"])
            theirs = errors(linkage, expected, *motion_in_mujoco(peer, linkage.model, *start, len(run["time"])))
            cells = [cell for pair in zip(ours, theirs, strict=True) for cell in pair]
            yield [name if dt == 0.001 else "", f"{dt * 1000:g} ms", *cells, speed(scene, peer, linkage, start)]


def errors(linkage: Linkage, expected, q, v) -> list[str]:
    total, kinetic = energies(linkage.model, q, v)
    drift, off = np.abs(total - total[0]).max() / kinetic.max(), np.abs(q[: len(expected), 0] - expected).max()
    return [length(gaps(linkage.model, q).max()), f"{float(f'{100 * drift:.2g}'):g}%", f"{off:.1g} rad"]


def speed(scene: ts.Scene, peer: mujoco.MjModel, linkage: Linkage, start) -> str:
    steps, ours, theirs = round(1 / scene.dt), [], []
    for _ in range(REPEATS + 1):  # the first compiles
        began = time.process_time()
        ts.rollout(scene, steps=steps, q=np.tile(start[0], (WORLDS, 1)), keep="last")
        ours.append((time.process_time() - began) / WORLDS)
        data = mujoco.MjData(peer)
        data.qpos, data.qvel = ts.spatial.to_mujoco(linkage.model, *start)
        began = time.process_time()
        mujoco.mj_step(peer, data, steps)
        theirs.append(time.process_time() - began)
    return f"{min(theirs) / min(ours):.2g}x"
