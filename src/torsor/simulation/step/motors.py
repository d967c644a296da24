"""From a joint's control to its motor's torque, over any scalar. Every part of the step gets that torque from here."""

from torsor.compiler.scalar import Scalar, where
from torsor.compiler.width import by_width
from torsor.simulation.step.world import Dof

_EFFORT_ROUNDING = by_width(1e-9, 1e-5)


def motor_torque(dof: Dof, q: Scalar, v: Scalar) -> Scalar:
    """Before the effort limit. The control is a target where kp is set, and otherwise a torque."""
    return where(dof.kp > 0, dof.kp * (dof.control - q), dof.control) - dof.kd * v + dof.feedforward


def saturation_at(torque: Scalar, effort: Scalar) -> Scalar:
    """±1 where a torque is past the effort limit, and otherwise 0."""
    return where(torque > effort, 1, where(torque < -effort, -1, 0))


def revised_saturation(dof: Dof, torque: Scalar, attempts_left: Scalar) -> Scalar:
    """From the torque that the motor wants at the end of the solved step. Without attempts left, none is released."""
    released = (attempts_left > 0) & (dof.saturation * torque < dof.effort * (1 - _EFFORT_ROUNDING))
    exceeded = saturation_at(torque * (1 - _EFFORT_ROUNDING), dof.effort)
    return where(dof.saturation == 0, exceeded, where(released, 0, dof.saturation))
