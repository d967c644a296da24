"""The pose and motion of a named frame, and forces applied to one."""

from collections.abc import Mapping, Sequence

from torsor.compiler.scalar import Scalar
from torsor.dynamics.kinematics import (
    Matrix,
    Vector,
    accelerations,
    body_velocities,
    parent_transforms,
    world_transforms,
)
from torsor.model.tree import WORLD, Tree
from torsor.spatial.plucker import NO_FORCE, NO_MOTION, Force, Motion, Transform, point_acceleration
from torsor.spatial.vectors import ZERO

AXES = ("world", "local")
Loads = Mapping[str, Force]  # by frame: in world axes, about the frame's origin


def from_world(tree: Tree, X_up: Sequence[Transform], frame: str) -> Transform:
    body, X = tree.frames[frame]
    return X @ world_transforms(tree, X_up)[body]


def _in_axes(local: Motion, X_world: Transform, axes: str) -> Motion:
    return local.rotated(X_world.E.T) if axes == "world" else local


def frame_pose(tree: Tree, q: Vector, frame: str) -> Matrix:
    return from_world(tree, parent_transforms(tree, q), frame).pose()


def frame_velocity(tree: Tree, q: Vector, v: Vector, frame: str, axes: str) -> Motion:
    X_up, (body, X) = parent_transforms(tree, q), tree.frames[frame]
    return _in_axes(X.motion(body_velocities(tree, X_up, v)[body]), from_world(tree, X_up, frame), axes)


def frame_acceleration(tree: Tree, q: Vector, v: Vector, a: Vector, frame: str, axes: str) -> Motion:
    """The angular acceleration, and the classical acceleration of the frame's origin."""
    X_up, (body, X) = parent_transforms(tree, q), tree.frames[frame]
    V, A = (NO_MOTION, NO_MOTION) if body == WORLD else list(accelerations(tree, X_up, v, a))[body]
    local = Motion(A.angular, point_acceleration(A, V, X.r)).rotated(X.E)
    return _in_axes(local, from_world(tree, X_up, frame), axes)


def jacobian_dot_v(tree: Tree, q: Vector, v: Vector, frame: str, axes: str) -> Motion:
    """The rate of `frame_velocity` at a = 0. In the frame's own turning axes that is the spatial acceleration."""
    classical, V = frame_acceleration(tree, q, v, [0] * tree.nv, frame, axes), frame_velocity(tree, q, v, frame, axes)
    return classical if axes == "world" else classical - Motion(ZERO, V.angular.cross(V.linear))


def jacobian(tree: Tree, q: Vector, frame: str, axes: str) -> list[tuple[Scalar, ...]]:
    """Each joint's subspace, carried to the frame. Walking inward leaves X as the transform from the world."""
    X_up, (index, X) = parent_transforms(tree, q), tree.frames[frame]
    columns = [NO_MOTION] * tree.nv
    for i in tree.ancestors(index):
        for k, S in tree.bodies[i].columns():
            columns[k] = columns[k] + X.motion(S)
        X = X @ X_up[i]
    return list(zip(*(_in_axes(column, X, axes) for column in columns), strict=True))


def body_forces(tree: Tree, X_up: Sequence[Transform], external: Loads) -> dict[int, Force]:
    """The external force on each body, in its own frame."""
    forces = dict.fromkeys(range(WORLD, len(tree.bodies)), NO_FORCE)
    X_world = world_transforms(tree, X_up) if external else {}
    for frame, load in external.items():
        body, X = tree.frames[frame]
        turned = load.rotated(X_world[body].E)
        forces[body] = forces[body] + Force(turned.angular, ZERO) + Force.at_point(turned.linear, X.r)
    return forces
