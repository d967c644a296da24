"""What every command that simulates does around the run: the progress bar, the file, and Ctrl-C."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

import torsor as ts
from torsor.cli.options import check_output
from torsor.cli.terminal import progress_bar, tell

INTERRUPTED = 130  # what shells report for Ctrl-C

RecordingFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Save the run: as .npz, as .csv, or as .html that replays it in 3D.")
]


def check_recording_output(out: str | None, inputs: Iterable[str]) -> None:
    from torsor.simulation.recording import checked_ending

    check_output(out, inputs)
    if out is not None:
        checked_ending(out)


@contextlib.contextmanager
def recorded(scene: ts.Scene, out: str | None, source: str, **options: Any) -> Iterator[ts.Recording]:
    """Simulate and save, for the block to report on. After Ctrl-C the command then ends.

    `source` is the scene's file or its name, and gives the saved run its title.
    """
    with progress_bar("Simulating") as progress:
        recording = ts.simulate(scene, progress=progress, **options)
    if out is not None:
        recording.save(out, title=os.path.basename(source))
        tell(f"wrote {out}")
    yield recording
    if recording.interrupted:
        tell(f"interrupted after {recording['time'][-1]:g} s")
        raise typer.Exit(INTERRUPTED)
