"""Seeded random scenes, each in one state of contact and away from its borders. Each function takes a generator."""

import numpy as np
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support import linkages
from tests.support.scenery import GROUND, ball, box
from tests.support.terrains import terrain

DT = 0.002


def _slope(rng, steepest):
    """A plane through the origin, and the rotation from its axes."""
    turn = Rotation.from_euler("xyz", [*rng.uniform(-steepest, steepest, 2), rng.uniform(-3, 3)])
    return GROUND | {"orientation": turn.as_quat()}, turn


def _brick(rng, turn, height=0.0, **fields):
    """On its face, with its centre of mass off the middle."""
    size = rng.uniform(0.15, 0.3, 3) * (1, 1, 0.4)
    place = {"position": turn.apply([0, 0, size[2] / 2 + height]), "orientation": turn.as_quat()}
    return box(size=size, mass=rng.uniform(0.2, 5), com=rng.uniform(-0.01, 0.01, 3), **place | fields)


def _heading(rng, turn, speed):
    angle = rng.uniform(-np.pi, np.pi)
    return turn.apply([np.cos(angle), np.sin(angle), 0]) * speed


def _scene(*bodies, robot=(), **settings):
    return ts.Scene(dt=DT, body=list(bodies), robot=list(robot), **settings)


def in_flight(rng):
    motion = {"velocity": rng.normal(size=3), "angular_velocity": 5 * rng.normal(size=3), "rpy": rng.normal(size=3)}
    return _scene(box(size=rng.uniform(0.1, 0.4, 3), com=rng.uniform(-0.03, 0.03, 3), quadratic_drag=0.3, **motion))


def rolling_ball(rng):
    ground, turn = _slope(rng, 0.2)
    velocity, up = _heading(rng, turn, rng.uniform(0.3, 1)), turn.apply([0, 0, 1])
    return _scene(ground, ball(position=0.1 * up, velocity=velocity, angular_velocity=np.cross(up, velocity) / 0.1))


def sliding_box(rng):
    ground, turn = _slope(rng, 0.2)
    return _scene(ground, _brick(rng, turn, velocity=_heading(rng, turn, rng.uniform(1, 2))))


def resting_box(rng):
    ground, turn = _slope(rng, 0.2)
    return _scene(ground, _brick(rng, turn))


def spinning_box(rng):
    """Its corners slide in different directions, so the sharing of their load decides its motion."""
    ground, turn = _slope(rng, 0.2)
    return _scene(ground, _brick(rng, turn, velocity=_heading(rng, turn, 1), angular_velocity=turn.apply([0, 0, 6])))


def box_sliding_on_box(rng):
    upper = box("upper", (0.2, 0.2, 0.1), position=(0.02, 0.03, 0.15), rpy=(0, 0, rng.normal()), velocity=(2, 1, 0))
    return _scene(GROUND, box("lower", (0.6, 0.6, 0.1), position=(0, 0, 0.05), velocity=(1, 0, 0)), upper)


def twisting_ball(rng):
    scene = rolling_ball(rng)
    ground, rolling = map(dict, scene.body)
    spin = np.add(rolling["angular_velocity"], np.multiply(rolling["position"], 80))
    return _scene(ground, rolling | {"angular_velocity": spin, "torsional_friction": 0.01, "rolling_friction": 0.005})


def ball_on_turntable(rng):
    table = {"name": "table", "shape": "box", "size": (2, 2, 0.2), "kinematic": True, "position": (0, 0, -0.1)}
    sliding = ball(position=(0.3, 0.1, 0.1), velocity=(*rng.normal(size=2), 0))
    return _scene(table | {"velocity": (0.5, 0, 0), "angular_velocity": (0, 0, 1)}, sliding)


def ball_sliding_on_ball(rng):
    """The normal turns with both."""
    up = Rotation.from_rotvec(0.4 * rng.normal(size=3)).apply([0, 0, 1])
    above = ball("above", position=0.4 * up, angular_velocity=20 * np.cross(up, rng.normal(size=3)), force=-30 * up)
    return _scene(ball("below", 0.3, mass=3, force=30 * up), above, gravity=(0, 0, 0))


def bouncing_corner(rng):
    ground, turn = _slope(rng, 0.2)
    size, tilt = rng.uniform(0.15, 0.3, 3), Rotation.from_euler("xy", rng.uniform(0.3, 0.9, 2))
    height = np.abs(tilt.as_matrix()[2]) @ size / 2 + rng.uniform(0.001, 0.003)
    motion = {"velocity": turn.apply([*rng.normal(size=2), -3]), "angular_velocity": rng.normal(size=3)}
    place = {"position": turn.apply([0, 0, height]), "orientation": (turn * tilt).as_quat()}
    return _scene(ground, box(size=size, restitution=rng.uniform(0.3, 1), **place, **motion))


def _shape(rng, kind):
    return {
        "sphere": {"radius": rng.uniform(0.08, 0.12)},
        "box": {"size": rng.uniform(0.12, 0.2, 3)},
        "capsule": {"radius": 0.06, "length": rng.uniform(0.1, 0.2)},
        "cylinder": {"radius": 0.08, "length": rng.uniform(0.1, 0.2)},
        "ellipsoid": {"radii": rng.uniform(0.06, 0.12, 3)},
    }[kind] | {"shape": kind, "mass": rng.uniform(0.5, 2), "rpy": rng.normal(size=3)}


