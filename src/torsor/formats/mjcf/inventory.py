"""A whole model's items by kind and name, and what has to be said about them."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from torsor.core.errors import FileError, TorsorError, unknown_name
from torsor.formats.mjcf.expansion import Library
from torsor.formats.mjcf.items import UNNAMED, WORLD, Item, Key, in_mujocos_order
from torsor.formats.mjcf.options import Options
from torsor.formats.mjcf.values import Attributes
from torsor.formats.mjcf.vocabulary import refusal
from torsor.formats.xml import Element

_TREE_KINDS = ("body", "joint", "geom", "site", "camera", "inertial")
_OTHER_KINDS = ("pair", "exclude", "tendon", "equality", "actuator", "sensor")


class Difference(NamedTuple):
    """Something that the file asks for and that is read differently, with where it first does so."""

    file: str
    line: int
    message: str


def unused_name(wanted: str, taken: Container[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted


class Inventory:
    """Each kind is in MuJoCo's order. An item without a name is called by its kind and MuJoCo's index, as "joint3"."""

    def __init__(self, root: Element) -> None:
        library = Library()
        expansion = library.expand(root)
        self.document, self.options = expansion.document, Options(expansion.document)
        self.sources = [source for document in library.documents for source in document.sources]
        self.differences: dict[str, Difference] = {}
        kinds = {kind: in_mujocos_order(expansion.tree, kind) for kind in _TREE_KINDS}
        kinds |= {kind: expansion.of_kind(kind) for kind in _OTHER_KINDS}
        names = {old: new for items in kinds.values() for old, new in _final_names(items)}
        self.unnamed = set(names.values())
        self._items = {
            kind: {each.name: each for each in (item.renamed(names) for item in items)} for kind, items in kinds.items()
        }
        self.keyframes = [keyframe.renamed(names) for keyframe in expansion.keyframes]
        self._inside: defaultdict[tuple[str, str], list[Item]] = defaultdict(list)
        for kind in _TREE_KINDS:
            for item in self.all(kind):
                self._inside[item.body, kind].append(item)

    def all(self, kind: str) -> list[Item]:
        return list(self._items[kind].values())

    def named(self, kind: str, name: str) -> Item:
        return self._items[kind][name]

    def inside(self, body: str, kind: str) -> list[Item]:
        return self._inside[body, kind]

    def name_in(self, item: Item, attribute: str) -> str:
        """The name of what an attribute refers to, which must exist."""
        if (key := item.references.get(attribute)) is None:
            attribute = attribute.rpartition("/")[2]
            raise item.error(f'<{item.element.tag}> lacks a {attribute}; add {attribute}="..."')
        if key != WORLD and key.name not in (known := self._items.get(key.kind, {})):
            raise item.error(f"<{item.element.tag}> names an {unknown_name(key.kind, key.name, known)}")
        return key.name

    def target(self, item: Item, attribute: str) -> Item:
        name = self.name_in(item, attribute)
        return self._items[item.references[attribute].kind][name]

    def differs(self, element: Element, message: str) -> None:
        """For `torsor check`. What a user would not expect of a rigid solver is a doubt instead, which warns."""
        self.differences.setdefault(message, Difference(element.source.label, element.line, message))

    def differs_if(self, tag: Attributes, attributes: str, message: str) -> None:
        if (giver := tag.giver(*attributes.split())) is not None:
            self.differs(giver, message)


def _final_names(items: list[Item]) -> Iterator[tuple[Key, Key]]:
    """For those that have none. It also refuses two of one name."""
    taken = {WORLD.name} if items and items[0].key.kind == WORLD.kind else set()
    for item in items:
        if item.name in taken:
            raise item.error(f"the name {item.name!r} is taken by another {item.key.kind}; rename one")
        taken.add(item.name)
    for index, item in enumerate(items, WORLD.name in taken and items[0].key.kind == WORLD.kind):
        if UNNAMED in item.name:
            yield item.key, Key(item.key.kind, unused_name(f"{item.key.kind}{index}", taken))


def refuse_unless_zero(tag: Attributes, attribute: str, count: int, feature: str, *, start: int = 0) -> None:
    """Refuse a feature that these of an attribute's numbers ask for."""
    if any(tag.numbers(attribute, (0.0,) * count)[start:]) and (giver := tag.giver(attribute)):
        raise refusal(giver, f"{attribute} in <{giver.tag}>", feature)


@contextmanager
def located(tag: Attributes) -> Iterator[None]:
    """Put the tag's file and line into the errors of code that knows nothing of files."""
    try:
        yield
    except TorsorError as error:
        if isinstance(error, FileError) and ", line " in str(error).partition(": ")[0]:
            raise
        raise type(error)(tag.element.source.locate(tag.element.line, str(error))) from None
