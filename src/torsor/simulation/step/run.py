"""Runs of steps, which never return to Python: controls are read from arrays, and states are written to others."""

from torsor.collision.broad import prepare_space
from torsor.compiler.notation import (
    NONE,
    Buffer,
    Record,
    Shared,
    Span,
    call_entry,
    inline,
    lane_by_lane,
    prefetch,
    procedure,
)
from torsor.compiler.scalar import fma
from torsor.compiler.unit import Unit
from torsor.simulation.step.free_bodies import observed
from torsor.simulation.step.step import step
from torsor.simulation.step.world import Robot, World
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3

_PER_CACHE_LINE = 8  # reals
_MOST_PREFETCHED = 64


class Stream(Record):
    """An array with the axes (world, row, entry), whose entries lie side by side. Without data it is left out."""

    data: Span[float]
    world_stride: int
    row_stride: int


class Recorder(Record):
    """What `simulate` records of its one world, until Python takes it.

    A row holds the free bodies' energy, the residual, how many contacts it adds to `touches`, the contact forces, each
    robot's q, v, τ, actuator forces and activations, and each free body's position, orientation, velocity and angular
    velocity. The sensors'
    readings come last.
    """

    every: int  # steps; 0 for never
    rows: Buffer[float]
    touches: Buffer[float]  # the point and the force of each contact that carried one


class Plan(Record):
    steps: int
    first: int  # a row is written after this many steps, and then after `every` more
    every: int
    controls: Stream  # a row for each step
    feedforward: Stream  # one row, like `force_sums`; only `hold` uses them
    driven: Span[int]  # the dof of each control; past the dofs, the actuators count on
    q: Stream
    v: Stream
    forces: Stream
    force_sums: Stream
    force_count: int
    force_slots: Span[int]  # for each collider, which of the contact forces it adds to, or NONE
    readings: Stream
    sense: int  # the address of the sensors' entry, or 0
    rig: int  # and that of its first argument
    tape: Recorder


class Run(Record):
    worlds: Span[World]  # each has a world in every lane
    plan: Shared[Plan]


@inline
def _start_of_row(stream: Stream, world: World, row: int) -> int:
    """It also sends for the next row: the CPU does not foresee so many slow streams."""
    start = world.index * stream.world_stride + row * stream.row_stride
    for ahead in range(
        stream.row_stride, stream.row_stride + min(stream.row_stride, _MOST_PREFETCHED), _PER_CACHE_LINE
    ):
        prefetch(stream.data, start + ahead + _PER_CACHE_LINE)
    return start


@lane_by_lane
def _read_controls(plan: Plan, world: World, row: int) -> None:
    start = _start_of_row(plan.controls, world, row)
    for k, dof in enumerate(plan.driven):
        if dof < len(world.dofs):
            world.dofs[dof].control = plan.controls.data[start + k]
        else:
            world.actuators[dof - len(world.dofs)].control = plan.controls.data[start + k]


@lane_by_lane
def _read_feedforward(plan: Plan, world: World) -> None:
    start = _start_of_row(plan.feedforward, world, 0)
    for k, dof in enumerate(plan.driven):
        if dof < len(world.dofs):
            world.dofs[dof].feedforward = plan.feedforward.data[start + k]
        else:
            world.actuators[dof - len(world.dofs)].feedforward = plan.feedforward.data[start + k]


@inline
def _put(numbers: Span[float], at: int, values: tuple[float, ...]) -> int:
    """Gives the place after them. Adding zero turns -0 into 0: only that sign can depend on the other lanes."""
    for value in values:
        numbers[at], at = fma(value, 1, 0), at + 1
    return at


@inline
def _put_positions(world: World, robot: Robot, numbers: Span[float], at: int) -> int:
    for q in world.q[robot.first_q : robot.end_q]:
        at = _put(numbers, at, (q,))
    return at


@inline
def _put_velocities(world: World, robot: Robot, numbers: Span[float], at: int) -> int:
    """With a floating base's in its own axes, as the user knows it."""
    for k, dof in enumerate(world.dofs[robot.first_dof : robot.end_dof]):
        _put(numbers, at + k, (dof.v,))
    for k, place in enumerate(
        world.dof_places[robot.first_dof : robot.end_dof if robot.is_floating else robot.first_dof]
    ):
        if place.starts_slides:
            q, first, linear = world.q, place.q_index, at + k
            R = Quaternion(Vec3(q[first + 3], q[first + 4], q[first + 5]), q[first + 6]).matrix()
            _put(numbers, linear, (*R.T @ Vec3(numbers[linear], numbers[linear + 1], numbers[linear + 2]),))
    return at + robot.end_dof - robot.first_dof


@procedure
def _add_forces(plan: Plan, world: World, numbers: Span[float], first: int) -> None:
    for contact in world.contacts[: len(world.contacts) if world.culprit == NONE else 0]:
        force = (contact.impulse + contact.impact_impulse) / world.settings.dt
        for collider, share in ((contact.a, force), (contact.b, -force)):
            if plan.force_slots[collider] != NONE:
                at = first + 3 * plan.force_slots[collider]
                _put(numbers, at, (*Vec3(numbers[at], numbers[at + 1], numbers[at + 2]) + share,))


