import pytest

import torsor as ts
from tests.rollouts.test_same_bits import dog
from tests.support import cuda
from tests.support.scenery import GROUND, box


@pytest.fixture
def gpu(request):
    """A real GPU where there is one, and otherwise the stand-in for its driver."""
    return None if cuda.real_gpu() else request.getfixturevalue("stand_in")


@pytest.fixture
def stand_in(monkeypatch):
    driver = cuda.install(monkeypatch, cuda.StandIn())
    yield driver
    driver.check_fences()


@pytest.fixture
def scene():
    """A box that falls on a robot that lands."""
    return ts.Scene(body=[GROUND, box(position=(0, 0, 0.8))], robot=[dog("dog", position=(0, 0, 0.45))], dt=0.004)
