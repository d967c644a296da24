"""A robot as its author described it: links, joints and rotors, in URDF's words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.scalar import Scalar, is_symbolic, is_zero
from torsor.core.errors import ModelError
from torsor.model import values
from torsor.model.actuators import Actuator
from torsor.model.closures import BallLimit, Closures, Coupling, Loop, Softness
from torsor.model.contact_rules import ContactRules
from torsor.model.sensors import Sensor
from torsor.model.shapes import Box, Shape
from torsor.model.tendons import Tendon
from torsor.spatial.inertias import Inertia
from torsor.spatial.joints import Floating, Spherical
from torsor.spatial.orientations import rpy_of
from torsor.spatial.plucker import Transform
from torsor.spatial.vectors import IDENTITY, ZERO, Mat3, Vec3

ONE_AXIS_KINDS = ("revolute", "continuous", "prismatic")
JOINT_KINDS = (*ONE_AXIS_KINDS, "spherical", "planar", "floating", "fixed")


def as_array(entries: Any) -> np.ndarray[Any, Any]:
    """A float array, or an object array if some entry is symbolic."""
    array = np.array(entries, dtype=object)
    return array if any(map(is_symbolic, array.flat)) else array.astype(np.float64)


@dataclass(frozen=True)
class Link:
    name: str
    _inertia: Inertia  # about the link's origin
    shapes: tuple[Shape, ...]  # for collision
    visuals: tuple[Shape, ...]
    friction: float | None = None  # of its shapes in a scene that gives it none
    restitution: float | None = None
    torsional_friction: float | None = None  # m, like the next
    rolling_friction: float | None = None
    gravcomp: float = 0.0  # the share of its weight that is carried for it
    fluid_box: Box | None = None  # what a fluid sees of it, if not the box that has its inertia

    def __repr__(self) -> str:
        return f"<Link {self.name!r}: mass={self.mass}, shapes={len(self.shapes)}, visuals={len(self.visuals)}>"

    @property
    def mass(self) -> Scalar:
        return as_array(self._inertia.mass).item()

    @property
    def com(self) -> np.ndarray[Any, Any]:
        return as_array([*(ZERO if is_zero(self.mass) else self._inertia.com())])

    @property
    def inertia(self) -> np.ndarray[Any, Any]:
        """3x3, about the centre of mass, in the link's axes."""
        return as_array(self._inertia.tensor_about(Vec3(*self.com)).rows)


@dataclass(frozen=True)
class Joint:
    """A mimic joint is at `multiplier` times the position of the joint named by `mimic`, plus `offset`."""

    name: str
    kind: str
    parent: str
    child: str
    _origin: Transform = field(repr=False)  # from the parent link to the joint's frame
    axis: tuple[Scalar, Scalar, Scalar]
    lower: float
    upper: float
    effort: float
    velocity: float
    damping: Scalar
    friction: Scalar
    armature: Scalar
    mimic: str | None
    multiplier: Scalar
    offset: Scalar
    stiffness: float = 0.0
    rest: Any = 0.0  # its spring's: a number, or a tuple like the joint's entries of q
    actuator_force_range: values.Range | None = None
    actuator_gravcomp: bool = False

    @property
    def xyz(self) -> np.ndarray[Any, Any]:
        return as_array([*self._origin.r])

    @property
    def rpy(self) -> np.ndarray[Any, Any]:
        """With the pitch within ±π/2, so not always the angles that were given for the same rotation."""
        return as_array(rpy_of(self._origin.E.T))


def spring_rest(what: str, kind: str, rest: Any) -> Any:
    """A number for a joint of one axis, and otherwise a tuple like its entries of q."""
    neutral = {"planar": (0.0, 0.0, 0.0), "spherical": Spherical.neutral, "floating": Floating.neutral}.get(kind)
    if neutral is None:
        return values.finite(what, rest)
    entries = values.floats(what, rest if values.is_several(rest) or rest != 0 else neutral, len(neutral))
    if kind == "planar":
        return entries
    if not (length := math.hypot(*entries[-4:])):
        raise ModelError(f"{what} has a zero quaternion; give (x, y, z, w), which is (0, 0, 0, 1) for no rotation")
    return (*entries[:-4], *(entry / length for entry in entries[-4:]))


class Rotor(NamedTuple):
    """A motor's rotor, at its joint's origin on the parent link, turning `gear_ratio` times as far as the joint."""

    about: Scalar  # its moment about the axis
    across: Scalar
    gear_ratio: Scalar
    mass: Scalar

    @staticmethod
    def checked(joint: Joint, inertia: Any, gear_ratio: Any, mass: Any) -> "Rotor":
        what = f"the rotor of joint {joint.name!r}"
        if joint.kind not in ONE_AXIS_KINDS:
            raise ModelError(f"a rotor needs a revolute, continuous or prismatic joint; {joint.name!r} is {joint.kind}")
        moments = values.entries(f"inertia of {what}", inertia, 2) if values.is_several(inertia) else [inertia]
        about, *across = (values.not_negative(f"inertia of {what}", moment) for moment in moments)
        return Rotor(
            about,
            across[0] if across else about / 2,
            values.number(f"gear ratio of {what}", gear_ratio),
            values.not_negative(f"mass of {what}", mass),
        )

    def spatial_inertia(self, axis: Vec3) -> Inertia:
        along = axis.outer(axis)
        return Inertia(self.mass, ZERO, (along * self.about + (IDENTITY - along) * self.across).mirrored())


@dataclass(frozen=True)
class Fluid:
    """What the robot moves through."""

    density: float  # kg/m³
    viscosity: float  # Pa s
    wind: tuple[float, float, float]  # in world axes


class Description(NamedTuple):
    """Checked parts. Links and joints are in depth-first order from the root, and no mimic joint's leader is one."""

    name: str
    links: Mapping[str, Link]
    joints: Mapping[str, Joint]
    rotors: Mapping[str, Rotor]  # by joint
    coordinate_order: tuple[str, ...]  # the joints that have coordinates
    floating: bool  # whether the root link is free
    gravity: Vec3
    sensors: Mapping[str, Sensor] = {}
    tendons: Mapping[str, Tendon] = {}
    actuators: Mapping[str, Actuator] = {}
    fluid: Fluid | None = None
    closures: Closures = Closures()
    contact_rules: ContactRules | None = None  # of a model from MJCF
    start: Mapping[str, tuple[float, ...]] = {}  # by joint, where scenes start it if that is not neutral


def in_floats(part: Any) -> Any:
    """A description, or any part of one, with SymPy's exact constants evaluated. It must hold no symbols."""
    if is_symbolic(part):
        return values.plain(float(part))
    if isinstance(part, Sensor | ContactRules):
        return part
    if isinstance(part, Vec3):
        return Vec3(*map(in_floats, part))
    if isinstance(part, Mat3):
        return Mat3(map(in_floats, row) for row in part)
    if isinstance(part, Transform):
        return Transform(in_floats(part.E), in_floats(part.r))
    if isinstance(part, Inertia):
        return Inertia.from_parameters(list(map(in_floats, part.parameters())))
    if isinstance(part, Link | Joint):
        return type(part)(*map(in_floats, vars(part).values()))
    if isinstance(part, Description | Rotor):
        return type(part)(*map(in_floats, part))
    if isinstance(part, Closures | Loop | Coupling | Softness | BallLimit):
        return type(part)(*map(in_floats, part))
    if isinstance(part, Mapping):
        return {name: in_floats(entry) for name, entry in part.items()}
    return tuple(map(in_floats, part)) if isinstance(part, tuple) else part
