"""The rows that `rostopic echo -p` writes of a JointState: its joints' names, and then whole arrays of numbers.

The header is made from the first message. Later ones may list other joints, in another order, with other arrays.
"""

import re
from collections.abc import Sequence

from torsor.formats.cells import NUMBER

JOINT_STATE = {"position": "", "velocity": ".v", "effort": ".tau"}  # the message's arrays, and their columns' endings
_ENTRY = re.compile(r"field\.(name|position|velocity|effort)([0-9]+)(?: \[.*\])?")


class JointStates:
    """Gives a row's cells by name: `JOINT`, `JOINT.v` and `JOINT.tau`, and the others by their headers."""

    def __init__(self, headers: Sequence[str]) -> None:
        entries = {k: _ENTRY.fullmatch(header.casefold()) for k, header in enumerate(headers)}
        places = {(entry[1], entry[2]): k for k, entry in entries.items() if entry}
        self._names = [k for (array, _), k in places.items() if array == "name"]
        self._numbers = [
            (places["name", index], JOINT_STATE[array], k)
            for (array, index), k in places.items()
            if array != "name" and ("name", index) in places
        ]
        self._arrays = [array for array in JOINT_STATE if (array, "0") in places]
        self._others = {header: k for k, header in enumerate(headers) if not entries[k]}
        self._width = len(headers)

    def __bool__(self) -> bool:
        return bool(self._numbers)

    def __call__(self, cells: list[str]) -> dict[str, str] | None:
        """None if the names and the numbers do not pair up."""
        first = min(self._names)
        if self._is_like_header(cells):
            numbers = {cells[name].strip() + ending: cells[k] for name, ending, k in self._numbers}
            return {header: cells[k] for header, k in self._others.items()} | numbers
        rest = [cell.strip() for cell in cells[first:]]
        while rest and not rest[-1]:
            rest.pop()
        count = next((k for k, cell in enumerate(rest) if not _is_name(cell)), 0)
        if not count or len(rest) % count:
            return None
        filled = len(rest) // count - 1
        arrays = self._arrays if filled == len(self._arrays) else list(JOINT_STATE) if filled == 3 else ["position"]
        names = [name + JOINT_STATE[array] for array in arrays for name in rest[:count]]
        before = {header: cells[k] for header, k in self._others.items() if k < first}
        return before | dict(zip(names, rest[count:], strict=False))

    def _is_like_header(self, cells: list[str]) -> bool:
        """A message with more joints and fewer arrays may be as wide, but has a name in place of the first position."""
        if len(cells) != self._width or not all(_is_name(cells[k]) for k in self._names):
            return False
        position = cells[min(k for _, _, k in self._numbers)]
        return not (_is_name(position) and re.fullmatch(r"[A-Za-z_][\w/]*", position) and position.casefold() != "n/a")


def _is_name(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.strip().casefold() not in ("", "nan", "inf", "-inf")
