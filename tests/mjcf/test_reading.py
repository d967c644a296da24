"""Files that use each part of MJCF, against the model that MuJoCo compiles from them."""

import itertools

import numpy as np
import pytest
from matplotlib.image import imsave

import torsor as ts
from tests.support.mjcf_models import compiled, written
from tests.sweep.mjcf_agreement import disagreements

ORIENTATIONS = ['quat="1 2 3 4"', 'euler="10 20 30"', 'axisangle="1 1 0 40"', 'xyaxes="1 1 0 0 1 1"', 'zaxis="0 0 -1"']
SHAPES = {"sphere": ".1", "capsule": ".1 .3", "cylinder": ".1 .3", "box": ".1 .2 .3", "ellipsoid": ".1 .2 .3"}
# An L, which is concave
CORNERS = [(x, y, z) for z in (0, 1) for x, y in [(0, 0), (3, 0), (3, 1), (1, 1), (1, 2), (0, 2)]]
FACES = [face for k in range(6) for j in [(k + 1) % 6] for face in [(k, j, j + 6), (k, j + 6, k + 6)]]
FACES += [face for k in range(1, 5) for face in [(0, k + 1, k), (6, k + 6, k + 7)]]
ELL = f'vertex="{" ".join(map(str, np.ravel(CORNERS)))}" face="{" ".join(map(str, np.ravel(FACES)))}"'


def bodies(*contents):
    """Each on a ball joint."""
    return "<worldbody>" + "".join(f'<body><joint type="ball"/>{each}</body>' for each in contents) + "</worldbody>"


ARM = """<worldbody><site name="post" pos="0 .2 .5"/>
  <body name="upper"><joint name="shoulder" axis="0 1 0" range="-60 90" ref="10"/><geom size=".1" pos=".2 0 0"/>
    <geom name="drum" type="cylinder" size=".04 .1" pos=".25 .1 .2" euler="90 0 0"/><site name="side" pos=".3 .1 .4"/>
    <body name="lower" pos=".4 0 0"><joint name="elbow" axis="0 1 1" range="0 100"/><geom size=".05" pos=".2 0 0"/>
      <site name="tip" pos=".3 0 0" euler="0 30 0"/>
      <body name="hand" pos=".3 0 0"><joint name="wrist" type="ball" range="0 40"/><geom size=".03" pos=".1 0 0"/>
  </body></body></body>
  <body name="drone" pos="0 1 0"><freejoint name="flight"/><geom size=".1"/><site name="rotor" pos=".1 0 0"/></body>
</worldbody>"""
TENDONS = """<tendon><fixed name="sum" stiffness="3" damping=".2" range="-1 1"><joint joint="shoulder" coef="2"/>
  <joint joint="elbow" coef="-1"/></fixed><spatial name="cord" stiffness="5" springlength=".1 .2"><site site="post"/>
  <geom geom="drum" sidesite="side"/><site site="tip"/><pulley divisor="2"/><site site="tip"/><site site="rotor"/>
  </spatial></tendon>"""
ACTUATORS = """<actuator><motor joint="shoulder" gear="3" ctrlrange="-.1 .1" armature=".01" damping=".1"/>
  <position joint="elbow" kp="9" dampratio=".7" inheritrange=".5"/><position tendon="sum" kv="2" timeconst=".1"/>
  <velocity joint="wrist" gear="0 1 0" kv="2" group="1"/><intvelocity joint="elbow" inheritrange="1" dampratio="1"/>
  <damper joint="elbow" kv="3" ctrlrange="0 1"/><cylinder tendon="cord" diameter=".3" bias="1 2 3"/>
  <muscle tendon="cord" lengthrange=".5 2" scale="50"/><motor site="rotor" gear="0 0 1 0 0 .1" forcerange="0 .2"/>
  <position site="tip" refsite="post" gear="1 0 0 0 0 0"/><motor jointinparent="flight" gear="1 2 3 4 5 6"/>
  <motor cranksite="tip" slidersite="post" cranklength="2"/></actuator>"""

