"""The armatures that are more than a constant on the diagonal of M: a tendon's, and a floating joint's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.random_trees import random_states


def winch(armature):
    """Two weights on slides of their own, which a cord of this armature joins over the origin."""
    b = ts.ModelBuilder()
    for name, mass, axis in (("hanging", 2.0, (0, 0, -1)), ("level", 1.0, (1, 0, 0))):
        b.add_link(name, mass=mass, inertia=0.01)
        b.add_joint(name, "prismatic", "world", name, axis=axis, xyz=axis)
    b.add_tendon("cord", path=["hanging", "world", "level"], armature=armature)
    return b.build()


def crane():
    b = ts.ModelBuilder()
    b.add_link("jib", mass=1, com=(0.3, 0, 0), inertia=0.05)
    b.add_link("load", mass=1, inertia=(0.02, 0.03, 0.04))
    b.add_joint("luff", "revolute", "world", "jib", axis=(0, 1, 0))
    b.add_joint("swing", "spherical", "jib", "load", xyz=(0.6, 0, 0))
    b.add_tendon("stay", path=[ts.Site("world", (0, 0.2, 1)), ts.Site("load", (0.1, 0.2, 0))], armature=5)
    return b.build()


def puck():
    b = ts.ModelBuilder()
    b.add_link("puck", mass=1, com=(0.1, 0, 0), inertia=(0.02, 0.03, 0.04))
    b.add_joint("free", "floating", "world", "puck", armature=3)
    return b.build()


@pytest.mark.parametrize("integrator", [{}, {"integrator": "rk4"}])
def test_a_tendons_armature_couples_two_branches(integrator):
    expected = np.linalg.solve(np.diag([2.0, 1.0]) + 3, [2 * 9.81, 0])
    run = ts.simulate(ts.Scene.from_model(winch(3), **integrator), 0.1)
    assert_allclose(run["robot/v"][-1], 0.1 * expected, rtol=1e-9)


@pytest.mark.parametrize("make", [crane, puck])
def test_forward_dynamics_undoes_inverse_dynamics(make):
    q, v, a = random_states(model := make(), 0)
    assert_allclose(ts.forward_dynamics(model, q, v, ts.inverse_dynamics(model, q, v, a)), a, atol=1e-12)


def test_a_crane_on_a_heavy_tendon_keeps_its_energy():
    run = ts.simulate(ts.Scene.from_model(model := crane(), v=[1, 2, 3, 4], dt=0.00025), 2)
    kinetic = ts.kinetic_energy(model, run["robot/q"], run["robot/v"])
    assert np.ptp(kinetic + ts.potential_energy(model, run["robot/q"])) < 1e-3 * kinetic.max()
    assert np.ptp(run["energy"]) < 1e-3 * kinetic.max()


@pytest.mark.parametrize(
    "call",
    [
        lambda model, q: ts.coriolis_matrix(model, q, q),
        lambda model, q: ts.inverse_dynamics_derivatives(model, q, q, q),
        lambda model, q: ts.forward_dynamics_derivatives(model, q, q, q),
        lambda model, q: ts.regressor(model, q, q, q),
    ],
)
def test_what_would_ignore_a_tendons_armature_refuses_it(call):
    with pytest.raises(ts.ModelError, match="armature of the model's tendon 'cord'"):
        call(winch(3), [0.0, 0.0])


def test_a_tendon_that_wraps_can_have_no_armature():
    with pytest.raises(ts.ModelError, match="tendon 't' wraps round a shape"):
        ts.ModelBuilder().add_tendon("t", path=["a", ts.Wrap("a", 0.1), "b"], armature=1)


def test_every_term_of_a_floating_joints_armature_agrees_with_inverse_dynamics():
    q, v, a = random_states(model := puck(), 0)
    assert_allclose(ts.coriolis_matrix(model, q, v) @ v, ts.coriolis_forces(model, q, v), atol=1e-12)
    tau = ts.inverse_dynamics(model, q, v, a)
    assert_allclose(ts.regressor(model, q, v, a) @ model.inertial_parameters, tau, atol=1e-12)
    slopes = [
        (ts.inverse_dynamics(model, q, v + e, a) - ts.inverse_dynamics(model, q, v - e, a)) / 2 for e in np.eye(6)
    ]
    assert_allclose(ts.inverse_dynamics_derivatives(model, q, v, a)[1], np.transpose(slopes), atol=1e-12)
