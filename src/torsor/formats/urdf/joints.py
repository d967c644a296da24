"""The <joint> tag."""

import math
from collections.abc import Collection
from typing import Any

from torsor.core.errors import unknown_name
from torsor.formats.urdf.origins import read_origin
from torsor.formats.urdf.values import name, number, numbers, triple, word_count
from torsor.formats.urdf.versions import Version
from torsor.formats.xml import Element
from torsor.model import ModelBuilder
from torsor.model.parts import JOINT_KINDS, ONE_AXIS_KINDS

_WITH_RANGE = ("revolute", "prismatic")
_WITH_AXIS = (*ONE_AXIS_KINDS, "planar")
_DEFAULT_AXIS = (1.0, 0.0, 0.0)


def add_joint(builder: ModelBuilder, joint: Element, links: Collection[str], version: Version) -> None:
    kind = joint.text("type")
    if kind not in JOINT_KINDS:
        raise unknown_name("joint type", kind, JOINT_KINDS)
    parent, child = (_link_name(joint.required(end), links) for end in ("parent", "child"))
    xyz, rpy = read_origin(joint)
    motion = {} if kind == "fixed" else _motion(joint, kind, version)
    builder.add_joint(name(joint), kind, parent, child, xyz=xyz, rpy=rpy, **motion)
    if kind != "fixed" and (rotor := joint.optional("rotor")):
        _add_rotor(builder, name(joint), rotor)


def _link_name(end: Element, links: Collection[str]) -> str:
    link = name(end, "link")
    if link not in links and (end.tag, link) != ("parent", "world"):
        raise unknown_name(f"{end.tag} link", link, links)
    return link


def _motion(joint: Element, kind: str, version: Version) -> dict[str, Any]:
    """The builder's options for a joint that moves."""
    dynamics, limit = joint.or_empty("dynamics"), joint.or_empty("limit")
    options: dict[str, Any] = {key: number(dynamics, key, 0.0) for key in ("damping", "friction", "armature")}
    if kind in _WITH_AXIS:
        options["axis"] = triple(joint.or_empty("axis"), "xyz", _DEFAULT_AXIS)
    return options | _range(limit, name(joint), kind, version) | _ratings(limit, name(joint)) | _coupling(joint, kind)


def _range(limit: Element, joint: str, kind: str, version: Version) -> dict[str, float]:
    """The position limits. Before URDF 1.2 a missing end is zero. A range that allows no motion is dropped."""
    missing = [end for end in ("lower", "upper") if end not in limit.attributes]
    if missing and kind in _WITH_RANGE and version >= (1, 2):
        problem = f"joint {joint!r} has no {' or '.join(missing)} limit, for which ROS refuses a file of URDF 1.2"
        limit.doubt(f"{problem}; it is left free there, so give both ends")
    if len(missing) == 2:
        return {}
    reach = math.inf if version >= (1, 2) else 0.0
    lower, upper = number(limit, "lower", 0 - reach, finite=False), number(limit, "upper", reach, finite=False)
    if kind in _WITH_RANGE:
        if lower < upper:
            return {"lower": lower, "upper": upper}
        limit.doubt(f"joint {joint!r} has the empty range [{lower:g}, {upper:g}] and is left free; set lower < upper")
    elif lower < upper and (math.isfinite(lower) or math.isfinite(upper)):
        advice = "make it revolute to keep the range" if kind == "continuous" else "remove lower and upper"
        limit.doubt(f"joint {joint!r} is {kind}, so its range [{lower:g}, {upper:g}] is ignored; {advice}")
    return {}


def _ratings(limit: Element, joint: str) -> dict[str, float]:
    """The effort and velocity limits. Exporters write 0 or -1 for one that nobody filled in."""
    ratings = {key: number(limit, key, math.inf, finite=False) for key in ("effort", "velocity")}
    if unset := [f"{key} {value:g}" for key, value in ratings.items() if value <= 0]:
        limit.doubt(f"joint {joint!r} has {' and '.join(unset)}, which is read as no limit; give a positive value")
    return {key: value for key, value in ratings.items() if value > 0}


def _coupling(joint: Element, kind: str) -> dict[str, Any]:
    mimic = joint.optional("mimic")
    if mimic is None:
        return {}
    if kind not in ONE_AXIS_KINDS:
        mimic.doubt(f"joint {name(joint)!r} is {kind} and cannot mimic another, so it is left free; remove <mimic>")
        return {}
    multiplier, offset = number(mimic, "multiplier", 1.0), number(mimic, "offset", 0.0)
    return {"mimic": name(mimic, "joint"), "multiplier": multiplier, "offset": offset}


def _add_rotor(builder: ModelBuilder, joint: str, rotor: Element) -> None:
    inertia = number(rotor, "inertia") if word_count(rotor, "inertia") < 2 else numbers(rotor, "inertia", 2)
    builder.add_rotor(joint, inertia, number(rotor, "gear_ratio"), mass=number(rotor, "mass", 0.0))
