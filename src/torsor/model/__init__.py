"""What a robot is: links, joints, rotors and shapes, and the tree of bodies that the algorithms walk."""

from torsor.model.builder import ModelBuilder
from torsor.model.model import Model
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Plane, Shape, Sphere

__all__ = [
    "Box",
    "Capsule",
    "Cylinder",
    "Ellipsoid",
    "HeightField",
    "Mesh",
    "Model",
    "ModelBuilder",
    "Plane",
    "Shape",
    "Sphere",
]
