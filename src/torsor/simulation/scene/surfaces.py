"""How bodies and robots touch: friction, restitution, and who ignores whom.

Names become bits thus. Entries that are ignored under the same names are of one kind, and each kind has a bit. An
entry's mask holds the kinds that it does not ignore.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from torsor.core.errors import TorsorError, unknown_name
from torsor.simulation.scene import values
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import Surface

DEFAULT_FRICTION = 0.5
MOST_KINDS = 63
_EVERY_KIND = (1 << MOST_KINDS) - 1

MATERIAL_FIELDS: dict[str, Reader] = {
    "friction": values.not_negative,
    "restitution": values.fraction,
    "torsional_friction": values.not_negative,
    "rolling_friction": values.not_negative,
}
DEFAULT_MATERIAL = {**dict.fromkeys(MATERIAL_FIELDS, 0.0), "friction": DEFAULT_FRICTION}
SURFACE_FIELDS: dict[str, Reader] = {**MATERIAL_FIELDS, "group": values.name, "ignore": values.several(values.name)}


class Surfaces:
    """The surfaces of a scene's bodies and robots, which are `entries`."""

    def __init__(self, entries: Sequence[Mapping[str, Any]]) -> None:
        self._known = dict.fromkeys(label for entry in entries for label in _labels(entry))
        self._ignored = {label for entry in entries for label in entry.get("ignore", ())}
        kinds = dict.fromkeys(map(self._kind, entries))
        if len(kinds) > MOST_KINDS:
            raise TorsorError(
                f"the ignore lists tell {len(kinds)} sets of bodies apart, and the limit is {MOST_KINDS}; "
                "put bodies in a group, and ignore that instead of each by name"
            )
        self._bits = {kind: 1 << index for index, kind in enumerate(kinds)}

    def _kind(self, entry: Mapping[str, Any]) -> tuple[str, ...]:
        """A robot that collides with itself but ignores its own group has to be told from the rest of that group."""
        labels = _labels(entry)
        if entry.get("self_collision") and any(label in entry.get("ignore", ()) for label in labels):
            return labels
        return tuple([label for label in labels if label in self._ignored])

    def of(self, body: Mapping[str, Any]) -> Surface:
        group, mask = self.bits(body)
        return Surface(group=group, mask=mask, **{key: body.get(key, value) for key, value in DEFAULT_MATERIAL.items()})

    def bits(self, entry: Mapping[str, Any]) -> tuple[int, int]:
        """Its group and its mask."""
        group, mask = self._bits[self._kind(entry)], _EVERY_KIND
        for label in entry.get("ignore", ()):
            if label not in self._known:
                raise unknown_name("group, body or robot to ignore", label, self._known)
            mask &= ~sum(bit for kind, bit in self._bits.items() if label in kind)
        if entry.get("self_collision"):
            mask |= group
        return group, mask


def _labels(entry: Mapping[str, Any]) -> tuple[str, ...]:
    return (entry["name"], entry["group"]) if "group" in entry else (entry["name"],)
