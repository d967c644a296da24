"""A scene running in PyBullet.

A pair's coefficients are the products of its surfaces', so each surface gets their square roots. The damping and the
joint motors that PyBullet adds to everything are turned off, since the scene has neither. PD is a torque at each step.
"""

import contextlib
import itertools
import math
import tempfile
from pathlib import Path

import numpy as np
import pybullet as bullet

from benchmarks.peers.mjcf import rigid_bodies
from benchmarks.peers.translation import KINEMATIC_MASS, Solid, check_translatable, coefficients, joints_of, record
from benchmarks.peers.urdf import urdf
from tests.support.contact_table import Run, Trial
from torsor.formats.heights import read_heights
from torsor.model import HeightField, Mesh
from torsor.simulation.queries.start import without_start_overlaps
from torsor.simulation.setup import BodySetup, RobotSetup, Setup

FLAGS = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_USE_IMPLICIT_CYLINDER | bullet.URDF_IGNORE_VISUAL_SHAPES
BASE = -1


def simulate(trial: Trial) -> Run:
    with contextlib.ExitStack() as stack:
        stack.callback(bullet.disconnect, bullet.connect(bullet.DIRECT))
        return record(trial, BulletWorld(trial.scene._setup))


class BulletWorld:
    """It fills the connected client."""

    def __init__(self, setup: Setup) -> None:
        check_translatable(setup, self_collision=True, mimic=True)
        setup = without_start_overlaps(setup)
        bullet.setTimeStep(setup.dt)
        bullet.setGravity(*setup.gravity)
        self.robots = [_Robot(robot) for robot in setup.robots]
        self.bodies = [_Body(body, setup.gravity) for body in setup.bodies]
        self.names = {key: name for each in self.robots + self.bodies for key, name in each.names.items()}
        friction, restitution = map(math.sqrt, coefficients(setup))
        for key in self.names:
            bullet.changeDynamics(*key, lateralFriction=friction, restitution=restitution)
            bullet.changeDynamics(*key, linearDamping=0, angularDamping=0)
        surfaces = {body.name: part.surface for body in setup.bodies for part in body.parts}
        surfaces |= {f"{robot.name}/{link}": each for robot in setup.robots for link, each in robot.surfaces.items()}
        for key, name in self.names.items():
            if (surface := surfaces.get(name)) and friction:  # it multiplies them by the other's lateral friction
                spinning, rolling = surface.torsional_friction / friction, surface.rolling_friction / friction
                bullet.changeDynamics(*key, spinningFriction=spinning, rollingFriction=rolling)

    def place(self, q: np.ndarray) -> None:
        self.robots[0].place(q)

    def set_controls(self, controls: np.ndarray) -> None:
        self.robots[0].controls = controls

    def step(self, count: int) -> None:
        for _ in range(count):
            for each in self.robots + self.bodies:
                each.apply_forces()
            bullet.stepSimulation()

    def state(self) -> dict[str, np.ndarray]:
        forces = {key: np.zeros(3) for key in self.names}
        for _, a, b, link_a, link_b, _, _, normal, _, pressure, f1, tangent1, f2, tangent2 in bullet.getContactPoints():
            force = np.array([pressure, f1, f2]) @ np.array([normal, tangent1, tangent2])
            forces[a, link_a] += force
            forces[b, link_b] -= force
        state = {f"{self.names[key]}/contact_force": force for key, force in forces.items()}
        for each in self.robots + self.bodies:
            state |= each.state()
        return state


def _load(text: str, position: np.ndarray, orientation: np.ndarray, fixed: bool, flags: int = 0) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "translated.urdf")
        path.write_text(text)
        return bullet.loadURDF(str(path), position, orientation, useFixedBase=fixed, flags=FLAGS | flags)


def _rotation(quaternion: tuple[float, ...]) -> np.ndarray:
    return np.reshape(bullet.getMatrixFromQuaternion(quaternion), (3, 3))


