"""Closing a mechanism's equalities at the end of the solved step, in position and in velocity.

The solver has moved the mechanism along the tangent of mid-step. That is a chord of its curved path, so it ends within
O(dt³) of the path, and its velocity is not yet a tangent of the path's end. Both are mended along the equalities' own
impulses, those of mid-step:

    g(q′) = 0    by a displacement Yᵀ μ,        J(q′) v′ = 0    by an impulse Yᵀ ν.

As in RATTLE, that makes the step symmetric in time. A plain projection at the end would lose O(dt²) of the energy.

μ and ν are found by iteration. The error at the end is turned into the least motion n of the joints that would cause
it, and the equalities of mid-step cancel n. Only the directions that they allow appear in that, and those change
smoothly through a singular pose, where the size and sign of a row do not.
"""

import math

from torsor.compiler.notation import Shared, Span, by_width, inline, procedure
from torsor.constraints.spring import stretch_error
from torsor.simulation.step.free_bodies import displacement
from torsor.simulation.step.jacobians import coordinate_of, unwhiten
from torsor.simulation.step.mechanisms.bending import held_energy, note_bend, round_corner
from torsor.simulation.step.mechanisms.drift import take_out_drift
from torsor.simulation.step.mechanisms.elimination import is_held
from torsor.simulation.step.mechanisms.placing import place_body, place_robot
from torsor.simulation.step.mechanisms.projection import cancel, factorise, linearise, project, rate_of
from torsor.simulation.step.mechanisms.records import POINT, SPRING, IslandPart, Mechanism, Member
from torsor.simulation.step.mechanisms.tension import is_too_taut
from torsor.simulation.step.world import FreeBody, World
from torsor.spatial.plucker import NO_MOTION, Motion
from torsor.spatial.vectors import ZERO, Mat3, Vec3

# Neither closing an open loop nor push-out moves a mechanism faster than this, and neither gives it any velocity.
_FASTEST_TURN = 3.0  # rad/s
_FASTEST_SLIDE = 0.5  # m/s
_CLOSING_RATE = 10.0  # 1/s: a wide gap allows quicker slides
# 1/rad: the most that moving an open loop shut changes its kinetic energy, as a share. That is no error of the step.
_INERTIA_SLOPE = 20.0
_CLOSED = by_width(1e-4, 1e-3)  # rad: what a smaller correction leaves open, its square, needs no further one
_MOST_CORRECTIONS = 3
_MENDED = 1e-4  # of the first error
_STALLED = 0.3  # of the one before
_ROUNDING = by_width(1e-12, 1e-6)  # rad, or rad/s


@procedure
def _unwhiten_robot(world: World, member: Member, z: Span[Vec3]) -> None:
    """Into `shift`."""
    robot = world.robots[member.actor - len(world.bodies)]
    for k in range(robot.end_triple - robot.first_triple):
        unwhiten(world, robot.first_triple + k, z[member.first_triple + k])
    for k in range(robot.first_dof, robot.end_dof):
        world.mechanisms.shift[k] = world.unwhitened[coordinate_of(world, k)]


@inline
def _motion_of(world: World, member: Member, z: Span[Vec3]) -> Motion:
    """Of a free body, at its present pose."""
    linear = z[member.first_triple + 1] * math.sqrt(world.bodies[member.actor].inverse_mass)
    return Motion(world.mechanisms.spins[member.first_pose] @ z[member.first_triple], linear)


@procedure
def _size_of(world: World, mechanism: Mechanism, z: Span[Vec3], fastest_slide: float) -> float:
    """Of a displacement, in radians: the largest turn, or a slide that takes as long at the fastest."""
    work, turn, slide = world.mechanisms, 0.0, 0.0
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        if member.actor < len(world.bodies):
            moved = _motion_of(world, member, z)
            turn, slide = max(turn, moved.angular.norm()), max(slide, moved.linear.norm())
        else:
            robot = world.robots[member.actor - len(world.bodies)]
            _unwhiten_robot(world, member, z)
            for k in range(robot.first_dof, robot.end_dof):
                size = abs(work.shift[k])
                turn, slide = (max(turn, size), slide) if work.turns[k] else (turn, max(slide, size))
    return max(turn, slide * (_FASTEST_TURN / fastest_slide))


@inline
def _limit_correction(world: World, mechanism: Mechanism, most: float, fastest_slide: float) -> float:
    """Gives its size before that."""
    correction, size = (
        world.mechanisms.correction,
        _size_of(world, mechanism, world.mechanisms.correction, fastest_slide),
    )
    if size > most:
        for k in range(mechanism.first_triple, mechanism.end_triple):
            correction[k] *= most / size
    return size


@inline
def _to_momentum(world: World, member: Member) -> Mat3:
    """What takes a free body's first triple to its angular momentum."""
    return world.island.movers[world.actors[member.actor].mover].angular.inverse().T


