"""An environment's pictures, against a pinhole camera's geometry."""

import numpy as np
import pytest

import torsor as ts
from tests.support.scenery import GROUND, ball, box
from torsor.drawing.framing import FIELD_OF_VIEW
from torsor.integrations.gym import VectorEnv

RED, BLUE = (1, 0, 0), (0, 0, 1)


def patch(picture, channel):
    """Which pixels are of that colour alone."""
    return (picture[..., channel] > 60) & (np.delete(picture, channel, axis=2).max(axis=2) < 10)


def test_a_ball_is_a_disc_of_the_right_size_wherever_it_has_gone():
    scene = ts.Scene(body=[GROUND, ball(position=(0, 0, 1), color=RED)])
    env = VectorEnv(scene, 2, render_mode="rgb_array", render_size=(200, 120))
    env.reset(seed=0)
    env.worlds.set(np.array([False, True]), q=[50, 0, 1, 0, 0, 0, 1])
    near, far = env.render()
    assert (near.shape, near.dtype, env.metadata["render_fps"]) == ((120, 200, 3), np.uint8, 1000)
    framing = env._renderer._framing
    sine = scene.body[1]["radius"] / np.linalg.norm(framing.camera - (0, 0, 1))
    radius = 60 / np.tan(FIELD_OF_VIEW / 2) * np.tan(np.arcsin(sine))
    assert patch(near, 0).sum() == pytest.approx(np.pi * radius**2, rel=0.03)
    np.testing.assert_allclose(np.argwhere(patch(near, 0)).mean(axis=0), (59.5, 99.5), atol=0.3)
    assert patch(far, 0).sum() == pytest.approx(patch(near, 0).sum(), rel=0.2)
    assert np.argwhere(patch(far, 0))[:, 1].mean() > 105  # it went right, and the camera lags


def test_the_nearer_shape_hides_the_further_and_a_floor_may_reach_behind_the_camera():
    floor = box("floor", size=(100, 100, 1), position=(0, 0, -0.5), color=BLUE, fixed=True)
    env = VectorEnv(ts.Scene(body=[ball(position=(0, 0, 0.5), color=RED), floor]), 2)
    env.worlds.set(np.array([False, True]), q=[0, 0, 0, 0, 0, 0, 1])
    above, sunk = env.picture(0), env.picture(1)
    assert (patch(above, 0) ^ patch(above, 2))[60:].all()
    assert patch(above, 0)[120, 160]
    assert 0.55 < patch(sunk, 0).sum() / patch(above, 0).sum() < 0.8  # a half disc, and half an ellipse


def test_what_cannot_be_drawn_is_refused():
    scene = ts.Scene(body=[ball()])
    for options, message in (({"render_mode": "human"}, "rgb_array"), ({"render_size": (0, 5)}, "render_size")):
        with pytest.raises(ts.TorsorError, match=message):
            VectorEnv(scene, 1, **options)
    with pytest.raises(ts.TorsorError, match="world must be"):
        VectorEnv(scene, 2).picture(2)
    with pytest.warns(ts.TorsorWarning, match="without render_mode"):
        assert VectorEnv(scene, 1).render() is None
