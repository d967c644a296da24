"""Make docs/images/torsor.png: a screenshot of the page that replays a scene of the bundled robots.

Run it from the checkout, with the test extra and Chromium: python -m scripts.make_picture
"""

import io
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

import torsor as ts
from tests.support.browser import chromium

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "torsor.png"
SIZE = {"width": 1200, "height": 560}
MOMENT = 0.62  # s
ZOOM = -520  # pixels of a mouse wheel
DRAG = (-60, -70)


def moved(entry, x, y):
    own = entry.get("position", (0, 0, 0))
    return {**entry, "position": (own[0] + x, own[1] + y, own[2])}


def scene() -> ts.Scene:
    """The arm of one example, the quadruped of another and the dominoes of a third, on one ground."""
    pushing, landing, dominoes = map(ts.examples.scene, ("arm_pushing", "quadruped_landing", "dominoes"))
    bodies = [landing.body[0], moved(pushing.body[1], -0.95, -0.15)]
    bodies += [moved(domino, -0.5, -0.45) | {"friction": 0.3} for domino in dominoes.body[1:]]
    robots = [moved(pushing.robot[0], -0.95, -0.15), moved(landing.robot[0], 0.35, 0.25)]
    return ts.Scene(body=bodies, robot=robots, duration=1.5)


def main() -> None:
    push = ts.examples.controller("arm_pushing")
    run = ts.simulate(scene(), controller=lambda t, q, v: [*push(2 * t, q, v), *[0] * 12])
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        run.save(path := Path(folder) / "torsor.html", title="torsor")
        page = browser.new_page(viewport=SIZE, reduced_motion="reduce")
        page.goto(path.as_uri())
        page.get_by_text("Grid:").wait_for()
        page.get_by_label("Time", exact=True).fill(str(MOMENT))
        page.mouse.move(300, 300)
        page.mouse.wheel(0, ZOOM)
        page.mouse.down(button="right")
        page.mouse.move(300 + DRAG[0], 300 + DRAG[1])
        page.evaluate("document.activeElement.blur(), new Promise(requestAnimationFrame)")
        PICTURE.parent.mkdir(exist_ok=True)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    ImageOps.posterize(picture, 7).save(PICTURE, optimize=True)  # the last bit is unseen, and compresses badly
    print(f"wrote {PICTURE}, {PICTURE.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
