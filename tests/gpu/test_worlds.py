"""`Worlds` on a GPU do all that they do on the CPU, to the bit, and their arrays stay there."""

import ctypes
import gc
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import torsor as ts
from tests.rollouts.test_same_bits import dog, dog_with_actuators
from tests.support.cuda import Foreign
from tests.support.scenery import GROUND, ball, box
from torsor.compiler.cuda import dlpack, resident
from torsor.compiler.cuda.image import Block
from torsor.integrations.gym import VectorEnv

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore:the contact solver did not converge")]

COUNT = 5
READ = ("q", "v", "tau", "time", "residual", "diverged", "unconverged", "actuator_forces", "activations")


def assert_alike(found, expected):
    for name in READ:
        assert isinstance(getattr(found, name), ts.DeviceArray)
        np.testing.assert_array_equal(np.asarray(getattr(found, name)), getattr(expected, name), name, strict=True)
    for name, force in found.contact_forces.items():
        np.testing.assert_array_equal(np.asarray(force), expected.contact_forces[name], name, strict=True)


def random_calls(rng, scene, snapshot, dtype):
    """Each with its keywords."""
    start = ts.Simulation(scene)

    def noise(sigma, *item):
        return rng.normal(0, sigma, (COUNT, *item)).astype(dtype)

    while True:
        mask = rng.random(COUNT) < 0.5
        yield "step", {"controls": (start.controls + noise(0.6, 12)).astype(dtype), "n": 20}
        calls = [
            ("reset", {"mask": mask}),
            ("reset", {"mask": mask}),
            ("reset", {}),
            ("reset", {"mask": mask, "q": start.q + noise(1e-3, 26), "v": noise(0.3, 24)}),
            ("reset", {"mask": mask, "snapshot": snapshot}),
            ("reset", {"mask": mask, "q": (start.q + noise(1e-2, 26)).astype(dtype)}),
            ("set", {"mask": mask, "v": noise(1, 24)}),
            ("set", {"q": start.q + noise(1e-2, 26)[0]}),
            ("set", {"mask": mask, "kp": 30 + noise(3, 12), "mass_scale": {"box": 2 + noise(0.2)}}),
            ("set", {"mask": mask, "friction": {str(rng.choice(["ground", "box", "dog"])): abs(noise(1))}}),
            ("set_force", {"name": str(rng.choice(["box", "dog/trunk"])), "force": noise(10, 3), "torque": (0, 0, 1)}),
            ("step", {"feedforward": noise(2, 12), "n": 7}),
            ("step", {"n": 0}),
        ]
        yield from (calls[k] for k in rng.choice(len(calls), 2))