FILES = {
    "orientations": bodies(*(f'<geom type="box" size=".1 .2 .3" pos="1 2 3" {each}/>' for each in ORIENTATIONS)),
    **{
        f"eulerseq {sequence}": f'<compiler angle="radian" eulerseq="{sequence}"/>'
        + bodies('<geom size="1"/><site name="s" euler=".3 .5 .7"/>')
        for sequence in ("XYZ", "zyx", "zXz")
    },
    "solids and shells": bodies(
        *(
            f'<geom type="{kind}" size="{size}" shellinertia="{shell}"/>'
            for (kind, size), shell in itertools.product(SHAPES.items(), ("false", "true"))
        )
    ),
    "fromto": bodies(
        *(
            (
                f'<geom type="{kind}" size=".1" fromto="0 1 0 1 2 3"/>'
                f'<site name="{kind}" type="{kind}" fromto="0 0 0 0 0 1"/>'
            )
            for kind in list(SHAPES)[1:]
        )
    ),
    "classes": """<default><geom type="box" size=".1 .2 .3" euler="0 0 30"/><joint damping="1"/>
      <default class="a"><geom size=".4" density="50"/><default class="b"><geom quat="1 1 0 0" mass="2"/>
      <joint axis="1 0 0" stiffness="2" springref="20"/></default></default></default>
      <worldbody><body childclass="a"><joint/><geom/><frame childclass="b"><geom pos="1 0 0"/><body><joint/>
      <geom class="main"/></body></frame></body><body><freejoint/><geom class="b"/></body></worldbody>""",
    "several joints": """<worldbody><body pos="1 2 3" euler="10 20 30"><geom size=".1" pos=".1 .2 .3"/>
      <joint type="slide" axis="1 1 0" ref=".3"/><joint pos=".1 0 0" ref="25"/><joint pos="0 .2 0" axis="1 0 0"/>
      <body><joint type="slide" springdamper=".1 .5"/><joint type="ball" pos="0 0 .4" stiffness="3" armature=".1"/>
      <geom size=".1"/></body></body></worldbody>""",
    "inertials": '<compiler boundmass=".5" boundinertia=".02" balanceinertia="true" inertiagrouprange="1 2"/>'
    + bodies(
        '<inertial pos="1 0 0" mass=".1" fullinertia=".3 .4 .5 .01 .02 .03"/>',
        '<inertial pos="0 1 0" mass="1" diaginertia=".01 .1 .9" euler="0 30 0"/><body pos="1 1 0"/>',
        '<geom size=".3"/><geom size=".1" group="1"/><geom size=".1" group="2" pos="1 1 1"/>',
    ),
    "total mass": '<compiler settotalmass="7" inertiafromgeom="true"/>'
    + bodies('<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/><geom size=".1"/>', '<geom size=".2"/>'),
    "aligned free body": """<worldbody><body euler="0 20 0"><freejoint align="true"/><site name="s" pos="0 1 0"/>
      <geom type="box" size=".1 .2 .3" pos="1 0 0" euler="5 6 7"/><geom size=".1"/></body></worldbody>""",
    "fluid": '<option density="900" viscosity=".5" wind="1 0 .5"/>'
    + bodies(
        '<geom type="capsule" size=".1" fromto="0 0 0 1 2 3"/>',
        '<geom type="capsule" size=".1" fromto="0 0 0 1 2 3"/><geom size=".2" pos="1 2 3"/>',
    ),
    "meshes": f"""<default><mesh scale=".1 .2 -.1"/></default><asset><mesh name="legacy" {ELL} refpos="1 2 3"/>
      <mesh name="exact" inertia="exact" {ELL} refpos="1 0 0" refquat="1 2 0 1"/>
      <mesh name="convex" inertia="convex" {ELL}/>
      <mesh name="shell" inertia="shell" {ELL}/><mesh name="ball" builtin="sphere" params="2" scale="1 2 3"/>
      <mesh name="cone" builtin="cone" params="5 .5" scale="1 2 3"/></asset>"""
    + bodies(
        *(
            f'<geom type="mesh" mesh="{name}" pos="1 0 0"/>'
            for name in ("legacy", "exact", "convex", "shell", "ball", "cone")
        ),
    ),
    **{
        f"fitted primitives, fitaabb {box}": (
            f'<compiler fitaabb="{box}"/><asset><mesh name="m" {ELL} scale="1 1 6"/></asset>'
        )
        + bodies(*(f'<geom type="{kind}" mesh="m" fitscale="1.2" euler="0 10 0"/>' for kind in SHAPES))
        for box in ("false", "true")
    },
    "frames and replicas": """<worldbody><site name="post"/><frame pos="0 0 1" euler="0 0 20">
      <replicate count="3" offset="1 0 0" euler="10 20 30" sep="_"><replicate count="2" offset="0 1 0">
      <body name="b"><frame euler="90 0 0" pos="0 1 0"><joint name="j" pos=".1 0 0"/><geom size=".1"/>
      <site name="s"/></frame>
      </body></replicate></replicate></frame><body><joint name="last"/><geom size="1"/></body></worldbody>
      <tendon><spatial name="t" stiffness="1"><site site="post"/><site site="s"/></spatial></tendon>
      <actuator><motor joint="j" gear="2"/><motor joint="last"/><position tendon="t"/></actuator>""",
    "the armature of a free joint": ARM.replace('<freejoint name="flight"/>', '<joint type="free" armature="2"/>'),
    "springdamper beside an actuator's damping": ARM.replace('ref="10"', 'damping="5" springdamper=".1 .5"')
    + '<actuator><motor joint="shoulder" gear="2" damping=".3"/></actuator>',
    "the armature of tendons": ARM
    + """<tendon><fixed name="sum" armature=".3"><joint joint="shoulder" coef="2"/><joint joint="elbow" coef="-1"/>
      </fixed><spatial name="cord" armature="2"><site site="post"/><site site="tip"/><site site="side"/>
      <pulley divisor="2"/><site site="tip"/><site site="post"/></spatial></tendon>
      <actuator><position tendon="cord" gear="2" armature=".1" kp="9" dampratio="1"/></actuator>""",
    "actuators": ARM + TENDONS + ACTUATORS,
    **{
        f"without {flags}": f'<option actuatorgroupdisable="1"><flag {switches}/></option>'
        + ARM.replace('name="lower"', 'name="lower" gravcomp=".5"')
        + TENDONS
        + ACTUATORS
        for flags in ("gravity clampctrl", "spring", "spring damper actuation")
        for switches in [" ".join(f'{flag}="disable"' for flag in flags.split())]
    },
}


