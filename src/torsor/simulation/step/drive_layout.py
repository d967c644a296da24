"""What a robot's kernels depend on of the forces inside it. Numbers are inputs, so another gain compiles nothing."""

from __future__ import annotations

import copy
import hashlib
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from torsor.compiler.scalar import Scalar
from torsor.dynamics.forces.parts import Forces, forces_of, is_servo
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.dynamics.kinematics import Vector
from torsor.model.actuators import Actuator, Muscle
from torsor.model.tendons import Triple
from torsor.model.tree import Tree
from torsor.simulation.setup import BASE_NV, RobotSetup
from torsor.simulation.step.motors import Drivetrain, Motor, MotorSum

Convert = Callable[[Scalar], Scalar]
_UNBOUNDED = (-sys.float_info.max, sys.float_info.max)
_KD_OF_ZERO = math.inf  # an input that starts at zero, where a plain zero would fold away


def _changed(part: Any, **fields: Any) -> Any:
    """A copy of a frozen part, without its checks, which traced values would not pass."""
    part = copy.copy(part)
    vars(part).update(fields)
    return part


def _each(value: Any, convert: Convert, *, zeros: bool = False) -> Any:
    """A field with its numbers converted. Unless `zeros`, those stay, and fold away in compiled code."""
    if isinstance(value, Muscle):
        return _changed(value, **{name: _each(entry, convert, zeros=True) for name, entry in vars(value).items()})
    if isinstance(value, tuple):
        return tuple(_each(entry, convert, zeros=zeros) for entry in value)
    if value is None or isinstance(value, str):
        return value
    return convert(value) if zeros or value != 0 else 0


def _converted(forces: Forces, convert: Convert) -> Forces:
    """With each number that is an input converted, always in the same order."""

    def fields(part: Any, sparse: str, whole: str = "") -> dict[str, Any]:
        names = sparse.split() + whole.split()
        return {name: _each(getattr(part, name), convert, zeros=name in whole.split()) for name in names}

    def actuator(part: Actuator) -> Any:
        ranges = "control_range activation_range force_range"
        return _changed(part, **fields(part, "gear offset gain bias time_constant", ranges), reach=0)

    of_tendons = "joints offset stiffness damping", "rest actuator_force_range"
    return replace(
        forces,
        springs=tuple(each._replace(**fields(each, "stiffness", "rest")) for each in forces.springs),
        tendons=tuple(_changed(t, **fields(t, *of_tendons), friction=0, lower=0, upper=0) for t in forces.tendons),
        actuators=tuple(map(actuator, forces.actuators)),
        lifts=tuple(each._replace(**fields(each, "mass first_moment")) for each in forces.lifts),
        drags=tuple(each._replace(**fields(each, "viscous quadratic")) for each in forces.drags),
        **fields(forces, "periods wind", "torque_ranges"),
    )


def _has_slope(actuator: Actuator) -> bool:
    return any(isinstance(terms, Muscle) or any(terms[1:]) for terms in (actuator.gain, actuator.bias))


class DriveLayout:
    """Two are equal if their kernels are. `numbers` are this robot's own inputs, and play no part in that."""

    def __init__(self, robot: RobotSetup, tree: Tree, usual_dt: float) -> None:
        forces, self.nv = forces_of(robot.model), tree.nv
        self.servoed = range(tree.nv)[robot.driven]
        self.first_damped = BASE_NV * robot.model.floating
        pose = Pose(tree, robot.model.neutral().tolist())
        of_actuators = [tuple(actuator_length(pose, forces, each).jacobian) for each in forces.actuators]
        self.supports = of_actuators or [(k,) for k in self.servoed]  # for each motor, the entries of its J

        # The sets of entries of v that a spring, damper, servo or tendon's armature couples in A
        tendons = [tendon for tendon in forces.tendons if tendon.stiffness or tendon.damping or tendon.armature]
        self.coupled = [tuple(tendon_length(pose, tendon).jacobian) for tendon in tendons]
        self.coupled += itertools.compress(of_actuators, map(_has_slope, forces.actuators))

        speeds, moved = robot.model.velocity_limits.tolist(), sorted({*itertools.chain(*self.supports)})
        self.speed_limited = [k for k in moved if robot.speed_limits and math.isfinite(speeds[k])]
        least = dict.fromkeys(self.speed_limited, _UNBOUNDED)
        ranges = [bounds or least.get(k) for k, bounds in enumerate(forces.torque_ranges)]
        self.servos = [i for i, actuator in enumerate(forces.actuators) if is_servo(actuator)]
        actuators = [_with_input_for_kd(each) if is_servo(each) else each for each in forces.actuators]
        forces = replace(forces, actuators=tuple(actuators), torque_ranges=tuple(ranges))

        self.numbers: list[float] = []
        self._skeleton, self.places = _converted(forces, lambda _: 1.0), _converted(forces, self._take)
        self.numbers += [usual_dt, *(speeds[k] for k in self.speed_limited)]
        structure = self._skeleton, self.servoed, self.first_damped, self.speed_limited, self.supports
        self._digest = hashlib.sha256(repr(structure).encode(errors="backslashreplace")).hexdigest()

    def _take(self, number: Scalar) -> int:
        """`places` has these in place of the numbers."""
        self.numbers.append(0.0 if number is _KD_OF_ZERO else number)
        return len(self.numbers) - 1

    def __repr__(self) -> str:
        return self._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DriveLayout) and other._digest == self._digest

    @property
    def actuator_count(self) -> int:
        return len(self._skeleton.actuators)

    def drivetrain(self, numbers: Vector, dofs: Sequence[Any], actuators: Sequence[Any]) -> Drivetrain:
        given = iter(numbers)
        forces = _converted(self._skeleton, lambda _: next(given))
        for dof in dofs[: self.first_damped]:
            dof.damping = 0
        usual_dt, top_speeds = next(given), dict(zip(self.speed_limited, given, strict=True))
        return Drivetrain(forces, dofs, actuators, self.servoed, top_speeds, usual_dt)

    @property
    def law_count(self) -> int:
        """How many reals `packed` gives."""
        return sum(len(support) + len(Motor._fields) - 1 for support in self.supports) + self.nv * len(MotorSum._fields)

    def place_of_force(self, motor: int) -> int:
        """Among those."""
        return sum(map(len, self.supports[: motor + 1])) + motor * (len(Motor._fields) - 1)

    def packed(self, motors: Sequence[Motor], sums: Sequence[MotorSum]) -> list[Scalar]:
        """What the kernel of the step hands to that of the revision."""
        each = zip(motors, self.supports, strict=True)
        entries = [(*(motor.jacobian[k] for k in support), *motor[1:]) for motor, support in each]
        return list(itertools.chain(*entries, *sums))

    def unpacked(self, laws: Vector) -> tuple[list[Motor], list[MotorSum]]:
        given = iter(laws)

        def some(count: int) -> Iterator[Scalar]:
            return itertools.islice(given, count)

        motors = [Motor({k: next(given) for k in support}, *some(len(Motor._fields) - 1)) for support in self.supports]
        return motors, [MotorSum(*some(len(MotorSum._fields))) for _ in range(self.nv)]


def _with_input_for_kd(servo: Actuator) -> Actuator:
    """Worlds may give one to a servo that has none."""
    constant, per_length, per_rate = cast(Triple, servo.bias)
    return replace(servo, bias=(constant, per_length, per_rate or _KD_OF_ZERO))
