"""Steps that are taken as several, on request or to keep the energy right, and saying so where nothing helps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.robots import load_robot
from tests.support.scenery import GROUND, G, ball, box


def dog(**fields):
    return {"name": "dog", "model": ts.examples.load("quadruped", floating=True), **fields}


@pytest.mark.parametrize("integrator", ["impulse", "rk4"])
def test_substeps_are_shorter_steps(integrator):
    """In a gusty wind, which needs the time of each. Forces and torques are their means."""
    floor = [GROUND] if integrator == "impulse" else []
    passing = {} if floor else {"ignore": "dog"}
    thrown = ball(position=(1, 0, 0.3), velocity=(1, 0, -2), restitution=0.8, quadratic_drag=0.1, **passing)
    scene = ts.Scene(
        body=[*floor, thrown],
        robot=[dog(position=(0, 0, 0.45), kp=30, kd=0.2)],
        wind={"amplitude": (9, 0, 0), "frequency": 7},
        integrator=integrator,
        duration=0.6,
    )
    fine, coarse = ts.simulate(scene), ts.simulate(scene.with_settings(dt=0.004, substeps=4))
    for key in ("time", "dog/q", "dog/v", "ball/position"):
        assert_allclose(coarse[key], fine[key][::4], atol=1e-6)
    for key in ("dog/tau", "ball/contact_force", *(["ground/contact_force"] if floor else [])):
        assert_allclose(coarse[key][1:], fine[key][1:].reshape(150, 4, -1).mean(axis=1), atol=1e-3, rtol=1e-6)


@pytest.mark.parametrize("substeps", [0, 1.5, True, 1001])
def test_substeps_must_be_a_count(substeps):
    with pytest.raises(ts.TorsorError, match="substeps must be a whole number from 1 to 1,000"):
        ts.Scene(substeps=substeps)


def test_worlds_that_split_their_steps_differently_keep_their_bits():
    scene = ts.Scene(dt=0.01, body=[GROUND | {"restitution": 1}], robot=[dog(position=(0, 0, 0.7))])
    v = np.random.default_rng(0).normal(size=(6, 18)) * [[0], [1], [3], [10], [30], [60]]
    together = ts.rollout(scene, v=v, steps=60, contact_forces="ground")
    assert together.path == "lanes"
    for world, start in enumerate(v):
        first, second = ts.Simulation(scene), ts.Simulation(scene)
        first.v = start
        first.step(30)
        second.restore(first.snapshot())
        second.step(30)
        assert_array_equal(second.q, together.q[world, -1])


def test_the_forces_of_split_steps_add_up_to_the_change_of_momentum():
    walls = [box(f"wall{x}", (0.1, 9, 9), fixed=True, position=(x, 0, 0)) for x in (-0.5, 0.5)]
    disc = {"name": "disc", "shape": "cylinder", "radius": 0.05, "length": 0.01, "mass": 2, "restitution": 0.9}
    disc |= {"rpy": (1, 2, 3), "velocity": (90, 0, 0)}
    run = ts.simulate(ts.Scene(body=[*walls, disc], dt=0.02, substeps=3), 0.1)
    gained = 2 * np.diff(run["disc/velocity"], axis=0) / 0.02 + (0, 0, 2 * G)
    assert_allclose(run["disc/contact_force"][1:], gained, atol=1e-6)
    assert np.abs(gained).max() > 1000


@pytest.mark.filterwarnings("ignore:.* is concave", "ignore:the contact solver did not converge")
@pytest.mark.parametrize("floor", [[GROUND], []], ids=["on the ground", "falling"])
def test_a_humanoid_without_armatures_survives_targets_over_its_whole_range(floor):
    """No motor can do more work than its effort limit times the joint's travel, and they mostly brake."""
    model = load_robot("g1", floating=True)
    robot = {"name": "g1", "model": model, "position": (0, 0, 0.8), "kp": 100, "kd": 2}
    lower, upper = model.lower_limits[7:], model.upper_limits[7:]
    targets = np.repeat(np.random.default_rng(0).uniform(lower, upper, (16, 50, 29)), 4, axis=1)
    worlds = ts.Worlds(ts.Scene(dt=0.005, body=floor, robot=[robot]), 16)
    start, work = worlds.q, 0
    for controls in targets.swapaxes(0, 1):
        before = worlds.q[:, 7:]
        worlds.step(controls)
        q = worlds.q
        work += np.abs(q[:, 7:] - before) @ model.effort_limits[6:]
        gained = (
            ts.kinetic_energy(model, q, worlds.v) + ts.potential_energy(model, q) - ts.potential_energy(model, start)
        )
        assert (gained <= work).all()
        assert (np.maximum(lower - q[:, 7:], q[:, 7:] - upper) < 0.01).all()
    assert not worlds.diverged.any()


