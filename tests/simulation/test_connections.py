"""A scene's loops and springs, and the limits of tendons and ball joints."""

import mujoco
import numpy as np
import pytest
from scipy.special import ellipk

import torsor as ts
from tests.support.scenery import GROUND, G, ball, box

pytestmark = pytest.mark.filterwarnings("error::torsor.TorsorWarning")

WEIGHTLESS = {"gravity": (0, 0, 0)}


def point_on(run, name, xyz):
    return run[f"{name}/position"] + ts.spatial.quaternion_rotate(run[f"{name}/orientation"], xyz)


def rising_through_zero(times, x):
    (before,) = np.nonzero((x[:-1] < 0) & (x[1:] >= 0))
    return times[before] - x[before] * (times[1] - times[0]) / (x[before + 1] - x[before])


def test_a_body_on_a_hinge_of_two_points_is_a_pendulum(tmp_path):
    (tmp_path / "door.toml").write_text("""
        [[body]]
        name = "flap"
        shape = "box"
        size = [0.4, 0.3, 0.02]
        mass = 2
        position = [0.2, 0, 0]
        [[loop]]
        kind = "point"
        a = "flap"
        at = [0, 0.1, 0]
        [[loop]]
        kind = "point"
        a = "flap"
        xyz_a = [-0.2, -0.1, 0]
        xyz_b = [0, -0.1, 0]
    """)
    run = ts.simulate(ts.load_scene(tmp_path / "door.toml").with_settings(dt=0.002), 10)
    period = 4 * ellipk(0.5) * np.sqrt((0.4**2 / 3 + 0.02**2 / 12) / (G * 0.2))
    np.testing.assert_allclose(np.diff(rising_through_zero(run["time"], run["flap/position"][:, 0])), period, rtol=1e-4)
    assert np.abs(point_on(run, "flap", (-0.2, 0.1, 0)) - (0, 0.1, 0)).max() < 1e-9


def test_a_spinning_top_keeps_its_energy_and_its_vertical_angular_momentum():
    top = box("top", (0.3, 0.1, 0.04), position=(0.15, 0, 0), angular_velocity=(20, 0, 0))
    run = ts.simulate(ts.Scene(body=[top], loop=[{"kind": "point", "a": "top", "at": (0, 0, 0)}]), 10)
    R = ts.spatial.quaternion_to_matrix(run["top/orientation"])
    inertia = np.diag([0.1**2 + 0.04**2, 0.3**2 + 0.04**2, 0.3**2 + 0.1**2]) / 12
    momentum = np.einsum("nij,jk,nlk,nl->ni", R, inertia, R, run["top/angular_velocity"])
    momentum += np.cross(run["top/position"], run["top/velocity"])
    assert np.abs(momentum[:, 2]).max() < 1e-3 * np.abs(momentum).max()
    assert np.ptp(run["energy"]) < 1e-3 * G * 0.15


def test_a_cradle_on_loops_hands_on_its_swing():
    balls = [ball(f"b{k}", 0.02, position=(0.04 * k, 0, 0), restitution=1, friction=0) for k in range(3)]
    balls[0] |= {"position": (-0.3, 0, 0.1)}
    loops = [{"kind": "point", "a": f"b{k}", "at": (0.04 * k, y, 0.5)} for k in range(3) for y in (-0.1, 0.1)]
    run = ts.simulate(ts.Scene(body=balls, loop=loops), 0.9)
    assert run["b2/position"][:, 2].max() == pytest.approx(0.1, rel=2e-3)
    assert np.abs(run["b0/position"][500:]).max() < 1e-3


