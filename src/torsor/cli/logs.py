"""Reading a log for `torsor torques` and `torsor identify`, and telling which of its lines were set aside."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import typer

from torsor.analysis.rates import LoggedMotion, sampled_motion
from torsor.analysis.screening import RowNames
from torsor.cli.terminal import progress_bar, say
from torsor.core.errors import TorsorError
from torsor.formats.trajectory import Trajectory, read_trajectory
from torsor.model import Model

INCOMPLETE = "a value is missing"

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="JOINT=HEADER",
        help="The column of a joint, of JOINT.v, .a or .tau, or of time. Repeatable.",
    ),
]
KeepRows = Annotated[bool, typer.Option("--keep-rows", help="Set no row aside, however wrong it looks.")]


class Log(NamedTuple):
    file: str
    trajectory: Trajectory

    def motion(self, model: Model, noise: float | None, keep_rows: bool) -> LoggedMotion:
        read = self.trajectory
        return sampled_motion(
            model, read.time, read.q, read.v, read.a, noise, keep_rows, RowNames(self.file, read.lines)
        )

    def set_aside(self, by_row: dict[int, str]) -> list[dict[str, object]]:
        """Every line that was set aside, with the reason."""
        by_line = {int(self.trajectory.lines[row]): reason for row, reason in by_row.items()}
        by_line |= dict.fromkeys(self.trajectory.incomplete.tolist(), INCOMPLETE)
        return [{"line": line, "reason": by_line[line]} for line in sorted(by_line)]

    def say_set_aside(self, by_row: dict[int, str]) -> None:
        if count := len(by_row) + len(self.trajectory.incomplete):
            say(
                f"{count} {'row was' if count == 1 else 'rows were'} set aside; --json lists the lines and the reasons."
            )


def read_log(file: str, model: Model, unlocked: Model, columns: Iterable[str] | None, torques: bool = False) -> Log:
    """`unlocked` is the model before `--lock`."""
    with progress_bar("Reading") as progress:
        trajectory = read_trajectory(
            file, model, torques=torques, columns=_headers(columns), all_joints=unlocked.joint_names, progress=progress
        )
    if len(lines := trajectory.incomplete):
        RowNames(file, lines).warn(range(len(lines)), f"set aside: {INCOMPLETE}")
    return Log(file, trajectory)


def _headers(texts: Iterable[str] | None) -> dict[str, str]:
    headers: dict[str, str] = {}
    for text in texts or ():
        name, _, header = (part.strip() for part in text.partition("="))
        if not (name and header):
            raise TorsorError(f"--column takes JOINT=HEADER, but got {text!r}")
        if name in headers:
            raise TorsorError(f"--column names {name!r} twice; give it once")
        headers[name] = header
    return headers
