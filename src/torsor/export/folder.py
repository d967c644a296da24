"""Writing an export into a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from torsor.compiler.compiled import Compiled
from torsor.core.errors import FileError, TorsorError
from torsor.core.files import PathLike, atomic_write, check_writable, path_text
from torsor.export.compiled import function_files
from torsor.export.laws import law_files
from torsor.export.robot import robot_files
from torsor.model import Model


def export_c(
    model: Model | Compiled | None,
    folder: PathLike,
    *,
    name: str | None = None,
    frames: Iterable[str] = (),
    functions: Iterable[str] = ("default",),
    laws: bool = True,
) -> list[Path]:
    """Write C99 for a model and for the physical laws into a folder, which is made if need be. Returns the files.

    `name` begins the robot's file names and identifiers, and defaults to the model's. `functions` are named as in
    Python, or are the groups "default" and "all"; those that take a frame are written for each of `frames`. With
    `model=None`, only the laws are written. A function from `compile` may take the model's place.
    """
    path = path_text(folder)
    if not path or (os.path.exists(path) and not os.path.isdir(path)):
        raise FileError(f"cannot export to {path!r}: it is no folder; give the name of one, which may be new")
    frames, functions = _names("frames", frames), _names("functions", functions)
    if model is None and not laws:
        raise TorsorError("there is nothing to export; give a robot, or ask for the laws")
    if model is None and (name is not None or frames or functions != ["default"]):
        raise TorsorError("a name, frames and functions apply only to a robot; give one, or leave them out")
    if isinstance(model, Compiled):
        if frames or functions != ["default"]:
            raise TorsorError("frames and functions apply only to a robot; leave them out for a compiled function")
        files = function_files(model, name)
    elif callable(model):
        raise TorsorError("a function must be compiled before it is exported; pass the result of torsor.compile")
    else:
        files = {} if model is None else robot_files(model, name, frames, functions)
    return _write(path, files | (law_files() if laws else {}))


def _names(argument: str, given: object) -> list[str]:
    """Without repeats. One string stands for a list of it."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise TorsorError(f"{argument} must be a list of names, got {given!r}")
    return list(dict.fromkeys(map(str, names)))


def _write(folder: str, files: dict[str, str]) -> list[Path]:
    """Every destination is checked before any is replaced, so that a refusal leaves no header beside stale code."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot make the folder {folder}: {error.strerror}") from None
    paths = [Path(folder, name) for name in files]
    for path in paths:
        check_writable(path)
    for path, text in zip(paths, files.values(), strict=True):
        with atomic_write(path) as file:
            file.write(text.encode("ascii"))
    return paths
