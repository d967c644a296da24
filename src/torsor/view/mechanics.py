"""What follows from a `Simulation`'s q and v: each robot's and body's state, the energy, and how a point moves."""

from typing import NamedTuple

import numpy as np

import torsor as ts
from torsor.core.arrays import Array
from torsor.drawing.poses import composed, link_poses
from torsor.simulation import Scene
from torsor.simulation.setup import BodySetup, RobotSetup
from torsor.spatial import quaternion_rotate, quaternion_to_matrix, skew


class Owner(NamedTuple):
    """The robot or the free body that a frame belongs to, with its entries of q and v."""

    setup: RobotSetup | BodySetup
    q: slice
    v: slice
    link: str = ""


class PointMotion(NamedTuple):
    """Of a point that is fixed in a frame, in world axes."""

    position: Array
    velocity: Array
    mobility: float  # in 1/kg: the acceleration that a unit force gives it, averaged over the directions
    lever: Array  # to it, from where `Simulation.set_force` acts
    spin: Array  # the angular momentum of a free body about its centre of mass; zero for a link


class Mechanics:
    """Frames are counted as in an `Appearance`: the bodies, then each robot's links."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self._setup = scene, scene._setup
        self._robots: list[Owner] = []
        self.owners: list[Owner | None] = []  # by frame; none for a fixed body
        q = v = 0
        for robot in self._setup.robots:
            self._robots.append(Owner(robot, slice(q, q := q + robot.model.nq), slice(v, v := v + robot.model.nv)))
        self._first_q, self._first_v = q, v  # of the free bodies
        for body in self._setup.bodies:
            self.owners.append(None if body.fixed else Owner(body, slice(q, q := q + 7), slice(v, v := v + 6)))
        movable = [not (body.fixed or body.kinematic) for body in self._setup.bodies]
        for owner, robot in zip(self._robots, self._setup.robots, strict=True):
            self.owners += [owner._replace(link=link) for link in robot.model.frame_names]
            movable += _movable_links(robot.model)
        self.movable = np.array(movable, dtype=bool)

        self.start_poses = np.reshape([[*body.position, *body.orientation] for body in self._setup.bodies], (-1, 7))
        self._free = [body for body in self._setup.bodies if not body.fixed]
        self._masses = np.array([body.mass for body in self._free])
        self._centres = np.reshape([body.com for body in self._free], (-1, 3))
        self._inertias = np.reshape([body.inertia for body in self._free], (-1, 3, 3))

    def _free_bodies(self, q: Array, v: Array) -> tuple[Array, Array]:
        """For rows of q and v, each one's pose, and its ω and velocity in its own axes."""
        shape = len(q), len(self._free)
        return q[:, self._first_q :].reshape(*shape, 7), v[:, self._first_v :].reshape(*shape, 2, 3)

    def body_states(self, q: Array, v: Array) -> Array:
        """(rows, free bodies, 13): the position, the orientation, and the velocity and ω in world axes."""
        poses, motions = self._free_bodies(q, v)
        in_world = quaternion_rotate(poses[:, :, None, 3:], motions)
        return np.concatenate([poses, in_world[:, :, 1], in_world[:, :, 0]], axis=2)

    def series(self, q: Array, v: Array) -> dict[str, Array]:
        """The energy and the robots' states under a recording's keys, for rows of q and v."""
        series = {"energy": self._body_energy(*self._free_bodies(q, v))}
        for owner, robot in zip(self._robots, self._setup.robots, strict=True):
            own_q, own_v = q[:, owner.q], v[:, owner.v]
            series[f"{robot.name}/q"], series[f"{robot.name}/v"] = own_q, own_v
            series["energy"] += ts.kinetic_energy(robot.model, own_q, own_v)
            if robot.model.mass:
                centre = quaternion_rotate(robot.orientation, ts.center_of_mass(robot.model, own_q))
                series["energy"] -= robot.model.mass * (robot.position + centre) @ self._setup.gravity
        return series

    def _body_energy(self, poses: Array, motions: Array) -> Array:
        """The sum of ½ m ‖v + ω × c‖² + ½ ωᵀ I ω - m g · (p + R c), with ω and v in each body's axes."""
        omega, velocity = motions[:, :, 0], motions[:, :, 1] + np.cross(motions[:, :, 0], self._centres)
        centres = poses[..., :3] + quaternion_rotate(poses[..., 3:], self._centres)
        energy: Array = ((velocity**2).sum(axis=2) / 2 - centres @ self._setup.gravity) @ self._masses
        energy += np.einsum("rbi,bij,rbj->r", omega, self._inertias, omega) / 2
        return energy


def _movable_links(model: ts.Model) -> list[bool]:
    moves = {model.frame_names[0]: model.floating}
    for joint in model._description.joints.values():  # parents come first
        moves[joint.child] = moves[joint.parent] or joint.kind != "fixed"
    return [moves[link] for link in model.frame_names]


def point_motion(owner: Owner, point: Array, q: Array, v: Array) -> PointMotion:
    """`point` is in the frame's own axes, and q and v are the scene's. The mobility is trace(J M⁻¹ Jᵀ) / 3."""
    setup, q, v = owner.setup, q[owner.q], v[owner.v]
    if isinstance(setup, BodySetup):
        R, arm = quaternion_to_matrix(q[3:]), skew(point - setup.com)
        mobility = 1 / setup.mass + np.trace(arm @ np.linalg.solve(setup.inertia, arm.T)) / 3
        velocity = R @ (v[3:] + skew(v[:3]) @ point)
        return PointMotion(q[:3] + R @ point, velocity, mobility, R @ (point - setup.com), R @ setup.inertia @ v[:3])
    model, mount = setup.model, np.concatenate([setup.position, setup.orientation])
    pose = composed(mount, link_poses(model, q)[model.frame_names.index(owner.link)])
    R, own = quaternion_to_matrix(pose[3:]), ts.jacobian(model, q, owner.link, axes="local")
    J = R @ (own[3:] - skew(point) @ own[:3])
    mobility = np.trace(J @ ts.inverse_mass_matrix(model, q) @ J.T) / 3
    return PointMotion(pose[:3] + R @ point, J @ v, mobility, R @ point, np.zeros(3))
