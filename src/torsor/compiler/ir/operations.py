"""The operations of a procedure, beyond the arithmetic of the expression graph.

A node is `(operation, *operands)`, as in the graph, and is computed once where it stands in a list of statements.
Control flow is structured: `If`, `Loop`, and a `Scope` that an `Exit` leaves. A value never outlives the branch or
scope that computed it, except through a `Variable`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from torsor.compiler.graph import CONDITIONS, Node, Ref
from torsor.compiler.ir.layout import Address, Stored

Statements = list[int]  # indices of nodes
Kind = type  # of a value: float, int, bool or Address

TRUE = "true"
INTEGER_ARITHMETIC = ("iadd", "isub", "imul", "idiv", "imod", "iand", "ior", "ixor", "ishr", "imin", "imax")
INTEGER_COMPARISONS = ("ilt", "ile", "ieq", "ibelow")
LOWEST = "lowest"  # of an integer among the running lanes
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*INTEGER_ARITHMETIC, "iselect", "to_integer", "to_bits", LOWEST), int),
    **dict.fromkeys((*CONDITIONS, *INTEGER_COMPARISONS, TRUE), bool),
}


class NotationError(Exception):
    """A procedure that the compiler cannot read, or cannot run in lanes. It is a fault of the source."""


@dataclass(frozen=True, slots=True)
class Whole:
    """An integer constant."""

    value: int


@dataclass(frozen=True, slots=True)
class Parameter:
    index: int
    kind: Kind
    shared: bool  # whether it is the same in all lanes


@dataclass(frozen=True, slots=True)
class Member:
    """The address of a field, from that of its record."""

    record: Stored
    name: str


@dataclass(frozen=True, slots=True)
class ItemAddress:
    """The address of an item, from that of the first and an index."""

    item: Stored


@dataclass(frozen=True, slots=True)
class Slot:
    """One number of what an address holds. Slots with different tags never overlap."""

    stored: Stored  # of the number itself
    entry: int
    tag: str


@dataclass(frozen=True, slots=True)
class Load:
    slot: Slot
    epoch: int  # loads are one node only while nothing can have been stored between them


@dataclass(frozen=True, slots=True)
class Store:
    """Of the second operand at the first."""

    slot: Slot


@dataclass(frozen=True, slots=True)
class Prefetch:
    """Of the operand's address. It changes nothing but the time."""


@dataclass(frozen=True, slots=True)
class MarkPresent:
    """Store which lanes are running, for a `Masked` record."""

    slot: Slot


@dataclass(frozen=True, slots=True)
class IsPresent:
    slot: Slot
    epoch: int


@dataclass(frozen=True, slots=True)
class Resize:
    """Of the buffer at the first operand. With `poison`, new items are filled with NaN and -1."""

    item: Stored
    poison: bool


@dataclass(frozen=True, slots=True)
class Guard:
    """Stop the whole run with this message unless the operand holds."""

    message: str


@dataclass(eq=False, slots=True)
class Variable:
    """What carries a value out of an `If` or a `Scope`, or round a `Loop`."""

    kind: Kind
    fault: str = ""  # why it must not be read, if the paths that meet here disagree about its type


@dataclass(frozen=True, slots=True)
class Assign:
    variable: Variable


@dataclass(frozen=True, slots=True)
class Read:
    variable: Variable


@dataclass(eq=False, slots=True)
class If:
    then: Statements = field(default_factory=list)
    otherwise: Statements = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Scope:
    body: Statements = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Loop:
    """It repeats until an `Exit` leaves a scope around it."""

    body: Statements = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Exit:
    scope: Scope


@dataclass(eq=False, slots=True)
class Procedure:
    """A function of the source, for one signature."""

    name: str
    lane_by_lane: bool
    parameters: list[Parameter]
    nodes: list[Node]
    body: Statements
    results: list[Ref]
    places: dict[int, str]  # the file and line of the nodes that a target might refuse
    may_be_inlined: bool = True


@dataclass(frozen=True, slots=True)
class Call:
    procedure: Procedure


@dataclass(frozen=True, slots=True)
class Returned:
    """One of the values that a `Call`, its operand, gave."""

    index: int
    kind: Kind


@dataclass(frozen=True, slots=True)
class CallKernel:
    """Of the kernel at the address that the first operand holds, on the others. It computes every lane."""


@dataclass(frozen=True, slots=True)
class CallEntry:
    """Of another unit's entry, at the address that the first operand holds. The rest are its records."""


EFFECTS = (Store, Prefetch, MarkPresent, Resize, Guard, If, Scope, Loop, Exit, Call, CallKernel, CallEntry)


def is_constant(node: Node) -> bool:
    """Such a node stands in no list of statements."""
    return node[0] in ("const", TRUE) or type(node[0]) is Whole


def kind_of(node: Node) -> Kind:
    operation = node[0]
    match operation:
        case str():
            return _KINDS.get(operation, float)
        case Parameter(kind=kind) | Returned(kind=kind) | Read(Variable(kind=kind)) | Load(Slot(Stored(kind=kind))):
            return kind
        case Member() | ItemAddress():
            return Address
        case IsPresent():
            return bool
        case Whole():
            return int
    return float


def bodies_of(operation: Any) -> tuple[Statements, ...]:
    if type(operation) is If:
        return operation.then, operation.otherwise
    return (operation.body,) if type(operation) in (Scope, Loop) else ()
