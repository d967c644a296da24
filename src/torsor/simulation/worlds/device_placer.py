"""New states for some of a GPU's worlds, from arrays that stay on it.

A kernel works out what `WorldBatch.place` would store, in float64 and with the same roundings. If all of that is
finite, it is copied to its places in the chosen worlds.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Mapping

import numpy as np

from torsor.compiler.cuda import arrays, elementwise, functions
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.cuda.blocks import Blocks
from torsor.compiler.kernel import Kernel
from torsor.compiler.notation import NONE
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar, sqrt
from torsor.core.errors import TorsorError
from torsor.simulation.worlds.body_table import MOTION_FIELDS, floating_motion
from torsor.simulation.worlds.device_batch import DeviceBatch
from torsor.simulation.worlds.stage import Stage
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Mat3, Vec3

_MOTION_ENTRIES = 13  # of a free body


def _stored_values(stage: Stage, normalises: bool, entries: list[Scalar]) -> list[Scalar]:
    """From q, v and the free bodies' inertias. They are for the views of `Placer._places`, after a zero."""
    nq, nv = len(stage.q), len(stage.v)
    q, v, inertias = entries[:nq], entries[nq : nq + nv], entries[nq + nv :]
    for first in stage.quaternion_places[:, 0].tolist() if normalises else ():
        quaternion = Quaternion.checked(q[first : first + 4], "an orientation")
        q[first : first + 4] = [each / sqrt(quaternion.length_squared()) for each in quaternion]
    robots_q, stepped_v = q[: stage.sizes["q"]], v[: stage.sizes["dof"]]
    for robot in stage.robots:
        for root in robot.free_roots:
            at_q, at_v = robot.parts["q"].start + root.q_index + 3, robot.parts["dof"].start + root.v_index + 3
            R = Quaternion(Vec3(*q[at_q : at_q + 3]), q[at_q + 3]).matrix()
            stepped_v[at_v : at_v + 3] = R @ Vec3(*v[at_v : at_v + 3])
    motions = []
    for k, com in enumerate(stage.body_table["com"].tolist()):
        own_q, own_v = q[len(robots_q) + 7 * k :][:7], v[len(stepped_v) + 6 * k :][:6]
        inertia = Mat3([inertias[9 * k + 3 * row :][:3] for row in range(3)])
        motions.append(floating_motion(own_q, own_v, Vec3(*com), inertia))
    by_field = [entry for field in zip(*motions, strict=True) for value in field for entry in value]
    return [0.0, *q, *v, *robots_q, *stepped_v, *by_field, *stage.activations.tolist()]


def _kernel(stage: Stage, normalises: bool) -> Kernel:
    state, bodies = len(stage.q) + len(stage.v), len(stage.bodies)
    stored = 1 + state + stage.sizes["q"] + stage.sizes["dof"] + _MOTION_ENTRIES * bodies + len(stage.activations)
    body = functools.partial(_stored_values, stage, normalises)
    return Kernel(Function(body, {"entries": (state + 9 * bodies,)}, {"stored": (stored,)}, exact=True))


class Placer:
    """For a batch that has the streams of `Worlds`."""

    def __init__(self, batch: DeviceBatch) -> None:
        self._batch, self._kernels = batch, [_kernel(batch.stage, normalises) for normalises in (False, True)]
        self._known_places = weakref.WeakKeyDictionary[Blocks, dict[bool, DeviceArray]]()
        self._controls: DeviceArray | None = None

    @functools.cached_property
    def _constants(self) -> dict[str, DeviceArray]:
        values = {"q": self._batch.stage.q, "v": self._batch.stage.v, "culprit": np.array(NONE, np.int64)}
        return {name: arrays.uploaded(self._batch.device, each) for name, each in values.items()}

    def forget_gains(self) -> None:
        """They decide which controls a world starts with."""
        self._controls = None

    def place(self, mask: DeviceArray, given: Mapping[str, DeviceArray], *, afresh: bool) -> bool:
        """What is not given of "q" and "v" stays, or is `afresh` the scene's. Gives whether the values were sound."""
        batch, blocks = self._batch, self._batch.resident.blocks()
        others = self._constants if afresh else {name: blocks.view(batch.stream(name)) for name in "qv"}
        try:
            entries = self._entries(blocks, mask, *(given.get(name, others[name]) for name in "qv"))
            values = functions.call(self._kernels["q" in given], [entries], None)
        except TorsorError:  # the host's code says which world's are wrong
            return False
        if afresh not in (known := self._known_places.setdefault(blocks, {})):
            known[afresh] = self._places(blocks, afresh)
        if afresh:
            if self._controls is None:
                controls = batch.own_controls(np.arange(batch.count))
                self._controls = arrays.uploaded(batch.device, controls, batch.memory.form.real)
            arrays.assign_rows(blocks.view(batch.stream("controls")), self._controls, mask)
        blocks.distribute(values, known[afresh], mask)
        arrays.assign_rows(batch.field("culprit"), self._constants["culprit"], mask)
        batch.device.synchronize()  # the caller may now change its mask
        return True

    def _entries(self, blocks: Blocks, mask: DeviceArray, q: DeviceArray, v: DeviceArray) -> DeviceArray:
        """The kernel's input. The other worlds' rows may hold anything, so they get ones, which are always sound."""
        batch, nq, nv = self._batch, q.shape[-1], v.shape[-1]
        entries = arrays.empty(batch.device, (batch.count, nq + nv + 9 * len(batch.stage.bodies)), np.float64)
        pairs = [(entries[:, :nq], q), (entries[:, nq : nq + nv], v)]
        if batch.stage.bodies:
            inertias = blocks.view(batch.spans["bodies"]["inertia"][..., 0])
            pairs.append((arrays.with_item(entries[:, nq + nv :], inertias.shape[1:]), inertias))
        for target, source in pairs:
            lines = elementwise.WIDEN_OR_ONE[source.dtype.itemsize]
            arrays.apply(lines, target, arrays.broadcast(source, target.shape), arrays.by_row(mask, target))
        return entries

    def _places(self, blocks: Blocks, afresh: bool) -> DeviceArray:
        """As `Blocks.distribute` takes them."""
        batch, spans = self._batch, self._batch.spans
        filled = [batch.stream("q"), batch.stream("v"), spans["q"], spans["dofs"]["v"]]
        filled += [spans["bodies"][name] for name in MOTION_FIELDS]
        cleared = batch.cleared(afresh=afresh)
        if afresh:
            filled.append(spans["actuators"]["activation"])
            cleared = [*cleared, batch.stream("forces"), batch.stream("force_sums")]
        of_values, of_zero = (np.concatenate([blocks.cells(view) for view in views]) for views in (filled, cleared))
        sources = np.r_[1 : 1 + len(of_values), np.zeros_like(of_zero)]
        return arrays.uploaded(batch.device, np.array([np.r_[of_values, of_zero], 8 * sources], np.int64))
