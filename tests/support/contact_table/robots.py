"""Rows about robots in contact."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.bodies import UP, cube, ground, scene_of
from tests.support.contact_table.trial import MU, Conditions, G, Measure, Run, Trial, farthest_move, last_rows, longest
from tests.support.robots import load_robot


class Stance(NamedTuple):
    angles: tuple[float, ...]  # of hip, thigh and knee, for each leg in the model's order
    foot_radius: float
    kp: float
    kd: float


STANCES = {
    "a1": Stance((0, 0.8, -1.6) * 4, 0.02, 100, 4),
    "go2": Stance((0, 0.8, -1.6) * 4, 0.022, 100, 4),
    "solo12": Stance((0, 0.8, -1.6) * 2 + (0, -0.8, 1.6) * 2, 0.016, 10, 0.3),
}


@functools.cache
def _quadruped(name: str) -> tuple[ts.Model, list[str], float]:
    """The model, its feet, and the height of its base when it stands as posed."""
    model, stance = load_robot(name, floating=True), STANCES[name]
    feet = [link for link in model.frame_names if link.lower().endswith("_foot")]
    q = np.concatenate([model.neutral()[:7], stance.angles])
    return model, feet, stance.foot_radius - float(ts.frame_pose(model, q, feet[0])[2, 3])


def dropped_quadruped(c: Conditions, name: str, drop: float = 0.1) -> Trial:
    """It lands under PD and stands on its feet alone. A real robot has one size and one mass."""
    (model, feet, height), stance = _quadruped(name), STANCES[name]
    robot = {"name": "dog", "model": model, "position": (height + drop) * UP, "orientation": c.turn}
    robot |= {"joints": dict(zip(model.joint_names, stance.angles, strict=True)), "kp": stance.kp, "kd": stance.kd}
    robot |= {"friction": 0.5, "restitution": 0}  # as the ground has, in place of those in Solo12's file

    def measures(run: Run) -> list[Measure]:
        end = last_rows(run, 0.5)
        q, on_feet = run["dog/q"][end], sum(run[f"dog/{foot}/contact_force"][end] for foot in feet)
        return [
            Measure("height against that of its pose", q[-1, 2] / height - 1, 0.1),
            Measure("tilt", longest(Rotation.from_quat(q[:, 3:7]).apply(UP) - UP), 0.05, " rad"),
            Measure("force on the feet against the weight", longest(on_feet / (model.mass * G) - UP), 1e-3),
        ]

    return Trial(scene_of(c, ground(), robots=(robot,)), 5.0, measures, c.steps_in(0.01))


def _hand(c: Conditions, finger_mass: float) -> ts.Model:
    """Two pads that slide inwards along x, from where they just touch a cube at the origin."""
    pad = c.size * np.array([0.1, 0.6, 0.6])
    moments = finger_mass * ((pad**2).sum() - pad**2) / 12
    builder = ts.ModelBuilder("hand")
    builder.add_link("palm")
    for name, side in (("left", -1), ("right", 1)):
        builder.add_link(name, mass=finger_mass, inertia=moments, shapes=[ts.Box(tuple(pad))])
        place = (side * (c.size + pad[0]) / 2, 0, 0)
        builder.add_joint(f"{name}_slide", "prismatic", "palm", name, axis=(-side, 0, 0), xyz=place)
    return builder.build()


def gripper(c: Conditions) -> Trial:
    """The fingers' PD presses twice as hard as friction needs to bear the cube."""
    finger_mass, squeeze = 0.2 * c.mass, 0.01 * c.scale
    kp = c.mass * G / MU / squeeze
    hand = {"name": "hand", "model": _hand(c, finger_mass), "orientation": c.turn}
    hand |= {"kp": kp, "kd": 2 * math.sqrt(kp * finger_mass)}

    def measures(run: Run) -> list[Measure]:
        return [Measure("slips in 60 s", farthest_move(run, "cube"), 1e-5 * c.scale, " m")]

    scene = scene_of(c, cube(c, "cube", np.zeros(3)), robots=(hand,))
    return Trial(scene, 60.0, measures, c.steps_in(0.1), np.full(2, squeeze))
