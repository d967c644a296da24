"""The armature m of a tendon, as of a winch or a hydraulic cylinder: the kinetic energy ½ m l̇² of its length l.

With l̇ = J v, it adds m Jᵀ J to M, and m Jᵀ l̈ to τ, where l̈ = J a + J̇ v. Only a spatial tendon has a J̇. For each of its
straight pieces d, which runs along the unit vector u,

    l̈ = u · d̈ + (|ḋ|² - (u · ḋ)²) / |d|.
"""

from collections.abc import Iterator

from torsor.compiler.scalar import Scalar, maximum
from torsor.core.errors import ModelError
from torsor.dynamics.forces.pose import Length, Pose
from torsor.dynamics.forces.tendons import tendon_length
from torsor.dynamics.frames import frame_acceleration, frame_velocity, from_world
from torsor.dynamics.kinematics import Vector
from torsor.model.paths import stretches
from torsor.model.tendons import Site, Tendon
from torsor.model.tree import Tree
from torsor.model.wrapping import SHORTEST
from torsor.spatial.vectors import Vec3


def tendon_inertias(tree: Tree, q: Vector) -> Iterator[tuple[Length, Scalar]]:
    """The length and the armature of each tendon that has one."""
    for tendon in tree.heavy_tendons:
        yield tendon_length(Pose(tree, q), tendon), tendon.armature


def inertial_forces(tree: Tree, q: Vector, v: Vector, a: Vector) -> Iterator[tuple[Length, Scalar]]:
    """Each one's length, and m l̈."""
    for tendon, (length, armature) in zip(tree.heavy_tendons, tendon_inertias(tree, q), strict=True):
        yield length, armature * (length.rate(a) + _drift(Pose(tree, q), v, tendon))


def refuse_tendon_inertia(tree: Tree, what: str) -> None:
    if tree.heavy_tendons:
        raise ModelError(f"{what} would ignore the armature of the model's tendon {tree.heavy_tendons[0].name!r}")


def _drift(pose: Pose, v: Vector, tendon: Tendon) -> Scalar:
    """J̇ v."""
    total: Scalar = 0
    for start, _, end, share in stretches(tendon.path):
        d, rate, acceleration = (b - a for a, b in zip(_motion(pose, v, start), _motion(pose, v, end), strict=True))
        inverse = 1 / maximum(d.norm(), SHORTEST)
        along = d.dot(rate) * inverse
        total = total + (d.dot(acceleration) + rate.dot(rate) - along * along) * inverse * share
    return total


def _motion(pose: Pose, v: Vector, site: Site) -> tuple[Vec3, Vec3, Vec3]:
    """Its position, its velocity, and its acceleration at a = 0, in the world."""
    tree, q = pose.tree._replace(frames={"site": pose.frame(site)}), pose.q
    return (
        from_world(tree, pose.X_up, "site").r,
        frame_velocity(tree, q, v, "site", "world").linear,
        frame_acceleration(tree, q, v, [0] * tree.nv, "site", "world").linear,
    )
