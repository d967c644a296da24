"""A trail and its sweeps, from Python: their tables of kernels, and the arrays that go in and out."""

from __future__ import annotations

import functools
import itertools
import math
import weakref
from collections.abc import Collection, Sequence

import numpy as np

from torsor.compiler.adjoint.sweep import Sweep, find_gradients
from torsor.compiler.adjoint.trail import FIRST_HANDLE, KernelCall
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.kernel import BUDGET, Kernel
from torsor.compiler.memory import Memory, Records
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar
from torsor.compiler.tape import Tape
from torsor.compiler.unit import Unit
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError

_MOST_PORTS = 64
_ADJOINT_BUDGET = 4 * BUDGET  # an adjoint takes about three times the operations of its function
_adjoints: weakref.WeakKeyDictionary[Kernel, dict[tuple[int, ...], Kernel]] = weakref.WeakKeyDictionary()


def _sizes(ports: Collection[tuple[int, ...]]) -> list[int]:
    return [math.prod(shape) for shape in ports]


def _pulled_back(function: Function, wanted: Sequence[int], inputs: list[Scalar], seeds: list[Scalar]) -> list[Scalar]:
    ends = np.cumsum([0, *_sizes(function.inputs.values())])

    def flat(entries: Sequence[Scalar]) -> list[list[Scalar]]:
        ports = [entries[start:end] for start, end in itertools.pairwise(ends)]
        return [[entry for output in function.evaluate(ports) for entry in output]]

    (adjoints,) = Tape.of(flat, [len(inputs)]).pullback([inputs], [seeds])
    return [adjoints[k] for k in wanted]


def adjoint_kernel(kernel: Kernel, wanted: tuple[int, ...]) -> Kernel:
    """From all its inputs in a row and the adjoints of all its outputs, it gives those of the wanted inputs."""
    known = _adjoints.setdefault(kernel, {})
    if wanted not in known:
        function = kernel.function
        inputs, outputs = (sum(_sizes(ports.values())) for ports in (function.inputs, function.outputs))
        body = functools.partial(_pulled_back, function, wanted)
        adjoint = Function(body, {"inputs": (inputs,), "seeds": (outputs,)}, {"adjoints": (len(wanted),)})
        identity = kernel.identity and ("adjoint", kernel.identity, function.inputs, wanted)
        known.setdefault(wanted, Kernel(adjoint, identity, budget=_ADJOINT_BUDGET))
    return known[wanted]


