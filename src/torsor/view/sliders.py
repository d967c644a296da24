"""The names, units and ranges of the page's sliders."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from torsor.model import Model
from torsor.model.parts import Joint

_SLIDES = {"prismatic": (0,), "planar": (0, 1), "floating": (3, 4, 5)}  # which of a joint's coordinates are in metres


class Coordinate(NamedTuple):
    """An entry of v that belongs to a joint."""

    entry: int
    label: str
    joint: Joint
    slides: bool

    @property
    def effort_unit(self) -> str:
        return "N" if self.slides else "N m"


def coordinates(model: Model) -> Iterator[Coordinate]:
    labels = model._labels("v")
    for joint in map(model.joint, model.joint_names):
        for place, entry in enumerate(range(model.nv)[model.v_index(joint.name)]):
            yield Coordinate(entry, labels[entry], joint, place in _SLIDES.get(joint.kind, ()))


def position_slider(coordinate: Coordinate, start: float, size: float) -> dict[str, Any]:
    """Between the joint's limits. `size` is that of the robot, in m."""
    joint, reach = coordinate.joint, 2 * size if coordinate.slides else math.pi
    # A limit that is absent, or as good as absent, would leave the slider no fine movement.
    lower = joint.lower if joint.lower > start - 10 * reach else start - reach
    upper = joint.upper if joint.upper < start + 10 * reach else start + reach
    unit = "m" if coordinate.slides else "rad"
    return {"label": coordinate.label, "unit": unit, "lower": min(lower, start), "upper": max(upper, start)}


def effort_slider(coordinate: Coordinate, weight: float, size: float) -> dict[str, Any]:
    """Up to the effort limit, or without a useful one to about what would hold the robot's `weight` at arm's length."""
    usual = float(f"{weight * (2 if coordinate.slides else size):.1g}") or 1.0
    reach = coordinate.joint.effort if 0 < coordinate.joint.effort < 100 * usual else usual
    return {"label": coordinate.label, "unit": coordinate.effort_unit, "lower": -reach, "upper": reach}


def actuator_slider(model: Model, name: str, bounds: Iterable[float], is_target: bool, start: float) -> dict[str, Any]:
    """Over its control's bounds. Without them a target spans 2π, and another control ±1."""
    actuator, (lower, upper), reach = model.actuator(name), map(float, bounds), math.pi if is_target else 1
    lower, upper = lower if math.isfinite(lower) else start - reach, upper if math.isfinite(upper) else start + reach
    unit = ""
    if is_target and actuator.joint and actuator.gear == (1,):
        unit = "m" if model.joint(actuator.joint).kind == "prismatic" else "rad"
    return {"label": name, "unit": unit, "lower": min(lower, start), "upper": max(upper, start)}
