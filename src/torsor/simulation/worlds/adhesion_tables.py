"""The tables by which the step finds the contacts of each adhesion actuator."""

import sys
from collections.abc import Sequence

import numpy as np

from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.compiler.notation import NONE
from torsor.core.errors import TorsorError
from torsor.simulation.step.world import Adhesion
from torsor.simulation.worlds.colliders import Colliders
from torsor.simulation.worlds.robot_tables import PlacedRobot


def adhesion_tables(robots: Sequence[PlacedRobot], colliders: Colliders, attachments: Records) -> dict[str, Records]:
    """By the names of their spans. The margins in `attachments` grow by the actuators' reach."""
    entries, links = [], np.full(len(colliders.held), NONE, np.int64)
    for robot in robots:
        for index, actuator in enumerate(robot.setup.model._description.actuators.values()):
            if actuator.adhesion is None:
                continue
            if not robot.tree.nv:
                raise TorsorError(f"robot {robot.setup.name!r} has adhesion, and so needs a joint that moves")
            name = f"{robot.setup.name}/{actuator.adhesion}"
            if own := [k for k, held in enumerate(colliders.held) if held.name == name]:
                links[own] = own[0]
                attachments["margin"][own] += actuator.reach
                law = robot.parts["law"].start + robot.layout.place_of_force(index)
                bounds = np.clip(actuator.force_range or (-np.inf, np.inf), -sys.float_info.max, sys.float_info.max)
                entries.append((own[0], law, actuator.reach, *bounds))
    return {"adhesions": np.array(entries, single_dtype(Adhesion)), "adhesive_links": links}
