"""The XML of a URDF file: encodings, ordinary faults, broken files and limits."""

import codecs

import numpy as np
import pytest

import torsor as ts
from tests.support.urdf_text import inertial, link, load_text, one_joint, robot
from torsor.formats import xml

BODY = link("épaule", inertial(2.5))
PLAIN = robot(BODY)


def declared(encoding: str, version: str = "1.0") -> str:
    return f'<?xml version="{version}" encoding="{encoding}"?>\n{PLAIN}'


def assert_is_plain(model: ts.Model):
    assert (list(model.frame_names), model.mass) == (["épaule"], 2.5)


ORDINARY = {
    "CRLF": declared("UTF-8").replace("\n", "\r\n"),
    "CR": declared("UTF-8").replace("\n", "\r"),
    "BOM": codecs.BOM_UTF8 + declared("UTF-8").encode(),
    "UTF-16": declared("UTF-16").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
    "UTF-16 without a mark": PLAIN.encode("utf-16-le"),
    "UTF-32": PLAIN.encode("utf-32"),
    "UTF-16 declared as UTF-8": declared("UTF-8").encode("utf-16"),
    "UTF-8 declared as UTF-16": declared("UTF-16"),
    "Latin-1": declared("ISO-8859-1").encode("latin-1"),
    "Mac Roman": declared("macintosh").encode("mac-roman"),
    "version 0.0": declared("UTF-8", "0.0"),
    "DOCTYPE": "<!DOCTYPE robot>\n" + PLAIN,
    "character reference": PLAIN.replace("é", "&#233;"),
    "default namespace": PLAIN.replace("<robot", '<robot xmlns="urn:robots"'),
    "undeclared prefix": robot(BODY, '<gazebo><sensor:camera drake:fast="1"/></gazebo>'),
    "commented-out link": robot(BODY, f"<!-- {link('other')} -->"),
    "links inside other tags": robot(BODY, '<transmission><joint name="j"/></transmission><gazebo><link/></gazebo>'),
    "deep nesting": robot(BODY, "<gazebo>" * 100_000 + "</gazebo>" * 100_000),
}
MALFORMED = {
    "blank lines first": ("\n\n" + declared("UTF-8"), "line 3: .*must start the file"),
    "comment first": ("<!-- licence -->\n" + declared("UTF-8"), "line 2: .*must start the file"),
    "trailing NUL": (PLAIN + "\0", "line 3: control characters"),
    "dashes in a comment": (robot("<!-- ---\n--- -->", BODY), "line 2: a comment"),
    "undeclared Windows-1252": (PLAIN.encode("cp1252"), "line 2: the text is not UTF-8"),
    "unknown encoding": (declared("klingon").encode("cp1252"), "line 3: the text is not UTF-8"),
}
BROKEN = {
    "empty": ("", "is empty"),
    "cut short": (PLAIN[:-10], "line 2: .*ends before"),
    "cut in a tag": (PLAIN[:30], "line 2: .*ends before"),
    "unclosed comment": (robot(BODY, "<!-- "), "ends before"),
    "unclosed tag": (robot('<link name="a">'), "line 3: .*mismatched tag"),
    "two robots": (PLAIN + PLAIN, "line 4: .*junk after"),
    "repeated attribute": (robot('<link name="a" name="b"/>'), "line 2: .*duplicate attribute"),
    "not XML": ("solid cube\n", "line 1: .*not well-formed"),
    "cut UTF-16": (PLAIN.encode("utf-16")[:-1], "UTF-16"),
    "no links": (robot(), "line 1: .*no links"),
    "another root": ("<launch/>", "starts with <launch>"),
    "entity": ('<!DOCTYPE robot [\n<!ENTITY m "2">]>' + PLAIN, "line 2: XML entity definitions"),
    "parameter entity": ('<!DOCTYPE robot [<!ENTITY % m "">]>' + PLAIN, "XML entity definitions"),
    "external entity": ('<!DOCTYPE robot [<!ENTITY m SYSTEM "m.txt">]>' + PLAIN, "XML entity definitions"),
    "undefined entity": ('<!DOCTYPE robot SYSTEM "a.dtd">' + PLAIN.replace("2.5", "2&m;5"), "undefined entity"),
    "xacro macro": (robot(BODY, '<xacro:leg side="left"/>'), "line 3: <xacro:leg> is unexpanded xacro"),
    "xacro alone": (robot('<xacro:include filename="a.xacro"/>'), "line 2: .*unexpanded xacro"),
    "xacro in a link": (robot(link("a", "<xacro:box_inertia/>")), "line 2: .*unexpanded xacro"),
    "xacro in a number": (robot(link("a", inertial("${m * 2}"))), "line 2: .*unexpanded xacro"),
    "xacro in a name": (robot(link("${prefix}base")), "line 2: .*unexpanded xacro"),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_variants_load_without_a_warning(tmp_path, case):
    assert_is_plain(load_text(tmp_path, ORDINARY[case]))


@pytest.mark.parametrize("case", MALFORMED)
def test_harmless_faults_load_with_a_warning(tmp_path, case):
    text, message = MALFORMED[case]
    with pytest.warns(ts.TorsorWarning, match=f"robot.urdf, {message}"):
        assert_is_plain(load_text(tmp_path, text))


@pytest.mark.parametrize("case", BROKEN)
def test_broken_files_are_refused(tmp_path, case):
    text, message = BROKEN[case]
    with pytest.raises(ts.FileError, match=f"robot.urdf.*{message}"):
        load_text(tmp_path, text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers_after_repairs(tmp_path, line_end):
    text = '\n<?xml\nversion="1.0"?>\n<!-- --\n-->\n' + robot(link("a", inertial("heavy")))
    with pytest.raises(ts.FileError, match="line 7: value='heavy'"):
        load_text(tmp_path, text.replace("\n", line_end))


def test_warnings_point_at_the_caller(tmp_path):
    path = tmp_path / "robot.urdf"
    path.write_bytes(PLAIN.encode() + b"\0")
    with pytest.warns(ts.TorsorWarning) as caught:
        ts.load(path)
    assert [warning.filename for warning in caught] == [__file__]


def test_paths_that_are_not_files(tmp_path):
    for path, message in [(tmp_path / "absent.urdf", "absent.urdf"), (tmp_path, "cannot read"), (3, "path of a file")]:
        with pytest.raises(ts.FileError, match=message):
            ts.load(path)


def test_size_limit(tmp_path):
    path = tmp_path / "large.urdf"
    with path.open("wb") as file:
        file.truncate(50_000_001)
    with pytest.raises(ts.FileError, match="limit of 50 MB"):
        ts.load(path)


def test_tag_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(xml, "MAX_ELEMENTS", 1000)
    with pytest.raises(ts.FileError, match="limit of 1,000"):
        load_text(tmp_path, robot(BODY, "<a/>" * 1000))


@pytest.mark.filterwarnings("ignore::torsor.TorsorWarning")
def test_damaged_files_give_a_model_or_a_torsor_error(tmp_path):
    shape = '<visual><geometry><box size="1 1 1"/></geometry><material><color rgba="1 0 0 1"/></material></visual>'
    extras = '<origin xyz="0 1 0"/><limit lower="-1" upper="1"/><rotor inertia="1 1" gear_ratio="2"/>'
    original = ('<?xml version="1.0" encoding="utf-8"?>' + one_joint(extras, body=inertial() + shape)).encode()
    pieces = [b"", b"-", b",", b" ", b"e999", b"e300", b"nan", b"\0", b"\xff", b"<", b'"', b"&", b"$(", b"0"]
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(1500):
        start = rng.integers(len(original))
        text = original[:start] + pieces[rng.integers(len(pieces))] + original[start + rng.integers(3) :]
        try:
            outcomes.add(bool(np.isfinite(load_text(tmp_path, text).mass)))
        except ts.TorsorError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
