"""The <link> tag."""

from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.urdf.origins import read_origin, rotation_of
from torsor.formats.urdf.shapes import ShapeReader
from torsor.formats.urdf.surfaces import SurfaceReader
from torsor.formats.urdf.values import Numbers, name, number
from torsor.formats.xml import Element
from torsor.model import ModelBuilder
from torsor.model.inertias import inertia_fault, nearest_possible, tensor

_MOMENTS = ("ixx", "iyy", "izz")
_PRODUCTS = ("ixy", "ixz", "iyz")


def add_link(
    builder: ModelBuilder, link: Element, shapes: ShapeReader, surfaces: SurfaceReader, *, repair: bool
) -> None:
    outside: dict[str, Any] = {"shapes": shapes.read(link, "collision"), "visuals": shapes.read(link, "visual")}
    outside |= surfaces.read(link)
    inertial = link.optional("inertial")
    if inertial is None or not inertial.children:
        builder.add_link(name(link), **outside)
        return
    com, rpy = read_origin(inertial)
    mass = number(inertial.required("mass"), "value")
    element = inertial.or_empty("inertia")
    I_C = _tensor(element, name(link))
    if repair and (nearest := _repaired(element, mass, I_C, name(link))) is not None:
        I_C = nearest
    inertia = _in_link_axes(I_C, rpy)
    builder.add_link(name(link), mass=mass, com=com, inertia=inertia, **outside)


def repaired_tensor(link: Element) -> Array | None:
    """What takes the place of a link's impossible tensor, in the axes of its inertial origin; otherwise None."""
    inertial = link.or_empty("inertial")
    element = inertial.optional("inertia")
    if element is None:
        return None
    return _repaired(element, number(inertial.required("mass"), "value"), _tensor(element, name(link)), name(link))


def _repaired(element: Element, mass: float, I_C: Array, link: str) -> Array | None:
    fault = inertia_fault(mass, tensor(f"inertia of link {link!r}", I_C))
    if fault is None:
        return None
    element.doubt(f"link {link!r} has an impossible inertia: {fault}; the nearest possible one takes its place")
    return nearest_possible(mass, I_C)


def _tensor(element: Element, link: str) -> Array:
    if missing := [moment for moment in _MOMENTS if moment not in element.attributes]:
        element.doubt(f"the inertia of link {link!r} has no {', '.join(missing)}; zero is used, so give every moment")
    xx, yy, zz, xy, xz, yz = (number(element, entry, 0.0) for entry in _MOMENTS + _PRODUCTS)
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def _in_link_axes(I_C: Array, rpy: Numbers) -> Array:
    """The tensor in the link's axes L, from the file's in the axes C of the inertial origin: R_LC I_C R_LCᵀ."""
    if not any(rpy):
        return I_C
    R_LC = rotation_of(rpy)
    with np.errstate(over="ignore", invalid="ignore"):  # the builder refuses what is not finite
        return np.asarray(R_LC @ I_C @ R_LC.T)
