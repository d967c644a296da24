"""Stand-ins for the solver's iterations, which give their solutions a derivative by the implicit function theorem.

The solver runs as it is, on plain values. Then the conditions r of `conditions.py` are evaluated once more at the
impulses that it found, this time from the rows' recorded Jacobians, biases and friction. That gives δr at fixed λ, and

    δλ = -(dr/dλ)⁻¹ δr,    δz = δz_free + δYᵀ λ + Yᵀ δλ.

Where the laws leave the motion open (`is_indeterminate`), that gives the least change of the impulses. It is right for
a few free bodies, whose loads the solver shares in the same way. Otherwise only the solver's path says which solution
it ends at, so it runs once more, and is recorded. δr is then taken at the δλ that this gives, and the same formula
corrects all that the iterations had not yet converged in. A long path is not followed, since its extrapolations can
magnify a change without limit. That leaves the least change, and the caller is told.
"""

from typing import Any

from torsor.compiler.adjoint.marks import ambient, forget_cells, recall_cells, undifferentiated, value_of, with_value
from torsor.compiler.adjoint.trail import differentiate_root
from torsor.compiler.notation import NONE, inline, procedure
from torsor.constraints.row import CONTACT, is_closed, is_regular
from torsor.contact.impact_laws import closed_form_impulse
from torsor.simulation.gradients.conditions import (
    add_if_active,
    compliance_of,
    coupling,
    factorise_slopes,
    is_indeterminate,
    law_of,
    residual,
    vector_of,
)
from torsor.simulation.gradients.responses import differentiate_responses
from torsor.simulation.gradients.work import ActiveRow, Work
from torsor.solver import impacts, sharing, solve, tolerances
from torsor.solver.island import Island, apply_impulse, velocity_of
from torsor.spatial.vectors import ZERO, Vec3

_STILL = 10  # of the solver's tolerance, or of its residual if that is larger: a slower point sticks, or touches
_LONGEST_PATH = 500  # entries of the trail for each row, which is some 20 sweeps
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
def _apply(island: Island, index: int, as_constant: bool) -> None:
    row = island.rows[index]
    if as_constant:
        row.impulse = value_of(row.impulse)
    if row.impulse.dot(row.impulse) > 0 or not as_constant:
        apply_impulse(island, row, row.impulse)


@inline
def _put_residual(work: Work, active: ActiveRow, r: Vec3) -> None:
    work.residuals[active.first] = r.x
    if active.size > 1:
        work.residuals[active.first + 1], work.residuals[active.first + 2] = r.y, r.z


@procedure
def _correct(island: Island, work: Work) -> None:
    """Add -(dr/dλ)⁻¹ δr to the rows' impulses, and its effect to the triples."""
    differentiate_root(work.trail, work.unknowns, work.residuals, work.slopes)
    for active in work.active:
        row, impulse = island.rows[active.row], vector_of(work.unknowns, active)
        change = impulse - value_of(impulse)
        row.impulse += change
        for block in island.blocks[row.first_block : row.end_block]:
            island.triples[block.triple].velocity += value_of(block.Y).T @ change


@procedure
def _take_back_idle_change(island: Island, work: Work) -> None:
    """Redundant rows turn what the solver left of r into a large δλ that only their compliance C resists.

    With S for dr/dλ and C in it, δλ - S⁻¹ C δλ has no such part, and is otherwise the same.
    """
    for k in range(len(work.residuals)):
        work.residuals[k] = 0
    for active in work.active:
        row, impulse = island.rows[active.row], vector_of(work.unknowns, active)
        u = active.u + (impulse - value_of(impulse)) * value_of(compliance_of(island, row))
        law, load = law_of(row, active).as_constant(), value_of(island.rows[active.bearer].impulse.x)
        _put_residual(work, active, residual(law, value_of(row.impulse), u, load))
    for k in range(len(work.unknowns)):
        work.unknowns[k] = value_of(work.unknowns[k])
    _correct(island, work)


