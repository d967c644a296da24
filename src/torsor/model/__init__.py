"""What a robot is: links, joints, rotors and shapes, and the tree of bodies that the algorithms walk."""

from torsor.model.actuators import Muscle
from torsor.model.builder import ModelBuilder
from torsor.model.model import Model
from torsor.model.shapes import Box, Capsule, Cylinder, Ellipsoid, HeightField, Mesh, Plane, Shape, Sphere
from torsor.model.tendons import Pulley, Site, Wrap

__all__ = [
    "Box",
    "Capsule",
    "Cylinder",
    "Ellipsoid",
    "HeightField",
    "Mesh",
    "Model",
    "ModelBuilder",
    "Muscle",
    "Plane",
    "Pulley",
    "Shape",
    "Site",
    "Sphere",
    "Wrap",
]
