"""Rows about what must not blow up. Most take steps several times as long as the conditions', as learners do."""

import functools

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.bodies import UP, ground, scene_of
from tests.support.contact_table.trial import Conditions, Measure, Run, Trial
from tests.support.robots import load_quietly, load_robot, robots_folder

_PLAIN = {"friction": 0.5, "restitution": 0}  # as the ground has, in place of those in a robot's file


def _coarse(c: Conditions, times: int, longest: float) -> Conditions:
    return c._replace(dt=min(times * c.dt, longest))


def _energy(model: ts.Model, run: Run) -> np.ndarray:
    """Infinite for a run that has left the range of numbers."""
    q, v = run["robot/q"], run["robot/v"]
    if not (np.abs(np.hstack([q, v])) < 1e50).all():
        return np.where(np.arange(len(q)), np.inf, 1)
    return ts.kinetic_energy(model, q, v) + ts.potential_energy(model, q)


def _past_limits(model: ts.Model, run: Run) -> Measure:
    q = run["robot/q"]
    past = np.maximum(model.lower_limits - q, q - model.upper_limits)[:, 7:].max(initial=0)
    return Measure("passes a joint limit by", past, 0.01, " rad")


def at_rest(c: Conditions, file: str) -> Trial:
    """With self-collision and without gravity. Some of its links are drawn overlapping."""
    model = load_quietly(robots_folder() / file, floating=True)
    q = np.clip(model.neutral(), model.lower_limits, model.upper_limits)
    q[3:7] = c.turn.as_quat()
    robot = {"name": "robot", "model": model, "q": q, "self_collision": True} | _PLAIN

    def measures(run: Run) -> list[Measure]:
        return [Measure("any coordinate moves by", np.abs(run["robot/q"] - q).max(), 1e-6, " m or rad")]

    return Trial(scene_of(c, robots=(robot,), gravity=0), 0.2, measures, c.steps_in(0.02))


@functools.cache
def _model(name: str) -> ts.Model:
    return ts.examples.load(name, floating=True) if name == "quadruped" else load_robot(name, floating=True)


def limp_robot(c: Conditions, name: str, e: float) -> Trial:
    """It falls from 1.3 m, tilted by a tenth of the heading, in steps of 10 ms. Nothing can add to its energy."""
    c, model = _coarse(c, 10, 0.02), _model(name)
    turn = c.turn * Rotation.from_euler("x", c.heading / 10, degrees=True)
    robot = {"name": "robot", "model": model, "position": 1.3 * UP, "orientation": turn} | _PLAIN | {"restitution": e}

    def measures(run: Run) -> list[Measure]:
        energy = _energy(model, run)
        rise = (energy - np.minimum.accumulate(energy)).max() / energy[0]
        return [_past_limits(model, run), Measure("largest rise of its energy", rise, 0.01)]

    return Trial(scene_of(c, ground(restitution=e), robots=(robot,)), 2.0, measures, may_jam=True)


def flailing_humanoid(c: Conditions) -> Trial:
    """G1 without armatures, in steps of 5 ms. Its targets are drawn from their whole ranges at 50 Hz.

    A motor's work is at most its effort limit times its joint's travel.
    """
    c, model, duration = _coarse(c, 5, 0.01), _model("g1"), 1.0
    robot = {"name": "robot", "model": model, "position": 0.8 * UP, "orientation": c.turn, "kp": 100, "kd": 2} | _PLAIN
    targets = np.random.default_rng(int(c.heading)).uniform(model.lower_limits[7:], model.upper_limits[7:], (51, 29))

    def measures(run: Run) -> list[Measure]:
        with np.errstate(invalid="ignore"):
            most_work = np.abs(np.diff(run["robot/q"][:, 7:], axis=0)) @ model.effort_limits[6:]
            beyond = np.maximum(np.diff(_energy(model, run)) - most_work, 0).max()
        return [_past_limits(model, run), Measure("gain in a step beyond what motors can give", beyond, 0.01, " J")]

    scene = scene_of(c, ground(), robots=(robot,))
    return Trial(scene, duration, measures, 1, lambda time: targets[int(50 * time + 1e-9)], may_jam=True)


def cylinders_in_a_box(c: Conditions) -> Trial:
    """Eight squat ones at 20 to 100 m/s, with e = 0.9, between walls of 2 cm that are 1 m apart, in steps of 10 ms."""
    c, rng, e = _coarse(c, 10, 0.02), np.random.default_rng(int(c.heading)), 0.9
    inside, wall = 5 * c.size, 0.1 * c.size
    bodies = []
    for number, normal in enumerate([*np.eye(3), *-np.eye(3)]):
        shape = {"shape": "box", "size": np.where(normal, wall, inside + 2 * wall), "fixed": True, "restitution": e}
        place = {"position": c.turn.apply(normal * (inside + wall) / 2), "orientation": c.turn}
        bodies.append({"name": f"wall{number}"} | shape | place)
    for number, corner in enumerate(np.ndindex(2, 2, 2)):
        radius, direction = c.size * rng.uniform(0.2, 0.5), Rotation.random(rng=rng).apply(UP)
        shape = {"shape": "cylinder", "radius": radius, "length": radius * rng.uniform(0.15, 0.8), "restitution": e}
        place = {"position": c.turn.apply(inside * (np.array(corner) - 0.5) / 2), "rpy": rng.normal(size=3)}
        motion = {"mass": c.mass, "velocity": direction * rng.uniform(20, 100) * c.scale}
        bodies.append({"name": f"cylinder{number}"} | shape | place | motion)

    def measures(run: Run) -> list[Measure]:
        furthest = [np.abs(c.turn.inv().apply(run[f"cylinder{k}/position"])).max() for k in range(8)]
        return [Measure("escape", sum(not each < inside / 2 for each in furthest), 0, " of 8")]

    return Trial(scene_of(c, *bodies), 0.3, measures)
