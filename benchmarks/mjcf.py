"""Robots from MJCF under random controls for 1 s, on one thread: `ts.rollout` against `mujoco.rollout`, each with the
file's own options. Times are processor time for one world's step. Loading is `ts.load_scene` of its own file."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

import torsor as ts
from benchmarks.mjcf_robots import TITLES, Robot
from benchmarks.report import at_least, duration
from benchmarks.timing import best_of
from tests.support.mjcf_models import model_path

COLUMNS = ("row", "robot", "dt", "torsor", "MuJoCo", "ratio", "target", "residual: median", "greatest", "loading")
NAMED_ROWS = TITLES
WORLDS, SECONDS = 32, 4


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    ts.set_threads(1)
    for name in names:
        start = time.process_time()
        ts.load_scene(model_path(name))
        loading, robot = time.process_time() - start, Robot(name, WORLDS)
        out = robot.ours()
        ours, theirs = (
            each / WORLDS / robot.controls.shape[1] for each in best_of(robot.ours, robot.theirs, seconds=SECONDS)
        )
        ratio, target = at_least(theirs / ours, 2, 6)
        ratio += " (VOID: a world diverged)" * bool(out.diverged.any())
        residuals = [f"{measure(out.residual):.1e}" for measure in (np.median, np.max)]
        yield [
            name,
            TITLES[name],
            *map(duration, (robot.scene.dt, ours, theirs)),
            ratio,
            target,
            *residuals,
            duration(loading),
        ]
