"""<actuator>: its transmission, its ranges, and the gains that MuJoCo's compiler works out from the model."""

import math
from typing import Any

from torsor.formats.mjcf.bodies import joint_type
from torsor.formats.mjcf.calibration import Calibration
from torsor.formats.mjcf.force_laws import ForceLaw, force_law
from torsor.formats.mjcf.inventory import Inventory, refuse_unless_zero
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.links import joint_range
from torsor.formats.mjcf.options import range_of
from torsor.formats.mjcf.tendons import site_of, tendon_range
from torsor.formats.mjcf.values import Numbers
from torsor.model import Muscle

Range = tuple[float, float]

_TARGETS = ("joint", "jointinparent", "tendon", "site", "cranksite", "body")
_ACTIVATIONS = {"none": None, "filterexact": "exact_filter"}
_SHORTEST_TIME = 1e-15  # s: what MuJoCo takes for a time constant of zero


def transmission_fields(item: Item, inventory: Inventory) -> dict[str, Any]:
    """The arguments of `add_actuator` that give it a length."""
    refuse_unless_zero(item, "delay", 1, "delayed controls")
    refuse_unless_zero(item, "damping", 3, "damping that is not linear", start=1)
    target, gear = _target_of(item), _gear_of(item)
    angular_first = (*gear[3:], *gear[:3])
    if target in ("joint", "jointinparent"):
        joint = inventory.target(item, target)
        gears = {"ball": gear[:3], "free": angular_first}
        return {"joint": joint.name, "gear": gears.get(joint_type(joint), gear[0]), "in_parent": target != "joint"}
    if target == "site":
        reference = site_of(item, "refsite", inventory) if item.text("refsite") else None
        return {"site": site_of(item, target, inventory), "reference": reference, "gear": angular_first}
    if target == "cranksite":
        sites = {"site": site_of(item, target, inventory), "slider": site_of(item, "slidersite", inventory)}
        return sites | {"rod_length": item.number("cranklength"), "gear": gear[0]}
    name = inventory.name_in(item, target)
    if target == "tendon":
        return {"tendon": name, "gear": gear[0]}
    return {"adhesion": name, "reach": max([0, *(geom.number("gap") for geom in inventory.inside(name, "geom"))])}


def reflected(item: Item, attribute: str) -> float:
    """What an actuator's own armature or damping adds to its joint's or tendon's."""
    return item.numbers(attribute, (0, 0, 0))[0] * _gear_of(item)[0] ** 2


def _gear_of(item: Item) -> Numbers:
    return item.numbers("gear", (1, 0, 0, 0, 0, 0))


def _target_of(item: Item) -> str:
    if len(targets := [target for target in _TARGETS if target in item.references]) != 1:
        raise item.error(f"<{item.element.tag}> must have exactly one of {', '.join(_TARGETS)}")
    return targets[0]


def force_fields(item: Item, inventory: Inventory, calibration: Calibration, lengths: Range | None) -> dict[str, Any]:
    """The other arguments. `lengths` is a muscle's length range."""
    law, options = force_law(item), inventory.options
    ranges = {
        f"{ours}_range": range_of(item, f"{theirs}limited", f"{theirs}range", item.document)
        for ours, theirs in (("control", "ctrl"), ("force", "force"), ("activation", "act"))
    }
    if law.inheritrange > 0 and law.is_servo:
        key, switch = (
            ("activation_range", "actlimited") if law.dyntype == "integrator" else ("control_range", "ctrllimited")
        )
        ranges[key] = None if item.text(switch) == "false" else _inherited_range(item, law, inventory)
    if not options.enables("clampctrl"):
        ranges["control_range"] = None
    if law.dyntype == "none":
        ranges["activation_range"] = None
    fields: dict[str, Any] = {
        **ranges,
        "activation": _ACTIVATIONS.get(law.dyntype, law.dyntype),
        "early": law.actearly,
    }
    if law.dyntype not in ("none", "integrator"):
        time = max(law.dynprm[0], _SHORTEST_TIME)
        fields["time_constant"] = (
            (time, max(law.dynprm[1], _SHORTEST_TIME), law.dynprm[2]) if law.dyntype == "muscle" else time
        )
    if not options.enables("actuation") or item.integer("group") in options.disabled_groups:
        return fields | {"gain": 0, "bias": 0, "force_range": None}
    gain: Any = law.gainprm[:3] if law.gaintype == "affine" else law.gainprm[0]
    bias: Any = law.biasprm[:3] if law.biastype == "affine" else 0
    if law.is_servo and (ratio := law.biasprm[2]) > 0:
        bias = (*bias[:2], -2 * ratio * math.sqrt(max(gain, 0) * calibration.reflected_mass(item.name)))
    gain = _muscle(item, law.gainprm, calibration, lengths) if law.gaintype == "muscle" else gain
    bias = _muscle(item, law.biasprm, calibration, lengths) if law.biastype == "muscle" else bias
    return fields | {"gain": gain, "bias": bias}


def _target_range(item: Item, inventory: Inventory) -> Range | None:
    if (attribute := _target_of(item)) == "tendon":
        return tendon_range(inventory.target(item, attribute))
    return joint_range(inventory.target(item, attribute)) if attribute.startswith("joint") else None


def _inherited_range(item: Item, law: ForceLaw, inventory: Inventory) -> Range:
    if (limits := _target_range(item, inventory)) is None:
        raise item.fault("inheritrange", "needs a joint or a tendon that has a range")
    middle, reach = (limits[0] + limits[1]) / 2, (limits[1] - limits[0]) / 2 * law.inheritrange
    return middle - reach, middle + reach


def _muscle(item: Item, parameters: Numbers, calibration: Calibration, lengths: Range | None) -> Muscle:
    if lengths is None or not lengths[0] < lengths[1]:
        raise item.fault("lengthrange", "is needed, since the muscle's length cannot change")
    low, high, force, scale, *curves = parameters[:9]
    peak = force if force >= 0 else scale / calibration.unit_acceleration(item.name)
    return Muscle(peak, lengths, (low, high), *curves)


def is_muscle(item: Item) -> bool:
    law = force_law(item)
    return "muscle" in (law.gaintype, law.biastype)


def given_length_range(item: Item, inventory: Inventory) -> Range | None:
    """None where it has to be measured."""
    (shortest, longest), settings = item.vector("lengthrange", (0, 0)), item.document.merged("compiler", "lengthrange")
    if shortest < longest and (settings.flag("useexisting", True) or settings.text("mode") == "none"):
        return shortest, longest
    if settings.flag("uselimit") and (limits := _target_range(item, inventory)):
        shortest, longest = sorted(limit * _gear_of(item)[0] for limit in limits)
        return shortest, longest
    return None
