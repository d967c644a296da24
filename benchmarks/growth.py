"""Columns of ten cubes in steps of 1/240 s, with sleep off. Each count runs in a new process, whose peak resident
memory includes Python and the libraries. Growth is the time per body against that of the row above. The first release
takes turns with it in another process; times are processor time, the best of the turns."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torsor as ts
from benchmarks import release
from benchmarks.report import at_most, duration
from tests.support.tasks import cubes

COLUMNS = ("bodies", "a step", "per body", "growth", "target", "memory", "target", "the release", "multiple", "target")
COUNTS = (100, 1000, 10_000)
SETTLING_STEPS, TURNS, BODY_STEPS_A_TURN = 120, 15, 100_000
MOST_GROWTH, MOST_MEGABYTES, MOST_AGAINST_RELEASE = 2, 500, 1.2

# It reads a scene, and then counts of steps. It uses only what the release has too.
STEPPER = """
import json, sys, time
import torsor as ts
from benchmarks.timing import peak_bytes
assert ts.__file__.startswith(sys.argv[1]), f"{ts.__file__} was imported in place of the torsor in {sys.argv[1]}"
simulation = ts.Simulation(ts.Scene(**json.loads(input())))
for line in sys.stdin:
    start = time.process_time()
    simulation.step(int(line))
    print(json.dumps([(time.process_time() - start) / int(line), peak_bytes() / 1e6]), flush=True)
"""


def rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(ts.__file__).parent.parent]
        try:
            sources.append(release.exported(Path(folder)))
        except release.UnavailableError as error:
            skipped = f"skipped: {error}"
        previous = None
        for count in COUNTS:
            (seconds, megabytes), *released = measure(sources, count)
            growth = at_most(seconds / count / previous, MOST_GROWTH) if previous else ["", ""]
            memory = [f"{megabytes:.0f} MB", at_most(megabytes, MOST_MEGABYTES)[1]]
            against = compared(seconds, released[0][0], count) if released else [skipped, "", ""]
            yield [f"{count:,}", duration(seconds), duration(seconds / count), *growth, *memory, *against]
            previous = seconds / count


def compared(ours: float, released: float, count: int) -> list[str]:
    multiple, target = at_most(ours / released, MOST_AGAINST_RELEASE)
    return [duration(released), multiple, target if count == COUNTS[-1] else ""]


def measure(sources: list[Path], count: int) -> list[tuple[float, float]]:
    """Seconds a step and megabytes, with the torsor in each folder."""
    for source in sources:
        with stepper(source, count) as step:
            step(1)  # so that no measured process compiles
    with contextlib.ExitStack() as stack:
        steppers = [stack.enter_context(stepper(source, count)) for source in sources]
        for step in steppers:
            step(SETTLING_STEPS)
        turns = [[step(BODY_STEPS_A_TURN // count) for step in steppers] for _ in range(TURNS)]
    return [(min(seconds for seconds, _ in column), column[-1][1]) for column in zip(*turns, strict=True)]


@contextlib.contextmanager
def stepper(source: Path, count: int) -> Iterator[Callable[[int], list[float]]]:
    """What takes steps in a new process, and gives the seconds for each and that process's peak in megabytes."""
    scene, search_path = cubes(count).scene, os.pathsep.join(map(str, (source, release.REPOSITORY)))
    command, environment = [sys.executable, "-c", STEPPER, str(source)], os.environ | {"PYTHONPATH": search_path}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def step(steps: int) -> list[float]:
            print(steps, file=child.stdin, flush=True)
            if not (answer := child.stdout.readline()):
                raise RuntimeError(f"the process that steps with the torsor in {source} has failed")
            return json.loads(answer)

        print(json.dumps({"dt": scene.dt, "body": [*map(dict, scene.body)]}), file=child.stdin)
        yield step
