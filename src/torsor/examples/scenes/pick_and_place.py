"""The arm, with a gripper, picks cubes off the ground one by one and stacks them. Only friction holds them."""

import functools

import numpy as np

from torsor.analysis.inverse_kinematics import inverse_kinematics
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.core.limits import checked_count
from torsor.drawing.looks import body_color
from torsor.dynamics.functions import frame_pose, gravity_forces
from torsor.examples import robots
from torsor.examples.scenes import Controller
from torsor.examples.scenes.arm_pushing import KP as ARM_KP
from torsor.examples.scenes.common import GROUND, Finding, rotations
from torsor.model import Box, Model, ModelBuilder
from torsor.simulation import Recording, Scene
from torsor.spatial import rpy_to_matrix

KP = np.append(ARM_KP, 4000.0)
KD = KP / 50
EDGE = 0.05  # m, of a cube
MOST_CUBES = 4
FINGER = (0.02, 0.008, 0.07)
OPEN, CLOSED = 0.04, 0.015  # m from the middle to a finger's face. Closed on a cube, each presses with 20 N
GRASP = 0.06  # m from the tool to a held cube's centre
STACK = np.array([0.5, -0.25])
CARRYING_HEIGHT = 0.3
RELEASE_GAP = 0.001  # m that a cube falls when it is let go
MOVE_SECONDS = 0.5
POINTS_A_MOVE = 8  # at which the joints' angles are found


@functools.cache
def _arm_with_gripper() -> Model:
    builder = ModelBuilder.from_model(robots.load("arm"))
    for name, side, leader in (("left_finger", 1, None), ("right_finger", -1, "left_finger")):
        shape = Box(FINGER, xyz=(0, side * FINGER[1] / 2, FINGER[2] / 2), color=(0.2, 0.2, 0.22, 1))
        builder.add_link(name, mass=0.03, com=shape.xyz, inertia=1e-5, shapes=[shape], visuals=[shape], friction=1.0)
        builder.add_joint(name, "prismatic", "tool", name, axis=(0, side, 0), lower=0, upper=0.045, mimic=leader)
    return builder.build()


def _starts(count: int) -> list[tuple[Array, float]]:
    """Each cube's centre and heading."""
    if checked_count("count", count, least=1) > MOST_CUBES:
        raise TorsorError(f"count must be at most {MOST_CUBES}, which the arm can reach over, got {count}")
    return [(np.array([0.4 + 0.12 * (k % 2), 0.1 + 0.1 * k, EDGE / 2]), 0.5 - 0.3 * k) for k in range(count)]


def _stops(count: int) -> Array:
    """Rows of the held point, the heading and the fingers' opening. The gripper goes straight between them."""
    stops = []
    for level, (centre, heading) in enumerate(_starts(count)):
        place = np.append(STACK, (level + 0.5) * EDGE + RELEASE_GAP)
        for (x, y, z), turn, before, after in ((centre, heading, OPEN, CLOSED), (place, 0.0, CLOSED, OPEN)):
            heights = ((CARRYING_HEIGHT, before), (z, before), (z, after), (CARRYING_HEIGHT, after))
            stops += [[x, y, height, turn, opening] for height, opening in heights]
    return np.array(stops)


@functools.cache
def _path(count: int) -> Array:
    """q at evenly spaced points along every move, with the gripper pointing down."""
    model, stops, q = _arm_with_gripper(), _stops(count), np.array([0, 0.3, 0.3, 0, 1.0, 0, OPEN])
    places = np.arange((len(stops) - 1) * POINTS_A_MOVE + 1) / POINTS_A_MOVE
    path, pose = [], np.eye(4)
    for x, y, z, heading, opening in zip(
        *(np.interp(places, range(len(stops)), each) for each in stops.T), strict=True
    ):
        pose[:3, :3], pose[:3, 3] = rpy_to_matrix([0, np.pi, heading]), (x, y, z + GRASP)
        q = np.append(inverse_kinematics(model, "tool", pose, q0=q).q[:6], opening)
        path.append(q)
    return np.array(path)


def scene(*, count: int = 3, mass: float = 0.3) -> Scene:
    cubes = [
        {"name": f"cube{k}", "shape": "box", "size": [EDGE] * 3, "mass": mass, "color": body_color(k + 1)}
        | {"position": centre, "rpy": [0, 0, heading]}
        for k, (centre, heading) in enumerate(_starts(count))
    ]
    arm = {"name": "arm", "model": _arm_with_gripper(), "q": _path(count)[0], "kp": KP, "kd": KD}
    return Scene(duration=len(_stops(count)) * MOVE_SECONDS, body=[GROUND, *cubes], robot=[arm])


def controller(*, count: int, **_others: float) -> Controller:
    """PD targets along the path, with minimum jerk in each move, offset so that they also hold the arm up."""
    path = _path(count) + gravity_forces(_arm_with_gripper(), _path(count)) / KP

    def targets(t: float, q: Array, v: Array) -> Array:
        move, s = divmod(t / MOVE_SECONDS, 1)
        place = min((move + s**3 * (10 - 15 * s + 6 * s * s)) * POINTS_A_MOVE, len(path) - 1)
        before = min(int(place), len(path) - 2)
        wanted: Array = path[before] + (path[before + 1] - path[before]) * (place - before)
        return wanted

    return targets


def findings(scene: Scene, recording: Recording) -> list[Finding]:
    """A cube is being carried while it is more than an edge above the place that it is bound for."""
    cubes, tool = (
        [body.name for body in scene._setup.bodies[1:]],
        frame_pose(_arm_with_gripper(), recording["arm/q"], "tool"),
    )
    slips = [0.0]
    for level, cube in enumerate(cubes):
        carried = recording[f"{cube}/position"][:, 2] > (level + 1.5) * EDGE
        offsets = recording[f"{cube}/position"][carried] - tool[carried, :3, 3]
        in_gripper = np.einsum("nji,nj->ni", tool[carried, :3, :3], offsets)
        slips += np.linalg.norm(in_gripper - in_gripper[:1], axis=1).tolist()
    top = recording[f"{cubes[-1]}/position"][-1, 2] + EDGE / 2 * rotations(recording, cubes[-1])[-1, 2, 2]
    off_centre = max(np.linalg.norm(recording[f"{cube}/position"][-1, :2] - STACK) for cube in cubes)
    return [
        Finding("height of the stack (m)", top, len(cubes) * EDGE),
        Finding("furthest cube from its axis (mm)", 1e3 * float(off_centre)),
        Finding("most slip in the gripper (mm)", 1e3 * max(slips), 0.0),
    ]
