"""A copy of a URDF file with a model's inertias, friction and rotors in place of its own."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from torsor.compiler.scalar import Scalar
from torsor.core.arrays import Array
from torsor.core.errors import FileError, listing
from torsor.core.files import PathLike, atomic_write, path_text
from torsor.formats.urdf.notation import standardise
from torsor.formats.urdf.robot import open_document, read_model
from torsor.formats.xml import Element
from torsor.formats.xml_editing import Editor
from torsor.model import Model
from torsor.model.inertias import inertia_fault
from torsor.model.parts import Description, Link
from torsor.spatial.inertias import Inertia
from torsor.spatial.vectors import Mat3, Vec3

ROUNDING = 1e-13  # relative to a link's largest parameter: a smaller change is not written
_TENSOR = {"ixx": (0, 0), "ixy": (0, 1), "ixz": (0, 2), "iyy": (1, 1), "iyz": (1, 2), "izz": (2, 2)}
_NO_TURN = {"rpy": "0 0 0", "quat_xyzw": "0 0 0 1"}


def write_updated(
    path: PathLike,
    model: Model,
    source: PathLike,
    package_dirs: Iterable[PathLike] | PathLike = (),
    xacro: bool | Mapping[str, object] | None = None,
) -> None:
    """Write `source`, the file that `model` came from, with only the values changed in which the two differ."""
    name, target = path_text(source), path_text(path)
    document = open_document(name, package_dirs, xacro)
    for read in (name, *document.included):
        if os.path.exists(target) and os.path.samefile(target, read):
            raise FileError(f"writing {target} would overwrite the source {read}; choose another name")
    editor = Editor(name, document.expanded)
    standardise(editor.root)
    old = read_model(document, floating=False, repair=False)._description
    new = model._description
    _check_same_tree(name, old, new)
    for element in editor.root.all("link"):
        link = _without_locked_rotors(new.links[element.text("name")], old, new)
        if _differ(link._inertia, old.links[link.name]._inertia):
            _set_inertial(editor, element, link)
    for element in editor.root.all("joint"):
        if new.joints[element.text("name")].kind != "fixed":
            _set_drive(editor, element, old, new)
    with atomic_write(path) as file:
        file.write(editor.result())


def _check_same_tree(path: str, old: Description, new: Description) -> None:
    ends = [{(joint.name, joint.parent, joint.child) for joint in robot.joints.values()} for robot in (old, new)]
    if odd := sorted(old.links.keys() ^ new.links.keys()) or sorted({name for name, _, _ in ends[0] ^ ends[1]}):
        raise FileError(f"{path} and the model differ in {listing(odd)}; give the file that the model was loaded from")


def _without_locked_rotors(link: Link, old: Description, new: Description) -> Link:
    """Locking a joint makes its rotor part of the parent link, but in the file it stays a rotor."""
    joints = [old.joints[name] for name in old.rotors if new.joints[name].kind == "fixed"]
    for joint in (joint for joint in joints if joint.parent == link.name):
        rotor = old.rotors[joint.name].spatial_inertia(Vec3(*joint.axis)).back(joint._origin)
        rest = np.subtract(link._inertia.parameters(), rotor.parameters())
        link = replace(link, _inertia=Inertia.from_parameters(rest.tolist()))
        changed = _differ(link._inertia, old.links[link.name]._inertia)
        if changed and (link.mass < 0 or inertia_fault(link.mass, Mat3(link.inertia.tolist()))):
            raise FileError(
                f"link {link.name!r} is impossible without the rotor of the locked joint {joint.name!r}, which it "
                "includes; leave that link out of the fit, or remove the rotor from the file"
            )
    return link


def _differ(first: Inertia, second: Inertia) -> bool:
    both = np.array([first.parameters(), second.parameters()], dtype=float)
    return bool(np.abs(both[0] - both[1]).max() > ROUNDING * np.abs(both).max())


def _set_inertial(editor: Editor, element: Element, link: Link) -> None:
    """The tensor is written in the link's axes, so the inertial origin loses any rotation."""
    tags = {
        "origin": {"xyz": _text(*link.com)},
        "mass": {"value": _text(link.mass)},
        "inertia": tensor_attributes(link.inertia),
    }
    inertial = element.optional("inertial")
    if inertial is None:
        editor.add_group(element, "inertial", tags)
        return
    tags["origin"] |= {name: text for name, text in _NO_TURN.items() if name in inertial.or_empty("origin").attributes}
    for tag, attributes in tags.items():
        editor.set(inertial, tag, attributes)


def _set_drive(editor: Editor, element: Element, old: Description, new: Description) -> None:
    name = element.text("name")
    before, after = vars(old.joints[name]), vars(new.joints[name])
    if changed := {key: _text(after[key]) for key in ("damping", "friction", "armature") if after[key] != before[key]}:
        if changed.keys() == {"armature"} and not element.all("dynamics"):
            changed = {"damping": "0"} | changed  # ROS refuses a <dynamics> with neither damping nor friction
        editor.set(element, "dynamics", changed)
    if (rotor := new.rotors.get(name)) and rotor != old.rotors.get(name):
        inertia, gear_ratio, mass = _text(rotor.about, rotor.across), _text(rotor.gear_ratio), _text(rotor.mass)
        editor.set(element, "rotor", {"inertia": inertia, "gear_ratio": gear_ratio, "mass": mass})


def tensor_attributes(tensor: Array) -> dict[str, str]:
    """Those of an <inertia> tag."""
    return {name: _text(tensor[entry]) for name, entry in _TENSOR.items()}


def _text(*values: Scalar) -> str:
    """The shortest digits that are read back as the same numbers."""
    return " ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)
