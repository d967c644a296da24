"""One impact between two rigid bodies, on arrays."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from torsor.compiler.ir.layout import Format, single_dtype
from torsor.compiler.kernel import Kernel
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Record, Shared, Span, procedure
from torsor.compiler.program import Function
from torsor.compiler.scalar import Scalar, maximum, require
from torsor.compiler.unit import Unit
from torsor.contact.impact_laws import closed_form_impulse, contact_frame, coulomb_impulse, rigid_response
from torsor.core.arrays import Array, as_finite, broadcast_batches
from torsor.core.errors import TorsorError, unknown_name
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import ZERO, Mat3, Vec3

LAWS = ("coulomb", "closed_form")
_FIELDS = {
    "mass": (),
    "inertia": (3, 3),
    "position": (3,),
    "orientation": (4,),
    "velocity": (3,),
    "angular_velocity": (3,),
}
_ASYMMETRY = 1e-5  # of an inertia's trace: more is no rounding


@dataclasses.dataclass(frozen=True, eq=False)
class RigidBody:
    """`inertia` is 3x3 in the body's axes about its centre of mass, which is at `position`.

    Velocities are in world axes. Every field takes leading batch axes, and is kept as an array of its own.
    """

    mass: Any
    inertia: Any
    position: Any = (0, 0, 0)
    orientation: Any = (0, 0, 0, 1)
    velocity: Any = (0, 0, 0)
    angular_velocity: Any = (0, 0, 0)

    def __post_init__(self) -> None:
        arrays = {name: as_finite(name, getattr(self, name), item).copy() for name, item in _FIELDS.items()}
        broadcast_batches({name: array.shape[: array.ndim - len(_FIELDS[name])] for name, array in arrays.items()})
        for name, array in arrays.items():
            object.__setattr__(self, name, array[()])
        require(self.mass > 0, "mass must be greater than 0; for an immovable body, pass b=None")


class Impact(NamedTuple):
    """The impulse on `a`, in world axes, and both bodies afterwards."""

    impulse: Array
    a: RigidBody
    b: RigidBody | None


class Strike(Record):
    K: Mat3
    u: Vec3
    frame: Mat3
    restitution: float
    friction: float


class Strikes(Record):
    items: Span[Strike]
    impulses: Span[Vec3]
    closed_form: bool


@procedure
def resolve_strikes(strikes: Shared[Strikes]) -> None:
    for index, strike in enumerate(strikes.items):
        impulse = ZERO
        if strike.u.x < 0 and strikes.closed_form:
            impulse = closed_form_impulse(strike.K, strike.u, strike.restitution, strike.friction)
        elif strike.u.x < 0:
            impulse = coulomb_impulse(strike.K, strike.u, strike.restitution, strike.friction)
        strikes.impulses[index] = strike.frame.T @ impulse


_UNIT = Unit(resolve_strikes)


def _inverse_inertia(name: str, inertia: list[Scalar], orientation: list[Scalar]) -> Mat3:
    """In world axes."""
    I = Mat3((inertia[:3], inertia[3:6], inertia[6:]))
    require(I.unskew().norm() <= _ASYMMETRY * abs(I.trace()), f"{name}.inertia must be symmetric")
    (xx, xy, _), (_, yy, _), _ = I = (I + I.T) / 2
    require((xx > 0) & (xx * yy > xy * xy) & (I.determinant() > 0), f"{name}.inertia must be positive definite")
    R = Quaternion.checked(orientation, f"{name}.orientation").matrix()
    return R @ I.inverse() @ R.T


def _strike(point: list[Scalar], normal: list[Scalar], e: Scalar, mu: Scalar, *fields: Any) -> list[Any]:
    """The fields of a `Strike`, from those of one body or two."""
    largest = functools.reduce(maximum, map(abs, normal))
    require(largest > 0, "normal is zero; it must point from b to a")
    require((e >= 0) & (e <= 1), "restitution must be from 0 to 1")
    require(mu >= 0, "friction must not be negative")
    direction = Vec3(*normal) / largest
    frame, K, u = contact_frame(direction / direction.norm()), Mat3.diagonal(0, 0, 0), ZERO
    for name, sign, start in zip("ab", (1, -1), range(0, len(fields), len(_FIELDS)), strict=False):
        mass, inertia, position, orientation, velocity, spin = fields[start : start + len(_FIELDS)]
        lever = Vec3(*point) - Vec3(*position)
        K += rigid_response(1 / mass, _inverse_inertia(name, inertia, orientation), lever)
        u += (Vec3(*velocity) + Vec3(*spin).cross(lever)) * sign
    return [(frame @ K @ frame.T).mirrored(), frame @ u, frame, e, mu]


def _struck(point: list[Scalar], impulse: list[Scalar], *fields: Any) -> tuple[Vec3, Vec3]:
    mass, inertia, position, orientation, velocity, spin = fields
    turning = _inverse_inertia("a", inertia, orientation) @ (Vec3(*point) - Vec3(*position)).cross(Vec3(*impulse))
    return Vec3(*velocity) + Vec3(*impulse) / mass, Vec3(*spin) + turning


@functools.cache
def _strike_kernel(names: str) -> Kernel:
    inputs = {"point": (3,), "normal": (3,), "restitution": (), "friction": ()}
    inputs |= {f"{name}.{field}": item for name in names for field, item in _FIELDS.items()}
    return Kernel(Function(_strike, inputs, {"the impulse": (single_dtype(Strike).itemsize // 8,)}), ("strike", names))


_STRUCK = Kernel(
    Function(_struck, {"point": (3,), "impulse": (3,), **_FIELDS}, {"velocity": (3,), "angular_velocity": (3,)}),
    "struck",
)


def _fields(body: RigidBody) -> list[Array]:
    return [getattr(body, name) for name in _FIELDS]


def _after(body: RigidBody, point: Any, impulse: Array) -> RigidBody:
    velocity, angular_velocity = _STRUCK.call(point, impulse, *_fields(body), None)
    return dataclasses.replace(body, velocity=velocity, angular_velocity=angular_velocity)


def collide(
    a: RigidBody,
    b: RigidBody | None,
    point: Any,
    normal: Any,
    *,
    restitution: Any = 0.5,
    friction: Any = 0.3,
    law: str = "coulomb",
) -> Impact:
    """The impact of `a` and `b` at a point, with the normal pointing from b to a. `b=None` is an immovable body.

    "coulomb" never pulls, leaves the friction cone or adds energy. "closed_form", the law of graphics courses, can do
    all three. Bodies that are already separating get no impulse.
    """
    if not isinstance(a, RigidBody) or not isinstance(b, RigidBody | None):
        raise TorsorError("a must be a torsor.RigidBody, and b one too or None")
    if law not in LAWS:
        raise unknown_name("law", law, LAWS)
    fields = _fields(a) + ([] if b is None else _fields(b))
    table = _strike_kernel("a" if b is None else "ab").call(point, normal, restitution, friction, *fields, None)
    strikes = Memory(Strikes, single=True)
    strikes.attach("items", table.reshape(-1).view(single_dtype(Strike)))
    impulse, strikes["closed_form"] = np.empty((*table.shape[:-1], 3)), law == "closed_form"
    strikes.attach("impulses", impulse.reshape(-1, 3))
    _UNIT.build(Format()).run(resolve_strikes, strikes)
    return Impact(impulse, _after(a, point, impulse), None if b is None else _after(b, point, -impulse))
