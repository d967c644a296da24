"""Each mesh format as its writers spell it. Every file holds a box of 1 by 2 by 3."""

import json
import re
import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.meshes import BOX_FACES, box_corners
from torsor.formats.meshes import read_colored_mesh, read_mesh

CORNERS = box_corners((1, 2, 3))
BOX = trimesh.Trimesh(CORNERS, BOX_FACES)
POINTS = "".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS)
OBJ = POINTS + "".join(f"f {a} {b} {c}\n" for a, b, c in BOX_FACES + 1)
QUADS = "f 1 2 4 3\nf 5/1 7/1 8/1 6/1\nf 1//1 5//1 6//1 2//1\nf 3/1/1 4/1/1 8/1/1 7/1/1\nf 1 3 7 5\nf 2 6 8\nf 2 8 4\n"
STL, BINARY_STL = BOX.export(file_type="stl_ascii"), BOX.export(file_type="stl")
PLY = BOX.export(file_type="ply", encoding="ascii").decode()
GLTF = BOX.scene().export(file_type="gltf", embed_buffers=True)["model.gltf"].decode()


def named(name):
    return f"solid {name}\n" + STL.split("\n", 1)[1].replace("endsolid", f"endsolid {name}")


def relative(triangle):
    return "".join(f"v {x} {y} {z}\n" for x, y, z in triangle) + "f -3 -2 -1\n"


def mixed_ply(name, order):
    """Triangles among quadrilaterals, as Blender writes them, with other properties and elements around."""
    polygons = [[int(word[0]) - 1 for word in line.split()[1:]] for line in QUADS.splitlines()]
    polygons.insert(1, polygons.pop())
    header = f"""ply\nformat binary_{name}_endian 1.0\ncomment element vertex 3\nelement vertex 8\nproperty uchar flag
    property double x\nproperty double y\nproperty float32 z\nelement edge 0\nproperty int a\nelement face 7
    property list uchar uint vertex_index\nproperty short flag\nend_header\n"""
    rows = [struct.pack(f"{order}Bddf", 10, *corner) for corner in CORNERS]
    rows += [struct.pack(f"{order}B{len(each)}Ih", len(each), *each, 4) for each in polygons]
    return b"".join([header.encode(), *rows])


SPELLINGS = {
    "negative indices.obj": "".join(map(relative, CORNERS[BOX_FACES])),
    "tabs.obj": OBJ.replace(" ", "\t"),
    "indented.obj": OBJ.replace("\n", " \n  "),
    "comments.obj": OBJ.replace("\n", " # v 9 9 9 in C:\\\n").replace("8 #", "8#"),
    "continued.obj": OBJ.replace("f 1 ", "f 1 \\\n"),
    "mixed faces.obj": POINTS + "vt 0 0\nvn 0 0 1\ns off\nl 1 2\n" + QUADS,
    "vertex colours.obj": OBJ.replace("1.5\n", "1.5 1 0 0\n", 3),
    "faces first.obj": QUADS + POINTS,
    "CR.obj": OBJ.replace("\n", "\r"),
    "UTF-16.obj": OBJ.encode("utf-16"),
    "a name with vertex.stl": named("vertex 1 2 3 of the facet normal"),
    "a name with endsolid.stl": named("endsolid_solid"),
    "capitals and tabs.stl": STL.upper().replace(" ", "\t"),
    "two solids.stl": STL.replace("endfacet\n", "endfacet\nendsolid a\nsolid b\n", 1),
    "UTF-16.stl": STL.encode("utf-16"),
    "binary that starts with solid.stl": b"solid vertex".ljust(80) + BINARY_STL[80:],
    "binary and padded.stl": BINARY_STL.ljust(1024, b"\0"),
    "ASCII.ply": PLY,
    "mixed faces, little-endian.ply": mixed_ply("little", "<"),
    "mixed faces, big-endian.ply": mixed_ply("big", ">"),
    "CRLF and blank lines.ply": PLY.replace("\n", "\r\n\r\n"),
    "embedded.gltf": GLTF,
    "BOM.gltf": GLTF.encode("utf-8-sig"),
    "UTF-16.dae": BOX.export(file_type="dae").decode().encode("utf-16"),
}


