"""What a step leaves beside q and v, as the first entries of `Rig.values`. Some sensors read one as it stands."""

from torsor.compiler.notation import Span, inline
from torsor.simulation.step.world import World
from torsor.simulation.worlds.stage import Stage

# `ELAPSED` is dt if the last step's start is known, and otherwise 0. `NOTHING` is six zeros.
TIME, DT, ELAPSED, GRAVITY, NOTHING, FIRST_TORQUE = 0, 1, 2, 3, 6, 12


@inline
def put(values: Span[float], at: int, entries: tuple[float, ...]) -> int:
    """Gives the place after them."""
    for entry in entries:
        values[at], at = entry, at + 1
    return at


@inline
def write_facts(world: World, values: Span[float]) -> None:
    dt, elapsed = world.settings.dt, world.previous[0] if len(world.previous) else 0.0
    put(values, TIME, (world.steps * dt, dt, elapsed, *world.settings.gravity))
    at = FIRST_TORQUE
    for dof in world.dofs:
        at = put(values, at, (dof.tau,))
    for actuator in world.actuators:
        at = put(values, at, (actuator.force,))
    for impulse in world.joint_impulses:
        at = put(values, at, (impulse,))


class Facts:
    """Where `write_facts` puts each."""

    def __init__(self, stage: Stage) -> None:
        self._robots, self._forces = stage.robots, FIRST_TORQUE + stage.sizes["dof"]
        self._impulses = self._forces + stage.sizes["actuator"]
        self.count = self._impulses + stage.sizes["impulse"]

    def torque(self, dof: int) -> int:
        return FIRST_TORQUE + dof

    def force(self, robot: int, actuator: int) -> int:
        return self._forces + self._robots[robot].parts["actuator"].start + actuator

    def impulse(self, slot: int) -> int:
        return self._impulses + slot
