"""Rows about ground that is not one piece: flush tiles, height fields, triangle meshes, and a file's convex pieces."""

import functools
import itertools
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tests.support.contact_table import friction
from tests.support.contact_table.bodies import UP, Entry, cube, scene_of, sphere
from tests.support.contact_table.trial import Conditions, G, Measure, Run, Trial
from tests.support.terrains import terrain

MU = 0.2
TILE = 1.25  # sizes
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def _paved(c: Conditions, kind: str, length: float) -> list[Entry]:
    """Level ground from the origin to so far along the heading. Its seams are along the world's axes."""
    edge = TILE * c.size
    if kind != "tiles":
        across = 2 * math.ceil(length / edge) + 4
        return [terrain(kind, np.zeros((across + 1,) * 2), [across * edge] * 2, friction=MU)]
    way = np.linspace(0, length, 200)[:, None] * c.forward[:2] / edge
    places = {(i + di, j + dj) for i, j in np.round(way).astype(int).tolist() for di in (-1, 0, 1) for dj in (-1, 0, 1)}
    tile = {"shape": "box", "size": [edge, edge, c.size / 2], "fixed": True, "friction": MU}
    return [tile | {"name": f"tile{i}_{j}", "position": [i * edge, j * edge, -c.size / 4]} for i, j in sorted(places)]


def sliding_box(c: Conditions, kind: str) -> Trial:
    """From 2 m/s it stops in v² / (2 μ g), as on one slab."""
    speed, start = 2.0 * c.pace, c.size / 2 * UP
    distance, box = speed**2 / (2 * MU * G), cube(c, "box", start, velocity=speed * c.forward, friction=MU)

    def measures(run: Run) -> list[Measure]:
        along, _, upward = c.turn.inv().apply(run["box/position"] - start).T
        return [
            Measure("stopping distance", along[-1] / distance - 1, 0.01),
            Measure("hop", upward.max(), 1e-4 * c.scale, " m"),
        ]

    return Trial(scene_of(c, *_paved(c, kind, 1.2 * distance), box), 1.1 * speed / (MU * G), measures)


def rolling(c: Conditions, kind: str, wheel: bool) -> Trial:
    """A ball or a wheel keeps its speed."""
    speed, duration, radius = 2.0 * c.pace, 0.6 * c.pace, c.size / 2
    spin = np.cross(UP, c.forward) * speed / radius
    body = sphere(c, "roller", radius * UP, velocity=speed * c.forward, angular_velocity=spin, friction=MU)
    if wheel:
        axle = c.turn * Rotation.from_euler("x", 90, degrees=True)
        body |= {"shape": "cylinder", "length": 0.3 * c.size, "orientation": axle}

    def measures(run: Run) -> list[Measure]:
        return [
            Measure("speed", run["roller/velocity"][-1] @ c.forward / speed - 1, 0.005),
            Measure("hop", run["roller/position"][:, 2].max() - radius, 1e-4 * c.scale, " m"),
        ]

    return Trial(scene_of(c, *_paved(c, kind, 1.1 * speed * duration), body), duration, measures)


def on_slope(c: Conditions, kind: str, row: Callable[[Conditions], Trial]) -> Trial:
    """A row of friction.py, with the slope in the terrain's heights."""
    trial = row(c)
    plane, body = trial.scene.body
    normal, across = Rotation.from_quat(plane["orientation"]).apply(UP), np.linspace(-10, 10, 31) * c.size
    heights = -(normal[0] * across[:, None] + normal[1] * across) / normal[2]
    return trial._replace(scene=scene_of(c, terrain(kind, heights, [np.ptp(across)] * 2), dict(body)))


@functools.cache
def _tray_file() -> tuple[tempfile.TemporaryDirectory, Path]:
    """A floor of 3 x 3 x 0.1 and four walls of height 1 that lean outward, each an object of one OBJ file."""
    wall = CORNERS * [0.1, 3, 1] + [1.5, 0, 0.5]
    wall[:, :2] *= 1 + 0.2 * wall[:, 2:]
    turns = Rotation.from_euler("z", [[0], [90], [180], [270]], degrees=True)
    lines = []
    for k, piece in enumerate([CORNERS * [3, 3, 0.1] - 0.05 * UP, *(turn.apply(wall) for turn in turns)]):
        lines += [f"o piece{k}", *(f"v {x!r} {y!r} {z!r}" for x, y, z in piece.tolist())]
        lines += [f"f {p} {q} {r}" for p, q, r in ConvexHull(piece).simplices + 8 * k + 1]
    path = Path((folder := tempfile.TemporaryDirectory()).name, "tray.obj")
    path.write_text("\n".join(lines))
    return folder, path


def ball_in_tray(c: Conditions) -> Trial:
    """The ball rests on its floor, and not on its hull."""
    tray = {"name": "tray", "shape": "mesh", "file": _tray_file()[1], "scale": c.size, "orientation": c.turn}
    ball = sphere(c, "ball", c.turn.apply([0.3, 0.2, 2]) * c.size)

    def measures(run: Run) -> list[Measure]:
        return [Measure("height at rest", run["ball/position"][-1, 2] - c.size / 2, 1e-3 * c.scale, " m")]

    return Trial(scene_of(c, tray | {"fixed": True}, ball), 1.0 * c.pace, measures, c.steps_in(0.01))


ROWS: dict[str, Callable[[Conditions], Trial]] = {}
for _kind, _title in (("tiles", "flush tiles"), ("heightfield", "a height field"), ("mesh", "a triangle mesh")):
    ROWS[f"box sliding over {_title}"] = functools.partial(sliding_box, kind=_kind)
    ROWS[f"ball rolling over {_title}"] = functools.partial(rolling, kind=_kind, wheel=False)
    ROWS[f"wheel rolling over {_title}"] = functools.partial(rolling, kind=_kind, wheel=True)
    for _degrees, _row in ((20, friction.sticking_cube), (30, friction.slipping_cube)) if _kind != "tiles" else ():
        ROWS[f"cube on {_title} of {_degrees} degrees"] = functools.partial(on_slope, kind=_kind, row=_row)
ROWS["ball dropped into a tray of convex pieces"] = ball_in_tray
