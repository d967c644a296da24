"""A file that is being read: where its faults are, and how they are reported."""

from typing import NamedTuple

from torsor.core.errors import FileError, warn

_LONGEST_QUOTE = 60


class Part(NamedTuple):
    """A named thing that a file describes, such as a link."""

    kind: str
    name: str


class Doubt(NamedTuple):
    """Something malformed or ambiguous that was read all the same. The message says how."""

    line: int
    message: str
    part: Part | None = None


class Source:
    """A file's name, and the doubts that reading it has raised. Messages call it `label`, if there is one."""

    def __init__(self, path: str, label: str | None = None) -> None:
        self.path = path
        self.label = label or path
        self.part: Part | None = None  # what is being read, and so what a doubt concerns
        self.doubts: list[Doubt] = []

    def locate(self, line: int, message: str) -> str:
        return f"{self.label}, line {line}: {message}"

    def error(self, line: int, message: str) -> FileError:
        return FileError(self.locate(line, message))

    def doubt(self, line: int, message: str, part: Part | None = None) -> None:
        self.doubts.append(Doubt(line, message, part or self.part))

    def doubts_in_order(self) -> list[Doubt]:
        """Each once, though a tag that is replicated raises it many times."""
        return sorted(set(self.doubts), key=lambda doubt: (doubt.line, doubt.message))

    def warn_of_doubts(self) -> None:
        for line, message, _ in self.doubts_in_order():
            warn(self.locate(line, message))


def quote(text: str) -> str:
    """Text from a file as a message shows it: quoted, escaped and short."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
