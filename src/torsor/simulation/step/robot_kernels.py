"""A robot's own part of a step, over any scalar, and as the kernels that the step calls.

A kernel depends only on the robot's joints and where they are. Its masses, gains and limits are inputs.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.ir.records import fields_of
from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar, clip, where
from torsor.dynamics.aba import forward_dynamics
from torsor.dynamics.crba import mass_matrix
from torsor.dynamics.factor import Factor, Whitening
from torsor.dynamics.frames import Loads
from torsor.dynamics.joint_space import configuration_rate, integrate, joint_friction
from torsor.dynamics.kinematics import Vector, parent_transforms, world_transforms
from torsor.dynamics.regrouping import regrouped
from torsor.dynamics.rnea import inverse_dynamics
from torsor.model.tree import WORLD, Tree
from torsor.simulation.step.energy import energy_balance
from torsor.simulation.step.motors import motor_torque
from torsor.simulation.step.robot_tree import (
    Triples,
    drive_inertias,
    link_inertias,
    position_indices,
    triples_of,
    with_inertias,
)
from torsor.simulation.step.runge_kutta import runge_kutta
from torsor.simulation.step.world import Carrier, Dof, Whitened
from torsor.spatial.inertias import NO_INERTIA
from torsor.spatial.plucker import NO_MOTION, Force, Motion, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import ZERO, Vec3


class Parameters(NamedTuple):
    """A robot's part of `World.parameters`, in order. The same tuple holds the parts' sizes, places or entries."""

    dt: Any
    gravity: Any
    mount: Any  # position and quaternion of a fixed root
    links: Any  # `link_inertias`
    drives: Any  # `drive_inertias`
    loads: Any  # (moment, force) for each loaded link

    @staticmethod
    def sizes(tree: Tree, loads: int) -> Parameters:
        return Parameters(1, 3, 7, len(link_inertias(tree)), len(drive_inertias(tree)), 6 * loads)

    def places(self, start: int = 0) -> Parameters:
        """From the sizes."""
        return Parameters(*itertools.starmap(slice, itertools.pairwise(itertools.accumulate(self, initial=start))))


class Variant(NamedTuple):
    """What a step kernel depends on, beside the tree."""

    smooth: bool  # Runge-Kutta
    mounted: bool
    collides: bool
    loaded: tuple[str, ...]  # the links that forces are applied to


def _free_step(tree: Tree, q: Vector, dofs: list[Dof], dt: Scalar, loads: Loads) -> tuple[Vector, Whitening]:
    """The whitened change of velocity in a step without rows, and the whitening of the matrix A that stands for M.

    A (v′ - v) = dt (τ - V - G - B v), with A = M + dt (B + kd + dt kp): damping and PD act at v′ and at q + v′ dt.
    M, V and G are taken at mid-step: at q + v dt/2, and at v plus half of the last step's change. With q advanced by
    (v + v′)/2 that is position Verlet: of second order, and without the steady energy gain of Euler's method.
    """
    q_middle = integrate(tree, q, [dof.v * (dt / 2) for dof in dofs])
    bias = inverse_dynamics(tree, q_middle, [dof.v + dof.change / 2 for dof in dofs], [0] * tree.nv, loads)
    A, impulse = mass_matrix(tree, q_middle), []
    for k, (dof, index) in enumerate(zip(dofs, position_indices(tree), strict=True)):
        within, wanted = dof.saturation == 0, motor_torque(dof, q[index] + dt * dof.v, dof.v)
        A[k][k] = A[k][k] + dt * (dof.damping + where(within, dof.kd + dt * dof.kp, 0))
        impulse.append(dt * (where(within, wanted, dof.saturation * dof.effort) - bias[k] - dof.damping * dof.v))
    whitening = Whitening(Factor(tree, A, parent_transforms(tree, q_middle)))
    return whitening.of_force(impulse), whitening


def _smooth_step(tree: Tree, q: Vector, dofs: list[Dof], dt: Scalar, loads: Loads) -> tuple[Vector, Vector, Vector]:
    """q and v after a step of Runge-Kutta, and the motors' torques at its end."""
    tree = tree._replace(damping=tuple(dof.damping for dof in dofs), friction=tuple(dof.friction for dof in dofs))

    def torques(q: Vector, v: Vector) -> list[Scalar]:
        each = zip(dofs, position_indices(tree), v, strict=True)
        return [clip(motor_torque(dof, q[index], rate), -dof.effort, dof.effort) for dof, index, rate in each]

    def rate(_: Scalar, state: list[Scalar]) -> list[Scalar]:
        q, v = state[: tree.nq], state[tree.nq :]
        net = [torque - friction for torque, friction in zip(torques(q, v), joint_friction(tree, v), strict=True)]
        return configuration_rate(tree, q, v) + forward_dynamics(tree, q, v, net, loads)

    state = runge_kutta(rate, [*q, *(dof.v for dof in dofs)], dt)
    q, v = state[: tree.nq], state[tree.nq :]
    return integrate(tree, q, [0] * tree.nv), v, torques(q, v)


