"""The things that a model is made of, as tags with names that refer to each other."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from torsor.formats.mjcf.document import Document
from torsor.formats.mjcf.poses import ORIGIN, Pose, pose_of
from torsor.formats.mjcf.values import Attributes
from torsor.formats.xml import Element

UNNAMED = "\0"  # begins a provisional name. No name in XML can hold it


class Key(NamedTuple):
    """Each kind of thing has names of its own: a site may be called like a body."""

    kind: str
    name: str


WORLD = Key("body", "world")

# The kind of thing that an attribute names, after any digit has been taken off its end.
_REFERENCES = {
    **{kind: kind for kind in ("body", "joint", "geom", "site", "tendon", "actuator", "camera")},
    **dict.fromkeys(("refsite", "cranksite", "slidersite", "sidesite"), "site"),
    "jointinparent": "joint",
    "subtree": "body",
}


class Item(Attributes):
    """One tag can give several items, with other names and in other places, if it is replicated or attached.

    `references` are by attribute, and for the tags inside a tendon by "INDEX/ATTRIBUTE". An item of the tree has two:
    its "body", and its "holder", which is that or a frame inside it. `frame` is the holder's pose in the body.
    """

    def __init__(
        self, layers: Sequence[Element], document: Document, key: Key, references: dict[str, Key], frame: Pose = ORIGIN
    ) -> None:
        super().__init__(layers)
        self.document, self.key, self.references, self.frame = document, key, references, frame

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def body(self) -> str:
        return self.references["body"].name

    def pose(self) -> Pose:
        """In its body, or for a body in its parent."""
        return self.frame @ pose_of(self, self.document.angles)

    def renamed(self, names: Mapping[Key, Key]) -> Item:
        references = {attribute: names.get(key, key) for attribute, key in self.references.items()}
        return Item(self.layers, self.document, names.get(self.key, self.key), references, self.frame)


def references_of(element: Element) -> dict[str, Key]:
    """Of a tag outside the tree."""
    found = {}
    for prefix, each in [("", element), *((f"{k}/", child) for k, child in enumerate(element.children))]:
        for attribute, name in each.attributes.items():
            if attribute in ("objname", "refname"):
                kind = each.attributes.get(attribute.replace("name", "type"), "").replace("xbody", "body")
            else:
                kind = _REFERENCES.get(attribute.rstrip("12"), "")
            if kind and name:
                found[prefix + attribute] = Key(kind, name)
    return found


def in_mujocos_order(tree: Iterable[Item], kind: str) -> list[Item]:
    """Bodies are in file order, and all else goes by its body."""
    items = list(tree)
    places = {item.key: place for place, item in enumerate(items)}
    chosen = [item for item in items if item.key.kind == kind]
    return chosen if kind == "body" else sorted(chosen, key=lambda item: places.get(item.references["body"], -1))


class Keyframe(NamedTuple):
    """A <key>, and the things that its numbers are for. An attached model's has only that model's."""

    name: str
    tag: Attributes
    joints: list[Item]
    actuators: list[Item]
    mocaps: list[Item]

    def renamed(self, names: Mapping[Key, Key], prefix: str = "") -> Keyframe:
        lists = ([item.renamed(names) for item in items] for items in (self.joints, self.actuators, self.mocaps))
        return Keyframe(self.name and prefix + self.name, self.tag, *lists)
