"""Which shapes of a scene can collide, and how each is held."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from torsor.collision.geometry import Geometry, geometry_of, moving_partners, new_space
from torsor.collision.space import SPHERE
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Memory, Records
from torsor.compiler.notation import NONE
from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, listing, warn
from torsor.formats.convex_pieces import Role, colliding_meshes
from torsor.model import HeightField, Mesh, Plane, Shape
from torsor.model.tree import WORLD
from torsor.simulation.scene.entries import blaming
from torsor.simulation.setup import RobotSetup, Setup, Surface, bits_meet
from torsor.simulation.step.robot_tree import stepped_tree
from torsor.simulation.step.world import Attachment
from torsor.simulation.worlds.pair_rules import PairRules, Placed, can_meet, pair_rules
from torsor.spatial import quaternion_to_matrix, rpy_to_matrix

_NO_PARENT = -2

# Past any of these a scene is a heap: its moving shapes find each other in a tree, and it runs one world at a time.
_MOST_MOVING_SHAPES = 512
_MOST_LISTED_PAIRS = 8192
_MOST_ACTORS_THAT_MEET = 32


class Carried(NamedTuple):
    """A shape, in a frame that is at `position` and `rotation` on its carrier."""

    name: str  # BODY or ROBOT/LINK
    shape: Shape
    surface: Surface
    owner: int
    actor: int  # NONE if it is fixed or kinematic
    carrier: int  # NONE for the world
    parent: int  # the nearest carrier above it that has shapes
    self_collides: bool
    position: Array
    rotation: Array
    surface_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)  # in that frame


class Colliders(NamedTuple):
    """The shapes of a scene that can touch something, so a robot by itself reads no mesh. It pickles, meshes and all.

    They are in the order of a `Space`. `listed` has the place of each in the scene's own order, which users see.
    """

    held: list[Carried]
    geometry: Geometry
    listed: Records
    first_moving: int
    excluded: Records  # pairs of the colliders' `link` numbers
    rules: PairRules

    def listed_names(self) -> list[str]:
        return [self.held[index].name for index in np.argsort(self.listed)]

    def new_space(self, partners: Records | None) -> Memory:
        space = new_space(self.geometry.colliders, self.first_moving, partners, self.excluded, self.rules.filters)
        for name, table in self.geometry.terrains.items():
            space.attach(f"terrains.{name}", table)
        return space

    def has_seams(self) -> bool:
        """Whether several shapes that move as one, and are not all planes, can meet anything but a plane."""
        counts = Counter(NONE if each.actor == NONE else each.carrier for each in self.held)
        has_solid_ground = any(each.actor == NONE and not isinstance(each.shape, Plane) for each in self.held)
        if has_solid_ground and counts[NONE] > 1:
            return True
        actors = {each.actor for each in self.held} - {NONE}
        meets_solids = has_solid_ground or len(actors) > 1 or any(each.self_collides for each in self.held)
        return meets_solids and any(count > 1 for carrier, count in counts.items() if carrier != NONE)


def colliders_of(setup: Setup) -> Colliders:
    held = able_to_touch(held_shapes(setup))
    if held and setup.integrator == "rk4":
        names = listing(dict.fromkeys(each.name for each in held))
        raise TorsorError(f'the integrator "rk4" has no contact, but {names} can collide; use "impulse"')
    return arranged(held, setup)


def arranged(held: list[Carried], setup: Setup) -> Colliders:
    """Of some of a scene's shapes."""
    held = _with_meshes_decided(held, setup)
    order = np.argsort([_rank(each) for each in held], kind="stable")
    held = [held[index] for index in order]
    geometry = _placed_geometry(held) if held else geometry_of([], [])
    links = {name: number for number, name in enumerate(dict.fromkeys(each.name for each in held))}
    geometry.colliders["link"] = [links[each.name] for each in held]
    pairs = [[f"{robot.name}/{link}" for link in pair] for robot in setup.robots for pair in robot.excluded]
    excluded = np.array(
        [(links[a], links[b]) for a, b in (*pairs, *setup.excluded) if a in links and b in links], np.int64
    )
    rules = pair_rules([Placed(each.surface, each.owner, each.carrier, each.actor != NONE) for each in held], setup)
    geometry.colliders["kind"], first_moving = rules.kinds, sum(each.carrier == NONE for each in held)
    return Colliders(held, geometry, order, first_moving, excluded.reshape(-1, 2), rules)


