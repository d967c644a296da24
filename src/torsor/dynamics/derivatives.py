"""Exact derivatives of the dynamics, by the recursion of Singh, Russell and Wensing (2022). dq is along `integrate`.

All of a subtree is expressed in one frame, that of its root, so the pass over ancestors takes only dot products. With
Ψ̇ = v × S and Ψ̈ = a × S + v × Ψ̇ from the parent's motion, W = Ψ̇ + Ṡ, the subtree's inertia IC, force f and doubled
Coriolis factor BC, and j at or above i:

    ∂τᵢ/∂qⱼ = Sᵢ · (IC Ψ̈ⱼ + BC Ψ̇ⱼ)        ∂τⱼ/∂qᵢ = Sⱼ · (IC Ψ̈ᵢ + BC Ψ̇ᵢ + Sᵢ ×* f)
    ∂τᵢ/∂vⱼ = Sᵢ · (IC Wⱼ + BC Sⱼ)         ∂τⱼ/∂vᵢ = Sⱼ · (IC Wᵢ + BC Sᵢ)
    ∂τᵢ/∂aⱼ = Sᵢ · IC Sⱼ = ∂τⱼ/∂aᵢ

An external force is part of f, as if it turned with its body. It keeps its direction in the world instead, so with the
columns Jᵢ of its frame's Jacobian, and their angular parts ωᵢ, ∂τᵢ/∂qⱼ gains Jᵢ · (ωⱼ × n, ωⱼ × f).
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.scalar import Scalar
from torsor.compiler.tape import Tape
from torsor.dynamics.aba import through_mass_matrix
from torsor.dynamics.coriolis import body_factor
from torsor.dynamics.factor import Factor, factor_at
from torsor.dynamics.frames import Loads, body_forces, jacobian
from torsor.dynamics.kinematics import (
    Matrix,
    Vector,
    add_block,
    floating_armatures,
    parent_transforms,
    upward_acceleration,
    zeros,
)
from torsor.dynamics.tendon_inertia import refuse_tendon_inertia
from torsor.model.tree import WORLD, Tree
from torsor.spatial.joints import Floating, Spherical
from torsor.spatial.plucker import NO_FORCE, NO_MOTION, NO_TRANSFORM, Motion, Transform, point_acceleration
from torsor.spatial.vectors import ZERO, Vec3

Matrices = np.ndarray[Any, Any]  # of floats with batch axes, or of any scalar without


class _Column(NamedTuple):
    k: int
    S: Motion
    rate: Motion  # Ψ̇
    acceleration: Motion  # Ψ̈
    W: Motion


class _Moving(NamedTuple):
    """A body, in the frame of its subtree's root."""

    X: Transform  # from that frame to the body's own
    V: Motion
    A: Motion  # with the upward acceleration that stands for gravity
    columns: list[_Column]


def _outward(tree: Tree, X_up: list[Transform], v: Vector, a: Vector) -> Iterator[_Moving]:
    X, V, A = dict[int, Transform](), dict[int, Motion](), dict[int, Motion]()
    for i, body in enumerate(tree.bodies):
        if body.parent == WORLD:
            X[i], V_parent, A_parent = NO_TRANSFORM, NO_MOTION, X_up[i].motion(upward_acceleration(tree))
        else:
            X[i], V_parent, A_parent = X_up[i] @ X[body.parent], V[body.parent], A[body.parent]
        own = [(k, X[i].motion_back(S)) for k, S in body.columns()]
        rates = [V_parent.cross(S) for _, S in own]
        relative = sum((S * v[k] for k, S in own), NO_MOTION)
        V[i] = V_parent + relative
        A[i] = sum((S * a[k] + rate * v[k] for (k, S), rate in zip(own, rates, strict=True)), A_parent)
        turning = relative if len(own) > 1 else NO_MOTION  # a single axis does not turn itself
        columns = [
            _Column(k, S, rate, A_parent.cross(S) + V_parent.cross(rate), rate + rate + turning.cross(S))
            for (k, S), rate in zip(own, rates, strict=True)
        ]
        yield _Moving(X[i], V[i], A[i], columns)


