"""Whether a mesh collides as its hull, its pieces or its triangles, and what a ball that is dropped on it does."""

import sys

import numpy as np
import pytest
import trimesh

import torsor as ts
from tests.support.meshes import BOX_FACES, box_corners, ell, write_obj
from tests.support.robots import bullet_folder, load_quietly
from torsor.formats import meshes
from torsor.formats.convex_pieces import colliding_meshes

BALL = {"name": "ball", "shape": "sphere", "radius": 0.03}


def kinds(mesh, role):
    return [piece.collide for piece in colliding_meshes(mesh, role, "it")]


def ring(minor=0.05):
    torus = trimesh.creation.torus(0.2, minor, 12, 4)
    return {"vertices": torus.vertices, "faces": torus.faces}


def height_of_middle(**fields):
    """Of what a ray meets that goes down the z axis."""
    scene = ts.Scene(body=[{"name": "it", "shape": "mesh"} | fields])
    return 1 - ts.cast_rays(scene, ts.Simulation(scene).q, [0, 0, 1], [0, 0, -1]).distance


@pytest.mark.parametrize("floating", [False, True])
def test_a_ball_rests_on_the_floor_of_pybullets_tray(floating):
    folder = bullet_folder() / "tray"
    mesh = load_quietly(folder / "tray.urdf").link("tray_base_link").shapes[0]
    surface = trimesh.load_mesh(mesh.file).apply_scale(mesh.scale)
    floor = surface.vertices[surface.vertices[:, 2] < 0.02, 2]
    tray = {"name": "tray", "shape": "mesh", "file": mesh.file, "scale": mesh.scale, "position": [0, 0, -floor.min()]}
    holder = {"body": [tray, {"name": "ground", "shape": "plane"}]} if floating else {"body": []}
    holder |= {} if floating else {"robot": [{"name": "tray", "model": load_quietly(folder / "tray.urdf")}]}
    scene = ts.Scene(**holder | {"body": [*holder["body"], BALL | {"position": [0.02, 0, 0.3]}]})
    assert kinds(mesh, "moving") == ["hull"] * 6
    top = np.median(floor[floor > floor.mean()]) - (floor.min() if floating else 0)
    assert ts.simulate(scene, 0.6)["ball/position"][-1, 2] == pytest.approx(top + 0.03, abs=1e-3)


@pytest.mark.parametrize("ending", ["obj", "stl"])
def test_convex_pieces_stay_apart_unless_a_hull_is_asked_for(tmp_path, ending):
    corners = np.concatenate([box_corners(0.1) + np.array([x, 0, 0]) for x in (-0.2, 0.2)])
    trimesh.Trimesh(corners, np.concatenate([BOX_FACES, BOX_FACES + 8])).export(file := tmp_path / f"two.{ending}")
    assert kinds(ts.Mesh(file), "moving") == kinds(ts.Mesh(file), "fixed") == ["hull", "hull"]
    assert height_of_middle(file=file) == -np.inf
    assert height_of_middle(file=file, collide="hull") == pytest.approx(0.05)


def test_pieces_that_share_corners_stay_apart(tmp_path):
    assert kinds(ts.Mesh(write_obj(tmp_path / "ell.obj", *ell())), "moving") == ["hull", "hull"]


def test_a_concave_mesh_is_its_triangles_if_fixed_and_else_warns():
    assert height_of_middle(**ring(), fixed=True) == -np.inf
    with pytest.warns(ts.TorsorWarning, match='body .it.: the mesh of 48 vertices is concave.*"decompose"'):
        assert height_of_middle(**ring()) == pytest.approx(0.05)


def test_a_fixed_mesh_is_solid_only_if_it_is_closed_and_convex():
    corners = box_corners(1)
    assert (
        kinds(ts.Mesh(vertices=corners, faces=BOX_FACES), "fixed")
        == kinds(ts.Mesh(vertices=corners), "fixed")
        == ["hull"]
    )
    without_lid = BOX_FACES[(corners[BOX_FACES][..., 2] < 0).any(axis=1)]
    assert height_of_middle(vertices=corners, faces=without_lid, fixed=True) == pytest.approx(-0.5)


def test_a_decomposed_bracket_keeps_its_hollow_and_is_cached(monkeypatch):
    pytest.importorskip("coacd")
    ell_prism = trimesh.creation.extrude_triangulation(
        np.array([[-1, -1], [1, -1], [1, -0.6], [-0.6, -0.6], [-0.6, 1], [-1, 1]]) / 10,
        [[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]],
        0.04,
    )
    fields = {"vertices": ell_prism.vertices, "faces": ell_prism.faces, "collide": "decompose"}
    pieces = colliding_meshes(ts.Mesh(**fields), "moving", "it")
    volumes = [trimesh.Trimesh(*meshes.convex_hull(piece)).volume for piece in pieces]
    assert len(pieces) > 1
    assert sum(volumes) == pytest.approx(ell_prism.volume, rel=0.1)
    assert height_of_middle(**fields) == -np.inf

    from torsor.formats.convex_pieces import _decomposed

    _decomposed.cache_clear()
    monkeypatch.setitem(sys.modules, "coacd", None)
    assert colliding_meshes(ts.Mesh(**fields), "moving", "it") == pieces
    with pytest.raises(ts.TorsorError, match=r"install CoACD: pip install .torsor\[decompose\]"):
        height_of_middle(**ring(0.04), collide="decompose")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (ring() | {"collide": "triangles"}, 'only a fixed mesh can collide as "triangles"'),
        (ring() | {"collide": "triangle"}, "did you mean 'triangles'"),
        ({}, "needs either file or vertices"),
        ({"vertices": []}, "vertices is empty"),
        (ring() | {"faces": np.zeros((0, 3), int), "fixed": True}, "faces is empty"),
        (ring() | {"faces": [[0, 1, 48]]}, "count its 48 vertices from 0, but one has 48"),
        (ring() | {"faces": [[0, 1, 2.5]]}, "whole numbers"),
        ({"vertices": [[0, 0, np.nan]] * 4}, "is nan"),
        ({"vertices": [[1, 2, 3]] * 4}, "has no size"),
        ({"vertices": np.eye(3), "faces": [[0, 0, 1]], "fixed": True}, "has no area"),
    ],
)
def test_bad_meshes_are_refused(fields, message):
    with pytest.raises(ts.TorsorError, match=f"body 'it': .*{message}"):
        height_of_middle(**fields)


def test_too_many_triangles_are_refused(monkeypatch):
    monkeypatch.setattr(meshes, "MOST_TRIANGLES", 95)
    with pytest.raises(ts.FileError, match="more than the limit of 95 triangles"):
        height_of_middle(**ring(0.03), fixed=True)
