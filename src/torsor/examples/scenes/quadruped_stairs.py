"""The quadruped climbs stairs, which are a height field, one foot at a time."""

import math

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.core.limits import checked_count
from torsor.examples import robots
from torsor.examples.scenes import Controller
from torsor.examples.scenes.common import Finding
from torsor.examples.scenes.quadruped_landing import FEET, STANDING_HEIGHT
from torsor.simulation import Recording, Scene
from torsor.simulation.scene import values
from torsor.spatial import quaternion_to_rpy, rpy_to_matrix

# The robot's measures, in m and rad. The legs are in the order of its joints: FL, FR, RL, RR.
_HIPS = np.array([(0.19, 0.05, 0), (0.19, -0.05, 0), (-0.19, 0.05, 0), (-0.19, -0.05, 0)])
_OUTWARD = 0.065 * np.sign(_HIPS[:, 1])  # from the hip to the plane of the leg
_BONE, _FOOT_RADIUS = 0.21, 0.02
_FIRST_FOOTHOLDS = np.column_stack([_HIPS[:, 0], _HIPS[:, 1] + _OUTWARD, np.full(4, _FOOT_RADIUS)])
_HIP_BEND, _KNEE_BEND = 0.8, -1.6  # at q = 0

_HEADING = (0, 0, math.pi / 2)  # so that the viewer's first look is at the risers. The plan has x along the stairs
_TREAD = 0.19  # half the distance from the rear hips to the front ones, so that all feet stand in the middle of treads
_FIRST_RISER = 0.19 + 1.5 * _TREAD
_CELL = _TREAD / 38
_HIGHEST_RISE = 0.08
_GAIT = (2, 0, 3, 1)  # the order in which the legs step
_LEAN_TIME, _SWING_TIME = 0.5, 0.35  # s
_CROUCH, _CLEARANCE = 0.02, 0.04  # m


def _floor(x: Array, stairs: int, rise: float) -> Array:
    climbed: Array = np.clip(np.floor((x - _FIRST_RISER) / _TREAD + 1), 0, stairs)
    return rise * climbed


def _strides(stairs: int) -> int:
    """Of each foot, until the rear ones are on the landing."""
    return stairs + 3


def scene(*, stairs: int = 4, rise: float = 0.06) -> Scene:
    """`rise` is the height of each stair."""
    stairs = checked_count("stairs", stairs, most=100)
    if values.not_negative("rise", rise) > _HIGHEST_RISE:
        raise TorsorError(f"rise must be at most {_HIGHEST_RISE} m, which the legs can reach; got {rise}")
    x = np.arange(-3 * 38, (stairs + 7) * 38 + 1) * _CELL
    heights = np.outer(_floor(x - _CELL / 2, stairs, rise), np.ones(13))
    ground = {"name": "stairs", "shape": "heightfield", "heights": heights, "size": (np.ptp(x), 1.2)}
    dog = {"name": "quadruped", "file": robots.path("quadruped"), "floating": True, "position": (0, 0, STANDING_HEIGHT)}
    return Scene(
        dt=0.002,
        duration=4 * _strides(stairs) * (_LEAN_TIME + _SWING_TIME) + 1,
        body=[ground | {"position": (0, x.mean(), 0), "rpy": _HEADING, "friction": 1.0}],
        robot=[dog | {"rpy": _HEADING, "friction": 1.0, "kp": 300.0, "kd": 4.0}],
    )


def _joint_angles(trunk: Array, feet: Array) -> Array:
    """For the trunk at (x, y, z, pitch, yaw), and the feet's centres in the world."""
    x, y, z = ((feet - trunk[:3]) @ rpy_to_matrix([0, *trunk[3:]]) - _HIPS).T
    down = np.sqrt(y * y + z * z - _OUTWARD**2)
    bend = np.arccos(np.minimum(np.hypot(x, down) / (2 * _BONE), 1))
    abduction, hip = np.arctan2(y, -z) - np.arctan2(_OUTWARD, down), np.arctan2(-x, down) + bend
    return np.column_stack([abduction, hip - _HIP_BEND, -2 * bend - _KNEE_BEND]).ravel()


