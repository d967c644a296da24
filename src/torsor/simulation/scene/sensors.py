"""A `[[sensor]]`, and the sensors that a scene's models bring with them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torsor.core.errors import TorsorError, unknown_name
from torsor.model import sensors
from torsor.model.sensors import Sensor, check_target, sensor_of
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import blaming, read_fields
from torsor.simulation.scene.shapes import SHAPE_FIELDS, shape_of
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import BodySetup, RobotSetup

_RECORDED = ("q", "v", "tau", "position", "orientation", "velocity", "angular_velocity", "contact_force")


def _read_zone(key: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        with blaming(key):
            value = shape_of(read_fields(value, SHAPE_FIELDS))
    return sensors.SENSOR_FIELDS[key](key, value)


SENSOR_FIELDS: dict[str, Reader] = sensors.SENSOR_FIELDS | {"zone": _read_zone, "level": values.flag}


def scene_sensors(
    entries: Sequence[Mapping[str, Any]], bodies: Sequence[BodySetup], robots: Sequence[RobotSetup]
) -> tuple[Sensor, ...]:
    """The robots' own, then the scene's. A robot's is called `ROBOT/NAME` only where another has the same name."""
    carried = [(robot.name, sensor) for robot in robots for sensor in robot.model._description.sensors.values()]
    counts = Counter([*(sensor.name for _, sensor in carried), *(entry["name"] for entry in entries)])
    found = [
        _in_scene(sensor, robot)._replace(name=f"{robot}/{sensor.name}" if counts[sensor.name] > 1 else sensor.name)
        for robot, sensor in carried
    ]
    shaped = dict(_frames(bodies, robots)) if entries else {}
    for entry in entries:
        with blaming(f"sensor {entry['name']!r}"):
            found.append(_checked(sensor_of(entry), shaped, {robot.name: robot for robot in robots}))
    for name, count in Counter(sensor.name for sensor in found).items():
        if count > 1:
            raise TorsorError(f"{count} sensors are named {name!r}; rename one")
    if "sensor" in (*(body.name for body in bodies), *(robot.name for robot in robots)):
        for name in (sensor.name for sensor in found if sensor.name.rpartition("/")[2] in _RECORDED):
            raise TorsorError(f"a recording's sensor/{name} could also be of the body or robot 'sensor'; rename one")
    return tuple(found)


def _in_scene(sensor: Sensor, robot: str) -> Sensor:
    return sensor._replace(
        target=sensor.target and f"{robot}/{sensor.target}",
        reference=sensor.reference and f"{robot}/{sensor.reference}",
        ignore=sensor.ignore and tuple(f"{robot}/{link}" for link in sensor.ignore),
    )


def _frames(bodies: Sequence[BodySetup], robots: Sequence[RobotSetup]) -> Iterator[tuple[str, bool]]:
    """Each body and link, and whether it has collision shapes."""
    yield from ((body.name, bool(body.parts)) for body in bodies)
    for robot in robots:
        yield from (
            (f"{robot.name}/{name}", bool(link.shapes)) for name, link in robot.model._description.links.items()
        )


def _checked(sensor: Sensor, shaped: Mapping[str, bool], robots: Mapping[str, RobotSetup]) -> Sensor:
    for frame in (sensor.target if sensor.target_kind == "frame" else None, sensor.reference):
        if frame is not None and frame not in shaped:
            raise unknown_name("body or ROBOT/LINK", frame, shaped)
    for name in sensor.ignore or ():
        if name not in shaped and name not in robots:
            raise unknown_name("body, robot or link to ignore", name, [*shaped, *robots])
    if sensor.kind == "touch" and not shaped[sensor.target]:
        raise TorsorError(f"{sensor.target!r} has no collision shapes, so nothing can touch it; name one that has")
    if (what := sensor.target_kind) not in ("frame", None):
        robot, slash, name = sensor.target.partition("/")
        if not slash:
            raise values.refusal(str(what), f"written ROBOT/{str(what).upper()}", sensor.target)
        if robot not in robots:
            raise unknown_name("robot", robot, robots)
        check_target(sensor._replace(target=name), robots[robot].model._description)
    return sensor
