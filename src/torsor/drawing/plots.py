"""Plots of a recording's series against time, thinned so that no peak is lost.

Any key gets a plot with a curve for each column. The exceptions are the contact forces, whose sizes share one plot, and
the states of bodies, which the picture shows.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.arrows import force_sizes
from torsor.drawing.film import Appearance
from torsor.drawing.poses import single

FORCE = "/contact_force"
SENSOR = "sensor/"

_BINS = 800
_MOST_FORCES = 8
_MOST_CURVES = 64
_MOST_PLOTS = 40
_JOINT_SERIES = {
    "q": ("Positions", "rad, m"),
    "v": ("Velocities", "rad/s, m/s"),
    "tau": ("Motor torques", "N m, N"),
    "actuator_force": ("Actuator forces", "N m, N"),
    "activation": ("Activations", ""),
}

Columns = Mapping[str, Sequence[str]]  # the names of each key's columns


class Curve(NamedTuple):
    name: str
    key: str
    column: int | None  # none for the size of a vector


class Plot(NamedTuple):
    title: str
    unit: str
    curves: list[Curve]


def plots_of(series: Mapping[str, Array], columns: Columns, appearance: Appearance) -> list[Plot]:
    def plot(key: str, title: str, unit: str) -> Plot:
        names = columns[key] if series[key].ndim > 1 and tuple(columns[key]) != ("value",) else [""]
        title += f", the first {_MOST_CURVES}" if len(names) > _MOST_CURVES else ""
        return Plot(title, unit, [Curve(name, key, column) for column, name in enumerate(names[:_MOST_CURVES])])

    known = {
        f"{rig.name}/{key}": (f"{title} of {rig.name}", unit)
        for rig in appearance.rigs
        for key, (title, unit) in _JOINT_SERIES.items()
    }
    known["controls"] = ("Controls", "")
    state = ("position", "orientation", "velocity", "angular_velocity")
    apart = {"time", "energy", "residual", *(f"{body}/{key}" for body in appearance.bodies for key in state)}
    others = [key for key in series if key not in apart and not key.endswith(FORCE) and series[key].size]
    others = [key for key in others if not (key in known and key.endswith("/activation")) or series[key].any()]
    sensors = [key for key in others if key.startswith(SENSOR) and key not in known]
    others = [key for key in others if key not in sensors]
    others.sort(key=lambda key: key in known and not key.endswith("/q"))
    return [
        *([plot("energy", "Energy", "J")] if "energy" in series else []),
        _force_plot(series),
        *(plot(key, f"Sensor {key.removeprefix(SENSOR)}", "") for key in sensors[:_MOST_PLOTS]),
        *(plot(key, *known.get(key, (key, ""))) for key in others[:_MOST_PLOTS]),
        *([plot("residual", "Solver residual", "m/s")] if "residual" in series else []),
    ]


def _force_plot(series: Mapping[str, Array]) -> Plot:
    """The most loaded bodies and links, in the scene's order."""
    keys = [key for key in series if key.endswith(FORCE) and series[key].shape[1:] == (3,) and series[key].any()]
    strongest = sorted(keys, key=lambda key: -force_sizes(single(series[key])).sum(dtype=np.float64))[:_MOST_FORCES]
    title = "Contact force" + (f", top {_MOST_FORCES}" if len(keys) > _MOST_FORCES else "")
    return Plot(title, "N", [Curve(key.removesuffix(FORCE), key, None) for key in keys if key in strongest])


def plotted(values: Array) -> Array:
    """In single precision. The reading of a ray that meets nothing stays infinite, and leaves a gap in its curve."""
    return np.where(np.isposinf(values), np.inf, single(values)).astype(np.float32)


def thinned(plots: list[Plot], series: Mapping[str, Array]) -> list[dict[str, Any]]:
    """For the page: each curve has its least and its greatest value in every bin of time."""
    time = series["time"]
    edges = np.unique(np.linspace(0, len(time), _BINS, endpoint=False).astype(np.int64))

    def envelope(curve: Curve) -> dict[str, Any]:
        table = series[curve.key].reshape(len(time), -1)
        values = force_sizes(single(table)) if curve.column is None else plotted(table[:, curve.column])
        return curve._asdict() | {"low": np.minimum.reduceat(values, edges), "high": np.maximum.reduceat(values, edges)}

    return [plot._asdict() | {"time": time[edges], "curves": list(map(envelope, plot.curves))} for plot in plots]
