"""The commands on MJCF files."""

import json
from pathlib import Path

import pytest

from tests.support.mjcf_models import written
from torsor.view.subjects import viewable_kind

ARM = """<worldbody><body name="arm"><joint name="j" axis="0 -1 0" range="10 90"/>
<geom size=".01" pos=".5 0 0" mass="2" solref=".01 1"/></body></worldbody>
<actuator><motor name="m" joint="j"/></actuator><keyframe><key name="up" qpos="1.5"/></keyframe>"""


@pytest.fixture(autouse=True)
def arm(tmp_path):
    written(tmp_path, ARM, "arm.xml")


def test_check_lists_what_is_read_differently_and_that_is_no_fault(torsor):
    status, out, _ = torsor("check arm.xml --strict")
    assert status == 0
    assert "line 1: joint 'j' is outside its range" in out
    assert "line 2: contact is rigid" in out
    assert "keyframes (1): 'up'" in out


def test_check_gives_each_faults_own_file(torsor, tmp_path):
    written(tmp_path, '\n<asset><mesh file="lost.stl"/></asset>', "assets.xml")
    scene = (
        '<include file="assets.xml"/><include file="arm.xml"/><worldbody><geom type="mesh" mesh="lost"/></worldbody>'
    )
    written(tmp_path, scene, "scene.xml")
    status, out, _ = torsor("check scene.xml --strict --json")
    assert status == 1
    assert [(fault["file"], fault["line"]) for fault in json.loads(out)["faults"]] == [("assets.xml", 2)]
    assert {each["file"] for each in json.loads(out)["differences"]} == {"arm.xml"}


@pytest.mark.parametrize(("start", "angle"), [("--keyframe up", 1.5), ("--keyframe 0", 1.5), ("--joint j=0.7", 0.7)])
def test_simulate_starts_where_it_is_told(torsor, start, angle):
    status, out, _ = torsor(f"simulate arm.xml {start} --duration 0.002 --json")
    assert status == 0
    assert json.loads(out)["robots"]["robot"]["final_q"] == pytest.approx([angle], abs=1e-3)


def test_torques_holds_the_arm_against_gravity(torsor):
    Path("still.csv").write_text("time,j\n" + "".join(f"{k / 100},0\n" for k in range(50)))
    status, out, _ = torsor("torques arm.xml still.csv --json")
    assert status == 0
    assert json.loads(out)["joints"]["j"]["peak_torque"] == pytest.approx(9.81)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check arm.xml --fix --out fixed.xml", "is MJCF"),
        ("identify arm.xml log.csv --out fitted.xml", "is MJCF"),
        ("simulate robot.urdf --keyframe up", "is for MJCF"),
        ("view arm.xml --keyframe up --joint j=1", "whole start"),
    ],
)
def test_options_of_the_other_format_are_refused(torsor, line, message):
    status, _, err = torsor(line)
    assert (status, message in err) == (2, True)


def test_the_viewer_runs_a_file_that_has_a_floor_and_poses_another(tmp_path):
    floor = '<worldbody><geom type="plane" size="1 1 1"/></worldbody>'
    assert viewable_kind(str(written(tmp_path, ARM + floor))) == "scene"
    assert viewable_kind(str(tmp_path / "arm.xml")) == "robot"
