"""From a description to its tree: coordinates are numbered, and welded links merged into bodies."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torsor.compiler.scalar import Scalar, is_symbolic
from torsor.core.errors import ModelError
from torsor.model.parts import Description, Joint, Rotor
from torsor.model.tree import WORLD, Body, Frame, Tree
from torsor.model.values import snapped_rotation
from torsor.spatial.inertias import NO_INERTIA, Inertia
from torsor.spatial.joints import Floating, Mobility, Prismatic, Revolute, Spherical, Spinning
from torsor.spatial.plucker import NO_TRANSFORM, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import AXES, Mat3, Vec3

MOST_DEGREES_OF_FREEDOM = 1000
FLOATING_BASE = "the floating base"


class Slices(NamedTuple):
    """Where a joint's coordinates are."""

    q: slice
    v: slice


class _Rigid(Mobility):
    """A fixed joint that keeps a body of its own."""

    neutral: ClassVar[tuple[int, ...]] = ()
    S = ()

    def transform(self, q: Sequence[Scalar]) -> Transform:
        return NO_TRANSFORM


def mobilities(joint: Joint) -> list[Mobility]:
    """The motions of a joint, one after another. Only a planar joint has several: two slides, then a turn."""
    axis, label = Vec3(*joint.axis), f"joint {joint.name!r}"
    match joint.kind:
        case "revolute" | "continuous":
            return [Revolute(axis)]
        case "prismatic":
            return [Prismatic(axis)]
        case "spherical":
            return [Spherical(label)]
        case "floating":
            return [Floating(label)]
        case "planar":
            x, y, _ = _shortest_rotation_from_z(axis).T
            return [Prismatic(Vec3(*x)), Prismatic(Vec3(*y)), Revolute(axis)]
    return []


def _shortest_rotation_from_z(normal: Vec3) -> Mat3:
    """For a normal of exactly -z, the half turn about x."""
    x, y, z = normal
    if is_symbolic(z) or z >= 0:
        turn = Quaternion(AXES[2].cross(normal), 1 + z)
    else:  # 1 + z without cancellation
        turn = Quaternion(AXES[2].cross(normal), (x * x + y * y) / (1 - z)) if x or y else Quaternion(AXES[0], 0)
    return snapped_rotation(turn.matrix())


def number_coordinates(description: Description) -> tuple[dict[str, Slices], int, int]:
    """Each free joint's place in q and v, then nq and nv."""
    nq, nv = (len(Floating.neutral), len(Floating.S)) if description.floating else (0, 0)
    slices = {}
    for name in description.coordinate_order:
        parts = mobilities(description.joints[name])
        q_stop, v_stop = nq + sum(len(part.neutral) for part in parts), nv + sum(len(part.S) for part in parts)
        slices[name] = Slices(slice(nq, q_stop), slice(nv, v_stop))
        nq, nv = q_stop, v_stop
    if nv > MOST_DEGREES_OF_FREEDOM:
        raise ModelError(f"the robot has {nv:,} degrees of freedom; the limit is {MOST_DEGREES_OF_FREEDOM:,}")
    return slices, nq, nv


def assemble(description: Description, *, welded: bool = True) -> Tree:
    """Unless `welded`, the link of a fixed joint stays a body, without coordinates."""
    slices, nq, nv = number_coordinates(description)
    assembly = _Assembly(nv, welded)
    root = next(iter(description.links.values()))
    if description.floating:
        base = Body(root.name, FLOATING_BASE, WORLD, NO_TRANSFORM, Floating(FLOATING_BASE), NO_INERTIA, 0, 0)
        assembly.bodies.append(base)
    assembly.frames[root.name] = Frame(0 if description.floating else WORLD, NO_TRANSFORM)
    for joint in description.joints.values():
        assembly.add(joint, slices.get(joint.mimic or joint.name), description.rotors.get(joint.name))
    for link in description.links.values():
        assembly.weld(link._inertia, assembly.frames[link.name])
    return Tree(
        tuple(assembly.bodies),
        assembly.frames,
        assembly.ground,
        description.gravity,
        nq,
        nv,
        tuple(assembly.damping),
        tuple(assembly.friction),
        tuple(tendon._inertia_only for tendon in description.tendons.values() if tendon.armature),
    )


class _Assembly:
    def __init__(self, nv: int, welded: bool) -> None:
        self._welded = welded
        self.bodies: list[Body] = []
        self.frames: dict[str, Frame] = {}
        self.ground = NO_INERTIA
        self.damping: list[Scalar] = [0] * nv
        self.friction: list[Scalar] = [0] * nv

    def weld(self, inertia: Inertia, frame: Frame) -> None:
        if frame.X is not NO_TRANSFORM:
            inertia = inertia.back(frame.X)
        if frame.body == WORLD:
            self.ground += inertia
        else:
            body = self.bodies[frame.body]
            self.bodies[frame.body] = body._replace(inertia=body.inertia + inertia)

    def add(self, joint: Joint, slices: Slices | None, rotor: Rotor | None) -> None:
        parent, X = self.frames[joint.parent]
        X = joint._origin @ X
        mount = Frame(parent, Transform(snapped_rotation(X.E), X.r))
        if slices is None:
            if not self._welded:
                label = f"joint {joint.name!r}"
                self.bodies.append(Body(joint.child, label, mount.body, mount.X, _Rigid(), NO_INERTIA, 0, 0))
                mount = Frame(len(self.bodies) - 1, NO_TRANSFORM)
            self.frames[joint.child] = mount
            return
        self._add_bodies(joint, slices, mount)
        self.frames[joint.child] = Frame(len(self.bodies) - 1, NO_TRANSFORM)
        for k in range(slices.v.start, slices.v.stop):
            self.damping[k] += joint.damping * joint.multiplier**2
            self.friction[k] += joint.friction * abs(joint.multiplier)
        if rotor is not None:
            axis, driven = Vec3(*joint.axis), self.bodies[-1]
            spinning = driven._replace(link=None, mobility=Spinning(axis), inertia=rotor.spatial_inertia(axis))
            self.bodies.append(spinning._replace(follows=True, ratio=driven.ratio * rotor.gear_ratio, armature=0))

    def _add_bodies(self, joint: Joint, slices: Slices, mount: Frame) -> None:
        parts = mobilities(joint)
        for k, mobility in enumerate(parts):
            body = Body(
                joint.child if mobility is parts[-1] else None,
                f"joint {joint.name!r}",
                mount.body,
                mount.X,
                mobility,
                NO_INERTIA,
                slices.q.start + k,
                slices.v.start + k,
                follows=joint.mimic is not None,
                ratio=joint.multiplier,
                offset=joint.offset,
                armature=joint.armature,
            )
            self.bodies.append(body)
            mount = Frame(len(self.bodies) - 1, NO_TRANSFORM)
