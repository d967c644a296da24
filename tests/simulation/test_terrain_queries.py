"""Rays and distances for height fields, triangle meshes and ellipsoids, against Coal, MuJoCo and plain NumPy."""

import coal
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from benchmarks.peers.in_mujoco import MujocoWorld
from tests.collision.solids import Pose
from tests.collision.test_narrow import peer_gap, peer_shape
from tests.support.terrains import grid_triangles, height_at, terrain

KINDS = ("heightfield", "mesh")
SIZE, DOWN = np.array([3.0, 2.0]), [0, 0, -1]
HEIGHTS = np.random.default_rng(0).uniform(-0.15, 0.15, (23, 12))
TURN, PLACE = Rotation.from_euler("xyz", [0.3, -0.2, 1.0]), np.array([1.0, -2, 0.5])
PLACED = {"position": PLACE, "orientation": TURN.as_quat()}
SHAPES = [
    ({"shape": "sphere", "radius": 0.1}, ts.Sphere(0.1)),
    ({"shape": "box", "size": (0.4, 0.2, 0.1)}, ts.Box((0.4, 0.2, 0.1))),
    ({"shape": "capsule", "radius": 0.05, "length": 0.3}, ts.Capsule(0.05, 0.3)),
    ({"shape": "cylinder", "radius": 0.1, "length": 0.2}, ts.Cylinder(0.1, 0.2)),
    ({"shape": "ellipsoid", "radii": (0.2, 0.1, 0.05)}, ts.Ellipsoid((0.2, 0.1, 0.05))),
]


def first_hits(vertices, faces, origins, directions):
    """By solving origin + t direction = p + u (q - p) + v (r - p) for every triangle."""
    p, q, r = vertices[faces.T]
    systems = np.stack(np.broadcast_arrays(q - p, r - p, -directions[:, None]), axis=-1)
    u, v, t = np.moveaxis(np.linalg.solve(systems, (origins[:, None] - p)[..., None])[..., 0], -1, 0)
    t = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf)
    normals = np.cross(q - p, r - p)[t.argmin(axis=1)]
    return t.min(axis=1), normals / np.linalg.norm(normals, axis=1, keepdims=True)


