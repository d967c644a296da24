"""What controllers and estimators need of the dynamics, on arrays. The conventions are those of `functions`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from torsor.compiler.batch import Overflow, checked_out
from torsor.compiler.kernel import BUDGET
from torsor.core.arrays import Array, is_on_device
from torsor.core.errors import TorsorError, unknown_name
from torsor.dynamics import centroidal, constraint_derivatives, constraints, derivatives, factor, frames
from torsor.dynamics import regressor as regressors
from torsor.dynamics.binding import Algorithm, checked_model
from torsor.dynamics.functions import forward_dynamics
from torsor.model import Model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Held = Iterable[str] | Mapping[str, str]

Three = tuple[Array, Array, Array]

_DERIVATIVES = "the derivatives of forward_dynamics"
_SQUARE = ("nv", "nv")
_BY_FRAME = (lambda _, contacts: len(contacts), 6)
_EQUATIONS = (lambda tree, contacts: tree.nv + sum(len(constraints.ROWS[kind]) for _, kind in contacts),)
_ENTRIES_AT_ONCE = 1 << 16  # of one product, so that its temporary stays in cache
# nv times the entries of M's factor. A humanoid of 29 joints has 10,700; more would compile too slowly.
_MOST_SOLVED_IN_KERNEL = 11_000

INVERSE_DERIVATIVES = Algorithm(
    derivatives.inverse_dynamics_derivatives, "q v a", regroup=True, dq=_SQUARE, dv=_SQUARE, da=_SQUARE
)
FORWARD_DERIVATIVES = Algorithm(
    derivatives.forward_dynamics_derivatives,
    "q v tau",
    regroup=True,
    with_loops=_DERIVATIVES,
    dq=_SQUARE,
    dv=_SQUARE,
    dtau=_SQUARE,
).with_budget(2 * BUDGET)
REGRESSOR = Algorithm(regressors.regressor, "q v a", Y=("nv", lambda tree: len(tree.parameters())))
INVERSE_MASS_MATRIX = Algorithm(factor.inverse_mass_matrix, "q", regroup=True, M_inverse=_SQUARE)
CENTROIDAL_MATRIX = Algorithm(centroidal.centroidal_momentum_matrix, "q", A=(6, "nv"))
JACOBIAN_DOT_V = Algorithm(frames.jacobian_dot_v, "q v", acceleration=(6,))
_FORWARD_FACTORS = Algorithm(
    derivatives.forward_factors, "q v tau", regroup=True, with_loops=_DERIVATIVES, dq=_SQUARE, dv=_SQUARE, dtau=_SQUARE
)
_STEP_DERIVATIVES = Algorithm(derivatives.step_derivatives, "v a dt", by_q=_SQUARE, by_v=_SQUARE)
_CONSTRAINED = Algorithm(
    constraints.constrained_dynamics, "q v tau", with_loops="constrained_dynamics", a=("nv",), forces=_BY_FRAME
)
_CONSTRAINED_INVERSE = Algorithm(
    constraint_derivatives.solution_and_inverse,
    "q v tau",
    regroup=True,
    with_loops="constrained_dynamics_derivatives",
    a=("nv",),
    forces=_BY_FRAME,
    inverse=(lambda tree, contacts: tree.nv + 6 * len(contacts), *_EQUATIONS),
)
_CONSTRAINED_RIGHT_SIDE = Algorithm(
    constraint_derivatives.right_side, "q v a", regroup=True, right_side=(*_EQUATIONS, lambda tree, _: 2 * tree.nv)
)
_IMPACT = Algorithm(
    constraints.constrained_impact,
    "q v restitution",
    with_loops="constrained_impact",
    v_after=("nv",),
    impulses=_BY_FRAME,
)
_OPERATIONAL = Algorithm(
    constraints.operational_space_inertia,
    "q",
    with_loops="operational_space_inertia",
    inertia=(lambda _, frame, kind, axes: len(constraints.ROWS[kind]),) * 2,
)


def inverse_dynamics_derivatives(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    a: ArrayLike,
    *,
    external: Mapping[str, ArrayLike] | None = None,
    parameters: ArrayLike | None = None,
    out: Three | None = None,
) -> Three:
    """∂τ/∂q, ∂τ/∂v and ∂τ/∂a = M, exactly, each (..., nv, nv). q changes along `integrate`.

    `external` forces keep their directions in the world, and move with their frames' origins.
    """
    dq, dv, da = INVERSE_DERIVATIVES.on(model, external, parameters)(q, v, a, out)
    return dq, dv, da


def forward_dynamics_derivatives(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    *,
    external: Mapping[str, ArrayLike] | None = None,
    parameters: ArrayLike | None = None,
    out: Three | None = None,
) -> Three:
    """∂a/∂q, ∂a/∂v and ∂a/∂τ = M⁻¹, exactly, each (..., nv, nv). q changes along `integrate`."""
    if checked_model(model).nv * model._factor_entries <= _MOST_SOLVED_IN_KERNEL:
        return cast("Three", FORWARD_DERIVATIVES.on(model, external, parameters)(q, v, tau, out))
    dq, dv, W = _FORWARD_FACTORS.on(model, external, parameters)(q, v, tau, out)
    if is_on_device(W):
        return _product(W, dq, in_place=True), _product(W, dv, in_place=True), W
    if not isinstance(W, np.ndarray):  # traced
        return W @ dq, W @ dv, W
    step = max(1, _ENTRIES_AT_ONCE * len(W) // max(1, W.size)) if W.ndim > 2 else max(1, len(W))
    scratch = np.empty_like(W[:step])
    with np.errstate(all="ignore"):
        for start, matrices in itertools.product(range(0, len(W), step), (dq, dv)):
            left, right = W[start : start + step], matrices[start : start + step]
            right[...] = _finite(np.matmul(left, right, out=scratch[: len(left)]))
    return dq, dv, W


def _product(a: Any, b: Any, *, in_place: bool = False) -> Any:
    """a @ b, also on a GPU. There it can take the place of b."""
    if not is_on_device(a):
        return _finite(a @ b)
    from torsor.compiler.cuda import arrays

    left, right = (cast("arrays.DeviceArray", arrays.on_device("out", each)) for each in (a, b))
    if not arrays.is_finite(result := arrays.product(left, right)):
        raise Overflow(f"a derivative overflows {result.dtype}; rescale the arguments")
    if in_place:
        arrays.assign(right, result)._device.synchronize()
    return b if in_place else result


def _finite(matrices: Any) -> Any:
    if isinstance(matrices, np.ndarray) and not np.isfinite(matrices).all():
        raise Overflow("a derivative overflows float64; rescale the arguments")
    return matrices


def linearize(
    model: Model,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    dt: ArrayLike,
    *,
    external: Mapping[str, ArrayLike] | None = None,
    out: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """A and B of the step v += a dt, then q = integrate(q, v dt), for the state (δq, δv) of 2 nv entries."""
    if any(map(is_on_device, (q, v, tau, dt))):
        raise TorsorError("linearize needs its arrays on the host; forward_dynamics_derivatives takes them on a GPU")
    by_q, by_v = _STEP_DERIVATIVES.on(model)(v, forward_dynamics(model, q, v, tau, external=external), dt, None)
    dq, dv, dtau = forward_dynamics_derivatives(model, q, v, tau, external=external)
    step = np.expand_dims(dt, (-1, -2))
    with np.errstate(all="ignore"):
        speeds = [dq * step, dv * step + np.eye(model.nv), dtau * step]
        places = [by_q + by_v @ speeds[0], by_v @ speeds[1], by_v @ speeds[2]]
    A = _finite(np.concatenate([np.concatenate(half[:2], axis=-1) for half in (places, speeds)], axis=-2))
    B = _finite(np.concatenate([places[2], speeds[2]], axis=-2))
    if out is None:
        return A, B
    for target, result in zip(checked_out(out, {"A": A.shape, "B": B.shape}, ()), (A, B), strict=True):
        target[...] = result
    return out


def regressor(model: Model, q: ArrayLike, v: ArrayLike, a: ArrayLike, *, out: Array | None = None) -> Array:
    """Y (..., nv, parameters), with Y @ `model.inertial_parameters` = `inverse_dynamics`."""
    return REGRESSOR.on(model)(q, v, a, out)


def inverse_mass_matrix(
    model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """M(q)⁻¹, by factoring M along the tree."""
    return INVERSE_MASS_MATRIX.on(model, None, parameters)(q, out)


def jacobian_dot_v(
    model: Model, q: ArrayLike, v: ArrayLike, frame: str, *, axes: str = "world", out: Array | None = None
) -> Array:
    """J̇ v, for the J of `jacobian` in the same axes: the rate of `frame_velocity` is J a + J̇ v."""
    return JACOBIAN_DOT_V.at(model, frame, axes)(q, v, out)


def centroidal_momentum_matrix(
    model: Model, q: ArrayLike, *, parameters: ArrayLike | None = None, out: Array | None = None
) -> Array:
    """A (..., 6, nv), with A v = `momentum`."""
    return CENTROIDAL_MATRIX.on(model, None, parameters)(q, out)


def operational_space_inertia(
    model: Model, q: ArrayLike, frame: str, *, kind: str = "weld", axes: str = "world", out: Array | None = None
) -> Array:
    """(J M⁻¹ Jᵀ)⁻¹: 6x6, or with `kind="point"` the 3x3 of the frame's origin. At a singularity it raises."""
    if not (isinstance(axes, str) and axes in frames.AXES):
        raise unknown_name("axes", axes, frames.AXES)
    inertia: Array = _OPERATIONAL.given(model, *_contact(model, frame, kind), axes)(q, out)
    return inertia


