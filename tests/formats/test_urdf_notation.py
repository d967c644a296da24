"""Values in another format's notation, whatever else is unknown, and the file's version."""

import math

import pytest
from numpy.testing import assert_allclose

import torsor as ts
from tests.support.robots import load_quietly
from tests.support.urdf_text import inertial, link, load_text, one_joint, robot
from torsor.analysis.faults import find_faults
from torsor.formats.urdf.repairing import write_repaired
from torsor.formats.urdf.robot import open_document, read_model
from torsor.formats.urdf.updating import write_updated

LIMIT = '<limit lower="-1" upper="1" effort="1" velocity="1"/>'
SDF_INERTIAL = """<inertial><pose>0.5 0 0 0 0 1.5707963267948966</pose><mass>2</mass>
<inertia><ixx>1</ixx><iyy>2</iyy><izz>{}</izz></inertia></inertial>"""


def shape(inside):
    return robot(link("a", f"<collision>{inside}</collision>"))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<axis>0 1 0</axis>", {"axis": (0, 1, 0)}),
        ("<axis>\n <xyz> 0 0 1 </xyz>\n</axis>", {"axis": (0, 0, 1)}),
        ("<origin>0.5 0 0</origin>", {"xyz": (0.5, 0, 0)}),
        ('<origin rpy="0 0 1"><![CDATA[0.5 0 0]]></origin>', {"xyz": (0.5, 0, 0), "rpy": (0, 0, 1)}),
        ('<origin pos="0.5 0 0"/>', {"xyz": (0.5, 0, 0)}),
        ("<origin><xyz>1 2 3</xyz><rpy>0 0 1</rpy></origin>", {"xyz": (1, 2, 3), "rpy": (0, 0, 1)}),
        ("<pose>1 2 3 0.1 0.2 0.3</pose>", {"xyz": (1, 2, 3), "rpy": (0.1, 0.2, 0.3)}),
        ('<pose xyz="1 2 3"/>', {"xyz": (1, 2, 3)}),
        ('<limit effort="5"><lower>-1</lower><upper>2</upper></limit>', {"lower": -1, "upper": 2, "effort": 5}),
        ("<dynamics><damping>0.3</damping></dynamics>", {"damping": 0.3}),
    ],
)
def test_a_joints_values_are_read_as_meant(tmp_path, written, expected):
    with pytest.warns(ts.TorsorWarning, match="line 4: .* is read as <"):
        joint = load_text(tmp_path, one_joint(written)).joint("j")
    for field, value in expected.items():
        assert_allclose(getattr(joint, field), value, atol=1e-15)


def test_a_links_values_are_read_as_meant(tmp_path):
    box = "<collision><pose>0 0 3 0 0 0</pose><geometry><box><size>1 2 3</size></box></geometry></collision>"
    with pytest.warns(ts.TorsorWarning, match="is read as <"):
        body = load_text(tmp_path, robot(link("a", SDF_INERTIAL.format(3), box))).link("a")
    assert (body.mass, body.com.tolist(), list(body.shapes)) == (2, [0.5, 0, 0], [ts.Box((1, 2, 3), xyz=(0, 0, 3))])
    assert_allclose(body.inertia, [[2, 0, 0], [0, 1, 0], [0, 0, 3]], atol=1e-15)


def test_such_a_file_can_be_repaired_and_updated(tmp_path):
    (source := tmp_path / "robot.urdf").write_text(one_joint(body=SDF_INERTIAL.format(6)))
    write_repaired(tmp_path / "repaired.urdf", open_document(source, (), None))
    assert_allclose(load_quietly(tmp_path / "repaired.urdf").link("arm").inertia.diagonal(), [3, 2, 5])
    write_updated(tmp_path / "new.urdf", load_quietly(source).with_payload("arm", 1, com=(0.5, 0, 0)), source)
    body = load_quietly(tmp_path / "new.urdf").link("arm")
    assert_allclose([body.mass, *body.com, *body.inertia.diagonal()], [3, 0.5, 0, 0, 2, 1, 6], atol=1e-14)


