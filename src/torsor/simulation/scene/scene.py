"""The public face of a scene."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from torsor.core.arrays import Array
from torsor.dynamics.binding import checked_model
from torsor.model import Model
from torsor.simulation.scene.assembly import Contents, assemble
from torsor.simulation.scene.entries import Entry, read_fields
from torsor.simulation.scene.joints import SceneJoints
from torsor.simulation.scene.settings import SETTING_FIELDS, setup_of
from torsor.simulation.setup import Setup

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Scene:
    """Bodies, robots and settings, under the names that a scene file uses. It never changes.

    Args:
        body: a dictionary for each `[[body]]`; also spelt `bodies`.
        robot: one for each `[[robot]]`, which may have a `model` in place of a `file`; also spelt `robots`.
        sensor: one for each `[[sensor]]`.
        loop, spring: one for each `[[loop]]` and each `[[spring]]`.
        settings: `dt`, `substeps`, `duration`, `gravity`, `sleep`, `impact_law`, `integrator`, `air`, `wind` and
            `version`.
    """

    __slots__ = ("__weakref__", "_contents")
    _contents: Contents

    def __init__(
        self,
        *,
        body: Iterable[Mapping[str, Any]] | None = None,
        robot: Iterable[Mapping[str, Any]] | None = None,
        sensor: Iterable[Mapping[str, Any]] | None = None,
        loop: Iterable[Mapping[str, Any]] | None = None,
        spring: Iterable[Mapping[str, Any]] | None = None,
        **settings: Any,
    ) -> None:
        settings |= {"sensor": sensor, "loop": loop, "spring": spring}
        object.__setattr__(self, "_contents", assemble({"body": body, "robot": robot, **settings}))

    @staticmethod
    def from_model(model: Model, *, q: ArrayLike | None = None, v: ArrayLike | None = None, **settings: Any) -> Scene:
        """A model by itself, as the robot named `robot`, under its own gravity. It starts neutral and at rest."""
        robot = {"name": "robot", "model": checked_model(model), "q": q, "v": v}
        return Scene(robot=[robot], gravity=model.gravity).with_settings(**settings)

    def with_settings(self, **changes: Any) -> Scene:
        """The same bodies and robots, which are not read again, under other settings. None changes nothing."""
        settings = Entry(self._contents.settings | read_fields(changes, SETTING_FIELDS))
        setup = setup_of(settings, self._setup.bodies, self._setup.robots)
        setup = setup._replace(sensors=self._setup.sensors, loops=self._setup.loops, springs=self._setup.springs)
        return scene_of(self._contents._replace(settings=settings, setup=setup))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a scene never changes; with_settings returns a changed copy")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a scene never changes")

    def __reduce__(self) -> tuple[Any, tuple[Contents]]:
        return scene_of, (self._contents,)

    def __repr__(self) -> str:
        return f"<Scene: bodies={len(self.body)}, robots={len(self.robot)}, dt={self.dt:g}>"

    @property
    def _setup(self) -> Setup:
        return self._contents.setup

    @property
    def _joints(self) -> SceneJoints:
        return SceneJoints(self._setup, self._contents.mujoco_order)

    @property
    def _steps(self) -> int:
        """In its duration."""
        return math.ceil(min(self.duration / self.dt, 1e18) * (1 - 1e-12))

    @property
    def dt(self) -> float:
        return self._setup.dt

    @property
    def substeps(self) -> int:
        """Each step is taken as at least so many shorter ones, under the same controls."""
        return self._setup.substeps

    @property
    def duration(self) -> float:
        """How long `simulate` runs unless it is told otherwise."""
        return self._setup.duration

    @property
    def gravity(self) -> Array:
        return self._setup.gravity.copy()

    @property
    def sleep(self) -> bool:
        return self._setup.sleep

    @property
    def impact_law(self) -> str:
        return self._setup.impact_law

    @property
    def integrator(self) -> str:
        return self._setup.integrator

    @property
    def air(self) -> Mapping[str, float]:
        """`pressure`, `temperature` and `gas_constant`."""
        air: Entry = self._contents.settings["air"]
        return air

    @property
    def wind(self) -> Mapping[str, Any]:
        """`base`, `amplitude`, `frequency` and `phase`."""
        wind: Entry = self._contents.settings["wind"]
        return wind

    @property
    def body(self) -> tuple[Mapping[str, Any], ...]:
        """The fields that each body was given, read-only. Another scene can be made of them."""
        return self._contents.bodies

    @property
    def robot(self) -> tuple[Mapping[str, Any], ...]:
        """Likewise for each robot."""
        return self._contents.robots

    @property
    def sensor(self) -> tuple[Mapping[str, Any], ...]:
        """Likewise for each sensor, but for those that the robots' models carry."""
        return self._contents.sensors

    @property
    def loop(self) -> tuple[Mapping[str, Any], ...]:
        """Likewise for each `[[loop]]`. Those of a robot are in its model."""
        return self._contents.loops

    @property
    def spring(self) -> tuple[Mapping[str, Any], ...]:
        return self._contents.springs

    @property
    def control_names(self) -> tuple[str, ...]:
        """`ROBOT/ACTUATOR` or `ROBOT/JOINT` for each control, with `[k]` after a joint of several coordinates."""
        robots = self._setup.robots
        return tuple(f"{robot.name}/{label}" for robot in robots for label in robot.control_labels)


def scene_of(contents: Contents) -> Scene:
    scene = object.__new__(Scene)
    object.__setattr__(scene, "_contents", contents)
    return scene
