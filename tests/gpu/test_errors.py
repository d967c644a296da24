"""What can be wrong with the driver, the device and its arrays. All of it is played by the stand-in."""

import multiprocessing
import os

import numpy as np
import pytest

import torsor as ts
from tests.support import cuda
from tests.support.cuda import Foreign
from tests.support.scenery import ball
from torsor.compiler.cuda import driver


def on_gpu(scene, count=2, device="cuda"):
    return ts.Worlds(scene, count, dtype="float32", device=device)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"version": 10020}, r"is for CUDA 10\.2, and CUDA 11\.0 is needed; update it"),
        ({"devices": 0}, "finds no GPU"),
        ({"capability": (6, 1)}, r"compute capability 6\.1, and 7\.5 is needed"),
        ({"memory": 10_000}, "too little free memory; use fewer worlds"),
    ],
)
def test_a_driver_or_a_device_that_cannot_serve(scene, monkeypatch, facts, message):
    cuda.install(monkeypatch, cuda.StandIn(**facts))
    for call in (lambda: on_gpu(scene), lambda: ts.rollout(scene, steps=1, dtype="float32", device="cuda")):
        with pytest.raises(ts.TorsorError, match=message):
            call()


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [("cuInit", 3, "cannot start.* forked"), ("cuLaunchKernel", 702, "fewer steps"), ("cuModuleLoadData", 221, "_221")],
)
def test_a_failure_of_the_driver_is_explained(scene, stand_in, call, status, message):
    setattr(stand_in, call, lambda *_: status)
    with pytest.raises(ts.TorsorError, match=message):
        on_gpu(scene).step()


def test_no_driver(scene, stand_in, monkeypatch):
    def missing():
        raise OSError("libcuda.so.1: cannot open shared object file")

    monkeypatch.setattr(driver, "load_library", missing)
    with pytest.raises(ts.TorsorError, match=r'driver was not found.*install it, or use device="cpu"'):
        on_gpu(scene)


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", 0, None, "cuda:2"])
def test_a_device_that_does_not_exist(scene, stand_in, device):
    with pytest.raises(ts.TorsorError, match=r'device must be "cpu", "cuda"|no device cuda:2; .* finds 2'):
        on_gpu(scene, device=device)


def test_worlds_that_run_out_of_memory_lose_nothing(scene, stand_in):
    found, expected = on_gpu(scene), ts.Worlds(scene, 2, dtype="float32")
    found.step(n=5)
    stand_in.memory, controls = stand_in.in_use + 2000, np.full(12, 2.0)
    with pytest.raises(ts.TorsorError, match="too little free memory"):
        found.step(controls, 300)
    stand_in.memory = 1 << 30
    found.step(controls, 300)
    expected.step(n=5)
    expected.step(controls, 300)
    np.testing.assert_array_equal(found.q, expected.q)


class NeedsGradient:
    @property
    def __cuda_array_interface__(self):
        raise RuntimeError("Can't get __cuda_array_interface__ on Variable that requires grad")


def test_arrays_of_the_wrong_type_device_shape_or_value_change_nothing(scene, stand_in):
    worlds, good = on_gpu(scene), np.zeros((2, 12), np.float32)
    wrong = {
        "must hold float32 on the GPU, as the worlds do, but it holds float64": Foreign(good.astype(float)),
        "must hold float32 or float64 on the GPU.* holds float16": Foreign(good.astype(np.float16)),
        "is on cuda:1, but must be on cuda:0": Foreign(good, device=1),
        r"must have shape \(\.\.\., 12\)": Foreign(good[:, 1:]),
        "a row for each world": Foreign(np.zeros((3, 12), np.float32)),
        r"controls\[4\] is inf \(batch row 1\)": Foreign(np.where(np.arange(24).reshape(2, 12) == 16, np.inf, good)),
        "does not know its address": Foreign(good, data=(good.ctypes.data, False)),
        "requires grad": NeedsGradient(),
    }
    for message, controls in wrong.items():
        with pytest.raises(ts.TorsorError, match=message):
            worlds.step(controls)
    for mask in (Foreign(np.ones(2, np.int64)), Foreign(np.ones(3, bool)), np.ones(3, bool)):
        with pytest.raises(ts.TorsorError, match="mask must be None or 2 bools"):
            worlds.reset(mask)
    assert not np.asarray(worlds.time).any()
    with pytest.raises(ts.TorsorError, match="controls is on a GPU, and is needed on the host here"):
        ts.rollout(scene, Foreign(good), device="cuda")
    model = ts.examples.load("double_pendulum")
    with pytest.raises(ts.TorsorError, match="dq holds float64, and q float32"):
        ts.integrate(model, Foreign(good[0, :2]), Foreign(np.zeros(2)))
    with pytest.raises(ts.TorsorError, match="dq is on cuda:1, but must be on cuda:0"):
        ts.integrate(model, Foreign(np.zeros(2)), Foreign(np.zeros(2), device=1))
    with pytest.raises(ts.TorsorError, match="out must be on cuda:0"):
        ts.integrate(model, Foreign(np.zeros(2)), np.zeros(2), out=np.zeros(2))


def test_a_second_device(stand_in):
    worlds = on_gpu(ts.Scene(body=[ball()]), device="cuda:1")
    worlds.step(n=3)
    assert worlds.v.device == "cuda:1"
    assert np.asarray(worlds.v)[0, 5] == pytest.approx(-9.81 * 0.003)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_use_after_a_fork(stand_in):
    worlds, context = on_gpu(ts.Scene(body=[ball()])), multiprocessing.get_context("fork")
    messages = context.SimpleQueue()

    def child():
        for call in (worlds.step, lambda: on_gpu(worlds.scene)):
            try:
                messages.put(call())
            except ts.TorsorError as error:
                messages.put(str(error))

    process = context.Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert all('get_context("spawn")' in messages.get() for _ in range(2))
    worlds.step()
