"""A spring from a point of a body or a link to the pointer.

With m the mass that the point seems to have, the force is m (ω² (target - p) - 2 ω ṗ): critically damped, and as quick
for a heavy body as for a light one. Under gravity alone a body hangs g / ω² below the pointer, which is 2.5 cm.
"""

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.simulation import Simulation
from torsor.simulation.setup import BodySetup
from torsor.view.commands import Drag, checked_index
from torsor.view.mechanics import Mechanics, point_motion

_FREQUENCY = 20.0  # ω, in rad/s
_LARGEST_PHASE = 0.1  # ω times the time for which the force is held. From about 0.3 a light body would be thrown about
_SPIN_DECAY = 0.25  # times ω. The spring alone would let a free body spin for ever about the point that it hangs from
_HELD_SECONDS = 4e-3  # working it out takes far longer than a step


class Pull:
    def __init__(self, simulation: Simulation, mechanics: Mechanics, names: list[str], drag: Drag) -> None:
        owner = mechanics.owners[checked_index("body or link", drag.frame, len(names))]
        if owner is None or not mechanics.movable[drag.frame]:
            raise TorsorError(f"{names[drag.frame]!r} is fixed or kinematic, so it cannot be pulled")
        self._simulation, self._owner, self._name, self.drag = simulation, owner, names[drag.frame], drag
        self._steps, self._steps_left = max(1, int(_HELD_SECONDS / simulation.scene.dt)), 0  # of holding a force
        self._frequency = min(_FREQUENCY, _LARGEST_PHASE / (self._steps * simulation.scene.dt))
        self.force: Array = np.zeros(3)
        # `set_force` replaces the force and the torque that the scene gave a body.
        setup = owner.setup
        self._own = (setup.force, setup.torque) if isinstance(setup, BodySetup) else (np.zeros(3), np.zeros(3))
        self._heaviest = 10 * (setup.mass if isinstance(setup, BodySetup) else setup.model.mass) or 1.0

    def prepare(self, steps: int) -> int:
        """Set the force if it is due, and give how many of these steps are now to be taken with it."""
        if not self._steps_left:
            self._apply()
            self._steps_left = self._steps
        steps = min(steps, self._steps_left)
        self._steps_left -= steps
        return steps

    def _apply(self) -> None:
        omega, simulation = self._frequency, self._simulation
        motion = point_motion(self._owner, np.array(self.drag.point), simulation.q, simulation.v)
        mass = 1 / max(motion.mobility, 1 / self._heaviest)  # a point on a joint's axis seems infinitely heavy
        self.force = mass * omega * (omega * (self.drag.target - motion.position) - 2 * motion.velocity)
        torque = np.cross(motion.lever, self.force) - _SPIN_DECAY * omega * motion.spin
        simulation.set_force(self._name, self._own[0] + self.force, torque=self._own[1] + torque)

    def release(self) -> None:
        self._simulation.set_force(self._name, self._own[0], torque=self._own[1])
