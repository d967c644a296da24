"""Each reader on seeded mutations of a sound file: it gives a result that can be used, or a `TorsorError`."""

import math
import random
import warnings
from collections import Counter

import numpy as np
import pytest

import torsor as ts
from tests.support.mutations import mutated_archive, mutated_text
from tests.support.scenery import GROUND, ball
from tests.support.urdf_text import inertial, joint, link, one_joint, robot
from torsor.formats.trajectory import read_trajectory

MUTANTS = 400

ORIGIN = '\n<origin xyz="0.1 0 -0.2" rpy="0 0.5 1"/>\n'
AXIS = '<axis xyz="0 3 4"/>\n'
LIMIT = '<limit lower="-1" upper="2" effort="30" velocity="4"/>\n'


def shape(tag: str, geometry: str, material: str = "") -> str:
    return f"\n<{tag}>{ORIGIN}<geometry>\n<{geometry}/>\n</geometry>{material}</{tag}>\n"


URDF = '<?xml version="1.0" encoding="utf-8"?>\n' + robot(
    '<material name="red"><color rgba="1 0 0 1"/></material>',
    link(
        "base", shape("collision", 'box size="1 2 3"'), shape("visual", 'sphere radius="1"', '<material name="red"/>')
    ),
    link("arm", inertial(2, origin='xyz="0.5 0 0" rpy="0 0 1"'), shape("collision", 'cylinder radius="1" length="2"')),
    link("hand", inertial(), shape("visual", 'mesh filename="package://arm/hand.stl" scale="1 -1 1"')),
    link("finger", inertial(), shape("collision", 'capsule radius="0.1" length="0.2"')),
    *(link(name, inertial()) for name in ("tool", "puck", "ball")),
    joint("shoulder", "revolute", "base", "arm", ORIGIN, AXIS, LIMIT, '<rotor inertia="0.1 0.06" gear_ratio="9"/>'),
    joint("wrist", "continuous", "arm", "hand", AXIS, '<dynamics damping="0.1" friction="0.2" armature="0.01"/>'),
    joint("grip", "prismatic", "hand", "finger", LIMIT, '<mimic joint="wrist" multiplier="-2" offset="0.01"/>'),
    joint("flange", "fixed", "hand", "tool", '<origin quat_xyzw="0 0 0.6 0.8"/>'),
    joint("table", "planar", "base", "puck", ORIGIN, AXIS),
    joint("socket", "spherical", "puck", "ball"),
    version="1.1",
)

SCENE = """\
version = 1
dt = 0.002
duration = 2
gravity = [0, 0, -9.81]
sleep = true
impact_law = "coulomb"
air = { pressure = 101325, temperature = 288.15 }
wind = { base = [1, 0, 0], amplitude = [0, 1, 0], frequency = 2 }
[[body]]
name = "ground"
shape = "plane"
friction = 0.8
[[body]]
name = "ball"
shape = "sphere"
radius = 0.1
mass = 1
inertia = [0.1, 0.1, 0.1]
orientation = [0, 0, 0.6, 0.8]
velocity = [1, 0, 0]
restitution = 0.5
area = 0.03
lift_coefficient = 0.2
lift_axis = [0, 1, 0]
group = "toys"
color = [1, 0, 0]
[[body]]
name = "hammer"
density = 700
rpy = [0, 1, 0]
ignore = ["toys"]
[[body.part]]
shape = "capsule"
radius = 0.015
length = 0.3
[[body.part]]
shape = "box"
size = [0.1, 0.03, 0.03]
position = [0, 0, 0.18]
mass = 2
[[robot]]
name = "arm"
file = "arm.urdf"
position = [0, 0, 1]
joints = { j = 0.5 }
kp = 100
kd = [2]
"""


@pytest.fixture(scope="module")
def pendulum():
    return ts.examples.load("double_pendulum")


def assert_survives(read, path, sound: bytes, mutate) -> None:
    """The mutant of a failure is left at `path`."""
    path.write_bytes(sound)
    read(path)
    outcomes = Counter()
    for seed in range(MUTANTS):
        path.write_bytes(mutate(sound, random.Random(seed)))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ts.TorsorWarning)
                read(path)
            outcomes["read"] += 1
        except ts.TorsorError:
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"from the mutant of seed {seed}, in {path}")
            raise
    assert min(outcomes["read"], outcomes["refused"]) > MUTANTS / 20, "the mutations are too mild or too harsh"


def test_urdf(tmp_path):
    def read(path):
        model = ts.load(path)
        assert np.isfinite(model.inertial_parameters).all()
        assert (model.lower_limits < model.upper_limits).all()

    assert_survives(read, tmp_path / "robot.urdf", URDF.encode(), mutated_text)


def test_scene(tmp_path):
    def read(path):
        scene = ts.load_scene(path)
        assert 0 < scene.dt < math.inf
        assert np.isfinite(scene.gravity).all()

    (tmp_path / "arm.urdf").write_text(one_joint(LIMIT))
    assert_survives(read, tmp_path / "scene.toml", SCENE.encode(), mutated_text)


@pytest.mark.parametrize(("delimiter", "point"), [(",", "."), (";", ",")])
def test_trajectory(tmp_path, pendulum, delimiter, point):
    def read(path):
        motion = read_trajectory(path, pendulum)
        assert (np.diff(motion.time) > 0).all()
        assert motion.q.shape == (len(motion.time), 2)
        assert all(np.isfinite(each).all() for each in (motion.time, motion.q, *motion.v.values()))

    first, second = pendulum.joint_names
    header = ["time [s]", first, f"{second} [deg]", f"{first}.v", "note"]
    rows = [[f"{x:.2f}".replace(".", point) for x in (t, 2 * t, 30 - t, 2)] + ["ok"] for t in np.arange(8) / 10]
    text = "\n".join(delimiter.join(row) for row in [["A swing"], header, *rows])
    assert_survives(read, tmp_path / "motion.csv", text.encode(), mutated_text)


def test_recording(tmp_path, pendulum):
    def read(path):
        run = ts.load_recording(path)
        assert f"{len(run['time'])} rows" in repr(run)
        assert all(isinstance(name, str) for key in run for name in run.columns(key))
        run.save(tmp_path / "run.csv")

    ts.simulate(pendulum, 0.003).save(path := tmp_path / "run.npz")
    assert_survives(read, path, path.read_bytes(), mutated_archive)


def test_what_a_recording_holds_to_be_viewed(tmp_path, pendulum):
    def read(path):
        ts.load_recording(path).save(tmp_path / "run.html")

    arm = {"name": "arm", "model": pendulum, "position": [5, 0, 5]}
    scene = ts.Scene(body=[GROUND, ball(position=[0, 0, 0.1])], robot=[arm])
    ts.simulate(scene, 0.003).save(path := tmp_path / "run.npz")
    assert_survives(read, path, path.read_bytes(), mutated_archive)


def test_snapshot(tmp_path, pendulum):
    def read(path):
        state = ts.load_snapshot(path)
        assert 0 <= state.time < math.inf
        simulation.restore(state)
        simulation.step()

    arm = {"name": "arm", "model": pendulum, "position": [5, 0, 5]}
    simulation = ts.Simulation(ts.Scene(body=[GROUND, ball(position=[0, 0, 0.1])], robot=[arm]))
    simulation.set_force(f"arm/{pendulum.frame_names[-1]}", [1, 0, 0])
    simulation.step(3)
    assert simulation.contacts()
    simulation.snapshot().save(path := tmp_path / "state.npz")
    assert_survives(read, path, path.read_bytes(), mutated_archive)
