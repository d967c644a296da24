"""XML as robot files have it: a tree of elements that know their lines.

The parser is Expat, without namespaces, so a prefix is just part of a name and need not be declared. It opens no other
file, and entity definitions are refused. Only faults that cannot change the tree are forgiven: nothing is guessed from
a file that is cut short or has a tag out of place.
"""

import re
from collections.abc import Iterator
from xml.parsers import expat

from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.source import Source
from torsor.formats.text import decode

MAX_BYTES = 50_000_000
MAX_ELEMENTS = 1_000_000  # bounds the tree's memory; a robot of 10,000 links has about 300,000

_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
_DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^<>]*encoding\s*=\s*["']([\w.-]+)""")
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # the bytes of byte order marks and blanks, in any encoding
_ATTRIBUTE = re.compile(r"""=\s*+(?:"[^"<]*+"|'[^'<]*+')""")
_JOINED_ATTRIBUTES = re.compile(r"""=\s*+(?:"[^"<]*+"|'[^'<]*+')[\w:]++\s*+=""")
_INVALID_TOKEN = expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
_DECLARATION_REACH = 4096  # bytes
# In a standalone document an undefined entity is an error, even where the DOCTYPE names a file that might define it.
_STANDALONE = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>'


class Element:
    """A tag with its attributes, and the tags and text inside it."""

    __slots__ = ("attributes", "children", "line", "source", "tag", "texts")

    def __init__(self, tag: str, attributes: dict[str, str], source: Source, line: int) -> None:
        self.tag = tag
        self.attributes = attributes
        self.children: list[Element] = []
        self.texts: list[str] = []  # in pieces, from the first that is not blank
        self.source = source
        self.line = line

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element | None":
        """The child with this tag, of which there should be at most one."""
        found = self.all(tag)
        if len(found) > 1:
            found[1].doubt(f"<{self.tag}> has more than one <{tag}>; the first, on line {found[0].line}, is used")
        return found[0] if found else None

    def or_empty(self, tag: str) -> "Element":
        """The child with this tag, or one without attributes in its place, from which every default is read."""
        return self.optional(tag) or Element(tag, {}, self.source, self.line)

    def required(self, tag: str) -> "Element":
        found = self.optional(tag)
        if found is None:
            raise self.error(f"<{self.tag}> has no <{tag}>; add one")
        return found

    def text(self, attribute: str) -> str:
        """An attribute that must be there and not blank."""
        value = self.attributes.get(attribute, "")
        if not value.strip():
            raise self.error(f'<{self.tag}> has no {attribute}; add {attribute}="..."')
        return value

    def content(self) -> str:
        """The text directly inside it, without the blanks around."""
        return "".join(self.texts).strip()

    def walk(self) -> Iterator["Element"]:
        """This element and all inside it, in file order."""
        pending = [self]
        while pending:
            element = pending.pop()
            yield element
            pending += element.children[::-1]

    def error(self, message: str) -> FileError:
        return self.source.error(self.line, message)

    def doubt(self, message: str) -> None:
        self.source.doubt(self.line, message)


def starts_like_xml(data: bytes) -> bool:
    return data.lstrip(_BEFORE_TEXT)[:1] == b"<"


def read_xml(source: Source, data: bytes | None = None) -> Element:
    """The root element of a file, or of `data` in place of the file's contents."""
    return parse_xml(xml_text(source, data), source)


def xml_text(source: Source, data: bytes | None = None) -> str:
    """The decoded text, without its declaration or padding. Lines keep their numbers."""
    if data is None:
        data = read_bytes(source.path, limit=MAX_BYTES)
    declared = _DECLARED_ENCODING.search(data, 0, _DECLARATION_REACH)
    text = decode(data, source, declared[1].decode() if declared else None)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _without_declaration(_without_padding(text, source), source)
    if not text.strip():
        raise FileError(f"{source.path} is empty")
    return text


def parse_xml(text: str, source: Source) -> Element:
    try:
        return _parse(text, source)
    except expat.ExpatError as error:
        if not _is_at_joined_attribute(text, error):
            return _parse_without_comments(text, source, error.lineno)
        source.doubt(error.lineno, "two attributes have no space between them; add one")
    text = _ATTRIBUTE.sub(r"\g<0> ", text)
    try:
        return _parse(text, source)
    except expat.ExpatError as error:
        return _parse_without_comments(text, source, error.lineno)


def _is_at_joined_attribute(text: str, error: expat.ExpatError) -> bool:
    """XML forbids a="1"b="2", and the parser of ROS and MuJoCo does not."""
    line = text.split("\n", error.lineno)[error.lineno - 1]
    return error.code == _INVALID_TOKEN and _JOINED_ATTRIBUTES.search(line) is not None


def _without_padding(text: str, source: Source) -> str:
    content = text.rstrip("\0\x1a \t\r\n")
    if text[len(content) :].strip():
        source.doubt(content.count("\n") + 1, "control characters after the last tag are ignored; remove them")
    return content


def _without_declaration(text: str, source: Source) -> str:
    """The declaration says nothing that is still needed, and real files misplace it or give version 0.0."""
    found = _DECLARATION.search(text)
    if found is None:
        return text
    if found.start() > 0:
        source.doubt(text.count("\n", 0, found.start()) + 1, "<?xml ...?> must start the file; move it to the top")
    return text[: found.start()] + _line_ends(found) + text[found.end() :]


def _line_ends(match: re.Match[str]) -> str:
    """What takes the place of removed text, so that later lines keep their numbers."""
    return "\n" * match[0].count("\n")


def _parse_without_comments(text: str, source: Source, faulty_line: int) -> Element:
    """A second try, for files whose only fault is in a comment: XML forbids "--" there, and ROS does not."""
    try:
        root = _parse(re.sub(r"(?s)<!--.*?(?:-->|\Z)", _line_ends, text), source)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        if problem in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN):
            problem = "it ends before its tags are closed"
        raise source.error(error.lineno, f"the file is not well-formed XML: {problem}") from None
    source.doubt(faulty_line, 'a comment is not well-formed XML; end it with "-->" and keep "--" out of it')
    return root


def _parse(text: str, source: Source) -> Element:
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, source, 0)]
    count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        element = Element(tag, attributes, source, parser.CurrentLineNumber)
        count += 1
        if count > MAX_ELEMENTS:
            raise element.error(f"the file has more tags than the limit of {MAX_ELEMENTS:,}")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def keep_text(piece: str) -> None:
        if open_elements[-1].texts or not piece.isspace():
            open_elements[-1].texts.append(piece)

    def refuse_entity(name: str, *_: object) -> None:
        message = f"XML entity definitions are not allowed; write the value of {name!r} where it is used"
        raise source.error(parser.CurrentLineNumber, message)

    parser.specified_attributes = parser.buffer_text = True
    parser.CharacterDataHandler = keep_text
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entity
    parser.Parse(_STANDALONE + text.encode(errors="replace"), True)
    return open_elements[0].children[0]
