"""Derivatives of the dynamics with frames held, against central differences and Pinocchio."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.pinocchio_contacts import HeldPeer
from tests.support.pinocchio_peer import peer_of_tree
from tests.support.random_trees import random_model, random_states, random_tree
from tests.support.slopes import slopes

CONTACTS = {"link6": "point", "link3": "weld"}


@pytest.fixture(scope="module")
def model():
    return random_model(2, joints=6, kinds=("revolute", "spherical", "planar"), floating=True, rotors=True, mimic=True)


def stacked(derivatives):
    """The rows of a and of every force, by the columns of q, v and τ."""
    of_a, of_forces = derivatives
    return np.concatenate([np.concatenate(three, axis=-1) for three in (of_a, *of_forces.values())], axis=-2)


def differences(model, q, v, tau, contacts):
    def changed(d):
        dq, dv, dtau = np.split(d, 3, axis=-1)
        a, forces = ts.constrained_dynamics(model, ts.integrate(model, q, dq), v + dv, tau + dtau, contacts)
        return np.hstack([a, *forces.values()])

    return slopes(changed, 3 * model.nv)


def test_they_agree_with_central_differences_also_where_the_frames_move(model):
    states = random_states(model, 0, 3)
    found = stacked(ts.constrained_dynamics_derivatives(model, *states, CONTACTS))
    for row, state in enumerate(zip(*states, strict=True)):
        assert_allclose(found[row], differences(model, *state, CONTACTS), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("contacts", [{"link2": "weld"}, {"link6": "point", "link0": "weld"}])
def test_they_agree_with_pinocchio(contacts):
    """No rows repeat, and no weld lies beyond the ball joint, where Pinocchio 4.1 misses its own differences."""
    peer = peer_of_tree(random_tree(5, joints=6, kinds=("revolute", "prismatic", "spherical", "fixed"), floating=True))
    (q, v, tau), held = random_states(peer.model, 0, 3), HeldPeer(peer, contacts)
    v, _ = ts.constrained_impact(peer.model, q, v, contacts)
    found = stacked(ts.constrained_dynamics_derivatives(peer.model, q, v, tau, contacts))
    for row, state in enumerate(zip(q, v, tau, strict=True)):
        assert_allclose(found[row], stacked(held.constrained_dynamics_derivatives(*state)), rtol=1e-8, atol=1e-8)


def test_a_weld_beyond_a_ball_joint():
    model = random_model(0, joints=1, kinds=("spherical",), floating=True)
    state, contacts = random_states(model, 0), {"link1": "weld"}
    found = stacked(ts.constrained_dynamics_derivatives(model, *state, contacts))
    assert_allclose(found, differences(model, *state, contacts), rtol=1e-7, atol=1e-7)


def test_a_state_gives_the_same_alone_and_in_a_broadcast_batch(model):
    q, v, tau = random_states(model, 1, (3, 2))
    batch = stacked(ts.constrained_dynamics_derivatives(model, q, v[0], tau[0, 0], CONTACTS))
    alone = stacked(ts.constrained_dynamics_derivatives(model, q[2, 1], v[0, 1], tau[0, 0], CONTACTS))
    assert_array_equal(batch[2, 1], alone)


@pytest.fixture(scope="module")
def planar():
    """An arm of three links in the vertical plane, on a mount."""
    b = ts.ModelBuilder.from_dh([{"a": 0.5, "mass": 1.0 + i, "inertia": 0.1} for i in range(3)])
    return b.build().with_gravity((0, -9.81, 0))


@pytest.mark.parametrize("contacts", [["link3"], {"link0": "weld", "link2": "point"}, []])
def test_rows_that_repeat_others_or_cannot_move_and_no_rows(planar, contacts):
    state = np.array([[0.3, 1.2, -0.9], [0.5, -1, 2], [1, 2, 3]])
    found = stacked(ts.constrained_dynamics_derivatives(planar, *state, contacts))
    assert_allclose(found, differences(planar, *state, contacts), rtol=1e-7, atol=1e-7)


def test_they_can_be_compiled(planar):
    def stiffness(q):
        return ts.constrained_dynamics_derivatives(planar, q, [1, 0, 0], [0, 0, 0], "link3")[1]["link3"][0]

    assert_allclose(ts.compile(stiffness, q=3)([0.3, 1.2, -0.9]), stiffness([0.3, 1.2, -0.9]), atol=1e-10)


def test_bad_input_is_named(planar):
    rest = np.zeros(3)
    with pytest.raises(ts.SingularError, match=r"'link3' cannot be held.*batch row 1"):
        ts.constrained_dynamics_derivatives(planar, rest, [rest, [1, 0, 0]], rest, ["link3"])
    with pytest.raises(ts.TorsorError, match="tau must have shape"):
        ts.constrained_dynamics_derivatives(planar, rest, rest, [0], ["link3"])
    with pytest.raises(ts.UnknownNameError, match="unknown frame 'foot'"):
        ts.constrained_dynamics_derivatives(planar, rest, rest, rest, ["foot"])
