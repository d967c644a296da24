"""The marks that tell the reader which functions branch on their data, and the few calls that it knows by name.

A marked function stays an ordinary Python function, and on plain records it computes what its compiled forms do.
"""

import enum
from collections.abc import Callable
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])


class Mark(enum.Enum):
    PROCEDURE = enum.auto()
    LANE_BY_LANE = enum.auto()
    INLINE = enum.auto()


MARKS: dict[Callable[..., Any], Mark] = {}


def procedure(function: Marked) -> Marked:
    """Compiled once, and called. In lanes its numbers may differ by lane, unless they are annotated as `Shared`."""
    MARKS[function] = Mark.PROCEDURE
    return function


def lane_by_lane(function: Marked) -> Marked:
    """A procedure for work whose indices differ from world to world, such as a search. Each lane runs it in turn.

    So does everything that it calls. It may use shared memory as its work space.
    """
    MARKS[function] = Mark.LANE_BY_LANE
    return function


def inline(function: Marked) -> Marked:
    """Read anew wherever it is called. It may be a generator, for a `for` statement to run."""
    MARKS[function] = Mark.INLINE
    return function


def lowest(index: int) -> int:
    """The least of this integer among the lanes that are running; for one world, the integer itself.

    It lets lanes walk sorted lists together: those that are at the lowest entry take their turn, with a shared index.
    """
    return index


def prefetch(span: Any, index: int) -> None:
    """Ask the CPU to fetch an item that will be needed soon. The index may be out of range."""


def call_entry(address: int, *records: Any) -> None:
    """Run another unit's entry, at `Build.address`, on records or on the addresses of `Memory`s in the same format.

    So code that few scenes need is compiled only for those. It runs in every lane, whichever are running here.
    """
    raise NotImplementedError("only compiled code can call an entry by its address")


def call_kernel(address: int, *ports: Any) -> float:
    """Run the kernel at `Kernel.address` on slices of spans of reals. Gives its status, which is 0 unless it failed.

    A kernel computes every lane, running or not, so its outputs must be work space.
    """
    raise NotImplementedError("only compiled code can call a kernel by its address")
