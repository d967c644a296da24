"""What sensors read of a tree in motion, over any scalar.

Poses and velocities are those of the present. Accelerations and forces are means over the last step: they are taken at
its middle, with a = (v′ - v) / dt, so they count impacts too, and add up to the true change of velocity.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import cached_property
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, where
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.kinematics import Vector, accelerations, body_velocities, parent_transforms, world_transforms
from torsor.model.paths import path_length
from torsor.model.tendons import Tendon
from torsor.model.tree import WORLD, Tree
from torsor.spatial.inertias import NO_INERTIA, Inertia
from torsor.spatial.joints import Revolute, Spherical
from torsor.spatial.orientations import quaternion_of
from torsor.spatial.plucker import NO_FORCE, NO_MOTION, Force, Motion, Transform, point_acceleration
from torsor.spatial.rotations import NO_ROTATION, Quaternion
from torsor.spatial.vectors import IDENTITY, ZERO, Vec3


class Placement(NamedTuple):
    position: Vec3
    orientation: Quaternion

    @staticmethod
    def of(entries: Vector) -> Placement:
        return Placement(Vec3(*entries[:3]), Quaternion(Vec3(*entries[3:6]), entries[6]))

    @property
    def X(self) -> Transform:
        return Transform.from_pose(self.orientation.matrix(), self.position)


UNPLACED = Placement(ZERO, NO_ROTATION)


class FrameState(NamedTuple):
    """A frame, as seen from the world or from another frame."""

    X: Transform  # from there to the frame
    orientation: Quaternion
    velocity: Motion  # of its origin, in the observer's axes

    def seen_from(self, other: FrameState) -> FrameState:
        """Its velocity is then the rate of its pose in the other frame."""
        carried = Motion(other.velocity.angular, other.velocity.at_point(self.X.r - other.X.r))
        X = Transform(self.X.E @ other.X.E.T, other.X.point(self.X.r))
        turn = other.orientation.conjugate() @ self.orientation
        return FrameState(X, turn, (self.velocity - carried).rotated(other.X.E))


class Part(NamedTuple):
    """Some of a body's mass, or all of it, in the body's frame."""

    body: int
    inertia: Inertia


class Moving:
    """A tree at one instant. `mount` places its root in the world."""

    def __init__(self, tree: Tree, mount: Placement, q: Vector, v: Vector) -> None:
        self.tree, self.mount, self.q, self.v = tree, mount, q, v

    @cached_property
    def X_up(self) -> list[Transform]:
        return parent_transforms(self.tree, self.q)

    @cached_property
    def X(self) -> dict[int, Transform]:
        """From the world to each body."""
        X_mount = self.mount.X
        return {body: X @ X_mount for body, X in world_transforms(self.tree, self.X_up).items()}

    @cached_property
    def V(self) -> dict[int, Motion]:
        return body_velocities(self.tree, self.X_up, self.v)

    @cached_property
    def orientations(self) -> dict[int, Quaternion]:
        """Products of the joints' own quaternions. One taken from a matrix would jump between its two signs."""
        found = {WORLD: self.mount.orientation}
        for i, body in enumerate(self.tree.bodies):
            turn, own = NO_ROTATION, self.q[body.q_slice]
            if isinstance(body.mobility, Spherical):
                turn = body.mobility.orientation(own)
            elif type(body.mobility) is Revolute:
                turn = Quaternion.exp(body.mobility.S[0].angular * (own[0] * body.ratio + body.offset))
            found[i] = found[body.parent] @ quaternion_of(body.X_tree.E.T) @ turn
        return found

    def frame(self, body: int, site: Placement) -> FrameState:
        X, V = self.X[body], self.V[body]
        velocity = Motion(V.angular, V.at_point(site.position)).rotated(X.E.T)
        return FrameState(site.X @ X, self.orientations[body] @ site.orientation, velocity)

    def local_velocity(self, body: int, site: Placement) -> Motion:
        return site.X.motion(self.V[body])

    def centroidal(self, top: int, parts: Iterable[Part]) -> tuple[Vec3, Vec3, Vec3]:
        """The parts' centre of mass, its velocity, and the angular momentum about it. Without mass, `top`'s origin."""
        origin, total, momentum = self.X[top].r, NO_INERTIA, NO_FORCE
        for body, inertia in parts:
            X = Transform(self.X[body].E, self.X[body].r - origin)
            total, momentum = total + inertia.back(X), momentum + X.force_back(inertia @ self.V[body])
        per_mass = where(total.mass > 0, 1 / where(total.mass > 0, total.mass, 1), 0)
        com = total.h * per_mass
        return origin + com, momentum.linear * per_mass, momentum.angular - com.cross(momentum.linear)


class Accelerating:
    """A tree in the middle of a step. The world accelerates upward in place of gravity, as an accelerometer has it."""

    def __init__(self, middle: Moving, a: Vector, gravity: Vec3) -> None:
        self.middle, upward = middle, Motion(ZERO, -(middle.mount.X.E @ gravity))
        self._motions = {WORLD: (NO_MOTION, upward)}
        self._motions |= enumerate(accelerations(middle.tree, middle.X_up, middle.v, a, upward))

    def acceleration(self, body: int, point: Vec3) -> Motion:
        """The body's angular acceleration, and the proper acceleration of its point, in the body's axes."""
        V, A = self._motions[body]
        return Motion(A.angular, point_acceleration(A, V, point))

    def needed_force(self, point: Vec3, parts: Iterable[Part], loads: Iterable[tuple[str, Force]]) -> Force:
        """What must act on these parts beside gravity and the loads on their links: Σ (I a + v ×* I v) - Σ f.

        It is in world axes, about a point of the world.
        """
        X, total = self.middle.X, NO_FORCE
        for body, inertia in parts:
            total += Transform(X[body].E, X[body].r - point).force_back(inertia.net_force(*self._motions[body]))
        for link, load in loads:
            body, X_link = self.middle.tree.frames[link]
            total -= Transform(IDENTITY, X[body].point_back(X_link.r) - point).force_back(load)
        return total

    def tendon_pull(self, point: Vec3, tendon: Tendon, ends: Container[str]) -> Force:
        """What a unit force along a spatial tendon exerts on the links `ends`, likewise."""
        pose, total = Pose(self.middle.tree, self.middle.q), NO_FORCE
        for site, base, direction in path_length(tendon.path, pose.between)[1]:
            body, X_base = pose.frame(base)
            X = X_base @ self.middle.X[body]
            on_site = Transform(X.E, X.r - point).force_back(Force.at_point(direction, pose.between(base, site).r))
            total += on_site * ((site.link in ends) - (base.link in ends))
        return total


def limit_readings(
    gaps: tuple[Scalar, Scalar], rate: Scalar, forces: tuple[Scalar, Scalar]
) -> tuple[Scalar, Scalar, Scalar]:
    """From the gaps to a lower and an upper limit, and their forces: the gap, its rate and the force where one acts."""
    at_lower, at_upper = ((gap < 0) | (force > 0) for gap, force in zip(gaps, forces, strict=True))
    gap, gap_rate = where(at_lower, gaps[0], where(at_upper, gaps[1], 0)), where(at_upper, -rate, 0)
    return gap, where(at_lower, rate, gap_rate), forces[0] + forces[1]
