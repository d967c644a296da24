"""`ts.rollout` in float32 against float64, on one thread. Times are processor time for one world's step, the best of
turns taken in alternation. The tasks, and the checks that both did the same, are those of `tasks`."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial

import torsor as ts
from benchmarks import outcomes
from benchmarks.report import at_least, duration
from benchmarks.timing import best_of
from tests.support.tasks import task

COLUMNS = ("row", "worlds", "float32", "float64", "ratio", "target", "float32 and float64 did the same")
NAMED_ROWS = {
    "a1": (outcomes.swaying, 64),
    "go2": (outcomes.stumbling, 64),
    "go2_self": (outcomes.stumbling, 64),
    "go2_boxes": (outcomes.stumbling, 64),
    "g1": (outcomes.falling, 16),
    "panda": (outcomes.picking, 16),
    "allegro": (outcomes.handling, 16),
}


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    ts.set_threads(1)
    for name in names:
        (outcome, worlds), chosen = NAMED_ROWS[name], task(name)
        controls = chosen.controls(worlds)
        rivals = [partial(ts.rollout, chosen.scene, controls, dtype=dtype) for dtype in ("float32", "float64")]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(concave|did not converge)", ts.TorsorWarning)
            results = [rival() for rival in rivals]
            single, double = (seconds / worlds / chosen.steps for seconds in best_of(*rivals, seconds=3))
        checks = outcome(*(each.q.astype(float) for each in results))
        if any(each.diverged.any() for each in results):
            checks.append(outcomes.Check("worlds diverged", False))
        ratio = at_least(double / single, 1.3, 1.8)
        yield [name, str(worlds), duration(single), duration(double), *ratio, "; ".join(map(str, checks))]
