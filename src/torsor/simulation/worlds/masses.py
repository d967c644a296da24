"""Each world's own masses: factors on the scene's, payloads, and centres of mass that have been moved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from torsor.core.arrays import Array
from torsor.simulation.worlds.robot_tables import PlacedRobot
from torsor.simulation.worlds.start import EVERYTHING, Indices, Properties
from torsor.spatial.inertias import PARAMETER_NAMES, Inertia

_SIZE = len(PARAMETER_NAMES)
_AT_ORIGIN = np.eye(_SIZE)[0]  # a unit mass


class RobotMasses:
    """Of one robot in `count` worlds. Each property is kept, so that one can change while the others stay."""

    def __init__(self, robot: PlacedRobot, count: int) -> None:
        self._robot, self._prefix, self._scale = robot, f"{robot.setup.name}/", np.ones(count)
        self._factors = defaultdict[str, Array](lambda: np.ones(count))
        self._payloads = defaultdict[str, Array](lambda: np.zeros((count, _SIZE)))
        self._shifts = defaultdict[str, Array](lambda: np.zeros((count, _SIZE)))  # what moving the centre adds
        self._welds: dict[str, tuple[slice, Array | None] | None] = {}

    def change(self, worlds: Indices, properties: Properties) -> bool:
        """Gives whether any of the properties is this robot's."""
        scales, model = properties.get("mass_scale", {}), self._robot.setup.model
        scale = scales.get(self._robot.setup.name, scales.get(EVERYTHING))
        factors, payloads = self._by_link(scales), self._by_link(properties.get("payload", {}))
        coms = self._by_link(properties["com"]) if "com" in properties else {}
        if scale is not None:
            self._scale[worlds] = scale
        for link in self._factors if EVERYTHING in scales else ():
            self._factors[link][worlds] = 1
        for link, factor in factors.items():
            self._factors[link][worlds] = factor
        for link, payload in payloads.items():
            self._payloads[link][worlds] = payload[:, :1] * (
                _AT_ORIGIN if payload.shape[1] == 1 else _unit_mass_at(payload[:, 1:])
            )
        for link, com in coms.items():
            own = model.link(link)
            self._shifts[link][worlds] = own.mass * (_unit_mass_at(com) - _unit_mass_at(own.com[None]))
        return scale is not None or bool(factors or payloads or coms)

    def _by_link(self, by_name: Mapping[str, Array]) -> dict[str, Array]:
        prefix = self._prefix
        return {name.removeprefix(prefix): value for name, value in by_name.items() if name.startswith(prefix)}

    def inertias(self, worlds: Indices, *, only_payloads: bool = False) -> Array:
        """Their `link_inertias`. The robot's scale and a link's multiply, and a payload is not scaled."""
        scale = np.zeros((len(worlds), 1)) if only_payloads else self._scale[worlds, None]
        entries: Array = scale * self._robot.inertias
        for link in sorted({*self._factors, *self._payloads, *self._shifts}):
            if (weld := self._weld(link)) is None:
                continue
            added = self._payloads[link][worlds]
            if link in self._factors or link in self._shifts:
                own = np.array(self._robot.setup.model.link(link)._inertia.parameters(), float)
                factor = self._factors[link][worlds, None]
                added += scale * ((factor - 1) * own + factor * self._shifts[link][worlds])
            place, matrix = weld
            if matrix is not None:
                added = (added[:, :, None] * matrix).sum(axis=1)  # BLAS would round by the number of worlds
            entries[:, place] += added
        return entries

    def of_links(self, worlds: Indices, links: Iterable[str]) -> Array:
        """The inertial parameters of some links that are welded together, in their body's frame."""
        total = np.zeros((len(worlds), _SIZE))
        for link in links:
            own = np.array(self._robot.setup.model.link(link)._inertia.parameters(), float)
            own = own + self._shifts[link][worlds] if link in self._shifts else own
            own = own * self._factors[link][worlds, None] if link in self._factors else own
            own = own * self._scale[worlds, None] + (self._payloads[link][worlds] if link in self._payloads else 0)
            total += np.transpose(Inertia.from_parameters(own.T).back(self._robot.tree.frames[link].X).parameters())
        return total

    def _weld(self, link: str) -> tuple[slice, Array | None] | None:
        """Its body's place in `link_inertias`, and the matrix that takes it there, if any. None if it is fixed."""
        if link not in self._welds:
            tree = self._robot.tree
            body, X = tree.frames[link]
            with_links = [index for index, each in enumerate(tree.bodies) if each.link is not None]
            self._welds[link] = None
            if body in with_links:
                first = _SIZE * with_links.index(body)
                rows = [Inertia.from_parameters(row).back(X).parameters() for row in np.eye(_SIZE).tolist()]
                self._welds[link] = (
                    slice(first, first + _SIZE),
                    None if tree.bodies[body].link == link else np.array(rows, float),
                )
        return self._welds[link]


def _unit_mass_at(points: Array) -> Array:
    """A row of `PARAMETER_NAMES` for each point."""
    (x, y, z), (xx, yy, zz) = points.T, (points * points).T
    return np.array([np.ones(len(points)), x, y, z, yy + zz, -x * y, xx + zz, -x * z, -y * z, xx + yy]).T
