"""The quadruped of examples/walking.py, trained in torsor, walks its tour of 12 s there and in MuJoCo."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator

import mujoco
import numpy as np

import torsor as ts
from benchmarks.peers.in_mujoco import MujocoWorld
from benchmarks.report import at_most, duration
from examples import walking

COLUMNS = ("policy", "engine", "forward, m/s", "sideways, m/s", "turning, rad/s", "falls", "target")

GROUNDS = range(1, 6)  # seeds that the training has not met
SETTLED = 0.8  # s after a change of command
Sensors = dict[str, np.ndarray]
Engine = tuple[Callable[[], Sensors], Callable[[np.ndarray], None]]  # it reads the sensors, and takes an action


def rows() -> Iterator[list[str]]:
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        weights = walking.train(walking.rough_scene(), 70)
    seconds = time.process_time() - began
    yield ["training, on one core", duration(seconds), "", "", "", "", at_most(seconds, 600)[1] + " s"]
    for title, tried, engine in (("untrained", 0 * weights, in_torsor), *(("trained", weights, e) for e in ENGINES)):
        errors, falls = tracking(tried, engine)
        yield [title, ENGINES[engine], *(f"{error:.3f}" for error in errors), f"{falls} of {len(GROUNDS)}", ""]


def in_torsor(scene: ts.Scene) -> Engine:
    simulation = ts.Simulation(scene)

    def step(controls: np.ndarray) -> None:
        simulation.controls = controls
        simulation.step(walking.HOLD)

    return lambda: simulation.sensors, step


def in_mujoco(scene: ts.Scene) -> Engine:
    """At its default contact, with its own rays."""
    dog = scene.robot[0] | {"model": without_rotors(scene.robot[0]["model"])}
    peer = MujocoWorld(ts.Scene(dt=scene.dt, body=scene.body, robot=[dog])._setup, implicit=True)
    model, data, ground = peer.model, peer.data, peer.model.geom("ground#0")

    def read() -> Sensors:
        mujoco.mj_kinematics(model, data)
        R = data.body("dog/trunk").xmat.reshape(3, 3)
        heading = ts.spatial.rpy_to_matrix((0, 0, np.arctan2(R[1, 0], R[0, 0])))
        origins = data.qpos[:3] + walking.SCAN @ heading.T
        scan = np.array([mujoco.mj_rayHfield(model, data, ground.id, origin, (0, 0, -1)) for origin in origins])
        motion = {"velocity": R.T @ data.qvel[:3], "gyro": data.qvel[3:6].copy(), "up": R[2].copy()}
        return motion | {"scan": np.where(scan < 0, 1, scan).clip(max=1)}

    def step(controls: np.ndarray) -> None:
        data.ctrl = controls
        peer.step(walking.HOLD)

    return read, step


ENGINES = {in_torsor: "torsor", in_mujoco: "MuJoCo"}


def without_rotors(model: ts.Model) -> ts.Model:
    """MuJoCo has none. Each becomes an armature, and a mass on its joint's parent."""
    rotors, model = model._description.rotors, ts.Model(model._description._replace(rotors={}))
    for name, rotor in rotors.items():
        joint, armature = model.joint(name), rotor.about * rotor.gear_ratio**2
        model = model.with_armature(name, armature).with_payload(joint.parent, rotor.mass, com=joint.xyz)
    return model


def tracking(weights: np.ndarray, engine: Callable[[ts.Scene], Engine], grounds: range = GROUNDS) -> tuple:
    """The root mean square of each stride's mean error, once a command has settled; and how many tours had a fall."""
    times, errors, falls = np.arange(0, 2 * len(walking.TOUR), walking.HOLD * walking.DT), [], 0
    for seed in grounds:
        (read, step), readings = engine(walking.rough_scene(seed)), []
        for now in times:
            readings.append(read())
            step(walking.policy(weights, readings[-1], now))
        sensors = {name: np.array([each[name] for each in readings]) for name in readings[0]}
        by_command = walking.measured(sensors).reshape(len(walking.TOUR), -1, 3) - walking.TOUR[:, None]
        settled, stride = (round(span / times[1]) for span in (SETTLED, walking.STRIDE_TIME))
        errors += [*by_command[:, settled:].reshape(-1, stride, 3).mean(axis=1)]
        falls += bool((sensors["up"][:, 2] < 0.5).any() or (sensors["scan"].mean(axis=1) < 0.15).any())
    return np.sqrt(np.mean(np.square(errors), axis=0)), falls
