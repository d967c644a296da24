"""A quadruped learns to follow velocity commands over rough ground, under pushes. It learns with NumPy alone.

The policy is linear and starts at zero, which is standing still. It is given a trot's timing, but no motion of the
legs. It learns by the natural policy gradient: worlds come in pairs that differ only in the sign of the jitter on their
actions, so each is the other's baseline. Give a file name and a number of iterations in place of walk.html and 70.
"""

import sys

import numpy as np

import torsor as ts
from torsor.integrations.gym import Task, VectorEnv  # the extra `gym`

DT, HOLD = 0.004, 5  # the policy acts every 20 ms
EPISODE, COMMAND = 150, 75  # actions
STRIDE_TIME, HEIGHT = 0.4, 0.3  # s, m
FASTEST = np.array([0.8, 0.4, 1.0])  # commands: forward and leftward in m/s, and turning in rad/s
TOUR = np.array([(0.7, 0, 0), (0.5, 0, 0.8), (0, 0.35, 0), (-0.5, 0, 0), (0, 0, -1), (0.7, 0, 0)])  # 2 s each
FEET = [f"dog/{leg}_foot" for leg in ("FL", "FR", "RL", "RR")]
SIDE, TROT = np.array([1, -1, 1, -1]), np.array([0, np.pi, np.pi, 0])  # each leg's mirror, and its lag
SCAN = [(x, y, 0) for y in (0.12, -0.12) for x in np.linspace(-0.4, 0.4, 5)]  # a row of rays on each side
WEIGHTS = (2, 50, 3)  # for the front and the rear legs: from features to joints


def rough_scene(seed=0):
    """Bumps of up to 4 cm, 20 cm apart, on hills of up to 20 cm."""
    rng, x = np.random.default_rng(seed), np.linspace(-8, 8, 81)
    heights = rng.uniform(-0.02, 0.02, (81, 81)) + 0.1 * np.outer(np.sin(x), np.sin(0.8 * x))
    ground = {"name": "ground", "shape": "heightfield", "size": (16, 16), "heights": heights}
    dog = {"name": "dog", "model": ts.examples.load("quadruped", floating=True), "position": (0, 0, 0.35)}
    sensors = [
        {"name": "velocity", "kind": "velocity", "frame": "dog/trunk"},
        {"name": "gyro", "kind": "gyro", "frame": "dog/trunk"},
        {"name": "up", "kind": "framezaxis", "frame": "ground", "reference": "dog/trunk"},
        {"name": "scan", "kind": "rays", "frame": "dog/trunk", "origins": SCAN, "directions": (0, 0, -1)}
        | {"level": True, "cutoff": 1},
    ]
    return ts.Scene(dt=DT, body=[ground], robot=[dog | {"kp": 40, "kd": 1}], sensor=sensors)


def measured(sensors):  # what a command asks for
    return np.column_stack([sensors["velocity"][:, :2], sensors["gyro"][:, 2]])


def features(sensors, command, time):
    """(worlds, front or rear, left or right, features). A right leg sees the world in a mirror."""
    phase, scan = 2 * np.pi * time[:, None] / STRIDE_TIME + TROT, sensors["scan"] - HEIGHT
    clock = np.stack([np.ones_like(phase), np.sin(phase), np.cos(phase), np.maximum(np.sin(phase), 0)], axis=2)
    mirror = np.column_stack([np.ones(4), SIDE, SIDE])
    drive = [clock[..., :1], 1.5 * command[:, None] * mirror, 1.5 * (measured(sensors) - command)[:, None] * mirror]
    tilt = np.hstack([5 * sensors["up"][:, :2], 0.3 * sensors["gyro"][:, 1::-1]])[:, None] * mirror[:, [0, 1, 0, 1]]
    height = np.column_stack([10 * scan.mean(axis=1), sensors["velocity"][:, 2]])[:, None].repeat(4, axis=1)
    bumps = 10 * (scan - scan.mean(axis=1, keepdims=True)).reshape(-1, 2, 5)[:, [0, 1, 0, 1]]
    products = [(clock, np.concatenate(drive, axis=2)), (clock[..., :2], np.concatenate([tilt, height, bumps], axis=2))]
    return np.concatenate([(a[..., None] * b[:, :, None]).reshape(len(a), 2, 2, -1) for a, b in products], axis=3)


def act(weights, observed, jitter=0):
    """The joints' targets. A right leg's abduction is mirrored."""
    return ((observed @ weights + jitter) * [(1, 1, 1), (-1, 1, 1)]).reshape(-1, 12).clip(-1, 1)


