"""The real tasks that speed is judged on: each one's scene, and seeded controls for any number of worlds and steps.

Robots are example-robot-data's, unedited, with an armature of 0.01. Steps are 4 ms, and PD targets are redrawn at 50 Hz
with σ = 0.25 rad, unless a task says otherwise. A world's controls do not depend on how many worlds or steps are asked
for. The robots' concave meshes warn when they are first used, as they would in any scene.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table import Conditions
from tests.support.contact_table.robots import dropped_quadruped
from tests.support.robots import load_robot, robots_folder
from tests.support.terrains import height_at, hills, terrain

ARMATURE, DT, REDRAW_RATE, SIGMA = 0.01, 0.004, 50, 0.25
GROUND = {"name": "ground", "shape": "plane"}

Policy = Callable[[np.random.Generator, np.ndarray], np.ndarray]  # one world's controls, a row for each time


class Task(NamedTuple):
    scene: ts.Scene  # its duration is the task's
    policy: Policy

    @property
    def steps(self) -> int:
        return round(self.scene.duration / self.scene.dt)

    def controls(self, worlds: int, steps: int | None = None, seed: int = 0) -> np.ndarray:
        """(worlds, steps, controls), for `ts.rollout`."""
        time = self.scene.dt * np.arange(self.steps if steps is None else steps)
        return np.stack([self.policy(np.random.default_rng([seed, world]), time) for world in range(worlds)])


def held(targets) -> Policy:
    return lambda rng, time: np.tile(np.asarray(targets, dtype=float), (len(time), 1))


def sines(centre, amplitude: float) -> Policy:
    """Each target is a sine of 0.5 to 2 Hz, with an amplitude of up to the one given."""

    def policy(rng, time):
        frequency, size = rng.uniform(0.5, 2, len(centre)), rng.uniform(-amplitude, amplitude, len(centre))
        return centre + size * np.sin(2 * np.pi * frequency * time[:, None])

    return policy


def redrawn(mean: Policy) -> Policy:
    """Targets that are drawn about another policy's at each tick, and held until the next."""

    def policy(rng, time):
        ticks = np.floor(time * REDRAW_RATE + 1e-9).astype(int)
        centres = mean(rng, np.arange(ticks.max(initial=0) + 1) / REDRAW_RATE)
        return rng.normal(centres, SIGMA)[ticks]

    return policy


def with_armatures(model: ts.Model) -> ts.Model:
    return functools.reduce(lambda model, joint: model.with_armature(joint, ARMATURE), model.joint_names, model)


def standing(name: str, lift: float = 0.0) -> tuple[dict, np.ndarray]:
    """A quadruped's entry, with its feet `lift` above z = 0, and the targets that hold it there."""
    robot = dict(dropped_quadruped(Conditions(), name, drop=lift).scene.robot[0])
    return robot, np.array([robot["joints"][joint] for joint in robot["model"].joint_names])


def a1(amplitude: float) -> Task:
    """Sphere feet on a plane, the easiest case. It has no armature, and takes steps of 1 ms under smooth targets."""
    robot, stance = standing("a1")
    return Task(ts.Scene(dt=0.001, duration=0.5, body=[GROUND], robot=[robot]), sines(stance, amplitude))


def ur5() -> Task:
    """No contact at all, and otherwise like the A1."""
    model, kp, start = load_robot("ur5"), np.array([2000, 2000, 1000, 100, 100, 20]), np.array([0, -1, 1, 0, 0, 0])
    arm = {"name": "arm", "model": model, "q": start, "kp": kp, "kd": kp / 20}
    return Task(ts.Scene(dt=0.001, duration=0.5, robot=[arm]), sines(start, 0.5))


