"""One step of one island: impacts, then the impulses that hold its rows and their sharing, then push-out."""

from torsor.compiler.notation import NONE, inline, procedure
from torsor.compiler.scalar import where
from torsor.constraints.contact import gap_bias
from torsor.constraints.row import CONTACT, TURNING, has_gap
from torsor.constraints.sticking import ANCHORED
from torsor.contact.impact_laws import tangential_size
from torsor.solver import tolerances
from torsor.solver.impacts import resolve_impacts
from torsor.solver.island import Island, apply_impulse, free_path
from torsor.solver.newton import newton
from torsor.solver.push_out import push_out
from torsor.solver.sharing import share_loads
from torsor.solver.skyline import arrange
from torsor.solver.sweeps import relax, relax_cautiously, trim
from torsor.spatial.vectors import Vec3

_SLIDING_SHARE = 1e-3  # of any relative speed, in the scale: without gravity or approach there would be none
# rad/s, in the scale. A motor that presses a light link into its limit would otherwise excuse any residual at the feet.
_MOST_JOINT_SPEED = 4.0


@inline
def _warm_start(island: Island) -> None:
    """Set the biases and the scale, and apply the impulses of the step before."""
    scale = island.gravity * island.dt
    for triple in island.triples:
        triple.velocity = triple.free
    for row in island.rows:
        gap, start, free = free_path(island, row)
        row.start = start
        bias, row.is_closing = (
            gap_bias(row, gap, start.x, free.x, island.gravity, island.dt) if has_gap(row) else (0.0, False)
        )
        row.bias, row.impulse = Vec3(bias, 0, 0) + row.prescribed, row.warm_start
        speed = max(-free.x - bias, _SLIDING_SHARE * free.norm())
        scale = max(scale, speed if row.kind == CONTACT else min(speed, _MOST_JOINT_SPEED))
        if row.kind == TURNING or row.warm_start.x != 0:
            apply_impulse(island, row, row.warm_start)
    island.scale = scale


@inline
def _slides(island: Island) -> bool:
    """An anchored point starts the step with a velocity only because the bodies have turned."""
    slides, slow = False, tolerances.SLIPPING * tolerances.TOLERANCE * island.scale
    for row in island.rows:
        if row.kind == CONTACT:
            slides |= (tangential_size(row.start) > slow) & (row.friction * row.impulse.x > 0) & (row.hold != ANCHORED)
    return slides


@inline
def _try_newton(island: Island, tolerance: float, row_count: float, is_unsettled: bool) -> None:
    """Unless a heap's matrix is dense. If that leaves an unsettled island so, it is not tried again for a while."""
    work = arrange(island)
    if not island.is_in_heap or work <= tolerances.MOST_FILL * row_count or len(island.movers) == 1:
        newton(island, tolerance, tolerances.MOST_NEWTON_STEPS, afresh=False)
        island.is_settled_by_newton = is_unsettled and island.residual <= tolerance
    if is_unsettled and not island.is_settled_by_newton:
        island.pause = tolerances.PAUSE


@inline
def acceptable_residual(island: Island) -> float:
    """Above it a step is reported as not converged. It is never less than the tolerance."""
    limit = min(tolerances.UNCONVERGED * island.scale, tolerances.UNCONVERGED_SPEED)
    return max(limit, tolerances.TOLERANCE * island.scale)


@inline
def _find_impulses(island: Island, row_count: float, has_robot: bool) -> None:
    """A few sweeps settle most steps, and Newton's method the stiff ones. Long runs of sweeps take the rest."""
    tolerance, rough_tolerance = island.tolerance, tolerances.SLIDING_TOLERANCE * island.scale
    island.is_small = is_small = row_count * tolerances.LONG_SWEEPS <= tolerances.CAUTIOUS_UPDATES
    rough_tolerance = min(rough_tolerance, acceptable_residual(island)) if is_small else rough_tolerance
    island.is_settled_by_newton, island.pause = False, max(island.pause - 1, 0)
    least = float(tolerances.LEAST_ROBOT_SWEEPS if is_small & has_robot else tolerances.LEAST_SWEEPS)
    island.residual = relax(island, tolerance, least, tolerances.MOST_SWEEPS, exactly=True)

    # The step after a hard landing starts from the impulses that stopped it, which would throw the bodies back up. A
    # heap keeps them all the same, as it would take many steps to find its load again.
    if is_small and island.residual > rough_tolerance and trim(island):
        island.residual = relax(island, tolerance, least, tolerances.MOST_SWEEPS, exactly=True)
    is_unsettled, had_long_run = island.residual > tolerance, False

    # Newton's method is slow where friction slides. There a rough result will do, since what is sliding cannot creep.
    if is_unsettled and _slides(island):
        stalled, had_long_run = tolerances.STALLED * island.scale, True
        island.residual = relax(island, tolerance, least, tolerances.LONG_SWEEPS, exactly=True, enough=stalled)
        if island.residual <= rough_tolerance:
            return

    if island.polish and not is_unsettled:
        tolerance *= tolerances.POLISH
    if island.residual > tolerance and island.pause == 0:
        _try_newton(island, tolerance, row_count, is_unsettled)

    if is_unsettled and not had_long_run and island.residual > tolerance:
        island.residual = relax(island, tolerance, tolerances.LONG_SWEEPS, tolerances.LONG_SWEEPS, exactly=True)
    if is_small and island.residual > rough_tolerance:
        relax_cautiously(island, tolerance, tolerances.CAUTIOUS_UPDATES / row_count)


@inline
def _choose_end_share(island: Island) -> None:
    """The mean of the two velocities is exact under constant acceleration, but would sink a body that is being stopped.

    So where a loaded row was open or closing, positions advance by the end velocity.
    """
    is_stopping = False
    for row in island.rows:
        is_stopping |= row.is_closing & (row.impulse.x * row.K.trace() > tolerances.TOLERANCE * island.scale)
    island.end_share = 1.0 if is_stopping else 0.5


@procedure
def solve(island: Island) -> None:
    """For an island with one row or more. Leaves the rows' impulses, and the triples' velocities and displacements."""
    row_count, can_bounce, has_robot, is_grasp = 0.0, False, False, False
    for row in island.rows:
        row_count, can_bounce = row_count + 1, can_bounce | (row.restitution > 0)
        has_robot, is_grasp = (
            has_robot | row.is_articulated,
            is_grasp | (row.is_articulated & (row.b != NONE) & (row.b != row.a)),
        )
    island.has_impacts = island.is_pushed_out = False
    if can_bounce:
        resolve_impacts(island)
    _warm_start(island)
    island.tolerance = tolerances.TOLERANCE * island.scale * where(is_grasp, tolerances.GRASP, 1)
    _find_impulses(island, row_count, has_robot)
    share_loads(island)
    _choose_end_share(island)
    push_out(island)