@inline
def _place_at_end(world: World, mechanism: Mechanism) -> None:
    work, dt = world.mechanisms, world.settings.dt
    for member in work.members[mechanism.first_member : mechanism.end_member]:
        if member.actor < len(world.bodies):
            to_momentum, travel = _to_momentum(world, member), _motion_of(world, member, work.displacement).linear
            place_body(world, member, to_momentum @ work.displacement[member.first_triple] / dt, travel, dt)
            R = work.poses[member.first_pose].rotation
            work.spins[member.first_pose] = R @ world.bodies[member.actor].inverse_inertia @ R.T @ to_momentum
        else:
            _unwhiten_robot(world, member, work.displacement)
            place_robot(world, member)


@inline
def _least_motion(world: World, mechanism: Mechanism, z: Span[Vec3], is_velocity: bool) -> float:
    """Leave -n in `scratch`, for the error that remains at the end with this velocity or correction. Gives ‖n‖²."""
    work, edge, size = world.mechanisms, world.mechanisms.edge, 0.0
    for index in range(mechanism.first_equality, mechanism.first_soft):
        rows = edge.rows[index]
        error = rate_of(world, index, edge.unscaled, z) + (rows.prescribed if is_velocity else rows.gap)
        edge.G.solution[index] = error * rows.scale
    for k in range(mechanism.first_triple, mechanism.end_triple):
        work.scratch[k] = ZERO
    cancel(world, mechanism, mechanism.first_soft, edge.J, edge.G, work.scratch)
    for n in work.scratch[mechanism.first_triple : mechanism.end_triple]:
        size += n.dot(n)
    return size


@inline
def _project_at_end(world: World, mechanism: Mechanism, z: Span[Vec3], is_velocity: bool) -> None:
    edge = world.mechanisms.edge
    factorise(world, mechanism, edge)
    for index in range(mechanism.first_equality, mechanism.end_equality):
        rows = edge.rows[index]
        error = rate_of(world, index, edge.Y, z) + (rows.bias if is_velocity else rows.scaling @ rows.gap)
        edge.K.solution[index] = error if index < mechanism.first_soft else ZERO
    cancel(world, mechanism, mechanism.end_equality, edge.Y, edge.K, z)


@procedure
def _mend(world: World, mechanism: Mechanism, z: Span[Vec3], is_velocity: Shared[bool]) -> None:
    """Change a velocity or a correction so that the rigid equalities hold at the end, and the soft ones as they did.

    If the iteration stalls, a direction was left out at mid-step, or the step turns too far. Then z is projected.
    """
    middle, goal, last = world.mechanisms.middle, _ROUNDING * _ROUNDING, math.inf
    while (size := _least_motion(world, mechanism, z, is_velocity)) > goal:
        if not size < _STALLED * _STALLED * last:
            _project_at_end(world, mechanism, z, is_velocity)
            break
        goal, last = max(goal, _MENDED * _MENDED * size), size
        for index in range(mechanism.first_equality, mechanism.end_equality):
            rows, error = middle.rows[index], ZERO
            if index < mechanism.first_soft:
                error = rows.scaling @ rate_of(world, index, middle.J, world.mechanisms.scratch) * (-1 / rows.scale)
            middle.K.solution[index] = error
        cancel(world, mechanism, mechanism.end_equality, middle.Y, middle.K, z)


@inline
def _find_correction(world: World, mechanism: Mechanism) -> None:
    """A step of Newton's method. A spring's error is from the length that its impulse was reckoned with."""
    work, middle = world.mechanisms, world.mechanisms.middle
    for k in range(mechanism.first_triple, mechanism.end_triple):
        work.correction[k] = ZERO
    if mechanism.has_springs:
        for index in range(mechanism.first_equality, mechanism.end_equality):
            equality, rows, error = work.equalities[index], middle.rows[index], ZERO
            if equality.kind == SPRING:
                moved = rate_of(world, index, middle.unscaled, work.displacement) + rows.prescribed * world.settings.dt
                gaps = work.start_gaps[index], rows.gap, work.edge.rows[index].gap
                error = rows.scaling @ stretch_error(equality, *gaps, moved)
            middle.K.solution[index] = error
        cancel(world, mechanism, mechanism.end_equality, middle.Y, middle.K, work.correction)
    _mend(world, mechanism, work.correction, False)


