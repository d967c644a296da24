"""Finding the file that a robot description means by a mesh's name. No file is opened and nothing is fetched."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

# package://NAME/..., with any number of slashes; Gazebo's model://NAME/...; xacro's $(find NAME)/...
_IN_PACKAGE = re.compile(r"(?:package|model):/+([^/]+)/|(?:file://)?\$\(find ([^/)]+)\)/")
# What comes before a path: file:/home, file:///home and file://localhost/home; file:///C:/ and file://C:/; file://meshes
_SCHEME = re.compile(r"^(?:package:/+|file:(?://(?:localhost(?=/))?)?(?:/(?=[a-z]:/))?)", re.IGNORECASE)
_ROS_VARIABLES = {"ROS_PACKAGE_PATH": "", "AMENT_PREFIX_PATH": "share"}  # each with the subfolder that holds packages
_RENAMED_PACKAGE_DEPTH = 3  # a package under another name is the file's own folder or one of the two above it


class MeshFinder:
    """Resolves the mesh names of one file. Meshes share a few folders, so each is searched for once."""

    def __init__(self, robot_file: str, package_dirs: Iterable[str]) -> None:
        self._package_dirs = [os.path.abspath(folder) for folder in package_dirs]
        self._ancestors = list(_ancestors(os.path.abspath(robot_file)))
        self._folders: dict[str, list[str]] = {}

    def find(self, name: str) -> str:
        """The absolute path of the mesh, or `name` itself if there is no such file."""
        for spelling in dict.fromkeys([name, unquote(name)]):  # in a URL a space is %20, but few files escape it
            head, slash, file = spelling.strip().replace("\\", "/").rpartition("/")
            for folder in self._existing_folders(head + slash):
                path = os.path.join(folder, file)
                if os.path.isfile(path):
                    return path
        return name

    def package(self, name: str) -> str | None:
        """The folder that is named as the package, if there is one."""
        return next((_tidy(folder) for folder in self._in_named_folder(name, "") if os.path.isdir(folder)), None)

    def _existing_folders(self, reference: str) -> list[str]:
        if reference not in self._folders:
            candidates = dict.fromkeys(self._candidates(reference))
            self._folders[reference] = [_tidy(folder) for folder in candidates if os.path.isdir(folder)]
        return self._folders[reference]

    def _candidates(self, reference: str) -> list[str]:
        """The folders that `reference` may mean, the likeliest first."""
        if package := _IN_PACKAGE.match(reference):
            return list(self._in_package(package[1] or package[2], reference[package.end() :].lstrip("/")))
        reference = _SCHEME.sub("", reference)
        if "://" in reference or reference.startswith("//"):  # on another machine
            return []
        return [os.path.join(root, reference) for root in (*self._ancestors, *self._package_dirs)]

    def _in_package(self, package: str, inside: str) -> Iterator[str]:
        yield from self._in_named_folder(package, inside)
        for root in (*self._package_dirs, *self._ancestors[:_RENAMED_PACKAGE_DEPTH]):
            yield os.path.join(root, inside)

    def _in_named_folder(self, package: str, inside: str) -> Iterator[str]:
        for root in (*self._package_dirs, *self._ancestors, *_ros_folders()):
            yield os.path.join(root, package, inside)
            if os.path.basename(root) == package:
                yield os.path.join(root, inside)


def _tidy(folder: str) -> str:
    """`folder` without dots. Only the file system knows where ".." leads from a symbolic link."""
    return os.path.realpath(folder) if ".." in folder else os.path.normpath(folder)


def _ancestors(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def _ros_folders() -> Iterator[str]:
    for variable, subfolder in _ROS_VARIABLES.items():
        for folder in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield os.path.abspath(os.path.join(folder, subfolder))
