"""A trail and its sweeps, from Python: their tables of kernels, and the arrays that go in and out."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from torsor.compiler import jit
from torsor.compiler.adjoint.kernels import adjoint_of, port_sizes
from torsor.compiler.adjoint.sweep import JacobianPart, Sweep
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

    @property
    def call(self) -> tuple[int, int]:
        """The addresses of the sweep's entry and of its argument, for `call_entry`."""
        return self._build.address(self._entry), self._sweep.address

    @property
    def bytes(self) -> int:
        """That the present trail and its adjoints take."""
        words = sum(int(self._ambient[f"trail.{name}.size"][0]) for name in ("entries", "operands", "values"))
        return 8 * (words + int(self._sweep["adjoints.size"][0]) * self._form.lanes)

    def values(self, handles: Array) -> Array:
        """Of an array that the procedures wrote."""
        values, cells = self._ambient.items("trail.values"), handles.view(np.uint64) - np.uint64(FIRST_HANDLE)
        found: Array = np.where(
            cells < len(values), values.take(cells.view(np.int64), mode="clip").view(float), handles
        )
        return found

    def gradients(self, outputs: Array, weights: Array, inputs: int) -> Array:
        """For each run, that of the weighted sum of its outputs. Both arrays have the axes (run, output)."""
        sweep, found = self._sweep, np.empty((len(outputs), inputs))
        sweep["output_count"], sweep["input_count"] = outputs.shape[1], inputs
        for name, array in (("outputs", outputs.view(np.int64)), ("weights", weights), ("gradients", found)):
            sweep.attach(name, array.reshape(-1))
        self._until_provided(lambda: self._build.run(self._entry, sweep))
        return found

    def watch(self, outputs: Array, cuts: Array, inputs: int) -> None:
        """For Jacobians: where each run leaves the handles of its outputs and of its cuts."""
        sweep = self._sweep
        sweep.attach("outputs", outputs.view(np.int64))
        sweep.attach("cuts", cuts.view(np.int64))
        sweep.new_spans("cut_slopes.entries", len(cuts) * inputs)
        sweep["input_count"] = sweep["cut_slopes.inputs"] = inputs

    def write_jacobians(self, record: Callable[[], object], parts: Sequence[tuple[Array, int]]) -> bool:
        """Of the runs that `record` makes, each of which must begin with an empty trail and end in a `call`.

        Each part is an array with the axes (run, output, input), and its first input. Gives whether all is finite.
        """
        sweep, table = self._sweep, np.zeros(len(parts), single_dtype(JacobianPart))
        for k, (array, first) in enumerate(parts):
            assert array.flags.c_contiguous
            table[k] = (array.ctypes.data, array.size, 0, 0), first, array.shape[2]
        sweep.attach("parts", table)

        def run() -> None:
            sweep["finished"] = sweep["total"] = 0
            record()

        self._until_provided(run)
        return math.isfinite(sweep["total"].sum())

    def _until_provided(self, sweep: Callable[[], None]) -> None:
        """A sweep shows which kernels' adjoints it needs, and is repeated if it lacked any."""
        self._provide_kernels()
        sweep()
        if self._ambient["trail.met_unknown_code"][0]:
            raise TorsorError("this scene uses a part of the simulator that has no derivative yet")
        while self._provide_kernels():
            sweep()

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
                if adjoint.value_count > self._sweep["kernel_values.size"][0]:
                    self._sweep.new_spans("kernel_values", adjoint.value_count)
            if None in addresses:
                raise TorsorError("a robot is too large for its derivatives to be compiled")
            table[index], wanted = (*addresses, is_needed, len(wanted), len(wanted) + len(own)), wanted + own
        self._sweep.attach("wanted", np.array(wanted, np.int64))
        self._provided = now
        return True
