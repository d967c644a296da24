"""Frames held in contact: the forces and impulses that hold them, and the inertia that they present."""

from collections.abc import Sequence

from torsor.compiler.scalar import Scalar, is_zero, require, where
from torsor.core.errors import SingularError
from torsor.dynamics.aba import through_mass_matrix
from torsor.dynamics.factor import Elimination, Factor, factor_at
from torsor.dynamics.frames import jacobian, jacobian_dot_v
from torsor.dynamics.kinematics import Matrix, Vector
from torsor.model.tree import Tree

ROWS = {"point": range(3, 6), "weld": range(6)}  # of a frame's Jacobian, by kind of contact
Contacts = tuple[tuple[str, str], ...]  # each frame, and its kind

_DEPENDENT = 1e-11  # a pivot this small against its frame's part of J M⁻¹ Jᵀ repeats other rows
_CONTRADICTS = 1e-5  # of the terms of a repeated row: missing it by more is no rounding


def dot(a: Vector, b: Vector) -> Scalar:
    return sum(x * y for x, y in zip(a, b, strict=True))


class Held:
    """J, the rows of M⁻¹ Jᵀ, and K = J M⁻¹ Jᵀ."""

    def __init__(self, tree: Tree, q: Vector, contacts: Contacts, axes: str = "world") -> None:
        self._tree, self._q, self._contacts = tree, q, contacts
        self.factor: Factor = factor_at(tree, q)
        self.places = [(index, row) for index, (_, kind) in enumerate(contacts) for row in ROWS[kind]]
        self.names = [contacts[index][0] for index, _ in self.places]
        jacobians = [jacobian(tree, q, frame, axes) or [()] * 6 for frame, _ in contacts]
        self.J = [jacobians[index][row] for index, row in self.places]
        self.responses = [self.factor.solve(row) for row in self.J]
        count = len(self.J)
        self.K = [[dot(self.J[max(i, j)], self.responses[min(i, j)]) for j in range(count)] for i in range(count)]

    def is_independent(self, k: int, pivot: Scalar) -> Scalar:
        first = k - k % 3
        return pivot > _DEPENDENT * sum(self.K[i][i] for i in range(first, first + 3))

    def K_factor(self) -> Elimination:
        """It leaves out each row that repeats earlier ones."""

        def invert(k: int, pivot: Scalar) -> Scalar:
            independent = self.is_independent(k, pivot)
            return where(independent, 1 / where(independent, pivot, 1), 0)

        return Elimination(self.K, range(len(self.K))[::-1], invert)

    def dynamics(self, v: Vector, tau: Vector) -> tuple[Vector, Matrix]:
        """M a + V + G = τ + Jᵀ f, with J a + J̇ v = 0."""
        drift = [list(jacobian_dot_v(self._tree, self._q, v, frame, "world")) for frame, _ in self._contacts]
        free = through_mass_matrix(self._tree, self.factor, self._q, v, tau)
        return self.corrected(free, [-drift[index][row] for index, row in self.places])

    def corrected(self, x: Vector, target: Sequence[Scalar]) -> tuple[Vector, Matrix]:
        """x + M⁻¹ Jᵀ λ with J x = target, and λ as six entries a frame. A row that repeats others gets no force."""
        lacking = [wanted - dot(row, x) for row, wanted in zip(self.J, target, strict=True)]
        forces = self.K_factor().solve(lacking)
        scale = sum(map(abs, [*lacking, *target])) + sum(
            abs(entry * each) for row in self.J for entry, each in zip(row, x, strict=True)
        )
        for name, row, wanted in zip(self.names, self.K, lacking, strict=True):
            message = f"frame {name!r} cannot be held: the contacts contradict each other here, or v already moves them"
            require(abs(dot(row, forces) - wanted) <= _CONTRADICTS * scale, message, SingularError)
        by_frame: Matrix = [[0] * 6 for _ in range(len({index for index, _ in self.places}))]
        for (index, entry), force in zip(self.places, forces, strict=True):
            by_frame[index][entry] = force
        return [x[k] + dot([row[k] for row in self.responses], forces) for k in range(len(x))], by_frame


def constrained_dynamics(tree: Tree, q: Vector, v: Vector, tau: Vector, contacts: Contacts) -> tuple[Vector, Matrix]:
    return Held(tree, q, contacts).dynamics(v, tau)


def constrained_impact(tree: Tree, q: Vector, v: Vector, e: Scalar, contacts: Contacts) -> tuple[Vector, Matrix]:
    """M (v⁺ - v) = Jᵀ λ, with J v⁺ = -e J v."""
    require((e >= 0) & (e <= 1), "restitution must be from 0 to 1")
    held = Held(tree, q, contacts)
    return held.corrected(v, [-e * dot(row, v) for row in held.J])


def operational_space_inertia(tree: Tree, q: Vector, frame: str, kind: str, axes: str) -> Matrix:
    """(J M⁻¹ Jᵀ)⁻¹."""
    held = Held(tree, q, ((frame, kind),), axes)

    def invert(k: int, pivot: Scalar) -> Scalar:
        message = f"frame {frame!r} cannot move in every direction here, so its inertia is infinite"
        require(not is_zero(pivot) and held.is_independent(k, pivot), message, SingularError)
        return 1 / pivot

    return Elimination(held.K, range(len(held.K)), invert).inverse()
