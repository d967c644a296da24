"""Rows about what is conserved without gravity."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.bodies import OBLONG, UP, Entry, oblong, scene_of
from tests.support.contact_table.trial import Conditions, Measure, Run, Trial, longest

ROUNDING = 1e-12


class Totals(NamedTuple):
    """For each row of a run."""

    momentum: np.ndarray
    angular_momentum: np.ndarray  # about the boxes' first centre of mass
    energy: np.ndarray


def _totals(c: Conditions, run: Run, boxes: list[Entry]) -> Totals:
    squares = (c.size * OBLONG) ** 2
    moments = c.mass * (squares.sum() - squares) / 12
    centre = np.mean([box["position"] for box in boxes], axis=0)
    each = []
    for box in boxes:
        x, quaternion, v, w = (
            np.array(run[f"{box['name']}/{key}"]) for key in ("position", "orientation", "velocity", "angular_velocity")
        )
        R = Rotation.from_quat(quaternion)
        p, spin = c.mass * v, R.apply(moments * R.inv().apply(w))
        each.append((p, spin + np.cross(x - centre, p), (p * v + spin * w).sum(axis=1) / 2))
    return Totals(*map(sum, zip(*each, strict=True)))


def _drift(vectors: np.ndarray) -> float:
    return longest(vectors - vectors[0]) / longest(vectors[0])


def tumbling_box(c: Conditions) -> Trial:
    """At 10 rad/s near its middle axis, about which it keeps flipping."""
    axis = np.array([0.1, 1.0, 0.1])
    box = oblong(c, "box", np.zeros(3), angular_velocity=c.turn.apply(10 * axis / np.linalg.norm(axis)))

    def measures(run: Run) -> list[Measure]:
        totals = _totals(c, run, [box])
        return [
            Measure("energy over 20 s", _drift(totals.energy[:, None]), 1e-6),
            Measure("angular momentum over 20 s", _drift(totals.angular_momentum), 1e-6),
        ]

    return Trial(scene_of(c, box, gravity=0), 20.0, measures, c.steps_in(0.01))


def _pair(c: Conditions, number: int) -> list[Entry]:
    """Boxes in random attitudes, spinning at 5 rad/s, that close at 2 m/s a little off centre. Pairs are far apart."""
    rng = np.random.default_rng(number)
    boxes = []
    for name, side, speed in (("a", -1, 1.5), ("b", 1, -0.5)):
        axis = rng.normal(size=3)
        fields = {
            "orientation": c.turn * Rotation.from_quat(rng.normal(size=4)),
            "velocity": speed * c.scale * c.forward,
            "angular_velocity": c.turn.apply(5 * axis / np.linalg.norm(axis)),
        }
        place = c.size * (side * c.turn.apply([1.2, 0.2, 0]) + 30 * number * UP)
        boxes.append(oblong(c, f"{name}{number}", place, restitution=1, **fields))
    return boxes


def spinning_boxes(c: Conditions) -> Trial:
    """The worst of eight collisions with e = 1 and friction."""
    pairs = [_pair(c, number) for number in range(8)]

    def measures(run: Run) -> list[Measure]:
        totals = [_totals(c, run, pair) for pair in pairs]
        missed = sum(_drift(run[f"{a['name']}/velocity"]) < 0.01 for a, _ in pairs)
        return [
            Measure("pairs that do not collide", missed, 0, " of 8"),
            Measure("momentum", np.max([_drift(each.momentum) for each in totals]), ROUNDING),
            Measure("angular momentum", np.max([_drift(each.angular_momentum) for each in totals]), 5e-4),
            Measure("energy gained", np.max([each.energy / each.energy[0] - 1 for each in totals]), ROUNDING),
        ]

    return Trial(scene_of(c, *(box for pair in pairs for box in pair), gravity=0), 0.6, measures)


def links_set_into_each_other(c: Conditions) -> Trial:
    """A floating pair of tongs is set with its tips 3 mm deep in each other, at rest and without gravity."""
    arm, radius, depth, angle = c.size, 0.1 * c.size, 0.015 * c.size, 0.5
    builder = ts.ModelBuilder("tongs")
    builder.add_link("handle", mass=c.mass, inertia=c.mass * arm**2 / 10)
    for name, side, mass in (("left", 1, 0.5 * c.mass), ("right", -1, 0.01 * c.mass)):
        hinge = (0, side * (arm * np.sin(angle) + radius - depth / 2), 0)
        tip = ts.Sphere(radius, xyz=(arm, 0, 0))
        builder.add_link(name, mass=mass, com=(arm / 2, 0, 0), inertia=mass * arm**2 / 12, shapes=[tip])
        builder.add_joint(name, "continuous", "handle", name, axis=(0, 0, -side), xyz=hinge)
    model = builder.build(floating=True)
    start = np.concatenate([np.zeros(3), c.turn.as_quat(), [angle, angle]])

    def measures(run: Run) -> list[Measure]:
        q = run["tongs/q"]
        left, right = (ts.frame_pose(model, q[-1], name) @ [arm, 0, 0, 1] for name in ("left", "right"))
        centres = ts.center_of_mass(model, q)
        return [
            Measure("overlap left", max(2 * radius - longest(left - right), 0), 1e-5 * c.scale, " m"),
            Measure("centre of mass moves", longest(centres - centres[0]), 1e-9 * c.scale, " m"),
        ]

    robot = {"name": "tongs", "model": model, "self_collision": True}
    return Trial(scene_of(c, robots=(robot,), gravity=0), 0.2, measures, placed=start)
