"""The vector environment, with Gymnasium's own `SyncVectorEnv` over single simulations as the peer."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

import torsor as ts
from tests.support.rollouts import take_path
from tests.support.scenery import GROUND, G, box
from torsor.integrations.gym import Task, VectorEnv

COUNT, HOLD, LONGEST = 6, 20, 7


def pendulum(obstacles=()):
    robot = {"name": "r", "model": ts.examples.load("double_pendulum")}
    return ts.Scene(robot=[robot], body=obstacles)


def randomize(rng):
    return {"q": rng.uniform(-0.5, 0.5, 2), "v": rng.normal(size=2)}


def reward(q, v, action):
    return q[..., 0] - action[..., 1]


def terminated(q, v):
    return abs(q[..., 1]) > 0.5


class Single(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float64)

    def __init__(self, scene):
        self.simulation = ts.Simulation(scene)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.simulation.q, self.simulation.v = randomize(self.np_random).values()
        return np.append(self.simulation.q, self.simulation.v), {}

    def step(self, action):
        self.simulation.controls = action
        self.simulation.step(HOLD)
        q, v = self.simulation.q, self.simulation.v
        return np.append(q, v), reward(q, v, action), bool(terminated(q, v)), False, {}


@pytest.mark.parametrize("path", ["lanes", "general"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_autoreset_and_seeding_are_those_of_gymnasium(mode, path, monkeypatch):
    take_path(path, monkeypatch)
    scene = pendulum([box(position=(9, 0, 0), fixed=True)] if path == "general" else [])
    task = {"reward": reward, "terminated": terminated, "randomize": randomize}
    ours = VectorEnv(scene, COUNT, **task, steps_per_action=HOLD, max_episode_steps=LONGEST, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: gymnasium.wrappers.TimeLimit(Single(scene), LONGEST)] * COUNT, autoreset_mode=mode)
    assert (ours.path, ours.metadata["autoreset_mode"]) == (path, mode)
    rng, ends = np.random.default_rng(0), np.zeros(2)
    for seed in (3, None, [9, None, 1, 1, 0, 4]):
        np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
        for action in rng.uniform(-1, 1, (20, COUNT, 2)):
            (*found, info), (*expected, their_info) = ours.step(action), theirs.step(action)
            assert found[0] in ours.observation_space
            for mine, other in zip(found, expected, strict=True):
                assert mine.dtype == other.dtype
                np.testing.assert_allclose(mine, other, rtol=0, atol=1e-9)
            assert info.keys() == their_info.keys()
            if info:
                assert data_equivalence(info["_final_obs"], their_info["_final_obs"])
                final = [np.stack(each["final_obs"][info["_final_obs"]]) for each in (info, their_info)]
                np.testing.assert_allclose(*final, rtol=0, atol=1e-9)
            ends += found[2].sum(), found[3].sum()
            if mode is AutoresetMode.DISABLED and (mask := found[2] | found[3]).any():
                restarted = [env.reset(options={"reset_mask": mask})[0] for env in (ours, theirs)]
                np.testing.assert_allclose(*restarted, rtol=0, atol=1e-9)
    assert ends.all()


def test_a_quadruped_with_random_masses_under_gymnasiums_wrappers():
    scene = ts.examples.scene("quadruped_landing", height=0)
    model, feet = scene._setup.robots[0].model, [f"quadruped/{leg}_foot" for leg in ("FL", "FR", "RL", "RR")]
    env = VectorEnv(
        scene,
        5,
        reward=ts.compile(lambda q, v, u, forces: forces[:, 2].sum() / G, 19, 18, 12, (4, 3)),
        observe=lambda q, v, forces: q[:, 2:],
        randomize=lambda rng: {"payload": {"quadruped/trunk": rng.uniform(0, 3)}},
        contact_forces=feet,
        steps_per_action=1000,
    )
    np.testing.assert_array_equal(env.single_action_space.high, model.upper_limits[7:])
    assert env.action_space.sample().shape == (5, 12)
    wrapped = RecordEpisodeStatistics(NormalizeObservation(env))
    assert wrapped.reset(seed=0)[0].shape == (5, 17)
    *_, (_, carried, _, truncated, info) = (wrapped.step(np.zeros((5, 12))) for _ in range(3))
    payloads = np.array([np.random.default_rng(k).uniform(0, 3) for k in range(5)])
    np.testing.assert_allclose(carried, model.mass + payloads, rtol=1e-3)
    assert truncated.all()
    assert (info["episode"]["l"] == 3).all()


def test_a_world_that_diverges_ends_its_episode():
    builder = ts.ModelBuilder()
    builder.add_link("block", mass=1)
    builder.add_joint("rail", "prismatic", "world", "block")
    env = VectorEnv(builder.build(), 3)
    env.reset()
    _, _, ended, _, info = env.step([[1], [1e20], [1]])
    assert ended.tolist() == info["diverged"].tolist() == [False, True, False]
    np.testing.assert_allclose(env.step(np.ones((3, 1)))[0][:, 1], [0.002, 0, 0.002])
    np.testing.assert_allclose(env.step(np.ones((3, 1)))[0][:, 1], [0.003, 0.001, 0.003])


def test_misuse_names_its_cause():
    env = VectorEnv(ts.Scene(body=[GROUND, box()]), 2, reward=lambda q, v, u: 0, randomize=lambda rng: {"mass": 1})
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros((2, 0)))
    with pytest.raises(ts.TorsorError, match="any of the keys"):
        env.reset()
    with pytest.raises(ts.TorsorError, match="a list of 2"):
        env.reset(seed=[1])
    env = VectorEnv(pendulum(), 2, reward=lambda q, v, u: 0)
    env.reset()
    with pytest.raises(ts.TorsorError, match=r"actions must have shape \(2, 2\)"):
        env.step(np.zeros(2))
    with pytest.raises(ts.TorsorError, match=r"the reward must have shape \(2,\)"):
        env.step(np.zeros((2, 2)))
    with pytest.raises(TypeError, match="make another"):
        copy.deepcopy(env)


@pytest.mark.parametrize(
    ("draw", "message"), [({"q": 0.1}, r"q must have shape \(..., 2\)"), ({"mass_scale": [1, 2]}, "of one world")]
)
def test_randomize_must_describe_one_world(draw, message):
    with pytest.raises(ts.TorsorError, match=message):
        VectorEnv(pendulum(), 2, randomize=lambda rng: draw).reset()


def slider(**limits):
    builder = ts.ModelBuilder()
    builder.add_link("block", mass=1)
    builder.add_joint("rail", "prismatic", "world", "block", **limits)
    return builder.build()


class Chase(Task):
    """The block has a goal and a mass of its own, and is pushed by the sum of the action's three entries."""

    def __init__(self):
        self.goal, self.mass = np.zeros(COUNT), np.ones(COUNT)

    def reset(self, env, mask):
        self.goal[mask], self.mass[mask] = env.np_random.uniform(1, 2, (2, mask.sum()))
        env.worlds.set(mask, mass_scale=self.mass)

    def step(self, env):
        env.worlds.step([0], env.steps_per_action, feedforward=env.action.sum(axis=1, keepdims=True))

    def reward(self, env):
        return (env.action - env.previous_action)[:, 0]

    def terminated(self, env):
        return env.action[:, 1] > 0

    def observe(self, env):
        return np.column_stack([self.goal, env.worlds.v[:, 0] * self.mass, env.was_reset]).astype(np.float32)


