"""Scenes from MJCF in the step: free joints, MuJoCo's filter and mixing, margins and mocap bodies."""

import itertools

import mujoco
import numpy as np
import pytest

import torsor as ts
from tests.support.mjcf_models import compiled, written

FLOOR = '<geom name="floor" type="plane" size="0 0 1" {}/>'
TWO_TREES = """<option timestep="0.0001" gravity="1 0 -3"/><default><geom contype="0"/></default><worldbody>
<body name="stone" pos="0 2 0"><freejoint/><geom type="box" size=".1 .2 .3" pos=".1 0 0"/></body>
<body name="pendulum"><joint axis="0 1 0" ref="20"/><geom size=".1" pos=".4 0 0"/></body>
<body name="hub" pos="1 0 0" euler="10 20 30"><joint type="free" damping=".3" armature=".2"/><geom size=".1"/>
  <body name="arm"><joint axis="1 1 0" pos="0 0 .1"/><geom size=".05" pos=".3 0 0"/></body></body></worldbody>"""


def test_free_joints_anywhere_in_the_file_move_as_in_mujoco(tmp_path):
    scene, peer = ts.load_scene(path := written(tmp_path, TWO_TREES)), compiled(path)
    assert [body["name"] for body in scene.body] == ["stone"]
    sim, data = ts.Simulation(scene), mujoco.MjData(peer)
    np.testing.assert_allclose(ts.spatial.to_mujoco(scene, sim.q), data.qpos, atol=1e-14)
    data.qvel, peer.opt.integrator = np.random.default_rng(0).normal(size=peer.nv), mujoco.mjtIntegrator.mjINT_RK4
    sim.q, sim.v = ts.spatial.from_mujoco(scene, data.qpos, data.qvel)
    sim.step(5000)
    mujoco.mj_step(peer, data, 5000)
    for ours, theirs in zip(ts.spatial.to_mujoco(scene, sim.q, sim.v), (data.qpos, data.qvel), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)


def _crowd(seed):
    """Balls that all overlap, in a random tree with random filters."""
    rng, text, count = np.random.default_rng(seed), "", 9
    for k in range(count):
        contype, conaffinity = rng.integers(4, size=2)
        joints = "<joint/>" * (k == 0 or rng.random() < 0.7) + '<joint type="slide"/>' * (rng.random() < 0.3)
        geom = f'<geom name="g{k}" size="1" contype="{contype}" conaffinity="{conaffinity}"/>'
        text += f'<body name="b{k}" pos="{k / 100} 0 0">{joints}{geom}'
        text += "</body>" * (rng.integers(3) if text.count("<body") - text.count("</body") > 1 else rng.integers(2))
    text += "</body>" * (text.count("<body") - text.count("</body"))
    pairs = rng.permutation(list(itertools.combinations(range(count), 2)))
    contact = "".join(f'<exclude body1="b{a}" body2="b{b}"/>' for a, b in pairs[:6])
    contact += '<pair geom1="g0" geom2="floor"/>'
    contact += "".join(
        f'<pair geom1="g0" geom2="g{a}"/>'
        for a in range(1, count)
        if f'"b{a}" pos="{a / 100} 0 0"><j' in text and a % 3 == 0
    )
    flag = f'<option><flag filterparent="{"disable" if seed == 0 else "enable"}"/></option>'
    return f"{flag}<worldbody>{FLOOR.format('')}{text}</worldbody><contact>{contact}</contact>"


@pytest.mark.parametrize("seed", range(12))
def test_the_same_pairs_collide_as_in_mujoco(tmp_path, seed):
    from torsor.simulation.queries.surveyor import Surveyor

    scene, peer = ts.load_scene(path := written(tmp_path, _crowd(seed))), compiled(path)
    mujoco.mj_forward(peer, data := mujoco.MjData(peer))
    theirs = {
        frozenset(f"robot/{peer.body(peer.geom_bodyid[geom]).name}" for geom in each.geom) for each in data.contact
    }
    surveyor = Surveyor(scene._setup)
    found = surveyor.overlaps(scene._setup.robots[0].q)
    assert {frozenset(surveyor.names[[a, b]]) for a, b in found[["a", "b"]].tolist()} == theirs


SURFACES = {
    "the larger": ("", 'friction=".2"', 'friction=".4"', ""),
    "by priority": ("", 'friction=".2" priority="1"', 'friction=".4"', ""),
    "the box's priority": ("", 'friction=".6"', 'friction=".3" priority="2"', ""),
    "the larger condim": ("", 'friction=".5" condim="1"', 'friction=".1"', ""),
    "no friction": ("", 'condim="1" priority="1"', "", ""),
    "the smaller": ('fricmix="min"', 'friction=".2"', 'friction=".4"', ""),
    "the mean": ('fricmix="geometric"', 'friction=".1"', 'friction=".4"', ""),
    "margins": ("", 'margin=".01" friction=".3"', 'margin=".02" gap=".05" friction=".3"', ""),
    "a pair": ("", 'contype="0"', 'contype="0"', '<pair geom1="box" geom2="floor" friction=".15 .15" margin=".004"/>'),
}


