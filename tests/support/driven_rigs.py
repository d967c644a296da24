"""One mechanism with each kind of force inside it, written once for torsor and once for MuJoCo.

An arm has a hinge, a slider and a ball joint. A finger branches from its first link, and a puck floats beside it.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import mujoco
import numpy as np

import torsor as ts

_XML = """<mujoco><compiler angle="radian" eulerseq="XYZ"/><option {option}/><worldbody>
<site name="post" pos="-.3 .1 .5" euler=".2 .1 0"/>
<body name="upper" {upper}><joint name="hinge" axis="0 1 0" {hinge}/>
  <inertial pos=".2 0 0" mass="1" diaginertia=".02 .03 .04"/><site name="near" pos=".1 .05 .2"/>
  <geom name="drum" type="cylinder" size=".12 1" pos=".3 0 .1" euler="1.4 0 0" contype="0" conaffinity="0"/>
  <geom name="knob" size=".15" pos=".35 .02 .1" contype="0" conaffinity="0"/>
  <site name="above" pos=".3 0 .4"/><site name="within" pos=".33 0 .1"/>
  <body name="fore" pos=".5 0 0" {fore}><joint name="slide" type="slide" axis="1 0 0" {slide}/>
    <inertial pos=".1 0 .02" mass=".7" diaginertia=".01 .015 .02"/><site name="mid" pos=".2 0 .05"/>
    <body name="hand" pos=".3 0 0" {hand}><joint name="ball" type="ball" {ball}/>
      <inertial pos=".05 .02 0" mass=".5" diaginertia=".006 .005 .004"/>
      <site name="tip" pos=".1 .03 .02" euler=".3 -.2 .5"/></body></body>
  <body name="finger" pos=".2 .2 0"><joint name="knuckle" axis="0 0 1" {knuckle}/>
    <inertial pos=".1 0 0" mass=".3" diaginertia=".002 .004 .005"/><site name="nail" pos=".15 .1 0"/></body></body>
<body name="puck" {puck}><joint name="free" type="free" {free}/>
  <inertial pos=".01 0 .02" mass="2" diaginertia=".03 .05 .04"/><site name="hook" pos=".1 0 -.6"/></body>
</worldbody><tendon>{tendons}</tendon><actuator>{actuators}</actuator></mujoco>"""

POST, NEAR = ts.Site("world", (-0.3, 0.1, 0.5), (0.2, 0.1, 0)), ts.Site("upper", (0.1, 0.05, 0.2))
MID, TIP = ts.Site("fore", (0.2, 0, 0.05)), ts.Site("hand", (0.1, 0.03, 0.02), (0.3, -0.2, 0.5))
NAIL, HOOK = ts.Site("finger", (0.15, 0.1, 0)), ts.Site("puck", (0.1, 0, -0.6))
ABOVE, WITHIN = ts.Site("upper", (0.3, 0, 0.4)), ts.Site("upper", (0.33, 0, 0.1))


class Rig(NamedTuple):
    xml: dict[str, str]  # for the blanks above
    add: Callable[[ts.ModelBuilder], None] = lambda _: None
    options: Mapping[str, dict] = MappingProxyType({})  # by link or joint

    def model(self) -> ts.Model:
        b = ts.ModelBuilder()
        for link, mass, com, inertia, joint, kind, parent, placed in [
            ("upper", 1, (0.2, 0, 0), (0.02, 0.03, 0.04), "hinge", "revolute", "world", {"axis": (0, 1, 0)}),
            ("fore", 0.7, (0.1, 0, 0.02), (0.01, 0.015, 0.02), "slide", "prismatic", "upper", {"xyz": (0.5, 0, 0)}),
            ("hand", 0.5, (0.05, 0.02, 0), (0.006, 0.005, 0.004), "ball", "spherical", "fore", {"xyz": (0.3, 0, 0)}),
            ("finger", 0.3, (0.1, 0, 0), (0.002, 0.004, 0.005), "knuckle", "revolute", "upper", _KNUCKLE),
            ("puck", 2, (0.01, 0, 0.02), (0.03, 0.05, 0.04), "free", "floating", "world", {}),
        ]:
            b.add_link(link, mass=mass, com=com, inertia=inertia, **self.options.get(link, {}))
            b.add_joint(joint, kind, parent, link, **placed, **self.options.get(joint, {}))
        self.add(b)
        return b.build()

    def peer(self) -> mujoco.MjModel:
        blanks = "option upper fore hand puck hinge slide ball knuckle free tendons actuators"
        return mujoco.MjModel.from_xml_string(_XML.format(**dict.fromkeys(blanks.split(), "") | self.xml))


_KNUCKLE = {"axis": (0, 0, 1), "xyz": (0.2, 0.2, 0)}


def to_peer(q: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return q[[0, 1, 5, 2, 3, 4, 6, 7, 8, 9, 13, 10, 11, 12]], like_peer(q, v)


def like_peer(q: np.ndarray, like_v: np.ndarray) -> np.ndarray:
    """Velocities or forces, along the last axis, with the puck's linear part first and in world axes."""
    R = ts.spatial.quaternion_to_matrix(q[10:])
    return np.concatenate([like_v[..., :6], like_v[..., 9:] @ R.T, like_v[..., 6:9]], axis=-1)


