"""The tasks that speed is judged on are what they claim to be, and MuJoCo is given the same ones."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import torsor as ts
from benchmarks import outcomes
from benchmarks.peers.mjcf import rigid_bodies
from benchmarks.races import peer_of
from tests.support.tasks import TASKS, task

pytestmark = pytest.mark.filterwarnings("ignore:.* is concave", "ignore:the contact solver did not converge")


def both_runs(name, worlds):
    scene, controls = task(name).scene, task(name).controls(worlds)
    peer = peer_of(scene)
    return ts.rollout(scene, controls).q, peer.q_of(peer.roller(controls)()[..., 1 : 1 + peer.model.nq])


@pytest.mark.parametrize("name", TASKS)
def test_a_worlds_controls_do_not_depend_on_how_many_are_asked_for(name):
    many = task(name).controls(3, 1500)
    assert many.shape == (3, 1500, len(task(name).scene.control_names))
    assert_array_equal(task(name).controls(2, 130), many[:2, :130])


def test_targets_are_redrawn_at_50_hz_with_a_quarter_of_a_radian():
    ticks = task("go2").controls(16).reshape(16, 100, 5, 12)
    assert not np.ptp(ticks, axis=2).any()
    assert (ticks - [0, 0.8, -1.6] * 4).std() == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize("name", [name for name in TASKS if name != "cubes"])
def test_nothing_overlaps_at_the_start(name):
    peer = peer_of(task(name).scene)
    mujoco.mj_forward(peer.model, peer.data)
    assert peer.deepest_penetration() < 1e-9


def test_the_panda_lifts_and_shakes_its_cube_in_both_engines():
    ours, theirs = both_runs("panda", 2)
    assert all(check.holds for check in outcomes.picking(ours, theirs))
    assert (np.ptp(ours[:, 1200:, -7:-4], axis=1).max(axis=1) > 0.03).all()

    dropped = theirs.copy()
    dropped[0, -1, -5] = 0.02
    assert not all(check.holds for check in outcomes.picking(ours, dropped))


def test_the_allegro_turns_its_cube_in_both_engines():
    for q in both_runs("allegro", 4):
        assert np.median(outcomes.turning(q)) > 1
        assert outcomes.in_hand(q[:, 1000]).mean() > 0.5


@pytest.mark.parametrize("name", ["go2_self", "allegro"])
def test_the_same_links_collide_in_both_engines(name):
    """Go2 has links without shapes between others, and the Allegro's base is fixed: MuJoCo's own rule misses both."""
    scene, rng, seen = task(name).scene, np.random.default_rng(0), set()
    robot, peer = scene.robot[0], peer_of(scene)
    model, prefix = robot["model"], robot["name"] + "/"
    body_of = {prefix + link: prefix + body for link, body in rigid_bodies(model)[0].items()}
    for _ in range(30):
        simulation, pose = ts.Simulation(scene), model.random_configuration(rng)
        q = simulation.q
        for joint in model.joint_names:
            q[model.q_index(joint)] = peer.data.joint(prefix + joint).qpos = pose[model.q_index(joint)]
        simulation.q = q
        simulation.step()
        mujoco.mj_forward(peer.model, peer.data)
        ours = [((each.a, each.b), each.gap) for each in simulation.contacts()]
        theirs = [([peer.model.geom(k).name.split("#")[0] for k in each.geom], each.dist) for each in peer.data.contact]
        # Of welded links, torsor leaves out one that another hides. So MuJoCo's pairs are sought by rigid body.
        for one, other, names in ((ours, theirs, {}), (theirs, ours, body_of)):
            deep = [pair for pair, gap in one if gap < -1e-3 and all(prefix in link for link in pair)]
            deep = {frozenset(map(names.get, pair, pair)) for pair in deep}
            assert deep <= {frozenset(map(names.get, pair, pair)) for pair, _ in other}
            seen |= deep
    assert len(seen) >= 5
