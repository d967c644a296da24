"""Worlds of one scene in the memory that the step works on: filling them, running them, and reading them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from torsor.collision.geometry import new_query
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import NONE
from torsor.compiler.unit import Entry
from torsor.core.arrays import Array
from torsor.simulation.step.run import STEP, Batch, run
from torsor.simulation.step.world import World
from torsor.simulation.worlds.body_table import CONSTANT_FIELDS, MOTION_FIELDS, place_floating, scale_masses
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import EVERY_OWNER, Flags, Start, Track
from torsor.solver.island import Island

Indices = np.ndarray[Any, Any]


class WorldBatch:
    """`count` worlds in blocks of `lanes`, for one thread at a time. They must be `reset` before they run.

    `spans` has the worlds' own spans by name, with the axes (block, item, ..., lane). `reporters` are the bodies and
    links whose contact forces are written.
    """

    def __init__(self, stage: Stage, count: int, lanes: int, reporters: Sequence[str] = ()) -> None:
        self.stage, self.count, self._lanes = stage, count, lanes
        self._build = STEP.build(form := Format(lanes))
        self.memory = worlds = Memory(World, form, math.ceil(count / lanes))
        indices = np.arange(worlds["index"].size).reshape(-1, lanes)
        worlds["index"] = np.where(indices < count, indices, NONE)
        self._share_tables()
        self._share_work_space()
        sizes, dofs = stage.sizes, stage.sizes["dof"]
        own = {"bodies": len(stage.bodies), "actors": len(stage.bodies) + len(stage.robots), "q": sizes["q"]}
        own |= {"dofs": dofs, "joint_impulses": 3 * dofs, "parameters": sizes["parameter"], "frictions": 1}
        self.spans = {name: worlds.new_spans(name, length) for name, length in own.items()}
        self._friction_slots = {EVERY_OWNER: 0}
        self._fill_constants()

        self.plan = plan = Memory(Batch, form)
        plan.attach("worlds", worlds.records)
        plan.attach("plan.driven", stage.driven)
        self.report(reporters)

    def _share_tables(self) -> None:
        worlds, setup = self.memory, self.stage.setup
        settings = {"dt": setup.dt, "gravity": setup.gravity, "air_density": setup.air_density}
        settings |= {f"wind_{name}": value for name, value in setup.wind._asdict().items()}
        for name, value in (settings | {"runge_kutta": setup.integrator == "rk4", "sleep": setup.sleep}).items():
            worlds[f"settings.{name}"] = value
        for name, table in self.stage.tables.items():
            worlds.attach(name, table)
        worlds.link("space", self.stage.space(self._build))
        worlds.attach("friction_slots", np.zeros(len(self.stage.colliders.held), np.int64))
        self.use_kernels()

    def use_kernels(self, loaded: Sequence[Sequence[str]] | None = None) -> None:
        """Those for forces on these links of each robot."""
        table = self.stage.robot_table(self._lanes, loaded)
        assert table is not None  # a stage has lanes only if its kernels do
        self.memory.attach("robots", table)

    def _share_work_space(self) -> None:
        worlds, stage, sizes = self.memory, self.stage, self.stage.sizes
        like_v = ("free_v", "next_v", "next_change", "next_tau", "displacement", "is_watched")
        lengths = dict.fromkeys(like_v, sizes["dof"]) | {"next_q": sizes["q"], "next_joint_impulses": 3 * sizes["dof"]}
        lengths |= {"columns": sizes["column"], "whitened": sizes["triple"], "couplings": sizes["coupling"]}
        lengths |= {"by_coordinate": 3 * sizes["triple"], "solved": sizes["carrier"]}
        lengths |= {"neighbours.placements": len(stage.colliders.held) - stage.colliders.first_moving}
        for name, length in lengths.items():
            worlds.new_spans(name, length, shared=True)
        worlds.new_spans("carriers", sizes["carrier"] + 1, shared=True)["rotation"] = np.eye(3)[..., None]
        island = Memory(Island, worlds.form)
        island["dt"], island["gravity"] = stage.setup.dt, np.linalg.norm(stage.setup.gravity)
        island["closed_form"], island["is_in_heap"] = stage.setup.impact_law == "closed_form", stage.is_heap
        worlds.link("island", island)
        worlds.link("query", new_query(stage.colliders.geometry))

    def _fill_constants(self) -> None:
        for name in CONSTANT_FIELDS:
            self.spans["bodies"][name] = self.stage.body_table[name][..., None]
        for robot in self.stage.robots:
            self.spans["parameters"][:, robot.parts["parameter"]] = robot.parameter_values()[:, None]
            for name, values in robot.dof_values().items():
                self.spans["dofs"][name][:, robot.parts["dof"]] = values[:, None]

    def report(self, reporters: Sequence[str]) -> None:
        self.plan["plan.force_count"] = len(reporters)
        self.plan.attach("plan.force_slots", self.stage.force_slots(reporters) if reporters else np.zeros(0, np.int64))

    def reset(self, worlds: Indices, start: Start) -> None:
        """Start these worlds afresh. `start` has a row for each."""
        stage, spans, (block, lane) = self.stage, self.spans, np.divmod(worlds, self._lanes)
        for name, value in {"steps": 0, "worst_residual": 0, "unconverged": 0}.items():
            self.memory[name][block, lane] = value
        if stage.bodies:
            table = np.tile(stage.body_table, (len(worlds), 1))
            scale_masses(table.reshape(-1), start.mass_scale.reshape(-1))
            for name in ("mass", "inertia", "inverse_inertia", "inverse_root"):
                spans["bodies"][name][block, ..., lane] = table[name]
            spans["actors"]["mass"][block, : len(stage.bodies), lane] = table["mass"]
        for actor, robot in enumerate(stage.robots, len(stage.bodies)):
            spans["parameters"][block, robot.parameters.links, lane] = inertias = start.inertias[robot.setup.name]
            mass = sum(inertias[:, ::10].T, np.zeros(len(worlds)))
            spans["actors"]["mass"][block, actor, lane] = np.where(mass > 0, mass, 1)
        self._set_friction(block, lane, start.friction)
        self.place(worlds, start.q, start.v)

    def _set_friction(self, block: Indices, lane: Indices, by_owner: Mapping[int, Array]) -> None:
        """A world has a coefficient for each owner that was ever given one, and one more for all the others."""
        slots = self._friction_slots
        if new := sorted(by_owner.keys() - slots.keys()):
            old, owners = self.spans["frictions"], self.stage.colliders.geometry.colliders["owner"]
            slots |= {owner: slot for slot, owner in enumerate(new, len(slots))}
            self.spans["frictions"] = self.memory.new_spans("frictions", len(slots))
            self.spans["frictions"][...] = old[:, [*range(old.shape[1]), *[0] * len(new)]]
            self.memory.attach("friction_slots", np.array([slots.get(owner, 0) for owner in owners.tolist()], np.int64))
        for owner, slot in slots.items():
            self.spans["frictions"][block, slot, lane] = by_owner.get(owner, by_owner.get(EVERY_OWNER, np.nan))

    def place(self, worlds: Indices, q: Array, v: Array) -> None:
        """Put these worlds in a state whose quaternions are of unit length, with everything awake and no contacts."""
        stage, spans, (block, lane) = self.stage, self.spans, np.divmod(worlds, self._lanes)
        for robot in stage.robots:
            own_q, own_v = robot.parts["q"], robot.parts["dof"]
            spans["q"][block, own_q, lane] = q[:, own_q]
            spans["dofs"]["v"][block, own_v, lane] = robot.stepped_velocity(q[:, own_q], v[:, own_v])
        if stage.bodies:
            table, rest_q, rest_v = (
                np.tile(stage.body_table, len(worlds)),
                q[:, stage.sizes["q"] :],
                v[:, stage.sizes["dof"] :],
            )
            table["inertia"] = spans["bodies"]["inertia"][block, ..., lane].reshape(-1, 3, 3)
            place_floating(table, rest_q.reshape(-1, 7), rest_v.reshape(-1, 6))
            for name in MOTION_FIELDS:
                spans["bodies"][name][block, ..., lane] = table.reshape(len(worlds), -1)[name]
        actors = [spans["actors"][name] for name in ("polish", "pause", "asleep", "still")]
        lists = [self.memory[name]["size"] for name in ("contacts", "last_pairs")]
        for field in (spans["dofs"]["change"], spans["joint_impulses"], self.memory["residual"], *actors, *lists):
            field[block, ..., lane] = 0
        self.memory["culprit"][block, lane] = NONE

    def attach_stream(self, name: str, array: Array) -> None:
        """Its axes are (world, row, entry), and its entries lie side by side. No stride may be negative."""
        extent = 1 + sum((size - 1) * stride // 8 for size, stride in zip(array.shape, array.strides, strict=True))
        memory = np.lib.stride_tricks.as_strided(array, (extent if array.size else 0,), (8,), writeable=False)
        self.plan.attach(f"plan.{name}.data", memory)
        self.plan[f"plan.{name}.world_stride"], self.plan[f"plan.{name}.row_stride"] = np.array(array.strides[:2]) // 8

    def call(self, entry: Entry) -> None:
        self._build.run(entry, self.plan)

    def advance(self, controls: Array, first: int, every: int, track: Track) -> None:
        """A step for each row of the controls. A row is written after `first` steps, and then after `every` more."""
        usable = min(controls.strides) >= 0 and not any(stride % 8 for stride in controls.strides)
        for name, array in {"controls": controls if usable else controls.copy(), **track._asdict()}.items():
            self.attach_stream(name, array)
        self.plan["plan.steps"], self.plan["plan.first"], self.plan["plan.every"] = controls.shape[1], first, every
        self.call(run)

    def _of_each_world(self, field: str) -> Records:
        return self.memory[field].ravel()[: self.count]

    def diverged(self) -> Flags:
        """Such a world stays as it was before the step that failed, until it is reset."""
        flags: Flags = self._of_each_world("culprit") != NONE
        return flags

    def residual(self) -> Array:
        """The largest of any step since the reset."""
        return self._of_each_world("worst_residual").copy()
