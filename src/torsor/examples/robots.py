"""The bundled URDF files."""

from pathlib import Path
from typing import Any

from torsor.core.errors import unknown_name
from torsor.formats import loading
from torsor.model import Model

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The names of the example robots."""
    return sorted(file.stem for file in _FOLDER.glob("*.urdf"))


def path(name: str) -> Path:
    """An example's URDF file."""
    if name not in names():
        raise unknown_name("example", name, names())
    return _FOLDER / f"{name}.urdf"


def load(name: str, **options: Any) -> Model:
    """An example's model. The options are those of `torsor.load`."""
    return loading.load(path(name), **options)
