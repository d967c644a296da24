"""Users' own functions as kernels."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from torsor.compiler.batch import Overflow
from torsor.compiler.graph import OverBudget
from torsor.compiler.kernel import BUDGET, Kernel
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar
from torsor.compiler.tape import Tape
from torsor.compiler.traced_array import from_entries, numbers_of, objects, tracing
from torsor.core.arrays import Shape
from torsor.core.errors import TorsorError, listing, unknown_name, warn
from torsor.core.limits import checked_count

_MOST_NODES = 3_000_000  # about a gigabyte of trace
_TOO_LARGE = f"the function takes more than {_MOST_NODES:,} operations; compile one step of it, and loop in Python"
_UNDEFINED = (
    "is not finite{}: it overflows, or the function divides by zero, inverts a singular matrix, or takes a root, "
    "logarithm or power where that has no value or no slope, as a norm has none at zero; guard that with torsor.where"
)


class Compiled:
    """A function as one batched kernel. Its arguments take leading batch axes, which broadcast. It pickles."""

    def __init__(
        self, tape: Tape, inputs: dict[str, Shape], shapes: list[Shape], as_tuple: bool, name: str = "function"
    ) -> None:
        self._name = name
        self._tape, self._inputs, self._shapes, self._as_tuple = tape, inputs, shapes, as_tuple
        self._jacobians: dict[str, Compiled] = {}
        outputs = {f"result {index}" if as_tuple else "the result": shape for index, shape in enumerate(shapes)}
        self._kernel = Kernel(Function(functools.partial(_replayed, tape), inputs, outputs))

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._tape, self._inputs, self._shapes, self._as_tuple, self._name)

    def __repr__(self) -> str:
        return f"<Compiled function of {', '.join(self._inputs)}>"

    def __call__(self, /, *arguments: Any, out: Any = None, **named: Any) -> Any:
        if named or len(arguments) != len(self._inputs):
            rest = list(self._inputs)[len(arguments) :]
            if set(named) != set(rest) or len(arguments) > len(self._inputs):
                raise TorsorError(f"the compiled function takes {listing(self._inputs)}, each once")
            arguments = (*arguments, *(named[name] for name in rest))
        try:
            if self._as_tuple and len(self._shapes) == 1:
                return (self._kernel.call(*arguments, out and out[0]),)
            return self._kernel.call(*arguments, out)
        except Overflow as error:  # of a user's function, that is the least likely cause
            row = str(error).partition(f"rescale {', '.join(self._inputs)}")[2]
            raise Overflow(f"a result {_UNDEFINED.format(row)}") from None

    def jacobian(self, argument: str | int = 0) -> Compiled:
        """The function of the same arguments that gives the exact derivative by one, named or by position.

        Each result has that result's shape, followed by the argument's. Take it twice for a Hessian.
        """
        names = list(self._inputs)
        if not isinstance(argument, str):
            argument = names[checked_count("argument", argument, least=0, most=len(names) - 1)]
        if argument not in names:
            raise unknown_name("argument", argument, names)
        if argument not in self._jacobians:
            try:
                tape = self._tape.derivative(names.index(argument), _MOST_NODES)
            except OverBudget:
                raise TorsorError(_TOO_LARGE) from None
            shapes = [shape + self._inputs[argument] for shape in self._shapes]
            jacobian = Compiled(tape, self._inputs, shapes, self._as_tuple, f"{self._name}_by_{argument}")
            jacobian._warn_if_interpreted(f"the Jacobian of {self._name!r} by {argument}")
            self._jacobians[argument] = jacobian
        return self._jacobians[argument]

    @functools.cached_property
    def _gradients(self) -> Compiled:
        """Of a function that gives one number: its gradient by each argument, in reverse mode."""
        tape = Tape.of(lambda *inputs: self._tape.pullback(inputs, [[1]]), self._tape.sizes)
        gradients = Compiled(tape, self._inputs, list(self._inputs.values()), True, f"{self._name}_gradients")
        gradients._warn_if_interpreted(f"the gradient of {self._name!r}")
        return gradients

    def _warn_if_interpreted(self, what: str) -> None:
        if not self._fits_budget():
            warn(
                f"{what} is too large to compile, with {len(self._tape.nodes):,} operations and "
                f"{self._kernel.function.entries:,} numbers in and out, where the limit for each is {BUDGET:,}. It "
                "runs in Python instead, which is far slower. Compile it in parts, or for "
                "derivatives of the dynamics call torsor's own, such as constrained_dynamics_derivatives"
            )

    def _fits_budget(self) -> bool:
        """The kernel's graph is the tape, any unused inputs and three nodes a check. Near the limit, it is traced."""
        entries = self._kernel.function.entries
        if len(self._tape.nodes) + entries + 3 * len(self._tape.checks) < 0.8 * BUDGET:
            return True
        if entries > BUDGET:
            return False
        try:
            self._kernel.program()
        except OverBudget:
            return False
        return True


