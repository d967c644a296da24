"""A `[[body]]` and its `[[body.part]]`s."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torsor.core.errors import TorsorError
from torsor.formats.convex_pieces import colliding_meshes
from torsor.formats.heights import read_heights
from torsor.model import HeightField, Mesh, Model, Plane
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import (
    POSE_FIELDS,
    Entry,
    blaming,
    orientation_of,
    read_fields,
    refuse_both,
    tables,
)
from torsor.simulation.scene.links import shape_surfaces
from torsor.simulation.scene.masses import mass_properties
from torsor.simulation.scene.shapes import DIMENSION_FIELDS, SHAPE_FIELDS, shape_of
from torsor.simulation.scene.solids import Solids
from torsor.simulation.scene.surfaces import MATERIAL_FIELDS, SURFACE_FIELDS
from torsor.simulation.scene.values import ZERO_VECTOR, Reader, vector_in
from torsor.simulation.setup import BodyPart, BodySetup, Resistance, Surface
from torsor.spatial.orientations import rpy_of
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

_MOTION = ("velocity", "angular_velocity", "force", "torque")
_NO_RESISTANCE = Resistance(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, lift_axis=values.frozen((0, 0, 1)))
_NO_MASS = (0.0, ZERO_VECTOR, values.frozen(np.zeros((3, 3))))

_PART_FIELDS: dict[str, Reader] = {
    **SHAPE_FIELDS,
    **POSE_FIELDS,
    **MATERIAL_FIELDS,
    "mass": values.not_negative,
    "density": values.not_negative,
}


def _read_parts(key: str, value: Any) -> tuple[Entry, ...]:
    parts = []
    for number, given in enumerate(tables(key, value, "body.part"), 1):
        with blaming(f"part {number}"):
            parts.append(Entry(read_fields(given, _PART_FIELDS)))
    if not parts:
        raise TorsorError(f"{key} is empty; add a part, or remove it")
    return tuple(parts)


def _read_mass(key: str, value: Any) -> float:
    if (mass := values.number(key, value)) <= 0:
        raise values.refusal(key, "positive (a body that never moves has fixed = true instead)", value)
    return mass


def _read_model(key: str, value: Any) -> Model:
    if not isinstance(value, Model) or len(value.frame_names) > 1 or value.floating:
        raise values.refusal(key, "a model of one link, whose shapes and mass the body takes", value)
    return value


BODY_FIELDS: dict[str, Reader] = {
    "name": values.name,
    **SHAPE_FIELDS,
    "part": _read_parts,
    "model": _read_model,
    "fixed": values.flag,
    "kinematic": values.flag,
    "surface_velocity": values.vector,
    "mass": _read_mass,
    "density": _read_mass,
    "com": values.vector,
    "inertia": values.nested,
    **POSE_FIELDS,
    **dict.fromkeys(_MOTION, values.vector),
    **SURFACE_FIELDS,
    **dict.fromkeys(Resistance._fields, values.not_negative),
    "lift_coefficient": values.number,
    "lift_axis": values.direction,
}


def body_setup(body: Mapping[str, Any], surface: Surface, solids: Solids, label: str) -> BodySetup:
    """`label` names the body in warnings."""
    refuse_both(body, "mass", "density")
    refuse_both(body, "model", "part", "density", *SHAPE_FIELDS)
    link = body["model"].link(body["model"].frame_names[0]) if "model" in body else None
    if link is None:
        parts = _parts(body, surface)
    else:
        parts = tuple(map(BodyPart, link.shapes, shape_surfaces(body, body["model"], link.name, surface)))
        body = {"mass": link.mass, "com": link.com, "inertia": link.inertia, **body}
    fixed = _is_fixed(body, parts)
    for part in parts:  # so that a file's faults are reported with its body
        if isinstance(part.shape, Mesh):
            colliding_meshes(part.shape, "fixed" if fixed else "moving", label)
        elif isinstance(part.shape, HeightField):
            read_heights(part.shape)
    kinematic = _is_kinematic(body, fixed)
    mass, com, inertia = (
        _NO_MASS
        if fixed or kinematic
        else mass_properties(body, [solids.of(p.shape) for p in parts if not link], label)
    )
    return BodySetup(
        name=body["name"],
        fixed=fixed,
        parts=parts,
        mass=mass,
        com=com,
        inertia=inertia,
        position=vector_in(body, "position"),
        orientation=orientation_of(body),
        velocity=vector_in(body, "velocity"),
        angular_velocity=vector_in(body, "angular_velocity"),
        force=vector_in(body, "force"),
        torque=vector_in(body, "torque"),
        resistance=_resistance(body),
        kinematic=kinematic,
        visuals=link.visuals if link else (),
        surface_velocity=tuple(vector_in(body, "surface_velocity").tolist()),
    )


def _parts(body: Mapping[str, Any], surface: Surface) -> tuple[BodyPart, ...]:
    if "part" not in body:
        needs_no_shape = body.get("kinematic") or ("mass" in body and "inertia" in body)
        if needs_no_shape and not any(key in body for key in SHAPE_FIELDS):
            return ()
        return (BodyPart(shape_of(body, color=body.get("color")), surface),)
    for key in ("shape", *DIMENSION_FIELDS):
        if key in body:
            raise TorsorError(f"it has both {key} and parts; move its own shape into another [[body.part]]")
    parts = []
    for number, part in enumerate(body["part"], 1):
        with blaming(f"part {number}"):
            parts.append(_part(part, surface, body.get("color")))
    return tuple(parts)


def _part(part: Mapping[str, Any], surface: Surface, color: values.Numbers | None) -> BodyPart:
    refuse_both(part, "mass", "density")
    refuse_both(part, "orientation", "rpy")
    rpy = part.get("rpy", (0.0, 0.0, 0.0))
    if "orientation" in part:
        *vector, w = part["orientation"]
        rpy = rpy_of(Quaternion(Vec3(*vector), w).matrix())
    shape = shape_of(part, xyz=part.get("position", (0.0, 0.0, 0.0)), rpy=rpy, color=part.get("color", color))
    return BodyPart(shape, surface._replace(**{key: part[key] for key in MATERIAL_FIELDS if key in part}))


def _is_fixed(body: Mapping[str, Any], parts: tuple[BodyPart, ...]) -> bool:
    ground = next((type(p.shape).__name__.lower() for p in parts if isinstance(p.shape, Plane | HeightField)), None)
    if ground and not body.get("fixed", "mass" not in body and "density" not in body):
        given = next(key for key in ("fixed", "mass", "density") if key in body)
        raise TorsorError(f"a {ground} is always fixed; remove {given}, or use a box")
    if not ground and not body.get("fixed"):
        return False
    for key in _MOTION:
        if any(body.get(key, ())):
            raise TorsorError(
                f"{f'a {ground} is always' if ground else 'it is'} fixed, so it can have no {key}; remove that"
            )
    return True


def _is_kinematic(body: Mapping[str, Any], fixed: bool) -> bool:
    kinematic = bool(body.get("kinematic"))
    if kinematic and body.get("fixed"):
        raise TorsorError("it is both fixed and kinematic; keep one")
    if kinematic and fixed:
        raise TorsorError(f"a {body.get('shape', 'plane')} is always fixed; remove kinematic, or use a box")
    if any(body.get("surface_velocity", ())) and not (fixed or kinematic):
        raise TorsorError("surface_velocity makes a conveyor of a fixed or kinematic body; add fixed = true")
    return kinematic


def _resistance(body: Mapping[str, Any]) -> Resistance:
    given = {key: body[key] for key in Resistance._fields if key in body}
    if not given:
        return _NO_RESISTANCE
    for key in ("drag_coefficient", "lift_coefficient"):
        if given.get(key) and "area" not in given:
            raise TorsorError(f"{key} acts on an area; add area, in m²")
    if "lift_axis" in given:
        given["lift_axis"] = values.frozen(given["lift_axis"])
    return _NO_RESISTANCE._replace(**given)
