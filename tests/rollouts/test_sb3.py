"""The conventions of Stable-Baselines3's `VecEnv`, on a block whose speed is its impulse."""

import numpy as np
import pytest

import torsor as ts
from tests.support.sb3 import adapter


def blocks(**options):
    builder = ts.ModelBuilder()
    builder.add_link("block", mass=1)
    builder.add_joint("rail", "prismatic", "world", "block")
    return adapter().VecEnv(builder.build(), 3, **options)


def test_an_episode_ends_in_its_last_step_with_its_observation_and_its_reason():
    env = blocks(reward=lambda q, v, u: u[:, 0], terminated=lambda q, v: v[:, 0] > 0.0015, max_episode_steps=2)
    assert env.reset().shape == (3, *env.observation_space.shape)
    seen, rewards, dones, infos = env.step(np.float32([[1], [0.5], [1e20]]))
    assert (dones.tolist(), rewards.dtype, infos[2]["diverged"]) == ([False, False, True], np.float32, True)
    assert "terminal_observation" not in infos[0]
    seen, rewards, dones, infos = env.step(np.float32([[1], [0.5], [1]]))
    assert (dones.tolist(), rewards.tolist()) == ([True, True, False], [1, 0.5, 1])
    assert [info["TimeLimit.truncated"] for info in infos] == [False, True, False]
    np.testing.assert_allclose([info["terminal_observation"][1] for info in infos[:2]], [0.002, 0.001])
    np.testing.assert_allclose(seen[:, 1], [0, 0, 0.001])


def test_a_seed_serves_the_next_reset_only():
    env = blocks(randomize=lambda rng: {"q": rng.normal(size=1)})
    env.seed(5)
    draws = [np.random.default_rng(5 + k).normal(size=2) for k in range(3)]
    np.testing.assert_array_equal(np.transpose([env.reset()[:, 0], env.reset()[:, 0]]), draws)


def test_attributes_are_those_of_the_one_environment():
    env = blocks()
    env.set_attr("level", 2)
    assert env.get_attr("level", [0, 2]) == [2, 2]
    assert env.env_method("close") == [None] * 3
    assert env.env_is_wrapped(object) == [False] * 3
    with pytest.raises(ts.TorsorError, match="share one environment"):
        env.set_attr("level", 3, indices=0)
    with pytest.raises(ts.TorsorError, match="leave autoreset_mode out"):
        blocks(autoreset_mode="NextStep")
