"""Geometry, colours and mesh paths in URDF."""

import os

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.robots import load_robot
from tests.support.urdf_text import joint, link, load_text, robot
from torsor.model import Box, Capsule, Cylinder, Mesh, Plane, Sphere

BALL = '<sphere radius="1"/>'


def shape(geometry: str, *inside: str, tag: str = "collision") -> str:
    return f"<{tag}><geometry>{geometry}</geometry>{''.join(inside)}</{tag}>"


def read_link(folder, *inside: str, **options):
    return load_text(folder, robot(link("a", *inside)), **options).link("a")


@pytest.mark.parametrize(
    ("geometry", "kind", "sizes"),
    [
        ('<box size="1 2 3"/>', Box, [(1, 2, 3)]),
        ('<sphere radius="0.5"/>', Sphere, [0.5]),
        ('<cylinder length="2" radius="0.5"/>', Cylinder, [0.5, 2]),
        ('<capsule length="2" radius="0.5"/>', Capsule, [0.5, 2]),
        ('<plane normal="0 0 1"/>', Plane, []),
        ('<mesh filename="package://absent/a.STL"/>', Mesh, ["package://absent/a.STL"]),
        ('<mesh filename="a.obj" scale="1 -2 3"/>', Mesh, ["a.obj", (1, -2, 3)]),
        ('<mesh filename="a.obj" scale="0.001"/>', Mesh, ["a.obj", (0.001, 0.001, 0.001)]),
    ],
)
def test_geometry(tmp_path, geometry, kind, sizes):
    found = read_link(tmp_path, shape(geometry, '<origin xyz="1 2 3" rpy="0.1 0.2 0.3"/>'), shape(BALL, tag="visual"))
    assert list(found.shapes) == [kind(*sizes, xyz=(1, 2, 3), rpy=(0.1, 0.2, 0.3))]
    assert list(found.visuals) == [Sphere(1)]


def test_plane_faces_along_its_normal(tmp_path):
    (plane,) = read_link(tmp_path, shape('<plane normal="0 3 -4"/>', '<origin rpy="0.1 0.2 0.3"/>')).shapes
    expected = Rotation.from_euler("xyz", [0.1, 0.2, 0.3]).apply([0, 0.6, -0.8])
    np.testing.assert_allclose(Rotation.from_euler("xyz", plane.rpy).apply([0, 0, 1]), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ("<cone/>", "unknown geometry <cone>"),
        ("", "no geometry"),
        ('<box size="1 0 1"/>', "size"),
        ('<plane normal="0 0 0"/>', "normal"),
    ],
)
def test_unusable_shape_is_left_out(tmp_path, geometry, message):
    with pytest.warns(ts.TorsorWarning, match=f"line 2: a collision shape of link 'a' is left out: .*{message}"):
        assert list(read_link(tmp_path, shape(geometry), shape(BALL)).shapes) == [Sphere(1)]


def test_colours_by_value_and_by_name(tmp_path):
    def ball(name, rgba=""):
        color = f'<color rgba="{rgba}"/>' if rgba else ""
        return shape(BALL, f'<material name="{name}">{color}</material>', tag="visual")

    text = robot(
        link("a", ball("red"), ball("green"), ball("red", "0.5 0 0"), ball("undefined")),
        link("b", ball("green", "0 1 0 0.5")),
        joint("j", "fixed", "a", "b"),
        '<material name="red"><color rgba="1 0 0 1"/></material>',
    )
    colors = [visual.color for visual in load_text(tmp_path, text).link("a").visuals]
    assert colors == [(1, 0, 0, 1), (0, 1, 0, 0.5), (0.5, 0, 0, 1), None]


