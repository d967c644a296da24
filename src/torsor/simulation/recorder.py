"""From the step's tape to a recording."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np

from torsor.core.arrays import Array
from torsor.core.limits import require_memory
from torsor.drawing.film import Film, Touches
from torsor.drawing.poses import single
from torsor.dynamics.forces.functions import spring_energy
from torsor.dynamics.functions import center_of_mass, kinetic_energy
from torsor.simulation.appearance import appearance_of
from torsor.simulation.recording import Recording
from torsor.simulation.setup import RobotSetup, Setup
from torsor.simulation.worlds.single import SingleWorld
from torsor.spatial import quaternion_rotate

_HEAD = 3  # columns: the energy, the residual, and the number of contacts
_CONTACT_BYTES = 100  # a row, for each thing that moves in a scene with contact: a guess of four points
_XYZ = ("x", "y", "z")
_BODY_COLUMNS = {"position": _XYZ, "orientation": (*_XYZ, "w"), "velocity": _XYZ, "angular_velocity": _XYZ}


class Recorder:
    """Its table has the layout of a `Tape`'s rows. A recording's arrays are views of it."""

    def __init__(self, world: SingleWorld, steps: int, every: int) -> None:
        self._world, self._every, stage = world, every, world.stage
        self._reporters = [body.name for body in stage.setup.bodies] + (
            stage.setup.link_names if stage.colliders.held else []
        )
        self._columns = dict(self._recorded())
        shape = (steps // every + 1, _HEAD + sum(map(len, self._columns.values())))
        fixed = len(stage.setup.bodies) - len(stage.bodies)
        size = 8 * shape[0] * (shape[1] + fixed * sum(map(len, _BODY_COLUMNS.values())))
        size += _CONTACT_BYTES * shape[0] * (len(stage.bodies) + len(stage.robots)) * bool(stage.colliders.held)
        require_memory("the recording", size, "raise record_every, or shorten the duration")
        self._table = np.empty(shape)
        self._touches: dict[int, Array] = {0: single(np.zeros((0, 6)))}  # by the row that each piece ends before
        world.start_recording(self._reporters, every)

    def _recorded(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from ((f"{name}/contact_force", _XYZ) for name in self._reporters)
        for robot in self._world.stage.setup.robots:
            for key, space in (("q", "q"), ("v", "v"), ("tau", "v")):
                yield f"{robot.name}/{key}", tuple(robot.model._labels(space))
            for key in ("actuator_force", "activation") if robot.model.actuator_names else ():
                yield f"{robot.name}/{key}", robot.model.actuator_names
        for body in self._world.stage.bodies:
            yield from ((f"{body.name}/{key}", columns) for key, columns in _BODY_COLUMNS.items())
        yield from ((f"sensor/{sensor.name}", sensor.columns) for sensor in self._world.stage.setup.sensors)

    def drain(self) -> int:
        """Take the tape's rows, and give how many there are by now. Ctrl-C at any point of this loses nothing."""
        world = self._world
        rows, stop = world.tape("rows").reshape(-1, self._table.shape[1]), world.steps // self._every + 1
        self._table[stop - len(rows) : stop] = rows
        world.clear_tape("rows")
        if len(touches := world.tape("touches")):
            self._touches[stop] = single(touches.reshape(-1, 6))
            world.clear_tape("touches")
        return int(stop)

    def finish(self, interrupted: bool) -> Recording:
        setup, table = self._world.stage.setup, self._table[: self.drain()]
        edges = np.cumsum([_HEAD, *map(len, self._columns.values())]).tolist()
        series = {key: table[:, start:stop] for key, start, stop in zip(self._columns, edges, edges[1:], strict=False)}
        columns, energy = dict(self._columns), table[:, 0].copy()
        for placed in self._world.stage.robots:
            name = placed.setup.name
            series[f"{name}/tau"] = placed.own_torques(series[f"{name}/q"], series[f"{name}/tau"])
        for robot in setup.robots:
            energy += _robot_energy(robot, series[f"{robot.name}/q"], series[f"{robot.name}/v"], setup.gravity)
        for body in (body for body in setup.bodies if body.fixed):
            for key, names in _BODY_COLUMNS.items():
                series[f"{body.name}/{key}"] = np.tile(getattr(body, key), (len(table), 1))
                columns[f"{body.name}/{key}"] = names
        order = {name: place for place, (name, *_) in enumerate((*setup.robots, *setup.bodies))}
        readings = [f"sensor/{sensor.name}" for sensor in setup.sensors]
        others = [key for key in series if key not in readings]
        keys = sorted(others, key=lambda key: (order[key.partition("/")[0]], key.endswith("/contact_force"))) + readings
        time = np.arange(len(table), dtype=np.float64) * self._every * setup.dt
        arrays = {"time": time, "energy": energy, "residual": table[:, 1]} | {key: series[key] for key in keys}
        film = functools.partial(_film, setup, table[:, 2], list(self._touches.values()))
        return Recording(arrays, columns, interrupted, film)


def _film(setup: Setup, counts: Array, touches: list[Array], series: Mapping[str, Array]) -> Film:
    return Film(series, appearance_of(setup), Touches(counts.astype(np.int64), np.concatenate(touches)))


def _robot_energy(robot: RobotSetup, q: Array, v: Array, gravity: Array) -> Array:
    energy = kinetic_energy(robot.model, q, v)
    energy += spring_energy(robot.model, q)
    if robot.model.mass:
        center = robot.position + quaternion_rotate(robot.orientation, center_of_mass(robot.model, q))
        energy -= robot.model.mass * center @ gravity
    return energy
