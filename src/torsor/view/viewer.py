"""The viewer that is served from Python, in a browser or a notebook."""

from __future__ import annotations

import html
import os
import threading
from typing import TYPE_CHECKING

import numpy as np

import torsor as ts
from torsor.core.arrays import as_item
from torsor.core.errors import TorsorError
from torsor.core.files import PathLike, path_text
from torsor.drawing.replay import SERVED, replay_page
from torsor.dynamics.binding import checked_model
from torsor.model import Model
from torsor.view.posing import Posing
from torsor.view.server import Server, Site, listen
from torsor.view.subjects import viewable_kind

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Viewer:
    """A page that is served from this process until `close`. `show` makes one, and a notebook displays it."""

    def __init__(self, server: Server) -> None:
        self._server, self._closed = server, threading.Event()

    @property
    def url(self) -> str:
        return self._server.url

    def wait(self) -> None:
        """Keep serving until Ctrl-C, or until another thread closes it. A script that ends takes the page with it."""
        try:
            while not self._closed.wait(0.5):  # without a timeout, Windows would not deliver Ctrl-C
                pass
        except KeyboardInterrupt:
            self.close()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._server.close()

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<Viewer, closed>" if self._closed.is_set() else f"<Viewer at {self.url}>"

    def _repr_html_(self) -> str | None:
        if self._closed.is_set():
            return None
        return f'<iframe src="{html.escape(self.url)}" style="width: 100%; height: 600px; border: 0"></iframe>'


def show(
    subject: Model | ts.Scene | ts.Recording | PathLike,
    *,
    q: ArrayLike | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    title: str | None = None,
    duration: float | None = None,
) -> Viewer:
    """Serve a robot to pose, a scene to simulate live, or a recording to play; or the file of any of them.

    It returns at once; open the viewer's `url`. `q` is where a robot starts, and `duration` is when a scene pauses.
    Without `port`, the first free one from 8080 is taken. Whoever can reach `host` can see and steer the viewer.
    """
    server = listen(host, port)  # before the work that a wrong address would waste
    try:
        server.start(_site(subject, q, str(title or ""), duration))
    except BaseException:
        server.close()
        raise
    return Viewer(server)


def _site(subject: object, q: ArrayLike | None, title: str, duration: float | None) -> Site:
    if isinstance(subject, str | os.PathLike):
        path = path_text(subject)
        subject = _read(path)
        title = title or (isinstance(subject, ts.Recording) and subject._title) or os.path.basename(path)
    if not isinstance(subject, Model | ts.Scene | ts.Recording):
        raise TorsorError(f"expected a model, a scene, a recording or a path to show, got {type(subject).__name__}")
    if q is not None and not isinstance(subject, Model):
        raise TorsorError("q poses a robot by itself; a scene or a recording has its own")
    if duration is not None and not isinstance(subject, ts.Scene):
        raise TorsorError("duration is for a scene, and says when its simulation pauses")
    if isinstance(subject, Model):
        model = checked_model(subject)
        start = np.clip(model.initial_configuration(), model.lower_limits, model.upper_limits)
        return Posing(model, start if q is None else as_item("q", q, (model.nq,)), title or model.name)
    if isinstance(subject, ts.Scene):
        from torsor.view.live import Live

        scene = subject.with_settings(duration=duration)
        return Live(scene, title, None if duration is None else scene.duration)
    film = subject._film()
    title = title or subject._title or film.appearance.summary() or "Recording"
    return Site(replay_page(film, subject._columns, title, SERVED))


def _read(path: str) -> Model | ts.Scene | ts.Recording:
    kind = viewable_kind(path)
    return ts.load(path) if kind == "robot" else ts.load_scene(path) if kind == "scene" else ts.load_recording(path)