def as_foreign(value):
    if isinstance(value, dict):
        return {key: as_foreign(each) for key, each in value.items()}
    return Foreign(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize(
    ("dtype", "from_snapshot", "room"), [("float32", False, 16), ("float32", True, 64), ("float64", False, 4096)]
)
def test_any_sequence_of_calls_has_the_bits_of_the_cpu(scene, monkeypatch, dtype, from_snapshot, room):
    monkeypatch.setattr(resident, "FIRST_ROOM", dict.fromkeys((Block.OWN, Block.WORK), room))
    rng, simulation = np.random.default_rng(room), ts.Simulation(scene)
    simulation.step(120)
    snapshot = simulation.snapshot()
    options = {"dtype": dtype, "snapshot": snapshot if from_snapshot else None}
    found, expected = (ts.Worlds(scene, COUNT, device=device, **options) for device in ("cuda", "cpu"))
    for _, (method, keywords) in zip(range(120), random_calls(rng, scene, snapshot, dtype), strict=False):
        getattr(expected, method)(**keywords)
        getattr(found, method)(**(as_foreign(keywords) if rng.random() < 0.5 else keywords))
        if rng.random() < 0.5:
            assert_alike(found, expected)
    assert_alike(found, expected)


def test_a_force_wakes_a_body_and_a_kinematic_one_is_steered():
    tray = box("tray", (1, 1, 0.1), kinematic=True, position=(3, 0, 0.05))
    scene = ts.Scene(body=[GROUND, box(position=(0, 0, 0.1)), tray, ball(position=(3, 0, 0.2))], sleep=True, dt=0.01)
    both = [ts.Worlds(scene, 2, dtype="float32", device=device) for device in ("cuda", "cpu")]
    for worlds in both:
        worlds.step(n=200)
        worlds.set_force("box", [(0, 0, 0), (20, 0, 0)])
        v = np.array(worlds.v)
        v[:, 9] = 0.3
        worlds.set(v=v)
        worlds.step(n=30)
    assert_alike(*both)
    assert both[1].q[1, 0] > 0.1


def test_a_drone_with_actuators():
    builder = ts.ModelBuilder()
    builder.add_link("frame", mass=1, inertia=0.01, shapes=[ts.Box((0.3, 0.3, 0.05))])
    for name, x in (("front", 0.15), ("back", -0.15)):
        site = ts.Site("frame", (x, 0, 0))
        builder.add_actuator(name, site=site, gear=(0, 0, x, 0, 0, 1), activation="exact_filter", time_constant=0.02)
    scene = ts.Scene(
        body=[GROUND], robot=[{"name": "drone", "model": builder.build(floating=True), "position": (0, 0, 0.1)}]
    )
    both = [ts.Worlds(scene, 2, dtype="float32", device=device) for device in ("cuda", "cpu")]
    for worlds in both:
        worlds.step([(6, 5.5), (1, 3)], 300)
    assert_alike(*both)
    np.testing.assert_allclose(both[1].activations, [(6, 5.5), (1, 3)], rtol=1e-4)


def test_stepping_reading_and_resetting_move_next_to_nothing(scene, stand_in):
    count = 64
    worlds = ts.Worlds(scene, count, dtype="float32", device="cuda")
    controls, mask = Foreign(np.zeros((count, 12), np.float32)), Foreign(np.arange(count) % 2 == 0)
    worlds.step(controls)
    before = stand_in.moved
    worlds.reset(mask)
    worlds.step(controls)
    read = [worlds.q, worlds.v, worlds.tau, worlds.diverged, *worlds.contact_forces.values()]
    assert stand_in.moved - before < 16 * count
    assert np.asarray(worlds.time)[:2].tolist() == [0.004, 0.008]
    assert {each.device for each in read} == {"cuda:0"}


def odd_scene():
    """With all that a new state touches: floating bases, activations, a sensor, and a centre of mass off its origin."""
    bodies = [
        GROUND,
        box(size=(0.1, 0.2, 0.3), position=(0, 1, 0.3), com=(0.01, 0.02, 0.03)),
        ball(position=(0, 2, 0.2)),
    ]
    sensors = [{"name": "jolt", "kind": "accelerometer", "frame": "box"}]
    robots = [dog("dog", position=(0, 0, 0.35)), dog_with_actuators()]
    return ts.Scene(body=bodies, robot=robots, sensor=sensors, dt=0.004)


def test_new_states_and_pushes_stay_on_the_device(stand_in):
    count, rng, scene = 32, np.random.default_rng(0), odd_scene()
    found, expected = both = [ts.Worlds(scene, count, dtype="float32", device=device) for device in ("cuda", "cpu")]
    start, kp, scale = ts.Simulation(scene), {"dog": np.arange(count) % 2 * 30.0}, {"box": rng.uniform(1, 2, count)}
    for worlds in both:
        worlds.set(kp=kp, mass_scale=scale)
    for turn in range(3):
        q, v = (np.float32(each + rng.normal(0, 0.02, (count, len(each)))) for each in (start.q, start.v))
        masks, push = rng.random((4, count)) < 0.4, np.float32(rng.normal(0, 20, (count, 3)))
        q[~(masks[0] | masks[2])] = np.nan
        calls = [("reset", masks[0], {"q": q, "v": v}), ("set", masks[1], {"v": v}), ("set", masks[2], {"q": q})]
        for method, first, keywords in [*calls, ("set_force", "box", {"force": push}), ("reset", masks[3], {})]:
            given, before = (as_foreign(first), as_foreign(keywords)), stand_in.moved
            getattr(found, method)(given[0], **given[1])
            assert not turn or stand_in.moved - before < 100, "bytes between the host and the device"
            getattr(expected, method)(first, **keywords)
            assert_alike(found, expected)
            np.testing.assert_array_equal(found.sensors["jolt"], expected.sensors["jolt"])
            for worlds in both:
                worlds.step(start.controls + 0.3 if method == "set_force" else None, 4)
    assert_alike(found, expected)


def test_a_wrong_state_on_the_device_is_refused_and_a_sound_one_revives(scene):
    worlds, q = ts.Worlds(scene, 3, dtype="float32", device="cuda"), np.tile(ts.Simulation(scene).q, (3, 1))
    worlds.set([False, True, False], v=np.full(24, 1e12))
    worlds.step(n=3)
    before, wrong = np.asarray(worlds.q), {r"q\[22\] is inf \(batch row 2\)": np.inf, r"'box'.*no quaternion.*row 2": 0}
    for message, value in wrong.items():
        spoilt = q.copy()
        spoilt[2, 22:] = value
        with pytest.raises(ts.TorsorError, match=message):
            worlds.reset(Foreign(np.array([False, True, True])), Foreign(spoilt))
    np.testing.assert_array_equal(worlds.q, before)
    assert np.asarray(worlds.diverged).tolist() == [False, True, False]
    worlds.set(v=Foreign(np.zeros(24)))
    assert not np.asarray(worlds.diverged).any()


def test_what_is_lent_by_dlpack_lasts_until_it_is_given_back(scene, stand_in, monkeypatch):
    """NumPy plays JAX, which the stand-in's memory allows once the capsule says that it is the host's."""

    def from_dlpack(array):
        capsule = array.__dlpack__(stream=7)
        device = (ctypes.c_int32 * 2).from_address(dlpack._contents(capsule, b"dltensor") + 8)
        assert tuple(device) == array.__dlpack_device__() == (2, 1)
        device[:] = 1, 0
        return np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))

    monkeypatch.setitem(sys.modules, "jax.dlpack", SimpleNamespace(from_dlpack=from_dlpack))
    worlds = ts.Worlds(scene, 3, dtype="float32", device="cuda:1")
    worlds.step(n=20)
    values, q = np.asarray(worlds.q), worlds.q
    whole, part, backward, memory = (
        q.__jax_array__(),
        q[:, 1:].__jax_array__(),
        from_dlpack(q[::-1]),
        weakref.ref(q._owner),
    )
    assert whole.ctypes.data == q.__cuda_array_interface__["data"][0]
    assert (part.flags.c_contiguous, part.ctypes.data % 64, min(backward.strides)) == (True, 0, 4)
    del q
    for _ in range(3):
        worlds.step(n=5)
        assert (np.asarray(worlds.q) != values).any()
    for found, expected in ((whole, values), (part, values[:, 1:]), (backward, values[::-1])):
        np.testing.assert_array_equal(found, expected, strict=True)
    del whole
    assert memory() is None


