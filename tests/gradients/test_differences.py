"""The derivatives agree with central differences of `ts.rollout`, away from changes of contact."""

import functools

import numpy as np
import pytest

import torsor as ts
from tests.support import gradient_scenes
from tests.support.differences import cost_differences, relative_error, step_differences
from tests.support.gradient_scenes import SCENES

AGREEMENT = 1e-5
CHANGE = 1e-8  # far less than opens a resting contact
FRICTION = 0.7


def start_of(scene):
    simulation = ts.Simulation(scene)
    return simulation.q, simulation.v, np.array(simulation.controls)


def step_error(scene, change=CHANGE):
    start = start_of(scene)
    found, expected = ts.linearize_step(scene, *start), step_differences(scene, *start, change)
    return relative_error(np.hstack(found), np.hstack(expected))


@functools.cache
def cost_for(nq, nv, controls):
    by_q, by_v = (np.random.default_rng(0).normal(size=size) for size in (nq, nv))
    return ts.compile(lambda q, v, u: (by_q @ q) ** 2 + np.sin(0.1 * by_v @ v) + 0.1 * np.sum(u * u), nq, nv, controls)


def rollout_error(scene, rng, steps):
    q, v, held = start_of(scene)
    cost, controls = cost_for(len(q), len(v), len(held)), held + 0.02 * rng.normal(size=(steps, len(held)))
    directions = rng.normal(size=(3, *controls.shape))
    g = ts.rollout_gradient(scene, controls, cost, q, v, friction=FRICTION)
    assert g.cost == ts.rollout(scene, controls, q=q, v=v, cost=cost, friction=FRICTION).cost
    found = np.r_[g.q, g.v, np.tensordot(directions, g.controls, 2), g.friction, g.mass_scale]
    return relative_error(found, cost_differences(scene, controls, cost, q, v, directions, FRICTION, CHANGE))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SCENES)
def test_one_step(name, seed):
    assert step_error(SCENES[name](np.random.default_rng(seed))) < AGREEMENT


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", [name for name in SCENES if name != "resting_box"])
def test_a_rollout(name, seed):
    """A box at rest is left out: its differences over several steps are those of the solver's last digits."""
    rng = np.random.default_rng(seed)
    assert rollout_error(SCENES[name](rng), rng, steps=8) < AGREEMENT


@pytest.mark.parametrize("settings", [{"impact_law": "closed_form"}, {"substeps": 3}])
def test_other_settings(settings):
    assert step_error(gradient_scenes.bouncing_corner(np.random.default_rng(0)).with_settings(**settings)) < AGREEMENT


def test_runge_kutta():
    scene = gradient_scenes.in_flight(rng := np.random.default_rng(0)).with_settings(integrator="rk4")
    assert rollout_error(scene, rng, steps=8) < AGREEMENT


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scene", [gradient_scenes.four_bar, gradient_scenes.geared_arm])
def test_a_loop(scene, seed):
    assert step_error(scene(np.random.default_rng(seed))) < AGREEMENT


@pytest.mark.parametrize("seed", range(4))
def test_a_terrain(seed):
    assert step_error(gradient_scenes.pebble_landing_on_gravel(np.random.default_rng(seed))) < AGREEMENT


@pytest.mark.parametrize("seed", range(4))
def test_curved_shapes(seed):
    """The search finds their normal to 1e-6, which is 1e-2 of a difference over this change."""
    scene = gradient_scenes.colliding(np.random.default_rng(seed), ("cylinder", "box", "ellipsoid"))
    assert step_error(scene, change=1e-4) < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_crossed_cylinders_are_like_capsules(seed):
    """Capsules have a closed form, so this is finer than differences can be."""
    rng = np.random.default_rng(seed)
    motion = {"velocity": (*rng.normal(0, 0.3, 2), -2), "angular_velocity": rng.normal(size=3), "restitution": 0.5}
    body = {"mass": 1, "inertia": 0.01, "rpy": (np.pi / 2, 0, 0)}
    above = body | motion | {"name": "above", "position": (0, 0, 0.202), "rpy": (np.pi / 2, 0, rng.uniform(1, 2))}
    cylinder, capsule = ({"shape": kind, "radius": 0.1, "length": 0.5} for kind in ("cylinder", "capsule"))

    def slopes(lower, upper):
        return ts.linearize_step(ts.Scene(dt=0.002, body=[body | lower | {"name": "below"}, above | upper]))[0]

    assert relative_error(slopes(cylinder, cylinder), slopes(capsule, capsule)) < AGREEMENT
