"""<equality>: loops between bodies, and couplings between joints or tendons."""

from typing import Any, NamedTuple

import numpy as np

from torsor.formats.mjcf.bodies import Bodies
from torsor.formats.mjcf.calibration import Calibration
from torsor.formats.mjcf.geoms import site_pose
from torsor.formats.mjcf.inventory import Inventory
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.poses import ORIGIN, Pose, rotation_of_quaternion, shift
from torsor.formats.mjcf.softness import SOLIMP, softness_of, solref_of
from torsor.model import Model

# 1/s². MuJoCo's default is 2,500. An equality with less than a quarter of that is meant to yield.
_SOFTEST_RIGID = 625.0


class End(NamedTuple):
    body: str
    pose: Pose


def active_equalities(inventory: Inventory) -> list[Item]:
    found = inventory.all("equality") if inventory.options.enables("equality") else []
    for item in found:
        if not item.flag("active", True):
            inventory.differs(item.element, "an equality that is not active is left out, and cannot be switched on")
    return [item for item in found if item.flag("active", True)]


def is_loop(item: Item) -> bool:
    return item.element.tag in ("connect", "weld")


def loop_ends(item: Item, inventory: Inventory, bodies: Bodies) -> tuple[End, End]:
    """Between bodies, the two frames coincide where the file has them, unless `relpose` says otherwise."""
    if item.giver("site1", "site2"):
        a, b = (inventory.target(item, f"site{end}") for end in "12")
        return End(a.body, site_pose(a)), End(b.body, site_pose(b))
    first = inventory.name_in(item, "body1")
    second = inventory.name_in(item, "body2") if item.text("body2") else WORLD.name
    second_in_first, anchor = bodies.in_world(first).inverse() @ bodies.in_world(second), shift(item.vector("anchor"))
    if item.element.tag == "connect":
        item.require("anchor")
        return End(first, anchor), End(second, second_in_first.inverse() @ anchor)
    relpose = item.vector("relpose", (0,) * 7)
    if not any(relpose[3:]):
        return End(first, second_in_first @ anchor), End(second, anchor)
    return End(first, Pose(rotation_of_quaternion(item, "relpose", relpose[3:]), np.array(relpose[:3]))), End(
        second, anchor
    )


def loop_fields(item: Item, ends: tuple[End, End], inventory: Inventory, bodies: Bodies) -> dict[str, Any]:
    """Those that `add_loop` and a scene's loop share. One that leads to a mocap body always yields."""
    roots = [bodies.by_name[bodies.root_of(end.body)].item for end in ends if end.body != WORLD.name]
    fields = _softness(item, inventory, always=any(root.flag("mocap") for root in roots))
    scale = abs(item.number("torquescale", 1.0))
    is_weld = item.element.tag == "weld" and scale > 0
    for end, side in zip(ends, "ab", strict=True):
        fields |= {f"xyz_{side}": end.pose.xyz, f"rpy_{side}": (end.pose if is_weld else ORIGIN).rpy}
    if is_weld and "solref" in fields:
        fields["torque_scale"] = scale
    return fields | {"kind": "weld" if is_weld else "point"}


def coupling_fields(item: Item, inventory: Inventory, calibration: Calibration) -> dict[str, Any]:
    """For `add_coupling`."""
    kind, polynomial = item.element.tag, item.numbers("polycoef", (0, 1, 0, 0, 0))
    a, b = inventory.name_in(item, f"{kind}1"), inventory.name_in(item, f"{kind}2") if item.text(f"{kind}2") else None
    zero_a, zero_b = (calibration.start(kind, name) if name else 0.0 for name in (a, b))
    fields = {"kind": kind, "a": a, "b": b, "zero_a": zero_a, "zero_b": zero_b, "polynomial": polynomial}
    factors = [(a, 1.0), (b, -polynomial[1])] if b else [(a, 1.0)]
    if is_jammed := not any(polynomial[2:]) and _is_jammed(calibration.model, kind, factors, polynomial[0]):
        inventory.differs(item.element, f"equality {item.name!r} yields, since it would jam its joints at their limits")
    return fields | _softness(item, inventory, always=is_jammed)


def _is_jammed(model: Model, kind: str, factors: list[tuple[str, float]], constant: float) -> bool:
    """Whether a linear coupling of several joints, Σ c (q - q₀) = constant, holds only with all of them at a limit.

    In MuJoCo such a mechanism moves all the same, by the give of its constraints.
    """
    terms = [
        (joint, factor * coefficient)
        for name, factor in factors
        for joint, coefficient in (model.tendon(name).joints if kind == "tendon" else [(name, 1.0)])
        if factor * coefficient
    ]
    if len(terms) < 2 or (kind == "tendon" and any(model.tendon(name).path for name, _ in factors)):
        return False
    start, reach = model.initial_configuration(), np.zeros(2)
    for name, coefficient in terms:
        joint = model.joint(name)
        reach += np.sort(coefficient * (np.array([joint.lower, joint.upper]) - start[model.q_index(name).start]))
    return not reach[0] < constant < reach[1]


def _softness(item: Item, inventory: Inventory, *, always: bool) -> dict[str, Any]:
    options = inventory.options
    soft = softness_of(item, options, options.timestep)
    # Against a steady load, the stiffness counts with the odds of the impedance.
    if always or soft.stiffness * soft.far**3 / (1 - soft.far) < _SOFTEST_RIGID * SOLIMP[1] / (1 - SOLIMP[1]):
        return {"solref": solref_of(item, options, options.timestep), "impedance": soft.far}
    inventory.differs(item.element, "equalities are rigid, unless their solref is soft or they lead to a mocap body")
    return {}