def test_a_light_wing_gains_no_speed_from_its_lift():
    """The lift turns it by 0.3 rad in a step, and an explicit step would add 9% of its energy each time."""
    wing = {"name": "wing", "mass": 0.01, "inertia": 1e-4, "area": 0.1, "lift_coefficient": 0.5, "velocity": (10, 0, 0)}
    run = ts.simulate(ts.Scene(body=[wing], gravity=(0, 0, 0), dt=0.01), 0.04)
    assert run["wing/velocity"][-1, 2] > 9
    assert run["energy"].max() < 1.01 * run["energy"][0]


def test_what_no_split_can_mend_is_flagged_in_that_step_and_left_as_it_was():
    scene = ts.Scene(dt=0.005, body=[ball(position=(5, 0, 0))], robot=[dog()])
    v = np.random.default_rng(1).normal(size=24) * np.array([[1], [1e5]])
    worlds = ts.Worlds(scene, 2)
    worlds.set(v=v)
    start = worlds.q
    worlds.step()
    assert worlds.diverged.tolist() == [False, True]
    assert_array_equal(worlds.q[1], start[1])
    assert_allclose(worlds.v[1], v[1], rtol=1e-12)
    with pytest.raises(ts.DivergenceError, match=r"robot 'dog' diverged at t = 0\.0 s: it gained energy"):
        ts.simulate(scene, v=v[1])


def test_a_later_substep_that_diverges_takes_back_the_earlier_ones():
    simulation = ts.Simulation(ts.Scene(body=[ball(force=(1.5e12, 0, 0))], robot=[dog(position=(0, 9, 0))], substeps=8))
    q = simulation.q
    with pytest.raises(ts.DivergenceError, match=r"body 'ball' diverged at t = 0\.0 s"):
        simulation.step()
    assert_array_equal(simulation.q, q)
    assert not simulation.v.any()


@pytest.mark.parametrize("field", ["damping", "angular_damping"])
def test_damping_that_is_too_stiff_for_rk4_is_flagged_at_once(field):
    def scene(rate):
        return ts.Scene(body=[ball(velocity=(1, 0, 0), angular_velocity=(1, 0, 0), **{field: rate})], integrator="rk4")

    ts.simulate(scene(2700), 0.1)
    with pytest.raises(ts.DivergenceError, match=r"body 'ball' diverged at t = 0\.0 s: it gained energy"):
        ts.simulate(scene(2800), 0.1)


def pendulum(**drive):
    """Its moment of inertia about the hinge is 1."""
    builder = ts.ModelBuilder()
    builder.add_link("bob", mass=2, com=(0.5, 0, 0), inertia=0.5)
    builder.add_joint("hinge", "continuous", "world", "bob", axis=(0, 1, 0), friction=drive.pop("friction", 0))
    return ts.Scene(robot=[{"name": "pendulum", "model": builder.build(), **drive}], integrator="rk4")


@pytest.mark.parametrize(("gain", "stable", "unstable"), [("kd", 2750, 2850), ("kp", 2750**2, 2900**2)])
def test_gains_that_are_too_stiff_for_rk4_are_flagged_at_once(gain, stable, unstable):
    ts.simulate(pendulum(**{gain: stable}), 0.2)
    with pytest.raises(ts.DivergenceError, match=r"robot 'pendulum' diverged at t = 0\.0 s: it gained energy"):
        ts.simulate(pendulum(**{gain: unstable}), 0.2)


@pytest.mark.parametrize("friction", [3, 9.7, 30, 1e4])
def test_dry_friction_that_chatters_under_rk4_raises_no_alarm(friction):
    assert abs(ts.simulate(pendulum(friction=friction), 5.0)["pendulum/v"][-1, 0]) < 2e-3 * (friction + G)


