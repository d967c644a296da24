"""A scene made ready to be stepped: all that its worlds share."""

from __future__ import annotations

import functools
import math
import weakref
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from torsor.collision.broad import prepare_space
from torsor.compiler import jit
from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import NONE
from torsor.compiler.threads import get_threads
from torsor.compiler.unit import Build
from torsor.core.errors import unknown_name
from torsor.simulation.queries.start import without_start_overlaps
from torsor.simulation.scene import Scene
from torsor.simulation.setup import Setup
from torsor.simulation.states import Kinematic, initial_state, kinematic_places, quaternion_places
from torsor.simulation.step.robot_kernels import RobotKernels
from torsor.simulation.step.seams import SEAMS, mend_seams
from torsor.simulation.step.terrain import TERRAIN, add_terrain_contacts
from torsor.simulation.step.world import Ancestry, DofPlace, Mounting, Robot
from torsor.simulation.worlds.adhesion_tables import adhesion_tables
from torsor.simulation.worlds.body_table import body_table
from torsor.simulation.worlds.colliders import Colliders, attachments_of, colliders_of, listed_partners, reaches
from torsor.simulation.worlds.crowding import Crowding
from torsor.simulation.worlds.drives import drives_of
from torsor.simulation.worlds.mechanism_tables import mechanisms_of
from torsor.simulation.worlds.robot_tables import PlacedRobot, warn_of_long_chains

_stages: weakref.WeakKeyDictionary[Scene, Stage] = weakref.WeakKeyDictionary()


