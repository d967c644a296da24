"""All that a world holds. What a snapshot must keep is marked as state; the rest is constant, or is found in each step.

An *actor* is what the solver moves: a free body or a robot. A *carrier* is a rigid frame that carries shapes: a free
body, one of a robot's bodies, or the world itself, which comes last. Free bodies come first among both.
"""

from torsor.collision.space import Neighbours, Pair, Query, Space
from torsor.compiler.notation import Buffer, Pointer, Record, Separate, Shared, Span, Unmasked
from torsor.simulation.step.mechanisms.records import Mechanisms
from torsor.solver.island import Island
from torsor.spatial.plucker import Motion
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Mat3, Vec3

LOWER_LIMIT, UPPER_LIMIT, FRICTION = range(3)  # the impulses that each entry of a robot's v can have


class Settings(Record):
    dt: float  # of the substep that is being taken; between steps, of a whole one
    whole_dt: float
    is_shortest: bool  # whether that substep cannot be split
    substeps: int  # the least number in a step
    gravity: Vec3
    air_density: float
    wind_base: Vec3
    wind_amplitude: Vec3
    wind_frequency: float
    wind_phase: float
    runge_kutta: bool
    sleep: bool
    has_turning_friction: bool  # whether any surface has torsional or rolling friction
    has_moving_surfaces: bool  # whether a kinematic body or a conveyor can be touched


class FreeBody(Record):
    position: Vec3  # state: of the centre of mass
    orientation: Quaternion  # state
    velocity: Vec3  # state
    momentum: Vec3  # state: angular, in world axes, so that free flight keeps it to the bit
    force: Vec3  # state
    torque: Vec3  # state

    mass: float
    inertia: Mat3
    inverse_inertia: Mat3
    inverse_root: Mat3  # times its transpose, it is the inverse inertia
    com: Vec3
    is_isotropic: bool
    is_kinematic: bool  # if so its mass and moments of inertia are 1, and nothing acts on it
    reach: float  # of its shapes, from the centre of mass
    is_resisted: bool  # whether any of the next group is not zero

    damping: float
    angular_damping: float
    linear_drag: float
    quadratic_drag: float
    area: float
    drag_coefficient: float
    lift_coefficient: float
    lift_axis: Vec3

    inverse_mass: float  # of this step, in which drag is implicit
    W: Mat3  # the inverse inertia in world axes
    start: Motion  # its velocity at the start of the step
    free: Motion  # and at the end, if nothing touches it
    angular_impulse: Vec3  # of torque and damping
    from_impacts: Motion  # what they add to the velocity
    from_rows: Motion
    shift: Motion  # a displacement on top of the velocity's, from impacts and push-out


class BodyState(Record):
    """A free body's motion at another time."""

    position: Vec3
    orientation: Quaternion
    velocity: Vec3
    momentum: Vec3


class Robot(Record):
    """Its kernels, and its part of each of the world's spans."""

    step_kernel: int
    advance_kernel: int
    audit_kernel: int
    centre_kernel: int  # 0 unless it has a floating base
    revise_kernel: int
    is_floating: bool  # whether it has a floating base, or free joints that are stepped like one
    first_q: int
    end_q: int
    first_dof: int
    end_dof: int
    first_actuator: int
    end_actuator: int
    first_saturation: int
    end_saturation: int
    first_law: int
    end_law: int
    first_parameter: int
    end_parameter: int
    first_triple: int
    end_triple: int
    first_coupling: int
    end_coupling: int
    first_carrier: int
    end_carrier: int
    first_column: int
    end_column: int
    collider_count: int  # of those that move


class Dof(Record):
    """An entry of a robot's v, as its kernel reads it. All fields are reals."""

    v: float  # state
    change: float  # state: of v in the step before
    earlier_change: float  # state: and in the one before that
    control: float  # state
    feedforward: float  # a torque on top of the control's
    tau: float  # state: what the motor gave in the step before
    kp: float
    kd: float
    effort: float
    damping: float
    friction: float


class ActuatorState(Record):
    """As a robot's kernel reads it. All fields are reals."""

    control: float  # state
    feedforward: float  # a force on top of the control's
    activation: float  # state
    force: float  # state: what it gave in the step before


class ActuatorResult(Record):
    """Of a solved step."""

    activation: float
    force: float


class Adhesion(Record):
    """An actuator that pulls on its link's contacts."""

    link: int  # as in `World.adhesive_links`
    law: int  # where its force is in `World.laws`
    reach: float
    least: float  # the range of that force
    most: float