def inverse_dynamics_derivatives(
    tree: Tree, q: Vector, v: Vector, a: Vector, external: Loads | None = None
) -> tuple[Matrix, Matrix, Matrix]:
    """∂τ/∂q, ∂τ/∂v and ∂τ/∂a."""
    refuse_tendon_inertia(tree, "the derivatives of the dynamics")
    X_up = parent_transforms(tree, q)
    applied = body_forces(tree, X_up, external or {})
    IC, BC, f, columns = [], [], [], []
    for i, (X, V, A, own_columns) in enumerate(_outward(tree, X_up, v, a)):
        columns.append(own_columns)
        IC.append(tree.bodies[i].inertia.back(X))
        BC.append(body_factor(IC[i], V))
        f.append(IC[i].net_force(V, A) - X.force_back(applied[i]))

    dq, dv, da = (zeros(tree.nv, tree.nv) for _ in range(3))
    for k, armature in enumerate(tree.armatures()):
        da[k][k] = armature
    for k, armature in floating_armatures(tree):  # their ω × v
        add_block(dv, k + 3, k, Vec3(*v[k + 3 : k + 6]).skew() * -armature)
        add_block(dv, k + 3, k + 3, Vec3(*v[k : k + 3]).skew() * armature)
    for i, body in reversed(list(enumerate(tree.bodies))):
        for own_column in columns[i]:
            k, S = own_column.k, own_column.S
            by_inertia, by_factor = IC[i] @ S, BC[i].T @ S
            by_q = IC[i] @ own_column.acceleration + BC[i] @ own_column.rate + S.cross_force(f[i])
            by_v = IC[i] @ own_column.W + BC[i] @ S
            for ancestor in tree.ancestors(i):
                for j in columns[ancestor]:
                    dq[k][j.k] = dq[k][j.k] + j.acceleration.dot(by_inertia) + j.rate.dot(by_factor)
                    dv[k][j.k] = dv[k][j.k] + j.W.dot(by_inertia) + j.S.dot(by_factor)
                    coupling = j.S.dot(by_inertia if j.k <= k or ancestor != i else NO_FORCE)
                    da[k][j.k] = da[k][j.k] + coupling
                    if ancestor != i or j.k < k:
                        da[j.k][k] = da[j.k][k] + coupling
                    if ancestor != i:
                        dq[j.k][k], dv[j.k][k] = dq[j.k][k] + j.S.dot(by_q), dv[j.k][k] + j.S.dot(by_v)
        if (parent := body.parent) != WORLD:
            IC[parent], BC[parent], f[parent] = IC[parent] + IC[i], BC[parent] + BC[i], f[parent] + f[i]
    _keep_directions(tree, q, external or {}, dq)
    return dq, dv, da


def _keep_directions(tree: Tree, q: Vector, external: Loads, dq: Matrix) -> None:
    """Add to ∂τ/∂q what comes of external forces not turning with their bodies."""
    for frame, load in external.items():
        J = [Motion.of(column) for column in zip(*jacobian(tree, q, frame, "world"), strict=True)]
        support = sorted({k for i in tree.ancestors(tree.frames[frame].body) for k, _ in tree.bodies[i].columns()})
        for j in support:
            turned = Motion(J[j].angular, ZERO).cross_force(load)
            for k in support:
                dq[k][j] = dq[k][j] + J[k].dot(turned)


def frame_acceleration_derivatives(tree: Tree, q: Vector, v: Vector, a: Vector, frame: str) -> tuple[Matrix, Matrix]:
    """Of `frame_acceleration` in world axes, by q and by v.

    As the body sees them, qⱼ changes its velocity V by Ψ̇ⱼ and its acceleration by Ψ̈ⱼ - V × Ψ̇ⱼ, and vⱼ changes them by
    Sⱼ and Wⱼ - V × Sⱼ. qⱼ also turns the body's axes.
    """
    X_up, (body, X_frame) = parent_transforms(tree, q), tree.frames[frame]
    by_q, by_v = [NO_MOTION] * tree.nv, [NO_MOTION] * tree.nv
    if path := tree.ancestors(body):
        moving = list(_outward(tree, X_up, v, a))
        X, V, A, _ = moving[body]
        origin, to_world = X.point_back(X_frame.r), X_up[path[-1]].E.T
        classical = Motion(A.angular, point_acceleration(A, V, origin))

        def change(dV: Motion, dA: Motion) -> Motion:
            sweep = dV.angular.cross(V.at_point(origin)) + V.angular.cross(dV.at_point(origin))
            return Motion(dA.angular, dA.at_point(origin) + sweep)

        for j in (column for i in path for column in moving[i].columns):
            turn = Motion(j.S.angular, ZERO).cross(classical)
            by_q[j.k] = by_q[j.k] + (change(j.rate, j.acceleration - V.cross(j.rate)) + turn).rotated(to_world)
            by_v[j.k] = by_v[j.k] + change(j.S, j.W - V.cross(j.S)).rotated(to_world)
    return _rows(by_q), _rows(by_v)


