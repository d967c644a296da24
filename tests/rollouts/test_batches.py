"""A world's bits in any company, what is kept, costs, divergence, executors and bad input."""

import concurrent.futures
import multiprocessing
import pickle
import signal
import threading
import weakref

import numpy as np
import pytest

import torsor as ts
from tests.support.massless import massless_wrist
from tests.support.meshes import BOX_FACES, box_corners, write_obj
from tests.support.rollouts import bits, take_path
from tests.support.scenery import GROUND, ball, box

WORLDS = 11


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    ts.set_threads(None)


def quadrupeds():
    """They are thrown down in any pose, and flail."""
    rng, scene = np.random.default_rng(0), ts.examples.scene("quadruped_landing")
    q = scene._setup.robots[0].model.random_configuration(rng, WORLDS)
    q[:, 2] = rng.uniform(0.3, 0.6, WORLDS)
    cost = ts.compile(lambda q, v, u: q[2] + v @ v + np.sin(u[0]), 19, 18, 12)
    each = {"controls": rng.normal(size=(WORLDS, 6, 12)).repeat(70, axis=1), "q": q, "v": rng.normal(size=(WORLDS, 18))}
    return (
        scene,
        each | {"friction": rng.uniform(0, 2, WORLDS), "mass_scale": rng.uniform(1, 2, WORLDS)},
        {"cost": cost},
    )


def thrown(*bodies):
    rng, scene = np.random.default_rng(1), ts.Scene(body=[GROUND | {"restitution": 0.7}, *bodies])
    q = np.tile(ts.Simulation(scene).q, (WORLDS, 1))
    q[:, 3:7] = rng.normal(size=(WORLDS, 4))
    each = {"q": q, "v": 3 * rng.normal(size=(WORLDS, 6 * len(bodies))), "mass_scale": rng.uniform(1, 2, WORLDS)}
    return scene, each, {"steps": 700}


def compound(folder):
    file = write_obj(folder / "slab.obj", box_corners((0.3, 0.1, 0.05)), BOX_FACES)
    parts = [{"shape": "mesh", "file": file}, {"shape": "cylinder", "radius": 0.05, "length": 0.2}]
    return thrown({"name": "it", "mass": 1, "position": (0, 0, 0.3), "part": parts})


