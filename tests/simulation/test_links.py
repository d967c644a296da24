"""What a scene says of a robot's links: which pairs do not collide, and each one's friction and restitution."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import torsor as ts
from tests.support.robots import load_quietly, robots_folder

GROUND = {"name": "ground", "shape": "plane"}
CROWD = [{"name": f"ball{k}", "shape": "sphere", "radius": 0.1, "position": [k, 5, 0]} for k in range(40)]  # a heap


def sliders(base_shape=None):
    """Two balls on one rail, and a third beyond a link between. The base's shape stands at x = 2."""
    b = ts.ModelBuilder()
    b.add_link("base", shapes=[base_shape] if base_shape else [])
    for name, parent in (("left", "base"), ("right", "base")):
        b.add_link(name, mass=1, inertia=0.01, shapes=[ts.Sphere(0.1)])
        b.add_joint(name, "prismatic", parent, name)
    b.add_link("far", mass=1, inertia=0.01, shapes=[ts.Sphere(0.1)])
    b.add_joint("far", "prismatic", "right", "far", xyz=(0, 1, 0))
    return b.build()


def closing(others=(), **fields):
    robot = {"name": "r", "model": sliders(), "q": [-0.2, 0.2, 0], "v": [1, -1, 0], "self_collision": True}
    return ts.Scene(gravity=[0, 0, 0], duration=0.3, body=others, robot=[robot | fields])


@pytest.mark.parametrize("others", [(), CROWD], ids=["small", "heap"])
def test_excluded_links_pass_through_each_other(others):
    for exclude, end in (([["right", "left"]], 0.1), ([["left", "far"]], -0.1), ([], -0.1)):
        scene = closing(others, exclude=exclude)
        assert ts.simulate(scene)["r/q"][-1, 0] == pytest.approx(end, abs=1e-4)
        run = ts.rollout(scene, steps=300)
        assert run.q[-1, 0] == pytest.approx(end, abs=1e-4)
        assert run.path == "general" or not others


@pytest.mark.parametrize(
    "wall", [ts.Box((0.2, 4, 4), xyz=(2.1, 0, 0)), ts.Plane(xyz=(2, 0, 0), rpy=(0, -np.pi / 2, 0))]
)
def test_a_link_can_be_excluded_from_a_fixed_base(wall):
    robot = {"name": "r", "model": sliders(wall), "q": [-1, 0, 1.8], "v": [0, 0, 1], "self_collision": True}
    for exclude, end in (([["base", "far"]], 2.1), ([["base", "left"]], 1.9)):
        q = ts.simulate(ts.Scene(gravity=[0, 0, 0], duration=0.3, robot=[robot | {"exclude": exclude}]))["r/q"][-1]
        assert q[1] + q[2] == pytest.approx(end, abs=1e-4)


def test_an_exclusion_is_of_one_robot_only():
    first = dict(closing(exclude=[["left", "right"]]).robot[0])
    second = first | {"name": "s", "position": [0, 0, 1], "exclude": []}
    run = ts.simulate(pickle.loads(pickle.dumps(ts.Scene(gravity=[0, 0, 0], duration=0.3, robot=[first, second]))))
    assert_allclose([run["r/q"][-1, 0], run["s/q"][-1, 0]], [0.1, -0.1], atol=1e-4)


@pytest.mark.parametrize("others", [(), CROWD], ids=["small", "heap"])
def test_links_that_overlap_at_the_start_are_left_out_and_named(others):
    with pytest.warns(ts.TorsorWarning, match=r"robot 'r'.*\[\['left', 'right'\]\]"):
        run = ts.simulate(closing(others, q=[-0.05, 0.05, 0]))
    assert_allclose(run["r/q"][-1], [0.25, -0.25, 0], atol=1e-12)


def test_links_that_only_touch_or_are_excluded_already_give_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert ts.simulate(closing(q=[-0.1, 0.1 - 1e-9, 0]))["r/q"][-1, 0] == pytest.approx(-0.1, abs=1e-4)
        ts.Simulation(closing(q=[0, 0, 0], exclude=[["left", "right"]]))


@pytest.mark.filterwarnings("ignore::torsor.TorsorWarning")
@pytest.mark.parametrize(
    "file",
    ["solo_description/robots/solo12.urdf", "talos_data/robots/talos_reduced.urdf", "xarm_description/urdf/xarm7.urdf"],
)
def test_real_robots_with_self_collision_stay_at_rest(file):
    model = load_quietly(robots_folder() / file, floating=True)
    q = np.clip(model.neutral(), model.lower_limits, model.upper_limits)
    scene = ts.Scene(
        gravity=[0, 0, 0], duration=0.2, robot=[{"name": "r", "model": model, "q": q, "self_collision": True}]
    )
    assert_allclose(ts.simulate(scene)["r/q"][-1], q, atol=1e-12)


@pytest.mark.parametrize(
    ("tags", "passes"),
    [
        ('<group name="arm"><link name="left"/></group><disable_collisions link1="left" link2="right"/>', True),
        ('<disable_default_collisions link="left"/>', True),
        ('<disable_default_collisions link="left"/><enable_collisions link1="right" link2="left"/>', False),
    ],
)
def test_an_srdf_excludes_pairs(tmp_path, tags, passes):
    (tmp_path / "r.srdf").write_text(f'<robot name="r">{tags}</robot>')
    assert ts.in_collision(closing(srdf=tmp_path / "r.srdf"), [0, 0.1, 0]) is not passes


