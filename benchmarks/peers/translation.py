"""What the translators share: the scenes that they take, and how a run is recorded."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol
from xml.etree import ElementTree

import numpy as np

from tests.support.contact_table import Run, Trial
from torsor.formats.convex_pieces import colliding_meshes
from torsor.model import Mesh, Model
from torsor.model.parts import Joint
from torsor.model.shapes import Shape
from torsor.simulation.setup import BodySetup, Setup, Surface

KINEMATIC_MASS = 1e9  # kg. A kinematic body is a free one of this mass, whose weight is borne for it


class UntranslatableError(Exception):
    """The scene would not be the same one in the peer."""


class PeerWorld(Protocol):
    def place(self, q: np.ndarray) -> None:
        """Its one robot."""

    def set_controls(self, controls: np.ndarray) -> None: ...

    def step(self, count: int) -> None: ...

    def state(self) -> dict[str, Any]:
        """Under a recording's keys."""


class Solid(NamedTuple):
    """A body, with the attributes of a robot's link."""

    name: str
    mass: float
    com: np.ndarray
    inertia: np.ndarray
    shapes: tuple[Shape, ...]

    @staticmethod
    def of(body: BodySetup) -> "Solid":
        shapes = tuple(part.shape for part in body.parts)
        if body.kinematic:
            return Solid(body.name, KINEMATIC_MASS, body.com, KINEMATIC_MASS * np.eye(3), shapes)
        return Solid(body.name, 0.0 if body.fixed else body.mass, body.com, body.inertia, shapes)


def convex_shapes(solid: Solid) -> list[Shape]:
    """With the convex pieces of each mesh in its place."""
    shapes, role = [], "moving" if solid.mass else "fixed"
    for shape in solid.shapes:
        shapes += colliding_meshes(shape, role, solid.name) if isinstance(shape, Mesh) else [shape]
    if any(isinstance(shape, Mesh) and shape.collide == "triangles" for shape in shapes):
        raise UntranslatableError("a mesh of triangles")
    return shapes


def joints_of(model: Model) -> list[Joint]:
    """Fixed ones too, parents first."""
    return list(model._description.joints.values())


def check_translatable(setup: Setup, *, self_collision: bool = False, mimic: bool = False) -> None:
    """The options say what else the peer's translator takes."""
    if len(setup.robots) > 1 or any(robot.self_collision and not self_collision for robot in setup.robots):
        raise UntranslatableError("robots that collide with robots")
    for robot in setup.robots:
        for joint in joints_of(robot.model):
            if (joint.mimic and not mimic) or joint.kind not in ("fixed", "revolute", "continuous", "prismatic"):
                raise UntranslatableError(f"joint {joint.name}")
        if robot.model.tendon_names or robot.model.actuator_names or robot.speed_limits:
            raise UntranslatableError("tendons, actuators or speed limits")
        if robot.v.any():
            raise UntranslatableError("a robot that starts in motion")
    if any(any(body.resistance[:5]) for body in setup.bodies):
        raise UntranslatableError("damping, drag or lift")
    if any(not a.group & b.mask for a, b in itertools.product(_surfaces(setup, lambda body: True), repeat=2)):
        raise UntranslatableError("collision groups")


def _surfaces(setup: Setup, wanted: Callable[[BodySetup], bool]) -> set[Surface]:
    of_bodies = {part.surface for body in setup.bodies if wanted(body) for part in body.parts}
    links = [(robot, link) for robot in setup.robots for link in robot.surfaces if robot.model.link(link).shapes]
    return of_bodies | {robot.surfaces[link] for robot, link in links}


def coefficients(setup: Setup) -> tuple[float, float]:
    """The friction and restitution that all pairs share. Each peer has its own rule for unlike surfaces."""
    pairs = itertools.product(_surfaces(setup, lambda body: not body.fixed), _surfaces(setup, lambda body: True))
    found = {(math.sqrt(a.friction * b.friction), max(a.restitution, b.restitution)) for a, b in pairs}
    if len(found) > 1:
        raise UntranslatableError("pairs with different coefficients")
    return found.pop() if found else (0.0, 0.0)


def add(parent: ElementTree.Element, tag: str, **attributes: Any) -> ElementTree.Element:
    """A child element. Numbers are written in full, with spaces between them."""
    return ElementTree.SubElement(parent, tag, {key: _text(value) for key, value in attributes.items()})


def _text(value: Any) -> str:
    return value if isinstance(value, str) else " ".join(map(repr, np.ravel(value).tolist()))


def record(trial: Trial, world: PeerWorld) -> Run:
    """The rows that torsor would record of a trial."""
    dt, every = trial.scene.dt, trial.record_every
    if trial.placed is not None:
        world.place(trial.placed)
    rows, held = [world.state()], 1 if callable(trial.targets) else every
    for row in range(math.ceil(trial.duration / dt * (1 - 1e-12)) // every):
        for step in range(row * every, (row + 1) * every, held):
            if trial.targets is not None:
                world.set_controls(trial.controls_at(step * dt))
            world.step(held)
        rows.append(world.state())
    arrays = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return arrays | {"time": np.arange(len(rows)) * trial.record_every * dt}
