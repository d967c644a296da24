"""Every check of one MJCF model: against `mj_forward`, and for a second under random controls."""

import math
import re
import warnings
from pathlib import Path

import mujoco
import numpy as np

import torsor as ts
from tests.support.mjcf_models import compiled, load_scene_quietly, models_folder
from tests.support.robots import load_quietly
from tests.sweep.mjcf_agreement import disagreements
from tests.sweep.verdict import Verdict

DURATION, HOLD = 1.0, 0.05  # s, of the run and of each row of controls
# A run has diverged if it is this many times as fast as MuJoCo's under the same controls, and over FAST rad/s or m/s.
FASTER, FAST = 20, 100
MUJOCO_FAILURES = [int(getattr(mujoco.mjtWarning, f"mjWARN_{kind}")) for kind in ("INERTIA", "BADQVEL", "BADQACC")]


def mjcf_files() -> dict[str, Path]:
    """Those that may be models. `is_model` says which are."""
    folder = models_folder()
    files = (path for path in sorted(folder.rglob("*.xml")) if re.search(rb"<mujoco[\s>]", path.read_bytes()))
    return {path.relative_to(folder).as_posix(): path for path in files}


def peer_of(path: Path) -> mujoco.MjModel | None:
    """A model is a file that MuJoCo compiles alone, and that has a degree of freedom."""
    try:
        peer = compiled(path)
    except ValueError:
        return None
    return peer if peer.nv else None


def check_mjcf(path: Path, peer: mujoco.MjModel) -> list[Verdict]:
    """Only a feature that torsor lacks may be refused."""
    try:
        model = load_quietly(path)
        return [Verdict("MJCF loads"), compare(model, path, peer), run(path, peer)]
    except ts.TorsorError as error:
        if feature := re.search(r", line \d+: .* is refused: torsor does not simulate (.*)", str(error)):
            return [Verdict("MJCF is refused by feature", feature[1])]
        return [Verdict(f"MJCF raises {type(error).__name__}", str(error), failed=True)]


def compare(model: ts.Model, path: Path, peer: mujoco.MjModel) -> Verdict:
    if errors := disagreements(model, path, peer):
        detail = ", ".join(f"{name} by {error:.2g}" for name, error in errors.items())
        return Verdict("differs from MuJoCo", detail, failed=True)
    return Verdict("agrees with MuJoCo")


def run(path: Path, peer: mujoco.MjModel) -> Verdict:
    """A file with a singular mass matrix, negative damping or enormous torques fails in MuJoCo too."""
    scene, data, steps = load_scene_quietly(path), mujoco.MjData(peer), max(1, round(HOLD / peer.opt.timestep))
    low, high = np.where(peer.actuator_ctrllimited.astype(bool), peer.actuator_ctrlrange.T, [[-1], [1]])
    rows = np.random.default_rng(0).uniform(low, high, (math.ceil(DURATION / (steps * scene.dt)), peer.nu))
    ours = theirs = 0.0
    for data.ctrl in rows:
        mujoco.mj_step(peer, data, steps)
        theirs = max(theirs, np.abs(data.qvel).max())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ts.TorsorWarning)
        sim = ts.Simulation(scene)
        try:
            for sim.controls in rows:
                sim.step(steps)
                ours = max(ours, np.abs(sim.v).max())
        except (ts.DivergenceError, ts.SingularError) as error:
            if any(data.warning[kind].number for kind in MUJOCO_FAILURES):
                return Verdict("runs neither here nor in MuJoCo", str(error))
            raise
    if ours > max(FASTER * theirs, FAST):
        return Verdict("MJCF runs away", f"{ours:.3g} against MuJoCo's {theirs:.3g} rad/s or m/s", failed=True)
    return Verdict("runs under random controls", f"at up to {ours:.3g}, and MuJoCo at {theirs:.3g}")