def test_an_srdf_is_found_beside_its_scene_and_may_name_other_links(tmp_path):
    (tmp_path / "r.srdf").write_text('<robot><disable_collisions link1="trunk" link2="tail"/></robot>')
    robot = f"[[robot]]\nname = 'dog'\nfile = '{ts.examples.path('quadruped')}'\nsrdf = 'r.srdf'"
    (tmp_path / "scene.toml").write_text(robot)
    with pytest.warns(ts.TorsorWarning, match="r.srdf.*no link.*tail"):
        assert ts.load_scene(tmp_path / "scene.toml").robot[0]["srdf"] == str(tmp_path / "r.srdf")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"exclude": ["left", "right"]}, "exclude must be a list of pairs of links"),
        ({"exclude": [["left", "right", "far"]]}, "exclude must be a list of pairs of links"),
        ({"exclude": [["left", "left"]]}, "two different links"),
        ({"exclude": [["left", "rihgt"]]}, "exclude: unknown .* 'rihgt'.*'right'"),
        ({"srdf": "missing.srdf"}, "srdf: .*missing.srdf"),
        ({"srdf": ts.examples.path("arm")}, "this is URDF, not SRDF"),
        ({"friction": {"lefft": 1}}, "friction: unknown .* 'lefft'.*'left'"),
        ({"friction": {"left": -1}}, "friction of 'left' must be zero or positive"),
        ({"friction": [1, 2]}, "one number, or a table by link"),
        ({"restitution": {"left": 2}}, "restitution of 'left' must be from 0 to 1"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(ts.TorsorError, match=f"robot 'r': .*{message}"):
        closing(**fields)


def pucks(tmp_path, in_link="", in_robot=""):
    """Links a and b each slide along x and z. The tags are for a."""
    mass = '<inertial><mass value="{}"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'.format
    ball, parts = '<collision><geometry><sphere radius="0.1"/></geometry></collision>', ['<link name="base"/>']
    for name, tags in (("a", in_link), ("b", "")):
        parts += [f'<link name="{name}_slide"/><link name="{name}">{mass(1)}{ball}{tags}</link>']
        for axis, parent, child in (("1 0 0", "base", f"{name}_slide"), ("0 0 1", f"{name}_slide", name)):
            ends = f'<parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>'
            parts += [f'<joint name="{child}" type="prismatic">{ends}<limit lower="-9" upper="9"/></joint>']
    (tmp_path / "pucks.urdf").write_text(f'<robot name="pucks">{"".join(parts)}{in_robot}</robot>')
    return tmp_path / "pucks.urdf"


CONTACT = '<contact><lateral_friction value="0.8"/><restitution value="0.6"/></contact>'
GAZEBO = '<gazebo reference="a">{}</gazebo>'.format
SDFORMAT = "<collision><surface><friction><ode><mu>0.3</mu></ode></friction></surface></collision>"


@pytest.mark.parametrize(
    ("in_link", "in_robot", "given", "frictions"),
    [
        ("", "", {"b": 0.1}, (0.5, 0.1)),
        (CONTACT, "", None, (0.8, 0.5)),
        ("", GAZEBO("<mu1> 0.2 </mu1><mu2>5</mu2>"), None, (0.2, 0.5)),
        ("", GAZEBO('<mu1 value="0"/>') + GAZEBO("<material>Red</material>"), None, (0, 0.5)),
        ("", GAZEBO(SDFORMAT), None, (0.3, 0.5)),
        (CONTACT, GAZEBO("<mu1>0.2</mu1>"), {"b": 0.1}, (0.8, 0.1)),
        (CONTACT, "", {"a": 0.1}, (0.1, 0.5)),
        (CONTACT, "", 0.3, (0.3, 0.3)),
    ],
)
def test_each_link_slows_by_its_own_friction(tmp_path, in_link, in_robot, given, frictions):
    model = load_quietly(pucks(tmp_path, in_link, in_robot))
    robot = {"name": "r", "model": model, "q": [0, 0.1, 0, 0.1], "v": [2, 0, 2, 0], "friction": given}
    run = ts.simulate(ts.Scene(duration=0.1, body=[GROUND], robot=[robot]))
    assert_allclose(run["r/v"][-1, ::2], 2 - 0.981 * np.sqrt(0.5 * np.array(frictions)), atol=1e-6)


def test_each_link_bounces_by_its_own_restitution(tmp_path):
    robot = {"name": "r", "model": load_quietly(pucks(tmp_path, CONTACT)), "q": [0, 0.2, 0, 0.2], "v": [0, -2, 0, -2]}
    scene = ts.Scene(gravity=[0, 0, 0], duration=0.1, body=[GROUND], robot=[robot | {"restitution": {"b": 0.25}}])
    assert_allclose(ts.simulate(scene)["r/v"][-1, 1::2], [1.2, 0.5], atol=1e-6)


@pytest.mark.parametrize("text", ["", "high", "-1", "nan", "${mu}"])
def test_a_coefficient_that_cannot_be_used_only_warns(tmp_path, text):
    with pytest.warns(ts.TorsorWarning) as caught:
        assert ts.load(pucks(tmp_path, in_robot=GAZEBO(f"<mu1>{text}</mu1>"))).link("a").friction is None
    assert any("<mu1> is passed over" in str(each.message) for each in caught)


def test_a_builder_takes_coefficients_and_its_copies_keep_them():
    b = ts.ModelBuilder()
    b.add_link("a", mass=1, inertia=1, friction=0.9, restitution=0.2)
    link = ts.ModelBuilder.from_model(b.build().with_payload("a", 1)).build().link("a")
    assert_array_equal([link.friction, link.restitution], [0.9, 0.2])
    with pytest.raises(ts.ModelError, match="restitution of link 'b' must be from 0 to 1"):
        b.add_link("b", restitution=1.5)
