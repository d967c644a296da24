"""Derivatives against Pinocchio, and against finite differences where it has no counterpart."""

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.pinocchio_peer import peer_of_file, peer_of_tree
from tests.support.random_trees import random_model, random_states, random_tree
from tests.support.robots import robot_path
from tests.support.slopes import slopes
from torsor.dynamics import control_functions

SPECIAL = {"joints": 7, "floating": True, "mimic": True, "rotors": True, "armature": True}
PUSHES = {"link2": [1, -2, 3, 4, 5, -6], "link9": [0.5, 1, -1, 2, 0, 3]}


def states(model):
    """A random state, one at rest, and one at rest without any rotation."""
    q, v, a = random_states(model, 0, 3)
    v[1:], q[2] = 0, model.neutral()
    return q, v, a


@pytest.fixture(scope="module")
def model():
    return random_model(11, **SPECIAL)


@pytest.fixture(scope="module", params=["ur5", "go2", "talos", "tree"])
def peer(request):
    if request.param == "tree":
        return peer_of_tree(random_tree(3, joints=7))
    return peer_of_file(robot_path(request.param), floating=request.param == "go2")


def test_both_agree_with_pinocchio(peer):
    q, v, x = states(peer.model)
    pairs = (
        (ts.inverse_dynamics_derivatives, pin.computeRNEADerivatives),
        (ts.forward_dynamics_derivatives, pin.computeABADerivatives),
    )
    for ours, theirs in pairs:
        for row, got in enumerate(zip(*ours(peer.model, q, v, x), strict=True)):
            state = peer.q_to_pin(q[row]), peer.v_to_pin(v[row]), peer.v_to_pin(x[row])
            dq, dv, last = theirs(peer.pin_model, peer.pin_data, *state)
            expected = [peer.matrix_from_pin(each) for each in (dq, dv, np.triu(last) + np.triu(last, 1).T)]
            assert_allclose(got, expected, rtol=1e-8, atol=1e-8)


def test_the_products_that_a_large_robot_leaves_to_blas_equal_the_solves(model, monkeypatch):
    q, v, tau = random_states(model, 0, 700)
    solved = ts.forward_dynamics_derivatives(model, q, v, tau)
    monkeypatch.setattr(control_functions, "_MOST_SOLVED_IN_KERNEL", 0)
    assert_allclose(ts.forward_dynamics_derivatives(model, q, v, tau), solved, rtol=1e-9, atol=1e-8)
    single = ts.forward_dynamics_derivatives(model, q[0], v[0], tau[0])
    assert_allclose(single, [each[0] for each in solved], rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("external", [None, PUSHES])
@pytest.mark.parametrize("name", ["inverse_dynamics", "forward_dynamics"])
def test_rotors_mimic_joints_and_external_forces_agree_with_finite_differences(model, name, external):
    function, derivatives = getattr(ts, name), getattr(ts, f"{name}_derivatives")
    for q, v, x in zip(*states(model), strict=True):

        def changed(d, q=q, v=v, x=x):
            dq, dv, dx = np.split(d, 3, axis=-1)
            return function(model, ts.integrate(model, q, dq), v + dv, x + dx, external=external)

        found = np.hstack(derivatives(model, q, v, x, external=external))
        assert_allclose(found, slopes(changed, 3 * model.nv), rtol=1e-7, atol=1e-7)


def test_a_force_on_a_fixed_arm_keeps_its_direction_in_the_world():
    """A lever of length 2 that is pushed along y needs τ = -2 f cos q, and its mount bears the other push."""
    lever = ts.ModelBuilder.from_dh([{"a": 2, "mass": 1}]).build()
    external = {"link1": [[0, 0, 0, 0, 3, 0], [0, 0, 0, 0, 5, 0]], "link0": np.ones(6)}
    by_q, _, _ = ts.inverse_dynamics_derivatives(lever, [0.4], [0], [0], external=external)
    assert_allclose(by_q[:, 0, 0], 2 * np.array([3, 5]) * np.sin(0.4))
    with pytest.raises(ts.TorsorError, match="external must be a dictionary"):
        ts.forward_dynamics_derivatives(lever, [0], [0], [0], external=np.ones(6))


@pytest.mark.parametrize(("dt", "external"), [(0.001, None), (0.3, None), (0.1, PUSHES)])
def test_linearize_is_the_derivative_of_a_step(model, dt, external):
    def step(q, v, tau):
        v = v + dt * ts.forward_dynamics(model, q, v, tau, external=external)
        return ts.integrate(model, q, v * dt), v

    batch = states(model)
    batch[2][2] = ts.gravity_forces(model, batch[0][2])  # so that this row does not move at all
    for q, v, tau, A, B in zip(*batch, *ts.linearize(model, *batch, dt, external=external), strict=True):

        def changed(d, q=q, v=v, tau=tau):
            dq, dv, dtau = np.split(d, 3, axis=-1)
            q_next, v_next = step(ts.integrate(model, q, dq), v + dv, tau + dtau)
            return np.hstack([ts.difference(model, step(q, v, tau)[0], q_next), v_next])

        assert_allclose(np.hstack([A, B]), slopes(changed, 3 * model.nv), rtol=1e-7, atol=1e-7)


def test_batches_and_out(model):
    q, v, tau = random_states(model, 1, (40, 2))
    out = tuple(np.empty((3, 40, 2, model.nv, model.nv)))
    assert ts.forward_dynamics_derivatives(model, q, v, tau, out=out)[0] is out[0]
    alone = ts.forward_dynamics_derivatives(model, q[37, 1], v[37, 1], tau[37, 1])
    np.testing.assert_array_equal([each[37, 1] for each in out], alone)
    A, B = ts.linearize(model, q[0, 0], v[0, 0], tau[0, 0], [0.1, 0.2])
    assert (A.shape, B.shape) == ((2, 2 * model.nv, 2 * model.nv), (2, 2 * model.nv, model.nv))
    with pytest.raises(ts.TorsorError, match="dt must be finite"):
        ts.linearize(model, q, v, tau, np.nan)


def test_the_regressor_gives_the_torque_for_any_parameters(model):
    state = random_states(model, 2, 9)
    Y, other = ts.regressor(model, *state), np.random.default_rng(0).normal(size=len(model.parameter_names))
    assert_allclose(Y @ model.inertial_parameters, ts.inverse_dynamics(model, *state), atol=1e-11)
    assert_allclose(Y @ other, ts.inverse_dynamics(model, *state, parameters=other), atol=1e-10)


def test_inverse_of_M_and_centroidal_matrix(model):
    q, v, _ = random_states(model, 3, 9)
    assert_allclose(ts.inverse_mass_matrix(model, q), np.linalg.inv(ts.mass_matrix(model, q)), atol=1e-10)
    assert_allclose(
        np.einsum("bij,bj->bi", ts.centroidal_momentum_matrix(model, q), v), ts.momentum(model, q, v), atol=1e-11
    )


@pytest.mark.parametrize("axes", ["world", "local"])
def test_jacobian_dot_v(model, axes):
    q, v, _ = random_states(model, 4)
    rate = slopes(lambda t: ts.frame_velocity(model, ts.integrate(model, q, t * v), v, "link7", axes=axes), 1)
    assert_allclose(ts.jacobian_dot_v(model, q, v, "link7", axes=axes), rate[:, 0], atol=1e-9)
