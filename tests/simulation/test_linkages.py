"""Linkages stay closed, keep their energy, and move as their closed forms say."""

import functools

import numpy as np
import pytest

import torsor as ts
from tests.support.linkages import ACROSS, DELTA, GRIPPER, RUNS, add_rod, delta, energies, four_bar, gaps, gripper
from tests.support.linkages_in_mujoco import in_mujoco, motion_in_mujoco
from tests.support.scenery import GROUND, G, box

pytestmark = pytest.mark.filterwarnings("error::torsor.TorsorWarning")

made = functools.cache(lambda make: make())


def free_run(model, q, v, duration=10, dt=0.001):
    """Its q, after checking that it stayed closed to 1 µm and kept its energy to 1%."""
    run = ts.simulate(ts.Scene.from_model(model, q=q, v=v, dt=dt), duration)
    total, kinetic = energies(model, run["robot/q"], run["robot/v"])
    assert gaps(model, run["robot/q"]).max() < 1e-6
    assert np.abs(total - total[0]).max() < 0.01 * kinetic.max()
    return run["robot/q"]


def not_compared(model):
    """The entries of v that change when a delta robot's rod spins idly about itself. The others fix all its points."""
    spins = [model.v_index(name).start for name in model.joint_names if name.endswith("_elbow")]
    return [*spins, *range(model.nv)[model.v_index("wrist")]] if spins else []


@pytest.mark.parametrize("name", RUNS)
def test_a_linkage_follows_its_closed_form_for_ten_seconds(name):
    make, angle, rate = RUNS[name]
    linkage = made(make)
    expected = linkage.angles(angle, rate, np.arange(501) * 0.02)
    travel = np.abs(np.diff(expected)).sum()
    for dt in (0.001, 0.004):
        q = free_run(linkage.model, *linkage.state(angle, rate), dt=dt)[:: round(0.02 / dt)]
        assert np.abs(q[:, 0] - expected).max() < 1e3 * dt**2 * travel
        on_branch = np.array([linkage.q_at(each) for each in q[::10, 0]])
        errors = ts.difference(linkage.model, q[::10], on_branch)
        assert np.abs(np.sin(np.delete(errors, not_compared(linkage.model), axis=1) / 2)).max() < 1e-3


@pytest.mark.parametrize(("scale", "masses"), [(0.02, (1e-4, 1e-4, 1e-4)), (100, (1e3, 1e-2, 1e4))])
def test_other_sizes_and_great_ratios_of_mass(scale, masses):
    linkage = four_bar(*np.multiply((0.1, 0.35, 0.25, 0.3), scale), masses)
    times = np.arange(1001) * 0.001
    q = free_run(linkage.model, *linkage.state(0.0), duration=1)
    assert np.abs(q[:, 0] - linkage.angles(0.0, 0.0, times)).max() < 0.02 * np.ptp(q[:, 0])


def test_a_fast_crank_does_not_drift_in_energy_at_coarse_steps():
    linkage = made(four_bar)
    assert free_run(linkage.model, *linkage.state(1.0, 15), dt=0.004)[-1, 0] > 100


@pytest.mark.parametrize(("excess", "dt"), [(1e-8, 0.001), (3e-7, 0.001), (1e-5, 0.001), (1e-3, 0.001), (-1e-4, 0.004)])
def test_a_linkage_that_just_misses_a_singular_pose_keeps_its_energy(excess, dt):
    linkage = four_bar(0.1, 0.3, 0.1 + excess, 0.3)
    free_run(linkage.model, *linkage.state(1.0, 10), duration=3, dt=dt)


def test_a_linkage_that_starts_wide_open_and_moving_closes_at_coarse_steps():
    model, rng = made(RUNS["slider-crank"][0]).model, np.random.default_rng(0)
    for q, v in zip(rng.uniform(-3, 3, (12, 3)) * [1, 1, 0.1], rng.normal(0, 5, (12, 3)), strict=True):
        assert gaps(model, ts.simulate(ts.Scene.from_model(model, q=q, v=v, dt=0.004), 2)["robot/q"][-1]) < 1e-6


def test_a_parallelogram_that_is_driven_slowly_through_flat_stays_one():
    linkage = made(RUNS["parallelogram"][0])
    robot = {"name": "r", "model": linkage.model, "q": linkage.q_at(0.2), "kp": {"drive": 200}, "kd": {"drive": 5}}
    q = ts.simulate(ts.Scene(robot=[robot]), 2, lambda t, *_: [0.2 - 0.2 * t, 0, 0])["r/q"]
    assert q[-1, 0] < -0.19
    np.testing.assert_allclose(q[:, 2], q[:, 0], atol=1e-4)


