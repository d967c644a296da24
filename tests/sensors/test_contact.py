"""Sensors that feel contact or see shapes, against closed forms."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.scenery import GROUND, ball, box

G = 9.81


def sensor(name, kind, frame, **fields):
    return {"name": name, "kind": kind, "frame": frame, **fields}


def stepped(steps, **scene):
    simulation = ts.Simulation(ts.Scene(**scene))
    simulation.step(steps)
    return simulation


def test_an_accelerometer_reads_nothing_in_flight_and_g_at_rest_and_adds_up_to_each_bounce():
    thrown = ball(position=(0, 0, 0.4), restitution=0.4)
    run = ts.simulate(ts.Scene(body=[GROUND, thrown], sensor=[sensor("imu", "accelerometer", "ball")]), 1.2)
    up = run["sensor/imu"][1:, 2]
    np.testing.assert_allclose(up[:200], 0, atol=1e-9)
    np.testing.assert_allclose(up[-50:], G, rtol=1e-6)
    assert up.max() > 300 * G
    np.testing.assert_allclose(np.cumsum(up - G) * 0.001, run["ball/velocity"][1:, 2], atol=1e-9)


def test_a_force_plate_reads_the_weight_and_where_it_acts():
    plate = box("plate", size=(2, 2, 0.2), position=(1, 0, 0), rpy=(0, 0, np.pi / 2), fixed=True)
    load = box(size=(0.2, 0.2, 0.2), mass=3, position=(1.5, 0, 0.2))
    sensors = [sensor("plate", "force_torque", "plate"), sensor("under", "touch", "box")]
    found = stepped(50, body=[plate, load], sensor=sensors).sensors
    np.testing.assert_allclose(found["plate"], [-0.5 * 3 * G, 0, 0, 0, 0, 3 * G], atol=1e-5)
    np.testing.assert_allclose(found["under"], [3 * G], rtol=1e-6)


def test_a_force_plate_feels_torsional_friction():
    top = ball(mass=2, position=(0, 0, 0.2), radius=0.1, angular_velocity=(0, 0, 50), torsional_friction=0.01)
    found = stepped(50, body=[box("plate", size=(1, 1, 0.2), fixed=True), top], sensor=[sensor("n", "torque", "plate")])
    np.testing.assert_allclose(found.sensors["n"], [0, 0, -0.01 * 2 * G], atol=1e-5)


def test_touch_counts_the_normal_force_in_its_zone():
    """A rod on two balls, a quarter of the way between them, on a slope that friction holds it on."""
    ends = [{"shape": "sphere", "radius": 0.1, "position": (x, y, 0)} for x, y in ((-0.1, 0.2), (-0.1, -0.2), (0.3, 0))]
    stool = {"name": "stool", "part": ends, "mass": 2, "com": (0, 0, -0.1), "inertia": 0.1, "position": (0, 0, 0.1)}
    front = {"position": (0.3, 0, 0), "zone": {"shape": "sphere", "radius": 0.1}}
    sensors = [sensor("front", "touch", "stool", **front), sensor("all", "touch", "stool", cutoff=19)]
    sensors += [sensor("top", "touch", "stool", position=(0.3, 0, 0.1), zone=ts.Box((0.1, 0.1, 0.05)))]
    found = stepped(50, body=[GROUND, stool], sensor=sensors, gravity=(1, 0, -10)).sensors
    np.testing.assert_allclose([found["front"], found["all"], found["top"]], [[5], [19], [0]], atol=1e-5)


def arm_with_a_tray():
    """A lift, a turntable, and a tray on a sensor that is welded to the turntable's link."""
    builder = ts.ModelBuilder()
    for name, mass in (("carriage", 2), ("arm", 1), ("cell", 0.1)):
        builder.add_link(name, mass=mass, inertia=0.01 * mass)
    builder.add_link("tray", mass=0.4, inertia=0.004, shapes=[ts.Box((0.3, 0.3, 0.02))], friction=1.5)
    builder.add_joint("lift", "prismatic", "world", "carriage", axis=(0, 0, 1))
    builder.add_joint("turn", "continuous", "carriage", "arm", axis=(0, 0, 1))
    builder.add_joint("mount", "fixed", "arm", "cell", xyz=(0.5, 0, 0))
    builder.add_joint("bolts", "fixed", "cell", "tray")
    builder.add_sensor("wrist", "force_torque", frame="cell")
    builder.add_sensor("tray", "accelerometer", frame="tray")
    builder.add_sensor("spin", "frameangacc", frame="tray")
    return {"name": "arm", "model": builder.build(), "position": (1, 2, 0.5), "rpy": (0, 0, 0.7), "kp": 400, "kd": 40}