def go2(*, self_collision: bool = False, boxes_across: int = 0) -> Task:
    """With its mesh colliders, on a plane or on a square of fixed boxes whose tops lie up to 5 mm below z = 0."""
    robot, stance = standing("go2", lift=0.002)  # its feet's hulls reach a little beyond their spheres
    robot |= {"model": with_armatures(robot["model"]), "kp": 35, "kd": 0.5, "self_collision": self_collision}
    floor = paving(boxes_across) if boxes_across else [GROUND]
    return Task(ts.Scene(dt=DT, duration=2, body=floor, robot=[robot]), redrawn(held(stance)))


def go2_on_hills(size: float = 12.8, height: float = 0.08) -> Task:
    """On 256 x 256 heights, 5 cm apart: hills about 1.5 m long, and on them gravel of ±3 mm."""
    heights = hills(256, size, height, 1.5) + np.random.default_rng(0).uniform(-0.003, 0.003, (256, 256))
    under_feet = np.mgrid[-0.3:0.3:13j, -0.2:0.2:9j].T
    ground = terrain("heightfield", heights - height_at(heights, size, under_feet).max(), [size, size])
    scene, policy = go2()
    return Task(ts.Scene(dt=DT, duration=2, body=[ground], robot=scene.robot), policy)


def paving(across: int, edge: float = 0.25, unevenness: float = 0.005) -> list[dict]:
    sunk = np.random.default_rng(0).uniform(0, unevenness, (across, across))
    middles = edge * (np.arange(across) - (across - 1) / 2)
    box = {"shape": "box", "size": [edge] * 3, "fixed": True}
    return [
        box | {"name": f"box{i}_{j}", "position": [middles[i], middles[j], -edge / 2 - sunk[i, j]]}
        for i, j in np.ndindex(across, across)
    ]


def g1(*, self_collision: bool = False) -> Task:
    """It starts leaning forward, is on the ground within a second, and goes on twitching there."""
    model = with_armatures(load_robot("g1", floating=True))
    robot = {"name": "humanoid", "model": model, "position": [0, 0, 0.802], "rpy": [0, 0.2, 0], "kp": 35, "kd": 0.5}
    scene = ts.Scene(dt=DT, duration=2, body=[GROUND], robot=[robot | {"self_collision": self_collision}])
    return Task(scene, redrawn(held(np.zeros(len(model.joint_names)))))


def panda() -> Task:
    """It reaches down, grips a 40 mm cube, lifts it 0.25 m, and from 1 s on shakes it at 2 to 3 Hz. Steps of 1 ms."""
    model, edge, ahead = with_armatures(load_robot("panda")), 0.04, 0.5

    def pointing_down(height: float, opening: float) -> np.ndarray:
        pose = np.diag([1.0, -1, -1, 1])
        pose[:3, 3] = ahead, 0, height
        reach = ts.inverse_kinematics(model, "panda_hand_tcp", pose, q0=[0, 0.3, 0, -2.3, 0, 2.6, 0.785, 0])
        assert reach.reached
        return np.append(reach.q[:7], opening)

    times = [0, 0.35, 0.6, 1.0]
    poses = np.array([pointing_down(*each) for each in ((0.1, 0.04), (0.025, 0.04), (0.025, 0), (0.275, 0))])

    def policy(rng, time):
        shares = np.clip((time[:, None] - times[:-1]) / np.diff(times), 0, 1)
        path = poses[0] + (shares**2 * (3 - 2 * shares)) @ np.diff(poses, axis=0)
        frequency, size = rng.uniform(2, 3, 8), rng.uniform(0.5, 1, 8) * [0.05, 0.03, 0.03, 0.05, 0.1, 0.1, 0.2, 0]
        shaking = np.maximum(time[:, None] - times[-1], 0)
        return path + np.minimum(shaking / 0.2, 1) * size * np.sin(2 * np.pi * frequency * shaking)

    arm = {"name": "arm", "model": model, "q": poses[0], "friction": 1.0}
    arm |= {"kp": [4000, 4000, 4000, 4000, 500, 500, 200, 1000], "kd": [150, 150, 150, 100, 10, 10, 3, 20]}
    cube = {"name": "cube", "shape": "box", "size": [edge] * 3, "mass": 0.1, "position": [ahead, 0, edge / 2]}
    bodies = [body | {"friction": 1.0} for body in (GROUND, cube)]
    return Task(ts.Scene(dt=0.001, duration=2, body=bodies, robot=[arm]), policy)


