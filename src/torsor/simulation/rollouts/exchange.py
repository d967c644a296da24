"""How `Worlds` takes and gives arrays, where its batch is on the CPU. device_exchange.py has the same for a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from torsor.compiler.memory import Records
from torsor.core.arrays import Shape
from torsor.core.locks import ForkSafeLock
from torsor.simulation.rollouts.precision import DistanceWatch
from torsor.simulation.rollouts.variations import chosen_rows
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.convergence import warn_of_batch
from torsor.simulation.worlds.start import Flags, Indices


class Exchange:
    """A `view` is of the batch's memory or of one of its streams, with the world as its first axis."""

    longest_burst = 1 << 62  # steps of one call of compiled code

    def __init__(self, batch: WorldBatch) -> None:
        self._batch, self._everyone = batch, np.ones(batch.count, bool)
        self.lock = ForkSafeLock()  # compiled code runs without the GIL
        self._has_warned = False
        self._watch = DistanceWatch(batch.stage, batch.memory.form.real_bytes)

    def answer_in_numpy(self) -> None:
        """From now on, wherever the worlds are."""

    def read(self, view: Records) -> Any:
        return view.copy()

    def read_each(self, view: Records) -> list[Any]:
        """A contiguous copy for each index of its second axis."""
        return list(view.swapaxes(0, 1).copy())

    def time(self) -> Any:
        return self._batch.of_each_world("steps") * self._batch.stage.setup.dt

    def of_each_item(self, span: str, field: str) -> Any:
        return self._batch.of_each_item(span, field).copy()

    def tau(self, q: Records) -> Any:
        stage, of_robots = self._batch.stage, self._batch.of_each_item("dofs", "tau")
        tau = np.zeros((len(q), len(stage.v)), q.dtype)
        for robot in stage.robots:
            dofs = robot.parts["dof"]
            tau[:, dofs] = robot.own_torques(q[:, robot.parts["q"]], of_robots[:, dofs])
        return tau

    def diverged(self) -> Any:
        return self._batch.diverged()

    def residual(self) -> Any:
        return self._batch.residual()

    def unconverged(self) -> Any:
        return self._batch.unconverged()

    def is_any_unconverged(self) -> bool:
        return bool(np.count_nonzero(self._batch.memory["unconverged"]))

    def sensors(self, *, threaded: bool) -> dict[str, Any]:
        return self._batch.sensors(threaded=threaded)

    def rows(self, label: str, value: Any, item: Shape) -> Any:
        """A caller's value for every world, checked."""
        return chosen_rows(label, value, item, self._everyone)

    def write(self, view: Records, rows: Any) -> None:
        view[...] = rows

    def clear(self, view: Records) -> None:
        view[...] = 0

    def divide(self, view: Records, count: int) -> None:
        view /= count

    def after_steps(self, steps: int, q: Records) -> None:
        """Give the warnings that are due, each once."""
        if not self._has_warned and self.is_any_unconverged():
            self._has_warned = True
            warn_of_batch(self._batch.memory.form.real_bytes)
        if self._watch.is_wanted:
            self._watch.look_at(np.asarray(self.read(q))[~np.asarray(self.diverged())])

    def on_host(self, label: str, value: Any) -> Any:
        """A caller's value, or a dictionary of them, as host code takes it."""
        return value

    def set_force(self, name: str, force: Any, torque: Any) -> None:
        self._batch.set_force(self._everyone.nonzero()[0], name, force, torque)

    def before_change(self, worlds: Indices, *, lasting: bool) -> None:
        """Host code is about to change these worlds. A change is `lasting` if a reset does not undo it."""

    def repeat_reset(self, mask: Any) -> bool:
        """Reset these worlds to what `keep_reset` kept of them, if that is quicker and still right. Gives whether."""
        return False

    def place(self, mask: Any, q: Any, v: Any, *, afresh: bool) -> bool:
        """Do a `set` of this q and v, or `afresh` a `reset`, without the host's code if that is quicker.

        Gives whether. Otherwise nothing has changed, as when an argument is wrong.
        """
        return False

    def keep_reset(self, mask: Flags) -> None:
        """These worlds have just been reset to their own start."""