@inline
def _close_positions(world: World, mechanism: Mechanism, part: IslandPart) -> float:
    """Leaves the `displacement` at which the end was linearised, and the `correction` that is to follow it.

    Gives the size of that correction if it still leaves a gap, and otherwise 0.
    """
    work, island, most = world.mechanisms, world.island, _FASTEST_TURN * world.settings.dt
    for k in range(mechanism.first_triple, mechanism.end_triple):
        triple = island.triples[k + part.offset]
        work.displacement[k], work.correction[k] = triple.displacement, ZERO
        if island.is_pushed_out:
            work.correction[k] = triple.push
    if island.is_pushed_out:
        _limit_correction(world, mechanism, most, _FASTEST_SLIDE)
    fastest_slide = _FASTEST_SLIDE
    for index in range(mechanism.first_equality, mechanism.first_soft):
        if work.equalities[index].kind == POINT:
            fastest_slide = max(fastest_slide, _CLOSING_RATE * work.middle.rows[index].gap.norm())
    size = 0.0
    for _ in range(_MOST_CORRECTIONS):
        for k in range(mechanism.first_triple, mechanism.end_triple):
            work.displacement[k] += work.correction[k]
        _place_at_end(world, mechanism)
        linearise(world, mechanism, part, 1.0, work.edge)
        _find_correction(world, mechanism)
        size = _limit_correction(world, mechanism, most + part.turn, fastest_slide)
        if not _CLOSED < size <= most + part.turn:
            break
    return most + part.turn if size > most + part.turn else 0.0


@inline
def _keep_impulses(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """The equalities gave all of the change of velocity that the other rows did not."""
    work, island = world.mechanisms, world.island
    change = work.scratch
    for k in range(mechanism.first_triple, mechanism.end_triple):
        change[k] = work.velocity[k] - work.unconstrained[k]
    for old in work.projected[part.first_projected : part.end_projected]:
        impulse = island.rows[old.row].impulse + island.rows[old.row].impact_impulse
        for block in island.blocks[old.first_block : old.end_block]:
            if is_held(world, mechanism, block.triple - part.offset):
                change[block.triple - part.offset] -= block.Y.T @ impulse
    project(world, mechanism, work.middle, change, False)
    for index in range(mechanism.first_equality, mechanism.end_equality):
        kept, at = world.next_joint_impulses, work.equalities[index].slot
        kept[at], kept[at + 1], kept[at + 2] = work.middle.rows[index].scaling.T @ work.middle.K.solution[index]


@inline
def _move_body(world: World, member: Member, body: FreeBody) -> None:
    """Its changes of velocity are divided so that it turns with the momentum that it was placed with."""
    work, dt, to_momentum = world.mechanisms, world.settings.dt, _to_momentum(world, member)
    turning = to_momentum @ work.displacement[member.first_triple] / dt
    end = to_momentum @ work.velocity[member.first_triple]
    velocity, correction = _motion_of(world, member, work.velocity).linear, _motion_of(world, member, work.correction)
    body.from_impacts = Motion(body.W @ (turning * 2 - end - body.momentum), ZERO)
    body.from_rows = Motion(body.W @ ((end - turning) * 2 - body.angular_impulse), velocity - body.free.linear)
    world.actors[member.actor].end_share, body.shift = 0.5, NO_MOTION
    lacking = _motion_of(world, member, work.displacement).linear - displacement(body, 0.5, dt).linear
    body.shift = Motion(correction.angular, correction.linear + lacking)


@procedure
def _set_next_v(world: World, member: Member) -> None:
    work, robot = world.mechanisms, world.robots[member.actor - len(world.bodies)]
    _unwhiten_robot(world, member, work.velocity)
    for k in range(robot.first_dof, robot.end_dof):
        world.next_change[k] += work.shift[k] - world.next_v[k]
        world.next_v[k] = work.shift[k]


@inline
def _move_robot(world: World, member: Member) -> None:
    work, robot = world.mechanisms, world.robots[member.actor - len(world.bodies)]
    for k in range(member.first_triple, member.first_triple + robot.end_triple - robot.first_triple):
        work.displacement[k] += work.correction[k]
    _unwhiten_robot(world, member, work.displacement)
    for k in range(robot.first_dof, robot.end_dof):
        world.displacement[k] = work.shift[k]
    _set_next_v(world, member)


@inline
def close(world: World, mechanism: Mechanism, part: IslandPart) -> None:
    """After the island's results have been taken. It puts its members' own in their place."""
    closing = _close_positions(world, mechanism, part)
    for k in range(mechanism.first_triple, mechanism.end_triple):
        world.mechanisms.velocity[k] = world.island.triples[k + part.offset].velocity
    _mend(world, mechanism, world.mechanisms.velocity, True)
    note_bend(world, mechanism, part, world.mechanisms.velocity, True)
    _keep_impulses(world, mechanism, part)
    round_corner(world, mechanism, part)
    world.overruns |= is_too_taut(world, mechanism)
    excused = _INERTIA_SLOPE * closing * held_energy(world, mechanism) if closing > 0 else 0.0
    for member in world.mechanisms.members[mechanism.first_member : mechanism.end_member]:
        world.actors[member.actor].rows_work -= excused
        world.actors[member.actor].is_supported = not mechanism.is_driven
        if member.actor < len(world.bodies):
            _move_body(world, member, world.bodies[member.actor])
        else:
            _move_robot(world, member)
    if take_out_drift(world, mechanism, part):
        for member in world.mechanisms.members[mechanism.first_member : mechanism.end_member]:
            _set_next_v(world, member)
