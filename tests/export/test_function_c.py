"""A compiled function's C builds without a warning, and gives Python's numbers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.c_code import UNTOUCHED, call, compile_cpp, library
from tests.support.random_trees import random_model, random_states
from torsor.export import unit

INVALID_ARGUMENT, NON_FINITE, OVERFLOW = -1, -2, -3


def built(compiled, folder, **options):
    _, source = ts.export_c(compiled, folder, laws=False, **options)
    return library(source)


def test_a_controller_and_its_jacobian(tmp_path):
    model = random_model(1, joints=2, kinds=("revolute", "spherical"), rotors=True)

    def controller(q, v, gain):
        wanted = gain * ts.difference(model, q, model.neutral()) - np.tanh(v)
        return np.clip(ts.inverse_dynamics(model, q, v, wanted), -5, 5), ts.kinetic_energy(model, q, v)

    compiled = pickle.loads(pickle.dumps(ts.compile(controller, q=model.nq, v=model.nv, gain=())))
    code, by_v = built(compiled, tmp_path).controller_evaluate, compiled.jacobian("v")
    q, v, _ = random_states(model, 0)
    for python, function in ((compiled, code), (by_v, built(by_v, tmp_path).controller_by_v_evaluate)):
        expected = python(q, v, 2.5)
        status, found = call(function, [q, v, 2.5], *(np.shape(each) or 1 for each in expected))
        assert status == 0
        for ours, theirs in zip(found, expected, strict=True):
            assert_allclose(ours, theirs, atol=1e-12)
    for inputs, expected in (
        ([0 * q, v, 1], INVALID_ARGUMENT),
        ([q, v, np.nan], NON_FINITE),
        ([q, v * 1e200, 1], OVERFLOW),
    ):
        status, (tau, _) = call(code, inputs, model.nv, 1)
        assert (status, set(tau)) == (expected, {UNTOUCHED})


def test_any_names_make_c(tmp_path):
    def exp(int, sin, t4, results, θ, _1, new, *rest):
        return np.sin(sin) * int + t4 * results - θ * _1 + rest[0] @ [1, 2]

    compiled, numbers = ts.compile(exp, *[()] * 7, (2, 2)), [1, 2, 3, 4, 5, 6, 7, np.array([[1.0, 2], [3, 4]])]
    status, (found,) = call(built(compiled, tmp_path).exp_evaluate, numbers, 2)
    assert status == 0
    assert_allclose(found, exp(*numbers))
    compile_cpp("-fsyntax-only", "-x", "c++", tmp_path / "exp_function.h")


def test_the_files_are_named_for_the_function_or_as_asked(tmp_path):
    double = ts.compile(lambda x: 2 * x, 3)
    assert [path.name for path in ts.export_c(double, tmp_path, name="gain", laws=False)] == [
        "gain_function.h",
        "gain_function.c",
    ]
    assert call(built(double, tmp_path).function_evaluate, [[1, 2, 3]], 3)[1][0].tolist() == [2, 4, 6]


def test_what_cannot_be_exported_is_named_and_writes_nothing(tmp_path, monkeypatch):
    cube = ts.compile(lambda x: x**3, 10)
    with pytest.raises(ts.TorsorError, match="must be compiled before"):
        ts.export_c(np.sin, tmp_path)
    with pytest.raises(ts.TorsorError, match="apply only to a robot"):
        ts.export_c(cube, tmp_path, frames=["tool"])
    with pytest.raises(ts.TorsorError, match=r"x has the shape \(0,\)"):
        ts.export_c(ts.compile(lambda x: x, 0), tmp_path)
    monkeypatch.setattr(unit, "BUDGET", 25)
    with pytest.raises(ts.TorsorError, match=r"over 25 operations.*export it in parts"):
        ts.export_c(cube, tmp_path)
    assert not list(tmp_path.iterdir())
