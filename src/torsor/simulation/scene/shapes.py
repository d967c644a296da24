"""The shape that a body's or a part's fields describe."""

from collections.abc import Mapping
from typing import Any

from torsor.core.errors import TorsorError, listing
from torsor.model import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Plane, Shape, Sphere, grids
from torsor.model.shapes import COLLIDE
from torsor.simulation.scene import values
from torsor.simulation.scene.values import Reader

# Each shape's class, the dimensions that it needs, and those that it may have.
_SHAPES: dict[str, tuple[type[Shape], tuple[str, ...], tuple[str, ...]]] = {
    "sphere": (Sphere, ("radius",), ()),
    "box": (Box, ("size",), ()),
    "capsule": (Capsule, ("radius", "length"), ()),
    "cylinder": (Cylinder, ("radius", "length"), ()),
    "ellipsoid": (Ellipsoid, ("radii",), ()),
    "mesh": (Mesh, (), ("file", "scale", "vertices", "faces", "collide")),
    "heightfield": (HeightField, ("size",), ("heights", "file", "scale")),
    "plane": (Plane, (), ()),
}


def _radii(key: str, value: Any) -> values.Numbers:
    return values.numbers(key, value, (3,), "3 numbers, the half axes [x, y, z]", values.positive)


def _size(key: str, value: Any) -> values.Numbers:
    """The shape checks how many there are."""
    form = "3 numbers, the full edges [x, y, z] (a heightfield has [x, y])"
    return values.numbers(key, value, (2, 3), form, values.positive)


DIMENSION_FIELDS: dict[str, Reader] = {
    "radius": values.positive,
    "length": values.positive,
    "radii": _radii,
    "size": _size,
    "file": values.path,
    "scale": values.nested,
    "vertices": grids.checked_vertices,
    "faces": grids.checked_faces,
    "collide": values.choice(*COLLIDE),
    "heights": grids.checked_heights,
}
SHAPE_FIELDS: dict[str, Reader] = {"shape": values.choice(*_SHAPES), **DIMENSION_FIELDS, "color": values.color}


def shape_of(entry: Mapping[str, Any], **common: Any) -> Shape:
    """`common` holds what every shape takes: xyz, rpy and color."""
    if "shape" not in entry:
        raise TorsorError(f"it has no shape; set shape to one of {listing(_SHAPES)}")
    kind = entry["shape"]
    make, needed, optional = _SHAPES[kind]
    dimensions = {key: entry[key] for key in DIMENSION_FIELDS if key in entry}
    for key in dimensions:
        if key not in needed + optional:
            advice = (
                f"it takes {' and '.join(needed + optional)}" if needed + optional else "it is endless, so remove that"
            )
            raise TorsorError(f"a {kind} has no {key}; {advice}")
    for key in needed:
        if key not in dimensions:
            raise TorsorError(f"a {kind} needs {' and '.join(needed)}; add {key}")
    if kind == "box":
        values.edges("size", dimensions["size"])
    return make(**dimensions, **common)