def _replayed(tape: Tape, *inputs: Any) -> Any:
    results = tape.replay([each if isinstance(each, list) else [each] for each in inputs])
    return tuple(results) if len(results) > 1 else results[0]


def _shape(name: str, shape: Any) -> Shape:
    lengths = shape if isinstance(shape, tuple | list) else (shape,)
    return tuple(checked_count(f"the shape of {name}", length, least=0, most=_MOST_NODES) for length in lengths)


def _argument_names(function: Callable[..., Any], count: int) -> list[str]:
    """Of the positional arguments, and at least `count` of them."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        parameters = {}.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [*names, *(f"argument {index}" for index in range(len(names), count))]


def compile(function: Callable[..., Any], /, *shapes: int | Shape, **named_shapes: int | Shape) -> Compiled:
    """Trace a function once, and compile all of it, with the dynamics that it calls, into one kernel.

    Give each argument's shape without batch axes, by position or by name: a length, a tuple, or () for one number. The
    function gets arrays that work with NumPy and torsor, and returns an array or a tuple of them. Whatever else it
    reads is fixed as it is now. It cannot branch on its arguments; use `where`. One that is too large for machine
    code runs in Python, with a warning.
    """
    if not callable(function) or not (shapes or named_shapes):
        raise TorsorError("compile takes a function and its arguments' shapes, as in compile(f, q=model.nq, gain=())")
    declared = _argument_names(function, len(shapes))
    given = dict(zip(declared, shapes, strict=False))
    given |= {name: named_shapes[name] for name in (*declared, *named_shapes) if name in named_shapes}
    inputs = {name: _shape(name, shape) for name, shape in given.items()}
    try:
        inspect.signature(function).bind(*shapes, **named_shapes)
    except TypeError as error:
        raise TorsorError(f"the shapes do not fit the function's arguments: {error}") from None
    except ValueError:
        pass  # it has no signature to check
    returned: list[Any] = []

    def flat(*entries: Sequence[Scalar]) -> list[list[Scalar]]:
        arrays = {name: from_entries(each, shape) for (name, shape), each in zip(inputs.items(), entries, strict=True)}
        returned.append(
            function(*list(arrays.values())[: len(shapes)], **{name: arrays[name] for name in named_shapes})
        )
        return [numbers_of(result) for result in _results(returned[0])]

    tracing.depth += 1
    try:
        tape = Tape.of(flat, [math.prod(shape) for shape in inputs.values()], _MOST_NODES)
    except OverBudget:
        raise TorsorError(_TOO_LARGE) from None
    except ValueError as error:  # NumPy hides why a traced value does not fit into an array of floats
        if isinstance(error.__cause__, TorsorError) and not isinstance(error, TorsorError):
            raise error.__cause__.with_traceback(error.__traceback__) from None
        raise
    finally:
        tracing.depth -= 1
    result_shapes = [objects(result).shape for result in _results(returned[0])]
    own_name = str(getattr(function, "__name__", "function")).replace("<lambda>", "function")
    compiled = Compiled(tape, inputs, result_shapes, isinstance(returned[0], tuple), own_name)
    compiled._warn_if_interpreted(repr(own_name))
    return compiled


def _results(returned: Any) -> tuple[Any, ...]:
    if returned is None or (isinstance(returned, tuple) and not returned):
        raise TorsorError("the function returns nothing; it must return an array, or a tuple of them")
    return returned if isinstance(returned, tuple) else (returned,)
