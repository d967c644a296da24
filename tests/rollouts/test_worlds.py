"""Worlds that last, against closed forms, and against a `Simulation` of a scene that has the same properties."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.rollouts import take_path
from tests.support.scenery import GROUND, G, ball, box

COUNT = 11  # a block of lanes, and part of another
SOME = np.arange(COUNT) % 4 == 1
TRUNK, FOOT = "quadruped/trunk", "quadruped/FL_foot"


@pytest.fixture(scope="module")
def quadruped():
    return ts.examples.scene("quadruped_landing", height=0.01)


def targets(seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, (COUNT, 12))


def arm(kp=30, kd=1, armature=0.0, damping=0.0, mass=2.0, com=(0.3, 0, 0), effort=100):
    """Two hinges, and a tool that is welded askew to the second link."""
    builder, drive = ts.ModelBuilder(), {"axis": (0, 1, 0), "armature": armature, "damping": damping, "effort": effort}
    builder.add_link("upper", mass=1, com=(0.2, 0, 0), inertia=0.01 * np.eye(3))
    builder.add_link("lower", mass=1, com=(0.2, 0, 0), inertia=0.01 * np.eye(3))
    builder.add_link("tool", mass=mass, com=com, inertia=mass * np.diag([0.01, 0.02, 0.02]))
    builder.add_joint("shoulder", "revolute", "world", "upper", **drive)
    builder.add_joint("elbow", "revolute", "upper", "lower", xyz=(0.4, 0, 0), **drive)
    builder.add_joint("flange", "fixed", "lower", "tool", xyz=(0.4, 0, 0.1), rpy=(0.3, 0.2, 0.1))
    return ts.Scene(robot=[{"name": "arm", "model": builder.build(), "q": [0.2, -0.4], "kp": kp, "kd": kd}])


@pytest.mark.parametrize("threads", [1, 2])
def test_the_same_bits_as_a_simulation_through_steps_pushes_and_kicks(quadruped, threads, monkeypatch):
    monkeypatch.setenv("TORSOR_THREADS", str(threads))
    worlds, pushes = ts.Worlds(quadruped, COUNT), 100 * targets(1)[:, :3]
    worlds.step(targets(), 60)
    worlds.set_force(TRUNK, pushes, torque=(0, 0, 1))
    worlds.step(targets(2), 20)
    worlds.set(SOME, v=worlds.v + 0.1)
    worlds.step(n=20)
    for k in (0, 1, 9, 10):
        simulation = ts.Simulation(quadruped)
        simulation.controls = targets()[k]
        simulation.step(60)
        simulation.set_force(TRUNK, pushes[k], torque=(0, 0, 1))
        simulation.controls = targets(2)[k]
        simulation.step(20)
        if SOME[k]:
            simulation.v = simulation.v + 0.1
        simulation.step(20)
        assert_array_equal(worlds.q[k], simulation.q)
        assert_array_equal(worlds.v[k], simulation.v)
        assert worlds.time[k] == simulation.time


def test_contact_forces_are_the_mean_of_a_rollouts(quadruped):
    worlds = ts.Worlds(quadruped, COUNT)
    out = ts.rollout(quadruped, np.repeat(targets()[:, None], 100, axis=1), contact_forces=True)
    worlds.step(targets(), 30)
    worlds.step(targets(), 70)
    assert worlds.contact_forces.keys() == out.contact_forces.keys()
    assert worlds.contact_forces[FOOT].any()
    for name, force in worlds.contact_forces.items():
        assert_allclose(force, out.contact_forces[name][:, 30:].mean(axis=1), atol=1e-10)
    assert (worlds.residual <= out.residual).all()
    worlds.reset(SOME)
    assert not any(each[SOME].any() for each in (worlds.contact_forces[FOOT], worlds.tau, worlds.time))


def test_changing_some_worlds_compiles_nothing_and_leaves_the_others_bits(quadruped, monkeypatch):
    changed, untouched = ts.Worlds(quadruped, COUNT), ts.Worlds(quadruped, COUNT)
    changed.set_force(TRUNK, np.outer(SOME, (5, 0, 0)))
    changes = {"kp": 20, "kd": 2, "armature": 0.02, "damping": 0.1, "friction": {FOOT: 0.1}, "mass_scale": 1.2}
    changes |= {"payload": {TRUNK: 1}, "com": {TRUNK: (0.02, 0, 0)}, "q": changed.q, "v": np.ones(18)}
    monkeypatch.setattr("torsor.compiler.jit.Library", None)
    for field, value in [*changes.items(), (None, None)]:
        changed.set(SOME, **{field: value}) if field else changed.reset(SOME)
        for worlds in (changed, untouched):
            worlds.step(targets(), 20)
        assert_array_equal(changed.q[~SOME], untouched.q[~SOME])
        assert (changed.q[SOME] != untouched.q[SOME]).any(axis=1).all()


@pytest.mark.parametrize(
    ("given", "built"),
    [
        ({"kp": [10, 50], "kd": {"arm": 2, "arm/elbow": 3}}, {"kp": [10, 50], "kd": [2, 3]}),
        ({"armature": 0.1, "damping": np.full((COUNT, 1), 0.7)}, {"armature": 0.1, "damping": 0.7}),
        ({"com": {"arm/tool": (0, 0.1, 0.2)}, "mass_scale": {"arm/tool": 1.5}}, {"com": (0, 0.1, 0.2), "mass": 3}),
    ],
)
def test_properties_are_those_of_a_scene_built_with_them(given, built):
    worlds, simulation = ts.Worlds(arm(), COUNT), ts.Simulation(arm(**built))
    for field, value in given.items():  # one at a time, so each must keep the last
        worlds.set(SOME, **{field: value})
    worlds.reset()
    worlds.step(n=200)
    simulation.step(200)
    assert_allclose(worlds.q[SOME] - simulation.q, 0, atol=1e-12)
    assert np.abs(worlds.q[0] - simulation.q).max() > 1e-3
    assert_array_equal(ts.rollout(arm(), steps=200, **given).q.reshape(-1, 200, 2)[0, -1], worlds.q[1])


def test_a_kp_turns_the_scenes_own_torques_into_targets():
    out = ts.rollout(arm(kp=0), steps=50, kp=[[0], [30]])
    assert_array_equal(out.q, [ts.rollout(arm(kp=kp), steps=50).q for kp in (0, 30)])


def test_feedforward_holds_an_arm_against_gravity_within_its_effort_limit():
    scene = arm()
    worlds, start = ts.Worlds(scene, COUNT), np.array([0.2, -0.4])
    weight = ts.gravity_forces(scene._setup.robots[0].model, start)
    worlds.step(start, 100, feedforward=np.outer(SOME, weight))
    assert_allclose(worlds.q[SOME] - start, 0, atol=1e-12)
    assert_allclose(worlds.tau[SOME] - weight, 0, atol=1e-10)
    assert np.abs(worlds.q[0] - start).max() > 0.01
    worlds.step(start, feedforward=[1000, -1000])
    assert (worlds.tau == [100, -100]).all()
    worlds.step(start)
    assert np.abs(worlds.tau).max() < 50


@pytest.mark.parametrize("path", ["lanes", "general"])
def test_bodies_keep_their_motion_when_their_mass_changes_and_follow_their_forces(path, monkeypatch):
    take_path(path, monkeypatch)
    bodies = [ball("other", position=(5, 0, 0)), ball(velocity=(1, 0, 0), angular_velocity=(0, 0, 2))]
    worlds, scales = ts.Worlds(ts.Scene(body=bodies, gravity=(0, 0, 0)), COUNT), np.linspace(1, 3, COUNT)
    worlds.set(SOME, mass_scale={"ball": scales})
    worlds.set_force("ball", (0, 0, 4), torque=(0, 0, 0.004))
    worlds.step(n=100)
    masses = np.where(SOME, scales, 1)
    assert worlds.path == path
    assert_allclose(worlds.v[:, 11], 0.4 / masses)
    assert_allclose(worlds.v[:, 8], 2 + 0.1 / masses)
    assert not worlds.v[:, :6].any()


def test_friction_by_link_and_by_robot():
    builder = ts.ModelBuilder()
    builder.add_link("deck", mass=1, inertia=0.01 * np.eye(3))
    builder.add_link("sole", shapes=[ts.Box((0.4, 0.4, 0.02))])
    builder.add_joint("weld", "fixed", "deck", "sole")
    sledge = {"name": "r", "model": builder.build(floating=True), "position": (0, 0, 0.01), "velocity": (2, 0, 0)}
    worlds = ts.Worlds(ts.Scene(body=[GROUND], robot=[sledge]), 4)
    worlds.set(friction=0.5)
    worlds.set(np.array([False, True, True, True]), friction={"r/sole": 0.2, "ground": 0.2, "r": 0.9})
    worlds.set(np.array([False, False, True, False]), friction={"r": 0.3, "ground": 0.3})
    worlds.set(np.array([False, False, False, True]), friction=0.1)
    worlds.step(n=100)
    assert_allclose((2 - worlds.v[:, 3]) / (0.1 * G), [0.5, 0.2, 0.3, 0.1], rtol=1e-3)
    with pytest.raises(ts.TorsorError, match="no collision shapes"):
        worlds.set(friction={"r/deck": 1})


def test_a_snapshot_goes_on_as_its_simulation_does(quadruped):
    pile = ts.Scene(body=[GROUND, box(position=(0, 0, 0.1)), box("top", position=(0.12, 0, 0.31))])
    for scene, pushed in ((quadruped, TRUNK), (pile, "top")):
        simulation = ts.Simulation(scene)
        simulation.controls = targets()[0, : len(scene.control_names)]
        simulation.set_force(pushed, (1, 0, 0))
        simulation.step(80)
        snapshot, q = simulation.snapshot(), simulation.q
        born, later = ts.Worlds(scene, COUNT, snapshot=snapshot), ts.Worlds(scene, COUNT)
        assert (born.q == q).all()
        for worlds in (born, later):
            worlds.step(n=7)
        born.reset(SOME)
        later.reset(SOME, snapshot=snapshot)
        simulation.step(30)
        for worlds in (born, later):
            worlds.step(n=30)
            assert (worlds.v[SOME] == simulation.v).all()
            assert (worlds.time[SOME] == simulation.time).all()
        assert_array_equal(later.q[0], ts.rollout(scene, steps=37).q[-1])
    with pytest.raises(ts.TorsorError, match="of another scene"):
        ts.Worlds(quadruped, 2, snapshot=snapshot)


def test_a_world_that_diverges_waits_for_its_reset():
    worlds = ts.Worlds(ts.Scene(body=[ball()]), COUNT)
    worlds.set_force("ball", np.outer(SOME, (1e200, 0, 0)))
    worlds.step(n=3)
    assert_array_equal(worlds.diverged, SOME)
    assert not worlds.v[SOME].any()
    worlds.set_force("ball", (0, 0, 0))
    worlds.reset(worlds.diverged)
    worlds.step()
    assert_allclose(worlds.v[:, 5], -G * np.where(SOME, 0.001, 0.004))


def test_rows_outside_the_mask_are_not_looked_at_and_readings_are_copies():
    worlds = ts.Worlds(arm(), COUNT)
    worlds.reset(SOME, q=np.where(SOME[:, None], [1, 2], np.nan))
    worlds.set(SOME, v=np.ones((SOME.sum(), 2)))
    worlds.q[:] = worlds.v[:] = 9
    assert_array_equal(worlds.q, np.where(SOME[:, None], [1, 2], [0.2, -0.4]))
    assert_array_equal(worlds.v[:, 0], SOME)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda w: w.step(np.zeros((3, 2))), r"controls must have the shape \(11, 2\)"),
        (lambda w: w.step([5, 5], feedforward=[0, np.nan]), "feedforward must be finite"),
        (lambda w: w.step([5, 5], -1), "n must be"),
        (lambda w: w.reset([0, 3]), "mask must be None or 11 bools"),
        (lambda w: w.reset(snapshot="state.npz"), "snapshot must come from"),
        (lambda w: w.set(SOME, v=np.full((COUNT, 2), np.inf)), r"v must be finite.*row 1\)"),
        (lambda w: w.set(kp=1, kd=-1), "kd must be at least 0"),
        (lambda w: w.set(kp=np.ones(COUNT)), r"or \(worlds, 1\)"),
        (lambda w: w.set(kp={"arm/elbo": 1}), "arm/elbow"),
        (lambda w: w.set(mass_scale=2, com=(0, 0, 0)), "com must be a dictionary"),
        (lambda w: w.set(com={"arm/tool": (1e200, 0, 0)}), "must be within"),
        (lambda w: w.set(com={"arm": (0, 0, 0)}), "for a robot's links"),
        (lambda w: w.set_force("arm/hand", (0, 0, 1)), "arm/hand"),
    ],
)
def test_misuse_names_its_cause_and_changes_nothing(misuse, message):
    worlds = ts.Worlds(scene := arm(), COUNT)
    with pytest.raises(ts.TorsorError, match=message):
        misuse(worlds)
    worlds.step(n=5)
    assert (worlds.q == ts.rollout(scene, steps=5).q[-1]).all()


def test_a_bad_quaternion_is_named_by_its_world():
    worlds = ts.Worlds(ts.Scene(body=[ball()]), COUNT)
    q = worlds.q
    q[[0, 9]] = 0
    with pytest.raises(ts.TorsorError, match=r"orientation of 'ball'.*row 9\)"):
        worlds.reset(SOME, q)


def test_a_ball_joint_has_no_target_and_one_armature():
    builder = ts.ModelBuilder()
    builder.add_link("top", mass=1, inertia=np.eye(3))
    builder.add_joint("ball", "spherical", "world", "top")
    worlds = ts.Worlds(builder.build(), 2)
    worlds.set(kp=50, armature=[[0], [1]])
    worlds.step([1, 0, 0], 100)
    assert_allclose(worlds.v[:, 0], [0.1, 0.05])
    with pytest.raises(ts.TorsorError, match="can have no kp"):
        worlds.set(kp=[1, 0, 0])
    with pytest.raises(ts.TorsorError, match="the same armature"):
        worlds.set(armature=[1, 1, 2])
    with pytest.raises(TypeError, match="make others"):
        copy.copy(worlds)
