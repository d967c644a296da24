"""Install the lowest version that pyproject.toml allows of each dependency, and run the tests with those.

What these depend on in turn is as new as it can be, as for a user who holds one back. Arguments go to pytest.
"""

import re
import sys
import tomllib

from run import CHECKOUT, programs, run

ENVIRONMENT = CHECKOUT / "build" / "lowest"
USERS_EXTRAS = ("xacro", "gym", "cluster")


def lowest(requirement: str) -> str:
    found = re.fullmatch(r"([^<>=;]+)>=([\d.]+)[^;]*(;.*)?", requirement)
    if found is None:
        sys.exit(f"{requirement} has no lower bound in pyproject.toml; give it one")
    return f"{found[1]}=={found[2]}{found[3] or ''}"


def main(*arguments: str) -> None:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [each for extra in USERS_EXTRAS for each in project["optional-dependencies"][extra]]
    pins, python = [lowest(each) for each in project["dependencies"] + extras], programs(ENVIRONMENT) / "python"
    print(*pins, flush=True)
    run(sys.executable, "-m", "venv", "--clear", ENVIRONMENT)
    options = ("--quiet", "--no-compile", "--disable-pip-version-check", "--prefer-binary")
    run(python, "-m", "pip", "install", *options, *pins, "--editable", ".[test]")
    run(python, "-m", "pytest", *(arguments or ("-n", "2", "--dist", "worksteal")))


if __name__ == "__main__":
    main(*sys.argv[1:])