def colliding(rng, kinds=("sphere", "box", "capsule"), restitution=0.6):
    """Two tumbling shapes, which meet within the first step."""
    first, second = (_shape(rng, kind) for kind in rng.choice(kinds, 2))

    def scene_at(place, velocity=(0, 0, 0), spin=(0, 0, 0)):
        moving = {"name": "b", "position": place, "velocity": velocity, "angular_velocity": spin}
        return _scene(first | {"name": "a", "restitution": restitution}, second | moving)

    apart = scene_at(place := Rotation.random(rng=rng).apply([0.5, 0, 0]))
    near = ts.clearance(apart, ts.Simulation(apart).q)
    towards = (near.point_a - near.point_b) / near.distance * (1 if near.a == "a" else -1)
    place = place + towards * (near.distance - rng.uniform(0.001, 0.002))
    return scene_at(place, 2 * towards + np.cross(towards, rng.normal(size=3)), rng.normal(size=3))


def pebble_landing_on_gravel(rng):
    """A finely rounded hull, whose search for a triangle's edge stops early while the gap is open."""
    corners, heights = rng.normal(size=(200, 3)), rng.uniform(-0.006, 0.006, (9, 9))
    corners *= 0.02 / np.linalg.norm(corners, axis=1, keepdims=True)
    heights[4, 4] = 0.012
    place = {"position": (*rng.uniform(-0.003, 0.003, 2), 0.033), "velocity": (*rng.normal(0, 0.2, 2), -1.5)}
    pebble = {"name": "pebble", "shape": "mesh", "vertices": corners, "mass": 0.1, **place}
    return _scene(terrain("heightfield", heights, [0.4, 0.4]), pebble)


def _arm(rng, tip=False, **joint):
    """Its masses are random. Its joints are not, so that all such arms share their compiled code."""
    b = ts.ModelBuilder()
    for k, parent in enumerate(("world", "link0", "link1")):
        shapes = [ts.Sphere(0.03, xyz=(0.3, 0, 0))] if tip and k == 2 else []
        b.add_link(f"link{k}", mass=rng.uniform(0.5, 2), com=(0.15, 0, 0.02), inertia=0.01, shapes=shapes)
        axis = (0, 0, 1) if k == 0 else (0.1 * k, 1, 0)
        b.add_joint(f"joint{k}", "revolute", parent, f"link{k}", axis=axis, xyz=(0.3 * (k > 0), 0, 0), **joint)
    return b.build()


def arm_at_limits(rng):
    """One joint rests on its stop, and another reaches its own within the step."""
    model = _arm(rng, lower=-0.5, upper=0.5, damping=0.05)
    q, v = [-0.5 + 0.001, 0.5, rng.uniform(-0.3, 0.3)], [-rng.uniform(1, 2), 0, rng.normal()]
    return _scene(robot=[{"name": "arm", "model": model, "q": q, "v": v}])


def arm_with_weak_motors(rng):
    """Dry friction holds the first joint, the second slips, and the third's motor is saturated."""
    model = _arm(rng, friction=2.0, effort=6)
    q, v = rng.uniform(-0.5, 0.5, 3), [0, rng.uniform(0.5, 1), -rng.uniform(8, 9)]
    return _scene(robot=[{"name": "arm", "model": model, "q": q, "v": v, "kp": 30, "kd": [0.5, 0.5, 2]}])


def _on_ground(model, q, speed):
    tip = ts.frame_pose(model, q, "link2") @ [0.3, 0, 0, 1]
    arm = {"name": "arm", "model": model, "q": q, "v": [speed, 0, 0], "position": (0, 0, 0.03 - tip[2]), "friction": 2}
    return _scene(GROUND, robot=[arm])


def arm_on_ground(rng, speed=0.0):
    """Its tip is pressed on the ground. It sticks, unless the first joint turns."""
    return _on_ground(_arm(rng, tip=True), [rng.normal(), *rng.uniform(0.3, 0.6, 2)], speed)


def arm_sliding(rng):
    return arm_on_ground(rng, rng.uniform(1, 2))


def arm_sliding_on_held_joints(rng):
    """Dry friction could hold the arm up by itself, so rigid bodies leave the tip's load open, and its friction."""
    model = _arm(rng, tip=True, friction=rng.uniform(9, 12))
    return _on_ground(model, [rng.normal(), *rng.uniform(0.3, 0.6, 2)], rng.uniform(2, 3))


def standing_quadruped(rng):
    model = ts.examples.load("quadruped", floating=True)
    ground, turn = _slope(rng, 0.1)
    feet = [ts.frame_pose(model, model.neutral(), f"{leg}_foot")[2, 3] for leg in ("FL", "FR", "RL", "RR")]
    height = model.link("FL_foot").shapes[0].radius - min(feet)
    place = {"position": turn.apply([0, 0, height]), "orientation": turn.as_quat()}
    return _scene(ground, robot=[{"name": "dog", "model": model, "kp": 40, "kd": 1, "friction": 2, **place}])


def four_bar(rng):
    return linkages.four_bar().scene(rng.uniform(-3, 3), rng.uniform(2, 6), dt=DT)


def geared_arm(rng):
    """Its coupling holds exactly, so the step has nothing to close. Its tip slides on the ground."""
    b, angle = ts.ModelBuilder.from_model(_arm(rng, tip=True)), rng.uniform(0.3, 0.6)
    b.add_coupling("gears", "joint2", "joint1")
    return _on_ground(b.build(), [0, angle, angle], 1.0)


SCENES = {
    each.__name__: each
    for each in (
        in_flight,
        rolling_ball,
        resting_box,
        sliding_box,
        spinning_box,
        box_sliding_on_box,
        twisting_ball,
        ball_on_turntable,
        ball_sliding_on_ball,
        bouncing_corner,
        colliding,
        arm_at_limits,
        arm_with_weak_motors,
        arm_on_ground,
        arm_sliding,
        arm_sliding_on_held_joints,
        standing_quadruped,
    )
}
