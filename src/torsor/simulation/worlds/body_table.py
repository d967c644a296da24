"""Free bodies as a table of `FreeBody`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.compiler.scalar import Scalar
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


def floating_motion(q: Any, v: Any, com: Vec3, inertia: Mat3) -> tuple[Iterable[Scalar], ...]:
    """The `MOTION_FIELDS` of a body whose entries of q and v are those of a floating base. Over any scalar."""
    turn = Quaternion(Vec3(*q[3:6]), q[6]).normalized()
    R = turn.matrix()
    w, velocity, to_com = R @ Vec3(*v[:3]), R @ Vec3(*v[3:]), R @ com
    return Vec3(*q[:3]) + to_com, turn, velocity + w.cross(to_com), R @ (inertia @ (R.T @ w))


def place_floating(table: Records, q: Array, v: Array) -> None:
    """Set their motion from a row of q and of v for each. None depends on the others."""
    motion = floating_motion(q.T, v.T, Vec3(*table["com"].T), Mat3(table["inertia"].transpose(1, 2, 0)))
    for name, value in zip(MOTION_FIELDS, motion, strict=True):
        table[name] = np.transpose([*value])


def scale_masses(table: Records, scale: Array) -> None:
    table["mass"] *= scale
    table["inertia"] *= scale[:, None, None]
    table["inverse_inertia"] /= scale[:, None, None]
    table["inverse_root"] /= np.sqrt(scale)[:, None, None]
