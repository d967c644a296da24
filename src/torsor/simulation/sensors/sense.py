"""Reading a world's sensors. It is a unit of its own, which only a scene with sensors compiles.

Kernels find what depends on q and v alone. Here the last step's contacts and loops are added, and rays are cast.
"""

import math

from torsor.collision.bounds import bounds_of
from torsor.collision.broad import prepare_space
from torsor.collision.primitives import Z, unit
from torsor.collision.rays import Casting, Ray, cast, chord_of_primitive
from torsor.collision.space import Solid, Space
from torsor.compiler.notation import (
    NONE,
    Pointer,
    Record,
    Shared,
    Span,
    Unmasked,
    call_kernel,
    inline,
    lane_by_lane,
    procedure,
)
from torsor.compiler.scalar import clip
from torsor.compiler.unit import Unit
from torsor.simulation.sensors.facts import put, write_facts
from torsor.simulation.step.state_rows import write_state
from torsor.simulation.step.world import World
from torsor.spatial.vectors import AXES, ZERO, Mat3, Vec3


class Call(Record):
    """A bank's kernel, and where each of its ports begins."""

    kernel: int
    state: int
    other: int
    parameters: int
    parts: int
    numbers: int
    values: int
    poses: int
    wrenches: int


class Pose(Record):
    position: Vec3
    rotation: Mat3


class Wrench(Record):
    """What a link's parent exerts on it, in world axes. A kernel leaves contacts, loops and springs out."""

    moment: Vec3
    force: Vec3
    point: Vec3  # the sensor's origin at the start of the step, which is when contacts are found
    to_sensor: Mat3  # from world axes


class Listener(Record):
    """A sensor that the contacts of some collider count for."""

    wrench: int  # of a force sensor, or NONE for a touch sensor
    value: int
    pose: int
    zone: int  # NONE for all of the link


class PulledEnd(Record):
    """Of a loop or a spring, beyond a force sensor."""

    wrench: int
    end: int  # its pose
    slot: int  # of the impulse, in `World.joint_impulses`
    sign: float
    is_moment: bool


class Beam(Record):
    """One ray, in its sensor's frame."""

    origin: Vec3
    direction: Vec3


class Scanner(Record):
    pose: int
    first_beam: int
    end_beam: int
    value: int  # of its first beam
    is_level: bool
    sees_inside: bool
    reach: float
    miss: float  # its reading if nothing is within reach


class View(Record):
    """The shapes that some scanners see."""

    space: Shared[Pointer[Space]]
    casting: Shared[Pointer[Casting]]
    poses: Shared[Span[int]]  # of each moving collider's carrier
    scanners: Shared[Span[Scanner]]
    ray: Ray


class Channel(Record):
    """An entry of `World.readings`."""

    value: int
    cutoff: float


class Rig(Record):
    """A scene's sensors, with work space for one thread."""

    calls: Shared[Span[Call]]
    first_listeners: Shared[Span[int]]  # for each collider, and then the end
    listeners: Shared[Span[Listener]]
    pulls: Shared[Span[PulledEnd]]
    zones: Shared[Span[Solid]]
    beams: Shared[Span[Beam]]
    channels: Shared[Span[Channel]]
    first_sum: Shared[int]  # of the values that contacts add to: six for each wrench, then the touch sensors'
    end_sum: Shared[int]
    numbers: Span[float]  # the kernels' constants
    views: Span[View]
    state: Span[float]
    values: Unmasked[Span[float]]  # the facts, the kernels' results, the sums, and the rays' distances
    poses: Unmasked[Span[Pose]]
    wrenches: Unmasked[Span[Wrench]]


@inline
def _call_kernels(rig: Rig, world: World) -> None:
    for call in rig.calls:
        call_kernel(
            call.kernel,
            rig.values,
            rig.state[call.state :],
            world.previous[min(1 + call.state, len(world.previous)) :],
            rig.state[call.other :],
            world.parameters[call.parameters :],
            world.sensed_inertias[call.parts :],
            rig.numbers[call.numbers :],
            rig.values[call.values :],
            rig.poses[call.poses :],
            rig.wrenches[call.wrenches :],
        )