@procedure
def _differentiate(island: Island, work: Work, has_share: bool) -> None:
    """The triples hold what the rows' impulses give. Leaves the derivatives in them, and in those impulses."""
    work.residuals.resize(size := len(work.unknowns))
    energy = 0.0
    for active in work.active:
        row = island.rows[active.row]
        u = with_value(velocity_of(island, row), active.u)
        _put_residual(work, active, residual(law_of(row, active), row.impulse, u, island.rows[active.bearer].impulse.x))
        if has_share:
            energy += value_of(row.impulse).dot(row.incoming + (u - row.bias) / 2)
    if has_share:
        work.residuals[size - 1] = energy
    _correct(island, work)
    if work.is_redundant:
        _take_back_idle_change(island, work)
    for index, triple in enumerate(island.triples):
        triple.velocity = with_value(triple.velocity, work.solved[index])


@undifferentiated
def _find_conditions(island: Island, work: Work) -> bool:
    """Gives whether the loads may be open to a choice: some rows are redundant, or a closed contact has no load."""
    work.active.clear()
    work.unknowns.clear()
    still = _STILL * max(tolerances.TOLERANCE * island.scale, min(island.residual, tolerances.STALLED * island.scale))
    has_spare_contact = False
    for index, row in enumerate(island.rows):
        add_if_active(island, work, index, still)
        has_spare_contact |= (row.kind == CONTACT) & is_closed(row) & (row.impulse.x == 0)
    factorise_slopes(island, work, False)
    return has_spare_contact | work.is_redundant


@undifferentiated
def _solve_plainly(island: Island, work: Work, row_count: float, has_robot: bool) -> bool:
    """Gives whether its path should be recorded. Sweeps over a sliding face are known to take long.

    Sharing loads that are not open to a choice changes only their last digits, which A and B do not need.
    """
    solve._find_impulses(island, row_count, has_robot)
    if not work.is_for_jacobians or _find_conditions(island, work):
        sharing.share_loads(island)
        _find_conditions(island, work)
    if (not has_robot and len(work.active) <= tolerances.FEW_POINTS) or not is_indeterminate(island, work):
        return False
    can_follow, last_face = island.is_small & (island.residual <= tolerances.TOLERANCE * island.scale), NONE
    for active in work.active:
        face = island.rows[active.row].first_sibling
        can_follow, last_face = can_follow & (face != last_face), face
    work.is_indeterminate |= not can_follow
    return can_follow


@procedure
def _solve_again(island: Island, work: Work, row_count: float, has_robot: bool) -> None:
    """From the copies that `_forget` took. It ends at the same bits."""
    for records, copies in zip(_parts(island), _parts(work), strict=True):
        for index in range(len(records)):
            records[index] = copies[index]
    differentiate_responses(island)
    solve._find_impulses(island, row_count, has_robot)
    sharing.share_loads(island)


@procedure
def find_impulses(island: Island, row_count: float, has_robot: bool) -> None:
    work, pause, load_change = ambient(Work, island), island.pause, island.load_change
    _forget(island, work)
    follows_path = _solve_plainly(island, work, row_count, has_robot)
    _recall(island, work)
    if follows_path:
        island.pause, island.load_change, before = pause, load_change, len(work.trail.entries)
        _solve_again(island, work, row_count, has_robot)
        follows_path = len(work.trail.entries) - before <= _LONGEST_PATH * len(island.rows)
        work.is_indeterminate |= not follows_path
    for triple in island.triples:
        triple.velocity = triple.free
    for index in range(len(island.rows)):
        _apply(island, index, not follows_path)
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
    factorise_slopes(island, work, has_share)
    work.is_indeterminate |= is_indeterminate(island, work)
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
        _apply(island, index, True)
    _differentiate(island, work, _WHOLE_SHARE < share < 1 - _WHOLE_SHARE)
