"""Rows about things that are carried: on a turntable, in a gripper, and on wheels."""

import functools
import math

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.bodies import UP, cube, ground, scene_of
from tests.support.contact_table.trial import USUAL_SIZE, Conditions, G, Measure, Run, Trial, longest
from tests.support.robots import bullet_folder, load_quietly

EDGE = 0.04  # of what is carried, at the usual size


def _small(c: Conditions) -> Conditions:
    return c._replace(size=c.size * EDGE / USUAL_SIZE)


def _duration(c: Conditions, seconds: float) -> float:
    """A run with a controller in Python is cut short where its steps would be too many for a test."""
    return min(seconds, 60_000 * c.dt if c.size == USUAL_SIZE else 15_000 * c.dt)


def _box_moments(mass: float, size: np.ndarray) -> np.ndarray:
    return mass * ((size**2).sum() - size**2) / 12


def _eased(time: float, duration: float) -> float:
    """From 0 to 1, with no speed at either end."""
    share = min(max(time / duration, 0), 1)
    return share * share * (3 - 2 * share)


def moves_in(run: Run, body: str, poses: np.ndarray, since: float = 0) -> tuple[float, float]:
    """How far a body goes, and by how many degrees it turns, in a frame that has these poses."""
    rows = run["time"] >= since
    back = Rotation.from_matrix(poses[rows, :3, :3]).inv()
    place = back.apply(run[f"{body}/position"][rows] - poses[rows, :3, 3])
    turn = back * Rotation.from_quat(run[f"{body}/orientation"][rows])
    return longest(place - place[0]), math.degrees((turn[0].inv() * turn).magnitude().max())


def turntable(c: Conditions) -> Trial:
    """A cube 0.2 m out at 4 rad/s needs a third of the friction that it has. The table takes a second to get there."""
    small, radius, rate, mass = _small(c), 0.2 * c.scale, 4 / c.pace, 20 * c.mass
    thickness, moment = small.size, mass * (1.5 * radius) ** 2 / 2
    builder = ts.ModelBuilder("table")
    builder.add_link("stand")
    top = ts.Cylinder(1.5 * radius, thickness, xyz=(0, 0, -thickness / 2))
    builder.add_link("top", mass=mass, inertia=[moment / 2, moment / 2, moment], shapes=[top])
    builder.add_joint("spindle", "continuous", "stand", "top", axis=(0, 0, 1))
    model, stiffness = builder.build(), 5 * rate
    table = {"name": "table", "model": model, "friction": 1.0}
    table |= {"kp": moment * stiffness**2, "kd": 2 * moment * stiffness}

    def targets(time: float) -> np.ndarray:
        rising = min(time, c.pace)
        return np.array([rate * (rising**2 / (2 * c.pace) + time - rising)])

    def measures(run: Run) -> list[Measure]:
        slip, _ = moves_in(run, "cube", ts.frame_pose(model, run["table/q"], "top"))
        return [
            Measure("slips in 20 s", slip, 5e-5 * c.scale, " m"),
            Measure(
                "the table's speed", np.diff(run["table/q"][-2:, 0])[0] / np.diff(run["time"][-2:])[0] / rate - 1, 0.01
            ),
        ]

    duration = max(_duration(c, 20 * c.pace), 2 * c.pace)  # long enough to reach its speed
    rider = cube(small, "cube", radius * c.forward + small.size / 2 * UP, friction=1.0)
    return Trial(scene_of(c, rider, robots=(table,)), duration, measures, c.steps_in(0.05 * c.pace), targets)


@functools.cache
def _panda() -> tuple[ts.Model, np.ndarray, np.ndarray]:
    """pybullet_data's, with the pose in which its fingers point down, and the point between them."""
    model, pose = load_quietly(bullet_folder() / "franka_panda/panda.urdf"), np.diag([1.0, -1, -1, 1])
    pose[:3, 3] = 0.5, 0, 0.35
    reach = ts.inverse_kinematics(model, "panda_grasptarget", pose, q0=[0, 0, 0, -2.2, 0, 2.2, 0.785, 0])
    assert reach.reached
    return model, np.append(reach.q[:7], EDGE / 2), pose[:3, 3]


def _shaken_by_panda(c: Conditions, held: dict, duration: float):
    """The fingers press with all their 20 N, and from 0.5 s on every joint swings at 2 to 3 Hz. It has one size."""
    model, start, centre = _panda()
    arm = {"name": "arm", "model": model, "q": start, "orientation": c.turn, "friction": 1.0}
    arm |= {"kp": [4000, 4000, 4000, 4000, 500, 500, 200, 2000], "kd": [150, 150, 150, 100, 10, 10, 3, 20]}
    frequencies, sizes = np.linspace(2, 3, 8), np.array([0.04, 0.02, 0.02, 0.04, 0.08, 0.08, 0.15, 0])

    def targets(time: float) -> np.ndarray:
        swing = _eased(time - 0.5, 0.2) * sizes * np.sin(2 * np.pi * frequencies * (time - 0.5))
        return np.append(start[:7], 0) + swing

    def moves(run: Run) -> tuple[float, float]:
        mount = np.eye(4)
        mount[:3, :3] = c.turn.as_matrix()
        return moves_in(run, "held", mount @ ts.frame_pose(model, run["arm/q"], "panda_hand"), since=0.5)

    body = held | {
        "name": "held",
        "mass": 0.1,
        "friction": 1.0,
        "position": c.turn.apply(centre),
        "orientation": c.turn,
    }
    return scene_of(c, body, robots=(arm,)), 0.5 + duration, moves, targets