def assert_agrees(path):
    assert disagreements(ts.load(path), path, compiled(path)) == {}


@pytest.mark.parametrize("name", FILES)
def test_the_model_is_mujocos(tmp_path, name):
    assert_agrees(written(tmp_path, FILES[name]))


def test_a_shortcut_inherits_what_it_does_in_mujoco(tmp_path):
    defaults = [
        '<general gainprm="5" biasprm="1 -3 -2" dynprm=".3" actearly="true"/>',
        '<general gaintype="affine" gainprm="5 6 -7" biastype="affine" biasprm="8 9 -10"/>',
        '<position kp="7" kv="3" timeconst=".2" inheritrange="1"/>',
        '<position kp="7" dampratio="1"/><general gear="2"/>',
        '<velocity kv="3" forcerange="-1 1"/>',
        '<muscle force="4" timeconst=".1 .2"/>',
        '<cylinder area="3" bias="1 2 3"/>',
    ]
    tags = ["motor", "position", 'position kp="2"', "velocity", "cylinder", "muscle", "general"]
    classes = "".join(f'<default class="{k}">{each}</default>' for k, each in enumerate(defaults))
    actuators = [f'<{tag} class="{k}" joint="elbow" lengthrange="-1 1"/>' for k in range(len(defaults)) for tag in tags]
    assert_agrees(written(tmp_path, f"<default>{classes}</default>{ARM}<actuator>{''.join(actuators)}</actuator>"))