class TrailMemory:
    """Of the trail in an ambient record, for procedures that call these kernels. It serves one thread at a time.

    A kernel's adjoint leaves out the input ports that are named as `constant`, unless they turn out to have cells.
    """

    def __init__(
        self, ambient: Memory, kernels: Sequence[Kernel], constant: Collection[str], sweeps: Unit, lanes: int
    ) -> None:
        self._ambient, self._kernels, self._constant, self._form = ambient, kernels, constant, Format(lanes)
        self._calls = calls = np.zeros(len(kernels), single_dtype(KernelCall))
        port_sizes = list[int]()
        for index, kernel in enumerate(kernels):
            inputs, outputs = (_sizes(ports.values()) for ports in (kernel.function.inputs, kernel.function.outputs))
            counts = (len(inputs), len(inputs + outputs), len(port_sizes), sum(inputs), sum(outputs))
            calls[index] = (kernel.address(Format()), *counts)
            port_sizes += inputs + outputs
        ambient.attach("trail.kernels", calls)
        ambient.attach("trail.port_sizes", np.array(port_sizes, np.int64))
        self._had_cells = ambient.new_spans("trail.had_cells", len(port_sizes))[0]
        ambient.new_spans("trail.ports", _MOST_PORTS)["entries"]["size"] = max(port_sizes, default=0)
        ambient.resize("trail.values", 1)

        self._build, self._sweep = sweeps.build(self._form), Memory(Sweep, self._form)
        self._sweep["trail"] = ambient["trail"].ctypes.data
        for name in ("kernel_inputs", "kernel_outputs"):
            self._sweep.new_spans(name, int(calls["inputs"].max(initial=0)))
        self._adjoints = self._sweep.new_spans("kernels", len(kernels))[0]
        self._provided, self._cells, self._found = b"", 0, self._sweep.new_spans("gradients", 0)[0]

    def clear(self) -> None:
        self._ambient["trail.operands.size"], self._ambient["trail.values.size"] = 0, 1

    @property
    def bytes(self) -> int:
        """That the present trail and its adjoints take."""
        operands, cells = (int(self._ambient[f"trail.{name}.size"][0]) for name in ("operands", "values"))
        return 8 * (operands + cells * (1 + self._form.lanes))

    def values(self, handles: Array) -> Array:
        """Of an array that the procedures wrote."""
        values, cells = self._ambient.items("trail.values"), handles.view(np.uint64) - np.uint64(FIRST_HANDLE)
        found: Array = np.where(
            cells < len(values), values.take(cells.view(np.int64), mode="clip").view(float), handles
        )
        return found

    def gradients(self, outputs: Array, weights: Array, inputs: int) -> Array:
        """For each run, that of the weighted sum of its outputs. Both arrays have the axes (run, output)."""
        return self._swept(outputs, weights.reshape(-1, 1), outputs.shape[1], inputs)[:, 0, :, 0]

    def write_jacobians(self, outputs: Array, inputs: int, parts: Sequence[tuple[Array, slice]]) -> None:
        """Into each part, with the axes (run, output, input), those by a slice of the inputs."""
        count, lanes = outputs.shape[1], self._form.lanes
        found = self._swept(outputs, np.eye(lanes)[np.arange(count) % lanes], lanes, inputs)
        for jacobians, columns in parts:
            for first in range(0, count, lanes):
                rows = jacobians[:, first : first + lanes]
                rows[...] = found[:, first // lanes, columns, : rows.shape[1]].swapaxes(1, 2)

    def _swept(self, outputs: Array, weights: Array, per_pass: int, inputs: int) -> Records:
        """With the axes (run, pass, input, lane). The next sweep overwrites it."""
        sweep, (runs, count) = self._sweep, outputs.shape
        if self._ambient["trail.met_unknown_code"].any():
            raise TorsorError("this scene uses a part of the simulator that has no derivative yet")
        if (cells := int(self._ambient["trail.values.size"][0])) > self._cells:
            self._cells = len(sweep.new_spans("adjoints", cells + cells // 4)[0])
        passes = math.ceil(count / per_pass) if count else 1
        sweep["runs"], sweep["output_count"], sweep["per_pass"], sweep["passes"] = runs, count, per_pass, passes
        sweep.attach("outputs", outputs.reshape(-1).view(np.int64))
        sweep.new_spans("weights", len(weights))[0] = weights
        if len(self._found) < (size := runs * passes * inputs):
            self._found = sweep.new_spans("gradients", size)[0]
        self._provide_kernels()
        self._build.run(find_gradients, sweep)
        while self._provide_kernels():  # the sweep has shown which are needed
            self._build.run(find_gradients, sweep)
        found: Records = self._found[:size].reshape(runs, passes, inputs, self._form.lanes)
        return found

    def _provide_kernels(self) -> bool:
        """An adjoint is compiled once it is needed. Gives whether anything changed."""
        table, wanted = self._adjoints, list[int]()
        if self._provided == (now := self._had_cells.tobytes() + table["is_needed"].tobytes()):
            return False
        for index, (kernel, call) in enumerate(zip(self._kernels, self._calls, strict=True)):
            ports, had_cells = kernel.function.inputs, self._had_cells[call["first_port"] :]
            varies = [bool(had or name not in self._constant) for name, had in zip(ports, had_cells, strict=False)]
            own = np.flatnonzero(np.repeat(varies, _sizes(ports.values()))).tolist()
            is_needed = table[index]["is_needed"]
            if (address := adjoint_kernel(kernel, tuple(own)).address(self._form) if own and is_needed else 0) is None:
                raise TorsorError("a robot is too large for its derivatives to be compiled")
            table[index], wanted = (address, is_needed, len(wanted), len(wanted) + len(own)), wanted + own
        self._sweep.attach("wanted", np.array(wanted, np.int64))
        self._provided = now
        return True
