"""What docs/migrating.md says of Pinocchio and MuJoCo holds for the installed versions."""

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.scenery import GROUND, ball
from tests.support.urdf_text import inertial, joint, link, load_text, robot
from torsor import spatial

SWAP = [3, 4, 5, 0, 1, 2]


@pytest.fixture
def arm():
    model, rng = ts.examples.load("arm"), np.random.default_rng(0)
    return model, model.random_configuration(rng), *rng.normal(size=(2, model.nv))


def same(ours, theirs):
    assert_allclose(ours, theirs, atol=1e-9)


def test_pinocchio_names(arm):
    model, q, v, a = arm
    peer = pin.buildModelFromUrdf(str(ts.examples.path("arm")))
    data, tool, world = peer.createData(), peer.getFrameId("tool"), pin.LOCAL_WORLD_ALIGNED
    same(ts.forward_dynamics(model, q, v, a), pin.aba(peer, data, q, v, a))
    same(ts.mass_matrix(model, q), pin.crba(peer, data, q))
    same(ts.gravity_forces(model, q), pin.computeGeneralizedGravity(peer, data, q))
    same(ts.coriolis_forces(model, q, v) + ts.gravity_forces(model, q), pin.nonLinearEffects(peer, data, q, v))
    same(ts.coriolis_matrix(model, q, v), pin.computeCoriolisMatrix(peer, data, q, v))
    same(ts.inverse_mass_matrix(model, q), pin.computeMinverse(peer, data, q))
    same(ts.inverse_dynamics_derivatives(model, q, v, a), pin.computeRNEADerivatives(peer, data, q, v, a))
    same(ts.forward_dynamics_derivatives(model, q, v, a), pin.computeABADerivatives(peer, data, q, v, a))
    same(ts.regressor(model, q, v, a), pin.computeJointTorqueRegressor(peer, data, q, v, a))
    same(ts.jacobian(model, q, "tool")[SWAP], pin.computeFrameJacobian(peer, data, q, tool, world))
    same(ts.jacobian(model, q, "tool", axes="local")[SWAP], pin.computeFrameJacobian(peer, data, q, tool, pin.LOCAL))
    pin.forwardKinematics(peer, data, q, v, a)
    pin.updateFramePlacements(peer, data)
    same(ts.frame_pose(model, q, "tool"), data.oMf[tool].homogeneous)
    same(ts.frame_velocity(model, q, v, "tool")[SWAP], pin.getFrameVelocity(peer, data, tool, world).vector)
    classical = pin.getFrameClassicalAcceleration(peer, data, tool, world)
    same(ts.frame_acceleration(model, q, v, a, "tool")[SWAP], classical.vector)


def test_pinocchio_leaves_out_the_mass_that_is_welded_to_the_world(arm):
    model, peer = arm[0], pin.buildModelFromUrdf(str(ts.examples.path("arm")))
    welded = model.link(model.frame_names[0]).mass
    assert welded > 0
    same(model.mass, pin.computeTotalMass(peer) + welded)


def test_pinocchio_momentum_of_a_floating_robot():
    file = str(ts.examples.path("arm"))
    model, peer = ts.load(file, floating=True), pin.buildModelFromUrdf(file, pin.JointModelFreeFlyer())
    rng, data = np.random.default_rng(0), peer.createData()
    q, v = model.random_configuration(rng), rng.normal(size=model.nv)
    pin_q, pin_v = spatial.to_pinocchio(model, q, v)
    same(ts.center_of_mass(model, q), pin.centerOfMass(peer, data, pin_q))
    same(ts.momentum(model, q, v)[SWAP], pin.computeCentroidalMomentum(peer, data, pin_q, pin_v).vector)
    same(ts.centroidal_momentum_matrix(model, q)[SWAP] @ v, pin.computeCentroidalMap(peer, data, pin_q) @ pin_v)
    same(ts.difference(model, ts.integrate(model, q, v), pin.integrate(peer, pin_q, pin_v)), 0)