def _attaching(folder):
    keys = '<keyframe><key name="bent" qpos=".1 .2 0 1 0 0" ctrl=".05"/></keyframe>'
    arm = ARM.replace("<worldbody>", '<worldbody><frame name="f" pos="1 1 1">').replace(
        '<body name="drone"', '</frame><body name="drone"'
    )
    written(folder, f'<default><geom density="10"/></default>{arm}{TENDONS}{ACTUATORS}{keys}', "parts/arm.xml")
    written(folder, '<body name="own"><joint name="spin"/><include file="geom.xml"/></body>', "parts/own.xml")
    written(folder, '<geom size=".2"/>', "parts/geom.xml")
    return written(
        folder,
        """<compiler angle="radian"/><asset><model name="arm" file="parts/arm.xml"/></asset>
        <worldbody><include file="parts/own.xml"/><frame pos="0 0 2"><attach model="arm" prefix="all/"/></frame>
        <replicate count="2" euler="0 0 1"><body name="mount">
        <attach model="arm" body="lower" prefix="part/"/></body></replicate>
        <body pos="3 0 0"><attach model="arm" frame="f" prefix="framed/"/></body></worldbody>
        <actuator><motor joint="spin"/></actuator>""",
    )


def test_included_and_attached_files_keep_their_own_settings(tmp_path):
    assert_agrees(path := _attaching(tmp_path))
    peer = compiled(path)
    assert ts.load(path).joint_names == tuple(peer.joint(k).name for k in range(peer.njnt))


@pytest.mark.parametrize(("keyframe", "count"), [("all/bent", 30), ("part/bent", 24), ("framed/bent", 30)])
def test_an_attached_models_keyframes_come_with_it(tmp_path, keyframe, count):
    """MuJoCo lets the key of a part spill into a joint that is attached later, so that one is not compared."""
    path = _attaching(tmp_path)
    sim = ts.Simulation(scene := ts.load_scene(path, keyframe=keyframe))
    key = compiled(path).key(keyframe)
    np.testing.assert_allclose(ts.spatial.to_mujoco(scene, sim.q)[:count], key.qpos[:count], atol=1e-14)


def test_mesh_files_are_found_and_weighed(tmp_path):
    (folder := tmp_path / "meshes").mkdir()
    arrays = [np.array([len(CORNERS), 0, 0, len(FACES)], "<i4"), np.array(CORNERS, "<f4"), np.array(FACES, "<i4")]
    (folder / "one.msh").write_bytes(b"".join(array.tobytes() for array in arrays))
    lines = [f"v {x} {y} {z}" for x, y, z in CORNERS] + [f"f {a + 1} {b + 1} {c + 1}" for a, b, c in FACES]
    (folder / "two.obj").write_text("\n".join(lines))
    assets = (
        '<compiler assetdir="meshes" strippath="true"/><asset><mesh file="one.msh"/>'
        '<mesh file="C:\\cad\\two.obj"/></asset>'
    )
    assert_agrees(
        written(tmp_path, assets + bodies(*(f'<geom type="mesh" mesh="{name}"/>' for name in ("one", "two"))))
    )