def _with_meshes_decided(held: list[Carried], setup: Setup) -> list[Carried]:
    """Each mesh as its hull, its triangles, or the hulls of its pieces."""
    jointed, decided = {len(setup.bodies) + k for k, robot in enumerate(setup.robots) if robot.model.nv}, []
    for each in held:
        if isinstance(each.shape, Mesh):
            role: Role = "moving" if each.carrier != NONE else "robot's base" if each.owner in jointed else "fixed"
            with blaming(each.name):
                decided += [each._replace(shape=mesh) for mesh in colliding_meshes(each.shape, role, each.name)]
        else:
            decided.append(each)
    return decided


def _rank(held: Carried) -> int:
    """Planes come first, then the other fixed shapes, those of kinematic bodies, and the rest."""
    return (not isinstance(held.shape, Plane)) + (held.carrier != NONE) + (held.actor != NONE)


def held_shapes(setup: Setup) -> list[Carried]:
    shapes, free = [], 0
    rotations = quaternion_to_matrix(np.reshape([body.orientation for body in setup.bodies], (-1, 4)))
    for owner, (body, rotation) in enumerate(zip(setup.bodies, rotations, strict=True)):
        index, position, R = (NONE, body.position, rotation) if body.fixed else (free, -body.com, np.eye(3))
        actor, belt = NONE if body.kinematic else index, body.surface_velocity
        shapes += [
            Carried(body.name, shape, surface, owner, actor, index, _NO_PARENT, False, position, R, belt)
            for shape, surface in body.parts
        ]
        free += not body.fixed
    first_carriers = itertools.accumulate(
        (len(stepped_tree(robot.model).bodies) for robot in setup.robots), initial=free
    )
    for index, (robot, first_carrier) in enumerate(zip(setup.robots, first_carriers, strict=False)):
        shapes += _robot_shapes(robot, len(setup.bodies) + index, free + index, first_carrier)
    return shapes


def _robot_shapes(robot: RobotSetup, owner: int, actor: int, first_carrier: int) -> list[Carried]:
    model, tree, shapes = robot.model, stepped_tree(robot.model), []
    rules = model._description.contact_rules
    self_collides = robot.self_collision or rules is not None  # which then see to it, and spare the file's floor
    shaped = {tree.frames[link].body for link in model.frame_names if model.link(link).shapes}
    for link, (body, X) in tree.frames.items():
        position, rotation = np.array([*X.r], dtype=float), np.array(X.E.T.rows, dtype=float)
        if body == WORLD:
            mount = quaternion_to_matrix(robot.orientation)
            position, rotation, holder = robot.position + mount @ position, mount @ rotation, (NONE, NONE, _NO_PARENT)
        else:
            above = next((first_carrier + i for i in tree.ancestors(body)[1:] if i in shaped), NONE)
            if rules is not None and link in rules.geoms:  # MuJoCo passes over the parent alone, and only if that moves
                parent = tree.frames[rules.parents[link]].body if link in rules.parents else WORLD
                above = _NO_PARENT if parent == WORLD else first_carrier + parent
            holder = (actor, first_carrier + body, above)
        for shape, surface in zip(model.link(link).shapes, robot.shape_surfaces[link], strict=True):
            name = f"{robot.name}/{link}"
            if isinstance(shape, Plane | HeightField) and body != WORLD:
                warn(f"{name} moves, so its {type(shape).__name__.lower()} is left out of collision")
            else:
                shapes.append(Carried(name, shape, surface, owner, *holder, self_collides, position, rotation))
    return shapes


