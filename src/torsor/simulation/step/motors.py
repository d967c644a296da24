"""A robot's motors in a step, over any scalar. They are its actuators or, if it has none, one PD motor for each joint.

Each has a force that is linear in Δv (implicit.py) until it reaches its range, and their sum on each joint has a range
too. A step assumes which of these are *saturated*. `assumed_motors` decides that, and once the step is solved `revised`
gives the forces and tells whether the assumption held.
"""

from collections.abc import Sequence
from typing import NamedTuple

from torsor.compiler.notation import by_width
from torsor.compiler.scalar import Scalar, Truth, any_of, clip, is_zero, maximum, where
from torsor.dynamics.forces.actuators import actuations, tendon_shares
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Length, Pose, Sparse, add_scaled
from torsor.dynamics.forces.springs import Response
from torsor.dynamics.kinematics import Vector
from torsor.model.actuators import Muscle
from torsor.model.values import Range
from torsor.simulation.step.implicit import Linearizer
from torsor.simulation.step.robot_tree import position_indices
from torsor.simulation.step.speed_limits import ON_LINE, SpeedLimit, steepness_for
from torsor.simulation.step.world import ActuatorState, Dof

UNDECIDED = 9  # in place of a saturation, which is otherwise 0, ±1 at the ends of a range, or that of speed_limits.py
_ROUNDING = by_width(1e-9, 1e-5)  # of a force: so far past its range it still counts as within, and the reverse


class Drivetrain(NamedTuple):
    """What a robot's kernels are given of the forces inside it."""

    forces: Forces
    dofs: Sequence[Dof]
    actuators: Sequence[ActuatorState]
    servoed: Sequence[int]  # the entries of v that have a PD motor
    top_speeds: dict[int, Scalar]  # by entry of v, where motors heed one
    usual_dt: Scalar  # of a step that is not split

    @property
    def force_ranges(self) -> list[Range | None]:
        """For each motor."""
        return [actuator.force_range for actuator in self.forces.actuators] or [None] * len(self.servoed)

    @property
    def torque_ranges(self) -> list[Range | None]:
        """For each entry of v."""
        own = {k: (-self.dofs[k].effort, self.dofs[k].effort) for k in self.servoed}
        return list(self.forces.torque_ranges) or [own.get(k) for k in range(len(self.dofs))]


class Motor(NamedTuple):
    """Unless it is saturated, its force is `force` - `slope` J Δv."""

    jacobian: Sparse
    force: Scalar
    slope: Scalar
    saturation: Scalar
    activation: Scalar  # at the end of the step


class MotorSum(NamedTuple):
    """Of the motors on one entry of v."""

    offset: Scalar  # a torque that counts with theirs
    saturation: Scalar
    steepness: Scalar  # of its `SpeedLimit`, like the next
    brakes: Scalar


def responses(pose: Pose, v: Vector, drivetrain: Drivetrain, dt: Scalar) -> list[tuple[Length, Response, Scalar]]:
    """Each motor's length, its force before any range but its tendon's, and its next activation."""
    forces, states, positions = drivetrain.forces, drivetrain.actuators, position_indices(pose.tree)
    if not forces.actuators:
        return [_pd_motor(drivetrain.dofs[k], k, pose.q[positions[k]], v[k]) for k in drivetrain.servoed]
    found = actuations(pose, v, [each.control for each in states], [each.activation for each in states], dt, forces)
    wanted = [each.response.force + state.feedforward for each, state in zip(found, states, strict=True)]
    result = []
    for (length, response, activation), force, share in zip(found, wanted, tendon_shares(forces, wanted), strict=True):
        slopes = (slope if is_zero(slope) else where(share == 1, maximum(slope, 0), 0) for slope in response[1:])
        result.append((length, Response(force * share, *slopes), activation))
    return result


def _pd_motor(dof: Dof, k: int, q: Scalar, v: Scalar) -> tuple[Length, Response, Scalar]:
    """The control is a target where kp is set, and otherwise a torque."""
    torque = where(dof.kp > 0, dof.kp * (dof.control - q), dof.control) - dof.kd * v + dof.feedforward
    return Length(q, {k: 1}), Response(torque, dof.kp, dof.kd), 0


def held(saturation: Scalar, bounds: Range | None, free: Scalar) -> Scalar:
    """A force: the end of its range if it is saturated, and otherwise `free`."""
    return free if bounds is None else where(saturation == 0, free, where(saturation > 0, bounds[1], bounds[0]))


def acting_part(motor: Motor, sums: Sequence[MotorSum]) -> Sparse:
    """Its J without the joints that are saturated. Leaving out their Δv as well keeps A symmetric."""
    return {k: where(sums[k].saturation == 0, entry, 0) for k, entry in motor.jacobian.items()}


def _saturation_at(force: Scalar, bounds: Range, slack: Scalar = 0) -> Scalar:
    return where(force - slack > bounds[1], 1, where(force + slack < bounds[0], -1, 0))