def test_a_delta_robots_platform_stays_level_where_its_three_spheres_meet():
    model = made(delta).model
    q = made(delta).q_at(-0.3)
    q[model.q_index("motor1")], q[model.q_index("motor2")] = 0.2, -0.6
    q = free_run(model, ts.close_loops(model, q, hold=["motor0", "motor1", "motor2"]), np.zeros(model.nv))
    pose = ts.frame_pose(model, q, "platform")
    assert np.abs(pose[:, :3, :3] - np.eye(3)).max() < 1e-5
    assert np.ptp(pose[:, :2, 3], axis=0).max() > 0.1
    for k in range(3):
        angle, heading = q[:, model.q_index(f"motor{k}")], 2 * np.pi * k / 3
        radius = DELTA["base"] + DELTA["arm"] * np.cos(angle) - DELTA["platform"]
        centre = np.hstack([radius * np.cos(heading), radius * np.sin(heading), DELTA["arm"] * np.sin(angle)])
        np.testing.assert_allclose(np.linalg.norm(pose[:, :3, 3] - centre, axis=1), DELTA["rod"], atol=1e-6)


def test_bennetts_linkage_moves_although_its_rows_repeat_only_on_its_path():
    short, twists = 0.2, (0.6, 1.1)
    b, parent, end = ts.ModelBuilder(), "world", {"xyz": (0, 0, 0), "rpy": (0, 0, 0)}
    for k, twist in enumerate(twists * 2):
        add_rod(b, f"link{k}", length := short * np.sin(twist) / np.sin(twists[0]), 0.3)
        b.add_joint(f"joint{k}", "continuous", parent, f"link{k}", axis=(0, 0, 1), **end)
        parent, end = f"link{k}", {"xyz": (length, 0, 0), "rpy": (twist, 0, 0)}
    b.add_loop("weld", "weld", parent, "world", end["xyz"], rpy_a=end["rpy"])
    model = b.build()
    q = free_run(model, ts.close_loops(model, [1, 2, -1, -2]), np.zeros(4), dt=0.004)
    ratio = np.sin((twists[1] + twists[0]) / 2) / np.sin((twists[1] - twists[0]) / 2)
    first, second = q[:, 0] / 2, q[:, 1] / 2
    np.testing.assert_allclose(np.sin(first) * np.sin(second), ratio * np.cos(first) * np.cos(second), atol=1e-6)
    assert np.ptp(q[:, 0]) > 0.5


def test_an_axis_that_was_written_with_two_decimals_does_not_lock_a_planar_linkage():
    b = ts.ModelBuilder()
    for name, length, mass in (("crank", 0.1, 0.3), ("coupler", 0.35, 0.5), ("rocker", 0.25, 0.4)):
        add_rod(b, name, length, mass)
    b.add_joint("drive", "continuous", "world", "crank", axis=ACROSS)
    b.add_joint("knee", "continuous", "crank", "coupler", axis=ACROSS, xyz=(0.1, 0, 0))
    b.add_joint("pivot", "continuous", "world", "rocker", axis=(0, 0, 1), xyz=(0.3, 0, 0), rpy=(1.57, 0, 0))
    b.add_loop("pin", "point", "coupler", "rocker", (0.35, 0, 0), (0.25, 0, 0))
    run = ts.simulate(ts.Scene.from_model(b.build(), q=made(four_bar).q_at(1.0)), 1)
    np.testing.assert_allclose(run["robot/q"][:, 0], made(four_bar).angles(1.0, 0.0, run["time"]), atol=0.005)


@pytest.mark.parametrize("q", [(1, 0, 1), (0, 0.01, 0)])
def test_a_loop_that_starts_open_is_closed_gently(q):
    model = made(four_bar).model
    run = ts.simulate(ts.Scene.from_model(model, q=q, gravity=(0, 0, 0)), 1)
    assert gaps(model, run["robot/q"])[[0, -1], 0] == pytest.approx([0.2, 0], abs=0.11)
    assert gaps(model, run["robot/q"][-1]) < 1e-9
    assert np.abs(np.diff(run["robot/q"], axis=0)).max() < 3.001 * 0.001
    assert not run["robot/v"].any()


