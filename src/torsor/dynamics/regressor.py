"""The matrix Y with Y(q, v, a) π = τ, for the inertial parameters π."""

from torsor.dynamics.kinematics import (
    Matrix,
    Vector,
    accelerations,
    armature_accelerations,
    parent_transforms,
    upward_acceleration,
    zeros,
)
from torsor.dynamics.tendon_inertia import refuse_tendon_inertia
from torsor.model.tree import WORLD, Tree
from torsor.spatial.inertias import PARAMETER_NAMES, Inertia
from torsor.spatial.plucker import NO_MOTION, Motion

_COUNT = len(PARAMETER_NAMES)
_UNIT_BODIES = [Inertia.from_parameters([int(i == k) for i in range(_COUNT)]) for k in range(_COUNT)]


def regressor(tree: Tree, q: Vector, v: Vector, a: Vector) -> Matrix:
    """A body's force is linear in its parameters, and reaches τ through the body's Jacobian."""
    refuse_tendon_inertia(tree, "the regressor")
    X_up, (rigid, geared) = parent_transforms(tree, q), tree.parameter_owners()
    first_column = {i: _COUNT * place for place, i in enumerate(rigid)}
    Y = zeros(tree.nv, _COUNT * len(rigid) + len(geared))
    J: dict[int, dict[int, Motion]] = {WORLD: {}}
    for i, (V, A) in enumerate(accelerations(tree, X_up, v, a, upward_acceleration(tree))):
        J[i] = {k: X_up[i].motion(S) for k, S in J[tree.bodies[i].parent].items()}
        for k, S in tree.bodies[i].columns():
            J[i][k] = J[i].get(k, NO_MOTION) + S
        if i in first_column:
            forces = [unit.net_force(V, A) for unit in _UNIT_BODIES]
            for k, S in J[i].items():
                Y[k][first_column[i] : first_column[i] + _COUNT] = map(S.dot, forces)
    resisted = armature_accelerations(tree, v, a)
    for column, i in enumerate(geared, start=_COUNT * len(rigid)):
        for k, _ in tree.bodies[i].columns():
            Y[k][column] = tree.bodies[i].ratio * tree.bodies[i].ratio * resisted[k]
    return Y
