"""Kinematic bodies and conveyors. The contact table has their closed forms, over its sizes and steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.scenery import GROUND, G, ball, box
from torsor.view.mechanics import Mechanics


def slab(name="slab", size=(4, 4, 0.2), **fields):
    return {"name": name, "shape": "box", "size": size, "kinematic": True, "position": (0, 0, -0.1), **fields}


@pytest.mark.parametrize("integrator", ["impulse", "rk4"])
def test_it_keeps_its_velocity_under_gravity_forces_and_drag(integrator):
    spin, start = np.array([3, -2, 9]), Rotation.from_euler("xyz", (0.3, 0.2, 1))
    pushed = {"force": (9, 9, 9), "torque": (1, 2, 3), "damping": 2, "angular_damping": 3, "com": (1, 0, 0)}
    body = slab(orientation=start.as_quat(), velocity=(1, 2, 3), angular_velocity=spin, **pushed)
    run = ts.simulate(ts.Scene(body=[body], dt=0.01, integrator=integrator), 2.0)
    assert_allclose(run["slab/position"][-1], (2, 4, 5.9), atol=1e-12)
    turned = Rotation.from_quat(run["slab/orientation"][-1]) * (Rotation.from_rotvec(2 * spin) * start).inv()
    assert turned.magnitude() < 1e-12
    assert not run["energy"].any()


def test_it_passes_through_what_is_fixed_or_kinematic_and_needs_no_shape():
    bodies = [GROUND, box(fixed=True), slab(velocity=(0, 0, -1)), slab("other"), {"name": "target", "kinematic": True}]
    scene = ts.Scene(body=[*bodies, ball(position=(9, 0, 0.1))])
    simulation = ts.Simulation(scene)
    simulation.step(100)
    assert [(contact.a, contact.b) for contact in simulation.contacts()] == [("ground", "ball")]
    assert simulation.q.shape == (28,)
    assert not ts.in_collision(scene, simulation.q + 0.01 * np.eye(28)[23])
    assert ts.cast_rays(scene, simulation.q, [[1, 1, -5]], [[0, 0, 1]], ignore=["ground"]).distance == pytest.approx(
        4.7
    )


@pytest.mark.parametrize("e", [0, 0.6, 1])
def test_a_fast_thin_bat_sends_a_ball_off_at_one_plus_e_times_its_speed(e):
    bat = slab("bat", (0.01, 1, 1), position=(-1.234, 0, 0), velocity=(50, 0, 0), restitution=e)
    run = ts.simulate(ts.Scene(body=[ball(radius=0.01), bat], gravity=(0, 0, 0), dt=0.004), 0.1)
    assert_allclose(run["ball/velocity"][-1], (50 * (1 + e), 0, 0), atol=1e-4)
    assert (run["ball/position"] - run["bat/position"])[:, 0].min() > 0.015 - 1e-6


def test_a_lift_that_is_steered_at_every_step_adds_its_acceleration_to_the_weight():
    scene = ts.Scene(body=[slab(), box(position=(0, 0, 0.1), mass=2)])
    worlds, acceleration = ts.Worlds(scene, 3), np.array([-4.0, 0.0, 6.0])
    for _ in range(300):
        v = worlds.v
        v[:, 5] += acceleration * scene.dt
        worlds.set(v=v)
        worlds.step()
    assert_allclose(worlds.contact_forces["box"][1:, 2], 2 * (G + acceleration[1:]), rtol=1e-4)
    assert_allclose(worlds.q[:, 9] - worlds.q[:, 2], 0.2, atol=1e-4)
    assert_allclose(worlds.v[:, 5], 0.3 * acceleration)


def test_steering_it_leaves_the_rest_of_the_world_as_it_was():
    stack = [box(f"box{k}", position=(0.02 * k, 0, 0.1 + 0.2 * k)) for k in range(3)]
    scene = ts.Scene(body=[slab(position=(9, 0, 0)), GROUND, *stack])
    steered, left = ts.Simulation(scene), ts.Simulation(scene)
    for k in range(20):
        steered.v = np.r_[0, 0, 0, k, 0, 0, steered.v[6:]]
        steered.q = np.r_[9, k, 0, steered.q[3:]]
        steered.step()
        left.step()
    assert_array_equal(steered.q[7:], left.q[7:])
    assert_allclose(steered.q[:3], (9.019, 19, 0))


def test_a_sleeping_box_wakes_when_its_support_moves():
    simulation = ts.Simulation(ts.Scene(body=[slab(), box(position=(0, 0, 0.1))], sleep=True, dt=0.004))
    simulation.step(250)
    assert simulation._world.view("actors", "asleep")[1]
    simulation.v = 0.5 * np.eye(12)[3]
    simulation.step(250)
    assert simulation.q[7] == pytest.approx(0.5 - 0.5**2 / (2 * 0.5 * G), rel=1e-3)


def test_a_belt_too_slow_to_keep_a_box_awake_still_carries_it():
    scene = ts.Scene(body=[GROUND | {"surface_velocity": (1e-3, 0, 0)}, box(position=(0, 0, 0.1))], sleep=True)
    assert ts.simulate(scene, 2.0)["box/position"][-1, 0] == pytest.approx(2e-3, rel=1e-3)


def test_each_belt_runs_in_its_own_axes_and_only_along_its_surface():
    belts = [
        box(f"belt{k}", (3, 3, 0.2), fixed=True, position=(5 * k, 0, -0.1), rpy=(0, 0, k), surface_velocity=(0.4, 0, 7))
        for k in range(3)
    ]
    q = [[5 * k, 0, 0.1, 0, 0, 0, 1] for k in range(3)]
    out = ts.rollout(ts.Scene(body=[*belts, box()]), steps=300, q=q)
    assert_allclose(out.v[:, -1, 3:], [[0.4 * np.cos(k), 0.4 * np.sin(k), 0] for k in range(3)], atol=1e-5)


def test_a_robot_rides_a_platform_as_it_stands_on_the_ground():
    velocity = np.array([1.0, -0.5, 0.7])
    dog = {"name": "dog", "model": ts.examples.load("quadruped", floating=True), "position": (0, 0, 0.5), "kp": 60}
    still, riding = (
        ts.simulate(ts.Scene(body=[slab(velocity=u)], robot=[dog | {"velocity": u, "kd": 2}], dt=0.004), 2.0)["dog/q"]
        for u in (0 * velocity, velocity)
    )
    assert_allclose(riding[-1, :3] - 2 * velocity, still[-1, :3], atol=1e-4)
    assert still[-1, 2] > 0.2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (slab(fixed=True), "both fixed and kinematic"),
        (GROUND | {"kinematic": True}, "a plane is always fixed"),
        (box(surface_velocity=(1, 0, 0)), "add fixed = true"),
    ],
)
def test_what_cannot_be_meant_is_refused(body, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.Scene(body=[body])


def test_both_viewers_follow_it(tmp_path):
    scene = ts.Scene(body=[slab(velocity=(1, 0, 0)), {"name": "target", "kinematic": True}, ball(position=(0, 0, 0.1))])
    run = ts.simulate(scene, 0.1)
    run.save(tmp_path / "run.npz")
    ts.load_recording(tmp_path / "run.npz").save(tmp_path / "run.html")
    simulation, mechanics = ts.Simulation(scene), Mechanics(scene)
    simulation.step(100)
    state = simulation.q[None], simulation.v[None]
    assert_allclose(mechanics.body_states(*state)[0, 0, :3], (0.1, 0, -0.1))
    assert_allclose(mechanics.series(*state)["energy"], run["energy"][-1:])
    assert mechanics.movable.tolist() == [False, False, True]
