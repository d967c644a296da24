"""The state at which a scene starts: the file's own, or a <key>."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from torsor.core.errors import TorsorError, unknown_name
from torsor.formats.mjcf.bodies import Bodies, joint_type
from torsor.formats.mjcf.inventory import Inventory, located
from torsor.formats.mjcf.items import Item, Keyframe
from torsor.formats.mjcf.links import start_of
from torsor.formats.mjcf.values import Numbers, numbers_in
from torsor.spatial.layouts import MUJOCO, Layout

_VELOCITIES = {"hinge": 1, "slide": 1, "ball": 3, "free": 6}
_LAYOUTS = {"ball": MUJOCO["spherical"], "free": MUJOCO["floating"]}


class State(NamedTuple):
    """By name, and in torsor's layouts."""

    q: dict[str, Numbers]  # by joint
    v: dict[str, Numbers]
    controls: dict[str, float]  # by actuator; any other is zero
    activations: dict[str, float]
    mocaps: dict[str, Numbers]  # by body: its position and quaternion


def start_state(inventory: Inventory, bodies: Bodies, keyframe: Any, activated: set[str]) -> State:
    """`activated` names the actuators that have an activation."""
    joints = inventory.all("joint")
    poses = {name: body.pose for name, body in bodies.by_name.items() if body.item.flag("mocap")}
    state = State(
        {joint.name: start_of(joint, bodies) for joint in joints},
        {joint.name: (0.0,) * _VELOCITIES[joint_type(joint)] for joint in joints},
        {},
        {},
        {name: (*pose.xyz, *pose.quaternion) for name, pose in poses.items()},
    )
    if keyframe is not None:
        with located((key := _chosen(inventory.keyframes, keyframe)).tag):
            _apply(key, state, activated)
    return state


def _chosen(keyframes: list[Keyframe], wanted: Any) -> Keyframe:
    if isinstance(wanted, str):
        named = {key.name: key for key in keyframes if key.name}
        if wanted not in named:
            raise unknown_name("keyframe", wanted, named)
        return named[wanted]
    if isinstance(wanted, bool) or not hasattr(wanted, "__index__") or not 0 <= operator.index(wanted) < len(keyframes):
        raise TorsorError(f"keyframe must be a name, or an index among the file's {len(keyframes)}; got {wanted!r}")
    return keyframes[operator.index(wanted)]


def _shares(
    key: Keyframe, attribute: str, items: Sequence[Item], sizes: Sequence[int]
) -> Iterator[tuple[Item, Numbers]]:
    """Each item's numbers, as far as there are any. One without a name belongs to a part that was not attached."""
    numbers, at = numbers_in(key.tag.element, attribute), 0
    if len(numbers) > sum(sizes):
        raise key.tag.fault(attribute, f"has {len(numbers)} numbers, and the model takes {sum(sizes)}")
    for item, size in zip(items, sizes, strict=True):
        if item.name and at < len(numbers):
            yield item, numbers[at : at + size]
        at += size


def _layout(joint: Item) -> Layout:
    return _LAYOUTS.get(joint_type(joint), Layout)(f"joint {joint.name!r}")


def _position(layout: Layout, given: Numbers, old: Numbers) -> Numbers:
    """MuJoCo takes a quaternion of zeros for no rotation."""
    theirs = (*given, *layout.their_position(old)[len(given) :])
    if len(theirs) >= 4 and not any(theirs[-4:]):
        theirs = (*theirs[:-4], 1.0, 0.0, 0.0, 0.0)
    return tuple(map(float, layout.our_position(theirs)))


def _apply(key: Keyframe, state: State, activated: set[str]) -> None:
    nv = [_VELOCITIES[joint_type(joint)] for joint in key.joints]
    for joint, given in _shares(key, "qpos", key.joints, [size + (size > 1) for size in nv]):
        state.q[joint.name] = _position(_layout(joint), given, state.q[joint.name])
    for joint, given in _shares(key, "qvel", key.joints, nv):
        theirs = given + state.v[joint.name][len(given) :]
        state.v[joint.name] = tuple(map(float, _layout(joint).our_velocity(state.q[joint.name], theirs)))
    stateful = [item for item in key.actuators if item.name in activated]
    for attribute, items, target in (("ctrl", key.actuators, state.controls), ("act", stateful, state.activations)):
        target.update({item.name: given[0] for item, given in _shares(key, attribute, items, [1] * len(items))})
    for body, given in _shares(key, "mpos", key.mocaps, [3] * len(key.mocaps)):
        state.mocaps[body.name] = given + state.mocaps[body.name][len(given) :]
    for body, given in _shares(key, "mquat", key.mocaps, [4] * len(key.mocaps)):
        old = state.mocaps[body.name]
        state.mocaps[body.name] = old[:3] + _position(_LAYOUTS["ball"](f"body {body.name!r}"), given, old[3:])
