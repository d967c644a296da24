"""What a scene's controls drive, and where the properties of that lie in a world."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.model.parts import ONE_AXIS_KINDS
from torsor.simulation.step.robot_tree import position_indices
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.simulation.worlds.start import EVERYTHING, Flags, Indices
from torsor.spatial.joints import Spherical


class _Control(NamedTuple):
    slot: int
    dof: int
    armature: int
    gains: tuple[int, ...]
    has_target: bool
    is_target: bool
    target: float
    resting: float
    bounds: tuple[float, float]


class Drives(NamedTuple):
    """Each array has an entry for each control, which is a joint's or an actuator's."""

    names: list[str]
    controls_of: dict[str, Indices]  # of everything, then of each robot, then of each control's name
    slots: Indices  # in `World.dofs`; past those, `World.actuators` counts on
    dofs: Indices  # its joint's, or NONE for an actuator that is not on a joint of one axis
    armatures: Indices  # likewise, in `World.parameters`. The controls of a ball joint share one
    gains: Indices  # where a servo actuator has kp, -kp and -kd in `World.parameters`; otherwise NONE
    has_target: Flags  # whether it can have a kp: a joint without a quaternion, or a servo
    is_target: Flags  # whether it is a position in the scene
    targets: Array  # what holds at the start if its joint has a kp
    resting: Array  # and otherwise
    bounds: Array  # the least and the greatest value that is of use
    of_joint: Flags

    def own_controls(self, kp: Array) -> Array:
        """What holds until others are given: the scene's, or a target at the joint's position there, or no torque."""
        return np.where(kp > 0, self.targets, self.resting)

    def takes(self, field: str) -> Flags:
        """Which controls have this one of `DRIVE_FIELDS`."""
        flags: Flags = {"kp": self.has_target, "kd": self.has_target | self.of_joint}.get(field, self.dofs != NONE)
        return flags


def drives_of(robots: Sequence[PlacedRobot]) -> Drives:
    names: list[str] = []
    controls: list[_Control] = []
    by_robot, dof_count = {}, sum(robot.tree.nv for robot in robots)
    for robot in robots:
        by_robot[robot.setup.name] = len(names) + np.arange(len(labels := robot.setup.control_labels))
        names += [f"{robot.setup.name}/{label}" for label in labels]
        controls += [*_of_joints(robot), *_of_actuators(robot, dof_count)]
    controls_of = {EVERYTHING: np.arange(len(names)), **by_robot} | {n: np.array([k]) for k, n in enumerate(names)}

    def column(field: str, dtype: type, *item: int) -> Any:
        return np.array([getattr(control, field) for control in controls], dtype).reshape(len(controls), *item)

    slots, dofs, armatures = (column(field, np.int64) for field in ("slot", "dof", "armature"))
    flags = column("has_target", bool), column("is_target", bool)
    numbers = column("target", float), column("resting", float), column("bounds", float, 2)
    return Drives(
        names, controls_of, slots, dofs, armatures, column("gains", int, 3), *flags, *numbers, slots < dof_count
    )


def _bodies_by_dof(robot: PlacedRobot) -> dict[int, int]:
    tree = robot.tree
    return {k: i for i, body in enumerate(tree.bodies) if not body.follows for k in range(tree.nv)[body.v_slice]}


def _of_joints(robot: PlacedRobot) -> Iterator[_Control]:
    setup, model, tree, body_of = robot.setup, robot.setup.model, robot.tree, _bodies_by_dof(robot)
    with_quaternion = {body.label for body in tree.bodies if isinstance(body.mobility, Spherical)}
    positions, lower, upper, effort = (
        position_indices(tree),
        model.lower_limits,
        model.upper_limits,
        model.effort_limits,
    )
    for count, k in enumerate(range(tree.nv)[setup.driven]):
        dof, at, given = robot.parts["dof"].start + k, positions[k], setup.controls
        yield _Control(
            slot=dof,
            dof=dof,
            armature=robot.parameters.drives.start + body_of[k],
            gains=(NONE,) * 3,
            has_target=tree.bodies[body_of[k]].label not in with_quaternion,
            is_target=setup.kp[k] > 0,
            target=setup.q[at] if given is None else given[count],
            resting=0 if given is None else given[count],
            bounds=(lower[at], upper[at]) if setup.kp[k] > 0 else (-effort[k], effort[k]),
        )


def _of_actuators(robot: PlacedRobot, first_slot: int) -> Iterator[_Control]:
    model, layout, body_of = robot.setup.model, robot.layout, _bodies_by_dof(robot)
    for i, actuator in enumerate(model._description.actuators.values()):
        joint, is_servo = model.joint(actuator.joint) if actuator.joint else None, i in layout.servos
        k = layout.supports[i][0] if joint and joint.kind in ONE_AXIS_KINDS else None
        places: Any = layout.places.actuators[i]
        gains = (places.gain[0], *places.bias[1:]) if is_servo else ()
        is_target, bounds = is_servo and actuator.activation != "integrator", (-math.inf, math.inf)
        if actuator.activation == "muscle" or actuator.adhesion:
            bounds = (0, 1)
        elif is_target and joint and k is not None and (gear := actuator.gear[0]):
            low, high = sorted(actuator.offset + gear * limit for limit in (joint.lower, joint.upper))
            bounds = low, high
        yield _Control(
            slot=first_slot + robot.parts["actuator"].start + i,
            dof=NONE if k is None else robot.parts["dof"].start + k,
            armature=NONE if k is None else robot.parameters.drives.start + body_of[k],
            gains=tuple(robot.parameters.forces.start + place for place in gains) or (NONE,) * 3,
            has_target=is_servo,
            is_target=is_target,
            target=robot.actuator_values["control"][i],
            resting=robot.actuator_values["control"][i],
            bounds=actuator.control_range or bounds,
        )
