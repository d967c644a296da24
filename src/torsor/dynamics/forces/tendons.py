"""A tendon's length and its Jacobian.

For a fixed tendon l = Σ cᵢ qᵢ, and J holds the coefficients. A spatial tendon is the shortest path, so to first order
it does not matter how it slides over an obstacle. Its rate is the sum, over the ends of its straight pieces, of the
piece's direction times the end's velocity. So Jᵀ is the τ of unit forces along those directions.
"""

from torsor.dynamics.forces.pose import Length, Pose, Sparse, add_scaled
from torsor.model.paths import path_length
from torsor.model.tendons import Tendon
from torsor.spatial.plucker import Force


def tendon_length(pose: Pose, tendon: Tendon) -> Length:
    (length, pulls), J = path_length(tendon.path, pose.between), Sparse()
    for site, base, direction in pulls:
        add_scaled(J, pose.torques_between(site, base, Force.at_point(direction, pose.between(base, site).r)))
    for joint, coefficient in tendon.joints:
        position, row = pose.coordinate(pose.bodies_of(joint)[0])
        length = length + coefficient * position
        add_scaled(J, row, coefficient)
    return Length(length + tendon.offset, J)
