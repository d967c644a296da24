"""Models with loops and couplings, outside a simulation."""

import pickle

import mujoco
import numpy as np
import pytest

import torsor as ts
from tests.support.linkages import ACROSS, add_rod, four_bar, gaps, gripper, slider_crank
from tests.support.linkages_in_mujoco import in_mujoco

FOUR_BAR = four_bar()


@pytest.mark.parametrize("linkage", [FOUR_BAR, slider_crank(), gripper()], ids=lambda each: each.model.name)
def test_forward_dynamics_is_lagranges_equation_of_the_closed_form(linkage):
    for angle, rate, torque in np.random.default_rng(0).normal(0, (2, 5, 0.3), (5, 3)):
        q, v = linkage.state(angle, rate)
        a = ts.forward_dynamics(linkage.model, q, v, np.eye(len(v))[0] * torque)
        assert a[0] == pytest.approx(linkage.acceleration(angle, rate, torque), rel=1e-6)


def test_inverse_dynamics_and_the_mass_matrix_are_the_trees():
    (q, v), model = FOUR_BAR.state(1, 2), FOUR_BAR.model
    tree = model.without_loops()
    assert (model.loop_names, tree.loop_names) == (("pin",), ())
    np.testing.assert_array_equal(ts.mass_matrix(model, q), ts.mass_matrix(tree, q))
    a = ts.forward_dynamics(tree, q, v, [1, 2, 3])
    np.testing.assert_allclose(ts.inverse_dynamics(model, q, v, a), [1, 2, 3])


def test_a_loop_on_a_floating_base_is_an_inner_force_even_while_it_is_open():
    b = ts.ModelBuilder.from_model(FOUR_BAR.model.with_payload("world", 2, inertia=0.1))
    model, rng = b.build(floating=True).with_gravity((0, 0, 0)), np.random.default_rng(0)
    q, v = model.random_configuration(rng), rng.normal(size=model.nv)
    a = ts.forward_dynamics(model, q, v, np.zeros(model.nv))
    loads = ts.inverse_dynamics(model, q, v, a)
    assert np.abs(loads[:6]).max() < 1e-12 < 1e-3 < np.abs(loads[6:]).max()


def test_a_weld_to_the_world_is_a_held_frame_under_any_load():
    dog, rng = ts.examples.load("quadruped", floating=True), np.random.default_rng(0)
    b = ts.ModelBuilder.from_model(dog)
    b.add_loop("held", "weld", "trunk", "world")
    q, v, tau = dog.random_configuration(rng), rng.normal(size=dog.nv), rng.normal(size=dog.nv)
    push = {dog.frame_names[-1]: rng.normal(size=6)}
    equivalent = tau + ts.jacobian(dog, q, dog.frame_names[-1]).T @ push[dog.frame_names[-1]]
    expected, _ = ts.constrained_dynamics(dog, q, v, equivalent, {"trunk": "weld"})
    np.testing.assert_allclose(ts.forward_dynamics(b.build(), q, v, tau, external=push), expected, atol=1e-8)


def geared(**softness):
    b = ts.ModelBuilder()
    for name in "ab":
        add_rod(b, name, 0.3, 1)
        b.add_joint(name, "revolute", "world", name, axis=ACROSS)
    b.add_coupling("gears", "a", "b", (0.1, -2), **softness)
    return b.build()


def test_a_soft_coupling_accelerates_as_mujocos():
    model, q, v = geared(solref=(0.1, 0.7), impedance=0.9), np.array([0.3, 0.2]), np.array([1.0, 2.0])
    peer = in_mujoco(model, 0.001, softness='solref="0.1 0.7" solimp="0.9 0.9 0.001"')
    peer.dof_invweight0[0] *= 4  # MuJoCo's estimate of the row's response leaves out the gear ratio
    data = mujoco.MjData(peer)
    data.qpos, data.qvel = q, v
    mujoco.mj_forward(peer, data)
    np.testing.assert_allclose(ts.forward_dynamics(model, q, v, [0, 0]), data.qacc, rtol=1e-7)


