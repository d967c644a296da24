"""What each sensor needs of the kernels, gathered into banks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from torsor.compiler.notation import NONE
from torsor.dynamics.forces.parts import forces_of
from torsor.model.sensors import Numbers, Sensor
from torsor.model.tendons import Tendon
from torsor.simulation.sensors.facts import NOTHING, TIME, Facts
from torsor.simulation.sensors.kernels import POSE, POSE_BEFORE, WRENCH, Cord, Probe
from torsor.simulation.sensors.sites import NO_TREE, Holder, Site, Sites, Subtree
from torsor.simulation.step.mechanisms.records import TURN
from torsor.simulation.step.world import LOWER_LIMIT, UPPER_LIMIT
from torsor.simulation.worlds.colliders import Colliders, arranged, held_shapes
from torsor.simulation.worlds.mechanism_parts import Anchor, Quantity
from torsor.simulation.worlds.stage import Stage

OF_WRENCH = {"torque": 0, "force_torque": 0, "force": 3}  # where each kind begins in (n, f)

_NO_LIMIT = 1e30  # a kernel's inputs are finite, also in float32
_NOWHERE = Site(Holder(NO_TREE), 0)
_NO_SUBTREE = Subtree((), (), ())


@dataclass(eq=False)
class Request:
    """One result of a kernel. `at` is its place in its port, once the banks are laid out."""

    probe: Probe
    site: Site
    reference: Site = _NOWHERE
    extra: Numbers = (0.0, 0.0, 0.0)
    subtree: Subtree = _NO_SUBTREE
    frames: tuple[str, ...] = ()  # of a wrench: the bodies or links beyond it, by the scene's names
    at: int = NONE


class Pull(NamedTuple):
    """An end of a loop or a spring, beyond a force sensor."""

    wrench: Request
    end: Request  # its pose
    slot: int  # of the impulse, in `World.joint_impulses`
    sign: int
    is_moment: bool


def ignored_by(sensor: Sensor) -> frozenset[str]:
    own = sensor.target if sensor.kind == "rangefinder" else sensor.target.partition("/")[0]
    return frozenset([own] if sensor.ignore is None else sensor.ignore)


class Requests:
    """`banks` are by the holders of the sites and of their references.

    `seen` has the shapes that rays see, by what they ignore, and `carriers` the poses of those that move.
    """

    def __init__(self, stage: Stage, seen: dict[frozenset[str], Colliders]) -> None:
        self._stage, self._sites, self.facts, self.seen = stage, Sites(stage), Facts(stage), seen
        self.banks: dict[tuple[Holder, Holder], list[Request]] = defaultdict(list)
        self.carriers: dict[int, Request] = {}
        self.pulls: list[Pull] = []

    def of(self, sensor: Sensor) -> Request | int:
        """Or the fact that it reads as it stands."""
        if sensor.kind == "clock":
            return TIME
        if sensor.target_kind == "frame":
            return self._on_frame(sensor)
        owner, _, name = sensor.target.partition("/")
        robot = next(k for k, each in enumerate(self._stage.robots) if each.setup.name == owner)
        by_target = {"joint": self._on_joint, "tendon": self._on_tendon, "actuator": self._on_actuator}
        return by_target[str(sensor.target_kind)](sensor, robot, name)

    def _add(self, request: Request) -> Request:
        self.banks[request.site.holder, request.reference.holder].append(request)
        return request

    def _on_frame(self, sensor: Sensor) -> Request | int:
        site = self._sites.of_frame(sensor.target, sensor.position, sensor.orientation)
        kind = {"touch": POSE_BEFORE, "rays": POSE, "rangefinder": POSE}.get(sensor.kind, sensor.kind)
        kind, free_body = WRENCH if kind in OF_WRENCH else kind, site.holder.free_body
        request = Request(Probe(kind, site.body), site, extra=sensor.field, frames=(sensor.target,))
        if kind == WRENCH and free_body != NONE and not self._stage.bodies[free_body].kinematic:
            return NOTHING  # it has no parent
        if kind == POSE:
            self._see(ignored_by(sensor))
        elif sensor.reference is not None:
            pose = sensor.reference_position, sensor.reference_orientation
            request.reference = self._sites.of_frame(sensor.reference, *pose)
            request.probe = request.probe._replace(reference=request.reference.body)
        elif (kind == WRENCH or kind.startswith("subtree")) and site.holder.robot != NONE:
            request.subtree = subtree = self._sites.subtree(*self._stage.links[sensor.target])
            request.probe = request.probe._replace(bodies=subtree.bodies, has_part=bool(subtree.welded))
            request.frames = tuple(f"{sensor.target.partition('/')[0]}/{link}" for link in subtree.links)
        elif kind.startswith("subtree") and free_body != NONE:
            request.probe = request.probe._replace(has_part=True)
        if kind == WRENCH:
            self._add_pulls(request)
            request.probe = request.probe._replace(cords=tuple(self._cords(request)))
        return self._add(request)

    def _add_pulls(self, wrench: Request) -> None:
        if (mechanisms := self._stage.mechanisms) is None:
            return
        for index, equality in enumerate(mechanisms.parts.equalities):
            for end, sign in ((equality.a, 1), (equality.b, -1)):
                if isinstance(end, Anchor) and end.name in wrench.frames:
                    site = self._sites.of_anchor(end, wrench.site)
                    pose = self._add(Request(Probe(POSE_BEFORE, site.body), site))
                    self.pulls.append(
                        Pull(wrench, pose, mechanisms.first_slot + 3 * index, sign, equality.kind == TURN)
                    )

    def _cords(self, wrench: Request) -> Iterator[Cord]:
        if (robot := wrench.site.holder.robot) == NONE:
            return
        forces = forces_of(self._stage.robots[robot].setup.model)
        for tendon in forces.tendons:
            if 0 < len(ends := set(tendon._links) & set(wrench.subtree.links)) < len(set(tendon._links)):
                pulling = [(k, each) for k, each in enumerate(forces.actuators) if each.tendon == tendon.name]
                driving = tuple((self.facts.force(robot, k), actuator.gear[0]) for k, actuator in pulling)
                yield Cord(tendon, tuple(sorted(ends)), driving, tuple(self._impulses_along(robot, tendon)))

    def _impulses_along(self, robot: int, tendon: Tendon) -> Iterator[tuple[int, float, Numbers]]:
        """Of its couplings, a - a₀ = p(b - b₀), where b gets -p′ times a's impulse; and of its limits and friction."""
        if (mechanisms := self._stage.mechanisms) is None:
            return
        first, parts = self.facts.impulse(mechanisms.first_slot), mechanisms.parts
        own = len(self._stage.bodies) + robot, tendon
        for index, equality in enumerate(parts.equalities):
            slope = tuple(-power * coefficient for power, coefficient in enumerate(equality.polynomial))[1:]
            for end, factor in ((equality.a, (1,)), (equality.b, slope)):
                if isinstance(end, Quantity) and end[:2] == own:
                    yield first + 3 * index, end.zero, factor
        for index, stop in enumerate(parts.stops, len(parts.equalities)):
            for which in stop.values if stop.length[:2] == own else ():
                yield first + 3 * index + which, 0, (-1 if which == UPPER_LIMIT else 1,)

    def _see(self, ignored: frozenset[str]) -> None:
        if ignored not in self.seen:
            shapes = held_shapes(self._stage.setup)
            seen = [held for held in shapes if ignored.isdisjoint((held.name, held.name.partition("/")[0]))]
            self.seen[ignored] = arranged(seen, self._stage.setup)
        for held in self.seen[ignored].held[self.seen[ignored].first_moving :]:
            if held.carrier not in self.carriers:
                site = self._sites.of_carrier(held.carrier)
                self.carriers[held.carrier] = self._add(Request(Probe(POSE, site.body), site))

    def _on_joint(self, sensor: Sensor, robot: int, name: str) -> Request | int:
        placed = self._stage.robots[robot]
        joint = placed.setup.model.joint(name)
        probe = Probe(sensor.kind, placed.tree.frames[joint.child].body)
        dof = placed.parts["dof"].start + placed.tree.bodies[probe.body].v_index
        if joint.mimic is not None and sensor.kind not in ("jointpos", "jointvel"):
            return NOTHING  # it has no motor and no limits
        if sensor.kind == "jointactuatorfrc":
            return self.facts.torque(dof)
        if "limit" not in sensor.kind:
            return self._on_robot(probe, robot)
        if joint.kind == "spherical":
            return self._on_stop(sensor, probe._replace(measure=name), robot)
        return self._on_limits(probe._replace(measure=name), robot, 3 * dof, joint.lower, joint.upper)

    def _on_tendon(self, sensor: Sensor, robot: int, name: str) -> Request | int:
        forces = forces_of(self._stage.robots[robot].setup.model)
        if sensor.kind == "tendonactuatorfrc":
            pulling = [k for k, actuator in enumerate(forces.actuators) if actuator.tendon == name]
            return self._on_robot(Probe(sensor.kind, facts=tuple(self.facts.force(robot, k) for k in pulling)), robot)
        probe = Probe(sensor.kind, measure=forces.tendon(name))
        return self._on_stop(sensor, probe, robot) if "limit" in sensor.kind else self._on_robot(probe, robot)

    def _on_actuator(self, sensor: Sensor, robot: int, name: str) -> Request | int:
        model = self._stage.robots[robot].setup.model
        forces, index = forces_of(model), model.actuator_names.index(name)
        if sensor.kind == "actuatorfrc":
            return self.facts.force(robot, index)
        actuator = forces.actuators[index]
        tendon = None if actuator.tendon is None else forces.tendon(actuator.tendon)
        return self._on_robot(Probe(sensor.kind, measure=tendon, actuator=actuator), robot)

    def _on_stop(self, sensor: Sensor, probe: Probe, robot: int) -> Request | int:
        """The limits of a tendon or a ball joint, if it has any."""
        if (mechanisms := self._stage.mechanisms) is not None:
            for index, stop in enumerate(mechanisms.parts.stops, len(mechanisms.parts.equalities)):
                if (stop.name, stop.length.measure) == (sensor.target, probe.measure):
                    limits = stop.values.get(LOWER_LIMIT, -_NO_LIMIT), stop.values.get(UPPER_LIMIT, _NO_LIMIT)
                    return self._on_limits(probe, robot, mechanisms.first_slot + 3 * index, *limits)
        return NOTHING

    def _on_limits(self, probe: Probe, robot: int, slot: int, lower: float, upper: float) -> Request:
        facts = self.facts.impulse(slot + LOWER_LIMIT), self.facts.impulse(slot + UPPER_LIMIT)
        request = self._on_robot(probe._replace(facts=facts), robot)
        request.extra = max(lower, -_NO_LIMIT), min(upper, _NO_LIMIT), 0.0
        return request

    def _on_robot(self, probe: Probe, robot: int) -> Request:
        return self._add(Request(probe, Site(self._sites.robot(robot), probe.body)))
