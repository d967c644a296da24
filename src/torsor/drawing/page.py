"""The HTML page of every viewer: the sources in `player/`, and what it shows as compressed data.

The data is the length of a JSON text, that text, and then the arrays that it refers to. Names reach the page only in
there, so none can be taken for markup.
"""

import base64
import gzip
import json
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.arrows import ArrowScale
from torsor.drawing.facts import joint_facts
from torsor.drawing.film import Appearance
from torsor.drawing.framing import FIELD_OF_VIEW, TO_SUN, Framing
from torsor.drawing.poses import single
from torsor.drawing.scenery import BACKGROUND, PLANE, Scenery, warn_of_faults
from torsor.drawing.solids import unit_solid
from torsor.formats.hulls import Triangles

_FRAMING = ("centre", "radius", "range", "follows", "grounds", "camera", "cell")
_SCRIPTS = (
    *("data", "algebra", "shaders", "renderer", "camera", "solids"),
    *("widgets", "plots", "names", "inspector", "view", "transport"),
    *("replay", "connection", "posing", "live", "main"),
)


def page(contents: dict[str, Any], *, connects: bool = False) -> str:
    """`contents` is `common_contents`, and more for its `kind`. Only a page that `connects` may ask its server."""
    folder = resources.files(__package__) / "player"
    pieces = {
        "connect": "'self'" if connects else "'none'",
        "style": (folder / "style.css").read_text("utf-8"),
        "script": "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
        "data": base64.b64encode(gzip.compress(packed(contents), 6, mtime=0)).decode(),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: pieces[found[1]], (folder / "page.html").read_text("utf-8"))


def common_contents(title: str, appearance: Appearance, framing: Framing) -> dict[str, Any]:
    """What is there and how it is first seen. It warns of meshes that could not be read."""
    warn_of_faults(appearance.faults)
    names = appearance.frame_names()
    return {
        "title": title,
        "frames": {
            "names": names,
            "middles": single(appearance.scenery.middles(len(names))),
            "masses": appearance.masses,
            "joints": joint_facts(appearance),
        },
        "solids": solid_contents(appearance.scenery),
        "stage": {name: getattr(framing, name) for name in _FRAMING}
        | {"fieldOfView": FIELD_OF_VIEW, "solidGround": framing.solid_ground, "sun": TO_SUN, "background": BACKGROUND},
        "arrow": _mesh(unit_solid("arrow")),
    }


def solid_contents(scenery: Scenery) -> dict[str, Any]:
    """All its parts but the planes, which are in the framing."""
    solid = scenery.meshes != PLANE
    parts = {name: getattr(scenery, name)[solid].astype(np.uint32) for name in ("frames", "meshes")}
    parts |= {name: single(getattr(scenery, name)[solid]) for name in ("poses", "scales", "colors")}
    return {"meshes": list(map(_mesh, scenery.triangles())), "parts": parts}


def contact_contents(scale: ArrowScale) -> dict[str, Any]:
    return {"dot": _mesh(unit_solid("dot")), "radius": 0.045 * scale.length, "legend": scale.legend}


def _mesh(triangles: Triangles) -> dict[str, Any]:
    return {"vertices": single(triangles[0]), "faces": triangles[1].astype(np.uint32)}


def pose_contents(poses: Array) -> dict[str, Any]:
    """Quaternions are in 16 bits, to 1e-4 rad, and the page normalises them."""
    turns = poses[..., 3:7]
    largest = np.maximum(np.abs(turns).max(axis=-1, keepdims=True, initial=0), np.finfo(float).tiny)
    return {"positions": single(poses[..., :3]), "turns": (turns / largest * 32767).round().astype(np.int16)}


def arrow_contents(arrows: Array) -> dict[str, Any]:
    return pose_contents(arrows) | {"scales": single(arrows[:, 7:])}


def layout_of(widths: Mapping[str, int]) -> dict[str, tuple[int, int]]:
    """Where each key's columns start and stop, when they are put side by side."""
    stops = np.cumsum(list(widths.values()), dtype=np.int64).tolist()
    return {key: (stop - width, stop) for (key, width), stop in zip(widths.items(), stops, strict=True)}


def packed(contents: dict[str, Any]) -> bytes:
    blocks: list[bytes] = []

    def refer(array: Any) -> dict[str, Any]:
        """The first bytes of all its numbers, then the second, and so on, which compresses far better."""
        flat = array.astype(array.dtype.newbyteorder("<")).ravel()
        blocks.append(flat.view(np.uint8).reshape(-1, array.itemsize).T.tobytes())
        return {"array": array.dtype.name, "length": array.size}

    text = json.dumps(contents, default=refer, allow_nan=False).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *blocks])
