"""Tendons and actuators against the links and joints that they name, once a model is whole."""

from collections.abc import Iterable
from dataclasses import replace

from torsor.core.errors import ModelError, unknown_name
from torsor.model.actuators import Actuator
from torsor.model.assembly import assemble
from torsor.model.locking import locked
from torsor.model.parts import ONE_AXIS_KINDS, Description, in_floats
from torsor.model.paths import path_length
from torsor.model.tendons import Site, Tendon, Wrap
from torsor.spatial.plucker import Transform

_GEAR_SIZES = dict.fromkeys(ONE_AXIS_KINDS, 1) | {"spherical": 3, "floating": 6}


def resolved(description: Description) -> Description:
    """With a rest length for each tendon's spring. Raises where a name is unknown or of the wrong kind."""
    for tendon in description.tendons.values():
        _check_tendon(description, tendon)
    for actuator in description.actuators.values():
        _check_actuator(description, actuator)
    if not any(tendon.stiffness and tendon.rest is None for tendon in description.tendons.values()):
        return description
    tendons = {
        tendon.name: replace(tendon, rest=(length, length)) if tendon.rest is None else tendon
        for tendon, length in zip(description.tendons.values(), _lengths_at_rest(description), strict=True)
    }
    return description._replace(tendons=tendons)


def _check_known(what: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise ModelError(f"{what} names an {unknown_name(kind, name, known)}")


def _check_tendon(description: Description, tendon: Tendon) -> None:
    what = f"tendon {tendon.name!r}"
    _check_known(what, "link", tendon._links, description.links)
    _check_known(what, "joint", dict(tendon.joints), description.joints)
    for name, _ in tendon.joints:
        if (kind := description.joints[name].kind) not in ONE_AXIS_KINDS:
            raise ModelError(f"{what} names the {kind} joint {name!r}; name a revolute, continuous or prismatic one")


def _check_actuator(description: Description, actuator: Actuator) -> None:
    what, size = f"actuator {actuator.name!r}", 6 if actuator.site and not actuator.slider else 1
    _check_known(what, "link", actuator._links, description.links)
    if actuator.tendon is not None:
        _check_known(what, "tendon", [actuator.tendon], description.tendons)
    if actuator.joint is not None:
        _check_known(what, "joint", [actuator.joint], description.joints)
        if (kind := description.joints[actuator.joint].kind) not in _GEAR_SIZES:
            raise ModelError(f"{what} cannot drive the {kind} joint {actuator.joint!r}")
        size = _GEAR_SIZES[kind]
    if len(actuator.gear) != size:
        wanted = {1: "one number", 3: "an axis of 3 numbers", 6: "6 numbers, a moment and then a force"}[size]
        raise ModelError(f"gear of {what} must be {wanted}, got {actuator.gear!r}")


def _lengths_at_rest(description: Description) -> list[float]:
    """Of each tendon, with every joint at its `rest`."""
    positions = {name: description.joints[name].rest for name in description.coordinate_order}
    try:
        still = locked(in_floats(description), positions)
    except TypeError:
        raise ModelError("in a model with symbols, a tendon that has stiffness must be given its rest") from None
    frames = assemble(still).frames

    def between(a: Site | Wrap, b: Site | Wrap) -> Transform:
        return b._origin @ frames[b.link].X @ (a._origin @ frames[a.link].X).inverse()

    return [float(tendon.offset + path_length(tendon.path, between)[0]) for tendon in still.tendons.values()]