def able_to_touch(shapes: list[Carried]) -> list[Carried]:
    def kind(held: Carried) -> tuple[tuple[int, int], bool]:
        return held.surface.bits, held.actor != NONE

    shapes = list(itertools.compress(shapes, can_meet([held.surface.rule for held in shapes])))
    members = {(held.owner, kind(held)) for held in shapes}
    owners = Counter(each for _, each in members)
    partners = {a: [b for b in owners if bits_meet(a[0], b[0]) and (a[1] or b[1])] for a in owners}
    return [
        held
        for held in shapes
        if any(held.self_collides or owners[other] > ((held.owner, other) in members) for other in partners[kind(held)])
    ]


def _placed_geometry(shapes: list[Carried]) -> Geometry:
    geometry = geometry_of([held.shape for held in shapes], [held.name for held in shapes])
    frames = np.array([held.rotation for held in shapes])
    rotations = frames @ rpy_to_matrix([held.shape.rpy for held in shapes])
    positions = np.array([held.position for held in shapes]) + np.einsum("nij,nj->ni", rotations, geometry.origins)
    positions += np.einsum("nij,nj->ni", frames, [held.shape.xyz for held in shapes])
    colliders = geometry.colliders
    colliders["solid"]["position"], colliders["solid"]["rotation"] = positions, rotations
    for field in ("owner", "carrier", "parent", "self_collides"):
        colliders[field] = [getattr(held, field) for held in shapes]
    colliders["is_immovable"] = [held.actor == NONE for held in shapes]
    colliders["group"], colliders["mask"] = np.transpose([held.surface.bits for held in shapes])
    return geometry


def attachments_of(colliders: Colliders, world_carrier: int) -> Records:
    solids, held = colliders.geometry.colliders["solid"], colliders.held
    table: Records = np.zeros(len(held), single_dtype(Attachment))
    table["carrier"] = [world_carrier if each.carrier == NONE else each.carrier for each in held]
    table["actor"] = [each.actor for each in held]
    _, firsts, carriers = np.unique(table["carrier"], return_index=True, return_inverse=True)
    table["first_on_carrier"] = firsts[carriers]
    for index, each in enumerate(held):
        if any(each.surface_velocity):
            table["surface_velocity"][index] = each.rotation @ each.surface_velocity
    for field in ("friction", "restitution", "torsional_friction", "rolling_friction"):
        table[field] = [getattr(each.surface, field) for each in held]
    if colliders.rules.table.size:
        table["margin"] = colliders.rules.margins()
    levers = np.linalg.norm(solids["position"], axis=1) + np.where(solids["kind"] == SPHERE, 0, solids["reach"])
    table["lever"][colliders.first_moving :] = levers[colliders.first_moving :]
    return table


def has_turning_friction(colliders: Colliders) -> bool:
    if (table := colliders.rules.table).size:
        return bool(table["torsional_friction"].any() or table["rolling_friction"].any())
    return any(each.surface.torsional_friction or each.surface.rolling_friction for each in colliders.held)


def reaches(colliders: Colliders, bodies: int) -> Array:
    """How far each free body's shapes reach from its centre of mass."""
    solids, actors = colliders.geometry.colliders["solid"], np.array([held.actor for held in colliders.held], int)
    found, on_body = np.zeros(bodies), (actors != NONE) & (actors < bodies)
    np.maximum.at(found, actors[on_body], (np.linalg.norm(solids["position"], axis=1) + solids["reach"])[on_body])
    return found


def listed_partners(colliders: Colliders) -> Records | None:
    """The pairs of moving shapes that may collide, or None for a heap."""
    moving = colliders.geometry.colliders[colliders.first_moving :]
    if len(moving) > _MOST_MOVING_SHAPES:
        return None
    if len(partners := moving_partners(moving, colliders.excluded, colliders.rules.filters)) > _MOST_LISTED_PAIRS:
        return None
    groups: dict[int, set[int]] = {}
    joining = partners[~moving["is_immovable"][partners[:, 1]].astype(bool)]
    for a, b in set(map(tuple, moving["owner"][joining].tolist())):
        if b not in groups.get(a, ()):
            joined = groups.get(a, {a}) | groups.get(b, {b})
            groups |= dict.fromkeys(joined, joined)
    return partners if max(map(len, groups.values()), default=0) <= _MOST_ACTORS_THAT_MEET else None
