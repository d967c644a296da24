"""Reading, setting and restoring a simulation's state."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.scenery import GROUND, ball, box

REPLAY = """
import pickle, sys, warnings, numpy as np, torsor as ts
warnings.simplefilter("ignore")
sim = ts.Simulation(pickle.load(open("scene.pickle", "rb")))
sim.restore(ts.load_snapshot("state.npz"))
sim.step(300)
np.save("end.npy", np.concatenate([sim.q, sim.v]))
"""


@pytest.fixture(scope="module")
def scene():
    """A robot under PD, hit by bouncing boxes, beside a stack that falls asleep."""
    rng = np.random.default_rng(0)
    hail = [
        box(
            f"hail{k}",
            [0.1, 0.07, 0.05],
            position=[0.02 * k, 0, 0.6 + 0.4 * k],
            rpy=rng.normal(size=3),
            restitution=0.4,
        )
        for k in range(8)
    ]
    stack = [box(f"box{k}", position=[3, 0, 0.1 + 0.2 * k]) for k in range(3)]
    dog = {
        "name": "dog",
        "model": ts.examples.load("quadruped", floating=True),
        "position": [0, 0, 0.35],
        "kp": 60,
        "kd": 1,
    }
    return ts.Scene(body=[GROUND, *hail, *stack], robot=[dog], sleep=True)


def state_of(sim):
    return np.concatenate([sim.q, sim.v])


def started(scene):
    sim = ts.Simulation(scene)
    sim.controls[1] = 0.2
    sim.set_force("hail7", [0.5, 0, 0])
    sim.step(600)
    return sim


def test_a_snapshot_replays_bit_for_bit_here_and_in_another_process(scene, tmp_path):
    sim = started(scene)
    moment, contacts = sim.snapshot(), len(sim.contacts())
    sim.step(300)
    expected = state_of(sim)
    sim.controls = np.zeros(12)
    sim.step(50)
    sim.restore(pickle.loads(pickle.dumps(moment)))
    assert (sim.time, len(sim.contacts()), sim.controls[1]) == (pytest.approx(0.6), contacts, 0.2)
    for _ in range(100):
        sim.step(3)
    assert state_of(sim).tobytes() == expected.tobytes()

    moment.save(tmp_path / "state.npz")
    (tmp_path / "scene.pickle").write_bytes(pickle.dumps(scene))
    child = subprocess.run([sys.executable, "-c", REPLAY], cwd=tmp_path, capture_output=True, text=True)
    assert (child.returncode, child.stderr) == (0, "")
    assert np.load(tmp_path / "end.npy").tobytes() == expected.tobytes()


def test_simulations_pickle_and_run_side_by_side_on_threads(scene):
    sim = started(scene)
    copies = [pickle.loads(pickle.dumps(sim)) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.step(100), [sim, *copies]))
    for copy in copies:
        assert_array_equal(state_of(copy), state_of(sim))


def test_recording_does_not_change_the_run(scene):
    sim, run = ts.Simulation(scene), ts.simulate(scene, 0.5, record_every=100)
    sim.step(500)
    assert_array_equal(run["dog/q"][-1], sim.q[:19])
    assert_array_equal(run["hail0/position"][-1], sim.q[19:22])


def test_a_snapshot_of_another_scene_or_a_damaged_one_changes_nothing(scene, tmp_path):
    sim = started(scene)
    before = state_of(sim)
    with pytest.raises(ts.TorsorError, match="another scene"):
        sim.restore(ts.Simulation(ts.Scene(body=[ball()])).snapshot())
    sim.snapshot().save(tmp_path / "state.npz")
    with pytest.raises(ts.FileError, match="but a snapshot"):
        ts.load_recording(tmp_path / "state.npz")
    with np.load(tmp_path / "state.npz") as stored:
        members = dict(stored)
    assert json.loads(str(members["metadata"]))["steps"] == 600
    for key, value in (("contacts/b", members["contacts/b"] + 999), ("bodies/velocity", np.zeros(3))):
        np.savez(tmp_path / "bad.npz", **members | {key: value})
        with pytest.raises(ts.TorsorError, match="damaged"):
            sim.restore(ts.load_snapshot(tmp_path / "bad.npz"))
    assert_array_equal(state_of(sim), before)


def test_a_free_body_is_laid_out_like_a_floating_base():
    body = box(
        position=[1, 2, 3], rpy=[0, 0, np.pi / 2], com=[0.05, 0, 0], velocity=[1, 0, 0], angular_velocity=[0, 2, 0]
    )
    sim = ts.Simulation(ts.Scene(body=[GROUND, body]))
    assert_allclose(state_of(sim), [1, 2, 3, 0, 0, 0.5**0.5, 0.5**0.5, 2, 0, 0, 0, -1, 0], atol=1e-15)
    sim.q, sim.v = [0, 0, 5, 0, 0, 0, 2], [0, 0, 0, 3, 0, 0]
    sim.step(100)
    assert_allclose(sim.q, [0.3, 0, 5 - 9.81 * 0.005, 0, 0, 0, 1], atol=1e-13)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda sim: setattr(sim, "q", np.zeros(96)), "zero quaternion"),
        (lambda sim: setattr(sim, "q", np.r_[sim.q[:-4], 0, 0, 0, 0]), "'box2'"),
        (lambda sim: setattr(sim, "v", np.zeros(3)), "v must have shape"),
        (lambda sim: setattr(sim, "controls", [1]), "controls must have shape"),
        (lambda sim: (sim.controls.fill(np.nan), sim.step()), "control 'dog/"),
        (lambda sim: sim.step(-1), "whole number"),
        (lambda sim: sim.restore({}), "snapshot"),
        (lambda sim: ts.Simulation("drop.toml"), "load_scene"),
    ],
)
def test_bad_input(scene, attempt, message):
    with pytest.raises(ts.TorsorError, match=message):
        attempt(ts.Simulation(scene))
