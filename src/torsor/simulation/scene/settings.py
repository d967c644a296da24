"""What holds for a whole scene: time, gravity, the air, and the choice of methods."""

from collections.abc import Mapping
from typing import Any

from torsor.core.errors import TorsorError
from torsor.laws.formulas import gas_density
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import Entry, blaming, read_fields
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import BodySetup, RobotSetup, Setup, Wind

FORMAT_VERSION = 1

_STANDARD_DRY_AIR = Entry({"pressure": 101325.0, "temperature": 288.15, "gas_constant": 287.05})
_CALM = Entry({"base": (0.0, 0.0, 0.0), "amplitude": (0.0, 0.0, 0.0), "frequency": 0.0, "phase": 0.0})
_DENSEST_AIR = 1e50  # kg/m³
_MOST_SUBSTEPS = 1000  # a step cannot be interrupted

DEFAULT_SETTINGS = Entry(
    {
        "dt": 0.001,
        "substeps": 1,
        "duration": 5.0,
        "gravity": (0.0, 0.0, -9.81),
        "sleep": False,
        "impact_law": "coulomb",
        "integrator": "impulse",
        "air": _STANDARD_DRY_AIR,
        "wind": _CALM,
    }
)


def _table(defaults: Entry, **readers: Reader) -> Reader:
    def read(key: str, value: Any) -> Entry:
        with blaming(key):
            return Entry(defaults | read_fields(value, readers))

    return read


def _kelvins(key: str, value: Any) -> float:
    return values.positive(f"{key}, in kelvins,", value)


def _substeps(key: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 1 <= value <= _MOST_SUBSTEPS:
        raise values.refusal(key, f"a whole number from 1 to {_MOST_SUBSTEPS:,}", value)
    return int(value)


SETTING_FIELDS: dict[str, Reader] = {
    "dt": values.positive,
    "substeps": _substeps,
    "duration": values.not_negative,
    "gravity": values.vector,
    "sleep": values.flag,
    "impact_law": values.choice("coulomb", "closed_form"),
    "integrator": values.choice("impulse", "rk4"),
    "air": _table(_STANDARD_DRY_AIR, pressure=values.not_negative, temperature=_kelvins, gas_constant=values.positive),
    "wind": _table(
        _CALM, base=values.vector, amplitude=values.vector, frequency=values.not_negative, phase=values.number
    ),
}


def check_version(version: Any) -> None:
    if isinstance(version, bool) or not hasattr(version, "__index__") or version < 1:
        raise values.refusal("version", f"a whole number, such as {FORMAT_VERSION}", version)
    if version > FORMAT_VERSION:
        raise TorsorError(f"the scene has version {version}, and this torsor reads {FORMAT_VERSION}; upgrade torsor")


def setup_of(settings: Mapping[str, Any], bodies: tuple[BodySetup, ...], robots: tuple[RobotSetup, ...]) -> Setup:
    air, wind = settings["air"], settings["wind"]
    if air["pressure"] >= _DENSEST_AIR * (air["gas_constant"] * air["temperature"]):
        raise TorsorError("air: its density overflows; give pressure in Pa, temperature in K, gas_constant in J/(kg K)")
    return Setup(
        dt=settings["dt"],
        duration=settings["duration"],
        gravity=values.frozen(settings["gravity"]),
        sleep=settings["sleep"],
        impact_law=settings["impact_law"],
        integrator=settings["integrator"],
        air_density=gas_density(**air),
        wind=Wind(values.frozen(wind["base"]), values.frozen(wind["amplitude"]), wind["frequency"], wind["phase"]),
        bodies=bodies,
        robots=robots,
        substeps=settings["substeps"],
    )
