"""The motion of a free body. Its forces come from `torsor.laws`."""

from torsor.compiler.notation import inline, procedure
from torsor.compiler.scalar import Scalar, floor, maximum, minimum, sqrt, where
from torsor.compiler.width import by_width
from torsor.laws import formulas
from torsor.simulation.step import kinematic
from torsor.simulation.step.energy import note_error
from torsor.simulation.step.runge_kutta import STABLE, runge_kutta
from torsor.simulation.step.world import BodyState, Carrier, FreeBody, Settings, World
from torsor.spatial.plucker import Motion
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import ZERO, Mat3, Vec3

FASTEST = 1e9  # m/s or rad/s: anything faster has diverged

_SMALL_DECAY = by_width(1e-4, 5e-2)  # below it a series is exact to rounding, and the closed form cancels
_ALONG_AXIS = by_width(1e-9, 1e-5)  # the sine under which a flow along the lift axis gives lift no direction
_LARGEST_TURN = 0.5  # rad in one solve of the midpoint rule, within which Newton's method is sure to converge
_MOST_TURNS = 64
_MOST_ITERATIONS = 12
_CONVERGED = by_width(1e-8, 3e-4)  # a relative correction; the next one would be its square


def _wind_at(settings: Settings, time: Scalar) -> Vec3:
    return formulas.periodic_sample(
        settings.wind_base, settings.wind_amplitude, settings.wind_frequency, settings.wind_phase, time
    )[0]


def _resistance(body: FreeBody, settings: Settings, R: Mat3, velocity: Vec3, wind: Vec3) -> tuple[Vec3, Scalar]:
    """The force of damping, drag and lift, and the rate at which it would damp a change of speed."""
    flow = velocity - wind
    speed, axis = flow.norm(), R @ body.lift_axis
    across = flow.cross(axis.cross(flow))
    lift_direction = across * where(across.norm() > _ALONG_AXIS * speed * speed, 1 / across.norm(), 0)
    force = formulas.drag_force(flow, body.linear_drag, body.quadratic_drag) - velocity * (body.mass * body.damping)
    coefficients = (body.drag_coefficient, body.lift_coefficient)
    force += formulas.aerodynamic_force(flow, lift_direction, settings.air_density, body.area, *coefficients)
    steepness = 2 * body.quadratic_drag + settings.air_density * body.area * body.drag_coefficient
    return force, body.damping + (body.linear_drag + steepness * speed) / body.mass


def _acceleration(body: FreeBody, settings: Settings, resistance: Vec3) -> Vec3:
    force = formulas.gravity_force(settings.gravity, body.mass) + body.force + resistance
    return formulas.acceleration_from_force(force, body.mass)


def _resisted_step(body: FreeBody, settings: Settings, R: Mat3, wind: Vec3) -> tuple[Vec3, Scalar, Vec3]:
    """The mean acceleration, the share of an impulse that survives the step, and the angular impulse of damping.

    With the force linear in the velocity, both decay as (1 - exp(-x)) / x. That is exact for damping and linear drag,
    stable at any rate, and leaves terminal speeds and the forces on a resting body unchanged.
    """
    force, rate = _resistance(body, settings, R, body.velocity, wind)
    x = rate * settings.dt
    share = where(
        x < _SMALL_DECAY, 1 - x * (1 - x * (1 - x / 4) / 3) / 2, formulas.PLAIN.decay(rate, settings.dt)[1] / x
    )
    slowed = formulas.damping_step(body.momentum, 1, body.angular_damping, settings.dt)[0]
    return _acceleration(body, settings, force) * share, share, slowed - body.momentum


def _free_motion(body: FreeBody, R: Mat3, acceleration: Vec3, dt: Scalar) -> tuple[Mat3, Motion, Motion]:
    """W, and the velocity at the start and at the end, at this orientation.

    There is no gyroscopic term, since the angular momentum is what is stepped. A contact that opposed one would do work
    on the body, and without limit once it turns a radian a step.
    """
    W = (R @ body.inverse_inertia @ R.T).mirrored()
    spin = W @ body.momentum
    _, velocity = formulas.kinematics_step(body.position, body.velocity, acceleration, dt)
    return W, Motion(spin, body.velocity), Motion(spin + W @ body.angular_impulse, velocity)


def _extent(start: Motion, free: Motion, dt: Scalar) -> tuple[Motion, Scalar, Scalar]:
    travel, turn = maximum(start.linear.norm(), free.linear.norm()), maximum(start.angular.norm(), free.angular.norm())
    return (start + free) * 0.5, travel * dt, turn * dt


