"""The length range of a muscle that gives none, which MJCF defines by an experiment.

From qpos0, without gravity, contact or passive forces, the muscle pulls, and in a second run pushes, with the force
that would give ‖a‖ = `accel`. The velocity is damped, and the range ends where the runs come to rest.

Limits and equalities are soft in it, as in MuJoCo. A row with the gap r and the Jacobian J exerts

    f = (-k d r - b J v - J a) d / ((1 - d) w),

where k and b come from its `solref`, d(r) from its `solimp`, and w is J M⁻¹ Jᵀ at qpos0. A limit acts while r < 0 < f.
All runs are made side by side, as one batch.
"""

import math
from typing import NamedTuple

import numpy as np

from torsor.compiler.scalar import Scalar, maximum
from torsor.core.arrays import Array
from torsor.dynamics.binding import Algorithm
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.equalities import FramePair, LengthPair, equalities_of, rows_of
from torsor.dynamics.forces.parts import Forces, forces_of
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.forces.transmissions import actuator_length
from torsor.dynamics.functions import integrate
from torsor.dynamics.kinematics import Matrix, Vector
from torsor.dynamics.rnea import coriolis_forces
from torsor.formats.mjcf.inventory import Inventory
from torsor.formats.mjcf.softness import Softness, softness_of
from torsor.model import Model
from torsor.model.parts import Joint
from torsor.model.tendons import Tendon
from torsor.model.tree import Tree

_LEAST = 1e-15  # of a divisor
_MOST_STEPS = 100_000
_MOST_GUESSES = 20  # of which limits act, in one step


class _Limit(NamedTuple):
    """Its gap is sign · (x - bound), for a joint's position, a ball joint's angle or a tendon's length x."""

    kind: str
    name: str
    sign: int
    bound: float


class _Experiment(NamedTuple):
    """What its kernel depends on, beside the tree."""

    forces: Forces
    muscles: tuple[str, ...]
    limits: tuple[_Limit, ...]
    equalities: tuple[FramePair | LengthPair, ...]

    @property
    def row_counts(self) -> list[int]:
        return [1] * len(self.limits) + [3 if isinstance(pair, FramePair) else 1 for pair in self.equalities]


def _limits_of(model: Model) -> tuple[_Limit, ...]:
    parts: list[tuple[str, Joint | Tendon]] = [("joint", model.joint(name)) for name in model.joint_names]
    parts += [("tendon", model.tendon(name)) for name in model.tendon_names]
    found = [
        _Limit(kind, part.name, sign, bound)
        for kind, part in parts
        for sign, bound in ((1, part.lower), (-1, part.upper))
        if math.isfinite(bound)
    ]
    return (*found, *(_Limit("joint", each.joint, -1, each.angle) for each in model._description.closures.ball_limits))


def _limited_length(pose: Pose, forces: Forces, limit: _Limit) -> Length:
    if limit.kind == "tendon":
        return tendon_length(pose, forces.tendon(limit.name))
    (body,) = pose.bodies_of(limit.name)
    if len(body.mobility.S) == 1:
        return pose.coordinate(body)
    turn = body.mobility.orientation(pose.q[body.q_slice]).log()  # type: ignore[attr-defined]
    return Length(turn.norm(), dict(enumerate(turn / maximum(turn.norm(), _LEAST), body.v_index)))


def _terms(tree: Tree, q: Vector, v: Vector, experiment: _Experiment) -> tuple[Matrix, Vector, Matrix, Matrix]:
    """M and V; then the muscles' lengths and the rows' gaps, each followed by its row of J."""
    pose, forces = Pose(tree, q), experiment.forces

    def dense(length: Length, sign: int = 1, zero: float = 0) -> list[Scalar]:
        return [sign * (length.value - zero), *(sign * length.jacobian.get(k, 0) for k in range(tree.nv))]

    muscles = [
        dense(actuator_length(pose, forces, each)) for each in forces.actuators if each.name in experiment.muscles
    ]
    rows = [dense(_limited_length(pose, forces, limit), limit.sign, limit.bound) for limit in experiment.limits]
    for gaps, J, _ in rows_of(tree, experiment.equalities, q, v):
        rows += [[gap, *row] for gap, row in zip(gaps, J, strict=True)]
    return mass_matrix(tree, q), coriolis_forces(tree, q, v), muscles, rows


_TERMS = Algorithm(
    _terms,
    "q v",
    M=("nv", "nv"),
    V=("nv",),
    muscles=(lambda _, experiment: len(experiment.muscles), lambda tree, _: 1 + tree.nv),
    rows=(lambda _, experiment: sum(experiment.row_counts), lambda tree, _: 1 + tree.nv),
)


