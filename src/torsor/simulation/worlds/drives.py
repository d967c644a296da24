"""The joints that a scene's controls drive, and where their properties lie in a world."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array
from torsor.simulation.step.robot_tree import position_indices
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.simulation.worlds.start import EVERYTHING, Flags, Indices
from torsor.spatial.joints import Spherical


class Drives(NamedTuple):
    """Each array has an entry for each control."""

    names: list[str]
    controls_of: dict[str, Indices]  # of everything, then of each robot, then of each control's name
    armatures: Indices  # in `World.parameters`. The controls of a ball joint share one
    has_target: Flags  # whether it can have a kp, which a joint with a quaternion cannot
    start: Array  # the joint's position in the scene

    def own_controls(self, kp: Array) -> Array:
        """What holds until others are given: a target at the joint's position in the scene, or no torque."""
        return np.where(kp > 0, self.start, 0)


def drives_of(robots: Sequence[PlacedRobot]) -> Drives:
    names: list[str] = []
    armatures, has_target, start, by_robot = [], [], [], {}
    for robot in robots:
        setup, tree, first = robot.setup, robot.tree, len(names)
        body_of = {k: i for i, body in enumerate(tree.bodies) if not body.follows for k in range(tree.nv)[body.v_slice]}
        with_quaternion = {body.label for body in tree.bodies if isinstance(body.mobility, Spherical)}
        labels, positions = setup.model._labels("v"), setup.q[position_indices(tree)]
        for k in range(tree.nv)[setup.driven]:
            names.append(f"{setup.name}/{labels[k]}")
            armatures.append(robot.parameters.drives.start + body_of[k])
            has_target.append(tree.bodies[body_of[k]].label not in with_quaternion)
            start.append(positions[k])
        by_robot[setup.name] = np.arange(first, len(names))
    controls_of = {EVERYTHING: np.arange(len(names)), **by_robot} | {n: np.array([k]) for k, n in enumerate(names)}
    return Drives(names, controls_of, np.array(armatures, int), np.array(has_target, bool), np.array(start, float))
