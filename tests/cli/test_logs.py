"""Logs as loggers and their exporters write them. A wheel of inertia 2 turns as sin 2t, so its peak torque is 8 N m."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.analysis.moves import sines
from tests.support.robots import robot_path

TIME = np.arange(500) / 125
Q, V, A = np.sin(2 * TIME), 2 * np.cos(2 * TIME), -4 * np.sin(2 * TIME)
EPOCH = 1_700_000_000
INERTIAL = '<inertial><mass value="1"/><inertia ixx="2" iyy="2" izz="2"/></inertial>'
WHEEL = """<link name="{0}_wheel">{1}</link>
<joint name="{0}" type="continuous"><parent link="base"/><child link="{0}_wheel"/><axis xyz="0 0 1"/></joint>"""


@pytest.fixture(autouse=True)
def _robots(torsor):
    for file, joints in (("one.urdf", ["pan"]), ("two.urdf", ["pan", "grip"])):
        wheels = "".join(WHEEL.format(joint, INERTIAL) for joint in joints)
        Path(file).write_text(f'<robot name="wheels"><link name="base"/>{wheels}</robot>')


def rows(*columns, delimiter=","):
    return [delimiter.join(map(str, row)) for row in zip(*columns, strict=True)]


def run(torsor, lines, options="", robot="one.urdf", command="torques"):
    Path("log.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return torsor(f"{command} {robot} log.csv --json {options}")


def peaks(result):
    assert result.status == 0, result.err
    return [load["peak_torque"] for load in json.loads(result.out)["joints"].values()]


def test_lines_that_are_set_aside_are_named(torsor):
    body = rows(TIME, Q.round(6))
    body[100], body[200], body[300] = f"{TIME[100]},0", f"{TIME[200] + 0.006},{Q[200]:.6f}", f"{TIME[300]},nan"
    body[350], body[400] = f"{TIME[350]},1.79e308", f"{TIME[400]},999"
    result = run(torsor, ["Run 7", "time,pan", *body[:50], *body[49:]], "--out tau.csv")
    assert peaks(result) == pytest.approx([8], rel=0.01)
    named = {entry["line"]: entry["reason"] for entry in json.loads(result.out)["set_aside"]}
    assert list(named) == [53, 104, 204, 304, 354, 404]
    assert "log.csv, lines 104, 404: set aside: an outlier in 'pan'" in result.err
    assert "log.csv, lines 304, 354: set aside: a value is missing" in result.err
    time, tau = np.loadtxt("tau.csv", delimiter=",", skiprows=1).T
    assert_allclose(np.delete(tau, 50), np.delete(-8 * np.sin(2 * time), 50), atol=0.1)
    assert "6 rows were set aside" in torsor("torques one.urdf log.csv").out
    assert "line 53: time stands still" in torsor("torques one.urdf log.csv --keep-rows").err


def test_stamps_rounded_to_hundredths(torsor):
    result = run(torsor, ["time,pan", *rows(TIME.round(2), Q.round(5))])
    assert peaks(result) == pytest.approx([8], rel=0.01)
    assert "even clock of 125 Hz" in result.err


def test_two_runs_in_one_file_are_refused_by_line(torsor):
    result = run(torsor, ["time,pan", *rows(TIME, Q), "time,pan", *rows(TIME, 2 * Q + 1)])
    assert (result.status, "line 503: time runs backwards from 3.992 to 0.0" in result.err) == (2, True)


def plotjuggler(*topics):
    """A row for each message, in which other topics' cells are empty. A topic is its times and its series by name."""
    names = sorted(name for _, series in topics for name in series)
    messages = [
        (time, [f"{series[name][k]:.9f}" if name in series else "" for name in names])
        for times, series in topics
        for k, time in enumerate(times)
    ]
    return [",".join(["__time", *names]), *(",".join([f"{EPOCH + t:.6f}", *cells]) for t, cells in sorted(messages))]


def joint_state(joint, q, v, a, topic="/joint_states"):
    return {f"{topic}/{joint}/position": q, f"{topic}/{joint}/velocity": v, f"{topic}/{joint}/effort": 3 * a}


