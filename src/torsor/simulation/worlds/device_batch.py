"""A batch of worlds on a GPU. Its memory on the host is a copy, which the ordinary code fills and changes."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from torsor.collision.broad import prepare_space
from torsor.compiler.cuda import arrays, elementwise
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.cuda.blocks import Blocks
from torsor.compiler.cuda.driver import Device
from torsor.compiler.cuda.resident import Resident
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import NONE
from torsor.compiler.unit import Entry, Unit
from torsor.core.errors import TorsorError
from torsor.simulation.sensors.plan import SensorPlan
from torsor.simulation.step.run import STEP, read_sensors, run
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Indices, Start, Track

_PREPARE = Unit(prepare_space)  # all of the step that the host runs


class DeviceBatch(WorldBatch):
    """Before host code reads or changes a world, it must `fetch` it from `resident`."""

    def __init__(self, stage: Stage, count: int, real_bytes: int, reporters: Sequence[str], device: Device) -> None:
        if stage.is_heap:
            raise TorsorError(
                "this scene has too many moving shapes that can meet for a GPU, where a world has one thread and "
                'every world as much memory as the largest needs; use device="cpu"'
            )
        self._streams: dict[str, Records | DeviceArray] = {}
        self._last_fields: tuple[weakref.ref[Blocks], dict[str, int]] | None = None
        super().__init__(stage, count, Format(1, real_bytes), reporters)
        self.device, self.resident = device, Resident(device, self.plans[0], self.memory)

    @property
    def path(self) -> str:
        return "cuda"

    def _prepared_space(self) -> Memory:
        return self.stage.space(_PREPARE.build(self.memory.form), self.memory.form.real_bytes)

    def view(self, host: Records) -> DeviceArray:
        """The device's own copy of a view of the host's memory. It serves until the next call of anything else."""
        return self.resident.blocks().view(host)

    def field(self, name: str) -> DeviceArray:
        """Likewise, of a number in each `World`."""
        return self.view(self.memory[name][:, 0])

    def stream(self, name: str) -> Records:
        """The host's array that was attached as it, with the axes (world, entry)."""
        array = self._streams[name]
        assert not isinstance(array, DeviceArray)
        return array[:, 0]

    def cleared(self, *, afresh: bool) -> list[Records]:
        """Views of all that `place` sets to zero, or `afresh` that `reset` does."""
        return [*self._carried_over, *self._history, self.spans["actuators"]["force"]] if afresh else self._carried_over

    def attach_stream(self, name: str, array: Any) -> None:
        """An array of the host has one row, which becomes part of each world's state."""
        if not isinstance(array, DeviceArray):
            self.resident.add_rows(name, array)
        self._streams[name], self._last_fields = array, None

    def detach_streams(self) -> None:
        self._last_fields = None
        self._streams = {name: each for name, each in self._streams.items() if not isinstance(each, DeviceArray)}

    def call(self, entry: Entry, *, threaded: bool = False) -> None:
        self.resident.launch(STEP.entries[entry], self._stream_fields)

    def _stream_fields(self, blocks: Blocks) -> dict[str, int]:
        if self._last_fields and self._last_fields[0]() is blocks:
            return self._last_fields[1]
        fields: dict[str, int] = {}
        for name, stream in self._streams.items():
            if 0 not in stream.shape:
                array = stream if isinstance(stream, DeviceArray) else blocks.view(stream)
                strides = [stride // array.dtype.itemsize for stride in array._port.strides]
                extent = 1 + sum((length - 1) * stride for length, stride in zip(array.shape, strides, strict=True))
                values = {"data.data": array._port.address, "data.size": extent}
                values |= {"world_stride": strides[0], "row_stride": strides[1]}
                fields |= {f"plan.{name}.{field}": value for field, value in values.items()}
        self._last_fields = weakref.ref(blocks), fields
        return fields

    def advance(self, controls: Any, first: int, every: int, track: Track) -> None:
        """The track is on the device."""
        sent = arrays.uploaded(self.device, controls, self.memory.form.real)
        for name, array in {"controls": sent, **track._asdict()}.items():
            self.attach_stream(name, array)
        (plan,) = self.plans
        plan["plan.steps"], plan["plan.first"], plan["plan.every"] = controls.shape[1], first, every
        self.call(run)

    def diverged_on_device(self) -> DeviceArray:
        flags = arrays.empty(self.device, (self.count,), bool)
        return arrays.apply(elementwise.DIFFERS, flags, self.field("culprit"), NONE)

    def sensors(self, *, threaded: bool = False) -> dict[str, Any]:
        if (plan := SensorPlan.of(self.stage)) is None:
            return {}
        self.use_sensors(plan)
        readings = arrays.empty(self.device, (self.count, 1, plan.width), self.memory.form.real)
        self.attach_stream("readings", readings)
        self.call(read_sensors)
        self.detach_streams()
        return {name: arrays.copy_of(readings[:, 0, place]) for name, place in plan.places.items()}

    def reset(self, worlds: Indices, start: Start) -> None:
        self.resident.fetch(worlds)
        super().reset(worlds, start)
