"""Which kind of thing a file holds, and how finely a scene is recorded to be viewed."""

from __future__ import annotations

import contextlib
import math
import os
from typing import TYPE_CHECKING

from torsor.core.errors import FileError
from torsor.core.files import read_bytes
from torsor.formats.source import Source
from torsor.formats.xml import Element, read_xml, starts_like_xml

if TYPE_CHECKING:
    from torsor.simulation import Scene

_KINDS = {".toml": "scene", ".npz": "recording", ".urdf": "robot", ".xml": "robot", ".xacro": "robot"}
_LARGEST_UNNAMED_FILE = 100_000_000
VIEWED_BYTES = 200e6  # of the recording of a scene that is simulated only to be viewed
_ROW_BYTES = 250  # for each body or link


def kind_of_file(path: str) -> str:
    """Robot, scene or recording: by the name, or else by how it starts. A pipe, which reads once, is a robot."""
    if (ending := os.path.splitext(path)[1].lower()) in _KINDS or not os.path.isfile(path):
        return _KINDS.get(ending, "robot")
    data = read_bytes(path, limit=_LARGEST_UNNAMED_FILE)
    return "recording" if data.startswith(b"PK\3\4") else "robot" if starts_like_xml(data) else "scene"


def mjcf_root(path: str) -> Element | None:
    """If the file is MJCF, which serves as a robot and as a scene. Whatever reads it next reports its faults."""
    if kind_of_file(path) == "robot" and os.path.isfile(path):
        with contextlib.suppress(FileError):
            if (root := read_xml(Source(path))).tag == "mujoco":
                return root
    return None


def viewable_kind(path: str) -> str:
    """MJCF is a scene if its world has a floor, or any other geom."""
    if path.lower().endswith(".html"):
        raise FileError(f"{path} is a page, which needs no viewer; open it in a browser")
    if path.lower().endswith(".csv"):
        raise FileError(f"{path} is a table, which holds no shapes; save the run as .npz to view it")
    if (root := mjcf_root(path)) is not None:
        from torsor.formats.mjcf.inventory import Inventory

        return "scene" if Inventory(root).inside("world", "geom") else "robot"
    return kind_of_file(path)


def viewing_stride(scene: Scene) -> int:
    """The `record_every` that keeps a run small."""
    frames = 1 + len(scene.body) + sum(len(robot.model.frame_names) for robot in scene._setup.robots)
    return max(1, math.ceil(min(scene.duration / scene.dt, 1e12) * frames * _ROW_BYTES / VIEWED_BYTES))
