"""Which kind of thing a file holds, and how finely a scene is recorded to be viewed."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING

from torsor.core.errors import FileError
from torsor.core.files import read_bytes

if TYPE_CHECKING:
    from torsor.simulation import Scene

_KINDS = {".toml": "scene", ".npz": "recording", ".urdf": "robot", ".xml": "robot", ".xacro": "robot"}
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # the bytes of byte order marks and blanks, in any encoding
_LARGEST_UNNAMED_FILE = 100_000_000
VIEWED_BYTES = 200e6  # of the recording of a scene that is simulated only to be viewed
_ROW_BYTES = 250  # for each body or link


def kind_of_file(path: str) -> str:
    """Robot, scene or recording: by the name, or else by how it starts. A pipe, which reads once, is a robot."""
    if (ending := os.path.splitext(path)[1].lower()) in _KINDS or not os.path.isfile(path):
        return _KINDS.get(ending, "robot")
    data = read_bytes(path, limit=_LARGEST_UNNAMED_FILE)
    return "recording" if data.startswith(b"PK\3\4") else "robot" if data.lstrip(_BEFORE_TEXT)[:1] == b"<" else "scene"


def viewable_kind(path: str) -> str:
    if path.lower().endswith(".html"):
        raise FileError(f"{path} is a page, which needs no viewer; open it in a browser")
    if path.lower().endswith(".csv"):
        raise FileError(f"{path} is a table, which holds no shapes; save the run as .npz to view it")
    return kind_of_file(path)


def viewing_stride(scene: Scene) -> int:
    """The `record_every` that keeps a run small."""
    frames = 1 + len(scene.body) + sum(len(robot.model.frame_names) for robot in scene._setup.robots)
    return max(1, math.ceil(min(scene.duration / scene.dt, 1e12) * frames * _ROW_BYTES / VIEWED_BYTES))
