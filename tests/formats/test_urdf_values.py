"""Numbers in URDF attributes."""

import math

import pytest

import torsor as ts
from tests.support.urdf_text import load_text, one_joint
from torsor.formats.source import Source
from torsor.formats.urdf.values import numbers
from torsor.formats.xml import Element


def read(text: str, count: int, **options):
    """The numbers, and the doubts that reading them raised."""
    source = Source("robot.urdf")
    return numbers(Element("tag", {"key": text}, source, 7), "key", count, **options), source.doubts


@pytest.mark.parametrize("text", ["1 -0.5 200", " 1.\t-.5\n2e2 ", "+1 -5E-1 2.e+02"])
def test_well_formed(text):
    assert read(text, 3) == ((1, -0.5, 200), [])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.07, 0, -0.69", (0.07, 0, -0.69)),
        ("1,2,3", (1, 2, 3)),
        ("-1.57.", (-1.57,)),
        ("0 1.5 0 0", (0, 1.5, 0)),
        ("$(optenv TORSOR_TEST_XYZ 0.19 0 0.149)", (0.19, 0, 0.149)),
        ("0 0 $(optenv TORSOR_TEST_XYZ 2)", (0, 0, 2)),
    ],
)
def test_malformed_with_one_meaning(text, values, monkeypatch):
    monkeypatch.setenv("TORSOR_TEST_XYZ", "9 9 9")
    found, (doubt,) = read(text, len(values))
    assert found == values
    assert doubt.line == 7
    assert f"read as '{' '.join(map(str, values))}'" in doubt.message


@pytest.mark.parametrize(
    ("text", "count"),
    [("1,5", 1), ("1,500.0", 1), ("0,5 0 0", 3), ("0,5 0", 3), ("0,5 0,5 0", 3), ("0,5 0,5 0,5", 3), ("0,5, 0, 0", 3)],
)
def test_decimal_commas_are_never_guessed(text, count):
    with pytest.raises(ts.FileError, match=r"robot\.urdf, line 7: .*decimal points"):
        read(text, count)


@pytest.mark.parametrize(
    ("text", "count"),
    [("1 5", 1), ("1.5.2", 1), ("1_000", 1), ("2kg", 1), ("0x10", 1), ("pi/2", 1), ("1 2", 3), ("1 2 3 4 5", 3)],
)
def test_unreadable(text, count):
    with pytest.raises(ts.FileError, match=r"line 7: key=.* in <tag> must be"):
        read(text, count)


@pytest.mark.parametrize("text", ["nan", "inf", "-Infinity", "1e999"])
def test_not_finite(text):
    with pytest.raises(ts.FileError, match="must be finite"):
        read(text, 1)


def test_limits_may_be_infinite_but_not_nan():
    assert read("-inf", 1, finite=False) == ((-float("inf"),), [])
    with pytest.raises(ts.FileError, match="must be finite"):
        read("nan", 1, finite=False)


@pytest.mark.parametrize("text", ["1 " * 10**6, "$(optenv A" + " " * 10**6 + "("], ids=["numbers", "optenv"])
def test_huge_value_gives_a_short_message(text):
    with pytest.raises(ts.FileError) as caught:
        read(text, 3)
    assert len(str(caught.value)) < 200


def test_blank():
    with pytest.raises(ts.FileError, match="<tag> has no key"):
        read(" ", 3)


@pytest.mark.parametrize("size", ["1e-320", "2", "1.5e308"])
def test_an_origins_quaternion_may_have_any_length(tmp_path, size):
    model = load_text(tmp_path, one_joint(f'<origin quat_xyzw="0 0 {size} {size}"/>', version="1.1"))
    assert model.joint("j").rpy == pytest.approx([0, 0, math.pi / 2], abs=1e-15)
