"""One world by itself, as a `Simulation` has it: with forces that can be set, a tape, and its lists in users' order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Records
from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.simulation.step.motors import UNDECIDED
from torsor.simulation.step.run import observe, record, run
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Start

_ONLY = np.zeros(1, int)


class SingleWorld:
    def __init__(self, stage: Stage, real_bytes: int = 8) -> None:
        self.stage, self._batch = stage, WorldBatch(stage, 1, form := Format(1, real_bytes))
        self._batch.reset(_ONLY, Start(stage.q[None], stage.v[None], {}))
        (self._plan,) = self._batch.plans
        self._q, self._v = np.zeros_like(stage.q, form.real), np.zeros_like(stage.v, form.real)
        self._batch.attach_stream("q", self._q[None, None])
        self._batch.attach_stream("v", self._v[None, None])
        memory = self._batch.memory  # views of what is used at every step
        self._steps, self._residual, self._unconverged, self._culprit = (
            memory[name].reshape(()) for name in ("steps", "residual", "unconverged", "culprit")
        )
        self._wanted, self._controls = self._plan["plan.steps"].reshape(()), self.view("dofs", "control")
        self._actuator_controls, self._of_joint = self.view("actuators", "control"), stage.drives.of_joint
        self._driven_dofs = stage.driven[self._of_joint]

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

    @property
    def gained_energy(self) -> bool:
        """Whether that is why the last step diverged."""
        return bool(self._batch.memory["error"].item() > 0)

    def run(self, steps: int) -> int:
        """Take the steps, or stop before one that diverges. Gives the actor at fault, or NONE."""
        self._wanted[()], self._culprit[()] = steps, NONE
        self._batch.call(run)
        return int(self._culprit)

    def observe(self) -> tuple[Array, Array]:
        self._batch.call(observe)
        return self._q.copy(), self._v.copy()

    def sensors(self) -> dict[str, Array]:
        return {name: rows[0] for name, rows in self._batch.sensors().items()}

    def move(self, q: Array, v: Array, old_q: Array, old_v: Array) -> None:
        self._batch.move(_ONLY, q[None], v[None], old_q[None], old_v[None])

    def controls(self) -> Array:
        controls: Array = np.concatenate([self._controls, self._actuator_controls])[self.stage.driven]
        return controls

    def set_controls(self, controls: Array) -> None:
        if len(self._actuator_controls):
            self._actuator_controls[...], controls = controls[~self._of_joint], controls[self._of_joint]
        self._controls[self._driven_dofs] = controls

    def set_force(self, name: str, force: Array, torque: Array) -> None:
        self._batch.set_force(_ONLY, name, force, torque)

    @property
    def loads(self) -> list[dict[str, Array]]:
        """Each robot's applied moments and forces by link."""
        batch = self._batch
        return [dict(zip(links, batch.loads(k)[0, ..., 0].copy(), strict=True)) for k, links in enumerate(batch.loaded)]

    def set_loads(self, loads: list[dict[str, Array]]) -> None:
        """In place of all that there were."""
        if (loaded := [sorted(each) for each in loads]) != self._batch.loaded:
            self._batch.use_kernels(loaded)
        for robot, by_link in enumerate(loads):
            self._batch.loads(robot)[0, ..., 0] = np.reshape([by_link[link] for link in loaded[robot]], (-1, 6))

    def held_list(self, name: str) -> Records:
        """A view of "contacts" or "last_pairs", as the step has them."""
        return self._batch.memory.items(name)

    def repeat_kernel(self, index: int) -> None:
        """Run a robot's step kernel from Python, which raises the error of a check that fails."""
        parts, kernel = self.stage.robots[index].parts, self.stage.kernels(index, self._batch.loaded[index]).step
        dofs = self._batch.spans["dofs"][0, parts["dof"]].view(np.float64)
        parameters = self.view("parameters")[parts["parameter"]][: kernel.function.inputs["parameters"][0]]
        actuators = self._batch.spans["actuators"][0, parts["actuator"]].view(np.float64)
        saturations = [np.full(shape, UNDECIDED) for shape in list(kernel.function.inputs.values())[4:]]
        kernel.call(self.view("q")[parts["q"]], dofs, parameters, actuators, *saturations, None)

    def start_recording(self, reporters: Sequence[str], every: int) -> None:
        """The first row is the present state."""
        self._batch.report(reporters)
        self._batch.sensors()
        self._plan["plan.tape.every"] = every
        self._batch.call(record)

    def tape(self, name: str) -> Array:
        return self._plan.items(f"plan.tape.{name}")

    def clear_tape(self, name: str) -> None:
        self._plan[f"plan.tape.{name}.size"] = 0

    def listed_contacts(self) -> Records:
        """With the shapes numbered in the scene's own order, and a before b."""
        return _renumbered(self.held_list("contacts"), self.stage.colliders.listed, a_is_later=False)

    def listed_pairs(self) -> Records:
        return _renumbered(self.held_list("last_pairs"), self.stage.colliders.listed, a_is_later=False)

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
    for prefix in ("", "point_", "anchor_", "vertex_", "simplex_"):
        one, other = f"{prefix}a", f"{prefix}b"
        if one in names:
            table[one][swapped], table[other][swapped] = old[other][swapped], old[one][swapped]
    for name in {"normal", "impulse", "impact_impulse", "turning_impulse", "turning_drift"}.intersection(names):
        table[name][swapped] = 0 - old[name][swapped]
    ordered: Records = table[np.lexsort((table["b"], table["a"]))]
    return ordered
