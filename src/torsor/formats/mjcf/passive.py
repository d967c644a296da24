"""What joints and tendons have alike: a spring, a damper, dry friction and limits."""

from typing import Any

from torsor.formats.mjcf.inventory import Inventory, refuse_unless_zero
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.options import Options


def passive_fields(item: Item, options: Options) -> dict[str, Any]:
    refuse_unless_zero(item, "stiffness", 3, "springs that are not linear", start=1)
    refuse_unless_zero(item, "damping", 3, "damping that is not linear", start=1)
    refuse_unless_zero(item, "springyield", 1, "plastic springs")
    return {
        "stiffness": item.numbers("stiffness", (0, 0, 0))[0] * options.enables("spring"),
        "damping": item.numbers("damping", (0, 0, 0))[0] * options.enables("damper"),
        "friction": item.number("frictionloss") * options.enables("frictionloss"),
    }


def limits_within_margin(
    item: Item, limits: tuple[float, float] | None, inventory: Inventory
) -> tuple[float, float] | None:
    """MuJoCo's limit begins to push at its margin, so that is where a rigid one stands."""
    if limits is None or not inventory.options.enables("limit"):
        return None
    inventory.differs_if(item, "solreflimit solimplimit", "limits are rigid: solreflimit and solimplimit are not used")
    (lower, upper), margin = limits, item.number("margin")
    if lower + margin < upper - margin:
        return lower + margin, upper - margin
    item.element.doubt(
        f"the margin of {item.key.kind} {item.name!r} leaves it no range, and is not used; give it a spring instead"
    )
    return limits
