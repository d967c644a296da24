"""Gravity compensation: a link is held up, at its centre of mass, by `gravcomp` times its weight."""

from collections import defaultdict

from torsor.compiler.scalar import Scalar
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Pose
from torsor.model.tree import WORLD
from torsor.spatial.plucker import NO_FORCE, Force
from torsor.spatial.vectors import Vec3


def gravcomp_torques(pose: Pose, forces: Forces) -> tuple[list[Scalar], list[Scalar]]:
    """The part that is passive, and the part that counts as the actuators' and so towards a joint's range."""
    lifts: dict[int, Force] = defaultdict(lambda: NO_FORCE)
    for link, mass, first_moment in forces.lifts:
        body, X = pose.tree.frames[link]
        up = -(pose.down(WORLD, body).E @ pose.tree.gravity)
        lifts[body] += Force((X.r * mass + X.E.T @ Vec3(*first_moment)).cross(up), up * mass)
    passive = pose.torques_on_bodies(lifts)
    driven: list[Scalar] = [0] * pose.tree.nv
    for k in forces.driven_lifts:
        passive[k], driven[k] = 0, passive[k]
    return passive, driven
