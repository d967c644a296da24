"""The page of a recording, in real browsers. Its numbers are compared with the recording's."""

import json
import math
import shutil

import numpy as np
import pytest

import torsor as ts
from tests.support.browser import BLUE, FACTS, GREEN, PLOTTED, RED, numbers, patch, shown, until
from tests.support.firefox import firefox, firefox_path
from tests.support.scenery import GROUND, G, ball, box
from tests.support.viewed import BOB, HOLDER, TAG, pendulum_scene
from torsor.cli import main
from torsor.drawing.replay import Budget, replay_page

LOWEST = 0.42  # s, when the bob has swung down
FEET = [f"quadruped/{foot}_foot" for foot in ("FL", "FR", "RL", "RR")]


@pytest.fixture(scope="module")
def swing(tmp_path_factory):
    """From its file, as another machine would have it; and the address of its page."""
    folder = tmp_path_factory.mktemp("swing")
    ts.simulate(pendulum_scene()).save(folder / "run.npz")
    run = ts.load_recording(folder / "run.npz")
    run.save(folder / "run.html")
    return run, (folder / "run.html").as_uri()


@pytest.fixture(scope="module")
def landing(tmp_path_factory):
    path = tmp_path_factory.mktemp("landing") / "run.html"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "quadruped_landing", "--out", str(path)])
    return ts.simulate(ts.examples.scene("quadruped_landing")), path.as_uri()


def force_sizes(run, row, names):
    return {name: np.linalg.norm(run[f"{name}/contact_force"][row]) for name in names}


def test_each_number_is_the_recorded_one_at_the_time_shown(open_page, landing):
    run, url = landing
    visit = open_page(url)
    for row in (500, 205, 203, 2999):  # standing, twice just after the impact, and next to the end
        visit.go_to(row / 1000)
        until(lambda: visit.plotted("Energy"), shown({"": run["energy"][row]}).__eq__)
        assert visit.plotted("Contact force") == shown(force_sizes(run, row, [*FEET, "ground"]))
        assert visit.page.locator(".plot summary").first.text_content() == f"Energy · {run['energy'][row]:.2f} J"
        for title, key in (("Positions", "q"), ("Velocities", "v"), ("Motor torques", "tau")):
            names, values = run.columns(f"quadruped/{key}"), run[f"quadruped/{key}"][row]
            assert visit.plotted(title) == shown(dict(zip(names, values, strict=True)))


def test_curves_that_lie_on_each_other_all_show(open_page, tmp_path):
    balls = [ball(name, mass=1, position=[x, 0, 0.1]) for x, name in enumerate("abc")]
    ts.simulate(ts.Scene(body=[*balls, GROUND]), 0.1).save(tmp_path / "run.html")
    visit = open_page((tmp_path / "run.html").as_uri(), 800, 600, device_scale_factor=2)
    visit.go_to(0.05)
    until(lambda: visit.plotted("Contact force"), shown({"a": G, "b": G, "c": G, "ground": 3 * G}).__eq__)
    picture = visit.picture(".plot:nth-child(2) canvas")
    for entry in visit.page.locator(".plot:nth-child(2) li").all():
        color = np.array(numbers(entry.evaluate("(entry) => getComputedStyle(entry).color"))) / 255
        columns = (np.abs(picture - color).max(axis=2) < 0.05).any(axis=0)
        assert columns.mean() > 0.2  # a third of the width beside the axis


def test_a_page_that_is_thinned_shows_only_rows_that_it_has(open_page, landing, tmp_path):
    run, _ = landing
    (tmp_path / "run.html").write_text(replay_page(run._film(), run._columns, "", Budget(20_000, 120, 10)), "utf-8")
    visit = open_page((tmp_path / "run.html").as_uri())
    visit.page.get_by_text("of 3001 rows").wait_for()
    visit.type("Time (s)", "0.301")
    time = until(visit.time, lambda time: 0 < abs(time - 0.301) < 0.05 and visit.plotted("Contact force")["ground"])
    assert visit.plotted("Contact force") == shown(force_sizes(run, round(1000 * time), [*FEET, "ground"]))


