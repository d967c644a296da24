"""Points that stick stay in place, others still slide, and torsional and rolling friction hold up to their limits."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.trial import G

GROUND = {"name": "ground", "shape": "plane"}


def turntable(rate, *riders, dt=1e-3):
    """A kinematic disc. Its riders start with its velocity."""
    disc = {"name": "disc", "shape": "cylinder", "radius": 0.5, "length": 0.1, "position": [0, 0, -0.05]}
    disc |= {"kinematic": True, "angular_velocity": [0, 0, rate], "friction": 1.0}
    motion = [
        {"velocity": np.cross([0, 0, rate], rider["position"]), "angular_velocity": [0, 0, rate], "friction": 1.0}
        for rider in riders
    ]
    return ts.Scene(dt=dt, body=[disc, *(rider | own for rider, own in zip(riders, motion, strict=True))])


def cube(name, position, **fields):
    return {"name": name, "shape": "box", "size": [0.04] * 3, "mass": 0.1, "position": position} | fields


def slip_on_disc(run, name):
    place = Rotation.from_quat(run["disc/orientation"]).inv().apply(run[f"{name}/position"])
    return np.linalg.norm(place - place[0], axis=1).max()


@pytest.mark.parametrize("dt", [0.25e-3, 4e-3])
def test_a_cube_stays_on_a_turntable_until_friction_gives_out(dt):
    """It slides once ω² r passes μ g, which is at 7 rad/s."""
    held, thrown = (
        ts.simulate(turntable(rate, cube("cube", [0.2, 0, 0.02]), dt=dt), 3, None, 25) for rate in (6.5, 7.3)
    )
    assert slip_on_disc(held, "cube") < 5e-5
    assert slip_on_disc(thrown, "cube") > 0.1


def test_a_heavy_cube_on_a_light_one_and_a_lying_cylinder_stay_on_a_turntable():
    log = {"name": "log", "shape": "cylinder", "radius": 0.02, "length": 0.1, "mass": 0.2, "rolling_friction": 0.005}
    log |= {"position": [-0.2, 0, 0.02], "rpy": [0, np.pi / 2, 0]}
    run = ts.simulate(
        turntable(3, cube("light", [0.2, 0, 0.02]), cube("heavy", [0.2, 0, 0.06], mass=30), log), 10, None, 50
    )
    assert max(slip_on_disc(run, name) for name in ("light", "heavy", "log")) < 5e-5


def test_anchors_are_in_a_snapshot():
    simulation = ts.Simulation(turntable(4, cube("cube", [0.2, 0, 0.02], torsional_friction=0.01)))
    simulation.step(101)
    copy = pickle.loads(pickle.dumps(simulation))
    simulation.step(100), copy.step(100)
    assert_array_equal(copy.q, simulation.q)


def test_a_box_that_is_pushed_very_slowly_is_not_held_back():
    speed, pusher = 2e-5, {"name": "pusher", "shape": "sphere", "radius": 0.01, "kinematic": True, "friction": 0}
    pusher |= {"position": [-0.03, 0, 0.011], "velocity": [speed, 0, 0]}
    run = ts.simulate(ts.Scene(dt=4e-3, body=[GROUND, pusher, cube("cube", [0, 0, 0.02])]), 50, None, 100)
    assert run["cube/position"][-1, 0] == pytest.approx(50 * speed, rel=1e-2)


def test_resting_boxes_that_overlap_are_parted_although_they_stick_to_the_turntable():
    run = ts.simulate(turntable(2, cube("inner", [0.1, 0, 0.02]), cube("outer", [0.137, 0, 0.02])), 0.5)
    assert np.linalg.norm(run["outer/position"][-1] - run["inner/position"][-1]) == pytest.approx(0.04, abs=1e-5)
    assert_allclose(run["outer/position"][:, 2], 0.02, atol=1e-5)


@pytest.mark.parametrize("slope", [0.09, 0.11])
def test_rolling_friction_holds_a_ball_on_a_slope_up_to_c_over_r(slope):
    """Beyond that it rolls at 5/7 g (sin θ - c cos θ / r)."""
    angle, ball = (
        np.arctan(slope),
        {"name": "ball", "shape": "sphere", "radius": 0.1, "mass": 2, "position": [0, 0, 0.1]},
    )
    gravity = G * np.array([np.sin(angle), 0, -np.cos(angle)])
    run = ts.simulate(ts.Scene(gravity=gravity, body=[GROUND | {"rolling_friction": 0.01}, ball]), 1)
    expected = max(5 / 7 * G * (np.sin(angle) - 0.1 * np.cos(angle)), 0)
    assert run["ball/velocity"][-1, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("torque", [0.15, 0.3])
def test_a_robot_link_has_the_torsional_friction_of_its_file(tmp_path, torque):
    """A drill of 2 kg stands on its round tip. The ground resists its motor with c m g."""
    inertial = '<inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
    (
        tmp_path / "drill.urdf"
    ).write_text(f"""<robot name="drill"><link name="stand"/><link name="slide">{inertial}</link>
        <link name="bit">{inertial}<collision><geometry><sphere radius="0.05"/></geometry></collision>
            <contact><spinning_friction value="0.01"/></contact></link>
        <joint name="feed" type="prismatic"><parent link="stand"/><child link="slide"/><origin xyz="0 0 0.05"/>
            <axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="10" velocity="1"/></joint>
        <joint name="spindle" type="continuous"><parent link="slide"/><child link="bit"/><axis xyz="0 0 1"/></joint>
        </robot>""")
    scene = ts.Scene(body=[GROUND], robot=[{"name": "drill", "file": tmp_path / "drill.urdf"}])
    run = ts.simulate(scene, 0.5, lambda t, q, v: [0, torque])
    assert run["drill/v"][-1, 1] == pytest.approx(max(torque - 0.01 * 2 * G, 0) / 0.01 * 0.5, abs=1e-5)
