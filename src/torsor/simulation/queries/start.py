"""The pairs of a robot's links that overlap at the start. They were drawn so, and contact would throw them apart."""

import numpy as np

from torsor.compiler.memory import Records
from torsor.constraints.contact import SLOP
from torsor.core.arrays import Array
from torsor.core.errors import warn
from torsor.dynamics.equalities import equalities_of, held_bodies
from torsor.model import Model
from torsor.model.tree import WORLD, Body
from torsor.simulation.scene.values import NO_ROTATION, ZERO_VECTOR
from torsor.simulation.setup import RobotSetup, Setup
from torsor.simulation.states import initial_state
from torsor.spatial.vectors import Vec3

_SHALLOW = 1e-3  # m: a lid that is drawn closed may overlap its box by this much, and must still rest on it
_MOST_TURN = 0.2  # rad: a hinge that would have to turn further does not part an overlap
_LEAST_SLOPE = 0.2  # nor does a slide that opens it by less than this for each metre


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
    found = dict.fromkeys(pair for pair, _ in _overlaps(joined, initial_state(joined)[0]))
    return tuple(pair for pair in found if frozenset(pair) in pairs)


def _overlapping_links(setup: Setup, robot: RobotSetup) -> list[tuple[str, ...]]:
    """MJCF says itself which links collide. But some cannot part, and rigid contact would jam their joints."""
    description, bases = robot.model._description, _on_fixed_bases(robot)
    if description.contact_rules and not (description.closures.has_equalities or bases):
        return []
    unmounted = robot._replace(position=ZERO_VECTOR, orientation=NO_ROTATION)
    overlaps = _overlaps(setup._replace(bodies=(), robots=(unmounted,)), robot.q)
    found = [(tuple(name.partition("/")[2] for name in pair), overlap) for pair, overlap in overlaps]
    pairs = list(dict.fromkeys(pair for pair, _ in found))
    if not description.contact_rules:
        return pairs
    in_linkages = _within_linkages(robot.model, pairs) if pairs and description.closures.has_equalities else []
    in_bases = [
        pair
        for pair, overlap in found
        if pair in bases and overlap["gap"] < -_SHALLOW and not _can_part(bases[pair], overlap)
    ]
    return list(dict.fromkeys(in_linkages + in_bases))


def _on_fixed_bases(robot: RobotSetup) -> dict[tuple[str, ...], Body]:
    """The pairs of a fixed link and one on a single joint from it, which MuJoCo's filter misses, with that joint."""
    model, tree, rules = robot.model, robot.model._numeric_tree, robot.model._description.contact_rules
    root, *links = model.frame_names
    bodies = {link: tree.frames[link].body for link in links if model.link(link).shapes}
    fixed = [link for link, body in bodies.items() if body == WORLD]
    jointed = {
        link: tree.bodies[body]
        for link, body in bodies.items()
        if body != WORLD and rules is not None and rules.parents.get(link, root) != root
    }
    return {
        (base, link): body
        for link, body in jointed.items()
        for base in (fixed if body.parent == WORLD and len(body.mobility.S) == 1 else ())
        if frozenset((base, link)) not in robot.excluded
    }


def _can_part(body: Body, overlap: Records) -> bool:
    """Whether a joint on the world opens the gap of a `Nearest` at a useful rate."""
    S = body.X_tree.motion_back(body.mobility.S[0])
    opening = abs(S.at_point(Vec3(*overlap["position"].tolist())).dot(Vec3(*overlap["normal"].tolist())))
    return bool(opening * _MOST_TURN > -overlap["gap"] if any(S.angular) else opening > _LEAST_SLOPE)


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


def _overlaps(setup: Setup, q: Array) -> list[tuple[tuple[str, str], Records]]:
    """Each with its `Nearest`. Shapes that only touch, within the depth that contact leaves alone, still collide."""
    from torsor.simulation.queries.surveyor import Surveyor  # which most simulations never need

    surveyor = Surveyor(setup)
    found, sizes = surveyor.overlaps(q), surveyor.colliders.geometry.colliders["solid"]["size"]
    deep = found[found["gap"] < -SLOP * np.minimum(sizes[found["a"]], sizes[found["b"]])]
    names = [held.name for held in surveyor.colliders.held]
    return [((names[overlap["b"]], names[overlap["a"]]), overlap) for overlap in deep]