def write(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return ts.Mesh(folder / name)


def assert_is_the_box(mesh, centre=(0, 0, 0)):
    vertices, faces = read_mesh(mesh)
    assert_allclose(np.abs(vertices - centre), np.broadcast_to([0.5, 1, 1.5], vertices.shape))
    assert (len(faces), np.linalg.det(vertices[faces]).sum() / 6) == (12, pytest.approx(6))


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_box(tmp_path, name):
    assert_is_the_box(write(tmp_path, name, SPELLINGS[name]))


def test_gltf_with_a_placed_node_and_buffers_in_other_files(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(BOX, transform=trimesh.transformations.translation_matrix([4, 5, 6]))
    files = scene.export(file_type="gltf")
    header = json.loads(files["model.gltf"])
    for buffer in header["buffers"]:
        write(tmp_path, "my " + buffer["uri"], files[buffer["uri"]])
        buffer["uri"] = "my%20" + buffer["uri"]
    assert_is_the_box(write(tmp_path, "box.gltf", json.dumps(header)), (4, 5, 6))


def test_colours(tmp_path):
    write(tmp_path, "my paint.mtl", "newmtl Material #1\n\tKd 1 0 0 # red\nnewmtl Material #2\n\tKd 0 0 1\n")
    painted = BOX.copy()
    painted.visual.face_colors = (255, 0, 0, 255)
    coated = BOX.copy()
    coated.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=(255, 0, 0, 255))
    )
    files = {
        "a.obj": "mtllib my paint.mtl\nusemtl Material #1\n" + OBJ,
        "a.ply": painted.export(file_type="ply"),
        "a.glb": coated.export(file_type="glb"),
    }
    for name, data in files.items():
        assert [color for _, color in read_colored_mesh(write(tmp_path, name, data))] == [(1, 0, 0)], name


FAULTS = {
    "zero.obj": (POINTS + "f 0 1 2\n", "line 9: the face '0 1 2'"),
    "before the first.obj": (POINTS + "f -1 -2 -9\n", "line 9: the face"),
    "commas.obj": (OBJ.replace(".", ","), "line 1: .*decimal points"),
    "curved.obj": (OBJ + "surf 0 1 0 1 1 2 3 4\n", "curved surface"),
    "cut.stl": (STL[: STL.rindex("facet normal")], "cut short"),
    "lost vertex.stl": (STL.replace("vertex", "#", 1), "line 7: a facet has 2 vertices"),
    "cut binary.stl": (BINARY_STL[:-50], "12 triangles"),
    "cut.ply": (PLY.rstrip().rpartition("\n")[0], "cut short, within its 12 rows of 'face'"),
    "cut binary.ply": (BOX.export(file_type="ply")[:-13], "cut short"),
    "long.ply": (PLY + "3 0 1 2\n", "more numbers than its header"),
    "index.ply": (PLY.replace("\n3 0", "\n3 8"), "not among its 8"),
    "fans.gltf": (re.sub(r'"mode": ?4', '"mode": 6', GLTF), "triangle fans"),
    "cut.glb": (BOX.export(file_type="glb")[:-20], "not a valid GLB"),
    "draco.gltf": (json.dumps(json.loads(GLTF) | {"extensionsRequired": ["KHR_draco_mesh_compression"]}), "draco"),
    "no buffer.gltf": (BOX.scene().export(file_type="gltf")["model.gltf"], r"\.bin, which is missing"),
    "old.gltf": ('{"asset": {"version": "1.0"}}', "is glTF 1.0"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(tmp_path, name):
    with pytest.raises(ts.FileError, match=FAULTS[name][1]):
        read_mesh(write(tmp_path, name, FAULTS[name][0]))
