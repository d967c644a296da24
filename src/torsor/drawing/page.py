"""One HTML file that replays a film: the sources in `player/`, and the film as compressed data.

The data is the length of a JSON text, that text, and then the arrays that it refers to. Names reach the page only in
there, so none can be taken for markup.
"""

import base64
import gzip
import itertools
import json
import re
from importlib import resources
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.film import FORCE_COLOR, MOST_MARKS, POINT_COLOR, Film
from torsor.drawing.framing import FIELD_OF_VIEW, TO_SUN
from torsor.drawing.plots import plots
from torsor.drawing.poses import single
from torsor.drawing.scenery import BACKGROUND, PLANE, warn_of_faults
from torsor.drawing.solids import unit_solid
from torsor.formats.hulls import Indices

_SCRIPTS = ("data", "algebra", "shaders", "renderer", "camera", "plots", "player")
_BUDGET = 8_000_000  # bytes of motion and of marks, before compression
_POSE_BYTES, _MARK_BYTES = 20, 28
_ROWS_A_SECOND = 120
_ENOUGH_ROWS = 1000  # for a short run, so that slow motion stays smooth


def page(film: Film, title: str) -> str:
    warn_of_faults(film.appearance.faults)
    folder = resources.files(__package__) / "player"
    pieces = {
        "style": (folder / "style.css").read_text("utf-8"),
        "script": "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
        "data": _packed(_contents(film) | {"title": title}),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: pieces[found[1]], (folder / "page.html").read_text("utf-8"))


def _contents(film: Film) -> dict[str, Any]:
    scenery, framing = film.scenery, film.framing
    solid = scenery.meshes != PLANE
    frames, holders = np.unique(scenery.frames[solid], return_inverse=True)
    rows = _kept_rows(film, len(frames))
    poses, marked = film.poses(rows)[:, frames].transpose(1, 0, 2), [film.marked(row) for row in rows]
    arrows = film.marks(np.concatenate(marked))
    meshes = [*scenery.triangles(), unit_solid("arrow"), unit_solid("dot")]
    return {
        "time": film.time[rows],
        "rows": len(film.time),
        "positions": single(poses[..., :3]),
        "turns": _short(poses[..., 3:]),
        "meshes": [{"vertices": single(vertices), "faces": faces.astype(np.uint32)} for vertices, faces in meshes],
        "parts": {
            "frames": holders.astype(np.uint32),
            "meshes": scenery.meshes[solid].astype(np.uint32),
            **{name: single(getattr(scenery, name)[solid]) for name in ("poses", "scales", "colors")},
        },
        "marks": {
            "starts": np.cumsum([0, *map(len, marked)]).astype(np.uint32),
            "points": single(arrows[:, :3]),
            "turns": _short(arrows[:, 3:7]),
            "scales": single(arrows[:, 7:]),
            "dot": film.dot_radius,
            "colors": [FORCE_COLOR, POINT_COLOR],
            "legend": film.legend,
        },
        "followable": [
            [name, int(np.searchsorted(frames, frame)), frame == framing.follows]
            for name, frame in film.followable.items()
        ],
        "stage": {name: getattr(framing, name) for name in ("centre", "radius", "range", "camera", "cell", "grounds")}
        | {"fieldOfView": FIELD_OF_VIEW, "sun": TO_SUN, "background": BACKGROUND},
        "plots": plots(film.series),
    }


def _kept_rows(film: Film, frames: int) -> Indices:
    """As many as the budget allows. Each is the most loaded near its place, since an impact lasts only one step."""
    size = 8 + _POSE_BYTES * frames + _MARK_BYTES * np.minimum(film.touches.counts, MOST_MARKS).mean()
    wanted = max(_ENOUGH_ROWS, _ROWS_A_SECOND * (float(film.time[-1]) - float(film.time[0])))
    rows, loads = film.spread(max(2, int(min(wanted, _BUDGET / size)))), film.loads()
    windows = itertools.pairwise((rows[:-1] + rows[1:]) // 2 + 1)
    for index, (start, stop) in enumerate(windows, 1):
        peak = start + loads[start:stop].argmax()
        if loads[peak] > 2 * loads[rows[index]]:
            rows[index] = peak
    return rows


def _short(quaternions: Array) -> Any:
    """In 16 bits, to 1e-4 rad. The page normalises them."""
    largest = np.maximum(np.abs(quaternions).max(axis=-1, keepdims=True, initial=0), np.finfo(float).tiny)
    return (quaternions / largest * 32767).round().astype(np.int16)


def _packed(contents: dict[str, Any]) -> str:
    blocks: list[bytes] = []

    def refer(array: Any) -> dict[str, Any]:
        """The first bytes of all its numbers, then the second, and so on, which compresses far better."""
        flat = array.astype(array.dtype.newbyteorder("<")).ravel()
        blocks.append(flat.view(np.uint8).reshape(-1, array.itemsize).T.tobytes())
        return {"array": array.dtype.name, "length": array.size}

    text = json.dumps(contents, default=refer, allow_nan=False).encode()
    return base64.b64encode(
        gzip.compress(b"".join([len(text).to_bytes(4, "little"), text, *blocks]), 6, mtime=0)
    ).decode()
