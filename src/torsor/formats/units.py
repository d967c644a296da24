"""Units as they are written in the headers of tables."""

import math
import re

# How many of each unit make one SI unit. Dividing by these keeps 10 ms at exactly 0.01 s.
_ANGLE = {"rad": 1.0, "mrad": 1e3, "deg": 180 / math.pi, "rev": 1 / math.tau}
_LENGTH = {"m": 1.0, "cm": 1e2, "mm": 1e3, "in": 1 / 0.0254}
_PER_SI_UNIT = {
    "time": {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60},
    "angle": _ANGLE,
    "angular velocity": {f"{unit}/s": count for unit, count in _ANGLE.items()} | {"rpm": 60 / math.tau},
    "angular acceleration": {f"{unit}/s^2": count for unit, count in _ANGLE.items()},
    "length": _LENGTH,
    "velocity": {f"{unit}/s": count for unit, count in _LENGTH.items()},
    "acceleration": {f"{unit}/s^2": count for unit, count in _LENGTH.items()},
    "torque": {"Nm": 1.0, "mNm": 1e3, "Ncm": 1e2, "Nmm": 1e3, "kNm": 1e-3},
    "force": {"N": 1.0, "mN": 1e3, "kN": 1e-3},
}
_SPELLINGS = (
    (r"\s+", ""),
    (r"(?<=n)[·*.-](?=[cm]?m$)", ""),
    (r"°|º|degrees?", "deg"),
    (r"radians?", "rad"),
    (r"met(er|re)s?", "m"),
    (r"sec(onds?|s)?", "s"),
    (r"milli", "m"),
    (r"μ|micro", "u"),
    (r"/s(²|2|\*\*2|/s)$", "/s^2"),
)
_ALSO_WORDS = ("in", "min", "us", "rev")
_NAME_AND_UNIT = re.compile(r"(.*\S)\s*(?:\[([^][]*)\]|\(([^()]*)\))")


def split_unit(header: str) -> tuple[str, str | None]:
    """The name and the unit in `NAME [unit]` or `NAME (unit)`."""
    match = _NAME_AND_UNIT.fullmatch(header) if header.endswith(("]", ")")) else None
    return (match[1], (match[2] or match[3] or "").strip() or None) if match else (header, None)


def units_of(quantity: str) -> list[str]:
    """The units known for a quantity such as "angle", the SI unit first."""
    return list(_PER_SI_UNIT[quantity])


def is_unit(text: str) -> bool:
    return any(per_si_unit(quantity, text) is not None for quantity in _PER_SI_UNIT)


def same_unit(one: str, other: str) -> bool:
    return all(per_si_unit(quantity, one) == per_si_unit(quantity, other) for quantity in _PER_SI_UNIT)


def mentioned_unit(text: str, quantity: str) -> str | None:
    """A unit of `quantity` other than SI's that prose names, as in "angles in degrees". "2 ms" names a value."""
    words = re.findall(r"(?<![\w.])(?<![0-9] )(?:[^\W\d_]+|°(?![CF]))", text)
    return next(
        (w for w in words if w.casefold() not in _ALSO_WORDS and per_si_unit(quantity, w) not in (None, 1)), None
    )


def per_si_unit(quantity: str, unit: str) -> float | None:
    """How many of `unit` make one SI unit of `quantity`, or None if it is no unit of that."""
    spelling = unit.casefold()
    for pattern, replacement in _SPELLINGS:
        spelling = re.sub(pattern, replacement, spelling)
    return {name.casefold(): count for name, count in _PER_SI_UNIT[quantity].items()}.get(spelling)
