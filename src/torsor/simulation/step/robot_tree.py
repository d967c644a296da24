"""A robot as the step sees it: its tree of bodies, its inertial parameters, and its triples of coordinates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torsor.compiler.notation import NONE
from torsor.compiler.scalar import Scalar
from torsor.model import Model
from torsor.model.tree import WORLD, Body, Frame, Tree
from torsor.spatial.inertias import NO_INERTIA, PARAMETER_NAMES, Inertia
from torsor.spatial.joints import Floating, Prismatic, Spherical
from torsor.spatial.plucker import NO_TRANSFORM
from torsor.spatial.vectors import AXES


def free_roots(model: Model) -> list[Body]:
    """A floating base; and the floating joints on the world, unless their entries of v are controls."""
    has_joint_controls = model._description.contact_rules is None and not model.actuator_names
    bodies = model._numeric_tree.bodies[: int(model.floating) if has_joint_controls else None]
    return [body for body in bodies if body.parent == WORLD and isinstance(body.mobility, Floating)]


def stepped_tree(model: Model) -> Tree:
    """The model's tree, with each free root as three slides and a ball joint, so that its linear v is in world axes.

    In the root's own axes it would turn during a step, and contacts at the start would hold it in the wrong direction.
    """
    tree, roots = model._numeric_tree, {body.v_index for body in free_roots(model)}
    if not roots:
        return tree
    bodies: list[Body] = []
    places = {WORLD: WORLD}
    for index, body in enumerate(tree.bodies):
        body = body._replace(parent=places[body.parent])
        if body.v_index in roots:
            for k, axis in enumerate(AXES):
                slide = body._replace(link=None, inertia=NO_INERTIA, mobility=Prismatic(axis))
                bodies.append(slide._replace(q_index=body.q_index + k, v_index=body.v_index + 3 + k))
                body = body._replace(parent=len(bodies) - 1, X_tree=NO_TRANSFORM)
            body = body._replace(mobility=Spherical(body.label), q_index=body.q_index + 3)
        places[index] = len(bodies)
        bodies.append(body)
    frames = {name: Frame(places[body], X) for name, (body, X) in tree.frames.items()}
    return tree._replace(bodies=tuple(bodies), frames=frames)


def position_indices(tree: Tree) -> list[int]:
    """For each entry of v, its entry of q. Joints with a quaternion have no PD and no limits, so theirs is not used."""
    indices = [0] * tree.nv
    for body in tree.bodies:
        indices[body.v_slice] = [body.q_index] * len(body.mobility.S)
    return indices


def link_inertias(tree: Tree) -> list[Scalar]:
    """The ten parameters of each body that has links."""
    return [entry for body in tree.bodies if body.link is not None for entry in body.inertia.parameters()]


def drive_inertias(tree: Tree) -> list[Scalar]:
    """Each body's armature, and then the ten parameters of each rotor."""
    rotors = [entry for body in tree.bodies if body.is_rotor for entry in body.inertia.parameters()]
    return [*(body.armature for body in tree.bodies), *rotors]


def with_inertias(tree: Tree, of_links: Sequence[Scalar], of_drives: Sequence[Scalar]) -> Tree:
    """The same tree with other `link_inertias` and `drive_inertias`, which may be traced."""
    links, rotors = iter(of_links), iter(of_drives[len(tree.bodies) :])

    def changed(body: Body, armature: Scalar) -> Body:
        if body.link is None and not body.is_rotor:
            return body._replace(armature=armature)
        source = rotors if body.is_rotor else links
        return body._replace(
            inertia=Inertia.from_parameters([next(source) for _ in PARAMETER_NAMES]), armature=armature
        )

    return tree._replace(bodies=tuple(map(changed, tree.bodies, of_drives)))


class Triples(NamedTuple):
    """A robot's entries of v in groups of at most three, in the order of elimination from the root outward.

    Two triples are coupled in M's factor only if one is an ancestor of the other.
    """

    dofs: list[list[int]]
    parents: list[int]
    last_of_body: list[int]  # the triple that, with its ancestors, holds each body's Jacobian

    def ancestors(self, triple: int) -> list[int]:
        """Nearest first."""
        found = []
        while (triple := self.parents[triple]) != NONE:
            found.append(triple)
        return found


def triples_of(tree: Tree, tied: Iterable[Iterable[int]] = ()) -> Triples:
    """A joint begins a new triple unless its parent is in the present one, so no triple ties two limbs together.

    `tied` has sets of entries of v that are coupled by more than their inertia, such as by a tendon.
    """
    dofs: list[list[int]] = []
    triple_of: dict[int, int] = {}
    for body in (body for body in tree.bodies if not body.follows):
        above = NONE if body.parent == WORLD else tree.bodies[body.parent].v_slice.stop - 1
        for k in range(tree.nv)[body.v_slice]:
            if not dofs or len(dofs[-1]) == 3 or above not in dofs[-1]:
                dofs.append([])
            dofs[-1].append(k)
            triple_of[k], above = len(dofs) - 1, k

    # The triples that move one body are all coupled in M. Eliminating the last couples the rest with each other.
    moving: dict[int, frozenset[int]] = {WORLD: frozenset()}
    coupled = [set[int]() for _ in dofs]
    for i, body in enumerate(tree.bodies):
        moving[i] = moving[body.parent] | {triple_of[k] for k in range(tree.nv)[body.v_slice]}
        coupled[max(moving[i])] |= moving[i]
    for group in filter(None, ({triple_of[k] for k in entries} for entries in tied)):
        coupled[max(group)] |= group
    parents = [NONE] * len(dofs)
    for triple in reversed(range(len(dofs))):
        if earlier := coupled[triple] - {triple}:
            parents[triple] = max(earlier)
            coupled[max(earlier)] |= earlier
    return Triples(dofs, parents, [max(moving[i]) for i in range(len(tree.bodies))])