def _carriers_and_columns(tree: Tree, q: Vector, v: Vector, dt: Scalar) -> tuple[list[Any], list[Motion]]:
    X = world_transforms(tree, parent_transforms(tree, q))
    twists, carriers, columns = {WORLD: NO_MOTION}, [], []
    for i, body in enumerate(tree.bodies):
        own = [(k, X[i].motion_back(S)) for k, S in body.columns()]
        twists[i] = sum((S * v[k] for k, S in own), twists[body.parent])
        motion = Motion(twists[i].angular, twists[i].at_point(X[i].r))
        carriers.append([X[i].E.T, X[i].r, motion, motion.linear.norm() * dt, motion.angular.norm() * dt])
        columns += [S for _, S in own]
    return carriers, columns


def _padded(entries: list[Any], filler: Any = 0) -> list[Any]:
    return entries + [filler] * (3 - len(entries))


def _whitened(triples: Triples, whitening: Whitening, start: Vector, change: Vector) -> Iterator[list[Any]]:
    """The fields of each `Whitened`. A triple that is not full has zeros for the coordinates that it lacks."""
    for dofs in triples.dofs:
        inverse = _padded([_padded(row) for row in whitening.inverse_block(dofs)], ZERO)
        yield [_padded([start[k] for k in dofs]), _padded([start[k] + change[k] for k in dofs]), inverse]


def _couplings(triples: Triples, whitening: Whitening) -> Iterator[list[Any]]:
    for triple, dofs in enumerate(triples.dofs):
        for ancestor in triples.ancestors(triple):
            yield _padded([_padded([whitening.entry(k, j) for j in triples.dofs[ancestor]]) for k in dofs], ZERO)


def _placed_tree(tree: Tree, given: Parameters, mounted: bool) -> Tree:
    """The tree with the given inertias, regrouped, under the scene's gravity, and where the scene puts it."""
    tree = with_inertias(tree, given.links, given.drives)
    if mounted:
        mount = Transform.from_pose(
            Quaternion(Vec3(*given.mount[3:6]), given.mount[6]).matrix(), Vec3(*given.mount[:3])
        )
        bodies = (body._replace(X_tree=body.X_tree @ mount) if body.parent == WORLD else body for body in tree.bodies)
        tree = tree._replace(bodies=tuple(bodies))
    return regrouped(tree._replace(gravity=Vec3(*given.gravity)))


def _inputs(tree: Tree, loads: int, dof_entries: Vector, parameters: Vector) -> tuple[list[Any], Parameters]:
    names = list(fields_of(Dof))
    dofs = [SimpleNamespace(**dict(zip(names, dof_entries[len(names) * k :], strict=False))) for k in range(tree.nv)]
    return dofs, Parameters(*(parameters[place] for place in Parameters.sizes(tree, loads).places()))


def _audit(tree: Tree, q: Vector, dof_entries: Vector, parameters: Vector, next_q: Vector, next_v: Vector) -> Any:
    dofs, given = _inputs(tree, 0, dof_entries, parameters)
    return energy_balance(_placed_tree(tree, given, mounted=False), q, dofs, next_q, next_v, *given.dt)


