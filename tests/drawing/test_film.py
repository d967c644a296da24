"""What a recording holds to be drawn, in memory and from its file."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.meshes import ell, write_obj
from tests.support.random_trees import random_model
from tests.support.scenery import GROUND, G, ball, box
from torsor.drawing import replay
from torsor.drawing.plots import plots_of, thinned
from torsor.spatial import quaternion_to_matrix, rpy_to_matrix


def reloaded(run, folder):
    run.save(folder / "run.npz")
    return ts.load_recording(folder / "run.npz")


def meshed(file) -> ts.Model:
    builder = ts.ModelBuilder()
    builder.add_link("body", mass=1, inertia=1, visuals=[ts.Mesh(file)])
    return builder.build(floating=True)


@pytest.mark.parametrize("seed", range(4))
def test_a_file_poses_every_link_as_the_model_does(seed, tmp_path):
    model, mount = random_model(seed), np.eye(4)
    robot = {"name": "r", "model": model, "q": model.random_configuration(seed)}
    if not model.floating:
        robot |= {"position": (1, 2, 3), "rpy": (0.3, 1, 2)}
        mount[:3] = np.column_stack([rpy_to_matrix(robot["rpy"]), robot["position"]])
    run = ts.simulate(ts.Scene(robot=[robot], integrator="rk4"), 0.002)
    poses = reloaded(run, tmp_path)._film().poses(np.arange(3))
    for index, link in enumerate(model.frame_names):
        expected = mount @ ts.frame_pose(model, run["r/q"], link)
        assert_allclose(poses[:, index, :3], expected[:, :3, 3], atol=1e-12)
        assert_allclose(quaternion_to_matrix(poses[:, index, 3:]), expected[:, :3, :3], atol=1e-12)


@pytest.mark.parametrize("order", [1, -1])
def test_contacts_are_the_simulators_with_the_force_on_what_moves(order, tmp_path):
    scene = ts.Scene(body=[GROUND, box(position=[1, 2, 0.1], force=[2, 0, 0])][::order])
    run, simulation = ts.simulate(scene, 0.3, record_every=3), ts.Simulation(scene)
    simulation.step(300)
    counts, table = reloaded(run, tmp_path)._film().touches
    assert (counts[0], counts[-1], counts.sum()) == (0, 4, len(table))
    assert_allclose(table[-4:, :3], [contact.point for contact in simulation.contacts()], atol=1e-6)
    assert_allclose(table[-4:, 3:].sum(axis=0), [-2, 0, G], atol=1e-4)
    scale = run._film().arrow_scale
    marks = scale.arrows(run._film().contacts(100))
    forces = quaternion_to_matrix(marks[:, 3:7])[:, :, 2] * marks[:, 8:]
    assert_allclose(forces.sum(axis=0) * scale.force / scale.length, [-2, 0, G], atol=1e-4)


def test_a_file_holds_its_meshes_and_no_path(tmp_path):
    file = write_obj(tmp_path / "ell.obj", *ell())
    ts.simulate(meshed(file), 0.01).save(tmp_path / "run.npz")
    file.unlink()
    ((vertices, faces),) = ts.load_recording(tmp_path / "run.npz")._film().scenery.triangles()
    assert_allclose(vertices[faces], ell()[0][ell()[1]], atol=1e-6)
    with np.load(tmp_path / "run.npz") as plain:
        assert "view.vertices" in dict(plain)
        assert tmp_path.name not in str(plain["metadata"])


def test_meshes_are_read_only_to_be_saved_and_missed_only_when_viewed(tmp_path):
    run, lost = (ts.simulate(meshed(tmp_path / name), 0.01) for name in ("late.obj", "lost.obj"))
    run = pickle.loads(pickle.dumps(run))
    write_obj(tmp_path / "late.obj", *ell())
    assert len(run._film().scenery.faces) == len(ell()[1])
    lost = reloaded(lost, tmp_path)
    with pytest.warns(ts.TorsorWarning, match=r"^cannot read lost\.obj.*Simpler shapes"):
        lost.save(tmp_path / "run.html")


def test_a_loaded_recording_saves_the_same_file(tmp_path):
    loaded = reloaded(ts.simulate(ts.examples.scene("quadruped_landing"), 0.3), tmp_path)
    loaded.save(tmp_path / "again.npz")
    with np.load(tmp_path / "run.npz") as first, np.load(tmp_path / "again.npz") as second:
        for key in first.files:
            if key != "metadata":
                assert_array_equal(first[key], second[key])


def test_a_recording_without_shapes_says_so(tmp_path):
    with pytest.raises(ts.TorsorError, match="holds no shapes"):
        ts.Recording({"time": np.zeros(1)}, {}, False).save(tmp_path / "run.html")
    assert not list(tmp_path.iterdir())


def test_a_thinned_page_keeps_every_impact():
    run = ts.simulate(ts.Scene(body=[GROUND, ball(position=[0, 0, 1], restitution=1)]), 20)
    force, rows = run["ball/contact_force"][:, 2], replay._motion_rows(run._film(), replay.SAVED)
    assert (len(rows), rows[0], rows[-1], (np.diff(rows) > 0).all()) == (2400, 0, 20000, True)
    assert {*np.flatnonzero(force)} <= {*rows}
    plots = thinned(plots_of(run, run._columns, run._film().appearance), run)
    assert plots[1]["curves"][0]["high"].max() == pytest.approx(force.max())


def test_any_further_series_is_plotted_by_its_columns():
    run = ts.simulate(ts.Scene(body=[ball()]), 0.01)
    series = {**run, "probe/wrist": np.outer(run["time"], [1, -2]), "heat": run["time"]}
    plots = thinned(plots_of(series, {"probe/wrist": ("a", "b")}, run._film().appearance), series)
    assert [plot["title"] for plot in plots] == ["Energy", "Contact force", "probe/wrist", "heat", "Solver residual"]
    assert {curve["name"]: curve["low"][-1] for curve in plots[2]["curves"]} == pytest.approx({"a": 0.01, "b": -0.02})


def test_a_file_keeps_its_title_and_masses(tmp_path):
    ts.simulate(ts.Scene(body=[GROUND, ball(mass=5)]), 0.01).save(tmp_path / "first.npz", title="drop")
    loaded = reloaded(ts.load_recording(tmp_path / "first.npz"), tmp_path)
    assert loaded._title == "drop"
    assert_allclose(loaded._film().appearance.masses, [[0] * 10, [5, 0, 0, 0, *[0.4 * 5 * 0.1**2] * 3, 0, 0, 0]])
    with pytest.raises(ts.TorsorError, match="title must be text"):
        loaded.save(tmp_path / "run.html", title=3)


def test_the_page_of_a_thousand_bodies_is_bounded(tmp_path):
    rng = np.random.default_rng(0)
    bodies = [box(f"b{k}", position=[k, 0, 0], angular_velocity=rng.normal(size=3) * 50) for k in range(1000)]
    ts.simulate(ts.Scene(body=bodies), 0.8).save(tmp_path / "run.html")
    assert (tmp_path / "run.html").stat().st_size < 6e6


def test_the_camera_follows_only_what_goes_far():
    runs = [ts.simulate(ts.Scene(body=[ball()]), seconds) for seconds in (0.3, 5)]
    assert [run._film().framing.follows for run in runs] == [None, 0]
