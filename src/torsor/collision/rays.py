"""The first shape that each ray meets. A lane is a ray, and the lanes walk the tree of fixed shapes together."""

import math

from torsor.collision.bounds import ONES, bounds_of
from torsor.collision.chords import (
    WHOLE_LINE,
    Chord,
    common,
    crosses,
    slopes_of,
    through_box,
    through_capsule,
    through_cylinder,
    through_ellipsoid,
    through_half_space,
    through_sphere,
)
from torsor.collision.primitives import Z, absolute, unit
from torsor.collision.proximity import Poses, place_colliders
from torsor.collision.space import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    HULL,
    PLANE,
    SPHERE,
    Bounds,
    HullFace,
    Indices,
    Placement,
    Solid,
    Space,
    is_terrain,
)
from torsor.collision.terrain_rays import meet_terrain
from torsor.collision.tolerances import NO_LENGTH
from torsor.compiler.notation import Record, Shared, Span, inline, lane_by_lane, lowest, procedure
from torsor.compiler.scalar import Scalar, Truth
from torsor.spatial.vectors import ZERO, Mat3, Vec3

_FEW_LEAVES = 8  # are tried one by one, which is quicker than descending: no test then waits for another


class Vectors(Record):
    """One for each ray of each row. A stride of zero repeats them."""

    items: Span[Vec3]
    row_stride: int
    ray_stride: int


class Casting(Record):
    """Some of the rays of some rows."""

    faces: Span[HullFace]
    face_ranges: Span[Indices]  # for each collider
    lanes: int
    poses: Poses
    first_row: int  # the one that the poses begin with
    rays: int  # in a row
    first_ray: int
    end_ray: int
    origins: Vectors
    directions: Vectors
    distances: Span[float]  # NaN for a ray that is not finite or has no direction
    normals: Span[Vec3]


class Ray(Record):
    lane: int
    origin: Vec3
    direction: Vec3
    distance: float  # to the nearest shape so far
    normal: Vec3
    sees_inside: bool  # whether, from within a shape, it ends where it leaves that and not at once
    placements: Span[Placement]


@inline
def chord_of_primitive(solid: Solid, origin: Vec3, direction: Vec3) -> Chord:
    if solid.kind == BOX:
        return through_box(origin, direction, solid.half)
    if solid.kind == PLANE:
        return through_half_space(origin, direction, Z, 0)
    if solid.kind == SPHERE:
        return through_sphere(origin, direction, solid.radius)
    if solid.kind == CYLINDER:
        return through_cylinder(origin, direction, solid.radius, solid.half.z)
    if solid.kind == ELLIPSOID:
        return through_ellipsoid(origin, direction, solid.half)
    return through_capsule(origin, direction, solid.radius, solid.half.z - solid.radius)


@inline
def _chord_of(space: Space, casting: Casting, collider: int, origin: Vec3, direction: Vec3) -> Chord:
    if space.colliders[collider].solid.kind != HULL:
        return chord_of_primitive(space.colliders[collider].solid, origin, direction)
    chord, faces = (WHOLE_LINE[0], WHOLE_LINE[1], Z * 1.0), casting.face_ranges[collider]
    for face in casting.faces[faces.a : faces.b]:
        chord = common(chord, through_half_space(origin, direction, face.normal, face.offset))
        if chord[0] > chord[1]:
            break
    return chord


@procedure
def _meet(space: Space, casting: Casting, ray: Ray, collider: Shared[int], position: Vec3, rotation: Mat3) -> None:
    origin, direction = rotation.T @ (ray.origin - position), rotation.T @ ray.direction
    enters, leaves, normal = _chord_of(space, casting, collider, origin, direction)
    distance = leaves if ray.sees_inside & (enters < 0) else max(enters, 0.0)
    if enters <= leaves and leaves > 0 and distance < ray.distance:
        ray.distance, ray.normal = distance, Vec3.where(enters < 0, -ray.direction, rotation @ normal)


@inline
def _meet_fixed(space: Space, casting: Casting, ray: Ray, collider: int) -> None:
    solid = space.colliders[collider].solid
    if is_terrain(solid):
        origin, direction = solid.rotation.T @ (ray.origin - solid.position), solid.rotation.T @ ray.direction
        distance, normal = meet_terrain(space.terrains, solid, origin, direction, ray.distance)
        if distance < ray.distance:
            ray.distance, ray.normal = distance, solid.rotation @ normal
    else:
        _meet(space, casting, ray, collider, solid.position, solid.rotation)


def _crosses(bounds: Bounds, slopes: tuple[Vec3, Vec3, Vec3], distance: Scalar) -> Truth:
    return crosses(bounds.low, bounds.high, slopes, distance)


@inline
def cast(space: Space, casting: Casting, ray: Ray) -> None:
    """Shorten the ray to the first shape that it meets."""
    for plane in range(space.planes):
        _meet_fixed(space, casting, ray, plane)
    slopes, tree, index = slopes_of(ray.origin, ray.direction), space.fixed, 0
    while index < len(tree.nodes):
        node = tree.nodes[index]
        is_crossed = _crosses(node.bounds, slopes, ray.distance)
        if node.count > _FEW_LEAVES:
            index = lowest(index + 1 if is_crossed else index + 2 * node.count - 1)
        else:
            if is_crossed:
                for leaf in tree.leaves[node.first : node.first + node.count]:
                    if _crosses(tree.boxes[leaf], slopes, ray.distance):
                        _meet_fixed(space, casting, ray, space.planes + leaf)
            index += 2 * node.count - 1
    for moving, at in enumerate(ray.placements):
        if _crosses(at.bounds, slopes, ray.distance):
            _meet(space, casting, ray, space.first_moving + moving, at.position, at.rotation)


@inline
def _vector(vectors: Vectors, row: int, index: int) -> Vec3:
    return vectors.items[row * vectors.row_stride + index * vectors.ray_stride]


@lane_by_lane
def _load(casting: Casting, ray: Ray, row: int, first: int) -> None:
    """Lanes past the end repeat the last ray."""
    index = min(first + ray.lane, casting.end_ray - 1)
    ray.origin, ray.direction = _vector(casting.origins, row, index), _vector(casting.directions, row, index)


@lane_by_lane
def _store(casting: Casting, ray: Ray, row: int, first: int) -> None:
    index = row * casting.rays + min(first + ray.lane, casting.end_ray - 1)
    casting.distances[index], casting.normals[index] = ray.distance, ray.normal


@procedure
def cast_rays(space: Shared[Space], casting: Shared[Casting], ray: Ray) -> None:
    for row in range(casting.poses.rows):
        place_colliders(space, casting.poses, row, ray.placements)
        for moving, at in enumerate(ray.placements):
            solid = space.colliders[space.first_moving + moving].solid
            at.bounds.low, at.bounds.high = bounds_of(solid, at.position, at.rotation, 0)
        first = casting.first_ray
        while first < casting.end_ray:
            _load(casting, ray, casting.first_row + row, first)
            length = ray.direction.norm()
            is_ray = length > NO_LENGTH and absolute(ray.origin).dot(ONES) + length < math.inf
            ray.direction, ray.distance, ray.normal = ray.direction * (1 / length), math.inf, ZERO
            cast(space, casting, ray)
            ray.distance, ray.normal = ray.distance if is_ray else math.nan, unit(ray.normal, ZERO)
            _store(casting, ray, casting.first_row + row, first)
            first += casting.lanes
