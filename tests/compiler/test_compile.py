"""Users' functions, against the same functions run on plain arrays."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.random_trees import random_model, random_states

GAINS = np.diag([1.0, 2, 3])


def turned(x, s):
    """A regular matrix whose pivots lie in other rows for each x, and never on the diagonal for a small one."""
    return (3 + s * s) * ts.spatial.exp_so3(x)[[1, 0, 2]]


def add_to(array, x):
    same = array
    same += x
    return array


FUNCTIONS = {
    "arithmetic": lambda x, s: (GAINS @ x - 2) ** 3 / (1 + s**2) + abs(x) ** 1.5 + 2.0**s + (x @ x) ** -1 + x % 0.7,
    "elementary": lambda x, s: np.tan(x) + np.tanh(s) + np.arcsin(x / 9) * np.arccos(s / 9) + np.log(np.hypot(x, s)),
    "choices": lambda x, s: ts.where((x > 0) & ~(s > x), np.sqrt(abs(x)), np.clip(x, -0.5, s * s)) + (x < s) * x.max(),
    "numpy's where": lambda x, s: np.where(np.any(x > s), np.exp(x), np.minimum(x, s)) * np.sign(x).sum(),
    "building": lambda x, s: np.concatenate([np.stack([s, x[1]]), np.cross(x, [0, 1, 2]), np.array([x[0], 1.0])]),
    "matrices": lambda x, s: np.einsum("i,j->ij", x, x).T @ np.outer(x, [1, 2]) * np.linalg.norm(x) + np.mean(x),
    "options": lambda x, s: x.clip(min=s) * np.std(x, ddof=1) + np.amax(np.radians(x)) + (x // 0.3 > s).astype(float),
    "norms": lambda x, s: np.linalg.norm(x, 1) * np.linalg.norm(np.outer(x, x) - s, np.inf, axis=1),
    "solving": lambda x, s: np.linalg.solve(turned(x, s), x) + np.linalg.solve(GAINS[::-1], x),
    "inverting": lambda x, s: np.linalg.inv(turned(x, s)) * np.linalg.det(turned(x, s)),
    "spatial": lambda x, s: ts.spatial.exp_so3(x * s) @ np.sin(np.array([x[0], s, x.dot(x)])),
}


def arguments(*batch):
    rng = np.random.default_rng(0)
    return rng.normal(size=(*batch, 3)), rng.normal(size=batch)


def differences(function, x, step=1e-6):
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(len(x))], axis=-1)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_jacobians(name):
    function, compiled = FUNCTIONS[name], ts.compile(FUNCTIONS[name], 3, ())
    x, s = arguments(12)
    assert_allclose(compiled(x, s), [function(*row) for row in zip(x, s, strict=True)], rtol=1e-12, atol=1e-14)
    expected = [differences(lambda x, s=each: function(x, s), row) for row, each in zip(x, s, strict=True)]
    assert_allclose(compiled.jacobian("x")(x, s), expected, rtol=1e-6, atol=1e-7)


def test_filling_an_array_and_adding_in_place():
    def filled(x):
        y, total = np.zeros_like(x), 0.0
        y[1:] = x[:2]
        y[0] += x[2]
        for entry in x:
            total += entry
        floats = np.ones(3)
        floats += x
        return y, total, floats

    y, total, floats = ts.compile(filled, x=3)([1, 2, 4])
    assert (y.tolist(), total, floats.tolist()) == ([4, 1, 2], 7, [2, 3, 5])


def test_a_singular_matrix_has_a_determinant_but_no_inverse():
    both = [[[0, 2], [4, 0]], [[0, 1], [0, 3]]]
    assert ts.compile(np.linalg.det, (2, 2))(both).tolist() == [-8, 0]
    with pytest.raises(ts.TorsorError, match=r"not finite \(batch row 1\): .*singular matrix"):
        ts.compile(np.linalg.inv, (2, 2))(both)


def test_a_controller_of_the_dynamics_is_one_kernel():
    model = random_model(1, joints=3, kinds=("revolute", "spherical"), floating=True, rotors=True)

    def controller(q, v, target):
        wanted = 25 * ts.difference(model, q, target) - 10 * v
        tau = ts.inverse_dynamics(model, q, v, wanted, external={"link3": np.concatenate([v[:3], [0, 0, 1]])})
        return tau, ts.frame_pose(model, q, "link2")[2, 3] + ts.kinetic_energy(model, q, v)

    compiled = pickle.loads(pickle.dumps(ts.compile(controller, target=model.nq, v=model.nv, q=model.nq)))
    q, v, _ = random_states(model, 0, 5)
    for row, got in enumerate(zip(*compiled(q, v, target=q[0]), strict=True)):
        for each, expected in zip(got, controller(q[row], v[row], q[0]), strict=True):
            assert_allclose(each, expected, atol=1e-10)
    with pytest.raises(ts.TorsorError, match=r"zero quaternion.*batch row 1"):
        compiled(q[0], v[0], [q[0], 0 * q[0]])


def test_traced_derivatives_equal_the_recursions_also_at_zero_rotation():
    model = random_model(2, joints=3, kinds=("revolute", "prismatic"), floating=True, mimic=True)
    q, v, tau = random_states(model, 0, 2)
    q[1], v[1] = model.neutral(), 0

    def moved(dq, q, v, tau):
        return ts.forward_dynamics(model, ts.integrate(model, q, dq), v, tau)

    slope = ts.compile(moved, model.nv, model.nq, model.nv, model.nv).jacobian()(np.zeros(model.nv), q, v, tau)
    assert_allclose(slope, ts.forward_dynamics_derivatives(model, q, v, tau)[0], atol=1e-9)


def test_linearize_and_other_compiled_functions_can_be_traced():
    model = ts.examples.load("double_pendulum")
    inner = ts.compile(lambda x: x[0] * x[1] ** 2, 2)
    outer = ts.compile(lambda q, dt: ts.linearize(model, q, q, [0, 1], dt)[0] * inner(q), q=2, dt=())
    assert_allclose(outer([2, 3], 0.1), 18 * ts.linearize(model, [2, 3], [2, 3], [0, 1], 0.1)[0], atol=1e-10)
    assert inner.jacobian().jacobian()([2, 3]).tolist() == [[0, 6], [6, 4]]


def test_what_the_function_reads_is_fixed_when_it_is_compiled():
    gain = np.array([2.0])
    scaled = ts.compile(lambda x: gain * x, 1)
    gain[0] = 5
    assert (scaled([1]).tolist(), scaled([[1]]).tolist()) == ([2], [[2]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x[0] > 0 else -x, r"torsor\.where"),
        (lambda x: max(x[0], x[1]), r"torsor\.where"),
        (lambda x: x[x > 0], r"torsor\.where"),
        (lambda x: math.sin(x[0]), "NumPy's functions"),
        (lambda x: np.linalg.eigh(np.outer(x, x)), "np.linalg.eigh cannot be traced"),
        (lambda x: np.linalg.inv(x), "one square matrix"),
        (lambda x: np.interp(x, [0, 1], [2, 3]), "np.interp cannot be traced"),
        (lambda x: np.array(x, dtype=float), "instead of filling one of floats"),
        (lambda x: add_to(np.zeros(2), x), r"an array that \+= was to change"),
        (lambda x: np.sinh(x), "np.sinh cannot be traced"),
        (lambda x: None, "returns nothing"),
        (lambda x, y: x, "do not fit"),
        (lambda x: ts.mass_matrix(ts.examples.load("arm"), x), r"q must have shape \(\.\.\., 6\)"),
    ],
)
def test_what_cannot_be_traced_says_what_to_do(function, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.compile(function, 2)


def test_an_array_is_no_shape():
    with pytest.raises(ts.TorsorError, match="the shape of x must be a whole number"):
        ts.compile(lambda x: x, np.ones(3))


def test_a_function_too_large_to_compile_says_so_and_still_works():
    def products(x):
        return np.outer(x, x).sum()

    x = np.linspace(0, 1, 300)
    with pytest.warns(ts.TorsorWarning, match=r"'products' is too large to compile, with 1\d\d,\d+ operations"):
        compiled = ts.compile(products, x=300)
    assert compiled(x) == pytest.approx(x.sum() ** 2)
    with pytest.warns(ts.TorsorWarning, match="the Jacobian of 'sin' by x is too large to compile"):
        ts.compile(np.sin, 350).jacobian()
