"""From a document to flat lists of items: <frame>, <replicate> and <attach> are worked out here."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from torsor.core.errors import unknown_name
from torsor.formats.mjcf.document import MAIN_CLASS, Document
from torsor.formats.mjcf.includes import read_named
from torsor.formats.mjcf.items import UNNAMED, WORLD, Item, Key, Keyframe, in_mujocos_order, references_of
from torsor.formats.mjcf.poses import ORIGIN, Pose
from torsor.formats.mjcf.values import Attributes
from torsor.formats.xml import Element

MOST_ITEMS = 100_000  # that copying may make, over all of a model's files
MOST_NESTED_MODELS = 32

_SECTIONS = ("contact", "tendon", "equality", "actuator", "sensor")  # each refers only to the tree and those before


class _Place(NamedTuple):
    """Where in the tree a tag stands."""

    body: Key
    holder: Key
    frame: Pose
    childclass: str


class Library:
    """What the files of one model share. Each is expanded once, however often it is attached."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self._expanded: dict[str, Expansion | None] = {}  # None while it is under way
        self._numbers, self._copies = itertools.count(), 0

    def expand(self, root: Element) -> "Expansion":
        self._expanded[path := os.path.realpath(root.source.path)] = None
        self.documents.append(document := Document(root))
        self._expanded[path] = expansion = Expansion(document, self)
        return expansion

    def model(self, asset: Element, path: str) -> "Expansion":
        if (real := os.path.realpath(path)) not in self._expanded:
            if list(self._expanded.values()).count(None) >= MOST_NESTED_MODELS:
                raise asset.error(f"models are attached inside each other more than {MOST_NESTED_MODELS} deep")
            return self.expand(read_named(asset, path))
        if (expansion := self._expanded[real]) is None:
            raise asset.error(f"{path} would be attached inside itself")
        return expansion

    def key_of(self, element: Element, kind: str) -> Key:
        return Key(kind, element.attributes.get("name") or f"{UNNAMED}{next(self._numbers)}")

    def allow_copies(self, element: Element, count: int) -> None:
        self._copies += count
        if self._copies > MOST_ITEMS:
            raise element.error(f"<{element.tag}> makes too many bodies, geoms and so on: the limit is {MOST_ITEMS:,}")


