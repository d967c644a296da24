"""Batches, bad input, and the examples."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import torsor as ts
from tests.support.gradient_scenes import arm_sliding
from tests.support.scenery import GROUND, G, ball, box

EXAMPLES = Path(__file__).parents[2] / "examples"
FIELDS = ("cost", "controls", "q", "v", "friction", "mass_scale")


@pytest.fixture(scope="module")
def arm():
    return arm_sliding(np.random.default_rng(0)), ts.compile(lambda q, v, u: q[0] ** 2 + u @ v, 3, 3, 3)


def test_a_state_gives_the_same_bits_alone_and_in_a_batch(arm):
    (scene, _), rng = arm, np.random.default_rng(1)
    v, controls = rng.normal(size=(2, 1, 3)), rng.normal(size=(300, 3))
    A, B = ts.linearize_step(scene, v=v, controls=controls)
    assert (A.shape, B.shape) == ((2, 300, 6, 6), (2, 300, 6, 3))
    for found, alone in zip((A, B), ts.linearize_step(scene, None, v[1, 0], controls[299]), strict=True):
        np.testing.assert_array_equal(found[1, 299], alone)


def test_a_world_gives_the_same_bits_alone_and_in_a_batch(arm):
    (scene, cost), rng = arm, np.random.default_rng(1)
    controls, scale = rng.normal(size=(40, 30, 3)), rng.uniform(0.5, 2, 40)
    batch = ts.rollout_gradient(scene, controls, cost, mass_scale=scale)
    alone = ts.rollout_gradient(scene, controls[-1], cost, mass_scale=scale[-1])
    assert [getattr(batch, name).shape for name in FIELDS] == [(40,), (40, 30, 3), (40, 3), (40, 3), (40,), (40,)]
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(batch, name)[-1], getattr(alone, name))


@pytest.mark.parametrize("others", [{}, {"payload": {"arm/link1": 3.0}, "com": {"arm/link2": (0.1, 0.05, 0)}}])
def test_the_scale_of_mass_is_the_number_that_is_given(arm, others):
    (scene, cost), controls = arm, np.ones((10, 3))
    ahead, behind = ts.rollout(scene, controls, cost=cost, mass_scale=[2 + 1e-6, 2 - 1e-6], **others).cost
    g = ts.rollout_gradient(scene, controls, cost, mass_scale=2, **others)
    assert g.mass_scale == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_no_steps_and_no_worlds(arm):
    scene, cost = arm
    assert not ts.rollout_gradient(scene, np.zeros((0, 3)), cost).q.any()
    assert ts.rollout_gradient(scene, np.zeros((0, 5, 3)), cost).controls.shape == (0, 5, 3)
    assert ts.linearize_step(scene, np.zeros((0, 3)))[0].shape == (0, 6, 6)


def test_a_world_that_diverges_spoils_no_other(arm):
    (scene, cost), controls = arm, np.ones((3, 5, 3))
    controls[1, 2] = 1e200
    g = ts.rollout_gradient(scene, controls, cost)
    assert g.diverged.tolist() == [False, True, False]
    assert g.cost[1] == np.inf
    assert np.isnan(g.controls[1]).all()
    np.testing.assert_array_equal(g.controls[0], g.controls[2])
    with pytest.raises(ts.TorsorError, match=r"the step diverges \(batch row 1\)"):
        ts.linearize_step(scene, controls=controls[:, 2])


def test_a_motion_that_rigid_bodies_leave_open_is_warned_of():
    """A spinning box lands flat. Which corners take the blow decides how much of its spin friction takes."""
    landing = {"position": (0, 0, 0.051), "velocity": (3, 0, -1), "angular_velocity": (0, 0, 20), "restitution": 0.5}
    scene = ts.Scene(dt=0.002, body=[GROUND, box(size=(0.3, 0.2, 0.1), **landing)])
    with pytest.warns(ts.TorsorWarning, match="how sliding contacts share their load"):
        ts.linearize_step(scene)
    with pytest.warns(ts.TorsorWarning, match="how sliding contacts share their load"):
        g = ts.rollout_gradient(scene, None, ts.compile(lambda q, v, u: v[2], 7, 6, 0), steps=3, friction=0.2)
    assert g.indeterminate == 1


def test_bad_input_is_named(arm):
    scene, _ = arm
    with pytest.raises(ts.TorsorError, match="controls"):
        ts.linearize_step(scene, controls=[1, 2])
    with pytest.raises(ts.TorsorError, match=r"cost must come from torsor\.compile\(f, 3, 3, 3\)"):
        ts.rollout_gradient(scene, np.zeros((5, 3)), None)
    with pytest.raises(ts.TorsorError, match="in the cost"):
        ts.rollout_gradient(scene, np.zeros((5, 3)), ts.compile(lambda q, v, u: np.log(u[0]), 3, 3, 3))


def test_a_cost_may_read_contact_forces_but_no_sensors():
    """A sliding ball's force is m g (-μ, 0, 1)."""
    cost = ts.compile(lambda q, v, u, force: force[2] - force[0], 7, 6, 0, force=3)
    gyro = {"name": "gyro", "kind": "gyro", "frame": "ball"}
    scene = ts.Scene(body=[GROUND, ball(position=(0, 0, 0.1), velocity=(2, 0, 0))], sensor=[gyro])
    g = ts.rollout_gradient(scene, None, cost, steps=3, friction=0.5, cost_inputs={"force": "ball/contact_force"})
    np.testing.assert_allclose([g.cost, g.friction, g.mass_scale], 3 * G * np.array([1.5, 1, 1.5]), rtol=1e-6)
    with pytest.raises(ts.TorsorError, match="'sensor/gyro', but sensors have no derivatives"):
        ts.rollout_gradient(scene, None, cost, steps=3, cost_inputs={"force": "sensor/gyro"})


def test_ilqr_finds_a_jump():
    body, foot = runpy.run_path(str(EXAMPLES / "ilqr_jump.py"))["main"]()
    assert body == pytest.approx(0.7, abs=0.03)
    assert foot > 0.2


def test_descent_finds_the_friction_of_a_slide():
    assert runpy.run_path(str(EXAMPLES / "friction_from_slide.py"))["main"]() == pytest.approx(0.37, abs=0.002)
