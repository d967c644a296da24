"""Whether a substep is too long for the bend in a mechanism's path.

A linkage that only just misses a singular pose, as a parallelogram does whose sides differ a little, turns a sharp
corner there. Its joints may move slowly, and the direction that its equalities allow still turns by a great angle.

The velocity z is turned into that direction twice, at mid-step and at the end. For a change Δz the angle is about
φ = ‖Δz‖ / ‖z‖, and the step errs by φ³ of the energy, or by φ² if only one of the two is great. A sharp bend
splits the step, and `drift.py` takes out the error of a slight one.
"""

import math

from torsor.compiler.notation import Span, inline
from torsor.simulation.step.mechanisms.records import IslandPart, Mechanism
from torsor.simulation.step.world import World
from torsor.spatial.vectors import Vec3

_SHARP = 0.05  # rad: a greater φ splits the step
_AT_REST = 1e-5  # rad in a substep: the direction of a slower motion is noise


@inline
def note_bend(world: World, mechanism: Mechanism, part: IslandPart, turned: Span[Vec3], at_end: bool) -> None:
    """`turned` is what has been made of the island's velocity at the start, or at the end."""
    change, size = 0.0, 0.0
    for k in range(mechanism.first_triple, mechanism.first_slack):
        if world.mechanisms.is_held[k]:
            triple = world.island.triples[k + part.offset]
            z = triple.velocity if at_end else triple.start
            change, size = change + (turned[k] - z).dot(turned[k] - z), size + z.dot(z)
    if change > 0 and part.turn > _AT_REST and not mechanism.is_driven:
        if change > _SHARP * _SHARP * size:
            world.overruns = True
        else:
            part.bend = max(part.bend, math.sqrt(change / size))
