"""Each example scene does what its name says, and what it reports of a run is true."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from torsor.examples import scenes

G = 9.81


def run(name, **options):
    """The recording, and the (simulated, theory) pairs that the demo prints."""
    scene = ts.examples.scene(name, **options)
    recording = ts.simulate(scene, controller=ts.examples.controller(name, **options))
    return recording, [finding[1:] for finding in scenes.module(name).findings(scene, recording)]


def test_balls_rise_to_the_square_of_their_restitution():
    _, found = run("bouncing_balls", restitutions=[0.3, 0.9], height=0.5, duration=1)
    assert_allclose(found, [[0.045] * 2, [0.405] * 2], rtol=3e-3)


@pytest.mark.parametrize("count", [2, 5])
def test_only_the_last_ball_of_the_cradle_leaves(count):
    recording, (last, others) = run("cradle", count=count, angle=0.4)
    assert_allclose(last, np.degrees(0.4), rtol=1e-3)
    assert others[0] < 1e-3 * np.degrees(0.4)
    assert_allclose(recording["energy"], recording["energy"][0], rtol=1e-4)


def test_dominoes_fall_in_turn_and_lie_on_each_other():
    recording, (fallen, lean, _) = run("dominoes", count=9, spacing=0.05)
    upright = [Rotation.from_quat(recording[f"domino{k}/orientation"]).apply([0, 0, 1])[:, 2] for k in range(9)]
    assert (np.diff(np.argmax(np.array(upright) < 0.7, axis=1)) > 0).all()
    assert fallen == (9, 9)
    assert_allclose(lean, np.degrees(np.arccos(0.015 / 0.05)), rtol=1e-2)


@pytest.mark.parametrize("wobble", [0.1, 2])
def test_the_handle_flips_when_eulers_equations_say(wobble):
    recording, (flips, period, energy, momentum) = run("tumbling_handle", wobble=wobble, duration=5)
    stem = Rotation.from_quat(recording["handle/orientation"]).apply([1, 0, 0])[:, 0]
    assert stem.min() < -0.95
    assert flips[0] >= 3
    assert period[0] == pytest.approx(period[1], abs=1e-3)
    assert max(energy[0], momentum[0]) < 1e-4  # per cent


def test_the_pile_stays_in_its_bin_which_carries_it():
    recording, (inside, load, _) = run("pile", count=20)
    assert inside == (20, 20)
    assert load[0] == pytest.approx(load[1], rel=1e-2)
    assert recording["energy"].max() <= recording["energy"][0] * (1 + 1e-6)


def test_the_pile_starts_apart_and_depends_only_on_its_seed():
    first, again, other = (ts.examples.scene("pile", count=200, seed=seed) for seed in (1, 1, 2))
    assert_equal(first._setup, again._setup)
    assert first.body != other.body
    assert {body["shape"] for body in first.body[5:]} == {"sphere", "box", "capsule", "cylinder"}
    simulation = ts.Simulation(first)
    simulation.step()
    assert all(contact.gap > 0 for contact in simulation.contacts())


def test_the_quadruped_lands_and_stands_on_its_feet():
    recording, (touchdown, lowest, _, load) = run("quadruped_landing", height=0.1)
    assert_allclose(touchdown, np.sqrt(2 * 0.1 / G), atol=2e-3)
    assert lowest[0] > 0.25
    assert_allclose(load, 9 * G, rtol=1e-3)
    assert np.abs(recording["quadruped/v"][-1]).max() < 1e-2


def test_the_quadruped_climbs_the_stairs_on_its_feet():
    recording, (distance, drift, height, load) = run("quadruped_stairs", stairs=2, rise=0.07)
    assert_allclose([distance, drift], [[5 * 0.19] * 2, [0, 0]], atol=0.05)
    assert_allclose(height, 2 * 0.07 + 0.293, atol=0.01)
    assert_allclose(load, 9 * G, rtol=1e-2)
    assert not recording["quadruped/trunk/contact_force"].any()


def test_the_arm_pushes_the_box_against_its_friction():
    recording, (moved, drift, push) = run("arm_pushing", distance=0.2, mass=3)
    assert moved[0] == pytest.approx(0.2, abs=2e-3)
    assert abs(drift[0]) < 1e-4
    assert_allclose(push, 0.5 * 3 * G, rtol=5e-3)
    assert np.ptp(recording["box/position"][:, 2]) < 5e-5


@pytest.mark.parametrize(("count", "dt"), [(2, 1e-3), (4, 4e-3)])
def test_the_gripper_stacks_cubes_without_letting_them_slip(count, dt):
    _, (height, off_centre, slip) = run("pick_and_place", count=count, dt=dt)
    assert_allclose(height, count * 0.05, atol=1e-4)
    assert off_centre[0] < 3  # mm
    assert slip[0] < 0.02


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("piles", {}, "did you mean 'pile'"),
        ("pile", {"cont": 5}, "unknown option 'cont'; did you mean 'count'"),
        ("pile", {"count": 0}, "count must be a whole number"),
        ("pile", {"dt": -1}, "dt must be positive"),
        ("arm_pushing", {"distance": 1}, "the arm's reach"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.examples.scene(name, **options)


def test_the_impact_laws_example(capsys):
    """The cube's figures follow from K = [[2.5, 0, 1.5], [0, 4, 0], [1.5, 0, 2.5]] and u = (-1, 0, -1)."""
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "impact_laws.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].endswith("+0.000 N s along the ground and +0.800 up, 1.000 J after")
    assert lines[2].endswith("-0.750 N s along the ground and +1.250 up, 1.750 J after")
    assert lines[-2].endswith("leaves at -1.000 m/s along it, 1.000 J after")
    assert float(lines[-1].split()[-3]) > 1.1
