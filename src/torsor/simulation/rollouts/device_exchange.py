"""How `Worlds` takes and gives arrays, where its batch is on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from torsor.compiler.cuda import arrays, elementwise
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.kernel import Kernel
from torsor.compiler.memory import Records
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar
from torsor.core.arrays import Shape, as_real
from torsor.core.errors import TorsorError
from torsor.simulation.rollouts.exchange import Exchange
from torsor.simulation.worlds.batch import CLEARED_BY_A_FORCE
from torsor.simulation.worlds.device_batch import DeviceBatch
from torsor.simulation.worlds.device_placer import Placer
from torsor.simulation.worlds.start import Flags, Indices
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

_STEPS_BETWEEN_LOOKS = 250  # for what to warn of, which takes copies to the host


def _in_own_axes(orientation: list[Scalar], force: list[Scalar]) -> Vec3:
    turned: Vec3 = Quaternion(Vec3(*orientation[:3]), orientation[3]).matrix().T @ Vec3(*force)
    return turned


_IN_OWN_AXES = Kernel(Function(_in_own_axes, {"orientation": (4,), "force": (3,)}, {"force": (3,)}, exact=True))


def _locked(method: Callable[..., Any]) -> Callable[..., Any]:
    """A reading sends fetched worlds back, so it must wait for a thread that is changing them."""

    def locked(self: Exchange, *arguments: Any) -> Any:
        with self.lock:
            return method(self, *arguments)

    return locked


class DeviceExchange(Exchange):
    _batch: DeviceBatch
    longest_burst = 200  # a thread is slow however few there are, and a GPU with a display ends a launch after seconds

    def __init__(self, batch: DeviceBatch) -> None:
        super().__init__(batch)
        self._device, self._real = batch.device, batch.memory.form.real
        self._in_numpy, self._steps_until_look, self._placer = False, 0, Placer(batch)

    def answer_in_numpy(self) -> None:
        self._in_numpy = True

    def _answer(self, array: DeviceArray) -> Any:
        return np.asarray(array) if self._in_numpy else array

    @_locked
    def read(self, view: Records) -> Any:
        return self._answer(arrays.copy_of(self._batch.view(view)))

    @_locked
    def read_each(self, view: Records) -> list[Any]:
        whole = self._answer(arrays.copy_of(arrays.swapped(self._batch.view(view))))
        return list(whole) if self._in_numpy else arrays.rows_of(whole)

    @_locked
    def time(self) -> Any:
        batch, time = self._batch, arrays.empty(self._device, (self._batch.count,), np.float64)
        dt_bits = int(np.float64(batch.stage.setup.dt).view(np.int64))
        return self._answer(arrays.apply(elementwise.SCALE, time, batch.field("steps"), dt_bits))

    def of_each_item(self, span: str, field: str) -> Any:
        return self.read(self._batch.spans[span][field][..., 0])

    @_locked
    def tau(self, q: Records) -> Any:
        batch, of_robots = self._batch, self._batch.view(self._batch.spans["dofs"]["tau"][..., 0])
        tau = arrays.empty(self._device, (batch.count, len(batch.stage.v)), self._real)
        arrays.apply(elementwise.CLEAR[self._real.itemsize], tau[:, of_robots.shape[1] :])
        arrays.assign(tau[:, : of_robots.shape[1]], of_robots)
        for robot in batch.stage.robots:
            for root in robot.free_roots:
                at_q, at_v = robot.parts["q"].start + root.q_index + 3, robot.parts["dof"].start + root.v_index + 3
                force = tau[:, at_v : at_v + 3]
                _IN_OWN_AXES.call(batch.view(q[:, at_q : at_q + 4]), force, force)
        return self._answer(tau)

    @_locked
    def diverged(self) -> Any:
        return self._answer(self._batch.diverged_on_device())

    def residual(self) -> Any:
        return self.read(self._batch.memory["worst_residual"][:, 0])

    def unconverged(self) -> Any:
        return self.read(self._batch.memory["unconverged"][:, 0])

    def is_any_unconverged(self) -> bool:
        return bool(np.asarray(self.unconverged()).any())

    def sensors(self, *, threaded: bool) -> dict[str, Any]:
        return {name: self._answer(readings) for name, readings in self._batch.sensors().items()}

    def rows(self, label: str, value: Any, item: Shape) -> DeviceArray:
        if (array := arrays.on_device(label, value, self._device)) is None:
            return arrays.uploaded(self._device, super().rows(label, value, item), self._real)
        if array.dtype != self._real:
            raise TorsorError(
                f"{label} must hold {self._real} on the GPU, as the worlds do, but it holds {array.dtype}"
            )
        if array.shape not in (item, (1, *item), (self._batch.count, *item)) or not arrays.is_finite(array):
            super().rows(label, np.asarray(array), item)  # which says what is wrong
        return array

    def write(self, view: Records, rows: DeviceArray) -> None:
        arrays.assign(self._batch.view(view), rows)

    def clear(self, view: Records) -> None:
        arrays.apply(elementwise.CLEAR[view.itemsize], self._batch.view(view))

    def divide(self, view: Records, count: int) -> None:
        arrays.apply(elementwise.DIVIDE[view.itemsize], own := self._batch.view(view), own, count)

    def after_steps(self, steps: int, q: Records) -> None:
        self._steps_until_look -= steps
        if self._steps_until_look <= 0:
            self._steps_until_look = _STEPS_BETWEEN_LOOKS
            super().after_steps(steps, q)
        if not steps:  # which would have waited, so that the caller may now change what it gave
            self._device.synchronize()

    def on_host(self, label: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.on_host(f"{label}[{key!r}]" if label else key, each) for key, each in value.items()}
        return value if (array := arrays.on_device(label, value, self._device)) is None else np.asarray(array)

    def set_force(self, name: str, force: DeviceArray, torque: DeviceArray) -> None:
        """The first force on a link takes another kernel, and the host sees to that."""
        batch, (index, link), everyone = self._batch, self._batch.stage.targets[name], self._everyone.nonzero()[0]
        if link is not None and link not in batch.loaded[index]:
            self.before_change(everyone, lasting=True)
            super().set_force(name, np.asarray(force), np.asarray(torque))
            return
        for view, rows in zip(batch.force_views(name), (force, torque), strict=True):
            old = batch.view(view[..., 0])
            for field in CLEARED_BY_A_FORCE if link is None else ():
                own = batch.view(batch.spans["actors"][field][:, index])
                lines = elementwise.CLEAR_IF_UNEQUAL[own.dtype.itemsize, self._real.itemsize]
                arrays.apply(lines, arrays.broadcast(own, old.shape), old, arrays.broadcast(rows, old.shape))
            arrays.assign(old, rows)
        batch.resident.forget_starts(everyone)
        self._device.synchronize()

    def before_change(self, worlds: Indices, *, lasting: bool) -> None:
        self._batch.resident.fetch(worlds)
        if lasting:
            self._batch.resident.forget_starts(worlds)
            self._placer.forget_gains()

    def _flags(self, mask: Any) -> DeviceArray | None:
        """None for what the host must convert or refuse."""
        flags: Any = arrays.on_device("mask", mask, self._device)
        if flags is None:
            flags = np.broadcast_to(True, self._batch.count) if mask is None else mask
        if not isinstance(flags, DeviceArray | np.ndarray) or (flags.dtype, flags.shape) != (
            bool,
            self._everyone.shape,
        ):
            return None
        return flags if isinstance(flags, DeviceArray) else arrays.uploaded(self._device, flags)

    def repeat_reset(self, mask: Any) -> bool:
        if isinstance(mask, np.ndarray) and (mask.dtype, mask.shape) == (bool, self._everyone.shape) and not mask.any():
            return True
        return (flags := self._flags(mask)) is not None and self._batch.resident.restore_starts(flags)

    def place(self, mask: Any, q: Any, v: Any, *, afresh: bool) -> bool:
        """Where q and v are both on the host, it is quicker to send the chosen worlds than all rows of those."""
        stage, is_given = self._batch.stage, q is not None or v is not None
        found = {"q": arrays.on_device("q", q, self._device), "v": arrays.on_device("v", v, self._device)}
        is_worthwhile = any(each is not None for each in found.values()) if is_given else afresh
        steers = stage.kinematic is not None and not afresh  # which only `WorldBatch.move` knows how to do
        if steers or not (is_worthwhile and len(stage.q) and self._batch.resident.is_on_device):
            return False
        if (flags := self._flags(mask)) is None:
            return False
        given: dict[str, DeviceArray] = {}
        for label, value, item in (("q", q, stage.q.shape), ("v", v, stage.v.shape)):
            if value is not None:
                if (array := found[label]) is None:
                    array = arrays.uploaded(self._device, as_real(label, value, item).astype(float))
                if array.dtype.kind != "f" or array.shape not in (item, (1, *item), (self._batch.count, *item)):
                    return False
                given[label] = array
        return self._placer.place(flags, given, afresh=afresh)

    def keep_reset(self, mask: Flags) -> None:
        self._batch.resident.keep_starts(mask)