@inline
def _put_forces(plan: Plan, world: World, numbers: Span[float], first: int) -> None:
    for at in range(first, first + 3 * plan.force_count):
        numbers[at] = 0
    _add_forces(plan, world, numbers, first)


@lane_by_lane
def _sum_forces(plan: Plan, world: World) -> None:
    _add_forces(plan, world, plan.force_sums.data, _start_of_row(plan.force_sums, world, 0))


@lane_by_lane
def _write_row(plan: Plan, world: World, row: int) -> None:
    """q and v have the robots, and then each free body like a floating base."""
    q, v = _start_of_row(plan.q, world, row), _start_of_row(plan.v, world, row)
    for robot in world.robots:
        q, v = _put_positions(world, robot, plan.q.data, q), _put_velocities(world, robot, plan.v.data, v)
    for body in world.bodies:
        R, position, motion, _ = observed(body, world.settings.gravity)
        q, v = _put(plan.q.data, q, (*position, *body.orientation)), _put(plan.v.data, v, (*motion.rotated(R.T),))
    if len(plan.forces.data):
        _put_forces(plan, world, plan.forces.data, _start_of_row(plan.forces, world, row))


@inline
def _sense(plan: Plan, world: World) -> None:
    if plan.sense:
        call_entry(plan.sense, plan.rig, world)


@lane_by_lane
def _write_readings(plan: Plan, world: World, row: int) -> None:
    at = _start_of_row(plan.readings, world, row)
    for reading in world.readings:
        at = _put(plan.readings.data, at, (reading,))


@lane_by_lane
def _record(plan: Plan, world: World) -> None:
    rows, touches, first, energy, count = plan.tape.rows, plan.tape.touches, len(plan.tape.rows), 0.0, 0.0
    at = first + 3 + 3 * plan.force_count
    rows.resize(
        at + len(world.q) + 2 * (len(world.dofs) + len(world.actuators)) + 13 * len(world.bodies) + len(world.readings)
    )
    _put_forces(plan, world, rows, first + 3)
    for contact in world.contacts:
        force = (contact.impulse + contact.impact_impulse) / world.settings.dt
        if force.dot(force) > 0:
            touches.resize(len(touches) + 6)
            _put(touches, len(touches) - 6, (*(contact.point_a + contact.point_b) * 0.5, *force))
            count += 1
    for robot in world.robots:
        at = _put_velocities(world, robot, rows, _put_positions(world, robot, rows, at))
        for dof in world.dofs[robot.first_dof : robot.end_dof]:
            at = _put(rows, at, (dof.tau,))
        for actuator in world.actuators[robot.first_actuator : robot.end_actuator]:
            at = _put(rows, at, (actuator.force,))
        for actuator in world.actuators[robot.first_actuator : robot.end_actuator]:
            at = _put(rows, at, (actuator.activation,))
    for body in world.bodies:
        _, position, motion, own_energy = observed(body, world.settings.gravity)
        at, energy = (
            _put(rows, at, (*position, *body.orientation, *motion.linear, *motion.angular)),
            energy + own_energy,
        )
    for reading in world.readings:
        at = _put(rows, at, (reading,))
    _put(rows, first, (energy, world.residual, count))


@procedure
def run(batch: Run) -> None:
    """Take the plan's steps. A world that has diverged stays as it was, and goes on writing its rows."""
    plan = batch.plan
    for world in batch.worlds:
        if world.index != NONE:
            wait, row = plan.first, 0
            for count in range(plan.steps):
                if world.culprit == NONE:
                    if len(plan.controls.data):
                        _read_controls(plan, world, count)
                    step(world)
                    if plan.tape.every and world.culprit == NONE and world.steps % plan.tape.every == 0:
                        _sense(plan, world)
                        _record(plan, world)
                wait -= 1
                if wait == 0:
                    _write_row(plan, world, row)
                    if len(plan.readings.data):
                        _sense(plan, world)
                        _write_readings(plan, world, row)
                    wait, row = plan.every, row + 1


@procedure
def hold(batch: Run) -> None:
    """Take the plan's steps under one row of controls, add up their contact forces, and write one row at the end."""
    plan = batch.plan
    for world in batch.worlds:
        if world.index != NONE:
            _read_controls(plan, world, 0)
            _read_feedforward(plan, world)
            for _ in range(plan.steps):
                if world.culprit == NONE:
                    step(world)
                    if plan.force_count:
                        _sum_forces(plan, world)
            _write_row(plan, world, 0)


@procedure
def observe(batch: Run) -> None:
    """Write each world's first row as it is now."""
    for world in batch.worlds:
        if world.index != NONE:
            _write_row(batch.plan, world, 0)


@procedure
def read_sensors(batch: Run) -> None:
    """Write each world's first row of readings."""
    for world in batch.worlds:
        if world.index != NONE:
            _sense(batch.plan, world)
            _write_readings(batch.plan, world, 0)


@procedure
def record(batch: Run) -> None:
    """Add a row to the tape now."""
    _sense(batch.plan, batch.worlds[0])
    _record(batch.plan, batch.worlds[0])


STEP = Unit(
    run,
    hold,
    observe,
    read_sensors,
    record,
    prepare_space,
    notice="torsor: compiling the simulator. This takes some seconds, and the result is kept.",
)