def swung(t, *_):
    return [0.1 * (1 - np.cos(4 * t)), 0.3 * (1 - np.cos(3 * t))]


@pytest.mark.parametrize("dt", [0.001, 0.004])
def test_a_wrist_sensor_reads_the_weight_and_inertia_of_a_load_that_only_friction_holds(dt):
    place = (1 + 0.5 * np.cos(0.7), 2 + 0.5 * np.sin(0.7), 0.53)
    load = box(size=(0.2, 0.2, 0.04), mass=1.5, position=place, rpy=(0, 0, 0.7), friction=1.5)
    sensors = [sensor("lever", "position", "box", reference="arm/cell"), sensor("load", "accelerometer", "box")]
    sensors += [sensor("load's spin", "frameangacc", "box")]
    run = ts.simulate(ts.Scene(body=[load], robot=[arm_with_a_tray()], sensor=sensors, dt=dt), 1.5, swung)
    wrench, a, alpha, r, a_load, alpha_load = (run[key][1:] for key in run if key.startswith("sensor/"))
    assert np.ptp(a_load, axis=0).min() > 0.3
    assert np.ptp(r, axis=0).max() < dt  # it is held
    np.testing.assert_allclose(wrench[:, 3:], 0.5 * a + 1.5 * a_load, atol=dt)
    moment = 0.005 * alpha + 1.5 * 0.08 / 12 * alpha_load + 1.5 * np.cross(r, a_load)
    errors = np.abs(wrench[:, :3] - moment).max(axis=1)
    assert np.quantile(errors, 0.99) < 0.2 * dt
    assert errors.max() < 0.6 * dt * 1.5 * G  # in a step that was split, a lever errs by up to the travel at 0.6 m/s


def test_a_wrist_sensor_weighs_each_worlds_own_masses_and_forces():
    worlds = ts.Worlds(ts.Scene(robot=[arm_with_a_tray() | {"kp": 4000, "kd": 400}]), 3)
    assert worlds.sensors["wrist"][0, 5] == pytest.approx(0.5 * G)
    payload = {"arm/tray": {"mass": [0, 1, 2], "com": (0.1, 0, 0)}, "arm/arm": 5}
    worlds.set(payload=payload, mass_scale={"arm/cell": [1, 1, 3]})
    worlds.set_force("arm/tray", [(0, 0, 0), (0, 0, 2), (0, 0, 0)])
    worlds.set_force("arm/arm", (0, 0, 7))
    worlds.step(n=3000)
    wrench = worlds.sensors["wrist"]
    np.testing.assert_allclose(wrench[:, 5], [0.5 * G, 1.5 * G - 2, 2.7 * G], atol=1e-6)
    np.testing.assert_allclose(wrench[:, 1], [0, -0.1 * G, -0.2 * G], atol=1e-6)


