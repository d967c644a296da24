"""Go2s scattered over 100 x 100 fixed boxes in `ts.rollout`, for 25 steps of which the last is kept. Each count runs in
a new process, whose peak resident memory includes Python and the libraries. One that passes 2 GB is stopped."""

import os
import threading
import time
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

import torsor as ts
from benchmarks.report import at_most
from benchmarks.timing import output_of, peak_bytes
from tests.support.tasks import go2

COLUMNS = ("worlds", "memory", "target")
NAMED_ROWS = ("16", "4096")
BOXES_ACROSS, STEPS = 100, 25
FEET = [f"dog/{leg}_foot" for leg in ("FL", "FR", "RL", "RR")]
SCATTER = 12.0  # m each way from the middle, of the boxes' 12.5
MOST_MEGABYTES, STOPPED_AT = 1000, 2000


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    megabytes_for(8)  # so that no measured process compiles
    for worlds in map(int, names):
        megabytes = megabytes_for(worlds)
        memory = f"{megabytes:.0f} MB" + (", and stopped" if megabytes >= STOPPED_AT else "")
        yield [f"{worlds:,}", memory, at_most(megabytes, MOST_MEGABYTES)[1]]


def megabytes_for(worlds: int) -> float:
    return float(output_of(f"from benchmarks.memory import roll; roll({worlds})", os.environ["TORSOR_CACHE"]))


def roll(worlds: int) -> None:
    """Print this process's peak in megabytes."""
    threading.Thread(target=watch, daemon=True).start()
    warnings.filterwarnings("ignore", ".* is concave", ts.TorsorWarning)
    task = go2(boxes_across=BOXES_ACROSS)
    q = np.tile(ts.Simulation(go2().scene).q, (worlds, 1))
    q[:, :2] = np.random.default_rng(0).uniform(-SCATTER, SCATTER, (worlds, 2))
    out = ts.rollout(task.scene, task.controls(worlds, STEPS), q=q, keep="last", contact_forces=FEET)
    touched = sum(force[:, 0, 2] for force in out.contact_forces.values()) > 0
    if out.diverged.any() or touched.mean() < 0.5:
        raise RuntimeError("the robots did not come to stand on the boxes")
    print(peak_bytes() / 1e6)


def watch() -> None:
    """End the process before it can exhaust the machine."""
    while (megabytes := peak_bytes() / 1e6) < STOPPED_AT:
        time.sleep(0.02)
    print(megabytes, flush=True)
    os._exit(0)
