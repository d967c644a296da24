"""One island's problem: things that move, in whitened coordinates, and the rows that constrain them."""

from torsor.compiler.notation import NONE, Buffer, Masked, Record, Shared, Unmasked, inline, procedure
from torsor.constraints.row import TURNING, Block, Row, SweepHistory
from torsor.constraints.turning import turning_bounds
from torsor.spatial.vectors import ZERO, Mat3, Vec3


class Triple(Masked):
    """Three whitened coordinates. A free body has two triples, for turning and for sliding; a robot, as it needs."""

    velocity: Vec3  # what the sweeps move: at the end of the step, but while they solve an impact or the push-out
    history: Unmasked[SweepHistory]  # of that
    start: Unmasked[Vec3]  # at the start of the step; impacts change it, as if they had happened then
    free: Unmasked[Vec3]  # at its end, without the rows

    flight_gain: Vec3  # what it gains over the step between impacts
    impact_gain: Unmasked[Vec3]  # what impacts have added to it
    impact_shift: Unmasked[Vec3]  # the displacement that makes up for taking them at the start
    displacement: Vec3  # over the step, before push-out
    push: Vec3  # what push-out adds to that
    solved: Vec3  # the velocity, while push-out uses that field
    saved: Vec3  # the velocity to return to
    gradient: Vec3  # in Newton's method, like the next two
    direction: Vec3
    place: Shared[int]


class Mover(Masked):
    """A free body or a robot."""

    first_triple: Shared[int]
    end_triple: Shared[int]
    is_rigid: Shared[bool]
    mass: Unmasked[float]
    is_isotropic: Unmasked[bool]  # of a free body, like the next two
    angular: Unmasked[Mat3]  # C⁻¹: ω from its first triple
    linear: Unmasked[float]  # and v from its second
    first_row: Shared[int]  # its rows, in `Island.adjacent`
    end_row: Shared[int]
    is_visited: Shared[bool]


class Skyline(Record):
    """A symmetric matrix of 3x3 blocks. Each row is stored from its first entry to the diagonal."""

    first_column: Shared[Buffer[int]]
    row_start: Shared[Buffer[int]]  # where each row's column 0 would be in `blocks`
    blocks: Buffer[Mat3]
    solution: Buffer[Vec3]


class Island(Record):
    """Work space for one thread. The caller fills the first three groups, and reads the fourth and the triples."""

    dt: Shared[float]
    gravity: Shared[float]  # its size
    closed_form: Shared[bool]  # the impact law
    is_in_heap: Shared[bool]  # whether it may be large. Such a scene runs one world at a time

    movers: Buffer[Mover]
    triples: Buffer[Triple]
    rows: Buffer[Row]
    blocks: Buffer[Block]

    polish: bool  # whether Newton's method settled the step before, so that this one aims lower: see `POLISH`
    pause: int  # steps until Newton's method is tried again
    load_change: float  # the share of its load that has moved since that was last shared out
    steps: int  # that the world has taken, counting each of the scene's substeps

    is_small: bool  # whether it has few rows, and can afford more care with each
    scale: float  # the speed that residuals are judged against
    tolerance: float  # the residual that ends a solve
    residual: float
    end_share: float  # positions advance by this share of the end velocity, and the rest of the start's
    has_impacts: bool
    is_moving: bool  # whether anything in it could drift
    can_hold: bool  # whether its solution is good enough to say what sticks
    is_pushed_out: bool  # true from when push-out begins
    is_settled_by_newton: bool

    # Of the present run of sweeps
    has_alike_points: bool
    depth: float  # how many changes of their results are still of use
    move_size: float  # of the last move, squared, like the next
    change_size: float  # of the last change of the moves

    adjacent: Shared[Buffer[int]]
    queue: Shared[Buffer[int]]
    struck: Shared[Buffer[int]]  # the rows of one impact
    newton: Skyline


@inline
def velocity_of(island: Island, row: Row) -> Vec3:
    """u."""
    u = row.bias
    for block in island.blocks[row.first_block : row.end_block]:
        u += block.Y @ island.triples[block.triple].velocity
    return u


@inline
def normal_velocity_of(island: Island, row: Row) -> float:
    """uₓ alone, at a third of the cost. It has three sums, so that each waits for fewer products."""
    x, y, z = row.bias.x, 0.0, 0.0
    for block in island.blocks[row.first_block : row.end_block]:
        (a, b, c), velocity = block.Y.rows[0], island.triples[block.triple].velocity
        x, y, z = x + a * velocity.x, y + b * velocity.y, z + c * velocity.z
    return float(x + y + z)


@inline
def update_bounds(island: Island, row: Row) -> None:
    """Those of torsional and rolling friction follow the load of their contact."""
    if row.kind == TURNING and not island.is_pushed_out:
        row.lowest, row.highest, row.grip = turning_bounds(row, island.rows[row.partner].impulse.x)


@inline
def apply_impulse(island: Island, row: Row, impulse: Vec3) -> None:
    for block in island.blocks[row.first_block : row.end_block]:
        island.triples[block.triple].velocity += block.Y.T @ impulse


@inline
def free_path(island: Island, row: Row) -> tuple[float, Vec3, Vec3]:
    """The gap and the relative velocity at the start of the step, and that velocity at its end without the rows."""
    gap, start, free = row.gap, row.prescribed, row.prescribed
    for block in island.blocks[row.first_block : row.end_block]:
        triple = island.triples[block.triple]
        gap, start, free = (
            gap + (block.Y @ triple.impact_shift).x,
            start + block.Y @ triple.start,
            free + block.Y @ triple.free,
        )
    return gap, start, free


@inline
def add_triple(island: Island, start: Vec3, free: Vec3) -> None:
    triple = island.triples.push()
    triple.start, triple.free, triple.impact_gain, triple.impact_shift = start, free, ZERO, ZERO


@inline
def set_rigid_blocks(island: Island, first: int, mover: Mover, frame: Mat3, lever: Vec3) -> None:
    """Two blocks from `first` on, for u = frame (v - [r] ω). `frame` is the row's for its a, and the opposite for b."""
    turning, sliding = island.blocks[first], island.blocks[first + 1]
    turning.triple, turning.Y = mover.first_triple, -(frame @ lever.skew()) @ mover.angular
    sliding.triple, sliding.Y = mover.first_triple + 1, frame * mover.linear


@procedure
def list_adjacent_rows(island: Island) -> None:
    """By a counting sort. In lanes it lists every lane's rows."""
    movers, total = island.movers, 0
    for index in range(len(movers)):
        movers[index].end_row = 0
    for is_filling in (False, True):
        for index, row in enumerate(island.rows):
            for side in (row.a, row.b if row.b != row.a else NONE):
                if side != NONE:
                    if is_filling:
                        island.adjacent[movers[side].end_row] = index
                    movers[side].end_row += 1
        if not is_filling:
            for index in range(len(movers)):
                mover = movers[index]
                mover.first_row, mover.end_row, total = total, total, total + mover.end_row
            island.adjacent.resize(total)
