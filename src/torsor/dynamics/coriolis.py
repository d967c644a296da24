"""The Coriolis matrix of the Christoffel symbols, by the recursion of Echeandia and Wensing (2021).

C = Σ Jᵀ (I J̇ + B J) over the bodies, where B w = (v ×* I w + w ×* I v - I (v × w)) / 2 splits v ×* I v so that
dI/dt - 2 B is skew. Summing I and B over subtrees leaves one pass down the ancestors for each column.
"""

from itertools import pairwise

from torsor.dynamics.crba import composite_inertias
from torsor.dynamics.kinematics import (
    Matrix,
    Vector,
    add_block,
    body_velocities,
    floating_armatures,
    parent_transforms,
    zeros,
)
from torsor.dynamics.tendon_inertia import refuse_tendon_inertia
from torsor.model.tree import WORLD, Tree
from torsor.spatial.inertias import Inertia, Matrix6
from torsor.spatial.plucker import Motion
from torsor.spatial.vectors import ZERO_MATRIX, Vec3


def body_factor(I: Inertia, v: Motion) -> Matrix6:
    """2 B, written out. Its last three columns are zero, since a steady translation changes no body's dynamics."""
    h, turned = I @ v, v.angular.skew() @ I.tensor - v.linear.skew() @ I.h.skew()
    return Matrix6((turned + turned.T).mirrored() - h.angular.skew(), ZERO_MATRIX, (h.linear * -2).skew(), ZERO_MATRIX)


def coriolis_matrix(tree: Tree, q: Vector, v: Vector) -> Matrix:
    refuse_tendon_inertia(tree, "the Coriolis matrix")
    X_up = parent_transforms(tree, q)
    V = body_velocities(tree, X_up, v)
    IC = composite_inertias(tree, X_up)
    BC = [body_factor(body.inertia, V[i] * (1 / 2)) for i, body in enumerate(tree.bodies)]
    columns = [[(k, S, V[i].cross(S)) for k, S in body.columns()] for i, body in enumerate(tree.bodies)]
    C = zeros(tree.nv, tree.nv)
    for k, armature in floating_armatures(tree):
        add_block(C, k + 3, k + 3, Vec3(*v[k : k + 3]).skew() * armature)
    for i, body in reversed(list(enumerate(tree.bodies))):
        for k, S_k, S_k_rate in columns[i]:
            F1, F2, F3 = IC[i] @ S_k_rate + BC[i] @ S_k, IC[i] @ S_k, BC[i].T @ S_k
            for j, S_j, _ in columns[i]:
                C[j][k] = C[j][k] + S_j.dot(F1)
            for child, ancestor in pairwise(tree.ancestors(i)):
                F1, F2, F3 = (X_up[child].force_back(F) for F in (F1, F2, F3))
                for j, S_j, S_j_rate in columns[ancestor]:
                    C[j][k] = C[j][k] + S_j.dot(F1)
                    C[k][j] = C[k][j] + S_j_rate.dot(F2) + S_j.dot(F3)
        if body.parent != WORLD:
            BC[body.parent] = BC[body.parent] + BC[i].back(X_up[i])
    return C
