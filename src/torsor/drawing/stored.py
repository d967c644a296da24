"""A film in a recording's file: arrays whose names begin with `view.`, and the masses and joints in the metadata."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from torsor.core.arrays import Array, as_item
from torsor.drawing.facts import LIMITS, MASS_COLUMNS, finite_limits
from torsor.drawing.film import Appearance, Film, Rig, Touches
from torsor.drawing.poses import FARTHEST, single
from torsor.drawing.scenery import PLANE, Scenery
from torsor.formats.archive import Arrays
from torsor.model import ModelBuilder

# Each array's type in the file, and the shape of its rows.
_LAYOUT = {
    "frames": ("i4", ()),
    "meshes": ("i4", ()),
    "poses": ("f4", (7,)),
    "scales": ("f4", (3,)),
    "colors": ("f4", (4,)),
    "vertices": ("f4", (3,)),
    "faces": ("i4", (3,)),
    "sizes": ("i4", (2,)),
    "contact_counts": ("i4", ()),
    "contacts": ("f4", (6,)),
}
MEMBERS = tuple(f"view.{name}" for name in _LAYOUT)
_JOINT_FIELDS = ("name", "kind", "parent", "child", "mimic")
_JOINT_NUMBERS = ("xyz", "rpy", "axis", "multiplier", "offset")


def stored_film(film: Film) -> tuple[Arrays, dict[str, Any]]:
    arrays = {
        member: single(array) if kind == "f4" else array.astype(kind)
        for member, (kind, _), array in zip(MEMBERS, _LAYOUT.values(), (*film.scenery, *film.touches), strict=True)
    }
    appearance = film.appearance
    return arrays, {
        "bodies": appearance.bodies,
        "robots": list(map(_described, appearance.rigs)),
        "faults": appearance.faults,
        "masses": None if appearance.masses is None else appearance.masses.tolist(),
    }


def _described(rig: Rig) -> dict[str, Any]:
    joints = [
        {field: getattr(joint, field) for field in _JOINT_FIELDS}
        | {field: np.array(getattr(joint, field), dtype=float).tolist() for field in _JOINT_NUMBERS}
        | finite_limits(joint)
        for joint in rig.model._description.joints.values()
    ]
    order = {"links": rig.model.frame_names, "joint_order": rig.model.joint_names}
    names = {"name": rig.name, "model": rig.model.name}
    return {**names, "mount": rig.mount.tolist(), "floating": rig.model.floating, **order, "joints": joints}


def restored_film(series: Mapping[str, Array], members: Arrays, described: Any) -> Film:
    """Damage raises ValueError, KeyError or TypeError."""
    *arrays, counts, table = (_checked(member, members[member]) for member in MEMBERS)
    scenery = Scenery(*(array.astype(np.float64 if array.dtype.kind == "f" else np.int64) for array in arrays))
    appearance = Appearance(
        tuple(described["bodies"]), tuple(map(_rig, described["robots"])), scenery, tuple(described["faults"]), None
    )
    widths = {
        f"{name}/{key}": width for name in appearance.bodies for key, width in (("position", 3), ("orientation", 4))
    }
    for key, width in (widths | {f"{rig.name}/q": rig.model.nq for rig in appearance.rigs}).items():
        _require(key in series and series[key].shape[1:] == (width,), f"{key} should have {width} columns")
    _require(all(isinstance(text, str) for text in (*appearance.bodies, *appearance.faults)), "names should be text")
    _require(len(counts) == len(series["time"]), "view.contact_counts should have an entry for each row")
    _require(counts.min() >= 0 and counts.sum() == len(table), "view.contact_counts should count view.contacts")
    _check_scenery(scenery, len(appearance.frame_names()))
    if described.get("masses"):
        shape = (len(appearance.frame_names()), MASS_COLUMNS)
        appearance = appearance._replace(masses=as_item("the view's masses", described["masses"], shape))
    return Film(series, appearance, Touches(counts, table))


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _checked(member: str, array: Any) -> Any:
    kind, shape = _LAYOUT[member.removeprefix("view.")]
    fits = array.dtype == kind and array.ndim and array.shape[1:] == shape
    _require(fits, f"{member} should be {np.dtype(kind)} with rows of shape {shape}")
    _require(-2 * FARTHEST < array.min(initial=0) <= array.max(initial=0) < 2 * FARTHEST, f"{member} is not finite")
    return array


def _rig(robot: Any) -> Rig:
    builder = ModelBuilder(robot.get("model", robot["name"]))
    for link in robot["links"]:
        builder.add_link(link, mass=1, inertia=1)  # only its motion matters
    for joint in robot["joints"]:
        limits = {field: joint[field] for field in LIMITS if field in joint}
        builder.add_joint(**{field: joint[field] for field in _JOINT_FIELDS + _JOINT_NUMBERS}, **limits)
    model = builder.build(floating=bool(robot["floating"]), joint_order=robot["joint_order"])
    _require(list(model.frame_names) == robot["links"], "a robot's links should be in the order of its joints")
    return Rig(robot["name"], model, as_item("a robot's mount", robot["mount"], (7,)))


def _check_scenery(scenery: Scenery, frames: int) -> None:
    def within(indices: Any, first: int, stop: int) -> bool:
        return bool(((first <= indices) & (indices < stop)).all())

    _require(len(set(map(len, scenery[:5]))) == 1, "the arrays of its parts differ in length")
    _require(within(scenery.frames, 0, frames), "view.frames names a frame that it lacks")
    _require(within(scenery.meshes, PLANE, len(scenery.sizes)), "view.meshes names a mesh that it lacks")
    _require((np.abs(np.linalg.norm(scenery.poses[:, 3:], axis=1) - 1) < 1e-3).all(), "view.poses is no pose")
    _require(((scenery.colors >= 0) & (scenery.colors <= 1)).all(), "view.colors should lie between 0 and 1")
    counted = scenery.sizes.sum(axis=0).tolist() == [len(scenery.vertices), len(scenery.faces)]
    _require(counted and (scenery.sizes > 0).all(), "view.sizes should count view.vertices and view.faces")
    sound = all(within(faces, 0, len(vertices)) for vertices, faces in scenery.triangles())
    _require(sound, "view.faces names a vertex that it lacks")
