"""Records and sequences while a procedure is read. Using one adds loads and stores to the procedure."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from torsor.compiler.graph import Condition, Expr, Ref
from torsor.compiler.ir.builder import Builder, Integer
from torsor.compiler.ir.layout import HEADER, Address, Storage, Stored, header_tag
from torsor.compiler.ir.operations import (
    IsPresent,
    ItemAddress,
    Kind,
    Load,
    MarkPresent,
    Member,
    NotationError,
    Prefetch,
    Resize,
    Slot,
    Store,
)
from torsor.compiler.ir.records import NUMBERS, POINTER, VALUE_TYPES, Masked, fields_of, is_record, item_of

_TRACED: dict[Kind, Any] = {float: Expr, int: Integer, bool: Condition}
_POINTER_SLOT = Slot(Stored(Address, Storage.SINGLE), 0, "pointer")
_LONGEST = 1 << 40  # items of a buffer


def traced(graph: Builder, kind: Kind, ref: Ref) -> Any:
    return _TRACED[kind](graph, ref)


def ref_as(graph: Builder, kind: Kind, value: Any) -> Ref:
    """A number, converted to this kind if nothing is lost."""
    if kind is float and type(value) is not Condition:
        return graph.ref(value)
    if kind is int and type(value) is not Expr and not isinstance(value, float):
        return graph.integer(value)
    if kind is bool and type(value) in (Condition, bool):
        return graph.truth(value)
    raise NotationError(f"expected {kind.__name__}, got {type(value).__name__}")


class Reference:
    """The address of a record or a sequence. Its attributes have names that no field has."""

    __slots__ = ("_address", "_graph", "_stored")
    _address: Ref
    _graph: Builder
    _stored: Stored

    def __init__(self, graph: Builder, address: Ref, stored: Stored) -> None:
        for name, value in (("_graph", graph), ("_address", address), ("_stored", stored)):
            object.__setattr__(self, name, value)


def reference(graph: Builder, address: Ref, stored: Stored) -> Reference:
    return (RecordReference if is_record(stored.kind) else SequenceReference)(graph, address, stored)


def _slots(stored: Stored, tag: str) -> list[Slot]:
    if stored.kind not in VALUE_TYPES:
        return [Slot(stored, 0, tag)]
    return [Slot(Stored(float, stored.storage), k, tag) for k in range(math.prod(VALUE_TYPES[stored.kind].shape))]


def _read(graph: Builder, address: Ref, stored: Stored, tag: str) -> Any:
    if stored.kind not in NUMBERS and stored.kind not in VALUE_TYPES:
        return reference(graph, address, stored)
    slots = _slots(stored, tag)
    numbers = [traced(graph, slot.stored.kind, graph.intern((Load(slot, graph.epoch), address))) for slot in slots]
    return VALUE_TYPES[stored.kind].build(numbers) if stored.kind in VALUE_TYPES else numbers[0]


def _write(graph: Builder, address: Ref, stored: Stored, tag: str, value: Any) -> None:
    if is_record(stored.kind):
        target = RecordReference(graph, address, stored)
        for name, field in [(name, getattr(value, name)) for name in fields_of(stored.kind)]:
            setattr(target, name, field)
        return
    if stored.kind not in NUMBERS and type(value) is not stored.kind:
        raise NotationError(f"{tag} cannot hold a {type(value).__name__}")
    numbers = VALUE_TYPES[stored.kind].entries(value) if stored.kind in VALUE_TYPES else [value]
    for slot, number in zip(_slots(stored, tag), numbers, strict=True):
        graph.effect(Store(slot), address, ref_as(graph, slot.stored.kind, number))


class RecordReference(Reference):
    __slots__ = ()

    def _member(self, name: str) -> tuple[Ref, Stored, str]:
        record = self._stored
        if name not in fields_of(record.kind):
            raise AttributeError(f"{record.kind.__name__} has no field {name!r}")
        address = self._graph.intern((Member(record, name), self._address))
        return address, record.field(name), f"{record.kind.__name__}.{name}"

    def __getattr__(self, name: str) -> Any:
        address, stored, tag = self._member(name)
        if POINTER in fields_of(self._stored.kind)[name].marks:
            address = self._graph.intern((Load(_POINTER_SLOT, 0), address))
        return _read(self._graph, address, stored, tag)

    def __setattr__(self, name: str, value: Any) -> None:
        _write(self._graph, *self._member(name), value)

    def _presence(self) -> tuple[Slot, Ref]:
        address, stored, tag = self._member("present")
        return Slot(stored, 0, tag), address


class Counted(NamedTuple):
    """What a `for` statement runs over at run time. `visit(index)` gives the item, and whether this world has it."""

    start: Any
    stop: Any
    step: int
    visit: Callable[[Any], tuple[Any, Any]]
    first_address: Callable[[], Ref] | None = None  # of a slice

    def __getitem__(self, _: Any) -> NoReturn:
        raise NotationError("a slice can be looped over or passed to a kernel, but not indexed; index its span")


class SequenceReference(Reference):
    """A `Span` or a `Buffer`."""

    __slots__ = ()

    @property
    def _tag(self) -> str:
        return f"item of {item_of(self._stored.kind).__name__}"

    def _header(self, name: str) -> tuple[Slot, Ref]:
        slot = Slot(HEADER.field(name), 0, header_tag(name, self._stored.item))
        return slot, self._graph.intern((Member(HEADER, name), self._address))

    def _load_header(self, name: str) -> Ref:
        slot, address = self._header(name)
        return self._graph.intern((Load(slot, self._graph.epoch), address))

    def length(self) -> Integer:
        return Integer(self._graph, self._load_header("size"))

    def _element(self, index: Any) -> Ref:
        first = self._load_header("data")
        return self._graph.intern((ItemAddress(self._stored.item), first, self._graph.integer(index)))

    def _checked_element(self, index: Any) -> Ref:
        self._graph.check(lambda: (index >= 0) & (index < self.length()), "an index is out of range")
        return self._element(index)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.counted(index.start, index.stop)
        return _read(self._graph, self._checked_element(index), self._stored.item, self._tag)

    def __setitem__(self, index: Any, item: Any) -> None:
        _write(self._graph, self._checked_element(index), self._stored.item, self._tag, item)

    def prefetch(self, index: Any) -> None:
        self._graph.append((Prefetch(), self._element(index)))

    def __iter__(self) -> Any:
        raise NotationError("only a `for` statement in a marked function can run over a span")

    def counted(self, start: Any = None, stop: Any = None) -> Counted:
        start, stop = 0 if start is None else start, self.length() if stop is None else stop

        def visit(index: Any) -> tuple[Any, Any]:
            item = self[index]
            if not self._is_masked():
                return item, True
            slot, address = item._presence()
            return item, Condition(self._graph, self._graph.intern((IsPresent(slot, self._graph.epoch), address)))

        def first_address() -> Ref:
            self._graph.check(
                lambda: (start >= 0) & (start <= stop) & (stop <= self.length()), "a slice is out of range"
            )
            return self._element(start)

        return Counted(start, stop, 1, visit, first_address)

    def _is_masked(self) -> bool:
        return is_record(item := item_of(self._stored.kind)) and issubclass(item, Masked)

    def resize(self, size: Any) -> None:
        graph = self._graph
        graph.check(lambda: (size >= 0) & (size < _LONGEST), "a buffer's size is impossible")
        graph.effect(Resize(self._stored.item, poison=graph.checked), self._address, graph.integer(size))

    def clear(self) -> None:
        slot, address = self._header("size")
        self._graph.effect(Store(slot), address, self._graph.integer(0))

    def push(self) -> Any:
        self.resize((index := self.length()) + 1)
        item = self[index]
        if self._is_masked():
            slot, address = item._presence()
            self._graph.effect(MarkPresent(slot), address)
        return item

    def append(self, item: Any) -> None:
        self.resize((index := self.length()) + 1)
        self[index] = item

    def swap(self, other: SequenceReference) -> None:
        for name in fields_of(HEADER.kind):
            mine, theirs = self._load_header(name), other._load_header(name)
            for sequence, value in ((self, theirs), (other, mine)):
                slot, address = sequence._header(name)
                self._graph.effect(Store(slot), address, value)
