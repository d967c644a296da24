"""The equations of motion of a model, and their symbols."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import sympy

from torsor.core.errors import ModelError, TorsorError, unknown_name
from torsor.dynamics.centroidal import kinetic_energy, potential_energy
from torsor.dynamics.tendon_inertia import refuse_tendon_inertia
from torsor.model import Model
from torsor.symbolic.expressions import SeriesWriter
from torsor.symbolic.routes import ROUTES
from torsor.symbolic.series import MOST_TERMS, Algebra, too_large
from torsor.symbolic.trees import declare_coordinates, in_series

_MOST_DEGREES_OF_FREEDOM = 50  # there are nv³ Christoffel symbols


@dataclass(frozen=True, eq=False)
class EquationsOfMotion:
    """τ = M a + V + G, with kinetic energy T and potential energy U. `q`, `v` and `a` are columns of symbols."""

    q: sympy.Matrix
    v: sympy.Matrix
    a: sympy.Matrix
    M: sympy.Matrix
    V: sympy.Matrix
    G: sympy.Matrix
    T: sympy.Expr
    U: sympy.Expr

    @cached_property
    def christoffel(self) -> sympy.ImmutableDenseNDimArray:
        """Γ, with V[i] = Σ Γ[i, j, k] v[j] v[k] and Γ[i, j, k] = Γ[i, k, j].

        Where v is dq/dt, they are of the first kind: (∂M[i, j]/∂q[k] + ∂M[i, k]/∂q[j] - ∂M[j, k]/∂q[i])/2.
        """
        index, n = {v_j: j for j, v_j in enumerate(self.v)}, len(self.v)
        terms: list[list[sympy.Expr]] = [[] for _ in range(n**3)]
        for i, V_i in enumerate(self.V):
            for term in sympy.Add.make_args(V_i) if V_i != 0 else ():
                factor, speeds = term.as_independent(*self.v, as_Add=False)
                pair = [index[v_j] for v_j in speeds.free_symbols]
                for j, k in {(pair[0], pair[-1]), (pair[-1], pair[0])}:
                    terms[(i * n + j) * n + k].append(factor if j == k else factor / 2)
        return sympy.ImmutableDenseNDimArray([sympy.Add(*entry) for entry in terms], (n, n, n))


def equations_of_motion(model: Model, method: str = "lagrange") -> EquationsOfMotion:
    """M, V and G in closed form, by differentiating L = T - U ("lagrange") or by the recursions ("newton_euler").

    The model's numbers may be SymPy symbols. Quaternions in q are taken to have unit length, and joint friction is
    left out. Raises `TorsorError`, within seconds, for a robot whose equations are too large.
    """
    if not isinstance(model, Model):
        raise TorsorError(f"model must come from torsor.load or a ModelBuilder, got {type(model).__name__}")
    if not isinstance(method, str) or method not in ROUTES:
        raise unknown_name("method", method, ROUTES)
    model._description.closures.refuse_in("the equations of motion")
    refuse_tendon_inertia(model._tree, "the equations of motion")
    if model.nv > _MOST_DEGREES_OF_FREEDOM:
        raise too_large()
    q = _symbols(("q", "theta"), model.nq, model._symbols)
    v = _symbols(("v", "qd"), model.nv, model._symbols)
    a = _symbols(("a", "qdd"), model.nv, model._symbols)
    try:
        return EquationsOfMotion(q, v, a, *_derive(model, method, q, v))
    except OverflowError:
        raise ModelError("the equations overflow; check the units of the model's numbers") from None


def _symbols(prefixes: tuple[str, str], count: int, taken: Collection[str]) -> sympy.Matrix:
    """A column of symbols numbered from one, with the first prefix that gives no name of the model's."""
    for prefix in prefixes:
        names = [f"{prefix}{i + 1}" for i in range(count)]
        if not any(name in taken for name in names):
            return sympy.Matrix(count, 1, list(map(sympy.Symbol, names)))
    first, second = prefixes
    raise ModelError(f"the equations need the symbols {first}1, … or {second}1, …; rename the model's of one kind")


def _derive(model: Model, method: str, q_symbols: sympy.Matrix, v_symbols: sympy.Matrix) -> list[sympy.Basic]:
    """M, V, G, T and U."""
    algebra, n = Algebra(), model.nv
    q, v = list(map(algebra.variable, q_symbols)), list(map(algebra.variable, v_symbols))
    tree = in_series(algebra, model._tree)
    declare_coordinates(algebra, tree, q)
    T, U = algebra.series(kinetic_energy(tree, q, v)), algebra.series(potential_energy(tree, q))
    M, V, G = ROUTES[method](tree, q, v, T - U)

    upper = {(i, j): M[i][j] for i in range(n) for j in range(i, n)}
    entries = list(map(algebra.series, [T, U, *V, *G, *upper.values()]))
    if sum(len(entry.terms) for entry in entries) > MOST_TERMS:
        raise too_large()
    written = map(SeriesWriter(algebra).expression, entries)
    energies = [next(written), next(written)]
    columns = [sympy.Matrix(n, 1, [next(written) for _ in range(n)]) for _ in (V, G)]
    triangle = dict(zip(upper, written, strict=True))
    return [sympy.Matrix(n, n, lambda i, j: triangle[min(i, j), max(i, j)]), *columns, *energies]
