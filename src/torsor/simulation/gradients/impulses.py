"""Stand-ins for the solver's iterations, which give their solutions a derivative by the implicit function theorem.

The solver runs as it is, on plain values. Then the conditions r of `conditions.py` are evaluated once more at the
impulses that it found, this time from the rows' recorded Jacobians, biases and friction. That gives δr at fixed λ, and

    δλ = -(dr/dλ)⁻¹ δr,    δz = δz_free + δYᵀ λ + Yᵀ δλ.
"""

from typing import Any

from torsor.compiler.adjoint.marks import ambient, forget_cells, recall_cells, undifferentiated, value_of, with_value
from torsor.compiler.adjoint.trail import differentiate_root
from torsor.compiler.notation import inline, procedure
from torsor.constraints.row import is_regular
from torsor.contact.impact_laws import closed_form_impulse
from torsor.simulation.gradients.conditions import add_if_active, coupling, find_slopes, law_of, residual
from torsor.simulation.gradients.work import Work
from torsor.solver import impacts, sharing, solve, tolerances
from torsor.solver.island import Island, apply_impulse, velocity_of
from torsor.spatial.vectors import ZERO, Vec3

_STILL = 10  # of the solver's tolerance, or of its residual if that is larger: a slower point sticks, or touches
_WHOLE_SHARE = 1e-9  # a share of restitution this near 0 or 1 was not chosen for its energy


def _parts(holder: Island | Work) -> tuple[Any, ...]:
    return holder.movers, holder.triples, holder.rows, holder.blocks


@procedure
def _forget(island: Island, work: Work) -> None:
    for records, copies in zip(_parts(island), _parts(work), strict=True):
        copies.resize(len(records))
        for index in range(len(records)):
            copies[index] = records[index]
            forget_cells(records[index])
    work.active.clear()
    work.unknowns.clear()


@procedure
def _recall(island: Island, work: Work) -> None:
    """Also sets the solved velocities aside."""
    work.solved.resize(len(island.triples))
    for index, triple in enumerate(island.triples):
        work.solved[index] = value_of(triple.velocity)
    for records, copies in zip(_parts(island), _parts(work), strict=True):
        for index in range(len(records)):
            recall_cells(records[index], copies[index])


@procedure
def _apply_as_constant(island: Island, index: int) -> None:
    row = island.rows[index]
    row.impulse = impulse = value_of(row.impulse)
    if impulse.dot(impulse) > 0:
        apply_impulse(island, row, impulse)


@procedure
def _differentiate(island: Island, work: Work, has_share: bool) -> None:
    """The triples hold what the constant impulses give. Leaves the derivatives in them, and in the rows' impulses."""
    work.residuals.resize(size := len(work.unknowns))
    energy = 0.0
    for active in work.active:
        row = island.rows[active.row]
        u = with_value(velocity_of(island, row), active.u)
        r = residual(law_of(row, active), value_of(row.impulse), u, value_of(island.rows[active.bearer].impulse.x))
        work.residuals[active.first] = r.x
        if active.size > 1:
            work.residuals[active.first + 1], work.residuals[active.first + 2] = r.y, r.z
        if has_share:
            energy += value_of(row.impulse).dot(row.incoming + (u - row.bias) / 2)
    if has_share:
        work.residuals[size - 1] = energy
    differentiate_root(work.trail, work.unknowns, work.residuals, work.slopes)
    for active in work.active:
        row, unknowns, first = island.rows[active.row], work.unknowns, active.first
        impulse = Vec3(unknowns[first], 0, 0)
        if active.size > 1:
            impulse = Vec3(unknowns[first], unknowns[first + 1], unknowns[first + 2])
        row.impulse, change = impulse, impulse - value_of(impulse)
        for block in island.blocks[row.first_block : row.end_block]:
            island.triples[block.triple].velocity += value_of(block.Y).T @ change
    for index, triple in enumerate(island.triples):
        triple.velocity = with_value(triple.velocity, work.solved[index])


@undifferentiated
def _solve_plainly(island: Island, work: Work, row_count: float, has_robot: bool) -> None:
    solve._find_impulses(island, row_count, has_robot)
    sharing.share_loads(island)
    still = _STILL * max(tolerances.TOLERANCE * island.scale, min(island.residual, tolerances.STALLED * island.scale))
    for index in range(len(island.rows)):
        add_if_active(island, work, index, still)
    find_slopes(island, work, False)


@procedure
def find_impulses(island: Island, row_count: float, has_robot: bool) -> None:
    work = ambient(Work, island)
    _forget(island, work)
    _solve_plainly(island, work, row_count, has_robot)
    _recall(island, work)
    for triple in island.triples:
        triple.velocity = triple.free
    for index in range(len(island.rows)):
        _apply_as_constant(island, index)
    _differentiate(island, work, False)


def share_loads(island: Island) -> None:
    """`find_impulses` has done that already, since the derivative is that of the shared solution."""


@inline
def _share_of_restitution(island: Island) -> float:
    """That the struck rows were left with. A lone row is given the bias that several have."""
    first = island.rows[island.struck[0]]
    if len(island.struck) == 1:
        gained = (first.K @ first.impulse).x if first.incoming.x < 0 else -first.incoming.x
        first.bias = Vec3(-gained, first.incoming.y, first.incoming.z)
    return float((first.bias.x - first.incoming.x) / first.rebound) if first.rebound < 0 else 1.0


@undifferentiated
def _strike_plainly(island: Island, work: Work) -> float:
    """Gives the share of restitution."""
    impacts._strike(island)
    share, speed = _share_of_restitution(island), 0.0
    for index in island.struck:
        speed = max(speed, -island.rows[index].incoming.x)
    for index in island.struck:
        add_if_active(island, work, index, _STILL * tolerances.IMPACT_TOLERANCE * speed)
    if has_share := _WHOLE_SHARE < share < 1 - _WHOLE_SHARE:
        work.unknowns.append(share)
    find_slopes(island, work, has_share)
    return share


@procedure
def strike(island: Island) -> None:
    first, work = island.rows[island.struck[0]], ambient(Work, island)
    if len(island.struck) == 1 and first.incoming.x < 0 and island.closed_form and is_regular(first.K):
        K = coupling(island, first, first)
        first.impulse = closed_form_impulse(K, first.incoming, first.restitution, first.friction)
        apply_impulse(island, first, first.impulse)
        return
    _forget(island, work)
    share = _strike_plainly(island, work)
    _recall(island, work)
    for triple in island.triples:
        triple.velocity = ZERO
    for index in island.struck:
        row = island.rows[index]
        row.bias = row.incoming + Vec3(share * row.rebound, 0, 0)
        _apply_as_constant(island, index)
    _differentiate(island, work, _WHOLE_SHARE < share < 1 - _WHOLE_SHARE)