def _origin(body: int) -> tuple[np.ndarray, np.ndarray]:
    """The pose of a base's own frame, in double precision. PyBullet reports that of its principal axes."""
    position, (*u, w) = bullet.getBasePositionAndOrientation(body)
    com, (*v, s) = bullet.getDynamicsInfo(body, BASE)[3:5]
    u, v = np.array(u), -np.array(v)
    orientation = np.append(w * v + s * u + np.cross(u, v), w * s - u @ v)
    return position - _rotation(orientation) @ com, orientation


def _terrain(shape: HeightField | Mesh, setup: BodySetup) -> int:
    """With the flag that has PyBullet look out for inner edges. It centres a height field between its extremes."""
    position, flags = setup.position, bullet.GEOM_CONCAVE_INTERNAL_EDGE
    if isinstance(shape, HeightField):
        heights = read_heights(shape)
        grid = {"numHeightfieldRows": heights.shape[0], "numHeightfieldColumns": heights.shape[1]}
        scale, data = [*np.divide(shape.size, np.subtract(heights.shape, 1)), 1], heights.T.ravel().tolist()
        made = bullet.createCollisionShape(
            bullet.GEOM_HEIGHTFIELD, meshScale=scale, heightfieldData=data, flags=flags, **grid
        )
        position = position + _rotation(setup.orientation)[:, 2] * (heights.min() + heights.max()) / 2
    else:
        triangles = {"vertices": (shape.vertices * shape.scale).tolist(), "indices": shape.faces.ravel().tolist()}
        made = bullet.createCollisionShape(bullet.GEOM_MESH, flags=flags, **triangles)
    return bullet.createMultiBody(0, made, basePosition=position, baseOrientation=setup.orientation)


class _Body:
    """PyBullet has no conveyor. One is a kinematic body that is put back before each step."""

    def __init__(self, setup: BodySetup, gravity: np.ndarray) -> None:
        self.is_belt = setup.fixed and any(setup.surface_velocity)
        if self.is_belt:
            velocity = _rotation(setup.orientation) @ setup.surface_velocity
            setup = setup._replace(fixed=False, kinematic=True, velocity=velocity)
        if setup.kinematic:
            setup = setup._replace(force=-KINEMATIC_MASS * gravity)
        self.setup = setup
        shape = setup.parts[0].shape if len(setup.parts) == 1 else None
        if setup.fixed and (isinstance(shape, HeightField) or getattr(shape, "faces", None) is not None):
            self.id = _terrain(shape, setup)
        else:
            self.id = _load(urdf([Solid.of(setup)]), setup.position, setup.orientation, setup.fixed)
        self.names = {(self.id, BASE): setup.name}
        self.pushed = setup.force.any() or setup.torque.any()
        if not setup.fixed:
            swing = np.cross(setup.angular_velocity, _rotation(setup.orientation) @ setup.com)
            bullet.resetBaseVelocity(self.id, setup.velocity + swing, setup.angular_velocity)

    def apply_forces(self) -> None:
        if self.is_belt:
            bullet.resetBasePositionAndOrientation(self.id, self.setup.position, self.setup.orientation)
            bullet.resetBaseVelocity(self.id, self.setup.velocity, self.setup.angular_velocity)
        if self.pushed:
            centre = bullet.getBasePositionAndOrientation(self.id)[0]
            bullet.applyExternalForce(self.id, BASE, self.setup.force, centre, bullet.WORLD_FRAME)
            bullet.applyExternalTorque(self.id, BASE, self.setup.torque, bullet.WORLD_FRAME)

    def state(self) -> dict[str, np.ndarray]:
        if self.setup.fixed:
            return {}
        (position, orientation), (v, w) = _origin(self.id), bullet.getBaseVelocity(self.id)
        velocity = v - np.cross(w, _rotation(orientation) @ self.setup.com)
        values = {"position": position, "orientation": orientation, "velocity": velocity, "angular_velocity": w}
        return {f"{self.setup.name}/{key}": value for key, value in values.items()}


