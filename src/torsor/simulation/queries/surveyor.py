"""A scene made ready for questions about its pairs of shapes."""

import math

import numpy as np

from torsor.collision.broad import prepare_space
from torsor.collision.geometry import new_query
from torsor.collision.proximity import Nearest, Survey, find_nearest, find_overlaps, measure_to_terrain
from torsor.collision.space import PLANE, Neighbours
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.unit import Unit
from torsor.core.arrays import Array
from torsor.simulation.queries.poses import Poser
from torsor.simulation.setup import Setup
from torsor.simulation.worlds.colliders import able_to_touch, arranged, held_shapes, listed_partners

PROXIMITY = Unit(prepare_space, find_nearest, find_overlaps)
TO_TERRAIN = Unit(measure_to_terrain)

_NEAREST = single_dtype(Nearest)
_FIRST_MARGIN = 0.1  # of the reach of a middling moving shape
_LEAST_SHAPES_A_TASK = 2000  # less is not worth a thread

WorkSpace = tuple[Memory, Memory, Memory]  # `Neighbours`, a `Query` and a `Survey`


class Surveyor:
    """Any number of threads may use it at once."""

    def __init__(self, setup: Setup) -> None:
        self.colliders = colliders = arranged(able_to_touch(held_shapes(setup)), setup)
        self.names = np.array([*(held.name for held in colliders.held), ""])  # the last is that of NONE
        self._poser, self._build = Poser(setup, colliders), PROXIMITY.build(Format())
        self._space = colliders.new_space(listed_partners(colliders))
        self._build.run(prepare_space, self._space)
        fixed, self._moving = np.split(colliders.geometry.colliders["solid"], [colliders.first_moving])
        reaches = np.linalg.norm(fixed["position"], axis=1) + np.where(fixed["kind"] == PLANE, 0, fixed["reach"])
        self._fixed_reach = reaches.max(initial=0)
        self._first_margin = _FIRST_MARGIN * float(np.median(self._moving["reach"])) if len(self._moving) else 0.0
        self._idle: list[WorkSpace] = []

    def _work_space(self) -> WorkSpace:
        try:
            return self._idle.pop()
        except IndexError:
            neighbours, survey = Memory(Neighbours), Memory(Survey, single=True)
        neighbours.new_spans("placements", len(self._moving))
        survey["fixed_reach"] = self._fixed_reach
        if self.colliders.geometry.terrains:
            survey["terrain_entry"] = TO_TERRAIN.build(Format()).address(measure_to_terrain)
        return neighbours, new_query(self.colliders.geometry), survey

    def nearest(self, q: Array, *, any_overlap: bool = False) -> Records:
        """A `Nearest` for each row of q. With `any_overlap` it is only of some pair that overlaps, if there is one."""
        found, threads = np.empty(len(q), _NEAREST), get_threads()
        least = math.ceil(_LEAST_SHAPES_A_TASK / max(len(self._moving), 1))
        size = min(self._poser.most_rows, max(least, math.ceil(len(q) / threads)))

        def run(first: int) -> None:
            _, _, survey = work = self._work_space()
            self._poser.fill(survey, q[first : first + size])
            survey.attach("nearest", found[first : first + size])
            survey["first_margin"] = 0 if any_overlap else self._first_margin
            self._build.run(find_nearest, self._space, *work)
            self._idle.append(work)

        map_tasks(run, range(0, len(q), size), threads)
        return found

    def overlaps(self, q: Array) -> Records:
        """A `Nearest` for each pair that overlaps at one q."""
        _, _, survey = work = self._work_space()
        self._poser.fill(survey, q[None])
        self._build.run(find_overlaps, self._space, *work)
        found = survey.items("overlaps")
        overlaps: Records = found[found["gap"] < 0]
        return overlaps
