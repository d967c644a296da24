"""From a scene's fields, as a file or a caller gives them, to checked entries and a `Setup`."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from torsor.core.errors import TorsorError, UnknownNameError
from torsor.simulation.scene.bodies import BODY_FIELDS, body_setup
from torsor.simulation.scene.connections import CONNECTION_FIELDS, connection_entries, with_connections
from torsor.simulation.scene.entries import Entry, blaming, read_fields, refuse_both, tables
from torsor.simulation.scene.robots import ROBOT_FIELDS, model_loader, robot_setup
from torsor.simulation.scene.sensors import SENSOR_FIELDS, scene_sensors
from torsor.simulation.scene.settings import DEFAULT_SETTINGS, SETTING_FIELDS, check_version, setup_of
from torsor.simulation.scene.solids import Solids
from torsor.simulation.scene.surfaces import Surfaces
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import Setup

MOST_BODIES = 100_000

_SCENE_FIELDS: dict[str, Reader] = {
    "version": lambda _, value: value,
    **SETTING_FIELDS,
    **dict.fromkeys(CONNECTION_FIELDS, lambda key, value: tables(key, value, key)),
    **dict.fromkeys(("body", "bodies"), lambda key, value: tables(key, value, "body")),
    **dict.fromkeys(("robot", "robots"), lambda key, value: tables(key, value, "robot")),
    "sensor": lambda key, value: tables(key, value, "sensor"),
}


class Contents(NamedTuple):
    settings: Entry
    bodies: tuple[Entry, ...]
    robots: tuple[Entry, ...]
    setup: Setup
    sensors: tuple[Entry, ...] = ()
    loops: tuple[Entry, ...] = ()
    springs: tuple[Entry, ...] = ()
    mujoco_order: tuple[str, ...] = ()  # of the `SceneJoints`, if it comes from MJCF


def assemble(given: Mapping[str, Any], file: str | None = None) -> Contents:
    """`file` is where the fields were read from: paths are relative to it, and warnings name it."""
    if given.get("version") is not None:
        check_version(given["version"])  # first, since a newer version may have keys that are unknown here
    fields = read_fields(given, _SCENE_FIELDS)
    refuse_both(fields, "body", "bodies")
    refuse_both(fields, "robot", "robots")
    body_tables = fields.get("body", fields.get("bodies", ()))
    robot_tables = fields.get("robot", fields.get("robots", ()))
    if (count := len(body_tables) + len(robot_tables)) > MOST_BODIES:
        raise TorsorError(f"the scene has {count:,} bodies and robots, and the limit is {MOST_BODIES:,}")
    folder = os.path.dirname(file or "")
    bodies = _entries("body", body_tables, BODY_FIELDS, folder)
    robots = _entries("robot", robot_tables, ROBOT_FIELDS, folder)
    _refuse_shared_names(bodies, robots)
    settings = Entry(DEFAULT_SETTINGS | {key: fields[key] for key in SETTING_FIELDS if key in fields})
    setup = _setup(settings, bodies, robots, f"{file}: " if file else "")
    sensors = _entries("sensor", fields.get("sensor", []), SENSOR_FIELDS, folder)
    setup = setup._replace(sensors=scene_sensors(sensors, setup.bodies, setup.robots))
    loops, springs = (connection_entries(kind, fields.get(kind, ())) for kind in CONNECTION_FIELDS)
    setup = with_connections(setup, loops, springs)
    return Contents(settings, bodies, robots, setup, sensors=sensors, loops=loops, springs=springs)


def _entries(kind: str, given: list[Any], readers: Mapping[str, Reader], folder: str) -> tuple[Entry, ...]:
    entries = []
    for number, table in enumerate(given, 1):
        name = table.get("name") if isinstance(table, Mapping) else None
        with blaming(f"{kind} {str(name)!r}" if isinstance(name, str) and name else f"{kind} {number}"):
            entries.append(_with_absolute_paths(_named_fields(kind, table, readers), folder))
    return tuple(entries)


def _named_fields(kind: str, table: Any, readers: Mapping[str, Reader]) -> dict[str, Any]:
    try:
        fields = read_fields(table, readers)
    except UnknownNameError:
        if key := next((key for key in table if key in SETTING_FIELDS), None):
            raise UnknownNameError(f"{key} is a setting of the scene; move it above the first [[{kind}]]") from None
        raise
    if "name" not in fields:
        raise TorsorError(f'it has no name; add one, such as name = "{kind}"')
    return fields


def _with_absolute_paths(fields: dict[str, Any], folder: str) -> Entry:
    """The entry then means the same files in any working directory, and in any other scene."""

    def absolute(path: str) -> str:
        return path if "://" in path else os.path.join(os.getcwd(), folder, path)

    for key in ("file", "srdf"):
        if isinstance(fields.get(key), str):
            fields[key] = absolute(fields[key])
    if "package_dirs" in fields:
        fields["package_dirs"] = tuple(map(absolute, fields["package_dirs"]))
    if "part" in fields:
        fields["part"] = tuple(_with_absolute_paths(dict(part), folder) for part in fields["part"])
    return Entry(fields)


def _refuse_shared_names(bodies: tuple[Entry, ...], robots: tuple[Entry, ...]) -> None:
    owners: dict[str, str] = {}
    for kind, entries in (("body", bodies), ("robot", robots)):
        for number, entry in enumerate(entries, 1):
            if (name := entry["name"]) in owners:
                raise TorsorError(f"{owners[name]} and {kind} {number} are both named {name!r}; rename one")
            owners[name] = f"{kind} {number}"


def _setup(settings: Entry, bodies: tuple[Entry, ...], robots: tuple[Entry, ...], prefix: str) -> Setup:
    surfaces, solids, load = Surfaces(bodies + robots), Solids(), model_loader()
    body_setups, robot_setups = [], []
    for body in bodies:
        with blaming(label := f"body {body['name']!r}"):
            body_setups.append(body_setup(body, surfaces.of(body), solids, prefix + label))
    for robot in robots:
        with blaming(label := f"robot {robot['name']!r}"):
            robot_setups.append(robot_setup(robot, surfaces.bits(robot), load, prefix + label))
    return setup_of(settings, tuple(body_setups), tuple(robot_setups))
