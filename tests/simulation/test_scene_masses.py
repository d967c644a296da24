"""A body's mass, centre of mass and inertia, against integrals over its shape."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.meshes import BOX_FACES, box_corners, ell, write_obj

CUBE = {"shape": "box", "size": [1, 1, 1]}


def body(**fields):
    return ts.Scene(body=[{"name": "thing", **fields}])._setup.bodies[0]


def assert_same_mass(found, expected):
    assert found.mass == pytest.approx(expected.mass, rel=1e-12)
    assert_allclose(found.com, expected.com, atol=1e-12)
    assert_allclose(found.inertia, expected.inertia, atol=1e-12 * np.trace(expected.inertia))


@pytest.mark.parametrize(
    ("fields", "radius_squared", "top"),
    [
        ({"shape": "sphere", "radius": 0.3}, lambda z: 0.09 - z * z, 0.3),
        ({"shape": "cylinder", "radius": 0.3, "length": 1}, lambda z: 0.09, 0.5),
        ({"shape": "capsule", "radius": 0.3, "length": 1}, lambda z: 0.09 - max(z - 0.5, 0) ** 2, 0.8),
    ],
)
def test_round_shapes_are_stacks_of_discs(fields, radius_squared, top):
    def over_discs(f):
        return 2 * quad(lambda z: 7 * np.pi * radius_squared(z) * f(z), 0, top, points=[min(top, 0.5)])[0]

    across, about = over_discs(lambda z: radius_squared(z) / 4 + z * z), over_discs(lambda z: radius_squared(z) / 2)
    found = body(**fields, density=7)
    assert found.mass == pytest.approx(over_discs(lambda z: 1), rel=1e-12)
    assert_allclose(found.inertia, np.diag([across, across, about]), rtol=1e-12)


def test_a_box_is_of_water_unless_told():
    assert body(shape="box", size=[1, 2, 3]).mass == 6000
    assert_allclose(body(shape="box", size=[1, 2, 3], mass=12).inertia, np.diag([13, 10, 5]))


@pytest.mark.parametrize("spelling", ["rpy", "orientation"])
def test_two_turned_halves_make_a_turned_box(spelling):
    turn, centre = Rotation.from_euler("xyz", [0.3, -0.7, 2]), np.array([1, 2, 3])
    pose = {spelling: turn.as_euler("xyz") if spelling == "rpy" else 2 * turn.as_quat()}
    halves = [{"shape": "box", "size": [1, 2, 3], "position": centre + turn.apply([x, 0, 0])} for x in (-0.5, 0.5)]
    found, R = body(mass=12, part=[half | pose for half in halves]), turn.as_matrix()
    assert_allclose(found.com, centre)
    assert_allclose(found.inertia, R @ np.diag([13, 13, 8]) @ R.T)


@pytest.mark.parametrize(
    ("whole", "first", "second"),
    [
        ({}, {"mass": 1}, {"density": 3}),
        ({"density": 3}, {"mass": 1}, {}),
        ({"mass": 4}, {"density": 1}, {}),
        ({"mass": 4}, {"mass": 1}, {"mass": 3}),
    ],
)
def test_parts_keep_their_own_masses(whole, first, second):
    found = body(**whole, part=[CUBE | first, CUBE | second | {"position": [4, 0, 0]}])
    assert found.mass == 4
    assert_allclose(found.com, [3, 0, 0])
    assert_allclose(found.inertia, np.diag([0, 12, 12]) + np.eye(3) * 4 / 6)


def test_com_and_inertia_override_the_shapes():
    assert_allclose(body(**CUBE, mass=6, com=[0.1, 0, 0]).inertia, np.eye(3))
    assert_allclose(body(**CUBE, com=[0.1, 0, 0]).com, [0.1, 0, 0])
    for given in (2, [2, 2, 2], 2 * np.eye(3)):
        assert_allclose(body(**CUBE, inertia=given).inertia, 2 * np.eye(3))
    assert body(mass=1, inertia=1).parts == ()


def test_an_inertia_that_no_solid_has_warns():
    with pytest.warns(ts.TorsorWarning, match="body 'thing' has an impossible inertia"):
        body(**CUBE, inertia=[1, 1, 3])


@pytest.mark.parametrize("faces", [BOX_FACES, BOX_FACES[:, ::-1], BOX_FACES[1:]], ids=["closed", "inside out", "open"])
def test_a_mesh_of_a_box_weighs_as_the_box(tmp_path, faces):
    file = write_obj(tmp_path / "box.obj", box_corners(1) + np.array([1, 1, 1]), faces)
    box = {"shape": "box", "size": [1, 2, 3], "position": [1, -2, 3]}
    assert_same_mass(body(shape="mesh", file=file, scale=[1, -2, 3]), body(part=[box]))


def test_an_ellipsoid_weighs_as_a_fine_mesh_of_it():
    ball, radii = trimesh.creation.icosphere(4), np.array([0.3, 0.2, 0.1])
    exact, faceted = body(shape="ellipsoid", radii=radii), body(shape="mesh", vertices=ball.vertices * radii)
    assert exact.mass == pytest.approx(faceted.mass, rel=3e-3)
    assert np.diag(exact.inertia) == pytest.approx(np.diag(faceted.inertia), rel=5e-3)


def test_a_concave_mesh_weighs_as_itself_and_not_as_its_hull(tmp_path):
    found = body(shape="mesh", file=write_obj(tmp_path / "ell.obj", *ell()), collide="hull")
    cubes = [CUBE | {"position": [x, y, 0.5]} for x, y in ((0.5, 0.5), (1.5, 0.5), (0.5, 1.5))]
    assert_same_mass(found, body(part=cubes))


def test_a_flat_mesh_weighs_as_a_plate(tmp_path):
    file = write_obj(tmp_path / "sheet.obj", [(0, 0, 0), (1, 0, 0), (1, 2, 0), (0, 2, 0)], [(0, 1, 2), (0, 2, 3)])
    assert_allclose(body(shape="mesh", file=file, mass=12).inertia, np.diag([4, 1, 5]), atol=1e-8)
