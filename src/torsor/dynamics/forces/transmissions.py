"""An actuator's length l, and the row J by which its force gives τ = Jᵀ f. Its velocity is J v.

| transmission     | l                                          | what a unit force exerts                            |
|------------------|--------------------------------------------|-----------------------------------------------------|
| hinge, slider    | gear q                                     | gear                                                |
| tendon           | gear times the tendon's                    | likewise                                            |
| ball joint       | gear · its rotation vector                 | the moment `gear`, in the child's or parent's axes  |
| floating joint   | 0                                          | such a moment, and a force in the parent's axes     |
| site             | 0                                          | the moment and force `gear`, in the site's frame    |
| with a reference | gear · (rotation vector, position) from it | those in the reference's axes, and their reaction   |
| slider-crank     | gear times the slider's travel             | by the chain rule                                   |
| adhesion         | 0                                          | nothing here: it acts through contacts, in the step |
"""

from torsor.compiler.scalar import Scalar, is_zero, sqrt, where
from torsor.dynamics.forces.parts import Forces
from torsor.dynamics.forces.pose import Length, Pose, Sparse, add_scaled
from torsor.dynamics.forces.springs import translations
from torsor.dynamics.forces.tendons import tendon_length
from torsor.model.actuators import Actuator
from torsor.model.tendons import Site
from torsor.spatial.joints import Spherical
from torsor.spatial.orientations import quaternion_of
from torsor.spatial.plucker import Force
from torsor.spatial.vectors import AXES, Vec3


def actuator_length(pose: Pose, forces: Forces, actuator: Actuator) -> Length:
    gear = actuator.gear
    if actuator.joint is not None:
        length = _through_joint(pose, actuator.joint, gear, actuator.in_parent)
    elif actuator.tendon is not None:
        length = _geared(tendon_length(pose, forces.tendon(actuator.tendon)), gear[0])
    elif actuator.site is None:
        length = Length(0, {})
    elif actuator.slider is not None:
        length = _geared(_slider_crank(pose, actuator.site, actuator.slider, actuator.rod_length), gear[0])
    elif actuator.reference is not None:
        length = _from_reference(pose, actuator.site, actuator.reference, Force.of(gear))
    else:
        length = Length(0, pose.torques_of(actuator.site, Force.of(gear)))
    return Length(length.value + actuator.offset, length.jacobian)


def _geared(length: Length, gear: Scalar) -> Length:
    return Length(length.value * gear, {k: entry * gear for k, entry in length.jacobian.items()})


def _through_joint(pose: Pose, joint: str, gear: tuple[Scalar, ...], in_parent: bool) -> Length:
    *slides, body = pose.bodies_of(joint)
    if not isinstance(body.mobility, Spherical):
        return _geared(pose.coordinate(body), gear[0])
    turn, axis = body.mobility.orientation(pose.q[body.q_slice]), Vec3(*gear[:3])
    J = dict(enumerate(turn.matrix().T @ axis if in_parent else axis, body.v_index))
    if len(gear) == 3:
        return Length(turn.log().dot(axis), J)
    for along, force in zip([*map(pose.coordinate, slides)] or translations(pose, body), gear[3:], strict=True):
        add_scaled(J, along.jacobian, force)
    return Length(0, J)


def _from_reference(pose: Pose, site: Site, reference: Site, gear: Force) -> Length:
    """As in MuJoCo, the force acts at the site and its reaction at the reference, so J v is not exactly l̇."""
    X, fork = pose.between(reference, site), pose.fork(site, reference)
    J: Sparse = pose.torques_of(site, gear.rotated(X.E), fork)
    add_scaled(J, pose.torques_of(reference, gear, fork), -1)
    turned = 0 if all(map(is_zero, gear.angular)) else gear.angular.dot(quaternion_of(X.E.T).log())
    return Length(turned + gear.linear.dot(X.r), J)


def _slider_crank(pose: Pose, crank: Site, slider: Site, rod: Scalar) -> Length:
    """With the crank at (x, y, z) from the slider's site, the rod's other end is at z - √(rod² - x² - y²) on its z."""
    point = pose.between(slider, crank).r
    square = rod * rod - point.x * point.x - point.y * point.y
    reaches = square > 0
    rise = sqrt(where(reaches, square, 1))
    gradient = AXES[2] + Vec3(point.x, point.y, 0) * where(reaches, 1 / rise, 0)
    J = pose.torques_between(crank, slider, Force.at_point(gradient, point))
    return Length(point.z - where(reaches, rise, 0), J)
