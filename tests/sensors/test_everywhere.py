"""The same readings from simulations, recordings, rollouts and worlds."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import torsor as ts
from tests.support.scenery import GROUND, box

WORLDS, STEPS = 6, 240


@pytest.fixture(scope="module")
def scene():
    model = ts.examples.load("quadruped", floating=True)
    root, foot = f"dog/{model.frame_names[0]}", f"dog/{model.frame_names[-1]}"
    grid = [(x, y, 0) for x in (-0.3, 0, 0.3) for y in (-0.3, 0.3)]
    sensors = [
        {"name": "imu", "kind": "accelerometer", "frame": root, "position": (0.1, 0, 0.02)},
        {"name": "foot", "kind": "touch", "frame": foot},
        {"name": "ankle", "kind": "force_torque", "frame": foot},
        {"name": "scan", "kind": "rays", "frame": root, "origins": grid, "directions": (0, 0, -1), "level": True},
        {"name": "sky", "kind": "rays", "frame": "box", "rpy": (0.3, 0, 0)},
        {"name": "box", "kind": "framelinvel", "frame": "box", "reference": root},
    ]
    dog = dict(ts.examples.scene("quadruped_landing").robot[0]) | {"name": "dog"}
    return ts.Scene(body=[GROUND, box(position=(0.35, 0.35, 0.15))], robot=[dog], sensor=sensors, dt=0.002)


@pytest.fixture(scope="module")
def controls(scene):
    return ts.Simulation(scene).controls + np.random.default_rng(0).normal(0, 0.1, (WORLDS, 1, 12)).repeat(STEPS, 1)


@pytest.fixture(scope="module")
def whole(scene, controls):
    out = ts.rollout(scene, controls, sensors=True, contact_forces=True)
    assert out.path == "lanes"
    assert out.sensors["foot"].max(axis=1).min() > 10
    return out


def assert_same(found, expected):
    assert {name: each.tobytes() for name, each in found.items()} == {n: e.tobytes() for n, e in expected.items()}


def test_a_recording_has_the_bits_of_a_rollout_and_keeps_them_in_its_files(scene, controls, whole, tmp_path):
    run = ts.simulate(scene, STEPS * scene.dt, lambda *_: controls[2, 0])
    assert_same(
        {name: run[f"sensor/{name}"][1:] for name in whole.sensors}, {n: r[2] for n, r in whole.sensors.items()}
    )
    assert run.columns("sensor/ankle") == ("nx", "ny", "nz", "fx", "fy", "fz")
    assert np.isinf(run["sensor/sky"]).any()
    for ending in ("npz", "csv", "html"):
        run.save(tmp_path / f"run.{ending}")
    assert ts.load_recording(tmp_path / "run.npz") == run
    header, *lines = (tmp_path / "run.csv").read_text().splitlines()
    written = np.loadtxt(lines, delimiter=",")[:, header.split(",").index("sensor/sky/0")]
    np.testing.assert_array_equal(written, run["sensor/sky"][:, 0])


def test_worlds_have_them_too_and_a_reset_forgets_the_last_step(scene, controls, whole):
    worlds = ts.Worlds(scene, WORLDS)
    start = worlds.sensors
    worlds.step(controls[:, 0], STEPS)
    assert_same(worlds.sensors, {name: rows[:, -1] for name, rows in whole.sensors.items()})
    worlds.reset(mask := np.arange(WORLDS) == 1)
    assert_same(worlds.sensors, {n: np.where(mask[:, None], start[n], r[:, -1]) for n, r in whole.sensors.items()})


def test_a_snapshot_keeps_the_readings(scene, controls, whole):
    simulation = ts.Simulation(scene)
    simulation.controls = controls[4, 0]
    simulation.step(STEPS)
    expected = {name: rows[4, -1] for name, rows in whole.sensors.items()}
    assert_same(pickle.loads(pickle.dumps(simulation)).sensors, expected)
    assert_same({n: r[1] for n, r in ts.Worlds(scene, 2, snapshot=simulation.snapshot()).sensors.items()}, expected)


def test_sensors_change_no_motion_and_some_can_be_read_alone(scene, controls, whole):
    bare = ts.rollout(ts.Scene(body=scene.body, robot=scene.robot, dt=scene.dt), controls, sensors=True)
    assert (bare.q.tobytes(), bare.sensors) == (whole.q.tobytes(), {})
    assert_same(ts.rollout(scene, controls, sensors="scan", keep=8).sensors, {"scan": whole.sensors["scan"][:, 7::8]})
    with pytest.raises(ts.UnknownNameError, match="did you mean 'scan'"):
        ts.rollout(scene, controls, sensors=["scam"])


def test_workers_and_float32_read_them_too(scene, controls, whole):
    class Pickling(ThreadPoolExecutor):
        def submit(self, function, job):
            return super().submit(function, pickle.loads(pickle.dumps(job)))

    with Pickling(1) as executor:
        assert_same(ts.rollout(scene, controls, sensors=True, executor=executor).sensors, whole.sensors)
    for name, rows in ts.rollout(scene, controls[:, :20], sensors=True, dtype="float32").sensors.items():
        assert rows.dtype == np.float32
        np.testing.assert_allclose(rows, whole.sensors[name][:, :20], atol=2e-3, err_msg=name)


def test_a_cost_reads_sensors_and_contact_forces(scene, controls, whole):
    def cost(q, v, u, foot, ground, weight):
        return weight * foot + ground[2]

    compiled = ts.compile(cost, whole.q.shape[-1], whole.v.shape[-1], 12, (), 3, ())
    inputs = {"foot": "sensor/foot", "ground": "ground/contact_force", "weight": 3}
    out = ts.rollout(scene, controls, cost=compiled, cost_inputs=inputs, keep="last", sensors="imu")
    expected = 3 * whole.sensors["foot"].sum(axis=(1, 2)) + whole.contact_forces["ground"][..., 2].sum(axis=1)
    np.testing.assert_allclose(out.cost, expected, rtol=1e-12)
    assert (list(out.sensors), out.contact_forces) == (["imu"], {})
    for key, message in (("sensor/imu", "has 3 entries"), ("sensor/fot", "did you mean 'sensor/foot'")):
        with pytest.raises(ts.TorsorError, match=message):
            ts.rollout(scene, controls, cost=compiled, cost_inputs=inputs | {"foot": key})
