"""The sensors of one body or robot as a kernel. It depends on their kinds and links, and not on their numbers."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar, where
from torsor.dynamics.closures import Measure, measured, polynomial_at
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Pose
from torsor.dynamics.forces.springs import spring_forces
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Vector
from torsor.model.actuators import Actuator
from torsor.model.sensors import SENSOR_KINDS
from torsor.model.tendons import Tendon
from torsor.model.tree import WORLD, Tree
from torsor.simulation.sensors.facts import DT, ELAPSED, GRAVITY
from torsor.simulation.sensors.formulas import UNPLACED, Accelerating, Moving, Part, Placement, limit_readings
from torsor.simulation.step.robot_kernels import Skeleton
from torsor.simulation.step.robot_tree import drive_inertias, link_inertias, with_inertias
from torsor.spatial.inertias import PARAMETER_NAMES, Inertia
from torsor.spatial.plucker import Force
from torsor.spatial.vectors import Vec3

# What a kernel finds for `sense` to finish, beside the kinds of `SENSOR_KINDS`
POSE, POSE_BEFORE, WRENCH = "pose", "pose before the step", "wrench"

PLACEMENT_ENTRIES = 7
PROBE_ENTRIES = 2 * PLACEMENT_ENTRIES + 3  # its site, its reference's, and a field or limits
INERTIA_ENTRIES = len(PARAMETER_NAMES)


class Cord(NamedTuple):
    """A spatial tendon that passes a force sensor. Its force is its spring's, and these facts times their factors."""

    tendon: Tendon
    ends: tuple[str, ...]  # its links beyond the sensor
    forces: tuple[tuple[int, float], ...]  # of its actuators, with their gears
    impulses: tuple[tuple[int, float, tuple[float, ...]], ...]  # each with l₀, and its factor as a polynomial in l - l₀


class Probe(NamedTuple):
    """A sensor without its numbers."""

    kind: str
    body: int = WORLD
    measure: Measure | None = None  # a tendon, also an actuator's, or the joint whose limits it watches
    actuator: Actuator | None = None
    reference: int | None = None  # a body of the bank's other tree
    facts: tuple[int, ...] = ()  # those of `write_facts` that it reads
    bodies: tuple[int, ...] = ()  # those that are wholly in its link's subtree
    has_part: bool = False  # whether some of its own body is too
    loads: tuple[tuple[str, int], ...] = ()  # the subtree's loaded links, with their places among the parameters
    cords: tuple[Cord, ...] = ()


class Bank(NamedTuple):
    """Probes on one tree, whose references are all on one other."""

    tree: Skeleton
    is_mounted: bool
    other: Skeleton
    inertias: tuple[int, int] | None  # where a robot's parameters have those of its links and of its drives
    probes: tuple[Probe, ...]


