"""The classical fourth-order method, over any scalar."""

from collections.abc import Callable

from torsor.compiler.scalar import Scalar

STABLE = 2.785  # a decay at a greater rate times dt grows instead. For an oscillation's ω dt it is 2.83


def runge_kutta(rate: Callable[[Scalar, list[Scalar]], list[Scalar]], x: list[Scalar], dt: Scalar) -> list[Scalar]:
    """x after one step of dx/dt = rate(time since the step began, x)."""
    slopes = [rate(0, x)]
    for elapsed in (dt / 2, dt / 2, dt):
        slopes.append(rate(elapsed, [entry + slope * elapsed for entry, slope in zip(x, slopes[-1], strict=True)]))
    return [entry + (k1 + 2 * (k2 + k3) + k4) * (dt / 6) for entry, k1, k2, k3, k4 in zip(x, *slopes, strict=True)]
