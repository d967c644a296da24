"""What MuJoCo's compiler measures on a model at qpos0. The algorithms run on floats, so nothing is compiled."""

from functools import cached_property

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

    def _actuator(self, name: str) -> Length:
        return actuator_length(self._pose, forces_of(self.model), self.model.actuator(name))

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
        J = self._dense(self._actuator(actuator))
        return 1 / mobility if (mobility := float(J @ self._inverse_mass @ J)) > _LEAST else 0.0

    def unit_acceleration(self, actuator: str) -> float:
        """‖M⁻¹ Jᵀ‖, which MuJoCo calls acc0."""
        return max(float(np.linalg.norm(self._inverse_mass @ self._dense(self._actuator(actuator)))), _LEAST)
