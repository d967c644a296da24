"""Collision checks, distances and rays, against Coal, MuJoCo and closed forms."""

import itertools

import coal
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import torsor as ts
from benchmarks.peers.in_mujoco import MujocoWorld
from tests.collision.solids import Pose, level
from tests.support.tasks import panda_among_obstacles, paving

GROUND = {"name": "ground", "shape": "plane"}
BALL = {"name": "ball", "shape": "sphere", "radius": 0.1}
DOWN = [0, 0, -1]


def at(*position):
    return [*position, 0, 0, 0, 1]


def random_poses(rng, rows, bodies, spread):
    turns = rng.normal(size=(rows, bodies, 4))
    turns /= np.linalg.norm(turns, axis=-1, keepdims=True)
    return np.concatenate([rng.uniform(-spread, spread, (rows, bodies, 3)), turns], axis=-1)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """One of each kind: its fields, and the same in Coal. The mesh is off its origin."""
    points, file = np.random.default_rng(0).normal(0.05, 0.1, (30, 3)).round(4), tmp_path_factory.mktemp("m") / "m.obj"
    hull, vertices = ConvexHull(points), coal.StdVec_Vec3s()
    p, q, r = points[hull.simplices.T]
    outward = np.sum(np.cross(q - p, r - p) * hull.equations[:, :3], axis=1, keepdims=True) > 0
    faces, triangles = np.where(outward, hull.simplices, hull.simplices[:, ::-1]), coal.StdVec_Triangle()
    file.write_text(
        "\n".join([*(f"v {x} {y} {z}" for x, y, z in points), *(f"f {i} {j} {k}" for i, j, k in faces + 1)])
    )
    vertices.extend(points[np.sort(hull.vertices)])
    triangles.extend([coal.Triangle(*face) for face in np.searchsorted(np.sort(hull.vertices), faces).tolist()])
    return [
        ({"shape": "sphere", "radius": 0.15}, coal.Sphere(0.15)),
        ({"shape": "box", "size": [0.2, 0.3, 0.4]}, coal.Box(0.2, 0.3, 0.4)),
        ({"shape": "capsule", "radius": 0.08, "length": 0.3}, coal.Capsule(0.08, 0.3)),
        ({"shape": "cylinder", "radius": 0.12, "length": 0.25}, coal.Cylinder(0.12, 0.25)),
        ({"shape": "mesh", "file": file}, coal.Convex(vertices, triangles)),
    ]


def pose_of(entries):
    return Pose(entries[:3], Rotation.from_quat(entries[3:]).as_matrix())


def coal_distance(a, at_a, b, at_b):
    request = coal.DistanceRequest()
    request.gjk_tolerance, request.epa_tolerance, request.gjk_max_iterations = 1e-10, 1e-10, 1000
    request.epa_max_iterations = 1000
    first, second = (coal.Transform3s(Rotation.from_quat(each[3:]).as_matrix(), each[:3]) for each in (at_a, at_b))
    return coal.distance(a, first, b, second, request, coal.DistanceResult())


@pytest.mark.parametrize("spread", [0.3, 30])
def test_the_distance_of_every_pair_of_kinds_is_coals(shapes, spread):
    rng = np.random.default_rng(1)
    for (one, a), (other, b) in itertools.combinations_with_replacement(shapes, 2):
        scene, poses = ts.Scene(body=[one | {"name": "a"}, other | {"name": "b"}]), random_poses(rng, 30, 2, spread)
        near = ts.clearance(scene, poses.reshape(30, -1))
        expected = np.array([coal_distance(a, p, b, q) for p, q in poses])
        trusted = (expected > 0) | ("cylinder" not in (one["shape"], other["shape"]))  # as in test_narrow.py
        assert_allclose(near.distance[trusted], expected[trusted], atol=1e-6)
        assert_array_equal(near.distance < 0, expected < 0)
        assert_array_equal(ts.in_collision(scene, poses.reshape(30, -1)), near.distance < 0)
        assert_allclose(near.point_a - near.point_b, near.distance[:, None] * near.normal, atol=1e-12)
        assert set(near.a) == {"b"}
        for shape, own, points in zip(
            scene._setup.bodies, poses.swapaxes(0, 1), (near.point_b, near.point_a), strict=True
        ):
            levels = [level(shape.parts[0].shape, pose_of(each), x) for x, each in zip(points, own, strict=True)]
            assert_allclose(levels, 0, atol=1e-4)


