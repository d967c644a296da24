"""The anchors of points that stick: set when a step is solved, measured in the next. See constraints/sticking.py."""

from torsor.compiler.notation import inline
from torsor.constraints.contact import SLOP
from torsor.constraints.sticking import ANCHORED, APART, DRIFTED_GAP
from torsor.simulation.step.kinematic import belt_velocity
from torsor.simulation.step.world import Carrier, ContactPoint, World
from torsor.spatial.vectors import Vec3


def _in_carrier(carrier: Carrier, point: Vec3) -> Vec3:
    return carrier.rotation.T @ (point - carrier.position)


def _carriers(world: World, contact: ContactPoint) -> tuple[Carrier, Carrier]:
    return world.carriers[world.attachments[contact.a].carrier], world.carriers[world.attachments[contact.b].carrier]


@inline
def set_anchors(world: World, contact: ContactPoint, offset: Vec3) -> None:
    """b's at the point, and a's at this offset from it. On a conveyor b's goes with the belt."""
    (a, b), on_b = _carriers(world, contact), contact.point_a
    if world.settings.has_moving_surfaces:
        on_b += belt_velocity(world, contact.b, contact.normal) * world.settings.dt
    contact.anchor_a, contact.anchor_b = _in_carrier(a, contact.point_a + offset), _in_carrier(b, on_b)


@inline
def inherit_hold(world: World, old: ContactPoint, new: ContactPoint) -> None:
    """From a point of the step before.

    Those of a point that rolls leave each other along the normal, by more than the gap has grown or they have slid.
    """
    new.hold, new.last_turning_drift = old.next_hold, old.turning_drift
    if old.next_hold == ANCHORED:
        a, b = _carriers(world, old)
        apart = a.position - b.position + a.rotation @ old.anchor_a - b.rotation @ old.anchor_b
        thinner = min(world.space.colliders[old.a].solid.size, world.space.colliders[old.b].solid.size)
        rise = apart.dot(new.normal)
        if abs(rise - (new.gap - old.gap)) > DRIFTED_GAP * SLOP * thinner + (apart - new.normal * rise).norm():
            new.hold = APART
        else:
            new.drift = apart