def shaken_cube(c: Conditions) -> Trial:
    scene, duration, moves, targets = _shaken_by_panda(c, {"shape": "box", "size": [EDGE] * 3}, _duration(c, 60))

    def measures(run: Run) -> list[Measure]:
        return [Measure("slips in 60 s", moves(run)[0], 2e-5, " m")]

    return Trial(scene, duration, measures, c.steps_in(0.02), targets)


def shaken_cylinder(c: Conditions) -> Trial:
    """It stands between the fingers, whose file gives them torsional friction."""
    scene, duration, moves, targets = _shaken_by_panda(c, {"shape": "cylinder", "radius": EDGE / 2, "length": 0.06}, 2)

    def measures(run: Run) -> list[Measure]:
        return [Measure("turns in 2 s", moves(run)[1], 0.1, "°")]

    return Trial(scene, duration, measures, c.steps_in(0.02), targets)


def light_fingers(c: Conditions) -> Trial:
    """Fingers of a hundredth of the cube's mass press with four times its weight. The wrist swings in every direction,
    so that the cube sees up to 1 g on top of gravity.
    """
    small, weight = _small(c), c.mass * G
    pad, palm_mass, arm = small.size * np.array([0.125, 0.75, 0.75]), 2 * c.mass, 0.2 * c.scale
    builder, axes = ts.ModelBuilder("hand"), {"yaw": (0, 0, 1), "pitch": (0, 1, 0), "roll": (1, 0, 0)}
    builder.add_link("base")
    for parent, (name, axis) in zip(("base", "yaw", "pitch"), axes.items(), strict=True):
        builder.add_link(name, mass=palm_mass, inertia=palm_mass * arm**2)
        builder.add_joint(name, "continuous", parent, name, axis=axis)
    centre = arm * np.array([0, 0.6, -0.8])
    for name, side, leader in (("left", -1, None), ("right", 1, "left")):
        builder.add_link(name, mass=c.mass / 100, inertia=_box_moments(c.mass / 100, pad), shapes=[ts.Box(tuple(pad))])
        place = centre + np.array([side * (small.size + pad[0]) / 2, 0, 0])
        builder.add_joint(name, "prismatic", "roll", name, axis=(-side, 0, 0), xyz=place, mimic=leader)
    model, squeeze, rates = builder.build(), small.size / 4, 2 * np.pi * np.array([2.0, 2.3, 2.7]) / c.pace
    moment, stiffness, grip = 3 * palm_mass * arm**2, 100 / c.pace, 2 * 4 * weight / squeeze
    hand = {"name": "hand", "model": model, "orientation": c.turn}
    hand |= {"kp": [moment * stiffness**2] * 3 + [grip], "kd": [2 * moment * stiffness] * 3 + [grip * 0.01 * c.pace]}

    def targets(time: float) -> np.ndarray:
        return np.append(_eased(time, c.pace) * G / (2 * arm * rates**2) * np.sin(rates * time), squeeze)

    def measures(run: Run) -> list[Measure]:
        mount = np.eye(4)
        mount[:3, :3] = c.turn.as_matrix()
        slip, turn = moves_in(run, "cube", mount @ ts.frame_pose(model, run["hand/q"], "roll"))
        return [Measure("slips in 10 s", slip, 1e-4 * c.scale, " m"), Measure("turns", turn, 0.1, "°")]

    scene = scene_of(c, cube(small, "cube", c.turn.apply(centre)), robots=(hand,))
    return Trial(scene, _duration(c, 10 * c.pace), measures, c.steps_in(0.02 * c.pace), targets)


def cart(c: Conditions) -> Trial:
    """Equal torques on two wheels drive it 2.5 m. A ball on a hinge behind them is its caster."""
    radius, width, mass, wheel_mass = 0.05 * c.scale, 0.03 * c.scale, 5 * c.mass, 0.2 * c.mass
    builder, spin = ts.ModelBuilder("cart"), wheel_mass * radius**2 / 2
    chassis = _box_moments(mass, radius * np.array([6, 4, 1]))
    builder.add_link("chassis", mass=mass, com=(-radius, 0, 0), inertia=chassis)
    for name, side in (("left", 1), ("right", -1)):
        tyre = ts.Cylinder(radius, width, rpy=(math.pi / 2, 0, 0))
        builder.add_link(name, mass=wheel_mass, inertia=[0.6 * spin, spin, 0.6 * spin], shapes=[tyre])
        builder.add_joint(name, "continuous", "chassis", name, axis=(0, 1, 0), xyz=(0, side * 3 * radius, 0))
    builder.add_link("caster", mass=wheel_mass, inertia=spin / 4, shapes=[ts.Sphere(radius / 2)])
    builder.add_joint("caster", "continuous", "chassis", "caster", axis=(0, 1, 0), xyz=(-4 * radius, 0, -radius / 2))
    model, acceleration, distance = builder.build(floating=True), 0.05 * G, 50 * radius
    torque = (model.mass + 3 * spin / radius**2) * acceleration * radius / 2
    robot = {"name": "cart", "model": model, "position": radius * UP, "orientation": c.turn}

    def measures(run: Run) -> list[Measure]:
        along, sideways, _ = c.turn.inv().apply(run["cart/q"][:, :3]).T
        return [
            Measure("drifts in 2.5 m", np.abs(sideways).max(), 2e-3 * c.scale, " m"),
            Measure("distance", along[-1] / (acceleration * run["time"][-1] ** 2 / 2) - 1, 0.01),
        ]

    duration, torques = math.sqrt(2 * distance / acceleration), np.array([torque, torque, 0])
    return Trial(scene_of(c, ground(), robots=(robot,)), duration, measures, c.steps_in(0.02 * c.pace), torques)
