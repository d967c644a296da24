"""The loads that joints pass on."""

import dataclasses

import numpy as np
import pinocchio as pin
import pytest
import sympy
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.pinocchio_peer import SWAP, peer_of_tree
from tests.support.pinocchio_reference import Reference
from tests.support.random_trees import random_states, random_tree

EVERYTHING = {"joints": 7, "mimic": True, "rotors": True, "armature": True}
PUSHES = {"link2": np.array([1.0, -2, 3, 4, 5, -6]), "link7": np.array([0.5, 1, -1, 2, 0, 3])}


def hinged(joint):
    return dataclasses.replace(joint, kind="continuous", options=joint.options | {"axis": np.array([0.0, 0, 1])})


@pytest.mark.parametrize(("seed", "floating", "external"), [(1, False, {}), (2, True, PUSHES)])
def test_every_joint_agrees_with_pinocchio(seed, floating, external):
    """Pinocchio merges welded links, so its model has a hinge that stands still in place of each fixed joint."""
    tree = random_tree(seed, floating=floating, **EVERYTHING)
    model, joints = tree.model(), [hinged(joint) if joint.kind == "fixed" else joint for joint in tree.joints]
    peer = peer_of_tree(dataclasses.replace(tree, joints=joints))
    states = random_states(model, 0, 3)
    loads = ts.joint_loads(model, *states, external=external)
    assert set(loads) == {joint.name for joint in joints}
    for row, state in enumerate(zip(*states, strict=True)):
        widened = [
            [dict(zip(model._labels(space), x, strict=True)).get(label, 0.0) for label in peer.model._labels(space)]
            for space, x in zip("qvv", state, strict=True)
        ]
        Reference(peer).inverse_dynamics(*map(np.array, widened), external)
        for joint in joints:
            index = peer.pin_model.getJointId(f"{joint.name}[2]" if joint.kind == "planar" else joint.name)
            assert_allclose(loads[joint.name][row], pin.Force(peer.pin_data.f[index]).vector[SWAP], atol=1e-10)


def wrist(hand_mass, tool_mass):
    b = ts.ModelBuilder()
    b.add_link("hand", mass=hand_mass, com=(1, 0, 0)), b.add_link("tool", mass=tool_mass, inertia=0.25)
    b.add_joint("hinge", "continuous", "world", "hand", axis=(0, 0, 1))
    b.add_joint("sensor", "fixed", "hand", "tool", xyz=(1, 0, 0))
    return b.build()


@pytest.mark.parametrize("mass", [1, 2, sympy.Rational(1, 2)])
def test_a_fixed_joint_carries_its_own_links_weight_and_inertia(mass):
    """The welded body is the same for each mass, so they must not share compiled code."""
    model, m = wrist(3 - mass, mass), float(mass)
    expected = [0, 0, 0.25 * 5, -m * 3**2, m * 5, m * 9.81]
    assert_allclose(ts.joint_loads(model, [0.4], [3], [5])["sensor"], expected, atol=1e-12)


def test_it_can_be_compiled_and_differentiated():
    model = wrist(1, 2)
    pull = ts.compile(lambda v: ts.joint_loads(model, [0], v, [0])["sensor"][3], v=1)
    assert_allclose(pull.jacobian()([3]), [-2 * 2 * 3])


def test_bad_input_is_named_and_a_lone_link_has_no_loads():
    with pytest.raises(ts.TorsorError, match=r"a must be finite.*batch row 1"):
        ts.joint_loads(wrist(1, 2), [0], [0], [[0], [np.nan]])
    with pytest.raises(ts.UnknownNameError, match="that is a joint, whose link is 'tool'"):
        ts.joint_loads(wrist(1, 2), [0], [0], [0], external={"sensor": np.zeros(6)})
    b = ts.ModelBuilder()
    b.add_link("rock", mass=1)
    assert ts.joint_loads(b.build(), [], [], []) == {}
