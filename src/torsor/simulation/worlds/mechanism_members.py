"""A free body or a robot as a member of a mechanism: what it is asked for, and where its Jacobians are not zero."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.kernel import Kernel
from torsor.compiler.notation import NONE
from torsor.dynamics.closures import Measure
from torsor.dynamics.equalities import LEAST_SIZE, FramePair, lever_of, paths_of, rows_of, turning_dofs
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.redundancy import MISALIGNED
from torsor.model.tree import WORLD, Frame
from torsor.simulation.scene.connections import placed_at
from torsor.simulation.setup import BodySetup
from torsor.simulation.step.mechanisms.drift import total_balance
from torsor.simulation.step.mechanisms.kernel import placing_kernel, slope_dofs
from torsor.simulation.step.mechanisms.records import OF_ROBOT, SLIDING, TURN, TURNING
from torsor.simulation.step.robot_kernels import Skeleton, audit_kernel
from torsor.simulation.worlds.mechanism_parts import Anchor, EqualityPart, Quantity
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.spatial.vectors import Vec3

Fields = dict[str, Any]  # of one record of a table
Ends = Sequence[tuple[Any, bool]]  # those of an equality or a stop that are on one member, and whether each is its b

_EXACT = 2e-5  # the misalignment of a mechanism that has none. Axes that were written with 1.5708 have less
_MARGIN = 10  # misalignment varies with q
_SAMPLES = 3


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
    def __init__(self, actor: int, body: BodySetup, used: Counter[str]) -> None:
        self.kernels: dict[str, Kernel] = {}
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

    def __init__(
        self,
        actor: int,
        robot: PlacedRobot,
        ends: Iterable[Anchor | Quantity],
        used: Counter[str],
        has_equalities: bool,
    ) -> None:
        self._robot, tree, ends = robot, robot.tree, list(ends)
        self._bodies = sorted({i for end in ends if isinstance(end, Anchor) for i in tree.ancestors(end.body)})
        measures = tuple(dict.fromkeys(end.measure for end in ends if isinstance(end, Quantity) and end.measure))
        widths, dofs = [len(tree.bodies[i].mobility.S) for i in self._bodies], slope_dofs(tree, measures)
        self.kernels = {"kernel": placing_kernel(skeleton := Skeleton(tree), tuple(self._bodies), measures)}
        if has_equalities:
            self.kernels["audit_kernel"] = audit_kernel(skeleton, total_balance, robot.setup.mounted)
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
        self.turns = turning_dofs(tree)

    def end_fields(self, end: Anchor | Quantity) -> Fields:
        if isinstance(end, Quantity):
            return {"length": self._lengths[end.measure] if end.measure else NONE}
        return {"pose": self.fields["first_pose"] + self._bodies.index(end.body)}

    def _path(self, anchor: Anchor, ends: Ends) -> list[int]:
        """The bodies that move an anchor, but for those that move the other one with it."""
        other = next((end.body for end, _ in ends if end is not anchor), WORLD)
        return paths_of(self._robot.tree, anchor.body, other)[0]

    def longest_lever(self, ends: Ends) -> float:
        anchors, tree = (end for end, _ in ends if isinstance(end, Anchor)), self._robot.tree
        return max((lever_of(tree, Frame(end.body, end.X), self._path(end, ends)) for end in anchors), default=0.0)

    def doubtful_sine(self, loops: Sequence[Any], size: float) -> float:
        """The largest singular value of its loops' rows that is too small to be meant, at the start or at any q."""
        robot, tree = self._robot.setup, self._robot.tree
        from_mount = placed_at(robot.position, robot.orientation).inverse()
        frames = [[Frame(x.body, x.X if x.moves else x.X @ from_mount) for x in (part.a, part.b)] for part in loops]
        pairs = [FramePair(part.name, part.kind == TURN, a, b) for part, (a, b) in zip(loops, frames, strict=True)]
        offsets, found = np.random.default_rng(0).normal(size=(_SAMPLES, tree.nv)), []
        for q in (robot.q.tolist(), *(integrate(tree, robot.q.tolist(), offset) for offset in offsets.tolist())):
            J = np.array([rows.J for rows in rows_of(tree, pairs, q, [0] * tree.nv)], float)
            J *= np.where(self.turns, 1, size)
            J /= np.maximum(np.linalg.norm(J, axis=(1, 2), keepdims=True), LEAST_SIZE)
            sines = np.linalg.svd(J.reshape(-1, tree.nv), compute_uv=False)
            found.append(float(sines[sines < MISALIGNED].max(initial=0)))
        return max(found[0], float(np.median(found[1:])))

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


def misalignment(members: Sequence[BodyMember | RobotMember], rigid: Sequence[EqualityPart], size: float) -> float:
    """The sine under which a row is taken to repeat others.

    Near a singular pose a row that matters is as small, and without it a linkage can leave its branch. So this is no
    larger than the geometry needs, where that can be told.
    """
    robots = [member for member in members if isinstance(member, RobotMember)]
    loops = [part for part in rigid if isinstance(part.a, Anchor)]
    if not robots or not loops:
        return _EXACT
    if len(members) > 1 or any(getattr(end, "is_kinematic", False) for part in loops for end in (part.a, part.b)):
        return MISALIGNED
    return min(max(_EXACT, _MARGIN * robots[0].doubtful_sine(loops, size)), MISALIGNED)
