"""The pairs of links that a file in MoveIt's Semantic Robot Description Format keeps from colliding."""

from collections.abc import Collection

from torsor.core.errors import listing
from torsor.formats.source import Source
from torsor.formats.urdf.xacro import refuse_macros
from torsor.formats.xml import Element, read_xml


def disabled_pairs(path: str, links: Collection[str]) -> set[frozenset[str]]:
    """Among these links. One file often serves several variants of a robot, so other links only give a warning."""
    source = Source(path, None)
    robot = read_xml(source)
    if robot.tag != "robot":
        raise robot.error(f"an SRDF file starts with <robot>, but this one starts with <{robot.tag}>")
    if any(joint.all("parent") for joint in robot.all("joint")):
        raise robot.error("this is URDF, not SRDF; give the file that has the <disable_collisions> tags")
    refuse_macros(robot)
    loners = [element.text("link") for element in robot.all("disable_default_collisions")]
    enabled, disabled = _pairs(robot, "enable_collisions"), _pairs(robot, "disable_collisions")
    known = set(links)
    if unknown := sorted(set(loners).union(*enabled, *disabled) - known):
        robot.doubt(f"the robot has no link {listing(unknown)}; pairs with those are passed over")
    source.warn_of_doubts()
    pairs = ({frozenset((loner, link)) for loner in loners for link in links} - enabled) | disabled
    return {pair for pair in pairs if len(pair) == 2 and pair <= known}


def _pairs(robot: Element, tag: str) -> set[frozenset[str]]:
    return {frozenset((element.text("link1"), element.text("link2"))) for element in robot.all(tag)}
