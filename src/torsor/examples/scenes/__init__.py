"""The example scenes, a module each, imported only when used.

A module's docstring says what happens. It has `scene(**options)`; `findings(scene, recording)`, which measures a whole
run; and, if its robot is steered, `controller(**options)`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from torsor.core.arrays import Array
from torsor.core.errors import unknown_name

if TYPE_CHECKING:
    from torsor.simulation.scene import Scene

Controller = Callable[[float, Array, Array], Array]

_NAMES = (
    "arm_pushing",
    "bouncing_balls",
    "cradle",
    "dominoes",
    "pick_and_place",
    "pile",
    "quadruped_landing",
    "quadruped_stairs",
    "tumbling_handle",
)


def scene_names() -> list[str]:
    """The names of the example scenes."""
    return list(_NAMES)


def scene(name: str, **options: Any) -> Scene:
    """An example scene. The options are its own, such as the pile's `count` and `seed`, and any scene's settings."""
    example = module(name)
    own = _own_options(example, options)
    built: Scene = example.scene(**own)
    return built.with_settings(**{key: value for key, value in options.items() if key not in own})


def controller(name: str, **options: Any) -> Controller | None:
    """What to give `simulate` with the scene of the same name and options; None for a scene that needs nothing."""
    example = module(name)
    own = _own_options(example, options)
    return example.controller(**own) if hasattr(example, "controller") else None


def module(name: str) -> ModuleType:
    if name not in scene_names():
        raise unknown_name("example scene", name, _NAMES)
    return importlib.import_module(f"{__name__}.{name}")


def _own_options(example: ModuleType, options: Mapping[str, Any]) -> dict[str, Any]:
    from torsor.simulation.scene.settings import SETTING_FIELDS

    own = example.scene.__kwdefaults__
    for key in options:
        if key not in own and key not in SETTING_FIELDS:
            raise unknown_name("option", key, [*own, *SETTING_FIELDS])
    return {key: options.get(key, default) for key, default in own.items()}
