"""Results as Markdown tables."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib import metadata

PACKAGES = ("torsor", "numpy", "llvmlite", "pin", "mujoco", "pybullet")


def print_machine() -> None:
    from torsor.compiler.jit import host

    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{host().cpu}, {os.cpu_count()} cores, {host().lanes} lanes; Python {platform.python_version()}, {versions}")


def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def print_section(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title.strip()}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def length(metres: float) -> str:
    for unit, size in (("km", 1e3), ("m", 1), ("mm", 1e-3), ("µm", 1e-6), ("nm", 1e-9)):
        if abs(metres) >= size:
            return f"{metres / size:.3g} {unit}"
    return f"{metres:.1g} m" if metres else "0"


def at_least(ratio: float, floor: float, aim: float | None = None) -> list[str]:
    """The cells for a ratio that should be high, and its target."""
    target = f"at least {floor:g}x" + (f", aim {aim:g}x" if aim else "")
    return [f"{ratio:.3g}x", target + ("" if ratio >= floor else " (MISSED)")]


def at_most(ratio: float, ceiling: float, aim: float | None = None) -> list[str]:
    """The cells for a ratio that should be low, and its target."""
    target = f"under {ceiling:g}" + (f", aim {aim:g}" if aim else "")
    return [f"{ratio:.2f}", target + ("" if ratio < ceiling else " (MISSED)")]