def _step(tree: Tree, variant: Variant, q: Vector, dof_entries: Vector, parameters: Vector) -> Any:
    dofs, given = _inputs(tree, len(variant.loaded), dof_entries, parameters)
    loads = {link: Force.of(given.loads[6 * k : 6 * k + 6]) for k, link in enumerate(variant.loaded)}
    placed, (dt,), v = _placed_tree(tree, given, variant.mounted), given.dt, [dof.v for dof in dofs]
    if variant.smooth:
        return _smooth_step(placed, q, dofs, dt, loads)
    change, whitening = _free_step(placed, q, dofs, dt, loads)
    free, triples = [rate + gain for rate, gain in zip(v, whitening.velocity(change), strict=True)], triples_of(tree)
    factor = list(_whitened(triples, whitening, whitening.of_velocity(v), change)), list(_couplings(triples, whitening))
    return free, *factor, *(_carriers_and_columns(placed, q, free, dt) if variant.collides else ([], []))


class Skeleton:
    """A tree without its numbers that are inputs. Equal skeletons have the same kernels."""

    def __init__(self, tree: Tree) -> None:
        zeros = (0,) * tree.nv
        bodies = tuple(body._replace(inertia=NO_INERTIA, armature=0) for body in tree.bodies)
        self.tree = tree._replace(bodies=bodies, ground=NO_INERTIA, gravity=ZERO, damping=zeros, friction=zeros)
        self.digest = hashlib.sha256(repr(self.tree).encode(errors="backslashreplace")).hexdigest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skeleton) and other.digest == self.digest


class RobotKernels(NamedTuple):
    step: Kernel
    advance: Kernel  # q and a displacement to the next q
    audit: Kernel  # a solved step's `energy_balance`


def kernels_for(tree: Tree, variant: Variant) -> RobotKernels:
    skeleton = Skeleton(tree)
    return RobotKernels(_step_kernel(skeleton, variant), _advance_kernel(skeleton), _audit_kernel(skeleton))


def _reals_in(record: type) -> int:
    return single_dtype(record).itemsize // 8


@functools.lru_cache(maxsize=256)
def _step_kernel(skeleton: Skeleton, variant: Variant) -> Kernel:
    tree, triples = skeleton.tree, triples_of(skeleton.tree)
    inputs = {
        "q": tree.nq,
        "dofs": tree.nv * _reals_in(Dof),
        "parameters": sum(Parameters.sizes(tree, len(variant.loaded))),
    }
    outputs = {"q": tree.nq, "v": tree.nv, "tau": tree.nv}
    if not variant.smooth:
        outputs = {
            "v": tree.nv,
            "whitened": len(triples.dofs) * _reals_in(Whitened),
            "couplings": 9 * sum(len(triples.ancestors(triple)) for triple in range(len(triples.dofs))),
            "carriers": variant.collides * len(tree.bodies) * _reals_in(Carrier),
            "columns": variant.collides * 6 * sum(len(body.mobility.S) for body in tree.bodies),
        }
    inputs_by_shape, outputs_by_shape = ({name: (size,) for name, size in ports.items()} for ports in (inputs, outputs))
    function = Function(functools.partial(_step, tree, variant), inputs_by_shape, outputs_by_shape)
    return Kernel(function, ("step", variant, skeleton.digest))


@functools.lru_cache(maxsize=256)
def _advance_kernel(skeleton: Skeleton) -> Kernel:
    tree = skeleton.tree
    function = Function(functools.partial(integrate, tree), {"q": (tree.nq,), "dq": (tree.nv,)}, {"q": (tree.nq,)})
    return Kernel(function, ("advance", skeleton.digest))


@functools.lru_cache(maxsize=256)
def _audit_kernel(skeleton: Skeleton) -> Kernel:
    tree = skeleton.tree
    inputs = {"q": (tree.nq,), "dofs": (tree.nv * _reals_in(Dof),), "parameters": (sum(Parameters.sizes(tree, 0)),)}
    inputs |= {"next_q": (tree.nq,), "next_v": (tree.nv,)}
    return Kernel(Function(functools.partial(_audit, tree), inputs, {"balance": (2,)}), ("audit", skeleton.digest))
