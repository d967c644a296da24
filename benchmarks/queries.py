"""Queries on one thread, in processor time. The Panda has its SRDF and self-collision, and stands among a floor, a
table, a post and a ball; its rival is a Python loop of `mj_kinematics` and `mj_collision`. A height scan is 17 x 11
rays, 0.1 m apart, around a Go2 that they ignore; its rival is a step, in a rollout or of a `Simulation`."""

import warnings
from collections.abc import Iterator

import numpy as np

import torsor as ts
from benchmarks.peers.in_mujoco import MujocoWorld
from benchmarks.report import at_least, duration
from benchmarks.timing import best_of
from tests.support.tasks import Task, go2, go2_on_hills, panda_among_obstacles

COLUMNS = ("job", "torsor", "rival", "ratio", "target", "outcome")


def rows() -> Iterator[list[str]]:
    ts.set_threads(1)
    warnings.simplefilter("ignore", ts.TorsorWarning)  # of other people's meshes
    yield from collision_checks(10_000)
    yield from height_scans("a plane", go2())
    yield from height_scans("1,024 boxes", go2(boxes_across=32))
    yield from height_scans("a height field", go2_on_hills())


def collision_checks(count: int) -> Iterator[list[str]]:
    scene = panda_among_obstacles()
    q, peer = scene.robot[0]["model"].random_configuration(0, count), MujocoWorld(scene._setup, fuse=True)
    qpos = peer.qpos_of(q)
    ours, theirs = ts.in_collision(scene, q), peer.in_collision(qpos)
    depths = abs(ts.clearance(scene, q[ours != theirs]).distance)
    outcome = f"{ours.mean():.1%} collide; {len(depths)} differ"
    outcome += f", all within {depths.max():.1g} m of touching" if len(depths) else ""
    checks, distances, loop = best_of(
        lambda: ts.in_collision(scene, q), lambda: ts.clearance(scene, q), lambda: peer.in_collision(qpos), seconds=2
    )
    times = duration(checks / count), duration(loop / count)
    yield [f"Panda, {count:,} collision checks", *times, *at_least(loop / checks, 2, 10), outcome]
    yield [f"Panda, {count:,} clearances", duration(distances / count), "", "", "", ""]


def height_scans(ground: str, task: Task, worlds: int = 256, steps: int = 50) -> Iterator[list[str]]:
    scene, controls, down = task.scene, task.controls(worlds, steps), np.array([0.0, 0, -1])
    q, sim = ts.rollout(scene, controls).q[:, -1], ts.Simulation(scene)
    grid = np.array([(0.1 * i, 0.1 * j, 1) for i in range(-8, 9) for j in range(-5, 6)])
    origins = q[:, None, :3] + grid
    hits = np.isfinite(ts.cast_rays(scene, q, origins, down, "dog").distance).mean()
    sim.step()
    scans, rollout, single_scans, single_steps = best_of(
        lambda: [ts.cast_rays(scene, q, origins, down, "dog").distance[0, 0] for _ in range(steps)],
        lambda: ts.rollout(scene, controls),
        lambda: [ts.cast_rays(scene, q[0], origins[0], down, "dog") for _ in range(steps)],
        lambda: [sim.step() for _ in range(steps)],
        seconds=2,
    )
    for title, scan, step in (
        (f"{worlds} worlds", scans / worlds / steps, rollout / worlds / steps),
        ("one call", single_scans / steps, single_steps / steps),
    ):
        cells = duration(scan), duration(step), *at_least(step / scan, 1), f"{hits:.0%} of the rays hit"
        yield [f"height scan on {ground}, {title}", *cells]
