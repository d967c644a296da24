"""An equality that yields, as MuJoCo's do.

Its impulse over a step is λ = (Δu_wanted - Δu) / R, where the wanted acceleration is -k g - b u. R is (1 - d) / d times
the mean response K of its rows, for an impedance d. Taking u at the step's end, u′, and g there as g_mid + u′ dt / 2,

    λ = -G (u′ - target),    G = (1 + b dt + k dt² / 2) / R,    target = (u - k dt g_mid) / (G R).

That is a rigid equality √G (u′ - target) + s = 0 on one more whitened coordinate s, its *slack*, which is at rest until
the equality moves it. So soft and rigid equalities are eliminated together, and no stiffness is too great for the step.
"""

from typing import Any

from torsor.compiler.scalar import Scalar, sqrt, where
from torsor.spatial.vectors import IDENTITY, Mat3, Vec3


def soft_rows(softness: Any, gap: Vec3, start: Vec3, response: Scalar, dt: Scalar) -> tuple[Mat3, Vec3]:
    """√G and the target, from g at mid-step and u at the start. `softness` has k, b and R / K."""
    gain = 1 + dt * (softness.damping + softness.stiffness * dt / 2)
    root = where(response > 0, sqrt(gain / (softness.compliance * response)), 0)
    return IDENTITY * root, (start - gap * (softness.stiffness * dt)) * (1 / gain)
