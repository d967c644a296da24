"""The outward passes that every algorithm starts with: where each body is, and how it moves."""

from collections.abc import Iterator, Sequence

from torsor.compiler.scalar import Scalar, is_zero
from torsor.model.tree import WORLD, Tree
from torsor.spatial.joints import Floating
from torsor.spatial.plucker import NO_MOTION, NO_TRANSFORM, Motion, Transform
from torsor.spatial.vectors import ZERO, Mat3, Vec3

Vector = Sequence[Scalar]
Matrix = list[list[Scalar]]


def parent_transforms(tree: Tree, q: Vector) -> list[Transform]:
    """X_up: from each body's parent to the body."""
    return [body.transform(q) for body in tree.bodies]


def world_transforms(tree: Tree, X_up: Sequence[Transform]) -> dict[int, Transform]:
    """From the world to each body."""
    X = {WORLD: NO_TRANSFORM}
    for i, body in enumerate(tree.bodies):
        X[i] = X_up[i] @ X[body.parent]
    return X


def body_velocities(tree: Tree, X_up: Sequence[Transform], v: Vector) -> dict[int, Motion]:
    """Each in its own frame."""
    V = {WORLD: NO_MOTION}
    for i, body in enumerate(tree.bodies):
        V[i] = X_up[i].motion(V[body.parent]) + body.motion(v)
    return V


def accelerations(
    tree: Tree, X_up: Sequence[Transform], v: Vector, a: Vector, world: Motion = NO_MOTION
) -> Iterator[tuple[Motion, Motion]]:
    """Each body's velocity and acceleration, as seen by an observer who keeps the present velocity of its origin.

    Newton's laws hold for that observer too. To them the velocity is a pure spin, and the acceleration is classical.
    It yields body by body, so that compiled code uses each value while it is still in a register.
    """
    spin, A = {WORLD: ZERO}, {WORLD: world}
    for i, (body, X) in enumerate(zip(tree.bodies, X_up, strict=True)):
        w, relative = spin[body.parent], body.motion(v)
        carried = X.E @ w
        spin[i] = carried + relative.angular
        centripetal = Motion(ZERO, w.cross(w.cross(X.r)))
        coriolis = Motion(carried.cross(relative.angular), (carried + spin[i]).cross(relative.linear))
        A[i] = X.motion(A[body.parent] + centripetal) + body.motion(a) + coriolis
        yield Motion(spin[i], ZERO), A[i]


def armature_accelerations(tree: Tree, v: Vector, a: Vector) -> list[Scalar]:
    """What the armatures resist. That is a, but a floating joint's linear v is in axes that turn, so it gains ω × v."""
    resisted = list(a)
    for k, _ in floating_armatures(tree):
        resisted[k + 3 : k + 6] = Vec3(*a[k + 3 : k + 6]) + Vec3(*v[k : k + 3]).cross(Vec3(*v[k + 3 : k + 6]))
    return resisted


def floating_armatures(tree: Tree) -> Iterator[tuple[int, Scalar]]:
    """The first entry of v and the armature of each floating joint that has one."""
    for body in tree.bodies:
        if isinstance(body.mobility, Floating) and not is_zero(body.armature):
            yield body.v_index, body.armature


def upward_acceleration(tree: Tree) -> Motion:
    """The acceleration of the world that has the same effect as gravity."""
    return Motion(ZERO, -tree.gravity)


def add_block(matrix: Matrix, row: int, column: int, block: Mat3) -> None:
    for i, entries in enumerate(block, row):
        for j, entry in enumerate(entries, column):
            matrix[i][j] = matrix[i][j] + entry


def zeros(rows: int, columns: int) -> Matrix:
    return [[0] * columns for _ in range(rows)]
