"""Checks on the arguments of `ModelBuilder`, and on the model that they add up to. `values` has those of numbers."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from torsor.compiler.scalar import is_zero
from torsor.core.errors import ModelError, unknown_name
from torsor.model import topology, values
from torsor.model.parts import JOINT_KINDS, ONE_AXIS_KINDS, Joint, Link, spring_rest
from torsor.model.shapes import Box, Shape
from torsor.model.tree import Tree
from torsor.spatial.inertias import Inertia
from torsor.spatial.vectors import AXES

MOST_FRICTION = 1e50  # as for any number of a scene
_MOST = dict.fromkeys(("friction", "torsional_friction", "rolling_friction"), MOST_FRICTION) | {"restitution": 1}


def new_name(kind: str, name: str, taken: Mapping[str, object]) -> str:
    """Gives what messages call the part."""
    if not isinstance(name, str) or not name:
        raise ModelError(f"a {kind}'s name must be text that is not empty, got {name!r}")
    if name in taken:
        raise ModelError(f"there are two {kind}s named {name!r}; rename one")
    return f"{kind} {name!r}"


def arguments_in(local_names: Mapping[str, Any]) -> dict[str, Any]:
    """Of a method that has only just begun."""
    return {name: value for name, value in local_names.items() if name != "self"}


def checked_link(body: Inertia, name: str, fluid_box: Box | None, **given: Any) -> Link:
    """From the arguments of `ModelBuilder.add_link`, whose mass, com and inertia have become `body`."""
    what = f"link {name!r}"
    if not isinstance(fluid_box, Box | None):
        raise ModelError(f"fluid_box of {what} must be a torsor.Box, got {fluid_box!r}")
    surface: dict[str, Any] = {
        key: _coefficient(f"{key.replace('_', ' ')} of {what}", given[key], most) for key, most in _MOST.items()
    }
    return Link(
        name,
        body,
        _shapes(f"shapes of {what}", given["shapes"]),
        _shapes(f"visuals of {what}", given["visuals"]),
        gravcomp=values.finite(f"gravcomp of {what}", given["gravcomp"]),
        fluid_box=fluid_box,
        **surface,
    )


def checked_joint(name: str, kind: str, parent: str, child: str, mimic: str | None, **given: Any) -> Joint:
    """From the arguments of `ModelBuilder.add_joint`."""
    what = f"joint {name!r}"
    if kind not in JOINT_KINDS:
        raise ModelError(f"{what} has an {unknown_name('kind', kind, JOINT_KINDS)}")
    for role, other in (("parent", parent), ("child", child), ("mimic", "" if mimic is None else mimic)):
        if not isinstance(other, str):
            raise ModelError(f"{role} of {what} must be a name, got {other!r}")
    if mimic is not None and kind not in (*ONE_AXIS_KINDS, "fixed"):
        raise ModelError(f"{what} is {kind}, and only a revolute, continuous or prismatic joint can mimic another")

    def checked(check: Any, key: str) -> Any:
        return check(f"{key} of {what}", given[key])

    unit = checked(values.direction, "axis") if kind in (*ONE_AXIS_KINDS, "planar") else AXES[0]
    return Joint(
        name,
        kind,
        parent,
        child,
        values.placement(what, given["xyz"], given["rpy"]),
        (unit.x, unit.y, unit.z),
        *_range(what, kind, given["lower"], given["upper"]),
        effort=checked(_limit, "effort"),
        velocity=checked(_limit, "velocity"),
        damping=checked(values.not_negative, "damping"),
        friction=checked(values.not_negative, "friction"),
        armature=checked(values.not_negative, "armature"),
        mimic=None if kind == "fixed" else mimic,
        multiplier=checked(values.number, "multiplier"),
        offset=checked(values.number, "offset"),
        stiffness=checked(values.magnitude, "stiffness"),
        rest=spring_rest(f"rest of {what}", kind, given["rest"]),
        actuator_force_range=checked(values.interval, "actuator_force_range"),
        actuator_gravcomp=bool(given["actuator_gravcomp"]),
    )


def _shapes(what: str, shapes: Iterable[Shape] | Shape) -> tuple[Shape, ...]:
    listed = tuple(shapes) if isinstance(shapes, Iterable) else (shapes,)
    if not all(isinstance(shape, Shape) for shape in listed):
        raise ModelError(f"{what} must be a list of Sphere, Box, Mesh or other shapes, got {shapes!r}")
    return listed


def _coefficient(what: str, value: float | None, most: float) -> float | None:
    if value is None:
        return None
    if not 0 <= (number := values.real(what, value)) <= most:
        raise ModelError(f"{what} must be from 0 to {most:g}, got {value!r}")
    return number


def _range(what: str, kind: str, lower: float, upper: float) -> tuple[float, float]:
    lower, upper = values.real(f"lower of {what}", lower), values.real(f"upper of {what}", upper)
    if lower >= upper:
        raise ModelError(f"{what} has lower = {lower:g}, which is not below upper = {upper:g}")
    if kind not in ("revolute", "prismatic") and (lower, upper) != (-math.inf, math.inf):
        raise ModelError(f"{what} is {kind}, and only a revolute or prismatic joint has lower and upper limits")
    return lower, upper


def _limit(what: str, value: float) -> float:
    limit = values.real(what, value)
    if limit <= 0:
        raise ModelError(f"{what} must be positive, got {value!r}; leave it out for no limit")
    return limit


def report_massless_joints(tree: Tree, excused: set[str], report: topology.Report) -> None:
    loaded_bodies, loaded_coordinates = set(), set()
    for index, body in reversed(list(enumerate(tree.bodies))):
        if index in loaded_bodies or not all(map(is_zero, [body.armature, *body.inertia.parameters()])):
            loaded_bodies.add(body.parent)
            loaded_coordinates.add(body.v_index)
    for body in tree.bodies:
        if body.link is None or body.link in excused:
            continue
        if not body.follows and body.v_index not in loaded_coordinates:
            report(
                body.link,
                f"link {body.link!r} and all that it carries have no mass, so {body.label} has no forward dynamics; "
                "give the link an inertia, or lock the joint",
            )
