"""Actuators as their author described them.

An actuator's *transmission* gives it a length l(q). Along that it exerts the force

    f = gain(l, l̇) u + bias(l, l̇),

where u is its control or, if it has one, its *activation*: a state that follows the control.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torsor.core.errors import ModelError, unknown_name
from torsor.model import values
from torsor.model.tendons import Site, Triple, as_site
from torsor.model.values import Range

ACTIVATIONS = ("integrator", "filter", "exact_filter", "muscle")
TRANSMISSIONS = ("joint", "tendon", "site", "adhesion")
_RANGES = ("control_range", "force_range", "activation_range")
_MUSCLE_TIME_CONSTANTS = (0.01, 0.04)  # s, to rise and to fall (Millard et al., 2013)


@dataclass(frozen=True)
class Muscle:
    """The curves of a Hill muscle, as an actuator's gain (the active force) and its bias (the passive one).

    The actuator's `length_range` is the muscle's `operating_range`, in optimal lengths. It has active force from
    `shortest` to `longest` of those, and none when it shortens by `fastest` of them a second. `passive` is its passive
    force at `longest`, and `lengthening` its active force when it is stretched quickly, both against `force`.
    """

    force: float
    length_range: Range
    operating_range: Range = (0.75, 1.05)
    shortest: float = 0.5
    longest: float = 1.6
    fastest: float = 1.5
    passive: float = 1.3
    lengthening: float = 1.2

    def __post_init__(self) -> None:
        for field, value in vars(self).items():
            what = f"{field} of a muscle"
            if field.endswith("_range"):
                low, high = values.floats(what, value, 2)
                if low >= high:
                    raise ModelError(f"{what} must be two numbers in rising order, got {value!r}")
                object.__setattr__(self, field, (low, high))
            else:
                object.__setattr__(self, field, values.magnitude(what, value))
        if not (self.shortest < 1 < self.longest and self.fastest > 0 and self.lengthening >= 1):
            raise ModelError("a muscle needs shortest < 1 < longest, fastest > 0 and lengthening ≥ 1")


@dataclass(frozen=True)
class Actuator:
    """One of `joint`, `tendon`, `site` and `adhesion` is set. A gain or bias (c₀, c₁, c₂) is c₀ + c₁ l + c₂ l̇."""

    name: str
    joint: str | None
    tendon: str | None
    site: Site | None
    adhesion: str | None
    reach: float
    gear: tuple[float, ...]
    in_parent: bool
    reference: Site | None
    slider: Site | None
    rod_length: float | None
    offset: float
    gain: Triple | Muscle
    bias: Triple | Muscle
    activation: str | None
    time_constant: tuple[float, ...]
    early: bool
    control_range: Range | None
    force_range: Range | None
    activation_range: Range | None

    @property
    def _links(self) -> list[str]:
        sites = [site.link for site in (self.site, self.reference, self.slider) if site]
        return sites if self.adhesion is None else [self.adhesion]


def checked_actuator(name: str, **given: Any) -> Actuator:
    """From the arguments of `ModelBuilder.add_actuator`. Its gear is checked against its joint in `build`."""
    what = f"actuator {name!r}"
    _check_transmission(what, given)
    gain, bias = _gain_and_bias(what, given)
    gear = given["gear"] if values.is_several(given["gear"]) else [given["gear"]]
    sites = [key for key in ("site", "reference", "slider") if given[key] is not None]
    given |= {key: as_site(f"{key} of {what}", given[key]) for key in sites}
    given |= {key: values.interval(f"{key} of {what}", given[key]) for key in _RANGES}
    return Actuator(
        name=name,
        **{key: given[key] for key in (*TRANSMISSIONS, "reference", "slider", "activation", *_RANGES)},
        gear=values.floats(f"gear of {what}", gear, len(gear)),
        reach=values.magnitude(f"reach of {what}", given["reach"]),
        in_parent=bool(given["in_parent"]),
        rod_length=None if given["slider"] is None else values.positive(f"rod_length of {what}", given["rod_length"]),
        offset=values.finite(f"offset of {what}", given["offset"]),
        gain=gain,
        bias=bias,
        time_constant=_time_constant(what, given),
        early=bool(given["early"]),
    )


def _check_transmission(what: str, given: dict[str, Any]) -> None:
    if sum(given[key] is not None for key in TRANSMISSIONS) != 1:
        raise ModelError(f"{what} needs exactly one of joint, tendon, site and adhesion")
    for key in ("joint", "tendon", "adhesion"):
        if not isinstance(given[key], str | None):
            raise ModelError(f"{key} of {what} must be a name, got {given[key]!r}")
    for key, needed in (("reference", "site"), ("slider", "site"), ("rod_length", "slider")):
        if given[key] is not None and given[needed] is None:
            raise ModelError(f"{what} has a {key}, and so needs a {needed}")
    if given["adhesion"] is None and given["reach"] != 0:
        raise ModelError(f"{what} has a reach, which is only for adhesion")
    if given["slider"] is not None and given["reference"] is not None:
        raise ModelError(f"{what} has both a slider and a reference; give one of them")


def _gain_and_bias(what: str, given: dict[str, Any]) -> tuple[Triple | Muscle, Triple | Muscle]:
    gain, bias, kd = given["gain"], given["bias"], values.magnitude(f"kd of {what}", given["kd"])
    if given["kp"] is not None:
        if gain is not None or bias is not None:
            raise ModelError(f"{what} has kp, which sets its gain and bias; leave those out")
        kp = values.magnitude(f"kp of {what}", given["kp"])
        return (kp, 0.0, 0.0), (0.0, -kp, -kd)
    if kd and bias is not None:
        raise ModelError(f"{what} has kd, which sets its bias; leave that out")
    gain, bias = 1 if gain is None else gain, (0, 0, -kd) if bias is None else bias
    return _affine(f"gain of {what}", gain), _affine(f"bias of {what}", bias)


def _affine(what: str, value: Any) -> Triple | Muscle:
    if isinstance(value, Muscle):
        return value
    constant, per_length, per_rate = values.floats(what, value if values.is_several(value) else (value, 0, 0), 3)
    return constant, per_length, per_rate


def _time_constant(what: str, given: dict[str, Any]) -> tuple[float, ...]:
    """One for a filter. For a muscle: to rise, to fall, and the width of the blend between them."""
    kind, time, named = given["activation"], given["time_constant"], f"time_constant of {what}"
    if kind is not None and kind not in ACTIVATIONS:
        raise ModelError(f"{what} has an {unknown_name('activation', kind, ACTIVATIONS)}")
    if kind is None and given["activation_range"] is not None:
        raise ModelError(f"{what} has an activation_range, and so needs an activation")
    if kind in (None, "integrator"):
        if time is not None:
            raise ModelError(f'{what} has a time_constant, and so needs activation="filter" or "muscle"')
        return ()
    if kind != "muscle":
        return (values.positive(named, time),)
    time = _MUSCLE_TIME_CONSTANTS if time is None else time
    rise, fall, blend = (*values.floats(named, time, 3 if values.is_several(time) and len(time) == 3 else 2), 0.0)[:3]
    return values.positive(named, rise), values.positive(named, fall), values.magnitude(named, blend)
