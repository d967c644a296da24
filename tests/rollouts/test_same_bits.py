"""One step serves all: a scene gives the same bits from `Simulation`, `simulate` and `rollout`, in any company."""

import numpy as np
import pytest
import trimesh

import torsor as ts
from tests.support.linkages import gripper
from tests.support.meshes import write_obj
from tests.support.mjcf_models import written
from tests.support.rollouts import bits, stepped
from tests.support.scenery import GROUND, ball, box
from tests.support.terrains import hills, terrain

WORLDS, STEPS = 7, 250

pytestmark = pytest.mark.filterwarnings("ignore:the contact solver did not converge")


def solids(rng, folder, count, **fields):
    pebble = trimesh.creation.icosphere(2).apply_scale((0.12, 0.09, 0.06))
    shapes = [
        {"shape": "sphere", "radius": 0.08},
        {"shape": "box", "size": (0.2, 0.15, 0.1)},
        {"shape": "mesh", "file": write_obj(folder / "pebble.obj", pebble.vertices, pebble.faces)},
        {"shape": "capsule", "radius": 0.05, "length": 0.15},
        {"shape": "cylinder", "radius": 0.08, "length": 0.1},
    ]
    places = np.column_stack([rng.uniform(-0.1, 0.1, (count, 2)), 0.7 + 0.26 * np.arange(count)])
    return [
        shapes[k % 5]
        | {"name": f"solid{k}", "mass": rng.uniform(0.1, 5), "position": place, "rpy": rng.normal(size=3)}
        | fields
        for k, place in enumerate(places)
    ]


def tiles(rng):
    places = [(x, y, rng.uniform(-0.11, -0.1)) for x in np.arange(-1, 1.1, 0.2) for y in np.arange(-1, 1.1, 0.2)]
    return [box(f"tile{k}", position=place, fixed=True) for k, place in enumerate(places)]


def dog(name, **fields):
    return {"name": name, "model": ts.examples.load("quadruped", floating=True), "kp": 30, "kd": 0.5, **fields}


def arm_with_dry_friction():
    builder = ts.ModelBuilder()
    for name, parent in (("upper", "world"), ("lower", "upper")):
        builder.add_link(
            name, mass=1, com=(0.15, 0, 0), inertia=0.01, shapes=[ts.Box((0.3, 0.05, 0.05), xyz=(0.15, 0, 0))]
        )
        place = (-0.4, 0, 0.25) if parent == "world" else (0.3, 0, 0)
        builder.add_joint(
            name, "revolute", parent, name, axis=(0, 1, 0), xyz=place, lower=-0.6, upper=0.6, effort=6, friction=0.3
        )
    return {"name": "arm", "model": builder.build(), "kp": 40, "kd": 1}


def dog_with_actuators():
    model = ts.examples.load("quadruped", floating=True)
    builder, joints = ts.ModelBuilder.from_model(model), model.joint_names
    builder.add_tendon("across", joints={joints[1]: 1, joints[4]: -1}, stiffness=20, damping=0.5)
    builder.add_actuator("across", tendon="across", kp=30, kd=1, force_range=(-3, 2))
    for joint in joints:
        builder.add_actuator(joint, joint=joint, kp=60, kd=2, activation="exact_filter", time_constant=0.02)
    return {"name": "driven", "model": builder.build(), "position": (-2, 0, 0.35)}


def three_trees_from_mjcf(folder):
    """With two free joints, a priority, a margin, torsional friction and an explicit pair."""
    text = """<worldbody><geom name="floor" type="plane" size="1 1 1" friction=".3"/>
    <body pos="0 0 .3"><joint name="j" axis="0 1 0"/><geom name="bob" size=".1" pos=".3 0 0" contype="0"/></body>
    <body pos="1 0 .12"><freejoint/><geom type="box" size=".1 .1 .1" margin=".01" priority="1" friction=".6"/></body>
    <body pos="1 .05 .35"><freejoint/><geom size=".1" condim="4"/></body></worldbody>
    <contact><pair geom1="bob" geom2="floor" friction=".2 .2"/></contact><actuator><motor joint="j"/></actuator>"""
    return {"name": "trees", "file": written(folder, text)}


