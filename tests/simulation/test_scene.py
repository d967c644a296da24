"""Scenes from Python and from files give the setup that their fields describe."""

import itertools
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.meshes import BOX_FACES, box_corners, write_obj

BALL = {"name": "ball", "shape": "sphere", "radius": 0.1}
DOG = {"name": "dog", "file": ts.examples.path("quadruped"), "floating": True}
DROP = """\
version = 1
dt = 0.002
duration = 2.0
gravity = [0, 0, -1.62]
sleep = true
impact_law = "closed_form"
wind = { base = [1, 0, 0], frequency = 2 }

[[body]]
name = "größe"
shape = "plane"
restitution = 0.8

[[body]]
name = "ball"
shape = "sphere"
radius = 0.1
mass = 2
position = [0, 0, 1.1]
velocity = [1, 2, 3]
angular_velocity = [4, 5, 6]
"""


def wrist():
    """A hinge, a ball joint and a planar joint in a row."""
    builder = ts.ModelBuilder()
    for name in "abcd":
        builder.add_link(name, mass=1, inertia=1)
    builder.add_joint("hinge", "revolute", "a", "b", lower=-1, upper=1)
    builder.add_joint("ball", "spherical", "b", "c")
    builder.add_joint("slide", "planar", "c", "d")
    return builder.build()


