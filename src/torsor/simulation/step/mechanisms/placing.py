"""Where a mechanism's members are at some moment of the step, and the gaps and Jacobians of its equalities there."""

import math

from torsor.compiler.notation import NONE, Shared, call_kernel, inline, procedure
from torsor.compiler.scalar import Scalar, where
from torsor.dynamics.closures import polynomial_at, turn_between
from torsor.simulation.step import kinematic
from torsor.simulation.step.free_bodies import turned
from torsor.simulation.step.jacobians import block_at, set_block, whiten
from torsor.simulation.step.mechanisms.kernel import MOUNT_SIZE
from torsor.simulation.step.mechanisms.records import (
    COUPLING,
    OF_ROBOT,
    SLIDING,
    TURN,
    TURNING,
    End,
    Equality,
    Linearisation,
    Mechanism,
    Member,
    Pattern,
)
from torsor.simulation.step.world import World
from torsor.spatial.plucker import NO_MOTION, Motion
from torsor.spatial.vectors import IDENTITY, ZERO, ZERO_MATRIX, Mat3, Vec3


@procedure
def place_robot(world: World, member: Member) -> None:
    """At q plus its `shift`."""
    work, robot = world.mechanisms, world.robots[member.actor - len(world.bodies)]
    call_kernel(
        member.kernel,
        world.q[robot.first_q : robot.end_q],
        work.shift[robot.first_dof : robot.end_dof],
        world.parameters[member.first_mount : member.first_mount + MOUNT_SIZE],
        work.poses[member.first_pose : member.end_pose],
        work.columns[member.first_column : member.end_column],
        work.lengths[member.first_length : member.end_length],
        work.slopes[member.first_slope : member.end_slope],
    )


@procedure
def place_body(world: World, member: Member, momentum: Vec3, travel: Vec3, time: float) -> None:
    """After it has turned freely with this angular momentum for so long."""
    body, pose = world.bodies[member.actor], world.mechanisms.poses[member.first_pose]
    pose.rotation, pose.position = turned(body, momentum, time).matrix(), body.position + travel


@procedure
def place_ahead(world: World, mechanism: Mechanism, share: float) -> None:
    """Where the members will be after this share of the step, at the velocities of its start.

    The middle is where M is taken. Anywhere else, a loop's force would seem to act on what it cannot move, such as a
    thin rod's spin between two ball joints.
    """
    work, time = world.mechanisms, share * world.settings.dt
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        if member.actor < len(world.bodies):
            body = world.bodies[member.actor]
            place_body(world, member, body.momentum, body.velocity * time, time)
        else:
            robot = world.robots[member.actor - len(world.bodies)]
            for k in range(robot.first_dof, robot.end_dof):
                work.shift[k] = world.dofs[k].v * time
            place_robot(world, member)


@procedure
def _frame_of(world: World, end: End, time: float) -> tuple[Mat3, Vec3, Motion]:
    """Its rotation and position, and its velocity if that is prescribed."""
    R, origin, position, motion = IDENTITY * 1.0, ZERO, end.position, NO_MOTION
    if end.body != NONE:
        position -= world.bodies[end.body].com
    if end.pose != NONE:
        R, origin = world.mechanisms.poses[end.pose].rotation, world.mechanisms.poses[end.pose].position
    elif end.body != NONE:
        body = world.bodies[end.body]
        origin, orientation = kinematic.moved(body, time)
        R = orientation.matrix()
        motion = Motion(body.start.angular, body.start.at_point(R @ position))
    return R @ end.rotation, origin + R @ position, motion


@inline
def _length_of(world: World, end: End) -> float:
    return (0.0 if end.length == NONE else world.mechanisms.lengths[end.length]) - end.zero


@inline
def _clear(world: World, pattern: Pattern) -> None:
    for place in world.mechanisms.block_places[pattern.first_block : pattern.end_block]:
        if place.kind == OF_ROBOT:
            set_block(world, place.source, ZERO_MATRIX)


