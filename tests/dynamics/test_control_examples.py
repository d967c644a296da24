import runpy
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_computed_torque_tracks():
    assert runpy.run_path(str(EXAMPLES / "computed_torque.py"))["main"]() < 1e-3


def test_ilqr_swings_the_pole_up():
    end = runpy.run_path(str(EXAMPLES / "ilqr_swing_up.py"))["main"]()
    np.testing.assert_allclose(end, [0, np.pi, 0, 0], atol=0.02)


def test_the_slider_crank_follows_its_formulas():
    position, torque = runpy.run_path(str(EXAMPLES / "slider_crank.py"))["main"]()
    assert position < 1e-9
    assert torque < 0.005
