"""Changes to an XML file that leave every other byte as it is: comments, layout, line ends and encoding."""

import codecs
import re
from collections.abc import Mapping
from typing import NamedTuple

from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.source import Source
from torsor.formats.text import wide_encoding
from torsor.formats.xml import MAX_BYTES, Element, read_xml

_QUOTED = r""""[^"]*+"|'[^']*+'"""
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!(?:[^>\[\"']|{_QUOTED})*+[>\[]"
    rf"|(?P<end></[^>]*+>)|(?P<start><(?:[^>\"']|{_QUOTED})*+>)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"(?<=\s)([^\s=]++)\s*+=\s*+({_QUOTED})", re.ASCII)
_BLANKS = " \t\r\n"
_INDENT = "  "


class _TagOffsets(NamedTuple):
    """Where an element's start tag begins and ends, and where its end tag begins, if it has one."""

    start: int
    inside: int
    close: int | None


class Editor:
    """Changes are given for the elements of `root`. Their values are ASCII text that needs no escapes."""

    def __init__(self, path: str, data: bytes | None = None) -> None:
        """`data` takes the place of the file's contents."""
        if data is None:
            data = read_bytes(path, limit=MAX_BYTES)
        self.root = read_xml(Source(path), data)
        self._encoding = _lossless_encoding(data)
        self._text = data.decode(self._encoding)
        elements, places = list(self.root.walk()), _places(self._text)
        if len(elements) != len(places):
            raise FileError(f"the tags of {path} cannot be found among its bytes; save it as UTF-8")
        self._places = dict(zip(elements, places, strict=True))
        self._edits: list[tuple[int, int, str]] = []
        self._added: dict[Element, list[str]] = {}

    def set(self, parent: Element, tag: str, attributes: Mapping[str, str]) -> None:
        """Set attributes of the first child with this tag, which is added if there is none."""
        if not parent.all(tag):
            self.add(parent, tag, attributes)
            return
        start, inside, _ = self._places[parent.all(tag)[0]]
        missing = dict(attributes)
        for found in _ATTRIBUTE.finditer(self._text, start, inside):
            if found[1] in missing:
                self._edits.append((found.start(2) + 1, found.end(2) - 1, missing.pop(found[1])))
        last = start + len(self._text[start:inside].rstrip("/>" + _BLANKS))
        self._edits.append((last, last, _written(missing)))

    def add(self, parent: Element, tag: str, attributes: Mapping[str, str]) -> None:
        self._added.setdefault(parent, []).append(f"<{tag}{_written(attributes)}/>")

    def add_group(self, parent: Element, tag: str, children: Mapping[str, Mapping[str, str]]) -> None:
        """Add a child that holds others, which are given by tag."""
        inside = [f"{_INDENT}<{child}{_written(attributes)}/>" for child, attributes in children.items()]
        self._added.setdefault(parent, []).extend([f"<{tag}>", *inside, f"</{tag}>"])

    def result(self) -> bytes:
        pieces, done = [], 0
        for start, stop, text in sorted(self._edits + [self._insertion(*entry) for entry in self._added.items()]):
            pieces += [self._text[done:start], text]
            done = stop
        return "".join([*pieces, self._text[done:]]).encode(self._encoding)

    def _insertion(self, parent: Element, lines: list[str]) -> tuple[int, int, str]:
        """New lines go after the parent's content, indented like its first child."""
        start, inside, close = self._places[parent]
        outer = self._line_start(start)
        inner = self._line_start(self._places[parent.children[0]].start) if parent.children else outer + _INDENT
        text = "".join(inner + line for line in lines)
        if close is None:
            name = re.split(r"[ \t\r\n/]", self._text[start + 1 : inside], maxsplit=1)[0]
            return inside - len("/>"), inside, f">{text}{outer}</{name}>"
        last = inside + len(self._text[inside:close].rstrip(_BLANKS))
        return last, last, text

    def _line_start(self, position: int) -> str:
        """The line end and the indentation before a tag; nothing if it does not begin a line."""
        first = position
        while first > 0 and self._text[first - 1] in _BLANKS:
            first -= 1
        found = re.search(r"(?:\r\n|\r|\n)[ \t]*\Z", self._text[first:position])
        return found[0] if found else ""


def _lossless_encoding(data: bytes) -> str:
    """One that shows the markup and gives the same bytes back. Latin-1 does for every extension of ASCII."""
    wide = wide_encoding(data)
    if wide in ("utf-16", "utf-32"):
        return wide + ("-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be")
    return wide or "latin-1"


def _places(text: str) -> list[_TagOffsets]:
    """Of every element of a well-formed document, in file order."""
    places: list[_TagOffsets] = []
    unclosed = []
    for found in _MARKUP.finditer(text):
        if found["start"]:
            if not found["start"].endswith("/>"):
                unclosed.append(len(places))
            places.append(_TagOffsets(found.start(), found.end(), None))
        elif found["end"] and unclosed:
            index = unclosed.pop()
            places[index] = places[index]._replace(close=found.start())
    return places


def _written(attributes: Mapping[str, str]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())