CASES = {
    "quadrupeds": lambda _: quadrupeds(),
    "bouncing compounds": compound,
    "bodies that meet": lambda _: thrown(box(position=(0, 0, 0.3)), ball(position=(0, 0, 0.6))),
    "general": lambda _: thrown(*(ball(f"ball{k}", position=(k % 6 / 3, k // 6 / 3, 0.3)) for k in range(36))),
}


@pytest.mark.parametrize("case", CASES)
def test_a_world_has_the_same_bits_alone_in_any_batch_and_on_threads(case, tmp_path):
    scene, each, common = CASES[case](tmp_path)

    def run(worlds, threads):
        ts.set_threads(threads)
        return ts.rollout(scene, contact_forces=True, **common, **{name: rows[worlds] for name, rows in each.items()})

    whole = run(slice(None), 1)
    assert whole.path == ("general" if case == "general" else "lanes")
    assert not whole.diverged.any()
    assert whole.contact_forces["ground"].any(axis=(1, 2)).sum() > WORLDS / 2
    for worlds, threads in [(np.arange(WORLDS), 3), (np.array([9, 2, 2, 5, 0]), 1), *(([k], 1) for k in range(WORLDS))]:
        for found, expected in zip(bits(run(worlds, threads)), bits(whole), strict=True):
            np.testing.assert_array_equal(found, expected.reshape(WORLDS, -1)[worlds].reshape(found.shape))


@pytest.fixture(params=["lanes", "general"])
def pendulum(request, monkeypatch):
    take_path(request.param, monkeypatch)
    obstacle = [box(position=(9, 0, 0), fixed=True)] if request.param == "general" else []
    builder = ts.ModelBuilder()
    builder.add_link("bob", mass=1, com=(0, 0, -1), shapes=[ts.Sphere(0.1)])
    builder.add_joint("pivot", "continuous", "world", "bob", axis=(0, 1, 0))
    return ts.Scene(robot=[{"name": "r", "model": builder.build()}], body=obstacle)


def test_keeping_fewer_rows_and_summing_a_cost(pendulum):
    rng = np.random.default_rng(0)
    controls, goal, weight = rng.normal(size=(2, 3, 30_001, 1)), rng.normal(size=(3, 1, 1)), rng.random(30_001)
    cost = ts.compile(lambda q, v, u, goal, weight: weight * (q - goal) @ (q - goal) + u @ v, 1, 1, 1, 1, ())
    whole = ts.rollout(pendulum, controls)
    expected = (weight * (whole.q - goal)[..., 0] ** 2 + (controls * whole.v)[..., 0]).sum(axis=-1)
    for keep, rows in ((7, slice(6, None, 7)), ("last", [-1]), (40_000, [])):
        for options in ({}, {"cost": cost, "cost_inputs": {"goal": goal, "weight": weight}}):
            out = ts.rollout(pendulum, controls, keep=keep, **options)
            np.testing.assert_array_equal(out.q, whole.q[:, :, rows])
            np.testing.assert_array_equal(out.v, whole.v[:, :, rows])
            np.testing.assert_allclose(out.time, np.arange(1, 30_002)[rows] * 1e-3)
        np.testing.assert_allclose(out.cost, expected, rtol=1e-10)


def test_a_world_that_diverges_is_flagged_and_leaves_the_others_alone(pendulum):
    controls, cost = np.ones((5, 20, 1)), ts.compile(lambda q, v, u: v @ v, 1, 1, 1)
    calm = ts.rollout(pendulum, controls, cost=cost)
    controls[1, 10], controls[4, 0] = 1e300, -1e15
    out = ts.rollout(pendulum, controls, cost=cost)
    assert out.diverged.tolist() == np.isinf(out.cost).tolist() == [False, True, False, False, True]
    np.testing.assert_array_equal(out.q[[0, 2, 3]], calm.q[[0, 2, 3]])
    np.testing.assert_array_equal(out.cost[[0, 2, 3]], calm.cost[[0, 2, 3]])
    np.testing.assert_array_equal(out.v[1], calm.v[1, np.minimum(np.arange(20), 9)])
    assert not out.v[4].any()


def rail(**drive):
    builder = ts.ModelBuilder()
    builder.add_link("block", mass=1)
    builder.add_joint("rail", "prismatic", "world", "block", **drive)
    return builder.build()


def test_a_neighbour_that_takes_its_step_again_rescues_no_world():
    """Both motors are first taken to be saturated. That flings the light block too fast, and the heavy one too far."""
    scene = ts.Scene(robot=[{"name": "r", "model": rail(effort=1e13), "kp": 1e15}])
    assert ts.rollout(scene, [[1]], mass_scale=1).diverged
    assert ts.rollout(scene, [[1]], mass_scale=[1, 100]).diverged.tolist() == [True, False]


def test_a_cost_without_a_value_is_an_error_only_in_a_world_that_does_not_diverge():
    scene, cost = ts.Scene.from_model(rail()), ts.compile(lambda q, v, u: np.exp(v[0]), 1, 1, 1)
    controls = np.zeros((64, 3000, 1))
    controls[5] = 1e9
    costs = ts.rollout(scene, controls, cost=cost).cost
    np.testing.assert_array_equal(costs, np.where(np.arange(64) == 5, np.inf, 3000))
    with pytest.raises(ts.TorsorError, match=r"in the cost \(batch row 5\): a result is not finite: .*torsor.where"):
        ts.rollout(scene, controls[:, :10], cost=cost)


class Pickling(concurrent.futures.Executor):
    largest = 0

    def submit(self, function, *arguments):
        sent, future = pickle.dumps(arguments), concurrent.futures.Future()
        self.largest = max(self.largest, len(sent))
        future.set_result(function(*pickle.loads(sent)))
        return future


def test_what_is_the_same_for_all_worlds_or_steps_is_sent_once():
    cost, forces = ts.compile(lambda q, v, u, weight: weight * u[0], 1, 1, 1, ()), np.arange(20.0)
    controls, executor = np.broadcast_to(forces[:, None, None], (20, 10_000, 1)), Pickling()
    out = ts.rollout(rail(), controls, keep="last", cost=cost, cost_inputs={"weight": 2}, executor=executor)
    np.testing.assert_allclose(out.v.ravel(), 10 * forces, rtol=1e-12)
    np.testing.assert_array_equal(out.cost, 20_000 * forces)
    assert executor.largest < 20_000


def test_empty_batches_and_strided_controls(pendulum):
    assert ts.rollout(pendulum, np.zeros((0, 5, 1))).q.shape == (0, 5, 1)
    assert ts.rollout(pendulum, np.zeros((3, 0, 1))).q.shape == (3, 0, 1)
    controls = np.arange(60).reshape(1, 20, 3).T[::-1]
    np.testing.assert_array_equal(ts.rollout(pendulum, controls).q, ts.rollout(pendulum, controls.tolist()).q)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"controls": np.zeros((4, 10, 3))}, r"\(worlds, steps, 2\), one for each of 'robot/"),
        ({"controls": [[[0, 0]], [[0, np.nan]]]}, r"controls\[1\] is nan \(batch row \(1, 0\)\)"),
        ({"controls": np.zeros((4, 10, 2)), "q": np.zeros((3, 2))}, r"controls has \(4,\), q has \(3,\)"),
        ({"controls": np.zeros((10, 2)), "steps": 5}, "give only one"),
        ({"controls": np.zeros((10, 2)), "steps": np.ones(2)}, "steps must be a whole number"),
        ({"friction": -1}, "friction must be at least 0"),
        ({"friction": 1e200}, "friction must be at most"),
        ({"mass_scale": 1e-320}, "mass_scale must be positive, and at least"),
        ({"cost_inputs": np.ones(2)}, "no cost"),
        ({"worlds_per_task": 8}, "no executor"),
        ({"mass_scale": {"robot": 0}}, "must be positive"),
        ({"mass_scale": {"robt": 1}}, "did you mean 'robot'"),
        ({"payload": 1}, "dictionary of masses by link"),
        ({"keep": "first"}, 'keep, if not "last"'),
        ({"contact_forces": ["foot"]}, "unknown body or link"),
        ({"cost": lambda q, v, u: 0}, r"torsor.compile\(f, 2, 2, 2\)"),
        ({"executor": 4}, "get_executor"),
        ({"steps": 10**13}, "raise keep"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.rollout(ts.examples.load("double_pendulum"), **arguments)


def test_a_singular_robot_is_refused():
    model = massless_wrist()
    with pytest.raises(ts.SingularError, match="joint 'wrist'"):
        ts.rollout(model, steps=2)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_a_long_rollout():
    model = ts.examples.load("double_pendulum")
    ts.rollout(model, steps=1)
    threading.Timer(0.1, signal.raise_signal, (signal.SIGINT,)).start()
    with pytest.raises(KeyboardInterrupt):
        ts.rollout(model, steps=10**7, q=np.ones((64, 2)), keep="last")


def test_worker_processes_need_no_mesh_file(tmp_path):
    scene, each, common = compound(tmp_path)
    local = ts.rollout(scene, contact_forces=True, **each, **common)
    (tmp_path / "slab.obj").unlink()
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        shared = ts.rollout(scene, contact_forces=True, **each, **common, executor=pool, worlds_per_task=3)
    for found, expected in zip(bits(shared), bits(local), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_rollout_keeps_nothing_of_the_one_before():
    scene = ts.examples.scene("quadruped_landing")
    controls = np.random.default_rng(0).normal(0, 0.3, (5, 300, 12))
    plain, heavy = {}, {"mass_scale": np.linspace(1.1, 1.5, 5), "friction": np.linspace(0.1, 0.3, 5)}
    lighter = {name: values / 2 for name, values in heavy.items()}
    for varied in (heavy, lighter, plain, plain):
        fresh = ts.rollout(ts.examples.scene("quadruped_landing"), controls, **varied)
        np.testing.assert_array_equal(ts.rollout(scene, controls, **varied).q, fresh.q)
    given = weakref.ref(controls)
    del controls
    assert given() is None