def test_an_impact_on_one_of_two_welded_bodies_moves_both_at_once():
    bodies = [ball("shot", position=(-0.5, 0, 0), velocity=(2, 0, 0), restitution=1), ball("front")]
    bodies.append(ball("back", position=(0.5, 0, 0), mass=2))
    run = ts.simulate(
        ts.Scene(body=bodies, loop=[{"kind": "weld", "a": "front", "b": "back", "at": (0, 1, 0)}], **WEIGHTLESS), 0.3
    )
    assert [run[f"{name}/velocity"][-1, 0] for name in ("shot", "front", "back")] == pytest.approx([-1, 1, 1])
    assert np.ptp(run["back/position"] - run["front/position"], axis=0).max() < 1e-9


def test_a_heavy_chain_of_overlapping_links_falls_to_the_ground_closed_and_sleeps():
    links = [
        box(f"c{k}", (0.12, 0.03, 0.03), mass=50 if k == 5 else 0.05, position=(0.1 * k, 0, 0.1)) for k in range(6)
    ]
    links[0] |= {"velocity": (0, 1, 2)}
    loops = [{"kind": "point", "a": f"c{k + 1}", "b": f"c{k}", "at": (0.1 * k + 0.05, 0, 0.1)} for k in range(5)]
    run = ts.simulate(ts.Scene(body=[GROUND, *links], loop=loops, sleep=True), 2)
    for k in range(5):
        assert np.abs(point_on(run, f"c{k}", (0.05, 0, 0)) - point_on(run, f"c{k + 1}", (-0.05, 0, 0))).max() < 1e-6
        assert not run[f"c{k}/velocity"][-1].any()
    assert run["ground/contact_force"][500, 2] == pytest.approx(-50.25 * G, rel=1e-4)


@pytest.mark.parametrize("dt", [0.001, 0.004])
def test_a_wrecking_ball_swings_on_a_light_chain(dt):
    along = np.array([np.sin(1), 0, -np.cos(1)])
    links = [ball(f"c{k}", 0.02, mass=100 if k == 9 else 0.05, position=along * 0.1 * (k + 1)) for k in range(10)]
    above = ["world", *(link["name"] for link in links)]
    loops = [
        {"kind": "point", "a": f"c{k}", "b": above[k], "at": along * (0.1 * k + 0.05) * (k > 0)} for k in range(10)
    ]
    run = ts.simulate(ts.Scene(body=links, loop=loops, dt=dt), 4)
    period = 4 * ellipk(np.sin(0.5) ** 2) / np.sqrt(G)
    assert np.diff(rising_through_zero(run["time"], run["c9/position"][:, 0])) == pytest.approx([period], rel=2e-3)
    assert np.linalg.norm(run["c9/position"], axis=1).min() > 0.999
    assert np.ptp(run["energy"]) < 0.01 * 100 * G * (1 - np.cos(1))


def test_a_weld_that_starts_far_open_is_closed_without_any_velocity():
    weld = {"kind": "weld", "a": "box", "xyz_b": (2, 1, 3), "rpy_b": (1, 2, 0)}
    run = ts.simulate(ts.Scene(body=[box()], loop=[weld]), 1.5)
    np.testing.assert_allclose(run["box/position"][-1], (2, 1, 3), atol=1e-9)
    assert np.abs(run["box/velocity"]).max() < 1e-9


def test_links_of_an_mjcf_linkage_that_overlap_do_not_jam_it_and_the_floor_still_holds_it(tmp_path):
    finger = (
        '<body name="{0}" pos="{1} 0 0"><joint name="{0}" axis="0 1 0"/><geom type="capsule" size="0.02" {2}/></body>'
    )
    fingers = [finger.format(*each, 'fromto="0 0 0 0.2 0 0"') for each in (("left", 0), ("right", 0.03))]
    (tmp_path / "hand.xml").write_text(f"""
        <mujoco><worldbody><geom type="plane" size="1 1 1" pos="0 0 -0.1"/>
          <body name="palm"><geom size="0.05"/>{"".join(fingers)}</body>
        </worldbody><equality><joint joint1="left" joint2="right"/></equality></mujoco>""")
    with pytest.warns(ts.TorsorWarning, match="overlap at the start"):
        run = ts.simulate(ts.load_scene(tmp_path / "hand.xml"), 1)
    assert run["robot/q"][-1] == pytest.approx([np.arcsin(0.08 / 0.2)] * 2, abs=1e-3)


