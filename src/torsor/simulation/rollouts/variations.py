"""What differs from world to world, from a caller's arguments."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from torsor.core.arrays import Array, Shape, as_finite, broadcast_batches
from torsor.core.errors import TorsorError, unknown_name
from torsor.simulation.scene.values import LARGEST
from torsor.simulation.states import with_unit_quaternions
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import EVERY_OWNER, Start
from torsor.spatial.inertias import Inertia
from torsor.spatial.vectors import ZERO_MATRIX, Vec3

_EVERYTHING = ""  # in place of a name


class Variations:
    """Checked arguments. `batches` holds the batch axes of each."""

    def __init__(
        self,
        stage: Stage,
        q: Any = None,
        v: Any = None,
        friction: Any = None,
        mass_scale: Any = None,
        payload: Any = None,
    ) -> None:
        self._stage, self.batches = stage, dict[str, Shape]()
        setup = stage.setup
        self._owners = [body.name for body in setup.bodies] + [robot.name for robot in setup.robots]
        links = setup.link_names
        moving = [body.name for body in setup.bodies if not body.fixed] + [robot.name for robot in setup.robots]
        self._q = self._array("q", stage.q if q is None else q, stage.q.shape)
        self._v = self._array("v", stage.v if v is None else v, stage.v.shape)
        self._q = self._q if q is None else with_unit_quaternions(setup, self._q)
        self._friction = {
            name: self._amount(label, value, 0)
            for name, label, value in _by_name("friction", friction, "body or robot", self._owners)
        }
        self._scales = {
            name: self._amount(label, value, 1 / LARGEST)
            for name, label, value in _by_name("mass_scale", mass_scale, "moving body, robot or link", moving + links)
        }
        if not (payload is None or isinstance(payload, Mapping)):
            raise TorsorError('payload must be a dictionary of masses by link, such as {"robot/tool": masses}')
        self._payloads = {
            name: self._payload(label, value) for name, label, value in _by_name("payload", payload, "link", links)
        }
        self.varied = bool(setup.robots and (self._scales or self._payloads))

    def _array(self, label: str, value: Any, item: Shape) -> Array:
        array = as_finite(label, value, item)
        self.batches[label] = array.shape[: array.ndim - len(item)]
        return array

    def _amount(self, label: str, value: Any, least: float) -> Array:
        array = self._array(label, value, ())
        if (array < least).any():
            wanted = f"positive, and at least {least:g}" if least else "at least 0"
            raise TorsorError(f"{label} must be {wanted}, but holds {array.min():g}")
        if (array > LARGEST).any():
            raise TorsorError(f"{label} must be at most {LARGEST:g}, but holds {array.max():g}")
        return array

    def _payload(self, label: str, value: Any) -> tuple[Array, Array]:
        fields = value if isinstance(value, Mapping) else {"mass": value}
        for key in fields.keys() - {"mass", "com"}:
            raise unknown_name(f"key of {label}", key, ("mass", "com"))
        if "mass" not in fields:
            raise TorsorError(f"{label} needs a mass")
        mass = self._amount(label, fields["mass"], 0)
        return mass, self._array(f"the com of {label}", fields.get("com", (0, 0, 0)), (3,))

    def shape(self, **others: Shape) -> Shape:
        return broadcast_batches(others | self.batches)

    def start(self, shape: Shape) -> Start:
        """With the batch axes broadcast to this shape, and flattened."""
        count = math.prod(shape)

        def flat(array: Any, item: Shape = ()) -> Array:
            return np.broadcast_to(array, shape + item).reshape(count, *item)

        bodies, everything = self._stage.bodies, self._scales.get(_EVERYTHING, 1)
        scales = np.ones((count if self._scales else 1, len(bodies)))
        for index, body in enumerate(bodies if self._scales else ()):
            scales[:, index] = flat(self._scales.get(body.name, everything))
        owners = {name: index for index, name in enumerate(self._owners if self._friction else ())}
        friction = {owners.get(name, EVERY_OWNER): flat(values) for name, values in self._friction.items()}
        inertias = {robot.setup.name: self._inertias(robot) for robot in self._stage.robots}
        inertias = {name: flat(entries, entries.shape[-1:]) for name, entries in inertias.items()}
        q, v = (flat(each, each.shape[-1:]) for each in (self._q, self._v))
        return Start(q, v, np.broadcast_to(scales, (count, len(bodies))), friction, inertias)

    def _inertias(self, robot: PlacedRobot) -> Array:
        """Its `link_inertias`. The robot's scale and a link's multiply, and a payload is not scaled."""
        own = robot.inertias
        scale = self._scales.get(robot.setup.name, self._scales.get(_EVERYTHING, np.ones(())))
        entries: Array = scale[..., None] * own
        for link, factor in _of_links(robot, self._scales):
            entries = entries + _added(robot, link, robot.setup.model.link(link)._inertia, scale * (factor - 1))
        for link, (mass, com) in _of_links(robot, self._payloads):
            point = Inertia.about_com(1, Vec3(*np.moveaxis(com, -1, 0)), ZERO_MATRIX)
            entries = entries + _added(robot, link, point, mass)
        return entries


def _of_links(robot: PlacedRobot, by_name: Mapping[str, Any]) -> list[tuple[str, Any]]:
    prefix = f"{robot.setup.name}/"
    return [(name.removeprefix(prefix), value) for name, value in by_name.items() if name.startswith(prefix)]


def _added(robot: PlacedRobot, link: str, inertia: Inertia, factor: Array) -> Array:
    """What a multiple of an inertia, welded to this link, adds to the robot's `link_inertias`."""
    tree = robot.tree
    body, X = tree.frames[link]
    parameters = np.stack(np.broadcast_arrays(*(factor * p for p in inertia.back(X).parameters())), axis=-1)
    with_links = [index for index, each in enumerate(tree.bodies) if each.link is not None]
    return np.concatenate([parameters * (index == body) for index in with_links] or [parameters[..., :0]], axis=-1)


def _by_name(argument: str, given: Any, what: str, known: list[str]) -> list[tuple[str, str, Any]]:
    """Each entry's name, how messages call it, and its value."""
    if not isinstance(given, Mapping):
        return [] if given is None else [(_EVERYTHING, argument, given)]
    for name in given:
        if name not in known:
            raise unknown_name(f"{what} in {argument}", name, known)
    return [(name, f"{argument}[{name!r}]", value) for name, value in given.items()]
