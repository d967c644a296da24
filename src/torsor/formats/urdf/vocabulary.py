"""The tags and attributes that the reader knows, and a doubt for whatever else is in a tag that it reads."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from torsor.formats.source import Part, quote
from torsor.formats.xml import Element


class Allowed(NamedTuple):
    """What a tag may hold. The `unused` names belong to URDF or to well-known tools, and are no part of a model."""

    attributes: tuple[str, ...] = ()
    children: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


GEOMETRIES = ("box", "sphere", "cylinder", "capsule", "plane", "mesh")
_FOR_OTHER_TOOLS = ("transmission", "gazebo", "ros2_control", "sensor", "mujoco", "xmlns")
_SHAPE = ("origin", "geometry", "material")

TAGS = {
    "robot": Allowed(("name", "version"), ("link", "joint", "material"), _FOR_OTHER_TOOLS),
    "link": Allowed(
        ("name",),
        ("inertial", "visual", "collision"),
        ("type", "concave", "contact", "self_collision", "self_collision_checking", "collision_checking"),
    ),
    "inertial": Allowed(children=("origin", "mass", "inertia")),
    "mass": Allowed(("value",)),
    "inertia": Allowed(("ixy", "ixz", "iyz", "ixx", "iyy", "izz")),
    "origin": Allowed(("xyz", "rpy", "quat_xyzw")),
    "visual": Allowed(children=_SHAPE, unused=("name",)),
    "collision": Allowed(children=_SHAPE, unused=("name", "concave", "verbose")),
    "geometry": Allowed(children=GEOMETRIES, unused=("name",)),
    "box": Allowed(("size",)),
    "sphere": Allowed(("radius",)),
    "cylinder": Allowed(("radius", "length")),
    "capsule": Allowed(("radius", "length")),
    "plane": Allowed(("normal",)),
    "mesh": Allowed(("filename", "scale")),
    "material": Allowed(("name",), ("color",), ("texture", "specular")),
    "color": Allowed(("rgba",)),
    "joint": Allowed(
        ("name", "type"),
        ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic", "rotor"),
        ("calibration", "safety_controller", "dont_collapse"),
    ),
    "parent": Allowed(("link",)),
    "child": Allowed(("link",)),
    "axis": Allowed(("xyz",)),
    "limit": Allowed(("lower", "upper", "effort", "velocity"), unused=("acceleration", "deceleration", "jerk")),
    "dynamics": Allowed(("damping", "friction", "armature"), unused=("D", "K", "mu_coulomb", "mu_viscous")),  # Franka's
    "mimic": Allowed(("joint", "multiplier", "offset")),
    "rotor": Allowed(("inertia", "gear_ratio", "mass")),
}


def read_elements(robot: Element) -> Iterator[Element]:
    """Each known tag in a known place, in file order, while the source's `part` is the link or joint that holds it."""
    pending: list[tuple[Element, Part | None]] = [(robot, None)]
    while pending:
        element, part = pending.pop()
        if element.tag in ("link", "joint"):
            part = Part(element.tag, element.attributes.get("name", ""))
        robot.source.part = part
        yield element
        pending += [(child, part) for child in element.children[::-1] if child.tag in TAGS[element.tag].children]
    robot.source.part = None


def doubt_unknown(element: Element) -> None:
    known = TAGS[element.tag]
    if text := element.content():
        element.doubt(f"the text {quote(text)} in <{element.tag}> is passed over; URDF has its values in attributes")
    for name in element.attributes:
        if name not in known.attributes and not _is_for_another_tool(name, known):
            advice = _attribute_advice(name, element)
            element.doubt(f"{name} in <{element.tag}> is unknown and is passed over; {advice}")
    if element.tag == "geometry" and not any(child.tag in GEOMETRIES for child in element.children):
        return  # reported as a shape that is left out
    for child in element.children:
        if child.tag not in known.children and not _is_for_another_tool(child.tag, known):
            advice = _tag_advice(child.tag, element)
            child.doubt(f"<{child.tag}> in <{element.tag}> is unknown and is passed over; {advice}")


def _is_for_another_tool(name: str, known: Allowed) -> bool:
    """A prefix, as in drake:acceleration, says whose a name is."""
    return ":" in name or name in known.unused


def _attribute_advice(name: str, element: Element) -> str:
    known = TAGS[element.tag]
    if meant := _near_miss(name, (key for key in known.attributes if key not in element.attributes)):
        return f"did you mean {meant}?"
    if name in known.children:
        return f"write it as a tag, <{name} .../>"
    return f"<{element.tag}> takes {', '.join(known.attributes) or 'no attributes'}"


def _tag_advice(tag: str, parent: Element) -> str:
    known = TAGS[parent.tag]
    if meant := _near_miss(tag, known.children):
        return f"did you mean <{meant}>?"
    if parent.tag == "link" and tag in ("origin", "pose"):
        return "a link is placed by its joint's <origin>, and its mass and shapes by theirs"
    if homes := [f"<{home}>" for home, each in TAGS.items() if tag in each.children]:
        return f"it belongs in {' or '.join(homes)}"
    return f"<{parent.tag}> holds {', '.join(f'<{name}>' for name in known.children) or 'no tags'}"


def _near_miss(word: str, known: Iterable[str]) -> str | None:
    return next((name for name in known if abs(len(word) - len(name)) < 2 and _one_slip(word.lower(), name)), None)


def _one_slip(first: str, second: str) -> bool:
    """Whether at most one letter is wrong, added, left out, or swapped with the next."""
    same = next((i for i, letter in enumerate(first) if letter != second[i : i + 1]), len(first))
    a, b = first[same:], second[same:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or a[1::-1] + a[2:] == b
