"""A height field is drawn where it collides, and a recording keeps it."""

import numpy as np
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.terrains import height_at, hills, terrain
from torsor.drawing.fields import MOST_DRAWN, field_triangles


def areas(vertices, faces):
    p, q, r = vertices[faces.T]
    return np.cross(q - p, r - p) / 2


def test_the_squares_cover_the_surface_and_the_walls_face_outward():
    heights, size = hills(20, 3, 0.3, 1)[:, :13], np.array([3.0, 2.0])
    light, dark, walls = field_triangles(heights, size)
    for vertices, faces in (light, dark):
        middles = vertices[faces].mean(axis=1)
        assert_allclose(middles[:, 2], height_at(heights, size, middles), atol=1e-12)
    assert_allclose(areas(*light)[:, 2].sum() + areas(*dark)[:, 2].sum(), 6)
    assert ((areas(*walls) * walls[0][walls[1]].mean(axis=1)).sum(axis=1) > 0).all()


def test_a_fine_field_is_drawn_coarser_from_corner_to_corner():
    light, dark, _ = field_triangles(np.zeros((3000, 2)), (30, 1))
    assert len(light[1]) + len(dark[1]) == 2 * (MOST_DRAWN - 1)
    assert_allclose(np.ptp(np.concatenate([light[0], dark[0]]), axis=0), [30, 1, 0])


def test_a_recording_keeps_fields_meshes_and_ellipsoids(tmp_path):
    egg = {"name": "egg", "shape": "ellipsoid", "radii": [0.3, 0.2, 0.1], "position": [0, 0, 3]}
    heights = np.eye(5) * 0.5
    scene = ts.Scene(body=[terrain("heightfield", heights, [4, 2]), terrain("mesh", heights, [1, 3], name="rock"), egg])
    ts.simulate(scene, 0.01).save(tmp_path / "run.npz")
    scenery = ts.load_recording(tmp_path / "run.npz")._film().scenery
    middles, halves = scenery.boxes()
    tops = [(middles + halves)[scenery.frames == frame].max(axis=0) for frame in range(3)]
    assert_allclose(tops, [[2, 1, 0.5], [0.5, 1.5, 0.5], [0.3, 0.2, 0.1]], atol=1e-6)
