"""The tables of a scene's mechanisms, and their work space.

Their triples are numbered through all mechanisms: for each, its members' in turn, and then a slack triple for each of
its soft equalities.
"""

from torsor.compiler.notation import Buffer, Masked, Record, Shared, Span, Unmasked
from torsor.solver.island import Skyline
from torsor.spatial.plucker import Motion
from torsor.spatial.vectors import Mat3, Vec3

POINT, TURN, COUPLING, SPRING = range(4)  # kinds of equality. A weld is a POINT and a TURN
OF_ROBOT, TURNING, SLIDING, SLACK = range(4)  # kinds of triple


class Mechanism(Record):
    """Its part of each table. Its rigid equalities come before its soft ones, and so do their products."""

    first_member: int
    end_member: int
    first_triple: int
    first_slack: int
    end_triple: int
    first_equality: int
    first_soft: int
    end_equality: int
    first_product: int
    first_soft_product: int
    end_product: int
    first_stop: int
    end_stop: int
    size: float  # m: its longest lever, by which sliding is weighed against turning
    misalignment: float  # the sine of a row's angle with others, under which it repeats them
    has_springs: bool
    is_driven: bool  # whether it is tied to a kinematic body


class Member(Record):
    """A free body, which has one pose, or a robot, whose kernel writes its poses, columns, lengths and slopes."""

    actor: int
    first_triple: int
    kernel: int
    audit_kernel: int  # of `drift.py`
    first_mount: int  # in `World.parameters`
    first_pose: int
    end_pose: int
    first_column: int
    end_column: int
    first_length: int
    end_length: int
    first_slope: int
    end_slope: int


class End(Record):
    """One end of an equality: a frame that is fixed in one of the poses, or else one of the lengths."""

    pose: int  # NONE for the fixed world, and for a kinematic body
    body: int  # the free or kinematic body that it is on, or NONE
    rotation: Mat3
    position: Vec3
    length: int  # NONE for a constant
    zero: float  # what is taken off that length


class Pattern(Record):
    """Where a Jacobian is not zero."""

    first_term: int
    end_term: int
    first_block: int
    end_block: int


class Term(Record):
    """What one joint adds to a Jacobian."""

    coordinate: int  # in `World.by_coordinate`
    source: int  # in the columns; for a length, in the slopes
    is_of_b: bool


class BlockPlace(Record):
    """A robot's blocks come from its last triple to its first."""

    kind: int
    triple: int
    source: int  # the robot's triple in the world, or the free body's pose
    is_of_b: bool
    weights: Vec3  # of its columns in the search for redundant rows: 1 for turning, and the size for sliding


class Equality(Record):
    """Three rows, of which a coupling uses the first."""

    kind: int
    a: End
    b: End
    pattern: Pattern
    slot: int  # the first of three in `World.joint_impulses`, for its impulse on a in world axes
    first_coefficient: int  # of a coupling's polynomial
    stiffness: float  # of a spring, or of a `Softness`, like the next
    damping: float
    rest: float  # of a spring
    compliance: float  # of a `Softness`, as a share of the inverse mass


class Product(Record):
    """Two blocks that have the same triple, and the entry of K that they add to."""

    entry: int
    left: int
    right: int


class Stop(Record):
    """A limit or the dry friction of one of the lengths."""

    actor: int
    which: int  # LOWER_LIMIT, UPPER_LIMIT or FRICTION
    value: float
    length: int
    pattern: Pattern
    slot: int  # in `World.joint_impulses`


class Pose(Record):
    """Of one of a robot's bodies, or of a free body's centre of mass."""

    rotation: Mat3
    position: Vec3


class EqualityRows(Record):
    """They ask for Y z + bias = 0. Y and the bias are those of world axes, multiplied by `scaling`."""

    gap: Vec3  # in world axes, like the next
    prescribed: Vec3  # what kinematic bodies add to its rate
    scale: float  # of a rigid one's J, to units of the least that counts as independent
    scaling: Mat3
    bias: Vec3


class Linearisation(Record):
    """The equalities at one configuration."""

    rows: Span[EqualityRows]
    J: Span[Mat3]  # by block, in world axes, times the weights and the scale
    G: Skyline  # J Jᵀ of the rigid ones, factorised
    unscaled: Span[Mat3]  # Y in world axes
    Y: Span[Mat3]
    K: Skyline  # Y Yᵀ, factorised


class ProjectedRow(Masked):
    """One of the island's rows, and the blocks that it had at first."""

    row: Shared[int]
    first_block: Shared[int]
    end_block: Shared[int]


class IslandPart(Record):
    """Where a mechanism is in the island that is being solved."""

    offset: Shared[int]  # takes its triples to the island's
    first_projected: Shared[int]
    end_projected: Shared[int]
    turn: float  # rad: the most that anything in its equalities turns in this step
    bend: float  # rad: how far the direction that they allow turns in half of it, unless that is too far
    lost: float  # J: what such sharp bends took from its energy


class Mechanisms(Record):
    """One thread's. The first group is constant."""

    entry: Shared[int]  # the address of the unit's
    of_actor: Shared[Span[int]]
    mechanisms: Shared[Span[Mechanism]]
    members: Shared[Span[Member]]
    equalities: Shared[Span[Equality]]
    coefficients: Shared[Span[float]]
    stops: Shared[Span[Stop]]
    terms: Shared[Span[Term]]
    block_places: Shared[Span[BlockPlace]]
    products: Shared[Span[Product]]
    is_held: Shared[Span[bool]]  # for each triple, whether an equality has it
    turns: Shared[Span[bool]]  # for each dof, whether it turns or slides
    is_in_equality: Shared[Span[bool]]  # for each dof

    # The arguments of a call
    task: Shared[int]
    actor: Shared[int]
    is_running: bool

    parts: Span[IslandPart]
    shift: Unmasked[Span[float]]  # for each dof: from q to the configuration that is wanted
    poses: Unmasked[Span[Pose]]
    spins: Span[Mat3]  # for a free body's pose: ω there, from its first triple
    columns: Unmasked[Span[Motion]]  # in world axes, about the world's origin
    lengths: Unmasked[Span[float]]  # joints' positions, tendons' lengths and ball joints' angles
    slopes: Unmasked[Span[float]]  # their derivatives
    start_gaps: Span[Vec3]  # of the springs
    middle: Linearisation  # of the step
    edge: Linearisation  # its start, and later its end
    projected: Buffer[ProjectedRow]

    # For each triple
    unconstrained: Span[Vec3]  # its free velocity without the equalities
    velocity: Span[Vec3]
    displacement: Span[Vec3]
    correction: Span[Vec3]
    scratch: Span[Vec3]