@inline
def _predict_body(body: FreeBody, carrier: Carrier, settings: Settings, wind: Vec3) -> None:
    """Its motion over the step if nothing touches it."""
    R = body.orientation.matrix()
    if body.is_resisted:
        acceleration, share, slowing = _resisted_step(body, settings, R, wind)
    else:
        acceleration, share, slowing = _acceleration(body, settings, ZERO), 1.0, ZERO
    body.inverse_mass, body.angular_impulse = share / body.mass, body.torque * settings.dt + slowing
    if body.is_kinematic:
        acceleration, body.angular_impulse = ZERO, ZERO
    body.W, body.start, body.free = _free_motion(body, R, acceleration, settings.dt)
    carrier.rotation, carrier.position = R, body.position
    carrier.motion, carrier.travel, carrier.turn = _extent(body.start, body.free, settings.dt)


@procedure
def predict(world: World) -> None:
    settings = world.settings
    wind = _wind_at(settings, world.time + settings.dt / 2) if len(world.bodies) else ZERO
    for index, body in enumerate(world.bodies):
        carrier = world.carriers[index]
        _predict_body(body, carrier, settings, wind)
        if not carrier.travel + carrier.turn < FASTEST * settings.dt:
            world.culprit = index


@procedure
def check(world: World) -> None:
    """Blame one whose solved step has diverged."""
    for index, body in enumerate(world.bodies):
        gained = body.from_impacts + body.from_rows + body.shift
        if not gained.dot(gained) < FASTEST * FASTEST:
            world.culprit = index


def _lift_error(body: FreeBody, settings: Settings, wind: Vec3) -> Scalar:
    """The share of its kinetic energy in the air that lift adds, less what drag takes.

    Lift does no work, but it is explicit: turning the velocity by a small angle θ also adds θ² of that energy.
    """
    speed = (body.velocity - wind).norm()
    flow = settings.air_density * body.area * speed / 2
    drag = body.linear_drag + body.quadratic_drag * speed + flow * body.drag_coefficient
    angle = flow * body.lift_coefficient * body.inverse_mass * settings.dt
    return angle * angle - 2 * drag * body.inverse_mass * settings.dt


@procedure
def audit(world: World) -> None:
    """Everything else in their free motion keeps or loses energy as it should."""
    settings = world.settings
    for index, body in enumerate(world.bodies):
        if body.lift_coefficient != 0 and not body.is_kinematic:
            note_error(world, index, _lift_error(body, settings, _wind_at(settings, world.time + settings.dt / 2)))


def cayley(rotation: Vec3) -> Quaternion:
    """A turn by 2 atan(‖rotation‖ / 2), not normalised."""
    return Quaternion(rotation / 2, 1)


def _midpoint_correction(I: Mat3, spin: Vec3, momentum: Vec3, dt: Scalar) -> Vec3:
    """Newton's step for the implicit midpoint rule in the body's axes: I ω + dt/2 ω × I ω = L."""
    middle = I @ spin
    slope = I + (spin.skew() @ I - middle.skew()) * (dt / 2)
    return Vec3(*slope.inverse() @ (momentum - middle - spin.cross(middle) * (dt / 2)))


def _turn_count(body: FreeBody, momentum: Vec3, dt: Scalar) -> Scalar:
    return minimum(1 + floor((body.W @ momentum).norm() * dt / _LARGEST_TURN), _MOST_TURNS)


@inline
def turned(body: FreeBody, momentum: Vec3, dt: float) -> Quaternion:
    """Free rotation. The midpoint rule keeps the energy, and Cayley's update turns the body as the rule turned L."""
    orientation = body.orientation
    turns = int(_turn_count(body, momentum, dt))
    for _ in range(turns):
        own = orientation.matrix().T @ momentum
        spin = body.inverse_inertia @ own
        for _ in range(0 if body.is_isotropic else _MOST_ITERATIONS):
            correction = _midpoint_correction(body.inertia, spin, own, dt / turns)
            spin += correction
            if not correction.norm() > _CONVERGED * spin.norm():
                break
        orientation = orientation @ cayley(spin * (dt / turns))
    return orientation


def displacement(body: FreeBody, end_share: Scalar, dt: Scalar) -> Motion:
    mean: Motion = body.start + body.from_impacts + (body.free - body.start + body.from_rows) * end_share
    moved: Motion = body.shift + mean * dt
    return moved


def _momenta(body: FreeBody, R: Mat3, end_share: Scalar) -> tuple[Vec3, Vec3]:
    """The angular momentum that the body turns with, and that it ends with."""
    I = R @ body.inertia @ R.T
    start, gained = body.momentum + I @ body.from_impacts.angular, body.angular_impulse + I @ body.from_rows.angular
    return start + gained * end_share, start + gained


def _shifted(body: FreeBody) -> tuple[Quaternion, Vec3]:
    """Its orientation after the shift. The angular momentum is kept, unless that would add energy."""
    orientation = (cayley(body.shift.angular) @ body.orientation).normalized()
    own = [each.matrix().T @ body.momentum for each in (body.orientation, orientation)]
    before, after = (L.dot(body.inverse_inertia @ L) for L in own)
    return orientation, body.momentum * where(after > before, sqrt(before / after), 1)


