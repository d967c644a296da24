"""A URDF file with new numbers keeps every other byte."""

import pytest

import torsor as ts
from tests.support.urdf_text import load_text, one_joint
from torsor.formats.urdf.updating import write_updated

TEXT = """<?xml version="1.0"?>
<!DOCTYPE robot [ <!-- it's <empty> --> ]>
<robot name="Ärmchen">
\t<!-- <link name="arm"><inertial/></link> -->
\t<link name="base"/>
\t<link name='arm'>
\t\t<inertial>
\t\t\t<mass cad:note="a > b value='7'"  value = '{mass}' />
\t\t\t<inertia ixx="1" iyy="1" izz="1"{products}/>{origin}
\t\t</inertial>
\t</link>
\t<link name="tool"{tool}>
\t<gazebo><![CDATA[ <link> ]]></gazebo>
\t<joint name="j" type="continuous">
\t\t<parent link="base"/><child link="arm"/>{dynamics}
\t</joint>
\t<joint name="end" type="fixed"><parent link="arm"/><child link="tool"/></joint>
</robot>
"""
BEFORE = TEXT.format(mass="2.00", products="", origin="", tool="/", dynamics="")
AFTER = TEXT.format(
    mass="2.5",
    products=' ixy="0" ixz="0" iyz="0"',
    origin='\n\t\t\t<origin xyz="0 0 0"/>',
    tool='>\n\t  <inertial>\n\t    <origin xyz="0 0 0.5"/>\n\t    <mass value="4"/>\n\t    '
    '<inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>\n\t  </inertial>\n\t</link',
    dynamics='\n\t\t<dynamics damping="0" armature="0.25"/>',
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_changed_values_differ(tmp_path, encoding, line_end):
    before, after = (text.replace("\n", line_end).encode(encoding) for text in (BEFORE, AFTER))
    model = load_text(tmp_path, before)
    write_updated(tmp_path / "same.urdf", model, tmp_path / "robot.urdf")
    assert (tmp_path / "same.urdf").read_bytes() == before
    changed = model.with_payload("arm", 0.5).with_payload("tool", 4, com=(0, 0, 0.5)).with_armature("j", 0.25)
    write_updated(tmp_path / "new.urdf", changed, tmp_path / "robot.urdf")
    assert (tmp_path / "new.urdf").read_bytes() == after


def test_the_source_is_never_overwritten_and_must_be_the_models(tmp_path):
    other, model = load_text(tmp_path, BEFORE.encode()), load_text(tmp_path, one_joint())
    with pytest.raises(ts.FileError, match="would overwrite the source"):
        write_updated(tmp_path / "robot.urdf", model, tmp_path / "robot.urdf")
    with pytest.raises(ts.FileError, match="differ in 'tool'"):
        write_updated(tmp_path / "new.urdf", other, tmp_path / "robot.urdf")
    assert not (tmp_path / "new.urdf").exists()