SCENES = {
    "a heap of five on tiles": lambda rng, folder: {"body": tiles(rng) + solids(rng, folder, 5)},
    "a height field beside a mesh and tiles": lambda rng, folder: {
        "body": [
            terrain("heightfield", hills(21, 1, 0.05, 0.5), (1, 2), position=(-0.5, 0, 0)),
            terrain("mesh", hills(9, 1, 0.05, 0.5), (1, 1), position=(0.5, 0.5, 0), name="rocks"),
            *tiles(rng),
            *solids(rng, folder, 4),
            {"name": "egg", "mass": 1, "shape": "ellipsoid", "radii": (0.1, 0.07, 0.05), "position": (0.4, 0.3, 0.2)},
        ],
        "dt": 0.004,
    },
    "bouncing": lambda rng, folder: {"body": [GROUND, *solids(rng, folder, 4, restitution=0.7)]},
    "sleeping": lambda rng, folder: {
        "sleep": True,
        "dt": 0.01,
        "body": [GROUND, box(position=(1, 0, 0.1)), *solids(rng, folder, 2)],
    },
    "a conveyor and a kinematic paddle": lambda rng, folder: {
        "body": [
            GROUND | {"surface_velocity": (0.5, 0.2, 0)},
            box("paddle", (1, 0.1, 0.9), kinematic=True, position=(0, 0.2, 0.4), angular_velocity=(1, 0, 4)),
            *solids(rng, folder, 3, restitution=0.3),
        ],
        "dt": 0.004,
    },
    "turning friction on a turntable": lambda rng, folder: {
        "body": [
            box("table", (3, 3, 0.2), kinematic=True, position=(0, 0, 0.3), angular_velocity=(0, 0, 2)),
            *solids(rng, folder, 3, torsional_friction=0.01, rolling_friction=0.005),
        ],
        "robot": [dog("dog", position=(0.7, 0, 0.8), torsional_friction=0.02)],
    },
    "a great mass on a small one": lambda rng, folder: {
        "body": [GROUND, box("light", position=(0, 0, 0.1), mass=0.01), box("heavy", position=(0, 0, 0.31), mass=100)]
    },
    "two robots that touch themselves": lambda rng, folder: {
        "body": [*tiles(rng), ball(position=(0, 0, 1.3))],
        "robot": [dog("low", position=(0, 0, 0.45), self_collision=True), dog("high", position=(0.1, 0.1, 0.95))],
    },
    "limits, saturation and dry friction": lambda rng, folder: {
        "body": [GROUND, *solids(rng, folder, 2)],
        "robot": [arm_with_dry_friction()],
    },
    "loops, springs and a coupling": lambda rng, folder: {
        "body": [GROUND, *solids(rng, folder, 4, restitution=0.4)],
        "robot": [{"name": "hand", "model": gripper().model, "position": (0, 0, 0.3), "kp": 2, "kd": 0.02}],
        "loop": [{"kind": "point", "a": "solid0", "b": "solid2", "at": (0, 0.3, 1)}],
        "spring": [{"a": "solid3", "b": "solid2", "stiffness": 300}, {"a": "solid1", "stiffness": 20, "rest": 0}],
    },
    "actuators, tendons and speed limits": lambda rng, folder: {
        "body": [GROUND, *solids(rng, folder, 2)],
        "robot": [dog("dog", position=(2, 0, 0.35), speed_limits=True), dog_with_actuators()],
    },
    "MuJoCo's rules for pairs": lambda rng, folder: {"robot": [three_trees_from_mjcf(folder)]},
    "a heap": lambda rng, folder: {
        "body": [
            GROUND,
            *(ball(f"b{k}", position=(k % 3 * 0.201, k // 3 % 3 * 0.201, 0.1 + k // 9 * 0.21)) for k in range(36)),
        ]
    },
}


@pytest.fixture(params=SCENES)
def worlds(request, tmp_path):
    """A scene, and for each world its controls and its first q and v."""
    rng = np.random.default_rng(0)
    scene = ts.Scene(**{"dt": 0.004} | SCENES[request.param](rng, tmp_path))
    start = ts.Simulation(scene)
    controls = start.controls + rng.normal(0, 0.6, (WORLDS, STEPS // 10, len(start.controls))).repeat(10, axis=1)
    q, v = start.q + rng.normal(0, 1e-4, (WORLDS, len(start.q))), rng.normal(0, 0.3, (WORLDS, len(start.v)))
    yield scene, controls, q, v, "general" if request.param == "a heap" else "lanes"
    ts.set_threads(None)


def test_simulation_simulate_and_rollouts_agree_to_the_bit(worlds):
    scene, controls, q, v, path = worlds
    ts.set_threads(1)
    whole = ts.rollout(scene, controls, q=q, v=v, contact_forces=True)
    assert (whole.path, whole.diverged.any()) == (path, False)
    assert sum(force.any() for force in whole.contact_forces.values()) >= 3
    ts.set_threads(3)
    for chosen in (np.arange(WORLDS), np.array([5, 2, 2, 0, 6]), [3]):
        part = ts.rollout(scene, controls[chosen], q=q[chosen], v=v[chosen], contact_forces=True)
        for found, expected in zip(bits(part), bits(whole), strict=True):
            np.testing.assert_array_equal(found, expected.reshape(WORLDS, -1)[chosen].reshape(found.shape))
    for k in range(WORLDS):
        own_q, own_v = stepped(scene, controls[k], q[k], v[k])
        assert (own_q.tobytes(), own_v.tobytes()) == (whole.q[k].tobytes(), whole.v[k].tobytes())

    run = ts.simulate(scene, STEPS * scene.dt, lambda t, *_: controls[0, round(t / scene.dt)], q=q[0], v=v[0])
    names = [f"{robot['name']}/q" for robot in scene.robot]
    names += [f"{body['name']}/{key}" for body in scene.body if "mass" in body for key in ("position", "orientation")]
    np.testing.assert_array_equal(np.hstack([run[name] for name in names])[1:], whole.q[0])
    for name, force in whole.contact_forces.items():
        np.testing.assert_array_equal(run[f"{name}/contact_force"][1:], force[0])
    assert run["residual"].max() == whole.residual[0]


def test_the_checked_build_gives_the_bits_of_the_ordinary_one(worlds, monkeypatch):
    scene, controls, q, v, _ = worlds
    results = []
    for checked in "01":
        monkeypatch.setenv("TORSOR_CHECKED", checked)
        results.append(bits(ts.rollout(scene, controls, q=q, v=v, contact_forces=True)))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_snapshot_in_mid_contact_replays_to_the_bit(worlds):
    scene, controls, q, v, _ = worlds
    first, second = ts.Simulation(scene), ts.Simulation(scene)
    first.q, first.v, first.controls = q[0], v[0], controls[0, 0]
    first.step(150)
    second.restore(first.snapshot())
    for simulation in (first, second):
        simulation.step(100)
    assert (first.q.tobytes(), first.v.tobytes()) == (second.q.tobytes(), second.v.tobytes())


def test_a_far_box_and_a_far_landing_change_nothing():
    """An island is solved by itself, also where the scene is small enough to list its pairs."""
    flying = ball(position=(0, 0, 0.5), velocity=(1, 0, 1))
    others = [box("wall", position=(90, 0, 0), fixed=True), box(position=(5, 0, 0.15))]
    alone, among = (ts.rollout(ts.Scene(body=[GROUND, flying, *more]), steps=900) for more in ([], others))
    np.testing.assert_array_equal(alone.q, among.q[:, :7])


def test_a_ton_rests_on_a_light_foot_through_a_slider_at_its_limit():
    builder = ts.ModelBuilder()
    builder.add_link("foot", mass=1, inertia=0.01, shapes=[ts.Box((0.2, 0.2, 0.1))])
    builder.add_link("load", mass=1000, inertia=10)
    builder.add_joint("slide", "prismatic", "foot", "load", axis=(0, 0, 1), lower=0, upper=1)
    robot = {"name": "r", "model": builder.build(floating=True), "position": (0, 0, 0.05)}
    out = ts.rollout(ts.Scene(body=[GROUND], robot=[robot]), steps=500, contact_forces="ground")
    assert out.path == "lanes"
    assert np.abs(out.v[100:]).max() < 1e-6
    assert out.contact_forces["ground"][-1, 2] == pytest.approx(-1001 * 9.81, rel=1e-6)


def test_other_masses_sizes_gains_and_counts_compile_nothing(monkeypatch):
    def run(model, size, kp, count):
        robot = {"name": "dog", "model": model, "position": (0, 0, 0.5), "kp": kp}
        scene = ts.Scene(body=[GROUND, box(size=(size,) * 3, position=(1, 0, 1))], robot=[robot])
        ts.Simulation(scene).step()
        return ts.rollout(scene, np.zeros((count, 400, 12)), keep="last").q

    model = ts.examples.load("quadruped", floating=True)
    first = run(model, 0.2, 30, 2)
    monkeypatch.setattr("torsor.compiler.jit.object_code", None)
    other = run(model.with_payload("trunk", 3).with_armature(model.joint_names[0], 0.02), 0.3, 50, 9)
    assert other[0, 0, 2] != first[0, 0, 2]
