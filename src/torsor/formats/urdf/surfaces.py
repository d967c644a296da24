"""A link's friction and restitution, from Bullet's <contact> and from <gazebo>.

Neither tag is part of URDF, so a value in them that cannot be used is a doubt and never an error.
"""

from collections import defaultdict

from torsor.core.errors import FileError
from torsor.formats.urdf.values import number
from torsor.formats.xml import Element
from torsor.model.arguments import MOST_FRICTION

# For each coefficient: its tag in <contact>, its places in <gazebo> (the second is SDFormat's), and its largest value.
_COEFFICIENTS = {
    "friction": ("lateral_friction", ("mu1", "collision/surface/friction/ode/mu"), MOST_FRICTION),
    "restitution": ("restitution", ("collision/surface/bounce/restitution_coefficient",), 1.0),
    "torsional_friction": ("spinning_friction", (), MOST_FRICTION),
    "rolling_friction": ("rolling_friction", (), MOST_FRICTION),
}


class SurfaceReader:
    def __init__(self, robot: Element) -> None:
        self._gazebo: dict[str, list[Element]] = defaultdict(list)
        for element in robot.all("gazebo"):
            self._gazebo[element.attributes.get("reference", "")].append(element)

    def read(self, link: Element) -> dict[str, float]:
        """The coefficients that the file gives. <contact> wins over <gazebo>, and a later tag over an earlier one."""
        found, gazebo = {}, self._gazebo[link.text("name")]
        for coefficient, (tag, paths, most) in _COEFFICIENTS.items():
            elements = [each for block in gazebo for path in paths for each in _below(block, path)]
            for element in elements + _below(link, f"contact/{tag}"):
                if (value := _value(element, most)) is not None:
                    found[coefficient] = value
        return found


def _below(element: Element, path: str) -> list[Element]:
    found = [element]
    for tag in path.split("/"):
        found = [child for each in found for child in each.all(tag)]
    return found


def _value(element: Element, most: float) -> float | None:
    """From the attribute `value`, or from the text: Gazebo takes both."""
    text = element.attributes.get("value", element.content())
    try:
        value = number(Element(element.tag, {"value": text}, element.source, element.line), "value")
    except FileError:
        value = None
    if value is None or not 0 <= value <= most:
        wanted = "from 0 to 1" if most == 1 else "that is not negative"
        element.doubt(f"<{element.tag}> is passed over; it must hold one finite number {wanted}")
        return None
    return value
