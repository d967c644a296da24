"""The kernel that gives what a robot's equalities and stops need of it, at any displacement from q."""

import functools
from typing import Any

from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function
from torsor.dynamics.closures import Measure, measured
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Vector, parent_transforms, world_transforms
from torsor.model.tree import Tree
from torsor.simulation.step.robot_kernels import Skeleton
from torsor.spatial.plucker import Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

MOUNT_SIZE = 7  # a position and a quaternion


def slope_dofs(tree: Tree, measures: tuple[Measure, ...]) -> list[list[int]]:
    """For each measure, the entries of v that the kernel gives its derivatives by."""
    q = [0.0] * tree.nq
    for body in tree.bodies:
        q[body.q_slice] = body.mobility.neutral
    return [list(slopes) for _, slopes in measured(tree, q, measures)]


def _placed(
    tree: Tree, bodies: tuple[int, ...], measures: tuple[Measure, ...], q: Vector, shift: Vector, mount: Vector
) -> Any:
    q = integrate(tree, q, shift)
    X_mount = Transform.from_pose(Quaternion(Vec3(*mount[3:6]), mount[6]).matrix(), Vec3(*mount[:3]))
    X_root = world_transforms(tree, parent_transforms(tree, q))
    X = {i: X_root[i] @ X_mount for i in bodies}
    lengths = measured(tree, q, measures)
    return (
        [[X[i].E.T, X[i].r] for i in bodies],
        [X[i].motion_back(S) for i in bodies for _, S in tree.bodies[i].columns()],
        [value for value, _ in lengths],
        [slope for _, slopes in lengths for slope in slopes.values()],
    )


@functools.lru_cache(maxsize=256)
def placing_kernel(skeleton: Skeleton, bodies: tuple[int, ...], measures: tuple[Measure, ...]) -> Kernel:
    """It gives the poses and the joints' columns of these bodies, and the lengths and slopes of these measures."""
    tree = skeleton.tree
    outputs = {
        "poses": (12 * len(bodies),),
        "columns": (6 * sum(len(tree.bodies[i].mobility.S) for i in bodies),),
        "lengths": (len(measures),),
        "slopes": (sum(map(len, slope_dofs(tree, measures))),),
    }
    inputs = {"q": (tree.nq,), "shift": (tree.nv,), "mount": (MOUNT_SIZE,)}
    function = Function(functools.partial(_placed, tree, bodies, measures), inputs, outputs)
    return Kernel(function, ("placing", skeleton.digest, bodies, repr(measures)))
