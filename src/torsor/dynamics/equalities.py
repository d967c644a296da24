"""A model's loops and couplings as rows g(q) = 0, and the forward dynamics that keep them.

    point loop    g = p_a - p_b                         J = J_a - J_b, of the two points
    weld          that, and the turn from b to a        J = J_a - J_b, of the two angular velocities
    coupling      g = a - p(b), for a polynomial p      J = ∂a/∂q - p′(b) ∂b/∂q

A loop's rows are in the frame of the last body that carries both its ends, so the joints below that have no part in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torsor.compiler.scalar import Scalar, where
from torsor.core.errors import TorsorError
from torsor.dynamics.aba import through_mass_matrix
from torsor.dynamics.closures import Measure, measured, polynomial_at, turn_between
from torsor.dynamics.constraints import dot
from torsor.dynamics.factor import Elimination, factor_at
from torsor.dynamics.forces.pose import Length
from torsor.dynamics.frames import Loads, from_world, jacobian, jacobian_dot_v
from torsor.dynamics.kinematics import Matrix, Vector, parent_transforms
from torsor.dynamics.redundancy import MISALIGNED, independent_root, least_independent
from torsor.model import Model
from torsor.model.closures import Coupling, Softness
from torsor.model.parts import in_floats
from torsor.model.tendons import Tendon
from torsor.model.tree import WORLD, Frame, Tree
from torsor.spatial.joints import Floating
from torsor.spatial.plucker import NO_TRANSFORM
from torsor.spatial.vectors import Mat3

LEAST_SIZE = 1e-9  # m. A mechanism with no longer lever has none to compare a slide with, and any size will do


class FramePair(NamedTuple):
    """Two frames whose origins are held together, or else whose axes are."""

    name: str
    holds_axes: bool
    a: Frame
    b: Frame
    softness: Softness | None = None


class LengthPair(NamedTuple):
    coupling: Coupling
    a: Measure | None
    b: Measure | None

    @property
    def name(self) -> str:
        return self.coupling.name

    @property
    def softness(self) -> Softness | None:
        return self.coupling.softness


Equalities = Sequence[FramePair | LengthPair]


class Rows(NamedTuple):
    """Three, or the one of a coupling."""

    gap: list[Scalar]
    J: Matrix
    drift: list[Scalar]  # J̇ v


def equalities_of(model: Model, tree: Tree) -> Equalities:
    closures, tendons = in_floats(model._description.closures), model._description.tendons
    found: list[FramePair | LengthPair] = []
    for loop in closures.loops:
        ends = ((loop.link_a, loop.frame_a), (loop.link_b, loop.frame_b))
        on = [(tree.frames.get(link, Frame(WORLD, NO_TRANSFORM)), X) for link, X in ends]
        a, b = (Frame(frame.body, X @ frame.X) for frame, X in on)
        found.append(FramePair(loop.name, False, a, b, loop.softness))
        if loop.kind == "weld":
            found.append(FramePair(loop.name, True, a, b, loop.turning_softness))
    for each in closures.couplings:
        found.append(LengthPair(each, *(tendons[x] if x and each.kind == "tendon" else x for x in (each.a, each.b))))
    return found


def paths_of(tree: Tree, a: int, b: int) -> tuple[list[int], list[int]]:
    """The bodies that move each of two, from it inward, but for those that move both."""
    one, other = tree.ancestors(a), tree.ancestors(b)
    shared = set(one) & set(other)
    return [i for i in one if i not in shared], [i for i in other if i not in shared]


def held_bodies(tree: Tree, equalities: Equalities, q: Vector) -> set[int]:
    """Those on a loop's path, and those whose joints a coupling has, but for bodies on floating joints."""
    held: set[int] = set()
    for pair in equalities:
        if isinstance(pair, FramePair):
            held.update(*paths_of(tree, pair.a.body, pair.b.body))
        else:
            dofs = {k for length in measured(tree, q, [*filter(None, (pair.a, pair.b))]) for k in length.jacobian}
            held |= {i for i, body in enumerate(tree.bodies) if body.v_index in dofs}
    return {i for i in held if not isinstance(tree.bodies[i].mobility, Floating)}


def lever_of(tree: Tree, frame: Frame, path: list[int]) -> float:
    """How far a frame can be from the innermost joint of its path, with the slides at zero."""
    return sum(float(offset.norm()) for offset in (frame.X.r, *(tree.bodies[i].X_tree.r for i in path[:-1]))) * bool(
        path
    )


def size_of(tree: Tree, equalities: Equalities) -> float:
    """The longest lever. A slide of this length counts as much as a turn of a radian."""
    pairs = [pair for pair in equalities if isinstance(pair, FramePair)]
    ends = [
        end for pair in pairs for end in zip((pair.a, pair.b), paths_of(tree, pair.a.body, pair.b.body), strict=True)
    ]
    longest = max((lever_of(tree, *end) for end in ends), default=0.0)
    return longest if longest > LEAST_SIZE else 1.0


def turning_dofs(tree: Tree) -> list[bool]:
    """For each entry of v, whether it is the rate of an angle."""
    turns = [False] * tree.nv
    for body in tree.bodies:
        if not body.follows:
            turns[body.v_slice] = [any(S.angular) for S in body.mobility.S]
    return turns


