"""Sharing the load between contacts, where rigid bodies leave that open.

A box on four corners has twelve impulses and six equations. Sweeps end at any one solution, and a warm start keeps it.
The choice matters once something is about to slide: a grip with all its load on one corner lets the body swivel. Real
bodies are stiff springs, and as springs stiffen their impulses tend to the solution of least norm.

Newton's method finds it when it starts without multipliers. Its first result is then that of springs of stiffness ρ,
λ = -ρ u with u = Y z, which lies in the range of Y like every later correction; and Yᵀ λ is fixed, so no λ is shorter.
"""

from torsor.compiler.notation import NONE, inline
from torsor.constraints.row import CONTACT, Row, is_closed
from torsor.constraints.sticking import ANCHORED
from torsor.contact.impact_laws import tangential_size
from torsor.solver import tolerances
from torsor.solver.holding import is_in_face, is_inside_cone
from torsor.solver.island import Island, velocity_of
from torsor.solver.newton import newton
from torsor.solver.skyline import arrange


@inline
def _slides_in_face(island: Island, row: Row) -> bool:
    if (row.impulse.x > 0) & (row.friction > 0) & (not is_inside_cone(row)) and is_in_face(island, row):
        return bool(tangential_size(velocity_of(island, row)) > tolerances.STILL * island.scale)
    return False


@inline
def _survey(island: Island) -> tuple[float, bool]:
    """The island's `load_change` with this step's, and whether it is time to share a load that has changed.

    That is every so many steps, which lanes take together, and when a face begins to slide. While one slides, the share
    decides its motion. A few free bodies can then afford to have it at every step.
    """
    load, change, closed, last_manifold = 0.0, 0.0, 0, NONE
    has_face, has_robot, slides, gives_way = False, False, False, False
    for row in island.rows:
        if row.kind == CONTACT and is_closed(row):
            moved = row.impulse - row.warm_start
            load, change = load + row.impulse.x, change + abs(moved.x) + abs(moved.y) + abs(moved.z)
            has_face, has_robot = has_face | (row.first_sibling == last_manifold), has_robot | row.is_articulated
            closed, last_manifold = closed + 1, row.first_sibling
            could_matter = (row.hold == ANCHORED) | (not row.is_articulated)
            if row.end_sibling - row.first_sibling > 1 and could_matter and _slides_in_face(island, row):
                slides, gives_way = True, gives_way | (row.hold == ANCHORED)
    load_change = min(island.load_change + change / load, 1.0) if load > 0 else 0.0
    is_walking = has_robot & (not has_face) & (change > tolerances.SETTLED_LOAD * load)
    interval = tolerances.SHARING_INTERVAL_ON_FEET if is_walking else tolerances.SHARING_INTERVAL
    is_cheap = (not has_robot) & (closed <= tolerances.FEW_POINTS)
    is_time = gives_way | (slides & is_cheap) | (island.steps & (interval - 1) == 0)
    return load_change, (closed > 1) & is_time


@inline
def share_loads(island: Island) -> None:
    """After a solve. Its solution stays unless one of least norm is found that is as good."""
    if not island.is_small:
        return
    island.load_change, is_time = _survey(island)
    is_solved = island.residual <= tolerances.SLIDING_TOLERANCE * island.scale
    if is_time & is_solved & (island.load_change > tolerances.LOAD_CHANGE):
        arrange(island)
        before, goal = island.residual, max(island.residual, island.tolerance)
        island.residual = goal  # which Newton's method must beat for its result to be kept
        newton(island, goal, tolerances.PATIENCE, afresh=True)
        island.residual, island.load_change = before if island.residual == goal else island.residual, 0