@inline
def _advance_body(body: FreeBody, carrier: Carrier, end_share: float, dt: float) -> None:
    turning, body.momentum = _momenta(body, carrier.rotation, end_share)
    body.orientation = turned(body, turning, dt).normalized()
    if body.shift.angular.dot(body.shift.angular) > 0:
        body.orientation, body.momentum = _shifted(body)
    body.position += displacement(body, end_share, dt).linear
    body.velocity = (body.free + body.from_impacts + body.from_rows).linear


@procedure
def advance(world: World) -> None:
    for index, body in enumerate(world.bodies):
        if body.is_kinematic:
            body.position, body.orientation = kinematic.moved(body, world.settings.dt)
        elif not world.actors[index].asleep:
            _advance_body(body, world.carriers[index], world.actors[index].end_share, world.settings.dt)


def _smooth_step(body: FreeBody, settings: Settings, time: Scalar) -> tuple[Vec3, Quaternion, Vec3, Vec3]:
    """Position, orientation, velocity and angular momentum after a step of Runge-Kutta."""

    def parts(x: list[Scalar]) -> tuple[Vec3, Quaternion, Vec3, Vec3]:
        return Vec3(*x[:3]), Quaternion(Vec3(*x[3:6]), x[6]), Vec3(*x[7:10]), Vec3(*x[10:])

    def rate(elapsed: Scalar, x: list[Scalar]) -> list[Scalar]:
        _, orientation, velocity, momentum = parts(x)
        R = orientation.matrix()
        turning = orientation @ Quaternion(body.inverse_inertia @ (R.T @ momentum) / 2, 0)
        force, _ = _resistance(body, settings, R, velocity, _wind_at(settings, time + elapsed))
        return [
            *velocity,
            *turning,
            *_acceleration(body, settings, force),
            *(body.torque - momentum * body.angular_damping),
        ]

    state = [*body.position, *body.orientation, *body.velocity, *body.momentum]
    position, orientation, velocity, momentum = parts(runge_kutta(rate, state, settings.dt))
    return position, orientation.normalized(), velocity, momentum


def _smooth_error(body: FreeBody, after: BodyState, settings: Settings, time: Scalar) -> Scalar:
    """1 if damping or drag is too stiff for Runge-Kutta; or the share of its spin's energy that no torque gave it."""
    R, dt = body.orientation.matrix(), settings.dt
    _, rate = _resistance(body, settings, R, body.velocity, _wind_at(settings, time))
    is_unstable = (rate * dt > STABLE) & ((after.velocity - body.velocity).norm() > 0)
    is_unstable |= (body.angular_damping * dt > STABLE) & (after.momentum.norm() > 0)
    old, new = R.T @ body.momentum, after.orientation.matrix().T @ after.momentum
    before, gained = old.dot(body.inverse_inertia @ old), new.dot(body.inverse_inertia @ new)
    work = 2 * body.torque.norm() * dt * sqrt(body.inverse_inertia.trace() * maximum(before, gained))
    return where(is_unstable, 1, where(gained > before + work, (gained - before - work) / gained, 0))


@procedure
def check_smoothly(world: World) -> None:
    """Find each one's next motion by Runge-Kutta, and blame one that diverges."""
    for index, body in enumerate(world.bodies):
        after = world.next_bodies[index]
        if body.is_kinematic:
            after.position, after.orientation = kinematic.moved(body, world.settings.dt)
            after.velocity, after.momentum = body.velocity, body.momentum
            continue
        after.position, after.orientation, after.velocity, after.momentum = _smooth_step(
            body, world.settings, world.time
        )
        if not after.velocity.norm() + (body.inverse_inertia @ after.momentum).norm() < FASTEST:
            world.culprit = index
        note_error(world, index, _smooth_error(body, after, world.settings, world.time))


@inline
def copy_motion(source: FreeBody | BodyState, target: FreeBody | BodyState) -> None:
    target.position, target.orientation = source.position, source.orientation
    target.velocity, target.momentum = source.velocity, source.momentum


@procedure
def advance_smoothly(world: World) -> None:
    for index, body in enumerate(world.bodies):
        copy_motion(world.next_bodies[index], body)


def observed(body: FreeBody, gravity: Vec3) -> tuple[Mat3, Vec3, Motion, Scalar]:
    """Its rotation, the position and motion of its origin in world axes, and its energy."""
    R = body.orientation.matrix()
    spin, to_origin = R @ (body.inverse_inertia @ (R.T @ body.momentum)), -(R @ body.com)
    kinetic = (body.mass * body.velocity.dot(body.velocity) + spin.dot(body.momentum)) / 2
    energy = where(body.is_kinematic, 0, kinetic - formulas.gravity_force(gravity, body.mass).dot(body.position))
    return R, body.position + to_origin, Motion(spin, body.velocity + spin.cross(to_origin)), energy
