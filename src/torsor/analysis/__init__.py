"""What is worked out from a model and its motion."""

from torsor.analysis.identification import BaseParameters, Identification, base_parameters, identify
from torsor.analysis.inverse_kinematics import Reach, inverse_kinematics
from torsor.analysis.motors import MotorLoad, MotorSizing, size_motors
from torsor.analysis.rates import differentiate

__all__ = [
    "BaseParameters",
    "Identification",
    "MotorLoad",
    "MotorSizing",
    "Reach",
    "base_parameters",
    "differentiate",
    "identify",
    "inverse_kinematics",
    "size_motors",
]