def _solved(A: Array, b: Array) -> Array:
    return np.asarray(np.linalg.solve(A, b[..., None])[..., 0], np.float64)


class _SoftRows:
    def __init__(
        self, model: Model, experiment: _Experiment, inventory: Inventory, dt: float, M: Array, J: Array
    ) -> None:
        """M and J are those at qpos0."""
        each = [softness_of(inventory.named(x.kind, x.name), inventory.options, dt, "limit") for x in experiment.limits]
        each += [softness_of(inventory.named("equality", x.name), inventory.options, dt) for x in experiment.equalities]
        counts = np.array(experiment.row_counts, int)
        self._softness = Softness(*np.repeat(np.reshape(each, (-1, len(Softness._fields))), counts, axis=0).T)
        self._is_equality = np.arange(len(J)) >= len(experiment.limits)
        owners = np.repeat(np.arange(len(counts)), counts)
        mobilities = np.bincount(owners, (J * _solved(M, J)).sum(axis=-1), len(counts)) / counts
        of_dofs = np.diag(np.linalg.inv(M))
        for row, limit in enumerate(experiment.limits):
            if limit.kind == "joint":  # a ball joint's row has no direction at qpos0
                mobilities[row] = of_dofs[model.v_index(limit.name)].mean()
        self._mobilities = np.where(mobilities > _LEAST, mobilities, 1 / np.trace(M))[owners]

    def acceleration(self, M: Array, tau: Array, v: Array, gaps: Array, J: Array) -> Array:
        """M a = τ + Jᵀ f. It is solved again until the limits that were taken to push are those that do."""
        soft, d = self._softness, self._softness.impedance(gaps)
        wanted = -soft.stiffness * d * gaps - soft.damping * np.einsum("brk,bk->br", J, v)
        pushing = (gaps < 0) | self._is_equality
        for _ in range(_MOST_GUESSES):
            weighted = np.swapaxes(J * (pushing * d / ((1 - d) * self._mobilities))[..., None], 1, 2)
            a = _solved(M + weighted @ J, tau + np.einsum("bkr,br->bk", weighted, wanted))
            guess, pushing = pushing, ((gaps < 0) & (np.einsum("brk,bk->br", J, a) < wanted)) | self._is_equality
            if np.array_equal(guess, pushing):
                break
        return a


def length_ranges(model: Model, muscles: list[str], inventory: Inventory) -> dict[str, tuple[float, float]]:
    """The model has its transmissions and its equalities, and `muscles` are in its order."""
    settings = inventory.document.merged("compiler", "lengthrange")
    dt = settings.not_negative("timestep", 0.01) or inventory.options.timestep
    duration, last_part = settings.not_negative("inttotal", 10), settings.not_negative("interval", 2)
    if not dt <= duration <= _MOST_STEPS * dt:
        raise settings.error(f"<lengthrange> must take from 1 to {_MOST_STEPS:,} steps; change inttotal or timestep")
    decay, push = math.exp(-dt / max(settings.number("timeconst", 1), 0.01)), settings.number("accel", 20)
    most_force = settings.not_negative("maxforce") or math.inf

    equalities = tuple(equalities_of(model, model._tree))
    experiment = _Experiment(forces_of(model), tuple(muscles), _limits_of(model), equalities)
    terms, runs = _TERMS.given(model, experiment), np.arange(2 * len(muscles))
    signs = np.where(runs % 2, 1, -1)
    q, v = np.tile(model.initial_configuration(), (len(runs), 1)), np.zeros((len(runs), model.nv))
    M, _, _, rows = terms(q, v, None)
    soft_rows = _SoftRows(model, experiment, inventory, dt, M[0], rows[0, :, 1:])
    time, furthest = 0.0, np.full(len(runs), -np.inf)
    while time < duration:
        v *= decay
        M, V, lengths, rows = terms(q, v, None)
        length, J = lengths[runs, runs // 2, 0], lengths[runs, runs // 2, 1:]
        response, size = (np.maximum(np.linalg.norm(x, axis=-1), _LEAST) for x in (_solved(M, J), J))
        tau = J * (signs * np.minimum(push / response, most_force / size))[:, None]
        v += dt * soft_rows.acceleration(M, tau - V, v, rows[..., 0], rows[..., 1:])
        q, time = integrate(model, q, v * dt), time + dt
        if time >= duration or time > duration - last_part:
            furthest = np.maximum(furthest, signs * length)
    return dict(zip(muscles, map(tuple, (signs * furthest).reshape(-1, 2).tolist()), strict=True))