@pytest.mark.parametrize(("option", "floor", "box", "pair"), SURFACES.values(), ids=SURFACES)
def test_a_box_slides_with_mujocos_friction_at_mujocos_margin(tmp_path, option, floor, box, pair):
    body = f'<body name="box" pos="0 0 .1"><freejoint/><geom name="box" type="box" size=".3 .3 .1" {box}/></body>'
    path = written(
        tmp_path, f"<option {option}/><worldbody>{FLOOR.format(floor)}{body}</worldbody><contact>{pair}</contact>"
    )
    scene, peer = ts.load_scene(path), compiled(path)
    (data := mujoco.MjData(peer)).qpos[2] -= 0.001
    mujoco.mj_forward(peer, data)
    friction, margin = data.contact[0].friction[0] * (data.contact[0].dim > 1), data.contact[0].includemargin
    sim = ts.Simulation(scene)
    sim.q, sim.v = [0, 0, 0.1 + margin, 0, 0, 0, 1], [0, 0, 0, 2, 0, 0]
    sim.step(100)
    assert sim.v[3] == pytest.approx(2 - friction * 9.81 * 0.2, abs=1e-6)
    assert sim.q[2] == pytest.approx(0.1 + margin, abs=1e-5)


def test_a_weld_to_a_mocap_body_follows_it_as_in_mujoco(tmp_path):
    text = """<option timestep="0.0005"/><worldbody><body name="target" mocap="true" pos="0 0 1">
    <site name="mark"/></body>
    <body name="hand" pos="0 0 1"><joint type="slide" axis="1 0 0" range="-.1 .1"/><joint type="slide"/>
    <geom size=".1"/></body></worldbody><equality><weld body1="target" body2="hand"/></equality>
    <sensor><framepos name="aim" objtype="xbody" objname="target"/></sensor>
    <keyframe><key name="far" mpos=".5 0 1.2"/></keyframe>"""
    scene = ts.load_scene(written(tmp_path, text), keyframe="far")
    sim = ts.Simulation(scene)
    sim.step(2000)
    np.testing.assert_allclose(sim.sensors["aim"], [0.5, 0, 1.2])
    np.testing.assert_allclose(
        ts.spatial.to_mujoco(scene, sim.q), [0.1, 0.2], atol=1e-3
    )  # the weld yields to the limit


def test_a_robot_from_mjcf_is_placed_in_a_scene_by_its_free_joint(tmp_path):
    path = written(
        tmp_path, '<worldbody><body pos="0 0 5"><freejoint/><geom type="box" size=".3 .3 .1"/></body></worldbody>'
    )
    robot = {"name": "sled", "file": path, "position": [1, 2, 0.1], "velocity": [2, 0, 0]}
    sim = ts.Simulation(ts.Scene(robot=[robot], body=[{"name": "ice", "shape": "plane", "friction": 0.01}]))
    sim.step(200)
    np.testing.assert_allclose(sim.q[:3], [1 + 0.4 - 0.981 * 0.02, 2, 0.1], atol=1e-3)  # torsor's mean: μ = 0.1


@pytest.mark.parametrize(
    ("floor", "ball", "torsional"),
    [
        ("", "", 0),
        ('condim="4"', 'friction="1 .02"', 0.02),
        ('friction="1 .03"', 'condim="4"', 0.03),
        ('condim="6"', 'priority="1"', 0),
    ],
)
def test_condim_says_whether_a_spinning_ball_slows(tmp_path, floor, ball, torsional):
    body = f'<body pos="0 0 .1"><freejoint/><geom size=".1" {ball}/></body>'
    sim = ts.Simulation(ts.load_scene(written(tmp_path, f"<worldbody>{FLOOR.format(floor)}{body}</worldbody>")))
    sim.v = [0, 0, 20, 0, 0, 0]
    sim.step(50)
    assert sim.v[2] == pytest.approx(20 - torsional * 9.81 / (0.4 * 0.1**2) * 0.1, abs=1e-6)