def panda_among_obstacles() -> ts.Scene:
    """For collision checks, with self-collision and the robot's SRDF."""
    arm = {"name": "arm", "model": load_robot("panda"), "q": [0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04]}
    arm |= {"self_collision": True, "srdf": robots_folder() / "panda_description/srdf/panda.srdf"}
    obstacles = [
        {"name": "table", "shape": "box", "size": [0.5, 0.8, 0.04], "position": [0.6, 0, 0.3]},
        {"name": "post", "shape": "cylinder", "radius": 0.05, "length": 1.2, "position": [-0.3, 0.45, 0.6]},
        {"name": "ball", "shape": "sphere", "radius": 0.12, "position": [0.1, -0.5, 0.7]},
    ]
    return ts.Scene(body=[GROUND, *(body | {"fixed": True} for body in obstacles)], robot=[arm])


def allegro() -> Task:
    """A 60 mm cube lies in the cupped hand, whose fingers take turns to lift and roll it. Steps of 1 ms.

    The file gives its joints up to 12 N m of dry friction, against 15 N m of effort, so the gains have to be high.
    """
    model, edge, palm = with_armatures(load_robot("allegro")), 0.06, 0.0111  # the palm's face is at that x
    cupped = np.array([0, 0.7, 1.1, 0.9] * 3 + [1.2, 0.4, 0.3, 0.4])
    stroke = np.array([0.15, 0.45, 0.3, 0.3] * 3 + [0.3, 0.2, 0.5, 0.5])

    def gait(rng, time):
        frequency, phases = rng.uniform(0.75, 1.25), np.repeat(rng.uniform(0, 2 * np.pi, 4), 4)
        return cupped + stroke * np.sin(2 * np.pi * frequency * time[:, None] + phases)

    opened = cupped * ([1, 0, 1, 1] * 3 + [1] * 4)
    common = {"rpy": [0, -math.pi / 2 - 0.5, 0], "friction": 1.0}  # palm up, and sloping down to the fingers
    hand = {"name": "hand", "model": model, "q": opened, "kp": 120, "kd": 1, "self_collision": True}
    position = Rotation.from_euler("xyz", common["rpy"]).apply([palm + edge / 2, 0, 0.005])
    cube = {"name": "cube", "shape": "box", "size": [edge] * 3, "mass": 0.1, "position": position}
    return Task(ts.Scene(dt=0.001, duration=2, body=[cube | common], robot=[hand | common]), redrawn(gait))


def cubes(count: int) -> Task:
    """At rest in columns of ten, 2 cm apart, in steps of 1/240 s. A thousand make a grid of 10 by 10 by 10."""
    edge, pitch, height = 0.2, 0.22, 10
    across, bodies = math.ceil(math.sqrt(count / height)), [GROUND]
    for number in range(count):
        column, level = divmod(number, height)
        x, y = divmod(column, across)
        position = [x * pitch, y * pitch, (level + 0.5) * edge]
        bodies.append({"name": f"cube{number}", "shape": "box", "size": [edge] * 3, "mass": 1, "position": position})
    return Task(ts.Scene(dt=1 / 240, duration=1, body=bodies), held([]))


TASKS: dict[str, Callable[[], Task]] = {
    "a1": lambda: a1(0.1),
    "go2": go2,
    "go2_self": lambda: go2(self_collision=True),
    "go2_boxes": lambda: go2(boxes_across=32),
    "go2_field": go2_on_hills,
    "g1": g1,
    "g1_self": lambda: g1(self_collision=True),
    "panda": panda,
    "allegro": allegro,
    "a1_standing": lambda: a1(0),
    "cubes": lambda: cubes(1000),
}


@functools.cache
def task(name: str) -> Task:
    return TASKS[name]()