def test_an_array_that_is_still_being_made_is_waited_for(scene):
    late, worlds = Foreign(np.full(12, np.nan, np.float32)), ts.Worlds(scene, 2, dtype="float32", device="cuda")
    late.block_until_ready = lambda: late.array._device.upload(late.array._port.address, np.zeros(12, np.float32))
    worlds.step(late)
    assert not np.asarray(worlds.diverged).any()


def test_what_is_read_is_contiguous_and_outlives_the_worlds(scene):
    worlds = ts.Worlds(scene, 3, dtype="float32", device="cuda")
    worlds.step(n=100)
    q, force = worlds.q, worlds.contact_forces["ground"]
    values = np.asarray(q), np.asarray(force)
    for array in (q, force):
        interface = array.__cuda_array_interface__
        assert (interface["version"], interface["typestr"], interface["strides"]) == (3, "<f4", None)
    worlds.step(n=10)
    del worlds
    gc.collect()
    ts.Worlds(scene, 3, dtype="float32", device="cuda").step()
    np.testing.assert_array_equal(q, values[0])
    np.testing.assert_array_equal(force, values[1])
    np.testing.assert_array_equal(q[::-1, None, 2:9:3][1], values[0][::-1, None, 2:9:3][1])


def test_an_environment_answers_in_numpy_with_the_bits_of_the_cpu(scene):
    def run(device):
        env = VectorEnv(
            scene,
            4,
            reward=lambda q, v, action, forces: q[:, 2] + forces[:, 0, 2],
            terminated=lambda q, v, forces: q[:, 2] < 0.2,
            randomize=lambda rng: {"friction": rng.uniform(0.3, 1)},
            contact_forces="ground",
            steps_per_action=10,
            max_episode_steps=12,
            dtype="float32",
            device=device,
        )
        env.reset(seed=0)
        return [env.step(action)[:4] for action in np.random.default_rng(0).normal(size=(30, 4, 12))]

    for found, expected in zip(run("cuda"), run("cpu"), strict=True):
        for one, other in zip(found, expected, strict=True):
            assert type(one) is np.ndarray
            np.testing.assert_array_equal(one, other)


def test_far_worlds_are_warned_of():
    with pytest.warns(ts.TorsorWarning, match="m from the origin"):
        ts.Worlds(ts.Scene(body=[ball(position=(500, 0, 0))]), 2, dtype="float32", device="cuda").step()


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_real_libraries_give_and_take_arrays(scene, gpu, library):
    if gpu is not None:
        pytest.skip("it needs a real GPU")
    module = pytest.importorskip(library)
    there = (lambda x: module.as_tensor(x, device="cuda")) if library == "torch" else module.asarray
    controls = np.random.default_rng(0).normal(size=(3, 12)).astype(np.float32)
    found, expected = (ts.Worlds(scene, 3, dtype="float32", device=device) for device in ("cuda", "cpu"))
    found.step(there(controls), 50)
    expected.step(controls, 50)
    taken = there(q := found.q)
    assert taken.__cuda_array_interface__["data"][0] == q.__cuda_array_interface__["data"][0]
    del q
    found.step(n=5)
    assert np.asarray(found.q).tolist() != taken.tolist() == expected.q.tolist()
    assert module.from_dlpack(found.v).tolist() == np.asarray(found.v).tolist()
