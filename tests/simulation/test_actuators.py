"""Each kind of force inside a robot in the step, against MuJoCo, and actuators as a scene's controls."""

import mujoco
import numpy as np
import pytest

import torsor as ts
from tests.support.driven_rigs import RIGS, like_peer, to_peer

DURATION = 0.3


def started(kind):
    """The rig as a robot in motion."""
    model, rng = RIGS[kind].model(), np.random.default_rng(3)
    q, v = ts.integrate(model, model.neutral(), rng.normal(0, 0.1, model.nv)), rng.normal(0, 0.5, model.nv)
    controls, activations = rng.uniform(0, 0.6, (2, len(model.actuator_names)))
    activations *= [model.actuator(name).activation is not None for name in model.actuator_names]
    robot = {"name": "r", "model": model, "q": q, "v": v, "passive": True}
    return robot | {"controls": controls, "activations": activations / 20}


def in_mujoco(kind, robot):
    peer = RIGS[kind].peer()
    peer.opt.integrator, peer.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, 2e-5
    data = mujoco.MjData(peer)
    (data.qpos, data.qvel), data.ctrl = to_peer(robot["q"], robot["v"]), robot["controls"]
    data.act = robot["activations"][peer.actuator_actadr >= 0]
    mujoco.mj_step(peer, data, round(DURATION / peer.opt.timestep))
    mujoco.mj_forward(peer, data)
    return data


@pytest.mark.parametrize(
    ("kind", "integrator"), [*((kind, "impulse") for kind in RIGS), ("activations", "rk4"), ("fixed tendons", "rk4")]
)
def test_trajectories_converge_to_mujocos(kind, integrator):
    robot, errors = started(kind), []
    data = in_mujoco(kind, robot)
    for dt in (2e-3, 1e-4):
        run = ts.simulate(ts.Scene(robot=[robot], dt=dt, integrator=integrator), DURATION)
        qpos, qvel = to_peer(run["r/q"][-1], run["r/v"][-1])
        errors.append(max(np.abs(qpos - data.qpos).max(), np.abs(qvel - data.qvel).max() / 10))
    assert errors[1] < min(max(errors[0] / 10, 1e-6), 5e-4)
    np.testing.assert_allclose(like_peer(run["r/q"][-1], run["r/tau"][-1]), data.qfrc_actuator, rtol=0.01, atol=0.01)
    if robot["model"].actuator_names:
        np.testing.assert_allclose(run["r/actuator_force"][-1], data.actuator_force, rtol=0.01, atol=0.01)
        np.testing.assert_allclose(run["r/activation"][-1][data.model.actuator_actadr >= 0], data.act, atol=1e-3)
