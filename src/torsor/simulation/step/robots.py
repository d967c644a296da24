"""Robots in the step: calling their kernels, checking what was assumed of motors and limits, and moving on."""

from collections.abc import Iterator

from torsor.compiler.notation import NONE, call_kernel, inline, procedure
from torsor.constraints.limit import limit_margin, was_overrun
from torsor.simulation.step.energy import note_error
from torsor.simulation.step.free_bodies import FASTEST
from torsor.simulation.step.motors import UNDECIDED
from torsor.simulation.step.world import Dof, Robot, World
from torsor.spatial.vectors import Vec3


@inline
def joint_dofs(world: World, first: int, end: int) -> Iterator[tuple[int, Dof]]:
    """Those in this range that can have a motor, limits and friction."""
    for k in range(first, end):
        if not world.dof_places[k].is_base:
            yield k, world.dofs[k]


@procedure
def make_assumptions(world: World) -> None:
    """That no joint reaches a limit which is far. The robots' kernels guess which motors are saturated."""
    for k in range(len(world.saturations)):
        world.saturations[k] = UNDECIDED
    for k, _ in joint_dofs(world, 0, len(world.dofs)):
        world.needs_limit_rows[k] = False
        for slot in (3 * k, 3 * k + 1, 3 * k + 2):
            world.next_joint_impulses[slot] = world.joint_impulses[slot]
    for slot in range(3 * len(world.dofs), len(world.joint_impulses)):
        world.next_joint_impulses[slot] = world.joint_impulses[slot]


@procedure
def predict(world: World) -> None:
    """Each one's motion if nothing touches it, and all that its rows will need."""
    for index, robot in enumerate(world.robots):
        if robot.end_dof > robot.first_dof:
            status = call_kernel(
                robot.step_kernel,
                world.q[robot.first_q : robot.end_q],
                world.dofs[robot.first_dof : robot.end_dof],
                world.parameters[robot.first_parameter : robot.end_parameter],
                world.actuators[robot.first_actuator : robot.end_actuator],
                world.saturations[robot.first_saturation : robot.end_saturation],
                world.laws[robot.first_law : robot.end_law],
                world.free_v[robot.first_dof : robot.end_dof],
                world.whitened[robot.first_triple : robot.end_triple],
                world.couplings[robot.first_coupling : robot.end_coupling],
                world.carriers[robot.first_carrier : robot.end_carrier],
                world.columns[robot.first_column : robot.end_column],
            )
            total = 0.0
            for v in world.free_v[robot.first_dof : robot.end_dof]:
                total += abs(v)
            if status != 0 or not total < FASTEST:
                world.culprit = len(world.bodies) + index


@inline
def _blame_unless_sound(world: World, index: int, robot: Robot, status: float) -> None:
    is_sound = status == 0
    for v in world.next_v[robot.first_dof : robot.end_dof]:
        is_sound &= abs(v) < FASTEST
    total = 0.0
    for q in world.next_q[robot.first_q : robot.end_q]:
        total += q
    if not is_sound & (total == total):
        world.culprit = len(world.bodies) + index


@inline
def displaced_centre(world: World, robot: Robot) -> Vec3:
    """Its centre of mass after its present displacement. Its next q serves as work space."""
    centre, first = world.next_q, robot.first_q
    call_kernel(
        robot.centre_kernel,
        world.q[robot.first_q : robot.end_q],
        world.displacement[robot.first_dof : robot.end_dof],
        world.parameters[robot.first_parameter : robot.end_parameter],
        centre[first : first + 3],
    )
    return Vec3(centre[first], centre[first + 1], centre[first + 2])


@inline
def find_next_q(world: World, robot: Robot) -> float:
    """From its displacement. Gives the kernel's status."""
    return call_kernel(
        robot.advance_kernel,
        world.q[robot.first_q : robot.end_q],
        world.displacement[robot.first_dof : robot.end_dof],
        world.next_q[robot.first_q : robot.end_q],
    )


@procedure
def check(world: World) -> None:
    """Blame one whose solved step has diverged. It also finds their next q."""
    for index, robot in enumerate(world.robots):
        if robot.end_dof > robot.first_dof:
            status = find_next_q(world, robot)
            _blame_unless_sound(world, index, robot, status)


@procedure
def revise_assumptions(world: World, attempts_left: int) -> bool:
    """Set the motors' torques. Gives whether the step assumed wrongly which are saturated, or which limits are far."""
    was_wrong, world.revision[0] = False, 1.0 if attempts_left > 0 else 0.0
    for robot in world.robots:
        if robot.end_dof > robot.first_dof:
            call_kernel(
                robot.revise_kernel,
                world.dofs[robot.first_dof : robot.end_dof],
                world.parameters[robot.first_parameter : robot.end_parameter],
                world.laws[robot.first_law : robot.end_law],
                world.next_v[robot.first_dof : robot.end_dof],
                world.revision[0:1],
                world.next_tau[robot.first_dof : robot.end_dof],
                world.next_actuators[robot.first_actuator : robot.end_actuator],
                world.saturations[robot.first_saturation : robot.end_saturation],
                world.revision[1:2],
            )
            was_wrong |= world.revision[1] != 0
    for k, dof in joint_dofs(world, 0, len(world.dofs)):
        moved, margin = world.displacement[k], limit_margin(dof.v, world.free_v[k], world.settings.dt)
        if abs(moved) > margin:
            place, q = world.dof_places[k], world.q[world.dof_places[k].q_index]
            overrun = was_overrun(q - place.lower, -moved, margin) | was_overrun(place.upper - q, moved, margin)
            if overrun and not world.needs_limit_rows[k]:
                world.needs_limit_rows[k] = was_wrong = True
    return was_wrong


@procedure
def advance(world: World) -> None:
    for k in range(len(world.q)):
        world.q[k] = world.next_q[k]
    for k, dof in enumerate(world.dofs):
        dof.earlier_change = dof.change
        dof.v, dof.change, dof.tau = world.next_v[k], world.next_change[k], world.next_tau[k]
    for robot in world.robots:
        for k in range(robot.first_actuator, robot.end_actuator if robot.end_dof > robot.first_dof else 0):
            actuator, result = world.actuators[k], world.next_actuators[k]
            actuator.activation, actuator.force = result.activation, result.force
    for k, _ in joint_dofs(world, 0, len(world.dofs)):
        for slot in (3 * k, 3 * k + 1, 3 * k + 2):
            world.joint_impulses[slot] = world.next_joint_impulses[slot]
    for slot in range(3 * len(world.dofs), len(world.joint_impulses)):
        world.joint_impulses[slot] = world.next_joint_impulses[slot]


@procedure
def integrate_smoothly(world: World) -> None:
    """Find the next q, v and τ by Runge-Kutta."""
    for index, robot in enumerate(world.robots):
        if robot.end_dof > robot.first_dof and world.culprit == NONE:
            status = call_kernel(
                robot.step_kernel,
                world.q[robot.first_q : robot.end_q],
                world.dofs[robot.first_dof : robot.end_dof],
                world.parameters[robot.first_parameter : robot.end_parameter],
                world.actuators[robot.first_actuator : robot.end_actuator],
                world.next_q[robot.first_q : robot.end_q],
                world.next_v[robot.first_dof : robot.end_dof],
                world.next_tau[robot.first_dof : robot.end_dof],
                world.next_actuators[robot.first_actuator : robot.end_actuator],
                world.balance[:1],
            )
            _blame_unless_sound(world, index, robot, status)
            note_error(world, len(world.bodies) + index, world.balance[0])
