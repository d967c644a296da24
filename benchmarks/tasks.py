"""Real tasks beside MuJoCo, on one thread: `ts.rollout` against `mujoco.rollout`, and in the last two rows one
`Simulation` against `mj_step`. Times are processor time for one world's step, the best of turns taken in alternation.
MuJoCo has `implicitfast`, kd inside the force limit, the same hulls and the same pairs excluded. Residuals are in m/s,
over each world's worst step, or over the steps of one `Simulation`. A ratio is void if the engines' outcomes differ."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import torsor as ts
from benchmarks import outcomes, races
from tests.support.tasks import Task, task

COLUMNS = ("row", "task", *races.COLUMNS)


class Row(NamedTuple):
    title: str
    race: Callable[[Task], races.Race]
    floor: float
    aim: float


def rolled(title: str, outcome: outcomes.Outcome, worlds: int, floor: float, aim: float) -> Row:
    return Row(f"{title}, {worlds} worlds", partial(races.in_rollouts, outcome=outcome, worlds=worlds), floor, aim)


def stepped(title: str, outcome: outcomes.Outcome, floor: float, aim: float, **schedule: int) -> Row:
    return Row(title, partial(races.in_steps, outcome=outcome, **schedule), floor, aim)


NAMED_ROWS = {
    "a1": rolled("A1 on a plane, sines of 0.1 rad, 1 ms", outcomes.swaying, 64, 7, 12),
    "go2": rolled("Go2 on a plane, with its mesh colliders", outcomes.stumbling, 64, 3, 8),
    "go2_self": rolled("the same with self-collision", outcomes.stumbling, 64, 1.5, 5),
    "go2_boxes": rolled("Go2 on 32 x 32 uneven fixed boxes", outcomes.stumbling, 64, 1.5, 5),
    "go2_field": rolled("Go2 on a height field of 256 x 256", outcomes.stumbling, 64, 2, 6),
    "g1": rolled("G1 falling and lying", outcomes.falling, 16, 1.5, 4),
    "g1_self": rolled("the same with self-collision", outcomes.falling, 16, 1, 3),
    "panda": rolled("a Panda picks and shakes a cube, 1 ms", outcomes.picking, 16, 3, 8),
    "allegro": rolled("an Allegro hand works a cube, with self-collision, 1 ms", outcomes.handling, 16, 1, 3),
    "a1_standing": stepped("the A1 standing, 1 ms", outcomes.swaying, 2.5, 4, settling=3000, steps_a_turn=2000),
    "cubes": stepped("1,000 cubes, 1/240 s", outcomes.resting, 1.5, 3, settling=240, steps_a_turn=20),
}


def rows(names: Iterable[str] = NAMED_ROWS) -> Iterator[list[str]]:
    ts.set_threads(1)
    for name in names:
        row = NAMED_ROWS[name]
        yield [name, row.title, *row.race(task(name)).cells(row.floor, row.aim)]
