"""Sums over the whole robot: centre of mass, momentum and energy."""

from collections.abc import Sequence

from torsor.compiler.scalar import Scalar, require
from torsor.core.errors import ModelError
from torsor.dynamics.crba import composite_inertias
from torsor.dynamics.kinematics import Vector, body_velocities, parent_transforms, world_transforms
from torsor.dynamics.tendon_inertia import tendon_inertias
from torsor.model.tree import WORLD, Tree
from torsor.spatial.plucker import NO_FORCE, Force, Transform
from torsor.spatial.vectors import IDENTITY, Vec3


def _center(tree: Tree, X_up: Sequence[Transform]) -> Vec3:
    whole = composite_inertias(tree, X_up)[WORLD]
    require(whole.mass > 0, "the model has no mass, and so no centre of mass", ModelError)
    return whole.com()


def center_of_mass(tree: Tree, q: Vector) -> Vec3:
    return _center(tree, parent_transforms(tree, q))


def momentum(tree: Tree, q: Vector, v: Vector) -> Force:
    """Angular momentum about the centre of mass, then linear momentum, in world axes."""
    X_up = parent_transforms(tree, q)
    V = body_velocities(tree, X_up, v)
    h = dict.fromkeys(V, NO_FORCE)
    for i, body in reversed(list(enumerate(tree.bodies))):
        h[body.parent] = h[body.parent] + X_up[i].force_back(h[i] + body.inertia @ V[i])
    return Transform(IDENTITY, _center(tree, X_up)).force(h[WORLD])


def centroidal_momentum_matrix(tree: Tree, q: Vector) -> list[tuple[Scalar, ...]]:
    """A with A v = `momentum`. Each joint gives its momentum to all that it carries, as one rigid body."""
    X_up = parent_transforms(tree, q)
    IC, X, centre = composite_inertias(tree, X_up), world_transforms(tree, X_up), _center(tree, X_up)
    columns = [NO_FORCE] * tree.nv
    for i, body in enumerate(tree.bodies):
        for k, S in body.columns():
            columns[k] = columns[k] + Transform(X[i].E, X[i].r - centre).force_back(IC[i] @ S)
    return list(zip(*columns, strict=True))


def kinetic_energy(tree: Tree, q: Vector, v: Vector) -> Scalar:
    V = body_velocities(tree, parent_transforms(tree, q), v)
    bodies = sum(V[i].dot(body.inertia @ V[i]) for i, body in enumerate(tree.bodies))
    of_tendons = [(armature, length.rate(v)) for length, armature in tendon_inertias(tree, q)]
    geared = [*zip(tree.armatures(), v, strict=True), *of_tendons]
    return (bodies + sum(armature * rate * rate for armature, rate in geared)) / 2


def potential_energy(tree: Tree, q: Vector) -> Scalar:
    """-m g · c, which is zero with the centre of mass at the world's origin."""
    return -tree.gravity.dot(composite_inertias(tree, parent_transforms(tree, q))[WORLD].h)
