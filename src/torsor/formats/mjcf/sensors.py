"""<sensor>. A kind that torsor lacks changes no motion, so it is left out with a warning."""

from collections.abc import Iterator
from typing import Any

from torsor.formats.mjcf.bodies import Bodies
from torsor.formats.mjcf.geoms import site_pose
from torsor.formats.mjcf.inventory import Inventory
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.poses import ORIGIN, Pose
from torsor.model.sensors import SENSOR_KINDS

_FRAME_TYPES = ("body", "xbody", "geom", "site", "camera")


def sensor_fields(inventory: Inventory, bodies: Bodies) -> Iterator[tuple[Item, dict[str, Any]]]:
    """Each one's arguments of `add_sensor`."""
    left_out = set()
    for item in inventory.all("sensor") if inventory.options.enables("sensor") else ():
        kind = item.element.tag
        if kind not in SENSOR_KINDS or item.has("camera") or item.text("data", "dist").strip() != "dist":
            if kind not in left_out:
                item.element.doubt(f"<{kind}> is left out, as are any more like it: torsor has no such sensor")
            left_out.add(kind)
            continue
        if any(item.numbers("interval", (0, 0))) or item.number("delay"):
            item.element.doubt(f"<{kind}> is read at every step and without delay")
        target, _, options = SENSOR_KINDS[kind]
        fields: dict[str, Any] = {"name": item.name, "kind": kind}
        if target == "frame":
            fields |= _frame_fields(item, inventory, bodies)
        elif target is not None:
            fields[target] = inventory.name_in(item, target)
        if "cutoff" in options and (cutoff := item.not_negative("cutoff")):
            fields["cutoff"] = cutoff
        if kind == "magnetometer":
            fields["field"] = inventory.options.tag.vector("magnetic", (0, -0.5, 0))
        if kind == "touch":
            fields["zone"] = bodies.reader.read(inventory.target(item, "site")).shape
        yield item, fields


def _frame_fields(item: Item, inventory: Inventory, bodies: Bodies) -> dict[str, Any]:
    if item.element.tag.startswith("subtree"):
        return {"frame": inventory.name_in(item, "body")}
    link, pose = _frame(item, "objname" if item.element.tag.startswith("frame") else "site", inventory, bodies)
    fields = {"frame": link, "position": pose.xyz, "orientation": pose.quaternion}
    if item.text("refname"):
        link, pose = _frame(item, "refname", inventory, bodies)
        fields |= {"reference": link, "reference_position": pose.xyz, "reference_orientation": pose.quaternion}
    return fields


def _frame(item: Item, attribute: str, inventory: Inventory, bodies: Bodies) -> tuple[str, Pose]:
    """A body and a pose in it. The type "body" stands for its inertial frame, and "xbody" for its own."""
    kind = "site" if attribute == "site" else item.choice(attribute.replace("name", "type"), _FRAME_TYPES, "")
    name = inventory.name_in(item, attribute)
    if kind in ("body", "xbody"):
        return name, ORIGIN if kind == "xbody" or name == WORLD.name else bodies.by_name[name].mass.frame
    target = inventory.named(kind, name)
    if kind == "camera" and target.text("mode", "fixed") != "fixed":
        item.element.doubt(f"camera {name!r} tracks a body, but the sensor takes it as fixed in its own")
    if kind == "geom":
        return target.body, bodies.reader.frame(bodies.geoms[name])
    return target.body, site_pose(target) if kind == "site" else target.pose()