def _fixed_tendons(b):
    b.add_tendon("sum", joints={"hinge": 0.5, "slide": -2}, stiffness=40, damping=0.6)
    b.add_tendon("across", joints={"slide": 1, "knuckle": 0.3}, stiffness=25, rest=(-0.05, 0.1))
    b.add_actuator("pull", tendon="across", gear=2, kp=8, kd=0.3, force_range=(-4, 3))


def _joint_actuators(b):
    b.add_actuator("motor", joint="hinge", gear=3, control_range=(-0.5, 0.4))
    b.add_actuator("servo", joint="slide", kp=60, kd=4, force_range=(-25, 20))
    b.add_actuator("second", joint="hinge", gain=(2, 0.5, -0.3), bias=(0.2, -9, -0.4))
    b.add_actuator("speed", joint="knuckle", gain=0.2, kd=0.2)
    b.add_actuator("wrist", joint="ball", gear=(0.2, 1, 0), kp=0.4, kd=0.02)
    b.add_actuator("twist", joint="ball", gear=(0.1, 0, 0.2), in_parent=True)
    b.add_actuator("thrust", joint="free", gear=(0.1, 0, 0.2, 1, 2, 3))
    b.add_actuator("spin", joint="free", gear=(0.3, 0.1, 0, 0, 1, 0), in_parent=True, kd=0.5)


def _site_actuators(b):
    b.add_actuator("jet", site=TIP, gear=(0, 0.1, 0, 1, 0, 2))
    b.add_actuator("reach", site=TIP, reference=NAIL, gear=(0, 0, 0, 1, 0.2, 0), kp=5, kd=0.5)
    b.add_actuator("aim", site=TIP, reference=POST, gear=(0.3, 1, 0, 0, 0, 0), kp=0.5)
    b.add_actuator("piston", site=MID, slider=POST, rod_length=1.8, gear=2, kp=3)


def _activations(b):
    b.add_actuator("sum", joint="slide", kp=50, kd=3, activation="integrator", activation_range=(-0.1, 0.05))
    b.add_actuator("lag", joint="hinge", gain=4, activation="filter", time_constant=0.05)
    b.add_actuator("exact", joint="knuckle", kp=2, activation="exact_filter", time_constant=0.03, early=True)


def _wrap(shape, side=None):
    drum = {"radius": 0.12, "xyz": (0.3, 0, 0.1), "rpy": (1.4, 0, 0)}
    place = drum if shape == "cylinder" else {"radius": 0.15, "xyz": (0.35, 0.02, 0.1)}
    return ts.Wrap("upper", shape=shape, side=side, **place)


