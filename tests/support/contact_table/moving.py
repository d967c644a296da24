"""Rows about kinematic bodies and conveyors."""

import math

import numpy as np

from tests.support.contact_table.bodies import UP, Entry, cube, oblong, scene_of, sphere
from tests.support.contact_table.trial import MU, Conditions, G, Measure, Run, Trial, longest


def _slab(c: Conditions, **fields) -> Entry:
    """Its top is at z = 0."""
    shape = {"shape": "box", "size": c.size * np.array([30, 30, 1]), "position": -c.size / 2 * UP}
    return {"name": "slab", **shape, "orientation": c.turn} | fields


def _belt(c: Conditions, speed: float) -> Entry:
    return _slab(c, fixed=True, surface_velocity=[speed, 0, 0])


def box_on_conveyor(c: Conditions) -> Trial:
    """Set down at rest, it gains μ g until it has the belt's speed u, and by then lags by u² / (2 μ g)."""
    speed = 1.5 * c.pace
    lag = speed**2 / (2 * MU * G)

    def measures(run: Run) -> list[Measure]:
        behind = speed * run["time"][-1] * c.forward - (run["box/position"][-1] - run["box/position"][0])
        return [
            Measure("lag behind the belt", longest(behind / lag - c.forward), 5e-3),
            Measure("velocity against the belt's", longest(run["box/velocity"][-1] / speed - c.forward), 1e-4),
        ]

    return Trial(scene_of(c, _belt(c, speed), oblong(c, "box", c.size / 4 * UP)), 0.6 * c.pace, measures, 5)


def ball_on_conveyor(c: Conditions) -> Trial:
    """It keeps its angular momentum about the line of contact, and so ends rolling at 2/7 of the belt's speed."""
    speed = 1.5 * c.pace

    def measures(run: Run) -> list[Measure]:
        return [Measure("velocity against 2/7 u", longest(run["ball/velocity"][-1] / speed * 3.5 - c.forward), 1e-3)]

    return Trial(scene_of(c, _belt(c, speed), sphere(c, "ball", c.size / 2 * UP)), 0.4 * c.pace, measures, 5)


def stack_on_lift(c: Conditions) -> Trial:
    """It rises at a slant and at a constant velocity, so the stack stands as it would on the ground."""
    velocity = c.pace * (c.forward + 2 * UP)
    cubes = [cube(c, f"cube{k}", (k + 0.5) * c.size * UP, velocity=velocity) for k in range(3)]

    def measures(run: Run) -> list[Measure]:
        place = run["cube2/position"] - run["time"][:, None] * velocity
        weight = run["slab/contact_force"][-1] / (3 * c.mass * G)
        return [
            Measure("top cube moves on it", longest(place - place[0]), 1e-5 * c.scale, " m"),
            Measure("force against the weight", longest(weight + UP), 1e-3),
        ]

    return Trial(scene_of(c, _slab(c, kinematic=True, velocity=velocity), *cubes), c.pace, measures, 5)


def batted_ball(c: Conditions) -> Trial:
    """A thin bat at the speed u does not slow down, so the ball leaves at (1 + e) u."""
    speed, e = 20.0 * c.scale, 0.5
    bat = {"name": "bat", "shape": "box", "size": c.size * np.array([0.05, 5, 5]), "orientation": c.turn}
    bat |= {"position": -2.345 * c.size * c.forward, "kinematic": True, "velocity": speed * c.forward, "restitution": e}

    def measures(run: Run) -> list[Measure]:
        leaving = run["ball/velocity"][-1] / ((1 + e) * speed)
        return [Measure("velocity against (1 + e) u", longest(leaving - c.forward), 1e-3)]

    return Trial(scene_of(c, bat, sphere(c, "ball", np.zeros(3), restitution=e), gravity=0), 0.1, measures)


def ball_on_turntable(c: Conditions) -> Trial:
    """A ball that rolls on a table turning at Ω goes round a circle at 2/7 Ω. This one's is about the table's axis.

    The error is in proportion to Ω dt, so smaller tables do not turn faster.
    """
    rate, radius = 3.5 / max(c.pace, 1), 2 * c.size
    orbit, outward = 2 / 7 * rate, c.forward
    spin = (rate - orbit) * radius / (c.size / 2) * outward
    ball = sphere(c, "ball", radius * outward + c.size / 2 * UP, angular_velocity=spin)
    ball["velocity"] = orbit * radius * np.cross(UP, outward)

    def measures(run: Run) -> list[Measure]:
        angle = orbit * run["time"][:, None]
        expected = radius * (np.cos(angle) * outward + np.sin(angle) * np.cross(UP, outward)) + c.size / 2 * UP
        return [Measure("strays from its circle", longest(run["ball/position"] - expected) / radius, 0.02)]

    table = _slab(c, kinematic=True, angular_velocity=rate * UP)
    return Trial(scene_of(c, table, ball), math.pi / orbit, measures, 5)
