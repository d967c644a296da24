"""Each kind of force inside a robot in the step, against MuJoCo, and actuators as a scene's controls."""

import pickle

import mujoco
import numpy as np
import pytest

import torsor as ts
from tests.support.driven_rigs import RIGS, like_peer, to_peer
from tests.support.scenery import GROUND, box
from torsor.integrations.gym import VectorEnv
from torsor.simulation.worlds.stage import Stage

DURATION = 0.3


def started(kind):
    """The rig as a robot in motion."""
    model, rng = RIGS[kind].model(), np.random.default_rng(3)
    q, v = ts.integrate(model, model.neutral(), rng.normal(0, 0.1, model.nv)), rng.normal(0, 0.5, model.nv)
    controls, activations = rng.uniform(0, 0.6, (2, len(model.actuator_names)))
    activations *= [model.actuator(name).activation is not None for name in model.actuator_names]
    robot = {"name": "r", "model": model, "q": q, "v": v, "passive": True}
    return robot | {"controls": controls, "activations": activations / 20}


def in_mujoco(kind, robot):
    peer = RIGS[kind].peer()
    peer.opt.integrator, peer.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, 2e-5
    data = mujoco.MjData(peer)
    (data.qpos, data.qvel), data.ctrl = to_peer(robot["q"], robot["v"]), robot["controls"]
    data.act = robot["activations"][peer.actuator_actadr >= 0]
    mujoco.mj_step(peer, data, round(DURATION / peer.opt.timestep))
    mujoco.mj_forward(peer, data)
    return data


@pytest.mark.parametrize(
    ("kind", "integrator"), [*((kind, "impulse") for kind in RIGS), ("activations", "rk4"), ("fixed tendons", "rk4")]
)
def test_trajectories_converge_to_mujocos(kind, integrator):
    robot, errors = started(kind), []
    data = in_mujoco(kind, robot)
    for dt in (2e-3, 1e-4):
        run = ts.simulate(ts.Scene(robot=[robot], dt=dt, integrator=integrator), DURATION)
        qpos, qvel = to_peer(run["r/q"][-1], run["r/v"][-1])
        errors.append(max(np.abs(qpos - data.qpos).max(), np.abs(qvel - data.qvel).max() / 10))
    assert errors[1] < min(max(errors[0] / 10, 1e-6), 5e-4)
    np.testing.assert_allclose(like_peer(run["r/q"][-1], run["r/tau"][-1]), data.qfrc_actuator, rtol=0.01, atol=0.01)
    if robot["model"].actuator_names:
        np.testing.assert_allclose(run["r/actuator_force"][-1], data.actuator_force, rtol=0.01, atol=0.01)
        np.testing.assert_allclose(run["r/activation"][-1][data.model.actuator_actadr >= 0], data.act, atol=1e-3)


def winch(kp=200.0, kd=4.0, force_range=None, **joint):
    """Two weights on vertical slides, and a servo on the tendon that is the sum of their heights."""
    builder = ts.ModelBuilder()
    for name in ("a", "b"):
        builder.add_link(name, mass=1)
        builder.add_joint(name, "prismatic", "world", name, axis=(0, 0, 1), damping=1, **(joint if name == "a" else {}))
    builder.add_tendon("sum", joints={"a": 1, "b": 1})
    builder.add_actuator("lift", tendon="sum", kp=kp, kd=kd, force_range=force_range)
    builder.add_actuator("trim", joint="b", gear=2, activation="exact_filter", time_constant=0.1, control_range=(-1, 3))
    return builder.build()


@pytest.mark.parametrize("kp", [200, 1e6, 1e10])
def test_a_servo_on_a_tendon_is_stable_at_any_gain_and_sags_by_its_load(kp):
    run = ts.simulate(ts.Scene.from_model(winch(kp), dt=5e-3), 5.0, lambda *_: [0.1, 0])
    assert 0.1 - run["robot/q"][-1].sum() == pytest.approx(9.81 / kp, rel=1e-5)
    assert run["robot/actuator_force"][-1, 0] == pytest.approx(9.81, rel=1e-5)


@pytest.mark.parametrize("kp", [200, 1e8])
def test_the_ranges_of_an_actuator_and_of_a_joint_hold_at_any_gain(kp):
    model = winch(kp, force_range=(-5, 30), effort=12)
    run = ts.simulate(ts.Scene.from_model(model, dt=5e-3), 2.0, lambda t, *_: [0.5 if t < 1 else -0.5, 0])
    force, tau, v = run["robot/actuator_force"][1:, 0], run["robot/tau"][1:], run["robot/v"]
    assert (force.min(), force.max(), tau[:, 0].max()) == (-5, 30, 12)
    np.testing.assert_allclose(np.diff(v, axis=0) / 5e-3, tau - 9.81 - (v[1:] + v[:-1]) / 2, atol=0.01)


