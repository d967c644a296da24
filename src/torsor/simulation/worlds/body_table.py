"""Free bodies as a table of `FreeBody`."""

from collections.abc import Sequence

import numpy as np

from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.core.arrays import Array
from torsor.simulation.setup import BodySetup, Resistance
from torsor.simulation.step.world import FreeBody
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import Mat3, Vec3

CONSTANT_FIELDS = (
    "com",
    "force",
    "torque",
    "is_isotropic",
    "is_kinematic",
    "reach",
    "is_resisted",
    *Resistance._fields,
)
MASS_FIELDS = ("mass", "inertia", "inverse_inertia", "inverse_root")
MOTION_FIELDS = ("position", "orientation", "velocity", "momentum")

_ISOTROPY = 1e-12  # of a moment of inertia


def body_table(bodies: Sequence[BodySetup], reaches: Array) -> Records:
    """Without their motion."""
    table: Records = np.zeros(len(bodies), single_dtype(FreeBody))
    if bodies:
        for field in ("mass", "inertia", "com", "force", "torque"):
            table[field] = [getattr(body, field) for body in bodies]
        for field in Resistance._fields:
            table[field] = [getattr(body.resistance, field) for body in bodies]
        table["is_resisted"], table["reach"] = [body.resistance.acts for body in bodies], reaches
        table["is_kinematic"] = kinematic = np.array([body.kinematic for body in bodies])
        table["mass"][kinematic], table["inertia"][kinematic] = 1, np.eye(3)
        table["inverse_inertia"] = np.linalg.inv(table["inertia"])
        table["inverse_root"] = np.linalg.inv(np.linalg.cholesky(table["inertia"])).transpose(0, 2, 1)
        moment = table["inertia"][:, :1, :1]
        table["is_isotropic"] = (np.abs(table["inertia"] - moment * np.eye(3)) <= _ISOTROPY * moment).all(axis=(1, 2))
    return table


def place_floating(table: Records, q: Array, v: Array) -> None:
    """Set their motion from a row of q and of v for each, as for a floating base. None depends on the others."""
    position, orientation = q[:, :3], q[:, 3:]
    turn = Quaternion(Vec3(*orientation.T[:3]), orientation.T[3]).normalized()
    R = turn.matrix()
    w, velocity = R @ Vec3(*v.T[:3]), R @ Vec3(*v.T[3:])
    to_com, I = R @ Vec3(*table["com"].T), Mat3(table["inertia"].transpose(1, 2, 0))
    table["position"], table["orientation"] = position + np.transpose([*to_com]), np.transpose([*turn])
    table["velocity"] = np.transpose([*velocity + w.cross(to_com)])
    table["momentum"] = np.transpose([*R @ (I @ (R.T @ w))])


def scale_masses(table: Records, scale: Array) -> None:
    table["mass"] *= scale
    table["inertia"] *= scale[:, None, None]
    table["inverse_inertia"] /= scale[:, None, None]
    table["inverse_root"] /= np.sqrt(scale)[:, None, None]
