"""The step in float32: the same bits in any company, close to float64, and with a warning far from the origin."""

import numpy as np
import pytest

import torsor as ts
from tests.rollouts.test_same_bits import dog, worlds  # noqa: F401 (a fixture)
from tests.support.rollouts import bits
from tests.support.scenery import GROUND, ball, box
from tests.support.tasks import task
from torsor.compiler import jit
from torsor.integrations.gym import VectorEnv
from torsor.simulation.worlds.stage import Stage

pytestmark = pytest.mark.filterwarnings("ignore:the contact solver did not converge")


@pytest.fixture(scope="module")
def standing():
    return ts.Scene(body=[GROUND], robot=[dog("dog", position=(0, 0, 0.45))], dt=0.002)


def test_a_world_has_the_same_bits_in_any_company(worlds):  # noqa: F811
    scene, controls, q, v, path = worlds
    controls = controls[:, :1].repeat(100, axis=1)
    whole = ts.rollout(scene, controls, q=q, v=v, contact_forces=True, dtype="float32")
    assert (whole.path, whole.diverged.any(), whole.q.dtype, whole.v.dtype) == (path, False, np.float32, np.float32)
    part = ts.rollout(scene, controls[3:], q=q[3:], v=v[3:], contact_forces=True, dtype=np.float32)
    for found, expected in zip(bits(part), bits(whole), strict=True):
        np.testing.assert_array_equal(found.ravel(), expected.reshape(len(q), -1)[3:].ravel())


def test_it_has_twice_the_lanes(standing):
    assert Stage.of(standing).form(4).lanes == 2 * jit.host().lanes


def test_a_robot_that_sways_follows_float64(standing):
    time = np.arange(750)[:, None] * standing.dt
    controls = ts.Simulation(standing).controls + np.sin(6 * time) * np.random.default_rng(0).normal(
        0, 0.05, (9, 1, 12)
    )
    landed = ts.rollout(standing, steps=1000, keep="last").q[0]
    single, double = (
        ts.rollout(standing, controls, q=landed, mass_scale=1.2, dtype=each) for each in ("float32", "float64")
    )
    assert 0 < np.abs(single.q - double.q).max() < 2e-3


def test_drag_and_damping_follow_their_closed_form():
    out = ts.rollout(
        ts.Scene(body=[ball(velocity=(3, 0, 0), damping=2.0)], gravity=(0, 0, 0)), steps=500, dtype="float32"
    )
    np.testing.assert_allclose(out.v[:, 3], 3 * np.exp(-2 * out.time), rtol=1e-5)


def test_worlds_and_environments_have_the_bits_of_a_rollout(standing):
    targets = ts.Simulation(standing).controls + np.random.default_rng(1).normal(0, 0.2, (3, 12))
    expected = ts.rollout(standing, targets[:, None].repeat(150, axis=1), keep="last", dtype="float32")
    lasting, env = (
        ts.Worlds(standing, 3, dtype="float32"),
        VectorEnv(standing, 3, steps_per_action=150, dtype="float32"),
    )
    lasting.step(targets, 150)
    env.reset()
    observation = env.step(targets)[0]
    assert (
        lasting.q.dtype
        == lasting.tau.dtype
        == lasting.contact_forces["ground"].dtype
        == observation.dtype
        == np.float32
    )
    assert env.single_observation_space.dtype == np.float32
    np.testing.assert_array_equal(lasting.q, expected.q[:, 0])
    np.testing.assert_array_equal(observation, np.hstack([expected.q[:, 0], expected.v[:, 0]]))


def test_worlds_start_from_a_snapshot_in_float64():
    simulation = ts.Simulation(ts.Scene(body=[GROUND, box(position=(0, 0, 0.1), velocity=(2, 0, 0))]))
    simulation.step(100)
    lasting = ts.Worlds(simulation.scene, 2, snapshot=simulation.snapshot(), dtype="float32")
    lasting.step(n=100)
    simulation.step(100)
    np.testing.assert_allclose(lasting.q, [simulation.q] * 2, atol=1e-5)


def test_worlds_far_from_the_origin_are_warned_of_once():
    scene = ts.Scene(body=[GROUND, ball(position=(0, 60, 0.1), velocity=(0, 50, 0))])
    ts.rollout(scene, steps=10, dtype="float32")
    ts.rollout(scene, steps=500)
    with pytest.warns(ts.TorsorWarning, match=r"m from the origin.*float64"):
        ts.rollout(scene, steps=500, dtype="float32")
    lasting = ts.Worlds(scene, 2, dtype="float32")
    with pytest.warns(ts.TorsorWarning, match="m from the origin"):
        lasting.step(n=500)
    lasting.step(n=500)


def test_motion_that_rounding_would_swallow_is_warned_of():
    with pytest.warns(ts.TorsorWarning, match=r"3 m from the origin.* 1e-05 s stands still at under 0\.01 m/s"):
        ts.rollout(ts.Scene(body=[ball(position=(3, 0, 0))], dt=1e-5), steps=1, dtype="float32")
    builder = ts.ModelBuilder()
    for link, kind, parent in (("cart", "prismatic", "world"), ("wheel", "continuous", "cart")):
        builder.add_link(link, mass=1, inertia=0.01)
        builder.add_joint(link, kind, parent, link, axis=(1, 0, 0))
    scene = ts.Scene(robot=[{"name": "cart", "model": builder.build()}])
    ts.rollout(scene, steps=1, q=(60, 1000), dtype="float32")
    for q, message in (((100, 0), "100 m from the origin"), ((0, -2000), r"turned to 2e\+03 rad")):
        with pytest.warns(ts.TorsorWarning, match=message):
            ts.rollout(scene, steps=1, q=q, dtype="float32")


def test_a_mass_that_float32_cannot_bear_is_warned_of():
    scene = ts.Scene(body=[GROUND, box("light", position=(0, 0, 0.1)), box(position=(0, 0, 0.3), mass=1e6)])
    lasting = ts.Worlds(scene, 1, dtype="float32")
    for run in (lambda: ts.rollout(scene, steps=2000, dtype="float32"), lambda: lasting.step(n=2000)):
        with pytest.warns(ts.TorsorWarning, match="100,000 times its mass.*float64"):
            run()


@pytest.mark.parametrize("dtype", ["float16", int, None, "double precision", 32])
def test_another_dtype_is_refused(standing, dtype):
    for call in (lambda: ts.rollout(standing, steps=1, dtype=dtype), lambda: ts.Worlds(standing, 1, dtype=dtype)):
        with pytest.raises(ts.TorsorError, match='dtype must be "float64" or "float32"'):
            call()


def test_a_shaken_grasp_keeps_its_cube_in_place():
    """The fingers' friction is several times what the shaking needs, so the cube has no reason to slip or swivel."""
    chosen = task("panda")
    q = ts.rollout(chosen.scene, chosen.controls(32), dtype="float32", keep=1000).q.astype(float)
    hand = ts.frame_pose(chosen.scene.robot[0]["model"], q[..., :8], "panda_hand_tcp")
    in_hand = np.einsum("wtji,wtj->wti", hand[..., :3, :3], q[..., 8:11] - hand[..., :3, 3])
    assert np.linalg.norm(in_hand[:, 1] - in_hand[:, 0], axis=1).max() < 1e-4
