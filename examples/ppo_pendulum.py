"""Stable-Baselines3's PPO swings up a pendulum whose motor is too weak to lift it. It needs the extra `sb3`."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import torsor as ts
from torsor.integrations.sb3 import VecEnv

WORLDS, EPISODE, DISCOUNT = 64, 200, 0.95


def observe(q, v):
    return np.column_stack([np.cos(q), np.sin(q), v / 8]).astype(np.float32)


def reward(q, v, torque):
    from_upright = (q[:, 0] + np.pi) % (2 * np.pi) - np.pi
    return -(from_upright**2 + 0.1 * v[:, 0] ** 2 + 0.001 * torque[:, 0] ** 2)


def randomize(rng):
    return {"q": rng.uniform(-np.pi, np.pi, 1), "v": rng.uniform(-1, 1, 1)}


def environment():
    builder = ts.ModelBuilder()
    builder.add_link("rod", mass=1, com=(0, 0, 0.5), inertia=1 / 12)
    builder.add_joint("hinge", "continuous", "world", "rod", axis=(0, 1, 0), effort=2)
    scene = ts.Scene(dt=0.01, robot=[{"name": "pendulum", "model": builder.build()}])
    task = {"observe": observe, "reward": reward, "randomize": randomize}
    return VecMonitor(VecEnv(scene, WORLDS, steps_per_action=5, max_episode_steps=EPISODE, **task))


def report(agent):
    env = environment()
    env.seed(1000)
    mean_return, _ = evaluate_policy(agent, env, WORLDS)
    observed = env.reset()
    for _ in range(EPISODE - 1):
        observed = env.step(agent.predict(observed, deterministic=True)[0])[0]
    upright = np.sum(observed[:, 0] > 0.98)
    print(f"after {agent.num_timesteps:,} actions the return is {mean_return:.0f}; {upright} of {WORLDS} end upright")


def main():
    env = VecNormalize(environment(), norm_obs=False, gamma=DISCOUNT)
    agent = PPO("MlpPolicy", env, n_steps=64, batch_size=512, gamma=DISCOUNT, learning_rate=2e-3, seed=0)
    report(agent)
    report(agent.learn(200_000))


if __name__ == "__main__":
    main()
