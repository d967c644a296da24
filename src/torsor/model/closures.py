"""What holds a model beyond its tree of joints: loops, couplings, and the limits of ball joints."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from torsor.compiler.scalar import Scalar
from torsor.core.errors import ModelError, unknown_name
from torsor.model import values
from torsor.spatial.plucker import Transform

if TYPE_CHECKING:
    from torsor.model.parts import Joint

LOOP_KINDS = ("point", "weld")
COUPLING_KINDS = ("joint", "tendon")
COEFFICIENTS = 5  # of a coupling's polynomial, which is a quartic
DEFAULT_IMPEDANCE = 0.95
WORLD_NAME = "world"


class Softness(NamedTuple):
    """MuJoCo's soft constraint: with an error g, it mixes the acceleration -stiffness g - damping ġ, in the share
    of its impedance, with the one that there would be without it.
    """

    stiffness: float  # 1/s²
    damping: float  # 1/s
    compliance: float  # (1 - impedance) / impedance

    @staticmethod
    def checked(what: str, solref: Any, impedance: Any) -> Softness | None:
        """`solref` is (time constant, damping ratio), or (-stiffness, -damping). Without it there is no softness."""
        if not 0 < (share := values.real(f"impedance of {what}", impedance)) < 1:
            raise ModelError(f"impedance of {what} must be between 0 and 1, got {impedance!r}")
        if solref is None:
            return None
        name = f"solref of {what}"
        first, second = (values.real(name, entry) for entry in values.entries(name, solref, 2))
        if min(first, second) > 0 and first * second > 1e-25:
            return Softness(1 / (share * (first * second) ** 2), 2 / (share * first), 1 / share - 1)
        if first < 0 and second <= 0:
            return Softness(-first / share, -second / share, 1 / share - 1)
        raise ModelError(f"{name} must be (time constant, damping ratio) or (-stiffness, -damping), got {solref!r}")


class Loop(NamedTuple):
    """A frame on each of two links. A "point" loop keeps their origins together, and a "weld" their axes too."""

    name: str
    kind: str
    link_a: str  # either may be "world" in a model that has no such link
    link_b: str
    frame_a: Transform  # from the link
    frame_b: Transform
    softness: Softness | None = None
    torque_scale: float = 1.0  # m. A soft weld's stiffness in turning goes with its square

    @property
    def turning_softness(self) -> Softness | None:
        """MuJoCo scales a weld's rows of turning by half of `torque_scale`."""
        return self.softness and self.softness._replace(compliance=self.softness.compliance * 4 / self.torque_scale**2)

    @staticmethod
    def checked(
        name: str,
        kind: str,
        links: tuple[str, str],
        frames: tuple[Transform, Transform],
        softness: Softness | None,
        torque_scale: Any,
    ) -> Loop:
        what = f"loop {name!r}"
        if kind not in LOOP_KINDS:
            raise ModelError(f"{what} has an {unknown_name('kind', kind, LOOP_KINDS)}")
        if not all(isinstance(link, str) for link in links):
            raise ModelError(f"the links of {what} must be names, got {links[0]!r} and {links[1]!r}")
        if links[0] == links[1]:
            raise ModelError(f"{what} joins {links[0]!r} to itself; name two different links")
        if not 1e-25 < (scale := values.real(f"torque_scale of {what}", torque_scale)) < 1e25:
            raise ModelError(f'torque_scale of {what} must be positive; a loop without a moment is of the kind "point"')
        return Loop(name, kind, *links, *frames, softness, scale)


