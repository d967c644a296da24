"""What worlds start from, and where their rows go."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from torsor.core.arrays import Array

Flags = np.ndarray[Any, np.dtype[np.bool_]]

EVERY_OWNER = -1  # in place of the index of a body or a robot


class Start(NamedTuple):
    """Each array has a row for each world. Owners are all the scene's bodies, and then its robots."""

    q: Array  # with unit quaternions
    v: Array
    mass_scale: Array  # of each free body
    friction: dict[int, Array]  # by owner, where it is not the scene's own
    inertias: dict[str, Array]  # by robot: `link_inertias`

    def of(self, worlds: Any) -> Start:
        friction = {owner: array[worlds] for owner, array in self.friction.items()}
        inertias = {robot: array[worlds] for robot, array in self.inertias.items()}
        return Start(self.q[worlds], self.v[worlds], self.mass_scale[worlds], friction, inertias)


class Track(NamedTuple):
    """Where rows go. Each array has the axes (world, row, entry). `forces` has three entries for each reporter."""

    q: Array
    v: Array
    forces: Array

    def part(self, *index: slice) -> Track:
        return Track._make(array[index] for array in self)
