"""M = Lᵀ D L, eliminating from the leaves to the root. Then L is as sparse as M, but for what mimic joints couple."""

from collections.abc import Callable, Sequence

from torsor.compiler.scalar import Scalar, is_zero, sqrt
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.kinematics import Matrix, Vector, parent_transforms, zeros
from torsor.dynamics.pivots import Pivots
from torsor.model.tree import Tree
from torsor.spatial.plucker import Transform


class Elimination:
    """Of a symmetric matrix, from the last of `order` to the first. `invert(k, pivot)` gives 1 / pivot, or objects.

    `L[k]` holds the entries of row k that are not zero by structure, without its unit diagonal.
    """

    def __init__(self, M: Matrix, order: Sequence[int], invert: Callable[[int, Scalar], Scalar]) -> None:
        M = [list(row) for row in M]
        self.order = list(order)
        self.L: dict[int, dict[int, Scalar]] = {}
        self.D: dict[int, Scalar] = {}
        self.D_inverse: dict[int, Scalar] = {}
        for place, k in reversed(list(enumerate(self.order))):
            self.D[k], self.D_inverse[k] = M[k][k], invert(k, M[k][k])
            coupled = [j for j in self.order[:place] if not is_zero(M[k][j])]
            self.L[k] = {j: M[k][j] * self.D_inverse[k] for j in coupled}
            for count, i in enumerate(coupled, start=1):
                for j in coupled[:count]:
                    M[i][j] = M[i][j] - self.L[k][i] * M[k][j]

    def solve(self, b: Vector) -> list[Scalar]:
        """M⁻¹ b."""
        return self.substituted(self.eliminated(b), self.D_inverse)

    def eliminated(self, b: Vector) -> list[Scalar]:
        """L⁻ᵀ b."""
        x = list(b)
        for k in reversed(self.order):
            for j, L_kj in self.L[k].items():
                x[j] = x[j] - L_kj * x[k]
        return x

    def substituted(self, y: Vector, scales: dict[int, Scalar]) -> list[Scalar]:
        """L⁻¹ diag(scales) y."""
        x = list(y)
        for k in self.order:
            x[k] = x[k] * scales[k] - sum(L_kj * x[j] for j, L_kj in self.L[k].items())
        return x

    def inverse(self) -> Matrix:
        """M⁻¹, from L M⁻¹ = D⁻¹ L⁻ᵀ, whose lower triangle is just D⁻¹."""
        W = zeros(len(self.order), len(self.order))
        for count, k in enumerate(self.order, start=1):
            for i in self.order[:count]:
                diagonal = self.D_inverse[k] if i == k else 0
                W[k][i] = W[i][k] = diagonal - sum(L_kj * W[j][i] for j, L_kj in self.L[k].items())
        return W


def root_first(tree: Tree) -> list[int]:
    """The entries of v, with each joint before those that it carries."""
    return [k for body in tree.bodies if not body.follows for k, _ in body.columns()]


class Factor(Elimination):
    """Of a mass matrix. `X_up`, at the q of M, lets `Pivots` allow for the travel of sliders."""

    def __init__(self, tree: Tree, M: Matrix, X_up: Sequence[Transform]) -> None:
        super().__init__(M, root_first(tree), Pivots(tree, X_up).inverse)


class Whitening:
    """C = √D L, with Cᵀ C = M. In the coordinates z = C v, the mass matrix is the identity."""

    def __init__(self, factor: Elimination) -> None:
        self._factor = factor
        self._inverse_roots = {k: sqrt(inverse) for k, inverse in factor.D_inverse.items()}
        self._roots = {k: root * factor.D[k] for k, root in self._inverse_roots.items()}

    def entry(self, k: int, j: int) -> Scalar:
        """Of C, below its diagonal."""
        return self._roots[k] * self._factor.L[k].get(j, 0)

    def inverse_block(self, entries: Sequence[int]) -> Matrix:
        """The inverse of C's diagonal block over entries that follow each other in the order of elimination."""
        L, inverse = self._factor.L, zeros(len(entries), len(entries))
        for i, k in enumerate(entries):
            inverse[i][i] = self._inverse_roots[k]
            for j in range(i):
                inverse[i][j] = -sum(L[k].get(entries[m], 0) * inverse[m][j] for m in range(j, i))
        return inverse

    def of_velocity(self, v: Vector) -> list[Scalar]:
        """C v."""
        rows = (self._factor.L[k].items() for k in range(len(v)))
        return [self._roots[k] * (v[k] + sum(L_kj * v[j] for j, L_kj in row)) for k, row in enumerate(rows)]

    def of_force(self, force: Vector) -> list[Scalar]:
        """C⁻ᵀ f."""
        return [entry * self._inverse_roots[k] for k, entry in enumerate(self._factor.eliminated(force))]

    def velocity(self, z: Vector) -> list[Scalar]:
        """C⁻¹ z."""
        return self._factor.substituted(z, self._inverse_roots)


def factor_at(tree: Tree, q: Vector) -> Factor:
    return Factor(tree, mass_matrix(tree, q), parent_transforms(tree, q))


def inverse_mass_matrix(tree: Tree, q: Vector) -> Matrix:
    return factor_at(tree, q).inverse()
