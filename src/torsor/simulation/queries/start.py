"""The pairs of a robot's links that overlap at the start. They were drawn so, and contact would throw them apart."""

import numpy as np

from torsor.constraints.contact import SLOP
from torsor.core.arrays import Array
from torsor.core.errors import warn
from torsor.dynamics.equalities import equalities_of, held_bodies
from torsor.model import Model
from torsor.simulation.setup import RobotSetup, Setup
from torsor.simulation.states import initial_state


def without_start_overlaps(setup: Setup) -> Setup:
    """The same scene with those pairs excluded. A warning names them."""
    robots = list(setup.robots)
    for index, robot in enumerate(robots):
        if robot.self_collision and (pairs := _overlapping_links(setup, robot)):
            warn(
                f"robot {robot.name!r}: these links overlap at the start, so they will not collide with each other: "
                f"{[list(pair) for pair in pairs]}; list them in exclude, or start the robot where they are apart"
            )
            robots[index] = robot._replace(excluded=robot.excluded | frozenset(map(frozenset, pairs)))
    return setup._replace(robots=tuple(robots), excluded=_overlapping_in_loops(setup))


def _overlapping_in_loops(setup: Setup) -> tuple[tuple[str, str], ...]:
    """Two things that a rigid loop joins overlap at the joint, as a link and its parent do. That needs no warning."""
    pairs = {frozenset((loop.link_a, loop.link_b)) for loop in setup.loops if loop.softness is None}
    owners = {name.partition("/")[0] for pair in pairs if "world" not in pair for name in pair}
    if not owners:
        return ()
    joined = setup._replace(
        bodies=tuple(body for body in setup.bodies if body.name in owners),
        robots=tuple(robot for robot in setup.robots if robot.name in owners),
    )
    return tuple(pair for pair in _overlapping(joined, initial_state(joined)[0]) if frozenset(pair) in pairs)


def _overlapping_links(setup: Setup, robot: RobotSetup) -> list[tuple[str, ...]]:
    """MJCF says itself which links collide. But those of a linkage cannot part, and rigid contact would jam it."""
    description = robot.model._description
    if description.contact_rules and not description.closures.has_equalities:
        return []
    found = _overlapping(setup._replace(bodies=(), robots=(robot,)), robot.q)
    pairs = [tuple(name.partition("/")[2] for name in pair) for pair in found]
    return _within_linkages(robot.model, pairs) if description.contact_rules and pairs else pairs


def _within_linkages(model: Model, pairs: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Those in which loops or couplings hold both links, or hold one that is mounted on the other."""
    tree, above = model._numeric_tree, {joint.child: joint.parent for joint in model._description.joints.values()}
    held = held_bodies(tree, equalities_of(model, tree), model.neutral().tolist())

    def is_jammed(link: str, other: str) -> bool:
        if tree.frames[link].body not in held:
            return False
        while link in above and link != other:
            link = above[link]
        return tree.frames[other].body in held or link in above  # the root has the floor

    return [(a, b) for a, b in pairs if is_jammed(a, b) or is_jammed(b, a)]


def _overlapping(setup: Setup, q: Array) -> list[tuple[str, str]]:
    """Bodies and links that only touch, within the depth that contact leaves alone, still collide."""
    from torsor.simulation.queries.surveyor import Surveyor  # which most simulations never need

    surveyor = Surveyor(setup)
    found, sizes = surveyor.overlaps(q), surveyor.colliders.geometry.colliders["solid"]["size"]
    deep = found[found["gap"] < -SLOP * np.minimum(sizes[found["a"]], sizes[found["b"]])]
    names = [held.name for held in surveyor.colliders.held]
    return list(dict.fromkeys((names[b], names[a]) for a, b in deep[["a", "b"]].tolist()))
