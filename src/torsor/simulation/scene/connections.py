"""A scene's `[[loop]]` and `[[spring]]`, which join its bodies and links to each other and to the world."""

from collections.abc import Mapping, Sequence
from typing import Any

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, unknown_name
from torsor.dynamics.frames import from_world
from torsor.dynamics.kinematics import parent_transforms
from torsor.model.closures import DEFAULT_IMPEDANCE, LOOP_KINDS, WORLD_NAME, Loop, Softness
from torsor.model.values import placement
from torsor.simulation.scene import values
from torsor.simulation.scene.entries import Entry, blaming, read_fields, refuse_both
from torsor.simulation.scene.values import Reader
from torsor.simulation.setup import BodySetup, RobotSetup, Setup, Spring
from torsor.spatial.plucker import NO_TRANSFORM, Transform
from torsor.spatial.rotations import Quaternion
from torsor.spatial.vectors import IDENTITY, ZERO, Vec3


def _read_end(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise values.refusal(key, 'the name of a body, a link as "ROBOT/LINK", or "world"', value)
    return str(value)


_END_FIELDS: dict[str, Reader] = {
    "name": values.name,
    **dict.fromkeys(("a", "b"), _read_end),
    **dict.fromkeys(("xyz_a", "xyz_b"), values.vector),
}
CONNECTION_FIELDS: dict[str, dict[str, Reader]] = {
    "loop": {
        **_END_FIELDS,
        "kind": values.choice(*LOOP_KINDS),
        **dict.fromkeys(("rpy_a", "rpy_b"), values.angles),
        "at": values.vector,
        "solref": lambda key, value: values.numbers(key, value, (2,), "2 numbers, [time constant, damping ratio]"),
        "impedance": values.number,
        "torque_scale": values.positive,
    },
    "spring": {**_END_FIELDS, **dict.fromkeys(("stiffness", "damping", "rest"), values.not_negative)},
}


def connection_entries(kind: str, given: Sequence[Any]) -> tuple[Entry, ...]:
    """One that has no name is named by its kind and number."""
    entries: dict[str, Entry] = {}
    for number, table in enumerate(given, 1):
        name = table.get("name") if isinstance(table, Mapping) else None
        with blaming(f"{kind} {name!r}" if isinstance(name, str) and name else f"{kind} {number}"):
            entry = Entry({"name": f"{kind}{number}"} | read_fields(table, CONNECTION_FIELDS[kind]))
            if entries.setdefault(entry["name"], entry) is not entry:
                raise TorsorError(f"another {kind} has the same name; rename one")
    return tuple(entries.values())


def with_connections(setup: Setup, loops: Sequence[Entry], springs: Sequence[Entry]) -> Setup:
    if not loops and not springs:
        return setup
    ends, loop_setups, spring_setups = _Ends(setup), [], []
    for loop in loops:
        with blaming(f"loop {loop['name']!r}"):
            loop_setups.append(_loop(loop, ends))
    for spring in springs:
        with blaming(f"spring {spring['name']!r}"):
            spring_setups.append(_spring(spring, ends))
    return setup._replace(loops=tuple(loop_setups), springs=tuple(spring_setups))


def placed_at(position: Array, orientation: Array) -> Transform:
    """From the world to a frame with this pose."""
    x, y, z, w = orientation.tolist()
    return Transform.from_pose(Quaternion(Vec3(x, y, z), w).matrix(), Vec3(*position.tolist()))


class _Ends:
    """All that can be joined, by name."""

    def __init__(self, setup: Setup) -> None:
        self._owners: dict[str, BodySetup | RobotSetup | None] = {WORLD_NAME: None}
        self._owners |= {body.name: body for body in setup.bodies}
        self._owners |= {f"{robot.name}/{link}": robot for robot in setup.robots for link in robot.model.frame_names}

    def of(self, entry: Entry) -> tuple[str, str]:
        if "a" not in entry:
            raise TorsorError('it joins nothing; add a = "BODY" or a = "ROBOT/LINK", and b unless that is the world')
        a, b = entry["a"], entry.get("b", WORLD_NAME)
        for name in (a, b):
            if name not in self._owners:
                raise unknown_name("body or link", name, self._owners)
        if "b" not in entry and self._owners[b] is not None:
            raise TorsorError('a body is named "world", so give b, or rename that body')
        if a == b:
            raise TorsorError(f"it joins {a!r} to itself")
        return a, b

    def start(self, name: str) -> Transform:
        """From the world to a body or a link, where the scene starts."""
        if (owner := self._owners[name]) is None:
            return NO_TRANSFORM
        X = placed_at(owner.position, owner.orientation)
        if isinstance(owner, BodySetup):
            return X
        tree = owner.model._numeric_tree
        return from_world(tree, parent_transforms(tree, owner.q.tolist()), name.partition("/")[2]) @ X


def _loop(entry: Entry, ends: _Ends) -> Loop:
    if "kind" not in entry:
        raise TorsorError('it has no kind; add kind = "point" or kind = "weld"')
    refuse_both(entry, "at", "xyz_a", "xyz_b", "rpy_a", "rpy_b")
    for key in ("impedance", "torque_scale"):
        if key in entry and "solref" not in entry:
            raise TorsorError(f"{key} is for a loop that yields; add solref = [0.02, 1], or remove it")
    names = ends.of(entry)
    if "at" in entry:
        on_a, on_b = (Transform(IDENTITY, Vec3(*entry["at"])) @ ends.start(name).inverse() for name in names)
    else:
        on_a, on_b = (placement(k, entry.get(f"xyz_{k}", ZERO), entry.get(f"rpy_{k}", ZERO)) for k in "ab")
    softness = Softness.checked("the loop", entry.get("solref"), entry.get("impedance", DEFAULT_IMPEDANCE))
    return Loop.checked(entry["name"], entry["kind"], names, (on_a, on_b), softness, entry.get("torque_scale", 1.0))


def _spring(entry: Entry, ends: _Ends) -> Spring:
    if "stiffness" not in entry and "damping" not in entry:
        raise TorsorError("it has no stiffness; add one in N/m, such as stiffness = 100")
    (a, b), (on_a, on_b) = ends.of(entry), (Vec3(*entry.get(f"xyz_{k}", ZERO)) for k in "ab")
    length = (ends.start(a).point_back(on_a) - ends.start(b).point_back(on_b)).norm()
    stiffness, damping, rest = entry.get("stiffness", 0.0), entry.get("damping", 0.0), entry.get("rest", length)
    return Spring(entry["name"], a, b, on_a, on_b, stiffness, damping, rest)
