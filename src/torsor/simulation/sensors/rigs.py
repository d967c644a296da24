"""A `SensorPlan` in the memory of a batch of worlds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from torsor.collision.broad import prepare_space
from torsor.compiler.memory import Memory
from torsor.compiler.notation import NONE
from torsor.core.errors import TorsorError
from torsor.simulation.queries.caster import casting_of
from torsor.simulation.sensors.kernels import INERTIA_ENTRIES, bank_kernel
from torsor.simulation.sensors.plan import SensorPlan
from torsor.simulation.sensors.sense import SENSE, Rig, View, sense
from torsor.simulation.step.state_rows import state_size
from torsor.simulation.worlds.colliders import Colliders
from torsor.simulation.worlds.properties import WorldProperties
from torsor.simulation.worlds.start import Indices


class Rigs:
    """A `Rig` for each of the `parts` of the `worlds`, which the `runs` of the same index then read them with."""

    def __init__(
        self,
        plan: SensorPlan,
        worlds: Memory,
        parts: Sequence[Memory],
        runs: Sequence[Memory],
        properties: WorldProperties,
    ) -> None:
        self.plan, self._form = plan, worlds.form
        self._build = SENSE.build(worlds.form)
        self._inertias = worlds.new_spans("sensed_inertias", plan.sizes["parts"])
        self._follow_masses(properties, np.arange(len(worlds.records) * self._form.lanes))
        properties.after_change = self._follow_masses
        self._scenery = [self._prepared(colliders) for colliders, _, _ in plan.views]
        self._views: list[Memory] = []  # which keep their work space alive
        self._rigs = [self._rig() for _ in parts]
        for rig, part, run in zip(self._rigs, parts, runs, strict=True):
            part.new_spans("readings", plan.width, shared=True)
            run["plan.sense"], run["plan.rig"] = self._build.address(sense), rig.address

    def _prepared(self, colliders: Colliders) -> tuple[Memory, Memory]:
        space = colliders.new_space(None).in_width(self._form.real_bytes)
        self._build.run(prepare_space, space)
        return space, casting_of(colliders).in_width(self._form.real_bytes)

    def _rig(self) -> Memory:
        plan, rig = self.plan, Memory(Rig, self._form)
        for name, table in plan.tables.items():
            rig.attach(name, table)
        rig["first_sum"], rig["end_sum"] = plan.first_sum, plan.end_sum
        rig.new_spans("numbers", len(plan.numbers))[...] = plan.numbers[:, None]
        sizes = plan.stage.sizes
        rig.new_spans("state", state_size(sizes["q"], sizes["dof"], len(plan.stage.bodies)))
        for name in ("values", "poses", "wrenches"):
            rig.new_spans(name, plan.sizes[name])
        views = Memory(View, self._form, len(plan.views))
        for k, ((_, poses, scanners), (space, casting)) in enumerate(zip(plan.views, self._scenery, strict=True)):
            self._views.append(view := views.part(slice(k, k + 1)))
            view.link("space", space)
            view.link("casting", casting)
            view.attach("poses", poses)
            view.attach("scanners", scanners)
            view.new_spans("ray.placements", len(poses))
        rig.attach("views", views.records)
        return rig

    def use_kernels(self, loaded: Sequence[Sequence[str]]) -> None:
        """Those for forces on these links of each robot, which a force sensor must allow for."""
        calls, kernels = self.plan.calls.copy(), list(map(bank_kernel, self.plan.banks(loaded)))
        for call, kernel in zip(calls, kernels, strict=True):
            if (address := kernel.address(self._form)) is None:
                raise TorsorError("a robot's sensors are too many to compile; read fewer at a time")
            call["kernel"] = address
        self._kernels = kernels  # the rigs call them by address
        for rig in self._rigs:
            rig.attach("calls", calls)

    def _follow_masses(self, properties: WorldProperties, worlds: Indices) -> None:
        """After these worlds' masses have changed. The step knows only the sum of links that are welded together."""
        block, lane = np.divmod(worlds, self._form.lanes)
        for k, request in enumerate(self.plan.with_parts):
            if (holder := request.site.holder).robot == NONE:
                inertias = properties.of_free_body(worlds, holder.free_body)
            else:
                inertias = properties.masses[holder.robot].of_links(worlds, request.subtree.welded)
            self._inertias[block, k * INERTIA_ENTRIES : (k + 1) * INERTIA_ENTRIES, lane] = inertias
