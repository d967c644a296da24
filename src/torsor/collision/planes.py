"""Primitives against a plane, over any scalar and without branches.

Each function takes a solid, the plane's normal, and its offset (the plane is normal · x = offset). It gives a fixed
number of points, the deepest among them, however far they are: the position, gap and feature of a `ManifoldPoint`.
"""

from torsor.collision.primitives import axis, box_face, cylinder_cap
from torsor.collision.space import Solid
from torsor.compiler.scalar import Scalar, where
from torsor.spatial.vectors import Vec3

PlanePoint = tuple[Vec3, Scalar, Scalar]


def ball_on_plane(centre: Vec3, radius: Scalar, normal: Vec3, offset: Scalar, feature: Scalar) -> PlanePoint:
    gap = normal.dot(centre) - offset - radius
    return centre - normal * (radius + gap / 2), gap, feature


def sphere_on_plane(sphere: Solid, normal: Vec3, offset: Scalar) -> tuple[PlanePoint, ...]:
    return (ball_on_plane(sphere.position, sphere.radius, normal, offset, 0),)


def capsule_on_plane(capsule: Solid, normal: Vec3, offset: Scalar) -> tuple[PlanePoint, ...]:
    along = axis(capsule) * (capsule.half.z - capsule.radius)
    ends = (capsule.position - along, capsule.position + along)
    return tuple(ball_on_plane(end, capsule.radius, normal, offset, number) for number, end in enumerate(ends))


def box_on_plane(box: Solid, normal: Vec3, offset: Scalar) -> tuple[PlanePoint, ...]:
    """The corners of the face that is most turned to the plane."""
    _, corners = box_face(box, -normal)
    return tuple(ball_on_plane(corner, 0, normal, offset, number) for corner, number in corners)


def cylinder_on_plane(cylinder: Solid, normal: Vec3, offset: Scalar) -> tuple[PlanePoint, ...]:
    """A square on the lower rim with a corner at its lowest point.

    A cylinder that lies more than it stands has the lowest point of the other rim in place of the opposite corner.
    """
    side, outward, spoke = cylinder_cap(cylinder, -normal)
    along, across = outward * cylinder.half.z, outward.cross(spoke)
    centre, first = cylinder.position + along, 2 + 2 * side
    stands = 2 * outward.dot(normal) * outward.dot(normal) > 1
    points = (
        (centre + spoke, first),
        (centre + across, first + 1),
        (Vec3.where(stands, centre - spoke, cylinder.position - along + spoke), where(stands, first + 2, 4 - first)),
        (centre - across, first + 3),
    )
    return tuple(ball_on_plane(point, 0, normal, offset, number) for point, number in points)
