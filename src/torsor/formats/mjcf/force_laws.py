"""How an actuator makes its force. Tags such as <position> are shortcuts that fill in the fields of <general>."""

import math
from collections.abc import Callable
from typing import NamedTuple

from torsor.formats.mjcf.values import Attributes, Numbers
from torsor.formats.mjcf.vocabulary import refusal

_PARAMETERS = 10
_MUSCLE = {"force": -1.0, "scale": 200.0, "lmin": 0.5, "lmax": 1.6, "vmax": 1.5, "fpmax": 1.3, "fvmax": 1.2}
_TYPES = {
    "dyntype": ("none", "integrator", "filter", "filterexact", "muscle"),
    "gaintype": ("fixed", "affine", "muscle"),
    "biastype": ("none", "affine", "muscle"),
}
_REFUSED_TYPES = ("user", "pid", "dcmotor", "so3")


def _padded(*numbers: float) -> Numbers:
    return numbers + (0.0,) * (_PARAMETERS - len(numbers))


class ForceLaw(NamedTuple):
    """In MuJoCo's words. Where biasprm[1] is -gainprm[0], a positive biasprm[2] is a damping ratio."""

    tag: str = "general"  # that set it last
    dyntype: str = "none"
    gaintype: str = "fixed"
    biastype: str = "none"
    dynprm: Numbers = _padded(1.0)
    gainprm: Numbers = _padded(1.0)
    biasprm: Numbers = _padded()
    inheritrange: float = 0.0
    actearly: bool = False

    @property
    def is_servo(self) -> bool:
        return (self.gaintype, self.biastype, self.gainprm[0]) == ("fixed", "affine", -self.biasprm[1])


def force_law(actuator: Attributes) -> ForceLaw:
    """A shortcut inherits from a default of its own tag, or from a <general> of its own type of gain."""
    law = ForceLaw()
    for layer in actuator.layers:
        gaintype = {"muscle": "muscle", "damper": "affine"}.get(layer.tag, "fixed")
        inherits = layer.tag in ("general", law.tag) or (law.tag, law.gaintype) == ("general", gaintype)
        law = _TAGS[layer.tag](Attributes([layer]), law if inherits else ForceLaw())._replace(tag=layer.tag)
    return law


def _general(tag: Attributes, old: ForceLaw) -> ForceLaw:
    for attribute in _TYPES:
        if tag.text(attribute) in _REFUSED_TYPES:
            raise refusal(tag.element, f"{attribute}={tag.text(attribute)!r} in <general>", "actuators of that kind")
    dyntype, gaintype, biastype = (tag.choice(name, choices, getattr(old, name)) for name, choices in _TYPES.items())
    dynprm, gainprm, biasprm = (tag.numbers(name, getattr(old, name)) for name in ("dynprm", "gainprm", "biasprm"))
    inheritrange, actearly = tag.number("inheritrange", old.inheritrange), tag.flag("actearly", old.actearly)
    return ForceLaw("", dyntype, gaintype, biastype, dynprm, gainprm, biasprm, inheritrange, actearly)


def _servo(tag: Attributes, old: ForceLaw) -> ForceLaw:
    if tag.number("kv") and tag.number("dampratio"):
        raise tag.error(f"<{tag.element.tag}> has both kv and dampratio; remove one")
    kp, is_damped = tag.number("kp", old.gainprm[0]), tag.giver("kv", "dampratio")
    damping = tag.not_negative("dampratio") - tag.not_negative("kv") if is_damped else old.biasprm[2]
    inheritrange = tag.number("inheritrange", old.inheritrange)
    return ForceLaw(biastype="affine", gainprm=_padded(kp), biasprm=_padded(0, -kp, damping), inheritrange=inheritrange)


def _position(tag: Attributes, old: ForceLaw) -> ForceLaw:
    time = tag.not_negative("timeconst", old.dynprm[0] * (old.dyntype == "filterexact"))
    return _servo(tag, old)._replace(dyntype="filterexact", dynprm=_padded(time)) if time else _servo(tag, old)


def _velocity(tag: Attributes, old: ForceLaw) -> ForceLaw:
    kv = tag.number("kv", old.gainprm[0])
    return ForceLaw(biastype="affine", gainprm=_padded(kv), biasprm=_padded(0, 0, -kv))


def _cylinder(tag: Attributes, old: ForceLaw) -> ForceLaw:
    area = math.pi / 4 * tag.number("diameter") ** 2 if tag.has("diameter") else tag.number("area", old.gainprm[0])
    time, bias = tag.number("timeconst", old.dynprm[0]), tag.numbers("bias", old.biasprm[:3])
    return ForceLaw("", "filter", "fixed", "affine", _padded(time), _padded(area), _padded(*bias))


def _muscle(tag: Attributes, old: ForceLaw) -> ForceLaw:
    if old.gaintype != "muscle":
        old = ForceLaw(dynprm=_padded(0.01, 0.04), gainprm=_padded(0.75, 1.05, *_MUSCLE.values()))
    dynprm = _padded(*tag.numbers("timeconst", old.dynprm[:2]), tag.not_negative("tausmooth", old.dynprm[2]))
    curves = (tag.number(name, value) for name, value in zip(_MUSCLE, old.gainprm[2:], strict=False))
    gainprm = _padded(*tag.numbers("range", old.gainprm[:2]), *curves)
    return ForceLaw("", "muscle", "muscle", "muscle", dynprm, gainprm, gainprm)


_TAGS: dict[str, Callable[[Attributes, ForceLaw], ForceLaw]] = {
    "general": _general,
    "motor": lambda *_: ForceLaw(),
    "position": _position,
    "velocity": _velocity,
    "intvelocity": lambda tag, old: _servo(tag, old)._replace(dyntype="integrator"),
    "damper": lambda tag, old: ForceLaw(
        gaintype="affine", gainprm=_padded(0, 0, -tag.not_negative("kv", -old.gainprm[2]))
    ),
    "cylinder": _cylinder,
    "muscle": _muscle,
    "adhesion": lambda tag, old: ForceLaw(gainprm=_padded(tag.not_negative("gain", old.gainprm[0]))),
}
