"""A joint's dry friction.

It holds the joint still if a torque within ±f can, and otherwise opposes the motion with all of f. So J is a row of the
identity, there is no gap and no bias, and over a step

    -f dt ≤ λ ≤ f dt,    with u = 0 between the bounds, u ≥ 0 at the lower one, and u ≤ 0 at the upper.
"""

from torsor.compiler.notation import inline
from torsor.constraints.limit import JOINT_SLOP
from torsor.constraints.row import Row
from torsor.spatial.vectors import Vec3


@inline
def describe_dry_friction(row: Row, friction: float, dt: float, last_impulse: float) -> None:
    row.gap, row.slop, row.warm_start = 0, JOINT_SLOP, Vec3(last_impulse, 0, 0)
    row.lowest, row.highest = -friction * dt, friction * dt
