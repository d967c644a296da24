"""`linearize_step` and `rollout_gradient`: their arguments, and their results."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from torsor.compiler.compiled import Compiled
from torsor.core.arrays import Array, Shape, as_finite, in_row
from torsor.core.errors import TorsorError, warn
from torsor.core.limits import require_memory
from torsor.model import Model
from torsor.simulation.rollouts.readings import readings_for
from torsor.simulation.rollouts.run import _checked_controls, _checked_cost, _own_controls, by_step
from torsor.simulation.rollouts.variations import Variations
from torsor.simulation.scene import Scene
from torsor.simulation.simulation import as_scene
from torsor.simulation.worlds.convergence import warn_of_batch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import EVERYTHING, Flags, Indices, Start

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from torsor.simulation.gradients.batch import RecordedBatch

# In place of a friction of 0 on every surface. A pair's is the root of a product, which has no slope at 0.
_LEAST_FRICTION = 1e-100
_TRAIL_BYTES = 1024  # that a step leaves for each entry of the state, at the least
_INDETERMINATE = "the motion depends on how sliding contacts share their load, which rigid bodies leave open"


@dataclass(frozen=True, eq=False, repr=False)
class RolloutGradient:
    """A rollout's cost, and its derivatives. Each array starts with the worlds' axes."""

    cost: Array  # the sum over all steps; infinite for a world that diverged, whose derivatives are NaN
    controls: Array  # (..., steps, controls)
    q: Array  # (..., nv): by the initial q, along `integrate`
    v: Array  # (..., nv)
    friction: Array  # by a number that is added to every surface's coefficient
    mass_scale: Array  # by the factor on every mass and inertia
    diverged: Flags
    residual: Array  # the contact solver's largest, in m/s
    unconverged: Indices  # in how many steps it fell short. The derivatives are then rough
    indeterminate: Indices  # in how many the motion hung on a share of loads whose derivative is unknown

    def __repr__(self) -> str:
        return f"<RolloutGradient: {self.diverged.size} worlds, {np.count_nonzero(self.diverged)} diverged>"


def linearize_step(
    scene: Scene | Model, q: ArrayLike | None = None, v: ArrayLike | None = None, controls: ArrayLike | None = None
) -> tuple[Array, Array]:
    """A and B of one step of the simulator from a fresh state, for the state (δq, δv) of 2 nv entries.

    δq is along `integrate`, as in `linearize`. The batch axes of q, v and the controls broadcast, and each that is not
    given is the scene's own.
    """
    from torsor.simulation.gradients.batch import share_out

    stage = Stage.of(as_scene(scene))
    variations, nv, nu = Variations(stage, {"q": q, "v": v}), len(stage.v), len(stage.controls)
    held = stage.controls if controls is None else as_finite("controls", controls, (nu,))
    shape = variations.shape(controls=held.shape[:-1])
    count, start = math.prod(shape), variations.start(shape)
    require_memory("A and B", 8 * count * 2 * nv * (2 * nv + nu), "linearize fewer states at a time")
    stage.crowding.check(start.q)
    planned = by_step(held[..., None, :], shape, 1, (nu,))
    A, B = np.empty((count, 2 * nv, 2 * nv)), np.empty((count, 2 * nv, nu))
    diverged, is_rough, is_indeterminate, overflows = np.zeros((4, count), bool)

    def task(batch: RecordedBatch, group: slice) -> None:
        record, size = functools.partial(batch.run, start.of(group), planned[group]), group.stop - group.start
        if not batch.trail.write_jacobians(record, [(A[group], 0), (B[group], 2 * nv + 2)]):
            overflows[group] = ~np.isfinite(A[group].sum(axis=(1, 2)) + B[group].sum(axis=(1, 2)))
        diverged[group], is_rough[group] = batch.worlds.diverged()[:size], batch.worlds.unconverged()[:size]
        is_indeterminate[group] = batch.indeterminate[:size]

    if nv:
        share_out(stage, start, 1, task, for_jacobians=True)
    _refuse(diverged, shape, "the step diverges")
    _refuse(overflows, shape, "the step has no finite derivative")
    if is_rough.any():
        warn("the contact solver did not converge in some of these steps, so their A and B are rough")
    if is_indeterminate.any():
        warn(f"A and B are rough in some of these steps: {_INDETERMINATE}")
    return A.reshape(*shape, 2 * nv, 2 * nv), B.reshape(*shape, 2 * nv, nu)


def _refuse(is_faulty: Flags, shape: Shape, fault: str) -> None:
    for world in np.flatnonzero(is_faulty):
        raise TorsorError(fault + in_row(tuple(map(int, np.unravel_index(world, shape))) if shape else ()))


def rollout_gradient(
    scene: Scene | Model,
    controls: ArrayLike | None,
    cost: Compiled,
    q: ArrayLike | None = None,
    v: ArrayLike | None = None,
    *,
    steps: int | None = None,
    cost_inputs: Mapping[str, ArrayLike] | None = None,
    friction: ArrayLike | Mapping[str, ArrayLike] | None = None,
    mass_scale: ArrayLike | Mapping[str, ArrayLike] | None = None,
    kp: ArrayLike | Mapping[str, ArrayLike] | None = None,
    kd: ArrayLike | Mapping[str, ArrayLike] | None = None,
    armature: ArrayLike | Mapping[str, ArrayLike] | None = None,
    damping: ArrayLike | Mapping[str, ArrayLike] | None = None,
    payload: Mapping[str, Any] | None = None,
    com: Mapping[str, ArrayLike] | None = None,
) -> RolloutGradient:
    """The cost that `rollout` gives for the same arguments, and its derivatives, from one pass back over the steps."""
    from torsor.simulation.gradients.costs import GradientJob

    stage = Stage.of(scene := as_scene(scene))
    planned = _checked_controls(scene, stage, controls, steps)
    (steps, nu), nv = planned.shape[-2:], len(stage.v)
    given = {"q": q, "v": v, "kp": kp, "kd": kd, "armature": armature, "damping": damping}
    variations = Variations(
        stage, given | {"friction": friction, "mass_scale": mass_scale, "payload": payload, "com": com}
    )
    inputs, keys = _checked_cost(stage, cost or False, {} if cost_inputs is None else cost_inputs, steps)
    reporters, _, readings = readings_for(stage, (), (), keys)
    for name in (name for name, reading in readings.items() if reading.field != "forces"):
        raise TorsorError(f"cost_inputs[{name!r}] reads {keys[name][0]!r}, but sensors have no derivatives")
    batches = {f"cost_inputs[{name!r}]": array.shape[: -1 - len(item)] for name, (array, item) in inputs.items()}
    shape = variations.shape(controls=planned.shape[:-2], **batches)
    count, start = math.prod(shape), _with_some_friction(stage, variations.start(shape))
    size = steps * (8 * count * nu + _TRAIL_BYTES * (len(stage.q) + nv))
    require_memory("the gradient", size, "take fewer steps, or fewer worlds at a time")
    stage.crowding.check(start.q)

    further = {name: by_step(array, shape, steps, item) for name, (array, item) in inputs.items()}
    planned = by_step(planned, shape, steps, (nu,))
    if controls is None and kp is not None:
        planned = np.broadcast_to(_own_controls(stage, start)[:, None], planned.shape)
    found = GradientJob(stage, start, planned, cost, further, reporters, readings).run()
    if found.unconverged.any():
        warn_of_batch()
    if found.indeterminate.any():
        warn(f"the gradient is rough: in some steps {_INDETERMINATE}; indeterminate counts them for each world")
    is_finite = np.isfinite(found.gradients).all(axis=1)
    _refuse(~(found.diverged | is_finite), shape, "the gradient overflows; take fewer steps")

    by_q, by_v, by_friction, by_mass, by_controls = np.split(found.gradients, np.cumsum([nv, nv, 1, 1]), axis=1)
    by_scale = by_mass[:, 0] / start.properties.get("mass_scale", {}).get(EVERYTHING, 1)
    fields: list[Any] = [found.cost, by_controls.reshape(count, steps, nu), by_q, by_v, by_friction[:, 0], by_scale]
    fields += [found.diverged, found.residual, found.unconverged, found.indeterminate]
    return RolloutGradient(*[field.reshape(shape + field.shape[1:]).copy() for field in fields])


def _with_some_friction(stage: Stage, start: Start) -> Start:
    """Where no surface has any, friction gets its derivative from above."""
    given = start.properties.get("friction", {})
    if not (given or stage.tables["attachments"]["friction"].any() or len(stage.tables.get("pair_rules", ()))):
        given = {EVERYTHING: np.zeros(len(start.q))}
    if EVERYTHING not in given:
        return start
    friction = {EVERYTHING: np.maximum(given[EVERYTHING], _LEAST_FRICTION)}
    return start._replace(properties=start.properties | {"friction": friction})
