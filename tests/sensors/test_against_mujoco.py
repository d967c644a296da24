"""Every kind that MuJoCo has too, on one tumbling tree: equal at a state, and converging as dt shrinks."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import torsor as ts
from torsor.model.sensors import SENSOR_KINDS

# By link: its parent, its joint's kind in torsor and in MuJoCo, and its mass
LINKS = {
    "base": (None, "floating", "free", 3.0),
    "upper": ("base", "continuous", "hinge", 1.0),
    "flange": ("upper", "fixed", None, 0.3),
    "ram": ("flange", "prismatic", "slide", 0.5),
    "head": ("ram", "spherical", "ball", 0.4),
    "tail": ("base", "continuous", "hinge", 0.6),
}
ON_SITES = ["accelerometer", "gyro", "velocimeter", "force", "torque", "magnetometer"]
OF_FRAMES = ["framepos", "framequat", "framexaxis", "frameyaxis", "framezaxis", "framelinvel", "frameangvel"]
OF_THE_STEP = ("accelerometer", "force", "torque", "framelinacc", "frameangacc")
PUSH = {"force": (1.0, -2.0, 3.0), "torque": (0.1, 0.2, -0.1)}  # on the ram, whose centre of mass is its origin


def text(numbers):
    return " ".join(map(repr, np.asarray(numbers, float).tolist()))


def placed(position, turn):
    return f'pos="{text(position)}" quat="{text(turn.as_quat(scalar_first=True))}"'


@pytest.fixture(scope="module")
def twins():
    """The same tree and sensors in both engines."""
    rng, builder, bodies, sites = np.random.default_rng(1), ts.ModelBuilder(), {}, {}
    for name, (parent, kind, theirs, mass) in LINKS.items():
        com, moments = rng.normal(0, 0.05, 3) * (name != "ram"), rng.uniform(0.01, 0.015, 3)
        xyz, turn, axis = rng.normal(0, 0.2, 3), Rotation.random(rng=rng), rng.normal(size=3)
        builder.add_link(name, mass=mass, com=com, inertia=moments)
        if parent:
            builder.add_joint(name, kind, parent, name, xyz=xyz, rpy=turn.as_euler("xyz"), axis=axis)
        sites[name] = rng.normal(0, 0.1, 3), Rotation.random(rng=rng)
        bodies[name] = (
            f'<body name="{name}" {placed(xyz, turn)}><site name="{name}" {placed(*sites[name])}/>'
            f'<inertial pos="{text(com)}" mass="{mass}" diaginertia="{text(moments)}"/>'
            + (f'<joint name="{name}" type="{theirs}" axis="{text(axis)}"/>' if theirs else "")
        )
    elements = []

    def add(kind, attributes, **fields):
        builder.add_sensor(name := f"{kind} {len(elements)}", kind, **fields)
        elements.append(f'<{kind} name="{name}" {attributes}/>')

    tail = {"reference_position": sites["tail"][0], "reference_orientation": sites["tail"][1].as_quat()}
    for link in ("upper", "flange", "head"):
        site = {"frame": link, "position": sites[link][0], "orientation": sites[link][1].as_quat()}
        for kind in ON_SITES:
            add(kind, f'site="{link}"', **site)
        for kind in [*OF_FRAMES, "framelinacc", "frameangacc"]:
            add(kind, f'objtype="site" objname="{link}"', **site)
        for kind in ("subtreecom", "subtreelinvel", "subtreeangmom"):
            add(kind, f'body="{link}"', frame=link)
    for kind in OF_FRAMES:
        add(kind, 'objtype="site" objname="head" reftype="site" refname="tail"', **site, reference="tail", **tail)
    add("gyro", 'site="head" cutoff="0.5"', **site, cutoff=0.5)
    for kind, joint in {"jointpos": "ram", "jointvel": "upper", "ballquat": "head", "ballangvel": "head"}.items():
        add(kind, f'joint="{joint}"', joint=joint)
    add("clock", "")

    def nested(name):
        return bodies[name] + "".join(nested(child) for child in LINKS if LINKS[child][0] == name) + "</body>"

    xml = f"<mujoco><worldbody>{nested('base')}</worldbody><sensor>{''.join(elements)}</sensor></mujoco>"
    return builder.build(floating=True), mujoco.MjModel.from_xml_string(xml)


def errors(twins, dt, steps):
    """By sensor, after so many steps from a random state. MuJoCo's come from its Runge-Kutta in short steps."""
    (model, theirs), rng = twins, np.random.default_rng(2)
    simulation, data = ts.Simulation(ts.Scene.from_model(model, dt=dt)), mujoco.MjData(theirs)
    simulation.q, simulation.v = q, v = model.random_configuration(rng), rng.normal(size=model.nv)
    data.qpos, data.qvel = ts.spatial.to_mujoco(model, q, v)
    simulation.set_force("robot/ram", **PUSH)
    data.body("ram").xfrc_applied = [*PUSH["force"], *PUSH["torque"]]
    theirs.opt.timestep, theirs.opt.integrator = 1e-4, mujoco.mjtIntegrator.mjINT_RK4
    simulation.step(steps)
    mujoco.mj_step(theirs, data, round(steps * dt / 1e-4))
    mujoco.mj_forward(theirs, data)
    found = {}
    for name, reading in simulation.sensors.items():
        expected = data.sensor(name).data
        if len(SENSOR_KINDS[name.split()[0]].columns) == 4:
            expected = np.roll(expected, -1) * np.sign(np.roll(expected, -1) @ reading)
        found[name] = np.abs(reading - expected).max()
    assert len(found) == theirs.nsensor
    return found


def test_at_a_state_the_readings_are_mujocos(twins):
    found = errors(twins, 1e-3, 0)
    assert {name: error for name, error in found.items() if error > 1e-12 and not name.startswith(OF_THE_STEP)} == {}


def test_all_converge_to_mujocos(twins):
    """A mean over the last step is half a step behind, so it converges in first order."""
    coarse, fine = errors(twins, 1e-3, 300), errors(twins, 1e-4, 3000)
    for name, error in fine.items():
        assert error < max(coarse[name] / (8 if name.startswith(OF_THE_STEP) else 50), 1e-11), name
        assert error < (5e-3 if name.startswith(OF_THE_STEP) else 1e-6), name
