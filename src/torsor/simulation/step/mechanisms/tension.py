"""Whether a substep is too long for the tension in a mechanism.

A force F at a lever r turns what it pulls on into line, with a stiffness F r. The step takes that explicitly, so it is
stable only while dt² F r / I stays under 4. A light link that carries a great load does not keep to that, nor does an
arm that a soft weld pulls straight. The response of the point to turning is about K = 2 r² / I, so the measure is

    dt ‖λ‖ K / (2 r).

A robot's rigid loops are left out. They hold its light links, which K does not show.
"""

from torsor.compiler.notation import inline
from torsor.simulation.step.mechanisms.records import OF_ROBOT, POINT, SPRING, TURNING, BlockPlace, Equality, Mechanism
from torsor.simulation.step.world import World
from torsor.spatial.vectors import Vec3

_MOST = 0.8  # a link of a chain is pulled at both ends, and its neighbours swing against it
_ROBOTS_LEVER = 0.25  # of the mechanism's size


@inline
def _lever(world: World, mechanism: Mechanism, equality: Equality, place: BlockPlace) -> float:
    if place.kind == OF_ROBOT:
        return _ROBOTS_LEVER * mechanism.size
    end = equality.b.position if place.is_of_b else equality.a.position
    lever: float = (end - world.bodies[equality.b.body if place.is_of_b else equality.a.body].com).norm()
    return lever


@inline
def is_too_taut(world: World, mechanism: Mechanism) -> bool:
    """Once its equalities' impulses are known."""
    work, kept, found = world.mechanisms, world.next_joint_impulses, False
    for index in range(mechanism.first_equality, mechanism.end_equality):
        equality = work.equalities[index]
        if equality.kind == POINT or equality.kind == SPRING:
            pull = (
                Vec3(kept[equality.slot], kept[equality.slot + 1], kept[equality.slot + 2]).norm() * world.settings.dt
            )
            for k in range(equality.pattern.first_block, equality.pattern.end_block):
                place, Y = work.block_places[k], work.middle.unscaled[k]
                if place.kind == TURNING or (place.kind == OF_ROBOT and index >= mechanism.first_soft):
                    found |= pull * (Y @ Y.T).trace() > 2 * _MOST * _lever(world, mechanism, equality, place)
    return found