@pytest.mark.parametrize("moving", [4, 36], ids=["small", "heap"])
def test_the_nearest_of_many_pairs_is_found(shapes, moving):
    rng, count = np.random.default_rng(2), moving + 6
    kinds, poses = [shapes[k % 5] for k in range(count)], random_poses(rng, 5, count, 3)
    poses[:, moving:] = poses[0, moving:]
    bodies = [
        fields | {"name": str(k), "fixed": k >= moving, "position": poses[0, k, :3], "orientation": poses[0, k, 3:]}
        for k, (fields, _) in enumerate(kinds)
    ]
    near = ts.clearance(ts.Scene(body=bodies), poses[:, :moving].reshape(5, -1))
    for row, pose in enumerate(poses):
        pairs = [(i, j) for i in range(moving) for j in range(i + 1, count)]
        distance, i, j = min((coal_distance(kinds[i][1], pose[i], kinds[j][1], pose[j]), i, j) for i, j in pairs)
        assert near.distance[row] == pytest.approx(distance, abs=1e-6)
        assert {near.a[row], near.b[row]} == {str(i), str(j)}


@pytest.mark.filterwarnings("ignore::torsor.TorsorWarning")
@pytest.mark.parametrize("fuse", [False, True])
def test_a_pandas_collisions_are_mujocos(fuse):
    scene = panda_among_obstacles()
    q, peer = scene.robot[0]["model"].random_configuration(0, 1000), MujocoWorld(scene._setup, fuse=fuse)
    ours = ts.in_collision(scene, q)
    assert 0.1 < ours.mean() < 0.9
    assert_array_equal(ours, peer.in_collision(peer.qpos_of(q)))


def test_mujoco_excludes_one_of_two_welded_links():
    b = ts.ModelBuilder()
    b.add_link("base")
    for name, kind, parent, x in (("a", "prismatic", "base", 0), ("b", "prismatic", "base", 0), ("c", "fixed", "b", 1)):
        b.add_link(name, mass=1, inertia=0.01, shapes=[ts.Sphere(0.1)])
        b.add_joint(name, kind, parent, name, xyz=(x, 0, 0))
    scene, q = (
        ts.Scene(robot=[{"name": "r", "model": b.build(), "self_collision": True}]),
        np.array([[0.1, 0], [0.9, 0]]),
    )
    with pytest.warns(ts.TorsorWarning, match="overlap at the start"):
        peer, ours = MujocoWorld(scene._setup, fuse=True), ts.in_collision(scene, q)
    assert ours.tolist() == peer.in_collision(q).tolist() == [False, True]


def test_robots_are_where_their_frames_are():
    """A mounted robot, a floating one and a free body share one q."""
    b, rng = ts.ModelBuilder(), np.random.default_rng(3)
    b.add_link("base", mass=1, inertia=1)
    b.add_link("tip", mass=1, inertia=1, shapes=[ts.Sphere(0.1, xyz=(0.3, 0.2, 0.1))])
    b.add_joint("ball", "spherical", "base", "tip", xyz=(0.1, 0, 0.4), rpy=(1, 2, 3))
    fixed, floating, mount = b.build(), b.build(floating=True), {"position": [1, 0, 0.5], "rpy": [0.3, 0.2, 1]}
    robots = [{"name": "f", "model": floating}, {"name": "m", "model": fixed} | mount]
    scene = ts.Scene(body=[BALL | {"com": [0.02, 0, 0.03]}], robot=robots)
    parts = (
        floating.random_configuration(rng, 50),
        fixed.random_configuration(rng, 50),
        random_poses(rng, 50, 1, 1)[:, 0],
    )
    first, second = (
        (ts.frame_pose(m, q, "tip") @ [0.3, 0.2, 0.1, 1])[:, :3] for m, q in zip((floating, fixed), parts, strict=False)
    )
    centres = first, Rotation.from_euler("xyz", mount["rpy"]).apply(second) + mount["position"], parts[2][:, :3]
    gaps = [np.linalg.norm(a - b, axis=1) - 0.2 for a, b in itertools.combinations(centres, 2)]
    q = np.hstack(parts)
    assert_allclose(ts.clearance(scene, q).distance, np.min(gaps, axis=0), atol=1e-12)
    hit = ts.cast_rays(scene, q, centres[1][:, None] + [0, 0, 2], DOWN, ignore=["f/tip", "ball"])
    assert_allclose(hit.distance, np.full((50, 1), 1.9), atol=1e-12)