def test_colour_out_of_range_is_clipped(tmp_path):
    visual = shape(BALL, '<material><color rgba="255 0.5 -1 1"/></material>', tag="visual")
    with pytest.warns(ts.TorsorWarning, match="between 0 and 1"):
        assert read_link(tmp_path, visual).visuals[0].color == (1, 0.5, 0, 1)


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    """Puts a mesh at `place`, and gives the path found for `name` by a robot in `work/my_robot/urdf`."""
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)
    folder = tmp_path / "work/my_robot/urdf"
    folder.mkdir(parents=True)

    def resolve(name: str, place: str, **options) -> str:
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).touch()
        return read_link(folder, shape(f'<mesh filename="{name}"/>'), **options).shapes[0].file

    return resolve


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("a.stl", "work/my_robot/urdf/a.stl"),
        ("../meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("..\\meshes\\a.stl", "work/my_robot/meshes/a.stl"),
        ("my_robot/meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("package://my_robot/meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("package:///my_robot/meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("package://renamed/meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("package://sibling/a.stl", "work/sibling/a.stl"),
        ("package://meshes/a.stl", "work/my_robot/urdf/meshes/a.stl"),
        ("package://a.stl", "work/my_robot/urdf/a.stl"),
        ("file://$(find sibling)/a.stl", "work/sibling/a.stl"),
        ("file://meshes/a.stl", "work/my_robot/meshes/a.stl"),
        ("file://TMP/far/a.stl", "far/a.stl"),
        ("TMP/far/a.stl", "far/a.stl"),
        ("file:/ROOTED/far/a.stl", "far/a.stl"),
        ("file:///ROOTED/far/a.stl", "far/a.stl"),
        ("FILE://localhost/ROOTED/far/a.stl", "far/a.stl"),
        ("file:///ROOTED/my%20parts/%C3%A9.stl", "my parts/é.stl"),
        ("file:///ROOTED/my parts/100%25.stl", "my parts/100%25.stl"),
        ("package://my_robot/left%20arm.stl", "work/my_robot/left arm.stl"),
    ],
)
def test_mesh_is_found_from_the_file(resolve, tmp_path, name, place):
    name = name.replace("ROOTED", tmp_path.as_posix().lstrip("/"))  # on Windows it starts with a drive
    assert resolve(name.replace("TMP", str(tmp_path)), place) == str(tmp_path / place)


@pytest.mark.parametrize("folder", ["far", "far/tools"])
def test_mesh_is_found_in_package_dirs_first(resolve, tmp_path, folder):
    assert resolve("package://tools/a.stl", "work/tools/a.stl") == str(tmp_path / "work/tools/a.stl")
    for package_dirs in ([tmp_path / folder], str(tmp_path / folder)):
        found = resolve("package://tools/a.stl", "far/tools/a.stl", package_dirs=package_dirs)
        assert found == str(tmp_path / "far/tools/a.stl")


@pytest.mark.parametrize(
    ("variable", "place"), [("ROS_PACKAGE_PATH", "ros/tools/a.stl"), ("AMENT_PREFIX_PATH", "ros/share/tools/a.stl")]
)
def test_mesh_is_found_through_ros(resolve, tmp_path, monkeypatch, variable, place):
    assert resolve("package://tools/a.stl", place) == "package://tools/a.stl"
    monkeypatch.setenv(variable, os.pathsep.join([str(tmp_path / "empty"), str(tmp_path / "ros")]))
    assert resolve("package://tools/a.stl", place) == str(tmp_path / place)


def test_package_dirs_must_be_folders(tmp_path):
    with pytest.raises(ts.TorsorError, match="package_dirs"):
        read_link(tmp_path, package_dirs=None)


@pytest.mark.parametrize("name", ["g1", "talos", "ur5"])
def test_meshes_of_real_robots_are_found(name):
    model = load_robot(name)
    shapes = [each for frame in model.frame_names for each in (*model.link(frame).shapes, *model.link(frame).visuals)]
    files = [each.file for each in shapes if isinstance(each, Mesh)]
    assert files
    assert all(map(os.path.isfile, files))
