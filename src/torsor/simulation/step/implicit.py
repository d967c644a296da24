"""When in a step a spring or a damper acts, so that it adds no damping of its own and is stable however stiff it is.

Take a force f(l, l̇) along a length with the row J, with the stiffness k = -∂f/∂l and the damping b = -∂f/∂l̇. It is
evaluated at mid-step, at q + v dt/2 and v. The implicit midpoint rule then makes it linear in the step's Δv:

    f = f_mid - (b/2 + k dt/4) J Δv.

That is of second order, and a linear spring keeps its energy exactly. But a motion that is too quick for the step
rings on, and feeds on every error. So three terms are added as the force gets stiff for the inertia that it moves:

1. The weights ½ and ¼ rise to 1 and 0.7. That takes no energy from a spring. It is needed because positions advance by
   the end velocity while a contact closes, and a stiff spring is then stable only with a weight above ½.
2. A *filter*, -c k dt J (2 Δv₋₁ - Δv₋₂), of the changes in the last two steps. A motion of the frequency ω loses
   c (ω dt)⁶ / 2 of its amplitude in a step. So a light foot's own rattle dies, and the slow bounce of the body on the
   same spring does not.
3. A *lead*, -θ k dt J v, which is a damper, and at θ = ½ gives the implicit Euler rule. It sets in only where ω dt > 5
   even with the whole limb as the inertia, and lets such a servo settle within a few steps.

The first two act as an armature of about k dt²/2, and the third as a damper. A step that is split keeps those of the
scene's own step: changing the armature while the spring swings would pump energy into it, as one does on a swing.
"""

from collections.abc import Sequence
from typing import NamedTuple

from torsor.compiler.notation import by_width
from torsor.compiler.scalar import Scalar, is_zero, maximum, minimum
from torsor.dynamics.factor import Elimination, root_first
from torsor.dynamics.forces.pose import Length, Sparse
from torsor.dynamics.forces.springs import Response
from torsor.dynamics.kinematics import Matrix
from torsor.model.tree import Tree
from torsor.simulation.step.world import Dof

_STIFF = 0.25  # (ω dt)² at which the weight and the filter are half way. A chain zigzags at 10 to 40 times its own
_STIFF_WEIGHT = 0.7  # less the filter's 3 c at the highest frequency, it must exceed ½
_FILTER = 0.04  # c. At 10 Hz in steps of 5 ms, it takes at most 0.4% of the amplitude in a second
_UNRESOLVED = 120.0  # (ω dt)² at which the lead is full. It falls with the fourth power of that
_LEAST_INERTIA = by_width(1e-14, 1e-9)  # of M's trace. A joint that moves less has wholly implicit forces
_NO_INERTIA = by_width(1e-100, 1e-20)  # in its place, for a robot that has none at all


class Linearized(NamedTuple):
    """f = force - slope J Δv."""

    jacobian: Sparse
    force: Scalar
    slope: Scalar


class Linearizer:
    """For one step of one robot.

    How stiff a force is, is judged by the pivots of M: the inertia that each joint meets with all beyond it free. In a
    chain that is far less than its entry of M, and is what the quickest motions meet.
    """

    def __init__(self, tree: Tree, M: Matrix, dofs: Sequence[Dof], dt: Scalar, usual_dt: Scalar) -> None:
        least = sum(M[k][k] for k in range(tree.nv)) * _LEAST_INERTIA + _NO_INERTIA
        self._of_pivots = Elimination(M, root_first(tree), lambda _, pivot: 1 / maximum(pivot, least)).D_inverse
        self._of_limbs = [1 / maximum(M[k][k], least) for k in range(tree.nv)]
        self._v, self._filtered = [dof.v for dof in dofs], [2 * dof.change - dof.earlier_change for dof in dofs]
        self._dt, self._usual_dt = dt, usual_dt
        self._of_stiffness = (_STIFF_WEIGHT - 1 / 4 + _FILTER) * (usual_dt * usual_dt / dt) - _FILTER * dt

    def steps_inertia(self, k: int) -> Scalar:
        """The torque that changes a joint's velocity by 1 in the step, if its limb moves as one."""
        return 1 / (self._of_limbs[k] * self._dt)

    def __call__(self, length: Length, response: Response) -> Linearized:
        """The response's stiffness and damping must not be negative."""
        J, (force, stiffness, damping), dt, usual_dt = length.jacobian, response, self._dt, self._usual_dt
        if not J or (is_zero(stiffness) and is_zero(damping)):
            return Linearized(J, force, 0)
        mobility, slope = sum(entry * entry * self._of_pivots[k] for k, entry in J.items()), 0
        if not is_zero(damping):
            slope = damping * (1 - 1 / (2 + damping * mobility * (4 * dt)))
        if not is_zero(stiffness):
            spring = stiffness * (usual_dt * usual_dt)
            stiff = 1 - 1 / (1 + _squared(spring * mobility * (1 / _STIFF)))
            of_limb = sum(entry * entry * self._of_limbs[k] for k, entry in J.items())
            lead = _squared(_squared(minimum(spring * of_limb * (1 / _UNRESOLVED), 1))) * (usual_dt / 2)
            shift = lead * length.rate(self._v) + stiff * (_FILTER * dt) * length.rate(self._filtered)
            force, slope = (
                force - stiffness * shift,
                slope + stiffness * (dt / 4 + stiff * self._of_stiffness + lead / 2),
            )
        return Linearized(J, force, slope)


def _squared(x: Scalar) -> Scalar:
    return x * x
