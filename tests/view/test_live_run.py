"""The live simulation behind the page: its history against `simulate`, and its pull against statics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.scenery import GROUND, G, ball, box
from tests.support.viewed import HOLDER, pendulum, pendulum_scene
from torsor.simulation.appearance import appearance_of
from torsor.spatial import quaternion_rotate
from torsor.view.commands import Drag, Request
from torsor.view.history import History
from torsor.view.live import Live
from torsor.view.live_run import LiveRun

SAG = G / 20**2  # m, of a spring of 20 rad/s


def live_run(scene, duration=None):
    return LiveRun(scene, appearance_of(scene._setup), duration)


def test_its_recording_is_that_of_simulate():
    lopsided = box(position=[1, 0, 0.2], com=[0.02, 0.01, 0], rpy=[0.3, 0.2, 1], angular_velocity=[1, 2, 3])
    wall = box("wall", fixed=True, position=[3, 0, 0], rpy=[0, 0, 1])
    mounted = {"name": "arm", "model": pendulum(), "position": [0, 2, -0.3], "rpy": [0.1, 0, 1]}
    dog = ts.examples.scene("quadruped_landing").robot[0]
    sensors = [{"name": kind, "kind": kind, "frame": "box"} for kind in ("accelerometer", "touch", "rays")]
    scene = ts.Scene(body=[lopsided, GROUND, wall], robot=[mounted, dog], sensor=sensors, duration=0.4)
    run, expected = live_run(scene), ts.simulate(scene)
    run.preview()
    for _ in range(4):
        run.advance(0.1)
    recording = run.history.recording(interrupted=False)
    assert set(recording) ^ set(expected) == {"controls", "arm/tau", "quadruped/tau"}
    for key in set(recording) & set(expected):
        assert_allclose(recording[key], expected[key], rtol=1e-12, atol=1e-11, err_msg=key)
        assert recording.columns(key) == expected.columns(key)
    for ours, theirs in zip(recording._film().touches, expected._film().touches, strict=True):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


def test_controls_act_from_when_they_are_set_and_are_recorded():
    run = live_run(pendulum_scene())
    run.advance(0.1)
    run.seek(0.05)
    run.set_control(0, -4.0)
    run.play(True)
    run.advance(0.1)
    expected = ts.simulate(pendulum_scene(), 0.2, lambda t, q, v: [-4.0 * (t > 0.0995)])
    recording = run.history.recording(interrupted=False)
    assert_array_equal(recording[f"{HOLDER}/q"], expected[f"{HOLDER}/q"])
    assert_array_equal(recording["controls"], expected[f"{HOLDER}/tau"])


def test_a_long_history_is_thinned_evenly_and_keeps_its_latest_step():
    scene = ts.Scene(body=[ball()])
    run = live_run(scene)
    run.history = History(run.mechanics, appearance_of(scene._setup), size=20_000)
    run.history.add(run.simulation)
    for _ in range(7):
        run.advance(0.143)
        assert run.history.table[run.row, 0] == run.simulation.time
    recording, stride = run.history.recording(interrupted=False), run.history.stride
    assert 15 < len(recording["time"]) < 60
    assert_allclose(recording["time"], np.append(np.arange(0, 1001, stride), 1001) / 1000)
    assert_allclose(recording["ball/position"][:, 2], -G / 2 * recording["time"] ** 2, atol=1e-9)


def test_a_run_that_cannot_keep_up_owes_nothing_and_still_pauses_at_its_duration():
    run = live_run(ts.Scene(body=[ball()]), duration=0.005)
    for step in (1, 2, 3, 4, 5, 5):
        run.advance(1.0, deadline=0)
        assert (run.simulation.time, run.clock, run.playing) == (step / 1000, step / 1000, step < 5)


@pytest.mark.parametrize(("mass", "dt"), [(1e-4, 1e-3), (1e4, 1e-4), (1, 5e-3)])
def test_a_body_hangs_equally_far_below_the_pointer_whatever_its_mass(mass, dt):
    run = live_run(ts.Scene(body=[ball(mass=mass)], dt=dt))
    run.drag(Drag(0, (0, 0, 0), (1, 2, 3)))
    run.advance(1.5)
    assert_allclose(run.simulation.q[:3], [1, 2, 3 - SAG], atol=1e-6)


def test_a_rod_that_is_held_by_its_end_comes_to_hang_from_it():
    rod = {"name": "rod", "shape": "box", "size": [0.3, 0.004, 0.004], "mass": 1}
    run = live_run(ts.Scene(body=[rod], dt=2e-3))
    run.drag(Drag(0, (0.15, 0.002, 0), (0, 0, 1)))
    run.advance(10)
    assert_allclose(run.pull.force, [0, 0, G], atol=0.01)
    assert_allclose(quaternion_rotate(run.simulation.q[3:], [0.15, 0.002, 0]), [0, 0, 0.15], atol=1e-3)


def test_a_pull_adds_to_the_scenes_own_force_and_leaves_it_afterwards():
    run = live_run(ts.Scene(body=[ball(mass=2, force=[0, 0, 2 * G])]))
    run.drag(Drag(0, (0, 0, 0), (0, 0, 1)))
    run.advance(1.5)
    run.drag(None)
    run.advance(1.0)
    assert_allclose(run.simulation.q[:3], [0, 0, 1], atol=1e-6)


def test_a_link_of_a_mounted_robot_is_pulled_by_the_point_that_was_grabbed():
    robot = {"name": "r", "model": pendulum(), "position": [1, 0, 0], "rpy": [0, 0, np.pi / 2]}
    run = live_run(ts.Scene(robot=[robot], gravity=[0, 0, 0]))
    run.drag(Drag(1, (0.5, 0, 0.1), (1, 0.1, 0.3)))  # where that point is after a quarter turn
    run.advance(2)
    assert run.simulation.q[0] == pytest.approx(np.pi / 2, abs=1e-4)


def test_only_its_own_visitor_ends_a_pull(monkeypatch):
    site, now = Live(ts.Scene(body=[ball()]), "", None), [1.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    for visitor, silence, kept in (("other", 0, True), ("puller", 0, False), ("other", 10, False)):
        site.answer(Request("puller", drag=Drag(0, (0, 0, 0), (0, 0, 1))))
        now[0] += silence
        site.answer(Request(visitor))
        assert (site._run.pull is not None) == kept


def test_the_sliders_of_a_robot_with_actuators_are_those():
    (joint,) = pendulum().joint_names
    actuators = [{"name": "servo", "joint": joint, "kp": 5}, {"name": "<b>", "joint": joint, "control_range": (0, 3)}]
    robots = [{"name": "a", "model": pendulum(), "actuator": actuators}, {"name": "b", "model": pendulum()}]
    scene = ts.Scene(robot=[*robots, {"name": "limp", "model": pendulum(), "passive": True}], duration=0.05)
    servo, motor, plain = Live(scene, "", None)._sliders(scene, G, 1)
    assert [each["label"] for each in (servo, motor, plain)] == ["a/servo", "a/<b>", f"b/{joint}"]
    assert (servo["unit"], motor["lower"], motor["upper"], plain["unit"]) == ("rad", 0, 3, "N m")
