"""What the page asks of its server, as JSON. Each request is answered with the state that results."""

from typing import Annotated

from msgspec import Meta, Struct

from torsor.core.errors import TorsorError

Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Point = tuple[Number, Number, Number]


class Command(Struct, tag=str.lower, forbid_unknown_fields=True):
    """Its `type` is the name of its class in lower case."""


class Set(Command):
    """Move a slider."""

    slider: int
    value: Number


class Reset(Command):
    pass


class Play(Command):
    playing: bool


class Seek(Command):
    """Pause at this time, once it has been simulated."""

    time: Number


class Step(Command):
    """Pause a step later, or a recorded row earlier."""

    forward: bool


class Speed(Command):
    """Simulated seconds in a real one."""

    factor: Annotated[float, Meta(gt=0, le=1000)]


class Drag(Struct):
    """A point of a frame, in its own axes, and the place in the world that the pointer pulls it to."""

    frame: int
    point: Point
    target: Point


class Request(Struct):
    visitor: str = ""
    seen: int = -1  # the version of the state that the visitor has
    commands: list[Set | Reset | Play | Seek | Step | Speed] = []
    drag: Drag | None = None  # repeated in every request while it lasts


def checked_index(what: str, index: int, count: int) -> int:
    if not 0 <= index < count:
        raise TorsorError(f"there is no {what} {index}; reload the page")
    return index
