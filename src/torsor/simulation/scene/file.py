"""Scene files, which are TOML or MJCF."""

from typing import Any

from torsor.core.errors import FileError
from torsor.core.files import PathLike, path_text, read_bytes
from torsor.formats.source import Source
from torsor.formats.text import read_text
from torsor.formats.xml import read_xml, starts_like_xml
from torsor.simulation.scene.assembly import assemble
from torsor.simulation.scene.entries import blaming
from torsor.simulation.scene.scene import Scene, scene_of

MAX_BYTES = 100_000_000


def load_scene(path: PathLike, *, keyframe: str | int | None = None) -> Scene:
    """The scene that a TOML or MJCF file describes. The paths in it are relative to the file.

    `keyframe` is the name or the index of the <key> at which a scene from MJCF starts.
    """
    name, data = path_text(path), read_bytes(path, limit=MAX_BYTES)
    if starts_like_xml(data):
        from torsor.simulation.scene.from_mjcf import mjcf_contents  # which would slow every start

        if (root := read_xml(Source(name), data)).tag != "mujoco":
            advice = "name a URDF as the file of a [[robot]], or use torsor.load"
            raise FileError(f"{name}: this is XML with a <{root.tag}>, and a scene is TOML or MJCF; {advice}")
        return scene_of(mjcf_contents(root, keyframe))
    text = read_text(path, limit=MAX_BYTES, data=data)
    with blaming(name):
        fields = _parsed(text)
        if keyframe is not None:
            raise FileError("a scene in TOML has no keyframes; leave keyframe out")
        return scene_of(assemble(fields, name))


def _parsed(text: str) -> dict[str, Any]:
    import tomllib

    if not text.strip():
        raise FileError("the file is empty; a scene needs a [[body]] or a [[robot]]")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise FileError("this is not a scene: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise FileError(
            f"this is not valid TOML: {error}; write each field once as key = value, with text in quotes, "
            "numbers like 0.5, lists in [ ] and true or false in lower case"
        ) from None
