"""Manifolds of shapes at rest: exact, spread over the support, and the same from step to step."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from tests.collision.solids import CORNERS, UP, Couple, Pose, hull_mesh, pose, random_direction, random_turn
from torsor.collision import planes
from torsor.model.shapes import Box, Capsule, Cylinder, Plane, Sphere
from torsor.spatial.vectors import Mat3, Vec3

SIZES = (0.01, 0.2, 10)
LYING = pose(turn=(0, math.pi / 2, 0))  # the axis along x


def solid(name, size, folder):
    """A shape whose top and bottom are `size / 2` from its origin."""
    if name == "hull":
        return hull_mesh(folder, CORNERS * size)
    return {
        "box": Box((size, size, size)),
        "slab": Box((100, 100, size)),
        "cylinder": Cylinder(size / 2, size),
        "drum": Cylinder(3 * size, size),
    }[name]


def on_floor(shape, floor, size, folder):
    """The couple, and the pose that puts the floor's top at z = 0."""
    if floor == "plane":
        return Couple(shape, Plane()), Pose()
    return Couple(shape, solid(floor, size, folder)), pose(z=-size / 2)


def check_rest(couple, at_a, at_b, size, count, *, normal_error=0.0):
    """In several frames and at several gaps, then under a solver's noise. Gives the points of the plain pose."""
    rng, margin = np.random.default_rng(0), 0.01 * size
    plain = couple.touch(at_a, at_b, margin)
    assert len(plain) == count
    for frame, gap in itertools.product([Pose(), Pose(size * np.ones(3), random_turn(rng))], [0, 1e-3, -1e-5, -1e-3]):
        points = couple.touch(frame @ pose(z=gap * size) @ at_a, frame @ at_b, margin)
        assert points["feature"].tolist() == plain["feature"].tolist()
        assert_allclose(points["gap"], gap * size, rtol=0, atol=2e-12 * size)
        assert_allclose(points["normal"] - frame.rotation @ UP, 0, atol=1e-15 + normal_error)
    for _ in range(20):
        noise = pose(*(1e-6 * size * random_direction(rng)), turn=1e-8 * random_direction(rng))
        points = couple.touch(at_a @ noise, at_b, margin)
        assert sorted(points["feature"]) == sorted(plain["feature"])
        assert_allclose(by_feature(points)["position"], by_feature(plain)["position"], rtol=0, atol=1e-4 * size)
    return plain


def by_feature(points):
    return points[np.argsort(points["feature"])]


@pytest.mark.parametrize("floor", ["plane", "slab", "drum", "box", "hull", "cylinder"])
@pytest.mark.parametrize("name", ["box", "hull", "cylinder"])
def test_a_flat_face_rests_on_four_points(name, floor, tmp_path):
    for size in SIZES:
        couple, at_b = on_floor(solid(name, size, tmp_path), floor, size, tmp_path)
        for x, y, heading in [(0, 0, 0), (0.005, 0, 0), (0.005, -0.005, 0), (0, 0, math.pi / 4), (0.1, 0.05, 0.3)]:
            at_a = pose(x * size, y * size, size / 2, turn=(0, 0, heading))
            points = check_rest(couple, at_a, at_b, size, 4)
            support = ConvexHull((points["position"] - at_a.position)[:, :2] / size)
            assert support.equations[:, 2].max() < -0.2  # the centre is well inside


@pytest.mark.parametrize("floor", ["plane", "slab", "drum", "box", "hull"])
@pytest.mark.parametrize("kind", [Cylinder, Capsule])
def test_a_rod_rolls_on_the_same_two_points(kind, floor, tmp_path):
    for size in SIZES:
        couple, at_b = on_floor(kind(size / 4, 1.5 * size), floor, size, tmp_path)
        half, features = size * (0.5 if floor in ("box", "hull") else 0.75), set()
        for angle in np.linspace(0, 2 * math.pi, 9):
            points = check_rest(couple, pose(z=size / 4) @ LYING @ pose(turn=(0, 0, angle)), at_b, size, 2)
            ends = points["position"][np.argsort(points["position"][:, 0])]
            assert_allclose(ends, [(-half, 0, 0), (half, 0, 0)], atol=1e-9 * size)
            features.add(frozenset(points["feature"]))
        assert len(features) == 1


