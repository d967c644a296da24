"""Which shapes of a model from MJCF collide, and with what friction. These are MuJoCo's rules, in its words."""

from collections.abc import Mapping
from typing import NamedTuple

MIXINGS = ("max", "geometric", "min")


class ContactParameters(NamedTuple):
    """Of a geom, or of a pair of them."""

    condim: int  # 1 has no friction, 3 has sliding friction, 4 torsional too, and 6 rolling too
    friction: float
    torsional_friction: float  # m, like the next two
    rolling_friction: float
    margin: float  # a pair rests this far apart; that of two geoms is the sum of theirs


class GeomRule(NamedTuple):
    """Two geoms collide if one's `contype` shares a bit with the other's `conaffinity`.

    Their contact has the parameters of the one of higher `priority`. If neither is, it has the larger `condim`, and
    their coefficients are mixed by one of `MIXINGS`.
    """

    name: str
    contype: int
    conaffinity: int
    priority: int
    mixing: str
    parameters: ContactParameters
    is_paired: bool  # whether it is in one of `ContactRules.pairs`


class ContactRules(NamedTuple):
    geoms: Mapping[str, tuple[GeomRule, ...]]  # by link, for each of its shapes
    parents: Mapping[str, str]  # by link, the one whose rigid body it passes through, unless that is fixed
    excluded: frozenset[frozenset[str]]  # pairs of links
    pairs: Mapping[frozenset[str], ContactParameters]  # of geoms that collide whatever the rest says
