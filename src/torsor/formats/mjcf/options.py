"""<option> and its flags."""

import math
from typing import Any

from torsor.formats.mjcf.document import Document
from torsor.formats.mjcf.values import Attributes, numbers_in

_CONSTRAINTS = ("contact", "equality", "frictionloss", "limit")
_OFF_BY_DEFAULT = ("override", "sleep")
_INTEGRATORS = ("Euler", "RK4", "implicit", "implicitfast", "discrete")
# Runge-Kutta's four stages let MuJoCo take long steps, which a method of second order matches only in parts.
_LONGEST_RK4_PART = 0.003  # s
_MOST_RK4_PARTS = 8


class Options:
    def __init__(self, document: Document) -> None:
        self.tag, self.flags = document.merged("option"), document.merged("option", "flag")
        self.timestep = self.tag.number("timestep", 0.002)
        if self.timestep <= 0:
            raise self.tag.fault("timestep", "must be positive")
        self.integrator = self.tag.choice("integrator", _INTEGRATORS, "Euler")
        parts = math.ceil(self.timestep / _LONGEST_RK4_PART) if self.integrator == "RK4" else 1
        self.substeps = min(parts, _MOST_RK4_PARTS)
        self.gravity = self.tag.vector("gravity", (0, 0, -9.81)) if self.enables("gravity") else (0, 0, 0)
        medium = {name: self.tag.not_negative(name) for name in ("density", "viscosity")}
        is_dragged = any(medium.values()) and self.has_passive_forces
        self.fluid: dict[str, Any] = medium | {"wind": self.tag.vector("wind")} if is_dragged else {}
        giver = self.tag.giver("actuatorgroupdisable")
        self.disabled_groups = () if giver is None else numbers_in(giver, "actuatorgroupdisable")

    def enables(self, flag: str) -> bool:
        if flag in _CONSTRAINTS and not self.enables("constraint"):
            return False
        default = "disable" if flag in _OFF_BY_DEFAULT else "enable"
        return self.flags.choice(flag, ("enable", "disable"), default) == "enable"

    @property
    def has_passive_forces(self) -> bool:
        """Without both springs and dampers, MuJoCo also leaves out gravity compensation and the fluid."""
        return self.enables("spring") or self.enables("damper")


def range_of(tag: Attributes, switch: str, attribute: str, document: Document) -> tuple[float, float] | None:
    """A range, if it is in force. By default it is so wherever it is given."""
    low, high = tag.numbers(attribute, (0.0, 0.0), finite=False)
    mode = tag.choice(switch, ("auto", "true", "false"), "auto")
    if mode == "auto" and (low or high) and not document.compiler.flag("autolimits", True):
        raise tag.fault(attribute, f'needs {switch}="true" or "false", since autolimits is "false"')
    if mode == "true" and not low < high:
        raise tag.fault(attribute, f'must be a smaller number and a larger one, since {switch} is "true"')
    return (low, high) if mode != "false" and low < high else None
