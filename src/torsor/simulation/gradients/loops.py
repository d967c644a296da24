"""A stand-in for the iteration that closes a mechanism's loops at the end of a step.

Its passes are recorded, and their derivative converges as they do. But it makes none where the loops are closed
already, as those of a linkage at rest are, though it would undo any change that opened them.
"""

from torsor.compiler.adjoint.marks import ambient, value_of, with_value
from torsor.compiler.notation import Shared, Span, procedure
from torsor.simulation.gradients.work import Work
from torsor.simulation.step.mechanisms import closing
from torsor.simulation.step.mechanisms.records import Mechanism
from torsor.simulation.step.world import World
from torsor.spatial.vectors import Vec3


@procedure
def mend(world: World, mechanism: Mechanism, z: Span[Vec3], is_velocity: Shared[bool]) -> None:
    if closing._least_motion(world, mechanism, z, is_velocity) > closing._ROUNDING * closing._ROUNDING:
        closing._mend(world, mechanism, z, is_velocity)
        return
    before = ambient(Work, world).solved
    before.resize(mechanism.end_triple)
    for k in range(mechanism.first_triple, mechanism.end_triple):
        before[k] = value_of(z[k])
    closing._project_at_end(world, mechanism, z, is_velocity)
    for k in range(mechanism.first_triple, mechanism.end_triple):
        z[k] = with_value(z[k], before[k])
