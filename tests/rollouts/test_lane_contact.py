"""Contact in lanes: the whole contact table, and scenes with known outcomes."""

import warnings

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table import CONDITIONS, ROWS
from tests.support.meshes import BOX_FACES, box_corners, write_obj
from tests.support.robots import load_robot
from tests.support.rollouts import rolled_out, stepped
from tests.support.scenery import GROUND, G, ball, box


@pytest.mark.parametrize("conditions", CONDITIONS, ids=str)
@pytest.mark.parametrize("row", ROWS)
@pytest.mark.filterwarnings("ignore:.*(concave|hull|overlap at the start):torsor.TorsorWarning")
def test_the_row_holds(row, conditions):
    trial = ROWS[row](conditions)
    if trial.may_jam:
        warnings.filterwarnings("ignore", "the contact solver did not converge")
    assert not [str(measure) for measure in trial.measures(rolled_out(trial)) if not measure.holds]


def test_a_fallen_robot_lies_on_the_ground():
    model, rng = load_robot("a1", floating=True), np.random.default_rng(0)
    scene = ts.Scene(body=[GROUND], robot=[{"name": "dog", "model": model, "kd": 0.3}])
    q = model.random_configuration(rng, 8)
    q[:, 2] = 0.7
    out = ts.rollout(scene, steps=4000, q=q, keep="last", contact_forces=True)
    np.testing.assert_allclose(out.contact_forces["ground"][:, 0, 2], -model.mass * G, rtol=1e-2)
    assert sum(force.any() for name, force in out.contact_forces.items() if "foot" not in name) > 4
    assert np.abs(out.v[:, 0, :6]).max() < 0.05
    simulation = ts.Simulation(scene)
    for pose in out.q[:, 0]:
        simulation.q = pose
        simulation.step()
        assert -1e-4 < min(contact.gap for contact in simulation.contacts()) < 1e-5


@pytest.mark.parametrize("impact_law", ["coulomb", "closed_form"])
@pytest.mark.parametrize(
    "shape",
    [box(size=(0.1, 0.2, 0.3)), *({"shape": kind, "radius": 0.05, "length": 0.2} for kind in ("capsule", "cylinder"))],
    ids=["box", "capsule", "cylinder"],
)
def test_a_spinning_shape_bounces_as_in_the_simulator(shape, impact_law):
    thrown = {"name": "it", "mass": 1, "position": (0, 0, 0.3), "rpy": (0.3, 0.5, 0), "angular_velocity": (1, 2, 3)}
    scene = ts.Scene(impact_law=impact_law, body=[GROUND | {"restitution": 0.6}, shape | thrown])
    out, (q, v) = ts.rollout(scene, steps=300), stepped(scene, np.zeros((300, 0)))
    assert np.abs(np.diff(v, axis=0)).max() > 1
    np.testing.assert_array_equal(out.q, q)
    np.testing.assert_array_equal(out.v, v)


def test_a_ball_comes_to_rest_in_a_groove_of_two_planes():
    sides = [GROUND | {"name": f"side{k}", "rpy": (k * 0.5, 0, 0), "friction": 0} for k in (-1, 1)]
    out = ts.rollout(ts.Scene(body=[*sides, ball(position=(0, 0.1, 0.3))]), steps=3000, contact_forces=True)
    np.testing.assert_allclose(out.q[-1, :3], (0, 0, 0.1 / np.cos(0.5)), atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(out.contact_forces["side1"][-1]), G / 2 / np.cos(0.5), rtol=1e-5)


def test_a_mesh_sticks_and_slides_like_the_box_that_it_is(tmp_path):
    file = write_obj(tmp_path / "cube.obj", box_corners(0.2), BOX_FACES)
    tilt = Rotation.from_euler("y", 20, degrees=True)
    cube = {"name": "cube", "shape": "mesh", "file": file, "mass": 1, "position": tilt.apply((0, 0, 0.1))}
    scene = ts.Scene(body=[each | {"orientation": tilt.as_quat()} for each in (GROUND, cube)])
    out = ts.rollout(scene, steps=1000, friction=[0.5, 0.2], keep="last")
    sliding = G * (np.sin(np.radians(20)) - 0.2 * np.cos(np.radians(20))) / 2
    moved = tilt.inv().apply(out.q[:, 0, :3] - cube["position"])
    np.testing.assert_allclose(moved, [(0, 0, 0), (sliding, 0, 0)], rtol=1e-4, atol=1e-6)


def test_a_finely_rounded_mesh_comes_to_rest_on_a_face(tmp_path):
    pebble = trimesh.creation.icosphere(2).apply_scale((0.15, 0.1, 0.04))
    body = {"name": "pebble", "shape": "mesh", "file": write_obj(tmp_path / "p.obj", pebble.vertices, pebble.faces)}
    scene = ts.Scene(body=[GROUND, body | {"mass": 1, "angular_damping": 2}])
    q = np.hstack([np.tile((0, 0, 0.2), (4, 1)), Rotation.random(4, rng=0).as_quat()])
    out = ts.rollout(scene, steps=8000, q=q, keep="last")
    assert np.abs(out.v).max() < 1e-4
    for pose in out.q[:, 0]:
        heights = np.sort(Rotation.from_quat(pose[3:]).apply(pebble.vertices)[:, 2] + pose[2])
        assert np.abs(heights[:3]).max() < 1e-5


def test_fingers_that_mimic_each_other_press_on_a_plane():
    builder = ts.ModelBuilder()
    for name, x, leader in (("left", -0.2, {}), ("right", 0.2, {"mimic": "left", "multiplier": -1.5})):
        builder.add_link(name, mass=1, com=(-x, 0, 0), shapes=[ts.Sphere(0.05, xyz=(-x, 0, 0))])
        builder.add_joint(name, "continuous", "world", name, axis=(0, 1, 0), xyz=(x, 0, 0.15), **leader)
    scene = ts.Scene(body=[GROUND | {"restitution": 0.3}], robot=[{"name": "hand", "model": builder.build()}])
    controls = np.full((600, 1), 0.5)
    out, (q, v) = ts.rollout(scene, controls, contact_forces="hand/right"), stepped(scene, controls)
    assert out.path == "lanes"
    assert out.q[-1, 0] == pytest.approx(np.arcsin(0.5) / 1.5, abs=1e-5)
    assert out.contact_forces["hand/right"][-1, 2] > 0
    np.testing.assert_array_equal(np.hstack([out.q, out.v]), np.hstack([q, v]))
