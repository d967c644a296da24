"""A free body or a robot as a member of a mechanism: what it is asked for, and where its Jacobians are not zero."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from torsor.compiler.kernel import Kernel
from torsor.compiler.notation import NONE
from torsor.dynamics.closures import Measure
from torsor.model.tree import WORLD
from torsor.simulation.setup import BodySetup
from torsor.simulation.step.mechanisms.kernel import placing_kernel, slope_dofs
from torsor.simulation.step.mechanisms.records import OF_ROBOT, SLIDING, TURNING
from torsor.simulation.step.robot_kernels import Skeleton
from torsor.simulation.worlds.mechanism_parts import Anchor, Quantity
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.spatial.vectors import Vec3

Fields = dict[str, Any]  # of one record of a table
Ends = Sequence[tuple[Any, bool]]  # those of an equality or a stop that are on one member, and whether each is its b


class Sparsity(NamedTuple):
    terms: list[Fields]
    blocks: list[Fields]
    dofs: list[int]  # the world's


def _take(used: Counter[str], **sizes: int) -> Fields:
    """The `first_` and `end_` fields of a member that has so many of each. `used` counts what is taken."""
    fields = {f"first_{name}": used[name] for name in sizes}
    used.update(sizes)
    return fields | {f"end_{name}": used[name] for name in sizes}


class BodyMember:
    kernel: Kernel | None = None

    def __init__(self, actor: int, body: BodySetup, used: Counter[str]) -> None:
        self._com = Vec3(*body.com.tolist())
        self.fields = {"actor": actor, "first_triple": used["triple"], **_take(used, pose=1)}
        used["triple"] += 2

    def end_fields(self, anchor: Anchor) -> Fields:
        return {"pose": self.fields["first_pose"], "body": self.fields["actor"]}

    def longest_lever(self, ends: Ends) -> float:
        return max(float((anchor.X.r - self._com).norm()) for anchor, _ in ends)

    def sparsity(self, ends: Ends, size: float, *, turns_only: bool) -> Sparsity:
        ((_, is_of_b),), first = ends, self.fields["first_triple"]
        block = {"source": self.fields["first_pose"], "is_of_b": is_of_b, "weights": [size] * 3}
        blocks = [block | {"kind": TURNING, "triple": first}, block | {"kind": SLIDING, "triple": first + 1}]
        return Sparsity([], blocks[: 1 if turns_only else 2], [])


class RobotMember:
    """`ends` are all the anchors and quantities on it."""

    def __init__(self, actor: int, robot: PlacedRobot, ends: Iterable[Anchor | Quantity], used: Counter[str]) -> None:
        self._robot, tree, ends = robot, robot.tree, list(ends)
        self._bodies = sorted({i for end in ends if isinstance(end, Anchor) for i in tree.ancestors(end.body)})
        measures = tuple(dict.fromkeys(end.measure for end in ends if isinstance(end, Quantity) and end.measure))
        widths, dofs = [len(tree.bodies[i].mobility.S) for i in self._bodies], slope_dofs(tree, measures)
        self.kernel: Kernel | None = placing_kernel(Skeleton(tree), tuple(self._bodies), measures)
        self.fields = {"actor": actor, "first_triple": used["triple"], "first_mount": robot.parameters.mount.start}
        self._columns = dict(zip(self._bodies, itertools.accumulate(widths, initial=used["column"]), strict=False))
        self._lengths = {measure: index for index, measure in enumerate(measures, used["length"])}
        slopes = itertools.count(used["slope"])
        self._slopes: dict[Measure, list[tuple[int, int]]] = {
            measure: [(k, next(slopes)) for k in own] for measure, own in zip(measures, dofs, strict=True)
        }
        self.fields |= _take(used, pose=len(widths), column=sum(widths), length=len(dofs), slope=sum(map(len, dofs)))
        used["triple"] += len(robot.triples.dofs)
        self._places = {k: (j, axis) for j, own in enumerate(robot.triples.dofs) for axis, k in enumerate(own)}
        self.turns = [False] * tree.nv
        for body in tree.bodies:
            if not body.follows:
                self.turns[body.v_slice] = [any(S.angular) for S in body.mobility.S]

    def end_fields(self, end: Anchor | Quantity) -> Fields:
        if isinstance(end, Quantity):
            return {"length": self._lengths[end.measure] if end.measure else NONE}
        return {"pose": self.fields["first_pose"] + self._bodies.index(end.body)}

    def _path(self, anchor: Anchor, ends: Ends) -> list[int]:
        """The bodies that move an anchor, but for those that move the other one with it."""
        tree = self._robot.tree
        other = next((end.body for end, _ in ends if end is not anchor), WORLD)
        shared = set(tree.ancestors(other))
        return [i for i in tree.ancestors(anchor.body) if i not in shared]

    def longest_lever(self, ends: Ends) -> float:
        """At most, with its slides at zero."""
        bodies, anchors = self._robot.tree.bodies, (end for end, _ in ends if isinstance(end, Anchor))
        offsets = ([end.X.r, *(bodies[i].X_tree.r for i in self._path(end, ends)[:-1])] for end in anchors)
        return max((sum(float(offset.norm()) for offset in each) for each in offsets), default=0.0)

    def _sources(self, end: Anchor | Quantity, ends: Ends) -> list[tuple[int, int]]:
        """Each entry of v that it depends on, with the index of its slope or its column."""
        if isinstance(end, Quantity):
            return self._slopes[end.measure] if end.measure else []
        bodies, path = self._robot.tree.bodies, self._path(end, ends)
        return [(k, self._columns[i] + n) for i in path for n, (k, _) in enumerate(bodies[i].columns())]

    def sparsity(self, ends: Ends, size: float, *, turns_only: bool) -> Sparsity:
        robot, first = self._robot, self._robot.parts["triple"].start
        found = [(k, source, is_of_b) for end, is_of_b in ends for k, source in self._sources(end, ends)]
        terms = [
            {"coordinate": 3 * (first + self._places[k][0]) + self._places[k][1], "source": source, "is_of_b": is_of_b}
            for k, source, is_of_b in found
        ]
        own, blocks = {self._places[k][0] for k, _, _ in found}, []
        for j in sorted(own.union(*map(robot.triples.ancestors, own)), reverse=True):
            weights = [*(1.0 if self.turns[k] else size for k in robot.triples.dofs[j]), 0.0, 0.0][:3]
            place = {"kind": OF_ROBOT, "triple": self.fields["first_triple"] + j, "source": first + j}
            blocks.append(place | {"weights": weights})
        return Sparsity(terms, blocks, [robot.parts["dof"].start + k for k, _, _ in found])
