"""Reading and writing whole files, with failures as `FileError`."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from torsor.core.errors import FileError

PathLike = str | os.PathLike[str]

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def path_text(path: object) -> str:
    """`path` as a string, or an error if it is no path."""
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"expected the path of a file, got {type(path).__name__}")
    text = os.path.expanduser(os.fsdecode(path))
    if "\0" in text:
        raise FileError(f"the path {text!r} holds a NUL character")
    return text


def read_bytes(path: PathLike, *, limit: int | None = None) -> bytes:
    """The contents of a file, which may hold at most `limit` bytes."""
    name = path_text(path)
    try:
        with open(name, "rb") as file:
            data = file.read() if limit is None else file.read(limit + 1)
    except OSError as error:
        raise FileError(f"cannot read {name or 'a file without a name'}: {error.strerror}") from None
    if limit is not None and len(data) > limit:
        raise FileError(f"{name} is larger than the limit of {limit / 1e6:g} MB")
    return data


def _destination(path: PathLike) -> str:
    name = path_text(path)
    if not os.path.basename(name):
        raise FileError(f"cannot write {name!r}: it {'is a folder' if name else 'is empty'}; give a file name")
    return name


def _refuse_read_only(name: str) -> None:
    """Replacing a file needs only its folder's permission, and root needs none, so its own is looked at here."""
    if os.path.isfile(name) and not (os.access(name, os.W_OK) and os.stat(name).st_mode & _WRITE_BITS):
        raise FileError(f"cannot write {name}: the file is read-only; choose another name, or make it writable")


def check_writable(path: PathLike) -> None:
    """Refuse a destination that cannot be written, before long work that would be lost."""
    name = _destination(path)
    folder = os.path.dirname(os.path.realpath(name))
    if os.path.isdir(name):
        raise FileError(f"cannot write {name}: it is a folder; give a file name")
    if not os.path.isdir(folder):
        raise FileError(f"cannot write {name}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise FileError(f"cannot write {name}: the folder {folder} is read-only")
    _refuse_read_only(name)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended without an error."""
    name = _destination(path)
    target = os.path.realpath(name)
    draft = os.path.join(os.path.dirname(target), f".torsor-{os.urandom(8).hex()}.tmp")
    try:
        _refuse_read_only(name)
        if os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device is written to, never replaced
            with open(name, "wb") as stream:
                yield stream
            return
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    except OSError as error:
        raise FileError(f"cannot write {name}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
