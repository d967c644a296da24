"""Rows about springs and PD, which must add no damping of their own. Their frequencies do not change with the size."""

import math

import numpy as np

import torsor as ts
from tests.support.contact_table.bodies import ground, scene_of
from tests.support.contact_table.trial import Conditions, G, Measure, Run, Trial, last_rows

RING = 2 * math.pi * 10  # rad/s
SWING = 0.3  # rad


def _peak(values: np.ndarray) -> float:
    """Of the parabola through the highest sample and its neighbours."""
    top = 1 + int(np.argmax(values[1:-1]))
    before, at, after = values[top - 1 : top + 2]
    bend = 2 * at - before - after
    return float(at + (after - before) ** 2 / (8 * bend) if bend > 0 and at >= max(before, after) else at)


def _inertia(c: Conditions) -> float:
    return 0.02 * c.mass * c.scale**2


def _wheel(c: Conditions, stiffness: float = 0.0, **robot) -> ts.Scene:
    """It turns about the vertical, and starts `SWING` from the spring's rest and from the target."""
    builder = ts.ModelBuilder("wheel")
    builder.add_link("stand")
    builder.add_link("wheel", mass=c.mass, inertia=_inertia(c))
    builder.add_joint("hinge", "revolute", "stand", "wheel", axis=(0, 0, 1), stiffness=stiffness)
    wheel = {"name": "wheel", "model": builder.build(), "orientation": c.turn, "joints": {"hinge": SWING}}
    return scene_of(c, robots=(wheel | robot,))


def ringing_wheel(c: Conditions, by_motor: bool) -> Trial:
    stiffness = _inertia(c) * RING**2

    def measures(run: Run) -> list[Measure]:
        return [Measure("amplitude after 2 s", _peak(run["wheel/q"][last_rows(run, 0.15), 0]) / SWING - 1, 0.01)]

    return Trial(_wheel(c, kp=stiffness) if by_motor else _wheel(c, stiffness), 2.0, measures, 1, np.zeros(1))


def pd_step(c: Conditions, damping_ratio: float = 0.5 / math.sqrt(8)) -> Trial:
    """At the usual size and mass: I = 0.02, kp = 100 and kd = 0.5."""
    frequency, expected = math.sqrt(100 / 0.02), math.exp(-math.pi * damping_ratio / math.sqrt(1 - damping_ratio**2))

    def measures(run: Run) -> list[Measure]:
        return [Measure("overshoot", _peak(-run["wheel/q"][:, 0]) / SWING - expected, 0.03)]

    scene = _wheel(c, kp=_inertia(c) * frequency**2, kd=2 * damping_ratio * frequency * _inertia(c))
    return Trial(scene, 0.2, measures, 1, np.zeros(1))


def stiff_pd(c: Conditions) -> Trial:
    """With ω dt = 500, and no kd. The target is not zero, which is where MuJoCo puts a joint that has diverged."""

    def measures(run: Run) -> list[Measure]:
        return [Measure("error after 50 steps", np.abs(run["wheel/q"][50:] / SWING - 2).max(), 1e-6)]

    return Trial(_wheel(c, kp=_inertia(c) * (500 / c.dt) ** 2), 100 * c.dt, measures, 1, np.full(1, 2 * SWING))


def spring_leg(c: Conditions, foot_share: float = 0.02) -> Trial:
    """A body on a vertical guide bounces on a spring, whose light foot stays on the ground."""
    sag, radius, builder = G / RING**2, c.size / 4, ts.ModelBuilder("hopper")
    builder.add_link("guide")
    builder.add_link("body", mass=c.mass, inertia=_inertia(c))
    builder.add_link("foot", mass=foot_share * c.mass, inertia=foot_share * _inertia(c), shapes=[ts.Sphere(radius)])
    builder.add_joint("height", "prismatic", "guide", "body", axis=(0, 0, 1), xyz=(0, 0, radius))
    builder.add_joint("leg", "prismatic", "body", "foot", axis=(0, 0, 1), stiffness=c.mass * RING**2)
    hopper = {"name": "hopper", "model": builder.build(), "orientation": c.turn}
    hopper |= {"joints": {"height": -sag / 2, "leg": sag / 2}}

    def measures(run: Run) -> list[Measure]:
        height = run["hopper/q"][last_rows(run, 0.15), 0]
        top, bottom = _peak(height), -_peak(-height)
        return [
            Measure("amplitude after 2 s", (top - bottom) / sag - 1, 0.01),
            Measure("mean sag", -(top + bottom) / (2 * sag) - 1, 0.01),
        ]

    return Trial(scene_of(c, ground(), robots=(hopper,)), 2.0, measures, 1, np.zeros(2))
