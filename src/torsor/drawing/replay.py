"""The page that replays a film, with as many of its rows as a budget allows."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from torsor.drawing import page
from torsor.drawing.arrows import MOST_ARROWS
from torsor.drawing.film import Film
from torsor.drawing.plots import FORCE, Columns, Plot, plots_of, plotted, thinned
from torsor.formats.hulls import Indices

_POSE_BYTES, _ARROW_BYTES, _NUMBER_BYTES, _TIME_BYTES = 20, 28, 4, 8


class Budget(NamedTuple):
    size: int  # in bytes before compression: for the motion, and as much again for the numbers
    rows_a_second: float  # of motion, at most
    enough_rows: int  # of motion for a short run, so that slow motion stays smooth


SAVED = Budget(8_000_000, 120, 1000)
SERVED = Budget(24_000_000, 1000, 10_000)


def replay_page(film: Film, columns: Columns, title: str, budget: Budget = SAVED) -> str:
    rows, plots = _motion_rows(film, budget), plots_of(film.series, columns, film.appearance)
    arrows = [film.arrow_scale.arrows(film.contacts(row)) for row in rows]
    contents = page.common_contents(title, film.appearance, film.framing) | {
        "kind": "replay",
        "rows": len(film.time),
        "time": film.time[rows],
        "poses": page.pose_contents(film.poses(rows).transpose(1, 0, 2)),
        "contacts": page.contact_contents(film.arrow_scale),
        "arrows": page.arrow_contents(np.concatenate(arrows)),
        "arrowStarts": np.cumsum([0, *map(len, arrows)]).astype(np.uint32),
        "plots": thinned(plots, film.series),
        "numbers": _numbers(film, plots, budget),
    }
    return page.page(contents)


def _numbers(film: Film, plots: list[Plot], budget: Budget) -> dict[str, Any]:
    """The recorded values that the page can show: those plotted, and every contact force that is not always zero."""
    series = film.series
    forces = [key for key in series if key.endswith(FORCE)]
    keys = [*(curve.key for plot in plots for curve in plot.curves), *(key for key in forces if series[key].any())]
    tables = {key: series[key].reshape(len(film.time), -1) for key in keys}
    widths = {key: table.shape[1] for key, table in tables.items()}
    rows = _kept_rows(film, budget.size / (_TIME_BYTES + _NUMBER_BYTES * sum(widths.values())))
    return {
        "time": film.time[rows],
        "layout": page.layout_of(widths),
        "columns": plotted(np.concatenate([np.zeros((0, len(rows))), *(table[rows].T for table in tables.values())])),
        "untouched": [key for key in forces if key not in tables],
    }


def _motion_rows(film: Film, budget: Budget) -> Indices:
    arrows = np.minimum(film.touches.counts, MOST_ARROWS).mean()
    size = _TIME_BYTES + _POSE_BYTES * len(film.appearance.frame_names()) + _ARROW_BYTES * arrows
    wanted = max(budget.enough_rows, budget.rows_a_second * (float(film.time[-1]) - float(film.time[0])))
    return _kept_rows(film, min(wanted, budget.size / size))


def _kept_rows(film: Film, count: float) -> Indices:
    """Evenly spread, but each gives way to a far more loaded one nearby, since an impact lasts only one step."""
    rows, loads = film.spread(max(2, int(count))), film.loads
    if len(rows) == len(film.time):
        return rows
    windows = itertools.pairwise((rows[:-1] + rows[1:]) // 2 + 1)
    for index, (start, stop) in enumerate(windows, 1):
        peak = start + loads[start:stop].argmax()
        if loads[peak] > 2 * loads[rows[index]]:
            rows[index] = peak
    return rows
