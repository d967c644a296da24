"""torsor and MuJoCo on one task and one thread: how long a world's step takes, and whether they did the same thing."""

import warnings
from typing import NamedTuple

import mujoco
import numpy as np

import torsor as ts
from benchmarks.outcomes import Check, Outcome
from benchmarks.peers.in_mujoco import MujocoWorld
from benchmarks.report import at_least, duration
from benchmarks.timing import best_of
from tests.support.tasks import Task

COLUMNS = ("torsor", "MuJoCo", "ratio", "target", "residual: median", "greatest", "torsor and MuJoCo did the same")
SECONDS = 5  # of turns in a race, unless the least number of turns takes longer
TURNS_AT_REST = 15


class Race(NamedTuple):
    ours: float  # s, for one world's step
    theirs: float
    residuals: np.ndarray
    checks: list[Check]

    def cells(self, floor: float, aim: float) -> list[str]:
        ratio, target = at_least(self.theirs / self.ours, floor, aim)
        void = "" if all(check.holds for check in self.checks) else " (VOID)"
        residuals = [f"{measure(self.residuals):.1e}" for measure in (np.median, np.max)]
        checks = "; ".join(map(str, self.checks))
        return [duration(self.ours), duration(self.theirs), ratio + void, target, *residuals, checks]


def peer_of(scene: ts.Scene) -> MujocoWorld:
    peer = MujocoWorld(scene._setup, fuse=True, implicit=True)
    if not scene.body and not scene.robot[0].get("self_collision"):
        peer.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    return peer


def in_rollouts(task: Task, outcome: Outcome, worlds: int) -> Race:
    """`ts.rollout` against `mujoco.rollout`. Both keep every state. A world's residual is that of its worst step."""
    controls, peer = task.controls(worlds), peer_of(task.scene)
    roll = peer.roller(controls)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is concave", ts.TorsorWarning)
        ours, theirs = ts.rollout(task.scene, controls), roll()
        times = best_of(lambda: ts.rollout(task.scene, controls), roll, seconds=SECONDS)
    checks = outcome(ours.q, peer.q_of(theirs[..., 1 : 1 + peer.model.nq]))
    stopped = ours.diverged.sum(), (~np.isclose(theirs[:, -1, 0], ours.time[-1])).sum()  # a stopped world takes no time
    if any(stopped):
        checks.append(Check("worlds that diverged: {} and {}".format(*stopped), False))
    return Race(*(seconds / worlds / task.steps for seconds in times), ours.residual, checks)


def in_steps(task: Task, outcome: Outcome, settling: int, steps_a_turn: int) -> Race:
    """One `Simulation` against `mj_step`, once the scene is at rest. Both take the same steps on any machine."""
    ours, theirs = ts.Simulation(task.scene), peer_of(task.scene)
    for world in (ours, theirs):
        world.step(settling)
    start = ours.snapshot()
    times = best_of(lambda: ours.step(steps_a_turn), lambda: theirs.step(steps_a_turn), least_turns=TURNS_AT_REST)
    checks = outcome(ours.q[None, None], theirs.q_of(theirs.data.qpos)[None, None])
    ours.restore(start)
    residuals = []
    for _ in range(TURNS_AT_REST * steps_a_turn):
        ours.step()
        residuals.append(ours.residual)
    return Race(*(seconds / steps_a_turn for seconds in times), np.array(residuals), checks)