class DofPlace(Record):
    """What all worlds share of it."""

    q_index: int  # of some entry of q, for a joint whose own do not correspond
    triple: int  # its coordinate is entry `axis` of this triple
    axis: int
    lower: float
    upper: float
    has_friction: bool
    starts_slides: bool  # whether it is the first of a free root's three linear entries, which are in world axes here
    is_base: bool  # of a floating robot: it has no motor, no limit and no friction


class Whitened(Record):
    """One triple of a robot's whitened coordinates z = C v, as its kernel writes it."""

    start: Vec3
    free: Vec3
    inverse: Mat3  # of its diagonal block of C


class Ancestry(Record):
    """A triple's place in C, which is lower triangular. Its row has a block for its parent, and each one above."""

    parent: int
    first_coupling: int  # those blocks, in `World.couplings`, nearest first


class Actor(Record):
    # State. The first two are those of its last `Island`, and snapshots store them by these names
    polish: bool
    pause: int
    asleep: bool
    still: float  # for how long it has hardly moved
    load_change: float  # of its last `Island`

    mass: float
    next_polish: bool
    next_pause: int
    next_load_change: float
    end_share: float
    rows_work: float  # on a robot, of its rows and impacts
    extra_travel: float  # how far the solver moved it, if that was further than collision detection had looked
    passes_by: bool  # whether collision detection counts on its passing some shape, as it would if untouched
    is_supported: bool  # whether its island rests on something, and so could sleep
    root: int  # the first actor of its island
    next: int  # in its island
    first_contact: int  # of the island that it is the root of
    mover: Shared[int]  # in the island that is being solved


class Carrier(Record):
    """Robots' kernels write these."""

    rotation: Mat3
    position: Vec3
    motion: Motion  # as predicted for this step, about `position`
    travel: float  # in this step
    turn: float


class SolvedMotion(Record):
    """A carrier's, about the world's origin."""

    displacement: Motion
    velocity: Motion  # at the end of the step


class Mounting(Record):
    """A carrier's place in its robot."""

    parent: int
    first_column: int  # its joint's subspace, in `World.columns`
    end_column: int
    first_dof: int  # the entry of v for the first of them
    last_triple: int  # its Jacobian has this triple and that one's ancestors


class Attachment(Record):
    """What the collider of the same index belongs to, and what its surface is like."""

    carrier: int
    actor: int  # NONE if it is fixed or kinematic
    first_on_carrier: int  # the first collider that has the same one
    surface_velocity: Vec3  # of a conveyor's belt, in the carrier's axes
    margin: float  # the largest of its pairs' in `World.pair_rules`
    lever: float  # how far its surface can move when the carrier turns by a radian
    friction: float
    restitution: float
    torsional_friction: float
    rolling_friction: float


class PairRule(Record):
    """For two kinds of collider, in a scene that has shapes from MJCF."""

    mixing: int  # of their sliding friction
    friction: float  # if that is given for the pair
    torsional_friction: float
    rolling_friction: float
    margin: float  # they rest this far apart


class ContactPoint(Record):
    """All of it is state, but for the last group."""

    a: int  # colliders, as in a `Pair`
    b: int
    feature: int
    lever: Vec3  # from a's position, to find the point again if its feature changes
    point_a: Vec3
    point_b: Vec3
    normal: Vec3
    gap: float
    impulse: Vec3  # on a, of the solver
    impact_impulse: Vec3
    turning_impulse: Vec3  # angular, on a, of torsional and rolling friction
    turning_drift: Vec3  # the angle that those two have let a turn against b
    next_hold: int  # whether it ended apart, touching or anchored
    anchor_a: Vec3  # if anchored: in the axes of a's carrier
    anchor_b: Vec3

    hold: int  # as the step before left it
    drift: Vec3  # from b's anchor to a's
    last_turning_drift: Vec3
    structure: int  # a number for its two carriers
    urgency: float  # its place among their contacts
    next: int  # among those of its island that get a row


class GatheredContact(Record):
    """What a row needs of a contact, which each lane copies from its own list."""

    point_a: Vec3
    point_b: Vec3
    normal: Vec3
    gap: float
    impulse: Vec3
    hold: int
    drift: Vec3
    velocity_b: Vec3  # of a surface whose motion is prescribed, in a scene that has any
    thinner: float  # the size of the thinner shape
    smaller: float  # the radius of the smaller
    friction: float
    restitution: float
    shape: int


