"""A sample of the sweep of MJCF models, and that its checks can fail."""

import pytest

import torsor as ts
from tests.support.mjcf_models import compiled, model_path, written
from tests.support.robots import load_quietly
from tests.sweep.mjcf import check_mjcf, compare
from tests.sweep.verdict import Verdict

COMPARED = [
    "go1",
    "shadow",
    "humanoid",
    "gymnasium/envs/mujoco/assets/swimmer.xml",
    "mujoco/mjx/test_data/pendula.xml",
    "mujoco/mjx/test_data/constraints.xml",
    "mujoco/mjx/test_data/tendon/armature.xml",
    "mujoco/mjx/test_data/actuator/arm26.xml",
    "mujoco_warp/test_data/tendon/pulley_wrap.xml",
    "mujoco_warp/test_data/actuation/muscle.xml",
]


@pytest.mark.parametrize("name", COMPARED)
def test_a_real_model_agrees_with_mujoco(name):
    assert compare(load_quietly(path := model_path(name)), path, compiled(path)) == Verdict("agrees with MuJoCo")


def test_a_real_model_runs():
    verdicts = check_mjcf(path := model_path("hopper"), compiled(path))
    assert [each.kind for each in verdicts] == ["MJCF loads", "agrees with MuJoCo", "runs under random controls"]


def test_flex_is_refused_by_feature():
    (verdict,) = check_mjcf(path := model_path("mujoco_warp/test_data/flex/rope.xml"), compiled(path))
    assert verdict == Verdict("MJCF is refused by feature", "deformable bodies (flex)")


def test_a_difference_from_mujoco_is_a_failure(tmp_path):
    path = written(tmp_path, '<worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>')
    assert compare(ts.load(path).with_armature("j", 0.001), path, compiled(path)).failed


@pytest.mark.parametrize(
    ("inertial", "fails"), [("", False), ('<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>', True)]
)
def test_only_an_inertia_from_a_mesh_is_held_to_less(tmp_path, inertial, fails):
    mesh = '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>'
    body = f'<body><joint name="j"/><geom type="mesh" mesh="m" mass="10"/>{inertial}</body>'
    path = written(tmp_path, f"{mesh}<worldbody>{body}</worldbody>")
    assert compare(ts.load(path).with_armature("j", 1e-6), path, compiled(path)).failed == fails
