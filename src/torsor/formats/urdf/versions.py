"""<robot version>. Every version is read alike, but ROS's parser, urdfdom, skips what is newer than the file says."""

from collections.abc import Iterator

from torsor.formats.source import Doubt, quote
from torsor.formats.urdf.vocabulary import read_elements
from torsor.formats.xml import Element

Version = tuple[int, int]

_VERSIONS = {"1.0": (1, 0), "1.1": (1, 1), "1.2": (1, 2)}


def version_of(robot: Element) -> Version:
    """One that is missing or unknown counts as the first."""
    return _VERSIONS.get(robot.attributes.get("version", "").strip(), (1, 0))


def doubt_version(robot: Element) -> None:
    written = robot.attributes.get("version", "1.0")
    if written.strip() not in _VERSIONS:
        robot.doubt(f"URDF version {quote(written)} is unknown and is read as 1.0; give one of {', '.join(_VERSIONS)}")
    if version_of(robot) < (1, 1):
        turned = [each for each in read_elements(robot) if each.tag == "origin" and "quat_xyzw" in each.attributes]
        for origin in turned[:1]:
            origin.doubt(f"quat_xyzw is read as written, but {_skipped('one', '1.1')}")


def skipped_by_urdfdom(robot: Element) -> Iterator[Doubt]:
    """What many tools take in a file of any version, and so is no reason to warn at every loading."""
    version, first = version_of(robot), dict[str, Doubt]()
    for element in read_elements(robot):
        if element.tag == "capsule" and version < (1, 1):
            first.setdefault("capsule", Doubt(element.line, _skipped("<capsule>", "1.1"), robot.source.part))
        elif element.tag == "limit" and version < (1, 2):
            for name in sorted(element.attributes.keys() & {"acceleration", "deceleration", "jerk"}):
                first.setdefault(name, Doubt(element.line, _skipped(name, "1.2"), robot.source.part))
    yield from first.values()


def _skipped(what: str, version: str) -> str:
    return f'ROS skips every {what} in a file older than URDF {version}; put version="{version}" in <robot>'
