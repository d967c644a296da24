"""A scene's equalities and stops, from its own loops and springs and its robots', and the actors that they join."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torsor.compiler.notation import NONE
from torsor.dynamics.closures import Measure
from torsor.dynamics.forces.parts import forces_of
from torsor.model.closures import Loop, Softness
from torsor.model.parts import in_floats
from torsor.model.tree import WORLD, Frame
from torsor.simulation.scene.connections import placed_at
from torsor.simulation.setup import Setup, Spring
from torsor.simulation.step.mechanisms.records import COUPLING, POINT, SPRING, TURN
from torsor.simulation.step.world import FRICTION, LOWER_LIMIT, UPPER_LIMIT
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.spatial.plucker import NO_TRANSFORM, Transform
from torsor.spatial.vectors import IDENTITY


class Anchor(NamedTuple):
    """A frame on a free or kinematic body, on one of a robot's bodies, or on the fixed world."""

    actor: int  # NONE for the world
    body: int  # in the robot's stepped tree; WORLD for anything else
    X: Transform
    is_kinematic: bool = False
    name: str = ""  # of its body or link

    @property
    def moves(self) -> bool:
        """Whether an impulse can move it."""
        return self.actor != NONE and not self.is_kinematic


class Quantity(NamedTuple):
    """A joint's position or a tendon's length, less `zero`."""

    actor: int
    measure: Measure | None  # None stands for 0
    zero: float = 0.0

    @property
    def moves(self) -> bool:
        return self.measure is not None


class EqualityPart(NamedTuple):
    name: str  # the scene's, or ROBOT/NAME
    kind: int
    a: Anchor | Quantity
    b: Anchor | Quantity
    law: dict[str, float]  # the fields of an `Equality` that say how it yields; none if it is rigid
    polynomial: tuple[float, ...] = ()

    @property
    def actors(self) -> list[int]:
        return sorted({end.actor for end in (self.a, self.b) if end.moves})


class StopPart(NamedTuple):
    """All that holds one length. It has three slots, as an entry of v has."""

    name: str  # ROBOT/TENDON or ROBOT/JOINT
    length: Quantity
    values: dict[int, float]  # by LOWER_LIMIT, UPPER_LIMIT and FRICTION


def _yielding(softness: Softness | None) -> dict[str, float]:
    return {} if softness is None else softness._asdict()


class Parts:
    """Equalities that nothing can move are left out."""

    def __init__(self, setup: Setup, robots: Sequence[PlacedRobot]) -> None:
        moving = [body for body in setup.bodies if not body.fixed]
        self._anchors = {"world": Anchor(NONE, WORLD, NO_TRANSFORM)}
        self._anchors |= {body.name: Anchor(k, WORLD, NO_TRANSFORM, body.kinematic) for k, body in enumerate(moving)}
        for body in setup.bodies:
            if body.fixed:
                self._anchors[body.name] = Anchor(NONE, WORLD, placed_at(body.position, body.orientation))
        found: list[EqualityPart] = []
        self.stops: list[StopPart] = []
        for actor, robot in enumerate(robots, len(moving)):
            found += self._of_robot(actor, robot)
        found += [part for loop in setup.loops for part in self._of_loop(loop)]
        found += map(self._of_spring, setup.springs)
        self.equalities = [part for part in found if part.actors]

    def _of_robot(self, actor: int, robot: PlacedRobot) -> Iterator[EqualityPart]:
        prefix, mount = f"{robot.setup.name}/", placed_at(robot.setup.position, robot.setup.orientation)
        for link, (body, X) in ({"world": Frame(WORLD, NO_TRANSFORM)} | dict(robot.tree.frames)).items():
            self._anchors[prefix + link] = Anchor(NONE, WORLD, X @ mount) if body == WORLD else Anchor(actor, body, X)
        closures = in_floats(robot.setup.model._description.closures)
        tendons = {tendon.name: tendon for tendon in forces_of(robot.setup.model).tendons}
        for loop in closures.loops:
            names = {field: prefix + getattr(loop, field) for field in ("name", "link_a", "link_b")}
            yield from self._of_loop(loop._replace(**names))
        for each in closures.couplings:
            a, b = (tendons[name] if name and each.kind == "tendon" else name for name in (each.a, each.b))
            ends = Quantity(actor, a, each.zero_a), Quantity(actor, b, each.zero_b)
            yield EqualityPart(prefix + each.name, COUPLING, *ends, _yielding(each.softness), each.polynomial)
        for tendon in tendons.values():
            bounds = {LOWER_LIMIT: tendon.lower, UPPER_LIMIT: tendon.upper, FRICTION: tendon.friction or math.inf}
            if values := {which: value for which, value in bounds.items() if math.isfinite(value)}:
                self.stops.append(StopPart(prefix + tendon.name, Quantity(actor, tendon), values))
        for joint, angle in closures.ball_limits:
            self.stops.append(StopPart(prefix + joint, Quantity(actor, joint), {UPPER_LIMIT: angle}))

    def _anchor(self, name: str, X: Transform) -> Anchor:
        return self._anchors[name]._replace(X=X @ self._anchors[name].X, name=name)

    def _of_loop(self, loop: Loop) -> Iterator[EqualityPart]:
        ends = self._anchor(loop.link_a, loop.frame_a), self._anchor(loop.link_b, loop.frame_b)
        yield EqualityPart(loop.name, POINT, *ends, _yielding(loop.softness))
        if loop.kind == "weld":
            yield EqualityPart(loop.name, TURN, *ends, _yielding(loop.turning_softness))

    def _of_spring(self, spring: Spring) -> EqualityPart:
        a = self._anchor(spring.a, Transform(IDENTITY, spring.point_a))
        b = self._anchor(spring.b, Transform(IDENTITY, spring.point_b))
        law = {"stiffness": spring.stiffness, "damping": spring.damping, "rest": spring.rest}
        return EqualityPart(spring.name, SPRING, a, b, law)

    def groups(self) -> list[list[int]]:
        """The actors of each mechanism, in rising order."""
        group_of = {stop.length.actor: [stop.length.actor] for stop in self.stops}
        for part in self.equalities:
            groups = [group_of.setdefault(actor, [actor]) for actor in part.actors]
            smaller, larger = min(groups, key=len), max(reversed(groups), key=len)
            if smaller is not larger:
                larger += smaller
                group_of |= dict.fromkeys(smaller, larger)
        return sorted(sorted(group) for actor, group in group_of.items() if actor == group[0])


def has_mechanisms(setup: Setup) -> bool:
    """Whether there could be any. It is quick, for the many scenes that have none."""
    descriptions = (robot.model._description for robot in setup.robots)
    return bool(setup.loops or setup.springs or any(any(each.closures) or each.tendons for each in descriptions))
