"""A scene's q and v: the robots in order, and then each free body like a floating base."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from torsor.core.arrays import Array, all_true, in_row
from torsor.core.errors import TorsorError
from torsor.dynamics.functions import integrate
from torsor.simulation.setup import BodySetup, RobotSetup, Setup
from torsor.simulation.worlds.start import Indices
from torsor.spatial import quaternion_rotate
from torsor.spatial.joints import Spherical
from torsor.spatial.rotations import QUATERNION_LENGTH_SQUARED

_QUATERNION_LENGTHS = np.sqrt(QUATERNION_LENGTH_SQUARED)


class Share(NamedTuple):
    """Where a robot or a free body is in q, in v and in the controls."""

    setup: RobotSetup | BodySetup
    owner: int  # its place among all the scene's bodies and then its robots
    q: slice
    v: slice
    controls: slice


def shares(setup: Setup) -> Iterator[Share]:
    q = v = controls = 0
    for owner, robot in enumerate(setup.robots, len(setup.bodies)):
        nq, nv, driven = robot.model.nq, robot.model.nv, len(robot.control_labels)
        yield Share(robot, owner, slice(q, q + nq), slice(v, v + nv), slice(controls, controls + driven))
        q, v, controls = q + nq, v + nv, controls + driven
    for owner, body in enumerate(setup.bodies):
        if not body.fixed:
            yield Share(body, owner, slice(q, q + 7), slice(v, v + 6), slice(controls, controls))
            q, v = q + 7, v + 6


class Kinematic(NamedTuple):
    """Where the kinematic bodies are: among the free bodies, and with a row for each, in q and in v."""

    bodies: Indices
    q: Indices
    v: Indices


def kinematic_places(setup: Setup) -> Kinematic | None:
    """None if the scene has no kinematic body."""
    free = [share for share in shares(setup) if isinstance(share.setup, BodySetup)]
    bodies = [index for index, share in enumerate(free) if setup.bodies[share.owner].kinematic]
    q, v = [np.r_[free[index].q] for index in bodies], [np.r_[free[index].v] for index in bodies]
    return Kinematic(np.array(bodies), np.array(q), np.array(v)) if bodies else None


def state_sizes(setup: Setup) -> tuple[int, int]:
    free = sum(not body.fixed for body in setup.bodies)
    models = [robot.model for robot in setup.robots]
    return sum(model.nq for model in models) + 7 * free, sum(model.nv for model in models) + 6 * free


def initial_state(setup: Setup) -> tuple[Array, Array]:
    free = [body for body in setup.bodies if not body.fixed]
    poses = np.reshape([[*body.position, *body.orientation] for body in free], (-1, 7))
    motions = np.reshape([[body.angular_velocity, body.velocity] for body in free], (-1, 2, 3))
    own_axes = quaternion_rotate(poses[:, None, 3:] * (-1, -1, -1, 1), motions)
    q, v = [robot.q for robot in setup.robots], [robot.v for robot in setup.robots]
    return np.concatenate([*q, poses.ravel()]), np.concatenate([*v, own_axes.ravel()])


def quaternion_places(setup: Setup) -> Indices:
    """A row of four entries of q for each quaternion."""
    ends = []
    for share in shares(setup):
        if isinstance(share.setup, RobotSetup):
            bodies = share.setup.model._tree.bodies
            ends += [share.q.start + body.q_slice.stop for body in bodies if isinstance(body.mobility, Spherical)]
        else:
            ends.append(share.q.stop)
    places: Indices = np.add.outer(np.array(ends, int), np.arange(-4, 0))
    return places


def with_unit_quaternions(setup: Setup, q: Array, places: Indices | None = None) -> Array:
    """A copy of q, which may have batch axes. `places` saves finding the `quaternion_places` again."""
    places, result = quaternion_places(setup) if places is None else places, q.copy()
    quaternions = q[..., places]
    with np.errstate(over="ignore"):  # in the order of `Quaternion.length_squared`, which a GPU takes
        squares = quaternions * quaternions
        lengths = np.sqrt(squares[..., 0] + squares[..., 1] + squares[..., 2] + squares[..., 3])[..., None]
    if not all_true(is_sound := (lengths > _QUATERNION_LENGTHS[0]) & (lengths < _QUATERNION_LENGTHS[1])):
        *row, index, _ = np.argwhere(~is_sound)[0].tolist()
        share = next(each for each in shares(setup) if places[index, 0] < each.q.stop)
        if isinstance(share.setup, RobotSetup):
            integrate(share.setup.model, q[..., share.q], np.zeros(share.setup.model.nv))  # which names the joint
        found = f"{quaternions[(*row, index)].tolist()}{in_row(tuple(row))}"
        raise TorsorError(f"the orientation of {share.setup.name!r} in q is no quaternion of a rotation: {found}")
    result[..., places] = quaternions / lengths
    return result