def test_plotjuggler(torsor):
    arrival = TIME + np.random.default_rng(0).uniform(0, 0.004, len(TIME))
    measured = joint_state("pan", Q, V, A) | {"/joint_states/header/stamp": EPOCH + TIME}
    others = (TIME[::3] + 0.001, {"/imu/x": Q}), (TIME + 0.0045, joint_state("pan", 2 * Q, 2 * V, A, "/command"))
    lines = plotjuggler((arrival, measured), *others)
    result = run(torsor, lines)
    assert (peaks(result), result.err) == (pytest.approx([8], rel=1e-3), "")
    assert json.loads(result.out)["rows"] == len(TIME)
    assert peaks(run(torsor, lines, "--column pan=/command/pan/position")) == pytest.approx([16], rel=1e-3)
    fit = json.loads(run(torsor, lines, "--keep-rotors", command="identify").out)
    assert fit["base_parameters"]["pan_wheel.Izz"]["value"] == pytest.approx(3, rel=1e-3)


def test_plotjuggler_with_joints_in_separate_messages(torsor):
    slow = TIME[::5] + 0.003
    grip = joint_state("grip", np.sin(slow), np.cos(slow), 0 * slow, "/hand/joint_states")
    result = run(torsor, plotjuggler((TIME, joint_state("pan", Q, V, A)), (slow, grip)), robot="two.urdf")
    assert peaks(result) == pytest.approx([8, 2], rel=0.02)


def test_plotjuggler_with_a_choice_of_topics(torsor):
    result = run(torsor, plotjuggler((TIME, joint_state("pan", Q, V, A, "/a") | joint_state("pan", Q, V, A, "/b"))))
    assert "--column pan=/a/pan/position" in result.err


def rostopic(messages, arrays=("position", "velocity", "effort")):
    """A message is its time, and the arrays' values by joint. The header is made from the first."""
    fields = [f"field.{array}{k}" for array in ("name", *arrays) for k in range(len(messages[0][1]))]
    lines = [",".join(["%time,field.header.seq,field.header.stamp,field.header.frame_id", *fields])]
    for k, (time, joints) in enumerate(messages):
        stamp, numbers = EPOCH * 10**9 + round(time * 1e9), np.array(list(joints.values())).T.ravel()
        lines.append(",".join(map(str, [stamp + 700_000 * (k % 5), k, stamp, "", *joints, *numbers])))
    return lines


def test_rostopic_with_joints_in_any_order(torsor):
    states = [
        [("pan", (q, v, 0)), ("grip", (q / 2, v / 2, 0)), ("other", (0, 0, 0))] for q, v in zip(Q, V, strict=True)
    ]
    messages = [(t, dict(state[:: 1 if t < 2 else -1])) for t, state in zip(TIME, states, strict=True)]
    result = run(torsor, rostopic(messages), robot="two.urdf")
    assert (peaks(result), result.err) == (pytest.approx([8, 4], rel=1e-3), "")


def test_rostopic_with_two_publishers(torsor):
    arm = [(t, {"pan": (q, v, 0), "other": (0, 0, 0)}) for t, q, v in zip(TIME, Q, V, strict=True)]
    hand = [(t, {"grip": (np.sin(t),)}) for t in TIME[::5] - 0.003]
    lines = rostopic(sorted(arm + hand, key=lambda message: message[0]), ["position"])
    assert peaks(run(torsor, lines, robot="two.urdf")) == pytest.approx([8, 2], rel=0.02)


def test_rostopic_after_a_spreadsheet(torsor):
    cells = [
        line.split(",") for line in rostopic([(t, {"pan": (q, v, 0)}) for t, q, v in zip(TIME, Q, V, strict=True)])
    ]
    cells[0], cells[50][5], cells[70][4] = [f'"{name.upper()}"' for name in cells[0]], "", "pam"
    result = run(torsor, [",".join(["checked", *row[::-1]]) for row in cells])
    assert peaks(result) == pytest.approx([8], rel=1e-3)
    assert "line 51: set aside: a value is missing" in result.err
    assert "line 71: only this row has the joint 'pam'" in result.err


def test_velocities_that_a_driver_leaves_at_zero(torsor):
    result = run(torsor, rostopic([(t, {"pan": (q, 0, 0)}) for t, q in zip(TIME, Q, strict=True)]))
    assert peaks(result) == pytest.approx([8], rel=0.01)
    assert "zero throughout; it is left out" in result.err


