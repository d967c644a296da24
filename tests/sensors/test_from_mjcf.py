"""Sensors that a file of MuJoCo's brings: those of tendons, actuators and limits, and forces through loops."""

import mujoco
import numpy as np
import pytest

import torsor as ts

MOVING = """<mujoco><worldbody>
  <geom type="plane" size="0 0 1" pos="0 0 -1.5"/><site name="post" pos="0.1 0.1 0.3"/>
  <body pos="3 0 0"><site name="buried" pos="0.1 0 0"/><body><geom size="0.3"/></body></body>
  <body name="upper" euler="0 40 10"><joint name="shoulder" axis="0 1 0" ref="10"/>
    <geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.4"/>
    <body name="lower" pos="0 0 -0.4"><joint name="elbow" axis="1 0 0"/><joint name="ram" type="slide" stiffness="300"/>
      <geom name="fist" size="0.05 0.04 0.06" type="box" pos="0 0.02 -0.3" euler="10 20 30"/>
      <site name="tip" pos="0 0.02 -0.3" euler="170 0 0"/><site name="up" pos="0.3 0 0"/>
  </body></body></worldbody>
  <tendon>
    <fixed name="belt" range="-9 9"><joint joint="shoulder" coef="0.1"/><joint joint="elbow" coef="-0.05"/></fixed>
    <spatial name="cord" stiffness="20" damping="0.5"><site site="post"/><site site="tip"/></spatial>
  </tendon>
  <actuator>
    <position name="servo" joint="elbow" kp="3" gear="2"/>
    <motor name="winch" tendon="cord" gear="3"/>
    <general name="lag" tendon="cord" dyntype="filter" dynprm="0.1" gainprm="2"/>
  </actuator>
  <sensor>
    <tendonpos tendon="belt"/><tendonvel tendon="belt"/><tendonpos tendon="cord"/><tendonvel tendon="cord"/>
    <tendonactuatorfrc tendon="cord"/><tendonactuatorfrc tendon="belt"/><tendonlimitfrc tendon="belt"/>
    <actuatorpos actuator="servo"/><actuatorvel actuator="servo"/><actuatorfrc actuator="servo"/>
    <actuatorpos actuator="winch"/><actuatorvel actuator="winch"/><actuatorfrc actuator="lag"/>
    <jointactuatorfrc joint="shoulder"/><jointpos joint="shoulder"/><force site="tip"/><torque site="tip"/>
    <rangefinder site="tip"/><rangefinder site="tip" cutoff="0.2"/><rangefinder site="up"/>
    <rangefinder site="up" cutoff="0.2"/><accelerometer site="post"/><framelinacc objtype="site" objname="post"/>
    <framepos objtype="body" objname="lower" reftype="geom" refname="fist"/><subtreecom body="world"/>
    <rangefinder site="buried"/><framezaxis objtype="geom" objname="fist" reftype="xbody" refname="world"/>
  </sensor></mujoco>"""

AT_REST = """<mujoco><default><joint damping="3"/><geom size="0.05"/></default><worldbody>
  <geom type="plane" size="0 0 1" pos="0 0 -1"/>
  <body name="boom"><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0.5 0 0"/><site name="root"/>
    <body name="cell" pos="0.5 0 0"><geom pos="0.1 0 0"/><site name="cell" euler="20 30 40"/></body>
  </body>
  <body name="stay" pos="0.2 0 0.4"><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0.3 0 -0.3" size="0.02"/>
    <site name="stay"/></body>
  <body name="bracket" pos="0 1 0"><joint type="ball"/><geom pos="0.2 0 0"/><site name="bracket" pos="0 0.1 0"/></body>
  <body name="held" pos="0.4 1.1 0"><freejoint/><geom/></body>
  <body pos="0 2 0"><joint name="ball" type="ball" range="0 20"/><geom pos="0.3 0 0"/></body>
  <body pos="0 3 0"><joint name="ram" type="slide" damping="20"/><geom/></body>
  <body pos="0 4 -0.9"><joint type="slide" damping="20"/><geom/><site name="sole" size="0.02" pos="0 0 -0.05"/>
    <site name="side" size="0.02" pos="0.05 0 0"/></body>
  <site name="hook" pos="0.1 5 0.5"/>
  <body pos="0 5 0"><joint axis="0 1 0"/><geom pos="0.3 0 0"/><site name="jib" pos="0.3 0 0"/></body>
  </worldbody>
  <equality><connect body1="cell" body2="stay" anchor="0.1 0 0"/><weld body1="held" body2="bracket"/></equality>
  <tendon><fixed name="rope" range="-0.1 1"><joint joint="ram" coef="2"/></fixed>
    <spatial range="0 0.55"><site site="hook"/><site site="jib"/></spatial></tendon>
  <sensor>
    <force site="cell"/><torque site="cell"/><force site="root"/><force site="stay"/>
    <force site="bracket"/><torque site="bracket"/><jointlimitfrc joint="ball"/><jointlimitvel joint="ball"/>
    <tendonlimitfrc tendon="rope"/><tendonlimitpos tendon="rope"/><touch site="sole"/><touch site="side"/>
    <force site="jib"/>
  </sensor></mujoco>"""


def readings(xml, folder, seconds, dt, controls=()):
    """Ours and MuJoCo's, whose constraints are made nearly rigid."""
    (path := folder / "rig.xml").write_text(xml)
    simulation, model = ts.Simulation(ts.load_scene(path).with_settings(dt=dt)), mujoco.MjModel.from_xml_string(xml)
    model.opt.timestep, model.opt.integrator = 1e-4, mujoco.mjtIntegrator.mjINT_RK4
    for solref in (model.eq_solref, model.jnt_solref, model.tendon_solref_lim, model.geom_solref):
        solref[:, 0] = 1e-3
    data = mujoco.MjData(model)
    simulation.controls = data.ctrl = controls
    simulation.step(round(seconds / dt))
    mujoco.mj_step(model, data, round(seconds / 1e-4))
    mujoco.mj_forward(model, data)
    return np.concatenate([*simulation.sensors.values()]), data.sensordata


def test_tendons_actuators_and_rangefinders_converge_to_mujocos(tmp_path):
    coarse, fine = (np.subtract(*readings(MOVING, tmp_path, 0.3, dt, (0.4, -1, 0.5))) for dt in (1e-3, 1e-4))
    np.testing.assert_array_less(np.abs(fine), np.maximum(np.abs(coarse) / 5, 1e-9))
    assert np.abs(fine).max() < 5e-3


@pytest.mark.parametrize("dt", [0.001, 0.004])
def test_at_rest_loops_limits_and_contacts_carry_mujocos_forces(tmp_path, dt):
    ours, theirs = readings(AT_REST, tmp_path, 1.5, dt)
    assert np.count_nonzero(np.abs(theirs) > 0.1) > 14
    np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=5e-3)