def _contact(model: Model, frame: str, kind: str) -> tuple[str, str]:
    if not (isinstance(kind, str) and kind in constraints.ROWS):
        raise unknown_name("kind of contact", kind, constraints.ROWS)
    return checked_model(model).link(frame).name, kind


def _checked_contacts(model: Model, contacts: Held) -> constraints.Contacts:
    if not isinstance(contacts, Iterable):
        raise TorsorError(f"contacts must be a list of frames, or a dictionary from frames to kinds, got {contacts!r}")
    listed = [contacts] if isinstance(contacts, str) else contacts
    pairs = contacts.items() if isinstance(contacts, Mapping) else [(frame, "point") for frame in listed]
    return tuple(dict(_contact(model, *pair) for pair in pairs).items())


def _by_frame(held: constraints.Contacts, forces: Array) -> dict[str, Array]:
    return {frame: forces[..., index, :] for index, (frame, _) in enumerate(held)}


def _hold(algorithm: Algorithm, model: Model, contacts: Held, *arrays: ArrayLike) -> tuple[Array, dict[str, Array]]:
    held = _checked_contacts(model, contacts)
    result, forces = algorithm.given(model, held)(*arrays, None)
    return result, _by_frame(held, forces)


def constrained_dynamics(
    model: Model, q: ArrayLike, v: ArrayLike, tau: ArrayLike, contacts: Held
) -> tuple[Array, dict[str, Array]]:
    """The acceleration with frames held, and the force on each, in the form that `external=` takes.

    `contacts` lists frames whose origins are held, or maps each to "point" or "weld". They can pull as well as push.
    """
    return _hold(_CONSTRAINED, model, contacts, q, v, tau)