def test_a_limit_on_one_joint_stops_the_whole_linkage():
    b = ts.ModelBuilder.from_model(made(four_bar).model)
    b.add_tendon("stop", joints={"pivot": 1}, upper=2.0)
    model = b.build()
    run = ts.simulate(ts.Scene.from_model(model, q=made(four_bar).q_at(1.7)), 2)
    assert run["robot/q"][:, 2].max() < 2.0005
    assert (run["robot/q"][-1, 2], np.abs(run["robot/v"][-1]).max()) == pytest.approx((2, 0), abs=2e-6)
    assert gaps(model, run["robot/q"]).max() < 1e-6


@pytest.mark.parametrize("dt", [0.001, 0.004])
def test_the_gripper_lifts_a_cube_with_the_force_of_virtual_work(dt):
    linkage, torque = made(functools.partial(gripper, lift=True)), 0.6
    hand = {"name": "hand", "model": linkage.model, "q": linkage.q_at(-1.6), "position": (0, 0, 0.105)}
    cube = box("cube", (0.04, 0.04, 0.04), mass=0.2, position=(0.001, 0, 0.02), friction=0.8)
    scene = ts.Scene(dt=dt, body=[GROUND, cube], robot=[hand | {"kp": {"lift": 2000}, "kd": {"lift": 80}}])
    simulation, heights = ts.Simulation(scene), []
    for height, duration in ((0, 0.5), (0.01, 0.2), (0.02, 1), (0.02, 10)):
        simulation.controls = [-torque, 0, 0, 0, 0, 0, height]
        simulation.step(round(duration / dt))
        heights.append(simulation.q[9])
    assert heights[2] > 0.035
    assert heights[3] == pytest.approx(heights[2], abs=1e-6)
    assert gaps(linkage.model, simulation.q[:7]).max() < 1e-9
    link, angle = GRIPPER["link"], simulation.q[0]
    assert GRIPPER["palm"] + link * np.cos(angle) - GRIPPER["pad"] / 2 == pytest.approx(0.02, abs=1e-5)
    weight = (4 * 0.01 / 2 + 2 * 0.03 + 0.2) * G
    squeeze = (torque + weight * link * np.cos(angle)) / (2 * link * -np.sin(angle))
    run = ts.simulate(scene, 0.1, lambda *_: simulation.controls, q=simulation.q)
    assert run["hand/right_finger/contact_force"][-1, 0] == pytest.approx(squeeze, rel=1e-3)


def cam(**softness):
    """A pendulum that drives a slide by a quartic, and a body on a ball joint that is welded to an arm."""
    b = ts.ModelBuilder()
    for name in ("pendulum", "follower", "arm", "load"):
        b.add_link(name, mass=1, com=(0.2, 0.03, 0), inertia=(0.02, 0.03, 0.04))
    b.add_joint("swing", "revolute", "world", "pendulum", axis=ACROSS)
    b.add_joint("slide", "prismatic", "world", "follower", axis=(0, 0.6, 0.8))
    b.add_joint("hinge", "revolute", "world", "arm", axis=(0.6, 0.8, 0))
    b.add_joint("ball", "spherical", "world", "load")
    b.add_coupling("cam", "slide", "swing", (0, 0.1, 0.05, -0.02, 0.01), **softness)
    b.add_loop("weld", "weld", "arm", "load", (0.1, 0, 0), (0.1, 0, 0), **softness)
    return b.build()


@pytest.mark.parametrize("which", ["four-bar", "cam"])
def test_trajectories_converge_to_those_of_a_stiff_mujoco(which):
    model, q = (cam(), cam().neutral()) if which == "cam" else (made(four_bar).model, made(four_bar).q_at(1.0))
    peer = in_mujoco(model, 5e-5, "RK4", 'solref="2e-4 1" solimp="0.9999 0.9999 0.001"')
    expected, errors = motion_in_mujoco(peer, model, q, np.zeros(model.nv), 31, 400)[0], np.zeros(3)
    for k, dt in enumerate((0.002, 0.001, 0.0005)):
        run = ts.simulate(ts.Scene.from_model(model, q=q, dt=dt), 0.6, record_every=round(0.02 / dt))
        errors[k] = np.linalg.norm(ts.difference(model, run["robot/q"], expected), axis=1).max()
    assert (errors[1:] < errors[:-1] / 2.5).all()
    assert errors[-1] < 1e-3
