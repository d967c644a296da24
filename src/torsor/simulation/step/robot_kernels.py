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
from torsor.compiler.scalar import Scalar
from torsor.dynamics.centroidal import center_of_mass
from torsor.dynamics.factor import Whitening
from torsor.dynamics.frames import Loads
from torsor.dynamics.joint_space import integrate
from torsor.dynamics.kinematics import Vector, parent_transforms, world_transforms
from torsor.dynamics.regrouping import regrouped
from torsor.model.tree import WORLD, Frame, Tree
from torsor.simulation.step.drive_layout import DriveLayout
from torsor.simulation.step.energy import energy_balance
from torsor.simulation.step.free_step import free_step
from torsor.simulation.step.motors import Drivetrain, revised
from torsor.simulation.step.robot_tree import (
    Triples,
    drive_inertias,
    link_inertias,
    triples_of,
    with_inertias,
)
from torsor.simulation.step.smooth_step import smooth_step
from torsor.simulation.step.world import ActuatorResult, ActuatorState, Carrier, Dof, Whitened
from torsor.spatial.inertias import NO_INERTIA
from torsor.spatial.plucker import NO_MOTION, Force, Motion, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import ZERO, Vec3

# Of a step kernel for one world. Compiling so many takes half a minute, which is 150 steps of interpreting them.
_MOST_NODES = 400_000


class Parameters(NamedTuple):
    """A robot's part of `World.parameters`, in order. The same tuple holds the parts' sizes, places or entries."""

    dt: Any
    gravity: Any
    mount: Any  # position and quaternion of a fixed root
    links: Any  # `link_inertias`
    drives: Any  # `drive_inertias`
    forces: Any  # `DriveLayout.numbers`
    loads: Any  # (moment, force) for each loaded link

    @staticmethod
    def sizes(tree: Tree, forces: int, loads: int) -> Parameters:
        return Parameters(1, 3, 7, len(link_inertias(tree)), len(drive_inertias(tree)), forces, 6 * loads)

    def places(self, start: int = 0) -> Parameters:
        """From the sizes."""
        return Parameters(*itertools.starmap(slice, itertools.pairwise(itertools.accumulate(self, initial=start))))


class Variant(NamedTuple):
    """What a step kernel depends on, beside the tree."""

    smooth: bool  # Runge-Kutta
    mounted: bool
    collides: bool
    loaded: tuple[str, ...]  # the links that forces are applied to
    layout: DriveLayout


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
        frames = {name: Frame(body, X @ mount if body == WORLD else X) for name, (body, X) in tree.frames.items()}
        tree = tree._replace(bodies=tuple(bodies), frames=frames)
    return regrouped(tree._replace(gravity=Vec3(*given.gravity)))


def _records(record: type, entries: Vector) -> list[Any]:
    names = list(fields_of(record))
    starts = range(0, len(entries), len(names))
    return [SimpleNamespace(**dict(zip(names, entries[start:], strict=False))) for start in starts]


def _split(parameters: Vector, sizes: Parameters) -> Parameters:
    return Parameters(*(parameters[place] for place in sizes.places()))


def _audit(
    tree: Tree, balance: Any, mounted: bool, q: Vector, dofs: Vector, parameters: Vector, next_q: Vector, next_v: Vector
) -> Any:
    given = _split(parameters, Parameters.sizes(tree, 0, 0))
    return balance(_placed_tree(tree, given, mounted), q, _records(Dof, dofs), next_q, next_v, *given.dt)


def _centre(tree: Tree, q: Vector, displacement: Vector, parameters: Vector) -> Vec3:
    given = _split(parameters, Parameters.sizes(tree, 0, 0))
    return center_of_mass(with_inertias(tree, given.links, given.drives), integrate(tree, q, displacement))


def _step_inputs(
    tree: Tree, variant: Variant, dofs: Vector, parameters: Vector, actuators: Vector
) -> tuple[Tree, Drivetrain, Scalar, Loads]:
    given = _split(parameters, Parameters.sizes(tree, len(variant.layout.numbers), len(variant.loaded)))
    loads = {link: Force.of(given.loads[6 * k : 6 * k + 6]) for k, link in enumerate(variant.loaded)}
    drivetrain = variant.layout.drivetrain(given.forces, _records(Dof, dofs), _records(ActuatorState, actuators))
    return _placed_tree(tree, given, variant.mounted), drivetrain, given.dt[0], loads


def _smooth_step(tree: Tree, variant: Variant, q: Vector, *inputs: Vector) -> Any:
    placed, drivetrain, dt, loads = _step_inputs(tree, variant, *inputs)
    return smooth_step(placed, q, drivetrain, dt, loads)


def _step(tree: Tree, variant: Variant, q: Vector, *inputs: Vector) -> Any:
    placed, drivetrain, dt, loads = _step_inputs(tree, variant, *inputs[:-1])
    change, whitening, motors, sums = free_step(placed, q, drivetrain, inputs[-1], dt, loads)
    v, triples = [dof.v for dof in drivetrain.dofs], triples_of(tree, variant.layout.coupled)
    free = [rate + gain for rate, gain in zip(v, whitening.velocity(change), strict=True)]
    factor = list(_whitened(triples, whitening, whitening.of_velocity(v), change)), list(_couplings(triples, whitening))
    carriers = _carriers_and_columns(placed, q, free, dt) if variant.collides else ([], [])
    return variant.layout.packed(motors, sums), free, *factor, *carriers


