"""What a `[[robot]]` says of its links: their surfaces, and the pairs of them that do not collide."""

from collections.abc import Iterable, Mapping
from typing import Any

from torsor.formats.srdf import disabled_pairs
from torsor.model import Model
from torsor.model.contact_rules import GeomRule
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import Entry, blaming
from torsor.simulation.scene.surfaces import DEFAULT_MATERIAL, MATERIAL_FIELDS, SURFACE_FIELDS
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import Surface


def _read_coefficient(key: str, value: Any) -> Any:
    read = MATERIAL_FIELDS[key]
    if isinstance(value, Mapping):
        return Entry({link: read(f"{key} of {link!r}", entry) for link, entry in value.items()})
    if values.is_list(value):
        raise values.refusal(key, "one number, or a table by link such as { foot = 0.8 }", value)
    return read(key, value)


def _read_pairs(key: str, value: Any) -> tuple[tuple[str, str], ...]:
    wanted = 'a list of pairs of links, such as [["hand", "forearm"]]'
    if not values.is_list(value):
        raise values.refusal(key, wanted, value)
    for pair in value:
        if not (values.is_list(pair) and len(pair) == 2 and all(isinstance(link, str) for link in pair)):
            raise values.refusal(key, wanted, value)
        if pair[0] == pair[1]:
            raise values.refusal(f"each pair in {key}", "two different links", pair)
    return tuple((str(a), str(b)) for a, b in value)


LINK_FIELDS: dict[str, Reader] = {
    "self_collision": values.flag,
    "exclude": _read_pairs,
    "srdf": values.path,
    **SURFACE_FIELDS,
    **dict.fromkeys(MATERIAL_FIELDS, _read_coefficient),
}


def link_surfaces(robot: Mapping[str, Any], model: Model, bits: tuple[int, int]) -> dict[str, Surface]:
    tables = {key: _coefficients(robot, model, key, default) for key, default in DEFAULT_MATERIAL.items()}
    return {
        link: Surface(group=bits[0], mask=bits[1], rule=None, **{key: table[link] for key, table in tables.items()})
        for link in model.frame_names
    }


def shape_surfaces(entry: Mapping[str, Any], model: Model, link: str, surface: Surface) -> tuple[Surface, ...]:
    """Of a link that has this surface. `entry` is the robot, or the body, that has the model."""
    if (rules := model._description.contact_rules) is None or link not in rules.geoms:
        return (surface,) * len(model.link(link).shapes)
    given = {key for key in MATERIAL_FIELDS if key in entry and (isinstance(entry[key], float) or link in entry[key])}
    return tuple(_geom_surface(surface, rule, given) for rule in rules.geoms[link])


def _geom_surface(surface: Surface, rule: GeomRule, given: set[str]) -> Surface:
    """The file's friction, but for the kinds that the scene gives. The geom then has the `condim` that those need."""
    parameters = rule.parameters
    for key, condim in (("friction", 3), ("torsional_friction", 4), ("rolling_friction", 6)):
        if key in given:
            value = getattr(surface, key)
            parameters = parameters._replace(condim=max(parameters.condim, condim if value else 1), **{key: value})
    return surface._replace(friction=parameters.friction, rule=rule._replace(parameters=parameters))


def _coefficients(robot: Mapping[str, Any], model: Model, key: str, default: float) -> dict[str, float]:
    """By link: the scene's, or else the model's, or else the default."""
    given = robot.get(key, {})
    if not isinstance(given, Mapping):
        return dict.fromkeys(model.frame_names, given)
    _check_links(key, given, model)
    own = {link: getattr(model.link(link), key) for link in model.frame_names}
    return {link: given.get(link, default if value is None else value) for link, value in own.items()}


def excluded_pairs(robot: Mapping[str, Any], model: Model) -> frozenset[frozenset[str]]:
    pairs = robot.get("exclude", ())
    _check_links("exclude", (link for pair in pairs for link in pair), model)
    with blaming("srdf"):
        disabled = disabled_pairs(robot["srdf"], model.frame_names) if "srdf" in robot else set()
    rules = model._description.contact_rules
    return frozenset(map(frozenset, pairs)) | disabled | (rules.excluded if rules else frozenset())


def _check_links(key: str, links: Iterable[str], model: Model) -> None:
    with blaming(key):
        for link in links:
            model.link(link)
