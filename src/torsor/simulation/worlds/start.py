"""What worlds start from, and where their rows go."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from torsor.core.arrays import Array

Flags = np.ndarray[Any, np.dtype[np.bool_]]
Indices = np.ndarray[Any, Any]

# By an argument of `Worlds.set`, and then by the name of what it is for: a row for each world.
Properties = dict[str, dict[str, Array]]
DRIVE_FIELDS = ("kp", "kd", "armature", "damping")  # the properties that each control has
EVERYTHING = ""  # in place of a name


class Start(NamedTuple):
    """Each array has a row for each world."""

    q: Array  # with unit quaternions
    v: Array
    properties: Properties

    def of(self, worlds: Any) -> Start:
        properties = {
            field: {name: array[worlds] for name, array in by_name.items()}
            for field, by_name in self.properties.items()
        }
        return Start(self.q[worlds], self.v[worlds], properties)


class Track(NamedTuple):
    """Where rows go. Each array has the axes (world, row, entry). `forces` has three entries for each reporter."""

    q: Array
    v: Array
    forces: Array
    readings: Array  # of the sensors

    def part(self, *index: slice) -> Track:
        return Track._make(array[index] for array in self)
