"""Adhesion: an actuator that pulls its link against whatever that touches, as a magnet or a suction cup does.

Its force f is shared equally between the link's n contacts that are within its reach. Each gets the impulse f dt / n
against its normal, through its own row's Jacobian. The row's impulse then bears that too, and friction grows with it.
"""

from torsor.compiler.notation import inline, lane_by_lane
from torsor.constraints.row import CONTACT
from torsor.simulation.step.world import Adhesion, ContactPoint, World
from torsor.spatial.vectors import Vec3

_TOUCHING = 0.002  # of the thinner shape. It is less than the distance at which contacts are found


@inline
def _is_held(world: World, adhesion: Adhesion, contact: ContactPoint) -> bool:
    colliders = world.space.colliders
    reach = adhesion.reach + _TOUCHING * min(colliders[contact.a].solid.size, colliders[contact.b].solid.size)
    is_own = world.adhesive_links[contact.a] == adhesion.link or world.adhesive_links[contact.b] == adhesion.link
    return is_own and contact.gap <= reach


@lane_by_lane
def pull_contacts(world: World, sign: float) -> None:
    """Add the impulses to the island's free velocities. With the sign -1 it takes them out again.

    After the island is solved, that leaves them to count as part of what its rows did.
    """
    island = world.island
    for adhesion in world.adhesions:
        force, count = min(max(world.laws[adhesion.law], adhesion.least), adhesion.most), 0.0
        for contact in world.found:
            count += 1.0 if _is_held(world, adhesion, contact) else 0.0
        for row in island.rows:
            if row.kind == CONTACT and _is_held(world, adhesion, world.found[row.source]):
                impulse = Vec3(-sign * force * island.dt / count, 0, 0)
                for block in island.blocks[row.first_block : row.end_block]:
                    island.triples[block.triple].free += block.Y.T @ impulse
