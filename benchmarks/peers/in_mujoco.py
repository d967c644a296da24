"""A scene running in MuJoCo."""

import warnings
from collections.abc import Callable

import mujoco
import mujoco.rollout
import numpy as np

from benchmarks.peers.mjcf import mjcf
from benchmarks.peers.translation import KINEMATIC_MASS, joints_of, record
from tests.support.contact_table import Run, Trial
from torsor.simulation.setup import BodySetup, RobotSetup, Setup

mujoco.set_mju_user_warning(warnings.warn)  # in place of a log file in the working folder

WHOLE_STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS  # the time, qpos and qvel
POSE = np.array([0, 1, 2, 4, 5, 6, 3])  # of a free joint's qpos, with the quaternion's w last


def simulate(trial: Trial) -> Run:
    return record(trial, MujocoWorld(trial.scene._setup))


def simulate_tuned(trial: Trial) -> Run:
    """As its manual advises against slip: the elliptic cone, an `impratio` of 10, and the noslip solver."""
    world = MujocoWorld(trial.scene._setup)
    options = world.model.opt
    options.cone, options.impratio, options.noslip_iterations = mujoco.mjtCone.mjCONE_ELLIPTIC, 10, 10
    return record(trial, world)


class MujocoWorld:
    def __init__(self, setup: Setup, *, fuse: bool = False, implicit: bool = False) -> None:
        self.setup = setup
        self.model = mujoco.MjModel.from_xml_string(mjcf(setup, fuse=fuse, implicit=implicit))
        self.data = mujoco.MjData(self.model)
        for robot in setup.robots:
            self._start_robot(robot)
        for body in setup.bodies:
            if not body.fixed:
                self._start_body(body)
        if any(body.kinematic for body in setup.bodies):  # whose mass would loosen the solver's tolerance
            self.model.stat.meaninertia = self.model.dof_M0[self.model.dof_M0 < KINEMATIC_MASS / 2].mean()

    def _start_robot(self, robot: RobotSetup) -> None:
        for joint in robot.model.joint_names:
            name = f"{robot.name}/{joint}"
            self.data.joint(name).qpos = position = robot.q[robot.model.q_index(joint)]
            self.data.actuator(name).ctrl = position * (robot.kp[robot.model.v_index(joint)] > 0)
        for joint in joints_of(robot.model):
            if joint.mimic:
                leader = robot.q[robot.model.q_index(joint.mimic)]
                self.data.joint(f"{robot.name}/{joint.name}").qpos = joint.multiplier * leader + joint.offset

    def _start_body(self, body: BodySetup) -> None:
        joint = self.data.joint(body.name)
        joint.qvel = [*body.velocity, *(_rotation(joint.qpos[3:]).T @ body.angular_velocity)]
        self.data.body(body.name).xfrc_applied = [*body.force, *body.torque]

    def place(self, q: np.ndarray) -> None:
        self.data.qpos = self.qpos_of(q[None])[0]

    def set_controls(self, controls: np.ndarray) -> None:
        self.data.ctrl = controls

    def step(self, count: int) -> None:
        mujoco.mj_step(self.model, self.data, count)

    def roller(self, controls: np.ndarray) -> Callable[[], np.ndarray]:
        """What runs `mujoco.rollout` on one thread, from the present state, and gives every state of every world."""
        start = np.empty(mujoco.mj_stateSize(self.model, WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, start, WHOLE_STATE)
        names = [f"{robot.name}/{joint}" for robot in self.setup.robots for joint in robot.model.joint_names]
        order = [names.index(self.model.actuator(k).name) for k in range(self.model.nu)]
        controls = np.ascontiguousarray(controls[..., order])
        return lambda: mujoco.rollout.rollout(self.model, self.data, start, controls)[0]

    def q_of(self, qpos: np.ndarray) -> np.ndarray:
        """In the layout of torsor's q."""
        indices = []
        for robot in self.setup.robots:
            if robot.model.floating:
                indices += [*(self.model.joint(robot.name).qposadr + POSE)]
            indices += [self.model.joint(f"{robot.name}/{joint}").qposadr[0] for joint in robot.model.joint_names]
        for body in self.setup.bodies:
            if not body.fixed:
                indices += [*(self.model.joint(body.name).qposadr + POSE)]
        return qpos[..., indices]

    def qpos_of(self, q: np.ndarray) -> np.ndarray:
        """The inverse of `q_of`, for rows of q."""
        qpos = np.zeros((len(q), self.model.nq))
        qpos[:, self.q_of(np.arange(self.model.nq))] = q
        for robot in self.setup.robots:
            for joint in joints_of(robot.model):
                if joint.mimic:
                    own, leader = (self.model.joint(f"{robot.name}/{n}").qposadr for n in (joint.name, joint.mimic))
                    qpos[:, own] = joint.multiplier * qpos[:, leader] + joint.offset
        return qpos

    def in_collision(self, qpos: np.ndarray) -> np.ndarray:
        model, data, own, found = self.model, self.data, self.data.qpos, []
        for row in qpos:
            own[:] = row
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            found.append(data.ncon > 0)
        return np.array(found)

    def deepest_penetration(self) -> float:
        return -float(self.data.contact.dist.min(initial=0))

    def state(self) -> dict[str, np.ndarray]:
        mujoco.mj_rnePostConstraint(self.model, self.data)
        forces = self.data.cfrc_ext[:, 3:] - self.data.xfrc_applied[:, :3]
        state = {f"{self.model.body(k).name}/contact_force": forces[k] for k in range(1, self.model.nbody)}
        for robot in self.setup.robots:
            state[f"{robot.name}/q"] = self.q_of(self.data.qpos)[: robot.model.nq]  # there is at most one robot
            state[f"{robot.name}/v"] = self._robot_velocity(robot)
        for body in self.setup.bodies:
            if not body.fixed:
                state |= self._body_state(body.name)
        return state

    def _robot_velocity(self, robot: RobotSetup) -> np.ndarray:
        v = [self.data.joint(f"{robot.name}/{joint}").qvel for joint in robot.model.joint_names]
        if robot.model.floating:
            base = self.data.joint(robot.name)
            v = [base.qvel[3:], _rotation(base.qpos[3:]).T @ base.qvel[:3], *v]
        return np.concatenate([[], *v])

    def _body_state(self, name: str) -> dict[str, np.ndarray]:
        joint = self.data.joint(name)
        return {
            f"{name}/position": joint.qpos[:3].copy(),
            f"{name}/orientation": joint.qpos[[4, 5, 6, 3]],
            f"{name}/velocity": joint.qvel[:3].copy(),
            f"{name}/angular_velocity": _rotation(joint.qpos[3:]) @ joint.qvel[3:],
        }


def _rotation(quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)