@pytest.mark.parametrize(
    "call",
    [
        lambda model, q: ts.forward_dynamics_derivatives(model, q, q, q),
        lambda model, q: ts.linearize(model, q, q, q, 0.01),
        lambda model, q: ts.constrained_dynamics(model, q, q, q, ["crank"]),
        lambda model, q: ts.constrained_dynamics_derivatives(model, q, q, q, ["crank"]),
        lambda model, q: ts.constrained_impact(model, q, q, ["crank"]),
        lambda model, q: ts.operational_space_inertia(model, q, "crank"),
        lambda model, q: ts.symbolic.equations_of_motion(model),
    ],
)
def test_what_would_ignore_a_loop_refuses_it(call):
    with pytest.raises(ts.ModelError, match=r"would ignore the model's loop 'pin'.*without_loops"):
        call(FOUR_BAR.model, FOUR_BAR.q_at(1))


def test_close_loops_finds_the_nearest_point_of_the_closed_form():
    model, wanted = FOUR_BAR.model, FOUR_BAR.q_at(1) + np.random.default_rng(0).normal(0, 0.3, (2, 4, 3))
    found = ts.close_loops(model, wanted)
    assert gaps(model, found).max() < 1e-12
    path = np.array([FOUR_BAR.q_at(angle) for angle in np.linspace(0, 2, 2001)])
    nearest = path[np.linalg.norm(wanted[..., None, :] - path, axis=-1).argmin(axis=-1)]
    np.testing.assert_allclose(found, nearest, atol=2e-3)
    np.testing.assert_allclose(ts.close_loops(model, found), found, atol=1e-9)


def test_close_loops_leaves_a_singular_pose_and_holds_the_joints_that_it_is_told_to():
    q = ts.close_loops(FOUR_BAR.model, FOUR_BAR.model.neutral(), hold="drive")
    np.testing.assert_allclose(np.abs(q), FOUR_BAR.q_at(0), atol=1e-9)
    np.testing.assert_allclose(ts.close_loops(geared(), [0.6, 0]), [0.5, -0.2], atol=1e-9)


def test_close_loops_names_a_loop_that_cannot_close():
    with pytest.raises(ts.TorsorError, match=r"loop 'pin' stays open by 0\.1 m"):
        ts.close_loops(four_bar(ground=0.8).model, [1, 0, 1])


def test_loops_and_couplings_survive_copying_and_locking():
    model = pickle.loads(pickle.dumps(ts.ModelBuilder.from_model(gripper().model).build()))
    assert (model.loop_names, model.coupling_names) == (("right_pin", "left_pin"), ("gears",))
    locked = model.with_locked({"right_inner": -1.2})
    np.testing.assert_allclose(ts.close_loops(locked, [1, -1, -1, 1, -1]), gripper().q_at(-1.2)[1:], atol=1e-9)
    assert geared().with_locked({"a": 0, "b": 0}).coupling_names == ()


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda b: b.add_loop("pin", "point", "crank", "rocker"), "two loops named 'pin'"),
        (lambda b: b.add_loop("x", "hinge", "crank", "rocker"), "unknown kind 'hinge'"),
        (lambda b: b.add_loop("x", "point", "crank", "roker"), "did you mean 'rocker'"),
        (lambda b: b.add_loop("x", "point", "crank", "crank"), "to itself"),
        (lambda b: b.add_loop("x", "point", "crank", "rocker", (0, np.nan, 0)), "xyz of loop 'x' on link_a"),
        (lambda b: b.add_loop("x", "weld", "crank", "rocker", solref=(0.02, 0)), "solref of loop 'x'"),
        (lambda b: b.add_loop("x", "weld", "crank", "rocker", impedance=1), "between 0 and 1"),
        (lambda b: b.add_coupling("x", "drive", "kne"), "did you mean 'knee'"),
        (lambda b: b.add_coupling("x", "drive", "knee", range(6)), "1 to 5 coefficients"),
        (lambda b: b.add_coupling("x", "drive", kind="tendon"), "unknown tendon 'drive'"),
        (lambda b: b.add_ball_limit("drive", 1), "needs a spherical joint"),
    ],
)
def test_a_wrong_description_is_refused(add, message):
    with pytest.raises(ts.ModelError, match=message):
        add(b := ts.ModelBuilder.from_model(FOUR_BAR.model)) or b.build()
