"""Pictures of a scene's worlds, for environments."""

import numpy as np

from torsor.core.arrays import Array
from torsor.drawing.framing import framed
from torsor.drawing.pictures import Photographer, Pixels
from torsor.drawing.scenery import warn_of_faults
from torsor.simulation.appearance import appearance_of
from torsor.simulation.setup import Setup
from torsor.simulation.states import initial_state, shares

_MARGIN = 1.3  # around what moves, as it is at the start
_LEEWAY = 0.3  # of the picture's radius: how far the subject moves before the camera follows


class Renderer:
    """The camera's subject is the first robot, or without one the free bodies."""

    def __init__(self, setup: Setup, width: int, height: int) -> None:
        self._appearance, self._shares = appearance_of(setup), list(shares(setup))
        warn_of_faults(self._appearance.faults)
        self._bodies = np.reshape([[*body.position, *body.orientation] for body in setup.bodies], (-1, 7))
        start = self._poses(initial_state(setup)[0])
        free, links = [k for k, body in enumerate(setup.bodies) if not body.fixed], range(len(setup.bodies), len(start))
        self._subject = list(links[: len(setup.robots[0].model.frame_names)]) if setup.robots else free
        framing = framed(self._appearance.scenery, start[None], [*free, *links])
        self._framing, self._start = framing._replace(radius=_MARGIN * framing.radius), start
        self._photographer = Photographer(self._appearance.scenery, self._framing, width, height)

    def _poses(self, q: Array) -> Array:
        """Of every frame."""
        bodies, rigs = self._bodies.copy(), self._appearance.rigs
        for share in self._shares[len(rigs) :]:
            bodies[share.owner] = q[share.q]
        return np.concatenate(
            [bodies, *(rig.poses(q[share.q]) for rig, share in zip(rigs, self._shares, strict=False))]
        )

    def picture(self, q: Array) -> Pixels:
        poses, leeway = self._poses(q), _LEEWAY * self._framing.radius
        moved = (poses - self._start)[self._subject, :3].sum(axis=0) / max(len(self._subject), 1)
        return self._photographer.picture(poses, self._framing.centre + moved - moved.clip(-leeway, leeway))
