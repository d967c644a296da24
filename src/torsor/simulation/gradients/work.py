"""The memory that a differentiated run has beside its worlds."""

from torsor.compiler.adjoint.trail import Trail
from torsor.compiler.notation import Buffer, Record, Span
from torsor.constraints.row import Block, Row
from torsor.solver.island import Mover, Triple
from torsor.spatial.vectors import Vec3

# Kinds of joint. In the step, the last has its linear velocity in its parent's axes.
PLAIN, BALL, FLOATING, FLOATING_IN_PARENT = range(4)


class Joint(Record):
    """One of a robot's, or a free body, in the scene's q and v."""

    kind: int
    first_q: int
    first_v: int


class ActiveRow(Record):
    """A row whose impulse can change, and the branch of its law that the solution is on."""

    row: int
    first: int  # of its unknowns
    size: int
    u: Vec3
    bearer: int  # the row whose normal impulse bounds its friction: itself, or a turning row's partner
    twists: bool  # whether a turning row's λₓ is at a bound, and uₓ free
    twist_side: float  # that bound's sign, or 0 if it turns too slowly to have one
    slides: bool  # whether λₜ is at its bound, and uₜ free
    has_direction: bool  # whether it slides fast enough to have one


class Work(Record):
    trail: Trail
    worlds: int  # how many of the batch are run
    entry_addresses: Span[int]  # of the other units that the step calls
    joints: Span[Joint]
    link_parameters: Span[int]  # the entries of `World.parameters` that are proportional to mass
    is_for_jacobians: bool  # of one step; if not, friction and mass are inputs too
    changes: Span[float]  # the inputs δq and δv, and of friction and relative mass; all have the value 0
    friction_change: float
    payloads: Span[float]  # the part of each world's `link_parameters` that no mass_scale changes; may be empty
    next_state: Span[float]  # for Jacobians: δq and v after the step
    stepped_v: Span[float]  # the robots' v as the step keeps it
    sweep_entry: int  # the addresses of `find_jacobians` and of its argument
    sweep: int
    indeterminate: Span[int]  # for each world, in how many steps the next was set
    is_indeterminate: bool  # whether this step's motion depends on a share of loads that has no known derivative

    # An island while its solver runs on plain values
    movers: Buffer[Mover]
    triples: Buffer[Triple]
    rows: Buffer[Row]
    blocks: Buffer[Block]

    active: Buffer[ActiveRow]
    solved: Buffer[Vec3]  # the triples' velocities, or other values that are set aside
    unknowns: Buffer[float]
    residuals: Buffer[float]
    slopes: Buffer[float]  # dr/dλ, and then its factors
    is_redundant: bool  # whether that is singular but for its compliance
    probe: Buffer[float]
