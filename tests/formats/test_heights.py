"""Height fields from tables, .npy files and images, and what is refused."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import torsor as ts
from torsor.formats.heights import read_heights

FIELD = {"name": "ground", "shape": "heightfield", "size": [2, 1]}


def test_a_scene_file_has_heights_or_names_their_file(tmp_path):
    np.save(tmp_path / "h.npy", np.array([[0, 1], [2, 3], [4, 5]], np.int16))
    for source in ("heights = [[0, 1], [2, 3], [4, 5]]", 'file = "h.npy"'):
        lines = ["[[body]]", 'name = "ground"', 'shape = "heightfield"', "size = [2, 1]", "scale = 0.1", source]
        (tmp_path / "scene.toml").write_text("\n".join(lines))
        corners = [[-1, -0.5, 1], [-1, 0.5, 1], [1, -0.5, 1], [1, 0.5, 1]]
        hit = ts.cast_rays(ts.load_scene(tmp_path / "scene.toml"), [], corners, [0, 0, -1])
        assert_allclose(1 - hit.distance, [0, 0.1, 0.4, 0.5], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "white", "dtype", "channels"),
    [
        ("a.png", 255, np.uint8, 0),
        ("a.png", 65535, np.uint16, 0),
        ("a.bmp", 255, np.uint8, 3),
        ("a.tif", 1, np.float32, 0),
    ],
)
def test_an_image_is_seen_from_above(tmp_path, name, white, dtype, channels):
    picture = (np.array([[0, 0, 1], [0.2, 0, 0]]) * white).astype(dtype)  # white at the top right
    Image.fromarray(np.dstack([picture] * channels) if channels else picture).save(tmp_path / name)
    assert_allclose(read_heights(ts.HeightField((2, 1), file=tmp_path / name, scale=5)), [[1, 0], [0, 0], [0, 5]])


def test_a_field_keeps_its_own_heights_and_compares_by_them():
    heights = np.zeros((2, 2))
    field = ts.HeightField((1, 1), heights)
    heights[0, 0] = 1
    assert_array_equal(field.heights, 0)
    assert len({field, pickle.loads(pickle.dumps(field)), ts.HeightField((1, 1), [[0, 0], [0, 0]])}) == 1
    assert field != ts.HeightField((1, 1), heights)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"heights": [[0, 0], [np.nan, 0]]}, r"finite numbers, but entry \[1\]\[0\] is nan"),
        ({"heights": [[0, np.inf], [0, 0]]}, r"entry \[0\]\[1\] is inf"),
        ({"heights": []}, "heights is empty"),
        ({"heights": [[0, 0], [0]]}, "all of one length"),
        ({"heights": [["a", "b"]] * 2}, "rows of numbers"),
        ({"heights": [[0, 0]]}, "at least 2 x 2"),
        ({"heights": np.broadcast_to(0.0, (10**5, 10**5))}, "the limit is 67,108,864"),
        ({}, "needs either file or heights"),
        ({"heights": np.eye(2), "file": "h.npy"}, "not both"),
        ({"heights": np.eye(2), "size": [1, 1, 1]}, "size of a heightfield must be 2 numbers"),
        ({"heights": np.eye(2), "mass": 1}, "a heightfield is always fixed"),
        ({"heights": np.eye(2), "kinematic": True}, "a heightfield is always fixed"),
        ({"file": "absent.npy"}, "cannot read .*absent.npy"),
    ],
)
def test_bad_fields_are_refused(fields, message):
    with pytest.raises(ts.TorsorError, match=f"body 'ground': .*{message}"):
        ts.Scene(body=[FIELD | fields])


def test_bad_files_are_refused(tmp_path):
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    np.save(tmp_path / "objects.npy", np.full((2, 2), None))
    np.save(tmp_path / "holes.npy", np.full((2, 2), np.nan))
    (tmp_path / "short.npy").write_bytes((tmp_path / "holes.npy").read_bytes()[:-8])
    (tmp_path / "text.png").write_text("no picture")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    faults = {"cube.npy": "two axes", "holes.npy": "is nan", "huge.png": "9,000 x 9,000 numbers, and the limit"}
    for name, message in (dict.fromkeys(["objects.npy", "short.npy", "text.png"], "is damaged") | faults).items():
        with pytest.raises(ts.TorsorError, match=f"{name}.*{message}"):
            ts.Scene(body=[FIELD | {"file": tmp_path / name}])
