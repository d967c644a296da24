"""Where a scene's sensors are: on which tree, on which of its bodies, and what hangs from there."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from torsor.compiler.notation import NONE
from torsor.model import ModelBuilder
from torsor.model.sensors import Numbers
from torsor.model.tree import WORLD, Tree
from torsor.simulation.step.robot_kernels import Skeleton
from torsor.simulation.step.robot_tree import stepped_tree
from torsor.simulation.step.state_rows import BODY_ENTRIES
from torsor.simulation.worlds.mechanism_parts import Anchor
from torsor.simulation.worlds.stage import Stage
from torsor.spatial.inertias import NO_INERTIA
from torsor.spatial.orientations import quaternion_of
from torsor.spatial.plucker import NO_TRANSFORM, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import IDENTITY, ZERO, Vec3

AT_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)  # a position and a quaternion
NO_TREE = Skeleton(Tree((), {}, NO_INERTIA, ZERO, 0, 0, (), ()))


class Holder(NamedTuple):
    """A robot, or a body as a tree: a floating base at its centre of mass, or only a root if it is fixed."""

    skeleton: Skeleton
    mount: Numbers = AT_ORIGIN
    state: int = 0  # where `write_state` puts its q and v
    robot: int = NONE  # its index among the stage's robots
    free_body: int = NONE  # or among its free bodies


class Site(NamedTuple):
    holder: Holder
    body: int  # of the holder's tree
    placement: Numbers = AT_ORIGIN  # in that body


class Subtree(NamedTuple):
    """A link and all that hangs from it. A rotor belongs to its joint's parent."""

    links: tuple[str, ...]
    bodies: tuple[int, ...]  # those that it has all of
    welded: tuple[str, ...]  # its links in the first one's body, if it has only some of that


@functools.cache
def _free_body_tree() -> Skeleton:
    builder = ModelBuilder()
    builder.add_link("body", mass=1, inertia=1)
    return Skeleton(stepped_tree(builder.build(floating=True)))


class Sites:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._fixed = {body.name: body for body in stage.setup.bodies if body.fixed}
        self._robots: dict[int, Holder] = {}

    def robot(self, index: int) -> Holder:
        if index not in self._robots:
            robot = self._stage.robots[index]
            mount = (*robot.setup.position.tolist(), *robot.setup.orientation.tolist())
            state = robot.parts["q"].start + robot.parts["dof"].start
            self._robots[index] = Holder(Skeleton(robot.tree), mount, state, robot=index)
        return self._robots[index]

    def of_carrier(self, carrier: int) -> Site:
        """One that moves."""
        stage = self._stage
        for index, robot in enumerate(stage.robots):
            if robot.parts["carrier"].start <= carrier < robot.parts["carrier"].stop:
                return Site(self.robot(index), carrier - robot.parts["carrier"].start)
        state = stage.sizes["q"] + stage.sizes["dof"] + BODY_ENTRIES * carrier
        skeleton = _free_body_tree()
        return Site(Holder(skeleton, state=state, free_body=carrier), skeleton.tree.frames["body"].body)

    def of_frame(self, frame: str, position: Numbers, orientation: Numbers) -> Site:
        """At this pose in a body or in `ROBOT/LINK`."""
        X: Transform = NO_TRANSFORM
        if frame in self._fixed:
            fixed = self._fixed[frame]
            site = Site(Holder(NO_TREE, (*fixed.position.tolist(), *fixed.orientation.tolist())), WORLD)
        elif (target := self._stage.targets[frame])[1] is None:
            site, X = self.of_carrier(target[0]), Transform(IDENTITY, -Vec3(*self._stage.bodies[target[0]].com))
        else:
            body, X = self._stage.robots[target[0]].tree.frames[target[1]]
            site = Site(self.robot(target[0]), body)
        turn = quaternion_of(X.E.T) @ Quaternion(Vec3(*orientation[:3]), orientation[3])
        return site._replace(placement=tuple(np.array([*X.point_back(Vec3(*position)), *turn], float).tolist()))

    def of_anchor(self, anchor: Anchor, beside: Site) -> Site:
        """At the end of a loop or a spring, which is on the same robot or body as the other site."""
        placement = (*map(float, anchor.X.r), *AT_ORIGIN[3:])
        if anchor.actor == NONE:
            return Site(Holder(NO_TREE), WORLD, placement)
        return Site(beside.holder, beside.body if beside.holder.robot == NONE else anchor.body, placement)

    def subtree(self, robot: int, top: str) -> Subtree:
        placed, links = self._stage.robots[robot], {top: None}
        for joint in placed.setup.model._description.joints.values():  # parents come first
            if joint.parent in links:
                links[joint.child] = None
        bodies, own = placed.tree.bodies, placed.tree.frames[top].body
        whole = [i for i, body in enumerate(bodies) if body.link in links]
        whole += [i for i, body in enumerate(bodies) if body.is_rotor and bodies[i - 1].link in links.keys() - {top}]
        welded = [link for link in links if placed.tree.frames[link].body == own and own not in whole]
        return Subtree(tuple(links), tuple(sorted(whole)), tuple(welded))
