"""The contact table in float32: 0.2 m, 1 kg, steps of 1 ms, heading 30° off the x axis. Each figure is an error, in
bold where it is past the limit that float64 keeps to."""

import warnings
from collections.abc import Iterator

import torsor as ts
from benchmarks.accuracy import cell, figure
from tests.support.contact_table import ROWS, Conditions

COLUMNS = ("scene", "error in", "limit", "float32")


def rows() -> Iterator[list[str]]:
    passed = 0
    for name, make in ROWS.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(concave|hull|overlap at the start)", ts.TorsorWarning)
            trial = make(Conditions(heading=30))
            measures = trial.measures(trial.simulate_in_float32())
        passed += all(measure.holds for measure in measures)
        for k, measure in enumerate(measures):
            yield ["" if k else name, measure.name, figure(measure.limit, measure.unit), cell(measure)]
    yield ["scenes that hold", "", "", f"{passed} of {len(ROWS)}"]
