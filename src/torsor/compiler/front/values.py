"""A value of the source as its form and its numbers, to pass it to a procedure or to merge it where paths meet."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from torsor.compiler.front.references import Reference, ref_as, reference, traced
from torsor.compiler.graph import Condition, Expr, Ref
from torsor.compiler.ir.builder import Builder, Integer
from torsor.compiler.ir.layout import Address, Stored
from torsor.compiler.ir.operations import Kind
from torsor.compiler.ir.records import NUMBERS, VALUE_TYPES
from torsor.compiler.width import ByWidth

_NUMBER_KINDS: dict[type, Kind] = {Expr: float, float: float, Integer: int, int: int, Condition: bool, bool: bool}
_NUMBER_KINDS[ByWidth] = float


class Tuple(NamedTuple):
    """The form of a tuple."""

    kind: type
    parts: tuple[Any, ...]


class Known(NamedTuple):
    """The form of a value that only exists while the source is read, such as None or a function."""

    value: Any


Form = Any  # float, int, bool, a value type, the `Stored` of a reference, a `Tuple` or a `Known`


def form_of(value: Any) -> Form:
    if type(value) in _NUMBER_KINDS:
        return _NUMBER_KINDS[type(value)]
    if type(value) in VALUE_TYPES:
        return type(value)
    if isinstance(value, Reference):
        return value._stored
    if isinstance(value, tuple):
        return Tuple(type(value), tuple(map(form_of, value)))
    return Known(value)


def common_form(a: Form, b: Form) -> Form | None:
    """The form that holds both, where an integer may become a real; None if there is none."""
    if type(a) is Tuple and type(b) is Tuple and a.kind is b.kind and len(a.parts) == len(b.parts):
        parts = tuple(map(common_form, a.parts, b.parts))
        return None if None in parts else Tuple(a.kind, parts)
    if type(a) is Known or type(b) is Known:
        return a if type(a) is type(b) and a.value is b.value else None
    if a in (int, float) and b in (int, float) and a is not b:
        return float
    return a if type(a) is type(b) and a == b else None


def kinds_of(form: Form) -> list[Kind]:
    if type(form) is Tuple:
        return [kind for part in form.parts for kind in kinds_of(part)]
    if type(form) is Known:
        return []
    if type(form) is Stored:
        return [Address]
    return [form] if form in NUMBERS else [float] * math.prod(VALUE_TYPES[form].shape)


def numbers_of(value: Any) -> list[Any]:
    """In the order of `kinds_of`. A reference stands for its address."""
    if type(value) in _NUMBER_KINDS or isinstance(value, Reference):
        return [value]
    if type(value) in VALUE_TYPES:
        return list(VALUE_TYPES[type(value)].entries(value))
    return [number for part in value for number in numbers_of(part)] if isinstance(value, tuple) else []


def ref_of(graph: Builder, kind: Kind, number: Any) -> Ref:
    return number._address if kind is Address else ref_as(graph, kind, number)


def refs_of(graph: Builder, form: Form, value: Any) -> list[Ref]:
    return [ref_of(graph, kind, number) for kind, number in zip(kinds_of(form), numbers_of(value), strict=True)]


def number_at(graph: Builder, kind: Kind, ref: Ref) -> Any:
    """An address stays a bare reference until `assemble` gives it its type."""
    return Reference(graph, ref, None) if kind is Address else traced(graph, kind, ref)  # type: ignore[arg-type]


def assemble(form: Form, numbers: Sequence[Any]) -> Any:
    return _assemble(form, iter(numbers))


def _assemble(form: Form, numbers: Iterator[Any]) -> Any:
    if type(form) is Tuple:
        parts = [_assemble(part, numbers) for part in form.parts]
        return tuple(parts) if form.kind is tuple else form.kind(*parts)
    if type(form) is Known:
        return form.value
    if type(form) is Stored:
        bare = next(numbers)
        return reference(bare._graph, bare._address, form)
    return next(numbers) if form in NUMBERS else VALUE_TYPES[form].build([next(numbers) for _ in kinds_of(form)])


def identity_of(number: Any) -> tuple[Any, ...]:
    """Equal for two numbers exactly if they are the same one. The last entry is the node's reference, or -1."""
    if isinstance(number, Reference):
        return Address, number._address
    return (type(number), number.ref) if hasattr(number, "ref") else (type(number), number, -1)
