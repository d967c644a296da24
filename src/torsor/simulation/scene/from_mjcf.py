"""The scene that an MJCF file describes: its model as the robot "robot", with its options and its start.

A mocap body becomes a kinematic body of the scene. So that heaps are stepped as heaps, a free body that is alone, and
that nothing refers to, becomes a free body of the scene. Both keep their names.
"""

from typing import Any

import numpy as np

from torsor.formats.mjcf.keyframes import State
from torsor.formats.mjcf.reading import Reading
from torsor.formats.mjcf.separation import Separation
from torsor.formats.xml import Element
from torsor.simulation.scene.assembly import Contents, assemble
from torsor.simulation.scene.linkage_start import linkage_start
from torsor.spatial import quaternion_rotate

ROBOT = "robot"


def mjcf_contents(root: Element, keyframe: Any) -> Contents:
    reading = Reading(root)
    parts, options = Separation(reading, ROBOT), reading.inventory.options
    model, state = parts.model, reading.state(keyframe)
    robot = {"name": ROBOT, "model": model}
    for key, by_joint in (("q", state.q), ("v", state.v)):
        robot[key] = [entry for joint in model.joint_names for entry in by_joint[joint]]
    robot["q"] = linkage_start(model, np.array(robot["q"], float)).tolist()
    for key, by_actuator in (("controls", state.controls), ("activations", state.activations)):
        if model.actuator_names:
            robot[key] = [by_actuator.get(actuator, 0.0) for actuator in model.actuator_names]
    fields = {
        "dt": options.timestep,
        "gravity": options.gravity,
        "substeps": options.substeps,
        "robot": [robot],
        "body": [_body(parts, name, state) for name in parts.bodies],
        "loop": parts.loops,
        "sensor": parts.sensors,
    }
    reading.warn_of_doubts()
    joints = reading.inventory.all("joint")
    order = tuple(joint.body if joint.body in parts.bodies else f"{ROBOT}/{joint.name}" for joint in joints)
    return assemble(fields, root.source.path)._replace(mujoco_order=order)


def _body(parts: Separation, name: str, state: State) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": name, "model": parts.bodies[name]}
    if name in state.mocaps:
        return fields | {"kinematic": True, "position": state.mocaps[name][:3], "orientation": state.mocaps[name][3:]}
    q, v = (by_joint[parts.free_joint(name)] for by_joint in (state.q, state.v))
    angular, linear = quaternion_rotate(q[3:], np.reshape(v, (2, 3)))
    return fields | {"position": q[:3], "orientation": q[3:], "velocity": linear, "angular_velocity": angular}
