"""The sensors and contact forces that a rollout's cost reads, which are named by a recording's keys."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from torsor.core.arrays import Array, Shape
from torsor.core.errors import TorsorError, unknown_name
from torsor.simulation.sensors.plan import SensorPlan
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Track


class Reading(NamedTuple):
    field: str  # of a `Track`
    entries: slice
    item: Shape  # as the cost takes them

    def of(self, track: Track, worlds: Any) -> Array:
        rows: Array = getattr(track, self.field)[worlds][..., self.entries]
        return rows.reshape(rows.shape[:-1] + self.item)


def readings_for(
    stage: Stage, reporters: tuple[str, ...], sensors: tuple[str, ...], keys: Mapping[str, tuple[str, Shape]]
) -> tuple[tuple[str, ...], SensorPlan | None, dict[str, Reading]]:
    """The reporters and sensors, followed by those that only the cost needs, and where each of its arguments is."""
    if not keys:
        return reporters, SensorPlan.of(stage, sensors), {}
    frames = [*(body.name for body in stage.setup.bodies), *stage.setup.link_names]
    of_forces = {f"{name}/contact_force": name for name in frames}
    of_sensors = {f"sensor/{sensor.name}": sensor.name for sensor in stage.setup.sensors}
    for name, (key, _) in keys.items():
        if key not in of_sensors and key not in of_forces:
            raise unknown_name(f"reading in cost_inputs[{name!r}]:", key, [*of_sensors, *of_forces])
    reporters = stage.reporters([*reporters, *(of_forces[key] for key, _ in keys.values() if key in of_forces)])
    plan = SensorPlan.of(stage, [*sensors, *(of_sensors[key] for key, _ in keys.values() if key in of_sensors)])
    readings = {}
    for name, (key, item) in keys.items():
        if plan is not None and key in of_sensors:
            readings[name] = Reading("readings", plan.places[of_sensors[key]], item)
        else:
            first = 3 * reporters.index(of_forces[key])
            readings[name] = Reading("forces", slice(first, first + 3), item)
        if (count := readings[name].entries.stop - readings[name].entries.start) != math.prod(item):
            raise TorsorError(f"{key} has {count} entries, but the cost's argument {name!r} has the shape {item}")
    return reporters, plan, readings
