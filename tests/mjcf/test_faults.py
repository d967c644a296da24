"""What is refused, and what is warned of. Each message names the file and the line."""

import re

import pytest

import torsor as ts
from tests.support.mjcf_models import written

BODY = '<worldbody><body name="b"><joint name="j"/><geom name="g" size="1"/><site name="s"/></body></worldbody>'


def inside(text):
    return f'<worldbody><body><joint/><geom size="1"/>\n{text}</body></worldbody>'


# The fault is on line 2 of each.
REFUSED = {
    "flex": (inside('<flexcomp name="f"/>'), "<flexcomp> is refused.*flex"),
    "a plugin": (BODY + '<actuator>\n<plugin plugin="mujoco.pid" joint="j"/></actuator>', "<plugin> is refused"),
    "SDF": (inside('<geom type="sdf"/>'), "is refused.*SDF"),
    "a DC motor": (BODY + '<actuator>\n<dcmotor joint="j"/></actuator>', "<dcmotor> is refused"),
    "a callback": (BODY + '<actuator>\n<general joint="j" gaintype="user"/></actuator>', "gaintype='user'.*refused"),
    "a delay": (BODY + '<actuator>\n<motor joint="j" delay=".1"/></actuator>', "delay in <motor> is refused"),
    "a cubic spring": ('<default>\n<joint stiffness="1 0 2"/></default>\n' + BODY, "stiffness in <joint> is refused"),
    "a scaled frame": (inside('<frame scale="2"/>'), "scale in <frame> is refused"),
    "a misspelt attribute": (inside('<joint dampng="1"/>'), "unknown attribute 'dampng'; did you mean 'damping'"),
    "a misspelt tag": (inside("<goem/>"), "unknown tag 'goem'; did you mean 'geom'"),
    "decimal commas": (inside('<geom size="0,5"/>'), "decimal points"),
    "too few numbers": (inside('<geom size="1" pos="1 2"/>'), "must be 3 numbers"),
    "no size": (inside('<geom type="box" size="1"/>'), "3 positive numbers"),
    "NaN": (inside('<geom size="nan"/>'), "finite"),
    "two orientations": (inside('<geom size="1" euler="0 0 0" quat="1 0 0 0"/>'), "both quat and euler"),
    "an unknown class": (inside('<geom class="x"/>'), "unknown class 'x'"),
    "an unknown mesh": (inside('<geom type="mesh" mesh="x"/>'), "unknown mesh 'x'"),
    "a missing mesh": ('<asset>\n<mesh file="x.stl"/></asset>' + inside('<geom type="mesh" mesh="x"/>'), "cannot read"),
    "an unknown joint": (BODY + '<actuator>\n<motor joint="k"/></actuator>', "unknown joint 'k'"),
    "a name twice": (BODY + "\n" + BODY, "'b' is taken"),
    "a free joint below": (inside('<body><freejoint/><geom size="1"/></body>'), "a child of the world"),
    "negative damping": (inside('<joint type="slide" damping="-1"/>'), "damping.*negative"),
    "an empty range": (inside('<joint limited="true"/>'), "range"),
    "a sensor of the wrong joint": (BODY + '<sensor>\n<ballquat joint="j"/></sensor>', "ballquat"),
    "an include of itself": ('\n<include file="model.xml"/>', "only once"),
    "a missing include": ('\n<include file="x.xml"/>', "cannot read"),
    "an attachment of itself": (
        '<asset>\n<model file="model.xml"/></asset>' + inside('<attach model="model" prefix="a"/>'),
        "inside itself",
    ),
    "a huge replicate": (inside('<replicate count="2000000000"><geom size="1"/></replicate>'), "too many"),
    "nested replicates": (inside('<replicate count="99">' * 9 + "<site/>" + "</replicate>" * 9), "too many"),
}


@pytest.mark.parametrize("load", [ts.load, ts.load_scene])
@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_fault_is_refused_with_its_line(tmp_path, load, text, message):
    with pytest.raises(ts.TorsorError, match=f"^{re.escape(str(tmp_path / 'model.xml'))}, line 2: .*{message}"):
        load(written(tmp_path, text))


def test_a_fault_in_an_included_file_names_that_file(tmp_path):
    written(tmp_path, '<include file="inner.xml"/>', "parts/outer.xml")
    written(tmp_path, '\n\n<geom size="x"/>', "parts/inner.xml")
    with pytest.raises(ts.FileError, match=r"inner\.xml, line 3: size='x'"):
        ts.load(written(tmp_path, inside('<include file="parts/outer.xml"/>')))


def test_attachments_that_double_at_every_level_are_refused(tmp_path):
    written(tmp_path, BODY, "0.xml")
    for level in range(1, 30):
        twice = "".join(f'<attach model="m" prefix="{prefix}"/>' for prefix in "ab")
        text = f'<asset><model name="m" file="{level - 1}.xml"/></asset><worldbody>{twice}</worldbody>'
        path = written(tmp_path, text, f"{level}.xml")
    with pytest.raises(ts.FileError, match="too many"):
        ts.load(path)


DOUBTED = {
    "a sensor that torsor lacks": (BODY + "<sensor>\n<e_kinetic/></sensor>", "left out"),
    "friction by direction": (
        BODY
        + (
            '<worldbody><geom name="h" size="1"/></worldbody>'
            '<contact>\n<pair geom1="g" geom2="h" friction=".5"/></contact>'
        ),
        "two directions",
    ),
    "an impossible inertia": (
        inside('<body><inertial pos="0 0 0" mass="1" diaginertia="1 1 3"/></body>'),
        "impossible",
    ),
    "attributes without a space": (inside('<geom size="1"mass="2"/>'), "no space"),
}


@pytest.mark.parametrize(("text", "message"), DOUBTED.values(), ids=DOUBTED)
def test_what_is_read_all_the_same_warns_once(tmp_path, text, message):
    with pytest.warns(ts.TorsorWarning, match=f"model.xml, line 2: .*{message}") as given:
        ts.load(written(tmp_path, text))
    assert len(given) == 1


def test_a_keyframe_must_exist_and_fit(tmp_path):
    path = written(tmp_path, BODY + '<keyframe><key name="home"/>\n<key qpos="1 2"/></keyframe>')
    for keyframe, message in (("hom", "did you mean 'home'"), (2, "index among the file's 2"), (1, "line 2: qpos")):
        with pytest.raises(ts.TorsorError, match=message):
            ts.load_scene(path, keyframe=keyframe)