def assumed_motors(
    pose: Pose, linearized: Linearizer, drivetrain: Drivetrain, offsets: Vector, saturations: Vector, dt: Scalar
) -> tuple[list[Motor], list[MotorSum]]:
    """`saturations` has one for each entry of v, and then one for each actuator.

    For an undecided one, it is guessed that each joint changes its velocity as in the step before.
    """
    dofs, ranges, motors, totals = drivetrain.dofs, drivetrain.force_ranges, [], list(offsets)
    v, expected = [dof.v for dof in dofs], [dof.change for dof in dofs]
    actuators, stiffnesses = drivetrain.forces.actuators, Sparse()
    for i, (length, response, activation) in enumerate(responses(pose, v, drivetrain, dt)):
        law, bounds, saturation = linearized(length, response), ranges[i], 0
        force = law.force - law.slope * length.rate(expected)
        if bounds is not None:
            given = saturations[len(dofs) + i]
            saturation = where(given == UNDECIDED, _saturation_at(force, bounds), given)
        if len(law.jacobian) == 1 and not (actuators and isinstance(actuators[i].gain, Muscle)):
            add_scaled(stiffnesses, dict.fromkeys(law.jacobian, response.stiffness))
        motors.append(Motor(*law, saturation, activation))
        for k, entry in law.jacobian.items():
            totals[k] = totals[k] + entry * held(saturation, bounds, force)
    sums = []
    for k, (torque, bounds) in enumerate(zip(totals, drivetrain.torque_ranges, strict=True)):
        guess, steepness, brakes = 0 if bounds is None else _saturation_at(torque, bounds), 0, 0
        if bounds is not None and k in drivetrain.top_speeds:
            top, brakes = drivetrain.top_speeds[k], stiffnesses.get(k, 0)
            steepness = steepness_for(clip(torque, *bounds), top, linearized.steps_inertia(k))
            guess = SpeedLimit(top, steepness, brakes, bounds).guessed(guess, torque, v[k], v[k] + expected[k])
        saturation = 0 if bounds is None else where(saturations[k] == UNDECIDED, guess, saturations[k])
        sums.append(MotorSum(offsets[k], saturation, steepness, brakes))
    return motors, sums


class Revision(NamedTuple):
    tau: list[Scalar]
    actuators: list[list[Scalar]]  # the fields of each `ActuatorResult`
    saturations: list[Scalar]
    was_wrong: Scalar  # 1 or 0


def _revised_saturation(assumed: Scalar, force: Scalar, bounds: Range, may_release: Truth) -> Scalar:
    """A motor never goes from one end of its range straight to the other."""
    slack = abs(force) * _ROUNDING
    has_left = where(assumed > 0, bounds[1] - force, force - bounds[0]) > slack
    return where(assumed == 0, _saturation_at(force, bounds, slack), where(may_release & has_left, 0, assumed))


def revised(
    motors: Sequence[Motor], sums: Sequence[MotorSum], drivetrain: Drivetrain, next_v: Vector, may_release: Truth
) -> Revision:
    """From the solved step. Unless `may_release`, what was saturated stays so, which ends the attempts."""
    change = [end - dof.v for end, dof in zip(next_v, drivetrain.dofs, strict=True)]
    tau, results, of_motors, of_sums = [each.offset for each in sums], [], [], []
    for motor, bounds in zip(motors, drivetrain.force_ranges, strict=True):
        J = motor.jacobian if len(motor.jacobian) == 1 else acting_part(motor, sums)
        force = motor.force - motor.slope * Length(0, J).rate(change)
        of_motors.append(0 if bounds is None else _revised_saturation(motor.saturation, force, bounds, may_release))
        force = force if bounds is None else held(motor.saturation, bounds, clip(force, *bounds))
        results.append([motor.activation, force])
        for k, entry in motor.jacobian.items():
            tau[k] = tau[k] + entry * force
            if J[k] is not entry:  # what a saturated joint would get if it were released
                tau[k] = tau[k] - where(motor.saturation == 0, motor.slope, 0) * entry * (entry - J[k]) * change[k]
    for k, ((_, assumed, steepness, brakes), bounds) in enumerate(zip(sums, drivetrain.torque_ranges, strict=True)):
        if bounds is None:
            of_sums.append(0)
            continue
        wanted, free = tau[k], clip(tau[k], *bounds)
        tau[k], saturation = held(assumed, bounds, free), _revised_saturation(assumed, wanted, bounds, may_release)
        if k in drivetrain.top_speeds:
            limit = SpeedLimit(drivetrain.top_speeds[k], steepness, brakes, bounds)
            plain = where(abs(assumed) >= ON_LINE, _saturation_at(wanted, bounds), saturation)
            tau[k] = limit.torque(assumed, tau[k], next_v[k])
            saturation = limit.revised(assumed, plain, wanted, next_v[k], may_release)
        of_sums.append(saturation)
    before = [each.saturation for each in sums] + [each.saturation for each in motors]
    was_wrong = any_of(new != old for new, old in zip(of_sums + of_motors, before, strict=True) if not is_zero(new))
    count = len(drivetrain.forces.actuators)
    return Revision(tau, results[:count], of_sums + of_motors[:count], where(was_wrong, 1, 0))
