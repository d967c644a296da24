"""What loops, couplings and limits measure of a configuration, over any scalar."""

from collections.abc import Sequence

from torsor.compiler.scalar import Scalar, where
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.kinematics import Vector
from torsor.model.tendons import Tendon
from torsor.model.tree import Tree
from torsor.spatial.joints import Spherical
from torsor.spatial.orientations import quaternion_of
from torsor.spatial.vectors import Mat3, Vec3

Measure = str | Tendon  # a joint by its name, or a tendon


def measured(tree: Tree, q: Vector, measures: Sequence[Measure]) -> list[Length]:
    """A tendon's length, the position of a joint with one axis, or a ball joint's angle from neutral."""
    pose = Pose(tree, q)
    return [tendon_length(pose, each) if isinstance(each, Tendon) else _joint_length(pose, each) for each in measures]


def _joint_length(pose: Pose, joint: str) -> Length:
    (body,) = pose.bodies_of(joint)
    if not isinstance(body.mobility, Spherical):
        return pose.coordinate(body)
    turn = body.mobility.orientation(pose.q[body.q_slice]).log()
    axis = turn * where(turn.norm() > 0, 1 / where(turn.norm() > 0, turn.norm(), 1), 0)
    return Length(turn.norm(), dict(enumerate(axis, body.v_index)))


def polynomial_at(coefficients: Sequence[Scalar], x: Scalar) -> tuple[Scalar, Scalar]:
    """Its value and its slope, by Horner's rule. The constant term comes first."""
    value, slope = 0, 0
    for coefficient in reversed(coefficients):
        value, slope = value * x + coefficient, slope * x + value
    return value, slope


def turn_between(R_a: Mat3, R_b: Mat3) -> Vec3:
    """2 sin(θ/2) times the axis of the shorter turn from b's axes to a's, in the world's."""
    return quaternion_of(R_a @ R_b.T).vector * 2
