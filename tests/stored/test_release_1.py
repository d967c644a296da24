"""Files that the first release wrote must open whole, and their runs must go on.

`release_1/make.py` made them from the scene files beside it, with torsor 0.1.0 (commit 1e21703) on Linux x86-64. It
stepped each scene into mid-contact, saved the snapshot as `.npz` and as a pickle, and stepped on. A `continuation` is
what that release showed at the snapshot and afterwards, in plain NumPy arrays. Never make them again.

A later solver need not give the same bits, so runs are compared to a physical tolerance: far more than a solver's, and
far less than what a lost force, control or velocity would do.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.sliding import sliding_on_springs

FOLDER = Path(__file__).parent / "release_1"
SCENES = ("bodies", "robots", "pyramid")
RECORDED = ("bodies", "robots")
POSITION, VELOCITY = 5e-4, 1e-2  # m or rad, and the same a second
# Everything slides in the pyramid, at metres a second, and rigid contact does not fix how its points share the load.
VELOCITY_IN_PYRAMID = 0.1
# The release left the sliding puck's load on two of its four points, so it spun up too slowly. Its entries:
PUCK_Q, PUCK_V = np.arange(28, 35), np.arange(24, 30)
# The release's PD added damping. Its dog is 0.6 mrad and 0.023 rad/s from a run in steps 40 times shorter, so
# that error of the stored run comes on top of the tolerance.
OF_DOG = {"dog/q": POSITION + 6e-4, "dog/v": VELOCITY + 0.023}


def scene(name):
    return ts.load_scene(FOLDER / f"{name}.toml")


def arrays(file):
    with np.load(FOLDER / file) as archive:
        return dict(archive)


def restored(name, form="npz"):
    path, simulation = FOLDER / f"{name}.snapshot.{form}", ts.Simulation(scene(name))
    simulation.restore(ts.load_snapshot(path) if form == "npz" else pickle.loads(path.read_bytes()))
    return simulation


def test_the_snapshots_leave_no_kind_of_state_untried():
    used = {}
    for name in SCENES:
        for key, array in arrays(f"{name}.snapshot.npz").items():
            if "/" in key:
                used[key] = used.get(key, False) or bool(array.any())
    assert len(used) == 31
    assert all(used.values())


@pytest.mark.parametrize("form", ["npz", "pickle"])
@pytest.mark.parametrize("name", SCENES)
def test_a_snapshot_shows_what_the_release_showed(name, form):
    simulation, then = restored(name, form), arrays(f"{name}.continuation.npz")
    assert (simulation.time, simulation.residual) == (then["time"], then["residual"])
    assert_array_equal(simulation.controls, then["controls"])
    assert_allclose(simulation.q, then["q"][0], rtol=0, atol=1e-12)
    assert_allclose(simulation.v, then["v"][0], rtol=0, atol=1e-12)

    now = simulation.contacts()
    assert len(now) == len(then["contacts/a"])
    for index, point in enumerate(then["contacts/point"]):  # in any order
        pair = then["contacts/a"][index], then["contacts/b"][index]
        same = min((each for each in now if each[:2] == pair), key=lambda each: np.linalg.norm(each.point - point))
        for field in ("point", "normal", "gap", "force"):
            assert_allclose(getattr(same, field), then[f"contacts/{field}"][index], rtol=1e-9, atol=1e-9)


@pytest.mark.filterwarnings("ignore:the contact solver did not converge")
@pytest.mark.parametrize("form", ["npz", "pickle"])
@pytest.mark.parametrize("name", SCENES)
def test_a_snapshot_goes_on_as_in_the_release(name, form):
    simulation, then = restored(name, form), arrays(f"{name}.continuation.npz")
    other_q, other_v = (PUCK_Q, PUCK_V) if name == "bodies" else ([], [])
    for q, v in zip(then["q"][1:], then["v"][1:], strict=True):
        simulation.step(int(then["steps_a_row"]))
        assert_allclose(np.delete(simulation.q - q, other_q), 0, atol=POSITION)
        assert_allclose(
            np.delete(simulation.v - v, other_v), 0, atol=VELOCITY_IN_PYRAMID if name == "pyramid" else VELOCITY
        )


@pytest.mark.parametrize("form", ["npz", "pickle"])
def test_the_puck_goes_on_under_its_stored_force_and_torque(form):
    def planar():
        q, v = simulation.q[PUCK_Q], simulation.v[PUCK_V]
        turn = Rotation.from_quat(q[3:])
        return np.array([*q[:2], turn.as_rotvec()[2], *turn.apply(v[3:])[:2], v[2]])

    simulation, rim = restored("bodies", form), 0.1 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    expected = sliding_on_springs(rim, 0.02, 1.0, 0.005, planar(), [0, 0.1], force=(7, 1), torque=0.2)[-1]
    simulation.step(50)
    assert_allclose(planar()[:3], expected[:3], rtol=0, atol=POSITION)
    assert_allclose(planar()[3:], expected[3:], rtol=0, atol=VELOCITY)


def test_a_body_that_slept_sleeps_on_and_can_be_woken():
    simulation = restored("bodies")
    assert not simulation.v[-6:].any()
    place = simulation.q[-7:]
    simulation.step(20)
    assert_array_equal(simulation.q[-7:], place)
    simulation.set_force("glider", [2, 0, 0])  # on 1 kg without friction
    simulation.step(50)
    assert simulation.v[-3] == pytest.approx(2 * 50 * simulation.scene.dt)


@pytest.mark.filterwarnings("ignore:the contact solver did not converge")
@pytest.mark.parametrize("name", SCENES)
def test_an_old_snapshot_that_is_saved_again_loses_nothing(name, tmp_path):
    direct, again = restored(name), ts.Simulation(scene(name))
    direct.snapshot().save(tmp_path / "again.npz")
    again.restore(ts.load_snapshot(tmp_path / "again.npz"))
    for simulation in (direct, again):
        simulation.step(10)
    assert_array_equal(again.q, direct.q)
    assert_array_equal(again.v, direct.v)


@pytest.mark.parametrize("name", RECORDED)
def test_a_recording_opens_whole_and_saves_in_every_form(name, tmp_path):
    run, stored = ts.load_recording(FOLDER / f"{name}.recording.npz"), arrays(f"{name}.recording.npz")
    columns = json.loads(str(stored.pop("metadata")))["columns"]
    series = [key for key in stored if key != "format_version" and not key.startswith("view.")]
    assert set(run) == set(series)
    for key in series:
        assert_array_equal(run[key], stored[key])
        assert list(run.columns(key)) == columns.get(key, [])

    for ending in ("npz", "csv", "html"):
        run.save(tmp_path / f"run.{ending}")
    assert ts.load_recording(tmp_path / "run.npz") == run
    with np.load(tmp_path / "run.npz") as saved:
        for key in ("view.vertices", "view.faces", "view.poses", "view.colors", "view.contacts"):
            assert_array_equal(saved[key], stored[key])
    assert len((tmp_path / "run.csv").read_text().splitlines()) == 1 + len(run["time"])
    assert "<canvas" in (tmp_path / "run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", RECORDED)
def test_a_scene_file_runs_as_in_the_release(name):
    now, then = ts.simulate(scene(name), record_every=50), ts.load_recording(FOLDER / f"{name}.recording.npz")
    assert set(now) >= set(then)
    assert_allclose(now["time"], then["time"])
    for key in then:
        assert now.columns(key) == then.columns(key)
        if key.endswith(("/position", "/orientation", "/q")):
            assert_allclose(now[key], then[key], rtol=0, atol=OF_DOG.get(key, POSITION), err_msg=key)
        elif key.endswith(("velocity", "/v")):
            assert_allclose(now[key], then[key], rtol=0, atol=OF_DOG.get(key, VELOCITY), err_msg=key)
