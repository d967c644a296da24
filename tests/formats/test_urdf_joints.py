"""Links and joints in URDF: limits, mimic joints, rotors and the tree."""

import functools
from math import inf

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.robots import load_quietly, robots_folder
from tests.support.urdf_text import inertial, joint, link, load_text, one_joint, robot


@pytest.fixture
def load(tmp_path):
    return functools.partial(load_text, tmp_path)


def limits(model: ts.Model):
    return model.lower_limits[0], model.upper_limits[0], model.effort_limits[0], model.velocity_limits[0]


def sliders(**inside: str) -> str:
    """Sibling sliders along x of 1 kg each. Each argument names a joint and its link, and gives the joint's tags."""
    links = [link(name, inertial()) for name in inside]
    return robot(link("base"), *links, *(joint(name, "prismatic", "base", name, tags) for name, tags in inside.items()))


@pytest.mark.parametrize(
    ("kind", "tag", "expected"),
    [
        ("revolute", '<limit lower="-1" upper="2" effort="3" velocity="4"/>', (-1, 2, 3, 4)),
        ("revolute", "", (-inf, inf, inf, inf)),
        ("revolute", '<limit effort="3" velocity="4"/>', (-inf, inf, 3, 4)),
        ("prismatic", '<limit upper="2"/>', (0, 2, inf, inf)),
        ("prismatic", '<limit lower="-2"/>', (-2, 0, inf, inf)),
        ("prismatic", '<limit lower="1" upper="inf" effort="inf"/>', (1, inf, inf, inf)),
        ("continuous", '<limit lower="0" upper="0" effort="3" velocity="4"/>', (-inf, inf, 3, 4)),
    ],
)
def test_limits(load, kind, tag, expected):
    assert limits(load(one_joint(tag, kind=kind))) == expected


@pytest.mark.parametrize(
    ("kind", "attributes", "expected", "message"),
    [
        ("revolute", 'lower="0" upper="0" effort="3"', (-inf, inf, 3, inf), "empty range"),
        ("prismatic", 'lower="1" upper="-1"', (-inf, inf, inf, inf), "empty range"),
        ("continuous", 'lower="-1" upper="1" velocity="4"', (-inf, inf, inf, 4), "make it revolute"),
        ("spherical", 'lower="0.2" upper="0.8"', (-inf, inf, inf, inf), "is ignored"),
        ("revolute", 'upper="1" effort="0" velocity="-1"', (0, 1, inf, inf), "effort 0 and velocity -1"),
    ],
)
def test_limits_never_freeze_a_joint(load, kind, attributes, expected, message):
    with pytest.warns(ts.TorsorWarning, match=f"line 4: joint 'j' .*{message}"):
        assert limits(load(one_joint(f"<limit {attributes}/>", kind=kind))) == expected


def test_fixed_joint_ignores_what_concerns_motion(load):
    tags = '<axis xyz="0 0 0"/><limit lower="0" upper="0" effort="0"/><dynamics damping="1"/><mimic joint="gone"/>'
    assert load(one_joint(tags, kind="fixed")).nv == 0


@pytest.mark.parametrize(
    ("kind", "nq", "nv"),
    [("revolute", 1, 1), ("continuous", 1, 1), ("planar", 3, 3), ("spherical", 4, 3), ("floating", 7, 6)],
)
def test_kinds(load, kind, nq, nv):
    model = load(one_joint(kind=kind))
    assert (model.nq, model.nv) == (nq, nv)


@pytest.mark.parametrize("quaternion", ["0 0 0 2", "0.1 -0.7 0.4 -0.3", "0 1 0 1", "0.5 -0.5 0.5 0.5", "1 0 0 0"])
def test_origin_with_a_quaternion(load, quaternion):
    model = load(one_joint(f'<origin quat_xyzw="{quaternion}"/>', version="1.1"))
    expected = Rotation.from_quat(np.array(quaternion.split(), dtype=float)).as_matrix()
    np.testing.assert_allclose(ts.frame_pose(model, [0], "arm")[:3, :3], expected, atol=1e-14)


def test_damping_and_friction(load):
    model = load(one_joint('<dynamics damping="0.5" friction="2"/>'))
    np.testing.assert_allclose(ts.joint_friction(model, [[3], [-1]]), [[3.5], [-2.5]])


def test_armature(load):
    np.testing.assert_allclose(ts.mass_matrix(load(one_joint('<dynamics armature="0.3"/>')), [0]), [[0.4]])


@pytest.mark.parametrize(("inertia", "across"), [("0.02", 0.01), ("0.02 0.015", 0.015)])
def test_rotor(load, inertia, across):
    model = load(one_joint(f'<rotor inertia="{inertia}" gear_ratio="10" mass="0.5"/>'), floating=True)
    M = ts.mass_matrix(model, model.neutral())
    assert model.mass == 1.5
    np.testing.assert_allclose([M[6, 6], M[0, 6], M[1, 1]], [0.1 + 100 * 0.02, 0.1 + 10 * 0.02, 0.1 + across])


