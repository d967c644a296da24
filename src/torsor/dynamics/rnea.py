"""Inverse dynamics by the recursive Newton-Euler algorithm."""

from collections.abc import Iterator, Sequence

from torsor.compiler.scalar import Scalar
from torsor.dynamics.forces.pose import with_forces_along
from torsor.dynamics.frames import Loads, body_forces
from torsor.dynamics.kinematics import (
    Vector,
    accelerations,
    armature_accelerations,
    parent_transforms,
    upward_acceleration,
)
from torsor.dynamics.tendon_inertia import inertial_forces
from torsor.model.tree import WORLD, Tree
from torsor.spatial.plucker import NO_FORCE, Force, Transform
from torsor.spatial.vectors import ZERO


def net_forces(tree: Tree, X_up: list[Transform], v: Vector, a: Vector, external: Loads) -> dict[int, Force]:
    """What each body's joints together must exert on it, in its own frame."""
    applied = body_forces(tree, X_up, external)
    f = {WORLD: NO_FORCE}
    for i, (V, A) in enumerate(accelerations(tree, X_up, v, a, upward_acceleration(tree))):
        f[i] = tree.bodies[i].inertia.net_force(V, A) - applied[i]
    return f


def joint_forces(tree: Tree, q: Vector, v: Vector, a: Vector, external: Loads | None) -> Iterator[tuple[int, Force]]:
    """Each body, from the leaves inward, and the force that its joint exerts on it, in its own frame."""
    X_up = parent_transforms(tree, q)
    f = net_forces(tree, X_up, v, a, external or {})
    for i, body in reversed(list(enumerate(tree.bodies))):
        yield i, f[i]
        f[body.parent] = f[body.parent] + X_up[i].force_back(f[i])


def armature_torques(tree: Tree, v: Vector, a: Vector) -> list[Scalar]:
    each = zip(tree.armatures(), armature_accelerations(tree, v, a), strict=True)
    return [armature * rate for armature, rate in each]


def inverse_dynamics(tree: Tree, q: Vector, v: Vector, a: Vector, external: Loads | None = None) -> list[Scalar]:
    """τ = M(q) a + V(q, v) + G(q) - Σ Jᵀ f."""
    tau = armature_torques(tree, v, a)
    for i, f in joint_forces(tree, q, v, a, external):
        for k, S in tree.bodies[i].columns():
            tau[k] = tau[k] + S.dot(f)
    return with_forces_along(tau, inertial_forces(tree, q, v, a))


def joint_loads(tree: Tree, q: Vector, v: Vector, a: Vector, external: Loads | None = None) -> Sequence[Force]:
    """The force on each link but the root from its joint, for a tree in which each is a body."""
    f = dict(joint_forces(tree, q, v, a, external))
    return [f[frame.body] for frame in list(tree.frames.values())[1:]]


def coriolis_forces(tree: Tree, q: Vector, v: Vector) -> list[Scalar]:
    return inverse_dynamics(tree._replace(gravity=ZERO), q, v, [0] * tree.nv)


def gravity_forces(tree: Tree, q: Vector) -> list[Scalar]:
    return inverse_dynamics(tree, q, [0] * tree.nv, [0] * tree.nv)
