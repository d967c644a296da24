"""A checked `rollout_gradient`: its worlds' costs, and the sweep from those back to the inputs."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.compiled import Compiled
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.simulation.gradients.batch import RecordedBatch, share_out
from torsor.simulation.rollouts.readings import Reading
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Indices, Start


class Gradients(NamedTuple):
    """Each array has a row for each world."""

    cost: Array
    gradients: Array  # by the inputs of a `RecordedBatch`
    diverged: Flags
    residual: Array
    unconverged: Indices
    indeterminate: Indices


class GradientJob(NamedTuple):
    """Its controls and the cost's inputs have the axes (world, step, ...)."""

    stage: Stage
    start: Start
    controls: Array
    cost: Compiled
    cost_inputs: dict[str, Array]
    reporters: tuple[str, ...]
    forces: dict[str, Reading]  # the cost's arguments that are contact forces

    def run(self) -> Gradients:
        (count, steps, nu), nv = self.controls.shape, len(self.stage.v)
        gradients = np.zeros((count, 2 * nv + 2 + steps * nu))
        found = Gradients(
            np.zeros(count), gradients, np.zeros(count, bool), np.zeros(count), *np.zeros((2, count), np.int64)
        )
        if steps:
            share_out(self.stage, self.start, steps, functools.partial(self._run_group, found), for_jacobians=False)
        found.cost[found.diverged], found.gradients[found.diverged] = np.inf, np.nan
        return found

    def _run_group(self, found: Gradients, batch: RecordedBatch, group: slice) -> None:
        handles, worlds = batch.run(self.start.of(group), self.controls[group], self.reporters), batch.worlds
        size, inputs = len(handles), found.gradients.shape[1]
        found.diverged[group], found.residual[group] = worlds.diverged()[:size], worlds.residual()[:size]
        found.unconverged[group], found.indeterminate[group] = worlds.unconverged()[:size], batch.indeterminate[:size]
        is_sound, weights = ~found.diverged[group], np.zeros(handles.shape)
        sound = group.start + np.flatnonzero(is_sound)
        found.cost[sound], weights[is_sound], by_controls = self._costs(sound, batch.trail.values(handles)[is_sound])
        found.gradients[group] = batch.trail.gradients(handles.reshape(size, -1), weights, inputs)
        found.gradients[sound, inputs - by_controls.shape[1] :] += by_controls

    def _costs(self, worlds: Indices, rows: Array) -> tuple[Array, Array, Array]:
        """Their sums in the order of the steps, and their gradients by the rows and, directly, by the controls."""
        ends, by_rows = np.cumsum([len(self.stage.q), len(self.stage.v)]), np.zeros(rows.shape)
        (q, v, forces), (by_q, by_v, by_forces) = (np.split(each, ends, axis=2) for each in (rows, by_rows))
        named = {name: array[worlds] for name, array in self.cost_inputs.items()}
        for name, reading in self.forces.items():
            named[name] = forces[..., reading.entries].reshape(rows.shape[:2] + reading.item)
        costs = _evaluated(self.cost, q, v, self.controls[worlds], **named)
        by_q[...], by_v[...], by_controls, *others = _evaluated(
            self.cost._gradients, q, v, self.controls[worlds], **named
        )
        for name, slopes in zip(list(self.cost._inputs)[3:], others, strict=True):
            if name in self.forces:
                by_forces[..., self.forces[name].entries] += slopes.reshape(*rows.shape[:2], 3)
        return np.cumsum(costs, axis=1)[:, -1], by_rows, by_controls.reshape(len(worlds), self.controls[0].size)


def _evaluated(cost: Compiled, /, *arguments: Array, **named: Array) -> Any:
    try:
        return cost(*arguments, **named)
    except TorsorError as error:
        raise type(error)(f"in the cost: {str(error).partition(' (batch row')[0]}") from None
