"""What differs from world to world, from a caller's arguments."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from torsor.core.arrays import Array, Shape, as_finite, as_real, broadcast_batches
from torsor.core.errors import TorsorError, unknown_name
from torsor.simulation.scene.values import LARGEST
from torsor.simulation.states import with_unit_quaternions
from torsor.simulation.worlds.stage import Stage
from torsor.simulation.worlds.start import EVERYTHING, Flags, Properties, Start

FIELDS = ("q", "v", "kp", "kd", "armature", "damping", "friction", "mass_scale", "payload", "com")
_FEW_WORLDS = 32


class Variations:
    """Checked arguments, by the names in `FIELDS`. `batches` holds the batch axes of each.

    With a `mask` they are for those worlds of a batch, and only their rows are kept.
    """

    def __init__(self, stage: Stage, given: Mapping[str, Any], mask: Flags | None = None) -> None:
        self._stage, self._mask, self.batches = stage, mask, dict[str, Shape]()
        self._chosen = -1 if mask is None else int(np.count_nonzero(mask))
        self._q, self._v = stage.q, stage.v
        self._properties: dict[str, dict[str, tuple[Array, Shape]]] = {}  # each value with the shape of its item
        read = {"friction": self._friction, "mass_scale": self._scales, "payload": self._payloads, "com": self._coms}
        for field, value in given.items():
            if value is None:
                continue
            if field == "q":
                self._q = self._positions(value)
            elif field == "v":
                self._v = self._array("v", value, stage.v.shape)
            else:
                self._properties[field] = read[field](value) if field in read else self._of_drives(field, value)
        self.changes_inertia = not self._properties.keys().isdisjoint(("mass_scale", "payload", "com", "armature"))

    def _array(self, label: str, value: Any, item: Shape) -> Array:
        array = as_finite(label, value, item) if self._mask is None else chosen_rows(label, value, item, self._mask)
        self.batches[label] = array.shape[: array.ndim - len(item)]
        return array

    def _positions(self, value: Any) -> Array:
        stage, q = self._stage, self._array("q", value, self._stage.q.shape)
        try:
            return with_unit_quaternions(stage.setup, q, stage.quaternion_places)
        except TorsorError as error:
            if self._mask is None or q.ndim == 1:
                raise
            fault, of_all = error, np.tile(stage.q, (len(self._mask), 1))
        of_all[self._mask] = q
        with_unit_quaternions(stage.setup, of_all)  # which names the world, and not its place among the chosen
        raise fault

    def _point(self, label: str, value: Any) -> Array:
        array = self._array(label, value, (3,))
        if (furthest := np.abs(array).max(initial=0)) > LARGEST:
            raise TorsorError(f"{label} must be within {LARGEST:g} m, but holds {furthest:g}")
        return array

    def _amount(self, label: str, value: Any, least: float = 0, item: Shape = ()) -> Array:
        if self._is_few_chosen(value, item) and all(least <= each <= LARGEST for each in value.tolist()):
            self.batches[label] = value.shape
            return np.asarray(value)
        array = self._array(label, value, item)
        if array.min(initial=least) < least:
            wanted = f"positive, and at least {least:g}" if least else "at least 0"
            raise TorsorError(f"{label} must be {wanted}, but holds {array.min():g}")
        if array.max(initial=0) > LARGEST:
            raise TorsorError(f"{label} must be at most {LARGEST:g}, but holds {array.max():g}")
        return array

    def _is_few_chosen(self, value: Any, item: Shape) -> bool:
        """Whether it is one float for each of a few worlds, as at resets. Python checks those sooner than NumPy."""
        is_floats = type(value) is np.ndarray and value.dtype == np.float64
        return is_floats and not item and value.shape == (self._chosen,) and self._chosen <= _FEW_WORLDS

    def _friction(self, given: Any) -> dict[str, tuple[Array, Shape]]:
        stage, found = self._stage, dict[str, tuple[Array, Shape]]()
        for name, label, value in _by_name("friction", given, "body, robot or link", stage.named):
            if (link := stage.links.get(name)) and not stage.robots[link[0]].setup.model.link(link[1]).shapes:
                raise TorsorError(f"{label} would do nothing, since that link has no collision shapes")
            found[name] = self._amount(label, value), ()
        return found

    def _scales(self, given: Any) -> dict[str, tuple[Array, Shape]]:
        entries = _by_name("mass_scale", given, "moving body, robot or link", self._stage.moving)
        return {name: (self._amount(label, value, 1 / LARGEST), ()) for name, label, value in entries}

    def _by_link(self, field: str, given: Any, what: str) -> list[tuple[str, str, Any]]:
        if not isinstance(given, Mapping):
            raise TorsorError(f'{field} must be a dictionary of {what} by link, such as {{"robot/tool": {what}}}')
        for name in given:
            if name in self._stage.named and name not in self._stage.links:
                raise TorsorError(f"{field} is for a robot's links, named ROBOT/LINK, and {name!r} is none")
        return _by_name(field, given, "link", self._stage.links)

    def _payloads(self, given: Any) -> dict[str, tuple[Array, Shape]]:
        """Each one's mass, and then its place unless that is the link's origin."""
        found: dict[str, tuple[Array, Shape]] = {}
        for name, label, value in self._by_link("payload", given, "masses"):
            fields = value if isinstance(value, Mapping) else {"mass": value}
            for key in fields.keys() - {"mass", "com"}:
                raise unknown_name(f"key of {label}", key, ("mass", "com"))
            if "mass" not in fields:
                raise TorsorError(f"{label} needs a mass")
            mass = self._amount(label, fields["mass"])
            if "com" not in fields:
                found[name] = mass[..., None], (1,)
                continue
            com = self._point(of_com := f"the com of {label}", fields["com"])
            payload = np.empty((*broadcast_batches({label: mass.shape, of_com: com.shape[:-1]}), 4))
            payload[..., 0], payload[..., 1:] = mass, com
            found[name] = payload, (4,)
        return found

    def _coms(self, given: Any) -> dict[str, tuple[Array, Shape]]:
        entries = self._by_link("com", given, "points")
        return {name: (self._point(label, value), (3,)) for name, label, value in entries}

    def _of_drives(self, field: str, given: Any) -> dict[str, tuple[Array, Shape]]:
        """Each has a last axis for its controls, or of length 1. Robots come before the controls that override them."""
        drives = self._stage.drives
        if not drives.names:
            raise TorsorError(f"{field} is for the joints that controls drive, and this scene has none")
        if not isinstance(given, Mapping):
            return {EVERYTHING: self._by_control(field, given)}
        known = [name for name in drives.controls_of if name != EVERYTHING]
        found = {}
        for name, label, value in _by_name(field, given, "robot or control", known):
            found[name] = self._amount(label, value)[..., None]
            if found[name].any():
                self._require(field, drives.controls_of[name], all if name in drives.names else any)
        return {name: (found[name], (1,)) for name in known if name in found}

    def _by_control(self, field: str, given: Any) -> tuple[Array, Shape]:
        drives, array = self._stage.drives, as_real(field, given)
        count = len(drives.names)
        array = array[..., None] if array.ndim == 0 or (array.ndim == count == 1 and len(array) != 1) else array
        if array.shape[-1] not in (1, count):
            raise TorsorError(
                f"{field} must be one number, or have the shape ({count},), (worlds, {count}) or (worlds, 1), since "
                f"there are {count} controls; it has the shape {array.shape}"
            )
        array = self._amount(field, array, item=array.shape[-1:])
        if array.shape[-1] > 1:
            self._require(field, np.flatnonzero(array.reshape(-1, count).any(axis=0)), all)
        elif array.any():
            self._require(field, np.arange(count), any)
        if array.shape[-1] > 1 and field == "armature":
            for k in np.flatnonzero(np.diff(drives.armatures) == 0):
                if (array[..., k] != array[..., k + 1]).any():
                    raise TorsorError(f"{drives.names[k]!r} and {drives.names[k + 1]!r} must have the same armature")
        return array, array.shape[-1:]

    def _require(self, field: str, controls: Any, enough: Callable[[Flags], bool]) -> None:
        """That `all` or `any` of these controls have such a property. One kp for all passes over ball joints."""
        drives = self._stage.drives
        takes = drives.takes(field)[controls]
        if not enough(takes | (drives.of_joint[controls] & (enough is any))) and len(controls):
            k = controls[np.argmin(takes)]
            if drives.of_joint[k]:
                raise TorsorError(f"the joint of {drives.names[k]!r} has a quaternion, so it can have no kp")
            lack = "is no position servo" if field in ("kp", "kd") else "drives no hinge or slider"
            raise TorsorError(f"the actuator {drives.names[k]!r} {lack}, so it can have no {field}")

    def shape(self, **others: Shape) -> Shape:
        return broadcast_batches(others | self.batches)

    def properties(self, shape: Shape) -> Properties:
        """With the batch axes broadcast to this shape, and flattened."""
        return {
            field: {name: _flat(array, shape, item) for name, (array, item) in by_name.items()}
            for field, by_name in self._properties.items()
        }

    def start(self, shape: Shape) -> Start:
        """Likewise. A q or v that was not given is the scene's."""
        q, v = (_flat(each, shape, each.shape[-1:]) for each in (self._q, self._v))
        return Start(q, v, self.properties(shape))


