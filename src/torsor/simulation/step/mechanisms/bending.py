"""Following a bend in a mechanism's path.

A linkage that only just misses a singular pose, as a parallelogram does whose sides differ a little, turns a sharp
corner there. Its joints may move slowly, and the direction that its equalities allow still turns by a great angle.

The velocity z is turned into that direction twice, at mid-step and at the end. For a change Δz the angle is about
φ = ‖Δz‖ / ‖z‖, and the step errs by φ³ of the energy, or by φ² if only one of the two is great. `drift.py` takes out
the error of a slight bend. A sharp one splits the step. If it is too sharp even for the shortest substep, z is given
back its length, since rigid equalities do no work.
"""

import math

from torsor.compiler.notation import Shared, Span, inline, procedure
from torsor.simulation.step.mechanisms.records import POINT, IslandPart, Mechanism
from torsor.simulation.step.world import World
from torsor.spatial.vectors import Vec3

_SHARP = 0.05  # rad
_AT_REST = 1e-5  # rad in a substep: the direction of a slower motion is noise
_OPEN = 0.02  # rad, or of the mechanism's size: a wider gap at mid-step means that it is not closed
_MOST_REGAINED = 1e4  # times the energy that is left


@inline
def _is_on_path(world: World, mechanism: Mechanism) -> bool:
    """Whether its equalities hold, and acted in the last step. What does not fit them in a new velocity is lost."""
    work, has_acted, is_closed = world.mechanisms, False, True
    for index in range(mechanism.first_equality, mechanism.first_soft):
        equality = work.equalities[index]
        is_closed &= work.middle.rows[index].gap.norm() < _OPEN * (mechanism.size if equality.kind == POINT else 1.0)
        for k in range(3):
            has_acted |= world.joint_impulses[equality.slot + k] != 0
    return has_acted & is_closed


@procedure
def note_bend(world: World, mechanism: Mechanism, part: IslandPart, turned: Span[Vec3], at_end: Shared[bool]) -> None:
    """`turned` is what has been made of the island's velocity at the start, or at the end."""
    change, before, after = 0.0, 0.0, 0.0
    for k in range(mechanism.first_triple, mechanism.first_slack):
        if world.mechanisms.is_held[k]:
            triple = world.island.triples[k + part.offset]
            z, new = triple.velocity if at_end else triple.start, turned[k]
            change, before, after = change + (new - z).dot(new - z), before + z.dot(z), after + new.dot(new)
    if change > 0 and part.turn > _AT_REST and not mechanism.is_driven:
        if change <= _SHARP * _SHARP * before:
            part.bend = max(part.bend, math.sqrt(change / before))
        elif _is_on_path(world, mechanism):
            world.overruns, part.lost = True, part.lost + (before - after) / 2
        else:
            part.lost += min(before - after, 0.0) / 2


@inline
def held_energy(world: World, mechanism: Mechanism) -> float:
    """Of `velocity`, in the triples that an equality has."""
    work, energy = world.mechanisms, 0.0
    for k in range(mechanism.first_triple, mechanism.first_slack):
        if work.is_held[k]:
            energy += work.velocity[k].dot(work.velocity[k]) / 2
    return energy


@inline
def scale_energy(world: World, mechanism: Mechanism, factor: float) -> None:
    for k in range(mechanism.first_triple, mechanism.first_slack):
        if world.mechanisms.is_held[k]:
            world.mechanisms.velocity[k] *= math.sqrt(factor)


@inline
def round_corner(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """Give `velocity` what sharp bends took from it."""
    if part.lost != 0:
        energy = held_energy(world, mechanism)
        if abs(part.lost) < _MOST_REGAINED * energy:
            scale_energy(world, mechanism, max(1 + part.lost / energy, 0.0))