def _spatial_tendons(b):
    b.add_tendon("block", path=[POST, NEAR, ts.Pulley(2), NEAR, TIP, ts.Pulley(2), NAIL, HOOK], stiffness=30, damping=1)
    b.add_tendon("drum", path=[POST, _wrap("cylinder"), TIP], stiffness=10, rest=1.1)
    b.add_tendon("over", path=[HOOK, _wrap("cylinder", ABOVE), MID], stiffness=5)
    b.add_tendon("knob", path=[POST, _wrap("sphere"), TIP, NAIL], damping=0.5, actuator_force_range=(-1, 0.5))
    b.add_tendon("top", path=[POST, _wrap("sphere", ABOVE), MID], actuator_force_range=(-0.4, 0.3))
    for name, tendon in (("one", "knob"), ("two", "knob"), ("alone", "top")):
        b.add_actuator(name, tendon=tendon, gain=2)


def _rings(b):
    b.add_tendon("ring", path=[POST, _wrap("sphere", WITHIN), HOOK], stiffness=10, rest=1)
    b.add_tendon("tube", path=[HOOK, _wrap("cylinder", WITHIN), TIP], stiffness=10, rest=1)


def _muscles(b):
    b.add_tendon("cord", path=[POST, NEAR, TIP])
    flexor, other = ts.Muscle(30, (1.1, 1.5)), ts.Muscle(2, (-0.3, 0.2), (0.7, 1.2), 0.6, 1.5, 3, 1.1, 1.4)
    b.add_actuator("flexor", tendon="cord", gain=flexor, bias=flexor, activation="muscle")
    b.add_actuator("other", joint="knuckle", gain=other, bias=other, activation="muscle", time_constant=(0.02, 0.05, 1))


