"""The <mujoco> tag: a whole file to a model."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from torsor.core.errors import TorsorError
from torsor.formats.mjcf.actuators import (
    Range,
    force_fields,
    given_length_range,
    is_muscle,
    reflected,
    transmission_fields,
)
from torsor.formats.mjcf.bodies import Bodies
from torsor.formats.mjcf.calibration import Calibration
from torsor.formats.mjcf.contacts import Contacts
from torsor.formats.mjcf.equalities import active_equalities, coupling_fields, is_loop, loop_ends, loop_fields
from torsor.formats.mjcf.force_laws import force_law
from torsor.formats.mjcf.inventory import Inventory, located
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.keyframes import State, start_state
from torsor.formats.mjcf.links import LinkWriter
from torsor.formats.mjcf.passive import passive_fields
from torsor.formats.mjcf.sensors import sensor_fields
from torsor.formats.mjcf.tendons import tendon_fields
from torsor.formats.xml import Element
from torsor.model import Model


def read_model(root: Element, *, floating: bool, joint_order: Sequence[str] | None, repair: bool) -> Model:
    reading = Reading(root, repair=repair)
    model = reading.model(floating=floating, joint_order=joint_order)
    reading.warn_of_doubts()
    return model


class Reading:
    """Doubts are left on the inventory's sources, and what is read differently in its `differences`."""

    def __init__(self, root: Element, *, repair: bool = False) -> None:
        self.inventory = inventory = Inventory(root)
        self.bodies, self._repair = Bodies(inventory), repair
        self.contacts = Contacts(inventory, self.bodies)
        self.equalities = active_equalities(inventory)
        self.sensors = list(sensor_fields(inventory, self.bodies))

    def warn_of_doubts(self) -> None:
        for source in self.inventory.sources:
            source.warn_of_doubts()

    def state(self, keyframe: Any) -> State:
        activated = {item.name for item in self.inventory.all("actuator") if force_law(item).dyntype != "none"}
        return start_state(self.inventory, self.bodies, keyframe, activated)

    def writer(self, name: str, bodies: Collection[str]) -> LinkWriter:
        writer = LinkWriter(name, self.inventory, self.bodies, self.contacts, self._repair)
        writer.add_bodies(bodies)
        return writer

    def model(
        self, without: Collection[Any] = (), *, floating: bool = False, joint_order: Sequence[str] | None = None
    ) -> Model:
        """`without` has the keys of bodies, equalities and sensors to leave out. A free joint makes `floating` void."""
        bodies = {WORLD.name: None} | {
            name: None for name, body in self.bodies.by_name.items() if body.item.key not in without
        }
        writer = self.writer(self.inventory.document.name, bodies)
        writer.add_sites()
        self._add_transmissions(writer)
        calibration = Calibration(self._built(writer))
        self._add_equalities(writer, calibration, [item for item in self.equalities if item.key not in without])
        self._add_forces(writer, calibration)
        for item, fields in self.sensors:
            if item.key not in without:
                with located(item):
                    writer.add_sensor(**fields)
        has_free_joint = any(body.is_free for body in self.bodies.by_name.values())
        return self._built(writer, floating=floating and not has_free_joint, joint_order=joint_order)

    def _built(self, writer: LinkWriter, **options: Any) -> Model:
        try:
            return writer.build(**options)
        except TorsorError as error:
            raise type(error)(self._blamed(str(error))) from None

    def _blamed(self, message: str) -> str:
        """The builder names the part at fault, and this finds its line."""
        for item in (
            item for kind in ("sensor", "equality", "actuator", "tendon") for item in self.inventory.all(kind)
        ):
            kinds = ("loop", "coupling") if item.key.kind == "equality" else (item.key.kind,)
            if any(f"{kind} {item.name!r}" in message for kind in kinds):
                return item.element.source.locate(item.element.line, message)
        return f"{self.inventory.document.root.source.path}: {message}"

    def _add_transmissions(self, writer: LinkWriter) -> None:
        """Tendons, and actuators without their gains. An actuator's armature and damping go to what it drives."""
        of_tendons: defaultdict[tuple[str, str], float] = defaultdict(float)
        for item in self.inventory.all("actuator"):
            with located(item):
                fields = transmission_fields(item, self.inventory)
                writer.add_actuator(item.name, **fields)
            damping = reflected(item, "damping") * self.inventory.options.enables("damper")
            if "joint" in fields:
                joint = writer._joints[fields["joint"]]
                armature = joint.armature + reflected(item, "armature")
                writer._joints[joint.name] = replace(joint, armature=armature, damping=joint.damping + damping)
            elif "tendon" in fields:
                of_tendons[fields["tendon"], "armature"] += reflected(item, "armature")
                of_tendons[fields["tendon"], "damping"] += damping
        for item in self.inventory.all("tendon"):
            with located(item):
                fields = tendon_fields(item, self.inventory, self.bodies)
                fields |= {key: fields[key] + of_tendons[item.name, key] for key in ("armature", "damping")}
                writer.add_tendon(item.name, **fields)
            if fields["armature"]:
                self.inventory.differs(item.element, "a tendon's armature also couples joints on different branches")

    def _length_ranges(self, writer: LinkWriter) -> dict[str, Range | None]:
        """Of the muscles."""
        muscles = filter(is_muscle, self.inventory.all("actuator"))
        ranges = {item.name: given_length_range(item, self.inventory) for item in muscles}
        if not (missing := [name for name, lengths in ranges.items() if lengths is None]):
            return ranges
        from torsor.formats.mjcf.length_ranges import length_ranges  # which few files need

        model = self._built(writer)
        with located(self.inventory.named("actuator", missing[0])):
            return ranges | length_ranges(model, missing, self.inventory)

    def _add_forces(self, writer: LinkWriter, calibration: Calibration) -> None:
        options, lengths = self.inventory.options, self._length_ranges(writer)
        writer._actuators.clear()
        for item in self.inventory.all("actuator"):
            with located(item):
                fields = force_fields(item, self.inventory, calibration, lengths.get(item.name))
                writer.add_actuator(item.name, **transmission_fields(item, self.inventory), **fields)
        for item in self.inventory.all("joint"):
            time, ratio = item.vector("springdamper", (0, 0))
            if time > 0 and ratio > 0 and item.name in writer._joints:
                with located(item):
                    mass = calibration.joint_mass(item.name)
                joint, own = writer._joints[item.name], passive_fields(item, options)["damping"]
                stiffness = mass / math.pow(time * ratio, 2) * options.enables("spring")
                damping = 2 * mass / time * options.enables("damper") + (joint.damping - own)  # and its actuators'
                writer._joints[item.name] = replace(joint, stiffness=stiffness, damping=damping)

    def _add_equalities(self, writer: LinkWriter, calibration: Calibration, items: list[Item]) -> None:
        for item in items:
            with located(item):
                if is_loop(item):
                    a, b = ends = loop_ends(item, self.inventory, self.bodies)
                    writer.add_loop(
                        item.name, link_a=a.body, link_b=b.body, **loop_fields(item, ends, self.inventory, self.bodies)
                    )
                else:
                    writer.add_coupling(item.name, **coupling_fields(item, self.inventory, calibration))
