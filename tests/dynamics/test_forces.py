"""Springs, tendons and actuators on arrays, against MuJoCo and against identities."""

import pickle

import mujoco
import numpy as np
import pytest

import torsor as ts
from tests.support.driven_rigs import MID, POST, RIGS, TIP, like_peer, to_peer


@pytest.mark.parametrize("kind", RIGS)
def test_lengths_and_forces_are_mujocos(kind):
    model, peer, rng = RIGS[kind].model(), RIGS[kind].peer(), np.random.default_rng(0)
    data, has_state = mujoco.MjData(peer), peer.actuator_actadr >= 0
    tolerance = 1e-4 if kind == "rings" else 1e-10  # MuJoCo ends its search for the point on a ring at 1e-6
    for _ in range(200):
        q, v = ts.integrate(model, model.neutral(), rng.normal(0, 0.7, model.nv)), rng.normal(size=model.nv)
        controls, activations = rng.normal(0, 2, peer.nu), rng.uniform(-0.1, 1.1, peer.nu)
        (data.qpos, data.qvel), data.ctrl, data.act = to_peer(q, v), controls, activations[has_state]
        mujoco.mj_forward(peer, data)
        given = model, q, v, controls, activations
        pairs = [(like_peer(q, ts.passive_forces(model, q, v)), data.qfrc_passive)]
        if peer.ntendon:
            pairs += [(ts.tendon_lengths(model, q), data.ten_length)]
            pairs += [(ts.tendon_jacobian(model, q) @ v, data.ten_velocity)]
        if peer.nu:
            pairs += [(ts.actuator_lengths(model, q), data.actuator_length)]
            pairs += [(ts.actuator_jacobian(model, q) @ v, data.actuator_velocity)]
            pairs += [(ts.actuator_forces(*given, dt=peer.opt.timestep), data.actuator_force)]
            pairs += [(like_peer(q, ts.actuator_torques(*given, dt=peer.opt.timestep)), data.qfrc_actuator)]
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_the_jacobian_of_a_path_through_a_ring_is_the_slope_of_its_length():
    model, rng = RIGS["rings"].model(), np.random.default_rng(1)
    q, v = model.random_configuration(rng, 300), rng.normal(size=(300, model.nv))
    ahead, behind = (ts.tendon_lengths(model, ts.integrate(model, q, h * v)) for h in (1e-6, -1e-6))
    rates = np.einsum("ntk,nk->nt", ts.tendon_jacobian(model, q), v)
    np.testing.assert_allclose(rates, (ahead - behind) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("kind", RIGS)
def test_they_survive_pickling_and_a_builder(kind):
    model = RIGS[kind].model()
    for copy in (pickle.loads(pickle.dumps(model)), ts.ModelBuilder.from_model(model).build()):
        assert repr(copy._description) == repr(model._description)
        assert [copy.link(name).gravcomp for name in copy.frame_names] == [
            model.link(name).gravcomp for name in model.frame_names
        ]


def test_a_locked_joint_keeps_its_part_of_a_tendon_and_loses_its_actuators():
    model = RIGS["fixed tendons"].model()
    q = model.random_configuration(2)
    locked = model.with_locked({"slide": q[1]})
    np.testing.assert_allclose(ts.tendon_lengths(locked, np.delete(q, 1)), ts.tendon_lengths(model, q), atol=1e-14)
    assert locked.tendon("sum").rest == model.tendon("sum").rest
    assert RIGS["activations"].model().with_locked({"hinge": 0}).actuator_names == ("sum", "exact")


def test_a_model_without_them_gives_empty_rows():
    model = ts.examples.load("arm")
    q = np.zeros((3, model.nq))
    assert ts.tendon_lengths(model, q).shape == ts.actuator_forces(model, q, q, []).shape == (3, 0)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda b: b.add_tendon("t"), "either joints or a path"),
        (lambda b: b.add_tendon("t", joints={"hing": 1}), "tendon 't' names an unknown joint 'hing'"),
        (lambda b: b.add_tendon("t", joints={"ball": 1}), "the spherical joint 'ball'"),
        (lambda b: b.add_tendon("t", joints={"hinge": np.nan}), "coefficient of 'hinge'"),
        (lambda b: b.add_tendon("t", path=[POST, "elbow"]), "unknown link 'elbow'"),
        (lambda b: b.add_tendon("t", path=[POST, ts.Wrap("fore", 0.1)]), "from a site to another"),
        (lambda b: b.add_tendon("t", path=[POST, MID, ts.Pulley(2), TIP]), "from a site to another"),
        (lambda b: b.add_tendon("t", path=[POST, MID], stiffness=-1), "must not be negative"),
        (lambda b: b.add_actuator("a"), "exactly one of"),
        (lambda b: b.add_actuator("a", tendon="t"), "unknown tendon 't'"),
        (lambda b: b.add_actuator("a", joint="ball"), "an axis of 3 numbers"),
        (lambda b: b.add_actuator("a", joint="hinge", kp=1, gain=2), "leave those out"),
        (lambda b: b.add_actuator("a", joint="hinge", force_range=(1, -1)), "rising order"),
        (lambda b: b.add_actuator("a", joint="hinge", activation="filter"), "time_constant of actuator 'a'"),
        (lambda b: b.add_actuator("a", site=MID, slider=POST), "rod_length"),
        (lambda b: b.add_joint("j", "spherical", "hand", "x", rest=0.3), "rest of joint 'j' must be 4 numbers"),
        (lambda b: ts.Muscle(10, (1, 1)), "length_range of a muscle"),
    ],
)
def test_a_bad_description_names_its_fault(add, message):
    builder = ts.ModelBuilder.from_model(RIGS["springs"].model())
    with pytest.raises(ts.ModelError, match=message):
        add(builder), builder.build()
