"""All that a simulation's future depends on, and its file."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np

from torsor.collision.space import Pair
from torsor.compiler.ir.layout import single_dtype
from torsor.compiler.memory import Records
from torsor.core.errors import FileError, TorsorError
from torsor.core.files import PathLike, path_text
from torsor.formats.archive import Arrays, read_archive, write_archive
from torsor.simulation.step.world import ContactPoint
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.single import SingleWorld
from torsor.simulation.worlds.start import Indices

FORMAT_VERSION = 1
_MOST_STEPS = 1 << 62  # the step counts on from there in 64 bits

# The fields that are state. A file names each, so the layout in memory can change.
_OF_SPANS = {
    "bodies": ("position", "orientation", "velocity", "momentum", "force", "torque"),
    "actors": ("polish", "pause", "asleep", "still", "load_change"),
}
_OF_DOFS = ("v", "change", "earlier_change", "control", "tau")
_OF_ACTUATORS = ("control", "activation", "force")
_OF_CONTACTS = {name: name for name in ("a", "b", "feature", "point_a", "point_b", "normal", "gap", "impulse")}
_OF_CONTACTS |= {"anchor": "lever", "kick": "impact_impulse"}
_OF_CONTACTS |= {name: name for name in ("turning_impulse", "turning_drift", "next_hold", "anchor_a", "anchor_b")}
_OF_PAIRS = {name: name for name in ("a", "b", "normal", "vertex_a", "vertex_b", "simplex_a", "simplex_b")}
_PREVIOUS = "sensors/previous"  # only where sensors need it, and a step has been taken

# A file may lack these. They are then zero, in the shape of the array beside each.
_OPTIONAL = {"contacts/next_hold": "contacts/feature"}
_OPTIONAL |= {
    f"contacts/{name}": "contacts/normal" for name in ("turning_impulse", "turning_drift", "anchor_a", "anchor_b")
}


class Snapshot:
    """A moment of a `Simulation`. It pickles, and can be restored into any simulation of the same scene."""

    def __init__(self, arrays: Arrays, metadata: dict[str, Any], version: int = FORMAT_VERSION) -> None:
        if version > FORMAT_VERSION:
            raise TorsorError(
                f"the snapshot has version {version}, and this torsor reads {FORMAT_VERSION}; upgrade torsor"
            )
        self._arrays, self._metadata = arrays, metadata

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self._arrays, self._metadata, FORMAT_VERSION)

    def __repr__(self) -> str:
        return f"<Snapshot at {self.time:g} s>"

    @property
    def time(self) -> float:
        return float(self._metadata["steps"] * self._metadata["dt"])

    def save(self, path: PathLike) -> None:
        """Write an `.npz`, which `load_snapshot` reads."""
        write_archive(path, self._arrays, self._metadata, "snapshot", FORMAT_VERSION)


def load_snapshot(path: PathLike) -> Snapshot:
    arrays, metadata = read_archive(path, "snapshot", FORMAT_VERSION)
    steps, dt = metadata.get("steps"), metadata.get("dt")
    if not (type(steps) is int and 0 <= steps <= _MOST_STEPS and type(dt) is float and 0 < dt < math.inf):
        raise FileError(f"{path_text(path)} is damaged: its time step or its count of steps is missing or impossible")
    return Snapshot(arrays, metadata)


def _structure(world: SingleWorld) -> str:
    """Equal for scenes whose bodies, joints and shapes correspond one to one."""
    stage = world.stage
    robots = [(robot.name, robot.model.joint_names) for robot in stage.setup.robots]
    names = [[body.name for body in stage.bodies], robots, stage.colliders.listed_names()]
    if any(actuators := [robot.model.actuator_names for robot in stage.setup.robots]):
        names.append(actuators)
    return hashlib.sha256(ascii(names).encode()).hexdigest()


def _views(world: SingleWorld) -> Arrays:
    """Of the state that has the same size at every step."""
    views = {f"{span}/{name}": world.view(span, name) for span, names in _OF_SPANS.items() for name in names}
    views["dofs/impulses"] = world.view("joint_impulses").reshape(-1, 3)
    for index, robot in enumerate(world.stage.robots):
        views[f"robots/{index}/q"] = world.view("q")[robot.parts["q"]]
        views |= {f"robots/{index}/{name}": world.view("dofs", name)[robot.parts["dof"]] for name in _OF_DOFS}
    if len(world.stage.activations):
        views |= {f"actuators/{name}": world.view("actuators", name) for name in _OF_ACTUATORS}
    return views


def _columns(prefix: str, table: Records, fields: dict[str, str]) -> Arrays:
    return {f"{prefix}/{key}": table[field] for key, field in fields.items()}


def take(world: SingleWorld) -> Snapshot:
    loads = [{link: load.tolist() for link, load in each.items()} for each in world.loads]
    metadata = {"structure": _structure(world), "dt": world.stage.setup.dt, "loads": loads}
    metadata |= {"steps": world.steps, "residual": world.residual}
    arrays = _views(world) | _columns("contacts", world.listed_contacts(), _OF_CONTACTS)
    arrays |= {_PREVIOUS: world.view("previous")} if world.view("previous").any() else {}
    arrays |= _columns("pairs", world.listed_pairs(), _OF_PAIRS)
    return Snapshot({key: view.copy() for key, view in arrays.items()}, metadata)


def put_back(world: SingleWorld, snapshot: Snapshot) -> None:
    """Nothing changes unless all of the snapshot fits. One without `pairs/` only starts its searches afresh."""
    if not isinstance(snapshot, Snapshot):
        raise TorsorError(f"restore takes what snapshot() or load_snapshot gave, got {type(snapshot).__name__}")
    stage, arrays, metadata = world.stage, snapshot._arrays, snapshot._metadata
    if (metadata.get("structure"), metadata.get("dt")) != (_structure(world), stage.setup.dt):
        raise TorsorError("the snapshot is of another scene: its bodies, robots, shapes or dt differ")
    older = {key: np.zeros_like(view) for key, view in _views(world).items() if key.endswith("/earlier_change")}
    arrays = older | arrays  # the first release kept none
    try:
        arrays = {key: np.zeros_like(arrays[alike]) for key, alike in _OPTIONAL.items()} | arrays
        arrays.setdefault("actors/load_change", np.ones_like(arrays["actors/still"]))  # never shared out
        _check_arrays(_views(world), arrays)
        has_previous = _PREVIOUS in arrays and len(world.view("previous")) > 0
        _check_arrays({_PREVIOUS: world.view("previous")} if has_previous else {}, arrays)
        contacts = _table(world, arrays, "contacts", ContactPoint, _OF_CONTACTS)
        has_pairs = any(key.startswith("pairs/") for key in arrays)
        pairs = _table(world, arrays, "pairs", Pair, _OF_PAIRS) if has_pairs else np.zeros(0, single_dtype(Pair))
        steps, residual = int(metadata["steps"]), float(metadata["residual"])
        loads = [
            {robot.model.link(link).name: np.array(load, dtype=float).reshape(6) for link, load in each.items()}
            for robot, each in zip(stage.setup.robots, metadata["loads"], strict=True)
        ]
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise TorsorError(f"the snapshot is damaged: {error}") from None
    world.set_loads(loads)
    world.steps, world.residual = steps, residual
    world.view("previous")[...] = arrays[_PREVIOUS] if has_previous else 0
    world.set_lists(contacts, pairs)
    for key, view in _views(world).items():
        view[...] = arrays[key]


def spread(source: SingleWorld, batch: WorldBatch, worlds: Indices) -> None:
    """Give some worlds of a batch of the same stage all the state of one that has the scene's own masses."""
    spans, (block, lane) = batch.spans, np.divmod(worlds, batch.memory.form.lanes)
    for robot, loads, loaded in zip(source.stage.robots, source.loads, batch.loaded, strict=True):
        for link, load in (dict.fromkeys(loaded, np.zeros(6)) | loads).items():
            batch.set_force(worlds, f"{robot.setup.name}/{link}", load[3:], load[:3])
    for span, fields in (_OF_SPANS | {"dofs": _OF_DOFS, "actuators": _OF_ACTUATORS}).items():
        for field in fields:
            spans[span][field][block, ..., lane] = source.view(span, field)
    for span in ("q", "previous", "joint_impulses"):
        spans[span][block, :, lane] = source.view(span)
    scales = spans["bodies"]["mass"][block, :, lane] / source.view("bodies", "mass")
    spans["bodies"]["momentum"][block, ..., lane] *= scales[..., None]
    batch.memory["steps"][block, lane], batch.memory["residual"][block, lane] = source.steps, source.residual
    for name in ("contacts", "last_pairs"):
        table = source.held_list(name)
        for place in zip(block.tolist(), lane.tolist(), strict=True):
            batch.memory.resize(name, len(table), *place)[...] = table


def _check_arrays(views: Arrays, arrays: Arrays) -> None:
    for key, view in views.items():
        if arrays[key].shape != view.shape or arrays[key].dtype.kind != view.dtype.kind:
            raise ValueError(f"{key} has the wrong shape or type")
        if not np.isfinite(arrays[key]).all():
            raise ValueError(f"{key} is not finite")


def _table(world: SingleWorld, arrays: Arrays, prefix: str, record: type, fields: dict[str, str]) -> Records:
    """Of contacts or of pairs. Compiled code trusts their indices."""
    table: Records = np.zeros(len(arrays[f"{prefix}/a"]), single_dtype(record))
    _check_arrays(columns := _columns(prefix, table, fields), arrays)
    for key, column in columns.items():
        column[...] = arrays[key]
    if not ((table["a"] >= 0) & (table["a"] < table["b"]) & (table["b"] < len(world.stage.colliders.held))).all():
        raise ValueError("a contact names a shape that does not exist")
    return table