def test_actuators_are_the_controls_beside_a_robot_that_has_none():
    arm = {"name": "arm", "model": ts.examples.load("arm"), "kp": 50, "kd": 2}
    scene = ts.Scene(robot=[{"name": "winch", "model": winch(), "q": [0.2, 0.1]}, arm])
    simulation = ts.Simulation(scene)
    assert scene.control_names[:3] == ("winch/lift", "winch/trim", "arm/shoulder_pan")
    np.testing.assert_allclose(simulation.controls[:3], [0.3, 0, 0])
    simulation.controls[:3] = 0.4, 5, 0.5
    simulation.step(100)
    np.testing.assert_allclose(simulation.activations, [0, 3 * (1 - np.exp(-1))])
    assert simulation.q[2] > 0.01

    worlds, controls = ts.Worlds(scene, 5), simulation.controls
    worlds.step(controls, 100)
    np.testing.assert_array_equal(worlds.q[3], simulation.q)
    np.testing.assert_array_equal(worlds.actuator_forces[3], simulation.actuator_forces)
    np.testing.assert_array_equal(ts.rollout(scene, np.tile(controls, (100, 1))).q[-1], simulation.q)

    copy = pickle.loads(pickle.dumps(simulation))
    worlds.reset(np.arange(5) == 0)
    worlds.reset(np.arange(5) == 1, snapshot=simulation.snapshot())
    assert not worlds.activations[0].any()
    for each in (simulation, copy):
        each.step(50)
    worlds.step(None, 50)
    np.testing.assert_array_equal([copy.q, worlds.q[1], worlds.q[2]], [simulation.q] * 3)


def test_an_environment_acts_within_the_control_ranges():
    space = VectorEnv(ts.Scene.from_model(winch()), 2).single_action_space
    np.testing.assert_allclose([space.low, space.high], [[-np.pi, -1], [np.pi, 3]], rtol=1e-6)


def test_worlds_vary_the_gains_of_servos_and_another_gain_compiles_nothing():
    scenes = [ts.Scene.from_model(winch(*gains)) for gains in ((200, 0), (700, 9))]
    assert Stage.of(scenes[0]).kernels(0) == Stage.of(scenes[1]).kernels(0)
    controls = np.tile([0.3, 1], (200, 1))
    varied = ts.rollout(scenes[0], controls, kp=[[200], [700]], kd={"robot/lift": [0, 9]})
    np.testing.assert_array_equal(varied.q, [ts.rollout(scene, controls).q for scene in scenes])
    with pytest.raises(ts.TorsorError, match="'robot/trim' is no position servo"):
        ts.rollout(scenes[0], controls, kp=[1, 1])
    with pytest.raises(ts.TorsorError, match="'robot/lift' drives no hinge or slider"):
        ts.rollout(scenes[0], controls, armature={"robot/lift": 1})


def test_feedforward_adds_to_an_actuators_force():
    worlds = ts.Worlds(ts.Scene.from_model(winch()), 1)
    worlds.step([0, 0], 100, feedforward=[9.81, 0])
    np.testing.assert_allclose(worlds.q, 0, atol=1e-12)


