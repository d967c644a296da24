"""Joints welded at a chosen position."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torsor.compiler.scalar import Scalar
from torsor.model import topology, values
from torsor.model.assembly import mobilities
from torsor.model.parts import Description, Joint
from torsor.model.tendons import Tendon
from torsor.spatial.plucker import Transform
from torsor.spatial.vectors import Vec3


def locked(description: Description, positions: Mapping[str, Any]) -> Description:
    """Weld these free joints, and the joints that mimic them. Their rotors become part of the parent link.

    Their actuators are dropped.
    """
    joints, links, rotors = dict(description.joints), dict(description.links), dict(description.rotors)
    for joint in description.joints.values():
        leader = joint.mimic or joint.name
        if leader not in positions:
            continue
        joints[joint.name] = _welded(joint, leader, positions[leader])
        if rotor := rotors.pop(joint.name, None):
            parent = links[joint.parent]
            still = rotor.spatial_inertia(Vec3(*joint.axis)).back(joint._origin)
            links[joint.parent] = replace(parent, _inertia=parent._inertia + still)
    description = description._replace(closures=description.closures.with_locked(description.joints, positions))
    order = tuple(name for name in description.coordinate_order if name not in positions)
    tendons = {name: _with_offset(each, description.joints, positions) for name, each in description.tendons.items()}
    actuators = {
        name: actuator
        for name, actuator in description.actuators.items()
        if actuator.joint is None or joints[actuator.joint].kind != "fixed"
    }
    description = description._replace(tendons=tendons, actuators=actuators)
    sensors = {
        name: sensor
        for name, sensor in description.sensors.items()
        if sensor.target_kind != "joint" or joints[sensor.target].kind != "fixed"
        if sensor.target_kind != "actuator" or sensor.target in actuators
    }
    description = description._replace(sensors=sensors)
    return description._replace(joints=joints, links=links, rotors=rotors, coordinate_order=order)


def _with_offset(tendon: Tendon, joints: Mapping[str, Joint], positions: Mapping[str, Any]) -> Tendon:
    """What locked joints give of its length goes into its offset."""
    offset, moving = tendon.offset, []
    for name, coefficient in tendon.joints:
        if (leader := joints[name].mimic or name) in positions:
            position = positions[leader][0] if values.is_several(positions[leader]) else positions[leader]
            own = position * joints[name].multiplier + joints[name].offset
            offset += coefficient * values.finite(f"the position of joint {name!r}, which a tendon pulls,", own)
        else:
            moving.append((name, coefficient))
    return replace(tendon, joints=tuple(moving), offset=offset)


def _welded(joint: Joint, leader: str, position: Any) -> Joint:
    parts, what = mobilities(joint), f"the position of joint {leader!r}"
    count = sum(len(part.neutral) for part in parts)
    q: list[Scalar] = values.entries(what, position if values.is_several(position) else [position], count)
    X = joint._origin
    for k, part in enumerate(parts):
        X = part.transform([x * joint.multiplier + joint.offset for x in q[k:]]) @ X
    return replace(topology.uncoupled(joint), kind="fixed", _origin=Transform(values.snapped_rotation(X.E), X.r))