def test_height_fields_have_mujocos_heights(tmp_path):
    heights = np.random.default_rng(0).random((3, 4))
    imsave(tmp_path / "image.png", heights, cmap="viridis")
    (tmp_path / "binary.bin").write_bytes(np.array([3, 4], "<i4").tobytes() + heights.astype("<f4").tobytes())
    listed = f'name="listed" nrow="3" ncol="4" elevation="{" ".join(map(str, heights.ravel()))}"'
    assets = "".join(f'<hfield {each} size="1 2 .5 .1"/>' for each in ('file="image.png"', 'file="binary.bin"', listed))
    geoms = "".join(f'<geom type="hfield" hfield="{name}"/>' for name in ("image", "binary", "listed"))
    path = written(tmp_path, f"<asset>{assets}</asset><worldbody>{geoms}</worldbody>")
    for shape, theirs in zip(
        ts.load(path).link("world").shapes, compiled(path).hfield_data.reshape(3, 3, 4), strict=True
    ):
        assert shape.size == (2, 4)
        np.testing.assert_allclose(shape.heights, theirs.T * 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "limits", "more", "tolerance"),
    [
        ("", "", "", 1e-8),
        ('accel="50" timestep=".02" inttotal="6" interval="1" timeconst=".2"', 'range=".1 .85" margin=".01"', "", 1e-8),
        ('maxforce=".1"', 'range=".1 .85" solreflimit="-900 -70" solimplimit=".5 .9 .1 .3 3"', "", 1e-8),
        ("", "", '<equality><joint joint1="elbow" joint2="shoulder" polycoef="0 .5"/></equality>', 1e-3),
    ],
)
def test_a_muscle_without_a_length_range_gets_mujocos(tmp_path, settings, limits, more, tolerance):
    """An equality yields by another estimate of its mass than in MuJoCo."""
    text = f"""<compiler><lengthrange {settings}/></compiler>{ARM.replace("-60 90", "0 20")}{more}
      <tendon><spatial name="t" {limits}><site site="post"/><site site="tip"/></spatial></tendon>
      <actuator><motor joint="elbow"/><muscle name="m" tendon="t"/></actuator>"""
    path = written(tmp_path, text.replace('axis="0 1 1"', 'axis="0 1 0"'))
    ours = ts.load(path).actuator("m").gain.length_range
    np.testing.assert_allclose(ours, compiled(path).actuator_lengthrange[1], rtol=tolerance)


def test_colours_come_from_geoms_and_materials_and_hidden_groups_only_collide(tmp_path):
    geoms = (
        '<geom size="1" material="m"/>'
        '<geom size="2" material="m" rgba="0 1 0 .5" contype="0" conaffinity="0"/><geom size="3" group="3"/>'
    )
    link = ts.load(written(tmp_path, '<asset><material name="m" rgba="1 0 0 1"/></asset>' + bodies(geoms))).link(
        "body1"
    )
    assert [(each.radius, each.color) for each in link.visuals] == [(1, (1, 0, 0, 1)), (2, (0, 1, 0, 0.5))]
    assert [each.radius for each in link.shapes] == [1, 3]


def test_names_stay_text_and_never_clash(tmp_path):
    odd = "&lt;b&gt;&quot;é/{0}"
    text = f"""<worldbody><body name="{odd}"><joint name="joint1" pos="1 0 0"/><joint/><geom size="1"/>
    <site name="{odd}"/>
    <body name="{odd}:joint1"/></body></worldbody>"""
    model, odd = ts.load(written(tmp_path, text)), '<b>"é/{0}'
    assert model.joint_names == ("joint1", "joint1_")
    assert {odd, f"site:{odd}", f"{odd}:joint1", f"{odd}:joint1_"} <= set(model.frame_names)


def test_a_long_rope_needs_no_recursion(tmp_path):
    text = '<body pos="0 0 -.1"><geom size=".01"/>' * 1100 + "</body>" * 1100
    assert len(ts.load(written(tmp_path, f"<worldbody>{text}</worldbody>")).frame_names) == 1101


def test_a_fixed_robot_floats_if_asked_and_one_with_a_free_joint_stays_as_it_is(tmp_path):
    assert ts.load(written(tmp_path, bodies('<geom size="1"/>')), floating=True).nv == 9
    assert ts.load(path := written(tmp_path, ARM), floating=True).nv == compiled(path).nv


@pytest.mark.parametrize(("attributes", "yields"), [("", False), ('solref=".1 1"', True), ('polycoef="0 -1"', True)])
def test_a_coupling_is_rigid_unless_it_is_meant_to_yield_or_would_jam(tmp_path, attributes, yields):
    joints = "".join(f'<body><joint name="{name}" range="0 90"/><geom size="1"/></body>' for name in "ab")
    text = f'<worldbody>{joints}</worldbody><equality><joint joint1="a" joint2="b" {attributes}/></equality>'
    (coupling,) = ts.load(written(tmp_path, text))._description.closures.couplings
    assert (coupling.softness is not None) == yields