class Coupling(NamedTuple):
    """a - zero_a = polynomial(b - zero_b), of two joints' positions or two tendons' lengths. None stands for 0."""

    name: str
    kind: str
    a: str | None
    b: str | None
    polynomial: tuple[Scalar, ...]  # from the constant term up
    zero_a: Scalar
    zero_b: Scalar
    softness: Softness | None = None

    @staticmethod
    def checked(
        name: str, kind: str, a: str, b: str | None, polynomial: Any, zeros: tuple[Any, Any], softness: Softness | None
    ) -> Coupling:
        what = f"coupling {name!r}"
        if kind not in COUPLING_KINDS:
            raise ModelError(f"{what} has an {unknown_name('kind', kind, COUPLING_KINDS)}")
        if not isinstance(a, str) or not isinstance(b, str | None) or a == b:
            raise ModelError(f"{what} must name one {kind}, or two different ones, got {a!r} and {b!r}")
        if not values.is_several(polynomial) or not 1 <= len(polynomial) <= COEFFICIENTS:
            raise ModelError(f"polynomial of {what} must be 1 to {COEFFICIENTS} coefficients, got {polynomial!r}")
        given = values.entries(f"polynomial of {what}", polynomial, len(polynomial))
        zero_a, zero_b = (values.number(f"zero_{side} of {what}", x) for side, x in zip("ab", zeros, strict=True))
        return Coupling(name, kind, a, b, (*given, *[0] * (COEFFICIENTS - len(given))), zero_a, zero_b, softness)

    def with_fixed(self, positions: Mapping[str, Scalar]) -> Coupling:
        """With constants in place of these joints."""
        changed = self
        if self.kind == "joint" and self.a in positions:
            changed = changed._replace(a=None, zero_a=self.zero_a - positions[str(self.a)])
        if self.kind == "joint" and self.b in positions:
            changed = changed._replace(b=None, zero_b=self.zero_b - positions[str(self.b)])
        return changed


class BallLimit(NamedTuple):
    joint: str
    angle: float  # the most that it turns from its neutral orientation, about any axis

    @staticmethod
    def checked(joint: Joint, angle: Any) -> BallLimit:
        if joint.kind != "spherical":
            raise ModelError(f"a ball limit needs a spherical joint; {joint.name!r} is {joint.kind}")
        if not 0 < (most := values.real(f"the limit of joint {joint.name!r}", angle)) < math.inf:
            raise ModelError(f"the limit of joint {joint.name!r} must be a positive angle in radians, got {angle!r}")
        return BallLimit(joint.name, most)


class Closures(NamedTuple):
    loops: tuple[Loop, ...] = ()
    couplings: tuple[Coupling, ...] = ()
    ball_limits: tuple[BallLimit, ...] = ()

    @property
    def has_equalities(self) -> bool:
        return bool(self.loops or self.couplings)

    def refuse_in(self, what: str) -> None:
        """Raise if there is a loop or a coupling, which `what` would ignore."""
        if self.has_equalities:
            first = f"loop {self.loops[0].name!r}" if self.loops else f"coupling {self.couplings[0].name!r}"
            raise ModelError(f"{what} would ignore the model's {first}; for the open tree, use model.without_loops()")

    def checked(self, links: Collection[str], joints: Mapping[str, Joint], tendons: Collection[str]) -> Closures:
        """Itself, if all that it names is there."""
        for loop in self.loops:
            for link in (loop.link_a, loop.link_b):
                if link not in links and link != WORLD_NAME:
                    raise ModelError(f"loop {loop.name!r} joins an {unknown_name('link', link, links)}")
        for coupling in self.couplings:
            known = joints if coupling.kind == "joint" else tendons
            for name in filter(None, (coupling.a, coupling.b)):
                if name not in known:
                    raise ModelError(f"coupling {coupling.name!r} has an {unknown_name(coupling.kind, name, known)}")
                if coupling.kind == "joint" and joints[name].kind not in ("revolute", "continuous", "prismatic"):
                    raise ModelError(
                        f"coupling {coupling.name!r} needs revolute, continuous or prismatic joints; "
                        f"{name!r} is {joints[name].kind}"
                    )
        return self

    def with_locked(self, joints: Mapping[str, Joint], positions: Mapping[str, Any]) -> Closures:
        """What is left when these free joints are welded, and with them those that mimic them."""
        fixed = {}
        for joint in joints.values():
            if (leader := joint.mimic or joint.name) in positions:
                position = positions[leader][0] if values.is_several(positions[leader]) else positions[leader]
                fixed[joint.name] = values.number(leader, position) * joint.multiplier + joint.offset
        couplings = (coupling.with_fixed(fixed) for coupling in self.couplings)
        return self._replace(
            couplings=tuple(coupling for coupling in couplings if coupling.a or coupling.b),
            ball_limits=tuple(limit for limit in self.ball_limits if limit.joint not in positions),
        )
