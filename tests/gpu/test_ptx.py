"""NVIDIA's assembler takes the PTX, no rounding in it is left to the driver, and it does what the CPU's code does."""

import importlib.metadata
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import torsor as ts
from tests.gpu.test_rollouts import with_every_unit
from tests.gpu.test_worlds import assert_alike
from tests.support import ptx
from tests.support.cuda import Foreign
from tests.support.robots import load_robot
from torsor.compiler.cuda import code, elementwise, functions
from torsor.compiler.cuda.image import Image
from torsor.compiler.ir.layout import Format
from torsor.simulation.sensors.plan import SensorPlan
from torsor.simulation.step.run import STEP, hold, run
from torsor.simulation.worlds.device_batch import DeviceBatch
from torsor.simulation.worlds.stage import Stage

SINGLE = Format(1, 4)


@pytest.fixture
def assemble(tmp_path):
    """Gives the bytes of local memory that a thread needs. At its quickest setting ptxas needs more than the driver."""
    try:
        (ptxas,) = (file.locate() for file in importlib.metadata.files("nvidia-cuda-nvcc") if file.stem == "ptxas")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("there is no ptxas for this platform")

    def assembled(image, architecture):
        text = image.decode()
        assert not re.findall(r"\b(?:add|sub|mul|mad)\.f(?:32|64)", text), "the driver could fuse these"
        assert not re.findall(r"\.(?:approx|ftz|full)\b|\.extern|\.callprototype", text)
        assert not re.findall(r"\b(?:ld|st)\.(?!global|param)", text), "a generic address"
        (path := tmp_path / "module.ptx").write_bytes(image)
        command = [ptxas, "-v", "--Ofast-compile=max", f"-arch={architecture}", path, "-o", tmp_path / "module.cubin"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, re.findall(".*warning.*", done.stderr)) == (0, []), done.stderr[-2000:]
        return max(map(int, re.findall(r"(\d+) bytes (?:cumulative stack size|stack frame)", done.stderr)))

    return assembled


@pytest.mark.parametrize(("robot", "architecture", "most"), [("a1", "sm_75", 16_000), ("g1", "sm_90", 64_000)])
def test_a_robot_needs_little_local_memory(assemble, monkeypatch, robot, architecture, most):
    monkeypatch.setenv("TORSOR_CHECKED", "0")
    stage = Stage.of(ts.Scene(robot=[{"name": robot, "model": load_robot(robot)}]))
    kernels = [each for each in stage.robots[0].kernels(collides=True) if each is not None]
    assert 0 < assemble(code.link(STEP.entries[hold], kernels, SINGLE).image, architecture) < most


def test_every_unit_links(assemble, monkeypatch, tmp_path):
    batch = DeviceBatch(Stage.of(with_every_unit(tmp_path)), 1, 4, (), device=None)
    batch.use_sensors(SensorPlan.of(batch.stage))
    callees = Image(batch.plans[0], batch.memory, []).callees
    assert sum(hasattr(each, "unit") for each in callees) >= 3
    monkeypatch.setenv("TORSOR_CHECKED", "0")
    assemble(code.link(STEP.entries[run], callees, SINGLE).image, "sm_75")


@pytest.mark.skipif(not shutil.which("cc") or sys.platform == "win32", reason="there is no C compiler")
@pytest.mark.filterwarnings("ignore:the contact solver did not converge")
def test_the_ptx_itself_has_the_bits_of_the_cpu(scene, monkeypatch, tmp_path):
    """Of the build that users run, and in float32, where records mix reals of 4 bytes with integers of 8."""
    stand_in, rng, start = ptx.install(monkeypatch, tmp_path), np.random.default_rng(0), ts.Simulation(scene)
    found, expected = (ts.Worlds(scene, 3, dtype="float32", device=device) for device in ("cuda", "cpu"))
    monkeypatch.setenv("TORSOR_CHECKED", "0")  # the device's code is compiled at its first step
    for controls in start.controls + rng.normal(0, 0.6, (20, 3, 12)):
        mask, v = rng.random(3) < 0.1, rng.normal(size=(3, 24))
        found.reset(mask, v=Foreign(v))
        expected.reset(mask, v=v)
        for worlds in (found, expected):
            worlds.step(controls, 10)
        assert_alike(found, expected)
    stand_in.check_fences()


def test_functions_and_the_small_kernels(assemble):
    function = ts.compile(lambda x, y: np.sin(x) * np.exp(y) / np.sqrt(x) + np.arctan2(y, np.log(x)), (), ())
    for real_bytes, architecture in ((4, "sm_75"), (8, "sm_90")):
        assemble(functions.image_of(function._kernel, real_bytes), architecture)
    named = [value for name, value in vars(elementwise).items() if re.fullmatch("[A-Z][A-Z_]*", name)]
    kernels = [
        each
        for value in named
        if not isinstance(value, int)
        for each in (value.values() if isinstance(value, dict) else [value])
    ]
    assert len(kernels) > 15
    for lines in kernels:
        assemble(code.joined([], elementwise.module_for(6, lines)), "sm_75")
