"""The equations that a solution of the rows satisfies, and their slopes by the impulses.

Near a solution each row stays on one branch of its law. One whose impulse is fixed drops out. For the others, with
u = bias + Y (z_free + Yᵀ λ), the law is r(λ, u) = 0:

    rₓ = uₓ    while it holds,     or  λₓ ± c λₙ for torsional friction that gives way;
    rₜ = uₜ    while it sticks,    or  λₜ + μ λₙ uₜ / ‖uₜ‖,

where λₙ is the normal impulse of the contact. So dr/dλ = ∂r/∂λ + ∂r/∂u K, with K = Y Yᵀ.

Redundant rows, such as the four corners of a box, make K singular: some impulses move nothing. A minute compliance on
K's diagonal picks the least change of them, as an elastic body would.

While such rows slide, though, the choice can matter: load that moves from one point to another takes its friction
along. The laws then allow many motions, and the solver's own path picks one. `is_indeterminate` finds that case.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from torsor.compiler.adjoint.marks import value_of
from torsor.compiler.adjoint.trail import factorise, substitute
from torsor.compiler.notation import Buffer, inline, procedure
from torsor.compiler.scalar import Scalar, Truth, sign, where
from torsor.compiler.tape import Tape
from torsor.constraints.row import CONTACT, TURNING, Row, has_tangents
from torsor.contact.impact_laws import tangential_size
from torsor.simulation.gradients.work import ActiveRow, Work
from torsor.solver.island import Island, velocity_of
from torsor.spatial.vectors import AXES, ZERO, ZERO_MATRIX, Mat3, Vec3

# Of K's trace. It is the relative error of a derivative; less would let rounding in the redundant rows exceed that.
_COMPLIANCE = 1e-10
_SAME_POINT = 1e-3  # of Kₓₓ: two rows whose difference responds less are nearly the same
_REDUNDANT = 1e-4  # of a pivot: where the compliance is more, its row adds next to nothing to those before it
# Squared, the most that a velocity can be magnified by rows that are only nearly redundant is 1 / (4 compliance).
_MOST_MAGNIFIED = 10 / _COMPLIANCE
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples, less their whole parts, make a vector that has no symmetry


class Law(NamedTuple):
    """The branch that a row is on. The truths are those of `ActiveRow`."""

    torsional: Scalar  # ±c
    tangential: Scalar  # μ, or the like of rolling
    twists: Truth
    slides: Truth
    has_direction: Truth

    def as_constant(self) -> "Law":
        return self._replace(torsional=value_of(self.torsional), tangential=value_of(self.tangential))


def residual(law: Law, impulse: Vec3, u: Vec3, load: Scalar) -> Vec3:
    """r. `load` is λₙ."""
    resistance = law.tangential * load * where(law.has_direction, 1 / tangential_size(u), 0)
    y, z = (where(law.slides, own + resistance * slip, slip) for own, slip in ((impulse.y, u.y), (impulse.z, u.z)))
    return Vec3(where(law.twists, impulse.x - law.torsional * load, u.x), y, z)


def law_of(row: Row, active: ActiveRow) -> Law:
    is_turning = row.kind == TURNING
    torsional, tangential = where(is_turning, row.torsional, 0), where(is_turning, row.rolling, row.friction)
    return Law(torsional * active.twist_side, tangential, active.twists, active.slides, active.has_direction)


@functools.cache
def _slope_tape() -> Tape:
    def flat(x: Sequence[Scalar], given: Sequence[Scalar]) -> list[list[Scalar]]:
        law = Law(*given[:2], *(flag > 0 for flag in given[2:]))
        return [[*residual(law, Vec3(*x[:3]), Vec3(*x[3:6]), x[6])]]

    return Tape.of(flat, [7, len(Law._fields)]).derivative(0)


def _slopes(law: Law, impulse: Vec3, u: Vec3, load: Scalar) -> tuple[Mat3, Mat3, Vec3]:
    """Of r, by λ, by u and by λₙ."""
    (entries,) = _slope_tape().replay([[*impulse, *u, load], [*law[:2], *(where(flag, 1, 0) for flag in law[2:])]])
    lines = [entries[7 * i :][:7] for i in range(3)]
    return Mat3(line[:3] for line in lines), Mat3(line[3:6] for line in lines), Vec3(*(line[6] for line in lines))


@inline
def _is_corner_of_loaded_face(island: Island, row: Row) -> bool:
    """Not if it nearly repeats a loaded point, as a terrain's can. Holding both would forbid what neither does."""
    is_loaded = False
    for sibling in island.rows[row.first_sibling : row.end_sibling]:
        if sibling.impulse.x > 0:
            own, other, shared = row.K.rows[0][0], sibling.K.rows[0][0], coupling(island, row, sibling).rows[0][0]
            if own + other - 2 * shared < _SAME_POINT * own:
                return False
            is_loaded = True
    return is_loaded


@inline
def _is_active(island: Island, row: Row, u: Vec3, still: float) -> bool:
    """A corner of a resting face is, whether it was given a load or not."""
    if row.kind == TURNING:
        return bool(island.rows[row.partner].impulse.x > 0)
    holds = row.lowest < row.impulse.x - u.x * row.normal_step < row.highest
    touches = row.kind == CONTACT and u.x < still
    return row.normal_step > 0 and (holds or (touches and _is_corner_of_loaded_face(island, row)))


