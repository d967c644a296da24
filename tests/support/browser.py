"""Headless Chromium through Playwright, and what its pictures show."""

import contextlib
import io
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import Browser, Page, sync_playwright

PATIENCE = 60  # s; a busy machine draws in software
RED, GREEN, BLUE = range(3)
PLOTTED = """(title) => {
  const plot = [...document.querySelectorAll(".plot")].find((each) => each.textContent.startsWith(title));
  return [...(plot?.querySelectorAll("li") ?? [])].map(({ firstChild, lastChild }) =>
    [firstChild.textContent.slice(2), lastChild.textContent]);
}"""
FACTS = "[...document.querySelectorAll('dt')].map((term) => [term.textContent, term.nextSibling.textContent])"

_SEEN = 100  # pixels
_FLAGS = ("disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync")


def chromium_path() -> str | None:
    return os.environ.get("TORSOR_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in (*_FLAGS, "enable-unsafe-swiftshader")]
        with playwright.chromium.launch(executable_path=chromium_path(), args=flags) as browser:
            yield browser


class Visit:
    """A page, with all that it requested and its uncaught errors. Requests beyond loopback are noted and dropped."""

    def __init__(self, page: Page) -> None:
        self.page, self.requests, self.errors = page, [], []
        page.set_default_timeout(1000 * PATIENCE)
        page.context.on("request", lambda request: self.requests.append(request.url))
        page.context.route(lambda url: not _is_local(url), lambda route: route.abort())
        page.on("websocket", lambda socket: self.requests.append(socket.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    def foreign_requests(self) -> list[str]:
        return [url for url in self.requests if not _is_local(url)]

    def picture(self, selector: str = "#stage") -> np.ndarray:
        return decoded(self.page.screenshot(clip=self.page.locator(selector).bounding_box()))

    def seen(self, channel: int, holds: Callable[..., bool] = lambda *_: True) -> tuple[int, float, float]:
        """The `patch` of a colour in the picture, once there is one that holds."""
        return until(lambda: patch(self.picture(), channel), lambda found: found[0] > _SEEN and holds(*found))

    def middle(self) -> tuple[float, float]:
        box = self.page.locator("#stage").bounding_box()
        return box["width"] / 2, box["height"] / 2

    def type(self, label: str, text: str) -> None:
        """As a user does: click the box, and press each key."""
        self.page.get_by_label(label, exact=True).click()
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")

    def time(self) -> float:
        return float(self.page.locator("#time").input_value() or "nan")

    def go_to(self, time: float) -> None:
        until(lambda: self.time() >= 0)
        self.type("Time (s)", str(time))
        until(lambda: (self.time(), self.page.locator("#play").text_content()), (time, "Play").__eq__)

    def plotted(self, title: str) -> dict[str, float]:
        """The numbers that a plot gives, by curve."""
        return {name: float(value) for name, value in self.page.evaluate(PLOTTED, title) if value}

    def facts(self, name: str) -> dict[str, str]:
        """The card of what was clicked, once it is that of this name."""
        self.page.get_by_role("heading", name=name, exact=True, level=2).wait_for()
        return dict(self.page.evaluate(FACTS))


def numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", text)]


def shown(value):
    """Equal to a number that is shown to four digits."""
    return pytest.approx(value, rel=5.1e-4, abs=1e-9)


def until(look: Callable[[], object], holds: Callable[..., bool] = bool):
    """What `look` gives, once it holds."""
    deadline = time.monotonic() + PATIENCE
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"the page still shows {seen}"
        time.sleep(0.05)
    return seen


def decoded(png: bytes) -> np.ndarray:
    """Red, green and blue, from 0 to 1."""
    return imread(io.BytesIO(png))[..., :3]


def _is_local(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in ("file", "data", "blob") or parts.hostname == "127.0.0.1"


def patch(picture: np.ndarray, channel: int) -> tuple[int, float, float]:
    """How many pixels are strongly red (0), green (1) or blue (2), and the column and the row of their middle."""
    rows, columns = np.nonzero(picture[..., channel] > np.delete(picture, channel, axis=-1).max(axis=-1) + 0.3)
    return (len(rows), columns.mean(), rows.mean()) if len(rows) else (0, np.nan, np.nan)
