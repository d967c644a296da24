"""The friction and the margin of a contact, in a scene that has shapes from MJCF. See worlds/pair_rules.py."""

from torsor.compiler.notation import inline
from torsor.compiler.scalar import sqrt
from torsor.simulation.step.world import PairRule, World

LARGER, GEOMETRIC, SMALLER, OF_A, OF_B, GIVEN = range(6)  # how the sliding friction of two shapes is mixed


def rule_of(world: World, a: int, b: int) -> PairRule:
    space = world.space
    return world.pair_rules[space.colliders[a].kind * space.kinds + space.colliders[b].kind]


@inline
def friction_by_rule(world: World, a: int, b: int) -> float:
    """A world's own coefficients take the place of the scene's, and of an explicit pair's unless that has none."""
    rule, own_a, own_b = (
        rule_of(world, a, b),
        world.frictions[world.friction_slots[a]],
        world.frictions[world.friction_slots[b]],
    )
    is_given = rule.mixing == GIVEN
    of_a = own_a if own_a == own_a else 0.0 if is_given else world.attachments[a].friction
    of_b = own_b if own_b == own_b else 0.0 if is_given else world.attachments[b].friction
    if is_given and (rule.friction == 0 or not (own_a == own_a or own_b == own_b)):
        return rule.friction
    if rule.mixing == OF_A or rule.mixing == OF_B:
        return of_a if rule.mixing == OF_A else of_b
    return (
        sqrt(of_a * of_b)
        if rule.mixing == GEOMETRIC
        else min(of_a, of_b)
        if rule.mixing == SMALLER
        else max(of_a, of_b)
    )
