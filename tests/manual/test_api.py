"""docs/api.md lists exactly what is public, with the signatures of the code.

A `##` heading that is a module's name starts its part. The names are the code spans in the tables' first column, where
`.member` belongs to the class named last.
"""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

from tests.support.sb3 import adapter

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
PACKAGES = ["torsor", "torsor.examples", "torsor.spatial", "torsor.laws", "torsor.symbolic"]
MODULES = [*PACKAGES, "torsor.integrations.gym", "torsor.integrations.sb3"]


def parts() -> dict[str, str]:
    _, *pieces = re.split(r"^## `(.+)`$", PAGE.read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def documented(module: str) -> dict[str, str]:
    """The signature by name; it is empty where the page gives none."""
    found, owner = {}, ""
    for cell in re.findall(r"^\| (`.+?`) \|", parts()[module], flags=re.MULTILINE):
        for name, signature in re.findall(r"`([\w.]+)(\(.*?\))?`", cell):
            if name.startswith("."):
                name = owner + name
            owner = name.partition(".")[0]
            assert name not in found, f"{name} is listed twice"
            found[name] = signature
    return found


def exported(module) -> list[str]:
    names = [name for name in dir(module) if not name.startswith("_") and not inspect.ismodule(getattr(module, name))]
    if hasattr(module, "__path__"):  # a package offers all that it imports
        return names
    return getattr(module, "__all__", [name for name in names if inspect.getmodule(getattr(module, name)) is module])


def members(cls: type) -> set[str]:
    """Methods, properties, fields, and what methods assign to `self`; without those inherited from other libraries."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("torsor"):
            names |= {*vars(base), *inspect.get_annotations(base)}
            for node in ast.walk(ast.parse(inspect.getsource(base))):
                match node:
                    case ast.Attribute(value=ast.Name("self"), ctx=ast.Store()):
                        names.add(node.attr)
    return {name for name in names if not name.startswith("_")}


def public(module_name: str) -> dict[str, object]:
    module, found = adapter() if module_name.endswith("sb3") else importlib.import_module(module_name), {}
    for name in exported(module):
        found[name] = value = getattr(module, name)
        if inspect.isclass(value):
            found |= {f"{name}.{member}": getattr(value, member, None) for member in members(value)}
    return found


def is_function(value: object) -> bool:
    return callable(value) and not inspect.isclass(value)


def written(function) -> str:
    """Its signature without types and `self`."""
    parameters = inspect.signature(function).parameters.values()
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"]))
    return re.sub(r"<([\w.]+): .*?>", r"\1", text).replace("'", '"')


def test_the_page_has_a_part_for_each_public_module():
    assert list(parts()) == MODULES


@pytest.mark.parametrize("name", PACKAGES)
def test_a_package_offers_only_what_it_declares(name):
    module = importlib.import_module(name)
    submodules = {each.removeprefix(f"{name}.") for each in MODULES}
    assert set(exported(module)) == set(module.__all__) - submodules
    assert all(hasattr(module, each) for each in module.__all__)


@pytest.mark.parametrize("module", MODULES)
def test_the_page_matches_the_code(module):
    page = documented(module)
    # A class that users only receive is listed without its constructor.
    code = {
        name: written(value) if is_function(value) or (page.get(name) and inspect.isclass(value)) else ""
        for name, value in public(module).items()
    }
    assert page == code
