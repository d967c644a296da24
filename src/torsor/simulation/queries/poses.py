"""Where a scene's carriers are, for rows of q."""

import numpy as np

from torsor.collision.proximity import CarrierPose
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Memory
from torsor.core.arrays import Array
from torsor.dynamics.binding import Algorithm
from torsor.dynamics.kinematics import Vector, parent_transforms, world_transforms
from torsor.model.tree import Tree
from torsor.simulation.setup import RobotSetup, Setup
from torsor.simulation.states import shares
from torsor.simulation.step.robot_tree import free_roots, stepped_tree
from torsor.simulation.worlds.colliders import Colliders
from torsor.spatial import quaternion_to_matrix

_CARRIER_POSE = single_dtype(CarrierPose)
_MOST_POSES = 1 << 13  # at a time, so that they stay in the processor's cache


def _body_poses(tree: Tree, q: Vector) -> list[list[Vector]]:
    X = world_transforms(tree, parent_transforms(tree, q))
    return [[[*X[body].r], *map(list, X[body].E.rows)] for body in range(len(tree.bodies))]


_BODY_POSES = Algorithm(_body_poses, "q", poses=(lambda tree: len(tree.bodies), 4, 3))


class Poser:
    """The carriers are numbered as in `held_shapes`. A robot that holds none of the colliders is passed over."""

    def __init__(self, setup: Setup, colliders: Colliders) -> None:
        owners = {held.owner for held in colliders.held[colliders.first_moving :]}
        self._coms = np.reshape([body.com for body in setup.bodies if not body.fixed], (-1, 3))
        self._robots: list[
            tuple[RobotSetup, slice, list[int]]
        ] = []  # with its part of q, and the carriers of its bodies
        end = len(self._coms)
        for robot, share in zip(setup.robots, shares(setup), strict=False):
            bodies, roots = stepped_tree(robot.model).bodies, {root.label for root in free_roots(robot.model)}
            if share.owner in owners:  # the slides of a free root carry nothing
                carriers = [end + i for i, body in enumerate(bodies) if body.link or body.label not in roots]
                self._robots.append((robot, share.q, carriers))
            end += len(bodies)
        self._carriers = end if owners else 0
        self.most_rows = max(1, _MOST_POSES // max(self._carriers, 1))

    def fill(self, memory: Memory, q: Array) -> None:
        """Set a record's `poses`."""
        memory["poses.stride"], memory["poses.rows"] = self._carriers, len(q)
        if not self._carriers:
            return
        poses, free = np.empty((len(q), self._carriers, 4, 3)), len(self._coms)
        if free:
            placed = q[:, -7 * free :].reshape(len(q), free, 7)
            R_WB = quaternion_to_matrix(placed[..., 3:])
            poses[:, :free, 0] = placed[..., :3] + np.einsum("rbij,bj->rbi", R_WB, self._coms)
            poses[:, :free, 1:] = R_WB.swapaxes(-1, -2)
        for robot, part, carriers in self._robots:
            own = np.empty((len(q), len(carriers), 4, 3))
            _BODY_POSES.on(robot.model)(q[:, part], own)
            if robot.mounted:
                own[...] = (own.reshape(-1, 3) @ quaternion_to_matrix(robot.orientation).T).reshape(own.shape)
                own[:, :, 0] += robot.position
            poses[:, carriers] = own
        memory.attach("poses.carriers", poses.reshape(-1).view(_CARRIER_POSE))
