"""A scene made ready for rays."""

import itertools
from typing import NamedTuple

import numpy as np

from torsor.collision.broad import prepare_space
from torsor.collision.rays import Casting, Ray, cast_rays
from torsor.collision.space import Indices
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.unit import Unit
from torsor.core.arrays import Array
from torsor.core.errors import unknown_name
from torsor.simulation.queries.poses import Poser
from torsor.simulation.setup import Setup
from torsor.simulation.worlds.colliders import Colliders, arranged, held_shapes

RAYS = Unit(prepare_space, cast_rays)

_LANES = 8  # also where that takes two vectors, which share the walk through the tree
_RAYS_A_TASK = 1 << 15
FEW_RAYS = 1024  # so many are copied more quickly than an array can be attached


def casting_of(colliders: Colliders) -> Memory:
    """With what a ray needs to know of the shapes, and no rays."""
    casting, geometry = Memory(Casting, single=True), colliders.geometry
    if geometry.hulls:
        casting.attach("faces", geometry.hulls["faces"])
    casting.attach("face_ranges", geometry.face_ranges.reshape(-1).view(single_dtype(Indices)))
    return casting


class _Scan(NamedTuple):
    """Work space for few rays from one q, with arrays that stay attached."""

    casting: Memory
    ray: Memory
    origins: Array
    directions: Array
    distances: Array
    normals: Array
    direction_stride: Records  # a view of the casting's


class Caster:
    """Of every shape but those of the `ignored` bodies, robots and links. Any number of threads may use it at once."""

    def __init__(self, setup: Setup, ignored: frozenset[str]) -> None:
        known = [*(body.name for body in setup.bodies), *(robot.name for robot in setup.robots), *setup.link_names]
        if unknown := ignored.difference(known):
            raise unknown_name("body, robot or link to ignore", min(unknown), known)
        seen = [held for held in held_shapes(setup) if ignored.isdisjoint((held.name, held.name.partition("/")[0]))]
        self._colliders, self._form = arranged(seen, setup), Format(_LANES)
        self._poser, self._build = Poser(setup, self._colliders), RAYS.build(self._form)
        self._space = self._colliders.new_space(None)
        self._build.run(prepare_space, self._space)
        self._idle: list[tuple[Memory, Memory]] = []
        self._idle_scans: list[_Scan] = []
        self.sees_moving = len(self._colliders.held) > self._colliders.first_moving

    def _work_space(self) -> tuple[Memory, Memory]:
        try:
            return self._idle.pop()
        except IndexError:
            casting, ray = casting_of(self._colliders), Memory(Ray, self._form)
        casting["lanes"], ray["lane"] = self._form.lanes, np.arange(self._form.lanes)
        ray.new_spans("placements", len(self._colliders.held) - self._colliders.first_moving)
        return casting, ray

    def _scan_for(self, rays: int) -> _Scan:
        try:
            if len((scan := self._idle_scans.pop()).distances) == rays:
                return scan
        except IndexError:  # none is idle
            pass
        casting, ray = self._work_space()
        arrays = np.empty((rays, 3)), np.empty((rays, 3)), np.empty(rays), np.empty((rays, 3))
        for name, array in zip(("origins.items", "directions.items", "distances", "normals"), arrays, strict=True):
            casting.attach(name, array)
        for name in ("first_row", "first_ray", "poses.stride"):
            casting[name] = 0
        for name in ("origins.ray_stride", "poses.rows"):
            casting[name] = 1
        casting["rays"] = casting["end_ray"] = rays
        return _Scan(casting, ray, *arrays, casting["directions.ray_stride"])

    def cast_few(self, q: Array, origins: Array, directions: Array, rays: int) -> tuple[Array, Array]:
        """From one q, as a controller asks at every step. The vectors have a row for each ray, or one serves all."""
        scan = self._scan_for(rays)
        scan.origins[...], scan.directions[: rays if directions.ndim > 1 else 1] = origins, directions
        scan.direction_stride[0] = directions.ndim - 1
        if self.sees_moving:
            self._poser.fill(scan.casting, q[None])
        self._build.run(cast_rays, self._space, scan.casting, scan.ray)
        hits = scan.distances.copy(), scan.normals.copy()
        self._idle_scans.append(scan)
        return hits

    def cast(self, q: Array, origins: Array, directions: Array, rays: int) -> tuple[Array, Array]:
        """Distances and normals by row of q and by ray. The vectors have those axes too, or a length of one there."""
        distances, normals = np.empty((len(q), rays)), np.empty((len(q), rays, 3))
        rows = max(1, min(self._poser.most_rows, _RAYS_A_TASK // max(rays, 1)))
        given = {"origins": np.ascontiguousarray(origins), "directions": np.ascontiguousarray(directions)}

        def run(first: tuple[int, ...]) -> None:
            (row, ray), work = first, self._work_space()
            casting = work[0]
            self._poser.fill(casting, q[row : row + rows])
            casting["first_row"], casting["rays"] = row, rays
            casting["first_ray"], casting["end_ray"] = ray, min(ray + _RAYS_A_TASK, rays)
            for name, vectors in given.items():
                casting.attach(f"{name}.items", vectors.reshape(-1, 3))
                casting[f"{name}.row_stride"] = vectors.shape[1] if len(vectors) > 1 else 0
                casting[f"{name}.ray_stride"] = vectors.shape[1] > 1
            casting.attach("distances", distances.reshape(-1))
            casting.attach("normals", normals.reshape(-1, 3))
            self._build.run(cast_rays, self._space, *work)
            self._idle.append(work)

        tasks = list(itertools.product(range(0, len(q), rows), range(0, rays, _RAYS_A_TASK)))
        map_tasks(run, tasks, get_threads())
        return distances, normals
