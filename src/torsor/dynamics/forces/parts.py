"""What a model says of the forces inside it, gathered for the algorithms."""

from __future__ import annotations

import math
import sys
import weakref
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from torsor.compiler.scalar import Scalar
from torsor.model import Model
from torsor.model.actuators import Actuator, Muscle
from torsor.model.parts import Description, Fluid, Link, in_floats
from torsor.model.tendons import Site, Tendon
from torsor.model.values import Range
from torsor.spatial.orientations import rpy_of
from torsor.spatial.vectors import Mat3

_ROUNDING = 1e-12  # of an inertia: a smaller product of inertia is taken for none
_gathered: weakref.WeakKeyDictionary[Model, Forces] = weakref.WeakKeyDictionary()


class JointSpring(NamedTuple):
    joint: str
    stiffness: Scalar
    rest: tuple[Scalar, ...]  # like the joint's entries of q


class Lift(NamedTuple):
    """The share of a link that gravcomp carries."""

    link: str
    mass: Scalar
    first_moment: tuple[Scalar, ...]  # in the link's frame


class Drag(NamedTuple):
    """Of a link's box in a fluid: six factors, angular first, on its velocity and six on the square of that."""

    site: Site
    viscous: tuple[Scalar, ...]
    quadratic: tuple[Scalar, ...]


@dataclass(frozen=True, eq=False)
class Forces:
    """Every range in it is finite, as compiled code needs."""

    springs: tuple[JointSpring, ...] = ()
    tendons: tuple[Tendon, ...] = ()
    actuators: tuple[Actuator, ...] = ()
    periods: tuple[Scalar, ...] = ()  # for each actuator, a full turn of its length if it is a servo of an angle, or 0
    torque_ranges: tuple[Range | None, ...] = ()  # for each entry of v, of the actuators together
    lifts: tuple[Lift, ...] = ()
    driven_lifts: tuple[int, ...] = ()  # the entries of v whose gravcomp counts as the actuators'
    drags: tuple[Drag, ...] = ()
    wind: tuple[Scalar, ...] = (0, 0, 0)

    def tendon(self, name: str) -> Tendon:
        return next(tendon for tendon in self.tendons if tendon.name == name)


def forces_of(model: Model) -> Forces:
    if model not in _gathered:
        _gathered[model] = _gather(model, in_floats(model._description) if model._sympy_values else model._description)
    return _gathered[model]


def _gather(model: Model, description: Description) -> Forces:
    joints, links, fluid = description.joints, description.links.values(), description.fluid
    sprung = [joint for joint in joints.values() if joint.stiffness and joint.kind != "fixed"]
    joint_at = {k: joints[name] for name, slices in model._slices.items() for k in range(model.nv)[slices.v]}
    ranges = {
        k: narrowed_range(joint.actuator_force_range, (-joint.effort, joint.effort)) for k, joint in joint_at.items()
    }
    tendons, actuators = _with_finite_ranges(description)
    return Forces(
        springs=tuple(JointSpring(each.name, each.stiffness, (*np.ravel(each.rest).tolist(),)) for each in sprung),
        tendons=tendons,
        actuators=actuators,
        periods=tuple(map(_period, actuators)),
        torque_ranges=tuple(map(ranges.get, range(model.nv))) if actuators else (),
        lifts=tuple(_lift(link) for link in links if link.gravcomp and link.mass),
        driven_lifts=tuple(k for k, joint in joint_at.items() if joint.actuator_gravcomp and actuators),
        drags=tuple(_drag(link, fluid) for link in links if link.mass) if fluid else (),
        wind=fluid.wind if fluid else (0, 0, 0),
    )


def narrowed_range(first: Range | None, then: Range | None = None) -> Range | None:
    """The one range that does what these do in turn."""
    largest = sys.float_info.max
    low, high = np.clip(np.clip(first or (-largest, largest), *then or (-largest, largest)), -largest, largest).tolist()
    return None if (low, high) == (-largest, largest) else (low, high)


def _with_finite_ranges(description: Description) -> tuple[tuple[Tendon, ...], tuple[Actuator, ...]]:
    """The range of a tendon that has only one actuator becomes part of that one's."""
    pulled = [actuator.tendon for actuator in description.actuators.values()]
    own = {each.name: each.actuator_force_range for each in description.tendons.values() if pulled.count(each.name) < 2}
    tendons = tuple(
        replace(
            tendon, actuator_force_range=None if tendon.name in own else narrowed_range(tendon.actuator_force_range)
        )
        for tendon in description.tendons.values()
    )
    actuators = tuple(
        replace(
            actuator,
            control_range=narrowed_range(actuator.control_range),
            activation_range=narrowed_range(actuator.activation_range),
            force_range=narrowed_range(own.get(actuator.tendon or ""), actuator.force_range),
        )
        for actuator in description.actuators.values()
    )
    return tendons, actuators


def is_servo(actuator: Actuator) -> bool:
    """Whether its control, or its activation, is a target for its length."""
    gain, bias = actuator.gain, actuator.bias
    if isinstance(gain, Muscle) or isinstance(bias, Muscle) or actuator.activation == "muscle":
        return False
    return gain[0] != 0 and gain == (-bias[1], 0, 0)


def _period(actuator: Actuator) -> float:
    is_angle = len(actuator.gear) == 3 or (actuator.reference is not None and not any(actuator.gear[3:]))
    return math.tau * math.hypot(*actuator.gear[:3]) if is_angle and is_servo(actuator) else 0.0


def _lift(link: Link) -> Lift:
    mass = link.gravcomp * link.mass
    return Lift(link.name, mass, tuple((mass * link.com).tolist()))


def _drag(link: Link, fluid: Fluid) -> Drag:
    site, edges = _box(link)
    d, (a, b, c) = edges.mean(), (edges, np.roll(edges, -1), np.roll(edges, -2))
    viscous = np.repeat([d**3, 3 * d], 3) * math.pi * fluid.viscosity
    quadratic = np.concatenate([a * (b**4 + c**4) / 64, b * c / 2]) * fluid.density
    return Drag(site, tuple(viscous.tolist()), tuple(quadratic.tolist()))


def _box(link: Link) -> tuple[Site, np.ndarray[tuple[int], np.dtype[np.float64]]]:
    """Its frame and edges. By default it is the uniform box that has the link's mass and inertia."""
    if link.fluid_box is not None:
        return Site(link.name, link.fluid_box.xyz, link.fluid_box.rpy), np.array(link.fluid_box.size)
    moments, axes = np.linalg.eigh(link.inertia)
    if np.allclose(link.inertia, np.diag(np.diag(link.inertia)), rtol=0, atol=_ROUNDING * moments.sum()):
        moments, axes = np.diag(link.inertia), np.eye(3)  # equal moments would leave the axes to chance
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    edges = np.sqrt(6 * np.maximum(moments.sum() - 2 * moments, 0) / link.mass)
    return Site(link.name, tuple(link.com), tuple(rpy_of(Mat3(axes.tolist())))), edges
