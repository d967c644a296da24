"""From the inputs δq, δv and the relative change of mass to a world's own state, and from its q back to δq.

δq is along `integrate`: a turn δθ and a shift δp in a body's own axes. Every change here has the value zero, so only
its first order matters, and the state keeps its bits.
"""

from torsor.compiler.adjoint.marks import value_of
from torsor.compiler.notation import Span, inline, procedure
from torsor.compiler.scalar import Scalar
from torsor.simulation.gradients.work import BALL, FLOATING_IN_PARENT, PLAIN, Joint, Work
from torsor.simulation.step.world import FreeBody, World
from torsor.spatial.plucker import Motion
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Vec3


def _vector(reals: Span[float], first: int) -> Vec3:
    return Vec3(reals[first], reals[first + 1], reals[first + 2])


def _motion(reals: Span[float], first: int) -> Motion:
    return Motion(_vector(reals, first), _vector(reals, first + 3))


def _quaternion(reals: Span[float], first: int) -> Quaternion:
    return Quaternion(_vector(reals, first), reals[first + 3])


def _put(reals: Span[float], first: int, values: Vec3 | Quaternion) -> None:
    for k, value in enumerate(values):
        reals[first + k] = value


def _turned(orientation: Quaternion, turn: Vec3) -> Quaternion:
    change = orientation @ Quaternion(turn / 2, 0)
    return Quaternion(orientation.vector + change.vector, orientation.w + change.w)


@inline
def _vary_joint(world: World, joint: Joint, changes: Span[float], nv: int) -> None:
    q, first, k = world.q, joint.first_q, joint.first_v
    if joint.kind == PLAIN:
        q[first] += changes[k]
        return
    at, turn = first + (0 if joint.kind == BALL else 3), _vector(changes, k)
    orientation = _quaternion(q, at)
    _put(q, at, _turned(orientation, turn))
    if joint.kind != BALL:
        R = value_of(orientation).matrix()
        _put(q, first, _vector(q, first) + R @ _vector(changes, k + 3))
        if joint.kind == FLOATING_IN_PARENT:
            velocity = value_of(Vec3(world.dofs[k + 3].v, world.dofs[k + 4].v, world.dofs[k + 5].v))
            _put(changes, nv + k + 3, R @ _vector(changes, nv + k + 3) + (R @ turn).cross(velocity))


def _vary_body(body: FreeBody, move: Motion, gain: Motion) -> None:
    """Its origin's velocity is in its own axes, so all of its motion turns with it."""
    R, I, orientation = value_of(body.orientation).matrix(), value_of(body.inertia), body.orientation
    turn, velocity, momentum = R @ move.angular, body.velocity, body.momentum
    body.position += R @ move.at_point(body.com)
    body.orientation = _turned(orientation, move.angular)
    body.velocity = velocity + turn.cross(velocity) + R @ gain.at_point(body.com)
    body.momentum = momentum + turn.cross(momentum) + R @ (I @ gain.angular)


@procedure
def vary_state(world: World, work: Work, nv: int) -> None:
    changes, dofs = work.changes, len(world.dofs)
    for joint in work.joints[: len(work.joints) - len(world.bodies)]:
        _vary_joint(world, joint, changes, nv)
    for k, dof in enumerate(world.dofs):
        dof.v += changes[nv + k]
    for index, body in enumerate(world.bodies):
        _vary_body(body, _motion(changes, dofs + 6 * index), _motion(changes, nv + dofs + 6 * index))


def _scale_body(body: FreeBody, change: Scalar) -> None:
    for name, power in (("mass", 1), ("inertia", 1), ("momentum", 1), ("inverse_inertia", -1), ("inverse_root", -0.5)):
        setattr(body, name, getattr(body, name) * (1 + power * change))


@procedure
def vary_masses(world: World, work: Work, change: float) -> None:
    for count, k in enumerate(work.link_parameters):
        payload = work.payloads[world.index * len(work.link_parameters) + count] if len(work.payloads) else 0.0
        world.parameters[k] += (world.parameters[k] - payload) * change
    for body in world.bodies:
        if not body.is_kinematic:
            _scale_body(body, change)


@procedure
def find_move(work: Work, q: Span[float], first_q: int) -> None:
    """Write the δq of a scene's q into `work.next_state`."""
    for joint in work.joints:
        first, k = first_q + joint.first_q, joint.first_v
        if joint.kind == PLAIN:
            work.next_state[k] = q[first]
        else:
            orientation = _quaternion(q, first + (0 if joint.kind == BALL else 3))
            _put(work.next_state, k, (value_of(orientation).conjugate() @ orientation).vector * 2)
            if joint.kind != BALL:
                _put(work.next_state, k + 3, value_of(orientation).matrix().T @ _vector(q, first))
