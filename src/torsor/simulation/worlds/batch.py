"""Worlds of one scene in the memory that the step works on: filling them, running them, and reading them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from torsor.collision.geometry import new_query
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory, Records, narrowed
from torsor.compiler.notation import NONE
from torsor.compiler.threads import get_threads, map_tasks
from torsor.compiler.unit import Entry
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.simulation.sensors.plan import SensorPlan, previous_size
from torsor.simulation.sensors.rigs import Rigs
from torsor.simulation.step.run import STEP, Run, hold, read_sensors, run
from torsor.simulation.step.world import World
from torsor.simulation.worlds.body_table import CONSTANT_FIELDS, MASS_FIELDS, MOTION_FIELDS, place_floating
from torsor.simulation.worlds.colliders import has_turning_friction
from torsor.simulation.worlds.properties import WorldProperties
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import Flags, Indices, Start, Track
from torsor.solver.island import Island

_RENORMALISED = 4  # roundings, by which normalising a unit quaternion again may change an entry
CLEARED_BY_A_FORCE = ("asleep", "still", "load_change")  # of a free body's `Actor`, when that changes


class WorldBatch:
    """`count` worlds in blocks of the format's lanes. They must be `reset` before they run.

    `spans` has the worlds' own spans by name, with the axes (block, item, ..., lane). `reporters` are the bodies and
    links whose contact forces are written. Each of `groups`, which are runs of whole blocks, has its own work space and
    plan, and so can have its own thread. `loaded` has each robot's links that a force was ever set on.
    """

    def __init__(
        self, stage: Stage, count: int, form: Format, reporters: Sequence[str] = (), groups: Sequence[slice] = ()
    ) -> None:
        self.stage, self.count, self._lanes = stage, count, (lanes := form.lanes)
        self.loaded: list[list[str]] = [[] for _ in stage.robots]
        self._rigs: Rigs | None = None
        self.memory = worlds = Memory(World, form, math.ceil(count / lanes))
        indices = np.arange(worlds["index"].size).reshape(-1, lanes)
        worlds["index"] = np.where(indices < count, indices, NONE)
        self._share_tables()
        sizes, dofs = stage.sizes, stage.sizes["dof"]
        own = {"bodies": len(stage.bodies), "actors": len(stage.bodies) + len(stage.robots), "q": sizes["q"]}
        own |= {"previous": previous_size(stage)}
        own |= {"dofs": dofs, "joint_impulses": sizes["impulse"], "parameters": sizes["parameter"], "frictions": 1}
        own |= {"actuators": sizes["actuator"]}
        self.spans = {name: worlds.new_spans(name, length) for name, length in own.items()}
        self._fill_constants()
        self._find_views()
        self.properties = WorldProperties(stage, worlds, self.spans)

        parts = [slice(group.start // lanes, math.ceil(group.stop / lanes)) for group in groups or [slice(0, count)]]
        self._parts = [worlds.part(blocks) for blocks in parts]  # which keep their work space alive
        self.plans = [Memory(Run, form) for _ in parts]
        for plan, part in zip(self.plans, self._parts, strict=True):
            self._give_work_space(part)
            plan.attach("worlds", part.records)
            plan.attach("plan.driven", stage.driven)
        self._steps = [plan["plan.steps"] for plan in self.plans]
        self.report(reporters)

    @property
    def path(self) -> str:
        return "lanes" if self._lanes > 1 else "general"

    def _share_tables(self) -> None:
        worlds, setup = self.memory, self.stage.setup
        settings = {"dt": setup.dt, "gravity": setup.gravity, "air_density": setup.air_density}
        settings |= {"whole_dt": setup.dt, "substeps": setup.substeps}
        settings |= {"has_turning_friction": has_turning_friction(self.stage.colliders)}
        settings |= {"has_moving_surfaces": self.stage.has_moving_surfaces}
        settings |= {f"wind_{name}": value for name, value in setup.wind._asdict().items()}
        for name, value in (settings | {"runge_kutta": setup.integrator == "rk4", "sleep": setup.sleep}).items():
            worlds[f"settings.{name}"] = value
        for name, table in self.stage.tables.items():
            worlds.attach(name, table)
        worlds.link("space", self._prepared_space())
        worlds.attach("contact_entries", self.stage.contact_entries(worlds.form))
        self.use_kernels(self.loaded)

    def _prepared_space(self) -> Memory:
        self._build = STEP.build(self.memory.form)
        return self.stage.space(self._build, self.memory.form.real_bytes)

    def use_kernels(self, loaded: list[list[str]]) -> None:
        """Those for forces on these links of each robot, in this order."""
        if (table := self.stage.robot_table(self.memory.form, loaded)) is None:
            if not any(loaded):
                raise TorsorError("a robot is too large to compile, and can be stepped only in float64")
            raise TorsorError("with forces on these links, a robot is too large to compile for several worlds")
        if self._rigs is not None:
            self._rigs.use_kernels(loaded)
        self.memory.attach("robots", table)
        self.loaded = loaded

    def _give_work_space(self, worlds: Memory) -> None:
        stage, sizes = self.stage, self.stage.sizes
        like_v = ("free_v", "next_v", "next_change", "next_tau", "displacement", "needs_limit_rows")
        lengths = dict.fromkeys(like_v, sizes["dof"]) | {"next_q": sizes["q"], "next_joint_impulses": sizes["impulse"]}
        lengths |= {"columns": sizes["column"], "whitened": sizes["triple"], "couplings": sizes["coupling"]}
        lengths |= dict.fromkeys(("by_coordinate", "unwhitened"), 3 * sizes["triple"]) | {"solved": sizes["carrier"]}
        lengths |= {"neighbours.placements": len(stage.colliders.held) - stage.colliders.first_moving}
        lengths |= {"balance": 2, "saved_q": sizes["q"], "saved_dofs": sizes["dof"], "mean_tau": sizes["dof"]}
        lengths |= dict.fromkeys(("saved_bodies", "next_bodies"), len(stage.bodies))
        lengths |= dict.fromkeys(("next_actuators", "saved_actuators", "mean_forces"), sizes["actuator"])
        lengths |= {"saturations": sizes["saturation"], "laws": sizes["law"], "revision": 2}
        for name, length in lengths.items():
            worlds.new_spans(name, length, shared=True)
        worlds.new_spans("carriers", sizes["carrier"] + 1, shared=True)["rotation"] = np.eye(3)[..., None]
        island = Memory(Island, worlds.form)
        island["dt"], island["gravity"] = stage.setup.dt, np.linalg.norm(stage.setup.gravity)
        island["closed_form"], island["is_in_heap"] = stage.setup.impact_law == "closed_form", stage.is_heap
        worlds.link("island", island)
        if stage.mechanisms:
            worlds.attach("leaders", stage.mechanisms.leaders)
            worlds.link("mechanisms", stage.mechanisms.work_space(worlds.form))
        worlds.link("query", new_query(stage.colliders.geometry))

    def _fill_constants(self) -> None:
        real = self.memory.form.real
        self.spans["actuators"][...] = 0
        for name in CONSTANT_FIELDS + MASS_FIELDS:
            self.spans["bodies"][name] = self.stage.body_table[name][..., None]
        for robot in self.stage.robots:
            self.spans["parameters"][:, robot.parts["parameter"]] = narrowed(robot.parameter_values(), real)[:, None]
            self.spans["actuators"]["control"][:, robot.parts["actuator"]] = robot.actuator_values["control"][:, None]
            for name, values in robot.dof_values().items():
                self.spans["dofs"][name][:, robot.parts["dof"]] = narrowed(values, real)[:, None]

    def _find_views(self) -> None:
        """Of what resets and placements clear, which an environment needs at every step."""
        worlds, spans = self.memory, self.spans
        self._carried_over = [spans["actors"][name] for name in ("polish", "pause", "asleep", "still", "load_change")]
        self._carried_over += [spans["dofs"]["change"], spans["dofs"]["earlier_change"], spans["joint_impulses"]]
        self._carried_over += [worlds[name] for name in ("contacts.size", "last_pairs.size", "residual")]
        self._carried_over += [spans["previous"]] if spans["previous"].size else []
        self._history = [spans["dofs"]["tau"], *(worlds[name] for name in ("steps", "worst_residual", "unconverged"))]
        self._culprits = worlds["culprit"]

    def report(self, reporters: Sequence[str]) -> None:
        slots = self.stage.force_slots(reporters) if reporters else np.zeros(0, np.int64)
        for plan in self.plans:
            plan["plan.force_count"] = len(reporters)
            plan.attach("plan.force_slots", slots)

    def use_sensors(self, plan: SensorPlan) -> None:
        """Make ready to read them. A batch reads the same ones all its life."""
        if self._rigs is None:
            rigs = Rigs(plan, self.memory, self._parts, self.plans, self.properties)
            rigs.use_kernels(self.loaded)
            self._rigs, self._readings = rigs, np.zeros((0, 1, plan.width), self.memory.form.real)

    def sensors(self, *, threaded: bool = False) -> dict[str, Array]:
        """All that the scene has, now. The first call compiles them."""
        if (plan := SensorPlan.of(self.stage)) is None:
            return {}
        self.use_sensors(plan)
        if not len(self._readings):
            self._readings = np.zeros((self.count, 1, plan.width), self.memory.form.real)
            self.attach_stream("readings", self._readings)
        self.call(read_sensors, threaded=threaded)
        return plan.by_name(self._readings[:, 0])

    def reset(self, worlds: Indices, start: Start) -> None:
        """Start these worlds afresh. `start` has a row for each, and the properties that it does not name stay."""
        block, lane = np.divmod(worlds, self._lanes)
        for field in self._history:
            field[block, ..., lane] = 0
        if len(self.stage.activations):
            actuators = self.spans["actuators"]
            actuators["activation"][block, :, lane], actuators["force"][block, :, lane] = self.stage.activations, 0
        if start.properties:
            self.properties.change(worlds, start.properties)
        self.place(worlds, start.q, start.v)

    def own_controls(self, worlds: Indices) -> Array:
        """The scene's, under these worlds' gains: a row for each, or one for all."""
        if not self.properties.has_own_gains:
            return self.stage.controls
        block, lane = np.divmod(worlds[:, None], self._lanes)
        drives, kp = self.stage.drives, np.zeros((len(worlds), len(self.stage.controls)))
        kp[:, drives.of_joint] = self.spans["dofs"]["kp"][block, drives.slots[drives.of_joint], lane]
        return drives.own_controls(kp)

    def loads(self, robot: int) -> Records:
        """A view of the moments and forces on its `loaded` links, with the axes (block, link, entry, lane)."""
        entries = self.spans["parameters"][:, self.stage.robots[robot].parameters.loads]
        return entries[:, : 6 * len(self.loaded[robot])].reshape(len(entries), -1, 6, self._lanes)

    def set_force(self, worlds: Indices, name: str, force: Array, torque: Array) -> None:
        """On one of the stage's `targets`. A body whose force changes wakes up."""
        (index, link), (block, lane) = self.stage.targets[name], np.divmod(worlds, self._lanes)
        if link is not None and link not in self.loaded[index]:
            self._add_load(index, link)
        (forces, torques), own = self.force_views(name), (block, slice(None), lane)
        old_force, old_torque = forces[own], torques[own]
        forces[own], torques[own] = force, torque
        if link is None:
            changed = ((forces[own] != old_force) | (torques[own] != old_torque)).any(axis=1)
            for field in CLEARED_BY_A_FORCE:
                self.spans["actors"][field][block[changed], index, lane[changed]] = 0

    def force_views(self, name: str) -> tuple[Records, Records]:
        """Of the force and the torque on a body or a loaded link, with the axes (block, entry, lane)."""
        index, link = self.stage.targets[name]
        if link is None:
            return self.spans["bodies"]["force"][:, index], self.spans["bodies"]["torque"][:, index]
        load = self.loads(index)[:, self.loaded[index].index(link)]
        return load[:, 3:], load[:, :3]

    def _add_load(self, robot: int, link: str) -> None:
        """A robot's kernel depends on which of its links are loaded."""
        old, links = self.loads(robot).copy(), sorted([*self.loaded[robot], link])
        self.use_kernels([*self.loaded[:robot], links, *self.loaded[robot + 1 :]])
        self.loads(robot)[...] = np.insert(old, links.index(link), 0, axis=1)

    def place(self, worlds: Indices, q: Array, v: Array) -> None:
        """Put these worlds in a state whose quaternions are of unit length, with everything awake and no contacts."""
        stage, spans, (block, lane) = self.stage, self.spans, np.divmod(worlds, self._lanes)
        for robot in stage.robots:
            own_q, own_v = robot.parts["q"], robot.parts["dof"]
            spans["q"][block, own_q, lane] = q[:, own_q]
            spans["dofs"]["v"][block, own_v, lane] = robot.stepped_velocity(q[:, own_q], v[:, own_v])
        if stage.bodies:
            self._place_bodies(
                worlds, np.arange(len(stage.bodies)), q[:, stage.sizes["q"] :], v[:, stage.sizes["dof"] :]
            )
        for field in self._carried_over:
            field[block, ..., lane] = 0
        self._culprits[block, lane] = NONE

    def _place_bodies(self, worlds: Indices, bodies: Indices, q: Array, v: Array) -> None:
        """q and v have a row for each world, with the entries of these free bodies."""
        block, lane = np.divmod(worlds[:, None], self._lanes)
        table, span = np.tile(self.stage.body_table[bodies], len(worlds)), self.spans["bodies"]
        table["inertia"] = span["inertia"][block, bodies, ..., lane].reshape(-1, 3, 3)
        place_floating(table, q.reshape(-1, 7), v.reshape(-1, 6))
        for name in MOTION_FIELDS:
            span[name][block, bodies, ..., lane] = table.reshape(len(worlds), len(bodies))[name]

    def move(self, worlds: Indices, q: Array, v: Array, old_q: Array, old_v: Array) -> None:
        """As `place`, but a world in which only kinematic bodies differ from the old state keeps its contacts.

        That is how such bodies are steered, perhaps at every step, and what they carry must not lose its hold.
        """
        if (kinematic := self.stage.kinematic) is not None:
            moved, changed = np.abs(q - old_q) > _RENORMALISED * np.finfo(old_q.dtype).eps, v != old_v
            moved[:, kinematic.q] = changed[:, kinematic.v] = False
            is_steered = ~(moved.any(axis=1) | changed.any(axis=1) | self.diverged()[worlds])
            own_q, own_v = q[is_steered][:, kinematic.q], v[is_steered][:, kinematic.v]
            self._place_bodies(worlds[is_steered], kinematic.bodies, own_q, own_v)
            block, lane = np.divmod(worlds[is_steered & (q != old_q).any(axis=1)], self._lanes)
            self.spans["actors"]["asleep"][block, :, lane] = False
            worlds, q, v = worlds[~is_steered], q[~is_steered], v[~is_steered]
        if len(worlds):
            self.place(worlds, q, v)

    def attach_stream(self, name: str, array: Array) -> None:
        """Its axes are (world, row, entry), and its entries lie side by side. No stride may be negative."""
        if array.dtype != self.memory.form.real:
            raise TypeError(f"the stream {name} takes an array of {self.memory.form.real}, not one of {array.dtype}")
        strides = np.array(array.strides) // array.itemsize
        extent = 1 + (np.array(array.shape) - 1) @ strides
        memory = np.lib.stride_tricks.as_strided(
            array, (extent if array.size else 0,), (array.itemsize,), writeable=False
        )
        for plan in self.plans:
            plan.attach(f"plan.{name}.data", memory)
            plan[f"plan.{name}.world_stride"], plan[f"plan.{name}.row_stride"] = strides[:2]

    def detach_streams(self) -> None:
        """So that an idle batch does not keep its caller's arrays alive."""
        for plan in self.plans:
            for name in ("controls", *Track._fields):
                plan.attach(f"plan.{name}.data", np.zeros(0))

    def call(self, entry: Entry, *, threaded: bool = False) -> None:
        if threaded:
            map_tasks(lambda plan: self._build.run(entry, plan), self.plans, get_threads())
            return
        for plan in self.plans:
            self._build.run(entry, plan)

    def hold(self, steps: int, *, threaded: bool) -> None:
        """Take so many steps under the one row of the streams that are attached."""
        for wanted in self._steps:
            wanted[...] = steps
        self.call(hold, threaded=threaded)

    def advance(self, controls: Array, first: int, every: int, track: Track) -> None:
        """A step for each row of the controls. A row is written after `first` steps, and then after `every` more."""
        if controls.dtype != self.memory.form.real:
            controls = narrowed(controls, self.memory.form.real)
        usable = min(controls.strides) >= 0 and not any(stride % controls.itemsize for stride in controls.strides)
        for name, array in {"controls": controls if usable else controls.copy(), **track._asdict()}.items():
            self.attach_stream(name, array)
        for plan in self.plans:
            plan["plan.steps"], plan["plan.first"], plan["plan.every"] = controls.shape[1], first, every
        self.call(run)

    def of_each_world(self, field: str) -> Records:
        return self.memory[field].ravel()[: self.count]

    def of_each_item(self, span: str, field: str) -> Array:
        """With the axes (world, item)."""
        by_block = self.spans[span][field].transpose(0, 2, 1)
        return by_block.reshape(len(by_block) * self._lanes, by_block.shape[-1])[: self.count]

    def diverged(self) -> Flags:
        """Such a world stays as it was before the step that failed, until it is reset."""
        flags: Flags = (self._culprits != NONE).ravel()[: self.count]
        return flags

    def unconverged(self) -> Indices:
        """How many steps have been so since the reset."""
        return self.of_each_world("unconverged").astype(np.int64)

    def residual(self) -> Array:
        """The largest of any step since the reset."""
        return self.of_each_world("worst_residual").copy()
