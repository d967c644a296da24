"""Compiled code and hulls on disk. The cache only ever saves time: whatever is wrong with it, they are made again.

A file is the SHA-256 of its key and contents, then the contents. It is written atomically, so processes can share
the folder.
"""

import contextlib
import functools
import hashlib
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from torsor.core.errors import FileError
from torsor.core.files import atomic_write, read_bytes

MOST_BYTES = 500_000_000  # past this, the entries used longest ago are removed
_ENDING = ".kernel"
_CHECKSUM_BYTES = 32
_PRUNE_EVERY = 16  # writes, on average: listing a full folder costs more than compiling a small kernel


def folder() -> Path:
    """`TORSOR_CACHE`, or the user's cache folder."""
    if chosen := os.environ.get("TORSOR_CACHE"):
        return Path(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_cache_path("torsor", appauthor=False)


@functools.cache
def source_digest() -> str:
    """A hash of this package's source, so that no code compiled from another version is ever used."""
    digest = hashlib.sha256()
    for parent, children, names in os.walk(Path(__file__).parent.parent):
        children[:] = sorted(set(children) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".pyc")):
                digest.update(read_bytes(os.path.join(parent, name)))
    return digest.hexdigest()


def key(*parts: object) -> str:
    """The name of the entry that these parts, by their `repr`, and this package's source determine."""
    return plain_key(source_digest(), parts)


def plain_key(*parts: object) -> str:
    """The same where the parts already account for the source."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


def read(name: str) -> bytes | None:
    path = folder() / (name + _ENDING)
    try:
        stored = read_bytes(path, limit=MOST_BYTES) if path.is_file() else b""
    except (FileError, OSError):
        return None
    contents = stored[_CHECKSUM_BYTES:]
    if stored[:_CHECKSUM_BYTES] != _checksum(name, contents):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return contents


def write(name: str, contents: bytes) -> None:
    checksum = _checksum(name, contents)
    with contextlib.suppress(FileError, OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(folder() / (name + _ENDING)) as file:
            file.write(checksum + contents)
        if checksum[0] % _PRUNE_EVERY == 0:
            prune(MOST_BYTES)


def arrays(inputs: Iterable[object], compute: Callable[[], Iterable[Any]]) -> list[Any]:
    """The arrays that `compute` gives, which the inputs determine: bytes, arrays, and other things by their `repr`."""
    parts = (each.tobytes() if isinstance(each, np.ndarray) else each for each in inputs)
    name = key(*(hashlib.sha256(part).hexdigest() if isinstance(part, bytes) else part for part in parts))
    if (stored := read(name)) is None:
        file = io.BytesIO()
        for array in compute():
            np.save(file, array, allow_pickle=False)
        write(name, stored := file.getvalue())
    file, found = io.BytesIO(stored), []
    while file.tell() < len(stored):
        found.append(np.load(file, allow_pickle=False))
    return found


def prune(most_bytes: int) -> None:
    """Remove the entries used longest ago until the rest fit. Other files in the folder are left alone."""
    entries = []
    for path in folder().glob("*" + _ENDING):
        with contextlib.suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > most_bytes:
            with contextlib.suppress(OSError):
                path.unlink()
