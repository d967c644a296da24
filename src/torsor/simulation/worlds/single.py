"""One world by itself, as a `Simulation` has it: with forces that can be set, a tape, and its lists in users' order."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from torsor.compiler.memory import Records
from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.simulation.step.run import observe, record, run
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage

_ONLY = np.zeros(1, int)


class SingleWorld:
    """`loads` has each robot's applied moments and forces by link."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self._batch = stage, WorldBatch(stage, 1, 1)
        self._batch.reset(_ONLY, stage.own_start())
        self.loads: list[dict[str, Array]] = [{} for _ in stage.robots]
        self._q, self._v = np.zeros_like(stage.q), np.zeros_like(stage.v)
        self._batch.attach_stream("q", self._q[None, None])
        self._batch.attach_stream("v", self._v[None, None])
        memory = self._batch.memory  # views of what is used at every step
        self._steps, self._residual, self._unconverged, self._culprit = (
            memory[name].reshape(()) for name in ("steps", "residual", "unconverged", "culprit")
        )
        self._wanted, self._controls = self._batch.plan["plan.steps"].reshape(()), self.view("dofs", "control")

    def view(self, span: str, field: str | None = None) -> Records:
        items = self._batch.spans[span]
        return (items if field is None else items[field])[0, ..., 0]

    @property
    def steps(self) -> int:
        return int(self._steps)

    @steps.setter
    def steps(self, steps: int) -> None:
        self._steps[()] = steps

    @property
    def residual(self) -> float:
        return float(self._residual)

    @residual.setter
    def residual(self, residual: float) -> None:
        self._residual[()] = residual

    @property
    def unconverged(self) -> int:
        """How many steps have been so."""
        return int(self._unconverged)

    def run(self, steps: int) -> int:
        """Take the steps, or stop before one that diverges. Gives the actor at fault, or NONE."""
        self._wanted[()], self._culprit[()] = steps, NONE
        self._batch.call(run)
        return int(self._culprit)

    def observe(self) -> tuple[Array, Array]:
        self._batch.call(observe)
        return self._q.copy(), self._v.copy()

    def place(self, q: Array, v: Array) -> None:
        self._batch.place(_ONLY, q[None], v[None])

    def controls(self) -> Array:
        controls: Array = self._controls[self.stage.driven]
        return controls

    def set_controls(self, controls: Array) -> None:
        self._controls[self.stage.driven] = controls

    @functools.cached_property
    def targets(self) -> dict[str, tuple[int, str | None]]:
        """What a force can act on: a free body by its index, or a robot's index and link."""
        robots = enumerate(self.stage.robots)
        links = {f"{robot.setup.name}/{link}": (index, link) for index, robot in robots for link in robot.tree.frames}
        return {**{body.name: (index, None) for index, body in enumerate(self.stage.bodies)}, **links}

    def set_force(self, name: str, force: Array, torque: Array) -> None:
        """A body whose force changes wakes up."""
        index, link = self.targets[name]
        if link is not None:
            loads = list(self.loads)
            loads[index] = loads[index] | {link: np.concatenate([torque, force])}
            self.set_loads(loads)
            return
        old_force, old_torque = self.view("bodies", "force")[index], self.view("bodies", "torque")[index]
        if (old_force != force).any() or (old_torque != torque).any():
            old_force[...], old_torque[...] = force, torque
            self.view("actors", "asleep")[index] = self.view("actors", "still")[index] = 0

    def set_loads(self, loads: list[dict[str, Array]]) -> None:
        """A robot's kernel depends on which of its links are loaded."""
        if [each.keys() for each in loads] != [each.keys() for each in self.loads]:
            self._batch.use_kernels([sorted(each) for each in loads])
        self.loads = loads
        for robot, by_link in zip(self.stage.robots, loads, strict=True):
            entries = np.ravel([by_link[link] for link in sorted(by_link)])
            self.view("parameters")[robot.parameters.loads][: len(entries)] = entries

    def repeat_kernel(self, index: int) -> None:
        """Run a robot's step kernel from Python, which raises the error of a check that fails."""
        parts, kernel = self.stage.robots[index].parts, self.stage.kernels(index, sorted(self.loads[index])).step
        dofs = self._batch.spans["dofs"][0, parts["dof"]].view(np.float64)
        parameters = self.view("parameters")[parts["parameter"]][: kernel.function.inputs["parameters"][0]]
        kernel.call(self.view("q")[parts["q"]], dofs, parameters, None)

    def start_recording(self, reporters: Sequence[str], every: int) -> None:
        """The first row is the present state."""
        self._batch.report(reporters)
        self._batch.plan["plan.tape.every"] = every
        self._batch.call(record)

    def tape(self, name: str) -> Array:
        return self._batch.plan.items(f"plan.tape.{name}")

    def clear_tape(self, name: str) -> None:
        self._batch.plan[f"plan.tape.{name}.size"] = 0

    def listed_contacts(self) -> Records:
        """With the shapes numbered in the scene's own order, and a before b."""
        return _renumbered(self._batch.memory.items("contacts"), self.stage.colliders.listed, a_is_later=False)

    def listed_pairs(self) -> Records:
        return _renumbered(self._batch.memory.items("last_pairs"), self.stage.colliders.listed, a_is_later=False)

    def set_lists(self, contacts: Records, pairs: Records) -> None:
        """From what `listed_contacts` and `listed_pairs` gave. A pair that names another hull's vertex is dropped."""
        colliders = self.stage.colliders
        contacts, pairs = (
            _renumbered(each, np.argsort(colliders.listed), a_is_later=True) for each in (contacts, pairs)
        )
        first, end = colliders.geometry.vertex_ranges.T
        is_foreign = np.zeros(len(pairs), bool)
        for side in "ab":
            vertices = np.column_stack([pairs[f"vertex_{side}"], pairs[f"simplex_{side}"]]).T
            is_foreign |= ((vertices != NONE) & ((vertices < first[pairs[side]]) | (vertices >= end[pairs[side]]))).any(
                axis=0
            )
        pairs = pairs[~is_foreign & ((pairs["simplex_a"] == NONE) == (pairs["simplex_b"] == NONE)).all(axis=1)]
        for name, table in (("contacts", contacts), ("last_pairs", pairs)):
            self._batch.memory.resize(name, len(table))[...] = table


def _renumbered(table: Records, numbers: Records, *, a_is_later: bool) -> Records:
    """A sorted copy of contacts or pairs, with other numbers for their shapes, and sides changed where need be."""
    table, names = table.copy(), table.dtype.names or ()
    table["a"], table["b"] = numbers[table["a"]], numbers[table["b"]]
    swapped, old = (table["a"] > table["b"]) != a_is_later, table.copy()
    for one, other in (("a", "b"), ("point_a", "point_b"), ("vertex_a", "vertex_b"), ("simplex_a", "simplex_b")):
        if one in names:
            table[one][swapped], table[other][swapped] = old[other][swapped], old[one][swapped]
    for name in {"normal", "impulse", "impact_impulse"}.intersection(names):
        table[name][swapped] = 0 - old[name][swapped]
    ordered: Records = table[np.lexsort((table["b"], table["a"]))]
    return ordered
