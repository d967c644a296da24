"""Whether two engines did the same thing, by measures that suit each task.

Each function takes both engines' q, as (worlds, rows, entries) at even intervals over the run. Where a run is chaotic,
only its start is compared world by world, and the rest by its means. Tolerances leave room for MuJoCo's soft contacts,
which sink by millimetres and creep, and for chance among a few worlds. They catch another task, not a small error.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.report import length

BASE, CUBE = slice(0, 7), slice(-7, None)  # of q: the pose of a floating base, and of the last free body
PALM_REACH = 0.1  # m from the Allegro's origin: a cube that is further has left the hand


class Check(NamedTuple):
    text: str
    holds: bool

    def __str__(self) -> str:
        return self.text + ("" if self.holds else " (DIFFERS)")


Outcome = Callable[[np.ndarray, np.ndarray], list[Check]]


def radians(angle: float) -> str:
    return f"{angle:.2g} rad"


def percent(share: float) -> str:
    return f"{share:.0%}"


def apart(what: str, gap: float, most: float, spell: Callable[[float], str]) -> Check:
    return Check(f"{what} {spell(gap)} apart", gap <= most)


def alike(
    what: str, values: list[np.ndarray], most: float, spell: Callable[[float], str], least: float = -math.inf
) -> Check:
    """The engines' means are at most that far apart, and neither is under `least`."""
    ours, theirs = (float(np.mean(each)) for each in values)
    return Check(f"{what} {spell(ours)} and {spell(theirs)}", abs(ours - theirs) <= most and min(ours, theirs) >= least)


def distances(ours: np.ndarray, theirs: np.ndarray, pose: slice) -> np.ndarray:
    return np.linalg.norm((ours - theirs)[..., pose][..., :3], axis=-1)


def fallen(q: np.ndarray) -> np.ndarray:
    """At the end, the base is tilted by more than 60°, or below half of its first height."""
    upright = Rotation.from_quat(q[:, -1, 3:7]).apply([0, 0, 1])[:, 2]
    return (upright < 0.5) | (q[:, -1, 2] < q[:, 0, 2] / 2)


def reaching(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """An arm without contact. torsor's PD acts at a step's end and MuJoCo's kp at its start, so they part by O(dt)."""
    return [apart("joints at most", abs(ours - theirs).max(), 0.02, radians)]


def swaying(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """A robot that stays on its feet."""
    return [
        apart("bases at most", distances(ours, theirs, BASE).max(), 0.02, length),
        apart("joints at most", abs(ours - theirs)[..., 7:].max(), 0.08, radians),
    ]


def stumbling(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """A robot that may fall. More fall in MuJoCo, partly since torsor's implicit PD damps as if kd were dt kp more."""
    start = slice(ours.shape[1] // 10)
    return [
        apart("bases early on", distances(ours, theirs, BASE)[:, start].max(axis=1).mean(), 0.015, length),
        alike("mean height", [q[..., 2] for q in (ours, theirs)], 0.05 * theirs[:, 0, 2].mean(), length),
        alike("fallen", [fallen(q) for q in (ours, theirs)], 0.3, percent),
    ]


def falling(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """A robot that must fall."""
    lying = [q[:, 3 * q.shape[1] // 4 :, 2] for q in (ours, theirs)]
    return [
        *stumbling(ours, theirs)[:-1],
        alike("height when lying", lying, 0.03, length),
        alike("fallen", [fallen(q) for q in (ours, theirs)], 0, percent, least=1),
    ]


def picking(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """A cube that is high up at the end is still in the gripper."""
    return [
        alike("lifted and still held", [q[:, -1, CUBE][:, 2] > 0.2 for q in (ours, theirs)], 0, percent, least=1),
        apart("arms at most", abs(ours - theirs)[..., :7].max(), 0.01, radians),
        apart("cubes at most", distances(ours, theirs, CUBE).max(), 0.02, length),
    ]


def turning(q: np.ndarray) -> np.ndarray:
    """The angle that each world's cube turns through while it is in the hand, summed over twenty intervals."""
    poses = q[:, :: q.shape[1] // 20, CUBE]
    before, after = (Rotation.from_quat(part[..., 3:].reshape(-1, 4)) for part in (poses[:, :-1], poses[:, 1:]))
    return ((after * before.inv()).magnitude().reshape(len(q), -1) * in_hand(poses[:, 1:])).sum(axis=1)


def in_hand(q: np.ndarray) -> np.ndarray:
    return np.linalg.norm(q[..., CUBE][..., :3], axis=-1) < PALM_REACH


def handling(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """MuJoCo's dry friction is soft too, so its fingers creep, and turn the cube further: by up to twice as much."""
    turns = [turning(q).mean() for q in (ours, theirs)]
    return [
        alike("still in hand", [in_hand(q[:, -1]) for q in (ours, theirs)], 0.15, percent, least=0.8),
        alike("turned through", turns, max(turns) / 2, radians, least=1),
        apart("joints on average", abs(ours - theirs)[..., :-7].mean(), 0.1, radians),
    ]


def resting(ours: np.ndarray, theirs: np.ndarray) -> list[Check]:
    """Free bodies alone."""
    poses = (q.reshape(-1, 7) for q in (ours, theirs))
    return [apart("bodies at most", distances(*poses, BASE).max(), 0.005, length)]
