"""Flush surfaces act as one, whatever they are made of, and real steps still catch. The reference is the same motion
on a floor of one piece, or a closed form."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.terrains import grid_triangles, terrain

G, MU, SPEED = 9.81, 0.2, 2.0
STOPS_IN = SPEED**2 / (2 * MU * G)
CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) / 2
SLIDERS = {
    "box": {"shape": "box", "size": [0.12, 0.1, 0.08]},
    "plate": {"shape": "box", "size": [0.6, 0.4, 0.08]},
    "hull": {"shape": "mesh", "vertices": CORNERS * [0.12, 0.1, 0.08]},
    "puck": {"shape": "cylinder", "radius": 0.06, "length": 0.08},
    "ball": {"shape": "sphere", "radius": 0.04},
    "wheel": {"shape": "cylinder", "radius": 0.04, "length": 0.05, "rpy": [math.pi / 2, 0, 0]},
    "roller": {"shape": "capsule", "radius": 0.04, "length": 0.2, "rpy": [math.pi / 2, 0, 0]},
    "egg": {"shape": "ellipsoid", "radii": [0.04, 0.06, 0.04]},
}


def block(start, end, top=0.0, width=1.0, depth=0.1):
    return {"shape": "box", "size": [end - start, width, depth], "position": [(start + end) / 2, 0, top - depth / 2]}


def fixed(*shapes):
    return [{"name": f"tile{k}", "fixed": True} | shape for k, shape in enumerate(shapes)]


def one_mesh(*blocks):
    """Closed boxes, with their inner walls, as triangles that share no corners and are turned either way."""
    corners = np.concatenate([(CORNERS * b["size"] + b["position"])[ConvexHull(CORNERS).simplices] for b in blocks])
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return fixed({"shape": "mesh", "vertices": corners.reshape(-1, 3), "faces": faces, "collide": "triangles"})


def turned_tiles():
    """Squares of 0.17 m in a grid that is turned by 25°. Each lies on another of its faces."""
    turn, rng = Rotation.from_euler("z", 25, degrees=True), np.random.default_rng(0)
    places = [turn.apply([0.17 * i, 0.17 * j, -0.085]) for i in range(-4, 14) for j in range(-9, 5)]
    cube = Rotation.create_group("O")
    return fixed(
        *(
            {"shape": "box", "size": [0.17] * 3, "position": at, "orientation": (turn * cube[k]).as_quat()}
            for at, k in zip(places, rng.integers(24, size=len(places)).tolist(), strict=True)
            if abs(at[1]) < 0.45
        )
    )


def flat_field(start, end):
    return terrain(
        "heightfield", np.zeros((7, 5)), [end - start, 1], name=f"at{start}", position=[(start + end) / 2, 0, 0]
    )


EDGES = [-0.5, 0.06, 0.1, 0.13, 0.4, 0.55, 0.9, 1.3, 2.5]  # the box starts with its front on the first seam
BLOCKS = [block(*ends, depth=0.02 + k % 3 / 10) for k, ends in enumerate(itertools.pairwise(EDGES))]
HULLS = [{"shape": "mesh", "vertices": CORNERS * each["size"] + each["position"]} for each in BLOCKS]
FLOORS = {
    "boxes of other sizes": lambda: fixed(*BLOCKS),
    "turned boxes": turned_tiles,
    "hulls": lambda: fixed(*HULLS),
    "parts of a fixed body": lambda: fixed({"part": BLOCKS}),
    "parts of a kinematic body": lambda: [{"name": "deck", "kinematic": True, "part": BLOCKS}],
    "boxes sunk in a plane": lambda: fixed({"shape": "plane"}, *BLOCKS[1::2]),
    "a heap of triangles": lambda: one_mesh(*BLOCKS),
    "a strip that it overhangs": lambda: [terrain("mesh", np.zeros((60, 3)), [6, 0.04])],
    "fields and boxes": lambda: [
        flat_field(-1, 0.3),
        flat_field(0.3, 0.5),
        *fixed(block(0.5, 0.7)),
        flat_field(0.7, 3),
    ],
}


def slide(floor, slider="box", dt=0.001, duration=1.1, friction=MU, first=False, **fields):
    """The slider's positions."""
    body = {"name": "slider", "position": [0, 0, 0.04], "velocity": [SPEED, 0, 0], "mass": 1} | SLIDERS[slider] | fields
    bodies = [each | {"friction": friction} for each in ([body, *floor] if first else [*floor, body])]
    return ts.simulate(ts.Scene(dt=dt, body=bodies), duration, record_every=1)["slider/position"]


@pytest.mark.parametrize("floor", FLOORS)
def test_every_shape_moves_as_on_a_plane(floor):
    for slider, dt in [*((slider, 0.005) for slider in SLIDERS), ("box", 0.001), ("wheel", 0.002)]:
        expected = slide(fixed({"shape": "plane"}), slider, dt)
        assert np.abs(slide(FLOORS[floor](), slider, dt) - expected).max() < 5e-5, slider


