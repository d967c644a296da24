"""Contact at each simulator's defaults, given only friction and restitution: 0.2 m, 1 kg, steps of 1 ms, heading 30°
off the x axis. Each figure is an error, in bold where it is past the limit. MuJoCo has no coefficient of restitution:
where a scene has one (†), its contacts get the default stiffness, and the damping at which an ideal spring and damper
would bounce that much. Tuned, it has the elliptic cone, an `impratio` of 10 and ten iterations of noslip."""

import warnings
from collections.abc import Callable, Iterator

import torsor as ts
from benchmarks.peers import in_mujoco, in_pybullet
from benchmarks.peers.translation import UntranslatableError, coefficients
from benchmarks.report import length
from tests.support.contact_table import ROWS, Conditions, Measure, Run, Trial

COLUMNS = ("scene", "error in", "limit", "torsor", "MuJoCo", "MuJoCo tuned", "PyBullet")
PEERS = (in_mujoco.simulate, in_mujoco.simulate_tuned, in_pybullet.simulate)


def rows() -> Iterator[list[str]]:
    passed = [0] * (1 + len(PEERS))
    for name, make in ROWS.items():
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", ".*(concave|hull|overlap at the start|did not converge)", ts.TorsorWarning
            )
            trial = make(Conditions(heading=30))
            ours = trial.measures(trial.simulate())
        results = [ours, *(judged(trial, peer) for peer in PEERS)]
        passed = [
            n + (bool(result) and all(m.holds for m in result)) for n, result in zip(passed, results, strict=True)
        ]
        title = name + (" †" if coefficients(trial.scene._setup)[1] else "")
        for k, measure in enumerate(ours):
            cells = [cell(result[k]) if result else "cannot express the scene" for result in results]
            yield ["" if k else title, measure.name, figure(measure.limit, measure.unit), *cells]
    yield ["scenes that hold", "", "", *(f"{n} of {len(ROWS)}" for n in passed)]


def judged(trial: Trial, simulate: Callable[[Trial], Run]) -> list[Measure]:
    try:
        return trial.measures(simulate(trial))
    except UntranslatableError:
        return []


def cell(measure: Measure) -> str:
    text = figure(measure.error, measure.unit)
    return text if measure.holds else f"**{text}**"


def figure(value: float, unit: str) -> str:
    if unit == " m":
        return length(value)
    if not unit and abs(value) >= 1e-4:
        return f"{100 * value:.3g}%"
    return f"{value + 0.0:.2g}{unit}"
