"""The volume, centre and inertia of a scene's shapes."""

import functools

import numpy as np

from torsor.core.errors import TorsorError
from torsor.formats.meshes import convex_hull, read_mesh
from torsor.model import Mesh, Shape
from torsor.model.shapes import unplaced
from torsor.model.solids import UniformSolid, primitive_solid
from torsor.spatial.rotations import rpy_matrix
from torsor.spatial.views.distributions import mesh_mass_properties


class Solids:
    """Measures the shapes of one scene, where many bodies may share a mesh that is slow to read."""

    def __init__(self) -> None:
        self._mesh = functools.cache(_mesh)

    def of(self, shape: Shape) -> UniformSolid:
        """In the frame that the shape is placed in."""
        solid = self._mesh(unplaced(shape)) if isinstance(shape, Mesh) else primitive_solid(shape)
        if not any(shape.xyz) and not any(shape.rpy):
            return solid
        R = np.array(rpy_matrix(*shape.rpy).rows, dtype=np.float64)
        return UniformSolid(solid.volume, R @ solid.com + shape.xyz, R @ solid.gyration @ R.T)


def _mesh(mesh: Mesh) -> UniformSolid:
    surface = read_mesh(mesh)
    try:
        volume, com, inertia = mesh_mass_properties(*surface)
    except TorsorError:  # it encloses no solid
        volume, com, inertia = mesh_mass_properties(*convex_hull(unplaced(mesh, collide="hull")))
    return UniformSolid(float(volume), com, inertia / volume)