def _trunk_over(feet: Array, lifted: int | None) -> Array:
    """Over the middle of the feet that will carry it, and facing the stairs."""
    middle, (dx, _, dz) = feet.mean(axis=0), feet[:2].mean(axis=0) - feet[2:].mean(axis=0)
    x, y, _ = middle if lifted is None else middle + (middle - feet[lifted]) / 3
    return np.array([x, y, middle[2] + STANDING_HEIGHT - _FOOT_RADIUS - _CROUCH, -math.atan2(dz, dx), 0])


def _eased(share: float) -> float:
    share = min(max(share, 0), 1)
    return share * share * (3 - 2 * share)


class _Crawl:
    """Each move leans the trunk over three feet, and then lifts the fourth on to the middle of the next tread."""

    def __init__(self, stairs: int, rise: float) -> None:
        self._stairs, self._rise, self._moves = stairs, rise, 4 * _strides(stairs)
        self._move = -1

    def _plan(self, move: int, q: Array) -> None:
        """From where the robot has got to, which is a little off its last plan."""
        if move == 0 or move < self._move:
            self._goal, self._footholds = np.array([0, 0, STANDING_HEIGHT, 0, 0]), _FIRST_FOOTHOLDS.copy()
        yaw = quaternion_to_rpy(q[3:7])[2] - _HEADING[2]
        self._start = np.array([q[1], -q[0], *self._goal[2:4], yaw])
        self._feet = self._start[:3] + (self._footholds - self._goal[:3]) @ rpy_to_matrix([0, 0, yaw]).T
        self._move, self._footholds, leg = move, self._feet.copy(), _GAIT[move % 4]
        self._goal = _trunk_over(self._feet, leg if move < self._moves else None)
        if move < self._moves:
            x = _FIRST_FOOTHOLDS[leg, 0] + _TREAD * (move // 4 + 1)
            self._footholds[leg] = x, _FIRST_FOOTHOLDS[leg, 1], _floor(x, self._stairs, self._rise) + _FOOT_RADIUS

    def __call__(self, time: float, q: Array, _v: Array) -> Array:
        move = min(int(time / (_LEAN_TIME + _SWING_TIME)), self._moves)
        if move != self._move:
            self._plan(move, q)
        since = time - move * (_LEAN_TIME + _SWING_TIME)
        share, strides = (since - _LEAN_TIME) / _SWING_TIME, self._footholds - self._feet
        feet = self._feet + strides * [_eased(1.4 * share - 0.2), _eased(1.4 * share - 0.2), _eased(2 * share)]
        feet[strides.any(axis=1), 2] += _CLEARANCE * (_eased(2 * share) - _eased(2 * share - 1))
        return _joint_angles(self._start + (self._goal - self._start) * _eased(since / _LEAN_TIME), feet)


def controller(*, stairs: int, rise: float) -> Controller:
    return _Crawl(stairs, rise)


def findings(scene: Scene, recording: Recording) -> list[Finding]:
    """It ends on the landing, where its feet carry its weight."""
    across, along, z = recording["quadruped/q"][-1, :3]
    top, length = scene.body[0]["heights"].max(), scene.body[0]["size"][0]
    load = sum(recording[f"quadruped/{foot}/contact_force"][-1, 2] for foot in FEET)
    return [
        Finding("distance walked (m)", along, _strides(round(length / _TREAD) - 10) * _TREAD),
        Finding("drift to the side (m)", across, 0.0),
        Finding("height of the trunk at the end (m)", z, top + STANDING_HEIGHT - _CROUCH),
        Finding("load on the feet at the end (N)", load, -scene.gravity[2] * scene._setup.robots[0].model.mass),
    ]
