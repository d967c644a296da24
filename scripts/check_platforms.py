"""Run a dynamics call, a rollout and a simulation on Windows and on ARM, and compare their bits with this machine's.

It needs x86-64 Debian or Ubuntu, and micromamba. Wine and qemu come from the system's packages, each platform's Python
from conda-forge, and the wheels from PyPI. Windows gets its environment from the README's first command.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

import numpy as np

CHECKOUT = Path(__file__).resolve().parent.parent
JOB = CHECKOUT / "scripts" / "platform_job.py"
WINDOWS_PYTHON = "3.11"  # from 3.12 on, Python asks Windows for its version in a way that Wine 8 lacks
ARM_PYTHON, ARM_GLIBC_MINOR = "3.12", 28

Command = list[str | Path]
Interpreter = tuple[Command, dict[str, str]]  # with the environment variables that it needs


def run(command: Command, variables: dict[str, str] | None = None) -> None:
    """Output is passed on through a pipe, because a Windows program cannot use every handle that Linux can."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen(command, env=inherited | (variables or {}), errors="replace", **options) as child:
        child.stdin.close()
        for line in child.stdout:
            print(line, end="", flush=True)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, " ".join(map(str, command)))


def install_program(program: str, *packages: str) -> None:
    if not shutil.which(program):
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run([*apt, "update"])
        run([*apt, "install", "--no-install-recommends", *packages])


def install_python(prefix: Path, platform: str, *packages: str) -> None:
    if (prefix / "ready").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit("install micromamba, which fetches each platform's Python from conda-forge")
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--platform", platform]
    variables = {"MAMBA_ROOT_PREFIX": str(prefix.parent / "mamba"), "CONDA_OVERRIDE_GLIBC": f"2.{ARM_GLIBC_MINOR}"}
    run(["micromamba", "create", *options, "--prefix", prefix, *packages], variables)
    (prefix / "ready").touch()


def add_random_numbers_library(prefix: Path) -> None:
    """Wheels built with Rust, such as Pydantic's, need a system library that Wine 8 lacks. It has an equal function."""
    library = prefix / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        install_program("x86_64-w64-mingw32-ld", "binutils-mingw-w64-x86-64")
        (exports := prefix / "exports.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run(["x86_64-w64-mingw32-ld", "--shared", "--entry", "0", "--output", library, exports])


def windows(folder: Path) -> Interpreter:
    install_program("wine", "wine", "wine64")
    install_python(folder / "python", "win-64", f"python={WINDOWS_PYTHON}")
    shutil.rmtree(folder / "python" / "lib", ignore_errors=True)  # Linux's layout, which would hide Windows' "Lib"
    variables = {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        # Microsoft's C library, which comes with Python, since Wine's lacks functions that NumPy calls. No dialogs.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d",
        "TORSOR_CACHE": str(folder / "cache"),
    }
    run(["wine", "winecfg", "-v", "win10"], variables)
    add_random_numbers_library(folder / "wine")
    copy = folder / "checkout"  # since the demo's environment lies in the checkout
    for name in ("src", "scripts"):
        shutil.rmtree(copy / name, ignore_errors=True)
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    run(["wine", folder / "python" / "python.exe", copy / "scripts" / "run.py", "demo"], variables)
    return ["wine", copy / ".venv-demo" / "Scripts" / "python.exe"], variables


def arm(folder: Path) -> Interpreter:
    install_program("qemu-aarch64", "qemu-user")
    prefix, wheels = folder / "python", folder / "wheels"
    sysroot = f"sysroot_linux-aarch64=2.{ARM_GLIBC_MINOR}"
    install_python(prefix, "linux-aarch64", f"python={ARM_PYTHON}", sysroot, "libstdcxx")
    requirements = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    installed = wheels / "requirements.txt"
    if not installed.exists() or installed.read_text().splitlines() != requirements:
        shutil.rmtree(wheels, ignore_errors=True)
        tags = ["2014", *(f"_2_{minor}" for minor in range(17, ARM_GLIBC_MINOR + 1))]
        options = [f"--platform=manylinux{tag}_aarch64" for tag in tags]
        options += [f"--python-version={ARM_PYTHON}", "--only-binary=:all:", "--no-compile", "--quiet"]
        run([sys.executable, "-m", "pip", "install", *options, "--target", wheels, *requirements])
        installed.write_text("\n".join(requirements))
    # A script that Python takes for its own executable, so that its child processes are emulated too.
    python = prefix / "bin" / "emulated-python"
    python.write_text(f'#!/bin/sh\nexec qemu-aarch64 -0 "$0" "$(dirname "$0")/python{ARM_PYTHON}" "$@"\n')
    python.chmod(0o755)
    return [python], {
        "QEMU_CPU": "neoverse-n1",
        "QEMU_LD_PREFIX": str(prefix / "aarch64-conda-linux-gnu" / "sysroot"),
        "PYTHONPATH": os.pathsep.join([str(CHECKOUT / "src"), str(wheels)]),
        "TORSOR_CACHE": str(folder / "cache"),
    }


def linux(folder: Path) -> Interpreter:
    return [sys.executable], {"PYTHONPATH": str(CHECKOUT / "src"), "TORSOR_CACHE": str(folder / "cache")}


PLATFORMS = {"windows": windows, "arm": arm}


def results_on(platform: Callable[[Path], Interpreter], folder: Path) -> dict[str, np.ndarray]:
    print(f"{platform.__name__}:", flush=True)
    own = folder / platform.__name__
    own.mkdir(parents=True, exist_ok=True)
    (output := own / "results.npz").unlink(missing_ok=True)
    python, variables = platform(own)
    run([*python, JOB, output], variables)
    with np.load(output) as archive:
        return dict(archive)


def differences(found: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> list[str]:
    lines = []
    for name, array in expected.items():
        if name not in found or found[name].shape != array.shape:
            lines.append(f"{name} is missing, or has another shape")
        elif found[name].tobytes() != array.tobytes():
            gap = np.abs(found[name] - array).max()
            lines.append(f"{name} differs by up to {gap:.1e}" if gap else f"{name} differs in the signs of zeros")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PLATFORMS, help="check one platform")
    parser.add_argument("--folder", type=Path, default=CHECKOUT / "build" / "platforms", help="keeps the downloads")
    options = parser.parse_args()
    folder, failed = options.folder.resolve(), []
    expected = results_on(linux, folder)
    for name in [options.only] if options.only else PLATFORMS:
        start = time.monotonic()
        try:
            faults = differences(results_on(PLATFORMS[name], folder), expected)
        except subprocess.CalledProcessError as error:
            faults = [str(error)]
        failed += [name] if faults else []
        verdict = "; ".join(faults) or f"all {len(expected)} arrays have the bits of Linux on x86-64"
        print(f"{name}, after {time.monotonic() - start:.0f} s: {verdict}", flush=True)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
