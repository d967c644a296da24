"""Derivatives that are known in closed form."""

import numpy as np
import pytest

import torsor as ts
from tests.support.scenery import GROUND, G, ball, box

DT = 0.002
TURN_X, TURN_Y, TURN_Z, X, Y, Z = range(6)


def last_x():
    return ts.compile(lambda q, v, u, weight: weight * q[0], 7, 6, 0, weight=())


def at_end(steps):
    return {"steps": steps, "cost_inputs": {"weight": np.arange(steps) == steps - 1}}


@pytest.mark.parametrize("friction", [0.0, 0.4])
def test_a_slide(friction):
    """x = v t - μ g t² / 2, whatever the mass."""
    scene = ts.Scene(dt=DT, body=[GROUND, box(size=(0.3, 0.3, 0.1), position=(0, 0, 0.05), velocity=(2, 0, 0))])
    g, time = ts.rollout_gradient(scene, None, last_x(), friction=friction, **at_end(150)), 150 * DT
    assert g.cost == pytest.approx(2 * time - friction * G * time**2 / 2, rel=1e-6)
    assert g.friction == pytest.approx(-G * time**2 / 2, rel=1e-6)
    np.testing.assert_allclose([g.q[X], g.v[X], g.v[Y], g.mass_scale], [1, time, 0, 0], atol=1e-6)


def test_friction_turns_a_slide_back_in_one_step():
    """The slip that ends the step is opposed, so it keeps its direction and loses μ g dt."""
    scene = ts.Scene(dt=DT, body=[GROUND | {"friction": 0.4}, box(position=(0, 0, 0.1), friction=0.4)])
    A, B = ts.linearize_step(scene, v=[0, 0, 0, 2, 0, 0])
    assert B.shape == (12, 0)
    np.testing.assert_allclose(np.diag(A)[[6 + X, 6 + Y, 6 + Z]], [1, 1 - 0.4 * G * DT / 2, 0], atol=1e-6)


def test_a_box_that_sticks_on_four_corners_loses_any_small_velocity():
    A, _ = ts.linearize_step(ts.Scene(dt=DT, body=[GROUND, box(position=(0, 0, 0.1))]))
    np.testing.assert_allclose(A, np.block([[np.eye(6), DT / 2 * np.eye(6)], [np.zeros((6, 12))]]), atol=1e-6)


def test_a_bounce():
    """Dropped from h, it hits at T = √(2 h / g), and is then at e g T (t - T) - g (t - T)² / 2."""
    height, e, steps = 0.2, 0.8, 150
    scene = ts.Scene(dt=DT, body=[GROUND, ball(position=(0, 0, 0.1 + height), restitution=e)])
    g = ts.rollout_gradient(
        scene, None, ts.compile(lambda q, v, u, weight: weight * q[2], 7, 6, 0, weight=()), **at_end(steps)
    )
    hit = np.sqrt(2 * height / G)
    after = steps * DT - hit
    assert g.cost == pytest.approx(0.1 + e * G * hit * after - G * after**2 / 2, rel=1e-9)
    assert g.q[Z] == pytest.approx((e * (after - hit) + after) / hit, rel=1e-7)
    assert g.v[Z] == pytest.approx(after - e * hit, rel=1e-7)


def test_round_ellipsoids_bounce_like_spheres():
    """GJK finds the one pair's normal, and a closed form the other's."""

    def linearized(**shape):
        first = {"name": "a", "mass": 1, "restitution": 0.5, "rpy": (1, 2, 3), **shape}
        second = {"name": "b", "mass": 2, "position": (0.121, 0.161, 0), "velocity": (-1, -2, 0.5), **shape}
        return ts.linearize_step(ts.Scene(dt=DT, body=[first, second]))[0]

    expected = linearized(shape="sphere", radius=0.1)
    found = linearized(shape="ellipsoid", radii=(0.1, 0.1, 0.1))
    assert np.abs(expected).max() > 10
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