@pytest.mark.parametrize("kind", KINDS)
def test_rays_in_any_direction_meet_the_first_triangle(kind):
    rng = np.random.default_rng(1)
    origins = rng.uniform([-1.4, -0.9, 0.16], [1.4, 0.9, 0.4], (300, 3))
    directions = Rotation.random(300, rng).apply(DOWN)
    distances, normals = first_hits(*grid_triangles(HEIGHTS, SIZE), origins, directions)
    scene = ts.Scene(body=[terrain(kind, HEIGHTS, SIZE, **PLACED)])
    hit = ts.cast_rays(scene, [], PLACE + TURN.apply(origins), TURN.apply(directions))
    assert 50 < np.isfinite(distances).sum() < 250
    assert_allclose(hit.distance, distances, rtol=1e-11)
    assert_allclose(hit.normal, TURN.apply(normals) * np.isfinite(distances)[:, None], atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_no_ray_slips_through_an_edge_or_a_corner(kind):
    points = np.mgrid[-1.5:1.5:45j, -1:1:23j, 1:1:1j].reshape(3, -1).T
    heights, scene = height_at(HEIGHTS, SIZE, points), ts.Scene(body=[terrain(kind, HEIGHTS, SIZE)])
    assert_allclose(1 - ts.cast_rays(scene, [], points, DOWN).distance, heights, atol=1e-12)
    inner = np.abs(points[:, :2] / SIZE).max(axis=1) < 0.49
    for lean in ([0.1, 0, -1], [3 / 220, 2 / 110, -1], [0, -0.1, -1]):  # along the edges of the cells, and their cuts
        origins = np.column_stack([points[:, :2], heights])[inner] - lean
        assert_allclose(ts.cast_rays(scene, [], origins, lean).distance, np.linalg.norm(lean), atol=1e-12)


def test_one_scan_is_a_row_of_a_batch():
    scene = ts.Scene(body=[terrain("heightfield", HEIGHTS, SIZE), {"name": "box"} | SHAPES[1][0]])
    q, origins = (
        np.array([[0.1, 0, 0.5, 0, 0, 0.6, 0.8], [0, 0, 0.4, 0, 0, 0, 1]]),
        np.linspace([-1, 0, 1], [1, 0, 1], 19),
    )
    for ignore in ((), "box"):
        batch = ts.cast_rays(scene, q, origins, DOWN, ignore)
        for row, count in ((0, 19), (1, 19), (0, 11)):
            hit = ts.cast_rays(scene, q[row], origins[:count], DOWN, ignore)
            assert_array_equal(hit.distance, batch.distance[row, :count])
            assert_array_equal(hit.normal, batch.normal[row, :count])
    with pytest.raises(ts.TorsorError, match="directions is zero"):
        ts.cast_rays(scene, q[0], origins, [0, 0, 0])


def test_a_field_is_solid_to_rays():
    scene = ts.Scene(body=[terrain("heightfield", HEIGHTS, SIZE)])
    hit = ts.cast_rays(
        scene, [], [[0, 0, -3], [-2, 0, -1], [1.6, 0, 1], [0, 0, 1]], [[0, 1, 0], [1, 0, 0], DOWN, [0, 0, 1]]
    )
    assert_allclose(hit.distance, [0, 0.5, np.inf, np.inf])
    assert_allclose(hit.normal, [[0, -1, 0], [-1, 0, 0], [0, 0, 0], [0, 0, 0]])


def test_mujoco_is_given_the_same_field_and_ellipsoid():
    import mujoco

    egg = {
        "name": "egg",
        "fixed": True,
        "position": PLACE,
        "rpy": (1, 2, 3),
        "shape": "ellipsoid",
        "radii": (1, 0.5, 0.3),
    }
    scene = ts.Scene(body=[terrain("heightfield", HEIGHTS, SIZE, **PLACED), egg])
    peer, down = MujocoWorld(scene._setup), TURN.apply([0.1, 0, -1]) / 1.01**0.5
    mujoco.mj_forward(peer.model, peer.data)
    origins = PLACE + TURN.apply(np.random.default_rng(2).uniform([-1.4, -0.9, 2], [1.2, 0.9, 2], (100, 3)))
    expected = [
        mujoco.mj_ray(peer.model, peer.data, origin, down, None, 1, -1, np.zeros(1, np.int32)) for origin in origins
    ]
    assert_allclose(ts.cast_rays(scene, [], origins, down).distance, expected, atol=1e-6)


def test_an_ellipsoids_normal_is_the_gradient_of_its_equation():
    radii, origins = np.array([1, 0.5, 0.3]), 3 * Rotation.random(20, np.random.default_rng(3)).apply(DOWN)
    hit = ts.cast_rays(
        ts.Scene(body=[{"name": "egg", "fixed": True, "shape": "ellipsoid", "radii": radii}]), [], origins, -origins
    )
    points = origins * (1 - hit.distance[:, None] / 3)
    assert_allclose(np.linalg.norm(points / radii, axis=1), 1)
    assert_allclose(hit.normal, points / radii**2 / np.linalg.norm(points / radii**2, axis=1, keepdims=True))


@pytest.mark.parametrize(("body", "shape"), SHAPES, ids=[body["shape"] for body, _ in SHAPES])
@pytest.mark.parametrize("kind", KINDS)
def test_distances_agree_with_coal(kind, body, shape):
    vertices, faces = grid_triangles(HEIGHTS, SIZE)
    mesh = coal.BVHModelOBBRSS()
    mesh.beginModel(len(faces), len(vertices))
    mesh.addVertices(vertices)
    mesh.addTriangles(faces)
    mesh.endModel()
    rng = np.random.default_rng(4)
    places = PLACE + TURN.apply(
        rng.uniform([-1.4, -0.9, 0.15], [1.4, 0.9, 0.4], (40, 3)) * ([[1, 1, 1]] * 39 + [[1, 1, 50]])
    )
    turns, scene = (
        Rotation.random(40, rng),
        ts.Scene(body=[terrain(kind, HEIGHTS, SIZE, **PLACED), {"name": "a"} | body]),
    )
    q, at_ground = np.column_stack([places, turns.as_quat()]), Pose(PLACE, TURN.as_matrix())
    poses = map(Pose, places, turns.as_matrix())
    expected = np.array([peer_gap(mesh, at_ground, peer_shape(shape), at) for at in poses])
    near, apart = ts.clearance(scene, q), expected > 1e-6
    assert 10 < apart.sum() < 40
    assert_allclose(near.distance[apart], expected[apart], atol=1e-6)
    assert_array_equal(near.distance > 0, apart)
    assert_array_equal(ts.in_collision(scene, q), ~apart)
    on_ground = TURN.inv().apply(near.point_b[apart] - PLACE)
    assert_allclose(on_ground[:, 2], height_at(HEIGHTS, SIZE, on_ground), atol=1e-5)


@pytest.mark.parametrize("z", [0.09, 0.0, -7.0])
def test_the_depth_in_a_level_field_is_that_in_a_plane(z):
    scene = ts.Scene(body=[terrain("heightfield", np.zeros((9, 9)), SIZE), {"name": "ball"} | SHAPES[0][0]])
    near = ts.clearance(scene, [0.1, 0.2, z, 0, 0, 0, 1])
    assert_allclose([near.distance, *near.normal], [z - 0.1, 0, 0, 1], atol=1e-12)
