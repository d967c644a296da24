"""The data that procedures work on: records, and the sequences that hold them. All of it also works in plain Python.

Code is written for one world. Where several worlds run in SIMD lanes, each field holds a value for every lane, unless
it is marked otherwise:

- `Shared[T]` is stored once for all lanes: constants, and the indices that give a table its structure. Only a value
  that is the same in all lanes can be stored there, and that happens if any lane gets to the assignment.
- `Separate[T]` is stored once for each lane, so each world's buffers have a length of their own. Only a procedure that
  runs `lane_by_lane` can reach it.
- `Unmasked[T]` is work space. An assignment may also overwrite the lanes that are not running, which is quicker.
- `Pointer[T]` is a record that is stored elsewhere. Python sets it, and procedures only follow it.

A mark holds for everything inside the field, too.
"""

from __future__ import annotations

import copy
import functools
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, overload

from torsor.compiler.scalar import Scalar

Item = TypeVar("Item")

SHARED, SEPARATE, UNMASKED, POINTER = "shared", "separate", "unmasked", "pointer"
Shared = Annotated[Item, SHARED]
Separate = Annotated[Item, SEPARATE]
Unmasked = Annotated[Item, UNMASKED]
Pointer = Annotated[Item, POINTER]

NUMBERS = (float, int, bool)


class ValueType(NamedTuple):
    shape: tuple[int, ...]
    build: Callable[[Sequence[Scalar]], Any]
    entries: Callable[[Any], Iterable[Scalar]]


VALUE_TYPES: dict[type, ValueType] = {}


def value_type(
    kind: type,
    shape: tuple[int, ...],
    build: Callable[[Sequence[Scalar]], Any],
    entries: Callable[[Any], Iterable[Scalar]] = iter,
) -> None:
    """Let procedures store, pass and merge an immutable any-scalar class that is `shape` reals, such as a vector."""
    VALUE_TYPES[kind] = ValueType(shape, build, entries)


class Field(NamedTuple):
    kind: Any
    marks: frozenset[str]


def field_from(annotation: Any) -> Field:
    if typing.get_origin(annotation) is Annotated:
        kind, *marks = typing.get_args(annotation)
        return Field(kind, frozenset(marks))
    return Field(annotation, frozenset())


@functools.cache
def fields_of(record: type) -> dict[str, Field]:
    return {name: field_from(hint) for name, hint in typing.get_type_hints(record, include_extras=True).items()}


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Record)


def item_of(kind: Any) -> Any:
    """The item type of a span or a buffer, or None for any other type."""
    origin = typing.get_origin(kind)
    return typing.get_args(kind)[0] if isinstance(origin, type) and issubclass(origin, Span) else None


def zero_of(kind: Any) -> Any:
    if kind in VALUE_TYPES:
        return VALUE_TYPES[kind].build([0.0] * functools.reduce(int.__mul__, VALUE_TYPES[kind].shape))
    return kind(item_of(kind)) if item_of(kind) else kind()


class Record:
    """Its annotations are its fields: float, int, bool, value types, other records, spans and buffers.

    Procedures hold a record by reference. Assigning one to a field or to an item copies its contents.
    """

    @classmethod
    def _fields(cls) -> dict[str, Field]:
        record: type = cls
        return fields_of(record)

    def __init__(self) -> None:
        fields = self._fields().items()
        vars(self).update({name: zero_of(kind) for name, (kind, marks) in fields if POINTER not in marks})

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Record) and POINTER not in self._fields()[name].marks:
            vars(getattr(self, name)).update(copy.deepcopy(vars(value)))
        else:
            vars(self)[name] = value


class Constant(Record):
    """A record that is only read once it has been prepared, like all that it leads to. A GPU stores it once."""


class Span(Generic[Item]):
    """A sequence whose length and memory Python decides. In lanes, an index must be the same in all of them.

    A loop over it, or over a slice of it, visits the items that there were when the loop began.
    """

    def __init__(self, item: type[Item], size: int = 0) -> None:
        self._item = item
        self._items: list[Item] = [zero_of(item) for _ in range(size)]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Item]:
        return (self._items[index] for index in range(len(self._items)))

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return self._items[index]

    def __setitem__(self, index: int, item: Item) -> None:
        if isinstance(item, Record):
            vars(self._items[index]).update(copy.deepcopy(vars(item)))
        else:
            self._items[index] = item


class Buffer(Span[Item]):
    """A sequence that procedures can grow. Lanes share its length. Growing moves its items, so references to them end.

    Its items hold no buffers of their own.
    """

    def resize(self, size: int) -> None:
        """Items below the old size are kept. The rest must be assigned before they are read."""
        self._items = self._items[:size] + [zero_of(self._item) for _ in range(size - len(self._items))]

    def clear(self) -> None:
        self.resize(0)

    def push(self) -> Item:
        """Add a record at the end, and give it. Its fields must be assigned before they are read."""
        self.resize(len(self) + 1)
        return self._items[-1]

    def append(self, item: Item) -> None:
        self.resize(len(self) + 1)
        self[len(self) - 1] = item

    def swap(self, other: Buffer[Item]) -> None:
        """Exchange contents, without copying."""
        self._items, other._items = other._items, self._items


class Masked(Record):
    """A record that remembers which lanes pushed it onto its buffer. A loop over that buffer runs in those lanes.

    So each world sees its own items in its own order, while the lanes share the memory and the arithmetic. The buffer's
    length counts every lane's items: it may place things, but must not decide a result. Clearing the buffer clears it
    for all lanes, so it is work space, which is filled and used by the lanes that cleared it.
    """

    present: Unmasked[bool]