class Stage:
    """It pickles with the hulls of its meshes and without code, so another machine needs no file, and compiles anew."""

    def __init__(self, setup: Setup, colliders: Colliders | None = None) -> None:
        self.setup = setup
        for robot in setup.robots if setup.integrator == "impulse" else ():
            warn_of_long_chains(robot)
        self.colliders = colliders_of(without_start_overlaps(setup)) if colliders is None else colliders
        self.bodies = [body for body in setup.bodies if not body.fixed]
        self.sizes = Counter(carrier=len(self.bodies))
        self.robots = [PlacedRobot(robot, setup, self.sizes) for robot in setup.robots]
        self.q, self.v = initial_state(setup)
        self.quaternion_places = quaternion_places(setup)
        self.drives = drives = drives_of(self.robots)
        self.controls, self.driven = np.where(drives.is_target, drives.targets, drives.resting), drives.slots
        self.activations = np.concatenate([[], *(robot.actuator_values["activation"] for robot in self.robots)])
        self.body_table = body_table(self.bodies, reaches(self.colliders, len(self.bodies)))
        self.tables = {
            "attachments": attachments_of(self.colliders, self.sizes["carrier"]),
            "pair_rules": self.colliders.rules.table.reshape(-1),
            "dof_places": _joined(DofPlace, [robot.dof_places() for robot in self.robots]),
            "ancestries": _joined(Ancestry, [robot.ancestries() for robot in self.robots]),
            "mountings": _joined(Mounting, [robot.mountings() for robot in self.robots], len(self.bodies)),
        }
        self.tables |= adhesion_tables(self.robots, self.colliders, self.tables["attachments"])
        self.mechanisms = mechanisms_of(setup, self.robots)
        self.sizes["impulse"] = 3 * self.sizes["dof"] + (self.mechanisms.slots if self.mechanisms else 0)
        self._kernels: dict[tuple[Any, ...], RobotKernels] = {}
        self.sensor_plans: dict[tuple[str, ...], Any] = {}  # by the sensors' names
        self.idle_batches: tuple[Any, dict[int, Any]] = (None, {})  # of the last rollout, with its kind
        self.idle_recorded: dict[bool, Any] = {}  # the same of `linearize_step` and of `rollout_gradient`
        partners = listed_partners(self.colliders)
        self.has_seams = self.colliders.has_seams()
        self.is_heap = partners is None
        self._spaces = {8: self.colliders.new_space(partners)}  # by the bytes of a real
        self._forms: dict[int, Format] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage, (self.setup, self.colliders)

    @staticmethod
    def of(scene: Scene) -> Stage:
        if scene not in _stages:
            _stages[scene] = Stage(scene._setup)
        return _stages[scene]

    @functools.cached_property
    def has_moving_surfaces(self) -> bool:
        """Whether a kinematic body or a conveyor can be touched."""
        immovable = (each for each in self.colliders.held if each.actor == NONE)
        return any(each.carrier != NONE or any(each.surface_velocity) for each in immovable)

    @functools.cached_property
    def crowding(self) -> Crowding:
        return Crowding(self.bodies, self.colliders)

    @functools.cached_property
    def kinematic(self) -> Kinematic | None:
        return kinematic_places(self.setup)

    @functools.cached_property
    def links(self) -> dict[str, tuple[int, str]]:
        """By `ROBOT/LINK`, the robot's index and the link."""
        robots = enumerate(self.setup.robots)
        return {f"{robot.name}/{link}": (index, link) for index, robot in robots for link in robot.model.frame_names}

    @functools.cached_property
    def targets(self) -> dict[str, tuple[int, str | None]]:
        """What a force can act on: a free body by its index, or a robot's index and link."""
        return {**{body.name: (index, None) for index, body in enumerate(self.bodies)}, **self.links}

    @functools.cached_property
    def named(self) -> Collection[str]:
        """All bodies, robots and links."""
        return dict.fromkeys([*(each.name for each in self.setup.bodies + self.setup.robots), *self.links])

    @functools.cached_property
    def moving(self) -> Collection[str]:
        """The same without fixed bodies."""
        fixed = {body.name for body in self.setup.bodies if body.fixed}
        return dict.fromkeys(name for name in self.named if name not in fixed)

    def reporters(self, wanted: Any) -> tuple[str, ...]:
        """The bodies and links that an argument `contact_forces` stands for."""
        if isinstance(wanted, bool | np.bool_ | None):
            return tuple(dict.fromkeys(self.colliders.listed_names())) if wanted else ()
        known = [*(body.name for body in self.setup.bodies), *self.setup.link_names]
        names = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        for name in names:
            if name not in known:
                raise unknown_name("body or link in contact_forces", name, known)
        return tuple(dict.fromkeys(map(str, names)))

    def force_slots(self, reporters: Sequence[str]) -> Records:
        """For each collider, the place of its body or link among these."""
        places = {name: index for index, name in enumerate(reporters)}
        return np.array([places.get(held.name, NONE) for held in self.colliders.held], np.int64)

    def space(self, build: Build, real_bytes: int = 8) -> Memory:
        with jit.lock:
            if real_bytes not in self._spaces:
                self._spaces[real_bytes] = self.colliders.new_space(listed_partners(self.colliders)).in_width(
                    real_bytes
                )
            build.run(prepare_space, self._spaces[real_bytes])
        return self._spaces[real_bytes]

    def contact_entries(self, form: Format) -> Records:
        """The addresses of the code for terrains and for seams, which is compiled only if the scene has them."""
        entries = []
        if self.colliders.geometry.terrains:
            entries.append(TERRAIN.build(form).address(add_terrain_contacts))
        if self.has_seams:
            entries.append(SEAMS.build(form).address(mend_seams))
        return np.array(entries, np.int64)

    def robot_table(self, form: Format, loaded: Sequence[Sequence[str]] | None = None) -> Records | None:
        """With the addresses of their kernels. None if one is too large to compile for lanes."""
        table = np.zeros(len(self.robots), single_dtype(Robot))
        for index, (robot, entry) in enumerate(zip(self.robots, table, strict=True)):
            entry["is_floating"], entry["collider_count"] = bool(robot.free_roots), self._collider_count(index)
            for name, part in robot.parts.items():
                entry[f"first_{name}"], entry[f"end_{name}"] = part.start, part.stop
            kernels = self.kernels(index, loaded[index] if loaded else ())
            for name, kernel in kernels._asdict().items() if robot.tree.nv else ():
                if (address := kernel.address(form) if kernel else 0) is None:
                    return None
                entry[f"{name}_kernel"] = address
        return table

    def _collider_count(self, robot: int) -> int:
        return int(np.count_nonzero(self.tables["attachments"]["actor"] == len(self.bodies) + robot))

    def kernels(self, robot: int, loaded: Sequence[str] = ()) -> RobotKernels:
        """The stage keeps them, since its worlds call them by address."""
        key = (robot, *loaded)
        if key not in self._kernels:
            collides = self._collider_count(robot) > 0
            self._kernels.setdefault(key, self.robots[robot].kernels(collides, loaded))  # another thread may be first
        return self._kernels[key]

    def form(self, real_bytes: int = 8) -> Format:
        """With as many worlds of a rollout side by side as there can be."""
        if real_bytes not in self._forms:
            widest = Format(jit.host().lanes * 8 // real_bytes, real_bytes)
            is_alone = self.is_heap or self.robot_table(widest) is None
            is_alone = is_alone or (self.mechanisms is not None and self.mechanisms.members_for(widest) is None)
            self._forms[real_bytes] = Format(1, real_bytes) if is_alone else widest
        return self._forms[real_bytes]

    def groups(self, count: int, lanes: int, most: int, per_thread: int) -> list[slice]:
        """The worlds in runs of whole blocks: about so many for each thread, but of at most about `most` worlds."""
        threads = get_threads()
        size = min(most, count / (threads * per_thread if threads > 1 else 1))
        size = lanes * max(1, math.ceil(size / lanes))
        return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _joined(record: type, tables: list[Records], unused: int = 0) -> Records:
    return np.concatenate([np.zeros(unused, single_dtype(record)), *tables])
