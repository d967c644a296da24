"""What a `[[robot]]` says of its links: their surfaces, and the pairs of them that do not collide."""

from collections.abc import Iterable, Mapping
from typing import Any

from torsor.formats.srdf import disabled_pairs
from torsor.model import Model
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
        link: Surface(group=bits[0], mask=bits[1], **{key: table[link] for key, table in tables.items()})
        for link in model.frame_names
    }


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
    return frozenset(map(frozenset, pairs)) | disabled


def _check_links(key: str, links: Iterable[str], model: Model) -> None:
    with blaming(key):
        for link in links:
            model.link(link)
