"""The tables of a scene's mechanisms, and the memory that a thread steps them in."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.ir.records import fields_of, item_of
from torsor.compiler.kernel import Kernel
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import NONE
from torsor.core.errors import TorsorError
from torsor.dynamics.equalities import LEAST_SIZE
from torsor.simulation.setup import Setup
from torsor.simulation.step.mechanisms.records import SLACK, SPRING, TURN, Mechanisms
from torsor.simulation.step.mechanisms.unit import MECHANISMS, run_task
from torsor.simulation.worlds.mechanism_members import BodyMember, Ends, Fields, RobotMember, misalignment
from torsor.simulation.worlds.mechanism_parts import Anchor, EqualityPart, Parts, Quantity, has_mechanisms
from torsor.simulation.worlds.robot_tables import PlacedRobot

MOST_ENTRIES = 2_000_000  # 3x3 blocks in the factor of K, of all mechanisms together
_TABLES = ("mechanisms", "members", "equalities", "stops", "terms", "block_places", "products")


def mechanisms_of(setup: Setup, robots: Sequence[PlacedRobot]) -> MechanismTables | None:
    if not has_mechanisms(setup):
        return None
    parts = Parts(setup, robots)
    if not parts.equalities and not parts.stops:
        return None
    if setup.integrator == "rk4":
        name = (parts.equalities or parts.stops)[0].name
        raise TorsorError(f'the integrator "rk4" has no loops, springs or limits, such as {name!r}; use "impulse"')
    return MechanismTables(setup, robots, parts)


class MechanismTables:
    """Each of `parts.equalities`, and then each of `parts.stops`, has three slots of `World.joint_impulses`, from
    `first_slot` on. An equality's hold its impulse on a in world axes, and a stop's are like those of an entry of v.
    """

    def __init__(self, setup: Setup, robots: Sequence[PlacedRobot], parts: Parts) -> None:
        self.parts, self._robots = parts, robots
        self._bodies = [body for body in setup.bodies if not body.fixed]
        dofs, actors = sum(robot.tree.nv for robot in robots), len(self._bodies) + len(robots)
        self.first_slot, self.slots = 3 * dofs, 3 * (len(parts.equalities) + len(parts.stops))
        self._records: dict[str, list[Fields]] = {name: [] for name in _TABLES}
        self._used, self._members = Counter[str](), dict[int, Any]()
        self._first_columns, self._row_starts, self._coefficients = list[int](), list[int](), list[float]()
        self._turns, self._is_in_equality = np.zeros(dofs, np.int64), np.zeros(dofs, np.int64)
        self.leaders, of_actor = np.full(actors, NONE, np.int64), np.full(actors, NONE, np.int64)
        groups = parts.groups()
        for index, group in enumerate(groups):
            self.leaders[group], of_actor[group] = group[0], index
        equalities, stops = defaultdict(list), defaultdict(list)
        slots = itertools.count(self.first_slot, 3)
        for part in parts.equalities:
            equalities[of_actor[part.actors[0]]].append((part, next(slots)))
        for stop in parts.stops:
            stops[of_actor[stop.length.actor]].append((stop, next(slots)))
        for index, group in enumerate(groups):
            self._add_mechanism(group, equalities[index], stops[index])
        self._tables = {name: _table(name, records) for name, records in self._records.items()}
        self._tables |= {"of_actor": of_actor, "coefficients": np.array(self._coefficients, float)}
        self._tables |= {"is_held": self._held(), "turns": self._turns, "is_in_equality": self._is_in_equality}

    def _count(self, table: str) -> int:
        return len(self._records[table])

    def _add_mechanism(self, actors: list[int], equalities: list[Any], stops: list[Any]) -> None:
        """Equalities are ordered by their actors, which keeps the factor of a chain's K narrow."""
        equalities.sort(key=lambda each: (bool(each[0].law), each[0].actors[-1]))
        ends = [end for part, _ in equalities for end in (part.a, part.b)] + [stop.length for stop, _ in stops]
        fields: Fields = {"first_member": self._count("members"), "first_triple": self._used["triple"]}
        self._add_members(actors, ends, bool(equalities))
        levers = [member.longest_lever(own) for part, _ in equalities for member, own in self._sides(part)]
        size = max(levers) if max(levers, default=0) > LEAST_SIZE else 1.0
        fields |= {"end_member": self._count("members"), "first_slack": self._used["triple"], "size": size}
        fields |= {"first_equality": (first := self._count("equalities")), "first_product": self._count("products")}
        users: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for is_soft, border in ((False, ("first_soft", "first_soft_product")), (True, ("end_equality", "end_product"))):
            for part, slot in equalities:
                if bool(part.law) == is_soft:
                    self._add_equality(part, slot, size)
                    self._add_products(users, first)
            fields |= dict(zip(border, (self._count("equalities"), self._count("products")), strict=True))
        fields |= {"end_triple": self._used["triple"], "first_stop": self._count("stops")}
        for stop, slot in stops:
            member, own = self._members[stop.length.actor], [(stop.length, False)]
            row = {"actor": stop.length.actor, **member.end_fields(stop.length)}
            row["pattern"] = self._add_pattern([member.sparsity(own, size, turns_only=False)])
            self._records["stops"] += [row | {"which": k, "value": x, "slot": slot + k} for k, x in stop.values.items()]
        fields |= {"end_stop": self._count("stops"), "has_springs": any(part.kind == SPRING for part, _ in equalities)}
        rigid = [part for part, _ in equalities if not part.law]
        fields["misalignment"] = misalignment([self._members[actor] for actor in actors], rigid, size)
        fields["is_driven"] = any(isinstance(end, Anchor) and end.is_kinematic for end in ends)
        self._records["mechanisms"].append(fields)

    def _add_members(self, actors: list[int], ends: list[Anchor | Quantity], has_equalities: bool) -> None:
        for actor in actors:
            if actor < len(self._bodies):
                self._members[actor] = BodyMember(actor, self._bodies[actor], self._used)
            else:
                robot = self._robots[actor - len(self._bodies)]
                own = (end for end in ends if end.actor == actor)
                self._members[actor] = member = RobotMember(actor, robot, own, self._used, has_equalities)
                self._turns[robot.parts["dof"]] = member.turns
            self._records["members"].append(self._members[actor].fields)

    def _sides(self, part: EqualityPart) -> list[tuple[Any, Ends]]:
        """Each member that it moves, with its ends on that one."""
        ends = ((part.a, False), (part.b, True))
        return [(self._members[actor], [each for each in ends if each[0].actor == actor]) for actor in part.actors]

    def _end_fields(self, end: Anchor | Quantity) -> Fields:
        fields: Fields = {"pose": NONE, "body": NONE, "length": NONE}
        if isinstance(end, Quantity):
            fields["zero"] = end.zero
        else:
            fields |= {
                "rotation": end.X.E.T.rows,
                "position": [*end.X.r],
                "body": end.actor if end.is_kinematic else NONE,
            }
        return fields | (self._members[end.actor].end_fields(end) if end.moves else {})

    def _add_pattern(self, sides: list[Any], slack: Sequence[Fields] = ()) -> Fields:
        pattern = {"first_term": self._count("terms"), "first_block": self._count("block_places")}
        self._records["terms"] += [term for side in sides for term in side.terms]
        self._records["block_places"] += [*(block for side in sides for block in side.blocks), *slack]
        return pattern | {"end_term": self._count("terms"), "end_block": self._count("block_places")}

    def _add_equality(self, part: EqualityPart, slot: int, size: float) -> None:
        sides = [member.sparsity(own, size, turns_only=part.kind == TURN) for member, own in self._sides(part)]
        self._is_in_equality[[k for side in sides for k in side.dofs]] = True
        slack = [{"kind": SLACK, "triple": self._used["triple"]}] if part.law else []
        self._used["triple"] += len(slack)
        fields = {"kind": part.kind, "a": self._end_fields(part.a), "b": self._end_fields(part.b), "slot": slot}
        fields |= {"pattern": self._add_pattern(sides, slack), "first_coefficient": len(self._coefficients)}
        self._records["equalities"].append(fields | part.law)
        self._coefficients += part.polynomial

    def _add_products(self, users: dict[int, list[tuple[int, int]]], first: int) -> None:
        """The last equality's row of K. `users` has the equalities and blocks so far of each triple."""
        row, pattern = self._count("equalities") - 1, self._records["equalities"][-1]["pattern"]
        found = []
        for left in range(pattern["first_block"], pattern["end_block"]):
            sharing = users[self._records["block_places"][left]["triple"]]
            sharing.append((row, left))
            found += [(column, left, right) for column, right in sharing]
        first_column = min((column for column, _, _ in found), default=row)
        self._first_columns.append(first_column)
        self._row_starts.append(start := self._used["entry"] - first_column)
        self._used["entry"] += row + 1 - first_column
        if max(self._used["entry"], self._count("products")) > MOST_ENTRIES:
            raise TorsorError(f"{row - first:,} loops and springs are too many to have their bodies so much in common")
        self._records["products"] += [{"entry": start + column, "left": i, "right": j} for column, i, j in found]

    def _held(self) -> Records:
        is_held, places = np.zeros(self._used["triple"], np.int64), self._records["block_places"]
        for equality in self._records["equalities"]:
            blocks = places[equality["pattern"]["first_block"] : equality["pattern"]["end_block"]]
            is_held[[block["triple"] for block in blocks]] = True
        return is_held

    def kernels(self) -> list[Kernel]:
        return [kernel for member in self._members.values() for kernel in member.kernels.values()]

    def members_for(self, form: Format) -> Records | None:
        """Their table with the addresses of their kernels. None if one is too large to compile for this format."""
        table = self._tables["members"].copy()
        for entry, member in zip(table, self._members.values(), strict=True):
            for name, kernel in member.kernels.items():
                if (address := kernel.address(form)) is None:
                    return None
                entry[name] = address
        return table

    def work_space(self, form: Format) -> Memory:
        work, used = Memory(Mechanisms, form), self._used
        if (members := self.members_for(form)) is None:
            raise TorsorError(
                "a robot's loops and tendons are too large to compile, and can be stepped only in float64"
            )
        work["entry"] = MECHANISMS.build(form).address(run_task)
        for name, table in (self._tables | {"members": members}).items():
            work.attach(name, table)
        equalities, blocks = self._count("equalities"), self._count("block_places")
        lengths = {"parts": self._count("mechanisms"), "shift": len(self._turns), "start_gaps": equalities}
        lengths |= {f"{name}s": used[name] for name in ("pose", "column", "length", "slope")} | {"spins": used["pose"]}
        lengths |= dict.fromkeys(("middle.rows", "edge.rows"), equalities)
        lengths |= dict.fromkeys(
            (f"{at}.{name}" for at in ("middle", "edge") for name in ("J", "unscaled", "Y")), blocks
        )
        lengths |= dict.fromkeys(("unconstrained", "velocity", "displacement", "correction", "scratch"), used["triple"])
        for name, length in lengths.items():
            work.new_spans(name, length)
        for matrix in ("middle.G", "middle.K", "edge.G", "edge.K"):
            work.resize(f"{matrix}.first_column", equalities)[...] = self._first_columns
            work.resize(f"{matrix}.row_start", equalities)[...] = self._row_starts
            work.resize(f"{matrix}.blocks", used["entry"])
            work.resize(f"{matrix}.solution", equalities)
        return work


def _table(name: str, records: list[Fields]) -> Records:
    table = np.zeros(len(records), single_dtype(item_of(fields_of(Mechanisms)[name].kind)))
    for record, fields in zip(table, records, strict=True):
        _fill(record, fields)
    return table


def _fill(record: Any, fields: Fields) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            _fill(record[name], value)
        else:
            record[name] = value
