"""A file's model in the parts that a scene holds: one robot, and the bodies that can stand by themselves."""

from typing import Any

from torsor.formats.mjcf.bodies import Body
from torsor.formats.mjcf.equalities import is_loop, loop_ends, loop_fields
from torsor.formats.mjcf.items import Item
from torsor.formats.mjcf.reading import Reading

_JOINT_FORCES = ("armature", "damping", "stiffness", "frictionloss", "springdamper")


class Separation:
    """`bodies` has a model of one link for each. `loops` and `sensors` are those that involve a mocap body."""

    def __init__(self, reading: Reading, robot: str) -> None:
        self._reading, self._robot, inventory = reading, robot, reading.inventory
        self._parents = {item.body for item in inventory.all("body")}
        self._referrers: dict[str, set[str]] = {}  # by body, the kinds of item that refer to it or to a part of it
        for item in (
            item for kind in ("pair", "exclude", "tendon", "actuator", "sensor") for item in inventory.all(kind)
        ):
            self._note_references(item)
        for item in reading.equalities:
            self._note_references(item)
        apart = [body for body in reading.bodies.by_name.values() if self._stands_alone(body)]
        self.bodies = {body.item.name: reading.writer(body.item.name, [body.item.name]).build() for body in apart}
        self._without = {body.item.key for body in apart}
        self.loops = [loop for item in reading.equalities if is_loop(item) and (loop := self._loop(item))]
        self.sensors = [sensor for item, fields in reading.sensors if (sensor := self._sensor(item, fields))]
        self.model = reading.model(self._without)

    def free_joint(self, body: str) -> str:
        return self._reading.bodies.by_name[body].joints[0].name

    def _note_references(self, item: Item) -> None:
        inventory = self._reading.inventory
        for attribute, key in item.references.items():
            if key.kind in ("body", "joint", "geom", "site", "camera"):
                body = (
                    inventory.name_in(item, attribute) if key.kind == "body" else inventory.target(item, attribute).body
                )
                self._referrers.setdefault(body, set()).add(item.key.kind)

    def _stands_alone(self, body: Body) -> bool:
        name, inventory = body.item.name, self._reading.inventory
        is_leaf = name not in self._parents and name != self._robot and _is_scene_name(name)
        referrers = self._referrers.get(name, set())
        if body.item.flag("mocap"):
            collides = any(map(self._reading.contacts.collides, inventory.inside(name, "geom")))
            if is_leaf and referrers <= {"equality", "sensor", *(() if collides else ("exclude",))}:
                return True
            body.item.element.doubt(
                f"mocap body {name!r} stays where it is; to be moved it must carry no body, have no '/' in its name, "
                "and be named by no tendon, actuator or contact tag"
            )
        if not (body.is_free and is_leaf) or referrers or not (body.mass.mass > 0 and body.mass.moments.min() > 0):
            return False
        has_forces = any(any(body.joints[0].numbers(force, (0, 0, 0))) for force in _JOINT_FORCES)
        has_frames = any(site.key not in inventory.unnamed for site in inventory.inside(name, "site"))
        return not (has_forces or has_frames or body.item.number("gravcomp") or inventory.options.fluid)

    def _in_scene(self, body: str) -> str:
        return body if body in self.bodies else f"{self._robot}/{body}"

    def _loop(self, item: Item) -> dict[str, Any] | None:
        inventory, bodies = self._reading.inventory, self._reading.bodies
        a, b = ends = loop_ends(item, inventory, bodies)
        if a.body not in self.bodies and b.body not in self.bodies:
            return None
        self._without.add(item.key)
        named = {"name": item.name} if _is_scene_name(item.name) else {}
        return (
            named
            | {"a": self._in_scene(a.body), "b": self._in_scene(b.body)}
            | loop_fields(item, ends, inventory, bodies)
        )

    def _sensor(self, item: Item, fields: dict[str, Any]) -> dict[str, Any] | None:
        frames = {key: fields[key] for key in ("frame", "reference") if key in fields}
        if not any(body in self.bodies for body in frames.values()):
            return None
        self._without.add(item.key)
        return fields | {key: self._in_scene(body) for key, body in frames.items()}


def _is_scene_name(name: str) -> bool:
    return "/" not in name and name.isprintable() and bool(name.strip())
