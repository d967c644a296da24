"""One MJCF file with its includes: what holds throughout it, its classes of defaults and its assets."""

import math
import os
import re
from collections.abc import Sequence

from torsor.core.errors import unknown_name
from torsor.formats.mjcf.includes import expand_includes, file_name
from torsor.formats.mjcf.poses import Angles
from torsor.formats.mjcf.values import Attributes
from torsor.formats.mjcf.vocabulary import ACTUATOR_TAGS, check_words
from torsor.formats.xml import Element

MAIN_CLASS = "main"

Defaults = dict[str, tuple[Element, ...]]  # by the kind of tag, from the outermost class inward


class Document:
    def __init__(self, root: Element) -> None:
        self.root, self.sources = root, expand_includes(root)
        check_words(root)
        self.name = root.attributes.get("model") or os.path.splitext(os.path.basename(root.source.path))[0]
        self.compiler = self.merged("compiler")
        if self.compiler.choice("coordinate", ("local", "global"), "local") == "global":
            raise self.compiler.fault("coordinate", "is refused, as by MuJoCo; save the model with MuJoCo 2.3.3")
        if not re.fullmatch("[xyzXYZ]{3}", sequence := self.compiler.text("eulerseq", "xyz")):
            raise self.compiler.fault("eulerseq", "must be three of the letters x, y, z, X, Y and Z")
        in_degrees = self.compiler.choice("angle", ("degree", "radian"), "degree") == "degree"
        self.angles = Angles(math.pi / 180 if in_degrees else 1.0, sequence)
        self._classes = self._read_classes()
        self._assets = self._read_assets()

    def entries(self, section: str) -> list[Element]:
        """The tags in all the sections of this name."""
        return [entry for each in self.root.all(section) for entry in each.children]

    def merged(self, section: str, inner: str | None = None) -> Attributes:
        """Of a tag of settings, or of one inside it. It may come several times, or never."""
        found = (
            self.root.all(section) if inner is None else [each for each in self.entries(section) if each.tag == inner]
        )
        return Attributes(found or [Element(inner or section, {}, self.root.source, self.root.line)])

    def _read_classes(self) -> dict[str, Defaults]:
        """A class begins as its parent is at that point, which is after all of the parent's own tags."""
        classes: dict[str, Defaults] = {MAIN_CLASS: {}}
        pending: list[tuple[Element, str | None]] = [(each, None) for each in reversed(self.root.all("default"))]
        while pending:
            element, parent = pending.pop()
            name = MAIN_CLASS if parent is None else element.text("class")
            if parent is not None:
                if name in classes:
                    raise element.error(f"there are two classes named {name!r}; rename one")
                classes[name] = dict(classes[parent])
            elif element.attributes.get("class", MAIN_CLASS) not in (MAIN_CLASS, ""):
                raise element.error(f"the outermost <default> is the class {MAIN_CLASS!r}; put this one inside it")
            for child in element.children:
                kind = "actuator" if child.tag in ACTUATOR_TAGS else child.tag
                if kind != "default":
                    classes[name][kind] = (*classes[name].get(kind, ()), child)
            pending += [(child, name) for child in reversed(element.all("default"))]
        return classes

    def class_of(self, element: Element, attribute: str, inherited: str = MAIN_CLASS) -> str:
        name = element.attributes.get(attribute) or inherited
        if name not in self._classes:
            raise element.error(f"<{element.tag}> names an {unknown_name('class', name, self._classes)}")
        return name

    def layers(self, element: Element, kind: str, inherited: str = MAIN_CLASS) -> Sequence[Element]:
        """A tag after its defaults."""
        return (*self._classes[self.class_of(element, "class", inherited)].get(kind, ()), element)

    def _read_assets(self) -> dict[tuple[str, str], Element]:
        assets: dict[tuple[str, str], Element] = {}
        for element in self.entries("asset"):
            stem = os.path.splitext(os.path.basename(element.attributes.get("file", "").replace("\\", "/")))[0]
            if name := element.attributes.get("name") or stem:
                if (element.tag, name) in assets:
                    raise element.error(f"there are two <{element.tag}> named {name!r}; rename one")
                assets[element.tag, name] = element
        return assets

    def find_asset(self, kind: str, name: str) -> Attributes | None:
        element = self._assets.get((kind, name))
        return None if element is None else Attributes(self.layers(element, kind))

    def asset(self, kind: str, user: Attributes) -> Attributes:
        """The one that a tag names, in the attribute that is called like the kind."""
        user.require(kind)
        if (found := self.find_asset(kind, name := user.text(kind))) is None:
            known = [each for its_kind, each in self._assets if its_kind == kind]
            raise user.error(f"<{user.element.tag}> names an {unknown_name(kind, name, known)}")
        return found

    def path_of(self, asset: Element) -> str:
        """From the main file's folder; or else, as included files expect, from that of the asset's own."""
        name, folder = file_name(asset), ""
        if asset.tag != "model":
            name = os.path.basename(name) if self.compiler.flag("strippath") else name
            if (giver := self.compiler.giver("meshdir", "assetdir")) is not None:
                folder = giver.attributes.get("meshdir", giver.attributes.get("assetdir", "")).replace("\\", "/")
        main, own = (os.path.dirname(os.path.abspath(each.source.path)) for each in (self.root, asset))
        paths = [os.path.join(main, folder, name), os.path.join(own, name), os.path.join(own, folder, name)]
        return next(filter(os.path.exists, paths), paths[0])
