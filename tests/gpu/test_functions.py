"""Dynamics functions and `compile` answer on the GPU when they are given its arrays."""

import numpy as np
import pytest

import torsor as ts
from tests.support.cuda import Foreign
from torsor.dynamics import control_functions

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.fixture(scope="module")
def arm():
    model, rng = ts.examples.load("arm"), np.random.default_rng(0)
    return model, model.random_configuration(rng, (3, 70)), *rng.normal(size=(2, 70, model.nv))


def test_dynamics_have_the_bits_of_the_cpu(arm):
    model, q, v, a = arm
    calls = [
        lambda q, v: ts.forward_dynamics(model, q, v, a[0]),
        lambda q, v: ts.inverse_dynamics(model, q, v, v, external={model.frame_names[-1]: np.ones(6)}),
        lambda q, v: ts.mass_matrix(model, q),
        lambda q, v: ts.kinetic_energy(model, q, v),
        lambda q, v: ts.inverse_dynamics_derivatives(model, q, v, a)[0],
        lambda q, v: ts.joint_loads(model, q, v, a)[model.joint_names[1]],
    ]
    for call in calls:
        found = call(Foreign(q), Foreign(v))
        assert isinstance(found, ts.DeviceArray)
        np.testing.assert_array_equal(np.asarray(found), call(q, v), strict=True)


def test_derivatives_that_end_in_a_product(arm, monkeypatch):
    monkeypatch.setattr(control_functions, "_MOST_SOLVED_IN_KERNEL", 0)  # as for a large robot
    model, q, v, tau = arm
    expected, out = (
        ts.forward_dynamics_derivatives(model, q, v, tau),
        tuple(Foreign(np.zeros((3, 70, model.nv, model.nv))) for _ in range(3)),
    )
    ts.forward_dynamics_derivatives(model, Foreign(q), v, tau, out=out)
    for found, given, wanted in zip(
        ts.forward_dynamics_derivatives(model, Foreign(q), v, tau), out, expected, strict=True
    ):
        np.testing.assert_allclose(np.asarray(found), wanted, atol=1e-12 * np.abs(wanted).max())
        np.testing.assert_array_equal(given.array, found)
    with pytest.raises(ts.TorsorError, match="linearize needs its arrays on the host"):
        ts.linearize(model, Foreign(q), v, tau, 0.01)


def test_float32_is_answered_in_float32(arm):
    model, q, v, a = arm
    found = np.asarray(ts.inverse_dynamics(model, Foreign(q.astype(np.float32)), v, a))
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, ts.inverse_dynamics(model, q, v, a), atol=1e-4)


def test_strided_inputs_one_state_no_states_and_out(arm):
    model, q, v, a = arm
    expected, transposed = ts.integrate(model, q[0], v), Foreign(q[0].T, shape=v.shape, strides=(8, 8 * len(v)))
    np.testing.assert_array_equal(ts.integrate(model, transposed, Foreign(v)), expected)
    np.testing.assert_array_equal(ts.integrate(model, Foreign(q[0, 0]), v[0]), expected[0])
    assert ts.integrate(model, Foreign(q[0, :0]), a[0]).shape == (0, model.nq)
    assert ts.integrate(model, transposed, v, out=transposed) is transposed
    np.testing.assert_array_equal(np.asarray(transposed.array).T, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elementary_functions_are_within_three_roundings(dtype):
    function = ts.compile(
        lambda x, y, z: (np.exp(z), np.log(abs(x)), np.arctan2(y, x), np.sin(z), np.cos(z)), (), (), ()
    )
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    x = rng.choice([-1, 1], 20000) * np.exp(
        np.r_[rng.uniform(-1, 1, 10000), rng.uniform(-1, 1, 10000) * np.log(info.max)]
    )
    x = np.r_[x, info.smallest_subnormal, info.max, 1, -1].astype(dtype)
    y, z = rng.normal(size=len(x)).astype(dtype), (rng.uniform(-0.97, 0.999, len(x)) * np.log(info.max)).astype(dtype)
    found = function(*map(Foreign, (x, y, z)))
    x, y, z = (each.astype(np.longdouble) for each in (x, y, z))
    exact = np.exp(z), np.log(abs(x)), np.arctan2(y, x), np.sin(z), np.cos(z)
    for values, expected, floor in zip(found, exact, (0, 0, info.tiny, info.eps, info.eps), strict=True):
        np.testing.assert_allclose(np.asarray(values), expected, rtol=3 * info.eps, atol=floor)


def test_faults_have_the_words_that_they_have_on_the_cpu(arm):
    model, q, v, a = arm
    bad = v.copy()
    bad[[50, 9], 2] = np.nan
    for arguments in ((q, bad, a), (q, v[:, 1:], a), (q, v[:5], a), (q, 1e200 * v, a)):
        with pytest.raises(ts.TorsorError) as expected:
            ts.inverse_dynamics(model, *arguments)
        with pytest.raises(type(expected.value)) as found:
            ts.inverse_dynamics(model, *map(Foreign, arguments))
        assert str(found.value) == str(expected.value)
    dog = ts.examples.load("quadruped", floating=True)
    with pytest.raises(ts.TorsorError, match=r"quaternion.*batch row 1"):
        ts.integrate(dog, Foreign([np.ones(dog.nq), np.zeros(dog.nq)]), np.zeros(dog.nv))
