"""Letting islands of free bodies sleep once they have come to rest. Anything awake that nears one wakes all of it."""

from torsor.compiler.notation import inline, lane_by_lane
from torsor.compiler.scalar import Scalar
from torsor.simulation.step.islands import members_of
from torsor.simulation.step.world import FreeBody, World
from torsor.spatial.vectors import ZERO

_STILL_SPEED = 0.01  # of a body's reach, a second
_STILL_TIME = 0.5  # s: longer than a rocking body lingers at the end of a swing


@inline
def _is_still(world: World, index: int) -> bool:
    if index >= len(world.bodies):
        return False  # a controller may move a robot at any time
    body = world.bodies[index]
    is_gusty = body.is_resisted and world.settings.wind_amplitude.norm() > 0
    speed = body.velocity.norm() + (body.W @ body.momentum).norm() * body.reach
    return bool(speed < _STILL_SPEED * body.reach and not is_gusty)


def _energy_gained(body: FreeBody) -> Scalar:
    """Twice the kinetic energy that the last step added."""
    start, end = body.start, body.free + body.from_impacts + body.from_rows
    change, total = end - start, end + start
    return body.mass * change.linear.dot(total.linear) + change.angular.dot(body.W.inverse() @ total.angular)


@inline
def _settle(world: World, root: int) -> None:
    """An island that gains energy stays awake however slow it is: it has begun to topple."""
    is_ready, gained = True, 0.0
    for index in members_of(world, root):
        actor = world.actors[index]
        actor.still = actor.still + world.settings.dt if actor.is_supported and _is_still(world, index) else 0.0
        is_ready = is_ready and actor.still >= _STILL_TIME
        gained += _energy_gained(world.bodies[index]) if is_ready else 0.0
    if is_ready and gained <= 0:
        for index in members_of(world, root):
            world.bodies[index].velocity = world.bodies[index].momentum = ZERO
            world.actors[index].asleep = True


@lane_by_lane
def fall_asleep(world: World) -> None:
    """After a step."""
    for index, actor in enumerate(world.actors):
        if actor.root == index and not actor.asleep:
            _settle(world, index)
