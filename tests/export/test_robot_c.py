"""A robot's C builds without a warning, and gives Python's numbers."""

import ctypes
import inspect
import subprocess
from itertools import product

import numpy as np
import pytest

import torsor as ts
from tests.support.c_code import UNTOUCHED, call, compile_c, compile_cpp, library, passed
from tests.support.random_trees import random_model, random_states
from tests.support.robots import load_robot
from torsor.export import unit
from torsor.export.catalogue import CATALOGUE

INVALID_ARGUMENT, NON_FINITE, OVERFLOW, SINGULAR = -1, -2, -3, -6
OF_FLOATING = [name for name, entry in CATALOGUE.items() if entry.default or name == "regressor"]


def built(model, folder, *options, **choices):
    _, source = ts.export_c(model, folder, name="r", laws=False, **choices)
    return library(source, *options)


@pytest.fixture(scope="module")
def ur5(tmp_path_factory):
    model = load_robot("ur5")
    return model, "tool0", built(model, tmp_path_factory.mktemp("ur5"), frames=["tool0"], functions=["all"])


@pytest.fixture(scope="module")
def floating(tmp_path_factory):
    options = {"mimic": True, "rotors": True, "armature": True, "friction": True}
    model = random_model(3, joints=1, kinds=("revolute",), floating=True, **options)
    return model, "link3", built(model, tmp_path_factory.mktemp("floating"), frames=["link3"], functions=OF_FLOATING)


def pendulum(name="pendulum", link="bob", joint="hinge", com=(1, 0, 0), mass=2):
    builder = ts.ModelBuilder(name)
    builder.add_link("base")
    builder.add_link(link, mass=mass, com=com)
    builder.add_joint(joint, "continuous", "base", link, axis=(0, -1, 0))
    return builder


@pytest.mark.parametrize(("which", "name"), [*product(["ur5"], CATALOGUE), *product(["floating"], OF_FLOATING)])
def test_every_function_matches_python(request, which, name):
    model, frame, code = request.getfixturevalue(which)
    python = getattr(ts, name.removeprefix("local_"))
    parameters = inspect.signature(python).parameters
    options = ({"frame": frame} if "frame" in parameters else {}) | ({"axes": "local"} if "local" in name else {})
    function = getattr(code, f"r_{name}_{frame}" if "frame" in parameters else f"r_{name}")
    for seed in range(5):
        (q, v, a), q1 = random_states(model, seed), model.random_configuration(seed + 10)
        known = {"q": q, "q0": q, "q1": q1, "v": v * seed, "dq": v * seed, "a": a, "tau": a}
        inputs = [known[parameter] for parameter in parameters if parameter in known]
        expected = python(model, *inputs, **options)
        expected = expected if isinstance(expected, tuple) else (expected,)
        status, found = call(function, inputs, *(np.shape(each) or 1 for each in expected))
        assert status == 0
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12 * max(1, np.abs(theirs).max()))


def test_bad_input_gives_a_status_and_no_output(floating):
    model, _, code = floating
    q, v, a = random_states(model, 0)
    cases = [([None, v, a], INVALID_ARGUMENT), ([q, v, None], INVALID_ARGUMENT), ([0 * q, v, a], INVALID_ARGUMENT)]
    cases += [([np.r_[np.nan, q[1:]], v, a], NON_FINITE), ([q, v, np.r_[a[1:], -np.inf]], NON_FINITE)]
    for inputs, expected in [*cases, ([q, 1e200 * v, a], OVERFLOW)]:
        status, (tau,) = call(code.r_inverse_dynamics, inputs, model.nv)
        assert status == expected
        assert (tau == UNTOUCHED).all()
    assert call(code.r_inverse_dynamics, [q, v, a, None]) == (INVALID_ARGUMENT, [])


def test_an_output_may_be_an_input(floating):
    model, _, code = floating
    q, v, _ = random_states(model, 0)
    expected = ts.integrate(model, q, v)
    assert code.r_integrate(passed(q), passed(v), passed(q)) == 0
    np.testing.assert_allclose(q, expected, rtol=0, atol=1e-12)


def test_tables_describe_the_model(floating):
    model, _, code = floating
    names = [name.decode() for name in (ctypes.c_char_p * model.nv).in_dll(code, "r_v_names")]
    assert names[5:] == ["base[vz]", *model.joint_names]
    assert list((ctypes.c_double * model.nq).in_dll(code, "r_neutral")) == list(model.neutral())
    count = len(model.parameter_names)
    assert list((ctypes.c_double * count).in_dll(code, "r_inertial_parameters")) == list(model.inertial_parameters)
    assert (ctypes.c_char_p * count).in_dll(code, "r_parameter_names")[-1].decode() == model.parameter_names[-1]


