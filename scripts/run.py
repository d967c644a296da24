"""Run a task in a virtual environment of its own, on any system: `python scripts/run.py TASK [ARGUMENT ...]`.

It needs only Python. The environment is made on first use, and again when pyproject.toml changes.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
REQUIREMENTS = {".venv-demo": ".", ".venv-dev": ".[test,lint]", ".venv-bench": ".[test,bench]"}

# Wheels whose MJCF models are tested on. They pin other versions of MuJoCo, so they are only unpacked, off the path.
_TESTED_MODELS = ("gymnasium==1.4.0", "mjlab==1.6.1", "mujoco-mjx==4.2.0", "mujoco-warp==4.2.0")
MODELS = {".venv-dev": _TESTED_MODELS, ".venv-bench": (*_TESTED_MODELS, "dm-control==1.0.54", "robosuite==1.5.2")}


class Task(NamedTuple):
    """Each command starts with a program of the environment. The user's arguments go to the last one."""

    environment: str
    commands: tuple[str, ...]


TASKS = {
    "demo": Task(".venv-demo", ("python -m torsor demo --out out/demo.html",)),
    "test": Task(".venv-dev", ("python -m pytest -n 2 --dist worksteal -rfEs",)),
    "lint": Task(".venv-dev", ("ruff check .", "ruff format --check .", "mypy --strict src", "lint-imports --no-logo")),
    "format": Task(".venv-dev", ("ruff check --fix-only .", "ruff format .")),
    "bench": Task(".venv-bench", ("python -m benchmarks",)),
    "sweep": Task(".venv-bench", ("python -m tests.sweep",)),
    "check-platforms": Task(".venv-demo", ("python scripts/check_platforms.py",)),
}


def programs(environment: Path) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin")


def run(*command: object) -> None:
    """Run a command in the checkout, and exit with its status if it fails."""
    # Only what is imported gets compiled to bytecode, and is then kept. Compiling all would triple the installation.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with subprocess.Popen(list(map(str, command)), cwd=CHECKOUT, env=variables) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:  # the child got it too, and may have a report to finish
                continue
    if child.returncode:
        sys.exit(child.returncode)


def prepared(name: str) -> Path:
    """The folder of an environment's programs."""
    environment, requirement = CHECKOUT / name, REQUIREMENTS[name]
    # An environment points at the folder it was made in, so a checkout that was moved or copied gets new ones.
    digest = hashlib.sha256(os.fsencode(CHECKOUT) + (CHECKOUT / "pyproject.toml").read_bytes()).hexdigest()
    ready = environment / f"ready-{digest[:16]}"
    if not ready.exists():
        print(f"Installing torsor and what it needs in {name}", flush=True)
        # This script may be running in the environment that is about to be cleared.
        run(getattr(sys, "_base_executable", sys.executable), "-m", "venv", "--clear", environment)
        options = ("--quiet", "--no-compile", "--disable-pip-version-check")
        run(programs(environment) / "python", "-m", "pip", "install", *options, "--editable", requirement)
        if name in MODELS:
            unpacked = ("--no-deps", "--ignore-requires-python", "--target", environment / "mjcf-models")
            run(programs(environment) / "python", "-m", "pip", "install", *options, *unpacked, *MODELS[name])
        ready.touch()
    return programs(environment)


def main(name: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("torsor needs Python 3.11 or later; run this script with one, or use: make PYTHON=python3.12")
    if name not in TASKS:
        sys.exit(f"usage: python scripts/run.py TASK [ARGUMENT ...], where TASK is one of {', '.join(TASKS)}")
    folder = prepared(TASKS[name].environment)
    if name == "test":  # the tests write their files as UTF-8, which is not the default on Windows
        os.environ["PYTHONUTF8"] = "1"
    (CHECKOUT / "out").mkdir(exist_ok=True)
    commands = [command.split() for command in TASKS[name].commands]
    commands[-1] += arguments
    for program, *words in commands:
        print(program, *words, flush=True)
        run(folder / program, *words)


if __name__ == "__main__":
    main(*sys.argv[1:])
