"""<tendon>: fixed and spatial."""

from collections import Counter
from typing import Any

from torsor.formats.mjcf.bodies import Bodies
from torsor.formats.mjcf.geoms import site_pose
from torsor.formats.mjcf.inventory import Inventory, refuse_unless_zero
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.options import range_of
from torsor.formats.mjcf.passive import limits_within_margin, passive_fields
from torsor.formats.mjcf.values import Attributes, numbers_in
from torsor.formats.mjcf.vocabulary import refusal
from torsor.model import Cylinder, Pulley, Site, Sphere, Wrap


def site_of(item: Item, attribute: str, inventory: Inventory) -> Site:
    pose = site_pose(site := inventory.target(item, attribute))
    return Site(site.body, pose.xyz, pose.rpy)


def tendon_range(tendon: Item) -> tuple[float, float] | None:
    return range_of(tendon, "limited", "range", tendon.document)


def tendon_fields(item: Item, inventory: Inventory, bodies: Bodies) -> dict[str, Any]:
    """The arguments of `add_tendon`."""
    fields = passive_fields(item, inventory.options) | {"rest": _rest(item), "armature": item.number("armature")}
    fields["actuator_force_range"] = range_of(item, "actuatorfrclimited", "actuatorfrcrange", item.document)
    if limits := limits_within_margin(item, tendon_range(item), inventory):
        fields["lower"], fields["upper"] = limits
    parts = range(len(item.element.children))
    if item.element.tag == "spatial":
        return fields | {"path": [_part(item, index, inventory, bodies) for index in parts]}
    joints: Counter[str] = Counter()
    for index in parts:
        joints.update(
            {inventory.name_in(item, f"{index}/joint"): Attributes([item.element.children[index]]).number("coef", 1.0)}
        )
    return fields | {"joints": dict(joints)}


def _rest(item: Item) -> tuple[float, float] | None:
    """None for its length where every joint's spring is slack."""
    given = () if (giver := item.giver("springlength")) is None else numbers_in(giver, "springlength")
    if len(given) > 2:
        raise item.fault("springlength", "must be one number or two")
    return None if set(given) <= {-1} else (given[0], given[-1])


def _part(item: Item, index: int, inventory: Inventory, bodies: Bodies) -> Site | Wrap | Pulley:
    tag = Attributes([element := item.element.children[index]])
    refuse_unless_zero(tag, "capstan", 1, "friction along a tendon's path")
    if element.tag == "pulley":
        return Pulley(tag.number("divisor"))
    if element.tag == "site":
        return site_of(item, f"{index}/site", inventory)
    if index and item.element.children[index - 1].tag == "geom":
        raise refusal(element, "a <geom> right after another", "tendons that wrap without a site between")
    geom = bodies.geoms[inventory.name_in(item, f"{index}/geom")]
    if not isinstance(geom.shape, Sphere | Cylinder):
        raise tag.fault("geom", "must name a sphere or a cylinder")
    side = site_of(item, f"{index}/sidesite", inventory) if tag.text("sidesite") else None
    shape = "sphere" if isinstance(geom.shape, Sphere) else "cylinder"
    return Wrap(geom.item.body, geom.shape.radius, shape, xyz=geom.pose.xyz, rpy=geom.pose.rpy, side=side)