def test_a_singular_pose_has_its_own_status(tmp_path):
    builder = pendulum(link="rail", mass=0)
    builder.add_link("bead", mass=1)
    builder.add_joint("slide", "prismatic", "rail", "bead", axis=(1, 0, 0))
    code = built(builder.build(), tmp_path, "-O2", functions="forward_dynamics")
    assert call(code.r_forward_dynamics, [[0, 1], [0, 0], [0, 0]], 2)[0] == 0
    assert call(code.r_forward_dynamics, [[0, 0], [0, 0], [0, 0]], 2)[0] == SINGULAR


def test_a_function_that_cannot_exist_is_left_out_unless_asked_for(tmp_path):
    model = pendulum(com=(0, 0, 0)).build()
    with pytest.warns(ts.TorsorWarning, match="forward_dynamics is left out.*singular"):
        header, _ = ts.export_c(model, tmp_path, laws=False)
    assert "pendulum_inverse_dynamics(" in header.read_text()
    assert "pendulum_forward_dynamics(" not in header.read_text()
    with pytest.raises(ts.SingularError, match="cannot export forward_dynamics"):
        ts.export_c(model, tmp_path, functions=["forward_dynamics"])


def test_a_function_past_the_budget_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(unit, "BUDGET", 100)
    with pytest.raises(ts.TorsorError, match="cannot export mass_matrix: it takes over 100 operations"):
        ts.export_c(ts.examples.load("arm"), tmp_path, functions=["mass_matrix"])


def test_awkward_names_stay_text(tmp_path):
    joint, frames = 'j*/"\\??/\né', ["a-b */", "a_b"]
    builder = pendulum("2 */ ärms ??/", frames[0], joint)
    builder.add_link(frames[1])
    builder.add_joint("weld", "fixed", frames[0], frames[1], xyz=(3, 0, 0))
    header, source = ts.export_c(builder.build(), tmp_path, frames=frames, laws=False)
    code = library(source)
    compile_cpp("-fsyntax-only", "-x", "c++", header)
    assert source.name == "robot_2_arms_dynamics.c"
    assert ctypes.c_char_p.in_dll(code, "robot_2_arms_q_names").value.decode() == joint
    assert call(code.robot_2_arms_frame_pose_a_b, [[0]], (4, 4))[1][0][0, 3] == 3
    assert call(code.robot_2_arms_frame_pose_a_b_2, [[0]], (4, 4))[1][0][0, 3] == 0


def test_two_robots_and_the_laws_link_into_a_cpp_program(tmp_path):
    for name, mass in (("math", 2), ("torsor", 3)):
        _, source, *_ = ts.export_c(pendulum(name, mass=mass).build(), tmp_path, laws=mass == 2)
        compile_c("-O2", "-I", tmp_path, "-c", source, "-o", tmp_path / f"{name}.o")
    (tmp_path / "main.cpp").write_text("""
        #include <stdio.h>
        #include "math_dynamics.h"
        #include "robot_torsor_dynamics.h"
        #include "torsor_laws.h"
        int main() {
            double light[MATH_NV], heavy[ROBOT_TORSOR_NV];
            if (math_gravity_forces(math_neutral, light) != MATH_STATUS_OK) return 1;
            if (robot_torsor_gravity_forces(robot_torsor_neutral, heavy) != ROBOT_TORSOR_STATUS_OK) return 1;
            printf("%.2f %.2f", light[0], heavy[0]);
        }""")
    compile_cpp(tmp_path / "main.cpp", *tmp_path.glob("*.o"), "-o", tmp_path / "main")
    assert subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout == b"19.62 29.43"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "my arm"}, "name must be"),
        ({"name": "_arm"}, "name must be"),
        ({"name": 3}, "name must be"),
        ({"name": "Torsor"}, "laws' identifiers"),
        ({"frames": ["bobb"]}, "did you mean 'bob'"),
        ({"frames": 3}, "frames must be a list"),
        ({"functions": ["mass"]}, "unknown function 'mass'"),
        ({"functions": []}, "functions is empty"),
        ({"functions": ["jacobian"]}, "no frame is given for 'jacobian'"),
        ({"model": None, "laws": False}, "nothing to export"),
        ({"model": None, "frames": ["bob"]}, "only to a robot"),
        ({"model": "robot.urdf"}, "model must come from"),
        ({"model": pendulum().build().with_locked({"hinge": 0})}, "no joint that moves"),
        ({"folder": __file__}, "it is no folder"),
        ({"folder": ""}, "it is no folder"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, options, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.export_c(**{"model": pendulum().build(), "folder": tmp_path / "new"} | options)
    assert not list(tmp_path.iterdir())


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "pendulum_dynamics.h").write_text("old")
    (tmp_path / "pendulum_dynamics.c").mkdir()
    with pytest.raises(ts.FileError, match="it is a folder"):
        ts.export_c(pendulum().build(), tmp_path, laws=False)
    assert (tmp_path / "pendulum_dynamics.h").read_text() == "old"
