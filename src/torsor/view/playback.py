"""A film with the controls of a player."""

import html
import threading
import time
from typing import Any

import numpy as np
import viser

from torsor.core.errors import TorsorError
from torsor.drawing.film import FORCE_COLOR, POINT_COLOR, Film
from torsor.drawing.scenery import warn_of_faults
from torsor.drawing.solids import unit_solid
from torsor.view.stage import WORLD, Batch, Layer, set_stage

_PICTURE_SECONDS = 1 / 30
_SPEEDS = ("0.01×", "0.1×", "0.25×", "0.5×", "1×", "2×", "10×")
_NOTHING = "(nothing)"


class Playback:
    """One thread draws. It reads the controls before each picture, so however fast they change, no work piles up."""

    def __init__(self, film: Film) -> None:
        """All that can fail is done here, before there is a server."""
        warn_of_faults(film.appearance.faults)
        self._film, self._framing, self._origins = film, film.framing, film.poses(film.spread(1))[0, :, :3]
        self._stopped, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)
        self._time, self._playing, self._lock = float(film.time[0]), False, threading.Lock()

    def start(self, server: viser.ViserServer) -> None:
        self._server, scene, gui, film = server, server.scene, server.gui, self._film
        self._world, self._layer = set_stage(server, self._framing), Layer(scene, f"{WORLD}/Bodies", film.scenery)
        self._arrows = Batch(scene, f"{WORLD}/Forces", unit_solid("arrow"), FORCE_COLOR, cast_shadow=False)
        self._dots = Batch(scene, f"{WORLD}/Points", unit_solid("dot"), POINT_COLOR, cast_shadow=False)

        self._button = gui.add_button("Pause")
        step = float(f"{film.time[1] - film.time[0]:.12g}") if len(film.time) > 1 else 1.0
        self._timeline: Any = gui.add_slider("Time (s)", self._time, float(film.time[-1]), step, self._time, marks=())
        self._speed = gui.add_dropdown("Speed", _SPEEDS, initial_value="1×")
        names = {frame: name for name, frame in film.followable.items()}
        followed = _NOTHING if self._framing.follows is None else names[self._framing.follows]
        self._follow = gui.add_dropdown("Follow", list({_NOTHING: 0} | film.followable), initial_value=followed)
        self._points, self._forces = gui.add_checkbox("Contact points", True), gui.add_checkbox("Forces", True)
        self._glassy = gui.add_checkbox("See through", False, hint="A force points into the body that it acts on")
        self._note = gui.add_html(_note(film.legend))

        self._button.on_click(lambda _: self._play(not self._playing))
        self._timeline.on_update(self._scrub)
        self._play(True)
        self._draw(0)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _play(self, playing: bool) -> None:
        self._playing = playing and len(self._film.time) > 1
        self._button.label = "Pause" if self._playing else "Play"

    async def _scrub(self, event: viser.GuiEvent[viser.GuiSliderHandle[float]]) -> None:
        """As a coroutine it runs at once and in order, before the thread can move the slider again."""
        if event.client_id is not None:
            with self._lock:
                self._time = event.target.value
                self._play(False)

    def _run(self) -> None:
        times, controls = self._film.time, (self._follow, self._points, self._forces, self._glassy)
        before, drawn = time.monotonic(), None
        while not self._stopped.wait(_PICTURE_SECONDS):
            now = time.monotonic()
            with self._lock:
                if self._playing and self._server.get_clients():
                    passed = (now - before) * float(self._speed.value.removesuffix("×"))
                    self._time = float(times[0] + (self._time - times[0] + passed) % (times[-1] - times[0]))
            row = min(int(np.searchsorted(times, self._time - self._timeline.step / 2)), len(times) - 1)
            before, wanted = now, (row, *(control.value for control in controls))
            if wanted != drawn:
                drawn = wanted
                try:
                    self._draw(row)
                except TorsorError as error:
                    self._note.content = _note(f"Row {row} of the recording is damaged: {error}")

    def _draw(self, row: int) -> None:
        film, frame = self._film, self._film.followable.get(self._follow.value)
        poses, marks = film.poses(np.array([row]))[0], film.marks(film.marked(row))
        with self._server.atomic():
            if self._playing:
                self._timeline.value = float(f"{film.time[row]:.12g}")
            # The world moves against what is followed, which leaves each visitor's camera to them.
            self._world.position = np.zeros(3) if frame is None else self._origins[frame] - poses[frame, :3]
            self._layer.see_through(self._glassy.value)
            self._layer.place(poses)
            for batch, switch, scales in (
                (self._arrows, self._forces, marks[:, (7, 7, 8)]),
                (self._dots, self._points, np.full((len(marks), 3), film.dot_radius)),
            ):
                batch.handle.visible = switch.value and len(marks) > 0
                if batch.handle.visible:
                    batch.place(marks, scales)


def _note(text: str) -> str:
    return f'<p style="margin: 6px 10px; font-size: 11px; opacity: 0.7">{html.escape(text)}</p>'
