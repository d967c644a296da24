"""Arguments and options that several commands share, and the reading of their values."""

import math
import os
from collections.abc import Collection, Iterable
from typing import Annotated

import typer

from torsor.core.errors import FileError, TorsorError, warn
from torsor.core.files import check_writable, path_text
from torsor.formats.trajectory import LIMIT_SLACK
from torsor.model import Model

Robot = Annotated[str, typer.Argument(metavar="ROBOT", help="A URDF, xacro or MJCF file.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Locks = Annotated[
    list[str] | None, typer.Option("--lock", metavar="JOINT=VALUE", help="Hold a joint that has no column. Repeatable.")
]
Noise = Annotated[
    float | None,
    typer.Option("--noise", metavar="RAD", help="The positions' standard error, for smoothing. Default: found."),
]


def numbers(option: str, text: str, form: str, counts: Collection[int]) -> list[float]:
    """The comma-separated finite numbers in an option's value, of which there must be one of `counts`."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in counts or not all(map(math.isfinite, values)):
        raise TorsorError(f"{option} takes {form}, with decimal points, but got {text!r}")
    return values


def assignments(option: str, texts: Iterable[str] | None, form: str, counts: Collection[int]) -> dict[str, list[float]]:
    """The numbers by name from a repeated option whose values are `NAME=NUMBERS`."""
    found: dict[str, list[float]] = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        if not name:
            raise TorsorError(f"{option} takes {form}, but got {text!r}")
        if name in found:
            raise TorsorError(f"{option} names {name!r} twice; give it once")
        found[name] = numbers(option, value, form, counts)
    return found


def with_locked(model: Model, locks: Iterable[str] | None) -> Model:
    """The model with the joints of `--lock` held."""
    positions = assignments("--lock", locks, "JOINT=VALUE", [1, 3, 4, 7])
    for name, (position, *_) in positions.items():
        joint = model.joint(name)
        if not joint.lower - LIMIT_SLACK <= position <= joint.upper + LIMIT_SLACK:
            limits = f"{joint.lower:g} to {joint.upper:g} {'m' if joint.kind == 'prismatic' else 'rad'}"
            warn(f"--lock holds joint {name!r} at {position:g}, outside its limits {limits}")
    return model.with_locked(positions)


def check_output(out: str | None, inputs: Iterable[str], option: str = "--out") -> None:
    """Refuse a destination that cannot be written or that is one of the inputs, under any of its names."""
    if out is None:
        return
    target = path_text(out)
    if os.path.exists(target) and not os.path.isfile(target) and not os.path.isdir(target):
        return  # a pipe or a device, such as /dev/stdout
    check_writable(target)
    for source in map(path_text, inputs):
        if os.path.exists(target) and os.path.exists(source) and os.path.samefile(target, source):
            raise FileError(f"{option} {out} would overwrite the input {source}; choose another name")


def check_plot(plot: str | None, out: str | None, inputs: Iterable[str]) -> None:
    """Likewise for a picture, whose name must also give its format."""
    if plot is None:
        return
    from torsor.view.charts import picture_format  # Matplotlib takes longer to import than most commands take to run

    picture_format(plot)
    check_output(plot, inputs, "--plot")
    if out is not None and os.path.realpath(path_text(out)) == os.path.realpath(path_text(plot)):
        raise FileError(f"--out and --plot both name {plot}; give each a file of its own")