class Walk(Task):
    command, count = np.zeros(3), 0

    def draw(self, env, low, high, *shape):
        """The same for both worlds of a pair."""
        return env.np_random.uniform(low, high, (env.num_envs // 2, *shape)).repeat(2, axis=0)

    def reset(self, env, mask):
        q, turn = env.worlds.q, self.draw(env, 0, np.pi)
        q[:, :2], q[:, 5], q[:, 6] = self.draw(env, -4, 4, 2), np.sin(turn), np.cos(turn)
        masses = {"mass_scale": self.draw(env, 0.85, 1.15), "payload": {"dog/trunk": self.draw(env, 0, 1.5)}}
        env.worlds.set(mask, q=q, friction=self.draw(env, 0.5, 1.2), kp=self.draw(env, 34, 46, 1), **masses)
        q[:, 2] += self.draw(env, 0.32, 0.36) - env.worlds.sensors["scan"][:, [1, 3, 6, 8]].min(axis=1)
        env.worlds.set(mask, q=q)
        self.command = np.where(mask[:, None], self.draw(env, -FASTEST, FASTEST, 3), self.command)
        self.sensors, self.count = env.worlds.sensors, 0 if mask.all() else self.count

    def step(self, env):
        self.count += 1
        if self.count % COMMAND == 0:
            self.command = self.draw(env, -FASTEST, FASTEST, 3)
        if self.count % 50 in (25, 30):  # a push of 0.1 s every second
            env.worlds.set_force("dog/trunk", self.draw(env, -30, 30, 3) * (self.count % 50 == 25))
        env.worlds.step(env.action, HOLD)
        self.sensors = env.worlds.sensors

    def reward(self, env):
        sensors, forces = self.sensors, env.worlds.contact_forces
        swing = np.maximum(np.sin(2 * np.pi * env.worlds.time[:, None] / STRIDE_TIME + TROT), 0)
        loads = np.linalg.norm([forces[foot] for foot in FEET], axis=2).T
        cost = (measured(sensors) - self.command) ** 2 @ (4, 4, 1) + 2 * (swing * np.tanh(loads / 20)).mean(axis=1)
        cost += 20 * (1 - sensors["up"][:, 2]) + 100 * (sensors["scan"].mean(axis=1) - HEIGHT) ** 2
        return -np.log(1 + cost + 5e-4 * (env.worlds.tau**2).sum(axis=1))

    def terminated(self, env):
        return self.sensors["up"][:, 2] < 0.7

    def observe(self, env):
        return features(self.sensors, self.command, env.worlds.time)


def train(scene, iterations, pairs=64, noise=0.08, stride=0.05):
    task, rng, weights, twins = Walk(), np.random.default_rng(0), np.zeros(WEIGHTS), np.tile([1, -1], pairs)
    env = VectorEnv(scene, 2 * pairs, task=task, contact_forces=FEET, steps_per_action=HOLD, action_bounds=(-1, 1))
    later = np.triu(0.94 ** np.abs(np.subtract.outer(range(EPISODE), range(EPISODE))))  # discounts what follows a step
    for iteration in range(iterations):
        jitter = rng.normal(size=(EPISODE, pairs, 2, 2, 3)).repeat(2, axis=1) * twins[:, None, None, None]
        seen, rewards = [env.reset(seed=iteration)[0]], []
        for step in range(EPISODE):
            observed, reward, fell, *_ = env.step(act(weights, seen[-1], noise * jitter[step]))
            seen, rewards = [*seen, observed], [*rewards, reward - 20 * fell]
        returns = later @ np.array(rewards)
        lead = (returns[:, ::2] - returns[:, 1::2]).repeat(2, axis=1) * twins
        gain = jitter * np.arcsinh(lead / (2 * np.median(np.abs(lead))))[..., None, None, None]
        for legs in range(2):  # the natural gradient is the least-squares fit of the jitter that paid
            X, Y = np.array(seen[:-1])[:, :, legs].reshape(-1, WEIGHTS[1]), gain[:, :, legs].reshape(-1, 3)
            change = np.linalg.solve(X.T @ X + 0.03 * len(X) * np.eye(WEIGHTS[1]), X.T @ Y)
            change = change * stride / np.sqrt(np.mean((X @ change) ** 2)) - 0.01 * weights[legs]
            weights[legs] += change * (1 - iteration / iterations)
        print(f"iteration {iteration}: reward {np.mean(rewards):.3f}, {np.sum(np.array(rewards) < -20)} falls")
    return weights


def policy(weights, sensors, time):
    """For one robot on the tour."""
    sensors, command = {name: row[None] for name, row in sensors.items()}, TOUR[int(time / 2)]
    return act(weights, features(sensors, command[None], np.array([time])))[0]


def main(file="walk.html", iterations=70):
    weights, scene, controls = train(rough_scene(), int(iterations)), rough_scene(seed=1), []
    sim = ts.Simulation(scene)  # on ground that it has not seen
    for time in np.arange(0, 2 * len(TOUR), HOLD * DT):
        controls.append(policy(weights, sim.sensors, time))
        sim.controls = controls[-1]
        sim.step(HOLD)
    ts.simulate(scene, sim.time, lambda t, q, v: controls[round(t / DT) // HOLD]).save(file)  # the same, recorded
    print(f"wrote {file}")
    return weights


if __name__ == "__main__":
    main(*sys.argv[1:])
