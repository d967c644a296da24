"""Bytes to text, for files saved by any editor."""

import codecs
import contextlib

from torsor.core.files import PathLike, path_text, read_bytes
from torsor.formats.source import Source

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: PathLike, *, limit: int | None = None, data: bytes | None = None) -> str:
    """The text of a file of at most `limit` bytes, in any usual encoding, with line feeds between its lines.

    `data` is its contents, if they have been read already.
    """
    source, data = Source(path_text(path)), read_bytes(path, limit=limit) if data is None else data
    text = decode(data, source).rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise source.error(text.count("\n", 0, text.index("\0")) + 1, "this is not a text file; save it as plain text")
    source.warn_of_doubts()
    return text


def decode(data: bytes, source: Source, declared: str | None = None) -> str:
    """The text of a file that starts with an ASCII character or a byte order mark.

    Editors change a file's encoding without changing its declaration, so the bytes decide. The `declared` encoding
    counts only for a file that is not Unicode.
    """
    wide = wide_encoding(data)
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(wide or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    if wide:
        raise source.error(line, f"the text starts as {wide.upper()} but does not go on so; save it as UTF-8")
    if declared and _extends_ascii(declared):
        with contextlib.suppress(UnicodeError):
            return data.decode(declared)
    source.doubt(line, "the text is not UTF-8 and is read as Windows-1252; save it as UTF-8")
    return data.decode("cp1252", errors="replace")


def wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    if data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return None


def _extends_ascii(encoding: str) -> bool:
    try:
        return "<".encode(encoding) == b"<"
    except (LookupError, UnicodeError):
        return False
