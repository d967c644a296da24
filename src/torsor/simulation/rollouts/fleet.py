"""Worlds that last from call to call, and that start again one by one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from torsor.compiler.threads import get_threads, map_tasks
from torsor.core.arrays import Array
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Track

_LEAST_FOR_THREADS = 400  # steps of one world: fewer are done before a thread wakes


class Fleet:
    """`q`, `v` and `forces` are those after the last step, or of the start. They are new arrays after each call."""

    def __init__(self, stage: Stage, count: int, reporters: Sequence[str]) -> None:
        self._stage, groups = stage, stage.groups(count, count, 1)
        self._groups = [(each, WorldBatch(stage, each.stop - each.start, stage.lanes, reporters)) for each in groups]
        self.q, self.v = np.zeros((count, len(stage.q))), np.zeros((count, len(stage.v)))
        self.forces = np.zeros((count, len(reporters), 3))

    def reset(self, worlds: np.ndarray[Any, Any], arguments: Mapping[str, Any]) -> None:
        """`arguments` are those of `rollout` that vary, with a row for each of these worlds or one for all."""
        start = Variations(self._stage, **arguments).start(worlds.shape)
        for group, members in self._groups:
            if (inside := (worlds >= group.start) & (worlds < group.stop)).any():
                members.reset(worlds[inside] - group.start, start.of(inside))
        self.q, self.v, self.forces = self.q.copy(), self.v.copy(), self.forces.copy()
        self.q[worlds], self.v[worlds], self.forces[worlds] = start.q, start.v, 0

    def step(self, controls: Array, steps: int) -> Flags:
        """Hold a row of controls for each world over so many steps. Gives which worlds have diverged."""
        held = np.broadcast_to(np.ascontiguousarray(controls)[:, None], (len(controls), steps, controls.shape[1]))
        q, v, forces = np.empty_like(self.q), np.empty_like(self.v), np.zeros_like(self.forces)

        def advance(task: tuple[slice, Any]) -> Any:
            group, members = task
            rows = Track(q[group, None], v[group, None], forces.reshape(len(forces), -1)[group, None])
            members.advance(held[group], steps, steps, rows)
            return members.diverged()

        threads = get_threads() if len(controls) * steps >= _LEAST_FOR_THREADS else 1
        diverged = np.concatenate(map_tasks(advance, self._groups, threads))
        self.q, self.v, self.forces = q, v, forces
        return diverged