@pytest.mark.parametrize("floor", ["boxes of other sizes", "a heap of triangles", "fields and boxes"])
@pytest.mark.parametrize("slider", ["box", "ball", "wheel"])
def test_what_lands_just_before_a_seam_does_not_catch(floor, slider):
    for start in (0.1, 0.109, 0.118, 0.127, 0.18, 0.19, 0.2):
        throw = {"position": [start, 0, 0.1], "velocity": [4, 0, -1], "dt": 0.005, "duration": 0.2}
        expected = slide(fixed({"shape": "plane"}), slider, **throw)
        assert np.abs(slide(FLOORS[floor](), slider, **throw) - expected).max() < 1e-3, start


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("slider", ["box", "ball"])
def test_parts_of_a_moving_body_act_as_one(slider, first):
    def on(parts):
        return slide([{"name": "raft", "mass": 1e3, "part": parts}, *fixed(block(-9, 9, -0.1))], slider, first=first)

    parts = [block(*ends) for ends in itertools.pairwise(EDGES)]
    assert np.abs(on(parts) - on([block(EDGES[0], EDGES[-1])])).max() < 1e-4


def test_a_sled_of_several_parts_slides_over_a_real_edge():
    """Its rear parts start beyond the table's end, and come on to it."""
    sled = {"name": "sled", "part": [block(x, x + 0.1, 0.1, 0.3) for x in np.arange(-0.3, 0.45, 0.1)]}
    bodies = [each | {"friction": MU} for each in (sled | {"velocity": [SPEED, 0, 0]}, *fixed(block(-0.05, 3)))]
    assert ts.simulate(ts.Scene(body=bodies), 1.1)["sled/position"][-1, 0] == pytest.approx(STOPS_IN, rel=1e-4)


@pytest.mark.parametrize("make", [fixed, one_mesh])
@pytest.mark.parametrize("height", [1e-4, 1e-3, 0.02])
def test_a_real_step_stops_a_box(make, height):
    x = slide(make(block(-1, 0.16), block(0.16, 3, height)), velocity=[0.7, 0, 0])[:, 0]
    assert 0.098 < x[-1] < 0.1001  # it rocks on the edge and falls back; without the step it would go on to 0.125


@pytest.mark.parametrize("make", [fixed, one_mesh])
def test_a_ball_loses_at_a_real_step_what_its_angular_momentum_about_the_edge_says(make):
    r, h = 0.04, 0.005
    floor = make(block(-1, 0.3), block(0.3, 3, h))
    x = slide(floor, "ball", 0.00025, 1.2, 3.0, velocity=[0.5, 0, 0], angular_velocity=[0, 0.5 / r, 0])[:, 0]
    after = 0.5 * (1 - 5 * h / (7 * r))
    assert (x[-1] - x[-401]) / 0.1 == pytest.approx(math.sqrt(after**2 - 10 / 7 * G * h), rel=0.01)


@pytest.mark.parametrize("make", [fixed, one_mesh])
def test_a_box_crosses_a_narrow_gap_and_a_step_down(make):
    floor = make(block(-1, 0.2), block(0.203, 0.5), block(0.5, 3, -2e-4))
    assert slide(floor, dt=0.005)[-1, 0] == pytest.approx(STOPS_IN, rel=0.01)


@pytest.mark.parametrize("slider", ["box", "ball", "wheel"])
@pytest.mark.parametrize("degrees", [1, 15])
@pytest.mark.parametrize("kind", ["box", "heightfield", "mesh"])
def test_the_foot_of_a_ramp_is_like_two_planes(kind, degrees, slider):
    tilt = Rotation.from_euler("y", -degrees, degrees=True)
    place = {"position": [0.3, 0, 0], "orientation": tilt.as_quat()}
    if kind == "box":
        floor = fixed(block(-1, 0.3), place | {"part": [block(0, 3)]})
    else:
        heights = np.outer(np.maximum(np.linspace(-3, 3, 121), 0), np.ones(9)) * math.tan(math.radians(degrees))
        floor = [terrain(kind, heights, [6, 1], position=[0.3, 0, 0])]
    expected = slide(fixed({"shape": "plane"}, place | {"shape": "plane"}), slider, 0.002, 0.5)
    assert np.abs(slide(floor, slider, 0.002, 0.5) - expected).max() < 2e-3


def test_a_sloping_mesh_in_single_precision_is_flat():
    tilt = Rotation.from_euler("zy", [0.3, 0.1])
    vertices, faces = grid_triangles(np.zeros((80, 40)), [5, 2])
    mesh = {"shape": "mesh", "vertices": tilt.apply(vertices).astype(np.float32), "faces": faces}
    start = {"position": tilt.apply([0, 0, 0.04]), "orientation": tilt.as_quat(), "velocity": tilt.apply([1, 0, 0])}
    expected = slide(fixed({"shape": "plane", "orientation": tilt.as_quat()}), **start)
    assert np.abs(slide(fixed(mesh), **start) - expected).max() < 5e-5
