"""A robot with a slider for each coordinate, and the torques that hold it still."""

import threading

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError
from torsor.drawing import page
from torsor.drawing.facts import finite_limits, link_masses
from torsor.drawing.film import Appearance, Rig
from torsor.drawing.framing import framed
from torsor.drawing.looks import inertia_box, paint_robot
from torsor.drawing.poses import link_poses
from torsor.drawing.scenery import Painter
from torsor.dynamics.closing import close_loops
from torsor.dynamics.functions import difference, gravity_forces, integrate
from torsor.model import Model
from torsor.view.commands import Request, Reset, Set, checked_index
from torsor.view.server import InteractiveSite
from torsor.view.sliders import coordinates, position_slider

_COLLISION = (0.15, 0.65, 0.45, 0.5)
_INERTIA = (0.6, 0.3, 0.8, 0.5)
_ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])


class Posing(InteractiveSite):
    """A slider is an entry of the difference from the neutral q, which also serves joints that have a quaternion."""

    def __init__(self, model: Model, q: Array, title: str) -> None:
        self._model, self._lock, self._version = model, threading.Lock(), 0
        self._start = difference(model, model.neutral(), q)
        self._entries = [coordinate.entry for coordinate in coordinates(model)]
        self._joints = [coordinate.joint.name for coordinate in coordinates(model)]
        self._pose(self._start)

        visual, collision, inertia = Painter(), Painter(), Painter()
        paint_robot(visual, model, 0)
        for frame, link in enumerate(map(model.link, model.frame_names)):
            collision.add(frame, link.shapes, _COLLISION, plain=True)
            inertia.add(frame, inertia_box(link.mass, link.com, link.inertia), _INERTIA)
        faults = tuple(visual.faults | collision.faults)
        appearance = Appearance((), (Rig("", model, _ORIGIN),), visual.scenery(), faults, link_masses(model))
        framing = framed(appearance.scenery, link_poses(model, q)[None])
        contents = page.common_contents(title, appearance, framing) | {
            "kind": "posing",
            "collision": page.solid_contents(collision.scenery()),
            "inertia": page.solid_contents(inertia.scenery()),
            "layout": page.layout_of({"q": model.nq, "tau": model.nv}),
            "sliders": [
                position_slider(each, float(self._start[each.entry]), framing.radius)
                | {"entry": each.entry, "effortUnit": each.effort_unit, "limits": finite_limits(each.joint)}
                for each in coordinates(model)
            ],
        }
        super().__init__(contents)

    def answer(self, request: Request) -> bytes:
        with self._lock:
            if request.commands:
                dq = self._dq.copy()
                for command in request.commands:
                    if isinstance(command, Set):
                        slider = checked_index("slider", command.slider, len(self._entries))
                        dq[self._entries[slider]] = command.value
                        dq = self._closed(dq, self._joints[slider])
                    elif isinstance(command, Reset):
                        dq = self._start.copy()
                self._pose(dq)
            return b"" if request.seen == self._version else self._state

    def _closed(self, dq: Array, moved: str) -> Array:
        """The other joints of a loop or a coupling follow the one that was moved, as far as they can."""
        model = self._model
        if not model._description.closures.has_equalities:
            return dq
        q = integrate(model, model.neutral(), dq)
        try:
            closed = difference(model, model.neutral(), close_loops(model, q, hold=[moved]))
        except TorsorError:
            return dq
        closed[model.v_index(moved)] = dq[model.v_index(moved)]  # a rotation vector stays as it was given
        return closed

    def _pose(self, dq: Array) -> None:
        model = self._model
        q = integrate(model, model.neutral(), dq)
        state = {"poses": page.pose_contents(link_poses(model, q)), "row": np.append(q, gravity_forces(model, q))}
        self._dq, self._version = dq, self._version + 1
        self._state = page.packed(state | {"sliders": dq[self._entries], "version": self._version})