def test_a_task_has_the_worlds_the_last_action_and_which_were_reset():
    env = VectorEnv(slider(), COUNT, task=Chase(), action_bounds=(-1, [1, 1, 2]), autoreset_mode="SameStep")
    first, _ = env.reset(seed=4)
    assert (env.action_space.shape, first.dtype, first[:, 2].all()) == ((COUNT, 3), np.float32, True)
    ends = np.arange(COUNT) < 2
    env.step(np.tile([0.25, 0, 1], (COUNT, 1)))
    seen, reward, terminated, _, info = env.step(np.column_stack([np.ones(COUNT), ends, np.zeros(COUNT)]))
    assert seen in env.observation_space
    assert (reward == 0.75).all()
    assert terminated.tolist() == seen[:, 2].tolist() == (seen[:, 0] != first[:, 0]).tolist() == ends.tolist()
    np.testing.assert_allclose(seen[:, 1], np.where(ends, 0, 0.00225), rtol=1e-6)  # the impulse so far
    np.testing.assert_allclose(info["final_obs"][0][1], 0.00325, rtol=1e-6)
    np.testing.assert_array_equal(env.step(np.zeros((COUNT, 3)))[1], np.where(ends, 0, -1))
    np.testing.assert_array_equal(env.reset(seed=4)[0], first)
    np.testing.assert_array_equal(*(env.reset(seed=list(range(COUNT)))[0] for _ in range(2)))


def test_functions_cannot_change_the_state_or_the_callers_action():
    def vandal(q, v, action):
        q[:] = v[:] = action[:] = 7
        return np.zeros(2)

    envs, action = [VectorEnv(pendulum(), 2, reward=each) for each in (vandal, None)], np.ones((2, 2))
    for env in envs:
        env.reset()
        env.step(action)
    np.testing.assert_array_equal(*(env.step(action)[0] for env in envs))
    assert (action == 1).all()


def test_randomize_gives_each_world_its_gains():
    env = VectorEnv(pendulum(), 2, randomize=lambda rng: {"kp": rng.uniform(5, 9), "kd": [0, 1]}, steps_per_action=9)
    env.reset(seed=0)
    kp = [[np.random.default_rng(k).uniform(5, 9)] for k in range(2)]
    expected = ts.rollout(env.scene, np.ones((9, 2)), kp=kp, kd=[0, 1]).q[:, -1]
    np.testing.assert_array_equal(env.step(np.ones((2, 2)))[0][:, :2], expected)


@pytest.mark.parametrize(
    ("limits", "kp", "bounds"),
    [({}, 0, (-1, 1)), ({"effort": 5}, 0, (-5, 5)), ({}, 9, (-np.pi, np.pi)), ({"upper": 1}, 9, (1 - 2 * np.pi, 1))],
)
def test_the_action_space_is_always_bounded(limits, kp, bounds):
    space = VectorEnv(ts.Scene(robot=[{"name": "r", "model": slider(**limits), "kp": kp}]), 1).single_action_space
    assert (*space.low, *space.high) == bounds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"action_bounds": (-np.inf, 1)}, "must be finite"),
        ({"action_bounds": (0, [1, 1, 1])}, "a row of 2"),
        ({"action_bounds": (1, 0)}, "above its high"),
        ({"action_bounds": 1}, "a pair"),
        ({"task": Task}, "an instance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ts.TorsorError, match=message):
        VectorEnv(pendulum(), 2, **options)