def test_a_wrist_sensor_feels_a_load_on_a_loop_and_a_spring_to_the_ground():
    load = box(mass=1.5, position=(1, 2, 0.2))
    weld = {"kind": "weld", "a": "box", "b": "arm/tray", "at": (1, 2, 0.3)}
    spring = {"a": "arm/tray", "xyz_a": (0, 0.1, 0), "xyz_b": (1.5, 2.1, -100), "stiffness": 0.04, "rest": 0.5}
    arm = arm_with_a_tray() | {"rpy": (0, 0, 0), "kp": 40000, "kd": 800}
    wrench = stepped(1000, body=[load], robot=[arm], loop=[weld], spring=[spring]).sensors["wrist"]
    np.testing.assert_allclose(wrench, [0.1 * 4, 0.5 * 1.5 * G, 0, 0, 0, 2 * G + 4], atol=1e-4)


def test_a_limit_reads_its_force_and_a_motor_its_torque():
    builder = ts.ModelBuilder()
    builder.add_link("load", mass=2, inertia=0.1)
    builder.add_joint("slide", "prismatic", "world", "load", axis=(0, 0, 1), lower=-0.01, upper=0.01)
    for kind in ("jointlimitfrc", "jointlimitpos", "jointlimitvel", "jointactuatorfrc"):
        builder.add_sensor(kind, kind, joint="slide")
    simulation = ts.Simulation(builder.build())
    for force, limit in ((5, 2 * G - 5), (2 * G + 0.1, 0), (30, 30 - 2 * G)):
        simulation.controls = [force]
        simulation.step(200)
        np.testing.assert_allclose(np.concatenate([*simulation.sensors.values()]), [limit, 0, 0, force], atol=1e-5)


def test_rays_see_what_the_queries_see():
    rng, rpy = np.random.default_rng(0), (0.2, 0.3, 1)
    dog = {"name": "dog", "model": ts.examples.load("quadruped", floating=True), "position": (0, 0, 0.6), "rpy": rpy}
    others = [box(f"box{k}", position=(np.cos(k), np.sin(k), 0.5), fixed=k % 2 == 0, rpy=(k, 0, 0)) for k in range(6)]
    origins, directions, root = rng.normal(0, 0.5, (200, 3)), rng.normal(size=(200, 3)), dog["model"].frame_names[0]
    sensors = [
        sensor("lidar", "rays", f"dog/{root}", origins=origins, directions=directions, ignore=f"dog/{root}"),
        sensor("scan", "rays", f"dog/{root}", origins=origins, directions=(0, 0, -1), level=True, cutoff=0.8),
        sensor("sky", "rangefinder", f"dog/{root}"),
    ]
    simulation = stepped(100, body=[GROUND, *others], robot=[dog], sensor=sensors)
    found, q, scene = simulation.sensors, simulation.q, simulation.scene
    turn = Rotation.from_quat(q[3:7])
    lidar = ts.cast_rays(scene, q, q[:3] + turn.apply(origins), turn.apply(directions), ignore=[f"dog/{root}"])
    heading = Rotation.from_euler("z", turn.as_euler("xyz")[2])
    scan = ts.cast_rays(scene, q, q[:3] + heading.apply(origins), np.tile((0, 0, -1), (200, 1)), ignore=["dog"])
    assert 50 < np.isinf(lidar.distance).sum() < 150
    np.testing.assert_allclose(found["lidar"], lidar.distance, atol=1e-9)
    np.testing.assert_allclose(found["scan"], np.minimum(scan.distance, 0.8), atol=1e-9)
    assert found["sky"] == -1


def test_a_frame_is_seen_from_another_body_and_its_quaternion_never_jumps():
    top = ball("top", position=(1, 0, 0), angular_velocity=(0, 0, 20), com=(0, 0, 0.02))
    sensors = [sensor("turn", "orientation", "top"), sensor("post", "position", "post", reference="top")]
    scene = ts.Scene(body=[top, box("post", position=(3, 0, 0), fixed=True)], sensor=sensors, gravity=(0, 0, 0))
    run = ts.simulate(scene, 1)
    np.testing.assert_allclose(run["sensor/turn"], run["top/orientation"], atol=1e-14)
    seen = Rotation.from_quat(run["top/orientation"]).inv().apply((2, 0, 0))
    np.testing.assert_allclose(run["sensor/post"], seen, atol=1e-9)
