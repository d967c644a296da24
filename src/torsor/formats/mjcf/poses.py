"""Positions and orientations, in the five ways that MJCF writes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.formats.mjcf.values import Attributes, Numbers
from torsor.formats.mjcf.vocabulary import ORIENTATIONS
from torsor.model.shapes import Triple
from torsor.spatial.orientations import quaternion_of, rpy_of
from torsor.spatial.rotations import Quaternion, axis_angle_matrix
from torsor.spatial.vectors import AXES, Mat3, Vec3

_SHORTEST = 1e-14  # of a vector that still has a direction
_PARALLEL = 1e-7  # the sine of an angle that MuJoCo takes for none, when it turns z onto a direction


class Pose(NamedTuple):
    """A frame's axes, as columns, and its origin, in its parent."""

    rotation: Array
    position: Array

    def __matmul__(self, inner: Pose) -> Pose:
        if self is ORIGIN or inner is ORIGIN:
            return inner if self is ORIGIN else self
        return Pose(self.rotation @ inner.rotation, self.point(inner.position))

    def point(self, inner: Array | Numbers) -> Array:
        return np.asarray(self.position + self.rotation @ np.asarray(inner))

    def inverse(self) -> Pose:
        return Pose(self.rotation.T, -self.rotation.T @ self.position)

    @property
    def xyz(self) -> Triple:
        x, y, z = self.position.tolist()
        return x, y, z

    @property
    def rpy(self) -> Triple:
        return rpy_of(Mat3(self.rotation.tolist()))

    @property
    def quaternion(self) -> Numbers:
        """(x, y, z, w)."""
        return tuple(map(float, quaternion_of(Mat3(self.rotation.tolist()))))


ORIGIN = Pose(np.eye(3), np.zeros(3))


def shift(position: Array | Numbers) -> Pose:
    return Pose(ORIGIN.rotation, np.asarray(position, float))


def turn(axis: Array | Sequence[float], angle: float) -> Array:
    """About a unit vector."""
    return np.array(axis_angle_matrix(Vec3(*map(float, axis)), angle).rows, float)


class Angles(NamedTuple):
    """How a file writes them."""

    unit: float  # rad
    sequence: str  # of Euler angles. A small letter is an axis that turns along, and a capital one that stays

    def euler(self, angles: Array | Numbers) -> Array:
        R = ORIGIN.rotation
        for letter, angle in zip(self.sequence, angles, strict=True):
            step = turn([*AXES["xyz".index(letter.lower())]], float(angle) * self.unit)
            R = R @ step if letter.islower() else step @ R
        return R


def unit_vector(tag: Attributes, attribute: str, vector: Array | Numbers) -> Array:
    if (length := math.hypot(*vector)) < _SHORTEST:
        raise tag.fault(attribute, "gives no direction")
    return np.asarray(np.divide(vector, length))


def rotation_of_quaternion(tag: Attributes, attribute: str, wxyz: Numbers) -> Array:
    w, *vector = unit_vector(tag, attribute, wxyz).tolist()
    return np.array(Quaternion(Vec3(*vector), w).matrix().rows, float)


def rotation_from_z(direction: Array) -> Array:
    """The shortest one onto a unit vector. Onto -z it is the half turn about x."""
    x, y, z = direction.tolist()
    sine = math.hypot(x, y)
    return turn((1, 0, 0) if sine < _PARALLEL else (-y / sine, x / sine, 0), math.atan2(sine, z))


def pose_of(tag: Attributes, angles: Angles) -> Pose:
    if tag.giver("pos", *ORIENTATIONS) is None:
        return ORIGIN
    return Pose(_rotation_of(tag, angles), np.array(tag.vector("pos")))


def _rotation_of(tag: Attributes, angles: Angles) -> Array:
    if (giver := tag.giver(*ORIENTATIONS)) is None:
        return ORIGIN.rotation
    form, *others = (form for form in ORIENTATIONS if form in giver.attributes)
    if others:
        raise giver.error(f"<{giver.tag}> has both {form} and {others[0]}; remove one")
    if form == "quat":
        return rotation_of_quaternion(tag, form, tag.vector(form, (1, 0, 0, 0)))
    if form == "euler":
        return angles.euler(tag.vector(form))
    if form == "zaxis":
        return rotation_from_z(unit_vector(tag, form, tag.vector(form)))
    if form == "axisangle":
        *axis, angle = tag.vector(form, (0,) * 4)
        return turn(unit_vector(tag, form, tuple(axis)), angle * angles.unit)
    x, y = np.reshape(tag.vector(form, (0,) * 6), (2, 3))
    x = unit_vector(tag, form, x)
    y = unit_vector(tag, form, y - x * (x @ y))
    return np.column_stack([x, y, np.cross(x, y)])
