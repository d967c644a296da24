"""Springs and dampers, in joints and along tendons.

Each has a length l, and the force f = -k (l - rest) - b l̇. A tendon's spring is slack over a range of lengths.

A joint has one such spring on each of its axes. For a ball joint the three lengths are the rotation vector φ from the
rest orientation to the present one. The energy ½ k |φ|² has the gradient k φ in the child's axes, since a turn across φ
leaves |φ| as it is. A floating joint also has three along its parent's axes.
"""

from collections.abc import Iterator
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, clip, is_zero, where
from torsor.dynamics.forces.parts import Forces, JointSpring
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.kinematics import Vector
from torsor.model.tree import Body, Tree
from torsor.spatial.joints import Floating, Spherical
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3


class Response(NamedTuple):
    """A force along a length, with -∂f/∂l and -∂f/∂l̇."""

    force: Scalar
    stiffness: Scalar
    damping: Scalar


def spring_forces(pose: Pose, v: Vector, forces: Forces) -> Iterator[tuple[Length, Response]]:
    """Of every joint's spring, and every tendon's spring and damper."""
    for spring in forces.springs:
        for stretch in _stretches(pose, spring):
            yield stretch, Response(-spring.stiffness * stretch.value, spring.stiffness, 0)
    for tendon in forces.tendons:
        if not (is_zero(tendon.stiffness) and is_zero(tendon.damping)):
            length, (shortest, longest) = tendon_length(pose, tendon), tendon.rest or (0, 0)
            stretch = length.value - clip(length.value, shortest, longest)
            is_slack = (length.value > shortest) & (length.value < longest)
            force = -tendon.stiffness * stretch - tendon.damping * length.rate(v)
            yield length, Response(force, where(is_slack, 0, tendon.stiffness), tendon.damping)


def energy(tree: Tree, q: Vector, forces: Forces) -> Scalar:
    """½ k (l - rest)² of them all."""
    at_rest = [response for _, response in spring_forces(Pose(tree, q), [0] * tree.nv, forces)]
    return sum(where(k > 0, force * force / (2 * k), 0) for force, k, _ in at_rest if not is_zero(k))


def _stretches(pose: Pose, spring: JointSpring) -> Iterator[Length]:
    """Each length less its rest."""
    bodies = pose.bodies_of(spring.joint)
    for body in bodies:
        rest = spring.rest[body.q_index - bodies[0].q_index :]
        if isinstance(body.mobility, Spherical):
            q = pose.q[body.q_slice]
            turn = Quaternion(Vec3(*rest[-4:-1]), rest[-1]).conjugate() @ body.mobility.orientation(q)
            yield from (Length(angle, {k: 1}) for k, angle in enumerate(turn.log(), body.v_index))
            if isinstance(body.mobility, Floating):
                yield from (Length(x - at, J) for (x, J), at in zip(translations(pose, body), rest, strict=False))
        else:
            position, J = pose.coordinate(body)
            yield Length(position - rest[0], J)


def translations(pose: Pose, body: Body) -> list[Length]:
    """Of a floating joint, along its parent's axes. Its entries of v are along the child's."""
    q = pose.q[body.q_slice]
    R = body.mobility.transform(q).E.T
    return [Length(x, dict(enumerate(row, body.v_index + 3))) for x, row in zip(q, R, strict=False)]
