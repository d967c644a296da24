"""A trail and its sweeps, from Python: their tables of kernels, and the arrays that go in and out."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from torsor.compiler import jit
from torsor.compiler.adjoint.kernels import adjoint_of, port_sizes
from torsor.compiler.adjoint.sweep import Sweep
from torsor.compiler.adjoint.trail import FIRST_HANDLE, KernelCall
from torsor.compiler.adjoint.units import SweepUnit
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.kernel import Kernel
from torsor.compiler.memory import Memory
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError

_MOST_PORTS = 64


class TrailMemory:
    """Of the trail in an ambient record, for procedures that call these kernels. It serves one thread at a time.

    Of the input ports that are `mostly_constant`, a kernel's adjoint leaves out the entries that have never had cells.
    """

    def __init__(
        self, ambient: Memory, kernels: Sequence[Kernel], mostly_constant: Collection[str], sweeps: SweepUnit
    ) -> None:
        self._ambient, self._kernels = ambient, kernels
        self._form = Format(jit.host().lanes if sweeps.for_jacobians else 1)
        self._calls = calls = np.zeros(len(kernels), single_dtype(KernelCall))
        sizes, always_wanted = list[int](), list[bool]()
        for index, kernel in enumerate(kernels):
            inputs, outputs = (port_sizes(each.values()) for each in (kernel.function.inputs, kernel.function.outputs))
            counts = (len(inputs), len(inputs + outputs), len(sizes), len(always_wanted), sum(inputs), sum(outputs))
            calls[index] = (kernel.address(Format()), *counts)
            sizes += inputs + outputs
            always_wanted += np.repeat(
                [name not in mostly_constant for name in kernel.function.inputs], inputs
            ).tolist()
        ambient.attach("trail.kernels", calls)
        ambient.attach("trail.port_sizes", np.array(sizes, np.int64))
        self._had_cells = ambient.new_spans("trail.had_cells", len(always_wanted))[0]
        self._had_cells[...] = always_wanted
        ambient.new_spans("trail.ports", _MOST_PORTS)["entries"]["size"] = max(sizes, default=0)
        ambient.resize("trail.values", 1)

        (self._entry,), self._build = sweeps.entries, sweeps.build(self._form)
        self._sweep = sweep = Memory(Sweep, self._form)
        sweep["trail"] = ambient["trail"].ctypes.data
        sweep["lanes"], sweep["lane"] = self._form.lanes, range(self._form.lanes)
        for name in ("kernel_inputs", "kernel_outputs", "kernel_slots"):
            sweep.new_spans(name, int(calls["inputs"].max(initial=0)))
        self._adjoints = sweep.new_spans("kernels", len(kernels))[0]
        self._provided = b""

    def clear(self) -> None:
        ambient = self._ambient
        ambient["trail.operands.size"], ambient["trail.values.size"], ambient["trail.first_cells.size"] = 0, 1, 0

    @property
    def bytes(self) -> int:
        """That the present trail and one set of adjoints take."""
        operands, cells = (int(self._ambient[f"trail.{name}.size"][0]) for name in ("operands", "values"))
        return 8 * (operands + cells + self._most_slots() * self._form.lanes)

    def values(self, handles: Array) -> Array:
        """Of an array that the procedures wrote."""
        values, cells = self._ambient.items("trail.values"), handles.view(np.uint64) - np.uint64(FIRST_HANDLE)
        found: Array = np.where(
            cells < len(values), values.take(cells.view(np.int64), mode="clip").view(float), handles
        )
        return found

    def gradients(self, outputs: Array, weights: Array, inputs: int) -> Array:
        """For each run, that of the weighted sum of its outputs. Both arrays have the axes (run, output)."""
        self._make_room("adjoints", self._most_slots())
        self._sweep.attach("weights", weights.reshape(-1))
        return self._swept(outputs, (len(outputs), inputs))

    def jacobians(self, outputs: Array, inputs: int, cuts: Array) -> Array:
        """With the axes (run, output, input). `cuts` has the axes (run, cut), and may be empty."""
        sweep, slots, rows = self._sweep, self._most_slots(), max(outputs.shape[1], cuts.shape[1])
        sweep["slots"], sweep["cut_count"] = slots, cuts.shape[1]
        self._make_room("adjoints", slots * math.ceil(rows / self._form.lanes))
        self._make_room("reached", slots)
        self._make_room("cut_slopes", cuts.shape[1] * inputs)
        cells = cuts.view(np.int64) - FIRST_HANDLE
        is_handle = (cells > 0) & (cells < self._ambient["trail.values.size"])
        sweep.attach("cuts", np.sort(np.where(is_handle, cuts.view(np.int64), 0)).reshape(-1))
        return self._swept(outputs, (*outputs.shape, inputs))

    def _most_slots(self) -> int:
        firsts = self._ambient.items("trail.first_cells")
        return 1 + int(np.diff(firsts, append=self._ambient["trail.values.size"]).max(initial=0))

    def _make_room(self, span: str, size: int) -> None:
        if self._sweep[f"{span}.size"][0] < size:
            self._sweep.new_spans(span, size + size // 4)

    def _swept(self, outputs: Array, shape: tuple[int, ...]) -> Array:
        """The next sweep overwrites the result."""
        sweep = self._sweep
        if self._ambient["trail.met_unknown_code"].any():
            raise TorsorError("this scene uses a part of the simulator that has no derivative yet")
        sweep["output_count"], sweep["input_count"] = outputs.shape[1], shape[-1]
        sweep.attach("outputs", outputs.reshape(-1).view(np.int64))
        self._make_room("results", math.prod(shape))
        self._provide_kernels()
        self._build.run(self._entry, sweep)
        while self._provide_kernels():  # the sweep has shown which are needed
            self._build.run(self._entry, sweep)
        return sweep.items("results")[: math.prod(shape)].reshape(shape)

    def _provide_kernels(self) -> bool:
        """An adjoint is compiled once it is needed. Gives whether anything changed."""
        table, wanted, varies = self._adjoints, list[int](), self._had_cells != 0
        if self._provided == (now := varies.tobytes() + table["is_needed"].tobytes()):
            return False
        for index, (kernel, call) in enumerate(zip(self._kernels, self._calls, strict=True)):
            own = np.flatnonzero(varies[call["first_input"] :][: call["inputs"]]).tolist()
            addresses: list[int | None] = [0, 0]
            if (is_needed := table[index]["is_needed"]) and own:
                adjoint = adjoint_of(kernel, tuple(own))
                addresses = [adjoint.prepare.address(self._form), adjoint.pull_back.address(self._form)]
                self._make_room("kernel_values", adjoint.value_count)
            if None in addresses:
                raise TorsorError("a robot is too large for its derivatives to be compiled")
            table[index], wanted = (*addresses, is_needed, len(wanted), len(wanted) + len(own)), wanted + own
        self._sweep.attach("wanted", np.array(wanted, np.int64))
        self._provided = now
        return True
