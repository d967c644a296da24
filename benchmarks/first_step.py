"""A new process, up to the first step of a scene of free bodies, or the first rollout of G1 with its meshes on a plane.
Each of the two starts with an empty cache of its own. Warm times are medians."""

import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import at_most, duration
from benchmarks.timing import seconds_to_run
from tests.support.robots import robot_path

COLUMNS = ("row", "cache", "time", "target, in s", "files added to the cache", "target")
RUNS, MOST_WHEN_WARM = 5, 1

BODIES = """
import torsor as ts
bodies = [dict(shape, name=f"body{{k}}", mass={mass} + k, position=[k, 0, 0.1]) for k, shape in enumerate({shapes})]
ts.Simulation(ts.Scene(dt={dt}, body=[dict(name="ground", shape="plane"), *bodies])).step(1)
"""
HUMANOID = """
import warnings, numpy as np, torsor as ts
warnings.simplefilter("ignore", ts.TorsorWarning)  # of its concave meshes
robot = dict(name="humanoid", file={file!r}, floating=True, position=[0, 0, 0.8], kp={kp}, kd={kp} / 70)
scene = ts.Scene(dt=0.004, body=[dict(name="ground", shape="plane")], robot=[robot])
ts.rollout(scene, np.zeros(({worlds}, 1, len(scene.control_names))), mass_scale={mass_scale})
"""


class Start(NamedTuple):
    program: str
    ceiling: float  # s, with an empty cache
    aim: float | None
    variants: dict[str, str]  # programs that should find all their code in the cache


def bodies(size: float = 0.1, mass: float = 1, dt: float = 1e-3, *, mixed: bool = False) -> str:
    ball, box = {"shape": "sphere", "radius": size}, {"shape": "box", "size": [3 * size, 2 * size, 2 * size]}
    capsule = {"shape": "capsule", "radius": size / 2, "length": size}
    cylinder = {"shape": "cylinder", "radius": size, "length": 2 * size}
    return BODIES.format(shapes=[box, capsule, cylinder] if mixed else [ball], mass=mass, dt=dt)


def humanoid(kp: float = 35, worlds: int = 8, mass_scale: float | None = None) -> str:
    return HUMANOID.format(file=str(robot_path("g1")), kp=kp, worlds=worlds, mass_scale=mass_scale)


NAMED_ROWS = {
    "bodies": Start(
        bodies(),
        ceiling=12,
        aim=5,
        variants={"another size, mass and step": bodies(0.05, 3, 2e-3), "other shapes": bodies(mixed=True)},
    ),
    "humanoid": Start(
        humanoid(),
        ceiling=15,
        aim=None,
        variants={"other gains, and more worlds": humanoid(50, 24), "another mass": humanoid(mass_scale=1.2)},
    ),
}


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    for name in names:
        start = NAMED_ROWS[name]
        with tempfile.TemporaryDirectory() as cache:
            seconds, added = measure(start.program, cache, runs=1)
            yield [name, "empty", duration(seconds), at_most(seconds, start.ceiling, start.aim)[1], str(added), ""]
            variants = {f"warm, {change}": program for change, program in start.variants.items()}
            for title, program in ({"warm": start.program} | variants).items():
                seconds, added = measure(program, cache, RUNS)
                timing = [duration(seconds), at_most(seconds, MOST_WHEN_WARM)[1]]
                yield [name, title, *timing, str(added), "none (MISSED)" if added else "none"]


def measure(program: str, cache: str, runs: int) -> tuple[float, int]:
    before = set(Path(cache).rglob("*"))
    seconds = statistics.median(seconds_to_run(program, cache) for _ in range(runs))
    return seconds, len(set(Path(cache).rglob("*")) - before)
