"""The description of a sensor, which a model or a scene carries. docs/sensors.md says what each kind reads."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from torsor.core.errors import ModelError, listing, unknown_name
from torsor.model import values
from torsor.model.shapes import HeightField, Mesh, Plane, Shape
from torsor.spatial.orientations import rpy_quaternion

Numbers = tuple[float, ...]

MOST_RAYS = 1_000_000  # of one sensor
XYZ = ("x", "y", "z")
_QUATERNION = (*XYZ, "w")
_ONE = ("value",)
_POSE = ("position", "orientation", "rpy")
_RELATIVE = (*_POSE, "reference", *(f"reference_{key}" for key in _POSE))


class SensorKind(NamedTuple):
    target: str | None  # the field that names what it measures
    columns: tuple[str, ...]  # of its reading
    options: tuple[str, ...]  # its other fields


def _kinds(names: str, target: str | None, columns: tuple[str, ...], *options: str) -> dict[str, SensorKind]:
    return dict.fromkeys(names.split(), SensorKind(target, columns, options))


SENSOR_KINDS = {
    **_kinds("accelerometer gyro velocimeter force torque framelinacc frameangacc", "frame", XYZ, *_POSE, "cutoff"),
    **_kinds("force_torque", "frame", ("nx", "ny", "nz", "fx", "fy", "fz"), *_POSE, "cutoff"),
    **_kinds("magnetometer", "frame", XYZ, *_POSE, "field", "cutoff"),
    **_kinds("touch", "frame", _ONE, *_POSE, "zone", "cutoff"),
    **_kinds("rays", "frame", (), *_POSE, "origins", "directions", "level", "ignore", "cutoff"),
    **_kinds("rangefinder", "frame", _ONE, *_POSE, "ignore", "cutoff"),
    **_kinds("framepos framelinvel frameangvel", "frame", XYZ, *_RELATIVE, "cutoff"),
    **_kinds("framequat", "frame", _QUATERNION, *_RELATIVE),
    **_kinds("framexaxis frameyaxis framezaxis", "frame", XYZ, *_RELATIVE),
    **_kinds("subtreecom subtreelinvel subtreeangmom", "frame", XYZ, "cutoff"),
    **_kinds("jointpos jointvel jointactuatorfrc jointlimitpos jointlimitvel jointlimitfrc", "joint", _ONE, "cutoff"),
    **_kinds("ballquat", "joint", _QUATERNION),
    **_kinds("ballangvel", "joint", XYZ, "cutoff"),
    **_kinds("tendonpos tendonvel tendonactuatorfrc", "tendon", _ONE, "cutoff"),
    **_kinds("tendonlimitpos tendonlimitvel tendonlimitfrc", "tendon", _ONE, "cutoff"),
    **_kinds("actuatorpos actuatorvel actuatorfrc", "actuator", _ONE, "cutoff"),
    **_kinds("clock", None, _ONE, "cutoff"),
}
_SYNONYMS = {"position": "framepos", "orientation": "framequat", "velocity": "velocimeter"}


class Sensor(NamedTuple):
    """Checked fields. `target` is the frame, joint, tendon or actuator that its kind measures."""

    name: str
    kind: str
    target: str = ""
    position: Numbers = (0.0, 0.0, 0.0)
    orientation: Numbers = (0.0, 0.0, 0.0, 1.0)
    reference: str | None = None  # the frame that it is measured from, if not the world
    reference_position: Numbers = (0.0, 0.0, 0.0)
    reference_orientation: Numbers = (0.0, 0.0, 0.0, 1.0)
    cutoff: float = math.inf
    field: Numbers = (0.0, -0.5, 0.0)  # magnetic, in world axes; MuJoCo's default
    zone: Shape | None = None
    origins: tuple[Numbers, ...] = ((0.0, 0.0, 0.0),)  # one for all rays, or one for each
    directions: tuple[Numbers, ...] = ((0.0, 0.0, 1.0),)
    level: bool = False
    ignore: tuple[str, ...] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return SENSOR_KINDS[self.kind].columns or tuple(map(str, range(max(len(self.origins), len(self.directions)))))

    @property
    def target_kind(self) -> str | None:
        return SENSOR_KINDS[self.kind].target


def _name(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ModelError(f"{key} must be a name, got {value!r}")
    return str(value)


def _names(key: str, value: Any) -> tuple[str, ...]:
    is_list = values.is_several(value) and not isinstance(value, Mapping)
    return tuple(_name(f"each entry of {key}", entry) for entry in (value if is_list else [value]))


def _floats(key: str, value: Any, count: int = 3) -> Numbers:
    return tuple(values.real(key, entry) for entry in values.entries(key, value, count))


def _unit(key: str, value: Any, count: int = 3) -> Numbers:
    entries = _floats(key, value, count)
    if not (length := math.hypot(*entries)) > 1e-12:
        raise ModelError(f"{key} must not be zero")
    return tuple(entry / length for entry in entries)


def _one_or_several(read: Callable[[str, Any], Numbers]) -> Callable[[str, Any], tuple[Numbers, ...]]:
    def read_all(key: str, value: Any) -> tuple[Numbers, ...]:
        if not (values.is_several(value) and any(map(values.is_several, value))):
            return (read(key, value),)
        if len(value) > MOST_RAYS:
            raise ModelError(f"there are {len(value):,} {key}, and the limit is {MOST_RAYS:,}")
        return tuple(read(f"each entry of {key}", entry) for entry in value)

    return read_all


def _cutoff(key: str, value: Any) -> float:
    if isinstance(value, bool) or (cutoff := values.real(key, value)) <= 0:
        raise ModelError(f"{key} must be positive, got {value!r}; leave it out for none")
    return cutoff


def _zone(key: str, value: Any) -> Shape:
    if not isinstance(value, Shape) or isinstance(value, HeightField | Mesh | Plane):
        raise ModelError(f"{key} must be a sphere, box, capsule, cylinder or ellipsoid, got {value!r}")
    return value


def _flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ModelError(f"{key} must be true or false, got {value!r}")
    return value


SENSOR_FIELDS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("name", "kind", "frame", "joint", "tendon", "actuator", "reference"), _name),
    **dict.fromkeys(("position", "rpy", "reference_position", "reference_rpy", "field"), _floats),
    **dict.fromkeys(("orientation", "reference_orientation"), lambda key, value: _unit(key, value, 4)),
    "cutoff": _cutoff,
    "zone": _zone,
    "origins": _one_or_several(_floats),
    "directions": _one_or_several(_unit),
    "level": _flag,
    "ignore": _names,
}


def sensor_of(given: Mapping[str, Any]) -> Sensor:
    """From fields by the names in `SENSOR_FIELDS`. One that is None counts as not given."""
    for key in given.keys() - SENSOR_FIELDS.keys():
        raise ModelError(str(unknown_name("field", key, SENSOR_FIELDS)))
    fields = {key: SENSOR_FIELDS[key](key, value) for key, value in given.items() if value is not None}
    if "kind" not in fields:
        raise ModelError('it has no kind; add one, such as kind = "accelerometer"')
    name, spelt = _name("name", fields.pop("name", None)), fields.pop("kind")
    if (kind := _SYNONYMS.get(spelt, spelt)) not in SENSOR_KINDS:
        raise ModelError(str(unknown_name("kind", spelt, [*_SYNONYMS, *SENSOR_KINDS])))
    target, _, options = SENSOR_KINDS[kind]
    allowed = options if target is None else (target, *options)
    for key in fields:
        if key not in allowed:
            raise ModelError(f"the kind {spelt!r} has no {key}; it takes {listing(allowed)}")
        if key.startswith("reference_") and "reference" not in fields:
            raise ModelError(f"{key} is given, but no reference")
    if target is not None:
        if target not in fields:
            raise ModelError(f"the kind {spelt!r} needs the name of a {target}; add {target}")
        fields["target"] = fields.pop(target)
    for rpy, orientation in (("rpy", "orientation"), ("reference_rpy", "reference_orientation")):
        if rpy in fields:
            if orientation in fields:
                raise ModelError(f"both {orientation} and {rpy} are given; keep one")
            fields[orientation] = tuple(map(float, rpy_quaternion(*fields.pop(rpy))))
    sensor = Sensor(name, kind, **fields)
    if len({len(sensor.origins), len(sensor.directions)} - {1}) > 1:
        counts = f"{len(sensor.origins)} origins and {len(sensor.directions)} directions"
        raise ModelError(f"it has {counts}; give one for each ray, or one for all")
    return sensor


def check_target(sensor: Sensor, description: Any) -> None:
    """Refuse a sensor whose joint, tendon or actuator a robot's `Description` lacks, or that cannot measure it."""
    what = str(sensor.target_kind)
    known = getattr(description, f"{what}s", {})
    if sensor.target not in known:
        raise ModelError(str(unknown_name(what, sensor.target, known)))
    if what == "joint":
        fitting = ["spherical"] if sensor.kind.startswith("ball") else ["revolute", "continuous", "prismatic"]
        fitting += ["spherical"] * sensor.kind.startswith("jointlimit")
        if (kind := known[sensor.target].kind) not in fitting:
            raise ModelError(f"joint {sensor.target!r} is {kind}, and {sensor.kind} is for {listing(fitting)}")


def check_sensors(description: Any) -> None:
    """Refuse a robot's `Description` if one of its sensors names what it lacks."""
    for sensor in description.sensors.values():
        try:
            if sensor.target_kind not in ("frame", None):
                check_target(sensor, description)
            for link in (
                sensor.target if sensor.target_kind == "frame" else None,
                sensor.reference,
                *(sensor.ignore or ()),
            ):
                if link is not None and link not in description.links:
                    raise ModelError(str(unknown_name("link", link, description.links)))
        except ModelError as error:
            raise ModelError(f"sensor {sensor.name!r}: {error}") from None
