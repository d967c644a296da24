"""The narrow phase on random and on degenerate poses, against the `coal` library and against duality.

Two surface points that are a gap apart, and a direction along which the shapes are that far apart, prove that gap to be
the distance. A depth is right if, besides, no other direction has a wider gap.
"""

import itertools
import math

import coal
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tests.collision.solids import (
    CORNERS,
    KINDS,
    Couple,
    Pose,
    hull_mesh,
    level,
    pose,
    random_direction,
    random_shape,
    random_turn,
    vertices_of,
)
from torsor.collision.tolerances import FLAT, ON_BORDER, SAME_GAP
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, Mesh, Plane, Sphere

SOLID_PAIRS = list(itertools.combinations_with_replacement(KINDS, 2))
PAIRS = SOLID_PAIRS + [(kind, "plane") for kind in KINDS]
SIZES = [(0.01, 0.01), (0.3, 0.3), (10, 10), (0.05, 1.5)]
QUARTER_TURNS = Rotation.create_group("O").as_matrix().round()
DIRECTIONS = Rotation.random(1000, np.random.default_rng(0)).apply([0, 0, 1])


def peer_shape(shape):
    match shape:
        case Sphere():
            return coal.Sphere(shape.radius)
        case Capsule():
            return coal.Capsule(shape.radius, shape.length)
        case Cylinder():
            return coal.Cylinder(shape.radius, shape.length)
        case Box():
            return coal.Box(*shape.size)
        case Ellipsoid():
            return coal.Ellipsoid(*shape.radii)
        case Plane():
            return coal.Halfspace(np.array([0.0, 0.0, 1.0]), 0)
    hull = ConvexHull(vertices_of(shape))
    points, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    points.extend(hull.points[hull.vertices])
    triangles.extend(coal.Triangle(*map(int, row)) for row in np.searchsorted(hull.vertices, hull.simplices))
    return coal.Convex(points, triangles)


def peer_gap(a, at_a, b, at_b):
    request = coal.DistanceRequest()
    request.gjk_tolerance = request.epa_tolerance = 1e-9
    request.epa_max_iterations = 1000
    places = [coal.Transform3s(at.rotation, at.position) for at in (at_a, at_b)]
    return coal.distance(a, places[0], b, places[1], request, coal.DistanceResult())


def deepest(points):
    return points[points["gap"].argmin()]


def unfinished(kinds, gap):
    """Deep in an ellipsoid, EPA runs out of steps. The way out that it gives is true, and may be this much too long."""
    return 1e-3 * min(gap, 0) if "ellipsoid" in kinds else 0


def check_points(couple, at_a, at_b, points, size):
    """Finite, with unit normals and their own features, and on both surfaces (or in a capsule's far end)."""
    assert len(set(points["feature"])) == len(points) > 0
    assert np.allclose(np.linalg.norm(points["normal"], axis=1), 1, rtol=0, atol=1e-13)
    for point in points:
        for shape, at, side in ((couple.a, at_a, 0.5), (couple.b, at_b, -0.5)):
            off = level(shape, at, point["position"] + side * point["gap"] * point["normal"])
            assert (off if isinstance(shape, Capsule) else abs(off)) < 2 * ON_BORDER * size


@pytest.mark.parametrize("kinds", PAIRS, ids="-".join)
def test_random_poses_agree_with_coal_and_are_optimal(kinds, tmp_path):
    rng = np.random.default_rng(PAIRS.index(kinds))
    for sizes in SIZES:
        a, b = (random_shape(kind, size, rng, tmp_path) for kind, size in zip(kinds, sizes, strict=True))
        couple, reverse, peers, size = Couple(a, b), Couple(b, a), (peer_shape(a), peer_shape(b)), sizes[0]
        for _ in range(25):
            at_a = Pose(random_direction(rng) * sum(sizes) * rng.uniform(0, 1.2), random_turn(rng))
            at_b = Pose(rotation=random_turn(rng))
            points = couple.touch(at_a, at_b, 10 * sum(sizes))
            check_points(couple, at_a, at_b, points, size)
            gap, normal = deepest(points)["gap"], deepest(points)["normal"]
            expected = max(peer_gap(peers[0], at_a, peers[1], at_b), couple.gap_along(at_a, at_b, DIRECTIONS).max())
            assert gap > expected - 1e-6 * sizes[1] + unfinished(kinds, gap)
            if gap > 0 or not {"cylinder", "ellipsoid"} & {*kinds}:  # coal misses the shortest way out of some
                assert gap < expected + 1e-6 * sizes[1]
            assert gap == pytest.approx(couple.gap_along(at_a, at_b, normal), abs=2 * SAME_GAP * size)
            assert deepest(reverse.touch(at_b, at_a, 10 * sum(sizes)))["gap"] == pytest.approx(
                gap, abs=1e-7 * size - unfinished(kinds, gap)
            )
            if gap > 0:
                assert not len(couple.touch(at_a, at_b, 0.999 * gap))
                assert couple.touch(at_a, at_b, 1.001 * gap)["gap"].max() <= 1.001 * gap