def test_a_heap_with_a_loop_in_it_is_solved():
    balls = [ball(f"b{k}", position=(0, 0, 0.1 + 0.2 * k), mass=1 + 100 * (k == 35)) for k in range(36)]
    scene = ts.Scene(body=[GROUND, *balls], loop=[{"kind": "weld", "a": "b3", "b": "b9", "at": (0, 0, 1)}])
    assert ts.simulate(scene, 0.1)["ground/contact_force"][-1, 2] == pytest.approx(-136 * G, rel=1e-4)


def test_a_tray_that_is_welded_to_a_turning_kinematic_body_carries_a_box():
    hub = {"name": "hub", "kinematic": True, "velocity": (0, 0, 0.1), "angular_velocity": (0, 0, 1)}
    cargo = box(position=(0.5, 0, 0.11), velocity=(0, 0.5, 0.1), angular_velocity=(0, 0, 1))
    tray = box("tray", (0.4, 0.4, 0.02), position=(0.5, 0, 0))
    run = ts.simulate(
        ts.Scene(body=[hub, tray, cargo], loop=[{"kind": "weld", "a": "tray", "b": "hub", "at": (0, 0, 0)}]), 2
    )
    path = np.column_stack([np.cos(run["time"]) / 2, np.sin(run["time"]) / 2, run["time"] / 10])
    np.testing.assert_allclose(run["tray/position"], path, atol=1e-8)
    np.testing.assert_allclose(run["box/position"] - (0, 0, 0.11), path, atol=2e-3)


def pendulum(kind="revolute", **joint):
    b = ts.ModelBuilder()
    b.add_link("bob", mass=2, com=(0, 0, -0.5), inertia=0.01)
    b.add_joint("swing", kind, "world", "bob", axis=(0, 1, 0), **joint)
    return b


def test_a_force_sensor_feels_what_hangs_from_its_link_by_a_loop_and_a_spring():
    scene = ts.Scene(
        robot=[{"name": "r", "model": pendulum().build(), "position": (1, 2, 3)}],
        body=[ball("pinned", position=(1, 2, 2), mass=3), ball("sprung", position=(1, 2, 1), mass=4)],
        loop=[{"kind": "point", "a": "pinned", "b": "r/bob", "at": (1, 2, 2.3)}],
        spring=[{"a": "r/bob", "b": "sprung", "stiffness": 1e4, "damping": 400}],
        sensor=[{"name": "load", "kind": "force_torque", "frame": "r/bob"}],
    )
    run = ts.simulate(scene, 1)
    assert run["sensor/load"][-1] == pytest.approx([0, 0, 0, 0, 0, 9 * G], abs=1e-6)
    assert run["sprung/position"][-1, 2] == pytest.approx(1 - 4 * G / 1e4, abs=1e-9)


@pytest.mark.parametrize("rest", [0, 1])
@pytest.mark.parametrize("damping", [0, 2])
def test_a_spring_oscillates_as_its_closed_form(rest, damping):
    spring = {"a": "ball", "stiffness": 100, "damping": damping, "rest": rest}
    run = ts.simulate(ts.Scene(body=[ball(position=(rest + 0.1, 0, 0))], spring=[spring], **WEIGHTLESS), 5)
    t, decay = run["time"], damping / 2
    rate = np.sqrt(100 - decay**2)
    expected = rest + 0.1 * np.exp(-decay * t) * (np.cos(rate * t) + decay / rate * np.sin(rate * t))
    np.testing.assert_allclose(run["ball/position"][:, 0], expected, atol=5e-5)


