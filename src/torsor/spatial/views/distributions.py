"""The inertia of many parts together: point masses, and the solid inside a closed mesh."""

from typing import Any

import numpy as np

from torsor.compiler.scalar import Scalar, is_symbolic, require, where
from torsor.core.arrays import as_finite, as_real
from torsor.core.errors import TorsorError
from torsor.spatial.guards import require_positive_definite, special_case
from torsor.spatial.inertias import Inertia, point_mass_tensor
from torsor.spatial.solids import second_moments, tetrahedron
from torsor.spatial.vectors import Mat3, Vec3
from torsor.spatial.views.adapter import Argument, Out, Outs, Values, evaluate
from torsor.spatial.views.bodies import MASS_PROPERTIES
from torsor.spatial.views.readers import MASS, MATRIX, NUMBER, VECTOR
from torsor.spatial.views.surfaces import closed_faces
from torsor.spatial.views.symbolic import as_exact, factored, holds_symbols

# Of the cube around a mesh. A smaller volume is only the rounding of a flat one.
_LEAST_VOLUME = 1e-13
# Of their sum: how far below zero rounding may take a principal second moment of a thin solid.
_LEAST_SECOND_MOMENT = -1e-6


def _points(name: str, value: Values) -> np.ndarray[Any, Any]:
    """An array (..., n, 3) of floats or of SymPy expressions."""
    if holds_symbols(value):
        return np.atleast_2d(as_exact(name, value, (3,)))
    points = np.atleast_2d(as_real(name, value, (3,)))
    return as_finite(name, points, points.shape[-2:])


def point_masses_tensor(masses: Values, points: Values, *, out: Out = None) -> Values:
    """-Σ m [p][p]: the inertia tensor about the origin of `masses` (..., n) at `points` (..., n, 3)."""
    each = evaluate(
        point_mass_tensor, {"a tensor": (3, 3)}, None, masses=(masses, MASS), points=(_points("points", points), VECTOR)
    )
    with np.errstate(all="ignore"):
        total = each.sum(axis=-3)
    return evaluate(lambda tensor: tensor, {"the tensor": (3, 3)}, out, **{"the sum over points": (total, MATRIX)})


def mesh_mass_properties(vertices: Values, faces: Values, density: Values = 1, *, out: Outs = None) -> Values:
    """(mass, com, I_com) of the uniform solid inside a closed mesh. At the default density the mass is the volume.

    `vertices` is (..., n, 3). `faces` is (m, 3): each triangle's indices into them, the same for the whole batch.
    Vertices may be repeated, as in an STL file, and the whole mesh may be inside out. A shell that faces the other way
    from the one around it is a cavity. An open mesh, a flat one and one with some triangles flipped are refused.
    """
    points = _points("vertices", vertices)
    corners = points[..., closed_faces(points, faces), :]
    apex = corners[..., 0, 0, :]  # on the mesh, so that its distance from the origin costs no precision
    with np.errstate(all="ignore"):
        corners = corners - apex[..., None, None, :]
        size = 0 if corners.dtype == object else np.abs(corners).max(axis=(-3, -2, -1))
        moments = _moments_by_face(corners).sum(axis=-2)
    about_apex = {"the integral over vertices": (moments, Argument((10,))), "vertices": (apex, VECTOR)}
    return evaluate(_solid, MASS_PROPERTIES, out, **about_apex, size=(size, NUMBER), density=(density, MASS))


def _moments_by_face(corners: np.ndarray[Any, Any]) -> Any:
    def moments(triangle: Mat3) -> list[Scalar]:
        return tetrahedron(*(Vec3(*corner) for corner in triangle)).parameters()

    try:
        return evaluate(moments, {"moments": (10,)}, None, vertices=(corners, MATRIX))
    except TorsorError as error:
        raise TorsorError(f"vertices are too large; with the face as the last batch axis: {error}") from None


def _solid(moments: list[Scalar], apex: Vec3, size: Scalar, density: Scalar) -> tuple[Scalar, list[Scalar], Mat3]:
    moments = [factored(moment) for moment in moments]
    outward = where(special_case(moments[0] < 0), -1, 1)
    solid = Inertia.from_parameters([moment * outward for moment in moments])
    solid_enough = solid.mass != 0 if is_symbolic(solid.mass) else solid.mass > _LEAST_VOLUME * size**3
    require(solid_enough, "the mesh of vertices and faces encloses no volume: it is flat, or its shells cancel")
    com = solid.com()
    tensor = solid.tensor_about(com)
    message = "some shells of the mesh are inside out and others are not; turn all faces outward"
    require_positive_definite(second_moments(tensor), _LEAST_SECOND_MOMENT, message)
    return solid.mass * density, [*map(factored, apex + com)], Mat3(map(factored, row) for row in tensor * density)
