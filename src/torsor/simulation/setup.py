"""A checked scene in plain numbers, as the simulator reads it. Nothing here is optional or has a second spelling."""

from typing import NamedTuple

from torsor.core.arrays import Array
from torsor.model import Model, Shape
from torsor.model.closures import Loop
from torsor.model.contact_rules import GeomRule
from torsor.model.sensors import Sensor
from torsor.model.tree import WORLD
from torsor.spatial.joints import Floating
from torsor.spatial.vectors import Vec3

BASE_NV = 6  # entries of v in a floating base


class Surface(NamedTuple):
    """Two surfaces collide if each one's `group` has a bit in common with the other's `mask`."""

    friction: float
    restitution: float
    group: int  # bits 0 to 62
    mask: int
    torsional_friction: float = 0.0  # m, like the next
    rolling_friction: float = 0.0
    rule: GeomRule | None = None  # of a shape from MJCF

    @property
    def bits(self) -> tuple[int, int]:
        return self.group, self.mask


def bits_meet(a: tuple[int, int], b: tuple[int, int]) -> bool:
    """Of two surfaces' `bits`."""
    return bool(a[0] & b[1] and b[0] & a[1])


class BodyPart(NamedTuple):
    shape: Shape  # placed in its body's frame
    surface: Surface


class Resistance(NamedTuple):
    """What slows a body, or lifts it."""

    damping: float  # 1/s
    angular_damping: float  # 1/s
    linear_drag: float  # N s/m
    quadratic_drag: float  # N s²/m²
    area: float  # m²
    drag_coefficient: float
    lift_coefficient: float
    lift_axis: Array  # a unit vector in the body's axes; lift is along its part across the airflow

    @property
    def acts(self) -> bool:
        return any((self.damping, self.angular_damping, self.linear_drag, self.quadratic_drag, self.area))


class BodySetup(NamedTuple):
    name: str
    fixed: bool
    parts: tuple[BodyPart, ...]
    mass: float  # positive, unless fixed or kinematic
    com: Array  # in the body's frame
    inertia: Array  # 3x3 about the centre of mass in the body's axes; positive definite, if it has a mass
    position: Array  # of the origin
    orientation: Array  # a unit quaternion
    velocity: Array  # of the origin, in world axes
    angular_velocity: Array  # in world axes
    force: Array  # constant, in world axes, at the centre of mass
    torque: Array
    resistance: Resistance
    kinematic: bool = False  # it keeps its velocity whatever pushes it, and has no mass
    surface_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)  # of a conveyor's belt, in the body's axes
    visuals: tuple[Shape, ...] = ()  # what is drawn in place of its parts


def has_free_base(model: Model) -> bool:
    """Whether q begins with the pose of all that moves: a floating base, or the free joint of MJCF's only tree."""
    roots = [body for body in model._tree.bodies if body.parent == WORLD]
    is_one_free_tree = len(roots) == 1 and isinstance(roots[0].mobility, Floating) and roots[0].q_index == 0
    return model.floating or (is_one_free_tree and model._description.contact_rules is not None)


class RobotSetup(NamedTuple):
    name: str
    model: Model  # its own gravity is not used
    position: Array  # of the root link if that is fixed. Zero for a floating robot, whose place is in q
    orientation: Array  # likewise, a unit quaternion
    q: Array
    v: Array
    kp: Array  # for each entry of v; positive only for joints whose entries of q and v correspond
    kd: Array  # for each entry of v; with or without kp
    surfaces: dict[str, Surface]  # by link
    shape_surfaces: dict[str, tuple[Surface, ...]]  # by link, for each of its shapes. Only in MJCF do they differ
    self_collision: bool
    excluded: frozenset[frozenset[str]]  # pairs of its links that do not collide
    passive: bool = False  # whether its joints have no motors of their own, even if it has no actuators
    speed_limits: bool = False
    controls: Array | None = None  # at the start. By default a servo holds its position, and a motor gives nothing
    activations: Array | None = None  # likewise, for each actuator

    @property
    def driven(self) -> slice:
        """The entries of v that have a control: none if it has actuators, or else all but a floating base's."""
        first = BASE_NV * has_free_base(self.model)
        return slice(first, first if self.passive or self.model.actuator_names else self.model.nv)

    @property
    def control_labels(self) -> list[str]:
        return list(self.model.actuator_names) or self.model._labels("v")[self.driven]

    @property
    def mounted(self) -> bool:
        """Whether its fixed root is anywhere but at the world's origin."""
        return bool(self.position.any() or self.orientation[:3].any())


class Spring(NamedTuple):
    """It pulls along the line between a point of a and a point of b."""

    name: str
    a: str  # BODY, ROBOT/LINK or "world"
    b: str
    point_a: Vec3
    point_b: Vec3
    stiffness: float
    damping: float
    rest: float  # its length without a load


class Wind(NamedTuple):
    base: Array
    amplitude: Array
    frequency: float
    phase: float


class Setup(NamedTuple):
    """The controls are each robot's `control_labels` in turn."""

    dt: float
    duration: float
    gravity: Array
    sleep: bool
    impact_law: str  # "coulomb" or "closed_form"
    integrator: str  # "impulse" or "rk4"
    air_density: float
    wind: Wind
    bodies: tuple[BodySetup, ...]
    robots: tuple[RobotSetup, ...]
    substeps: int = 1  # the least number in a step
    sensors: tuple[Sensor, ...] = ()  # the robots' own too, with the scene's names for what they measure
    loops: tuple[Loop, ...] = ()  # the scene's own, between BODY, ROBOT/LINK and "world"
    springs: tuple[Spring, ...] = ()
    excluded: tuple[tuple[str, str], ...] = ()  # pairs of BODY and ROBOT/LINK that a loop joins, and do not collide

    @property
    def link_names(self) -> list[str]:
        return [f"{robot.name}/{link}" for robot in self.robots for link in robot.model.frame_names]