@pytest.mark.parametrize("dt", [0.001, 0.004])
@pytest.mark.parametrize("stiffness", [1e2, 1e6, 1e11])
def test_a_spring_pendulum_keeps_its_energy_at_any_stiffness(stiffness, dt):
    bob = ball(position=(1, 0, 0), velocity=(0, 0.5, 0))
    run = ts.simulate(ts.Scene(body=[bob], spring=[{"a": "ball", "stiffness": stiffness}], dt=dt), 10)
    stretch = np.linalg.norm(run["ball/position"], axis=1) - 1
    assert np.ptp(run["energy"] + stiffness * stretch**2 / 2) < 1e-3 * G
    assert run["ball/position"][len(stretch) // 2 :, 2].max() > -0.1


def test_a_light_bead_on_a_taut_string_is_stable():
    springs = [{"a": "ball", "xyz_b": (x, 0, 0), "stiffness": 1e5, "rest": 0.09} for x in (-0.1, 0.1)]
    run = ts.simulate(ts.Scene(body=[ball(mass=1e-3, position=(0, 0, 1e-4))], spring=springs, **WEIGHTLESS), 2)
    assert 0.9e-4 < np.abs(run["ball/position"][1000:]).max() < 1.1e-4


def test_a_great_damper_stops_a_body_without_ringing():
    scene = ts.Scene(
        body=[ball(position=(1, 0, 0), velocity=(1, 0, 0))], spring=[{"a": "ball", "damping": 1e6}], **WEIGHTLESS
    )
    assert np.abs(ts.simulate(scene, 0.01)["ball/velocity"][1:]).max() < 1e-9


def test_a_soft_weld_to_a_kinematic_body_converges_to_mujocos_to_a_mocap_body():
    peer = mujoco.MjModel.from_xml_string("""
        <mujoco><option timestep="2e-5"/><worldbody>
          <body name="target" mocap="true" pos="0.1 0.2 0" euler="0 0 30"/>
          <body name="box"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="1"/></body>
        </worldbody><equality>
          <weld body1="target" body2="box" relpose="0 0 0 1 0 0 0" solref="0.05 0.4"
                solimp="0.8 0.8 0.001" torquescale="2"/>
        </equality></mujoco>""")
    mujoco.mj_step(peer, data := mujoco.MjData(peer), 5000)
    target = {"name": "target", "kinematic": True, "position": (0.1, 0.2, 0), "rpy": (0, 0, np.pi / 6)}
    weld = {"kind": "weld", "a": "box", "b": "target", "solref": (0.05, 0.4), "impedance": 0.8, "torque_scale": 2}
    run = ts.simulate(ts.Scene(body=[target, box()], loop=[weld], dt=1e-4), 0.1)
    np.testing.assert_allclose(run["box/position"][-1], data.qpos[:3], atol=1e-3)
    np.testing.assert_allclose(run["box/orientation"][-1], np.roll(data.qpos[3:], -1), atol=5e-3)


@pytest.mark.parametrize("dt", [0.001, 0.004])
def test_an_arm_stretches_towards_a_target_that_is_out_of_reach(dt):
    arm, target = ts.examples.load("arm"), np.array([1.2, 0.4, 0.9])
    scene = ts.Scene(
        body=[{"name": "target", "kinematic": True, "position": target}],
        robot=[{"name": "arm", "model": arm, "q": np.full(6, 0.5), "kd": 0.5}],
        loop=[{"kind": "point", "a": "arm/tool", "b": "target", "solref": (0.02, 1)}],
        dt=dt,
    )
    run = ts.simulate(scene, 3)
    tools = ts.frame_pose(arm, [run["arm/q"][-1], *arm.random_configuration(0, 20000)], "tool")[:, :3, 3]
    distances = np.linalg.norm(tools - target, axis=1)
    assert 0.3 < distances[0] < distances[1:].min()
    assert np.abs(run["arm/v"][-1]).max() < 0.01


def test_a_ball_joint_comes_to_rest_on_its_limit_about_any_axis():
    b = pendulum("spherical", damping=1)
    b.add_ball_limit("swing", 0.4)
    run = ts.simulate(ts.Scene.from_model(b.build(), v=(3, 2, 4), gravity=(6, 8, 0)), 6)
    turns = ts.difference(b.build(), [0, 0, 0, 1], run["robot/q"])
    assert np.linalg.norm(turns, axis=1).max() < 0.401
    np.testing.assert_allclose(turns[-1], 0.4 * np.array([0.8, -0.6, 0]), atol=0.01)


def two_slides(masses=(1, 3)):
    b = ts.ModelBuilder()
    for name, mass in zip("xy", masses, strict=True):
        b.add_link(name, mass=mass, inertia=1)
        b.add_joint(name, "prismatic", "world", name, axis=(0, 0, 1))
    return b


@pytest.mark.parametrize(
    "way", ["narrow limits", "a tendon held at a length", "two tendons coupled", "two joints coupled"]
)
def test_atwoods_machine(way):
    b = two_slides()
    b.add_tendon(
        "rope", joints={"x": 1, "y": 1}, **({"lower": -0.001, "upper": 0.001} if way == "narrow limits" else {})
    )
    b.add_tendon("half", joints={"x": 2, "y": 2.0}, offset=1)
    if way == "a tendon held at a length":
        b.add_coupling("held", "half", polynomial=[0.5], kind="tendon", zero_a=0.5)
    elif way == "two tendons coupled":
        b.add_coupling("held", "half", "rope", (1, 1), kind="tendon")
    elif way == "two joints coupled":
        b.add_coupling("held", "x", "y", (0, -1))
    v = ts.simulate(b.build(), 0.5)["robot/v"]
    assert (v[-1] - v[-101]) / 0.1 == pytest.approx([G / 2, -G / 2])


@pytest.mark.parametrize(("friction", "acceleration"), [(2, 2 * 2 - G), (6, 0)])
def test_a_tendons_dry_friction_holds_or_slows_a_weight(friction, acceleration):
    b = two_slides()
    b.add_tendon("rope", joints={"x": 2}, friction=friction)
    assert ts.simulate(b.build(), 1)["robot/v"][-1] == pytest.approx([acceleration, -G], abs=1e-9)


def test_a_cord_catches_a_falling_weight():
    b = two_slides()
    b.add_tendon("cord", path=[ts.Site("world", xyz=(0.3, 0, 0)), ts.Site("x")], upper=0.5)
    q = ts.simulate(b.build(), 1)["robot/q"][:, 0]
    assert (q.min(), q[-1]) == pytest.approx((-0.4, -0.4), abs=1e-5)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"loop": [{"a": "ball"}]}, "loop 'loop1': it has no kind"),
        ({"loop": [{"kind": "point"}]}, "it joins nothing"),
        ({"loop": [{"kind": "point", "a": "bal"}]}, "did you mean 'ball'"),
        ({"loop": [{"kind": "point", "a": "ball", "b": "ball"}]}, "to itself"),
        ({"loop": [{"kind": "weld", "a": "ball", "at": (0, 0, 0), "xyz_a": (0, 0, 0)}]}, "both at and xyz_a"),
        ({"loop": [{"kind": "weld", "a": "ball", "solref": (0.02, -1)}]}, "solref"),
        ({"loop": [{"kind": "weld", "a": "ball", "impedance": 0.5}]}, "add solref"),
        ({"spring": [{"a": "ball"}]}, "no stiffness"),
        ({"spring": [{"a": "ball", "stiffness": -1}]}, "spring 1: stiffness must be zero or positive"),
        ({"spring": [{"name": "s", "a": "ball", "stiffness": 1}] * 2}, "the same name"),
        ({"spring": [{"a": "ball", "stiffness": 1}], "integrator": "rk4"}, '"rk4" has no loops, springs'),
    ],
)
def test_what_cannot_be_simulated_is_refused(fields, message):
    with pytest.raises(ts.TorsorError, match=message):
        ts.Simulation(ts.Scene(body=[ball()], **fields))