UNKNOWN = {
    "a link's origin": (robot(link("a", '<origin xyz="1 0 0"/>')), "<origin> in <link> .* placed by its joint's"),
    "a link's mass": (robot(link("a", '<mass value="1"/>')), "<mass> in <link> .* belongs in <inertial>"),
    "a link's attribute": (robot('<link name="a" mass="1"/>'), "mass in <link> .* takes name"),
    "a tag as an attribute": (one_joint().replace('"j"', '"j" axis="0 1 0"'), "axis in <joint> .* as a tag"),
    "a limit in an axis": (one_joint(f'<axis xyz="1 0 0">{LIMIT}</axis>'), "<limit> in <axis> .* belongs in <joint>"),
    "MJCF's angles": (one_joint('<origin euler="0 0 90"/>'), "euler in <origin> .* takes xyz, rpy"),
    "another frame": (one_joint('<pose relative_to="base">1 0 0 0 0 0</pose>'), "<pose> in <joint> is unknown"),
    "a second place": (one_joint("<origin/><pose>1 0 0 0 0 0</pose>"), "<pose> in <joint> is unknown"),
    "text and attribute": (one_joint('<axis xyz="0 0 1">0 1 0</axis>'), "the text '0 1 0' in <axis> is passed over"),
    "text of two meanings": (one_joint("<limit>-1 1</limit>"), "the text '-1 1' in <limit>"),
    "a tag without its <": (one_joint('origin xyz="1 0 0"/>'), "the text 'origin xyz.* in <joint>"),
    "a mesh's scale": (shape('<geometry><mesh filename="a.stl" scael="2 2 2"/></geometry>'), "did you mean scale"),
    "beside a geometry": (shape('<geometry><sphere radius="1"/><origin/></geometry>'), "<origin> in <geometry>"),
    "at the top": (robot(link("a"), '<include filename="b.urdf"/>'), "<include> in <robot>"),
    "a version": (robot(link("a"), version="2"), "version '2' is unknown"),
}


@pytest.mark.parametrize(("text", "message"), UNKNOWN.values(), ids=UNKNOWN)
def test_what_is_passed_over_is_named(tmp_path, text, message):
    with pytest.warns(ts.TorsorWarning, match=message) as caught:
        load_text(tmp_path, text)
    assert len(caught) == 1


def test_what_is_meant_for_other_tools_is_passed_over_in_silence(tmp_path):
    limit = '<limit lower="-1" upper="2" acceleration="3" jerk="4" drake:acceleration="3"/>'
    assert load_text(tmp_path, one_joint(limit, "<safety_controller/><calibration/>")).joint("j").upper == 2


def test_a_quaternion_before_version_1_1_is_read_with_a_warning(tmp_path):
    with pytest.warns(ts.TorsorWarning, match='line 4: quat_xyzw is read as written.*version="1.1"'):
        model = load_text(tmp_path, one_joint('<origin quat_xyzw="0 0 1 1"/>'))
    assert_allclose(model.joint("j").rpy, [0, 0, math.pi / 2], atol=1e-15)


@pytest.mark.parametrize(("limit", "ends"), [('<limit upper="2"/>', (-math.inf, 2)), ("", (-math.inf, math.inf))])
def test_from_version_1_2_a_missing_end_is_not_zero(tmp_path, limit, ends):
    with pytest.warns(ts.TorsorWarning, match="line 4: joint 'j' has no lower .*ROS refuses"):
        joint = load_text(tmp_path, one_joint(limit, version="1.2")).joint("j")
    assert (joint.lower, joint.upper) == ends


@pytest.mark.parametrize(("version", "skipped"), [("", ["<capsule>", "jerk"]), ("1.1", ["jerk"]), ("1.2", [])])
def test_check_names_what_ros_skips(tmp_path, version, skipped):
    capsule = '<collision><geometry><capsule radius="1" length="1"/></geometry></collision>'
    text = one_joint(LIMIT.replace("/>", ' jerk="9"/>'), body=inertial() + capsule, version=version)
    (tmp_path / "robot.urdf").write_text(text)
    document = open_document(tmp_path / "robot.urdf", (), None)
    faults = find_faults(document, read_model(document, floating=False, repair=False))
    assert [fault.message.split()[3] for fault in faults] == skipped


def test_urdfdom_does_what_the_warnings_say(tmp_path):
    pin, path = pytest.importorskip("pinocchio"), tmp_path / "robot.urdf"
    for version, cosine in (("1.0", 1), ("1.1", 0)):
        path.write_text(one_joint('<origin quat_xyzw="0 0 1 1"/>', LIMIT, version=version))
        assert pin.buildModelFromUrdf(str(path)).jointPlacements[1].rotation[0, 0] == pytest.approx(cosine)
    path.write_text(one_joint(LIMIT.replace('lower="-1"', ""), version="1.2"))
    with pytest.raises(ValueError, match="valid URDF"):
        pin.buildModelFromUrdf(str(path))
