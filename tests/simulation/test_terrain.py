"""Height fields and triangle meshes in the step: nothing passes them, and what is under a field comes up."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.terrains import grid_triangles, height_at, hills, terrain

G, SIZE = 9.81, np.array([4.0, 4.0])
SHAPES = {
    "sphere": {"shape": "sphere", "radius": 0.05},
    "box": {"shape": "box", "size": [0.2, 0.1, 0.06]},
    "capsule": {"shape": "capsule", "radius": 0.025, "length": 0.2},
    "cylinder": {"shape": "cylinder", "radius": 0.05, "length": 0.06},
    "ellipsoid": {"shape": "ellipsoid", "radii": [0.08, 0.05, 0.03]},
    "hull": {"shape": "mesh", "vertices": np.random.default_rng(1).normal(size=(30, 3)) * [0.04, 0.03, 0.02]},
    "pebble": {"shape": "mesh", "vertices": trimesh.creation.icosphere(2).vertices * [0.06, 0.05, 0.04]},
}
KINDS = ("heightfield", "mesh")
ACROSS = np.linspace(-2, 2, 81)
RIM = 3 * np.maximum(np.maximum(abs(ACROSS[:, None]), abs(ACROSS)) - 1.2, 0) ** 2
GROUNDS = {
    "hills": hills(81, 4, 0.08, 0.8) + RIM,
    "gravel": np.random.default_rng(2).uniform(-0.015, 0.015, (81, 81)) + RIM,
    "stairs": np.floor(ACROSS / 0.3 + 1e-9)[:, None] * 0.08 + RIM,
}


def run_of(ground, body, duration, **settings):
    scene = ts.Scene(body=[ground, {"name": "body", "mass": 1} | body], **settings)
    run = ts.simulate(scene, duration, record_every=1)
    return scene, run, np.concatenate([run["body/position"], run["body/orientation"]], axis=1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_thrown_body_stays_on_top_and_gains_no_energy(kind, ground, shape):
    rng = np.random.default_rng(len(ground + shape))
    throw = {"position": [0.1, -0.2, 0.4], "rpy": rng.uniform(-3, 3, 3), "velocity": rng.normal(size=3)}
    scene, run, q = run_of(terrain(kind, GROUNDS[ground], SIZE), SHAPES[shape] | throw, 2.0, dt=0.002)
    assert (q[:, 2] > height_at(GROUNDS[ground], SIZE, q[:, :3])).all()
    distances = ts.clearance(scene, q[::3]).distance
    assert -1e-3 < distances.min() < 1e-5
    assert (run["energy"] - np.minimum.accumulate(run["energy"])).max() < G * 5e-4  # what pushing out can lift it by
    if shape in ("box", "hull"):
        assert np.ptp(q[-100:], axis=0).max() < 1e-6


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("depth", [0.0, 0.02, 5.0])
def test_a_body_under_a_field_comes_up_without_being_thrown(shape, depth):
    heights = hills(41, 4, 0.03, 1.0)
    start = {"position": [0.3, 0.1, height_at(heights, SIZE, np.array([0.3, 0.1])) - depth], "rpy": [0.2, 0.1, 0]}
    scene, run, q = run_of(terrain("heightfield", heights, SIZE), SHAPES[shape] | start, 1.0, dt=0.002)
    assert ts.in_collision(scene, q[0])
    assert abs(ts.clearance(scene, q[-1]).distance) < 1e-3
    assert np.abs(run["body/velocity"]).max() < 1.5  # a capsule falls over


@pytest.mark.filterwarnings("ignore:.*residual")
@pytest.mark.parametrize(
    ("shape", "speed", "dt", "across"),
    [(shape, *case) for shape in SHAPES for case in [(5, 0.005, 2), (30, 0.005, 12), (100, 0.01, 2)]]
    + [(shape, 60, 0.004, 80) for shape in ("sphere", "box")],  # with more triangles in reach than are looked at
)
def test_nothing_escapes_from_a_box_of_triangles_without_thickness(shape, speed, dt, across):
    vertices, faces = grid_triangles(np.full((across, across), 0.5), [1, 1])
    turns = Rotation.from_rotvec(
        np.pi / 2 * np.array([[0, 0, 0], [2, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
    )
    walls = {"vertices": np.concatenate([turn.apply(vertices) for turn in turns])}
    walls["faces"] = np.concatenate([faces + k * len(vertices) for k in range(6)])
    cage = {"name": "cage", "shape": "mesh", "fixed": True, "collide": "triangles"} | walls
    rng = np.random.default_rng(speed)
    for direction in Rotation.from_quat(rng.normal(size=(3, 4))).apply([1, 0, 0]):
        body = SHAPES[shape] | {"velocity": speed * direction, "rpy": rng.uniform(-3, 3, 3), "restitution": 0.6}
        _, _, q = run_of(cage, body, 25 * dt, dt=dt)
        assert np.abs(q[:, :3]).max() < 0.5


@pytest.mark.parametrize("shape", ["sphere", "box"])
def test_a_field_has_sides(shape):
    ground = terrain("heightfield", np.ones((5, 5)), [1, 1])
    body = SHAPES[shape] | {"position": [0.1, -1, -3], "velocity": [0, 2, 0]}
    _, _, q = run_of(ground, body, 0.5, gravity=[0, 0, 0])
    assert q[-1, :3] == pytest.approx([0.1, -0.55, -3], abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_terrain_may_be_placed_and_turned(kind):
    turn, at = Rotation.from_euler("zyx", [0.7, 0.5, -0.3]), np.array([30.0, -7, 2])
    body = SHAPES["box"] | {"position": [0, 0, 0.2], "velocity": [0.5, 0, 0]}
    _, _, plain = run_of(terrain(kind, GROUNDS["hills"], SIZE), body, 0.5)
    moved = {"position": at + turn.apply(body["position"]), "velocity": turn.apply(body["velocity"])}
    ground = terrain(kind, GROUNDS["hills"], SIZE, position=at, orientation=turn.as_quat())
    _, _, q = run_of(ground, body | moved | {"orientation": turn.as_quat()}, 0.5, gravity=turn.apply([0, 0, -G]))
    assert np.abs(turn.inv().apply(q[:, :3] - at) - plain[:, :3]).max() < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_a_ball_in_a_groove_presses_on_both_sides(kind):
    heights = np.outer([1, 0, 1], np.ones(4)) * 0.5
    body = SHAPES["sphere"] | {"position": [0, 0, 0.05 * 2**0.5], "friction": 0}
    _, run, q = run_of(terrain(kind, heights, [1, 1]), body, 0.2)
    assert np.ptp(q, axis=0).max() < 1e-9
    assert run["body/contact_force"][-1] == pytest.approx([0, 0, G], abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_box_on_hundreds_of_triangles_has_four_points_that_stay(kind):
    body = {"name": "body", "shape": "box", "size": [0.5, 0.4, 0.1], "position": [0, 0, 0.05], "velocity": [1, 0.3, 0]}
    sim, features = ts.Simulation(ts.Scene(body=[terrain(kind, np.zeros((101, 101)), [2, 2]), body])), set()
    for _ in range(100):
        sim.step()
        features.add(frozenset(sim.snapshot()._arrays["contacts/feature"].tolist()))
    assert [len(each) for each in features] == [4]


@pytest.mark.parametrize("kind", KINDS)
def test_a_plank_rests_on_three_peaks(kind):
    heights = np.zeros((21, 21))
    heights[[6, 14, 11], [7, 8, 14]], heights[[5, 15, 5, 15], [5, 5, 15, 15]] = 0.1, 0.09995
    body = {"shape": "box", "size": [1.2, 1.2, 0.05], "position": [0, 0, 0.125]}
    _, _, q = run_of(terrain(kind, heights, [2, 2]), body, 0.3)
    assert np.ptp(q, axis=0).max() < 1e-7


def test_a_box_rests_across_two_walls_without_thickness():
    corners = [[x, y, z] for x in (-0.05, 0.05) for y in (-1, 1) for z in (0, -1)]
    walls = {"name": "walls", "shape": "mesh", "fixed": True, "vertices": corners}
    walls["faces"] = [[0, 1, 2], [1, 2, 3], [4, 5, 6], [5, 6, 7]]
    _, _, q = run_of(walls, SHAPES["box"] | {"position": [0.01, 0, 0.03]}, 0.3)
    assert np.ptp(q, axis=0).max() < 1e-7


def test_a_body_sleeps_on_a_field_and_a_snapshot_goes_on_with_the_same_bits():
    body = {"name": "body", "position": [0, 0, 0.2], "rpy": [0.3, 0.2, 0]} | SHAPES["box"]
    scene = ts.Scene(body=[terrain("heightfield", GROUNDS["gravel"], SIZE), body], sleep=True, dt=0.002)
    sim, other = ts.Simulation(scene), ts.Simulation(scene)
    for _ in range(120):
        sim.step()
    other.restore(sim.snapshot())
    for _ in range(900):
        sim.step()
        other.step()
    assert np.array_equal(sim.q, other.q)
    assert not sim.v.any()
    assert abs(ts.clearance(scene, sim.q).distance) < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_float32_slides_as_far_and_rests_as_still(kind):
    ground = terrain(kind, np.zeros((41, 41)), SIZE, position=[5, 0, 0])
    body = {"name": "body", "position": [4.5, 0, 0.03], "velocity": [1.6, 1.2, 0]} | SHAPES["box"]
    q = ts.rollout(ts.Scene(body=[ground, body], dt=0.004), np.zeros((1, 150, 0)), dtype="float32").q[0]
    assert np.linalg.norm(q[-1, :3] - body["position"]) == pytest.approx(2.0**2 / (2 * 0.5 * G), rel=1e-3)
    assert np.ptp(q[:, 2]) < 1e-4
