"""Robots in scenes: motors, mounts, and contact with bodies and with themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.massless import massless_wrist
from tests.support.scenery import GROUND, G, ball, box


def slider(axis, mass=2, **options):
    b = ts.ModelBuilder()
    b.add_link("carriage", mass=mass, inertia=0.01, shapes=[ts.Box((0.2, 0.2, 0.2))])
    b.add_joint("rail", "prismatic", "world", "carriage", axis=axis, **options)
    return b.build()


@pytest.mark.parametrize("kp", [200, 1e9])
def test_pd_sags_by_its_load_and_is_stable_however_stiff(kp):
    scene = ts.Scene(robot=[{"name": "lift", "model": slider((0, 0, 1)), "kp": kp, "kd": 40, "joints": {"rail": 0.5}}])
    run = ts.simulate(scene, 3)
    assert run["lift/q"][-1, 0] == pytest.approx(0.5 - 2 * G / kp, abs=1e-9)
    assert run["lift/tau"][-1, 0] == pytest.approx(2 * G, rel=1e-6)


@pytest.mark.parametrize("integrator", ["impulse", "rk4"])
def test_an_effort_limit_clamps_pd(integrator):
    robot = {"name": "cart", "model": slider((1, 0, 0), effort=6), "kp": 1e4, "kd": 2e3}
    run = ts.simulate(ts.Scene(robot=[robot], integrator=integrator), 4, controller=lambda t, q, v: [1])
    assert np.abs(run["cart/tau"]).max() == 6
    assert_allclose(run["cart/v"][:500, 0], 3 * run["time"][:500], atol=1e-9)
    assert run["cart/q"][-1, 0] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("effort", "speed"), [(4, 0), (10, (10 - 0.5 * G) / 3)])
def test_a_robot_pushes_a_box_with_no_more_than_its_effort(effort, speed):
    robot = {
        "name": "ram",
        "model": slider((1, 0, 0), effort=effort),
        "position": [0, 0, 0.15],
        "kp": 1e6,
        "friction": 0,
    }
    scene = ts.Scene(body=[GROUND, box(size=[0.6, 0.6, 0.2], position=[0.4, 0, 0.1])], robot=[robot])
    run = ts.simulate(scene, 1, controller=lambda t, q, v: [5])
    assert run["box/velocity"][-1, 0] == pytest.approx(speed, abs=1e-4)
    assert run["ram/carriage/contact_force"][-1, 0] == pytest.approx(-(effort - 2 * speed), abs=1e-3)


def test_a_joint_limit_holds_a_struck_robot_and_a_heavy_load():
    robot = {"name": "post", "model": slider((0, 0, 1), mass=1, lower=0, upper=1), "joints": {"rail": 0.004}}
    anvil = box(position=[0, 0, 0.2045], velocity=[0, 0, -8], mass=1000)
    run = ts.simulate(ts.Scene(body=[anvil], robot=[robot]), 0.5)
    assert run["post/q"].min() > -1e-5
    assert run["box/contact_force"][-1, 2] == pytest.approx(1000 * G, rel=1e-5)


@pytest.mark.parametrize("e", [0, 1])
def test_a_resting_link_that_is_struck_hard_does_not_tunnel(e):
    b = ts.ModelBuilder()
    b.add_link("bead", mass=1, inertia=1e-5, shapes=[ts.Sphere(0.005)])
    b.add_joint("rail", "prismatic", "world", "bead", axis=(1, 0, 0))
    wall = box("wall", [0.002, 1, 1], position=[0.02, 0, 0], fixed=True)
    shot = ball("shot", 0.005, position=[-0.02, 0, 0], velocity=[200, 0, 0], mass=20, restitution=e)
    scene = ts.Scene(body=[wall, shot], robot=[{"name": "abacus", "model": b.build()}], gravity=[0, 0, 0])
    assert ts.simulate(scene, 0.01)["abacus/q"].max() < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controller": [1]}, r"controller must be a function of \(t, q, v\), got list"),
        ({"progress": True}, "progress must be a function"),
        ({"controller": lambda t, q, v: None if t else [1]}, "at t = 0.001 s, the controller returned None"),
        ({"controller": lambda t, q, v: [1, 2]}, "shape.*a number for each of 'robot/rail'"),
        ({"controller": lambda t, q, v: np.array([np.inf if t else 0])}, "'robot/rail' is inf at t = 0.001 s"),
    ],
)
def test_a_bad_controller_is_told_when_and_what_to_return(options, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.simulate(slider((1, 0, 0)), 0.01, **options)


def test_a_one_link_robot_moves_like_the_free_body():
    b = ts.ModelBuilder()
    b.add_link("shell", mass=1, inertia=0.004, shapes=[ts.Sphere(0.1)])
    start = {"position": [0, 0, 0.6], "velocity": [2, 0, 0], "restitution": 0.5}
    robot = {"name": "bot", "model": b.build(floating=True), **start, "ignore": ["ball"]}
    run = ts.simulate(ts.Scene(body=[GROUND, ball(**start)], robot=[robot]), 1.5)
    assert_allclose(run["bot/q"][:, :3], run["ball/position"], atol=1e-6)
    assert run["bot/v"][-1, 1] * 0.1 == pytest.approx(2 * 5 / 7, rel=1e-6)


def test_a_mounted_robot_feels_gravity_from_where_it_is_mounted():
    model = ts.examples.load("double_pendulum")
    mounted = ts.simulate(
        ts.Scene(robot=[{"name": "robot", "model": model, "position": [1, 2, 3], "rpy": [0, 0.7, 0]}]), 1
    )
    tilted = ts.simulate(model.with_gravity([G * np.sin(0.7), 0, -G * np.cos(0.7)]), 1)
    assert_allclose(mounted["robot/q"], tilted["robot/q"], atol=1e-9)
    assert_allclose(mounted["energy"], tilted["energy"] + 3 * G * model.mass, atol=1e-9)


@pytest.mark.parametrize("self_collision", [False, True])
def test_jaws_of_one_robot_meet_only_if_asked(self_collision):
    b = ts.ModelBuilder()
    for name, x in (("left", -0.3), ("right", 0.3)):
        b.add_link(name, mass=1, inertia=0.004, shapes=[ts.Sphere(0.1)])
        b.add_joint(name, "prismatic", "world", name, xyz=(x, 0, 0))
    scene = ts.Scene(robot=[{"name": "jaws", "model": b.build(), "self_collision": self_collision}])
    run = ts.simulate(scene, 1, controller=lambda t, q, v: [2, -2])
    assert_allclose(run["jaws/q"][-1], [0.2, -0.2] if self_collision else [1, -1], atol=1e-5)


def test_a_force_on_a_link():
    sim = ts.Simulation(ts.Scene(robot=[{"name": "cart", "model": slider((1, 0, 0))}]))
    sim.set_force("cart/carriage", [4, 9, 9])
    sim.step(500)
    assert sim.v == pytest.approx([1])


def test_a_joint_without_inertia_is_named():
    model = massless_wrist()
    with pytest.raises(ts.SingularError, match="joint 'wrist'"):
        ts.simulate(model)


def test_a_robot_without_joints_is_scenery():
    b = ts.ModelBuilder()
    b.add_link("table", mass=9, inertia=1, shapes=[ts.Box((1, 1, 0.1))])
    scene = ts.Scene(
        body=[ball(position=[0, 0, 1])], robot=[{"name": "room", "model": b.build(), "position": [0, 0, 0.5]}]
    )
    run = ts.simulate(scene, 1)
    assert run["ball/position"][-1, 2] == pytest.approx(0.65, abs=1e-5)
    assert run["room/table/contact_force"][-1, 2] == pytest.approx(-G)


@pytest.mark.parametrize("tilt", [0.06, 0.09, 0.12])
def test_a_landing_that_spins_a_link_does_not_drive_its_other_end_into_the_ground(tilt):
    """The higher ball starts the step shielded by the lower one, and needs its row only because of the spin."""
    radius, half = 0.05, 0.1
    b = ts.ModelBuilder()
    balls = [ts.Sphere(radius, xyz=(x, 0, 0)) for x in (-half, half)]
    b.add_link("dumbbell", mass=1, inertia=0.004, shapes=balls)
    start = {"position": [0, 0, radius + half * np.sin(tilt)], "rpy": [0, tilt, 0], "velocity": [0, 0, -8]}
    scene = ts.Scene(
        dt=0.004, body=[GROUND], robot=[{"name": "bar", "model": b.build(floating=True), "friction": 0} | start]
    )
    q = ts.simulate(scene, 0.1)["bar/q"]
    lowest = q[:, 2] - half * np.abs(ts.spatial.quaternion_to_matrix(q[:, 3:])[:, 2, 0]) - radius
    assert lowest.min() > -1e-4


@pytest.mark.parametrize("height", [100, 1.0], ids=["in flight", "landing"])
def test_a_fast_robots_own_links_do_not_sink_into_each_other(height):
    """In flight the slide closes as it would at rest. On landing it closes by the whole travel of a step."""
    b = ts.ModelBuilder()
    b.add_link("foot", mass=1, inertia=0.01, shapes=[ts.Sphere(0.1)])
    b.add_link("between", mass=0.1, inertia=0.001, shapes=[ts.Sphere(0.01, xyz=(0, 0, 1))])
    b.add_link("head", mass=1, inertia=0.01, shapes=[ts.Sphere(0.1)])
    b.add_joint("twist", "continuous", "foot", "between", axis=(0, 0, 1))
    b.add_joint("slide", "prismatic", "between", "head", xyz=(0, 0, 0.2), axis=(0, 0, 1))
    robot = {"name": "pair", "model": b.build(floating=True), "self_collision": True, "joints": {"slide": 0.025}}
    robot |= {"position": [0, 0, height], "velocity": [0, 0, -12]}
    push = [0, -2.0 if height > 1 else 0]
    run = ts.simulate(ts.Scene(dt=0.004, body=[GROUND], robot=[robot]), 0.4, controller=lambda t, q, v: push)
    assert run["pair/q"][:, -1].min() == pytest.approx(0, abs=1e-5)