class _Robot:
    def __init__(self, setup: RobotSetup) -> None:
        self.setup, model = setup, setup.model
        place = (setup.q[:3], setup.q[3:7]) if model.floating else (setup.position, setup.orientation)
        text = urdf(map(model.link, model.frame_names), joints_of(model))
        self.id = _load(text, *place, not model.floating, bullet.URDF_USE_SELF_COLLISION * setup.self_collision)
        infos = [bullet.getJointInfo(self.id, index) for index in range(bullet.getNumJoints(self.id))]
        links = {BASE: model.frame_names[0]} | {info[0]: info[12].decode() for info in infos}
        self.names = {(self.id, index): f"{setup.name}/{link}" for index, link in links.items()}
        body_of, neighbours = rigid_bodies(model)
        for (a, one), (b, other) in itertools.combinations(links.items() if setup.self_collision else (), 2):
            bodies = {body_of[one], body_of[other]}
            collide = len(bodies) == 2 and bodies not in neighbours and {one, other} not in setup.excluded
            bullet.setCollisionFilterPair(self.id, self.id, a, b, collide)
        indices = {info[1].decode(): info[0] for info in infos}
        self.joints = [indices[name] for name in model.joint_names]
        start, driven = setup.q[-len(self.joints) :], slice(-len(self.joints), None)
        self.kp, self.kd, self.effort = setup.kp[driven], setup.kd[driven], model.effort_limits[driven]
        self.controls = np.where(self.kp > 0, start, 0)
        self.stiffness, self.rest = np.array([(j.stiffness, j.rest) for j in map(model.joint, model.joint_names)]).T
        for joint, position in zip(self.joints, start, strict=True):
            bullet.resetJointState(self.id, joint, position)
            bullet.setJointMotorControl2(self.id, joint, bullet.VELOCITY_CONTROL, force=0)
        for joint in joints_of(model):
            if joint.mimic:
                self._add_gear(indices[joint.name], indices[joint.mimic], joint.multiplier, joint.offset)

    def _add_gear(self, follower: int, leader: int, multiplier: float, offset: float) -> None:
        """As PyBullet's own Panda example ties the fingers."""
        bullet.resetJointState(self.id, follower, multiplier * bullet.getJointState(self.id, leader)[0] + offset)
        bullet.setJointMotorControl2(self.id, follower, bullet.VELOCITY_CONTROL, force=0)
        gear = bullet.createConstraint(
            self.id, leader, self.id, follower, bullet.JOINT_GEAR, [1, 0, 0], [0] * 3, [0] * 3
        )
        bullet.changeConstraint(gear, gearRatio=-1 / multiplier, erp=0.1, maxForce=1e4)

    def place(self, q: np.ndarray) -> None:
        """A floating base must have its centre of mass and principal axes on its own frame."""
        if self.setup.model.floating:
            bullet.resetBasePositionAndOrientation(self.id, q[:3], q[3:7])
        for joint, position in zip(self.joints, q[-len(self.joints) :], strict=True):
            bullet.resetJointState(self.id, joint, position)

    def _joint_state(self) -> np.ndarray:
        return np.array([state[:2] for state in bullet.getJointStates(self.id, self.joints)]).T

    def apply_forces(self) -> None:
        q, v = self._joint_state()
        tau = np.where(self.kp > 0, self.kp * (self.controls - q), self.controls) - self.kd * v
        tau = np.clip(tau, -self.effort, self.effort)
        tau -= self.stiffness * (q - self.rest)  # it has no joint springs
        bullet.setJointMotorControlArray(self.id, self.joints, bullet.TORQUE_CONTROL, forces=tau)

    def state(self) -> dict[str, np.ndarray]:
        (q, v), model = self._joint_state(), self.setup.model
        if model.floating:
            (position, orientation), motion = _origin(self.id), bullet.getBaseVelocity(self.id)
            velocity, spin = np.array(motion) @ _rotation(orientation)
            velocity -= np.cross(spin, model.link(model.frame_names[0]).com)
            q, v = np.concatenate([position, orientation, q]), np.concatenate([spin, velocity, v])
        return {f"{self.setup.name}/q": q, f"{self.setup.name}/v": v}
