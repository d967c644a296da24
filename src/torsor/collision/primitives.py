"""Closed forms for spheres, capsules, boxes and cylinders, over any scalar and without branches.

Vectors are in the world's axes unless they are called local.
"""

from torsor.collision.space import CAPSULE, CYLINDER, Solid
from torsor.collision.tolerances import NO_LENGTH, PARALLEL, TIE, UPRIGHT
from torsor.compiler.scalar import Scalar, clip, maximum, minimum, where
from torsor.spatial.vectors import AXES, ZERO, Vec3

X, Y, Z = AXES


def unit(vector: Vec3, fallback: Vec3) -> Vec3:
    length = vector.norm()
    return Vec3.where(length > NO_LENGTH, vector / maximum(length, NO_LENGTH), fallback)


def perpendicular(vector: Vec3) -> Vec3:
    return unit(vector.cross(Vec3.where(abs(vector.x) < abs(vector.y), X, Y)), Z)


def absolute(vector: Vec3) -> Vec3:
    return Vec3(*map(abs, vector))


def _side(x: Scalar) -> Scalar:
    return where(x < 0, -1, 1)


def scaled(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.x * b.x, a.y * b.y, a.z * b.z)


def axis(solid: Solid) -> Vec3:
    return Vec3(*(row[2] for row in solid.rotation))


def skin(solid: Solid) -> Scalar:
    return where(solid.kind <= CAPSULE, solid.radius, 0)


def core_half(solid: Solid) -> Vec3:
    """Half the edges of the box around the core."""
    return Vec3(*(half - skin(solid) for half in solid.half))


def furthest_point(solid: Solid, direction: Vec3) -> Vec3:
    """The point of the core that lies furthest along a direction."""
    local, half = solid.rotation.T @ direction, core_half(solid)
    corner = scaled(Vec3(*map(_side, local)), half)
    on_rim = unit(Vec3(local.x, local.y, 0), X) * solid.radius + Z * corner.z
    point: Vec3 = solid.position + solid.rotation @ Vec3.where(solid.kind == CYLINDER, on_rim, corner)
    return point


def furthest_on_ellipsoid(ellipsoid: Solid, direction: Vec3) -> Vec3:
    """It is a unit ball, stretched by its half axes."""
    on_ball = unit(scaled(ellipsoid.rotation.T @ direction, ellipsoid.half), X)
    point: Vec3 = ellipsoid.position + ellipsoid.rotation @ scaled(on_ball, ellipsoid.half)
    return point


def from_sphere(sphere: Solid, point: Vec3) -> tuple[Vec3, Scalar]:
    """The outward normal of the surface nearest to a point, and the point's distance, which is negative inside."""
    offset = point - sphere.position
    return unit(offset, Z), offset.norm() - sphere.radius


def _from_corner(excess: Vec3) -> tuple[Vec3, Scalar]:
    """The normal and distance of a point from the region where no coordinate is positive."""
    outside = Vec3(*(maximum(entry, 0) for entry in excess))
    most = maximum(maximum(excess.x, excess.y), excess.z)
    nearest_face = Vec3.where(excess.x >= most, X, Vec3.where(excess.y >= most, Y, Z))
    return unit(outside, nearest_face), where(most > 0, outside.norm(), most)


def from_box(solid: Solid, point: Vec3) -> tuple[Vec3, Scalar]:
    """As `from_sphere`, for a box. A capsule is a box of no width with a skin."""
    local = solid.rotation.T @ (point - solid.position)
    normal, distance = _from_corner(absolute(local) - core_half(solid))
    return solid.rotation @ scaled(normal, Vec3(*map(_side, local))), distance - skin(solid)


def from_cylinder(cylinder: Solid, point: Vec3) -> tuple[Vec3, Scalar]:
    """As `from_sphere`. In the plane of the point and the axis, a cylinder is a box."""
    local = cylinder.rotation.T @ (point - cylinder.position)
    radial = Vec3(local.x, local.y, 0)
    normal, distance = _from_corner(
        Vec3(radial.norm() - cylinder.radius, abs(local.z) - cylinder.half.z, -2 * cylinder.radius)
    )
    return cylinder.rotation @ (unit(radial, X) * normal.x + Z * (normal.y * _side(local.z))), distance


