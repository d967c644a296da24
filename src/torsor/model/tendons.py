"""Tendons as their author described them. A tendon is a length that depends on the joints' positions.

A *fixed* tendon is a weighted sum of them. A *spatial* one is the shortest path through sites and round obstacles.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from torsor.core.errors import ModelError, unknown_name
from torsor.model import values
from torsor.model.values import Range
from torsor.spatial.plucker import Transform

Triple = tuple[float, float, float]
WRAP_SHAPES = ("sphere", "cylinder")
_MAGNITUDES = ("stiffness", "damping", "friction", "armature")


class _OnLink:
    link: str
    xyz: Triple
    rpy: Triple

    def _check_placement(self, what: str) -> None:
        if not isinstance(self.link, str):
            raise ModelError(f"link of {what} must be a name, got {self.link!r}")
        for field in ("xyz", "rpy"):
            object.__setattr__(self, field, values.floats(f"{field} of {what}", getattr(self, field), 3))

    @cached_property
    def _origin(self) -> Transform:
        """From the link to this frame."""
        return values.placement(self.link, self.xyz, self.rpy)


@dataclass(frozen=True)
class Site(_OnLink):
    """A frame that is fixed in a link."""

    link: str
    xyz: Triple = (0.0, 0.0, 0.0)
    rpy: Triple = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        self._check_placement("a site")


@dataclass(frozen=True)
class Wrap(_OnLink):
    """A sphere, or an endless cylinder along z, that a tendon slides over without friction.

    The tendon passes on the `side` of that site, or else takes the shorter way. If the site is inside the shape, the
    tendon must pass through the shape, as through a ring.
    """

    link: str
    radius: float
    shape: str = "sphere"
    _: KW_ONLY
    xyz: Triple = (0.0, 0.0, 0.0)
    rpy: Triple = (0.0, 0.0, 0.0)
    side: Site | None = None

    def __post_init__(self) -> None:
        self._check_placement("a wrap")
        if self.shape not in WRAP_SHAPES:
            raise ModelError(f"a wrap has an {unknown_name('shape', self.shape, WRAP_SHAPES)}")
        object.__setattr__(self, "radius", values.positive("radius of a wrap", self.radius))
        if self.side is not None:
            object.__setattr__(self, "side", as_site("side of a wrap", self.side))


@dataclass(frozen=True)
class Pulley:
    """It starts another branch of a tendon, whose length counts divided by `divisor`."""

    divisor: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "divisor", values.positive("divisor of a pulley", self.divisor))


Path = tuple[Site | Wrap | Pulley, ...]


@dataclass(frozen=True)
class Tendon:
    """Its length is `offset`, plus each of `joints` times its coefficient, plus the length of `path`."""

    name: str
    joints: tuple[tuple[str, float], ...]
    path: Path
    offset: float
    stiffness: float
    rest: Range | None  # its spring is slack between these lengths. In a model, None only without stiffness
    damping: float
    friction: float
    lower: float
    upper: float
    actuator_force_range: Range | None
    armature: float = 0.0

    @property
    def _inertia_only(self) -> Tendon:
        """Without the numbers that the dynamics do not depend on."""
        return Tendon(self.name, self.joints, self.path, 0, 0, None, 0, 0, -math.inf, math.inf, None, self.armature)

    @property
    def _links(self) -> list[str]:
        """All that its path depends on."""
        sides = [part.side for part in self.path if isinstance(part, Wrap) and part.side]
        return [part.link for part in (*self.path, *sides) if not isinstance(part, Pulley)]


def as_site(what: str, value: Any) -> Site:
    if not isinstance(value, Site | str):
        raise ModelError(f"{what} must be a torsor.Site or a link's name, got {value!r}")
    return Site(value) if isinstance(value, str) else value


def checked_tendon(name: str, joints: Any, path: Any, **given: Any) -> Tendon:
    """From the arguments of `ModelBuilder.add_tendon`."""
    what = f"tendon {name!r}"
    if (joints is None) == (path is None):
        raise ModelError(f"{what} needs either joints or a path, and not both")
    lower, upper = (values.real(f"{key} of {what}", given[key]) for key in ("lower", "upper"))
    if lower > upper or lower == math.inf or upper == -math.inf:
        raise ModelError(f"{what} has lower = {lower:g}, which is not below upper = {upper:g}")
    tendon = Tendon(
        name=name,
        joints=() if joints is None else _coefficients(what, joints),
        path=() if path is None else _path(what, path),
        offset=values.finite(f"offset of {what}", given["offset"]),
        rest=_rest(f"rest of {what}", given["rest"]),
        lower=lower,
        upper=upper,
        actuator_force_range=values.interval(f"actuator_force_range of {what}", given["actuator_force_range"]),
        **{key: values.magnitude(f"{key} of {what}", given[key]) for key in _MAGNITUDES},
    )
    if tendon.armature and any(isinstance(part, Wrap) for part in tendon.path):
        raise ModelError(f"{what} wraps round a shape, so it can have no armature")
    return tendon


def _coefficients(what: str, joints: Any) -> tuple[tuple[str, float], ...]:
    if not isinstance(joints, Mapping) or not joints or not all(isinstance(name, str) for name in joints):
        raise ModelError(f"joints of {what} must be a dictionary from joint names to coefficients, got {joints!r}")
    return tuple((name, values.finite(f"the coefficient of {name!r} in {what}", c)) for name, c in joints.items())


def _rest(what: str, rest: Any) -> Range | None:
    if rest is None:
        return None
    shortest, longest = values.floats(what, rest if values.is_several(rest) else (rest, rest), 2)
    if shortest > longest:
        raise ModelError(f"{what} must be a length, or the shortest and the longest in that order, got {rest!r}")
    return shortest, longest


def _path(what: str, given: Any) -> Path:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ModelError(f"path of {what} must be a list of Site, Wrap and Pulley, got {given!r}")
    path = tuple(part if isinstance(part, Wrap | Pulley) else as_site(f"each point of {what}", part) for part in given)
    groups = itertools.groupby(path, lambda part: isinstance(part, Pulley))
    for branch in [list(parts) for is_pulley, parts in groups if not is_pulley] or [[]]:
        if len(branch) < 2 or isinstance(branch[0], Wrap) or isinstance(branch[-1], Wrap):
            raise ModelError(f"the path of {what}, and each branch after a pulley, must run from a site to another")
        if any(isinstance(a, Wrap) and isinstance(b, Wrap) for a, b in itertools.pairwise(branch)):
            raise ModelError(f"the path of {what} has two wraps in a row; put a site between them")
    return path