RIGS = {
    "springs": Rig(
        {
            "hinge": 'stiffness="20" springref=".3" damping=".2"',
            "slide": 'stiffness="150" springref="-.1"',
            "ball": 'stiffness="2" damping=".01"',
            "free": 'stiffness="6"',
        },
        options={
            "hinge": {"stiffness": 20, "rest": 0.3, "damping": 0.2},
            "slide": {"stiffness": 150, "rest": -0.1},
            "ball": {"stiffness": 2, "damping": 0.01},
            "free": {"stiffness": 6},
        },
    ),
    "fixed tendons": Rig(
        {
            "tendons": """<fixed stiffness="40" damping=".6"><joint joint="hinge" coef=".5"/>
                <joint joint="slide" coef="-2"/></fixed><fixed name="across" stiffness="25" springlength="-.05 .1">
                <joint joint="slide" coef="1"/><joint joint="knuckle" coef=".3"/></fixed>""",
            "actuators": '<position tendon="across" gear="2" kp="8" kv=".3" forcerange="-4 3"/>',
        },
        _fixed_tendons,
    ),
    "joint actuators": Rig(
        {
            "hinge": 'actuatorfrcrange="-3 2"',
            "actuators": """<motor joint="hinge" gear="3" ctrlrange="-.5 .4"/>
                <position joint="slide" kp="60" kv="4" forcerange="-25 20"/>
                <general joint="hinge" gaintype="affine" gainprm="2 .5 -.3" biastype="affine" biasprm=".2 -9 -.4"/>
                <velocity joint="knuckle" kv=".2"/><position joint="ball" gear=".2 1 0" kp=".4" kv=".02"/>
                <motor jointinparent="ball" gear=".1 0 .2"/><motor joint="free" gear="1 2 3 .1 0 .2"/>
                <general jointinparent="free" gear="0 1 0 .3 .1 0" biastype="affine" biasprm="0 0 -.5"/>""",
        },
        _joint_actuators,
        {"hinge": {"actuator_force_range": (-3, 2)}},
    ),
    "site actuators": Rig(
        {
            "actuators": """<motor site="tip" gear="1 0 2 0 .1 0"/>
                <position site="tip" refsite="nail" gear="1 .2 0 0 0 0" kp="5" kv=".5"/>
                <position site="tip" refsite="post" gear="0 0 0 .3 1 0" kp=".5"/>
                <position cranksite="mid" slidersite="post" cranklength="1.8" gear="2" kp="3"/>"""
        },
        _site_actuators,
    ),
    "activations": Rig(
        {
            "actuators": """<intvelocity joint="slide" kp="50" kv="3" actrange="-.1 .05"/>
                <general joint="hinge" gainprm="4" dyntype="filter" dynprm=".05"/>
                <general joint="knuckle" gainprm="2" biastype="affine" biasprm="0 -2" dyntype="filterexact" dynprm=".03"
                actearly="true"/>"""
        },
        _activations,
    ),
    "gravcomp": Rig(
        {
            "upper": 'gravcomp="1"',
            "hand": 'gravcomp="2.5"',
            "puck": 'gravcomp=".9"',
            "hinge": 'actuatorgravcomp="true" actuatorfrcrange="-12 12"',
            "actuators": '<motor joint="hinge" gear="2"/>',
        },
        lambda b: b.add_actuator("motor", joint="hinge", gear=2),
        {
            "upper": {"gravcomp": 1},
            "hand": {"gravcomp": 2.5},
            "puck": {"gravcomp": 0.9},
            "hinge": {"actuator_gravcomp": True, "effort": 12},
        },
    ),
    "fluid": Rig(
        {"option": 'density="300" viscosity=".4" wind=".5 -1 .2"'}, lambda b: b.set_fluid(300, 0.4, (0.5, -1, 0.2))
    ),
    "spatial tendons": Rig(
        {
            "tendons": """<spatial stiffness="30" damping="1"><site site="post"/><site site="near"/>
                <pulley divisor="2"/><site site="near"/><site site="tip"/>
                <pulley divisor="2"/><site site="nail"/><site site="hook"/></spatial>
                <spatial stiffness="10" springlength="1.1"><site site="post"/><geom geom="drum"/><site site="tip"/>
                </spatial><spatial stiffness="5"><site site="hook"/><geom geom="drum" sidesite="above"/>
                <site site="mid"/></spatial><spatial name="knob" damping=".5" actuatorfrcrange="-1 .5"
                actuatorfrclimited="true"><site site="post"/><geom geom="knob"/><site site="tip"/><site site="nail"/>
                </spatial><spatial name="top" actuatorfrcrange="-.4 .3" actuatorfrclimited="true"><site site="post"/>
                <geom geom="knob" sidesite="above"/><site site="mid"/></spatial>""",
            "actuators": "".join(f'<general tendon="{name}" gainprm="2"/>' for name in ("knob", "knob", "top")),
        },
        _spatial_tendons,
    ),
    "rings": Rig(
        {
            "tendons": """<spatial stiffness="10" springlength="1"><site site="post"/>
                <geom geom="knob" sidesite="within"/><site site="hook"/></spatial>
                <spatial stiffness="10" springlength="1"><site site="hook"/>
                <geom geom="drum" sidesite="within"/><site site="tip"/></spatial>"""
        },
        _rings,
    ),
    "muscles": Rig(
        {
            "tendons": '<spatial name="cord"><site site="post"/><site site="near"/><site site="tip"/></spatial>',
            "actuators": """<muscle tendon="cord" force="30" lengthrange="1.1 1.5"/>
                <muscle joint="knuckle" force="2" lengthrange="-.3 .2" range=".7 1.2" lmin=".6" lmax="1.5" vmax="3"
                fpmax="1.1" fvmax="1.4" timeconst=".02 .05" tausmooth="1"/>""",
        },
        _muscles,
    ),
}