class World(Record):
    # What a scene's worlds share
    settings: Shared[Settings]
    space: Shared[Pointer[Space]]
    attachments: Shared[Span[Attachment]]
    friction_slots: Shared[Span[int]]  # for each collider, its entry of `frictions`
    pair_rules: Shared[Span[PairRule]]  # laid out like `Space.filters`; empty without shapes from MJCF
    robots: Shared[Span[Robot]]
    adhesions: Shared[Span[Adhesion]]
    adhesive_links: Shared[Span[int]]  # for each collider, the first of its link if that has adhesion, or NONE
    dof_places: Shared[Span[DofPlace]]
    ancestries: Shared[Span[Ancestry]]
    mountings: Shared[Span[Mounting]]
    leaders: Shared[Span[int]]  # for each actor, the first of its mechanism, or NONE; empty if there are no mechanisms
    contact_entries: Shared[Span[int]]  # the addresses of `add_terrain_contacts` and `mend_seams`, where needed

    # Each world's own
    index: int  # among those of a batch; NONE for a lane that has no world
    steps: int  # state: how many have been taken
    residual: float  # state: of the last step
    worst_residual: float
    unconverged: int  # steps so far
    culprit: int  # the actor that diverged, or NONE
    bodies: Span[FreeBody]
    actors: Span[Actor]
    q: Span[float]  # state: of the robots
    dofs: Span[Dof]
    actuators: Span[ActuatorState]
    joint_impulses: Span[float]  # state: three for each dof, and then the mechanisms'
    parameters: Span[float]  # the other inputs of the robots' kernels
    frictions: Span[float]  # in place of the scene's own, unless NaN
    previous: Span[float]  # state, for sensors: dt and the last step's start, as `write_state` has it; zeros if unknown
    sensed_inertias: Span[float]  # of the parts of bodies that sensors weigh
    contacts: Separate[Buffer[ContactPoint]]  # state: of the last step, sorted by colliders
    last_pairs: Separate[Buffer[Pair]]  # state

    # Found in each step. Worlds that take turns on one thread may share the memory of these spans
    next_residual: float
    time: float  # at the start of the substep, in a world with free bodies
    error: float  # of its energy, as a share of the kinetic energy: the greatest of any actor
    most_in_error: int  # that actor
    overruns: bool  # whether it ends too far past a limit or a surface, or might
    balance: Span[float]  # the results of a robot's `energy_balance`
    saved_q: Span[float]  # at the start of a step that is split, like the next two
    saved_dofs: Span[Dof]
    saved_bodies: Span[BodyState]
    saved_actuators: Span[ActuatorState]
    mean_forces: Span[float]  # of the actuators, like the next
    mean_tau: Span[float]  # so far, in such a step
    next_bodies: Span[BodyState]  # by Runge-Kutta
    delivered: Separate[Buffer[ContactPoint]]  # the loaded contacts of a split step so far
    falls_short: bool  # whether some island has not converged
    carriers: Unmasked[Span[Carrier]]
    columns: Span[Motion]  # in world axes, about the world's origin
    whitened: Span[Whitened]
    couplings: Span[Mat3]
    free_v: Span[float]
    next_q: Span[float]
    next_v: Span[float]
    next_change: Span[float]
    next_tau: Span[float]
    next_actuators: Span[ActuatorResult]
    saturations: Span[float]  # for each of a robot's dofs and then its actuators: what the next attempt assumes
    laws: Span[float]  # its motors' forces in the present attempt, as its kernels hand them on
    revision: Span[float]  # whether a saturation may be released, and whether one was wrong
    displacement: Span[float]
    next_joint_impulses: Span[float]
    needs_limit_rows: Span[bool]  # for each dof, whether it has been found to reach a limit that seemed far
    solved: Unmasked[Span[SolvedMotion]]
    by_coordinate: Unmasked[Span[Vec3]]  # three for each triple: work space for a Jacobian's columns
    unwhitened: Unmasked[Span[float]]  # likewise, for a change of v
    readings: Unmasked[Span[float]]  # of the sensors
    neighbours: Neighbours
    found: Separate[Buffer[ContactPoint]]
    found_before: Separate[Buffer[ContactPoint]]  # the list that those entries are rewriting
    is_finding_contacts: bool  # for those entries, which run in all lanes
    gathered: GatheredContact
    query: Shared[Pointer[Query]]
    island: Pointer[Island]
    mechanisms: Pointer[Mechanisms]
