"""The <collision>, <visual> and <material> tags. Dynamics needs none, so a shape that cannot be used is left out."""

import math
from typing import Any

from torsor.core.errors import ModelError
from torsor.formats.mesh_paths import MeshFinder
from torsor.formats.urdf.origins import read_origin, rotation_of
from torsor.formats.urdf.values import Numbers, number, numbers, triple, word_count
from torsor.formats.urdf.vocabulary import GEOMETRIES
from torsor.formats.xml import Element
from torsor.model import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere
from torsor.model.shapes import Triple

_UP = (0.0, 0.0, 1.0)


class ShapeReader:
    """Reads the shapes of one robot's links."""

    def __init__(self, robot: Element, meshes: MeshFinder) -> None:
        self._meshes = meshes
        self._colors: dict[Element, Numbers | None] = {}
        # A material may be defined at the top level or in any visual, before or after its use.
        inline = [
            each for link in robot.all("link") for visual in link.all("visual") for each in visual.all("material")
        ]
        self._materials: dict[str, Element] = {}
        for material in robot.all("material") + inline:
            if material.all("color") and material.attributes.get("name"):
                self._materials.setdefault(material.attributes["name"], material)

    def read(self, link: Element, tag: str) -> list[Shape]:
        """A link's "collision" or "visual" shapes."""
        shapes = []
        for holder in link.all(tag):
            try:
                shapes.append(self._shape(holder))
            except ModelError as error:
                holder.doubt(f"a {tag} shape of link {link.text('name')!r} is left out: {error}")
        return shapes

    def _shape(self, holder: Element) -> Shape:
        geometry = _geometry(holder)
        xyz, rpy = read_origin(holder)
        if geometry.tag == "plane":
            rpy = _facing(triple(geometry, "normal", _UP), rpy)
        common: dict[str, Any] = {"xyz": xyz, "rpy": rpy, "color": self._color(holder)}
        match geometry.tag:
            case "box":
                return Box(triple(geometry, "size"), **common)
            case "sphere":
                return Sphere(number(geometry, "radius"), **common)
            case "cylinder":
                return Cylinder(number(geometry, "radius"), number(geometry, "length"), **common)
            case "capsule":
                return Capsule(number(geometry, "radius"), number(geometry, "length"), **common)
            case "plane":
                return Plane(**common)
            case _:
                return Mesh(self._meshes.find(geometry.text("filename")), _scale(geometry), **common)

    def _color(self, holder: Element) -> Numbers | None:
        material = holder.optional("material")
        if material is not None and not material.all("color"):
            material = self._materials.get(material.attributes.get("name", ""))
        if material is None:
            return None
        if material not in self._colors:
            self._colors[material] = _rgba(material.required("color"))
        return self._colors[material]


def _geometry(holder: Element) -> Element:
    inside = holder.or_empty("geometry").children
    known = [element for element in inside if element.tag in GEOMETRIES]
    if not known:
        problem = f"unknown geometry <{inside[0].tag}>" if inside else "it has no geometry"
        raise ModelError(f"{problem}; use one of {', '.join(GEOMETRIES)}")
    if len(known) > 1:
        known[1].doubt(f"<geometry> holds several shapes and the first is used; give each its own <{holder.tag}>")
    return known[0]


def _scale(mesh: Element) -> Triple:
    if word_count(mesh, "scale") == 1 and "," not in mesh.attributes["scale"]:
        return (number(mesh, "scale"),) * 3
    return triple(mesh, "scale", (1.0, 1.0, 1.0))


def _facing(normal: Numbers, rpy: Numbers) -> Numbers:
    """Angles that turn z to the direction that is `normal` in the axes of `rpy`."""
    if normal == _UP:
        return rpy
    if not any(normal):
        raise ModelError("the plane's normal is zero")
    x, y, z = rotation_of(rpy) @ [entry / max(map(abs, normal)) for entry in normal]
    return (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))


def _rgba(color: Element) -> Numbers | None:
    if not word_count(color, "rgba"):
        return None
    rgba = (*triple(color, "rgba"), 1.0) if word_count(color, "rgba") == 3 else numbers(color, "rgba", 4)
    clipped = tuple(min(max(channel, 0.0), 1.0) for channel in rgba)
    if clipped != rgba:
        color.doubt("a colour's channels must lie between 0 and 1; the others are clipped")
    return clipped
