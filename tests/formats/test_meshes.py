"""Mesh files and their hulls. Volumes and extents are those of boxes, known by hand."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

import torsor as ts
from tests.support.meshes import BOX_FACES, box_corners, ell, write_obj
from tests.support.robots import load_robot
from torsor.formats.meshes import convex_hull, read_mesh

SIZE = np.array([1.0, 2.0, 3.0])


def signed_volume(vertices, faces):
    return np.linalg.det(vertices[faces]).sum() / 6


def write_box(path):
    path.write_bytes(export(path.suffix[1:].lower()))
    return path


def export(kind):
    data = trimesh.Trimesh(box_corners(SIZE), BOX_FACES).export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def collada(unit, *matrices):
    """The box, once for each node's matrix."""
    nodes = "".join(f'<node><matrix>{matrix}</matrix><instance_geometry url="#g"/></node>' for matrix in matrices)
    return f"""<?xml version="1.0"?>
    <COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset><unit name="unit" meter="{unit}"/><up_axis>Y_UP</up_axis></asset>
    <library_geometries><geometry id="g"><mesh><source id="p">
      <float_array id="a" count="24">{" ".join(map(str, box_corners(SIZE).flat))}</float_array>
      <technique_common><accessor source="#a" count="8" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
      </accessor></technique_common></source>
      <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
      <triangles count="12"><input semantic="VERTEX" source="#v" offset="0"/>
      <p>{" ".join(map(str, BOX_FACES.flat))}</p></triangles></mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="s">{nodes}</visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


@pytest.mark.parametrize("name", ["box.stl", "box.obj", "box.dae", "box.glb", "box.ply", "BOX.STL", "Box.Obj"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 3), (1, -2, 1), (-1, -1, 2), (-1, -1, -1)])
def test_any_format_and_scale_stays_outward(tmp_path, name, scale):
    mesh = ts.Mesh(write_box(tmp_path / name), scale, xyz=(5, 5, 5))
    for vertices, faces in (read_mesh(mesh), convex_hull(mesh)):
        assert (vertices.dtype, faces.dtype.kind) == (np.float64, "i")
        assert_allclose(np.abs(vertices), np.broadcast_to(SIZE * np.abs(scale) / 2, vertices.shape))
        assert signed_volume(vertices, faces) == pytest.approx(np.abs(SIZE * scale).prod())


@pytest.mark.parametrize(("name", "kind"), [("box.stl", "stl_ascii"), ("box.obj", "obj")])
def test_text_in_any_encoding(tmp_path, name, kind):
    first, rest = export(kind).split(b"\n", 1)
    (tmp_path / name).write_bytes((first + " Gehäuse\n".encode("cp1252") + rest).replace(b"\n", b"\r\n"))
    assert signed_volume(*read_mesh(ts.Mesh(tmp_path / name))) == pytest.approx(6)


def test_collada_units_and_nodes_count_and_its_up_axis_does_not(tmp_path):
    shifted, mirrored = "1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1", "-1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"
    (tmp_path / "two.dae").write_text(collada(0.0254, shifted, mirrored))
    vertices, faces = read_mesh(ts.Mesh(tmp_path / "two.dae"))
    assert_allclose(vertices.max(axis=0), 0.0254 * np.array([10.5, 1, 1.5]))
    assert signed_volume(vertices, faces) == pytest.approx(2 * 6 * 0.0254**3)


def test_a_vertex_of_no_face_is_left_out(tmp_path):
    path = write_obj(tmp_path / "box.obj", [*box_corners(SIZE), (50, 0, 0)], BOX_FACES)
    assert signed_volume(*convex_hull(ts.Mesh(path))) == pytest.approx(6)


def test_a_concave_mesh_warns_once_and_becomes_its_hull(tmp_path):
    mesh = ts.Mesh(write_obj(tmp_path / "ell.obj", *ell()))
    with pytest.warns(ts.TorsorWarning, match=r"^link 'hook': .*ell\.obj is concave and collides as its convex hull"):
        hull = convex_hull(mesh, "link 'hook'")
    assert signed_volume(*hull) == pytest.approx(3.5)
    assert convex_hull(mesh)[0] is hull[0]
    assert not hull[0].flags.writeable


def test_a_changed_file_is_read_again(tmp_path):
    path = write_obj(tmp_path / "box.obj", box_corners(SIZE), BOX_FACES)
    assert signed_volume(*convex_hull(ts.Mesh(path))) == pytest.approx(6)
    write_obj(path, box_corners(2 * SIZE), BOX_FACES)
    os.utime(path, (0, 0))
    assert signed_volume(*convex_hull(ts.Mesh(path))) == pytest.approx(48)


def test_many_points_in_one_plane_give_a_closed_hull(tmp_path):
    box = trimesh.Trimesh(box_corners(SIZE), BOX_FACES).subdivide().subdivide()
    hull = convex_hull(ts.Mesh(write_obj(tmp_path / "fine.obj", box.vertices + 1000, box.faces)))
    assert len(hull[0]) == 8
    assert ts.spatial.mesh_mass_properties(*hull)[0] == pytest.approx(6)


@pytest.mark.parametrize("third", [(0, 1, 1), (2, 0, 0)], ids=["a triangle", "a line"])
def test_a_flat_mesh_gets_a_hair_of_thickness(tmp_path, third):
    corners = np.array([(0, 0, 0), (1, 0, 0), third], dtype=float)
    vertices, faces = convex_hull(ts.Mesh(write_obj(tmp_path / "flat.obj", corners, [(0, 1, 2)])))
    assert signed_volume(vertices, faces) > 0
    assert np.linalg.norm(vertices[:, None] - corners, axis=-1).min(axis=1).max() < 1e-4


@pytest.mark.filterwarnings("ignore:.*is concave")
@pytest.mark.parametrize("robot", ["panda", "hyq"])
def test_hulls_of_real_links_are_closed_and_hold_their_meshes(robot):
    model = load_robot(robot)
    shapes = itertools.chain.from_iterable(model.link(name).shapes for name in model.frame_names)
    meshes = [shape for shape in shapes if isinstance(shape, ts.Mesh)]
    assert meshes
    for mesh in meshes:
        hull, volume = convex_hull(mesh), ConvexHull(read_mesh(mesh)[0]).volume
        assert signed_volume(*hull) == pytest.approx(volume, rel=1e-9)
        assert ts.spatial.mesh_mass_properties(*hull)[0] == pytest.approx(volume, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("missing.stl", None, "cannot read .*missing.stl: No such file"),
        ("box.step", b"ISO-10303", "must end in .stl, .obj, .dae"),
        ("empty.stl", b"", "empty.stl"),
        ("short.stl", export("stl")[:-20], "short.stl"),
        ("noise.stl", bytes(range(256)), "noise.stl"),
        ("points.obj", b"v 0 0 0\nv 1 0 0\n", "holds no triangles"),
        ("index.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "not a valid OBJ"),
        ("nan.obj", b"v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "not a finite number"),
        ("dot.obj", b"v 1 1 1\nv 1 1 1\nv 1 1 1\nf 1 2 3\n", "has no size"),
        ("cut.dae", export("dae")[:500], "not a valid DAE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(ts.FileError, match=message):
        convex_hull(ts.Mesh(tmp_path / name))


def test_an_unresolved_package_says_where_to_name_it():
    with pytest.raises(ts.FileError, match=r"package://arm/base\.stl was not found.*package_dirs"):
        read_mesh(ts.Mesh("package://arm/base.stl"))


def test_a_scene_without_meshes_imports_no_mesh_library():
    code = "import sys, torsor; torsor.examples.scene('pile'); print({'trimesh', 'scipy.spatial'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
