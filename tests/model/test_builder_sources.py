"""Builders that start from a model, or from a Denavit-Hartenberg table."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.random_trees import random_model
from tests.support.robots import load_robot

EVERYTHING = {"mimic": True, "rotors": True, "armature": True, "friction": True}


def assert_same(copy, model):
    assert repr(copy._description) == repr(model._description)
    assert copy._fingerprint == model._fingerprint
    for name in model.frame_names:
        assert (copy.link(name).shapes, copy.link(name).visuals) == (model.link(name).shapes, model.link(name).visuals)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_model_is_built_again_exactly(seed):
    model = random_model(seed, floating=seed % 2, **EVERYTHING).with_gravity((1, 2, -3)).with_payload("link2", 0.5)
    assert_same(ts.ModelBuilder.from_model(model).build(), model)


def test_a_files_robot_keeps_its_order_shapes_and_locks():
    order = load_robot("panda").joint_names[::-1]
    model = load_robot("panda", joint_order=order).with_locked({"panda_joint4": -1.0})
    assert_same(ts.ModelBuilder.from_model(model).build(), model)


def test_additions_come_last_and_leave_the_model_alone():
    model = random_model(0, floating=True, **EVERYTHING)
    b = ts.ModelBuilder.from_model(model)
    b.add_link("flag", mass=1, inertia=0.1)
    b.add_joint("pole", "revolute", model.joint(model.joint_names[0]).child, "flag")
    b.add_rotor("pole", 1e-4, 10)
    assert (b.build().joint_names, b.build().nv) == ((*model.joint_names, "pole"), model.nv + 1)
    assert b.build(floating=False, mimic=False).nv == model.nv + 1 - 6 + 2
    assert_same(model, random_model(0, floating=True, **EVERYTHING))
    with pytest.raises(ts.ModelError, match=r"from_model takes a model .* got str"):
        ts.ModelBuilder.from_model("arm.urdf")


def screw(axis, angle, distance):
    twist = np.zeros(6)
    twist[[axis, axis + 3]] = angle, distance
    return ts.spatial.exp_se3(twist)


@pytest.mark.parametrize("modified", [False, True])
def test_every_frame_of_a_table_is_the_product_of_its_screws(modified):
    rng, kinds = np.random.default_rng(0), ["revolute", "prismatic", "continuous", "fixed"]
    table = [(*rng.uniform(-2, 2, 4), kind) for kind in kinds]
    model, q, pose = ts.ModelBuilder.from_dh(table, modified).build(), rng.uniform(-1, 1, 3), np.eye(4)
    assert model.joint_names == ("joint1", "joint2", "joint3")
    for i, ((a, alpha, d, theta, kind), x) in enumerate(zip(table, [*q, 0], strict=True), start=1):
        along_z = screw(2, theta, d + x) if kind == "prismatic" else screw(2, theta + x, d)
        pose = pose @ (screw(0, alpha, a) @ along_z if modified else along_z @ screw(0, alpha, a))
        assert_allclose(ts.frame_pose(model, q, f"link{i}"), pose, atol=1e-12)


def test_the_makers_table_of_a_ur5_is_its_urdf():
    a, d = [0, -0.425, -0.39225, 0, 0, 0], [0.089159, 0, 0, 0.10915, 0.09465, 0.0823]
    table = np.column_stack([a, np.pi / 2 * np.array([1, 0, 0, 1, -1, 0]), d, np.zeros(6)])
    model, robot = ts.ModelBuilder.from_dh(table).build(), load_robot("ur5")
    q = robot.random_configuration(0, 5)
    expected = np.linalg.inv(ts.frame_pose(robot, q, "base")) @ ts.frame_pose(robot, q, "tool0")
    assert_allclose(ts.frame_pose(model, q, "link6"), expected, atol=1e-8)


@pytest.mark.parametrize("modified", [False, True])
def test_symbols_give_the_textbooks_two_link_arm(modified):
    m1, m2, l1, l2, q2 = sympy.symbols("m1 m2 l1 l2 q2")
    standard = [{"a": l1, "mass": m1}, {"a": l2, "mass": m2, "lower": -1, "upper": 2}]
    craigs = [{"mass": m1, "com": (l1, 0, 0)}, {"a": l1, "mass": m2, "com": (l2, 0, 0), "lower": -1, "upper": 2}]
    model = ts.ModelBuilder.from_dh(craigs if modified else standard, modified=modified).build()
    coupling = m2 * l2**2 + m2 * l1 * l2 * sympy.cos(q2)
    M = sympy.Matrix([[(m1 + m2) * l1**2 + 2 * coupling - m2 * l2**2, coupling], [coupling, m2 * l2**2]])
    assert (ts.symbolic.equations_of_motion(model).M - M).expand().is_zero_matrix
    assert model.upper_limits.tolist() == [np.inf, 2]


def test_a_sympy_matrix_is_a_table():
    model = ts.ModelBuilder.from_dh(sympy.Matrix([[2, sympy.pi / 2, 1, 0], [3, 0, 0, sympy.pi / 2]])).build()
    assert_allclose(ts.frame_pose(model, [0, 0], "link2")[:3, 3], [2, 0, 4], atol=1e-15)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([], "must be a list of rows"),
        ({"a": [1, 2]}, "must be a list of rows"),
        ([1, 0, 0, 0], r"row 1 of the table must be \(a, alpha, d, theta\)"),
        ([(1, 0, 0, 0), (1, 0, 0)], "row 2 of the table must be"),
        ([(1, 0, np.nan, 0)], "d in row 1 of the table must be a number"),
        ([(1, 0, 0, 0, "spherical")], "row 1 of the table has an unknown kind 'spherical'"),
        ([{"alfa": 1}], "did you mean 'alpha'"),
        ([{"mass": -1}], "mass of link 'link1' must not be negative"),
    ],
)
def test_a_bad_table_names_its_fault(table, message):
    with pytest.raises(ts.ModelError, match=message):
        ts.ModelBuilder.from_dh(table)