@pytest.mark.parametrize("delimiter", " ,")
@pytest.mark.parametrize("lock", ["", "--lock shoulder_lift_joint=0"])
def test_rtde(torsor, delimiter, lock):
    Path("ur5.urdf").write_bytes(robot_path("ur5").read_bytes())
    q, v, a = (x * [1, 0, 1, 1, 1, 1] for x in sines(TIME, 6, 0))
    model = ts.load("ur5.urdf")
    tau = np.abs(ts.inverse_dynamics(model, q, v, a) + ts.joint_friction(model, v)).max(axis=0)
    header = ["timestamp", *(f"{field}_{k}" for field in ("target_q", "actual_q", "actual_qd") for k in range(6))]
    lines = [delimiter.join(header), *rows(8123.456 + TIME, *(0 * q).T, *q.T, *v.T, delimiter=delimiter)]
    assert peaks(run(torsor, lines, lock, "ur5.urdf")) == pytest.approx(np.delete(tau, [1] if lock else []), rel=1e-3)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("Zeit [ms],Achse 1 [deg],pan", "--column time=Zeit --column pan=achse_1"),
        ("ms,q[0],q[1]", "--column time=ms[ms] --column pan=q[0][deg]"),
    ],
)
def test_columns_can_be_named(torsor, header, options):
    result = run(torsor, ["Export", header, *rows(1000 * TIME, np.degrees(Q), 0 * Q)], options)
    assert (peaks(result), result.err) == (pytest.approx([8], rel=1e-3), "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--column pan=HEADER"),
        ("--column pan", "takes JOINT=HEADER"),
        ("--column pam=angle", "did you mean 'pan'"),
        ("--column pan=angel", "line 1: unknown header 'angel'; did you mean 'angle'"),
        ("--column pan=angle --column pan=time", "twice"),
        ("--column pan=angle --column pan.v=angle", "two meanings"),
    ],
)
def test_columns_that_are_named_wrongly(torsor, options, message):
    result = run(torsor, ["time,angle", *rows(TIME, Q)], options)
    assert (result.status, message in result.err) == (2, True)


@pytest.mark.parametrize(
    "top",
    [
        ["ms,deg", "time,pan"],
        ["Run 7", "[ms],[°]", "", "time,pan"],
        ["# ms, deg", "time,pan"],
        ["# units: ms deg", "# time,pan"],
        ["time,pan", "# ms,deg"],
        ["time,pan", "# bench 2, cold", "% (ms), (degrees)"],
        ["time [ms],pan", "ms,deg"],
    ],
)
def test_a_row_of_units_anywhere_above_the_numbers(torsor, top):
    result = run(torsor, [*top, *rows(1000 * TIME, np.degrees(Q) / 20)])
    assert (peaks(result), result.err) == (pytest.approx([8 / 20], rel=1e-3), "")


def test_units_in_prose_or_in_conflict_are_not_passed_over(torsor):
    assert "line 1: this line speaks of degrees" in run(torsor, ["# angles in degrees", "time,pan", *rows(TIME, Q)]).err
    assert run(torsor, ["# every 8 ms, in the lab at 20 °C", "time,pan", *rows(TIME, Q)]).err == ""
    assert "line 1: this row puts 'pan [rad]' in deg" in run(torsor, ["s,deg", "time,pan [rad]", *rows(TIME, Q)]).err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (["990,0", '"1,000",1', '"1,010",2'], "line 3: '1,000' may be 1000 or 1"),
        (['"1,010",0', '"1,020",1', '"1,030",2'], "line 2: '1,010' may be 1010 or 1.01"),
        (["990;0", "1.000;1", "1.010;2"], "line 3: '1.000' may be 1000 or 1"),
        (["990;0", "1 000;1", "1 010;2"], "without thousands separators"),
    ],
)
def test_a_mark_that_may_separate_thousands_is_refused(torsor, body, message):
    result = run(torsor, ["time [ms];pan" if ";" in body[0] else "time [ms],pan", *body])
    assert (result.status, message in result.err) == (2, True)


def test_one_clear_decimal_comma_settles_the_others(torsor):
    assert peaks(run(torsor, ["time;pan", "1,000;0", "2,000;0,5", "3,000;2"])) == pytest.approx([2])


@pytest.mark.parametrize(
    "comment", ["# paused, then resumed", "#0.5,3", '# 12" arm,"cold', "% a,b", "// a,b", "time,pan"]
)
def test_comments_among_the_rows(torsor, comment):
    body = rows(TIME, Q)
    result = run(torsor, ["time,pan", comment, *body[:9], comment, body[9] + "  # here, too", *body[10:], comment])
    assert (peaks(result), result.err) == (pytest.approx([8], rel=1e-3), "")
    assert json.loads(result.out)["rows"] == len(TIME)


def test_a_label_that_starts_with_a_hash_is_no_comment(torsor):
    result = run(torsor, ["run,time,pan", *rows(["#3"] * len(TIME), TIME, Q)])
    assert json.loads(result.out)["rows"] == len(TIME)
