"""Real robots, from the `example-robot-data` package."""

import functools
import sys
import warnings
from importlib import metadata
from pathlib import Path

import pytest

import torsor as ts

ROBOTS = {
    "a1": "a1_description/urdf/a1.urdf",
    "allegro": "allegro_hand_description/urdf/allegro_right_hand.urdf",
    "anymal": "anymal_c_simple_description/urdf/anymal.urdf",
    "baxter": "baxter_description/urdf/baxter.urdf",
    "g1": "g1_description/urdf/g1_29dof_rev_1_0.urdf",
    "go2": "go2_description/urdf/go2.urdf",
    "hyq": "hyq_description/robots/hyq_no_sensors.urdf",
    "kinova": "kinova_description/robots/kinova.urdf",
    "panda": "panda_description/urdf/panda.urdf",
    "solo12": "solo_description/robots/solo12.urdf",
    "talos": "talos_data/robots/talos_reduced.urdf",
    "ur5": "ur_description/urdf/ur5_robot.urdf",
}


@functools.cache
def robots_folder() -> Path:
    """The package has no Python module, so its installation record says where it is."""
    if sys.platform == "win32":
        pytest.skip("PyPI has no example-robot-data for Windows", allow_module_level=True)
    return Path(metadata.distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data/robots"))


def bullet_folder() -> Path:
    """pybullet_data, which has a wheel only for Linux."""
    return Path(pytest.importorskip("pybullet_data").getDataPath())


def robot_path(name: str) -> Path:
    return robots_folder() / ROBOTS[name]


def load_quietly(path: Path, **options) -> ts.Model:
    """A model, without the warnings that other people's files deserve."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ts.TorsorWarning)
        return ts.load(path, **options)


def load_robot(name: str, **options) -> ts.Model:
    return load_quietly(robot_path(name), **options)
