"""A tree at one configuration: where its frames are from each other, and what forces on them do at its joints."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from torsor.compiler.scalar import Scalar
from torsor.dynamics.kinematics import Vector, parent_transforms
from torsor.model.tendons import Site, Wrap
from torsor.model.tree import WORLD, Body, Frame, Tree
from torsor.spatial.plucker import NO_FORCE, NO_TRANSFORM, Force, Transform

Sparse = dict[int, Scalar]  # by entry of v. Which entries it has never depends on q


class Length(NamedTuple):
    """Of a spring, a tendon or an actuator, with its row J. A force f along it gives τ = Jᵀ f."""

    value: Scalar
    jacobian: Sparse

    def rate(self, v: Vector) -> Scalar:
        return sum(entry * v[k] for k, entry in self.jacobian.items())


def add_scaled(total: Sparse, row: Sparse, factor: Scalar = 1) -> None:
    for k, entry in row.items():
        total[k] = total.get(k, 0) + entry * factor


def with_forces_along(tau: Vector, pulls: Iterable[tuple[Length, Scalar]]) -> list[Scalar]:
    """τ + Σ Jᵀ f."""
    total = list(tau)
    for length, force in pulls:
        for k, entry in length.jacobian.items():
            total[k] = total[k] + entry * force
    return total


class Pose:
    def __init__(self, tree: Tree, q: Vector) -> None:
        self.tree, self.q, self.X_up = tree, q, parent_transforms(tree, q)
        self._from_ancestor: dict[tuple[int, int], Transform] = {}
        self._by_label = defaultdict(list)
        for body in tree.bodies:
            if not body.is_rotor:
                self._by_label[body.label].append(body)

    def bodies_of(self, joint: str) -> list[Body]:
        """Several for a planar joint, and for a floating one that has been split into three slides and a ball."""
        return self._by_label[f"joint {joint!r}"]

    def coordinate(self, body: Body) -> Length:
        """Of a joint with one axis."""
        return Length(self.q[body.q_index] * body.ratio + body.offset, {body.v_index: body.ratio})

    def frame(self, site: Site | Wrap) -> Frame:
        body, X = self.tree.frames[site.link]
        return Frame(body, site._origin @ X)

    def fork(self, a: Site | Wrap, b: Site | Wrap) -> int:
        """The last body that carries both. What is below it does not move them against each other."""
        one, other = (self.tree.ancestors(self.tree.frames[site.link].body) for site in (a, b))
        return max({*one} & {*other}, default=WORLD)

    def between(self, a: Site | Wrap, b: Site | Wrap) -> Transform:
        """From a's frame to b's."""
        one, other, fork = self.frame(a), self.frame(b), self.fork(a, b)
        return other.X @ self.down(fork, other.body) @ (one.X @ self.down(fork, one.body)).inverse()

    def down(self, ancestor: int, body: int) -> Transform:
        """From an ancestor's frame to the body's."""
        X = NO_TRANSFORM
        for i in reversed([i for i in self.tree.ancestors(body) if i > ancestor]):
            if (ancestor, i) not in self._from_ancestor:
                self._from_ancestor[ancestor, i] = self.X_up[i] @ X
            X = self._from_ancestor[ancestor, i]
        return X

    def torques_of(self, site: Site | Wrap, force: Force, ancestor: int = WORLD) -> Sparse:
        """Of a force in the site's own frame, at the joints between it and an ancestor."""
        body, X = self.frame(site)
        force, torques = X.force_back(force), Sparse()
        for i in (i for i in self.tree.ancestors(body) if i > ancestor):
            add_scaled(torques, {k: S.dot(force) for k, S in self.tree.bodies[i].columns()})
            force = self.X_up[i].force_back(force)
        return torques

    def torques_between(self, site: Site, base: Site | Wrap, force: Force) -> Sparse:
        """Of a force on the site's link and its reaction on the base's. It is in the base's frame."""
        fork = self.fork(site, base)
        torques = self.torques_of(site, self.between(base, site).force(force), fork)
        add_scaled(torques, self.torques_of(base, force, fork), -1)
        return torques

    def torques_on_bodies(self, forces: Mapping[int, Force]) -> list[Scalar]:
        """Of forces that are each in their body's frame, by one inward pass."""
        f, tau = defaultdict(lambda: NO_FORCE, forces), list[Scalar]([0] * self.tree.nv)
        for i, body in reversed(list(enumerate(self.tree.bodies))):
            if i in f:
                for k, S in body.columns():
                    tau[k] = tau[k] + S.dot(f[i])
                f[body.parent] = f[body.parent] + self.X_up[i].force_back(f[i])
        return tau
