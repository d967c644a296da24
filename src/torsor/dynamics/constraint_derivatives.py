"""Exact derivatives of the dynamics with frames held.

a and the forces f solve τ(q, v, a, f) = τ and c(q, v, a) = 0, where τ(...) is inverse dynamics and c the held rows of
the frames' accelerations. Differentiating both,

    ⎡M  -Jᵀ⎤ ⎡da⎤   ⎡dτ - ∂τ/∂q dq - ∂τ/∂v dv⎤
    ⎣J   0 ⎦ ⎣df⎦ = ⎣   - ∂c/∂q dq - ∂c/∂v dv⎦

One function here gives the inverse of the matrix, and the other the right side. On arrays BLAS multiplies them.
"""

from torsor.dynamics.constraints import ROWS, Contacts, Held, dot
from torsor.dynamics.derivatives import frame_acceleration_derivatives, inverse_dynamics_derivatives
from torsor.dynamics.frames import Loads
from torsor.dynamics.kinematics import Matrix, Vector, zeros
from torsor.model.tree import Tree


def solution_and_inverse(
    tree: Tree, q: Vector, v: Vector, tau: Vector, contacts: Contacts
) -> tuple[Vector, Matrix, Matrix]:
    """a, the forces, and the inverse, with six rows for each frame's force. With K = J M⁻¹ Jᵀ and P = K⁻¹ J M⁻¹, it is

    ⎡M⁻¹ - M⁻¹ Jᵀ P   Pᵀ ⎤
    ⎣     -P          K⁻¹⎦
    """
    held = Held(tree, q, contacts)
    a, forces = held.dynamics(v, tau)
    K_factor, W = held.K_factor(), held.factor.inverse()
    responses = [[response[k] for response in held.responses] for k in range(tree.nv)]  # M⁻¹ Jᵀ
    P_transposed = [K_factor.solve(row) for row in responses]
    for i in range(tree.nv):
        for j in range(i + 1):
            W[i][j] = W[j][i] = W[i][j] - dot(responses[i], P_transposed[j])
    of_a = [[*left, *right] for left, right in zip(W, P_transposed, strict=True)]
    of_forces = zeros(6 * len(contacts), tree.nv + len(held.places))
    for place, ((index, row), K_inverse) in enumerate(zip(held.places, K_factor.inverse(), strict=True)):
        of_forces[6 * index + row] = [*(-column[place] for column in P_transposed), *K_inverse]
    return a, forces, of_a + of_forces


def right_side(tree: Tree, q: Vector, v: Vector, a: Vector, contacts: Contacts, forces: Loads | None = None) -> Matrix:
    """Its columns are by q, then by v."""
    by_q, by_v, _ = inverse_dynamics_derivatives(tree, q, v, a, forces)
    for frame, kind in contacts:
        frame_by_q, frame_by_v = frame_acceleration_derivatives(tree, q, v, a, frame)
        by_q += [frame_by_q[row] for row in ROWS[kind]]
        by_v += [frame_by_v[row] for row in ROWS[kind]]
    return [[-x for x in (*left, *right)] for left, right in zip(by_q, by_v, strict=True)]
