"""The rows of a live simulation so far, under a recording's keys, in bounded memory."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.film import Appearance, Film, Touches
from torsor.drawing.page import layout_of
from torsor.drawing.plots import SENSOR
from torsor.drawing.poses import single
from torsor.simulation import Contact, Recording, Simulation
from torsor.view.mechanics import Mechanics
from torsor.view.subjects import VIEWED_BYTES

_XYZ = ("x", "y", "z")
_BODY_COLUMNS = {"position": _XYZ, "orientation": (*_XYZ, "w"), "velocity": _XYZ, "angular_velocity": _XYZ}
_ROW_SECONDS = 1e-3  # simulated, at least: taking rows more often would keep a run from real time
_FRAMES_A_STEP, _BODIES_A_STEP = 100, 25  # a row of more frames, or more free bodies, is taken less often, being slow
_CONTACT_BYTES = 120  # a row, for each frame: a guess of four points


class _Sample(NamedTuple):
    """What the simulation gave, before it is turned into a row."""

    time: float
    residual: float
    q: Array
    v: Array
    controls: Array
    sensors: dict[str, Array]
    contacts: list[Contact]


class History:
    """It has every `stride`-th step, and the latest. When it is full, every other row goes and the stride doubles."""

    def __init__(self, mechanics: Mechanics, appearance: Appearance, size: float = VIEWED_BYTES) -> None:
        self._mechanics, self._appearance, self._dt = mechanics, appearance, mechanics.scene.dt
        self._frames = {name: frame for frame, name in enumerate(appearance.frame_names())}
        self.columns = dict(self._columns())
        self.layout = layout_of({"time": 1, "energy": 1, "residual": 1} | {k: len(c) for k, c in self.columns.items()})
        width = max(stop for _, stop in self.layout.values())
        self._table = np.empty((max(8, int(size / (8 * width + _CONTACT_BYTES * (1 + len(self._frames))))), width))
        self._force_columns = np.array([self.layout[f"{name}/contact_force"][0] for name in self._frames], dtype=int)
        starts = np.array([self.layout[f"{body}/position"][0] for body in appearance.bodies], dtype=int)
        self._body_columns, self._free = starts[:, None] + np.arange(13), mechanics.movable[: len(starts)]
        self._contacts: list[Array] = []  # for each row of the table
        self._samples: list[_Sample] = []
        cost = max(len(self._frames) / _FRAMES_A_STEP, self._free.sum() / _BODIES_A_STEP)
        self.stride = max(1, round(_ROW_SECONDS / self._dt), math.ceil(cost))

    def _columns(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        for rig in self._appearance.rigs:
            yield from ((f"{rig.name}/{key}", tuple(rig.model._labels(key))) for key in "qv")
        for body in self._appearance.bodies:
            yield from ((f"{body}/{key}", columns) for key, columns in _BODY_COLUMNS.items())
        yield from ((f"{name}/contact_force", _XYZ) for name in self._frames)
        if self._mechanics.scene.control_names:
            yield "controls", self._mechanics.scene.control_names
        yield from ((SENSOR + sensor.name, sensor.columns) for sensor in self._mechanics.scene._setup.sensors)

    def add(self, simulation: Simulation) -> None:
        """Take its present state. This is quick, and the rows are worked out together when they are next read."""
        if self._samples and self._off_stride(self._samples[-1].time):
            self._samples.pop()
        state = simulation.q, simulation.v, simulation.controls.copy(), simulation.sensors
        self._samples.append(_Sample(simulation.time, simulation.residual, *state, simulation.contacts()))
        if len(self._samples) >= len(self._table) // 4:
            self._settle()

    def _off_stride(self, time: float) -> bool:
        return round(time / self._dt) % self.stride != 0

    @property
    def table(self) -> Array:
        """A row for each time, with the keys' columns as in `layout`."""
        self._settle()
        return self._table[: len(self._contacts)]

    def contacts(self, row: int) -> Array:
        self._settle()
        return self._contacts[row]

    def poses(self, row: int) -> Array:
        """Of every frame."""
        numbers = self.table[row]
        links = [rig.poses(numbers[slice(*self.layout[f"{rig.name}/q"])]) for rig in self._appearance.rigs]
        return np.concatenate([numbers[self._body_columns[:, :7]], *links])

    def series(self, table: Array) -> dict[str, Array]:
        """By key, of some rows of the table."""
        return {key: table[:, slice(*at) if key in self.columns else at[0]] for key, at in self.layout.items()}

    def film(self) -> Film:
        """Of a copy of all the rows."""
        series, counts = self.series(self.table.copy()), np.array(list(map(len, self._contacts)))
        touches = Touches(counts, np.concatenate(self._contacts))
        return Film(series, self._appearance, touches, np.flatnonzero(self._mechanics.movable).tolist())

    def recording(self, interrupted: bool) -> Recording:
        film = self.film()
        return Recording(film.series, self.columns, interrupted, film)

    def _settle(self) -> None:
        if not self._samples:
            return
        samples, self._samples = self._samples, []
        if self._contacts and self._off_stride(self._table[len(self._contacts) - 1, 0]):
            self._contacts.pop()
        rows = self._table[len(self._contacts) :][: len(samples)]
        rows[...] = 0
        time, residual, q, v, controls = (np.array(field) for field in list(zip(*samples, strict=True))[:-2])
        rows[:, self._body_columns[:, :7]] = self._mechanics.start_poses  # which fixed bodies keep
        rows[:, self._body_columns[self._free]] = self._mechanics.body_states(q, v)
        measured = {"time": time, "residual": residual, "controls": controls} | self._mechanics.series(q, v)
        measured |= {SENSOR + name: np.array([each.sensors[name] for each in samples]) for name in samples[0].sensors}
        for key in measured.keys() & self.layout.keys():
            rows[:, slice(*self.layout[key])] = measured[key].reshape(len(rows), measured[key][0].size)
        self._add_contacts(rows, [sample.contacts for sample in samples])
        if len(self._contacts) > len(self._table) * 3 // 4:
            self._thin()

    def _add_contacts(self, rows: Array, contacts: list[list[Contact]]) -> None:
        every = list(itertools.chain.from_iterable(contacts))
        row = np.repeat(np.arange(len(rows)), list(map(len, contacts)))
        a, b = np.array([(self._frames[each.a], self._frames[each.b]) for each in every], dtype=int).reshape(-1, 2).T
        points, forces = np.array([(each.point, each.force) for each in every]).reshape(-1, 2, 3).transpose(1, 0, 2)
        for frames, sign in ((a, 1), (b, -1)):
            np.add.at(rows, (row[:, None], self._force_columns[frames, None] + np.arange(3)), sign * forces)
        loaded, on_movable = forces.any(axis=1), np.where(self._mechanics.movable[a, None], forces, -forces)
        table = single(np.concatenate([points, on_movable], axis=1)[loaded])
        self._contacts += map(np.copy, np.split(table, np.searchsorted(row[loaded], np.arange(1, len(rows)))))

    def _thin(self) -> None:
        self.stride *= 2
        kept = np.round(self.table[:, 0] / self._dt) % self.stride == 0
        kept[-1] = True
        self._table[: kept.sum()] = self.table[kept]
        self._contacts = list(itertools.compress(self._contacts, kept))