SWING = """<option gravity="0 1 -5"><flag contact="disable"/></option><worldbody><site name="post" pos="0 0 1"/>
<body name="a"><freejoint/><geom type="box" size=".1 .2 .3" mass="2"/><site name="imu" pos=".1 0 0" euler="10 20 30"/>
  <body name="b" pos=".3 0 0"><joint name="j" axis="0 1 0" pos="-.1 0 0" ref="15" stiffness="1" damping=".05"/>
    <geom type="capsule" size=".04" fromto="0 0 0 .2 .1 0" mass=".5"/><site name="tip" pos=".2 0 0"/></body>
    </body></worldbody>
<tendon><spatial name="t" stiffness="20"><site site="post"/><site site="tip"/></spatial></tendon>
<actuator><position name="p" joint="j" kp="2" timeconst=".05"/><motor site="imu" gear="0 0 5 0 0 .1"/></actuator>
<sensor><accelerometer name="a" site="imu"/><gyro name="g" site="imu"/><velocimeter name="v" site="imu"/>
  <torque name="n" site="tip"/><framezaxis name="z" objtype="body" objname="b" reftype="site" refname="imu"/>
  <subtreeangmom name="h" body="a"/><jointpos name="q" joint="j"/></sensor>
<keyframe><key name="k" qpos="0 0 .2 1 0 1 0 .5" qvel="1 0 0 1 2 3 1" ctrl=".3 1" act=".1"/></keyframe>"""


def test_without_contact_a_run_and_its_sensors_converge_to_mujocos(tmp_path):
    scene, peer = ts.load_scene(path := written(tmp_path, SWING), keyframe="k"), compiled(path)
    peer.opt.timestep, peer.opt.integrator = 1e-5, mujoco.mjtIntegrator.mjINT_RK4
    mujoco.mj_resetDataKeyframe(peer, data := mujoco.MjData(peer), 0)
    mujoco.mj_step(peer, data, 30_000)
    mujoco.mj_forward(peer, data)
    errors = []
    for dt in (1e-3, 1e-4):
        (sim := ts.Simulation(scene.with_settings(dt=dt))).step(round(0.3 / dt))
        ours = np.concatenate([*ts.spatial.to_mujoco(scene, sim.q, sim.v), *map(np.ravel, sim.sensors.values())])
        errors.append(np.abs(ours - np.concatenate([data.qpos, data.qvel, data.sensordata])).max())
    assert errors[1] < min(errors[0] / 7, 0.01)


def test_joints_without_actuators_are_controls_only_if_the_scene_gives_gains(tmp_path):
    path = written(
        tmp_path,
        (
            '<worldbody><body><freejoint/><geom size="1"/><body><joint name="j"/><geom size="1"/></body></body>'
            "</worldbody>"
        ),
    )
    assert ts.load_scene(path).control_names == ()
    assert ts.Scene(robot=[{"name": "r", "file": path, "kp": 5}]).control_names == ("r/j",)


def _lid(folder, joint, pos):
    """A box on a joint, which starts 2 cm inside a fixed one."""
    lid = f'<body name="lid" pos="0 0 .18"><joint {joint}/><geom type="box" size=".1 .1 .1" pos="{pos}"/></body>'
    return ts.load_scene(
        written(folder, f'<worldbody><body name="base"><geom type="box" size="1 1 .1"/>{lid}</body></worldbody>')
    )


def test_a_link_that_its_hinge_cannot_take_out_of_a_fixed_base_turns_freely(tmp_path):
    with pytest.warns(ts.TorsorWarning, match="overlap at the start"):
        sim = ts.Simulation(_lid(tmp_path, 'axis="0 0 1"', "0 0 0"))
    sim.v = [1.0]
    sim.step(100)
    assert sim.q == pytest.approx([0.2])


@pytest.mark.parametrize(("limits", "height"), [("-1 1", 0.02), ("-1 .005", 0.005)])
def test_an_overlap_is_parted_gently_and_within_the_limits(tmp_path, limits, height):
    sim = ts.Simulation(_lid(tmp_path, f'type="slide" range="{limits}"', "0 0 0"))
    sim.step(100)
    assert (sim.q[0], sim.v[0]) == pytest.approx((height, 0), abs=1e-4)


def test_a_linkage_that_is_drawn_flat_and_outside_its_limits_starts_within_them(tmp_path):
    """From flat, with a coupler that is a little too long, either crank can only come in as the other goes out."""
    crank = '<joint name="{}" axis="0 1 0" range="-140 -30"/><geom size=".01" pos=".05 0 0"/>'
    text = f"""<default><geom contype="0"/></default><worldbody><body>{crank.format("a")}
      <body name="rod" pos=".05 0 0"><joint axis="0 1 0"/><geom size=".01" pos=".2 0 0"/></body></body>
      <body name="foot" pos=".35 0 .0001">{crank.format("b")}</body></worldbody>
      <equality><connect body1="rod" body2="foot" anchor=".3501 0 0"/></equality>"""
    path = written(tmp_path, text)
    for make in (lambda: ts.load_scene(path), lambda: ts.Scene(robot=[{"name": "robot", "file": path}])):
        with pytest.warns(ts.TorsorWarning, match="'a', 'b' are in closed loops and outside their limits"):
            scene = make()
        q = ts.simulate(scene, 0.5)["robot/q"][-1]
        np.testing.assert_allclose(q, np.radians([-30, 30, -30]), atol=0.01)