@pytest.mark.parametrize(("width", "height"), [(390, 720), (844, 390)])
def test_a_phone_has_readable_plots_hints_for_touch_and_the_scenes_name(open_page, landing, width, height):
    visit = open_page(landing[1], width, height, is_mobile=True, has_touch=True)
    page = visit.page
    page.get_by_role("heading", name="quadruped_landing", exact=True).wait_for()
    assert "two fingers" in page.locator("#help").text_content()
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
    assert min(visit.middle()) > 130
    canvases = page.locator(".plot[open] canvas").all()
    assert len(canvases) == 3
    for canvas in canvases:
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        assert (box["width"] > 250, box["height"] > 100, box["y"] + box["height"] <= height + 1) == (True,) * 3
    visit.go_to(0.5)
    page.touchscreen.tap(*visit.seen(RED)[1:])
    assert numbers(visit.facts("quadruped/trunk")["Mass"]) == [ts.examples.load("quadruped").link("trunk").mass]


def test_it_draws_the_run_and_tells_of_what_is_clicked(open_page, swing):
    run, url = swing
    visit = open_page(url)
    page, level = visit.page, visit.seen(GREEN)
    page.get_by_label("Time", exact=True).fill(str(LOWEST))
    low = visit.seen(GREEN, lambda _, column, row: column < level[1] - 30 and row > level[2] + 30)
    assert patch(visit.picture(), RED)[0] > 10
    page.get_by_label("Forces").click()
    until(lambda: patch(visit.picture(), RED)[0] == 0)

    page.mouse.click(*low[1:])
    facts = visit.facts(f"{HOLDER}/{BOB}")
    assert (facts["Mass"], facts["Centre of mass"]) == ("2 kg", "0.5, 0, 0 m")
    assert facts["Ixx, Iyy, Izz"] == "0.008, 0.008, 0.008 kg m²"
    assert (facts["Joint"], facts["Motor torque"]) == (f"{TAG}, revolute, on {HOLDER}", "0 of 20 N m")
    for label, key in (("Joint position", "q"), ("Joint velocity", "v")):
        assert numbers(facts[label]) == shown(run[f"{HOLDER}/{key}"][420])
    page.mouse.click(*visit.seen(BLUE)[1:])
    assert numbers(visit.facts(TAG)["Contact force"]) == shown([0.5 * G, 0, 0, 0.5 * G])
    page.mouse.click(20, 200)
    page.locator("#inspector").wait_for(state="hidden")

    assert page.locator("h1").text_content() == f"run: {HOLDER}, {TAG}"
    assert TAG in page.locator("#follow option").all_text_contents()
    assert [request for request in visit.requests if not request.startswith("data:")] == [url]


def test_a_click_goes_through_glass_to_what_is_behind_it(open_page, tmp_path):
    case = box("case", (0.5, 0.5, 0.5), fixed=True, color=[1, 1, 1, 0.2], ignore=["ball"])
    ts.simulate(ts.Scene(body=[case, ball(color=[0, 0, 1])]), 0.01).save(tmp_path / "run.html")
    visit = open_page((tmp_path / "run.html").as_uri())
    count, column, row = visit.seen(BLUE)
    visit.page.mouse.click(column, row)
    assert visit.facts("ball")["Mass"] == "1 kg"
    visit.page.mouse.click(column + 1.4 * math.sqrt(count / math.pi), row)
    assert visit.facts("case")["Mass"] == "none; it is fixed"


def test_the_camera_orbits_and_centres_what_it_follows(open_page, swing):
    visit = open_page(swing[1])
    page, level, middle = visit.page, visit.seen(GREEN), visit.middle()
    page.mouse.move(60, 200)
    page.mouse.wheel(0, 400)
    visit.seen(GREEN, lambda count, *_: count < level[0] / 2)
    page.mouse.down()
    page.mouse.move(60 + math.pi / 0.006, 200)  # half a turn
    page.mouse.up()
    visit.seen(GREEN, lambda _, column, row: column < middle[0])
    page.mouse.dblclick(60, 200)
    visit.seen(GREEN, lambda *found: found == level)

    page.get_by_label("Follow", exact=True).select_option(label=f"{HOLDER}/{BOB}")  # its origin is 0.5 m from the bob
    for time in (0, LOWEST):
        visit.go_to(time)
        visit.seen(GREEN, lambda _, *place: math.dist(place, middle) < 5)


