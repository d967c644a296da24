"""Firefox on a virtual screen, driven by WebDriver BiDi. Playwright drives only its own build of it."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from websockets.sync.client import ClientConnection, connect

from tests.support.browser import PATIENCE, decoded, until

_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "ui.prefersReducedMotion": 1,
    "webgl.force-enabled": True,  # also where it is drawn in software
}


def firefox_path() -> str | None:
    return os.environ.get("TORSOR_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")


class Tab:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method: str, **params) -> dict:
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, url: str, width: int, height: int) -> None:
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height})
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression: str):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        answer = self._send("script.evaluate", target={"context": self._context}, **script)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def click(self, x: float, y: float) -> None:
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        self._perform("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, text: str) -> None:
        self._perform("key", [{"type": action, "value": key} for key in text for action in ("keyDown", "keyUp")])

    def _perform(self, device: str, actions: list[dict]) -> None:
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def picture(self):
        return decoded(base64.b64decode(self._send("browsingContext.captureScreenshot", context=self._context)["data"]))


@contextlib.contextmanager
def _running(command: list, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def firefox(profile: Path) -> Iterator[Tab]:
    """`profile` is an empty folder. The screen is needed because headless Firefox has no WebGL."""
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [firefox_path(), "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with _running(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}", "MOZ_ENABLE_WAYLAND": "0"}
        with _running(command, stdout=subprocess.DEVNULL, env=environment):
            address = profile / "WebDriverBiDiServer.json"
            port = json.loads(until(lambda: address.exists() and address.read_text()))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None, open_timeout=PATIENCE) as socket:
                yield Tab(socket)
