"""Six robots from MJCF files, each with random controls, in torsor and in MuJoCo.

Go1 and G1 come without a floor or motors, so a file that includes them adds those, and a standing keyframe.
"""

import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import mujoco
import mujoco.rollout
import numpy as np

import torsor as ts
from tests.support.mjcf_models import compiled, model_path, written

TITLES = {
    "go1": "Go1, targets within 0.2 rad of standing",
    "g1": "G1, likewise",
    "shadow": "the Shadow hand with a ball, targets over their ranges",
    "ant": "Gymnasium's ant, torques over their ranges",
    "hopper": "Gymnasium's hopper, likewise",
    "humanoid": "Gymnasium's humanoid, likewise",
}
DURATION, HOLD = 1.0, 0.06  # s, of a run and of each row of controls
SPREAD = 0.2  # rad


class Stance(NamedTuple):
    height: float
    kp: float
    kv: float
    angles: dict[str, float]  # by a word in the joint's name


STANCES = {
    "go1": Stance(0.29, 35, 0.5, {"thigh": 0.9, "calf": -1.8}),
    "g1": Stance(
        0.76,
        75,
        2,
        {
            "hip_pitch": -0.312,
            "knee": 0.669,
            "ankle_pitch": -0.363,
            "elbow": 0.6,
            "left_shoulder_roll": 0.2,
            "right_shoulder_roll": -0.2,
        },
    ),
}


def _standing(robot: Path, stance: Stance, folder: Path) -> Path:
    peer = compiled(robot)
    joints = [peer.joint(k).name for k in range(1, peer.njnt)]
    angles = " ".join(str(sum(angle for word, angle in stance.angles.items() if word in joint)) for joint in joints)
    motors = "".join(f'<position joint="{joint}" kp="{stance.kp}" kv="{stance.kv}"/>' for joint in joints)
    return written(
        folder,
        f"""<include file="{robot}"/><compiler meshdir="{robot.parent / "assets"}"/>
        <option timestep="0.004" integrator="implicitfast"/><default><joint armature="0.01"/></default>
        <worldbody><geom type="plane" size="0 0 1"/></worldbody><actuator>{motors}</actuator>
        <keyframe><key qpos="0 0 {stance.height} 1 0 0 0 {angles}" ctrl="{angles}"/></keyframe>""",
    )


class Robot:
    """Both engines read the same file. Neither computes sensors."""

    def __init__(self, name: str, worlds: int) -> None:
        path, keyframe = model_path(name), 0 if name in STANCES else None
        with tempfile.TemporaryDirectory() as folder:
            path = _standing(path, STANCES[name], Path(folder)) if name in STANCES else path
            self.scene, self.peer = ts.load_scene(path, keyframe=keyframe), compiled(path)
        self.peer.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        self._data = mujoco.MjData(self.peer)
        if keyframe is not None:
            mujoco.mj_resetDataKeyframe(self.peer, self._data, keyframe)
        low, high = (
            self._data.ctrl + np.array([[-SPREAD], [SPREAD]]) if name in STANCES else self.peer.actuator_ctrlrange.T
        )
        self._start = np.concatenate([[0], self._data.qpos, self._data.qvel, self._data.act])
        steps, hold = round(DURATION / self.scene.dt), round(HOLD / self.scene.dt)
        rows = np.random.default_rng(0).uniform(low, high, (worlds, steps // hold + 1, self.peer.nu))
        self.controls = np.ascontiguousarray(rows.repeat(hold, axis=1)[:, :steps])

    def ours(self) -> "ts.Rollout":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ts.TorsorWarning)
            return ts.rollout(self.scene, self.controls)

    def theirs(self, parts: int = 1) -> np.ndarray:
        """MuJoCo's qpos after each step, which it takes in so many parts."""
        self.peer.opt.timestep, controls = self.scene.dt / parts, self.controls.repeat(parts, axis=1)
        states, _ = mujoco.rollout.rollout(self.peer, self._data, self._start, controls)
        return states[:, parts - 1 :: parts, 1 : 1 + self.peer.nq]
