"""NVIDIA's assembler takes the PTX, and no rounding in it is left to the driver."""

import importlib.metadata
import re
import subprocess

import numpy as np
import pytest

import torsor as ts
from tests.gpu.test_rollouts import with_every_unit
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
