"""What MuJoCo's compiler measures on a model at qpos0. The algorithms run on floats, so nothing is compiled."""

from functools import cache, cached_property

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import SingularError
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.forces.parts import forces_of
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.model import Model

_LEAST = 1e-15  # of a divisor


class Calibration:
    """Of a model that has its masses and its transmissions, and need not have its gains."""

    def __init__(self, model: Model) -> None:
        self.model, self._q = model, model.initial_configuration()
        self.length_range = cache(self._length_range)

    @cached_property
    def _pose(self) -> Pose:
        return Pose(self.model._tree, self._q.tolist())

    @cached_property
    def _inverse_mass(self) -> Array:
        try:
            return np.linalg.inv(np.array(mass_matrix(self.model._tree, self._q.tolist()), float))
        except np.linalg.LinAlgError:
            raise SingularError("its gains depend on the mass matrix, and some joint moves no mass") from None

    def _dense(self, length: Length) -> Array:
        return np.array([length.jacobian.get(k, 0) for k in range(self.model.nv)], float)

    def _actuator(self, name: str, pose: Pose) -> Length:
        return actuator_length(pose, forces_of(self.model), self.model.actuator(name))

    def start(self, kind: str, name: str) -> float:
        """A "joint"'s position or a "tendon"'s length."""
        if kind == "joint":
            return float(self._q[self.model.q_index(name).start])
        return float(tendon_length(self._pose, self.model.tendon(name)).value)

    def joint_mass(self, name: str) -> float:
        """What a joint feels with all others free, as the harmonic mean over its coordinates."""
        return 1 / max(float(np.diag(self._inverse_mass)[self.model.v_index(name)].mean()), _LEAST)

    def reflected_mass(self, actuator: str) -> float:
        """(J M⁻¹ Jᵀ)⁻¹."""
        J = self._dense(self._actuator(actuator, self._pose))
        return 1 / mobility if (mobility := float(J @ self._inverse_mass @ J)) > _LEAST else 0.0

    def unit_acceleration(self, actuator: str) -> float:
        """‖M⁻¹ Jᵀ‖, which MuJoCo calls acc0."""
        return max(
            float(np.linalg.norm(self._inverse_mass @ self._dense(self._actuator(actuator, self._pose)))), _LEAST
        )

    def _length_range(self, actuator: str) -> tuple[float, float]:
        """The least and the greatest length that can be reached from qpos0 by the joints of one axis."""
        from scipy.optimize import minimize

        model, moving = self.model, self._actuator(actuator, self._pose).jacobian
        joints = [
            name
            for name in model.joint_names
            if model.v_index(name).start in moving and len(self._q[model.q_index(name)]) == 1
        ]
        in_q, in_v = ([index(name).start for name in joints] for index in (model.q_index, model.v_index))
        bounds = np.column_stack([model.lower_limits[in_q], model.upper_limits[in_q]])

        def signed_length(positions: Array, sign: int) -> tuple[float, Array]:
            (q := self._q.copy())[in_q] = positions
            length = self._actuator(actuator, Pose(model._tree, q.tolist()))
            return sign * float(length.value), sign * self._dense(length)[in_v]

        def extreme(sign: int) -> float:
            """It is also sought from the middle of the limits, since qpos0 may be where the length is stationary."""
            middle = np.nan_to_num(np.where(np.isfinite(bounds), bounds, np.nan).mean(axis=1))
            starts = (np.clip(self._q[in_q], *bounds.T), middle) if joints else ()
            found = [
                minimize(signed_length, start, (sign,), jac=True, bounds=bounds, tol=1e-12).fun for start in starts
            ]
            return sign * float(min(found, default=0.0))

        return extreme(1), extreme(-1)