def _revise(
    tree: Tree, layout: DriveLayout, dofs: Vector, parameters: Vector, laws: Vector, next_v: Vector, release: Vector
) -> Any:
    given = _split(parameters, Parameters.sizes(tree, len(layout.numbers), 0))
    drivetrain = layout.drivetrain(given.forces, _records(Dof, dofs), ())
    *results, was_wrong = revised(*layout.unpacked(laws), drivetrain, next_v, release[0] != 0)
    return *results, [was_wrong]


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
    centre: Kernel | None  # of a floating robot: its centre of mass after a displacement
    revise: Kernel  # and its motors' `Revision`


def kernels_for(tree: Tree, variant: Variant, floating: bool = False) -> RobotKernels:
    skeleton = Skeleton(tree)
    step, revise = _step_kernel(skeleton, variant), _revise_kernel(skeleton, variant.layout)
    return RobotKernels(
        step, _advance_kernel(skeleton), audit_kernel(skeleton), _centre_kernel(skeleton) if floating else None, revise
    )


def _reals_in(record: type) -> int:
    return single_dtype(record).itemsize // 8


def _function(body: Any, inputs: dict[str, int], outputs: dict[str, int]) -> Function:
    """From the sizes of its ports."""
    input_shapes, output_shapes = ({name: (size,) for name, size in ports.items()} for ports in (inputs, outputs))
    return Function(body, input_shapes, output_shapes)


@functools.lru_cache(maxsize=256)
def _step_kernel(skeleton: Skeleton, variant: Variant) -> Kernel:
    tree, layout = skeleton.tree, variant.layout
    triples, actuators = triples_of(tree, layout.coupled), layout.actuator_count
    inputs = {
        "q": tree.nq,
        "dofs": tree.nv * _reals_in(Dof),
        "parameters": sum(Parameters.sizes(tree, len(layout.numbers), len(variant.loaded))),
        "actuators": actuators * _reals_in(ActuatorState),
    }
    outputs = {"q": tree.nq, "v": tree.nv, "tau": tree.nv, "actuators": actuators * _reals_in(ActuatorResult)}
    outputs["instability"] = 1
    if not variant.smooth:
        inputs["saturations"] = tree.nv + actuators
        outputs = {
            "laws": layout.law_count,
            "v": tree.nv,
            "whitened": len(triples.dofs) * _reals_in(Whitened),
            "couplings": 9 * sum(len(triples.ancestors(triple)) for triple in range(len(triples.dofs))),
            "carriers": variant.collides * len(tree.bodies) * _reals_in(Carrier),
            "columns": variant.collides * 6 * sum(len(body.mobility.S) for body in tree.bodies),
        }
    body = functools.partial(_smooth_step if variant.smooth else _step, tree, variant)
    return Kernel(_function(body, inputs, outputs), ("step", variant, skeleton.digest), lone_budget=_MOST_NODES)


@functools.lru_cache(maxsize=256)
def _revise_kernel(skeleton: Skeleton, layout: DriveLayout) -> Kernel:
    tree, actuators = skeleton.tree, layout.actuator_count
    inputs = {"dofs": tree.nv * _reals_in(Dof), "parameters": sum(Parameters.sizes(tree, len(layout.numbers), 0))}
    inputs |= {"laws": layout.law_count, "next_v": tree.nv, "may_release": 1}
    outputs = {"tau": tree.nv, "actuators": actuators * _reals_in(ActuatorResult)}
    outputs |= {"saturations": tree.nv + actuators, "was_wrong": 1}
    body = functools.partial(_revise, tree, layout)
    return Kernel(_function(body, inputs, outputs), ("revise", layout, skeleton.digest))


@functools.lru_cache(maxsize=256)
def _advance_kernel(skeleton: Skeleton) -> Kernel:
    tree = skeleton.tree
    function = Function(functools.partial(integrate, tree), {"q": (tree.nq,), "dq": (tree.nv,)}, {"q": (tree.nq,)})
    return Kernel(function, ("advance", skeleton.digest))


@functools.lru_cache(maxsize=256)
def audit_kernel(skeleton: Skeleton, balance: Any = energy_balance, mounted: bool = False) -> Kernel:
    """`balance` has the arguments and results of `energy_balance`."""
    tree = skeleton.tree
    inputs = {"q": (tree.nq,), "dofs": (tree.nv * _reals_in(Dof),), "parameters": (sum(Parameters.sizes(tree, 0, 0)),)}
    inputs |= {"next_q": (tree.nq,), "next_v": (tree.nv,)}
    function = Function(functools.partial(_audit, tree, balance, mounted), inputs, {"balance": (2,)})
    return Kernel(function, (balance.__name__, mounted, skeleton.digest))


@functools.lru_cache(maxsize=256)
def _centre_kernel(skeleton: Skeleton) -> Kernel:
    tree = skeleton.tree
    inputs = {"q": tree.nq, "dq": tree.nv, "parameters": sum(Parameters.sizes(tree, 0, 0))}
    return Kernel(_function(functools.partial(_centre, tree), inputs, {"centre": 3}), ("centre", skeleton.digest))
