"""Rows about sticking, sliding and rolling."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.bodies import OBLONG, UP, cube, ground, oblong, scene_of, sphere
from tests.support.contact_table.trial import MU, Conditions, G, Measure, Run, Trial, farthest_move, longest


def _slope(c: Conditions, angle: float) -> tuple[ts.Scene, np.ndarray]:
    """A cube on a plane that falls towards the heading, and the direction straight down it."""
    tilt = c.turn * Rotation.from_euler("y", angle)
    plane = ground(orientation=tilt * c.turn.inv())
    return scene_of(c, plane, cube(c, "cube", tilt.apply(c.size / 2 * UP), orientation=tilt)), tilt.apply([1, 0, 0])


def sticking_cube(c: Conditions) -> Trial:
    """tan 20° is under μ."""
    scene, _ = _slope(c, math.radians(20))

    def measures(run: Run) -> list[Measure]:
        return [Measure("moves in 10 s", farthest_move(run, "cube"), 1e-6 * c.scale, " m")]

    return Trial(scene, 10.0, measures, c.steps_in(0.01))


def slipping_cube(c: Conditions) -> Trial:
    """It accelerates at g (sin 30° - μ cos 30°)."""
    angle = math.radians(30)
    scene, downhill = _slope(c, angle)
    expected = G * (math.sin(angle) - MU * math.cos(angle))

    def measures(run: Run) -> list[Measure]:
        time, velocity = run["time"], run["cube/velocity"]
        half = len(time) // 2
        acceleration = (velocity[-1] - velocity[half]) / (time[-1] - time[half])
        return [Measure("acceleration", longest(acceleration / expected - downhill), 1e-3)]

    return Trial(scene, 2.0 * c.pace, measures)


def sliding_box(c: Conditions) -> Trial:
    """From 2 m/s it stops in v² / (2 μ g). The box keeps to the world's axes, so the heading is across its own."""
    speed = 2.0 * c.pace
    start = c.size * OBLONG[2] / 2 * UP
    box = oblong(c, "box", start, orientation=Rotation.identity(), velocity=speed * c.forward)

    def measures(run: Run) -> list[Measure]:
        along, sideways, upward = c.turn.inv().apply(run["box/position"] - start).T
        return [
            Measure("stopping distance", along[-1] * 2 * MU * G / speed**2 - 1, 3e-3),
            Measure("sideways", np.abs(sideways).max(), 5e-5 * c.scale, " m"),
            Measure("upward", upward.max(), 5e-5 * c.scale, " m"),
        ]

    return Trial(scene_of(c, ground(), box), 2 * speed / (MU * G), measures)


def launched_sphere(c: Conditions) -> Trial:
    """Its angular momentum about the ground is constant, so it ends up rolling at 5/7 of its speed."""
    speed, radius = 2.0 * c.pace, c.size / 2
    ball = sphere(c, "ball", radius * UP, velocity=speed * c.forward)

    def measures(run: Run) -> list[Measure]:
        centre, rim = run["ball/velocity"][-1], np.cross(run["ball/angular_velocity"][-1], radius * UP)
        return [
            Measure("velocity against 5/7 v", longest(centre / (5 / 7 * speed) - c.forward), 1e-6),
            Measure("ω r against 5/7 v", longest(rim / (5 / 7 * speed) - c.forward), 1e-6),
        ]

    return Trial(scene_of(c, ground(), ball), 1.0 * c.pace, measures)


def _slowing(run: Run, key: str, direction: np.ndarray) -> float:
    """Over the first half of the run."""
    half = len(run["time"]) // 2
    return float((run[key][0] - run[key][half]) @ direction / run["time"][half])


def rolling_out(c: Conditions) -> Trial:
    """A moment c m g slows a ball, whose inertia about the ground is 7/5 m r², at 5 c g / (7 r). Then it stays."""
    radius, speed = c.size / 2, 0.5 * c.pace
    coefficient = 0.05 * radius
    expected = 5 * coefficient * G / (7 * radius)
    motion = {"velocity": speed * c.forward, "angular_velocity": np.cross(UP, c.forward) * speed / radius}

    def measures(run: Run) -> list[Measure]:
        return [
            Measure("deceleration", _slowing(run, "ball/velocity", c.forward) / expected - 1, 0.01),
            Measure("speed at the end", longest(run["ball/velocity"][-1]) / speed, 1e-6),
        ]

    ball = sphere(c, "ball", radius * UP, rolling_friction=coefficient, **motion)
    return Trial(scene_of(c, ground(), ball), 1.2 * speed / expected, measures)


def spinning_down(c: Conditions) -> Trial:
    """A moment c m g slows a ball's spin at 5 c g / (2 r²)."""
    radius, spin = c.size / 2, 10 / c.pace
    coefficient = 0.05 * radius
    expected = 5 * coefficient * G / (2 * radius**2)

    def measures(run: Run) -> list[Measure]:
        return [
            Measure("deceleration", _slowing(run, "ball/angular_velocity", UP) / expected - 1, 0.01),
            Measure("spin at the end", longest(run["ball/angular_velocity"][-1]) / spin, 1e-6),
        ]

    ball = sphere(c, "ball", radius * UP, torsional_friction=coefficient, angular_velocity=spin * UP)
    return Trial(scene_of(c, ground(), ball), 1.2 * spin / expected, measures)
