"""A model with loops and joint couplings as MuJoCo's, and its motion there. Its joints must be in depth-first order."""

import mujoco
import numpy as np

import torsor as ts
from torsor.spatial.orientations import rpy_of

_JOINT_TYPES = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide", "spherical": "ball"}


def _text(numbers):
    return " ".join(repr(float(x)) for x in numbers)


def _contents(model, name):
    """Of a link's element."""
    text, link = "", model.link(name)
    if link.mass:
        inertia = link.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        text += f'<inertial pos="{_text(link.com)}" mass="{link.mass}" fullinertia="{_text(inertia)}"/>'
    for loop in model._description.closures.loops:
        for end, on, X in (("a", loop.link_a, loop.frame_a), ("b", loop.link_b, loop.frame_b)):
            if on == name:
                text += f'<site name="{loop.name}_{end}" pos="{_text(X.r)}" euler="{_text(rpy_of(X.E.T))}"/>'
    for joint in model._description.joints.values():
        if joint.parent == name:
            text += f'<body pos="{_text(joint.xyz)}" euler="{_text(joint.rpy)}">'
            if joint.kind != "fixed":
                text += f'<joint name="{joint.name}" type="{_JOINT_TYPES[joint.kind]}" axis="{_text(joint.axis)}"/>'
            text += _contents(model, joint.child) + "</body>"
    return text


def in_mujoco(model, dt, integrator="Euler", softness=""):
    """`softness` has attributes for every equality, such as solref."""
    closures, equalities = model._description.closures, ""
    for loop in closures.loops:
        tag = "weld" if loop.kind == "weld" else "connect"
        equalities += f'<{tag} site1="{loop.name}_a" site2="{loop.name}_b" {softness}/>'
    for each in closures.couplings:
        equalities += f'<joint joint1="{each.a}" joint2="{each.b}" polycoef="{_text(each.polynomial)}" {softness}/>'
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian" eulerseq="XYZ"/><option timestep="{dt}" integrator="{integrator}"/>'
        f"<worldbody>{_contents(model, 'world')}</worldbody><equality>{equalities}</equality></mujoco>"
    )


def motion_in_mujoco(peer, model, q, v, rows, every=1):
    """q and v at the start, and after each `every` steps."""
    data, states = mujoco.MjData(peer), []
    data.qpos, data.qvel = ts.spatial.to_mujoco(model, q, v)
    for _ in range(rows):
        states.append((data.qpos.copy(), data.qvel.copy()))
        mujoco.mj_step(peer, data, every)
    return ts.spatial.from_mujoco(model, *map(np.array, zip(*states, strict=True)))