def between_capsules(a: Solid, b: Solid) -> tuple[Vec3, Scalar, Vec3]:
    """The normal from b to a, the gap, and the point of a's core that is nearest to b's."""
    u, v, offset = axis(a), axis(b), a.position - b.position
    half_a, half_b, across = core_half(a).z, core_half(b).z, u.cross(v)
    s = clip(v.cross(offset).dot(across) / maximum(across.dot(across), PARALLEL**2), -half_a, half_a)
    t = clip((offset + u * s).dot(v), -half_b, half_b)
    s = clip((v * t - offset).dot(u), -half_a, half_a)
    apart = offset + u * s - v * t
    common = Vec3.where(across.norm() > PARALLEL, unit(across, Z), perpendicular(u))
    normal = Vec3.where(apart.norm() > PARALLEL * a.radius, unit(apart, Z), common)
    return normal, apart.dot(normal) - a.radius - b.radius, a.position + u * s


def on_side(rod: Solid, centre: Vec3, normal: Vec3, gap: Scalar) -> Vec3:
    """The point of a rod's core that is furthest against a normal, in the cross-section at `centre`.

    In an overlap it is moved inward by the depth, so that the caps of rods that end together are not nearer to it.
    """
    along, limit = axis(rod), maximum(core_half(rod).z + minimum(gap, 0), 0)
    spoke = unit(along.cross(along.cross(normal)), ZERO) * (rod.radius - skin(rod))
    point: Vec3 = rod.position + along * clip(along.dot(centre - rod.position), -limit, limit) + spoke
    return point


def between_boxes(a: Solid, b: Solid, tie: Scalar) -> tuple[Vec3, Scalar]:
    """Of the fifteen separating axes, the one with the widest gap, from b to a, and that gap.

    It is the depth of boxes that overlap, and at most the distance of others. A later axis must be wider by `tie`.
    """
    R_BA = b.rotation.T @ a.rotation
    offset = b.rotation.T @ (a.position - b.position)
    edges = [Vec3(*column) for column in R_BA.T]

    def gap_along(direction: Vec3, of_a: Vec3) -> Scalar:
        return abs(offset.dot(direction)) - absolute(direction).dot(b.half) - absolute(of_a).dot(a.half)

    axes = [(face, gap_along(face, R_BA.T @ face)) for face in AXES]
    axes += [(edge, gap_along(edge, own)) for edge, own in zip(edges, AXES, strict=True)]
    for edge, own in zip(edges, AXES, strict=True):
        for across in map(edge.cross, AXES):
            sine = across.norm()
            gap = gap_along(across, scaled(R_BA.T @ across, Vec3(1, 1, 1) - own)) / maximum(sine, PARALLEL)
            axes.append((across, where(sine > PARALLEL, gap, axes[0][1])))
    normal, widest = axes[0]
    for direction, gap in axes[1:]:
        wider = gap > widest + tie
        normal, widest = Vec3.where(wider, direction, normal), where(wider, gap, widest)
    return b.rotation @ (unit(normal, Z) * _side(offset.dot(normal))), widest


def box_face(box: Solid, direction: Vec3) -> tuple[Vec3, tuple[tuple[Vec3, Scalar], ...]]:
    """The normal of the face most turned to a direction, and its corners, anticlockwise, each with its number."""
    local = box.rotation.T @ direction
    x, y, z = absolute(local)
    is_z, is_y = z * (1 + TIE) >= maximum(x, y), y * (1 + TIE) >= x
    w, u, v = (Vec3.where(is_z, AXES[k - 1], Vec3.where(is_y, AXES[k - 2], AXES[k])) for k in range(3))
    side = _side(local.dot(w))
    w, v = w * side, v * side
    centre, along, across = (box.rotation @ scaled(each, box.half) for each in (w, u, v))
    corners = tuple(
        (box.position + centre + along * i + across * j, ((w + u * i + v * j).dot(Vec3(1, 2, 4)) + 7) / 2)
        for i, j in ((1, 1), (-1, 1), (-1, -1), (1, -1))
    )
    return box.rotation @ w, corners


def cylinder_cap(cylinder: Solid, direction: Vec3) -> tuple[Scalar, Vec3, Vec3]:
    """The side (±1) of the cap that is turned to a direction, its normal, and the radius to its furthest point."""
    local = cylinder.rotation.T @ direction
    lean, side = Vec3(local.x, local.y, 0), _side(local.z)
    spoke = Vec3.where(lean.norm() > UPRIGHT, unit(lean, ZERO), X)
    return side, axis(cylinder) * side, cylinder.rotation @ spoke * cylinder.radius