def test_a_robot_that_flings_a_body_is_blamed_for_it():
    """The ram reaches 0.9e9 m/s, and sends the ball off at twice that."""
    builder = ts.ModelBuilder()
    builder.add_link("ram", mass=1000, inertia=1, shapes=[ts.Box((1, 1, 1))])
    builder.add_joint("rail", "prismatic", "world", "ram", axis=(1, 0, 0))
    robot = {"name": "ram", "model": builder.build(), "v": [0.9e9]}
    with pytest.raises(ts.DivergenceError, match="robot 'ram' diverged"):
        ts.simulate(ts.Scene(body=[ball(position=(2, 0, 0), restitution=1)], robot=[robot]))


def crushed():
    """A press closes on a box, which no impulse can satisfy. A far faster bullet lands in the same island."""
    press = {"name": "press", "shape": "box", "size": (1, 1, 0.2), "kinematic": True, "position": (0, 0, 0.3)}
    bullet = ball(radius=0.02, mass=1e-3, position=(-0.13, 0, 0.1), velocity=(50, 0, 0))
    return ts.Scene(body=[GROUND, press | {"velocity": (0, 0, -0.2)}, box(position=(0, 0, 0.1)), bullet])


def test_an_unconverged_step_is_reported_however_it_is_run():
    scene, slow = crushed(), ts.Simulation(crushed()).v * np.array([[1], [0]])
    with pytest.warns(ts.TorsorWarning, match="did not converge"):
        ts.Simulation(scene).step()
    with pytest.warns(ts.TorsorWarning, match="did not converge"):
        out = ts.rollout(scene, v=slow, steps=3)
    assert out.unconverged.tolist() == [3, 0]
    worlds = ts.Worlds(scene, 2)
    worlds.set(v=slow)
    with pytest.warns(ts.TorsorWarning, match="did not converge"):
        worlds.step()
    worlds.step()
    assert worlds.unconverged.tolist() == [2, 0]


def test_boxes_without_a_position_are_reported_before_any_step():
    scene = ts.Scene(body=[GROUND, *(box(f"box{k}") for k in range(1000))])
    for start in (ts.simulate, ts.rollout, lambda scene: ts.Worlds(scene, 1).step()):
        with pytest.raises(ts.TorsorError, match=r"1,000 bodies coincide at \(0, 0, 0\): 'box0'"):
            start(scene)
    apart = np.column_stack([np.arange(1000), np.zeros(1000), np.ones(1000), np.tile([0, 0, 0, 1], (1000, 1))])
    ts.simulate(scene, scene.dt, q=apart.ravel())
    with pytest.warns(ts.TorsorWarning, match="9 bodies coincide"):
        ts.Simulation(ts.Scene(body=[ball(f"ball{k}") for k in range(9)])).step()


def test_sparks_that_ignore_each_other_may_coincide():
    sparks = [ball(f"spark{k}", position=(0, 0, 1), group="sparks", ignore="sparks") for k in range(100)]
    ts.Simulation(ts.Scene(body=[GROUND, *sparks])).step()


@pytest.mark.filterwarnings("error")  # which ends the test before the slow part
def test_a_chain_whose_step_is_slow_is_warned_of_at_once():
    builder = ts.ModelBuilder()
    for k in range(500):
        builder.add_link(f"link{k}", mass=1, inertia=0.01)
        builder.add_joint(f"hinge{k}", "continuous", f"link{k - 1}" if k else "world", f"link{k}", xyz=(0.1, 0, 0))
    with pytest.raises(ts.TorsorWarning, match=r"chains of up to 500 degrees of freedom.* one chain of 300"):
        ts.Simulation(builder.build())


def test_nothing_leaves_a_closed_box_by_its_corners():
    """Each is shot so that its free path goes through three walls, whose outer faces are flush."""
    normals, rng = [*np.eye(3), *-np.eye(3)], np.random.default_rng(0)
    walls = [box(f"wall{k}", np.where(n, 0.01, 1.02), fixed=True, position=0.505 * n) for k, n in enumerate(normals)]
    disc = {"name": "disc", "shape": "cylinder", "radius": 0.05, "length": 0.035, "restitution": 0.3}
    simulation = ts.Simulation(ts.Scene(body=[*walls, disc], dt=0.02))
    for _ in range(300):
        start, turn = rng.uniform(-0.3, 0.3, 3), Rotation.random(rng=rng)
        aim = rng.choice([-0.5, 0.5], 3) + rng.normal(0, 0.1, 3) - start
        simulation.q = [*start, *turn.as_quat()]
        simulation.v = [0, 0, 0, *turn.inv().apply(aim * rng.uniform(20, 100) / np.linalg.norm(aim))]
        simulation.step(4)
        assert np.abs(simulation.q[:3]).max() < 0.5