class _Readings:
    """The arguments are a kernel's inputs."""

    def __init__(self, bank: Bank, *ports: Vector) -> None:
        self._facts, self._state, self._previous, other_state, self._parameters, parts, numbers = ports
        self._tree, other = bank.tree.tree, bank.other.tree
        if bank.inertias is not None:
            self._tree = with_inertias(self._tree, *(self._parameters[first:] for first in bank.inertias))
        self._mount = Placement.of(numbers) if bank.is_mounted else UNPLACED
        self._now = self._moving(self._state)
        other_mount = Placement.of(numbers[PLACEMENT_ENTRIES:])
        self._other = Moving(other, other_mount, other_state[: other.nq], other_state[other.nq :])
        self._own_parts = iter(parts)

    def _moving(self, state: Vector) -> Moving:
        return Moving(self._tree, self._mount, state[: self._tree.nq], state[self._tree.nq :])

    @cached_property
    def _before(self) -> Moving:
        """Until a step has been taken, that is the present."""
        has_stepped = self._facts[ELAPSED] > 0
        return self._moving([where(has_stepped, *each) for each in zip(self._previous, self._state, strict=True)])

    @cached_property
    def _during(self) -> Accelerating:
        before, facts = self._before, self._facts
        q = integrate(self._tree, before.q, [v * (facts[ELAPSED] / 2) for v in before.v])
        ends = list(zip(before.v, self._now.v, strict=True))
        middle = self._moving([*q, *((start + end) / 2 for start, end in ends)])
        a = [(end - start) / facts[DT] for start, end in ends]
        return Accelerating(middle, a, Vec3(*facts[GRAVITY : GRAVITY + 3]))

    def _parts(self, probe: Probe) -> list[Part]:
        parts = [Part(body, self._tree.bodies[body].inertia) for body in probe.bodies]
        if probe.has_part:
            parts.append(Part(probe.body, Inertia.from_parameters([next(self._own_parts) for _ in PARAMETER_NAMES])))
        return parts

    def of(self, probe: Probe, numbers: Vector) -> Iterable[Any]:
        kind, site, extra = probe.kind, Placement.of(numbers), numbers[2 * PLACEMENT_ENTRIES :]
        if kind in (POSE, POSE_BEFORE):
            X = site.X @ (self._now if kind == POSE else self._before).X[probe.body]
            return X.r, X.E.T
        if kind == WRENCH:
            return self._wrench(probe, site)
        if kind.startswith("subtree"):
            found = self._now.centroidal(probe.body, self._parts(probe))
            return found[("subtreecom", "subtreelinvel", "subtreeangmom").index(kind)]
        if kind in ("accelerometer", "framelinacc", "frameangacc"):
            own = self._during.acceleration(probe.body, site.position)
            turned = own.rotated(site.X.E if kind == "accelerometer" else self._during.middle.X[probe.body].E.T)
            return turned.angular if kind == "frameangacc" else turned.linear
        if kind in ("gyro", "velocimeter"):
            velocity = self._now.local_velocity(probe.body, site)
            return velocity.angular if kind == "gyro" else velocity.linear
        if kind == "magnetometer":
            return site.X.E @ (self._now.X[probe.body].E @ Vec3(*extra))
        if kind == "tendonactuatorfrc":
            return [sum(self._facts[at] for at in probe.facts)]
        if probe.measure is not None or probe.actuator is not None:
            return [self._of_length(probe, extra)]
        if SENSOR_KINDS[kind].target == "joint":
            return self._of_joint(probe)
        return self._of_frame(probe, site, Placement.of(numbers[PLACEMENT_ENTRIES:]))

    def _wrench(self, probe: Probe, site: Placement) -> Iterable[Any]:
        """The fields of a `Wrench`."""
        X = site.X @ self._during.middle.X[probe.body]
        loads = [(link, Force.of(self._parameters[at : at + 6])) for link, at in probe.loads]
        needed = self._during.needed_force(X.r, self._parts(probe), loads)
        for cord in probe.cords:
            needed -= self._during.tendon_pull(X.r, cord.tendon, cord.ends) * self._force_along(cord)
        return needed, self._before.X[probe.body].point_back(site.position), X.E

    def _force_along(self, cord: Cord) -> Scalar:
        middle, facts = self._during.middle, self._facts
        pose = Pose(self._tree, middle.q)
        length = tendon_length(pose, cord.tendon).value
        spring = sum(response.force for _, response in spring_forces(pose, middle.v, Forces(tendons=(cord.tendon,))))
        impulse = sum(facts[at] * polynomial_at(factor, length - zero)[0] for at, zero, factor in cord.impulses)
        return spring + sum(facts[at] * gear for at, gear in cord.forces) + impulse / facts[DT]

    def _of_frame(self, probe: Probe, site: Placement, reference: Placement) -> Iterable[Scalar]:
        state = self._now.frame(probe.body, site)
        if probe.reference is not None:
            state = state.seen_from(self._other.frame(probe.reference, reference))
        readings: dict[str, Iterable[Scalar]] = dict(zip(("xaxis", "yaxis", "zaxis"), state.X.E.rows, strict=True))
        readings |= {"pos": state.X.r, "quat": state.orientation}
        readings |= {"linvel": state.velocity.linear, "angvel": state.velocity.angular}
        return readings[probe.kind.removeprefix("frame")]

    def _of_joint(self, probe: Probe) -> Iterable[Scalar]:
        body = self._tree.bodies[probe.body]
        if probe.kind in ("jointpos", "ballquat"):
            return [q * body.ratio + body.offset for q in self._now.q[body.q_slice]]
        return [v * body.ratio for v in self._now.v[body.v_slice]]

    def _of_length(self, probe: Probe, limits: Vector) -> Scalar:
        """Of a tendon, an actuator or a joint's limits."""
        if probe.actuator is not None:
            forces = Forces(tendons=(probe.measure,) if isinstance(probe.measure, Tendon) else ())
            length = actuator_length(Pose(self._tree, self._now.q), forces, probe.actuator)
        else:
            assert probe.measure is not None
            (length,) = measured(self._tree, self._now.q, [probe.measure])
        found: tuple[Scalar, ...] = length.value, length.rate(self._now.v)
        if "limit" in probe.kind:
            lower, upper = (self._facts[at] / self._facts[DT] for at in probe.facts)
            found = limit_readings((found[0] - limits[0], limits[1] - found[0]), found[1], (lower, upper))
        return found[("pos", "vel", "frc").index(probe.kind[-3:])]


