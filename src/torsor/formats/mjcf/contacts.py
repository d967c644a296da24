"""What collides with what: the geoms' filters and friction, <pair> and <exclude>."""

from collections.abc import Collection

from torsor.formats.mjcf.bodies import Bodies
from torsor.formats.mjcf.inventory import Inventory, refuse_unless_zero
from torsor.formats.mjcf.items import WORLD, Item
from torsor.formats.mjcf.values import Attributes, Numbers
from torsor.model.contact_rules import MIXINGS, ContactParameters, ContactRules, GeomRule

_FRICTION = (1.0, 0.005, 0.0001)
_PAIR_FRICTION = (1.0, 1.0, 0.005, 0.0001, 0.0001)
_ALL_BITS = (1 << 32) - 1


class Contacts:
    def __init__(self, inventory: Inventory, bodies: Bodies) -> None:
        self._inventory, self._bodies, self._options = inventory, bodies, inventory.options
        self._is_enabled = self._options.enables("contact")
        self._excluded = {self._ends(item, "body") for item in inventory.all("exclude")}
        self._pairs = {self._ends(item, "geom"): self._parameters(item) for item in inventory.all("pair")}
        self._paired = {geom for pair in self._pairs for geom in pair}

    def _ends(self, item: Item, kind: str) -> frozenset[str]:
        return frozenset(self._inventory.name_in(item, f"{kind}{end}") for end in "12")

    def collides(self, geom: Item) -> bool:
        return self._is_enabled and (any(_bits(geom)) or geom.name in self._paired)

    def rules(self, bodies: Collection[str]) -> ContactRules:
        """For a model of these bodies."""
        geoms = {
            body: tuple(self._rule(geom) for geom in self._inventory.inside(body, "geom") if self.collides(geom))
            for body in bodies
        }
        names = {rule.name for rules in geoms.values() for rule in rules}
        return ContactRules(
            geoms,
            self._parents(bodies) if self._options.enables("filterparent") else {},
            frozenset(pair for pair in self._excluded if len(pair) == 2 and all(body in bodies for body in pair)),
            {pair: parameters for pair, parameters in self._pairs.items() if len(pair) == 2 and pair <= names},
        )

    def _parents(self, bodies: Collection[str]) -> dict[str, str]:
        """Bodies that are welded together count as one."""
        parents: dict[str, str] = {}
        for body in (self._bodies.by_name[name] for name in bodies if name != WORLD.name):
            if body.joints or body.item.body in parents:
                parents[body.item.name] = body.item.body if body.joints else parents[body.item.body]
        return {name: parent for name, parent in parents.items() if parent in bodies}

    def _rule(self, geom: Item) -> GeomRule:
        mixing = self._options.tag.choice("fricmix", MIXINGS, "max")
        return GeomRule(
            geom.name, *_bits(geom), geom.integer("priority"), mixing, self._parameters(geom), geom.name in self._paired
        )

    def _parameters(self, item: Item) -> ContactParameters:
        """Of a geom or a pair."""
        refuse_unless_zero(item, "adhesion", 1, "sticky surfaces")
        self._inventory.differs_if(item, "solref solimp", "contact is rigid: solref and solimp are not used")
        if (condim := item.integer("condim", 3)) not in (1, 3, 4, 6):
            raise item.fault("condim", "must be 1, 3, 4 or 6")
        is_geom, option = item.key.kind == "geom", self._options.tag
        if self._options.enables("override"):
            friction, margin = _isotropic(option, "o_friction", condim), option.number("o_margin") / (1 + is_geom)
        else:
            friction = item.numbers("friction", _FRICTION) if is_geom else _isotropic(item, "friction", condim)
            margin = item.number("margin")
        sliding, torsional, rolling = (max(coefficient, 0.0) for coefficient in friction)
        return ContactParameters(condim, sliding, torsional, rolling, margin)


def _bits(geom: Item) -> tuple[int, int]:
    return geom.integer("contype", 1) & _ALL_BITS, geom.integer("conaffinity", 1) & _ALL_BITS


def _isotropic(tag: Attributes, attribute: str, condim: int) -> Numbers:
    """Three coefficients from five, which have two directions of sliding and of rolling."""
    along, across, torsional, rolling, rolling_across = tag.numbers(attribute, _PAIR_FRICTION)
    if (along != across and condim >= 3) or (rolling != rolling_across and condim == 6):
        (tag.giver(attribute) or tag.element).doubt(
            f"{attribute} differs between the two directions along the surface; torsor's does not, and takes the first"
        )
    return along, torsional, rolling
