"""From a scene's sensors to the tables that `sense` works from. They are the same for any worlds of the scene."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from torsor.collision.geometry import geometry_of
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.core.errors import unknown_name
from torsor.model import Shape
from torsor.simulation.sensors.kernels import INERTIA_ENTRIES, POSE, POSE_BEFORE, WRENCH, Bank, port_of
from torsor.simulation.sensors.requests import OF_WRENCH, Request, Requests, ignored_by
from torsor.simulation.sensors.sense import Beam, Call, Channel, Listener, PulledEnd, Scanner
from torsor.simulation.sensors.sites import AT_ORIGIN, Holder
from torsor.simulation.step.state_rows import state_size
from torsor.simulation.worlds.colliders import Colliders
from torsor.simulation.worlds.stage import Stage

_ZONE_SLACK = 1e-4  # m. A zone that is as large as its link would otherwise miss points of contact by rounding
_OF_THE_LAST_STEP = {"accelerometer", "framelinacc", "frameangacc", "touch", *OF_WRENCH}


def previous_size(stage: Stage) -> int:
    """Of `World.previous`."""
    if not any(sensor.kind in _OF_THE_LAST_STEP for sensor in stage.setup.sensors):
        return 0
    return 1 + state_size(stage.sizes["q"], stage.sizes["dof"], len(stage.bodies))


def sensor_names(stage: Stage, wanted: Any) -> tuple[str, ...]:
    """Those that an argument `sensors` stands for."""
    known = dict.fromkeys(sensor.name for sensor in stage.setup.sensors)
    if isinstance(wanted, bool | np.bool_ | None):
        return tuple(known) if wanted else ()
    names = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise unknown_name("sensor", name, known)
    return tuple(dict.fromkeys(map(str, names)))


class SensorPlan:
    """For the sensors of these names. It pickles with the shapes that its rays see, as a `Stage` does with its own.

    `places` has each one's entries of `World.readings`, `tables` the shared spans of a `Rig`, and `views` the
    colliders, poses and scanners of each `View`.
    """

    def __init__(self, stage: Stage, names: Sequence[str], seen: dict[frozenset[str], Colliders] | None = None) -> None:
        self.stage, self.names, self._requests = stage, tuple(names), Requests(stage, {} if seen is None else seen)
        by_name = {sensor.name: sensor for sensor in stage.setup.sensors}
        self.sensors = [by_name[name] for name in names]
        requests = [self._requests.of(sensor) for sensor in self.sensors]

        self.sizes = Counter(values=self._requests.facts.count)
        self.calls = _table(Call, [self._laid_out(*holders, bank) for holders, bank in self._requests.banks.items()])
        self.numbers = np.array(
            [x for holders, bank in self._requests.banks.items() for x in _numbers(*holders, bank)], float
        )
        self.with_parts = [
            request for bank in self._requests.banks.values() for request in bank if request.probe.has_part
        ]

        self.first_sum = self.sizes["values"]
        self.sizes["values"] += 6 * self.sizes["wrenches"]
        self.end_sum = self.sizes["values"] + sum(sensor.kind == "touch" for sensor in self.sensors)
        pulls = [each._asdict() | {"wrench": each.wrench.at, "end": each.end.at} for each in self._requests.pulls]
        self.tables = {"pulls": _table(PulledEnd, pulls)}
        firsts = self._first_values(requests)
        self._listen(requests, firsts)
        self.views = self._views(requests, firsts)
        ends = np.cumsum([len(sensor.columns) for sensor in self.sensors], dtype=int).tolist()
        self.places = {name: slice(start, end) for name, start, end in zip(names, [0, *ends], ends, strict=False)}
        channels = [
            {"value": first + k, "cutoff": sensor.cutoff}
            for sensor, first in zip(self.sensors, firsts, strict=True)
            for k in range(len(sensor.columns))
        ]
        self.tables["channels"], self.width = _table(Channel, channels), len(channels)

    def __reduce__(self) -> tuple[Any, ...]:
        return SensorPlan, (self.stage, self.names, self._requests.seen)

    @staticmethod
    def of(stage: Stage, wanted: Any = True) -> SensorPlan | None:
        """For an argument `sensors`, unless that names none. The stage keeps it."""
        if (names := sensor_names(stage, wanted)) and names not in stage.sensor_plans:
            stage.sensor_plans[names] = SensorPlan(stage, names)
        return stage.sensor_plans.get(names)

    def by_name(self, readings: Array) -> dict[str, Array]:
        return {name: readings[..., place].copy() for name, place in self.places.items()}

    def _laid_out(self, holder: Holder, other: Holder, bank: list[Request]) -> dict[str, int]:
        """The fields of its `Call`, but for the kernel."""
        call = {port: self.sizes[port] for port in ("parts", "numbers", "values", "poses", "wrenches")}
        for request in bank:
            port, size = port_of(request.probe)
            request.at = self.sizes[port]
            self.sizes.update(
                {port: size if port == "values" else 1, "parts": INERTIA_ENTRIES * request.probe.has_part}
            )
        self.sizes["numbers"] += len(_numbers(holder, other, bank))
        parameters = 0 if holder.robot == NONE else self.stage.robots[holder.robot].parts["parameter"].start
        return call | {"state": holder.state, "other": other.state, "parameters": parameters}

    def banks(self, loaded: Sequence[Sequence[str]]) -> list[Bank]:
        """For each of `calls`, with forces on these links of each robot."""
        banks = []
        for (holder, other), requests in self._requests.banks.items():
            probes, inertias = [request.probe for request in requests], None
            if holder.robot != NONE:
                robot = self.stage.robots[holder.robot]
                places, first = robot.parameters, robot.parts["parameter"].start
                inertias = places.links.start - first, places.drives.start - first
                loads = [(link, places.loads.start - first + 6 * k) for k, link in enumerate(loaded[holder.robot])]
                for k, request in enumerate(requests):
                    if request.probe.kind == WRENCH:
                        own = tuple(load for load in loads if load[0] in request.subtree.links)
                        probes[k] = request.probe._replace(loads=own)
            banks.append(Bank(holder.skeleton, holder.mount != AT_ORIGIN, other.skeleton, inertias, tuple(probes)))
        return banks

    def _first_values(self, requests: list[Request | int]) -> list[int]:
        """Where each sensor's reading begins in `Rig.values`."""
        firsts, touch = [], self.sizes["values"]
        self.sizes["values"] = self.end_sum
        for sensor, request in zip(self.sensors, requests, strict=True):
            if isinstance(request, int):
                firsts.append(request)
            elif request.probe.kind == WRENCH:
                firsts.append(self.first_sum + 6 * request.at + OF_WRENCH[sensor.kind])
            elif request.probe.kind == POSE_BEFORE:
                firsts.append((touch := touch + 1) - 1)
            elif request.probe.kind == POSE:
                firsts.append(self.sizes["values"])
                self.sizes["values"] += len(sensor.columns)
            else:
                firsts.append(request.at)
        return firsts

    def _listen(self, requests: list[Request | int], firsts: list[int]) -> None:
        by_link, zones = defaultdict[str, list[dict[str, int]]](list), list[Shape]()
        for sensor, request, first in zip(self.sensors, requests, firsts, strict=True):
            if isinstance(request, Request) and request.probe.kind == WRENCH:
                for link in request.frames:
                    by_link[link].append({"wrench": request.at})
            elif isinstance(request, Request) and sensor.kind == "touch":
                zone = NONE if sensor.zone is None else len(zones)
                by_link[sensor.target].append({"wrench": NONE, "value": first, "pose": request.at, "zone": zone})
                zones += [] if sensor.zone is None else [sensor.zone]
        listeners = [by_link.get(held.name, []) for held in self.stage.colliders.held]
        self.tables["listeners"] = _table(Listener, [each for own in listeners for each in own])
        self.tables["first_listeners"] = np.cumsum([0, *map(len, listeners)], dtype=np.int64)
        self.tables["zones"] = solids = geometry_of(zones, ["a zone"] * len(zones)).colliders["solid"].copy()
        solids["half"] += _ZONE_SLACK
        solids["radius"] += _ZONE_SLACK

    def _views(self, requests: list[Request | int], firsts: list[int]) -> list[tuple[Colliders, Records, Records]]:
        scanners, beams, count = defaultdict[frozenset[str], list[dict[str, Any]]](list), [_table(Beam, [])], 0
        for sensor, request, first in zip(self.sensors, requests, firsts, strict=True):
            if isinstance(request, Request) and request.probe.kind == POSE:
                beams.append(own := np.zeros(len(sensor.columns), single_dtype(Beam)))
                own["origin"], own["direction"] = sensor.origins, sensor.directions
                reach, miss = (sensor.cutoff, math.inf) if sensor.kind == "rays" else (math.inf, -1)
                scanner = {"pose": request.at, "value": first, "is_level": sensor.level, "reach": reach, "miss": miss}
                scanner["sees_inside"] = sensor.kind == "rangefinder"
                scanners[ignored_by(sensor)].append(scanner | {"first_beam": count, "end_beam": count + len(own)})
                count += len(own)
        self.tables["beams"], views = np.concatenate(beams), []
        for ignored, own_scanners in scanners.items():
            seen = self._requests.seen[ignored]
            poses = np.array(
                [self._requests.carriers[held.carrier].at for held in seen.held[seen.first_moving :]], np.int64
            )
            views.append((seen, poses, _table(Scanner, own_scanners)))
        return views


def _numbers(holder: Holder, other: Holder, bank: list[Request]) -> list[float]:
    """In the order that a kernel reads them."""
    of_probes = (x for each in bank for x in (*each.site.placement, *each.reference.placement, *each.extra))
    return [*holder.mount, *other.mount, *of_probes]


def _table(record: type, rows: Sequence[dict[str, Any]]) -> Records:
    table = np.zeros(len(rows), single_dtype(record))
    for entry, row in zip(table, rows, strict=True):
        for field, value in row.items():
            entry[field] = value
    return table