def test_a_served_recording_goes_to_a_typed_time_and_pauses_on_space(open_page, swing):
    with ts.show(swing[0], port=0) as viewer:
        visit = open_page(viewer.url)
    page = visit.page
    page.get_by_text("Grid:").wait_for()
    page.get_by_role("button", name="Play").click()
    until(lambda: visit.time() > 0)
    visit.go_to(0.123)
    until(lambda: visit.plotted("Velocities"), shown({TAG: swing[0][f"{HOLDER}/v"][123, 0]}).__eq__)
    page.get_by_role("button", name="Step").click()
    until(lambda: visit.time() == 0.124)
    page.keyboard.press("ArrowLeft")
    until(lambda: visit.time() == 0.123)

    page.get_by_label("Names").click()
    for last_used in ("#play", "#step", "#speed", "#timeline", "#time", "#switches input"):
        page.locator(last_used).first.focus()
        for label in ("Pause", "Play"):
            page.keyboard.press("Space")
            page.get_by_role("button", name=label).wait_for()
    assert page.get_by_label("Contact points").is_checked()
    page.keyboard.press("Tab")  # who comes by keyboard needs Space for the checkbox
    page.keyboard.press("Space")
    assert not page.get_by_label("Forces").is_checked()


def test_a_notebook_shows_a_recording_of_the_first_release(open_page, swing, tmp_path):
    swing[0].save(tmp_path / "run.npz")
    with np.load(tmp_path / "run.npz") as file:
        members, metadata = dict(file), json.loads(str(file["metadata"]))
    del metadata["title"], metadata["view"]["masses"], metadata["view"]["robots"][0]["model"]
    np.savez(tmp_path / "run.npz", **members | {"metadata": json.dumps(metadata)})
    frame = ts.load_recording(tmp_path / "run.npz")._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8><div id=stage>{frame}</div>", encoding="utf-8")
    visit = open_page((tmp_path / "notebook.html").as_uri(), 900, 620)
    _, column, row = visit.seen(GREEN)
    visit.page.mouse.click(column + 8, row + 8)  # the body's margin
    visit.page.frame_locator("iframe").get_by_text("not in this recording").wait_for()


@pytest.mark.skipif(not (firefox_path() and shutil.which("Xvfb")), reason="this needs Firefox and Xvfb on PATH")
def test_in_firefox(landing, tmp_path):
    run, url = landing

    def click(selector):
        box = tab.evaluate(f"document.querySelector('{selector}').getBoundingClientRect()")
        tab.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def plotted(title):
        return {name: float(value) for name, value in tab.evaluate(f"({PLOTTED})('{title}')") if value}

    with firefox(tmp_path) as tab:
        tab.open(url, 800, 480)
        until(lambda: plotted("Energy"), shown({"": run["energy"][0]}).__eq__)
        assert tab.evaluate("document.title") == "quadruped_landing · torsor"
        for row in (205, 500):
            click("#time")
            tab.type(f"{row / 1000}\ue006")  # and Enter
            until(lambda: plotted("Energy"), shown({"": run["energy"][row]}).__eq__)
            assert plotted("Contact force") == shown(force_sizes(run, row, [*FEET, "ground"]))
            click("#notes")
        _, column, row = until(lambda: patch(tab.picture()[:400, :500], RED), lambda found: found[0] > 500)
        tab.click(column, row)
        facts = dict(until(lambda: tab.evaluate(FACTS)))
        assert numbers(facts["Mass"]) == [ts.examples.load("quadruped").link("trunk").mass]
        click("#switches input")
        for label in ("Pause", "Play"):
            tab.type(" ")
            until(lambda: tab.evaluate("document.querySelector('#play').textContent"), label.__eq__)
        assert tab.evaluate("document.querySelector('#switches input').checked") is False
