"""Values written as SDFormat or MJCF would have them, such as <axis>0 1 0</axis>, moved to where URDF has them.

Only what has one meaning is moved. MJCF's `euler` and `quat`, for instance, stay unknown: their units and order vary.
"""

from torsor.formats.source import quote
from torsor.formats.urdf.vocabulary import TAGS, doubt_unknown, read_elements
from torsor.formats.xml import Element

_SYNONYMS = {
    "origin": {"pos": "xyz", "position": "xyz"},
    "mesh": {"uri": "filename", "file": "filename"},
}
# The attribute that a tag's own text can only stand for
_TEXT_MEANS = {
    **{tag: known.attributes[0] for tag, known in TAGS.items() if len(known.attributes) == 1 and not known.children},
    "mesh": "filename",
    "mimic": "joint",
}


def standardise(robot: Element) -> None:
    """Change the tree to URDF's notation. Each change is a doubt, and so is each thing that is left unknown."""
    for element in read_elements(robot):
        _pose_to_origin(element)
        if not TAGS[element.tag].children:
            given = set(element.attributes)
            _gather_attributes(element)
            if moved := [f"{key}={quote(text)}" for key, text in element.attributes.items() if key not in given]:
                meant = f"<{element.tag} {' '.join(moved)}/>"
                element.doubt(f"<{element.tag}> is not in URDF's notation and is read as {meant}; write that instead")
        doubt_unknown(element)


def _pose_to_origin(holder: Element) -> None:
    """SDFormat's <pose> may name another frame or other units in its attributes, and is then left unknown."""
    if "origin" in TAGS[holder.tag].children and not holder.all("origin"):
        for pose in holder.all("pose")[:1]:
            if pose.attributes.keys() <= set(TAGS["origin"].attributes):
                pose.doubt(f"<pose> in <{holder.tag}> is not URDF and is read as <origin>; rename it")
                pose.tag = "origin"


def _gather_attributes(element: Element) -> None:
    """An attribute that is there is never replaced."""
    synonyms, attributes = _SYNONYMS.get(element.tag, {}), element.attributes
    for name, meant in synonyms.items():
        if name in attributes and meant not in attributes:
            attributes[meant] = attributes.pop(name)
    others = []
    for child in element.children:
        meant = synonyms.get(child.tag, child.tag)
        is_plain = child.content() and not child.attributes and not child.children
        if is_plain and meant in TAGS[element.tag].attributes and meant not in attributes:
            attributes[meant] = child.content()
        else:
            others.append(child)
    element.children = others
    values = _text_as_attributes(element.tag, element.content())
    if values and not values.keys() & attributes.keys():
        attributes |= values
        element.texts.clear()


def _text_as_attributes(tag: str, text: str) -> dict[str, str]:
    if text and tag in _TEXT_MEANS:
        return {_TEXT_MEANS[tag]: text}
    words = text.split(maxsplit=6)
    if tag == "origin" and len(words) in (3, 6):
        return {name: " ".join(three) for name, three in (("xyz", words[:3]), ("rpy", words[3:])) if three}
    return {}