def test_one_q_gives_plain_values_and_groups_count():
    scene = ts.Scene(body=[GROUND, BALL], integrator="rk4")
    near = ts.clearance(scene, at(1, 2, 1000))
    assert (near.distance, near.a, near.b) == (pytest.approx(999.9), "ball", "ground")
    assert_allclose([near.point_a, near.point_b, near.normal], [[1, 2, 999.9], [1, 2, 0], [0, 0, 1]], atol=1e-12)
    assert [ts.in_collision(scene, at(0, 0, z)) for z in (0.0999, 0.1, 0.1001)] == [True, False, False]
    ghost = ts.Scene(body=[GROUND, BALL | {"ignore": "ground"}])
    near = ts.clearance(ghost, at(0, 0, 0))
    assert (ts.in_collision(ghost, at(0, 0, 0)), near.distance, near.a) == (False, np.inf, "")
    assert ts.cast_rays(ghost, at(0, 0, 0), [0, 0, 1], DOWN).distance == pytest.approx(0.9)
    assert ts.in_collision(ts.Scene(), []) is False
    assert ts.cast_rays(ts.Scene(), [], [0, 0, 1], DOWN).distance == np.inf


def test_batches_threads_and_single_rows_agree(shapes):
    rng = np.random.default_rng(4)
    scene = ts.Scene(body=[fields | {"name": str(k)} for k, (fields, _) in enumerate(shapes)])
    q, origins = random_poses(rng, 3000, 5, 1).reshape(3, 1000, -1), rng.uniform(-1, 1, (1000, 23, 3))
    ts.set_threads(3)
    try:
        near, hit = ts.clearance(scene, q), ts.cast_rays(scene, q, origins, DOWN)
        many = ts.cast_rays(scene, q[2, 999], np.tile(origins[999], (3000, 1)), DOWN)
    finally:
        ts.set_threads(None)
    assert (near.normal.shape, hit.normal.shape) == ((3, 1000, 3), (3, 1000, 23, 3))
    assert_array_equal(many.distance, np.tile(hit.distance[2, 999], 3000))
    for i, j in ((0, 0), (1, 517), (2, 999)):
        assert near.distance[i, j] == ts.clearance(scene, q[i, j]).distance
        assert_array_equal(hit.distance[i, j], ts.cast_rays(scene, q[i, j], origins[j], DOWN).distance)
    assert ts.in_collision(scene, q[:0]).shape == ts.clearance(scene, q[:0]).a.shape == (0, 1000)
    assert ts.cast_rays(scene, q[0], origins[:, :0], DOWN).distance.shape == (1000, 0)


