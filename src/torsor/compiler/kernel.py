"""A function over scalars as a function of arrays: compiled on first use, checked, batched and threaded."""

import ctypes
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from torsor.compiler import addresses, cache, jit, python_api
from torsor.compiler.batch import Batch
from torsor.compiler.graph import Check, OverBudget
from torsor.compiler.interpreter import interpret
from torsor.compiler.ir.layout import Format
from torsor.compiler.llvm import module_text
from torsor.compiler.llvm.batch import STATUS_LIMIT, scratch_size
from torsor.compiler.llvm.body import body_function
from torsor.compiler.llvm.text import REALS, Module
from torsor.compiler.llvm.transpose import SHORT_ROW
from torsor.compiler.program import Function, Program, trace
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.traced_array import holds_traced, inline, tracing
from torsor.core.arrays import Array, is_on_device
from torsor.core.errors import TorsorError

# Nodes in the largest graph that is compiled. That takes about ten seconds, and its spills fit any thread's stack.
BUDGET = 120_000

# A row's work is its operations plus its entries; one unit takes about 0.05 ns in vector code.
_WORK_PER_THREAD = 6_000_000  # less is done sooner than a thread wakes
_WORK_PER_TASK = 40_000_000  # more would make Ctrl-C wait, and threads end far apart
_TASKS_PER_THREAD = 8  # so that a thread that starts late or runs slowly takes fewer
_COPIED_ENTRIES_PER_TASK = 1 << 17


@dataclass(frozen=True)
class Code:
    """A program's machine code at one width."""

    library: jit.Library
    lanes: int
    operations: int
    rows: Callable[..., int]


def _bare_body(program: Program, form: Format) -> str:
    module = Module(jit.host())
    body_function(module, program, form.lanes, watchful=False, real=REALS[form.real_bytes])
    return module.text()


