"""How far runs with contact leave MuJoCo's, for the robots and controls of the section mjcf. Each cell has the distance
between the two engines' bases (for the hand, its ball) and the RMS difference of the hinges, as medians over 32 worlds.
The last column compares MuJoCo with itself at a quarter of the step."""

from collections.abc import Iterable, Iterator

import mujoco
import numpy as np

import torsor as ts
from benchmarks.mjcf_robots import DURATION, TITLES, Robot
from benchmarks.report import length

TIMES = (0.1, 0.3, DURATION)
COLUMNS = ("robot", *(f"after {time:g} s" for time in TIMES), f"MuJoCo at dt/4, after {DURATION:g} s")
NAMED_ROWS = TITLES
WORLDS = 32


def _apart(peer: mujoco.MjModel, one: np.ndarray, other: np.ndarray) -> str:
    """Of two qpos for each world."""
    hinges, slides, free = (
        peer.jnt_qposadr[peer.jnt_type == int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}"))]
        for kind in ("HINGE", "SLIDE", "FREE")
    )
    base = free[0] + np.arange(3) if len(free) else slides
    distance = np.median(np.linalg.norm((one - other)[:, base], axis=1))
    angle = np.median(np.sqrt(np.mean((one - other)[:, hinges] ** 2, axis=1)))
    return f"{length(float(f'{distance:.2g}'))}, {angle:.2g} rad"


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    for name in names:
        robot = Robot(name, WORLDS)
        ours, theirs = robot.ours().q[:, -robot.controls.shape[1] :], robot.theirs()
        steps = [round(time / robot.scene.dt) - 1 for time in TIMES]
        cells = [_apart(robot.peer, ts.spatial.to_mujoco(robot.scene, ours[:, k]), theirs[:, k]) for k in steps]
        yield [name, *cells, _apart(robot.peer, robot.theirs(4)[:, -1], theirs[:, -1])]
