"""Rollouts against a `Simulation`, without contact and with worlds that differ."""

import numpy as np
import pytest

import torsor as ts
from tests.support.random_trees import random_model
from tests.support.robots import load_robot
from tests.support.rollouts import stepped, take_path
from tests.support.scenery import GROUND, G, ball, box


def assert_agree(out, expected, tolerance=1e-9):
    np.testing.assert_allclose(out[0], expected[0], rtol=0, atol=tolerance)
    np.testing.assert_allclose(out[1], expected[1], rtol=0, atol=tolerance)


def assert_like_the_simulator(scene, controls):
    out = ts.rollout(scene, controls)
    assert out.path == "lanes"
    assert_agree((out.q, out.v), stepped(scene, controls), 0)
    return out


@pytest.mark.parametrize("integrator", ["impulse", "rk4"])
def test_an_arm_under_torques(integrator):
    scene = ts.Scene.from_model(load_robot("ur5"), integrator=integrator)
    assert_like_the_simulator(scene, np.random.default_rng(0).normal(size=(400, 6)))


def test_a_mounted_arm_whose_motors_saturate_and_whose_elbow_hits_its_limit():
    model = load_robot("ur5")
    arm = {"name": "arm", "model": model, "position": (1, 2, 3), "rpy": (0.3, 0, 1), "kp": 500, "kd": 5}
    out = assert_like_the_simulator(ts.Scene(robot=[arm]), np.tile([1, -1, 5, 2, 0, 3], (600, 1)))
    assert out.q[:, 2].max() == pytest.approx(model.upper_limits[2], abs=1e-6)


def test_a_floating_robot_with_rotors():
    scene = ts.Scene(robot=[{"name": "dog", "model": ts.examples.load("quadruped", floating=True), "kp": 20, "kd": 1}])
    assert_like_the_simulator(scene, 0.3 * np.sin(np.arange(300)[:, None] * np.linspace(0.01, 0.03, 12)))


@pytest.mark.parametrize("seed", range(3))
def test_random_trees(seed):
    rng = np.random.default_rng(seed)
    scene = ts.Scene.from_model(model := random_model(seed), q=model.random_configuration(rng))
    assert_like_the_simulator(scene, rng.normal(size=(100, len(scene.control_names))))


def test_dry_friction_holds_a_joint_or_lets_it_slip():
    builder = ts.ModelBuilder()
    builder.add_link("block", mass=2.0)
    builder.add_joint("rail", "prismatic", "world", "block", axis=(1, 0, 0), friction=3.0)
    out = ts.rollout(builder.build(), np.array([2.9, 5, -7])[:, None, None] * np.ones((100, 1)), keep="last")
    np.testing.assert_allclose(out.v.ravel(), [0, 0.1, -0.2], atol=1e-12)


@pytest.mark.parametrize("integrator", ["impulse", "rk4"])
def test_bodies_in_gusts_and_a_robot_that_pass_through_each_other(integrator):
    blown = {"area": 0.1, "drag_coefficient": 1, "lift_coefficient": 0.3, "angular_damping": 0.5, "com": (0.01, 0, 0)}
    bodies = [box(size=(0.1, 0.2, 0.3), angular_velocity=(1, 20, 3), **blown), ball(force=(1, 0, 0), torque=(0, 1, 0))]
    scene = ts.Scene(
        integrator=integrator,
        wind={"base": (3, 0, 0), "amplitude": (0, 2, 0), "frequency": 3},
        body=[body | {"group": "ghosts", "ignore": ["ghosts"]} for body in bodies],
        robot=[{"name": "pendulum", "model": ts.examples.load("double_pendulum"), "ignore": ["ghosts"]}],
    )
    assert_like_the_simulator(scene, np.full((300, 2), 0.1))


PATHS = ("lanes", "general")


@pytest.mark.parametrize("path", PATHS)
def test_friction_and_mass_by_world(path, monkeypatch):
    """A box is pushed along the ground with 8 N."""
    take_path(path, monkeypatch)
    scene = ts.Scene(body=[GROUND, box(size=(0.2, 0.2, 0.05), position=(0, 0, 0.025), force=(8, 0, 0))])
    friction, mass = np.array([0.1, 0.4, 0.9]), np.array([[1], [1.5]])
    for given in (friction, {"box": friction**2 / 0.5}):
        out = ts.rollout(scene, steps=100, friction=given, mass_scale=mass, keep="last", contact_forces="box")
        assert out.path == path
        np.testing.assert_allclose(out.v[:, :, 0, 3], 0.1 * np.maximum(8 / mass - friction * G, 0), atol=1e-5)
        np.testing.assert_allclose(out.contact_forces["box"][:, :, 0, 2], np.tile(mass * G, 3), rtol=1e-4)


@pytest.mark.parametrize("path", PATHS)
def test_scales_and_payloads_equal_models_that_were_built_so(path, monkeypatch):
    take_path(path, monkeypatch)

    def scene_of(upper, lower, payload):
        builder = ts.ModelBuilder()
        for name, parent, scale in (("upper", "world", upper), ("lower", "upper", lower)):
            builder.add_link(name, mass=scale, com=(0, 0, -0.2), inertia=0.01 * scale, shapes=[ts.Sphere(0.05)])
            builder.add_joint(name, "continuous", parent, name, axis=(0, 1, 0), xyz=(0, 0, -0.4))
        builder.add_link("tip")
        builder.add_joint("weld", "fixed", "lower", "tip", xyz=(0.1, 0, -0.4), rpy=(0, 1, 0))
        model = builder.build().with_payload("tip", payload, com=(0, 0.1, 0.2))
        return ts.Scene(
            robot=[{"name": "r", "model": model, "q": (1, -1)}], body=[box("far", position=(9, 0, 0.1), fixed=True)]
        )

    controls, scales, payloads = np.ones((200, 2)), np.array([0.5, 2]), np.array([0.3, 1])
    varied = {"mass_scale": {"r": scales, "r/lower": 3}, "payload": {"r/tip": {"mass": payloads, "com": (0, 0.1, 0.2)}}}
    out = ts.rollout(scene_of(1, 1, 0), controls, **varied)
    assert out.path == path
    for k in range(2):
        assert_agree((out.q[k], out.v[k]), stepped(scene_of(scales[k], 3 * scales[k], payloads[k]), controls))


def test_randomising_compiles_nothing(monkeypatch):
    scene = ts.examples.scene("quadruped_landing")
    start = ts.Simulation(scene)
    ts.rollout(scene, steps=1, q=start.q)
    monkeypatch.setattr("torsor.compiler.jit.object_code", None)
    other = ts.examples.scene("quadruped_landing", kp=30).with_settings(dt=0.002, gravity=(0, 0, -3))
    payload = {"quadruped/trunk": [0, 2]}
    out = ts.rollout(other, steps=500, q=start.q, v=start.v, friction=0.3, mass_scale=1.1, payload=payload)
    assert out.q[1, -1, 2] < out.q[0, -1, 2]
