"""The tolerances of the narrow phase. Lengths are fractions of the least thickness of the thinner shape."""

from torsor.compiler.width import by_width

# Gaps this close count as equal when choosing an axis or a point. Less, and rounding picks the points of a resting
# shape; more, and the deepest point can be left out by as much.
SAME_GAP = by_width(5e-8, 1e-5)

# A corner this close to a face's border is not cut. Less, and the features of aligned boxes change as a stack settles;
# more, and a face carries load visibly beyond its edge.
ON_BORDER = 1e-4

# Surfaces this close to one plane are flush, and nothing catches on the edge between them. Less, and the rounding of a
# mesh file makes steps; more, and shapes pass through a real one.
FLUSH = by_width(1e-4, 5e-4)

# How far a shape may sink into a slope in the step before it gets over it. It exceeds the margin of a shape at rest,
# which therefore never leans on the slope's plane beyond its border.
LOOSE = 0.01

# Radians. A normal this close to a face's becomes the face's own. It exceeds the tilt of bodies that rest on each
# other, and changes a gap by half its square.
FLAT = by_width(1e-4, 1e-3)

# Radians. A cylinder's cap that tilts less keeps its points on its own axes, since the way it leans is noise.
UPRIGHT = by_width(1e-7, 2e-5)

# A later choice must be better by this fraction, so that symmetric shapes always give the same one.
TIE = 1e-4

# The sine under which two edges have no common normal worth the name: rounding would turn it by more than this.
PARALLEL = by_width(1e-8, 3e-4)

# The cosine under which a face is too steep to measure gaps against: it would magnify rounding in them.
STEEP = 0.05

# GJK and EPA stop when their bounds on the gap are this close. On a curve the normal is good to about its root.
CONVERGED = by_width(1e-12, 2e-6)

# They cannot do better than this fraction of the larger shape's reach, which is a few roundings of a coordinate.
ROUNDING = by_width(2e-15, 5e-7)

# Each step on a curved surface gains about a bit, and polytopes need far fewer. Stopping early understates the gap.
MOST_STEPS = 96

# Metres. A vector this short has no direction: its square is close to underflow.
NO_LENGTH = by_width(1e-100, 1e-18)
