"""What is wrong with a robot file: all that loading doubts, and what loading does not look for."""

import os
from collections.abc import Iterator

from torsor.core.errors import ModelError, SingularError
from torsor.dynamics.aba import forward_dynamics
from torsor.formats.mjcf.reading import Reading
from torsor.formats.mjcf.remarks import missing_meshes
from torsor.formats.source import Doubt, Part
from torsor.formats.urdf.robot import Document, part_lines
from torsor.formats.urdf.versions import skipped_by_urdfdom
from torsor.model import Model, topology

_MOST_SINGULAR_JOINTS = 10  # each costs a pass of forward dynamics
_MOST_COUPLED_COORDINATES = 100  # with mimic joints a pass takes cubic time, and without them linear time


def find_faults(document: Document, model: Model) -> list[Doubt]:
    """In file order. `model` is the one that was read from `document`."""
    faults, lines = [*document.robot.source.doubts_in_order(), *_missing_meshes(document)], part_lines(document.robot)
    faults += [Doubt(lines.get(part, document.robot.line), message, part) for part, message in _singularities(model)]
    faults += skipped_by_urdfdom(document.robot)
    return sorted(faults, key=lambda fault: fault.line)


def find_mjcf_faults(reading: Reading, model: Model) -> dict[str, list[Doubt]]:
    """By file, with the main one first."""
    inventory = reading.inventory
    for element, message in missing_meshes(reading):
        element.doubt(message)
    for part, message in _singularities(model):
        tag = inventory.named("joint", part.name).element if part.kind == "joint" else inventory.document.root
        tag.source.doubt(tag.line, message, part)
    return {source.label: source.doubts_in_order() for source in inventory.sources}


def _missing_meshes(document: Document) -> Iterator[Doubt]:
    for link in document.robot.all("link"):
        for holder in link.all("visual") + link.all("collision"):
            for mesh in (mesh for geometry in holder.all("geometry")[:1] for mesh in geometry.all("mesh")):
                name = mesh.attributes.get("filename", "")
                path = document.meshes.find(name)
                if not (os.path.isabs(path) and os.path.isfile(path)):
                    advice = "correct the path, or name the folder that holds it with --package-dir"
                    message = f"the {holder.tag} mesh {name!r} was not found; {advice}"
                    yield Doubt(mesh.line, message, Part("link", link.text("name")))


def _singularities(model: Model) -> Iterator[tuple[Part, str]]:
    if model.nv > _MOST_COUPLED_COORDINATES and _is_regular_uncoupled(model):
        return
    for _ in range(_MOST_SINGULAR_JOINTS):
        if (message := _why_singular(model)) is None:
            return
        joint = next((name for name in model.joint_names if f": joint {name!r} " in message), None)
        part = Part("link", model.frame_names[0]) if joint is None else Part("joint", joint)
        yield part, message
        if joint is None:  # the floating base, which comes last
            return
        model = model.with_armature(joint, 1.0)  # uncovers the next one


def _why_singular(model: Model) -> str | None:
    """At a random pose, where M is singular only if it is everywhere. The algorithm runs on floats, uncompiled."""
    rest = [0.0] * model.nv
    try:
        forward_dynamics(model._tree, model.random_configuration(0).tolist(), rest, rest)
    except SingularError as error:
        return str(error)
    return None


def _is_regular_uncoupled(model: Model) -> bool:
    """Whether M has an inverse with the mimic joints set free. Coupling them keeps it positive definite."""
    joints = {name: topology.uncoupled(joint) for name, joint in model._description.joints.items()}
    order = topology.coordinate_order(joints, None)
    try:
        return _why_singular(Model(model._description._replace(joints=joints, coordinate_order=order))) is None
    except ModelError:  # too many degrees of freedom
        return False