def port_of(probe: Probe) -> tuple[str, int]:
    """The output that a probe writes to, and how many reals."""
    if probe.kind in (POSE, POSE_BEFORE):
        return "poses", 12
    return ("wrenches", 18) if probe.kind == WRENCH else ("values", len(SENSOR_KINDS[probe.kind].columns))


def _read(bank: Bank, *ports: Vector) -> list[list[Any]]:
    readings, numbers = _Readings(bank, *ports), ports[-1][2 * PLACEMENT_ENTRIES :]
    outputs: dict[str, list[Any]] = {"values": [], "poses": [], "wrenches": []}
    for k, probe in enumerate(bank.probes):
        outputs[port_of(probe)[0]].append(readings.of(probe, numbers[k * PROBE_ENTRIES : (k + 1) * PROBE_ENTRIES]))
    return list(outputs.values())


def _facts_read(probe: Probe) -> list[int]:
    forces = [at for cord in probe.cords for at, _ in cord.forces]
    return [*probe.facts, *forces, *(at for cord in probe.cords for at, _, _ in cord.impulses)]


def _parameters_read(bank: Bank, tree: Tree) -> int:
    if bank.inertias is None:
        return 0
    ends = [at + 6 for probe in bank.probes for _, at in probe.loads]
    return max(bank.inertias[0] + len(link_inertias(tree)), bank.inertias[1] + len(drive_inertias(tree)), *ends)


@functools.lru_cache(maxsize=256)
def bank_kernel(bank: Bank) -> Kernel:
    tree, other, probes = bank.tree.tree, bank.other.tree, bank.probes
    inputs = {
        "facts": max([GRAVITY + 3, *(at + 1 for probe in probes for at in _facts_read(probe))]),
        "state": tree.nq + tree.nv,
        "previous": tree.nq + tree.nv,
        "other": other.nq + other.nv,
        "parameters": _parameters_read(bank, tree),
        "parts": INERTIA_ENTRIES * sum(probe.has_part for probe in probes),
        "numbers": 2 * PLACEMENT_ENTRIES + PROBE_ENTRIES * len(probes),
    }
    outputs = dict.fromkeys(("values", "poses", "wrenches"), 0)
    for port, size in map(port_of, probes):
        outputs[port] += size
    shapes = ({name: (size,) for name, size in ports.items()} for ports in (inputs, outputs))
    identity = ascii(bank._replace(tree=bank.tree.digest, other=bank.other.digest))  # type: ignore[arg-type]
    return Kernel(Function(functools.partial(_read, bank), *shapes), hashlib.sha256(identity.encode()).hexdigest())  # type: ignore[arg-type]
