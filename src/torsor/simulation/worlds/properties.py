"""Writing the properties in which worlds differ into the step's memory. None of them compiles anything."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from torsor.compiler.memory import Memory, Records
from torsor.core.arrays import Array
from torsor.simulation.worlds.body_table import MASS_FIELDS, scale_masses
from torsor.simulation.worlds.masses import RobotMasses
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import DRIVE_FIELDS, EVERYTHING, Indices, Properties
from torsor.spatial.inertias import Inertia
from torsor.spatial.vectors import ZERO, Mat3

_SERVO_GAINS = {"kp": ((0, 1), (1, -1)), "kd": ((2, -1),)}  # the columns of `Drives.gains`, with their signs


class WorldProperties:
    """Of the worlds in `memory`, whose own `spans` have the axes (block, item, ..., lane). At first, the scene's."""

    def __init__(self, stage: Stage, memory: Memory, spans: dict[str, Records]) -> None:
        self._stage, self._memory, self._spans, self._lanes = stage, memory, spans, memory.form.lanes
        self.has_own_gains = False  # whether any world's kp was ever set
        self.after_change: Callable[[WorldProperties, Indices], None] | None = None
        self.masses = [RobotMasses(robot, len(memory.records) * self._lanes) for robot in stage.robots]
        self._friction_slots = {EVERYTHING: 0}
        spans["frictions"][...] = np.nan
        memory.attach("friction_slots", np.zeros(len(stage.colliders.held), np.int64))
        masses = [*stage.body_table["mass"], *(_total_mass(robot.inertias[None])[0] for robot in stage.robots)]
        spans["actors"]["mass"] = np.array(masses)[:, None]

    def change(self, worlds: Indices, properties: Properties) -> None:
        """What is not named stays as it is. Bodies keep their velocities, and wake up."""
        stage, spans, (block, lane) = self._stage, self._spans, np.divmod(worlds, self._lanes)
        if "friction" in properties:
            self._set_friction(block, lane, properties["friction"])
        if stage.bodies:
            self._scale_bodies(block, lane, properties.get("mass_scale", {}))
            for name in ("asleep", "still"):
                spans["actors"][name][block, :, lane] = 0
        for actor, (robot, masses) in enumerate(zip(stage.robots, self.masses, strict=True), len(stage.bodies)):
            if masses.change(worlds, properties):
                spans["parameters"][block, robot.parameters.links, lane] = inertias = masses.inertias(worlds)
                spans["actors"]["mass"][block, actor, lane] = _total_mass(inertias)
        self.has_own_gains |= "kp" in properties
        for field in DRIVE_FIELDS:
            for name, values in properties.get(field, {}).items():
                self._set_drives(block[:, None], lane[:, None], field, stage.drives.controls_of[name], values)
        if self.after_change is not None:
            self.after_change(self, worlds)

    def of_free_body(self, worlds: Indices, index: int) -> Array:
        """Its inertial parameters about its centre of mass, in each of these worlds."""
        (block, lane), body = np.divmod(worlds, self._lanes), self._spans["bodies"][:, index]
        tensor = Mat3(body["inertia"][block, ..., lane].transpose(1, 2, 0) * (not self._stage.bodies[index].kinematic))
        return np.transpose(np.broadcast_arrays(*Inertia(body["mass"][block, lane], ZERO, tensor).parameters()))

    def _set_drives(self, block: Indices, lane: Indices, field: str, controls: Indices, values: Array) -> None:
        drives, parameters = self._stage.drives, self._spans["parameters"]
        values, takes = np.broadcast_to(values, (len(block), len(controls))), drives.takes(field)[controls]
        controls, values = controls[takes], values[:, takes]
        if field == "armature":
            parameters[block, drives.armatures[controls], lane] = values
            return
        in_dof = drives.of_joint[controls] | (field == "damping")
        self._spans["dofs"][field][block, drives.dofs[controls[in_dof]], lane] = values[:, in_dof]
        for column, sign in _SERVO_GAINS.get(field, ()):
            parameters[block, drives.gains[controls[~in_dof], column], lane] = sign * values[:, ~in_dof]

    def _scale_bodies(self, block: Indices, lane: Indices, scales: Mapping[str, Array]) -> None:
        stage, bodies = self._stage, self._spans["bodies"]
        given = [scales.get(body.name, scales.get(EVERYTHING)) for body in stage.bodies] if scales else []
        if indices := [index for index, scale in enumerate(given) if scale is not None]:
            table, where = np.tile(stage.body_table[indices], (len(block), 1)), (block[:, None], indices)
            scale_masses(table.reshape(-1), np.transpose([scale for scale in given if scale is not None]).reshape(-1))
            ratio = table["mass"] / bodies["mass"][(*where, lane[:, None])]
            bodies["momentum"][(*where, ..., lane[:, None])] *= ratio[..., None]
            for name in MASS_FIELDS:
                bodies[name][(*where, ..., lane[:, None])] = table[name]
            self._spans["actors"]["mass"][(*where, lane[:, None])] = table["mass"]

    def _set_friction(self, block: Indices, lane: Indices, by_name: Mapping[str, Array]) -> None:
        """A world has a coefficient for each name that was ever given one, and one more for all other surfaces."""
        if new := sorted(by_name.keys() - self._friction_slots.keys()):
            self._add_friction_slots(new)
        for name, slot in self._friction_slots.items():
            if given := [each for each in self._widening(name) if each in by_name]:
                self._spans["frictions"][block, slot, lane] = by_name[given[0]]

    def _add_friction_slots(self, names: list[str]) -> None:
        slots, old = self._friction_slots, self._spans["frictions"]

        def slot_of(name: str) -> int:
            return next(slots[each] for each in self._widening(name) if each in slots)

        sources = [*slots.values(), *map(slot_of, names)]
        slots |= {name: slot for slot, name in enumerate(names, len(slots))}
        self._spans["frictions"] = self._memory.new_spans("frictions", len(slots))
        self._spans["frictions"][...] = old[:, sources]
        by_collider = [slot_of(held.name) for held in self._stage.colliders.held]
        self._memory.attach("friction_slots", np.array(by_collider, np.int64))

    def _widening(self, name: str) -> tuple[str, ...]:
        """The names that cover this one, from the narrowest: itself, a link's robot, and everything."""
        link = self._stage.links.get(name)
        return (name, self._stage.robots[link[0]].setup.name, EVERYTHING) if link else (name, EVERYTHING)


def _total_mass(inertias: Array) -> Array:
    """Of each row of `link_inertias`; 1 where there is none."""
    masses = inertias[:, ::10]  # summed in order, so that they round alike in any batch
    mass = masses.cumsum(axis=1)[:, -1] if masses.size else np.zeros(len(inertias))
    return np.where(mass > 0, mass, 1)
