"""What a viewer says of a body or a link that is clicked: its mass, its inertia and its joint."""

import math
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.film import Appearance
from torsor.model import Model
from torsor.model.parts import ONE_AXIS_KINDS, Joint

MASS_COLUMNS = 10
LIMITS = ("lower", "upper", "effort")


def mass_row(mass: float, com: Array, inertia: Array) -> Array:
    """The mass, its centre, and Ixx, Iyy, Izz, Ixy, Ixz, Iyz about that centre, in the frame's axes."""
    return np.array([mass, *com, *inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]], dtype=np.float64)


def link_masses(model: Model) -> Array:
    return np.array([mass_row(link.mass, link.com, link.inertia) for link in map(model.link, model.frame_names)])


def finite_limits(joint: Joint) -> dict[str, float]:
    """JSON has no infinity."""
    limits = {field: float(getattr(joint, field)) for field in LIMITS}
    return {field: limit for field, limit in limits.items() if math.isfinite(limit)}


def joint_facts(appearance: Appearance) -> dict[int, dict[str, Any]]:
    """By frame, the joint that each link hangs from. `q` and `v` are its columns in the keys of its `robot`."""
    facts: dict[int, dict[str, Any]] = {}
    first = len(appearance.bodies)
    for rig in appearance.rigs:
        model = rig.model
        frames = {link: frame for frame, link in enumerate(model.frame_names, first)}
        facts[first] = {"kind": "floating base" if model.floating else "fixed base"}
        for joint in model._description.joints.values():
            fact = facts[frames[joint.child]] = {"name": joint.name, "kind": joint.kind, "parent": joint.parent}
            if joint.kind in ONE_AXIS_KINDS:
                fact["axis"] = [float(entry) for entry in joint.axis]
            if joint.mimic is not None:
                fact["mimic"] = [joint.mimic, float(joint.multiplier), float(joint.offset)]
            elif joint.kind != "fixed":
                q, v = model.q_index(joint.name), model.v_index(joint.name)
                fact |= {"robot": rig.prefix, "q": [q.start, q.stop], "v": [v.start, v.stop], **finite_limits(joint)}
        first += len(frames)
    return facts
