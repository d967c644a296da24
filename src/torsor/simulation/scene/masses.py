"""A moving body's mass, centre of mass and inertia: from its shapes, unless they are given."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, warn
from torsor.model.inertias import inertia_fault, tensor
from torsor.model.solids import UniformSolid, joined
from torsor.simulation.scene import values

DEFAULT_DENSITY = 1000.0  # kg/m³, water's

_SMALLEST = 1e-100  # kg or kg m². The inverses of smaller masses and moments overflow in products.
_TOO_SMALL = "its mass or inertia is too small to compute with; check the units, which are kg and m"
_SAME_MASS = 1e-6  # how far, relatively, the sum of the parts may be from the mass typed for the whole


def mass_properties(body: Mapping[str, Any], solids: Sequence[UniformSolid], label: str) -> tuple[float, Array, Array]:
    """`solids` are those of the body's parts, or of its one shape. `label` names it in a warning."""
    if solids:
        masses = _masses(body, [solid.volume for solid in solids])
        mass = body.get("mass") or math.fsum(masses)
        if sum(masses) < _SMALLEST:
            raise TorsorError(_TOO_SMALL if "mass" in body else "it has no mass; give it one, or set fixed = true")
        com, inertia = joined(solids, masses)
    else:
        mass, com = body["mass"], values.ZERO_VECTOR
    if "inertia" in body:
        inertia = _given_inertia(body["inertia"], mass, label)
    if min(mass, inertia[0, 0], inertia[1, 1], inertia[2, 2]) < _SMALLEST:
        raise TorsorError(_TOO_SMALL)
    return mass, values.frozen(body.get("com", com)), values.frozen(inertia)


def _masses(body: Mapping[str, Any], volumes: Sequence[float]) -> list[float]:
    """Parts with a mass or a density keep it. The others share by volume what is left of the body's mass."""
    parts = body.get("part") or [{}]
    own = [part.get("mass", part.get("density", 0.0) * volume) for part, volume in zip(parts, volumes, strict=True)]
    shared = [0.0 if "mass" in p or "density" in p else volume for p, volume in zip(parts, volumes, strict=True)]
    if "mass" not in body:
        density = body.get("density", DEFAULT_DENSITY)
        return [mass + density * volume for mass, volume in zip(own, shared, strict=True)]
    left, room = body["mass"] - sum(own), sum(shared)
    if room and left > 0:
        return [mass + left * (volume / room) for mass, volume in zip(own, shared, strict=True)]
    if "part" in body and abs(left) > _SAME_MASS * body["mass"]:
        raise TorsorError(f"its mass is {body['mass']:g}, but its parts' own add up to {sum(own):g}; remove one")
    return own


def _given_inertia(given: Any, mass: float, label: str) -> Array:
    matrix = tensor("inertia", given)
    inertia = np.array(matrix.rows, dtype=np.float64)
    if (least := np.linalg.eigvalsh(inertia)[0]) <= 0:
        raise TorsorError(f"inertia must have positive principal moments, but one is {least:.4g}")
    if fault := inertia_fault(mass, matrix):
        warn(f"{label} has an impossible inertia: {fault}; it is used as given")
    return inertia
