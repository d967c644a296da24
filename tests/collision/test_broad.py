"""The broad phase against a test of every pair."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.collision.solids import KINDS, random_shape
from torsor.collision.broad import find_pairs, prepare_space
from torsor.collision.geometry import geometry_of, moving_partners, new_space
from torsor.collision.space import CAPSULE, PLANE, Neighbours, Space
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Shared, procedure
from torsor.compiler.unit import Unit
from torsor.model.shapes import Box, Plane, Sphere


@procedure
def find(space: Shared[Space], neighbours: Neighbours) -> None:
    find_pairs(space, neighbours)


BROAD_PHASE = Unit(find, prepare_space)
STRATEGIES = pytest.mark.parametrize("is_heap", [False, True], ids=["listed", "heap"])


def colliders_at(shapes, positions):
    colliders = geometry_of(shapes, [""] * len(shapes)).colliders
    colliders["solid"]["position"], colliders["solid"]["rotation"] = positions, np.eye(3)
    colliders["owner"] = colliders["carrier"] = np.arange(len(shapes))
    colliders["group"] = colliders["mask"] = 1
    return colliders


class Scenery:
    """`moving` has the placements of the colliders from `first_moving` on, which a test may change."""

    def __init__(self, colliders, first_moving, margin, is_heap):
        self.colliders, self.first_moving, self.is_heap = colliders, first_moving, is_heap
        self.space = new_space(colliders, first_moving, None if is_heap else moving_partners(colliders[first_moving:]))
        BROAD_PHASE.build(Format()).run(prepare_space, self.space)
        self.neighbours = Memory(Neighbours)
        (placements,) = self.neighbours.new_spans("placements", len(colliders) - first_moving)
        placements["self_margin"] = np.inf
        self.moving = {name: placements[name][..., 0] for name in ("position", "rotation", "margin")}
        self.set(
            {name: colliders["solid"][name][first_moving:] for name in ("position", "rotation")} | {"margin": margin}
        )

    def set(self, placements):
        for name, values in placements.items():
            self.moving[name][...] = values

    def copy(self):
        return {name: values.copy() for name, values in self.moving.items()}

    def pairs(self):
        BROAD_PHASE.build(Format()).run(find, self.space, self.neighbours)
        return self.neighbours.items("pairs")[["a", "b"]].tolist()

    def every_pair(self):
        solids, margin = self.colliders["solid"].copy(), np.append(np.zeros(self.first_moving), self.moving["margin"])
        for name in ("position", "rotation"):
            solids[name][self.first_moving :] = self.moving[name]
        a, b, moves = self.colliders[:, None], self.colliders[None], np.arange(len(solids)) >= self.first_moving
        related = (a["carrier"] == b["carrier"]) | (a["carrier"] == b["parent"]) | (b["carrier"] == a["parent"])
        allowed = moves[:, None] & (a["group"] & b["mask"] != 0) & (b["group"] & a["mask"] != 0)
        allowed &= (a["owner"] != b["owner"]) | ((a["self_collides"] & b["self_collides"] != 0) & ~related)
        skin = solids["radius"] * (solids["kind"] <= CAPSULE)

        def extent(direction):
            return (
                np.sum(abs(direction @ solids["rotation"]) * (solids["half"] - skin[:, None]), axis=1) + skin + margin
            )

        half, position = np.transpose([extent(direction) for direction in np.eye(3)]), solids["position"]
        near = (abs(position[:, None] - position[None]) <= half[:, None] + half[None]).all(axis=2)
        for index in np.flatnonzero(solids["kind"] == PLANE):
            normal = solids["rotation"][index, :, 2]
            near[:, index] = (position - position[index]) @ normal <= extent(normal)
        for index in np.flatnonzero(moves) if not self.is_heap else ():  # a list also tries each one's own axes
            for axis in solids["rotation"][index].T:
                apart = moves & (abs((position - position[index]) @ axis) > extent(axis) + extent(axis)[index])
                near[index, apart] = near[apart, index] = False
        return [tuple(pair) for pair in np.argwhere(np.tril(allowed & near, -1)).tolist()]


def mixed_scene(rng, folder, is_heap, count=200):
    shapes = [random_shape(kind, size, rng, folder) for kind in KINDS for size in (0.05, 0.5, 1)]
    shapes = [Plane()] * 2 + [shapes[k] for k in rng.integers(len(shapes), size=count - 2)]
    shapes[5] = shapes[-5] = Box((100, 100, 0.5))
    colliders = colliders_at(shapes, rng.uniform(-3, 3, (count, 3)))
    colliders["solid"]["rotation"] = Rotation.random(count, rng).as_matrix()
    colliders["self_collides"] = rng.random(count) < 0.8
    colliders["group"], colliders["mask"] = rng.integers(1, 8, (2, count))
    colliders["owner"], colliders["carrier"], colliders["parent"] = rng.integers(6, size=(3, count))
    return Scenery(colliders, count // 5, 0.01, is_heap)


@STRATEGIES
@pytest.mark.parametrize(("speed", "share"), [(0.003, 1), (0.1, 0.05), (0.5, 1)])
def test_moving_shapes_give_the_pairs_of_their_present_poses(speed, share, is_heap, tmp_path):
    rng = np.random.default_rng(0)
    scene = mixed_scene(rng, tmp_path, is_heap)
    placements, start, first = scene.moving, scene.copy(), scene.pairs()
    assert len(first) > 200
    for _ in range(40):
        moving = rng.random(len(placements["margin"])) < share
        turns = Rotation.from_rotvec(speed * rng.normal(size=(moving.sum(), 3))).as_matrix()
        placements["position"][moving] += speed * rng.normal(size=(moving.sum(), 3))
        placements["rotation"][moving] = turns @ placements["rotation"][moving]
        placements["margin"][moving] = speed * rng.exponential(size=moving.sum()) ** 2
        assert scene.pairs() == scene.every_pair()
    scene.set(start)
    assert scene.pairs() == first == scene.every_pair()


@STRATEGIES
def test_shapes_that_are_not_finite_leave_the_other_pairs_alone(is_heap, tmp_path):
    scene = mixed_scene(np.random.default_rng(1), tmp_path, is_heap)
    start, expected, lost = scene.copy(), scene.pairs(), np.arange(len(scene.moving["margin"]))[::7]
    scene.moving["position"][lost], scene.moving["margin"][lost[::2]] = np.nan, np.nan
    assert scene.pairs() == [pair for pair in expected if not set(pair) & set(lost + scene.first_moving)]
    scene.set(start)
    assert scene.pairs() == expected


def test_a_large_grid_pairs_each_cube_with_its_neighbours():
    side = 30
    places = np.array(list(itertools.product(range(side), repeat=3)))
    a, b = np.transpose(Scenery(colliders_at([Box((1, 1, 1))] * len(places), places), 0, 0.01, is_heap=True).pairs())
    assert len(a) == ((3 * side - 2) ** 3 - side**3) // 2
    assert abs(places[a] - places[b]).max() == 1
    assert (np.diff(a * len(places) + b) > 0).all()


@STRATEGIES
def test_few_or_coincident_shapes(is_heap):
    for fixed, moving in (([], 0), ([], 1), ([Plane()] * 2, 0), ([Plane()], 1), ([], 2), ([Sphere(1)] * 20, 20)):
        shapes = fixed + [Sphere(1)] * moving
        scene = Scenery(colliders_at(shapes, np.zeros(3)), len(fixed), 0, is_heap)
        assert scene.pairs() == scene.every_pair()
        assert len(scene.pairs()) == moving * len(fixed) + moving * (moving - 1) // 2