def constrained_dynamics_derivatives(
    model: Model, q: ArrayLike, v: ArrayLike, tau: ArrayLike, contacts: Held
) -> tuple[Three, dict[str, Three]]:
    """The derivatives by q, v and τ of both results of `constrained_dynamics`, exactly. q changes along `integrate`.

    Those of a are each (..., nv, nv), and those of each frame's force (..., 6, nv).
    """
    held = _checked_contacts(model, contacts)
    a, forces, inverse = _CONSTRAINED_INVERSE.given(model, held)(q, v, tau, None)
    right_side = _CONSTRAINED_RIGHT_SIDE.loaded(model, (held,), _by_frame(held, forces))(q, v, a, None)
    with np.errstate(all="ignore"):
        by_state, nv = _product(inverse, right_side), model.nv

    def rows(start: int, count: int) -> Three:
        own = slice(start, start + count)
        return by_state[..., own, :nv], by_state[..., own, nv:], inverse[..., own, :nv]

    return rows(0, nv), {frame: rows(nv + 6 * index, 6) for index, (frame, _) in enumerate(held)}


def constrained_impact(
    model: Model, q: ArrayLike, v: ArrayLike, contacts: Held, *, restitution: ArrayLike = 0.0
) -> tuple[Array, dict[str, Array]]:
    """The velocity just after frames are caught, and the impulse on each. Restitution reverses their whole velocity."""
    return _hold(_IMPACT, model, contacts, q, v, restitution)
