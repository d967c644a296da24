"""Springs and PD in the step: no damping of their own, and stable however stiff, also at limits and in contact."""

import math

import numpy as np
import pytest

import torsor as ts
from tests.support.contact_table import Conditions, springs
from tests.support.scenery import GROUND

INERTIA = 0.02


def wheel(**joint):
    builder = ts.ModelBuilder()
    builder.add_link("stand")
    builder.add_link("wheel", mass=1, inertia=INERTIA)
    builder.add_joint("hinge", "revolute", "stand", "wheel", axis=(0, 0, 1), **joint)
    return builder.build()


def scene_of(model, dt=1e-3, **robot):
    return ts.Scene(robot=[{"name": "r", "model": model, **robot}], dt=dt)


@pytest.mark.parametrize(
    "make",
    [
        lambda c: springs.ringing_wheel(c, by_motor=False),
        lambda c: springs.ringing_wheel(c, by_motor=True),
        springs.spring_leg,
        springs.stiff_pd,
        *(lambda c, ratio=ratio: springs.pd_step(c, ratio) for ratio in (0.05, 0.177, 0.35, 0.5, 0.7, 0.9)),
    ],
)
def test_the_rows_of_the_table_hold_in_steps_of_5_ms(make):
    trial = make(Conditions(dt=5e-3))
    assert not [str(measure) for measure in trial.measures(trial.simulate()) if not measure.holds]


@pytest.mark.parametrize("dt", [0.25e-3, 5e-3])
def test_a_kicked_spring_keeps_its_energy_and_its_period(dt):
    run = ts.simulate(scene_of(wheel(stiffness=INERTIA * springs.RING**2), dt, v=[3.0]), 2.0)
    np.testing.assert_allclose(run["energy"], INERTIA * 3.0**2 / 2, rtol=0.01)
    assert np.count_nonzero(np.diff(np.sign(run["r/q"][1:, 0]))) in (39, 40)


@pytest.mark.parametrize("dt", [1e-3, 5e-3])
def test_kp_rings_on_at_its_effort_limit(dt):
    """The torque is that of a potential, a parabola with straight sides, so the swing keeps its size."""
    scene = scene_of(wheel(effort=8), dt, kp=INERTIA * springs.RING**2, q=[0.3], controls=[0])
    run = ts.simulate(scene, 2.0)
    assert np.abs(run["r/tau"]).max() == 8
    assert run["r/q"][run["time"] > 1.8].max() == pytest.approx(0.3, rel=0.01)


@pytest.mark.parametrize("turns_a_step", [0.01, 1, 5, 500])
def test_the_sag_is_the_load_over_the_stiffness(turns_a_step):
    stiffness = INERTIA * (turns_a_step / 1e-3) ** 2
    damping = 2 * math.sqrt(stiffness * INERTIA)
    simulation = ts.Simulation(scene_of(wheel(stiffness=stiffness, rest=0.0, damping=damping), controls=[0.5]))
    simulation.step(3000)
    assert simulation.q[0] == pytest.approx(0.5 / stiffness, rel=1e-6)


def springy_chain(stiffness, **robot):
    builder = ts.ModelBuilder()
    for k in range(8):
        builder.add_link(f"l{k}", mass=0.1, com=(0.05, 0, 0), inertia=1e-4, shapes=[ts.Sphere(0.03, xyz=(0.05, 0, 0))])
        if k:
            joint = {"axis": (0, 1, 0), "xyz": (0.1, 0, 0), "stiffness": stiffness}
            builder.add_joint(f"j{k}", "revolute", f"l{k - 1}", f"l{k}", **joint)
    return {"name": "r", "model": builder.build(floating=True), **robot}


@pytest.mark.parametrize("dt", [1e-3, 4e-3])
@pytest.mark.parametrize("stiffness", [3.0, 300.0, 3e4, 3e6])
def test_a_springy_chain_that_falls_on_the_floor_gains_no_energy(stiffness, dt):
    """Its zigzag is far quicker than its entries of M suggest, and closing contacts advance it by its end velocity."""
    chain = springy_chain(stiffness, position=(0, 0, 0.5), rpy=(0, 0.4, 0))
    energy = ts.simulate(ts.Scene(robot=[chain], body=[GROUND], dt=dt), 3.0)["energy"]
    assert energy.max() <= energy[0] * 1.001
    assert (energy - np.minimum.accumulate(energy)).max() < 0.05 * energy[0]


@pytest.mark.parametrize("stiffness", [30.0, 300.0])
@pytest.mark.parametrize("seed", range(5))
def test_splitting_steps_pumps_no_energy_into_a_ringing_chain(stiffness, seed):
    """The speed of its long fall has some of them split."""
    chain = springy_chain(
        stiffness, position=(0, 0, 100), v=np.r_[np.zeros(6), np.random.default_rng(seed).normal(0, 3, 7)]
    )
    bends = np.abs(ts.simulate(ts.Scene(robot=[chain], body=[GROUND], dt=4e-3), 3.0)["r/q"][:, 7:])
    assert bends[-100:].max() <= bends[:100].max()


@pytest.mark.parametrize("dt", [0.25e-3, 5e-3])
@pytest.mark.parametrize(
    "robot", [{"controls": [50]}, {"controls": [-0.3]}, {"kp": 1e4, "kd": 10, "controls": [-100]}, {"controls": [1e4]}]
)
@pytest.mark.parametrize("effort", [20, math.inf])
def test_a_motor_brings_its_joint_to_the_speed_limit_and_no_further(dt, robot, effort):
    run = ts.simulate(scene_of(wheel(velocity=4, effort=effort), dt, speed_limits=True, **robot), 0.5)
    speed = run["r/v"][:, 0] * np.sign(robot["controls"])
    assert speed.max() <= 4 * (1 + 1e-9)
    assert speed[-1] == pytest.approx(4, rel=1e-3)
    np.testing.assert_allclose(INERTIA * np.diff(run["r/v"][:, 0]) / dt, run["r/tau"][1:, 0], atol=1e-6)


def test_a_speed_limit_holds_under_a_load_and_does_not_brake_one_that_drives_the_joint():
    def run(load, control, **robot):
        simulation = ts.Simulation(scene_of(wheel(velocity=4, effort=20), controls=[control], **robot))
        simulation.set_force("r/wheel", (0, 0, 0), torque=(0, 0, load))
        simulation.step(500)
        return simulation.v[0]

    assert run(-15, 20, speed_limits=True) == pytest.approx(4, rel=1.1e-3)
    assert run(-15, 20) == pytest.approx(5 * 0.5 / INERTIA)
    assert run(1, 1, speed_limits=True) == pytest.approx(4 + (0.5 - 4 * INERTIA / 2) / INERTIA, rel=1e-3)
    assert run(3, -1, speed_limits=True) == pytest.approx(2 * 0.5 / INERTIA)


@pytest.mark.parametrize(("load", "acceleration"), [(15, 0), (-15, 0), (21, 1 / INERTIA)])
def test_a_servo_holds_its_speed_limit_against_a_load_as_far_as_its_effort_goes(load, acceleration):
    simulation = ts.Simulation(scene_of(wheel(velocity=4, effort=20), kp=10, controls=[100], speed_limits=True))
    simulation.set_force("r/wheel", (0, 0, 0), torque=(0, 0, load))
    simulation.step(100)
    before = simulation.v[0]
    simulation.step(100)
    assert (simulation.v[0] - before) / 0.1 == pytest.approx(acceleration, abs=1e-3)
    assert acceleration or before == pytest.approx(4, rel=1e-3)
