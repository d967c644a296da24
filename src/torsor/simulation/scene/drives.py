"""A `[[robot]]`'s springs, tendons, actuators, gravcomp and fluid, which are added to its model."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from torsor.core.errors import TorsorError, unknown_name
from torsor.dynamics.forces.parts import is_servo, narrowed_range
from torsor.model import Model, ModelBuilder, Muscle, Pulley, Site, Wrap
from torsor.model.actuators import Actuator
from torsor.model.parts import spring_rest
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import Entry, blaming, read_fields, tables
from torsor.simulation.scene.values import Reader


def _arguments(given: Any, function: Callable[..., Any], **readers: Reader) -> Entry:
    """A table of a function's arguments, which that checks itself. Lists become tuples, since a scene never changes."""
    parameters = {name: each for name, each in inspect.signature(function).parameters.items() if name != "self"}
    fields = read_fields(given, dict.fromkeys(parameters, _as_given) | readers)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in fields:
            raise TorsorError(f"it has no {name}")
    return Entry(fields)


def _as_given(_: str, value: Any) -> Any:
    return Entry(dict(value)) if isinstance(value, Mapping) else tuple(value) if values.is_list(value) else value


def _made(kind: Callable[..., Any], **readers: Reader) -> Reader:
    """It makes a part from a table, and leaves anything else to the builder."""

    def read(key: str, value: Any) -> Any:
        with blaming(key):
            return kind(**_arguments(value, kind, **readers)) if isinstance(value, Mapping) else _as_given(key, value)

    return read


_site, _muscle = _made(Site), _made(Muscle)


def _path(key: str, value: Any) -> Any:
    """A table with a radius is a wrap, and one with a divisor is a pulley."""

    def part(entry: Any) -> Any:
        keys = entry if isinstance(entry, Mapping) else ()
        return (_made(Wrap, side=_site) if "radius" in keys else _made(Pulley) if "divisor" in keys else _site)(
            key, entry
        )

    return tuple(map(part, value)) if values.is_list(value) else value


def _listed(add: Callable[..., None], **readers: Reader) -> Reader:
    def read(key: str, value: Any) -> tuple[Entry, ...]:
        entries = []
        for number, table in enumerate(tables(key, value, f"robot.{key}"), 1):
            name = table.get("name") if isinstance(table, Mapping) else None
            with blaming(f"{key} {name!r}" if name else f"{key} {number}"):
                entries.append(_arguments(table, add, **readers))
        return tuple(entries)

    return read


def _by_name(read: Reader) -> Reader:
    """One value for all, or a table of them."""

    def read_all(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return Entry({name: read(f"{key} of {name!r}", entry) for name, entry in value.items()})
        return read(key, value)

    return read_all


def _fluid(key: str, value: Any) -> Entry:
    with blaming(key):
        return _arguments(value, ModelBuilder.set_fluid)


DRIVE_FIELDS: dict[str, Reader] = {
    "stiffness": _by_name(values.not_negative),
    "rest": _by_name(lambda key, value: values.nested(key, value, 1)),
    "gravcomp": _by_name(values.number),
    "fluid": _fluid,
    "tendon": _listed(ModelBuilder.add_tendon, path=_path),
    "actuator": _listed(
        ModelBuilder.add_actuator,
        **dict.fromkeys(("site", "reference", "slider"), _site),
        **dict.fromkeys(("gain", "bias"), _muscle),
        **dict.fromkeys(("in_parent", "early"), values.flag),
    ),
}


def _for_each(robot: Mapping[str, Any], key: str, kind: str, known: Collection[str], usual: Collection[str]) -> Any:
    """A field as a table. One value stands for each of the `usual` names."""
    if not isinstance(given := robot.get(key, {}), Mapping):
        return dict.fromkeys(usual, given)
    for name in given:
        if name not in known:
            raise unknown_name(f"{kind} in {key}", name, known)
    return given


def with_drives(robot: Mapping[str, Any], model: Model) -> Model:
    if robot.keys().isdisjoint(DRIVE_FIELDS) and not (model.actuator_names and ("kp" in robot or "kd" in robot)):
        return model
    builder = ModelBuilder.from_model(model)
    joints, links = builder._joints, builder._links
    moving = [name for name, joint in joints.items() if joint.kind != "fixed"]
    usual = [name for name in model.joint_names if joints[name].kind != "floating"]
    for name, stiffness in _for_each(robot, "stiffness", "joint", moving, usual).items():
        joints[name] = replace(joints[name], stiffness=stiffness)
    for name, rest in _for_each(robot, "rest", "joint", moving, usual).items():
        joints[name] = replace(joints[name], rest=spring_rest(f"rest of {name!r}", joints[name].kind, rest))
    for name, share in _for_each(robot, "gravcomp", "link", links, links).items():
        links[name] = replace(links[name], gravcomp=share)
    if "fluid" in robot:
        builder.set_fluid(**robot["fluid"])
    for tendon in robot.get("tendon", ()):
        builder.add_tendon(**tendon)
    for actuator in robot.get("actuator", ()):
        builder.add_actuator(**actuator)
    if actuators := builder._actuators:
        kp, kd = (_gains(robot, key, actuators) for key in ("kp", "kd"))
        actuators |= {name: _with_gains(actuators[name], kp.get(name), kd.get(name)) for name in kp | kd}
    return builder.build()


def _gains(robot: Mapping[str, Any], key: str, actuators: Mapping[str, Actuator]) -> dict[str, float]:
    """kp or kd by actuator. One number is for all that can have it."""
    able = [name for name, each in actuators.items() if is_servo(each) or _is_plain_motor(each)]
    if isinstance(given := robot.get(key), tuple):
        if len(given) != len(actuators):
            raise values.refusal(key, f"one number, a table by actuator, or {len(actuators)} numbers", given)
        robot = {key: {name: gain for name, gain in zip(actuators, given, strict=True) if gain or name in able}}
    gains = _for_each(robot, key, "actuator", actuators, able or actuators)
    for name in (name for name in gains if name not in able):
        raise TorsorError(f"actuator {name!r} is neither a servo nor a joint's plain motor, so it can have no {key}")
    return {name: values.not_negative(f"{key} of {name!r}", gain) for name, gain in gains.items()}


def _is_plain_motor(actuator: Actuator) -> bool:
    gain, on_one_axis = actuator.gain, actuator.joint is not None and len(actuator.gear) == 1 and actuator.gear[0] != 0
    is_plain = not isinstance(gain, Muscle) and not any(gain[1:]) and actuator.bias == (0, 0, 0)
    return on_one_axis and is_plain and actuator.activation is None


def _with_gains(actuator: Any, kp: float | None, kd: float | None) -> Any:
    """A kp makes a servo of a plain motor: its target is the joint's position, and it keeps its range of torques."""
    constant, per_length, per_rate = actuator.bias
    if not is_servo(actuator):
        if not kp:
            return replace(actuator, bias=(0.0, 0.0, -(kd or 0) / actuator.gear[0] ** 2))
        bounds = narrowed_range(_scaled(actuator.control_range, actuator.gain[0]), actuator.force_range)
        bounds = _scaled(bounds, actuator.gear[0])
        actuator = replace(actuator, gear=(1.0,), offset=0.0, control_range=None, force_range=bounds)
    kp, kd = -per_length if kp is None else kp, -per_rate if kd is None else kd
    return replace(actuator, gain=(kp, 0.0, 0.0), bias=(constant, -kp, -kd))


def _scaled(bounds: Any, factor: float) -> Any:
    return bounds and tuple(sorted(end * factor if factor else 0.0 for end in bounds))