class Expansion:
    """`tree` has the items of the kinematic tree in file order, and `referrers` those of the other sections."""

    def __init__(self, document: Document, library: Library) -> None:
        self.document, self._library = document, library
        self.tree: list[Item] = []
        self.referrers = [self._referrer(each, section) for section in _SECTIONS for each in document.entries(section)]
        self.keyframes: list[Keyframe] = []
        self._pending: list[Callable[[], None]] = []  # in place of recursion, since a rope's bodies nest deeply
        self._enter(document.entries("worldbody"), _Place(WORLD, WORLD, ORIGIN, MAIN_CLASS))
        while self._pending:
            self._pending.pop()()
        joints, actuators = in_mujocos_order(self.tree, "joint"), self.of_kind("actuator")
        mocaps = [item for item in self.tree if item.key.kind == "body" and item.flag("mocap")]
        self.keyframes[:0] = [
            Keyframe(key.attributes.get("name", ""), Attributes([key]), joints, actuators, mocaps)
            for key in document.entries("keyframe")
        ]

    def of_kind(self, kind: str) -> list[Item]:
        return [item for item in self.referrers if item.key.kind == kind]

    def _referrer(self, element: Element, section: str) -> Item:
        kind = element.tag if section == "contact" else section
        return Item(
            self.document.layers(element, kind),
            self.document,
            self._library.key_of(element, kind),
            references_of(element),
        )

    def _enter(self, elements: Sequence[Element], place: _Place) -> None:
        self._pending += [partial(self._read, element, place) for element in reversed(elements)]

    def _read(self, element: Element, place: _Place) -> None:
        if element.tag == "attach":
            self._attach(element, place)
            return
        inner = place._replace(childclass=self.document.class_of(element, "childclass", place.childclass))
        if element.tag == "replicate":
            self._pending.append(partial(self._replicate, element, place, len(self.tree)))
            self._enter(element.children, inner._replace(frame=ORIGIN))
            return
        kind = "joint" if element.tag == "freejoint" else element.tag
        layers = self.document.layers(element, element.tag, place.childclass)
        references = {"body": place.body, "holder": place.holder}
        item = Item(layers, self.document, self._library.key_of(element, kind), references, place.frame)
        self.tree.append(item)
        if kind == "body":
            self._enter(element.children, inner._replace(body=item.key, holder=item.key, frame=ORIGIN))
        elif kind == "frame":
            self._enter(element.children, inner._replace(holder=item.key, frame=item.pose()))

    def _replicate(self, element: Element, place: _Place, first: int) -> None:
        """Copy the tree's items from `first` on, and all that refers to them."""
        tag = Attributes([element])
        if (count := tag.integer("count")) < 1:
            raise tag.fault("count", "must be positive")
        inside, self.tree[first:] = self.tree[first:], []
        keys = {item.key for item in inside}
        following = _referring(self.referrers, keys, any)
        self.referrers = [item for item in self.referrers if item.key not in keys]
        self._library.allow_copies(element, count * max(1, len(keys)))
        position, offset, euler = np.zeros(3), tag.vector("offset"), np.array(tag.vector("euler"))
        for index in range(count):
            pose = Pose(self.document.angles.euler(index * euler), position)
            position, suffix = pose.point(offset), f"{tag.text('sep')}{index:0{len(str(count))}}"
            names = {key: Key(key.kind, key.name + suffix) for key in keys}
            self._place(inside, names, place, place.frame @ pose)
            self.referrers += [item.renamed(names) for item in following]
            if index == 0:
                self.keyframes = [keyframe.renamed(names) for keyframe in self.keyframes]

    def _place(self, items: Iterable[Item], names: dict[Key, Key], place: _Place, pose: Pose) -> None:
        """Add renamed copies. Those whose body or holder is not among them go to this place."""
        for item in items:
            self.tree.append(copy := item.renamed(names))
            if item.references["holder"] not in names:
                copy.references["holder"] = place.holder
            if item.references["body"] not in names:
                copy.references["body"], copy.frame = place.body, pose @ item.frame

    def _attach(self, element: Element, place: _Place) -> None:
        """Copy a part of a model, and all that refers to nothing but that part and the world."""
        tag, model = Attributes([element]), self
        if tag.has("model"):
            asset = self.document.asset("model", tag).element
            model = self._library.model(asset, self.document.path_of(asset))
        inside, pose = _part_of(model, tag, is_own=model is self)
        keys, prefix = {WORLD, *(item.key for item in inside)}, tag.text("prefix")
        following = _referring(model.referrers, keys, all)
        keyframes = [] if model is self else model.keyframes
        self._library.allow_copies(element, len(keys) + sum(len(each.joints) + 1 for each in keyframes))
        names = {key: Key(key.kind, prefix + key.name) for key in keys - {WORLD}}
        self._place(inside, names, place, place.frame @ pose)
        self.referrers += [item.renamed(names) for item in following]
        left_out = {item.key: Key(item.key.kind, "") for item in model.tree + model.referrers if keyframes}
        self.keyframes += [keyframe.renamed(left_out | names, prefix) for keyframe in keyframes]


def _referring(referrers: list[Item], keys: set[Key], enough: Callable[[Iterable[bool]], bool]) -> list[Item]:
    """The items of which any or all references are among `keys`, which gains them, as a tendon brings its actuator."""
    found: set[int] = set()
    for kinds in (("tendon",), ("actuator",), ("pair", "exclude", "equality", "sensor")):
        for index, item in enumerate(referrers):
            if item.key.kind in kinds and enough(key in keys for key in item.references.values()):
                found.add(index)
                keys.add(item.key)
    return [referrers[index] for index in sorted(found)]


def _part_of(model: Expansion, attach: Attributes, *, is_own: bool) -> tuple[list[Item], Pose]:
    """The items under the body or frame that a tag names, and the pose that takes away the frames around it."""
    kinds = [kind for kind in ("body", "frame") if attach.text(kind)]
    if len(kinds) > 1 or (is_own and not kinds):
        raise attach.error("<attach> must name either a body or a frame")
    if not kinds or (top := Key(kinds[0], attach.text(kinds[0]))) == WORLD:
        return list(model.tree), ORIGIN
    keys, inside = {top}, []
    for item in model.tree:
        if item.key == top or item.references["holder"] in keys:
            keys.add(item.key)
            inside.append(item)
    if not inside:
        known = [item.name for item in model.tree if item.key.kind == top.kind and UNNAMED not in item.name]
        raise attach.error(f"<attach> names an {unknown_name(top.kind, top.name, known)}")
    return inside, inside[0].frame.inverse()