def test_mimic_chain_declared_before_its_leader(load):
    text = sliders(c='<mimic joint="b" multiplier="3" offset="1"/>', b='<mimic joint="a" offset="0.5"/>', a="")
    model = load(text)
    assert list(model.joint_names) == ["a"]
    np.testing.assert_allclose([ts.frame_pose(model, [2], name)[0, 3] for name in "abc"], [2, 2.5, 8.5])
    assert list(load(text, mimic=False).joint_names) == ["c", "b", "a"]


def test_mimic_without_its_leader_is_free(load):
    with pytest.warns(ts.TorsorWarning, match="gone"):
        assert list(load(sliders(a='<mimic joint="gone"/>')).joint_names) == ["a"]


def test_mimic_on_a_joint_of_several_axes_is_free(load):
    with pytest.warns(ts.TorsorWarning, match="line 4: .*cannot mimic"):
        assert load(one_joint('<mimic joint="other"/>', kind="spherical")).nv == 3


def test_mimic_cycle(load):
    with pytest.raises(ts.ModelError, match=r"robot\.urdf: .*'a'"):
        load(sliders(a='<mimic joint="b"/>', b='<mimic joint="a"/>'))


def test_joints_are_ordered_depth_first_unless_told(load):
    ends = {"tip": "z", "z": "world", "a": "world"}
    joints = [joint(name, "revolute", parent, name) for name, parent in ends.items()]
    text = robot(*joints, *(link(name, inertial()) for name in ends), link("world"))
    assert list(load(text).joint_names) == ["z", "tip", "a"]
    assert list(load(text, joint_order=["a", "tip", "z"]).joint_names) == ["a", "tip", "z"]


def test_world_need_not_be_declared(load):
    assert load(robot(link("arm", inertial()), joint("j", "revolute", "world", "arm"))).nv == 1


def test_name_falls_back_on_the_files(load):
    assert load(one_joint()).name == "test"
    assert load(one_joint().replace(' name="test"', "")).name == "robot"


def test_mass_is_never_invented(load):
    box = '<collision><geometry><box size="1 1 1"/></geometry></collision>'
    assert load(robot(link("a", box))).mass == load(robot(link("a", "<inertial/>"))).mass == 0


def test_products_of_inertia_are_the_tensors_entries(load):
    tensor = '<inertia ixx="4" iyy="5" izz="6" ixy="0.1" ixz="0.2" iyz="0.3"/>'
    model = load(robot(link("a", f'<inertial><mass value="1"/>{tensor}</inertial>')))
    np.testing.assert_array_equal(model.link("a").inertia, [[4, 0.1, 0.2], [0.1, 5, 0.3], [0.2, 0.3, 6]])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<inertial><mass value="1"/></inertial>', "line 3: .*'arm' has no ixx, iyy, izz"),
        (inertial(1) + inertial(2), "line 3: .*more than one <inertial>"),
        (inertial(1, (1, 1, 5)), "'arm'"),
    ],
)
def test_doubtful_inertial(load, body, message):
    with pytest.warns(ts.TorsorWarning, match=message):
        assert load(one_joint(kind="fixed", body=body)).mass == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_joint(kind="revolut"), "line 4: unknown joint type 'revolut'; did you mean 'revolute'"),
        (one_joint().replace('child link="arm"', 'child link="Arm"'), "line 4: unknown child link 'Arm'; .*'arm'"),
        (one_joint().replace('<parent link="base"/>', ""), "line 4: <joint> has no <parent>"),
        (one_joint().replace(' type="revolute"', ""), "line 4: <joint> has no type"),
        (one_joint('<rotor inertia="1"/>'), "line 4: <rotor> has no gear_ratio"),
        (one_joint('<rotor inertia="1,5" gear_ratio="2"/>'), "line 4: .*decimal points"),
        (one_joint('<origin quat_xyzw="0 0 0 0"/>'), "line 4: quat_xyzw is all zeros"),
        (one_joint('<origin quat_xyzw="0 0 0 1" rpy="0 0 0"/>'), "line 4: .*both rpy and quat_xyzw"),
        (one_joint("<mimic/>"), "line 4: <mimic> has no joint"),
        (one_joint(body=inertial(-1)), "line 3: .*mass"),
        (one_joint(body=inertial("1,5")), "line 3: value='1,5' in <mass>"),
        (one_joint(body="<inertial><inertia/></inertial>"), "line 3: <inertial> has no <mass>"),
        (robot("<link/>"), "line 2: <link> has no name"),
        (robot(link("a"), link("a")), "line 3: .*'a'"),
        (robot(link("a"), link("b")), "'a'.*'b'"),
    ],
    ids=lambda value: "" if "<robot" in value else value,
)
def test_faults_name_their_place(load, text, message):
    with pytest.raises(ts.TorsorError, match=f"robot.urdf.*{message}"):
        load(text)


def test_every_real_robot_with_links_loads():
    refused = []
    paths = sorted(robots_folder().rglob("*.urdf"))
    for path in paths:
        try:
            load_quietly(path)
        except ts.TorsorError as error:
            refused.append(str(error))
    assert len(paths) > 60
    assert [message for message in refused if "has no links" not in message] == []