def _frame_rows(tree: Tree, pair: FramePair, q: Vector, v: Vector) -> Rows:
    paths, bodies = paths_of(tree, pair.a.body, pair.b.body), list(tree.bodies)
    for innermost in (path[-1] for path in paths if path):
        bodies[innermost] = bodies[innermost]._replace(parent=WORLD)
    frames = (end if path else end._replace(body=WORLD) for end, path in zip((pair.a, pair.b), paths, strict=True))
    cut = tree._replace(bodies=tuple(bodies), frames=dict(zip("ab", frames, strict=True)))
    X_a, X_b = (from_world(cut, parent_transforms(cut, q), end) for end in "ab")
    own = slice(0, 3) if pair.holds_axes else slice(3, 6)
    J_a, J_b = ((jacobian(cut, q, end, "world") or [()] * 6)[own] for end in "ab")
    drift = jacobian_dot_v(cut, q, v, "a", "world") - jacobian_dot_v(cut, q, v, "b", "world")
    gap = turn_between(X_a.E.T, X_b.E.T) if pair.holds_axes else X_a.r - X_b.r
    J = [[x - y for x, y in zip(*rows, strict=True)] for rows in zip(J_a, J_b, strict=True)]
    return Rows([*gap], J, [*drift][own])


def _length_rows(tree: Tree, pair: LengthPair, q: Vector, v: Vector) -> Rows:
    """The drift is that of lengths which are linear in q."""
    coupling = pair.coupling
    a, b = (measured(tree, q, [measure])[0] if measure else Length(0, {}) for measure in (pair.a, pair.b))
    value, slope = polynomial_at(coupling.polynomial, b.value - coupling.zero_b)
    _, bend = polynomial_at([k * c for k, c in enumerate(coupling.polynomial)][1:], b.value - coupling.zero_b)
    J = [a.jacobian.get(k, 0) - slope * b.jacobian.get(k, 0) for k in range(tree.nv)]
    return Rows([a.value - coupling.zero_a - value], [J], [-bend * b.rate(v) * b.rate(v)])


def rows_of(tree: Tree, equalities: Equalities, q: Vector, v: Vector) -> list[Rows]:
    return [
        _frame_rows(tree, pair, q, v) if isinstance(pair, FramePair) else _length_rows(tree, pair, q, v)
        for pair in equalities
    ]


def _combined(R: Matrix, rows: Matrix) -> Matrix:
    return [[dot(factors, column) for column in zip(*rows, strict=True)] for factors in R]


def _independent(groups: Sequence[Rows], weights: Vector, size: float) -> Iterator[tuple[Vector, Scalar]]:
    """Rows of J with their drifts, by Gram-Schmidt. One that repeats earlier ones is zero."""
    basis: Matrix = []
    for group in groups:
        rest = [[x * weight for x, weight in zip(row, weights, strict=True)] for row in group.J]
        scale = 1 / least_independent(sum(dot(row, row) for row in rest), MISALIGNED, size)
        rest = [[x * scale for x in row] for row in rest]
        for unit in basis:
            rest = [
                [x - share * y for x, y in zip(row, unit, strict=True)] for row in rest for share in [dot(row, unit)]
            ]
        count = len(rest)
        S = Mat3([dot(rest[i], rest[j]) if max(i, j) < count else 0 for j in range(3)] for i in range(3))
        R = [list(row[:count]) for row in independent_root(S).rows[:count]]
        basis += _combined(R, rest)
        yield from zip(_combined(R, group.J), (dot(factors, group.drift) for factors in R), strict=True)


def _refuse_paths(equalities: Equalities) -> None:
    for pair in equalities:
        if any(isinstance(end, Tendon) and end.path for end in (pair.a, pair.b)):
            raise TorsorError(
                f"coupling {pair.name!r} holds a tendon with a path, which forward_dynamics cannot; "
                "simulate the model, or use model.without_loops()"
            )


def closed_forward_dynamics(
    equalities: Equalities, tree: Tree, q: Vector, v: Vector, tau: Vector, external: Loads | None = None
) -> list[Scalar]:
    """M a + V + G = τ + Jᵀ λ, with J a + J̇ v = 0, or for a soft row J a + J̇ v + R λ = -k g - b J v."""
    _refuse_paths(equalities)
    factor, size, groups = factor_at(tree, q), size_of(tree, equalities), rows_of(tree, equalities, q, v)
    rigid = [rows for pair, rows in zip(equalities, groups, strict=True) if pair.softness is None]
    weights = [1 if turns else size for turns in turning_dofs(tree)]
    held: list[tuple[Vector, Vector, Scalar, Scalar]] = []  # each row of J and of M⁻¹ Jᵀ, its drift and its R
    held += [(row, factor.solve(row), drift, 0) for row, drift in _independent(rigid, weights, size)]
    for pair, (gaps, J, drifts) in zip(equalities, groups, strict=True):
        if (soft := pair.softness) is not None:
            responses = [factor.solve(row) for row in J]
            R = soft.compliance * sum(map(dot, J, responses)) / len(J)
            for gap, row, drift, response in zip(gaps, J, drifts, responses, strict=True):
                held.append((row, response, drift + soft.stiffness * gap + soft.damping * dot(row, v), R))
    K = [[dot(row, other[1]) + R * (i == j) for j, other in enumerate(held)] for i, (row, _, _, R) in enumerate(held)]
    free = through_mass_matrix(tree, factor, q, v, tau, external)
    elimination = Elimination(K, range(len(K))[::-1], lambda _, pivot: 1 / where(pivot > 0, pivot, 1))
    forces = elimination.solve([-drift - dot(row, free) for row, _, drift, _ in held])
    return [free[k] + dot([response[k] for _, response, _, _ in held], forces) for k in range(tree.nv)]
