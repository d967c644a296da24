"""Calls a function of the any-scalar types on arrays: it unpacks the arguments into entries, and packs the results."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torsor.compiler.batch import Batch
from torsor.compiler.interpreter import interpret
from torsor.compiler.program import Function, Ports
from torsor.compiler.traced_array import holds_traced, inline, tracing
from torsor.core.arrays import Array, Shape
from torsor.core.errors import TorsorError
from torsor.spatial.views import symbolic

Values = Any  # an array, anything that `np.asarray` takes, or SymPy values
Out = Array | None
Outs = tuple[Array, ...] | None


class Argument(NamedTuple):
    """The shape of one item of an argument, and how its name and flat entries become the value that a body takes."""

    shape: Shape
    read: Callable[[str, Any], Any] = lambda name, entries: entries


def evaluate(body: Callable[..., Any], results: Ports, out: Out | Outs, /, **arguments: tuple[Values, Argument]) -> Any:
    """`body` on every row of the broadcast arguments. It takes them in order, and returns `results` as iterables."""
    readers = {name: reader for name, (_, reader) in arguments.items()}
    values = [value for value, _ in arguments.values()]

    def on_entries(*entries: Any) -> Any:
        return body(*(reader.read(name, each) for (name, reader), each in zip(readers.items(), entries, strict=True)))

    function = Function(on_entries, {name: reader.shape for name, reader in readers.items()}, results)
    if tracing.depth and holds_traced(values):
        return inline(function, values, out)
    if not any(map(symbolic.holds_symbols, values)):
        batch = Batch(function, values, out)
        interpret(function, batch)
        return batch.finish()
    if out is not None:
        raise TorsorError("out cannot hold SymPy values; leave it out")
    return symbolic.evaluate(function, values)
