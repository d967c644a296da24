"""Joints welded at a chosen position."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torsor.compiler.scalar import Scalar
from torsor.model import topology, values
from torsor.model.assembly import mobilities
from torsor.model.parts import Description, Joint
from torsor.spatial.plucker import Transform
from torsor.spatial.vectors import Vec3


def locked(description: Description, positions: Mapping[str, Any]) -> Description:
    """Weld these free joints, and the joints that mimic them. Their rotors become part of the parent link."""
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
    sensors = {
        name: sensor
        for name, sensor in description.sensors.items()
        if sensor.target_kind != "joint" or joints[sensor.target].kind != "fixed"
    }
    description = description._replace(sensors=sensors)
    return description._replace(joints=joints, links=links, rotors=rotors, coordinate_order=order)


def _welded(joint: Joint, leader: str, position: Any) -> Joint:
    parts, what = mobilities(joint), f"the position of joint {leader!r}"
    count = sum(len(part.neutral) for part in parts)
    q: list[Scalar] = values.entries(what, position if values.is_several(position) else [position], count)
    X = joint._origin
    for k, part in enumerate(parts):
        X = part.transform([x * joint.multiplier + joint.offset for x in q[k:]]) @ X
    return replace(topology.uncoupled(joint), kind="fixed", _origin=Transform(values.snapped_rotation(X.E), X.r))