def test_rays_meet_what_mujocos_do(shapes):
    rng = np.random.default_rng(5)
    poses = random_poses(rng, 1, 30, 1)[0]
    bodies = [
        shapes[k % 5][0] | {"name": str(k), "fixed": k >= 10, "position": pose[:3], "orientation": pose[3:]}
        for k, pose in enumerate(poses)
    ]
    scene = ts.Scene(body=[GROUND | {"position": [0, 0, -3], "rpy": [0.1, 0.2, 0]}, *bodies])
    peer, origins = MujocoWorld(scene._setup), 2.5 * random_poses(rng, 1500, 1, 1)[:, 0, 3:6]
    origins *= 2.5 / np.linalg.norm(origins, axis=1, keepdims=True)
    directions = rng.uniform(-1, 1, origins.shape) - origins
    mujoco.mj_kinematics(peer.model, peer.data)
    expected, normals = np.empty(len(origins)), np.zeros(origins.shape)
    for k, (origin, way) in enumerate(zip(origins, directions, strict=True)):
        expected[k] = mujoco.mj_ray(
            peer.model, peer.data, origin, way / np.linalg.norm(way), None, 1, -1, None, normals[k]
        )
    hit = ts.cast_rays(scene, poses[:10].ravel(), origins, directions)
    assert 0.05 < np.mean(expected < 0) < 0.5
    assert_allclose(hit.distance, np.where(expected < 0, np.inf, expected), atol=1e-5)  # its meshes have 4-byte reals
    assert_allclose(hit.normal, normals, atol=1e-4)


def test_rays_along_axes_from_inside_and_from_afar(shapes):
    for (fields, _), top, side in zip(shapes, (0.15, 0.2, 0.23, 0.125), (0.15, 0.1, 0.08, 0.12), strict=False):
        scene = ts.Scene(body=[fields | {"name": "it", "fixed": True}])
        origins = [[0, 0, 1], [1e6, 0, 0], [0, 0, 0], [0, 0, 1], [0.151, 0, 1], [0, 0, top]]
        hit = ts.cast_rays(scene, [], origins, [[0, 0, -7], [-1, 0, 0], [0, 1, 0], [0, 0, 1], DOWN, DOWN])
        assert_allclose(hit.distance, [1 - top, 1e6 - side, 0, np.inf, np.inf, 0], rtol=1e-14, atol=1e-14)
        assert_allclose(hit.normal, [[0, 0, 1], [1, 0, 0], [0, -1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]], atol=1e-12)


def test_no_ray_slips_through_a_seam():
    seams = [(0.1 * i, 0.1 * j, 1) for i in range(-5, 6) for j in range(-5, 6)]
    hit = ts.cast_rays(ts.Scene(body=paving(10, edge=0.1, unevenness=0)), [], seams, DOWN)
    assert_allclose(hit.distance, 1, atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scene": "drop.toml"}, "scene must come from"),
        ({"q": [0, 0, 1]}, r"q must have shape \(..., 7\)"),
        ({"q": [at(0, 0, 1), at(0, np.nan, 1)]}, r"q\[1\] is nan \(batch row 1\)"),
        ({"q": np.zeros(7)}, "orientation of 'ball'"),
        ({"origins": [[0, 0, 1], [np.inf, 0, 1]]}, "origins must be finite"),
        ({"origins": [0, 1]}, "origins must have shape"),
        ({"directions": [DOWN, [0, 0, 0]]}, r"directions\[1\] is zero"),
        ({"directions": [0, np.nan, 0]}, "directions must be finite"),
        ({"origins": np.ones((2, 3)), "directions": np.ones((3, 3))}, "do not broadcast"),
        ({"q": [at(0, 0, 1)] * 2, "origins": np.ones((3, 5, 3))}, "do not broadcast"),
        ({"ignore": ["bal"]}, "'bal'.*'ball'"),
        ({"ignore": 3}, "ignore must be a list"),
    ],
)
def test_bad_input_is_named(changes, message):
    given = {
        "scene": ts.Scene(body=[GROUND, BALL]),
        "q": at(0, 0, 1),
        "origins": [0, 0, 2],
        "directions": DOWN,
    } | changes
    with pytest.raises(ts.TorsorError, match=message):
        ts.cast_rays(**given)
    if set(changes) <= {"scene", "q"}:
        for query in (ts.in_collision, ts.clearance):
            with pytest.raises(ts.TorsorError, match=message):
                query(given["scene"], given["q"])
