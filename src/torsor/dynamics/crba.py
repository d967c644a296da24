"""The mass matrix by the composite rigid body algorithm."""

from collections.abc import Sequence
from itertools import pairwise, product

from torsor.dynamics.kinematics import Matrix, Vector, parent_transforms, zeros
from torsor.dynamics.tendon_inertia import tendon_inertias
from torsor.model.tree import WORLD, Tree
from torsor.spatial.inertias import Inertia
from torsor.spatial.plucker import Transform


def composite_inertias(tree: Tree, X_up: Sequence[Transform]) -> dict[int, Inertia]:
    """Each body together with all that it carries, as one rigid body. The world's is the whole robot."""
    IC = {WORLD: tree.ground} | {i: body.inertia for i, body in enumerate(tree.bodies)}
    for i, body in reversed(list(enumerate(tree.bodies))):
        IC[body.parent] = IC[body.parent] + IC[i].back(X_up[i])
    return IC


def mass_matrix(tree: Tree, q: Vector) -> Matrix:
    """M[j][k] = Sⱼ · IC Sₖ, with the force IC Sₖ carried from its body down to each ancestor j."""
    X_up = parent_transforms(tree, q)
    IC = composite_inertias(tree, X_up)
    columns = [body.columns() for body in tree.bodies]
    M = zeros(tree.nv, tree.nv)
    for k, armature in enumerate(tree.armatures()):
        M[k][k] = armature
    for i in range(len(tree.bodies)):
        for k, S_k in columns[i]:
            F = IC[i] @ S_k
            for j, S_j in columns[i]:
                M[j][k] = M[j][k] + S_j.dot(F)
            for child, ancestor in pairwise(tree.ancestors(i)):
                F = X_up[child].force_back(F)
                for j, S_j in columns[ancestor]:
                    coupling = S_j.dot(F)
                    M[j][k] = M[j][k] + coupling
                    M[k][j] = M[k][j] + coupling  # twice on the diagonal, if a joint mimics its ancestor
    for length, armature in tendon_inertias(tree, q):
        for (j, J_j), (k, J_k) in product(length.jacobian.items(), repeat=2):
            M[j][k] = M[j][k] + J_j * J_k * armature
    return M