@pytest.mark.parametrize("kinds", PAIRS, ids="-".join)
def test_shapes_brought_to_touch_have_that_gap(kinds, tmp_path):
    rng = np.random.default_rng(100 + PAIRS.index(kinds))
    for sizes in SIZES:
        couple = Couple(*(random_shape(kind, size, rng, tmp_path) for kind, size in zip(kinds, sizes, strict=True)))
        for _ in range(10):
            at_a = Pose(random_direction(rng) * 3 * sum(sizes), random_turn(rng))
            at_b = Pose(rotation=random_turn(rng))
            apart = deepest(couple.touch(at_a, at_b, 10 * sum(sizes)))
            for gap in np.array([1e-3, 1e-9, 0, -1e-9]) * sizes[0]:
                near = Pose(at_a.position + (gap - apart["gap"]) * apart["normal"], at_a.rotation)
                points = couple.touch(near, at_b, 0.01 * sizes[0])
                check_points(couple, near, at_b, points, sizes[0])
                # Between boxes, a corner just beyond a face's border is measured from the face's plane.
                aside = 2 * ON_BORDER * sizes[0] if kinds == ("box", "box") else 0
                least = math.sqrt(gap**2 - aside**2) if gap > aside else min(gap, 0)
                assert least - 2 * SAME_GAP * sizes[0] < deepest(points)["gap"] < gap + 2 * SAME_GAP * sizes[0]


@pytest.mark.parametrize("kinds", SOLID_PAIRS, ids="-".join)
def test_parallel_and_coincident_poses(kinds, tmp_path):
    """Quarter turns and offsets on a grid put edges on edges and centres on centres, exactly or very nearly."""
    rng = np.random.default_rng(200 + PAIRS.index(kinds))
    shapes = {"sphere": Sphere(0.5), "capsule": Capsule(0.25, 0.5), "box": Box((1, 1, 1)), "cylinder": Cylinder(0.5, 1)}
    shapes["ellipsoid"] = Ellipsoid((0.5, 0.25, 0.75))
    couple = Couple(*(shapes.get(kind) or hull_mesh(tmp_path, CORNERS) for kind in kinds))
    for tilt, _ in itertools.product([0, 1e-12, 1e-8, 1e-5], range(40)):
        at_b = Pose(rotation=random_turn(rng)) if rng.integers(2) else Pose()
        turn = QUARTER_TURNS[rng.integers(24)] @ pose(turn=tilt * random_direction(rng)).rotation
        at_a = at_b @ Pose(rng.integers(-3, 4, 3) * rng.integers(2, size=3) / 2, turn)
        points = couple.touch(at_a, at_b, 10)
        gap, normal = deepest(points)["gap"], deepest(points)["normal"]
        assert np.isfinite(points["position"]).all()
        assert gap == pytest.approx(couple.gap_along(at_a, at_b, normal), abs=FLAT)
        assert gap >= couple.gap_along(at_a, at_b, DIRECTIONS).max() - ON_BORDER + unfinished(kinds, gap)
        if gap > -0.1:  # on a common axis every way out is as good, and the search for the best does not finish
            check_points(couple, at_a, at_b, points, 1)


def test_crossed_rims_that_overlap_a_little_have_the_normal_of_the_way_out():
    rng, couple = np.random.default_rng(3), Couple(Cylinder(0.4, 0.6), Cylinder(0.5, 0.7))
    for _ in range(400):
        at_a = Pose(3 * random_direction(rng), random_turn(rng))
        apart = deepest(couple.touch(at_a, Pose(), 10))
        at_a = Pose(at_a.position - (apart["gap"] + 0.05) * apart["normal"], at_a.rotation)
        point = deepest(couple.touch(at_a, Pose(), 0.01))
        assert point["gap"] == pytest.approx(couple.gap_along(at_a, Pose(), point["normal"]), abs=2 * SAME_GAP)


def test_a_hull_of_thousands_of_vertices_is_close_to_its_sphere(tmp_path):
    rng = np.random.default_rng(0)
    ball = hull_mesh(tmp_path, Rotation.random(3000, rng).apply([0, 0, 1]))
    couple = Couple(ball, Mesh(ball.file, scale=(2, 2, -2)))
    for distance in np.linspace(2.5, 4, 20):
        at_a, at_b = Pose(random_direction(rng) * distance, random_turn(rng)), Pose(rotation=random_turn(rng))
        point = deepest(couple.touch(at_a, at_b, 2))
        assert point["gap"] == pytest.approx(couple.gap_along(at_a, at_b, point["normal"]), abs=4 * SAME_GAP)
        assert 0 < point["gap"] - (distance - 3) < 0.03


@pytest.mark.parametrize("kinds", PAIRS, ids="-".join)
def test_a_pose_that_is_not_finite_gives_no_points(kinds, tmp_path):
    couple = Couple(*(random_shape(kind, 1, np.random.default_rng(0), tmp_path) for kind in kinds))
    assert not len(couple.touch(Pose(np.full(3, np.nan), np.full((3, 3), np.nan)), Pose(), 1))


def test_two_planes_never_touch():
    assert not len(Couple(Plane(), Plane()).touch(Pose(), Pose(), 1))
