"""Where each robot lies in a world's spans, and the tables of its structure that all worlds share."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.core.errors import warn
from torsor.dynamics.forces.parts import forces_of
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.model.tree import WORLD
from torsor.simulation.setup import BASE_NV, RobotSetup, Setup
from torsor.simulation.step.drive_layout import DriveLayout
from torsor.simulation.step.robot_kernels import Parameters, RobotKernels, Variant, kernels_for
from torsor.simulation.step.robot_tree import (
    drive_inertias,
    free_roots,
    link_inertias,
    position_indices,
    stepped_tree,
    triples_of,
)
from torsor.simulation.step.world import Ancestry, DofPlace, Mounting
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

LONGEST_CHAIN = 300  # coordinates. A step of such a chain takes seconds, and the time grows with the cube of its length


def warn_of_long_chains(robot: RobotSetup) -> None:
    """Factoring M costs each coordinate the square of the number that are above it."""
    depths, work = {WORLD: 0}, 0
    for index, body in enumerate(robot.model._tree.bodies):
        above = depths[body.parent]
        depths[index] = above + len(body.mobility.S) * (not body.follows)
        work += sum(depth * depth for depth in range(above, depths[index]))
    if work > LONGEST_CHAIN**3 / 3:
        warn(
            f"robot {robot.name!r} has chains of up to {max(depths.values()):,} degrees of freedom, and a step will "
            f"be slow: one chain of {LONGEST_CHAIN} already takes seconds; give it fewer and longer links, or "
            'use integrator = "rk4", which has no contact'
        )


class PlacedRobot:
    """`parts` has its slice of the world's q, dofs, actuators, parameters, triples and so on.

    `used` counts how much of each those before it have taken, and is updated.
    """

    def __init__(self, robot: RobotSetup, setup: Setup, used: Counter[str]) -> None:
        self.setup, self._scene = robot, setup
        self.tree = tree = stepped_tree(robot.model)
        self.free_roots = free_roots(robot.model)
        self.layout = layout = DriveLayout(robot, tree, setup.dt / setup.substeps)
        self.triples = triples = triples_of(tree, layout.coupled)
        self._depths = [len(triples.ancestors(triple)) for triple in range(len(triples.dofs))]
        parameters = Parameters.sizes(tree, len(layout.numbers), len(tree.frames))
        sizes = {"q": tree.nq, "dof": tree.nv, "parameter": sum(parameters), "carrier": len(tree.bodies)}
        sizes |= {"triple": len(triples.dofs), "coupling": sum(self._depths)}
        sizes |= {"column": sum(len(body.mobility.S) for body in tree.bodies)}
        sizes |= {"actuator": layout.actuator_count, "saturation": tree.nv + layout.actuator_count}
        sizes |= {"law": layout.law_count}
        self.parts = {name: slice(used[name], used[name] + size) for name, size in sizes.items()}
        self.parameters = parameters.places(used["parameter"])
        self.inertias = np.array(link_inertias(tree), float)
        used.update(sizes)

    def kernels(self, collides: bool, loaded: Sequence[str] = ()) -> RobotKernels:
        variant = Variant(self._scene.integrator == "rk4", self.setup.mounted, collides, tuple(loaded), self.layout)
        return kernels_for(self.tree, variant, self.setup.model.floating and not variant.smooth)

    def parameter_values(self) -> Array:
        """Without loads."""
        robot, scene, loads = self.setup, self._scene, np.zeros(6 * len(self.tree.frames))
        mount, drives = [*robot.position, *robot.orientation], drive_inertias(self.tree)
        parts = Parameters([scene.dt], scene.gravity, mount, self.inertias, drives, self.layout.numbers, loads)
        return np.concatenate(parts, dtype=float)

    def dof_values(self) -> dict[str, Any]:
        """The fields of `Dof` that the scene gives, but for v. A target starts at its joint's position."""
        robot, tree = self.setup, self.tree
        controls = np.where(robot.kp > 0, robot.q[position_indices(tree)], 0)
        if robot.controls is not None and not robot.model.actuator_names:
            controls[robot.driven] = robot.controls
        return {
            "control": controls,
            "kp": robot.kp,
            "kd": robot.kd,
            "effort": np.minimum(robot.model.effort_limits, sys.float_info.max),  # a kernel's inputs are finite
            "damping": np.array(tree.damping, float),
            "friction": np.array(tree.friction, float),
        }

    @functools.cached_property
    def actuator_values(self) -> dict[str, Array]:
        """The fields of `ActuatorState` that the scene gives. By default a servo's target starts at its length."""
        robot, forces = self.setup, forces_of(self.setup.model)
        controls, activations = np.zeros((2, len(forces.actuators)))
        pose = Pose(self.tree, robot.q.tolist())
        for i in self.layout.servos:
            length, kind = actuator_length(pose, forces, forces.actuators[i]).value, forces.actuators[i].activation
            controls[i], activations[i] = 0 if kind == "integrator" else length, length if kind else 0
        return {
            "control": controls if robot.controls is None or not forces.actuators else robot.controls,
            "activation": activations if robot.activations is None else robot.activations,
        }

    def stepped_velocity(self, q: Array, v: Array) -> Array:
        """With each free root's linear velocity in world axes. Each has a row for each world."""
        if not np.count_nonzero(v):
            return v
        turned = v.copy()
        for root in self.free_roots:
            if v[:, (linear := slice(root.v_index + 3, root.v_index + 6))].any():
                *vector, w = q.T[root.q_index + 3 : root.q_index + 7]
                turned.T[linear] = [*Quaternion(Vec3(*vector), w).matrix() @ Vec3(*v.T[linear])]
        return turned

    def own_torques(self, q: Array, tau: Array) -> Array:
        """With the force on each free root in its own axes, like its v. Each has a row for each world or time."""
        for root in self.free_roots:
            if tau[:, (linear := slice(root.v_index + 3, root.v_index + 6))].any():
                *vector, w = q.T[root.q_index + 3 : root.q_index + 7]
                tau = tau.copy()
                tau.T[linear] = [*Quaternion(Vec3(*vector), w).matrix().T @ Vec3(*tau.T[linear])]
        return tau

    def dof_places(self) -> Records:
        model, indices = self.setup.model, np.array(position_indices(self.tree), dtype=int)
        places = np.zeros(model.nv, single_dtype(DofPlace))
        places["q_index"], places["has_friction"] = self.parts["q"].start + indices, np.array(self.tree.friction) > 0
        places["lower"], places["upper"] = model.lower_limits[indices], model.upper_limits[indices]
        places["starts_slides"][[root.v_index + 3 for root in self.free_roots]] = True
        places["is_base"][: BASE_NV * model.floating] = True
        for triple, dofs in enumerate(self.triples.dofs, self.parts["triple"].start):
            places["triple"][dofs], places["axis"][dofs] = triple, range(len(dofs))
        return places

    def ancestries(self) -> Records:
        table, parents = np.zeros(len(self._depths), single_dtype(Ancestry)), np.array(self.triples.parents, int)
        table["parent"] = np.where(parents == NONE, NONE, self.parts["triple"].start + parents)
        table["first_coupling"] = self.parts["coupling"].start + np.cumsum(self._depths) - self._depths
        return table

    def mountings(self) -> Records:
        bodies, start = self.tree.bodies, {name: part.start for name, part in self.parts.items()}
        table, widths = np.zeros(len(bodies), single_dtype(Mounting)), [len(body.mobility.S) for body in bodies]
        table["parent"] = [NONE if body.parent == WORLD else start["carrier"] + body.parent for body in bodies]
        table["end_column"] = start["column"] + np.cumsum(widths)
        table["first_column"] = table["end_column"] - widths
        table["first_dof"] = [start["dof"] + body.v_index for body in bodies]
        table["last_triple"] = start["triple"] + np.array(self.triples.last_of_body, int)
        return table