def test_defaults():
    scene = ts.Scene(body=[BALL])
    assert (scene.dt, scene.duration, scene.sleep) == (0.001, 5, False)
    assert (scene.impact_law, scene.integrator, scene.control_names) == ("coulomb", "impulse", ())
    assert_array_equal(scene.gravity, [0, 0, -9.81])
    assert scene._setup.air_density == pytest.approx(1.225, abs=5e-5)  # the International Standard Atmosphere
    assert scene._setup.bodies[0].parts[0].surface[:2] == (0.5, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_from_any_editor(tmp_path, encoding, newline):
    (tmp_path / "drop.toml").write_text(DROP, encoding=encoding, newline=newline)
    scene = ts.load_scene(tmp_path / "drop.toml")
    ground, ball = scene._setup.bodies
    assert (scene.dt, scene.duration, scene.sleep, scene.impact_law) == (0.002, 2, True, "closed_form")
    assert (ground.name, ground.fixed, ground.parts[0].surface.restitution) == ("größe", True, 0.8)
    assert (ball.fixed, ball.mass, ball.parts[0].shape) == (False, 2, ts.Sphere(0.1))
    assert_array_equal([ball.position, ball.velocity, ball.angular_velocity], [[0, 0, 1.1], [1, 2, 3], [4, 5, 6]])
    assert_equal(scene._setup.wind, (np.array([1, 0, 0]), np.zeros(3), 2, 0))


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    (tmp_path / "scenes").mkdir()
    shutil.copy(ts.examples.path("arm"), tmp_path / "arm.urdf")
    write_obj(tmp_path / "scenes" / "cube.obj", box_corners(1), BOX_FACES)
    robots = "".join(f'[[robot]]\nname = "{name}"\nfile = "../arm.urdf"\n' for name in "ab")
    body = '[[body]]\nname = "cube"\n[[body.part]]\nshape = "mesh"\nfile = "cube.obj"\nscale = 0.1\n'
    (tmp_path / "scenes" / "cell.toml").write_text(robots + body)
    monkeypatch.chdir(tmp_path)
    scene = ts.load_scene("scenes/cell.toml")
    assert scene._setup.robots[0].model is scene._setup.robots[1].model
    monkeypatch.chdir(tmp_path.parent)
    assert ts.Scene(body=scene.body, robot=scene.robot)._setup.bodies[0].mass == pytest.approx(1)


def test_numpy_goes_wherever_lists_and_numbers_do():
    position = np.arange(3)
    given = {"radius": np.float32(0.5), "mass": np.array(2), "position": position, "fixed": np.False_, "rpy": None}
    scene = ts.Scene(dt=np.float64(0.01), version=np.int64(1), bodies=(BALL | given for _ in range(1)))
    position[0] = 9
    assert scene.body == (BALL | {"radius": 0.5, "mass": 2, "position": (0, 1, 2), "fixed": False},)
    assert_array_equal(scene._setup.bodies[0].position, [0, 1, 2])


def test_a_scene_never_changes():
    scene = ts.Scene(body=[BALL], robot=[DOG | {"joints": {"FL_hip": 0.1}}])
    with pytest.raises(AttributeError, match="with_settings"):
        scene.dt = 1
    for table in (scene.body[0], scene.robot[0]["joints"], scene.air):
        with pytest.raises(TypeError):
            table["radius"] = 1
    scene.gravity[2] = 0
    other = scene.with_settings(dt=0.004, duration=None, air={"pressure": 2e5, "temperature": 250, "gas_constant": 200})
    assert (scene.dt, scene.gravity[2], other.dt, other.duration, other._setup.air_density) == (
        0.001,
        -9.81,
        0.004,
        5,
        4,
    )
    assert other._setup.bodies is scene._setup.bodies


def test_a_pickle_and_a_rebuilt_scene_are_the_same_bit_for_bit():
    scene = ts.examples.scene("pile", count=40, dt=0.004)
    for copy in (pickle.loads(pickle.dumps(scene)), ts.Scene(dt=scene.dt, duration=scene.duration, body=scene.body)):
        assert copy.body == scene.body
        assert_equal(copy._setup, scene._setup)


def test_rpy_and_quaternions_of_any_length():
    turn = Rotation.from_euler("xyz", [0.3, -0.7, 2])
    for pose in ({"rpy": [0.3, -0.7, 2]}, {"orientation": 2 * turn.as_quat()}):
        assert_allclose(ts.Scene(body=[BALL | pose])._setup.bodies[0].orientation, turn.as_quat())


def test_parts_inherit_what_they_do_not_set():
    parts = [{"shape": "sphere", "radius": 1}, {"shape": "sphere", "radius": 1, "friction": 2, "color": [0, 1, 0, 0.5]}]
    body = {"name": "pair", "friction": 0.1, "restitution": 0.7, "color": [1, 0, 0], "part": parts}
    found = [(*part.surface[:2], part.shape.color) for part in ts.Scene(body=[body])._setup.bodies[0].parts]
    assert found == [(0.1, 0.7, (1, 0, 0, 1)), (2, 0.7, (0, 1, 0, 0.5))]


def test_forces_and_resistance():
    slowing = {"damping": 1, "angular_damping": 2, "linear_drag": 3, "quadratic_drag": 4, "area": 5}
    air = {"drag_coefficient": 6, "lift_coefficient": -7, "lift_axis": [0, 3, 4]}
    (body,) = ts.Scene(body=[BALL | slowing | air | {"force": [1, 2, 3], "torque": [4, 5, 6]}])._setup.bodies
    assert_equal(body.resistance, (1, 2, 3, 4, 5, 6, -7, np.array([0, 0.6, 0.8])))
    assert_array_equal([body.force, body.torque], [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("seed", range(10))
def test_two_collide_unless_one_ignores_the_other(seed):
    rng = np.random.default_rng(seed)
    bodies = [BALL | {"name": f"b{k}", "group": f"g{k % 4}" if k < 15 else None} for k in range(20)]
    labels = [body["name"] for body in bodies] + [f"g{k}" for k in range(4)]
    bodies = [body | {"ignore": rng.choice(labels, rng.integers(4))} for body in bodies]
    surfaces = [body.parts[0].surface for body in ts.Scene(body=bodies)._setup.bodies]
    for (a, of_a), (b, of_b) in itertools.permutations(zip(bodies, surfaces, strict=True), 2):
        assert bool(of_a.mask & of_b.group) == {b["name"], b["group"]}.isdisjoint(a["ignore"])


def test_a_robot_that_ignores_its_group_still_collides_with_itself():
    pack = [DOG | {"name": name, "group": "dogs", "ignore": "dogs", "self_collision": True} for name in "ab"]
    a, b = (robot.surfaces[robot.model.frame_names[0]] for robot in ts.Scene(robot=pack)._setup.robots)
    assert [bool(x.mask & y.group) for x, y in ((a, a), (b, b), (a, b), (b, a))] == [True, True, False, False]


def test_a_floating_robot_starts_as_told_in_world_axes():
    start = {"position": [1, 2, 3], "rpy": [0.3, -0.7, 2], "velocity": [4, 5, 6], "angular_velocity": [7, 8, 9]}
    joints = {"joints": {"FR_knee": 0.5}, "joint_velocities": {"RL_hip": 2}, "kp": 100, "kd": {"FL_hip": 3}}
    (dog,) = ts.Scene(robot=[DOG | start | joints])._setup.robots
    pose, unit = ts.frame_pose(dog.model, dog.q, "trunk"), np.eye(18)
    assert_allclose(pose[:3], np.c_[Rotation.from_euler("xyz", start["rpy"]).as_matrix(), [1, 2, 3]])
    assert_allclose(ts.frame_velocity(dog.model, dog.q, dog.v, "trunk"), [7, 8, 9, 4, 5, 6])
    assert_array_equal([*dog.position, *dog.orientation], [0, 0, 0, 0, 0, 0, 1])
    assert (dog.q[dog.model.q_index("FR_knee")], dog.v[dog.model.v_index("RL_hip")]) == (0.5, 2)
    assert_array_equal(dog.kp, [0] * 6 + [100] * 12)
    assert_array_equal(dog.kd, 3 * unit[dog.model.v_index("FL_hip")][0])


@pytest.mark.parametrize("key", ["model", "file"])
def test_joints_of_several_coordinates(key):
    robot = {"name": "w", key: wrist(), "position": [1, 2, 3], "kp": 5, "kd": {"ball": 1, "slide": [2, 3, 4]}}
    scene = ts.Scene(robots=[robot | {"joints": {"ball": [0, 0, 2, 0], "slide": np.array([1, 2, 3])}}, DOG])
    names = ["hinge", "ball[0]", "ball[1]", "ball[2]", "slide[0]", "slide[1]", "slide[2]"]
    dog = [f"dog/{joint}" for joint in ts.examples.load("quadruped").joint_names]
    assert list(scene.control_names) == [f"w/{name}" for name in names] + dog
    setup = scene._setup.robots[0]
    assert_array_equal(setup.position, [1, 2, 3])
    assert_array_equal(setup.q, [0, 0, 0, 1, 0, 1, 2, 3])
    assert_array_equal([setup.kp, setup.kd], [[5, 0, 0, 0, 5, 5, 5], [0, 1, 1, 1, 2, 3, 4]])


def test_a_model_by_itself():
    model = ts.examples.load("quadruped", floating=True).with_gravity([0, 0, -1.62])
    q, v = model.random_configuration(0), np.arange(18)
    scene = ts.Scene.from_model(model, q=q, v=v, dt=0.01)
    (robot,) = pickle.loads(pickle.dumps(scene))._setup.robots
    assert (robot.name, scene.dt, scene.gravity[2]) == ("robot", 0.01, -1.62)
    assert_equal((robot.q, robot.v), (q, v))


def test_a_start_outside_the_limits_warns():
    with pytest.warns(ts.TorsorWarning, match="robot 'dog': joint 'FL_hip' starts at 45, .* radians"):
        ts.Scene(robot=[DOG | {"joints": {"FL_hip": 45}}])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kp": {"ball": 1}}, "'ball' is spherical, so it can have no kp"),
        ({"joints": {"slide": 1}}, "joints of 'slide' must be 3 numbers"),
        ({"joints": {"ball": [0, 0, 0, 0]}}, "'ball' is a zero quaternion"),
        ({"floating": True}, "load or build that with floating=True"),
        ({"mimic": False}, "give it to torsor.load"),
        ({"file": "arm.urdf"}, "both file and model"),
    ],
)
def test_what_a_model_cannot_take(fields, message):
    with pytest.raises(ts.TorsorError, match=f"robot 'w': .*{message}"):
        ts.Scene(robot=[{"name": "w", "model": wrist()} | fields])
