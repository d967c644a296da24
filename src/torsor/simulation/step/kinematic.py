"""Surfaces whose motion is prescribed: kinematic bodies, and the belts of conveyors.

No impulse changes such a motion, so it has no coordinates in an island, and joins none. With a on a moving body and b
on such a surface, a row's relative velocity u = R (v_a - v_b) is

    u = J_a v + prescribed,    prescribed = -R v_b,

and the solver takes the second term as a constant. A belt slides along its own surface and leaves the shape in place,
so only the part of its velocity that is across the normal counts.
"""

from torsor.compiler.notation import NONE, inline, lane_by_lane
from torsor.compiler.scalar import Scalar
from torsor.simulation.step.world import FreeBody, World
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3


def moved(body: FreeBody, dt: Scalar) -> tuple[Vec3, Quaternion]:
    """A kinematic body's next pose. It has equal moments of inertia and turns about its origin, at a constant ω."""
    spin = body.inverse_inertia @ body.momentum
    return body.position + body.velocity * dt, (Quaternion.exp(spin * dt) @ body.orientation).normalized()


def belt_velocity(world: World, collider: int, normal: Vec3) -> Vec3:
    """In world axes, of a collider's material against its shape."""
    held = world.attachments[collider]
    velocity = world.carriers[held.carrier].rotation @ held.surface_velocity
    across: Vec3 = velocity - normal * normal.dot(velocity)
    return across


def surface_velocity(world: World, collider: int, point: Vec3, normal: Vec3) -> Vec3:
    """In world axes, of the material at a point of a fixed or kinematic collider."""
    carrier = world.carriers[world.attachments[collider].carrier]
    return carrier.motion.at_point(point - carrier.position) + belt_velocity(world, collider, normal)


@inline
def _is_in_motion(world: World, collider: int) -> bool:
    held = world.attachments[collider]
    carrier = world.carriers[held.carrier]
    return bool(carrier.travel + carrier.turn + held.surface_velocity.norm() > 0)


@lane_by_lane
def wake_neighbours(world: World) -> None:
    """Nothing sleeps near a surface that moves."""
    for pair in world.neighbours.pairs:
        if world.attachments[pair.b].actor == NONE and _is_in_motion(world, pair.b):
            actor = world.actors[world.attachments[pair.a].actor]
            actor.asleep, actor.still = False, 0