class Kernel:
    """`kernel.call(*inputs, out)` evaluates the function on every row of its broadcast inputs.

    `identity` must, by its `repr`, determine the function given this package's source. The disk cache is then found
    without tracing; if it is None, the function is traced and the program is its identity.
    """

    def __init__(
        self, function: Function, identity: object = None, *, budget: int = BUDGET, lone_budget: int = 0
    ) -> None:
        """`lone_budget` is a larger one for code of one lane, whose spills take less of the stack."""
        self.function = function
        self.call: Callable[..., Array] = self._call  # native entries go in front of it as they are loaded
        self.identity = identity
        self._budget, self._lone_budget = budget, max(budget, lone_budget)
        self._entries = function.entries
        self._code: dict[int, Code | None] = {}
        self._bodies: dict[Format, jit.Library | None] = {}

    def program(self, real_bytes: int = 8, *, library: bool = True, budget: int = 0) -> Program:
        return trace(
            self.function, fuse=jit.host().fuses, budget=budget or self._budget, real_bytes=real_bytes, library=library
        )

    def code(self, lanes: int) -> Code | None:
        """The machine code for this many lanes, or None if the function is past the budget."""
        if lanes not in self._code:
            with jit.lock:
                if lanes not in self._code:
                    self._code[lanes] = self._load(lanes)
        return self._code[lanes]

    def address(self, form: Format) -> int | None:
        """Of a C function for `call_kernel`, which takes a pointer for each port and gives the program's status.

        Each entry of a port holds a real for each lane. Past the budget there is only a slow one, for one float64.
        """
        with jit.lock:
            if form not in self._bodies:
                stored = self._cached_or_compiled(form, _bare_body, library=False)
                self._bodies[form] = jit.Library(stored[8:]) if stored else None
        if library := self._bodies[form]:
            addresses.code[address := library.address("body")] = self
            return address
        return ctypes.cast(self._callback, ctypes.c_void_p).value if form == Format() else None

    @functools.cached_property
    def _callback(self) -> Any:
        """The same for a function past the budget, by way of Python."""
        shapes, count = [*self.function.inputs.values(), *self.function.outputs.values()], len(self.function.inputs)

        def run(*pointers: Any) -> float:
            ports = [np.ctypeslib.as_array(pointer, shape) for pointer, shape in zip(pointers, shapes, strict=True)]
            try:
                self._call(*ports[:count], tuple(ports[count:]) if len(ports) > count + 1 else ports[count])
            except BaseException:  # nothing can be raised through the native caller, which stops on the status
                return math.nan
            return 0.0

        return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.POINTER(ctypes.c_double)] * len(shapes))(run)

    def _load(self, lanes: int) -> Code | None:
        stored = self._cached_or_compiled(Format(lanes), self._with_entries, library=True)
        if not stored:
            return None
        library = jit.Library(stored[8:])
        self.call = python_api.builtin(library.address("call_entry"), self.call, library)
        rows = python_api.builtin(library.address("rows_entry"), None, library)
        return Code(library, lanes, int.from_bytes(stored[:8]), rows)

    def _with_entries(self, program: Program, form: Format) -> str:
        return module_text(program, form.lanes, jit.host(), 2 * _WORK_PER_THREAD // self._work(program.operations))

    def _cached_or_compiled(self, form: Format, write: Callable[[Program, Format], str], *, library: bool) -> bytes:
        """The number of operations, then the object code; nothing for a function past the budget."""

        def compiled(program: Program) -> bytes:
            return program.operations.to_bytes(8) + jit.object_code(write(program, form), jit.host())

        purpose, budget = (form.lanes, write.__name__, python_api.FIELDS), self._lone_budget * (form.lanes == 1)
        return self.stored(purpose, compiled, form.real_bytes, library=library, budget=budget)

    def stored(
        self, purpose: object, make: Callable[[Program], bytes], real_bytes: int, *, library: bool, budget: int = 0
    ) -> bytes:
        """What `make` gives for the program, which `purpose` names in the cache; nothing past the budget."""
        budget = budget or self._budget
        program = functools.cache(lambda: self._program_within_budget(real_bytes, library, budget))
        ports = (self.function.inputs, self.function.outputs, self.function.exact)
        name = cache.key(self.identity or program(), ports, budget, purpose, real_bytes, jit.host())
        if (stored := cache.read(name)) is None:
            cache.write(name, stored := make(traced) if (traced := program()) else b"")
        return stored

    def _program_within_budget(self, real_bytes: int, library: bool, budget: int) -> Program | None:
        try:
            return self.program(real_bytes, library=library, budget=budget) if self._entries <= budget else None
        except OverBudget:
            return None

    def _call(self, *arguments: object) -> Any:
        if tracing.depth and holds_traced(arguments):
            return inline(self.function, arguments[:-1], arguments[-1])
        if any(map(is_on_device, arguments[:-1])):
            from torsor.compiler.cuda.functions import call

            return call(self, arguments[:-1], arguments[-1])
        batch = Batch(self.function, arguments[:-1], arguments[-1])
        if batch.rows:
            code = self.code(self._batch_lanes() if batch.shape else 1)
            if code is None:
                interpret(self.function, batch)
            else:
                self._run(code, batch)
        return batch.finish()

    def _batch_lanes(self) -> int:
        """A function of short rows is one chain of dependent operations, so two vectors go through it side by side."""
        shapes = [*self.function.inputs.values(), *self.function.outputs.values()]
        return jit.host().lanes * (2 if max(map(math.prod, shapes)) <= SHORT_ROW else 1)

    def _work(self, operations: int) -> int:
        return operations + 2 * self._entries + 1

    def _run(self, code: Code, batch: Batch) -> None:
        work = self._work(code.operations)
        threads = 1 if batch.rows * work < 2 * _WORK_PER_THREAD else get_threads()
        threads = max(1, min(threads, batch.rows * work // _WORK_PER_THREAD))
        step = min(_WORK_PER_TASK // work, batch.rows if threads == 1 else batch.rows // (_TASKS_PER_THREAD * threads))
        if batch.copies_inputs:
            step = min(step, _COPIED_ENTRIES_PER_TASK // (self._entries + 1))
        step += code.lanes - step % code.lanes

        def run(start: int) -> int:
            stop = min(start + step, batch.rows)
            scratch = np.empty(scratch_size(self._entries, code.lanes))
            failed = code.rows(*batch.inputs(start, stop), *batch.outputs(start, stop), scratch, stop - start)
            return failed if failed < 0 else failed + start * STATUS_LIMIT

        for failed in map_tasks(run, range(0, batch.rows, step), threads):
            if failed >= 0:
                row, status = divmod(failed, STATUS_LIMIT)
                raise batch.error(row, self.failed_check(status))

    @functools.cached_property
    def _checks(self) -> list[Check]:
        """Traced again on the first failure, so that cached code need not carry its messages."""
        return self.program().checks

    def failed_check(self, status: int) -> TorsorError | None:
        if not status:
            return None
        _, message, error = self._checks[-status]
        return error(message)
