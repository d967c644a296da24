"""The pairs of a robot's links that overlap at the start. They were drawn so, and contact would throw them apart."""

import numpy as np

from torsor.constraints.contact import SLOP
from torsor.core.errors import warn
from torsor.simulation.setup import RobotSetup, Setup


def without_start_overlaps(setup: Setup) -> Setup:
    """The same scene with those pairs excluded. A warning names them. MJCF says itself which links collide."""
    robots = list(setup.robots)
    for index, robot in enumerate(robots):
        if (
            robot.self_collision
            and not robot.model._description.contact_rules
            and (pairs := _overlapping_links(setup, robot))
        ):
            warn(
                f"robot {robot.name!r}: these links overlap at the start, so they will not collide with each other: "
                f"{[list(pair) for pair in pairs]}; list them in exclude, or start the robot where they are apart"
            )
            robots[index] = robot._replace(excluded=robot.excluded | frozenset(map(frozenset, pairs)))
    return setup._replace(robots=tuple(robots))


def _overlapping_links(setup: Setup, robot: RobotSetup) -> list[tuple[str, ...]]:
    """Links that only touch, within the depth that contact leaves alone, still collide."""
    from torsor.simulation.queries.surveyor import Surveyor  # which most simulations never need

    surveyor = Surveyor(setup._replace(bodies=(), robots=(robot,)))
    found, sizes = surveyor.overlaps(robot.q), surveyor.colliders.geometry.colliders["solid"]["size"]
    deep = found[found["gap"] < -SLOP * np.minimum(sizes[found["a"]], sizes[found["b"]])]
    links = [held.name.partition("/")[2] for held in surveyor.colliders.held]
    return list(dict.fromkeys((links[b], links[a]) for a, b in deep[["a", "b"]].tolist()))
