"""The solver's tolerances and budgets, each with what goes wrong without it."""

from torsor.compiler.width import by_width

# The velocity residual that ends a solve, as a share of g dt or of the speed of approach. Larger values creep.
TOLERANCE = by_width(1e-6, 1e-3)
# A robot that touches another mover aims this much lower. In float32 a grasp would lose its share of loads, and swivel.
GRASP = by_width(1.0, 0.2)
# The step after Newton's method aims this much lower. Otherwise what is left wakes it again at every step.
POLISH = by_width(1e-3, 1e-1)
# The same for an island in which something slides, once it has had its long run of sweeps.
SLIDING_TOLERANCE = 1e-2
# That long run ends early if it has stalled below this.
STALLED = by_width(1e-4, 3e-3)
# A step whose residual is above this share of the same scale is reported as not converged.
UNCONVERGED = 1e-1
# So is one above this many m/s or rad/s, or a single fast row would excuse any error in the others.
UNCONVERGED_SPEED = by_width(5e-3, 2e-2)

LEAST_SWEEPS = 3  # before Newton's method is considered
LEAST_ROBOT_SWEEPS = 12  # the same for a small island with a robot, whose sweeps speed up as they go
MOST_SWEEPS = 30  # while their rate promises convergence
LONG_SWEEPS = 60  # for an island that slides, or that Newton's method cannot take
# Where friction tips a body hard into its contact, full steps go round in circles. A small island that is still above
# the sliding tolerance gets this many cautious updates of a row, if that makes a long run of sweeps.
CAUTIOUS_UPDATES = 8000
CAUTION = 3.0  # they divide each normal step by this, plus the normal velocity that friction adds to each unit of it

# ρ, in masses of the island. Less needs more multiplier updates; more, longer line searches and more digits.
STIFFNESS = by_width(1e3, 1e2)
MOST_NEWTON_STEPS = 100
PATIENCE = 25  # steps without halving the residual, after which friction is taken to be going round in circles
PAUSE = 20  # time steps without Newton's method after that; trying at each would slow a heap tenfold
# The products of 3x3 blocks a row that a heap's factorisation may take. Stacks take 8, walls 120, piles thousands.
MOST_FILL = 320
SLIPPING = by_width(
    1e3, 10
)  # tolerances: a loaded contact that slides faster keeps its friction limit fixed within an update

MOST_IMPACTS = 8  # of one contact in one step; what chatters on is left to the solver, and comes to rest
IMPACT_SWEEPS = 100  # for points that are struck together
IMPACT_TOLERANCE = by_width(1e-10, 1e-6)  # of the speed of approach

LOAD_CHANGE = by_width(1e-3, 1e-2)  # of an island's load. Once that much has moved, the load is shared out again,
SHARING_INTERVAL = 16  # at the next multiple of so many steps, which is a power of two
SHARING_INTERVAL_ON_FEET = 256  # for a robot on single points, whose loads are seldom in doubt,
SETTLED_LOAD = by_width(1e-5, 1e-3)  # until no more than this share of them changes in a step
FEW_POINTS = 8  # or at once, for free bodies that slide on no more than these

STILL = by_width(
    1e-5, 2e-3
)  # of the scale: a loaded point that slides more slowly sticks, though its friction is at the limit
CREEPING = by_width(1e-3, 1e-2)  # the same for a point without load, which also goes on touching
DISAGREEMENT = 0.25  # of the largest push: with a larger residual, the held points cannot all stay

ALLOWED_DEPTH = 10  # slops. Deeper overlap is pushed out, down to half of this
PUSH_OUT_RATE = 100.0  # 1/s. It moves positions only, so nothing is thrown; quicker would make heaps jitter
PARTING_STEPS = 4  # what bodies will part by in this many steps counts towards the push
PUSH_OUT_SWEEPS = 10
PUSH_OUT_NEWTON_STEPS = 4
PUSH_OUT_TOLERANCE = 1e-2  # of the largest push; what is left is pushed in the next step
