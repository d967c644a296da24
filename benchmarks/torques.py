"""`torsor torques --out` on a million rows of the six-joint arm: positions only, with four decimals, at 1 kHz. Each
motion runs in a new process with the default threads. Its time and peak memory include Python's own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import torsor as ts
from benchmarks.report import at_most, duration
from torsor.formats.tables import write_table

COLUMNS = ("motion", "elapsed", "on the processor", "target", "memory", "target")
ROWS, RATE, DECIMALS = 1_000_000, 1000, 4
MOST_SECONDS, MOST_MEGABYTES = 15, 1000
ARM = Path(ts.__file__).parent / "examples" / "arm.urdf"

PROGRAM = """
import atexit, runpy
from benchmarks.timing import peak_bytes
atexit.register(lambda: print(peak_bytes()))
runpy.run_module("torsor", run_name="__main__")
"""


def sines(times: np.ndarray) -> np.ndarray:
    return np.sin(times[:, None] * np.linspace(0.5, 3, 6))


def moves(times: np.ndarray) -> np.ndarray:
    """Three seconds of minimum jerk to a random pose, and one at rest, over and over."""
    move, into = (times // 4).astype(int), np.minimum(times % 4 / 3, 1)[:, None]
    poses = np.random.default_rng(0).uniform(-1, 1, (move[-1] + 2, 6))
    return poses[move] + (poses[move + 1] - poses[move]) * into**3 * (10 - 15 * into + 6 * into**2)


def rows() -> Iterator[list[str]]:
    measure(sines, 1000)  # so that no measured process compiles
    for name, motion in (("sines", sines), ("moves and rests", moves)):
        elapsed, busy, megabytes = measure(motion, ROWS)
        memory = [f"{megabytes:.0f} MB", at_most(megabytes, MOST_MEGABYTES)[1]]
        yield [name, duration(elapsed), duration(busy), at_most(elapsed, MOST_SECONDS)[1], *memory]


def measure(motion: Callable[[np.ndarray], np.ndarray], count: int) -> tuple[float, float, float]:
    times = np.arange(count) / RATE
    with tempfile.TemporaryDirectory() as folder:
        trajectory, out = Path(folder, "motion.csv"), Path(folder, "torques.csv")
        write_table(trajectory, ["time", *ts.load(ARM).joint_names], [times, motion(times).round(DECIMALS)])
        command = [sys.executable, "-c", PROGRAM, "torques", ARM, trajectory, "--out", out]
        environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
        start, before = time.perf_counter(), children_seconds()
        run = subprocess.run(
            command, cwd=Path(__file__).parent.parent, env=environment, capture_output=True, check=True
        )
        return time.perf_counter() - start, children_seconds() - before, int(run.stdout.split()[-1]) / 1e6


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
