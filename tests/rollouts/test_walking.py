"""The short form of examples/walking.py. `python -m benchmarks walking` trains it to the end."""

import re
from pathlib import Path

import numpy as np
import pytest

import torsor as ts
from benchmarks.walking import in_mujoco, in_torsor
from examples import walking

pytestmark = pytest.mark.filterwarnings("ignore:the contact solver did not converge")


def test_it_begins_to_learn_and_records_its_tour(tmp_path, capsys):
    walking.main(tmp_path / "walk.npz", 6)
    rewards = [float(text) for text in re.findall(r"reward (-?[\d.]+)", capsys.readouterr().out)]
    assert len(rewards) == 6
    assert rewards[-1] > rewards[0] + 0.2
    run = ts.load_recording(tmp_path / "walk.npz")
    assert (run["time"][-1], run["sensor/scan"].shape[1]) == (pytest.approx(12), 10)
    assert len(Path(walking.__file__).read_text("utf-8").splitlines()) < 150


def test_mujoco_has_the_same_robot_ground_and_sensors():
    """In the air, where the two engines' contacts do not yet differ."""
    readings = []
    for read, step in (engine(walking.rough_scene(3)) for engine in (in_torsor, in_mujoco)):
        for _ in range(3):
            step(np.tile([0.1, 0.2, -0.3], 4) * np.repeat([1, 0.5, 0.8, 0.2], 3))
        readings.append(read())
    for name, tolerance in {"scan": 2e-3, "up": 5e-3, "velocity": 0.03, "gyro": 0.15}.items():
        np.testing.assert_allclose(readings[0][name], readings[1][name], atol=tolerance, err_msg=name)