@procedure
def add_slopes(world: World, pattern: Pattern, of_a: float, of_b: float) -> None:
    """Leave in `World.by_coordinate` the Jacobian of a sum of two lengths, with these factors."""
    work = world.mechanisms
    _clear(world, pattern)
    for term in work.terms[pattern.first_term : pattern.end_term]:
        world.by_coordinate[term.coordinate] += Vec3(work.slopes[term.source] * (of_b if term.is_of_b else of_a), 0, 0)


@inline
def _add_columns(world: World, equality: Equality, point_a: Vec3, point_b: Vec3) -> None:
    """The same for the velocity of one frame less the other's. Joints that carry both have no terms."""
    work, pattern = world.mechanisms, equality.pattern
    _clear(world, pattern)
    for term in work.terms[pattern.first_term : pattern.end_term]:
        S = work.columns[term.source]
        column = S.angular if equality.kind == TURN else S.at_point(point_b if term.is_of_b else point_a)
        world.by_coordinate[term.coordinate] += -column if term.is_of_b else column


def _weighted(J: Mat3, weights: Vec3) -> Mat3:
    return J @ Mat3.diagonal(*weights)


def _of_turning(is_turn: Scalar, lever: Vec3) -> Mat3:
    """What a free body's ω adds to the velocity of one of its frames."""
    J: Mat3 = IDENTITY * where(is_turn, 1, 0) - Vec3.where(is_turn, ZERO, lever).skew()
    return J


@inline
def _write_blocks(world: World, equality: Equality, point_a: Vec3, point_b: Vec3, into: Linearisation) -> None:
    """Of J and of Y. A slack triple's are zero for now."""
    work, first, end = world.mechanisms, equality.pattern.first_block, equality.pattern.end_block
    for index in range(first, end):
        place = work.block_places[index]
        sign = -1.0 if place.is_of_b else 1.0
        if place.kind == OF_ROBOT:
            into.J[index] = _weighted(block_at(world, place.source), place.weights)
        elif place.kind == TURNING:
            lever = (point_b if place.is_of_b else point_a) - work.poses[place.source].position
            into.J[index] = J = _of_turning(equality.kind == TURN, lever) * sign
            into.unscaled[index] = J @ work.spins[place.source]
        elif place.kind == SLIDING:
            body = world.bodies[equality.b.body if place.is_of_b else equality.a.body]
            into.J[index] = Mat3.diagonal(*place.weights * sign)
            into.unscaled[index] = IDENTITY * (sign * math.sqrt(body.inverse_mass))
        else:
            into.unscaled[index] = ZERO_MATRIX
    for index in range(first, end):
        if work.block_places[index].kind == OF_ROBOT:
            into.unscaled[index] = whiten(world, work.block_places[index].source)


@inline
def spring_gap(world: World, equality: Equality) -> Vec3:
    """At the start of the step, after the members have been placed there."""
    return _frame_of(world, equality.a, 0.0)[1] - _frame_of(world, equality.b, 0.0)[1]


@procedure
def describe(world: World, index: Shared[int], time: float, into: Linearisation) -> None:
    """An equality's gap and blocks in world axes, where the members have been placed for this time of the step."""
    work = world.mechanisms
    equality, rows, point_a, point_b = work.equalities[index], into.rows[index], ZERO, ZERO
    if equality.kind == COUPLING:
        c, at = work.coefficients, equality.first_coefficient
        value, slope = polynomial_at((c[at], c[at + 1], c[at + 2], c[at + 3], c[at + 4]), _length_of(world, equality.b))
        rows.gap, rows.prescribed = Vec3(_length_of(world, equality.a) - value, 0, 0), ZERO
        add_slopes(world, equality.pattern, 1.0, -slope)
    else:
        R_a, point_a, motion_a = _frame_of(world, equality.a, time)
        R_b, point_b, motion_b = _frame_of(world, equality.b, time)
        if equality.kind == TURN:
            rows.gap, rows.prescribed = turn_between(R_a, R_b), (motion_a - motion_b).angular
        else:
            rows.gap, rows.prescribed = point_a - point_b, (motion_a - motion_b).linear
        _add_columns(world, equality, point_a, point_b)
    _write_blocks(world, equality, point_a, point_b, into)
