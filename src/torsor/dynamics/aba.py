"""Forward dynamics by the articulated body algorithm, or through M where mimic joints or tendons rule that out."""

from torsor.compiler.scalar import Scalar, is_zero
from torsor.dynamics.factor import Factor, factor_at
from torsor.dynamics.frames import Loads
from torsor.dynamics.kinematics import Vector, parent_transforms
from torsor.dynamics.pivots import Pivots
from torsor.dynamics.rnea import armature_torques, inverse_dynamics, net_forces
from torsor.model.tree import WORLD, Tree
from torsor.spatial.inertias import Matrix6
from torsor.spatial.plucker import NO_FORCE, NO_MOTION, Force


def forward_dynamics(tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads | None = None) -> list[Scalar]:
    """a = M(q)⁻¹ (τ - V(q, v) - G(q) + Σ Jᵀ f)."""
    if not tree.heavy_tendons and not any(body.follows and not body.is_rotor for body in tree.bodies):
        return _articulated_bodies(tree, q, v, tau, external or {})
    return through_mass_matrix(tree, factor_at(tree, q), q, v, tau, external)


def through_mass_matrix(
    tree: Tree, factor: Factor, q: Vector, v: Vector, tau: Vector, external: Loads | None = None
) -> list[Scalar]:
    """Forward dynamics, given the factor of M(q)."""
    bias = inverse_dynamics(tree, q, v, [0] * tree.nv, external)
    return factor.solve([t - b for t, b in zip(tau, bias, strict=True)])


def _articulated_bodies(tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads) -> list[Scalar]:
    """The force on body i and all it carries is IA A + pA, where A = X A_parent + S a is a's part of its acceleration.

    So a body's own pA is the force that Newton-Euler finds at a = 0, and the later passes see no velocity or gravity.

    Coordinates are eliminated one at a time, so a joint with several needs no matrix inverse. A rotor adds to the U, D
    and u of the joint it drives, and passes its whole inertia to the parent. Its U is a pure couple about the joint's
    axis, and so is the same in the driven body's frame.
    """
    X_up = parent_transforms(tree, q)
    pA = net_forces(tree, X_up, v, [0] * tree.nv, external)

    IA = [body.inertia.matrix() for body in tree.bodies]
    U, D = [NO_FORCE] * tree.nv, tree.armatures()
    u = [given - taken for given, taken in zip(tau, armature_torques(tree, v, [0] * tree.nv), strict=True)]
    gain, free, pivots = list(U), list(u), Pivots(tree, X_up)
    for i, body in reversed(list(enumerate(tree.bodies))):
        I, p = IA[i], pA[i]
        for k, S in reversed(body.columns()):
            U[k], D[k], u[k] = U[k] + I @ S, D[k] + S.dot(I @ S), u[k] - S.dot(p)
            if not body.is_rotor:
                D_inverse = pivots.inverse(k, D[k])
                gain[k], free[k] = U[k] * D_inverse, u[k] * D_inverse
                I, p = _minus_outer(I, U[k], gain[k]), p + gain[k] * u[k]
        if body.parent != WORLD:
            IA[body.parent] = IA[body.parent] + I.back(X_up[i], symmetric=True)
            pA[body.parent] = pA[body.parent] + X_up[i].force_back(p)

    A, a = {WORLD: NO_MOTION}, list(free)
    for i, body in enumerate(tree.bodies):
        if not body.is_rotor:
            acceleration = X_up[i].motion(A[body.parent])
            for k, S in body.columns():
                a[k] = free[k] - acceleration.dot(gain[k])
                acceleration = acceleration + S * a[k]
            A[i] = acceleration
    return a


def _minus_outer(I: Matrix6, U: Force, gain: Force) -> Matrix6:
    """I - U Uᵀ / D, given gain = U / D.

    Along a coordinate axis one gain is exactly 1. Taking it for both its row and its column makes them exactly zero,
    which saves a sixth of the work of moving I to the parent.
    """
    rows, u, g = [list(row) for row in I.rows()], list(U), list(gain)
    for i in range(6):
        for j in range(i, 6):
            rows[i][j] = rows[j][i] = rows[i][j] - (u[j] if is_zero(g[i] - 1) else u[i] * g[j])
    return Matrix6.from_rows(rows)