@inline
def _is_in_zone(rig: Rig, listener: Listener, point: Vec3, outward: Vec3) -> bool:
    """Or is so further out along the normal, as in MuJoCo: a pad that lies on a link feels what touches the link."""
    if listener.zone == NONE:
        return True
    pose, zone = rig.poses[listener.pose], rig.zones[listener.zone]
    enters, leaves, _ = chord_of_primitive(zone, pose.rotation.T @ (point - pose.position), pose.rotation.T @ outward)
    return bool(enters <= leaves and leaves >= 0)


@lane_by_lane
def _add_contacts(rig: Rig, world: World) -> None:
    """A contact between two links of one subtree counts twice, and cancels."""
    for contact in world.contacts[: len(world.contacts) if world.culprit == NONE else 0]:
        on_a = (contact.impulse + contact.impact_impulse) / world.settings.dt
        turning = contact.turning_impulse / world.settings.dt
        for side in range(2):
            collider, sign = (contact.a, 1.0) if side == 0 else (contact.b, -1.0)
            point, inward = contact.point_a if side == 0 else contact.point_b, contact.normal * sign
            for listener in rig.listeners[rig.first_listeners[collider] : rig.first_listeners[collider + 1]]:
                if listener.wrench != NONE:
                    wrench = rig.wrenches[listener.wrench]
                    wrench.moment -= ((point - wrench.point).cross(on_a) + turning) * sign
                    wrench.force -= on_a * sign
                elif _is_in_zone(rig, listener, point + inward * abs(contact.gap), -inward):
                    rig.values[listener.value] += max(on_a.dot(contact.normal), 0.0)


@inline
def _add_pulls(rig: Rig, world: World) -> None:
    kept = world.joint_impulses
    for pull in rig.pulls:
        wrench, at = rig.wrenches[pull.wrench], pull.slot
        load = Vec3(kept[at], kept[at + 1], kept[at + 2]) * (pull.sign / world.settings.dt)
        if pull.is_moment:
            wrench.moment -= load
        else:
            wrench.moment -= (rig.poses[pull.end].position - wrench.point).cross(load)
            wrench.force -= load


def _heading(rotation: Mat3) -> Mat3:
    """The turn about the world's z axis that a frame's x axis has."""
    x = rotation @ AXES[0]
    forward = unit(Vec3(x.x, x.y, 0), AXES[0])
    return Mat3((forward, Z.cross(forward), Z)).T


@procedure
def _scan(rig: Rig, view: View) -> None:
    """A lane is a world here, and the lanes take the same beam together."""
    space, ray = view.space, view.ray
    for moving, at in enumerate(ray.placements):
        solid, carrier = space.colliders[space.first_moving + moving].solid, rig.poses[view.poses[moving]]
        at.position, at.rotation = (
            carrier.position + carrier.rotation @ solid.position,
            carrier.rotation @ solid.rotation,
        )
        at.bounds.low, at.bounds.high = bounds_of(solid, at.position, at.rotation, 0)
    for scanner in view.scanners:
        pose = rig.poses[scanner.pose]
        rotation = _heading(pose.rotation) if scanner.is_level else pose.rotation
        ray.sees_inside = scanner.sees_inside
        for k, beam in enumerate(rig.beams[scanner.first_beam : scanner.end_beam]):
            ray.origin, ray.direction = pose.position + rotation @ beam.origin, rotation @ beam.direction
            ray.distance, ray.normal = scanner.reach, ZERO
            cast(space, view.casting, ray)
            rig.values[scanner.value + k] = ray.distance if ray.distance < math.inf else scanner.miss


@procedure
def sense(rig: Rig, world: World) -> None:
    """Fill `world.readings`, and change nothing else of the world."""
    if world.index != NONE:
        write_state(world, rig.state, 0)
        write_facts(world, rig.values)
        _call_kernels(rig, world)
        for k in range(rig.first_sum, rig.end_sum):
            rig.values[k] = 0
        if len(rig.listeners):
            _add_contacts(rig, world)
        _add_pulls(rig, world)
        for k, wrench in enumerate(rig.wrenches):
            turn = wrench.to_sensor
            put(rig.values, rig.first_sum + 6 * k, (*turn @ wrench.moment, *turn @ wrench.force))
        for view in rig.views:
            _scan(rig, view)
        for k, channel in enumerate(rig.channels):
            value = rig.values[channel.value]
            world.readings[k] = clip(value, -channel.cutoff, channel.cutoff)


SENSE = Unit(sense, prepare_space)