def chosen_rows(label: str, value: Any, item: Shape, mask: Flags) -> Array:
    """One item, or a row for each world of the mask. Of a row for every world, the others are not looked at."""
    array = as_real(label, value, item)
    batch, chosen = array.shape[: array.ndim - len(item)], int(np.count_nonzero(mask))
    if batch == mask.shape and chosen < len(mask):
        if not np.isfinite(rows := array[mask]).all():
            as_finite(label, np.where(mask, array.T, 0).T, item)  # which names the world
        return rows.astype(np.float64, copy=False)
    if batch not in ((), (1,), (chosen,)):
        raise TorsorError(
            f"{label} must have the shape {(len(mask), *item)}, with a row for each world, or {item}, for all of "
            f"them; it has the shape {array.shape}"
        )
    return as_finite(label, array, item)


def _flat(array: Array, shape: Shape, item: Shape) -> Array:
    if len(shape) == 1 and array.shape == shape + item:
        return array
    whole = array if array.shape == shape + item else np.full(shape + item, array)
    return whole.reshape(math.prod(shape), *item)


def _by_name(argument: str, given: Any, what: str, known: Collection[str]) -> list[tuple[str, str, Any]]:
    """Each entry's name, how messages call it, and its value."""
    if not isinstance(given, Mapping):
        return [(EVERYTHING, argument, given)]
    for name in given:
        if name not in known:
            raise unknown_name(f"{what} in {argument}", name, known)
    return [(name, f"{argument}[{name!r}]", value) for name, value in given.items()]
