"""The <robot> tag: a whole file to a model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from torsor.core.errors import FileError, TorsorError
from torsor.core.files import PathLike, path_text
from torsor.formats.mesh_paths import MeshFinder
from torsor.formats.source import Part, Source
from torsor.formats.urdf.expansion import expand, xacro_arguments
from torsor.formats.urdf.joints import add_joint
from torsor.formats.urdf.links import add_link
from torsor.formats.urdf.notation import standardise
from torsor.formats.urdf.shapes import ShapeReader
from torsor.formats.urdf.surfaces import SurfaceReader
from torsor.formats.urdf.versions import doubt_version, version_of
from torsor.formats.urdf.xacro import refuse_macros
from torsor.formats.xml import Element, read_xml
from torsor.model import Model, ModelBuilder

_OTHER_FORMATS = {"sdf": "SDFormat", "COLLADA": "COLLADA"}


class Document(NamedTuple):
    """A robot file's tags, and the finder of its meshes."""

    robot: Element
    meshes: MeshFinder
    expanded: bytes | None  # the URDF that xacro made of the file, if it was run
    included: list[str]  # the files that xacro read


def open_document(
    path: PathLike, package_dirs: Iterable[PathLike] | PathLike, xacro: bool | Mapping[str, object] | None
) -> Document:
    name, folders = path_text(path), _folders(package_dirs)
    arguments = xacro_arguments(name, xacro)
    source = Source(name, None if arguments is None else f"{name} (expanded)")
    expanded, included = (None, []) if arguments is None else expand(source, arguments, folders)
    return Document(read_xml(source, expanded), MeshFinder(name, folders), expanded, included)


def read_model(
    document: Document, *, floating: bool, repair: bool, mimic: bool = True, joint_order: Sequence[str] | None = None
) -> Model:
    """Doubts are left on the document's source. If there is no model they are warnings, since they may say why."""
    source = document.robot.source
    builder = read_robot(document.robot, document.meshes, repair=repair)
    try:
        return builder.build(floating=floating, mimic=mimic, joint_order=joint_order)
    except TorsorError as error:
        source.warn_of_doubts()
        raise type(error)(f"{source.path}: {error}") from None


def read_robot(robot: Element, meshes: MeshFinder, *, repair: bool = False) -> ModelBuilder:
    """A builder that holds a robot's links and joints. Doubts are left on the element's source."""
    _check_is_urdf(robot)
    standardise(robot)
    doubt_version(robot)
    builder = _LocatingBuilder(robot)
    shapes, surfaces = ShapeReader(robot, meshes), SurfaceReader(robot)
    links = dict.fromkeys(link.text("name") for link in robot.all("link"))
    for element in robot.all("link") + robot.all("joint"):
        robot.source.part = Part(element.tag, element.text("name"))
        try:
            if element.tag == "link":
                add_link(builder, element, shapes, surfaces, repair=repair)
            else:
                add_joint(builder, element, links, version_of(robot))
        except FileError:
            raise
        except TorsorError as error:  # the builder knows nothing of files
            raise type(error)(element.source.locate(element.line, str(error))) from None
    robot.source.part = None
    return builder


def part_lines(robot: Element) -> dict[Part, int]:
    """The line on which each link and joint starts."""
    return {Part(each.tag, each.text("name")): each.line for each in robot.all("link") + robot.all("joint")}


class _LocatingBuilder(ModelBuilder):
    """Turns the builder's warnings into doubts, on the line of their link or joint."""

    def __init__(self, robot: Element) -> None:
        super().__init__(name=robot.attributes.get("name") or _stem(robot.source.path))
        self._source, self._lines, self._first_line = robot.source, part_lines(robot), robot.line

    def _doubt(self, part: Part, message: str) -> None:
        self._source.doubt(self._lines.get(part, self._first_line), message, part)  # "world" may have no tag

    def _doubt_link(self, name: str, message: str) -> None:
        self._doubt(Part("link", name), message)

    def _doubt_inertia(self, link: str, message: str) -> None:
        self._doubt_link(link, f"{message}; correct it, or repair it with `torsor check --fix` or repair=True")

    def _doubt_joint(self, name: str, message: str) -> None:
        self._doubt(Part("joint", name), message)


def _check_is_urdf(robot: Element) -> None:
    if robot.tag == "mujoco":
        raise robot.error("this is MJCF, and only a URDF file can be written again with other numbers")
    if robot.tag in _OTHER_FORMATS:
        raise robot.error(f"this is {_OTHER_FORMATS[robot.tag]}, not URDF; convert the robot to URDF")
    if robot.tag != "robot":
        raise robot.error(f"a URDF file starts with <robot>, but this one starts with <{robot.tag}>")
    refuse_macros(robot)
    if not robot.all("link"):
        raise robot.error("the robot has no links; add a <link>, or load the file that has them")


def _folders(package_dirs: Iterable[PathLike] | PathLike) -> list[str]:
    if isinstance(package_dirs, str | os.PathLike):
        return [path_text(package_dirs)]
    if not isinstance(package_dirs, Iterable):
        raise TorsorError(f"package_dirs must be a list of folders, got {type(package_dirs).__name__}")
    return [path_text(folder) for folder in package_dirs]


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
