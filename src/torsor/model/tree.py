"""A robot as the algorithms see it: moving bodies in an order that puts parents first, and frames fixed in them."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, is_symbolic, is_zero
from torsor.model.tendons import Tendon
from torsor.spatial.inertias import PARAMETER_NAMES, Inertia
from torsor.spatial.joints import Mobility, Spinning
from torsor.spatial.plucker import NO_MOTION, Motion, Transform
from torsor.spatial.vectors import Vec3

WORLD = -1  # the index that stands for the fixed world, as a parent and as a frame's body


class Body(NamedTuple):
    """Links welded together, and the joint that carries them.

    The joint's own position is `ratio * q[q_index] + offset`. A mimic joint or a rotor `follows`: its indices are
    those of another body's coordinate. A planar joint is three bodies, of which the first two have no link.
    """

    link: str | None
    label: str  # the joint, for messages
    parent: int
    X_tree: Transform  # from the parent body to the joint's frame
    mobility: Mobility
    inertia: Inertia
    q_index: int
    v_index: int
    follows: bool = False
    ratio: Scalar = 1
    offset: Scalar = 0
    armature: Scalar = 0

    @property
    def is_rotor(self) -> bool:
        return isinstance(self.mobility, Spinning)

    @property
    def q_slice(self) -> slice:
        return slice(self.q_index, self.q_index + len(self.mobility.neutral))

    @property
    def v_slice(self) -> slice:
        return slice(self.v_index, self.v_index + len(self.mobility.S))

    def columns(self) -> list[tuple[int, Motion]]:
        """Each entry of v that moves this body against its parent, with its column of the subspace S."""
        return [(self.v_index + k, S * self.ratio) for k, S in enumerate(self.mobility.S)]

    def transform(self, q: Sequence[Scalar]) -> Transform:
        """From the parent body to this one."""
        return self.mobility.transform([x * self.ratio + self.offset for x in q[self.q_slice]]) @ self.X_tree

    def motion(self, rates: Sequence[Scalar]) -> Motion:
        """S times the joint's entries of `rates`."""
        return sum((S * rates[k] for k, S in self.columns()), NO_MOTION)


class Frame(NamedTuple):
    body: int
    X: Transform  # from the body to the frame


class Tree(NamedTuple):
    """Each rotor comes right after the body that it drives."""

    bodies: tuple[Body, ...]
    frames: Mapping[str, Frame]
    ground: Inertia  # the links welded to the world
    gravity: Vec3
    nq: int
    nv: int
    damping: tuple[Scalar, ...]  # for each entry of v, with that of mimic joints reflected onto it
    friction: tuple[Scalar, ...]
    heavy_tendons: tuple[Tendon, ...] = ()  # those that have an armature
    physical: Tree | None = None  # the tree that this one was regrouped from

    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode(errors="backslashreplace")).hexdigest()

    def armatures(self) -> list[Scalar]:
        """What armatures add to each diagonal entry of M."""
        diagonal: list[Scalar] = [0] * self.nv
        for body in self.bodies:
            for k in range(self.nv)[body.v_slice]:
                diagonal[k] = diagonal[k] + body.armature * body.ratio * body.ratio
        return diagonal

    def ancestors(self, index: int) -> list[int]:
        """This body, its parent, and so on down to the world, which is left out."""
        path = []
        while index != WORLD:
            path.append(index)
            index = self.bodies[index].parent
        return path

    def sympy_values(self) -> list[Scalar]:
        """Those of the tree's numbers that are SymPy's: symbols, or exact constants such as π/4."""
        scalars = [*self.gravity, *self.damping, *self.friction, *self.ground.parameters()]
        for body in self.bodies:
            scalars += [*body.inertia.parameters(), *body.mobility.S[0], body.ratio, body.offset, body.armature]
        for X in [body.X_tree for body in self.bodies] + [frame.X for frame in self.frames.values()]:
            scalars += [*X.r, *X.E.rows[0], *X.E.rows[1], *X.E.rows[2]]
        return list(filter(is_symbolic, scalars))

    def parameter_owners(self) -> tuple[list[int], list[int]]:
        """The bodies with ten parameters (links, then rotors), and those with an armature."""
        links = [i for i, body in enumerate(self.bodies) if body.link is not None]
        rotors = [i for i, body in enumerate(self.bodies) if body.is_rotor]
        return links + rotors, [i for i in links if not is_zero(self.bodies[i].armature)]

    def parameters(self) -> dict[str, Scalar]:
        """Every inertial parameter, by name. The dynamics are linear in them."""
        rigid, geared = self.parameter_owners()
        named = {}
        for i in rigid:
            owner = f"{self.bodies[i - 1].link}/rotor" if self.bodies[i].is_rotor else self.bodies[i].link
            for name, value in zip(PARAMETER_NAMES, self.bodies[i].inertia.parameters(), strict=True):
                named[f"{owner}.{name}"] = value
        return named | {f"{self.bodies[i].link}.armature": self.bodies[i].armature for i in geared}

    def with_parameters(self, values: Sequence[Scalar]) -> Tree:
        """The same tree with other inertial parameters, which may be traced or symbolic."""
        rigid, geared = self.parameter_owners()
        bodies, remaining = list(self.bodies), iter(values)
        for i in rigid:
            bodies[i] = bodies[i]._replace(inertia=Inertia.from_parameters([next(remaining) for _ in PARAMETER_NAMES]))
        for i in geared:
            bodies[i] = bodies[i]._replace(armature=next(remaining))
        return self._replace(bodies=tuple(bodies))
