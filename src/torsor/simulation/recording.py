"""A run's arrays by name, and their files.

An `.npz` holds each array under its key. Its metadata names the columns, gives its title, and says whether the run was
interrupted. What a viewer needs besides is laid out by `drawing/stored.py`.
"""

import html
import os
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError, TorsorError, UnknownNameError, unknown_name
from torsor.core.files import PathLike, atomic_write, path_text
from torsor.drawing.film import Film
from torsor.drawing.stored import MEMBERS, restored_film, stored_film
from torsor.formats.archive import read_archive, write_archive

FORMAT_VERSION = 1
ENDINGS = (".npz", ".csv", ".html")

Footage = Film | Callable[[Mapping[str, Array]], Film] | None  # the function makes the film when it is needed


class _UnknownKey(UnknownNameError, KeyError):
    """Also a KeyError, which `in` and `get` expect of a mapping."""

    __str__ = UnknownNameError.__str__


class Recording(Mapping[str, Array]):
    """A row per recorded step, the first being the initial state. `interrupted`: by Ctrl-C, or by diverging."""

    def __init__(
        self,
        arrays: Mapping[str, Array],
        columns: Mapping[str, Sequence[str]],
        interrupted: bool,
        _footage: Footage = None,
    ) -> None:
        self._arrays, self._footage = dict(arrays), _footage
        self._columns = {key: tuple(names) for key, names in columns.items()}
        self.interrupted = interrupted
        self._title: str | None = None  # as it was read from a file

    def __getitem__(self, key: str) -> Array:
        if key not in self._arrays:
            raise _UnknownKey(str(unknown_name("key", key, self._arrays)))
        return self._arrays[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recording):
            return NotImplemented
        return self.keys() == other.keys() and all(np.array_equal(array, other[key]) for key, array in self.items())

    def __repr__(self) -> str:
        return f"<Recording of {self['time'][-1]:g} s: {len(self['time'])} rows, {len(self)} keys>"

    def _repr_html_(self) -> str | None:
        """In a notebook, the page that `save` would write."""
        if self._footage is None:
            return None
        source = html.escape(self._page(self._title or self._film().appearance.summary() or "Recording"))
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 600px; border: 0" srcdoc="{source}"></iframe>'
        )

    def _film(self) -> Film:
        if self._footage is None:
            raise TorsorError("this recording holds no shapes to draw; simulate its scene again")
        if not isinstance(self._footage, Film):
            self._footage = self._footage(self._arrays)
        return self._footage

    def _page(self, title: str) -> str:
        from torsor.drawing.replay import replay_page

        return replay_page(self._film(), self._columns, title)

    def columns(self, key: str) -> tuple[str, ...]:
        """The name of each column of an array, such as the joint of each entry of q; none for a plain series."""
        return self._columns[key] if self[key].ndim > 1 else ()

    def save(self, path: PathLike, *, title: str | None = None) -> None:
        """Write `.npz` for `load_recording`, `.csv` with a column for each series, or `.html` that replays it in 3D.

        `title` heads the page, and is kept in an `.npz`. Without one, a page has its file's name and what moves in it.
        """
        ending = checked_ending(path)
        if not (title is None or isinstance(title, str)):
            raise TorsorError(f"title must be text, got {type(title).__name__}")
        title = title or self._title
        if ending == ".html":
            parts = os.path.splitext(os.path.basename(path_text(path)))[0], self._film().appearance.summary()
            text = self._page(title or ": ".join(dict.fromkeys(filter(None, parts))))
            with atomic_write(path) as file:
                file.write(text.encode())
        elif ending == ".csv":
            from torsor.formats.tables import write_table

            names = [[f"{key}/{name}" for name in self.columns(key)] if self[key].ndim > 1 else [key] for key in self]
            write_table(path, [name for group in names for name in group], list(self.values()), allow_inf=True)
        else:
            drawn, view = ({}, None) if self._footage is None else stored_film(self._film())
            metadata = {"columns": self._columns, "interrupted": self.interrupted, "title": title, "view": view}
            write_archive(path, self._arrays | drawn, metadata, "recording", FORMAT_VERSION)


def checked_ending(path: PathLike) -> str:
    """The ending of a file that a recording can be saved as."""
    ending = os.path.splitext(path_text(path))[1].lower()
    if ending not in ENDINGS:
        raise FileError(f"cannot save a recording as {path_text(path)}: the name must end in .npz, .csv or .html")
    return ending


def load_recording(path: PathLike) -> Recording:
    """Read an `.npz` that `Recording.save` wrote."""
    members, described = read_archive(path, "recording", FORMAT_VERSION)
    drawn = {member: members.pop(member) for member in MEMBERS if member in members}
    try:
        recording = Recording(members, described["columns"], bool(described["interrupted"]))
        rows = len(members["time"])
        for key, array in members.items():
            expected = (rows,) if array.ndim == 1 else (rows, len(recording.columns(key)))
            if array.dtype != np.float64 or array.shape != expected or not rows:
                raise ValueError(f"{key} should be float64 of shape {expected}")
            if not all(isinstance(name, str) for name in recording.columns(key)):
                raise ValueError(f"the names of the columns of {key} should be text")
        if members["time"].ndim > 1:
            raise ValueError("time should have one number a row")
        if not (np.isfinite(members["time"]).all() and (members["time"][1:] > members["time"][:-1]).all()):
            raise ValueError("time should rise from row to row")
        recording._title = described.get("title")
        if not isinstance(recording._title, str | None):
            raise ValueError("its title should be text")
        if described.get("view") is not None:
            recording._footage = restored_film(members, drawn, described["view"])
    except KeyError as error:
        raise FileError(f"{path_text(path)} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise FileError(f"{path_text(path)} is damaged: {error}") from None
    return recording
