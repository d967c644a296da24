"""The classical fourth-order method, over any scalar."""

from collections.abc import Callable, Sequence

from torsor.compiler.scalar import Scalar, where

STABLE = 2.785  # a decay at a greater rate times dt grows instead. For an oscillation's ω dt it is 2.83


def fastest_mode(slopes: Sequence[Sequence[Scalar]]) -> Scalar:
    """An estimate of the greatest |λ| dt in the motion, to the fourth power, from the four slopes k of a step.

    If dx/dt = A x and Z = A dt, then k₂ - k₁ = Z k₁/2, k₃ - k₂ = Z² k₁/4, and k₄ - 2 k₃ + k₁ = Z³ k₁/4. Each is
    compared with the one two powers lower, which serves an oscillation at any phase.
    """
    lower = upper = 0
    for k1, k2, k3, k4 in zip(*slopes, strict=True):
        first, second, third = k2 - k1, k3 - k2, k4 - 2 * k3 + k1
        lower, upper = lower + k1 * k1 + first * first, upper + 16 * second * second + 4 * third * third
    return where(lower > 0, upper / lower, 0)


def runge_kutta(rate: Callable[[Scalar, list[Scalar]], list[Scalar]], x: list[Scalar], dt: Scalar) -> list[Scalar]:
    """x after one step of dx/dt = rate(time since the step began, x)."""
    slopes = [rate(0, x)]
    for elapsed in (dt / 2, dt / 2, dt):
        slopes.append(rate(elapsed, [entry + slope * elapsed for entry, slope in zip(x, slopes[-1], strict=True)]))
    return [entry + (k1 + 2 * (k2 + k3) + k4) * (dt / 6) for entry, k1, k2, k3, k4 in zip(x, *slopes, strict=True)]