def test_a_scene_file_gives_a_urdf_robot_springs_tendons_and_actuators(tmp_path):
    (tmp_path / "scene.toml").write_text(f"""
        [[robot]]
        name = "arm"
        file = '{ts.examples.path("arm")}'
        stiffness = {{ elbow = 3 }}
        rest = {{ elbow = 0.5 }}
        gravcomp = 1
        fluid = {{ density = 1000 }}
        kp = {{ pan = 80 }}
        [[robot.tendon]]
        name = "cable"
        path = [{{ link = "tool", xyz = [0, 0, 1] }}, {{ link = "tool", radius = 0.1, side = "tool" }}, "tool"]
        [[robot.actuator]]
        name = "pan"
        joint = "shoulder_pan"
        gear = -10
        control_range = [-1, 2]
        [[robot.actuator]]
        name = "flexor"
        tendon = "cable"
        gain = {{ force = 50, length_range = [0.8, 1.2] }}
        """)
    scene = ts.load_scene(tmp_path / "scene.toml")
    for each in (scene, pickle.loads(pickle.dumps(scene)), ts.Scene(robot=scene.robot)):
        model = each._setup.robots[0].model
        assert each.control_names == ("arm/pan", "arm/flexor")
        assert (model.joint("elbow").stiffness, model.joint("elbow").rest, model.link("tool").gravcomp) == (3, 0.5, 1)
        assert model.tendon("cable").path[1] == ts.Wrap("tool", 0.1, side=ts.Site("tool"))
        assert model.actuator("flexor").gain == ts.Muscle(50, (0.8, 1.2))
    torques = ts.actuator_torques(model, model.neutral(), np.zeros(model.nv), [[0.1, 0], [1, 0], [-1, 0]])
    np.testing.assert_allclose(torques[:, 0], [8, 10, -20])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stiffness": {"c": 1}}, "unknown joint in stiffness 'c'"),
        ({"tendon": [{"name": "t", "joint": {"a": 1}}]}, "tendon 't': unknown key 'joint'"),
        ({"tendon": [{"name": "t", "path": [{"xyz": (0, 0, 0)}]}]}, "path: it has no link"),
        ({"actuator": [{"joint": "a"}]}, "actuator 1: it has no name"),
        ({"actuator": [{"name": "lift", "joint": "a"}]}, "two actuators named 'lift'"),
        ({"kp": {"trim": 1}}, "'trim' is neither a servo"),
        ({"controls": [1, 2, 3]}, "controls"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(ts.TorsorError, match=f"robot 'r': .*{message}"):
        ts.Scene(robot=[{"name": "r", "model": winch(), **fields}])


def sucker(gravity, gap=0.0, **options):
    """A pad of 1 kg on a slide that holds it still, over a cube of 0.5 kg."""
    builder = ts.ModelBuilder()
    builder.add_link("pad", mass=1, shapes=[ts.Box((0.3, 0.3, 0.02))], gravcomp=1)
    builder.add_joint("lift", "prismatic", "world", "pad", axis=(0, 0, 1), xyz=(0, 0, 1.11 + gap))
    builder.add_actuator("lift", joint="lift", kp=1e6, kd=1e3)
    builder.add_actuator("suction", adhesion="pad", gain=20, **options)
    bodies = [GROUND, box("cube", (0.2, 0.2, 0.2), position=(0, 0, 1), mass=0.5)]
    return ts.Scene(body=bodies, robot=[{"name": "r", "model": builder.build()}], gravity=gravity)


def cube_moves(scene, forces):
    controls = np.zeros((len(forces), 300, 2))
    controls[..., 1] = np.array(forces)[:, None] / 20
    return np.linalg.norm(ts.rollout(scene, controls).q[:, -1, 1:4] - (0, 0, 1), axis=1)


def test_adhesion_holds_up_to_its_force_and_friction_grows_with_it():
    weight, down, sideways = 0.5 * 9.81, (0, 0, -9.81), (9.81, 0, 0)
    assert (cube_moves(sucker(down), [0, 0.98 * weight, 1.02 * weight, 50]) < 1e-4).tolist() == [0, 0, 1, 1]
    assert (cube_moves(sucker(sideways), [1.95 * weight, 2.05 * weight]) < 1e-4).tolist() == [0, 1]
    assert cube_moves(sucker(down, force_range=(0, 4)), [50]) > 0.1


def test_adhesion_draws_in_what_is_within_its_reach():
    assert cube_moves(sucker((0, 0, 0), gap=0.01), [5]) == 0
    assert cube_moves(sucker((0, 0, 0), gap=0.01, reach=0.02), [5]) == pytest.approx(0.01, abs=2e-5)


def test_float32_follows_float64():
    scene = ts.Scene(robot=[started("muscles")], dt=2e-3)
    narrow, wide = (ts.rollout(scene, steps=150, dtype=dtype).q for dtype in ("float32", "float64"))
    np.testing.assert_allclose(narrow, wide, atol=2e-4)


def test_gradients_go_through_muscles():
    """The controls keep changing: an activation that has caught up sits on the kink between rising and falling."""
    robot, rng = started("muscles"), np.random.default_rng(4)
    scene, model = ts.Scene(robot=[robot], dt=2e-3), robot["model"]
    controls = rng.uniform(0.05, 0.3, (40, 2))
    cost = ts.compile(lambda q, v, u: q[0] * q[1] + q[6] + v @ v / 100, model.nq, model.nv, controls.shape[1])
    gradient = ts.rollout_gradient(scene, controls, cost)
    du, dv = rng.normal(size=controls.shape), rng.normal(size=model.nv)
    ahead, behind = (ts.rollout(scene, controls + h * du, v=robot["v"] + h * dv, cost=cost).cost for h in (1e-6, -1e-6))
    assert np.sum(gradient.controls * du) + gradient.v @ dv == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)
