import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.collision.solids import CORNERS, hull_mesh, random_turn
from torsor.collision.geometry import geometry_of
from torsor.collision.space import BOX, CAPSULE, CYLINDER, HULL, PLANE, SPHERE
from torsor.core.errors import FileError, ModelError
from torsor.model.shapes import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere


def filled(*shapes):
    return geometry_of(shapes, [f"shape {index}" for index in range(len(shapes))])


def test_sizes_reaches_and_origins(tmp_path):
    brick = hull_mesh(tmp_path, CORNERS * (2, 4, 4) + (1, 2, 3))
    geometry = filled(Plane(), Sphere(2, xyz=(1, 1, 1)), Capsule(1, 4), Box((2, 4, 4)), Cylinder(4, 6), brick)
    colliders, origins = geometry.colliders["solid"], geometry.origins
    assert colliders["kind"].tolist() == [PLANE, SPHERE, CAPSULE, BOX, CYLINDER, HULL]
    assert_allclose(colliders["half"][1:], [(2, 2, 2), (1, 1, 3), (1, 2, 2), (4, 4, 3), (1, 2, 2)])
    assert_allclose(colliders["size"], [np.inf, 4, 2, 2, 6, 2])
    assert_allclose(colliders["reach"], [np.inf, 2, 3, 3, 5, 3])
    assert_allclose(origins, [(0, 0, 0)] * 5 + [(1, 2, 3)])


def test_triangles_rounded_to_single_precision_merge_into_faces(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    prism = np.array([(np.cos(angle), np.sin(angle), z) for angle in angles for z in (-1, 1)])
    points = (prism @ random_turn(np.random.default_rng(0))).astype(np.float32).astype(float)
    faces = filled(hull_mesh(tmp_path, points)).hulls["faces"]
    assert sorted(faces["end"] - faces["first"]) == [4] * 40 + [40] * 2


def test_equal_meshes_share_a_hull(tmp_path):
    cube = hull_mesh(tmp_path, CORNERS)
    geometry = filled(cube, Mesh(cube.file, scale=2), Mesh(cube.file, xyz=(1, 0, 0)))
    first, scaled, moved = geometry.colliders["solid"]["hull"]
    assert first == moved != scaled
    assert len(geometry.hulls["vertices"]) == 16
    assert geometry.vertex_ranges.tolist() == [[0, 8], [8, 16], [0, 8]]


def test_errors_name_the_shape(tmp_path):
    with pytest.raises(FileError, match=r"shape 1: .*absent\.stl"):
        filled(Sphere(1), Mesh(tmp_path / "absent.stl"))
    with pytest.raises(ModelError, match="shape 0 must be a plane, sphere"):
        filled(Shape())