def _rows(columns: list[Motion]) -> Matrix:
    entries = [list(column) for column in columns]
    return [[column[row] for column in entries] for row in range(6)]


def _factor_and_slopes(
    tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads | None
) -> tuple[Factor, Matrix, Matrix]:
    """M's factor, and -∂τ/∂q and -∂τ/∂v at the acceleration that τ gives. M⁻¹ times those is ∂a/∂q and ∂a/∂v."""
    factor = factor_at(tree, q)
    a = through_mass_matrix(tree, factor, q, v, tau, external)
    dq, dv, _ = inverse_dynamics_derivatives(tree, q, v, a, external)
    return factor, [[-x for x in row] for row in dq], [[-x for x in row] for row in dv]


def forward_dynamics_derivatives(
    tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads | None = None
) -> tuple[Matrix, Matrix, Matrix]:
    """∂a/∂q, ∂a/∂v and M⁻¹. Solving for each column along the tree takes a third of a product with M⁻¹."""
    factor, *slopes = _factor_and_slopes(tree, q, v, tau, external)
    dq, dv = (_transposed([factor.solve(column) for column in _transposed(each)]) for each in slopes)
    return dq, dv, factor.inverse()


def forward_factors(
    tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads | None = None
) -> tuple[Matrix, Matrix, Matrix]:
    """The same before its two products with M⁻¹, which a large robot leaves to BLAS."""
    factor, dq, dv = _factor_and_slopes(tree, q, v, tau, external)
    return dq, dv, factor.inverse()


def _transposed(matrix: Matrix) -> Matrix:
    return [list(column) for column in zip(*matrix, strict=True)]


@functools.cache
def _step_slopes(floating: bool) -> Tape:
    """For a joint with a quaternion: how the end of a step by w moves with (δq, δw). That does not depend on q."""
    joint = (Floating if floating else Spherical)("a joint")
    size = len(joint.S)

    def miss(w: Vector, change: Vector) -> Vector:
        start = joint.integrate(joint.neutral, change[:size])
        moved = joint.integrate(start, [x + dx for x, dx in zip(w, change[size:], strict=True)])
        return joint.difference(joint.integrate(joint.neutral, w), moved)

    return Tape.of(lambda w, change: [miss(w, change)], [size, 2 * size]).derivative(1)


def step_derivatives(tree: Tree, v: Vector, a: Vector, dt: Scalar) -> tuple[Matrix, Matrix]:
    """∂q′/∂q and ∂q′/∂v′, of q′ = integrate(q, v′ dt) with v′ = v + a dt."""
    by_q, by_v = zeros(tree.nv, tree.nv), zeros(tree.nv, tree.nv)
    for body in (body for body in tree.bodies if not body.follows):
        own, slopes = range(tree.nv)[body.v_slice], [1, 1]
        if isinstance(body.mobility, Spherical):
            (slopes,) = _step_slopes(isinstance(body.mobility, Floating)).replay(
                [[(v[k] + a[k] * dt) * dt for k in own], [0] * 2 * len(own)]
            )
        for row, k in enumerate(own):
            line = slopes[2 * len(own) * row :][: 2 * len(own)]
            by_q[k][body.v_slice], by_v[k][body.v_slice] = line[: len(own)], [x * dt for x in line[len(own) :]]
    return by_q, by_v
