"""MuJoCo's rules for pairs of shapes, worked out once for a scene that has shapes from MJCF.

Shapes that the rules treat alike are of one *kind*. The step only looks a pair of kinds up in a square table. Between a
shape from MJCF and another, torsor's own rules hold.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from torsor.collision.space import ALWAYS, AS_USUAL, NEVER
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.core.errors import TorsorError
from torsor.model.contact_rules import ContactParameters, GeomRule
from torsor.simulation.setup import Setup, Surface
from torsor.simulation.step.pair_rules import GEOMETRIC, GIVEN, LARGER, OF_A, OF_B, SMALLER
from torsor.simulation.step.world import PairRule

MOST_KINDS = 1024

_MIXINGS = {"max": LARGER, "geometric": GEOMETRIC, "min": SMALLER}
_NO_OWNER = -1


class _Kind(NamedTuple):
    is_from_mjcf: bool
    contype: int
    conaffinity: int
    priority: int
    mixing: int
    condim: int
    torsional_friction: float
    rolling_friction: float
    margin: float
    aloof: int  # the robot whose moving links it passes through, since that has no self-collision
    paired: int  # a number of its own if an explicit pair names it


class Placed(NamedTuple):
    """What the rules need to know of a collider."""

    surface: Surface
    owner: int
    carrier: int
    moves: bool


class PairRules(NamedTuple):
    kinds: Records  # of each collider
    filters: Records  # by pair of kinds, like the next
    table: Records  # of `PairRule`

    def margins(self) -> Records:
        """For each collider, the furthest that it rests from any other."""
        found: Records = np.where(self.filters == NEVER, 0, self.table["margin"]).max(axis=1, initial=0)[self.kinds]
        return found


def pair_rules(shapes: Sequence[Placed], setup: Setup) -> PairRules:
    """The table is empty if no shape is from MJCF."""
    if not any(shape.surface.rule for shape in shapes):
        return PairRules(
            np.zeros(len(shapes), int), np.full((1, 1), AS_USUAL), np.zeros((0, 0), single_dtype(PairRule))
        )
    robots = dict(enumerate(setup.robots, len(setup.bodies)))
    pairs = {
        tuple((owner, geom) for geom in sorted(pair)): parameters
        for owner, robot in robots.items()
        if (rules := robot.model._description.contact_rules)
        for pair, parameters in rules.pairs.items()
    }
    numbers = {geom: number for number, geom in enumerate(dict.fromkeys(geom for pair in pairs for geom in pair), 1)}
    names = [(shape.owner, shape.surface.rule.name if shape.surface.rule else "") for shape in shapes]
    each = [
        _kind(shape, shape.owner in robots and not robots[shape.owner].self_collision, numbers.get(name, 0))
        for shape, name in zip(shapes, names, strict=True)
    ]
    distinct = {kind: index for index, kind in enumerate(dict.fromkeys(each))}
    if len(distinct) > MOST_KINDS:
        raise TorsorError(
            f"{len(distinct):,} geoms differ in their contact parameters or are in pairs; the limit is {MOST_KINDS:,}"
        )
    found = PairRules(np.array([distinct[kind] for kind in each]), *_tables(list(distinct)))
    places = {name: index for index, name in enumerate(names)}
    for (one, other), parameters in pairs.items():
        if one in places and other in places:
            a, b = shapes[places[one]], shapes[places[other]]
            is_aloof = a.moves and b.moves and not robots[a.owner].self_collision
            if a.carrier != b.carrier and not is_aloof:
                _set_pair(found, found.kinds[[places[one], places[other]]], parameters)
    return found


def _kind(shape: Placed, is_aloof: bool, paired: int) -> _Kind:
    surface, rule = shape.surface, shape.surface.rule
    if rule is None:
        return _Kind(
            False, -1, -1, 0, GEOMETRIC, 6, surface.torsional_friction, surface.rolling_friction, 0, _NO_OWNER, 0
        )
    condim, _, torsional, rolling, margin = rule.parameters
    aloof = shape.owner if is_aloof and shape.moves else _NO_OWNER
    mixing = _MIXINGS[rule.mixing]
    return _Kind(
        True, rule.contype, rule.conaffinity, rule.priority, mixing, condim, torsional, rolling, margin, aloof, paired
    )


def _tables(kinds: list[_Kind]) -> tuple[Records, Records]:
    columns = [np.array(column) for column in zip(*kinds, strict=True)]
    a: Any = _Kind._make(column[:, None] for column in columns)
    b: Any = _Kind._make(columns)
    meet = ((a.contype & b.conaffinity) | (b.contype & a.conaffinity)) != 0
    filters = np.where(meet & ((a.aloof != b.aloof) | (a.aloof == _NO_OWNER)), AS_USUAL, NEVER)
    both = a.is_from_mjcf & b.is_from_mjcf
    mixing = np.select(
        [~both, a.priority > b.priority, a.priority < b.priority],
        [GEOMETRIC, OF_A, OF_B],
        np.minimum(a.mixing, b.mixing),
    )
    condim = np.select([mixing == OF_A, mixing == OF_B], [a.condim, b.condim], np.maximum(a.condim, b.condim))
    table: Records = np.zeros(filters.shape, single_dtype(PairRule))
    table["mixing"], table["margin"] = np.where(condim == 1, GIVEN, mixing), a.margin + b.margin
    for field, least in (("torsional_friction", 4), ("rolling_friction", 6)):
        of_a, of_b = getattr(a, field), getattr(b, field)
        choices = {OF_A: of_a, OF_B: of_b, SMALLER: np.minimum(of_a, of_b), GEOMETRIC: np.sqrt(of_a * of_b)}
        mixed = np.select([mixing == each for each in choices], list(choices.values()), np.maximum(of_a, of_b))
        table[field] = np.where(
            both, mixed * (condim >= least), np.maximum(of_a * (a.condim >= least), of_b * (b.condim >= least))
        )
    return filters, table


def _set_pair(rules: PairRules, kinds: Records, given: ContactParameters) -> None:
    both_ways = kinds, kinds[::-1]
    rules.filters[both_ways], rules.table["mixing"][both_ways], rules.table["margin"][both_ways] = (
        ALWAYS,
        GIVEN,
        given.margin,
    )
    for field, least in (("friction", 3), ("torsional_friction", 4), ("rolling_friction", 6)):
        rules.table[field][both_ways] = getattr(given, field) * (given.condim >= least)


def can_meet(rules: Sequence[GeomRule | None]) -> list[bool]:
    """For each shape, whether the bits of another, or a pair, let it collide."""
    bits = np.array([(rule.contype, rule.conaffinity) if rule else (-1, -1) for rule in rules], np.int64).reshape(-1, 2)
    meets = (bits & np.bitwise_or.reduce(bits, axis=0)[::-1]).any(axis=1)
    return [bool(found or (rule and rule.is_paired)) for found, rule in zip(meets, rules, strict=True)]