@pytest.mark.parametrize("kinds", list(itertools.product([Capsule, Cylinder], repeat=2)))
@pytest.mark.parametrize("size", SIZES)
def test_rods_touch_along_their_overlap_or_where_they_cross(kinds, size):
    couple, at_b = Couple(*(kind(size / 2, 2 * size) for kind in kinds)), pose(z=-size / 2) @ LYING
    for shift in (0, 0.005, 1.5):
        points = check_rest(couple, pose(shift * size, 0, size / 2) @ LYING, at_b, size, 2, normal_error=1e-7)
        assert_allclose(np.sort(points["position"][:, 0]), [(shift - 1) * size, size], atol=1e-9 * size)
    across = pose(0.3 * size, 0.2 * size, size / 2, turn=(0, 0, 1)) @ LYING
    (point,) = check_rest(couple, across, at_b, size, 1, normal_error=1e-7)
    assert_allclose(point["position"], [(0.3 - 0.2 / math.tan(1)) * size, 0, 0], atol=1e-7 * size)


@pytest.mark.parametrize("floor", ["plane", "slab", "drum", "hull"])
def test_a_sphere_rests_on_one_point(floor, tmp_path):
    for size in SIZES:
        couple, at_b = on_floor(Sphere(size / 2), floor, size, tmp_path)
        (point,) = check_rest(couple, pose(0.1 * size, 0.2 * size, size / 2, (1, 2, 3)), at_b, size, 1)
        assert_allclose(point["position"], [0.1 * size, 0.2 * size, 0], atol=1e-12 * size)


@pytest.mark.parametrize("name", ["box", "hull", "cylinder"])
def test_far_from_the_origin_nothing_is_lost(name, tmp_path):
    size, far = 2.0**-7, pose(2.0**20, -(2.0**20), 2.0**20)  # so that the positions themselves are exact
    couple, at_b = on_floor(solid(name, size, tmp_path), "slab", size, tmp_path)
    at_a = pose(40, 30, size / 2, turn=(1e-4, 0, 0.3))
    near, distant = couple.touch(at_a, at_b, size / 100), couple.touch(far @ at_a, far @ at_b, size / 100)
    assert len(near) == 4
    assert all(np.array_equal(near[field], distant[field]) for field in ("gap", "normal", "feature"))


@pytest.mark.parametrize("name", ["box", "hull"])
def test_cubes_that_settle_askew_keep_their_corners(name, tmp_path):
    rng, cube = np.random.default_rng(1), solid(name, 1, tmp_path)
    couple = Couple(cube, cube)
    for x, y in [(0, 0), (0.005, 0), (0.005, 0.005)]:
        features = couple.touch(pose(x, y, 1), Pose(), 0.01)["feature"].tolist()
        for _ in range(200):
            at_a = pose(x, y, 1) @ pose(*(1e-5 * random_direction(rng)), turn=1e-5 * random_direction(rng))
            points = couple.touch(at_a, Pose(), 0.01)
            assert points["feature"].tolist() == features
            assert (points["normal"] == UP).all()


@pytest.mark.parametrize("shape", [Sphere(0.3), Capsule(0.2, 1), Box((1, 2, 3)), Cylinder(0.5, 1)])
def test_the_plane_functions_run_on_arrays_of_poses(shape):
    rng, couple = np.random.default_rng(2), Couple(shape, Plane())
    positions, turns = rng.normal(size=(30, 3)), np.array([random_turn(rng) for _ in range(30)])
    batch = SimpleNamespace(
        radius=couple.posed["a.radius"][0],
        half=Vec3(*couple.posed["a.half"][0]),
        position=Vec3(*positions.T),
        rotation=Mat3(turns.transpose(1, 2, 0)),
    )
    points = getattr(planes, f"{type(shape).__name__.lower()}_on_plane")(batch, Vec3(0, 0, 1), 0)
    expected = [couple.touch(Pose(*at), Pose(), 100)["gap"] for at in zip(positions, turns, strict=True)]
    assert_allclose(np.transpose([gap for _, gap, _ in points]), expected, atol=1e-14)