def test_mujoco_names(arm):
    model, q, v, a = arm
    spec = mujoco.MjSpec.from_file(str(ts.examples.path("arm")))
    spec.compiler.fusestatic = False
    peer = spec.compile()
    peer.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data, tool, flange = mujoco.MjData(peer), peer.body("tool").id, peer.nbody - 2
    push = np.array([1.0, 2, 3, 4, 5, 6])
    data.qpos, data.qvel, data.qfrc_applied, data.xfrc_applied[flange] = q, v, a, push
    mujoco.mj_forward(peer, data)
    assert_allclose(ts.coriolis_forces(model, q, v) + ts.gravity_forces(model, q), data.qfrc_bias, atol=1e-6)
    same(ts.frame_pose(model, q, "tool")[:3, 3], data.xpos[tool])
    J = np.zeros((6, model.nv))
    mujoco.mj_jacBody(peer, data, J[3:], J[:3], tool)
    same(ts.jacobian(model, q, "tool"), J)
    lever = data.xipos[flange] - data.xpos[flange]
    external = {peer.body(flange).name: spatial.force_at_point(push[:3], lever) + np.r_[push[3:], 0, 0, 0]}
    assert_allclose(ts.forward_dynamics(model, q, v, a, external=external), data.qacc, rtol=1e-5)


def test_mujoco_takes_half_edges_and_the_larger_friction():
    box = '<body pos="0 0 .09"><freejoint/><geom type="box" size=".1 .1 .1" friction=".8" mass="1"/></body>'
    plane = '<geom type="plane" size="1 1 1" friction=".2"/>'
    peer = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{plane}{box}</worldbody></mujoco>")
    data = mujoco.MjData(peer)
    mujoco.mj_forward(peer, data)
    same(data.contact.dist, [-0.01] * 4)
    same(data.contact.friction[:, 0], 0.8)
    assert (peer.opt.timestep, peer.opt.cone) == (0.002, mujoco.mjtCone.mjCONE_PYRAMIDAL)


def test_mimic_joints_and_links_without_inertial(tmp_path):
    box = '<collision><geometry><box size="0.1 0.2 0.3"/></geometry></collision>'
    limit, mimic = '<limit lower="-1" upper="1" effort="1" velocity="1"/>', '<mimic joint="j" multiplier="2"/>'
    joints = joint("j", "revolute", "base", "a", limit), joint("k", "revolute", "a", "b", limit, mimic)
    model = load_text(tmp_path, robot(link("base"), link("a", box), link("b", inertial(1)), *joints), mimic=False)
    peer = mujoco.MjModel.from_xml_path(str(tmp_path / "robot.urdf"))
    assert (peer.nv, peer.eq_type.tolist(), peer.eq_data[0, 1]) == (model.nv, [mujoco.mjtEq.mjEQ_JOINT], 2)
    same(peer.body("a").mass, 1000 * 0.1 * 0.2 * 0.3)
    other = pin.buildModelFromUrdf(str(tmp_path / "robot.urdf"))
    assert (other.nv, pin.computeTotalMass(other)) == (model.nv, model.mass) == (2, 1)


@pytest.mark.parametrize("dt", [1e-3, 2.5e-4])
def test_a_touchdown_is_an_impulse_over_one_step_and_in_mujoco_a_force(dt):
    scene = ts.Scene(body=[GROUND, ball("ball", mass=1, radius=0.1, position=[0, 0, 0.3], restitution=0)])
    peak = ts.simulate(scene, 0.3, dt=dt)["ball/contact_force"][:, 2].max()
    speed = np.sqrt(2 * 9.81 * 0.2)
    assert 0.5 * speed <= peak * dt <= 1.02 * speed  # the impulse may fall in two steps
    bodies = '<geom type="plane" size="1 1 1"/><body pos="0 0 .3"><freejoint/><geom size=".1" mass="1"/></body>'
    peer = mujoco.MjModel.from_xml_string(f'<mujoco><option timestep="{dt}"/><worldbody>{bodies}</worldbody></mujoco>')
    data, forces = mujoco.MjData(peer), []
    while data.time < 0.3:
        mujoco.mj_step(peer, data)
        forces.append(data.qfrc_constraint[2])
    assert max(forces) == pytest.approx(2 / 0.02 * speed + 9.81, rel=0.1)  # solref's damper, at its default of 0.02 s
