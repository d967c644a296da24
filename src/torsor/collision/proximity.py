"""Whether shapes overlap, and which are nearest, for many poses of a scene: the step's broad and narrow phase."""

import math

from torsor.collision.broad import find_pairs
from torsor.collision.narrow import Pose, touch
from torsor.collision.space import Indices, Neighbours, Pair, Placement, Query, Space, is_terrain
from torsor.collision.terrain import begin_search, end_search, find_nearest_triangle
from torsor.compiler.notation import NONE, Buffer, Record, Shared, Span, call_entry, inline, procedure
from torsor.spatial.vectors import ZERO, Mat3, Vec3

_WIDENING = 3  # of the margin, each time that no pair is found within it


class CarrierPose(Record):
    position: Vec3
    axes: Mat3  # a row for each, in the world


class Poses(Record):
    """Rows of `stride` carriers."""

    carriers: Span[CarrierPose]
    stride: int
    rows: int


class Nearest(Record):
    """A pair of colliders, and the middle of its least gap. The normal is from b to a."""

    a: int
    b: int
    gap: float
    position: Vec3
    normal: Vec3


class Survey(Record):
    poses: Poses
    nearest: Span[Nearest]  # for each row
    first_margin: float  # of the search for the nearest pair. With zero it ends at the first overlap, or finds nothing
    fixed_reach: float  # the radius of a ball about the origin that holds all fixed shapes, and a point of each plane
    overlaps: Buffer[Nearest]
    terrain_entry: int  # the address of `measure_to_terrain`, if there is a terrain
    pair: Indices  # what that is to measure
    margin: float


@inline
def place_colliders(space: Space, poses: Poses, row: int, placements: Span[Placement]) -> None:
    for index, placement in enumerate(placements):
        collider = space.colliders[space.first_moving + index]
        carrier = poses.carriers[row * poses.stride + collider.carrier]
        placement.position = carrier.position + carrier.axes.T @ collider.solid.position
        placement.rotation = carrier.axes.T @ collider.solid.rotation


@inline
def _pose_of(space: Space, neighbours: Neighbours, collider: int) -> Pose:
    if collider < space.first_moving:
        return space.colliders[collider].solid.position, space.colliders[collider].solid.rotation
    placement = neighbours.placements[collider - space.first_moving]
    return placement.position, placement.rotation


@inline
def _forget(nearest: Nearest) -> None:
    nearest.a, nearest.b, nearest.gap, nearest.position, nearest.normal = NONE, NONE, math.inf, ZERO, ZERO


@procedure
def measure_to_terrain(
    space: Shared[Space], neighbours: Neighbours, query: Shared[Query], survey: Shared[Survey]
) -> None:
    """Like `touch`, but with only the nearest point."""
    a, terrain, at = (
        space.colliders[survey.pair.a],
        space.colliders[survey.pair.b].solid,
        survey.pair.a - space.first_moving,
    )
    position, rotation = neighbours.placements[at].position, neighbours.placements[at].rotation
    begin_search(query, a.solid, (position, rotation), a.inner_ball.position, terrain, survey.margin)
    find_nearest_triangle(space.terrains, query)
    end_search(query, terrain, position)


@procedure
def _keep_nearer(
    space: Space, neighbours: Neighbours, query: Query, survey: Survey, pair: Pair, margin: float, nearest: Nearest
) -> None:
    at_a, at_b = _pose_of(space, neighbours, pair.a), _pose_of(space, neighbours, pair.b)
    if is_terrain(space.colliders[pair.b].solid):
        survey.pair.a, survey.pair.b, survey.margin = pair.a, pair.b, margin
        call_entry(survey.terrain_entry, space, neighbours, query, survey)
    else:
        touch(query, pair, space.colliders[pair.a].solid, at_a, space.colliders[pair.b].solid, at_b, margin)
    for point in query.points:
        if point.gap < nearest.gap:
            nearest.a, nearest.b, nearest.gap = pair.a, pair.b, point.gap
            nearest.position, nearest.normal = point.position, point.normal


@procedure
def _find_pairs_within(space: Space, neighbours: Neighbours, margin: float) -> None:
    for placement in neighbours.placements:
        placement.margin = placement.self_margin = margin
    find_pairs(space, neighbours)


@inline
def _widest_gap(space: Space, neighbours: Neighbours, fixed_reach: float) -> float:
    """No two shapes are further apart."""
    reach = fixed_reach
    for index, placement in enumerate(neighbours.placements):
        reach = max(reach, placement.position.norm() + space.colliders[space.first_moving + index].solid.reach)
    return 2 * reach


@procedure
def find_nearest(space: Shared[Space], neighbours: Neighbours, query: Shared[Query], survey: Shared[Survey]) -> None:
    """The margin widens until a pair is within it. From then on, only what is nearer than the best so far counts."""
    query.only_sign = survey.first_margin == 0
    for row, nearest in enumerate(survey.nearest):
        place_colliders(space, survey.poses, row, neighbours.placements)
        _forget(nearest)
        margin = survey.first_margin
        while True:
            _find_pairs_within(space, neighbours, margin)
            for pair in neighbours.pairs:
                _keep_nearer(space, neighbours, query, survey, pair, max(min(margin, nearest.gap), 0.0), nearest)
                if margin == 0 and nearest.gap < 0:
                    break
            if nearest.a != NONE or not 0 < margin < _widest_gap(space, neighbours, survey.fixed_reach):
                break
            margin *= _WIDENING


@procedure
def find_overlaps(space: Shared[Space], neighbours: Neighbours, query: Shared[Query], survey: Shared[Survey]) -> None:
    """Of the first row: every pair whose boxes overlap, with its gap if that is not positive."""
    place_colliders(space, survey.poses, 0, neighbours.placements)
    _find_pairs_within(space, neighbours, 0.0)
    survey.overlaps.clear()
    query.only_sign = False
    for pair in neighbours.pairs:
        overlap = survey.overlaps.push()
        _forget(overlap)
        _keep_nearer(space, neighbours, query, survey, pair, 0.0, overlap)
