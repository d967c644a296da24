"""What a procedure that is differentiated can say about its derivative. These work only on traced values."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from torsor.compiler.front.marks import Marked, procedure
from torsor.compiler.front.references import reference
from torsor.compiler.graph import Expr
from torsor.compiler.ir.builder import Integer
from torsor.compiler.ir.layout import Storage, Stored
from torsor.compiler.ir.records import VALUE_TYPES, fields_of

Value = TypeVar("Value")

VALUE_OF, RELINKED, AMBIENT = "value_of", "relinked", "ambient"  # operations that the rewriting replaces
UNDIFFERENTIATED: set[Callable[..., Any]] = set()
CONSTANT: set[Callable[..., Any]] = set()


def undifferentiated(function: Marked) -> Marked:
    """A procedure that is compiled as it stands, with all that it calls. Its arguments and results are plain values.

    It sees memory as it is: whatever it computes with must have been through `forget_cells`.
    """
    UNDIFFERENTIATED.add(function)
    return procedure(function)


def constant(function: Marked) -> Marked:
    """A procedure that may read reals with cells, and whose own arithmetic gives plain values."""
    CONSTANT.add(function)
    return procedure(function)


def _on_entries(operation: Callable[..., Any], first: Any, *others: Any) -> Any:
    if (kind := VALUE_TYPES.get(type(first))) is None:
        return operation(first, *others)
    return kind.build([*map(operation, *map(kind.entries, (first, *others)))])


def value_of(x: Value) -> Value:
    """The same real, vector or matrix, as a constant."""
    value: Value = _on_entries(lambda each: each.graph.apply(VALUE_OF, each) if type(each) is Expr else each, x)
    return value


def with_value(x: Any, value: Value) -> Value:
    """It has the derivative of x, and exactly this value."""
    result: Value = value_of(value) + (x - value_of(x))
    return result


def _real_fields(record: Any) -> list[str]:
    fields = fields_of(record._stored.kind).items()
    return [name for name, (kind, _) in fields if kind is float or kind in VALUE_TYPES]


def forget_cells(record: Any) -> SimpleNamespace:
    """Leave plain values in a record's own reals. Gives a copy of them as they were, for use in the same procedure."""
    before = {name: getattr(record, name) for name in _real_fields(record)}
    for name, value in before.items():
        setattr(record, name, value_of(value))
    return SimpleNamespace(**before)


def recall_cells(record: Any, copy: Any) -> None:
    """Undo `forget_cells` from a copy that was taken before it, for the reals that have not changed since."""
    for name in _real_fields(record):
        now, before = getattr(record, name), getattr(copy, name)
        setattr(record, name, _on_entries(lambda x, old: x.graph.apply(RELINKED, x, old), now, before))


def ambient(record: type[Value], near: Any) -> Value:
    """The first argument of the unit's entry, from any depth of calls. `near` is any record at hand."""
    graph = near._graph
    found: Any = reference(graph, graph.append((AMBIENT,)), Stored(record, Storage.SINGLE))
    return found  # type: ignore[no-any-return]


def bits_of(x: Any) -> int:
    bits: Any = Integer(x.graph, x.graph.intern(("to_bits", x.ref)))
    return bits  # type: ignore[no-any-return]


def real_of(bits: Any) -> float:
    real: Any = Expr(bits.graph, bits.graph.intern(("from_bits", bits.ref)))
    return real  # type: ignore[no-any-return]
