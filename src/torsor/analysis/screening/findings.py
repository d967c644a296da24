"""What screening set aside, and how that is told: by row of an array, or by line of a file."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from torsor.core.errors import FileError, TorsorError, warn
from torsor.formats.trajectory import time_fault

MOST_LISTED = 12


class RowNames(NamedTuple):
    """Without a file, rows go by their index."""

    file: str | None = None
    lines: NDArray[np.int64] | None = None

    def of(self, rows: ArrayLike) -> str:
        """As in "lines 4, 7 to 9 and 31 more"."""
        numbers = np.unique(rows if self.lines is None else self.lines[np.asarray(rows)])
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:MOST_LISTED] + 1)
        listed = [f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs[:MOST_LISTED]]
        more = f" and {len(runs[-1])} more" if len(runs) > MOST_LISTED else ""
        return f"{'row' if self.lines is None else 'line'}{'s' * (len(numbers) > 1)} {', '.join(listed)}{more}"

    def warn(self, rows: ArrayLike | None, message: str) -> None:
        place = ", ".join(filter(None, [self.file, None if rows is None else self.of(rows)]))
        warn(f"{place}: {message}" if place else message)

    def time_error(self, row: int, before: float, time: float) -> TorsorError:
        if self.file is None:
            return TorsorError(f"time must rise, but time[{row}] is {time} after {before}")
        return FileError(f"{self.file}, {self.of([row])}: {time_fault(before, time)}")


class Findings:
    """The rows of which something was not believed, each with the first reason found."""

    def __init__(self, names: RowNames) -> None:
        self.names = names
        self.reasons: dict[int, str] = {}

    def add(self, rows: NDArray[np.intp], reason: str) -> None:
        self.reasons = dict.fromkeys(rows.tolist(), reason) | self.reasons

    def report(self) -> dict[int, str]:
        """Warn once for each reason, and give the reasons by rising row."""
        reasons = dict(sorted(self.reasons.items()))
        for reason in dict.fromkeys(reasons.values()):
            self.names.warn([row for row, found in reasons.items() if found == reason], f"set aside: {reason}")
        return reasons