def _gives_way(wanted: Scalar, limit: Scalar, speed: Scalar, response: Scalar, still: Scalar) -> Truth:
    """Whether friction is at its limit. Where nothing moves, that is so only if it could hold nothing."""
    return (wanted >= limit) & ((speed > still) | (limit * response <= still))


@procedure
def add_if_active(island: Island, work: Work, index: int, still: float) -> None:
    """A velocity under `still` counts as zero."""
    row = island.rows[index]
    u = velocity_of(island, row)
    if _is_active(island, row, u, still):
        active, first, is_turning = work.active.push(), len(work.unknowns), row.kind == TURNING
        active.row, active.first, active.size, active.u = index, first, 3 if has_tangents(row) else 1, u
        active.bearer = bearer = row.partner if is_turning else index
        load, slip = island.rows[bearer].impulse.x, tangential_size(u)
        wanted, limit = tangential_size(row.impulse - u * row.tangent_step), row.rolling if is_turning else row.friction
        active.slides = _gives_way(wanted, limit * load, slip, row.tangent_response, still)
        active.has_direction, active.twist_side = slip > still, -sign(u.x) if abs(u.x) > still else 0.0
        wanted = abs(row.impulse.x - u.x * row.normal_step)
        active.twists = is_turning and _gives_way(wanted, row.torsional * load, abs(u.x), row.K.rows[0][0], still)
        work.unknowns.resize(first + active.size)
        for k, impulse in enumerate((*row.impulse,)):
            if k < active.size:
                work.unknowns[first + k] = impulse


@inline
def vector_of(unknowns: Buffer[float], active: ActiveRow) -> Vec3:
    """A row's part of them."""
    if active.size == 1:
        return Vec3(unknowns[active.first], 0.0, 0.0)
    return Vec3(unknowns[active.first], unknowns[active.first + 1], unknowns[active.first + 2])


@inline
def coupling(island: Island, one: Row, other: Row) -> Mat3:
    """Their block of K."""
    K = ZERO_MATRIX
    for block in island.blocks[one.first_block : one.end_block]:
        for shared in island.blocks[other.first_block : other.end_block]:
            if shared.triple == block.triple:
                K += block.Y @ shared.Y.T
    return K


def compliance_of(island: Island, row: Row) -> Scalar:
    return _COMPLIANCE * island.rows[row.first_sibling].K.trace()


@inline
def _put(work: Work, one: ActiveRow, first: int, size: int, block: Mat3) -> None:
    """Into the rows of one and so many columns from `first` on."""
    for i, line in enumerate(block.rows):
        for j, entry in enumerate(line):
            if i < one.size and j < size:
                work.slopes[(one.first + i) * len(work.unknowns) + first + j] = entry


@procedure
def factorise_slopes(island: Island, work: Work, has_share: bool) -> None:
    """With `has_share`, the last unknown is the share s of restitution with which an impact adds no energy.

    That is, uₓ gains s times the rebound, and Σ λ · (incoming + K λ / 2) = 0.
    """
    size = len(work.unknowns)
    work.slopes.resize(size * size)
    for active in work.active:
        row = island.rows[active.row]
        load = island.rows[active.bearer].impulse.x
        by_impulse, by_u, by_load = _slopes(law_of(row, active), row.impulse, active.u, load)
        for other in work.active:
            block = by_u @ coupling(island, row, island.rows[other.row])
            if other.row == active.row:
                block += by_impulse + by_u * compliance_of(island, row)
            if other.row == active.bearer:
                block += by_load.outer(AXES[0])
            _put(work, active, other.first, other.size, block)
        if has_share:
            _put(work, active, size - 1, 1, by_u * row.rebound)
            for k, slope in enumerate((*row.incoming + active.u - row.bias,)):
                if k < active.size:
                    work.slopes[(size - 1) * size + active.first + k] = slope
            work.slopes[size * size - 1] = 0
    factorise(work.slopes, size)
    work.is_redundant = False
    for active in work.active:
        for k in range(active.first, active.first + active.size):
            inverse_pivot = abs(work.slopes[k * size + k])
            work.is_redundant |= inverse_pivot * compliance_of(island, island.rows[active.row]) > _REDUNDANT


@procedure
def is_indeterminate(island: Island, work: Work) -> bool:
    """Whether some change of the impulses keeps every row's law, and yet changes the motion.

    Then dr/dλ is singular but for the compliance, and nearly any change of the rows' velocities, such as the one that
    is tried here, is answered by an enormous motion Yᵀ δλ.
    """
    gives_way = False
    for active in work.active:
        gives_way |= (active.size > 1) & ((active.slides & active.has_direction) | active.twists)
    if not gives_way & work.is_redundant:
        return False
    work.probe.resize(len(work.unknowns))
    for k in range(len(work.probe)):
        work.probe[k] = 0
    share = 0.0
    for active in work.active:
        share = share + _GOLDEN - float(share + _GOLDEN >= 1)
        if not active.twists:
            work.probe[active.first] = (1 + share) * math.sqrt(island.rows[active.row].K.trace())
    substitute(work.slopes, work.probe)
    work.solved.resize(len(island.triples))
    for index in range(len(work.solved)):
        work.solved[index] = ZERO
    for active in work.active:
        row, change = island.rows[active.row], vector_of(work.probe, active)
        for block in island.blocks[row.first_block : row.end_block]:
            work.solved[block.triple] += block.Y.T @ change
    motion = 0.0
    for velocity in work.solved:
        motion += velocity.dot(velocity)
    return motion > _MOST_MAGNIFIED * len(work.active)
